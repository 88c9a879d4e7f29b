"""A write that yields more rows than one transaction holds."""

from functools import cache
from types import SimpleNamespace

import pytest

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured
from dreamstore.features.stores.rows import Store
from dreamstore.storage.keys import Tenant
from tests.ingest.dying import deaths_survived
from tests.support.api import STORE, said
from tests.support.faults import Ledger, around, sqlite_only
from tests.support.language_model import EXTRACT, memory

pytestmark = sqlite_only

MESSAGES = [said(f"Shelf {n} holds jam. Drawer {n} holds string.", messageId=f"m{n}") for n in range(20)]
FACTS = [text for n in range(20) for text in (f"Shelf {n} holds jam.", f"Drawer {n} holds string.")]


@pytest.fixture
def quick(make_service, model, embedder):
    """It draws a memory from each sentence, and compares none, so that one stored twice would show."""

    def by_sentence(data):
        sentences = [(text, m["number"]) for m in data["messages"] for text in m["text"].replace(". ", ".|").split("|")]
        return {"memories": [memory(text, number) for text, number in sentences]}

    model.defaults[EXTRACT] = by_sentence
    vector = cache(lambda text: embedder.embed_documents([text[:5]], Deadline.after(60))[0])
    cached = SimpleNamespace(space=embedder.space, embed_documents=lambda texts, _: [vector(text) for text in texts])
    return make_service({"language_model": model, "embedder": cached}, reconcile_enabled=False)


def after_the_first_page(service, happen):
    waiting = [happen]

    def watch(write, actions):
        write(actions)
        if "Shelf 0" in repr(actions) and waiting:
            waiting.pop()()

    return around(service.wiring.db.table, "write", watch)


@pytest.mark.parametrize("committed", [False, True])
def test_it_completes_exactly_once_wherever_it_is_interrupted(quick, committed):
    ledger = Ledger(quick)
    assert deaths_survived(quick, MESSAGES, FACTS, committed=committed) > 6
    assert not {"plan", "dirty"} & ledger.kinds()


def test_the_largest_metadata_fits_and_reaches_every_page(quick):
    metadata = {f"k{n}": "記" * 1024 for n in range(16)}

    quick.add(*MESSAGES, metadata=metadata)

    assert [(unit["text"], unit["metadata"]) for unit in quick.memories()] == [(text, metadata) for text in FACTS]


def test_erasing_a_message_between_pages_loses_only_that_message(quick, model):
    written = quick.add(*MESSAGES, sync=False)
    store_id = quick.wiring.db.view().get(Store, Store.key_for(STORE)).id

    def erase():
        quick.wiring.db.change(Tenant(store_id, "app", "t1"), lambda tx: tx.raise_fence(None, None, frozenset({"m18"})))

    with after_the_first_page(quick, erase):
        quick.drain()

    assert quick.texts() == [text for text in FACTS if "18" not in text]
    assert (quick.task(written)["status"], len(model.asked(EXTRACT))) == ("completed", 2)


def test_a_retry_goes_on_from_the_page_that_failed(quick):
    def refuse_the_last_page(write, actions):
        if any(
            getattr(each, "row", None) and each.row.data.startswith("mem ") and "Drawer 19" in each.row.data
            for each in actions
        ):
            raise Misconfigured("the table refuses")
        write(actions)

    written = quick.add(*MESSAGES, sync=False)
    with around(quick.wiring.db.table, "write", refuse_the_last_page):
        quick.drain()
    assert quick.task(written)["status"] == "failed"
    assert 0 < len(quick.texts()) < len(FACTS)

    quick.call("RetryMemoryTask", requestId=written["requestId"])
    quick.drain()

    assert (quick.task(written)["status"], quick.texts()) == ("completed", FACTS)
    assert quick.call("UndoMemoryTask", requestId=written["requestId"])["undone"] == len(FACTS)
