"""Each limit is accepted, and one past it is refused with the field and the limit."""

import pytest

from tests.support.api import said, scope
from tests.support.faults import sqlite_only

pytestmark = sqlite_only


def utf8(size):
    """Text of `size` bytes, and about half as many characters."""
    return "é" * (size // 2) + "x" * (size % 2)


def characters(count):
    return "é" * count


def pairs(count):
    return {f"k{number}": "v" for number in range(count)}


def metadata_limits(operation, place=lambda metadata: {"metadata": metadata}):
    return [
        (operation, "metadata", 16, lambda n: place(pairs(n))),
        (operation, "metadata", 64, lambda n: place({characters(n): "v"})),
        (operation, "metadata", 1024, lambda n: place({"k": characters(n)})),
    ]


def plain(operation, field, limit, make=int):
    return operation, field, limit, lambda n: {field: make(n)}


LIMITS = [
    plain("CreateMemoryStore", "memoryStoreName", 32, lambda n: "s" * n),
    *(plain(name, "description", 1024, utf8) for name in ("CreateMemoryStore", "UpdateMemoryStore")),
    *(plain(name, "extractInstructions", 4096, characters) for name in ("CreateMemoryStore", "UpdateMemoryStore")),
    plain("AddMemories", "messages", 20, lambda n: [said("ok")] * n),
    plain("AddMemories", "messages", 32_000, lambda n: [said(utf8(16_000)), said(utf8(n - 16_000))]),
    plain("AddMemories", "text", 32_000, utf8),
    ("AddMemories", "messageId", 256, lambda n: {"messages": [said("ok", messageId=characters(n))]}),
    *(("AddMemories", name, 128, lambda n, name=name: {"scope": scope() | {name: utf8(n)}}) for name in scope()),
    *metadata_limits("AddMemories"),
    *metadata_limits("AddMemories", lambda metadata: {"messages": [said("ok", metadata=metadata)]}),
    *metadata_limits("SearchMemories"),
    *metadata_limits("UpdateMemory"),
    plain("SearchMemories", "query", 8192, characters),
    plain("SearchMemories", "topK", 50),
    plain("SearchMemories", "minSimilarity", 1),
    plain("UpdateMemory", "text", 32_000, utf8),
    plain("UpdateMemory", "title", 64, characters),
    plain("UpdateMemory", "keywords", 8, lambda n: list(pairs(n))),
    plain("UpdateMemory", "keywords", 32, lambda n: [characters(n)]),
    plain("ListMemories", "limit", 100),
    plain("ListMemoryTasks", "limit", 100),
    plain("ListMemoryStoreScopes", "limit", 100),
    plain("ListMemoryStoreRequests", "limit", 100),
    plain("ListMemoryStoreMessages", "limit", 500),
]


@pytest.mark.parametrize(("operation", "field", "limit", "make"), LIMITS)
def test_a_limit_holds_exactly(service, operation, field, limit, make):
    usual = {
        "CreateMemoryStore": lambda: {"memoryStoreName": "other"},
        "UpdateMemoryStore": dict,
        "AddMemories": lambda: {"scope": scope(), "text": "ok"},
        "SearchMemories": lambda: {"scope": scope(), "query": "bike"},
        "UpdateMemory": lambda: {"memoryId": service.add("My bike is green.")["memoryIds"][0]},
    }.get(operation, lambda: {"scope": scope()})()

    error = service.refused(operation, **usual | make(limit + 1))

    assert (error.status, error.code) == (400, "VALIDATION_ERROR")
    assert field in error.message
    assert str(limit) in error.message
    service.call(operation, **usual | make(limit))


def test_a_value_of_the_wrong_kind_is_refused_by_name(service):
    write, search = {"scope": scope(), "text": "ok"}, {"scope": scope(), "query": "bike"}
    for operation, fields, cause in [
        *(("CreateMemoryStore", {"memoryStoreName": name}, "memoryStoreName") for name in ("", "a-b", "é", "a\n")),
        ("CreateMemoryStore", {"memoryStoreName": "s", "storageMode": "disk"}, "storageMode"),
        ("UpdateMemoryStore", {"storageMode": "filemem"}, "storageMode"),
        ("AddMemories", {"scope": scope()}, "messages or text"),
        ("AddMemories", {"scope": scope(), "messages": [], "text": " "}, "messages or text"),
        ("AddMemories", {"text": "ok"}, "scope is required"),
        ("AddMemories", write | {"messages": [{"content": "x"}]}, "messages[0].role is required"),
        ("AddMemories", write | {"messages": ["x"]}, "messages[0]"),
        ("AddMemories", write | {"metadata": {"year": 2026}}, "metadata.year"),
        ("AddMemories", write | {"sync": "true"}, "sync"),
        ("AddMemories", write | {"referenceTime": "2026-05-13T10:00:00"}, "referenceTime needs an offset"),
        ("AddMemories", write | {"messages": [said("x", timestamp="today")]}, "timestamp must be an RFC 3339"),
        ("SearchMemories", {"scope": scope()}, "query is required"),
        ("SearchMemories", search | {"query": " "}, "query"),
        ("SearchMemories", search | {"topK": -1}, "topK"),
        ("SearchMemories", search | {"topK": "5"}, "topK"),
        ("SearchMemories", search | {"minSimilarity": -0.1}, "minSimilarity"),
        ("SearchMemories", search | {"sessionAffinityWeight": 0.2}, "unknown field"),
        ("ListMemories", {"limit": -1}, "limit"),
        ("ListMemoryTasks", {"status": "done"}, "needs_reconcile"),
        ("ListMemoryTasks", {"minTimestamp": "2026-05-13T10:00:00Z"}, "RFC 3339 is not accepted"),
        ("ListMemoryTasks", {"minTimestamp": 2, "maxTimestamp": 1}, "later than"),
        ("ListMemoryStoreRequests", {"maxTimestamp": "2026-05-13T10:00:00"}, "offset"),
        ("GetMemory", {}, "memoryId is required"),
        ("GetMemoryTask", {}, "requestId is required"),
    ]:
        error = service.refused(operation, **fields)

        assert error.status == 400
        assert cause in error.message


@pytest.mark.parametrize(
    "text",
    ["\x02a" * 16_000, "I row.\n" * 4500, "".join(f"{n}\n\n" for n in range(5000)), "鍵" * 10_666],
    ids=["escapes", "repeats", "paragraphs", "unbroken"],
)
def test_the_largest_write_that_is_accepted_completes(make_service, embedder, text):
    class OneVector:
        space = embedder.space

        def embed_documents(self, texts, deadline):
            return embedder.embed_documents(["any"], deadline) * len(texts)

    service = make_service({"embedder": OneVector()})
    metadata = {f"{number:02}": "𝄞" * 1020 for number in range(16)}
    widest = dict.fromkeys(scope(), "𝄞" * 32)
    message = said(text, messageId="𝄞" * 256, name="𝄞" * 128)

    written = service.add(message, text=text, metadata=metadata, scope=widest, sync=False)
    service.drain()

    assert service.task(written)["status"] == "completed"
    service.call("DeleteMemoryStore")
    service.drain()
