"""An acknowledged write completes exactly once, whatever dies."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import count
from types import SimpleNamespace

import httpx
import pytest

from dreamstore.core.deadline import Deadline
from dreamstore.core.time import format_ms
from dreamstore.ports.table import WriteConflict
from tests.ingest.dying import deaths_survived
from tests.support.api import everywhere, scope
from tests.support.faults import Ledger, around, down, sqlite_only

LONG_TEXT = " ".join(f"Shelf {number} holds the jars of plum jam from that autumn." for number in range(500))


def test_a_workflow_that_did_not_start_is_picked_up_once_it_is_overdue(service):
    with down(service.wiring.workflows, "start"):
        written = service.add("My bike is green.", sync=False)

    service.advance(1)
    assert service.task(written)["status"] == "queued"
    service.advance(60)

    assert service.texts() == ["My bike is green."]
    assert service.wiring.metrics["WorkflowStartFailures"] == service.wiring.metrics["RestartedJobs"] == 1


def test_an_attempt_that_was_taken_for_dead_writes_nothing_when_it_wakes(make_service):
    service, naps = make_service(reconcile_enabled=False), [601]

    def oversleep(embed, *arguments):
        if naps:
            service.advance(naps.pop())
        return embed(*arguments)

    written = service.add("My bike is green.", sync=False)
    with around(service.wiring.embedder, "embed_documents", oversleep):
        service.drain()

    assert service.texts() == ["My bike is green."]
    assert len(service.task(written)["decisions"]) == 1


def test_conflicts_on_every_write_are_retried_and_change_nothing(service):
    numbers = count()

    def conflict_twice_in_three(write, actions):
        if next(numbers) % 3 < 2:
            raise WriteConflict
        write(actions)

    with around(service.wiring.db.table, "write", conflict_twice_in_three):
        memory_id, _ = service.add("My bike is green.", "I smoke cigars.", clientToken="once")["memoryIds"]
        assert service.call("UpdateMemory", memoryId=memory_id, text="My bike is red.")["memory"]["version"] == 2

    assert service.texts() == ["My bike is red.", "I smoke cigars."]
    assert len(service.pages("ListMemoryStoreMessages", "messages", scope=scope())) == 2


@sqlite_only
@pytest.mark.parametrize("committed", [False, True])
def test_a_write_of_several_transactions_survives_a_death_at_each_of_them(make_service, embedder, committed):
    vector = cache(lambda text: embedder.embed_documents([text[:20]], Deadline.after(60))[0])
    quick = SimpleNamespace(space=embedder.space, embed_documents=lambda texts, _: [vector(text) for text in texts])
    service = make_service({"embedder": quick}, reconcile_enabled=False)
    ledger = Ledger(service)
    service.add(LONG_TEXT, scope=scope("calm"))
    expected = service.texts(scope=everywhere("calm"))
    assert len(expected) > 40

    assert deaths_survived(service, [LONG_TEXT], expected, committed=committed) > 5
    assert not {"plan", "dirty"} & ledger.kinds()
    assert len(ledger.documents()) == sum(row.data.startswith(("mem ", "turn ")) for row in ledger.rows())


def test_a_server_killed_amid_writes_completes_every_acknowledged_task_once(start_server):
    unreconciled = {"DREAMSTORE_RECONCILE_ENABLED": "false"}  # Or a repeat would be dropped as a duplicate.
    server, acknowledged = start_server(DREAMSTORE_WORKERS="1", **unreconciled), {}
    server.call("CreateMemoryStore")

    def write(number):
        texts = [f"Locker {number} on floor {floor} holds my skates." for floor in range(4)]
        with suppress(httpx.TransportError):
            written = server.add(*texts, scope=scope(run=f"r{number % 3}"), sync=False)
            acknowledged[written["requestId"]] = texts
            if len(acknowledged) >= 40:
                server.process.kill()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(60)))
    server.process.wait()
    died_at = format_ms(round(time.time() * 1000))
    restarted = start_server(**unreconciled)
    patience = Deadline.after(50)  # Less than a task takes to fall overdue: the start itself must resume them.
    while True:
        tasks = {task["requestId"]: task for task in restarted.pages("ListMemoryTasks", "tasks", scope=everywhere())}
        if all("finishedAt" in task for task in tasks.values()):
            break
        patience.check("waiting for the tasks")
        time.sleep(0.2)

    texts = {memory["id"]: memory["text"] for memory in restarted.memories()}
    assert len(acknowledged) >= 40
    assert any(tasks[name]["finishedAt"] > died_at for name in acknowledged)
    assert {task["status"] for task in tasks.values()} == {"completed"}
    assert {name: [texts[each] for each in tasks[name]["derivedUnitIds"]] for name in acknowledged} == acknowledged
    assert len(set(texts.values())) == len(texts) == 4 * len(tasks)
    assert "skates" not in restarted.log.read_text()
