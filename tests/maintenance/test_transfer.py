"""An export, imported anywhere, serves what the store served."""

import codecs
import json
from contextlib import closing
from itertools import count

import pytest

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Conflict, InvalidRequest, NotFound
from dreamstore.core.settings import Settings
from dreamstore.features.maintenance import lines, walks
from dreamstore.features.maintenance.vectors import vectors_in
from dreamstore.runtime.local import LocalWiring
from dreamstore.storage.records import TenantRecord, decode
from tests.dreams.dreaming import actions, dream, in_runs, undo
from tests.erasure.erasing import DEBT, FILES, erase, file_store, live_a_little, start, thinking_service, write_file
from tests.maintenance.moving import OtherEmbedder, exported, faults, load
from tests.support.api import everywhere, scope
from tests.support.faults import Crash, Ledger, around, down, sqlite_only
from tests.support.service import MovableClock, Service


@pytest.fixture
def laptop(tmp_path, embedder, reranker):
    """A second service, always on SQLite, with another embedding model and no store."""
    with closing(LocalWiring(Settings(data_dir=tmp_path / "laptop"))) as wiring:
        vars(wiring).update(embedder=OtherEmbedder(embedder, 256), reranker=reranker, clock=MovableClock())
        yield Service(wiring, wiring.handle)


def served(service, dreams, store="notes"):
    def pages(operation, listed, **fields):
        return service.pages(operation, listed, memoryStoreName=store, **fields)

    memories = pages("ListMemories", "memories", scope=everywhere())
    replies = [
        memories,
        [pages("ListMemoryHistory", "history", memoryId=memory["id"]) for memory in memories],
        pages("ListMemoryStoreMessages", "messages", scope=scope()),
        pages("ListMemoryTasks", "tasks", scope=everywhere()),
        pages("ListMemoryStoreScopes", "scopes", scope=everywhere()),
        pages("ListMemoryDreamTasks", "tasks", scope=everywhere()),
        pages("ListMemoryDreamActions", "actions", scope=everywhere(), actionType="EMIT_PROFILE"),
        [pages("ListMemoryDreamActions", "actions", dreamId=d["dreamId"], orderBy="confidence_desc") for d in dreams],
    ]
    assert all(replies)
    return json.dumps(replies).replace(f'"{store}"', "the store")


def without_vectors(content):
    return [json.loads(line, object_hook=lambda part: part | {"vector": None}) for line in content.splitlines()]


def test_to_another_backend_and_model_and_back_loses_nothing_and_asks_no_language_model(make_service, laptop):
    service, model = thinking_service(make_service)
    service.call("UpdateMemoryStore", description="Ours", memoryTtlDays=90)
    erase(service)
    dreams = live_a_little(service, model)
    before, asked = served(service, dreams), len(model.prompts)

    load(laptop, exported(service))
    load(service, exported(laptop), "back")

    assert served(laptop, dreams) == served(service, dreams, "back") == before
    assert without_vectors(exported(laptop)) == without_vectors(exported(service))
    assert laptop.found("Who do I owe money?")[0] == "The user owes Bramwell 400 euros"
    assert faults(laptop.wiring) == faults(service.wiring) == {}
    assert len(model.prompts) == asked
    assert undo(laptop, dreams[-1])["undone"] == 1
    assert laptop.add("My kiln is electric.")["unitsCreated"] == 1
    assert laptop.found("Who do I owe money?")[0] == DEBT
    assert erase(laptop)["erased"]["memories"] == 3


@sqlite_only
def test_files_keep_their_ids_and_versions(service, laptop):
    def read(api):
        versions = api.pages("ListItemVersions", "versions", **FILES, scope=scope(), itemId=item["itemId"])
        ids = [version["versionId"] for version in versions]
        whole = [api.call("GetItemVersion", **FILES, scope=scope(), versionId=each, view="full") for each in ids]
        return whole, api.call("GetItem", **FILES, scope=scope(), itemId=item["itemId"], view="full")

    file_store(service)
    item = write_file(service, "first\x01\u2028line\r\n")
    service.call("UpdateItem", **FILES, scope=scope(), itemId=item["itemId"], content=DEBT * 4000)

    load(laptop, exported(service, "files"))

    assert read(laptop) == read(service)
    assert len(read(laptop)[0]) == 2
    assert item["itemId"] in repr(laptop.call("SearchItems", **FILES, scope=scope(), query="Bramwell"))


