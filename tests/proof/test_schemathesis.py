"""Requests that schemathesis draws from the OpenAPI file, valid and not, get no 500."""

import json
from collections import Counter
from importlib.resources import files

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode

from dreamstore.api.operations import OPERATIONS
from tests.support.examples import example_request
from tests.support.faults import sqlite_only

EXAMPLES_PER_MODE = 10


@pytest.fixture(scope="module")
def schema():
    return schemathesis.openapi.from_dict(json.loads(files("dreamstore.api").joinpath("openapi.json").read_bytes()))


@sqlite_only
@pytest.mark.parametrize("operation", OPERATIONS)
def test_no_generated_request_is_a_500(service, schema, operation, caplog):
    real, described = example_request(operation, service), schema[f"/{operation}"]["POST"]
    headers, statuses = {"authorization": f"Bearer {service.key}"}, Counter()

    def send(body):
        status, reply = service.post(f"/{operation}", headers, json.dumps(body).encode())
        assert status < 500, (body, reply)
        statuses[status] += 1

    for mode in GenerationMode:

        @settings(max_examples=EXAMPLES_PER_MODE, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
        @given(described.as_strategy(generation_mode=mode))
        def check(case):
            if isinstance(case.body, dict):
                # A made-up store or id gets no further than a 404, so each field is also tried in a real request.
                for name, value in case.body.items():
                    send(real | {name: value})
                send(case.body | real)
            send(case.body if not isinstance(case.body, bytes | schemathesis.core.NotSet) else None)

        check()
    service.drain()

    assert " broke" not in caplog.text
    assert statuses[400], statuses
    assert statuses[200], statuses
