"""Bulk writes, in which each action succeeds or fails by itself."""

from collections.abc import Iterable, Iterator

from dreamstore.adapters.opensearch.connection import Client, failure, is_passing, retried
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import DreamstoreError, Unavailable

MAX_BATCH_BYTES = 4 * 2**20
"""The smallest managed domains take 10 MiB a request."""


def send(client: Client, index_name: str, actions: Iterable[bytes], deadline: Deadline) -> None:
    """Retries reorder the actions, so no two may concern the same document."""
    for batch in _batches(actions):
        _send_batch(client, index_name, batch, deadline)


def _send_batch(client: Client, index_name: str, pending: list[bytes], deadline: Deadline) -> None:
    refusals: list[DreamstoreError] = []

    def attempt() -> None:
        items = client.request("POST", f"/{index_name}/_bulk", deadline, b"".join(pending)).get("items", [])
        if len(items) != len(pending):
            raise Unavailable(f"OpenSearch answered {len(items)} of {len(pending)} writes")
        results = [result for item in items for result in item.values()]
        # Deleting an absent document has the status 404, but no error.
        failed = [
            (action, failure(result.get("status", 500), result["error"]))
            for action, result in zip(pending, results, strict=True)
            if result.get("error")
        ]
        refusals.extend(error for _, error in failed if not is_passing(error))
        pending[:] = [action for action, error in failed if is_passing(error)]
        if pending:
            raise next(error for _, error in failed if is_passing(error))

    retried(attempt, deadline)
    if refusals:
        raise refusals[0]


def _batches(actions: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for action in actions:
        if batch and size + len(action) > MAX_BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(action)
        size += len(action)
    if batch:
        yield batch