@sqlite_only
def test_each_vector_is_that_of_the_text_which_would_be_embedded_again(make_service, embedder):
    service, model = thinking_service(make_service)
    ledger = Ledger(service)
    live_a_little(service, model)
    service.add({"role": "user", "name": "Ines", "content": "I row on Sundays."})
    file_store(service)
    write_file(service, "  " + "A long file. " * 400)

    found = [(row.data.split()[0], *pair) for row in ledger.rows() for pair in vectors_in(decode(row))]

    assert {kind for kind, *_ in found} == {"mem", "past", "turn", "digest", "findings"}
    for _, text, vector in found:
        assert embedder.embed_documents([text], Deadline.after(60))[0] @ vector.values(embedder.space) > 0.999


@sqlite_only
def test_every_kind_of_a_tenants_record_is_exported_or_is_work_in_progress(service):
    def below(kind):
        return {each.kind for sub in kind.__subclasses__() for each in [sub] if "kind" in vars(each)}.union(
            *map(below, kind.__subclasses__())
        )

    assert below(TenantRecord) - {kind.kind for kind in lines.TENANT_KINDS} == {"plan", "unlink"}


@sqlite_only
def test_one_tenant_moves_into_a_store_that_has_others_but_never_over_itself(make_service):
    service, model = thinking_service(make_service)
    dreams = live_a_little(service, model)
    service.add("I keep bees.", scope=scope("t10"))
    target = make_service()
    target.add("My kiln is electric.", scope=scope("t2"))
    content = exported(service, tenant="t1")

    with down(target.wiring.embedder, "embed_documents"):
        load(target, content)

    assert b"bees" not in content
    assert actions(target, dreams[0]) == actions(service, dreams[0])
    assert (target.texts(), target.texts(scope=everywhere("t2"))) == (service.texts(), ["My kiln is electric."])
    with pytest.raises(Conflict, match="line 3: the store already holds the tenant 't1'"):
        load(target, content)
    erase(target)
    load(target, content)
    assert target.found("bike") == service.found("bike")
    with pytest.raises(NotFound):
        exported(service, tenant="t3")


@sqlite_only
def test_an_import_that_dies_after_any_write_goes_on(service):
    for tenant in ("t1", "t2"):
        service.add(*(f"Locker {n} holds marzipan." for n in range(20)), scope=scope(tenant))
    content = exported(service)

    for fatal in range(8):
        writes = iter(range(100))

        def die(write, changes, writes=writes, fatal=fatal):
            write(changes)
            if next(writes) == fatal:
                raise Crash

        with around(service.wiring.db.table, "write", die), pytest.raises(Crash):
            load(service, content, f"copy{fatal}")
        load(service, content, f"copy{fatal}")

        assert exported(service, f"copy{fatal}").splitlines()[2:] == content.splitlines()[2:]
    service.advance(11)
    assert faults(service.wiring) == {}


@sqlite_only
def test_a_queued_task_is_exported_as_failed_and_can_be_retried(service, laptop):
    queued = service.add(DEBT, sync=False)

    load(laptop, exported(service))
    laptop.advance(700)

    assert laptop.task(queued)["status"] == "failed"
    laptop.call("RetryMemoryTask", requestId=queued["requestId"])
    laptop.drain()
    assert laptop.texts() == [DEBT]


@sqlite_only
def test_neither_an_export_nor_an_import_carries_text_past_an_erasure(service, laptop):
    service.add(*(f"Locker {n} holds marzipan." for n in range(20)))
    content = exported(service)

    def erase_at(api, fatal):
        steps = iter(range(1000))
        return lambda: next(steps) == fatal and erase(api)

    with pytest.raises(Conflict, match="an erasure has reached this tenant"):
        load(laptop, content, advance=erase_at(laptop, 50))
    assert laptop.texts() == []
    assert b"marzipan" not in exported(service, advance=erase_at(service, 5))
    start(service)
    with pytest.raises(Conflict, match="is running"):
        exported(service)


