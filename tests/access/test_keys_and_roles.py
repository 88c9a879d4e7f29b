"""Who may call what. These tests walk the operation table, so a new operation cannot forget its check."""

import json

import pytest

from dreamstore.api.operations import OPERATIONS
from dreamstore.features.access.keys import revoke_key
from tests.support.api import STORE, everywhere, scope
from tests.support.examples import EXAMPLES, PRIVATE_TEXT, example_request
from tests.support.faults import Ledger, sqlite_only

ROLES = ["read", "write", "admin"]
LISTINGS = {
    "ListMemories": "memories",
    "ListMemoryTasks": "tasks",
    "ListMemoryStoreScopes": "scopes",
    "ListMemoryStoreRequests": "requests",
}


def test_every_operation_has_an_example():
    assert EXAMPLES.keys() == OPERATIONS.keys()


@sqlite_only
@pytest.mark.parametrize("operation", OPERATIONS)
def test_an_operation_is_refused_to_all_but_a_key_with_its_role_and_reach(service, operation):
    fields, example = example_request(operation, service), EXAMPLES[operation]
    store = fields.get("memoryStoreName")
    revoked = service.new_key()
    revoke_key(service.wiring.db, revoked.split("_")[1])
    ledger = Ledger(service)

    def refusal(key):
        error = service.using(key).refused(operation, **fields)
        assert PRIVATE_TEXT not in error.message
        return error.status, error.code

    for key in ("", "nonsense", service.key[:-1] + "x", revoked):
        assert refusal(key) == (401, "UNAUTHENTICATED")
    for role in ROLES[: ROLES.index(example.role)]:
        assert refusal(service.new_key(role)) == (403, "FORBIDDEN")
    if store:
        assert refusal(service.new_key(store=store + "2")) == (403, "FORBIDDEN")
    if example.about_tenant or example.role == "admin":
        # An id must not tell a stranger that it exists.
        expected = (404, "NOT_FOUND") if example.about_tenant and "scope" not in fields else (403, "FORBIDDEN")
        for stranger in ({"tenant": "t"}, {"tenant": "t10"}, {"app": "app2"}, {"app": "app2", "tenant": "t1"}):
            if "scopes" in fields:
                assert refusal(service.new_key(**stranger)) == (403, "FORBIDDEN")
            else:
                assert refusal(service.new_key(**stranger)) == expected
    assert ledger.kinds() <= {"key", "audit"}

    own = {} if example.role == "admin" else {"app": "app", "tenant": "t1"}
    service.using(service.new_key(example.role, store=store, **own)).call(operation, **fields)


def test_wildcards_reach_only_what_the_key_may_see(service):
    owners = [("a", "t1"), ("a", "t10"), ("ab", "t1"), ("b", "t2"), ("c", "t1")]
    for app, tenant in owners:
        service.add(PRIVATE_TEXT, scope=scope(tenant, app=app))

    for app, tenant in [("a", None), (None, "t1"), ("a", "t1"), (None, "nobody")]:
        confined = service.using(service.new_key("read", app=app, tenant=tenant))
        visible = [owner for owner in owners if app in (None, owner[0]) and tenant in (None, owner[1])]
        for operation, listed in LISTINGS.items():
            only = {"operation": "AddMemories"} if listed == "requests" else {}
            entries = confined.pages(operation, listed, scope={"appId": "*"}, limit=1, **only)
            scopes = [entry.get("scope", entry) for entry in entries]
            assert sorted((each["appId"], each["tenantId"]) for each in scopes) == visible, operation


@sqlite_only
def test_a_key_confined_to_a_store_lists_only_that_store(service):
    service.call("CreateMemoryStore", memoryStoreName=STORE + "2")

    listed = service.using(service.new_key("read", store=STORE)).pages("ListMemoryStores", "stores")

    assert [store["memoryStoreName"] for store in listed] == [STORE]


@sqlite_only
def test_a_page_token_does_not_carry_one_keys_reach_to_another(service):
    for tenant in ("t1", "t2"):
        service.add(PRIVATE_TEXT, scope=scope(tenant))
    token = service.call("ListMemories", scope={"appId": "*"}, limit=1)["nextToken"]

    confined = service.using(service.new_key(tenant="t1"))

    assert confined.refused("ListMemories", scope={"appId": "*"}, nextToken=token).status == 400


@sqlite_only
def test_a_client_token_tells_a_confined_key_nothing_of_other_tenants(service):
    first = service.using(service.new_key(tenant="t1")).add(PRIVATE_TEXT, clientToken="same")
    second = service.using(service.new_key(tenant="t2")).add("I row on Sundays.", scope=scope("t2"), clientToken="same")

    assert first["requestId"] != second["requestId"]


@sqlite_only
def test_a_context_scope_cannot_name_another_tenant(service):
    confined = service.using(service.new_key(tenant="t1"))

    assert confined.refused("SearchMemories", scope=everywhere(), query="x", contextScope=scope("t2")).status == 403


def test_either_header_carries_the_key_until_it_is_revoked(service):
    key = service.new_key("read")
    body = json.dumps({"memoryStoreName": STORE}).encode()

    def statuses():
        forms = [{"authorization": f"Bearer {key}"}, {"authorization": f"bearer {key}"}, {"x-ots-apikey": key}]
        return {service.post("/GetMemoryStore", headers, body)[0] for headers in forms}

    assert statuses() == {200}
    assert service.post("/GetMemoryStore", {}, body)[0] == 401
    assert service.post("/GetMemoryStore", {"x-ots-apikey": key + "é"}, body)[0] == 401
    revoke_key(service.wiring.db, key.split("_")[1])
    assert statuses() == {401}


@sqlite_only
def test_a_secret_is_in_no_table_and_opens_no_other_deployment(make_service):
    one, other = make_service(), make_service()
    ledger = Ledger(one)
    key = one.new_key()
    one.using(key).call("GetMemoryStore")

    assert ledger.kinds() == {"key", "audit"}
    assert not any(key.split("_")[2] in row.data for row in ledger.rows())
    assert other.using(key).refused("GetMemoryStore").status == 401
