"""The table on DynamoDB. The CDK app imports this module's names, so it loads no part of boto3."""

import random
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TYPE_CHECKING, Any

from dreamstore.adapters.aws_clients import aws_errors
from dreamstore.adapters.table_limits import can_hold_rows, check_page_size, check_query, check_write, is_storable
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Throttled, Unavailable
from dreamstore.ports.table import (
    Action,
    Check,
    Delete,
    Due,
    Expect,
    Key,
    LimitExceeded,
    Put,
    Range,
    Row,
    RowPage,
    WriteConflict,
)

if TYPE_CHECKING:
    from types_boto3_dynamodb import DynamoDBClient
    from types_boto3_dynamodb.type_defs import CreateTableInputTypeDef

PARTITION_KEY = "pk"
SORT_KEY = "sk"
REVISION = "revision"
DATA = "data"
DUE_SHARD = "due_shard"
DUE_AT = "due_at"
EXPIRES_AT = "expires_at"
DUE_INDEX = "due"

KEYS_PER_BATCH = 100
MAX_PARALLEL_BATCHES = 16
UNPROCESSED_KEYS_SECONDS = 10.0
_MAX_QUERY_LIMIT = 2**31 - 1

Item = Mapping[str, Any]


def table_definition(name: str) -> "CreateTableInputTypeDef":
    """The arguments of `create_table`. Time to live, on `EXPIRES_AT`, is turned on by a call of its own."""
    return {
        "TableName": name,
        "BillingMode": "PAY_PER_REQUEST",
        "AttributeDefinitions": [
            {"AttributeName": PARTITION_KEY, "AttributeType": "S"},
            {"AttributeName": SORT_KEY, "AttributeType": "S"},
            {"AttributeName": DUE_SHARD, "AttributeType": "N"},
            {"AttributeName": DUE_AT, "AttributeType": "N"},
        ],
        "KeySchema": [
            {"AttributeName": PARTITION_KEY, "KeyType": "HASH"},
            {"AttributeName": SORT_KEY, "KeyType": "RANGE"},
        ],
        "GlobalSecondaryIndexes": [
            {
                "IndexName": DUE_INDEX,
                "KeySchema": [
                    {"AttributeName": DUE_SHARD, "KeyType": "HASH"},
                    {"AttributeName": DUE_AT, "KeyType": "RANGE"},
                ],
                "Projection": {"ProjectionType": "KEYS_ONLY"},
            }
        ],
    }


