"""The shards that are held in memory."""

import threading
from collections import OrderedDict

from dreamstore.adapters.embedded_index.shard import Shard

ShardKey = tuple[str, str]
"""A tenant and a kind."""


class ShardCache:
    """Drops the least recently used shards to stay within its size.

    The newest always stays, even if it alone is too large: searching it takes that memory in any case.
    """

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._bytes = 0
        self._shards: OrderedDict[ShardKey, Shard] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: ShardKey) -> Shard | None:
        with self._lock:
            if key in self._shards:
                self._shards.move_to_end(key)
            return self._shards.get(key)

    def take(self, key: ShardKey) -> Shard | None:
        with self._lock:
            shard = self._shards.pop(key, None)
            self._bytes -= shard.nbytes if shard else 0
            return shard

    def add(self, key: ShardKey, shard: Shard) -> None:
        """The key must be absent. An empty shard is not kept, so searches of unknown tenants take no memory."""
        if not shard.nbytes:
            return
        with self._lock:
            self._shards[key] = shard
            self._bytes += shard.nbytes
            while self._bytes > self._max_bytes and len(self._shards) > 1:
                self._bytes -= self._shards.popitem(last=False)[1].nbytes

    def clear(self) -> None:
        with self._lock:
            self._shards.clear()
            self._bytes = 0
