"""`dreamstore doctor`, on a service in this process. tests/deployed has it on a deployed one."""

import socket

import httpx
import pytest
from typer.testing import CliRunner

from dreamstore.api.http import HttpRequest
from dreamstore.cli.checks import CHECKS
from dreamstore.cli.main import app
from dreamstore.client._endpoint import Endpoint
from dreamstore.core.errors import Unavailable
from tests.support.faults import down

pytestmark = pytest.mark.parametrize("backend", ["sqlite"])

URL = "http://127.0.0.1"


@pytest.fixture
def doctor(service, monkeypatch, tmp_path):
    def answer(request):
        reply = service.send(HttpRequest(request.method, request.url.path, dict(request.headers), request.content))
        service.drain()
        return httpx.Response(reply.status, headers=reply.headers, content=reply.body)

    def run(key=service.key, answer=answer):
        with monkeypatch.context() as patch:
            http = httpx.Client(base_url=URL, transport=httpx.MockTransport(answer))
            patch.setattr(Endpoint, "connect", lambda *_: http)
            command = ["doctor", "--url", URL, "--data-dir", str(tmp_path)]
            return CliRunner().invoke(app, command, env={"DREAMSTORE_API_KEY": key})

    return run


def failure(result):
    [line] = [line for line in result.stdout.splitlines() if line.startswith("FAILED")]
    assert result.exit_code == 1
    return line


def stores(service):
    return [store["memoryStoreName"] for store in service.pages("ListMemoryStores", "stores")]


def test_a_sound_service_passes_every_check_and_is_left_as_it_was(service, doctor):
    result = doctor()

    assert result.exit_code == 0, result.stdout
    assert [line.split()[:2] for line in result.stdout.splitlines()] == [["ok", check.name] for check in CHECKS]
    assert stores(service) == ["notes"]


@pytest.mark.parametrize(
    ("part", "method", "check"),
    [("index", "search", "index"), ("embedder", "embed_query", "index"), ("reranker", "relevance", "search")],
)
def test_a_part_that_is_down_is_named_and_the_scratch_store_still_goes(service, doctor, part, method, check):
    with down(getattr(service.wiring, part), method, error=Unavailable(f"cannot reach the {part}")):
        line = failure(doctor())

    assert f"cannot reach the {part}" in line
    assert line.split()[1] == check
    assert stores(service) == ["notes"]


def test_a_missing_or_weak_key_is_explained(service, doctor):
    assert "keys create" in failure(doctor(""))
    assert "admin key" in failure(doctor(service.new_key("read")))


def test_another_kind_of_server_is_told_apart(doctor):
    assert "other than Dreamstore" in failure(doctor(answer=lambda _: httpx.Response(200, text="<html>")))


def test_a_port_where_nothing_listens_is_reported(backend):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = CliRunner().invoke(app, ["doctor", "--url", f"http://127.0.0.1:{unused.getsockname()[1]}"])

    assert "no answer from" in failure(result)
    assert result.stdout.count("skipped") == len(CHECKS) - 1
