"""The stores that the command line and the MCP server use when none is named."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import TypeVar

from dreamstore.client._client import Client
from dreamstore.core.defaults import FILE_STORE, MEMORY_STORE
from dreamstore.core.errors import Conflict, Forbidden, NotFound

T = TypeVar("T")


def making_default(client: Client, store: str, call: Callable[[], T]) -> T:
    """A default store is made at its first use. No other is, so that a misspelt name stays an error."""
    try:
        return call()
    except NotFound as missing:
        if not _is_unmade(store, missing):
            raise
        try:
            with suppress(Conflict):
                if store == FILE_STORE:
                    client.create_memory_store(store, input_type="file", output_types=["file"])
                else:
                    client.create_memory_store(store, reconcile_across_runs=True)
        except Forbidden:
            raise NotFound(f"memory store not found, and this key may not make the store {store!r}") from missing
    return call()


class unless_unmade(AbstractContextManager[None]):  # noqa: N801  Named as `suppress` is.
    """Ends the block quietly if the default store has yet to be made, which a reader takes as empty."""

    def __init__(self, store: str) -> None:
        self._store = store

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        return isinstance(error, NotFound) and _is_unmade(self._store, error)


def _is_unmade(store: str, error: NotFound) -> bool:
    return store in (MEMORY_STORE, FILE_STORE) and str(error).startswith("memory store not found")
