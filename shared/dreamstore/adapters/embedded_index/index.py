"""The `SearchIndex` of a single process."""

import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from dreamstore.adapters.embedded_index.cache import ShardCache
from dreamstore.adapters.embedded_index.file import IndexFile
from dreamstore.adapters.embedded_index.segment import MAX_ROWS, Segment
from dreamstore.adapters.embedded_index.shard import Shard
from dreamstore.adapters.vector_sizes import check_dimensions
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import OutOfTime
from dreamstore.ports.models import EmbeddingSpace
from dreamstore.ports.search_index import Document, Matches, Query


class EmbeddedIndex:
    """Exact cosine and BM25 over the shards in memory, which are read from the file when first searched.

    A tenant's writes and loads take turns, so a cached shard never misses a write. Searches of it wait for nothing.
    """

    def __init__(self, path: Path, space: EmbeddingSpace, cache_bytes: int = 512 * 2**20) -> None:
        self._space = space
        self._file = IndexFile(path, space)
        self._cache = ShardCache(cache_bytes)
        self._turns: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._turns_lock = threading.Lock()

    @property
    def lag_seconds(self) -> float:
        return 0.0

    def write(self, tenant: str, puts: Sequence[Document], deletes: Collection[str], deadline: Deadline) -> None:
        check_dimensions(puts, self._space)
        with self._turn(tenant, deadline):
            changes = self._file.write(tenant, {put.ref: put for put in puts}.values(), deletes)
            # All are taken out first, so that a failure below leaves nothing stale behind.
            cached = {kind: shard for kind in changes if (shard := self._cache.take((tenant, kind)))}
            for kind, shard in cached.items():
                self._cache.add((tenant, kind), shard.changed(changes[kind].removed, changes[kind].added))
        if deletes or any(change.removed for change in changes.values()):
            self._file.empty_log()

    def search(self, queries: Sequence[Query], deadline: Deadline) -> list[Matches]:
        check_dimensions(queries, self._space)
        return [self._shard(query.selection.tenant, query.selection.kind, deadline).search(query) for query in queries]

    def revisions(self, tenant: str, refs: Collection[str], deadline: Deadline) -> dict[str, str]:
        with self._turn(tenant, deadline):
            return self._file.revisions(tenant, refs)

    def refs(self, tenant: str, kind: str, after: str, limit: int, deadline: Deadline) -> list[str]:
        with self._turn(tenant, deadline):
            return self._file.refs(tenant, kind, after, limit)

    def scrub(self) -> None:
        self._file.scrub()

    def close(self) -> None:
        self._file.close()
        self._cache.clear()

    def _shard(self, tenant: str, kind: str, deadline: Deadline) -> Shard:
        deadline.check("searching the index")
        if shard := self._cache.get((tenant, kind)):
            return shard
        with self._turn(tenant, deadline):
            if shard := self._cache.get((tenant, kind)):
                return shard
            # A load outlasts the deadline if it must: given up, it would start from nothing on every retry.
            shard = Shard(self._read_segments(tenant, kind))
            self._cache.add((tenant, kind), shard)
            return shard

    def _read_segments(self, tenant: str, kind: str) -> Iterator[Segment]:
        after_id = 0
        while entries := self._file.entries(tenant, kind, after_id, MAX_ROWS):
            yield Segment.of(entries)
            after_id = max(entries)

    @contextmanager
    def _turn(self, tenant: str, deadline: Deadline) -> Iterator[None]:
        deadline.check("waiting for the search index")
        with self._turns_lock:
            turn = self._turns.setdefault(tenant, threading.Lock())
        if not turn.acquire(timeout=min(deadline.remaining, threading.TIMEOUT_MAX)):
            raise OutOfTime("ran out of time while waiting for the search index")
        try:
            yield
        finally:
            turn.release()
