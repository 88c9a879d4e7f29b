"""The wheel, as `.ci/install-wheel` installs it."""

import json
from pathlib import Path

import pytest

from tests.support import server as served

pytestmark = pytest.mark.servers

COMMAND = Path(__file__).parents[2] / ".tools/wheel/bin/dreamstore"


def test_a_plain_install_serves_remembers_and_recalls(start_server, monkeypatch, tmp_path):
    assert COMMAND.exists(), "run .ci/install-wheel"
    monkeypatch.setattr(served, "COMMAND", str(COMMAND))
    monkeypatch.chdir(tmp_path)
    server = start_server()

    def run(*arguments):
        result = served.dreamstore(*arguments, "--json", DREAMSTORE_DATA_DIR=str(server.folder))
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    run("add", "I start the day with green tea.")

    assert run("search", "What do I drink?")["results"][0]["unit"]["text"] == "I start the day with green tea."
    assert run("dream", "run")["dream"]["status"] == "completed"
    assert server.http.get("/console").status_code == 200
