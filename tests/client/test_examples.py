"""The example agent and the manual's code, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def chat(text, **variables):
    command = [sys.executable, ROOT / "examples" / "agent_loop.py"]
    done = subprocess.run(command, input=text, env=os.environ | variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def run_code_in(page):
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)), {})


def test_the_agent_gives_its_model_what_an_earlier_run_was_told(client, stub):
    assert "Recalled: []" in chat("My cat is called Admiral Crumpet.\n")
    [task] = client.list_memory_tasks("agent_example", scope={"app_id": "*"}).tasks
    client.wait_for_task("agent_example", request_id=task.request_id)
    model = stub((200, {"choices": [{"message": {"content": "A fine name."}}]}))

    printed = chat("What is my pet's name?\n", CHAT_URL=model.url, CHAT_MODEL="any")

    [(_, asked)] = model.requests
    assert "Admiral Crumpet" in asked["messages"][0]["content"]
    assert "Agent: A fine name." in printed


def test_the_manuals_code_runs(served, capsys):
    run_code_in("docs/client.md")

    assert capsys.readouterr().out.count("green tea") == 2


def test_the_readmes_code_runs(served, capsys):
    run_code_in("README.md")

    assert capsys.readouterr().out == "I am allergic to hazelnuts.\n"
