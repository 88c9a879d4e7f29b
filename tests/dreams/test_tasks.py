"""A Dream's parameters, its lists, and who may see it."""

import pytest

from tests.dreams.dreaming import actions, apply, dream, in_runs, read, start
from tests.support.api import everywhere, said, scope
from tests.support.faults import around, sqlite_only

pytestmark = sqlite_only

BIKE, KILN, BEES = "My bike is green", "My kiln is electric", "My sister keeps bees"


def counts(task):
    return [task["input"][name] for name in ("sessionCount", "messageCount", "memoryCount")]


def test_bad_requests_name_their_cause(service):
    for fields, cause in [
        ({"scopes": []}, "scopes"),
        ({"scopes": [scope()] * 21}, "20"),
        ({"maxSessions": 101}, "100"),
        ({"maxMessages": 20_001}, "20000"),
        ({"maxMemories": 5001}, "5000"),
        ({"expandedScopeLimit": 1001}, "1000"),
        ({"instructions": "x" * 4001}, "4000"),
        ({"confidenceThresholds": {"delete": 0.5}}, "DELETE"),
        ({"confidenceThresholds": {"add": 1.5}}, "confidenceThresholds"),
        ({"minTimestamp": "2026-01-01T00:00:00Z"}, "RFC 3339"),
        ({"minTimestamp": 2, "maxTimestamp": "1"}, "later"),
        ({"taskType": "skill"}, "language model"),
    ]:
        error = service.refused("CreateMemoryDreamTask", **{"scopes": [scope()]} | fields)
        assert (error.status, cause in error.message) == (400, True), error
    error = service.refused("CreateMemoryDreamTask", scopes=[scope()], taskType="profile", applyMode="proposal")
    assert error.status == 403
    for fields in [{}, {"dreamId": "d", "scope": scope()}, {"scope": scope()}, {"scope": scope(), "actionType": "ADD"}]:
        assert service.refused("ListMemoryDreamActions", **fields).status == 400
    assert service.refused("ApplyMemoryDreamActions", dreamId="d", actionIds=[]).status == 400
    assert service.refused("GetMemoryDreamTask", dreamId="d\x01").status == 404


def test_an_unknown_action_is_reported_and_stops_no_other(service):
    in_runs(service, BIKE, BIKE)
    task, other = dream(service), dream(service)
    strays = [*actions(service, other), {"actionId": "?"}, {"actionId": "-1"}]

    reply = apply(service, task, [*strays, *actions(service, task)])

    assert (reply["applied"], reply["notFound"]) == (1, 3)


def test_a_dream_goes_through_each_status_in_order(service):
    in_runs(service, BIKE, BIKE)
    dream_id = start(service, applyMode="safe_auto")
    seen = [read(service, dream_id)["status"]]

    def watching(write, rows):
        write(rows)
        seen.append(read(service, dream_id)["status"])

    with around(service.wiring.db.table, "write", watching):
        service.drain()

    assert list(dict.fromkeys(seen)) == ["queued", "running", "planning", "applying", "completed"]


def test_a_client_token_starts_one_dream(service):
    assert start(service, clientToken="a") == start(service, clientToken="a") != start(service, clientToken="b")
    assert service.refused("CreateMemoryDreamTask", scopes=[scope()], clientToken="a").status == 409


def test_a_dream_that_misses_everything_by_omitting_fields_says_so(service):
    in_runs(service, BIKE)

    task = dream(service, scopes=[{"appId": "app", "tenantId": "t1"}])

    assert (task["status"], counts(task)) == ("completed", [0, 0, 0])
    assert task["input"]["scopes"] == [scope(agent="__default__", run="__default__")]
    assert '"*"' in task["warnings"][0]


def test_overlapping_scopes_are_read_once(service):
    in_runs(service, BIKE, BIKE, BIKE)

    assert counts(dream(service, scopes=[scope(), scope(run="*"), everywhere()])) == [3, 3, 3]
    assert counts(dream(service, scopes=[scope(), scope(run="r3")])) == [2, 2, 2]


def test_an_incremental_dream_compares_the_new_with_the_old(service):
    old = in_runs(service, BIKE, KILN)
    assert counts(dream(service, incremental=True)) == [2, 2, 2]
    assert counts(dream(service, incremental=True)) == [0, 0, 0]
    new = in_runs(service, BIKE, first=3)

    task = dream(service, incremental=True, applyMode="safe_auto")

    assert counts(task) == [1, 1, 1]
    assert [action["sourceMemoryIds"] for action in actions(service, task)] == [[old[0], *new]]
    assert counts(dream(service, incremental=True)) == [0, 0, 0]
    assert counts(dream(service, incremental=True, minTimestamp=0)) == [3, 3, 2]


def test_runs_that_were_consolidated_alone_are_still_compared_with_each_other(service):
    in_runs(service, BIKE, BIKE)
    for run in ("r1", "r2"):
        dream(service, scopes=[scope(run=run)], incremental=True)

    assert dream(service, incremental=True)["actions"]["total"] == 1


@pytest.mark.parametrize(
    ("limit", "taken"),
    [
        ({"maxSessions": 1}, [[1, 2, 2], [1, 2, 2]]),
        ({"expandedScopeLimit": 1}, [[1, 2, 2], [1, 2, 2]]),
        ({"maxMessages": 3}, [[2, 3, 4], [1, 1, 0]]),
        ({"maxMemories": 3}, [[2, 4, 3], [0, 0, 1]]),
    ],
)
def test_a_capped_dream_takes_the_oldest_and_the_next_takes_the_rest(service, limit, taken):
    service.add(KILN, BIKE, scope=scope(run="z"))
    service.add(BEES, BIKE, scope=scope(run="a"))

    tasks = [dream(service, incremental=True, **limit) for _ in range(3)]

    assert [counts(task) for task in tasks] == [*taken, [0, 0, 0]]
    assert [next(iter(limit)) in str(task.get("warnings")) for task in tasks] == [True, False, False]
    assert sum(task["actions"]["total"] for task in tasks) == 1


