"""AWS as moto imitates it, with its DynamoDB made safe for threads and quick on tables of a few thousand rows."""

import copy
import inspect
import os
import threading
from functools import cache

import pytest

from dreamstore.adapters.aws_clients import aws_client
from dreamstore.adapters.dynamodb import DynamoTable, table_definition

ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}


@pytest.fixture
def aws_environment(monkeypatch):
    """Made-up credentials, in place of any that the machine has."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def aws(aws_environment, monkeypatch):
    """Every boto3 client, on any thread, talks to an empty moto account."""
    from moto import mock_aws  # Slow to import, and most tests do without it.

    monkeypatch.setattr("botocore.session.create_loader", _shared_loader)
    _serve_one_call_at_a_time(monkeypatch)
    _roll_back_rows_not_tables(monkeypatch)
    _sort_one_partition_for_a_query(monkeypatch)
    with mock_aws():
        yield


def create_table(name):
    """Create an empty table and return its adapter. Needs the `aws` fixture."""
    client = aws_client("dynamodb")
    client.create_table(**table_definition(name))
    return DynamoTable(client, name)


@cache
def _shared_loader(search_path):
    """Or each client would parse its service's description again."""
    from botocore.loaders import create_loader

    return create_loader(search_path)


def _serve_one_call_at_a_time(monkeypatch):
    """moto's DynamoDB loses updates in a race."""
    from moto.dynamodb.responses import DynamoHandler

    lock = threading.Lock()
    call_action = DynamoHandler.call_action

    def locked(handler):
        with lock:
            return call_action(handler)

    monkeypatch.setattr(DynamoHandler, "call_action", locked)


def _roll_back_rows_not_tables(monkeypatch):
    """moto copies the whole table for each action of a transaction, in case it has to roll back."""
    from moto.dynamodb.models import DynamoDBBackend
    from moto.dynamodb.models.table import Table

    transact = DynamoDBBackend.transact_write_items

    def with_undo_log(backend, actions):
        undo = []
        for request in (request for action in actions for request in action.values()):
            table = backend.get_table(request["TableName"])
            key = backend.get_keys_value(table, request.get("Key") or request["Item"])
            undo.append((table, key, copy.deepcopy(table.get_item(*key))))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Table, "__deepcopy__", lambda table, _memo: table, raising=False)
            try:
                transact(backend, actions)
            except Exception:
                for table, (partition, sort), item in undo:
                    table.delete_item(partition, sort)
                    if item is not None:
                        table.items[partition][sort] = item
                raise

    monkeypatch.setattr(DynamoDBBackend, "transact_write_items", with_undo_log)


def _sort_one_partition_for_a_query(monkeypatch):
    """moto sorts the whole table before it picks out a partition."""
    from moto.dynamodb.models.table import Table

    query = Table.query
    signature = inspect.signature(query)

    def within_partition(table, partition, *args, **kwargs):
        everything = table.items
        if signature.bind(table, partition, *args, **kwargs).arguments.get("index_name") is None:
            table.items = {partition: everything.get(partition, {})}
        try:
            return query(table, partition, *args, **kwargs)
        finally:
            table.items = everything

    monkeypatch.setattr(Table, "query", within_partition)
