"""A scope's tasks run in the order of their writes."""

from concurrent.futures import ThreadPoolExecutor

from dreamstore.core.errors import Misconfigured
from tests.support.api import scope
from tests.support.faults import around, down, sqlite_only

TEXTS = [f"Locker {number} holds my skates." for number in range(4)]


def test_tasks_that_start_backwards_run_forwards(service):
    worker, started = service.wiring.workflows, []
    with around(worker, "start", lambda _start, job: started.append(job)):
        for text in TEXTS:
            service.add(text, sync=False)

    for job in reversed(started[1:]):
        worker.start(job)
    service.drain()
    assert service.texts() == []
    worker.start(started[0])
    service.drain()

    assert service.texts() == TEXTS


@sqlite_only
def test_a_synchronous_write_waits_its_turn_in_its_own_scope_only(service):
    service.add(TEXTS[0], sync=False)
    assert service.add(TEXTS[2], scope=scope(run="r2"))["status"] == "completed"
    service.send = lambda http: service.wiring.handle(http, 0.3)

    assert service.add(TEXTS[1])["status"] == "running"
    service.drain()

    assert service.texts() == TEXTS[:3]


def test_a_task_that_fails_starts_its_successor(service):
    def refuse_the_first(embed, texts, deadline):
        if TEXTS[0] in texts[0]:
            raise Misconfigured("the model refused")
        return embed(texts, deadline)

    with down(service.wiring.workflows, "start"):
        written = [service.add(text, sync=False) for text in TEXTS[:2]]
    with around(service.wiring.embedder, "embed_documents", refuse_the_first):
        service.advance(61)

    assert [service.task(each)["status"] for each in written] == ["failed", "completed"]


@sqlite_only
def test_the_same_words_sent_at_once_make_one_memory_and_the_same_token_one_task(service):
    with service.wiring.running(), ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda n: service.add(TEXTS[0], clientToken=str(n % 4)), range(8)))

    assert {reply["status"] for reply in replies} == {"completed"}
    assert len({reply["requestId"] for reply in replies}) == 4
    assert service.texts() == TEXTS[:1]
