"""The synthesized state machines, run by moto's interpreter with the real handlers."""

import importlib
import json
from types import SimpleNamespace

import pytest

from dreamstore.adapters.aws_clients import aws_client
from dreamstore.adapters.step_functions import StepFunctions
from dreamstore.core.errors import Unavailable
from dreamstore.jobs.workflow import RETRIES, StageFailed
from tests.support.deployed_ministack import eventually
from tests.support.faults import around, down
from tests.support.service import LAMBDA_CONTEXT

pytestmark = [pytest.mark.servers, pytest.mark.parametrize("backend", ["dynamodb"])]

MACHINES = "arn:aws:states:us-east-1:123456789012:stateMachine:"
FUNCTIONS = "arn:aws:lambda:us-east-1:123456789012:function:"


class Machines:
    def __init__(self, assembly):
        self.client = aws_client("stepfunctions")
        self.calls = []
        self.pauses = []
        self.throttled = False
        functions = assembly.resources("Lambda::Function")
        arns = {name: FUNCTIONS + each["Properties"]["Handler"].rpartition(".")[2] for name, each in functions.items()}
        for machine in assembly.properties("StepFunctions::StateMachine"):
            parts = machine["DefinitionString"]["Fn::Join"][1]
            definition = "".join(part if isinstance(part, str) else arns[part["Fn::GetAtt"][0]] for part in parts)
            role = "arn:aws:iam::123456789012:role/any"
            self.client.create_state_machine(name=machine["StateMachineName"], definition=definition, roleArn=role)

    def invoke(self, parameters, **_):
        name = parameters["FunctionName"].removeprefix(FUNCTIONS)
        self.calls.append(name)
        if self.throttled:
            return {"FunctionError": "Unhandled", "Payload": {"errorType": "Lambda.TooManyRequestsException"}}
        handler = getattr(importlib.import_module("functions.stages"), name)
        try:
            return {"Payload": json.loads(json.dumps(handler(json.loads(parameters["Payload"]), LAMBDA_CONTEXT)))}
        except StageFailed as error:
            return {"FunctionError": "Unhandled", "Payload": {"errorType": "StageFailed", "errorMessage": str(error)}}

    def endings(self, workflow="ingest"):
        """The status of each execution, once none is running."""

        def statuses():
            executions = self.client.list_executions(stateMachineArn=f"{MACHINES}dreamstore-dev-{workflow}")
            described = [
                self.client.describe_execution(executionArn=e["executionArn"]) for e in executions["executions"]
            ]
            found = [execution["status"] for execution in described]
            return "RUNNING" not in found and found

        return eventually(statuses)


@pytest.fixture
def machines(service, shipped, monkeypatch):
    from moto.core.config import default_user_config
    from moto.stepfunctions.parser.asl.component.common.retry import retrier_decl
    from moto.stepfunctions.parser.asl.component.state.exec.state_task import lambda_eval_utils

    monkeypatch.setitem(default_user_config, "stepfunctions", {"execute_state_machine": True})
    machines = Machines(shipped["dev"])
    monkeypatch.setattr(lambda_eval_utils, "_invoke_lambda_function", machines.invoke)
    monkeypatch.setattr(retrier_decl, "time", SimpleNamespace(sleep=machines.pauses.append))
    service.wiring.workflows = StepFunctions(machines.client, f"{MACHINES}dreamstore-dev-")
    return machines


def test_a_stage_that_fails_is_retried_after_growing_pauses(service, machines):
    def failing_twice(embed, *arguments):
        if len(machines.calls) <= 2:
            raise Unavailable("the model is down")
        return embed(*arguments)

    with around(service.wiring.embedder, "embed_documents", failing_twice):
        written = service.add("My bike is green.", sync=False)
        assert machines.endings() == ["SUCCEEDED"]

    assert (machines.calls, machines.pauses) == (["plan_memories"] * 3, [2, 4])
    assert service.task(written)["status"] == "completed"
    assert service.texts() == ["My bike is green."]


def test_spent_retries_are_caught_and_fail_the_task(service, machines):
    with down(service.wiring.embedder, "embed_documents"):
        written = service.add("My bike is green.", sync=False)
        assert machines.endings() == ["FAILED"]

    assert machines.calls == ["plan_memories"] * (1 + RETRIES) + ["fail_task"]
    assert service.task(written)["status"] == "failed"


def test_a_task_that_never_gets_a_function_waits_for_the_sweeper(service, machines):
    machines.throttled = True
    written = service.add("My bike is green.", sync=False)
    assert machines.endings() == ["SUCCEEDED"]
    assert service.task(written)["status"] == "queued"

    machines.throttled = False
    service.drain = lambda: None
    service.advance(61)

    assert machines.endings() == ["SUCCEEDED"] * 2
    assert service.task(written)["status"] == "completed"


def test_a_long_job_goes_on_in_a_new_execution(service, machines, monkeypatch):
    monkeypatch.setattr("dreamstore.runtime.aws.MAX_STEPS", 2)
    text = " ".join(f"Shelf {number} holds the jars of plum jam from that autumn." for number in range(500))

    written = service.add(text, sync=False)

    eventually(lambda: service.task(written)["status"] == "completed")
    assert len(machines.endings()) > 1
    assert len(service.texts()) == len(set(service.texts())) == len(service.task(written)["derivedUnitIds"])


def test_a_deleted_store_is_purged_and_a_second_start_is_harmless(service, machines):
    starts = []
    with around(service.wiring.workflows, "start", lambda start, job: (starts.append(job), start(job))):
        service.call("DeleteMemoryStore")
    assert machines.endings("purge") == ["SUCCEEDED"]

    service.wiring.workflows.start(*starts)

    assert machines.calls == ["purge_store"]