class DynamoTable:
    """A write that raises `Unavailable` may have been applied: the reply can be what was lost."""

    def __init__(self, client: "DynamoDBClient", table_name: str) -> None:
        self._client = client
        self._name = table_name
        self._service = f"DynamoDB table {table_name}"

    def get(self, keys: Collection[Key]) -> dict[Key, Row]:
        wanted = [_key_item(key) for key in dict.fromkeys(keys) if is_storable(key)]
        batches = [wanted[start : start + KEYS_PER_BATCH] for start in range(0, len(wanted), KEYS_PER_BATCH)]
        if len(batches) <= 1:
            return {row.key: row for row in self._get_batch(wanted)}
        with ThreadPoolExecutor(min(len(batches), MAX_PARALLEL_BATCHES)) as pool:
            return {row.key: row for rows in pool.map(self._get_batch, batches) for row in rows}

    def query(self, within: Range, limit: int) -> RowPage:
        check_query(within, limit)
        if not can_hold_rows(within):
            return RowPage([], more=False)
        # DynamoDB says "more" of every full page. Asking for one row extra saves the caller an empty last page.
        items, cut_short = next(self._pages(_range_request(within), limit + 1), ([], False))
        return RowPage([_row(item) for item in items[:limit]], more=cut_short or len(items) > limit)

    def due(self, shard: int, until_ms: int, limit: int, after: tuple[int, Key] | None = None) -> list[tuple[int, Key]]:
        check_page_size(limit)
        if after and after[0] > until_ms:  # DynamoDB refuses a start that lies outside the key condition.
            return []
        request: dict[str, Any] = {
            "IndexName": DUE_INDEX,
            "KeyConditionExpression": f"{DUE_SHARD} = :shard AND {DUE_AT} <= :until",
            "ExpressionAttributeValues": {":shard": {"N": str(shard)}, ":until": {"N": str(until_ms)}},
        }
        if after:
            request["ExclusiveStartKey"] = _key_item(after[1]) | _due_item(Due(shard, after[0]))
        entries = ((int(item[DUE_AT]["N"]), _key(item)) for items, _ in self._pages(request, limit) for item in items)
        return list(islice(entries, limit))

    def write(self, actions: Sequence[Action]) -> None:
        check_write(actions)
        # DynamoDB refuses a check with no condition.
        effective = [a for a in actions if not (isinstance(a, Check) and a.expect is Expect.ANYTHING)]
        with aws_errors(self._service):
            match effective:
                case []:
                    pass
                case [Put() | Delete() as action]:
                    self._write_one(action)
                case _:
                    self._transact(effective)

    def scrub_soon(self) -> None:
        """DynamoDB keeps no files of ours."""

    def scrub(self) -> bool:
        return True

    def _get_batch(self, keys: Sequence[Item]) -> list[Row]:
        rows: list[Row] = []
        deadline = Deadline.after(UNPROCESSED_KEYS_SECONDS)
        pause = 0.025
        while keys:
            with aws_errors(self._service):
                reply = self._client.batch_get_item(RequestItems={self._name: {"Keys": keys, "ConsistentRead": True}})
            rows += [_row(item) for items in reply["Responses"].values() for item in items]
            keys = [key for left in reply.get("UnprocessedKeys", {}).values() for key in left["Keys"]]
            if keys:
                if not deadline.remaining:
                    raise Throttled(f"{self._service} keeps leaving keys unread")
                time.sleep(random.uniform(0, pause))
                pause = min(2 * pause, 0.4)
        return rows

    def _pages(self, request: Mapping[str, Any], limit: int) -> Iterator[tuple[Sequence[Item], bool]]:
        """Yield each page that holds items, and whether DynamoDB stopped before the end of the range."""
        while True:
            with aws_errors(self._service):
                reply = self._client.query(TableName=self._name, Limit=min(limit, _MAX_QUERY_LIMIT), **request)
            last = reply.get("LastEvaluatedKey")
            if reply["Items"]:
                yield reply["Items"], bool(last)
            if not last:
                return
            request = {**request, "ExclusiveStartKey": last}

    def _write_one(self, action: Put | Delete) -> None:
        """Half the price of a transaction, but with no idempotency token: a retry can trip over its first attempt."""
        errors = self._client.exceptions
        try:
            if isinstance(action, Put):
                self._client.put_item(**self._request(action), ReturnValuesOnConditionCheckFailure="ALL_OLD")
            else:
                self._client.delete_item(**self._request(action))
        except (errors.ConditionalCheckFailedException, errors.TransactionConflictException) as error:
            reply: Mapping[str, Any] = error.response
            if not reply.get("ResponseMetadata", {}).get("RetryAttempts"):
                raise WriteConflict("a row was not as the write expected, or was in a transaction") from None
            if isinstance(action, Put) and reply.get("Item", {}).get(REVISION) == {"S": action.row.revision}:
                return
            # An earlier attempt may have landed, and a conflict would promise the caller that none did.
            raise Unavailable(f"{self._service} did not confirm a write, which may have been applied") from None

    def _transact(self, actions: Sequence[Action]) -> None:
        kinds = {Put: "Put", Delete: "Delete", Check: "ConditionCheck"}
        items: list[Any] = [{kinds[type(action)]: self._request(action)} for action in actions]
        try:
            # botocore adds one ClientRequestToken for all attempts of a call, so its retries are harmless.
            self._client.transact_write_items(TransactItems=items)
        except self._client.exceptions.TransactionCanceledException as error:
            reply: Mapping[str, Any] = error.response
            raise self._cancellation({reason.get("Code") for reason in reply.get("CancellationReasons", [])}) from None

    def _cancellation(self, reasons: set[str]) -> Exception:
        if reasons & {"ValidationError", "ItemCollectionSizeLimitExceeded"}:
            return LimitExceeded(f"{self._service} refused a row of a transaction")
        if reasons & {"ConditionalCheckFailed", "TransactionConflict"}:
            return WriteConflict("a row was not as the write expected, or was in another transaction")
        if reasons & {"ThrottlingError", "ProvisionedThroughputExceeded", "RequestLimitExceeded"}:
            return Throttled(f"{self._service} is throttling transactions")
        return Unavailable(f"{self._service} cancelled a transaction")

    def _request(self, action: Action) -> dict[str, Any]:
        request: dict[str, Any] = {"TableName": self._name}
        if isinstance(action, Put):
            request["Item"] = _item(action.row)
        else:
            request["Key"] = _key_item(action.key)
        if action.expect is Expect.ABSENT:
            request["ConditionExpression"] = f"attribute_not_exists({PARTITION_KEY})"
        elif isinstance(action.expect, str):
            request["ConditionExpression"] = f"{REVISION} = :revision"
            request["ExpressionAttributeValues"] = {":revision": {"S": action.expect}}
        return request


def _range_request(within: Range) -> dict[str, Any]:
    request: dict[str, Any] = {
        "KeyConditionExpression": f"{PARTITION_KEY} = :partition",
        "ExpressionAttributeValues": {":partition": {"S": within.partition}},
        "ScanIndexForward": not within.descending,
        "ConsistentRead": True,
    }
    if within.prefix:  # DynamoDB refuses an empty string wherever it expects a key.
        request["KeyConditionExpression"] += f" AND begins_with({SORT_KEY}, :prefix)"
        request["ExpressionAttributeValues"][":prefix"] = {"S": within.prefix}
    if within.after:
        request["ExclusiveStartKey"] = _key_item(Key(within.partition, within.after))
    return request


def _key_item(key: Key) -> dict[str, Any]:
    return {PARTITION_KEY: {"S": key.partition}, SORT_KEY: {"S": key.sort}}


def _due_item(due: Due) -> dict[str, Any]:
    return {DUE_SHARD: {"N": str(due.shard)}, DUE_AT: {"N": str(due.at_ms)}}


def _item(row: Row) -> Item:
    item = _key_item(row.key) | {REVISION: {"S": row.revision}, DATA: {"S": row.data}}
    if row.due is not None:
        item |= _due_item(row.due)
    if row.expires_at is not None:
        item[EXPIRES_AT] = {"N": str(row.expires_at)}
    return item


def _key(item: Item) -> Key:
    return Key(item[PARTITION_KEY]["S"], item[SORT_KEY]["S"])


def _row(item: Item) -> Row:
    return Row(
        _key(item),
        item[REVISION]["S"],
        item[DATA]["S"],
        Due(int(item[DUE_SHARD]["N"]), int(item[DUE_AT]["N"])) if DUE_SHARD in item else None,
        int(item[EXPIRES_AT]["N"]) if EXPIRES_AT in item else None,
    )
