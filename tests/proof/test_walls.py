"""What each operation in the table can reach with a key that it admits. tests/access shows whom it refuses."""

import json
import sqlite3
from contextlib import closing

import pytest

from dreamstore.api.operations import OPERATIONS
from dreamstore.features.access.rows import Role
from tests.support.api import scope
from tests.support.examples import EXAMPLES, example_request
from tests.support.faults import sqlite_only

pytestmark = sqlite_only

DISGUISES = [
    scope("t10"),
    scope("t10", "*", "*"),
    {"appId": "app", "tenantId": "*"},
    {"appId": "*"},
    {},
    None,
]
"""Scopes that a key of the tenant t10 may try beside the ids of t1's records."""


@pytest.mark.parametrize("operation", [name for name, each in OPERATIONS.items() if each.role is Role.READ])
def test_an_operation_that_a_read_only_key_may_call_writes_only_its_audit_record(service, operation):
    request, reader = example_request(operation, service), service.using(service.new_key("read"))
    before = _rows(service)

    reader.call(operation, **request)

    assert _rows(service) == before


@pytest.mark.parametrize("operation", [name for name, example in EXAMPLES.items() if example.about_tenant])
def test_a_confined_key_reaches_no_other_tenant_by_its_own_scope_or_a_wildcard(service, operation):
    request, key = example_request(operation, service), service.new_key(app="app", tenant="t10")
    service.drain()
    before = _rows(service, "%\x01t1\x01%")

    for disguise in DISGUISES:
        named = {"scopes": [disguise]} if "scopes" in request else {"scope": disguise}
        for fields in (request | named, {k: v for k, v in (request | named).items() if not k.endswith("Id")}):
            status, reply = service.post(f"/{operation}", {"x-ots-apikey": key}, json.dumps(fields).encode())
            service.drain()

            assert status < 500
            assert '"t1"' not in json.dumps(reply), fields
            assert "Quillon" not in json.dumps(reply) or "content" in request, fields
    assert before
    assert _rows(service, "%\x01t1\x01%") == before


def _rows(service, partitions="%"):
    with closing(sqlite3.connect(service.wiring.folder.table)) as db:
        return db.execute("SELECT pk, sk, revision FROM entries WHERE pk LIKE ?", [partitions]).fetchall()
