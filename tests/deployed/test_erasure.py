"""Erasure, retention's workflow, and the operator's commands, on the deployed stacks."""

import pytest

from tests.erasure.erasing import DEBT, counts, receipt, start
from tests.support.api import everywhere, said, scope
from tests.support.deployed_ministack import eventually
from tests.support.server import dreamstore

pytestmark = pytest.mark.servers


def succeeded(result):
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_an_erasure_hides_at_once_and_completes_when_the_index_has_dropped_the_documents(deployed, tmp_path):
    deployed.add(said(DEBT, messageId="m1"), "My bike is green.")
    assert any("Bramwell" in row for row in deployed.rows())

    started = start(deployed, messageIds=["m1"])

    assert deployed.found("Bramwell's bike") == deployed.texts() == ["My bike is green."]
    eventually(lambda: "lastError" in receipt(deployed, started))
    assert not any("Bramwell" in row for row in deployed.rows())

    # The erasure now waits out any slow indexer. Meanwhile, an operator takes what is left to a laptop and back.
    file, laptop = tmp_path / "notes.jsonl", ["--data-dir", tmp_path / "laptop"]
    succeeded(deployed.command("export", "--store", "notes", "--output", file, "--env", "test"))
    succeeded(dreamstore("import", file, *laptop))
    succeeded(dreamstore("export", "--store", "notes", "--output", file, *laptop))
    succeeded(deployed.command("import", file, "--store", "back", "--env", "test"))
    assert deployed.memories(memoryStoreName="back") == deployed.memories()
    assert deployed.found("bicycle", memoryStoreName="back") == ["My bike is green."]
    deployed.call("DeleteMemoryStore", memoryStoreName="back")

    eventually(lambda: deployed.sweep() or receipt(deployed, started)["status"] == "completed", seconds=180)
    assert counts(receipt(deployed, started)) == {"messages": 1, "passages": 1, "memories": 1, "decisions": 1}
    assert "The index agrees" in succeeded(deployed.command("verify", "--env", "test", "--store", "notes"))

    assert "The index is rebuilt" in succeeded(deployed.command("reindex", "--env", "test"))
    assert deployed.found("bicycle") == ["My bike is green."]


def test_a_round_of_retention_runs_on_step_functions_and_keeps_what_is_young(deployed):
    deployed.add("My kiln is electric.", scope=scope("keeper"))

    deployed.call("UpdateMemoryStore", messageTtlDays=1, memoryTtlDays=1)

    eventually(lambda: deployed.sweep() or any(row.startswith("oldest") and "keeper" in row for row in deployed.rows()))
    assert deployed.texts(scope=everywhere("keeper")) == ["My kiln is electric."]
