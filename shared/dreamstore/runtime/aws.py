"""The Lambda handlers that `functions` names."""

import base64
import json
from collections.abc import Callable
from functools import cache
from typing import Any

from aws_lambda_powertools import Logger
from aws_lambda_powertools.logging.utils import copy_config_to_registered_loggers
from aws_lambda_powertools.utilities.typing import LambdaContext

from dreamstore.adapters.aws_clients import aws_client, aws_errors
from dreamstore.api.dispatch import REQUEST_SECONDS
from dreamstore.api.http import HttpReply, HttpRequest
from dreamstore.api.operations import OPERATIONS
from dreamstore.api.routes import answer_other, operation_of
from dreamstore.api.workflows import WORKFLOWS
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import DreamstoreError, Unavailable
from dreamstore.core.ids import new_id
from dreamstore.core.settings import Settings
from dreamstore.jobs.workflow import STAGE_SECONDS, Outcome
from dreamstore.ports.workflows import JobRef
from dreamstore.runtime.aws_wiring import AwsWiring
from dreamstore.runtime.wiring import Wiring

Event = dict[str, Any]
Handler = Callable[[Event, LambdaContext], Event]

MAX_STEPS = 250
"""The calls of stages in one execution. With every retry spent, each adds about 60 of a history's 25,000 events."""

_SPARE_SECONDS = 4

logger = Logger(service="lambda")
copy_config_to_registered_loggers(logger, include={"dreamstore"})


@cache
def wiring() -> Wiring:
    return AwsWiring(Settings.load())


def operation_handler(name: str) -> Handler:
    operation = OPERATIONS[name]
    return _http_handler(lambda http, seconds: wiring().dispatcher.handle(operation, http, seconds))


def fallback_handler() -> Handler:
    """Serves the gateway's default route, which also gets an operation whose path has a slash too many."""
    other = _http_handler(lambda http, _: answer_other(http, wiring().settings))

    def handle(event: Event, context: LambdaContext) -> Event:
        operation = operation_of(_request(event))
        if operation is None:
            return other(event, context)
        try:
            return _invoke(f"{wiring().settings.instance_name}-api-{operation.name}", event)
        except DreamstoreError as error:
            logger.error("%s was not passed on: %s", operation.name, error)
            return _response(HttpReply.of_error(error, new_id()))

    return _logged(handle)


def stage_handler(name: str) -> Handler:
    [stage] = {stage for workflow in WORKFLOWS.values() for stage in workflow.all_stages if stage.name == name}

    def handle(event: Event, context: LambdaContext) -> Event:
        job, steps = JobRef(**event["job"]), event.get("steps", 0) + 1
        outcome = wiring().runner.run_stage(stage, job, Deadline.after(_seconds_left(context, STAGE_SECONDS)))
        if outcome is Outcome.AGAIN and steps >= MAX_STEPS:
            wiring().launcher.hand_over(job)
            outcome = Outcome.STOP
        logger.info("Ran a stage", extra={"job_id": job.job_id, "attempt": job.attempt, "outcome": outcome})
        return {"job": event["job"], "outcome": outcome, "steps": steps}

    return _logged(handle)


def sweep_handler() -> Handler:
    def handle(_: Event, context: LambdaContext) -> Event:
        wiring().sweeper.sweep(Deadline.after(_seconds_left(context, STAGE_SECONDS)))
        return {}

    return _logged(handle)


def index_handler() -> Handler:
    """Serves the CloudFormation resource that creates the index."""

    def handle(event: Event, context: LambdaContext) -> Event:
        from dreamstore.runtime.index_resource import provide_index

        provide_index(event, wiring, Deadline.after(_seconds_left(context, STAGE_SECONDS)))
        return {}

    return _logged(handle)


def _http_handler(answer: Callable[[HttpRequest, float], HttpReply]) -> Handler:
    def handle(event: Event, context: LambdaContext) -> Event:
        try:
            reply = answer(_request(event), _seconds_left(context, REQUEST_SECONDS))
        except DreamstoreError as error:  # The secret could not be fetched, or the settings are wrong.
            logger.error("The function cannot start: %s", error)
            reply = HttpReply.of_error(error, new_id())
        logger.info("Served", extra={"status": reply.status, "request_id": reply.headers.get("x-ots-requestid")})
        return _response(reply)

    return _logged(handle)


def _request(event: Event) -> HttpRequest:
    text = event.get("body") or ""
    body = base64.b64decode(text) if event.get("isBase64Encoded") else text.encode(errors="surrogatepass")
    headers = {name.lower(): value for name, value in event.get("headers", {}).items()}
    return HttpRequest(event["requestContext"]["http"]["method"], event["rawPath"], headers, body)


def _response(reply: HttpReply) -> Event:
    head = {"statusCode": reply.status, "headers": dict(reply.headers)}
    try:
        return head | {"body": reply.body.decode()}
    except UnicodeDecodeError:
        return head | {"body": base64.b64encode(reply.body).decode(), "isBase64Encoded": True}


def _invoke(function: str, event: Event) -> Event:
    with aws_errors("Lambda"):
        reply = _lambda_client().invoke(FunctionName=function, Payload=json.dumps(event))
        if "FunctionError" in reply:
            raise Unavailable(f"the function {function} did not answer")
        return dict(json.load(reply["Payload"]))


@cache
def _lambda_client() -> Any:
    return aws_client("lambda", read_timeout=REQUEST_SECONDS + _SPARE_SECONDS, attempts=1)  # A retry could write twice.


def _logged(handler: Handler) -> Handler:
    """Events hold users' text and keys, so no setting may have them logged."""

    def handle(event: Event, context: LambdaContext) -> Event:
        logger.append_keys(function_name=context.function_name, function_request_id=context.aws_request_id)
        return handler(event, context)

    return handle


def _seconds_left(context: LambdaContext, most: float) -> float:
    return min(most, context.get_remaining_time_in_millis() / 1000 - _SPARE_SECONDS)
