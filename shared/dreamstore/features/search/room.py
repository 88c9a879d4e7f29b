"""Keeping a reply within the caller's tokens, and within what Lambda can return."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from dreamstore.features.search.wire import Hit

_BYTES_PER_TOKEN = 4
_MAX_REPLY_BYTES = 2_500_000  # Lambda escapes the reply once more, and stops at 6 MB.


@dataclass(slots=True)
class Room:
    tokens: float = math.inf
    size: int = _MAX_REPLY_BYTES

    def take(self, hits: Iterable[Hit]) -> list[Hit]:
        """The hits before the first that does not fit, so that a worse one never takes the place of a better."""
        taken = []
        for hit in hits:
            tokens = math.ceil(len(hit.unit.text.encode()) / _BYTES_PER_TOKEN)
            size = len(hit.model_dump_json().encode())
            if tokens > self.tokens or size > self.size:
                break
            self.tokens -= tokens
            self.size -= size
            taken.append(hit)
        return taken
