"""Which scopes each operation takes, and that a scope is a wall."""

from tests.support.api import everywhere, scope
from tests.support.faults import sqlite_only

DEFAULT = "__default__"
LISTS = ("ListMemories", "ListMemoryStoreScopes", "ListMemoryTasks", "ListMemoryStoreRequests")


def spelled(*values):
    return dict(zip(scope(), values, strict=False))


@sqlite_only
def test_omitted_fields_are_the_default_and_those_after_a_wildcard_match_anything(service):
    write, search = ("AddMemories", {"text": "ok"}), ("SearchMemories", {"query": "q"})
    for (operation, fields), given, meant in [
        (write, ["a"], ["a", DEFAULT, DEFAULT, DEFAULT]),
        (write, ["a", "", "g*", None], ["a", DEFAULT, "g*", DEFAULT]),
        (search, ["a"], ["a", DEFAULT, DEFAULT, DEFAULT]),
        (search, ["a", "t", "*"], ["a", "t", "*", "*"]),
        (search, ["a", "t", "g", "*"], ["a", "t", "g", "*"]),
        *(((name, {}), [], [DEFAULT] * 4) for name in LISTS),
        *(((name, {}), ["*"], ["*"] * 4) for name in LISTS),
        *(((name, {}), ["a", "*", "", "*"], ["a", "*", "*", "*"]) for name in LISTS),
    ]:
        assert service.call(operation, scope=spelled(*given), **fields)["scope"] == spelled(*meant)


@sqlite_only
def test_a_scope_that_breaks_its_operations_rule_is_400_and_names_the_field(service):
    by_id = {"memoryId": service.add("My bike is green.")["memoryIds"][0]}
    complete = {"ListMemoryStoreMessages": {}, "GetMemory": by_id, "DeleteMemory": by_id}
    complete["UpdateMemory"] = by_id | {"text": "x"}
    write, search = {"text": "ok"}, {"query": "q"}
    for operation, fields, change in [
        ("AddMemories", write, {"appId": ""}),
        *(("AddMemories", write, {name: value}) for name in scope() for value in ("*", "a\x01b", "a\n", "a\x00")),
        *(("SearchMemories", search, {name: "*"}) for name in ("appId", "tenantId")),
        ("SearchMemories", search, {"appId": ""}),
        ("SearchMemories", search, {"agentId": "*", "runId": "r1"}),
        *((name, {}, {"tenantId": "*", "agentId": "helper"}) for name in LISTS),
        *((name, complete[name], {field: value}) for name in complete for field in scope() for value in ("", "*")),
    ]:
        error = service.refused(operation, scope=scope() | change, **fields)

        assert error.status == 400, (operation, change)
        assert f"scope.{list(change)[-1]}" in error.message


def test_scopes_that_look_alike_never_meet(service):
    scopes = [
        scope("t1"),
        scope("t10"),
        scope("T1"),
        scope("t%"),
        scope("c", app="a/b"),
        scope("b/c", app="a"),
        scope("t2", "a/b", "c"),
        scope("t2", "a", "b/c"),
        scope("t2", "a", "b"),
    ]
    for own in scopes:
        assert service.add("My kiln is in the shed.", scope=own)["unitsCreated"] == 1

    for own in scopes:
        reply = service.search("kiln", scope=own, includeEvidence=True, enableRerank=False)
        assert [hit["unit"]["scope"] for hit in reply["results"] + reply["evidence"]] == [own, own]
        assert [memory["scope"] for memory in service.memories(scope=own)] == [own]
        assert [task["scope"] for task in service.pages("ListMemoryTasks", "tasks", scope=own)] == [own]
        assert len(service.pages("ListMemoryStoreMessages", "messages", scope=own)) == 1
    assert [memory["scope"] for memory in service.memories(scope=everywhere("t1"))] == [scope("t1")]
    assert len(service.memories(scope=scope("t2", "a", "*"))) == 2


@sqlite_only
def test_another_tenants_memory_does_not_make_an_answer_an_echo(service):
    service.add("The spare key is under the blue flowerpot.", scope=scope("t10"))

    answer = {"role": "assistant", "content": "The spare key is under the blue flowerpot."}

    assert service.add(answer, scope=scope("t1"))["unitsCreated"] == 1
