"""What the Lambda handlers do beyond running an operation or a stage."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from dreamstore.api.http import HttpReply, HttpRequest
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import InvalidRequest, Misconfigured, NotFound
from dreamstore.runtime import index_resource
from dreamstore.runtime.deployments import deployed_wiring
from tests.support.server import dreamstore
from tests.support.service import LAMBDA_CONTEXT, gateway_event


@pytest.fixture
def provide(monkeypatch):
    """Sends the index resource a request, with `create` to make the index. Returns what CloudFormation is told."""
    answers = []

    class Receiver(BaseHTTPRequestHandler):
        def do_PUT(self):
            answers.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response_only(200)
            self.end_headers()

    def run(kind, create, seconds=240):
        monkeypatch.setattr(index_resource, "_PAUSE_SECONDS", 0)
        monkeypatch.setattr(index_resource.providers, "opensearch_index", lambda *_, **__: create())
        wiring = SimpleNamespace(settings=None, embedder=SimpleNamespace(space=None))
        with HTTPServer(("127.0.0.1", 0), Receiver) as server:
            threading.Thread(target=server.handle_request, daemon=True).start()
            event = {"RequestType": kind, "StackId": "s", "RequestId": "r", "LogicalResourceId": "Index"}
            event["ResponseURL"] = f"http://127.0.0.1:{server.server_port}/"
            index_resource.provide_index(event, lambda: wiring, Deadline.after(seconds))
        return answers.pop()

    return run


def failing(*errors):
    left = list(errors)

    def create():
        if left:
            raise left.pop()

    return create


def test_the_index_is_made_once_a_new_policy_holds(provide):
    assert provide("Create", failing(Misconfigured("denied"), Misconfigured("denied")))["Status"] == "SUCCESS"


@pytest.mark.parametrize(("error", "reason"), [(Misconfigured("another model"), "another model"), (KeyError(), "Key")])
def test_an_index_that_cannot_be_made_fails_the_deployment_with_the_cause(provide, error, reason):
    answer = provide("Update", failing(error), seconds=1)

    assert answer["Status"] == "FAILED"
    assert reason in answer["Reason"]


def test_a_stack_can_be_deleted_while_its_index_is_out_of_reach(provide):
    assert provide("Delete", failing(KeyError()))["Status"] == "SUCCESS"


def test_the_fallback_can_answer_with_bytes(monkeypatch):
    from dreamstore.runtime import aws

    image = b"\x89PNG\r\n\x1a\n\xff"
    monkeypatch.setattr(aws, "wiring", lambda: SimpleNamespace(settings=None))
    monkeypatch.setattr(aws, "answer_other", lambda *_: HttpReply(200, {"content-type": "image/png"}, image))

    reply = aws.fallback_handler()(gateway_event(HttpRequest("GET", "/icon.png", {}, b"")), LAMBDA_CONTEXT)

    assert (reply["isBase64Encoded"], base64.b64decode(reply["body"])) == (True, image)


def test_an_environment_that_is_not_deployed_is_named_with_the_region(aws):
    with pytest.raises(NotFound, match=r"no environment named qa .* us-east-1"):
        deployed_wiring("qa")
    with pytest.raises(InvalidRequest, match="name"):
        deployed_wiring("")


def test_a_command_refuses_both_a_folder_and_an_environment(tmp_path):
    result = dreamstore("keys", "list", "--env", "dev", "--data-dir", tmp_path)

    assert (result.returncode, result.stderr) == (2, "Error: give --env or --data-dir, not both\n")
