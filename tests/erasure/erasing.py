"""Short ways for a test to erase, and to look for what is left."""

from dreamstore.adapters.embedded_index.entries import hashes
from dreamstore.core.words import terms
from tests.dreams.dreaming import CONSOLIDATE, PROFILE, SKILLS, change, changes, dream, quiet_model
from tests.support.api import everywhere, said, scope

DEBT = "I owe Bramwell 400 euros"
FILES = {"memoryStoreName": "files", "type": "memoryfile"}


def start(service, **fields):
    return service.call("EraseMemories", **{"scope": everywhere()} | fields)


def receipt(service, started):
    return service.call("GetErasure", memoryStoreName=started["memoryStoreName"], erasureId=started["erasureId"])


def erase(service, **fields):
    started = start(service, **fields)
    service.drain()
    done = receipt(service, started)
    assert done["status"] == "completed"
    return done


def counts(done):
    return {name: count for name, count in done["erased"].items() if count and name != "other"}


def rows_with(ledger, word):
    return [row.data[:16] for row in ledger.rows() if word.lower() in row.data.lower()]


def files_with(service, word):
    """The files of the data folder that hold the word, or the digest by which the index knows it."""
    needles = [word.lower().encode(), word.encode(), bytes(hashes(terms(word)))]
    paths = sorted(service.wiring.folder.path.iterdir())
    return [path.name for path in paths if any(needle in path.read_bytes() for needle in needles)]


def thinking_service(make_service, **settings):
    model = quiet_model()
    return make_service({"language_model": model}, **settings), model


def live_a_little(service, model):
    """Spread the debt, said in run r1 as the message m1, over every kind of row that memories and Dreams have."""

    def profile(data):
        traits = [{"topic": "Life", "text": m["text"], "sources": [m["number"]]} for m in data["memories"]]
        return {"traits": traits, "confidence": 0.8}

    skill = {"name": "Repay", "description": DEBT, "instructions": DEBT, "sources": [1], "confidence": 0.9}
    model.extracts(DEBT, "Bramwell won a chess cup in Oslo")
    service.add(said(DEBT, messageId="m1", metadata={"to": "Bramwell"}))
    [bike] = service.add(said("My bike is green", messageId="m2"), scope=scope(agent="other", run="r2"))["memoryIds"]
    service.call("UpdateMemory", memoryId=bike, title="Bike")
    model.script(CONSOLIDATE, changes(change("UPDATE", "owe", text="The user owes Bramwell 400 euros")))
    model.script(SKILLS, {"skills": [skill]})
    model.defaults[PROFILE] = profile
    dreams = [dream(service, taskType="profile"), dream(service, taskType="skill", scopes=[scope()])]
    return [*dreams, dream(service, applyMode="safe_auto", confidenceThresholds={"update": 0.5})]


def file_store(service):
    service.call("CreateMemoryStore", memoryStoreName="files", inputType="file", outputTypes=["file"])


def write_file(service, content, path="/a.md", where=None):
    return service.call("AddItem", **FILES, scope=where or scope(), path=path, content=content)
