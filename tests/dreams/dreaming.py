"""Short ways for a test to dream."""

from tests.support.api import everywhere, scope
from tests.support.language_model import ScriptedModel

CONSOLIDATE = "ConsolidateMemories"
FIND_MISSED = "FindMissedMemories"
SKILLS = "DistilSkills"
PROFILE = "DistilProfile"


def quiet_model():
    """Unscripted, it proposes nothing."""
    model = ScriptedModel()
    model.defaults |= {
        CONSOLIDATE: {"actions": []},
        FIND_MISSED: {"memories": []},
        SKILLS: {"skills": []},
        PROFILE: {"traits": [], "confidence": 1},
    }
    return model


def change(action, *about, text="", confidence=0.9, reason="They agree.", **fields):
    """One action, on the shown memories that hold any of the words `about`."""

    def propose(data):
        shown = [memory for group in data["groups"] for memory in group]
        targets = [memory["number"] for memory in shown if any(word in memory["text"] for word in about)]
        return {"action": action, "targets": targets, "text": text, "reason": reason, "confidence": confidence} | fields

    return propose


def changes(*proposers):
    return lambda data: {"actions": [propose(data) for propose in proposers]}


def missed(text, *sources, confidence=0.9):
    return {"memories": [{"text": text, "sources": list(sources or [1]), "confidence": confidence}]}


def in_runs(service, *texts, tenant="t1", agent="helper", first=1):
    """Say each text in a run of its own. Returns the memories' ids."""
    runs = enumerate(texts, first)
    return [service.add(text, scope=scope(tenant, agent, f"r{run}"))["memoryIds"][0] for run, text in runs]


def start(service, **fields):
    return service.call("CreateMemoryDreamTask", **{"scopes": [everywhere()]} | fields)["dreamId"]


def read(service, dream_id):
    return service.call("GetMemoryDreamTask", dreamId=dream_id)


def dream(service, **fields):
    dream_id = start(service, **fields)
    service.drain()
    return read(service, dream_id)


def actions(service, task, **fields):
    return service.pages("ListMemoryDreamActions", "actions", dreamId=task["dreamId"], **fields)


def emitted(service, kind, **fields):
    return service.pages("ListMemoryDreamActions", "actions", **{"scope": everywhere(), "actionType": kind} | fields)


def apply(service, task, chosen=None, **fields):
    ids = [action["actionId"] for action in chosen or actions(service, task)]
    return service.call("ApplyMemoryDreamActions", dreamId=task["dreamId"], actionIds=ids, **fields)


def undo(service, task, **fields):
    return service.call("UndoMemoryDreamActions", dreamId=task["dreamId"], **fields)


def outcomes(reply):
    return [result.get("skippedReason", result["status"]) for result in reply["results"]]


def follow_the_guide(api, model, wait_for):
    """The quick start's four requests, field for field. `wait_for(poll)` returns the first poll that is true."""
    user, clearer = {"appId": "app-001", "tenantId": "user-001"}, "The user prefers concise responses."
    [vague] = api.add("prefers concise responses", scope=user)["memoryIds"]
    model.script(CONSOLIDATE, changes(change("UPDATE", "concise", text=clearer, confidence=0.95)))

    created = api.call("CreateMemoryDreamTask", scopes=[user], taskType="memory", applyMode="proposal")
    dream_id = created["dreamId"]
    assert (created.keys(), created["status"]) == ({"memoryStoreName", "dreamId", "status", "createdAt"}, "queued")

    task = wait_for(lambda: "finishedAt" in (task := read(api, dream_id)) and task)
    assert (task["taskType"], task["applyMode"], task["status"]) == ("memory", "proposal", "completed")
    assert task["actions"] == {"total": 1, "proposed": 1, "applied": 0, "skipped": 0, "failed": 0}
    assert task["input"].items() >= {"sessionCount": 1, "messageCount": 1, "memoryCount": 1}.items()

    [action] = api.call("ListMemoryDreamActions", dreamId=dream_id, limit=20)["actions"]
    assert (action["action"], action["status"], action["targetMemoryId"]) == ("UPDATE", "proposed", vague)
    assert (action["newMemory"]["text"], action["newMemory"]["unitType"]) == (clearer, "atomic_fact")
    assert (action["reason"], action["confidence"]) == ("They agree.", 0.95)

    applied = api.call("ApplyMemoryDreamActions", dreamId=dream_id, actionIds=[action["actionId"]])
    [memory] = api.memories(scope=user)
    assert (applied["applied"], applied["failed"], memory["text"]) == (1, 0, clearer)
    assert applied["results"] == [{"actionId": action["actionId"], "status": "applied", "memoryId": memory["id"]}]
