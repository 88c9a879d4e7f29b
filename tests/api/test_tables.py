"""What is derived from the operation and workflow tables agrees with them."""

import json
import os
import subprocess
import sys
import zipfile
from importlib.resources import files
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from dreamstore.api import openapi
from dreamstore.api.http import HttpRequest
from dreamstore.api.injection import needs
from dreamstore.api.operations import OPERATIONS
from dreamstore.api.workflows import WORKFLOWS, stage_function
from dreamstore.runtime.aws import AwsWiring
from dreamstore.runtime.local import LocalWiring
from functions import operations, stages
from tests.support.examples import example_request
from tests.support.faults import sqlite_only

STAGES = [stage for workflow in WORKFLOWS.values() for stage in workflow.all_stages]
PER_CALL = {"request_id", "store", "store_id", "confinement", "note", "deadline", "pager"}


def handlers(module):
    return {name for name, value in vars(module).items() if getattr(value, "__name__", "") == "handle"}


def test_the_committed_openapi_file_is_current():
    assert files("dreamstore.api").joinpath("openapi.json").read_text("utf-8") == openapi.render(), "run `make openapi`"


def test_the_openapi_file_and_the_health_check_need_no_key(service):
    served = service.send(HttpRequest("GET", "/openapi.json", {}, b""))

    assert served.body == files("dreamstore.api").joinpath("openapi.json").read_bytes()
    assert {f"/{name}" for name in OPERATIONS} <= json.loads(served.body)["paths"].keys()
    assert service.send(HttpRequest("GET", "/health", {}, b"")).status == 200


@pytest.fixture(scope="module")
def document():
    return json.loads(openapi.render())


@sqlite_only
@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_real_request_and_reply_fit_the_openapi_file(service, document, operation):
    request = example_request(operation, service)
    described = document["paths"][f"/{operation}"]["post"]

    reply = service.call(operation, **request)

    for value, part in ((request, described["requestBody"]), (reply, described["responses"]["200"])):
        schema = part["content"]["application/json"]["schema"] | {"components": document["components"]}
        assert list(Draft202012Validator(schema).iter_errors(value)) == []


def test_each_operation_and_stage_has_its_lambda_handler():
    assert handlers(operations) == {operation.function_name for operation in OPERATIONS.values()} | {"fallback"}
    assert handlers(stages) == {stage.name for stage in STAGES} | {"sweep", "ensure_index"}


@pytest.mark.parametrize("wiring", [LocalWiring, AwsWiring])
def test_all_that_an_operation_or_stage_asks_for_exists(wiring):
    parts = {"settings", *dir(wiring)}

    for operation in OPERATIONS.values():
        assert set(needs(operation.function)) <= parts | PER_CALL, operation.name
    for stage in STAGES:
        assert set(needs(stage_function(stage))) <= parts | {"deadline"}, stage.name


def test_the_wheel_holds_one_package_with_its_openapi_file(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", os.fspath(tmp_path)]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)

    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()

    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"dreamstore"}
    assert {"dreamstore/api/openapi.json", "dreamstore/py.typed"} <= set(names)
