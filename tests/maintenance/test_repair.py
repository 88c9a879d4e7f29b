"""The index can be checked against the table, and made again from it."""

from contextlib import closing

import pytest

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured
from dreamstore.features.maintenance import repair, walks
from dreamstore.features.memories.rows import Memory
from dreamstore.ports.table import Delete, Put
from dreamstore.runtime.local import LocalWiring
from dreamstore.storage.records import encode
from tests.dreams.dreaming import undo
from tests.erasure.erasing import DEBT, live_a_little, thinking_service
from tests.maintenance.moving import OtherEmbedder, faults, repairing
from tests.support.api import everywhere, scope
from tests.support.faults import Crash, LaggingIndex, down, sqlite_only
from tests.support.service import Service

pytestmark = sqlite_only


@pytest.fixture
def restart(request):
    def with_embedder(before, embedder):
        before.close()
        wiring = LocalWiring(before.settings)
        request.addfinalizer(wiring.close)
        vars(wiring).update(embedder=embedder, reranker=None)
        return wiring

    return with_embedder


def reindex(wiring, advance=lambda _: None):
    repair.close_searches(wiring.db)
    wiring.empty_index()
    repairing(wiring, advance).rebuild()


def damage(service):
    """Lose one document, leave one behind its record, and leave one with no record."""
    service.add("My bike is green.", "My kiln is electric.", "I keep bees.")
    db, [tenant] = service.wiring.db, walks.tenants(service.wiring.db)
    bike, kiln, bees = walks.records(db, Memory, tenant.rows(Memory.kind))
    service.wiring.index.write(tenant.partition, [], [bike.key.sort], Deadline.after(60))
    db.table.write([Put(encode(kiln)), Delete(bees.key)])


def test_verify_names_each_kind_of_difference_and_mends_it(service):
    damage(service)
    expected = {"missing": 1, "outdated": 1, "stray": 1}

    assert faults(service.wiring) == faults(service.wiring, mend=True) == expected

    assert faults(service.wiring) == {}
    assert service.found("bicycle")[0] == "My bike is green."


def test_work_that_is_on_its_way_to_the_index_is_no_fault(service):
    with down(service.wiring.index, "write"):
        service.add(DEBT)

    assert faults(service.wiring) == {}


@pytest.mark.parametrize("dimension", [384, 128])
def test_another_model_is_refused_until_a_reindex_which_keeps_ids_and_asks_no_language_model(
    make_service, embedder, restart, dimension
):
    service, model = thinking_service(make_service)
    dreams = live_a_little(service, model)
    for run in range(3):
        service.add(*(f"Locker {run * 16 + n} holds marzipan." for n in range(16)), scope=scope(run=f"x{run}"))
    before, asked = service.memories(), len(model.prompts)
    assert (len(before), embedder.space.dimension) == (50, 384)
    wiring = restart(service.wiring, OtherEmbedder(embedder, dimension))
    wiring.language_model = model

    with pytest.raises(Misconfigured, match=r"test/other.*run `dreamstore reindex`"):
        wiring.provide("index")
    reindex(wiring)

    moved = Service(wiring, wiring.handle)
    assert (moved.memories(), len(model.prompts), faults(wiring)) == (before, asked, {})
    assert moved.found("What colour is my bicycle?")[0] == "My bike is green"
    assert undo(moved, dreams[-1])["undone"] == 1
    assert moved.found("Who do I owe money?")[0] == DEBT


def test_a_reindex_that_is_cut_short_answers_503_and_goes_on_without_embedding_twice(service, embedder, restart):
    for tenant in ("t1", "t2"):
        service.add(f"The bike of {tenant} is green.", scope=scope(tenant))
    other = OtherEmbedder(embedder, 128)
    wiring = restart(service.wiring, other)

    def die(_):
        raise Crash

    with pytest.raises(Crash):
        reindex(wiring, die)

    refusal = Service(wiring, wiring.handle).refused("SearchMemories", scope=everywhere("t2"), query="bike")
    assert (refusal.status, "reindex" in refusal.message) == (503, True)
    assert faults(wiring) == {"unfinishedRebuild": 2, "missing": 2, "otherModel": 2}
    wiring = restart(wiring, other)
    reindex(wiring)
    assert Service(wiring, wiring.handle).found("bike", scope=everywhere("t2")) == ["The bike of t2 is green."]
    assert len(other.embedded) == 2


def test_searches_stay_closed_until_a_lagging_index_shows_the_documents(service, embedder, restart, monkeypatch):
    service.add(DEBT)
    wiring = restart(service.wiring, OtherEmbedder(embedder, 128))
    repair.close_searches(wiring.db)
    index = wiring.index = LaggingIndex(wiring.empty_index())
    api, statuses = Service(wiring, wiring.handle), []

    def wait(_seconds):
        statuses.append(api.refused("SearchMemories", scope=everywhere(), query="Bramwell").status)
        index.refresh()

    monkeypatch.setattr(repair.time, "sleep", wait)
    repairing(wiring).rebuild()

    assert (statuses, api.found("Bramwell")) == ([503], [DEBT])


@pytest.mark.servers
def test_opensearch_is_verified_and_moved_to_another_model(
    make_service, embedder, restart, opensearch_url, opensearch_index_name, opensearch_http, monkeypatch
):
    monkeypatch.setattr(repair, "_REFS_AT_ONCE", 2)
    service = make_service(
        index_provider="opensearch",
        opensearch_endpoint=opensearch_url,
        opensearch_index=opensearch_index_name,
        opensearch_lag_seconds=1,
    )
    with closing(service.wiring.index):
        damage(service)
        [tenant] = walks.tenants(service.wiring.db)
        markers = service.wiring.db.view().keys(tenant.rows("dirty"), 10)[0]
        service.wiring.db.table.write([Delete(key) for key in markers])
        opensearch_http.post(f"/{opensearch_index_name}/_refresh")
        assert faults(service.wiring) == {"missing": 1, "outdated": 1, "stray": 1}

    wiring = restart(service.wiring, OtherEmbedder(embedder, 128))
    repair.close_searches(wiring.db)
    with closing(wiring.empty_index()):
        opensearch_http.put(f"/{opensearch_index_name}/_settings", json={"refresh_interval": "1s"})
        repairing(wiring).rebuild()

        assert faults(wiring) == {}
        assert Service(wiring, wiring.handle).found("bicycle")[0] == "My bike is green."


@pytest.mark.servers
def test_an_opensearch_index_that_something_else_made_is_not_dropped(
    make_service, opensearch_url, opensearch_index_name, opensearch_http
):
    opensearch_http.put(f"/{opensearch_index_name}").raise_for_status()
    settings = {"opensearch_endpoint": opensearch_url, "opensearch_index": opensearch_index_name}

    with pytest.raises(Misconfigured, match="not made by Dreamstore"):
        make_service(index_provider="opensearch", **settings).wiring.empty_index()

    assert opensearch_http.get(f"/{opensearch_index_name}").status_code == 200
