"""Input that breaks parsers and databases, in every field of every operation. Each is refused, and writes nothing."""

import base64
import json
from importlib.resources import files
from random import Random

import pytest

from dreamstore.api.operations import OPERATIONS
from dreamstore.core.wire import MAX_BODY_BYTES, PagedRequest
from tests.support.api import scope
from tests.support.examples import example_request
from tests.support.faults import Ledger, sqlite_only

pytestmark = sqlite_only

OPENAPI = json.loads(files("dreamstore.api").joinpath("openapi.json").read_bytes())
HOLE = "the hostile value goes here"
HOSTILE = {
    "a lone high surrogate": r'"a\ud800b"',
    "a lone low surrogate": r'"\udc00"',
    "a surrogate in a name": r'{"\ud800": "x"}',
    "NUL": r'"a\u0000b"',
    "NUL in a name": r'{"\u0000": "x"}',
    "a raw NUL": '"a\x00b"',
    "a number past 64 bits": str(2**64),
    "a negative one": str(-(2**64)),
    "a number past every float": "1e999",
    "a number of 400 digits": "9" * 400,
    "a number of 5,000 digits": "9" * 5000,
    "nested lists": "[" * 100 + "]" * 100,
    "nested objects": '{"a":' * 20_000 + "1" + "}" * 20_000,
}
PAGED = [name for name, operation in OPERATIONS.items() if issubclass(operation.request, PagedRequest)]


def send(service, operation, body):
    return service.post(f"/{operation}", {"authorization": f"Bearer {service.key}"}, body.encode())


def with_a_hole(schema, example, depth=0):
    """The example, with each of the places that its schema describes left open in turn."""
    if "$ref" in schema:
        schema = OPENAPI["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    for choice in schema.get("anyOf", ()):
        yield from with_a_hole(choice, example, depth)
    fields = example if isinstance(example, dict) else {}
    for name, inner in schema.get("properties", {}).items() if depth < 4 else ():
        yield from (fields | {name: v} for v in [HOLE, *with_a_hole(inner, fields.get(name), depth + 1)])
    if isinstance(schema.get("additionalProperties"), dict):
        yield {"name": HOLE}
    if "items" in schema:
        first = example[0] if isinstance(example, list) else None
        yield from ([value] for value in [HOLE, *with_a_hole(schema["items"], first, depth + 1)])


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_hostile_value_is_refused_in_every_field(service, operation):
    example = example_request(operation, service)
    schema = OPENAPI["paths"][f"/{operation}"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    ledger, bodies = Ledger(service), [json.dumps(body) for body in with_a_hole(schema, example)]

    accepted = [
        (name, body, status)
        for body in bodies
        for name, value in HOSTILE.items()
        if (status := send(service, operation, body.replace(json.dumps(HOLE), value))[0]) != 400
    ]

    assert bodies
    assert accepted == []
    assert ledger.kinds() <= {"audit"}


@pytest.mark.parametrize("operation", OPERATIONS)
def test_an_oversized_body_is_refused_before_it_is_parsed_or_a_row_is_read(service, operation):
    service.wiring.db.table.close()

    status, reply = send(service, operation, "[" * (MAX_BODY_BYTES + 1))

    assert (status, reply["code"]) == (413, "PAYLOAD_TOO_LARGE")


@pytest.mark.parametrize("operation", PAGED)
def test_a_forged_page_token_is_refused(service, operation):
    example = example_request(operation, service)
    service.add("I row on Sundays.", "My bike is green.", scope=scope("t2"))
    genuine = service.call("ListMemories", scope=scope("t2"), limit=1)["nextToken"]
    made_up = [b"", b'["", null]', b'{"after": "mem"}', Random(1).randbytes(12), Random(2).randbytes(60)]

    for token in [genuine, genuine[:-4], genuine[::-1], "é", "=", "A" * 8193] + [
        base64.urlsafe_b64encode(raw).decode() or " " for raw in made_up
    ]:
        error = service.refused(operation, **example, nextToken=token)

        assert (error.status, "nextToken" in error.message) == (400, True), token


def test_a_page_token_with_any_one_byte_changed_is_refused(service):
    service.add("I row on Sundays.", "My bike is green.")
    raw = base64.urlsafe_b64decode(service.call("ListMemories", scope=scope(), limit=1)["nextToken"])

    for at in range(len(raw)):
        token = base64.urlsafe_b64encode(raw[:at] + bytes([raw[at] ^ 1]) + raw[at + 1 :]).decode()
        assert service.refused("ListMemories", scope=scope(), nextToken=token).status == 400
