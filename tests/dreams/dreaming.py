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


def apply(service, task, chosen=None, **fields):
    ids = [action["actionId"] for action in chosen or actions(service, task)]
    return service.call("ApplyMemoryDreamActions", dreamId=task["dreamId"], actionIds=ids, **fields)


def undo(service, task, **fields):
    return service.call("UndoMemoryDreamActions", dreamId=task["dreamId"], **fields)


def outcomes(reply):
    return [result.get("skippedReason", result["status"]) for result in reply["results"]]
