"""The client, against a real server."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest

import dreamstore.client
from dreamstore import Client
from dreamstore.api import openapi
from dreamstore.api.operations import OPERATIONS
from dreamstore.client import Conflict, Forbidden, InvalidRequest, NotFound, PathExists, Unauthenticated
from dreamstore.client._generate import generate
from dreamstore.core import errors

SCOPE = {"app_id": "app", "tenant_id": "t1", "agent_id": "helper", "run_id": "r1"}
PACKAGE = Path(dreamstore.client.__file__).parent


def test_every_operation_has_a_method():
    assert [name for name, operation in OPERATIONS.items() if not hasattr(Client, operation.function_name)] == []


def test_the_generated_modules_are_current(tmp_path):
    def sources(package):
        return {str(file.relative_to(package)): file.read_text() for file in package.glob("*/*.py")}

    generate(openapi.FILE, tmp_path)

    assert sources(tmp_path) == sources(PACKAGE), "run `make openapi`"


def test_every_error_that_a_reply_can_carry_is_exported():
    coded = {name for name, kind in vars(errors).items() if isinstance(kind, type) and "code" in vars(kind)}

    assert coded - set(dreamstore.client.__all__) == {"MethodNotAllowed"}


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import dreamstore", "pydantic httpx dreamstore.client"),
        ("import dreamstore.cli.main", "pydantic httpx mcp numpy dreamstore.client"),
        ("import dreamstore; dreamstore.Client()", "numpy boto3 botocore onnxruntime tokenizers opensearchpy mcp"),
    ],
)
def test_imports_stay_light(served, code, unwanted):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()

    assert set(unwanted.split()) & set(loaded) == set()


def test_arguments_are_snake_case_and_metadata_keys_are_left_alone(client):
    client.create_memory_store("notes")
    said_at = datetime(2026, 5, 1, 9, tzinfo=timezone(timedelta(hours=2)))
    message = {"role": "user", "content": "My bike is green.", "message_id": "m1", "timestamp": said_at}

    written = client.add_memories("notes", scope=SCOPE, messages=(message,), metadata={"order_id": "7"})
    task = client.wait_for_task("notes", request_id=written.request_id)

    [hit] = client.search_memories("notes", scope=task.scope, query="bicycle", min_effective_at=said_at).results
    assert (hit.unit.text, hit.unit.metadata, hit.unit.source_turn_ids) == (
        "My bike is green.",
        {"order_id": "7"},
        ["m1"],
    )
    [stored] = client.paginate(client.list_memory_store_messages, "notes", scope=hit.unit.scope)
    assert stored.timestamp == "2026-05-01T09:00:00+02:00"
    assert client.list_memory_tasks("notes", scope=SCOPE, max_timestamp=datetime(2001, 1, 1, tzinfo=UTC)).tasks == []


def test_paginate_yields_every_entry_once(client):
    names = [f"s{number}" for number in range(5)]
    for name in names:
        client.create_memory_store(name)

    assert [store.memory_store_name for store in client.paginate(client.list_memory_stores, limit=2)] == names


def test_errors_are_typed_and_carry_the_request_id(client, served):
    client.create_memory_store("files", input_type="file", output_types=["file"])
    assert client.add_item("files", scope=SCOPE, path="/a", content="").content_sha256.startswith("e3b0c442")

    with pytest.raises(PathExists) as taken:
        client.add_item("files", scope=SCOPE, path="/a", content="")
    assert isinstance(taken.value, Conflict)
    assert taken.value.request_id
    with pytest.raises(NotFound, match="memory store not found"):
        client.get_memory_store("absent")
    with pytest.raises(InvalidRequest, match="nearest known name is tenantId"):
        client.list_items("files", scope={"tenent_id": "t1"})
    with pytest.raises(Forbidden):
        Client(api_key=served.new_key("read")).delete_memory_store("files")
    with pytest.raises(Unauthenticated):
        Client(api_key="wrong").list_memory_stores()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"reference_time": datetime.fromisoformat("2026-01-01")}, "referenceTime has no time zone"),
        ({"text": "\ud800"}, "not valid Unicode"),
        ({"text": b"bytes"}, "cannot be written as JSON"),
    ],
)
def test_what_cannot_be_sent_is_named(stub, fields, cause):
    server = stub(None)

    with pytest.raises(InvalidRequest, match=cause):
        Client(server.url, "key").add_memories("notes", scope=SCOPE, **fields)
    assert server.requests == []