def test_a_time_range_moves_no_watermark_past_what_it_left_out(service):
    service.add(said(BIKE, timestamp="2020-01-01T00:00:00Z"), said(KILN, timestamp="2024-01-01T00:00:00Z"))
    in_2022 = 1_640_995_200_000

    assert counts(dream(service, minTimestamp=str(in_2022))) == [1, 1, 1]
    assert counts(dream(service, incremental=True, minTimestamp=in_2022)) == [1, 1, 1]
    assert counts(dream(service, incremental=True, maxTimestamp=in_2022)) == [1, 1, 1]
    assert counts(dream(service, incremental=True)) == [1, 1, 1]


def test_actions_are_filtered_ordered_and_paged(service):
    ids = in_runs(service, BIKE, BIKE + "!", KILN, KILN, BEES, "My sister really keeps bees")
    task = dream(service)
    bike, kiln, bees = (action["actionId"] for action in actions(service, task))
    apply(service, task, [{"actionId": bees}])

    for fields, expected in [
        ({"orderBy": "created_at_asc"}, [bike, kiln, bees]),
        ({"orderBy": "created_at_desc"}, [bees, kiln, bike]),
        ({"orderBy": "confidence_desc"}, [kiln, bike, bees]),
        ({"orderBy": "confidence_desc", "status": "proposed"}, [kiln, bike]),
        ({"status": "applied"}, [bees]),
        ({"action": "MERGE", "minConfidence": 0.9}, [kiln]),
        ({"maxConfidence": 0.85}, [bike, bees]),
        ({"action": "DELETE"}, []),
        ({"sourceMemoryId": ids[2]}, [kiln]),
        ({"targetScope": scope(run="r2")}, [bike]),
        ({"targetScope": everywhere("t10")}, []),
    ]:
        assert [action["actionId"] for action in actions(service, task, limit=1, **fields)] == expected, fields


def test_dreams_are_listed_newest_first_by_scope_status_and_time(service):
    in_runs(service, BIKE, BIKE)
    wide = dream(service, scopes=[{"appId": "app", "tenantId": "*"}])["dreamId"]
    service.advance(3600)
    between = service.wiring.db.now_ms()
    narrow = dream(service, scopes=[scope()])["dreamId"]
    service.advance(1)
    other = start(service, scopes=[everywhere("t10")])

    def listed(api=service, **fields):
        tasks = api.pages("ListMemoryDreamTasks", "tasks", **{"scope": {"appId": "*"}, "limit": 1} | fields)
        return [task["dreamId"] for task in tasks]

    assert listed() == [other, narrow, wide]
    assert listed(scope=everywhere()) == [narrow, wide]
    assert listed(scope=scope(run="r2")) == [wide]
    assert listed(status="queued") == [other]
    assert (listed(minTimestamp=between), listed(maxTimestamp=between - 1)) == ([other, narrow], [wide])
    [flat] = service.call("ListMemoryDreamTasks", scope=scope(run="r2"))["tasks"]
    assert (flat["actionCount"], flat["proposedCount"], flat["memoryCount"], flat["maxMemories"]) == (1, 1, 2, 1000)

    confined = service.using(service.new_key("write", tenant="t1"))
    assert listed(confined) == [narrow]
    for operation in ("GetMemoryDreamTask", "ListMemoryDreamActions", "UndoMemoryDreamActions"):
        assert confined.refused(operation, dreamId=wide).status == 404


def test_a_confined_keys_wildcard_dreams_over_its_own_tenant(service):
    for tenant in ("t1", "t10"):
        in_runs(service, BIKE, BIKE, tenant=tenant)
    confined = service.using(service.new_key("write", tenant="t1"))

    dream_id = start(confined, scopes=[{"appId": "*"}], applyMode="safe_auto")
    service.drain()

    assert read(confined, dream_id)["actions"]["applied"] == 1
    assert [len(service.texts(scope=everywhere(tenant))) for tenant in ("t1", "t10")] == [1, 2]


def test_a_schedule_dreams_for_tenants_with_new_material_a_few_at_a_time(service):
    def dreamt():
        tasks = service.pages("ListMemoryDreamTasks", "tasks", scope={"appId": "*"})
        return sorted(task["input"]["scopes"][0]["tenantId"] for task in tasks)

    tenants = [f"t{number}" for number in range(6)]
    for tenant in tenants:
        in_runs(service, BIKE, BIKE, tenant=tenant)
    store = service.call("UpdateMemoryStore", dreamSchedule={"everyHours": 2, "applyMode": "safe_auto"})
    assert store["dreamSchedule"]["everyHours"] == 2

    service.advance(1)
    assert dreamt() == tenants[:4]
    service.advance(31)
    assert dreamt() == tenants
    assert len(service.texts(scope={"appId": "*"})) == 6

    in_runs(service, BIKE, tenant="t5", first=3)
    service.advance(3600)
    assert dreamt() == tenants
    service.advance(3600)
    assert dreamt() == [*tenants, "t5"]

    assert "dreamSchedule" not in service.call("UpdateMemoryStore", dreamSchedule={"everyHours": 0})
    in_runs(service, KILN, tenant="t5")
    service.advance(3 * 3600)
    assert dreamt() == [*tenants, "t5"]
