"""Taking deleted text off the local disk. That rewrites whole files while writes wait, so jobs share each rewrite."""

import logging
import threading

from dreamstore.core.errors import Throttled, Unavailable
from dreamstore.core.time import SECOND_MS
from dreamstore.ports.search_index import SearchIndex
from dreamstore.storage.database import Database

log = logging.getLogger(__name__)

LOOK_AGAIN_MS = 5 * SECOND_MS

_ONE_PART_IN = 5
_SAVED_UP_MS = 10 * SECOND_MS
"""Rewrites may take a fifth of the time. Idle time up to this is saved, so that small files never wait."""


class Scrubber:
    """What it remembers only saves work: after a restart, a job that asks again gets a rewrite of its own."""

    def __init__(self, db: Database, index: SearchIndex) -> None:
        self._db = db
        self._index = index
        self._at_work = threading.Lock()
        self._waiting: set[str] = set()
        self._served: set[str] = set()
        self._next_ms = 0
        self._obstacle: str | None = None

    def scrub(self, ticket: str) -> str | None:
        """Clear all that was deleted before the ticket was first shown. Returns why to ask again, if it is not done."""
        if ticket not in self._served:
            self._waiting.add(ticket)
            if self._at_work.acquire(blocking=False):
                try:
                    self._take_turn()
                finally:
                    self._at_work.release()
        if ticket not in self._served:
            return self._obstacle or "it is waiting for the next rewrite of the data folder's files"
        self._served.discard(ticket)
        self._waiting.discard(ticket)
        return None

    def _take_turn(self) -> None:
        began_ms, tickets = self._db.now_ms(), self._waiting.copy()
        if began_ms < self._next_ms:
            return
        before, self._obstacle = self._obstacle, self._rewrite()
        self._next_ms = max(self._next_ms, began_ms - _SAVED_UP_MS) + _ONE_PART_IN * (self._db.now_ms() - began_ms)
        if self._obstacle is None:
            self._served.update(tickets)
            self._waiting.difference_update(tickets)
        elif before is None:
            log.warning("Deleted text may still be in the data folder: %s", self._obstacle)

    def _rewrite(self) -> str | None:
        try:
            if not self._db.table.scrub():
                return "a long read, such as an export or a backup, is keeping the table's log from being emptied"
            self._index.scrub()
        except (Unavailable, Throttled) as error:
            return str(error)
        return None
