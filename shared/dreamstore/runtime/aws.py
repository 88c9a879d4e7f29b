"""The service on AWS, and the Lambda handlers that `functions` names."""

import base64
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

from aws_lambda_powertools import Logger
from aws_lambda_powertools.logging.utils import copy_config_to_registered_loggers
from aws_lambda_powertools.utilities.typing import LambdaContext

from dreamstore.adapters.aws_clients import aws_client
from dreamstore.adapters.metrics import CloudWatchMetrics
from dreamstore.adapters.step_functions import StepFunctions
from dreamstore.api.dispatch import REQUEST_SECONDS
from dreamstore.api.http import HttpReply, HttpRequest
from dreamstore.api.operations import OPERATIONS
from dreamstore.api.routes import answer_other
from dreamstore.api.workflows import WORKFLOWS
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import DreamstoreError, Misconfigured
from dreamstore.core.ids import new_id
from dreamstore.core.secret import DeploymentSecret
from dreamstore.core.settings import ENV_PREFIX, Settings
from dreamstore.jobs.workflow import STAGE_SECONDS
from dreamstore.ports.metrics import Metrics
from dreamstore.ports.search_index import SearchIndex
from dreamstore.ports.table import Table
from dreamstore.ports.workflows import JobRef, Workflows
from dreamstore.runtime import providers
from dreamstore.runtime.wiring import Wiring

Event = dict[str, Any]
Handler = Callable[[Event, LambdaContext], Event]

_SPARE_SECONDS = 4

logger = Logger(service="lambda")
copy_config_to_registered_loggers(logger, include={"dreamstore"})


class AwsWiring(Wiring):
    @cached_property
    def tables(self) -> tuple[Table, Table]:
        self._required("dynamodb_table")
        return providers.dynamodb_tables(self.settings)

    @cached_property
    def secret(self) -> DeploymentSecret:
        return providers.stored_secret(self._required("secret_arn"))

    @cached_property
    def index(self) -> SearchIndex:
        self._required("opensearch_endpoint")
        return providers.opensearch_index(self.settings, self.embedder.space)

    @cached_property
    def workflows(self) -> Workflows:
        return StepFunctions(aws_client("stepfunctions"), self._required("state_machine_prefix"))

    @cached_property
    def metrics(self) -> Metrics:
        return CloudWatchMetrics(self.settings.instance_name)

    def _required(self, name: str) -> str:
        if not (value := getattr(self.settings, name)):
            raise Misconfigured(f"{ENV_PREFIX}{name.upper()} is not set")
        return str(value)


@cache
def wiring() -> Wiring:
    return AwsWiring(Settings.load())


def operation_handler(name: str) -> Handler:
    operation = OPERATIONS[name]
    return _http_handler(lambda http, seconds: wiring().dispatcher.handle(operation, http, seconds))


def fallback_handler() -> Handler:
    """Serves the gateway's default route. Its function needs no permission."""
    return _http_handler(lambda http, _: answer_other(http, wiring().settings))


def stage_handler(name: str) -> Handler:
    [stage] = {stage for workflow in WORKFLOWS.values() for stage in workflow.all_stages if stage.name == name}

    def handle(event: Event, context: LambdaContext) -> Event:
        deadline = Deadline.after(_seconds_left(context, STAGE_SECONDS))
        return {"job": event["job"], "outcome": wiring().runner.run_stage(stage, JobRef(**event["job"]), deadline)}

    return _logged(handle)


def sweep_handler() -> Handler:
    def handle(_: Event, context: LambdaContext) -> Event:
        wiring().sweeper.sweep(Deadline.after(_seconds_left(context, STAGE_SECONDS)))
        return {}

    return _logged(handle)


def _http_handler(answer: Callable[[HttpRequest, float], HttpReply]) -> Handler:
    def handle(event: Event, context: LambdaContext) -> Event:
        text = event.get("body") or ""
        body = base64.b64decode(text) if event.get("isBase64Encoded") else text.encode(errors="surrogatepass")
        headers = {name.lower(): value for name, value in event.get("headers", {}).items()}
        http = HttpRequest(event["requestContext"]["http"]["method"], event["rawPath"], headers, body)
        try:
            reply = answer(http, _seconds_left(context, REQUEST_SECONDS))
        except DreamstoreError as error:  # The secret could not be fetched, or the settings are wrong.
            logger.error("The function cannot start: %s", error)
            reply = HttpReply.of_error(error, new_id())
        logger.info("Served", extra={"status": reply.status, "request_id": reply.headers.get("x-ots-requestid")})
        return {"statusCode": reply.status, "headers": dict(reply.headers), "body": reply.body.decode()}

    return _logged(handle)


def _logged(handler: Handler) -> Handler:
    """Events hold users' text and keys, so no setting may have them logged."""

    def handle(event: Event, context: LambdaContext) -> Event:
        logger.append_keys(function_name=context.function_name, function_request_id=context.aws_request_id)
        return handler(event, context)

    return handle


def _seconds_left(context: LambdaContext, most: float) -> float:
    return min(most, context.get_remaining_time_in_millis() / 1000 - _SPARE_SECONDS)
