"""Erasure, retention's workflow, and the operator's commands, on the deployed stacks."""

import pytest

from tests.erasure.erasing import DEBT, counts, receipt, start
from tests.support.api import everywhere, said, scope
from tests.support.deployed_ministack import eventually

pytestmark = pytest.mark.servers


def test_an_erasure_hides_at_once_and_completes_when_the_index_has_dropped_the_documents(deployed, tmp_path):
    deployed.add(said(DEBT, messageId="m1"), "My bike is green.")
    assert any("Bramwell" in row for row in deployed.rows())

    started = start(deployed, messageIds=["m1"])

    assert deployed.found("Bramwell's bike") == deployed.texts() == ["My bike is green."]
    eventually(lambda: "lastError" in receipt(deployed, started))
    assert not any("Bramwell" in row for row in deployed.rows())

    # The erasure now waits out any slow indexer. Meanwhile, an operator copies what is left.
    file = tmp_path / "notes.jsonl"
    for command in (["export", "--store", "notes", "--output", file], ["import", file, "--store", "erased_copy"]):
        result = deployed.command(*command, "--env", "test")
        assert result.returncode == 0, result.stderr
    assert deployed.memories(memoryStoreName="erased_copy") == deployed.memories()
    deployed.call("DeleteMemoryStore", memoryStoreName="erased_copy")

    eventually(lambda: deployed.sweep() or receipt(deployed, started)["status"] == "completed", seconds=180)
    assert counts(receipt(deployed, started)) == {"messages": 1, "passages": 1, "memories": 1, "decisions": 1}
    verified = deployed.command("verify", "--env", "test", "--store", "notes")
    assert (verified.returncode, verified.stdout.splitlines()[-1]) == (0, "The index agrees with the table.")


def test_a_round_of_retention_runs_on_step_functions_and_keeps_what_is_young(deployed):
    deployed.add("My kiln is electric.", scope=scope("keeper"))

    deployed.call("UpdateMemoryStore", messageTtlDays=1, memoryTtlDays=1)

    eventually(lambda: deployed.sweep() or any(row.startswith("oldest") and "keeper" in row for row in deployed.rows()))
    assert deployed.texts(scope=everywhere("keeper")) == ["My kiln is electric."]
