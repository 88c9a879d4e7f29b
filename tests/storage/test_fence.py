"""An erasure's fence hides what it selects at once, and shuts out writers that read before it."""

import pytest

from dreamstore.core.scope import Scope
from dreamstore.features.stores.scopes import enter_scope
from dreamstore.ports.table import WriteConflict
from dreamstore.storage.keys import Tenant
from tests.support.api import everywhere, said, scope
from tests.support.faults import Ledger, around, sqlite_only


def tenant_of(service, name="t1"):
    return Tenant(service.call("GetMemoryStore")["storeUid"], "app", name)


def fence(service, agent=None, run=None, message_ids=None):
    service.wiring.db.change(tenant_of(service), lambda tx: tx.raise_fence(agent, run, message_ids))


def test_a_fence_hides_a_tenant_by_every_route_and_later_writes_show(service):
    message = said("I owe Bram 400 euros.", messageId="m1")
    written = service.add(message)
    service.add(message, scope=scope("t10"))

    fence(service)

    reply = service.search("Bram", includeEvidence=True)
    assert reply["results"] == reply["evidence"] == service.memories() == []
    for operation, listed in (("Messages", "messages"), ("Scopes", "scopes")):
        assert service.pages(f"ListMemoryStore{operation}", listed, scope=scope()) == []
    assert service.pages("ListMemoryTasks", "tasks", scope=scope()) == []
    assert service.refused("GetMemory", memoryId=written["memoryIds"][0]).status == 404
    assert service.refused("GetMemoryTask", requestId=written["requestId"]).status == 404
    assert len(service.memories(scope=everywhere("t10"))) == 1
    assert service.add(message)["unitsCreated"] == 1
    assert service.found("Bram") == service.texts() == [message["content"]]


@sqlite_only
@pytest.mark.parametrize(
    ("selection", "left"),
    [
        (("helper", "r1"), ["Gate 3"]),
        (("helper", None), []),
        (("other", None), ["Gate 1", "Gate 2", "Gate 3"]),
        (("helper", "r1", frozenset({"m1"})), ["Gate 2", "Gate 3"]),
        ((None, None, frozenset({"m1"})), ["Gate 2"]),
    ],
)
def test_a_fence_selects_by_scope_or_by_message(service, selection, left):
    service.add(said("Gate 1", messageId="m1"), said("Gate 2", messageId="m2"))
    service.add(said("Gate 3", messageId="m1"), scope=scope(run="r10"))

    fence(service, *selection)

    assert service.texts() == sorted(service.found("gate")) == left


@pytest.mark.parametrize("known", [True, False])
def test_a_writer_that_read_before_the_fence_cannot_commit(service, known):
    if known:
        service.add("ok")
    tx = service.wiring.db.view_of(tenant_of(service))
    enter_scope(tx, Scope("app", "t1", "helper", "r2"))

    fence(service)

    with pytest.raises(WriteConflict):
        tx.commit()


@sqlite_only
@pytest.mark.parametrize(("message_ids", "left"), [(None, []), (frozenset({"m1"}), ["My bike is green."])])
def test_a_task_at_work_writes_nothing_of_what_is_erased_meanwhile(service, message_ids, left):
    service.add(said("I owe Bram 400 euros.", messageId="m1"), "My bike is green.", sync=False)
    ledger, erasures = Ledger(service), [message_ids]

    def erase_first(embed, *arguments):
        if erasures:
            fence(service, message_ids=erasures.pop())
        return embed(*arguments)

    with around(service.wiring.embedder, "embed_documents", erase_first):
        service.drain()

    assert service.texts() == left
    assert not any("Bram" in row.data for row in ledger.rows())


@sqlite_only
def test_a_transaction_writes_one_tenants_records_only(service):
    with pytest.raises(ValueError, match="one tenant"):
        enter_scope(service.wiring.db.view_of(tenant_of(service)), Scope("app", "t2", "helper", "r1"))
