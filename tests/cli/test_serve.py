"""`dreamstore serve`, as a real process."""

import json
import socket
import subprocess

import pytest

from tests.support.server import dreamstore, environment


def refusal(*arguments, **variables):
    result = dreamstore("serve", *arguments, **variables)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr


def printed_by(server):
    """The server is asked to stop, and what it printed is read through the reader that took its first line."""
    server.process.terminate()
    printed = server.process.stdout.read()
    assert server.process.wait(60) == 0
    return printed


def test_the_printed_calls_work_as_pasted_and_the_key_is_shown_once(start_server):
    server = start_server()
    calls = []
    while len(calls) < 3:
        line = server.process.stdout.readline()
        calls += [line] if line.startswith("curl ") else []

    direct = environment(no_proxy="*")
    replies = [json.loads(subprocess.run(call, shell=True, env=direct, capture_output=True).stdout) for call in calls]

    assert server.url.startswith("http://127.0.0.1:")
    assert "green tea" in replies[-1]["results"][0]["unit"]["text"]
    printed_by(server)
    again = start_server()
    assert again.found("tea", memoryStoreName="notes", scope=replies[-1]["scope"])
    assert "ds_" not in printed_by(again)


def test_a_running_server_keeps_its_folder_and_refuses_oversized_bodies(start_server):
    server = start_server()
    server.call("CreateMemoryStore")

    assert f"another Dreamstore server is using {server.folder}" in refusal("--data-dir", server.folder, "--port", 0)
    headers = {"authorization": f"Bearer {server.key}"}
    for body in (b" " * 8_000_000, iter([b" " * 100_000] * 30)):
        status, error = server.post("/AddMemories", headers, body)
        assert (status, error["code"]) == (413, "PAYLOAD_TOO_LARGE")
    assert server.add("My bike is green.")["unitsCreated"] == 1
    assert server.log.read_text() == ""


def test_a_busy_port_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]

        assert f"port {port} is in use" in refusal("--data-dir", tmp_path, "--port", port)


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (["--tls-cert", __file__], {}, "--tls-key"),
        (["--tls-cert", __file__, "--tls-key", __file__], {}, "for TLS"),
        ([], {"DREAMSTORE_WORKERS": "many"}, "DREAMSTORE_WORKERS"),
    ],
    ids=["half of TLS", "not a certificate", "setting"],
)
def test_what_is_wrong_is_said_at_the_start(tmp_path, arguments, variables, cause):
    assert cause in refusal("--data-dir", tmp_path, "--port", 0, *arguments, **variables)
