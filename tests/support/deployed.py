"""The synthesized stacks on ministack, with real bundles, roles and state machines, a real OpenSearch server, and the
imitation of Bedrock. Mark the tests `servers`.

Workflows and sweeps run by themselves here, so wait with `finished` or `eventually`. The first call of each function
takes a second or two.
"""

import json
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import httpx
import pytest

from tests.support.api import Api
from tests.support.bedrock import Bedrock, _Handler, _Server
from tests.support.deployed_ministack import eventually, front_door, running_ministack
from tests.support.language_model import ScriptedModel
from tests.support.server import COMMAND


class Deployment(Api):
    def __init__(self, url, http, aws, bedrock):
        self.url = url
        self.http = http
        self.aws = aws
        self.bedrock = bedrock
        parameter = aws.client("ssm").get_parameter(Name="/dreamstore/test/settings")["Parameter"]
        self.settings = json.loads(parameter["Value"])
        self.credentials = self.new_credentials()
        super().__init__(self._post, self.credentials["apiKey"])

    def command(self, *arguments):
        """Run `dreamstore` as the account's administrator. The environment's name is `test`."""
        return subprocess.run([COMMAND, *map(str, arguments)], env=self.aws.variables, capture_output=True, text=True)

    def new_credentials(self, *options):
        made = self.command("keys", "create", "--env", "test", "--json", *options)
        assert made.returncode == 0, made.stderr
        return json.loads(made.stdout)

    def finished(self, written):
        """The task of a write, once it has ended."""
        return eventually(lambda: (task := self.task(written))["status"] not in ("queued", "running") and task)

    def sweep(self):
        """What the schedule does each minute."""
        reply = self.aws.client("lambda").invoke(FunctionName="dreamstore-test-sweep", Payload=b"{}")
        assert "FunctionError" not in reply, reply["Payload"].read()

    def rows(self):
        """Every row of the main table, as text."""
        pages = self.aws.client("dynamodb").get_paginator("scan").paginate(TableName=self.settings["dynamodb_table"])
        return [item["data"]["S"] for page in pages for item in page["Items"]]

    def logged(self, since_ms=0):
        """The lines of every log."""
        logs = self.aws.client("logs")
        return [
            event["message"]
            for group in logs.describe_log_groups()["logGroups"]
            for page in logs.get_paginator("filter_log_events").paginate(
                logGroupName=group["logGroupName"], startTime=since_ms
            )
            for event in page["events"]
        ]

    def refusals(self, since_ms):
        """What the functions logged of IAM's refusals. Bedrock's are the tests' own doing."""
        return [line for line in self.logged(since_ms) if " denied " in line and "Bedrock" not in line]

    def _post(self, path, headers, body):
        reply = self.http.post(self.url + path, headers=headers, content=body)
        return reply.status_code, reply.json()


@contextmanager
def _serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="session")
def deployment(assembly, embedder, reranker, tmp_path_factory):
    """One for the whole run. Most tests want `deployed`."""
    folder = tmp_path_factory.mktemp("ministack")
    with ExitStack() as running:
        models = _Server(("127.0.0.1", 0), _Handler)
        models.bedrock = Bedrock(embedder, reranker)
        aws = running.enter_context(running_ministack(folder, running.enter_context(_serving(models))))
        api_id = urlsplit(aws.deploy(assembly)["Url"]).netloc.partition(".")[0]
        url = running.enter_context(_serving(front_door(aws.port, api_id)))
        yield Deployment(
            url, running.enter_context(httpx.Client(base_url=url, timeout=120, trust_env=False)), aws, models.bedrock
        )


@pytest.fixture
def deployed(deployment):
    """The deployment, with no store but an empty `notes`, and a Bedrock whose `model` has no script.

    A refused audit record, workflow start or sweep fails no request, so the test fails if the logs show any refusal.
    """
    began_ms = int(time.time() * 1000)
    deployment.bedrock.recover()
    deployment.bedrock.model = ScriptedModel()
    for store in deployment.pages("ListMemoryStores", "stores"):
        deployment.call("DeleteMemoryStore", memoryStoreName=store["memoryStoreName"])
    deployment.call("CreateMemoryStore")
    yield deployment
    assert deployment.refusals(began_ms) == []
