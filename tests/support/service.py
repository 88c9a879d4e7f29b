"""The whole service in the test's process: on SQLite, or on DynamoDB through the Lambda handlers.

Nothing runs in the background. `drain` does the queued work, and `advance` moves the clock and sweeps.
"""

import base64
import importlib
import json
from contextlib import ExitStack, closing
from dataclasses import asdict
from datetime import timedelta
from itertools import count
from types import SimpleNamespace

import pytest

from dreamstore.adapters.aws_clients import aws_client
from dreamstore.adapters.embedded_index.index import EmbeddedIndex
from dreamstore.adapters.local_worker import LocalWorker
from dreamstore.adapters.system_clock import SystemClock
from dreamstore.api.http import HttpReply, HttpRequest
from dreamstore.api.routes import operation_of
from dreamstore.api.workflows import WORKFLOWS
from dreamstore.core.deadline import Deadline
from dreamstore.core.scope import Confinement
from dreamstore.core.settings import Settings
from dreamstore.features.access.keys import create_key
from dreamstore.features.access.rows import Role
from dreamstore.jobs.workflow import Outcome
from dreamstore.runtime.local import LocalWiring
from tests.support.api import Api
from tests.support.aws import create_table

LAMBDA_CONTEXT = SimpleNamespace(
    function_name="test", aws_request_id="test", get_remaining_time_in_millis=lambda: 300_000
)


class MovableClock(SystemClock):
    ahead = timedelta()

    def now(self):
        return super().now() + self.ahead


class CountedMetrics(dict):
    def add(self, metric, value=1):
        self[metric] = self.get(metric, 0) + value


class Service(Api):
    def __init__(self, wiring, send):
        self.wiring = wiring
        self.send = send
        super().__init__(self._post, self.new_key())

    def new_key(self, role="admin", store=None, app=None, tenant=None):
        return create_key(self.wiring.db, self.wiring.secret, Role(role), Confinement(store, app, tenant)).api_key

    def drain(self):
        self.wiring.workflows.drain()

    def advance(self, seconds):
        self.wiring.clock.ahead += timedelta(seconds=seconds)
        self.wiring.sweeper.sweep(Deadline.after(60))
        self.drain()

    def _post(self, path, headers, body):
        reply = self.send(HttpRequest("POST", path, headers, body))
        return reply.status, json.loads(reply.body)


def gateway_event(http):
    return {
        "version": "2.0",
        "rawPath": http.path,
        "headers": dict(http.headers),
        "requestContext": {"http": {"method": http.method}},
        "body": base64.b64encode(http.body).decode(),
        "isBase64Encoded": True,
    }


def _through_lambda(http):
    operation = operation_of(http)
    handlers = importlib.import_module("functions.operations")
    reply = getattr(handlers, operation.function_name if operation else "fallback")(gateway_event(http), LAMBDA_CONTEXT)
    return HttpReply(reply["statusCode"], reply["headers"], reply["body"].encode())


def _stage_through_lambda(stage, job, _deadline):
    handler = getattr(importlib.import_module("functions.stages"), stage.name)
    return Outcome(handler({"job": asdict(job)}, LAMBDA_CONTEXT)["outcome"])


@pytest.fixture(params=["sqlite", "dynamodb"])
def backend(request):
    """To run a test on one backend only: `@pytest.mark.parametrize("backend", ["sqlite"])`."""
    return request.param


@pytest.fixture
def make_service(backend, request, tmp_path, monkeypatch, embedder, reranker):
    """Takes settings by name, and `parts` to put in place of the wiring's own. The service has the store `notes`."""
    numbers = count()

    def on_sqlite(folder, settings):
        wiring = opened.enter_context(closing(LocalWiring(Settings(data_dir=folder, **settings))))
        return wiring, wiring.handle

    def on_dynamodb(folder, settings):
        request.getfixturevalue("aws")
        runtime = importlib.import_module("dreamstore.runtime.aws")
        tables = {name: f"{folder.name}-{name}" for name in ("dynamodb_table", "dynamodb_audit_table")}
        for name in tables.values():
            create_table(name)
        secret = aws_client("secretsmanager").create_secret(Name=folder.name, SecretString="made up")
        wiring = runtime.AwsWiring(Settings(table_provider="dynamodb", secret_arn=secret["ARN"], **tables, **settings))
        folder.mkdir()
        wiring.index = opened.enter_context(closing(EmbeddedIndex(folder / "index.sqlite", embedder.space)))
        wiring.workflows = LocalWorker(lambda: SimpleNamespace(workflows=WORKFLOWS, run_stage=_stage_through_lambda))
        monkeypatch.setattr(runtime, "wiring", lambda: wiring)
        return wiring, _through_lambda

    def make(parts=None, **settings):
        build = on_sqlite if backend == "sqlite" else on_dynamodb
        wiring, send = build(tmp_path / f"data{next(numbers)}", settings)
        usual = {"clock": MovableClock(), "metrics": CountedMetrics(), "embedder": embedder, "reranker": reranker}
        vars(wiring).update(usual | (parts or {}))
        service = Service(wiring, send)
        service.call("CreateMemoryStore")
        return service

    with ExitStack() as opened:
        yield make


@pytest.fixture
def service(make_service):
    return make_service()