def test_a_tenant_is_exported_as_it_was_at_one_moment(service):
    [memory] = service.add(DEBT)["memoryIds"]
    edits = count()

    def edit():
        service.call("UpdateMemory", memoryId=memory, title=f"Edit {next(edits)}")

    steps = count()
    assert exported(service, advance=lambda: next(steps) == 6 and edit()) == exported(service)
    assert next(edits) == 1
    with pytest.raises(Conflict, match=r"'t1' .* pause its writes"):
        exported(service, advance=lambda: next(steps) % 5 or edit())


@sqlite_only
def test_a_store_with_a_dream_over_several_tenants_can_be_loaded_over_their_erasure(service):
    for tenant in ("t1", "t2"):
        in_runs(service, "I keep bees", "I keep bees", tenant=tenant)
    shared = dream(service, scopes=[everywhere("t1"), everywhere("t2")])
    before, content = actions(service, shared), exported(service)
    for tenant in ("t1", "t2"):
        erase(service, scope=everywhere(tenant))

    load(service, content)

    assert actions(service, shared) == before


@sqlite_only
def test_a_tenant_that_was_copied_under_another_name_cannot_take_over_the_ids_of_the_first(service):
    [memory] = service.add(DEBT)["memoryIds"]

    with pytest.raises(Conflict, match=r"line 6: .* another with its id"):
        load(service, exported(service).replace(b'"t1"', b'"t2"'))

    assert service.call("GetMemory", memoryId=memory)["memory"]["scope"] == scope()


@sqlite_only
def test_an_export_that_an_editor_has_saved_is_read(service):
    service.add(DEBT)
    spaced = [json.dumps(json.loads(line), sort_keys=True).encode() for line in exported(service).splitlines()]

    load(service, codecs.BOM_UTF8 + b" \r\n\r\n".join(spaced), "copy")

    assert service.memories(memoryStoreName="copy") == service.memories()


@sqlite_only
def test_a_bad_line_is_named_and_nothing_is_written(service):
    service.add(DEBT)
    good = exported(service).splitlines(keepends=True)

    def changing(number, old, new):
        assert old in good[number - 1]
        return [*good[: number - 1], good[number - 1].replace(old, new, 1), *good[number:]]

    for damaged, complaint in [
        ([], "line 1: it is not the header"),
        (changing(1, b'"version":1', b'"version":2'), "line 1: .* upgrade"),
        (changing(1, b'"version":1', b'"version":"1"'), "line 1: it is not the header"),
        (good[:-1], "cut short: it stops at line 9"),
        ([*good[:4], good[4][:50]], "line 5: it is not one whole JSON object"),
        (good[:3] + good[4:], "line 9: .* lines were lost"),
        (good + good, "line 11: it follows the end"),
        ([good[0], *good[2:]], "line 2: the first record must be the store"),
        ([*good[:3], b"[" * 100_000 + b"\n"], "line 4: it is not one whole JSON object"),
        (changing(4, b'"msg"', b'"key"'), "line 4: .* its kind or format"),
        (changing(4, b'"role"', b'"rolle"'), "line 4: record.rol"),
        (changing(4, b'"t1"', b'"t2"'), "line 4: the record does not belong"),
        (changing(4, b'"r1"', b'"r\\u00011"'), "line 4: .* control characters"),
        (changing(4, b"Bramwell", b"\\ud800"), "line 4: it is not one whole JSON object"),
        (changing(4, b"Bramwell", b"x" * 500_000), "line 4: the record is too large"),
        (changing(4, b"Bramwell", b"x" * 4_000_000), "line 4: it is over the limit"),
        (changing(5, b'"float16":"', b'"float16":"A'), "line 5: a vector is damaged"),
    ]:
        with pytest.raises(InvalidRequest, match=complaint):
            load(service, b"".join(damaged), "copy")

    assert [store.name for store in walks.stores(service.wiring.db)] == ["notes"]
    file_store(service)
    with pytest.raises(Conflict, match="another kind"):
        load(service, b"".join(good), "files")
