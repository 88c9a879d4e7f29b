"""What language models cost a store, and its soft cap for each UTC day. Extraction and Dream share it."""

import random
from typing import Self

from dreamstore.core.time import DAY_MS, MINUTE_MS, SECOND_MS
from dreamstore.features.stores.rows import Store
from dreamstore.ports.table import Key, Range
from dreamstore.storage.database import Database
from dreamstore.storage.keys import join
from dreamstore.storage.records import Record, Value
from dreamstore.storage.transaction import Transaction

HELD_REASON = "the store's dailyTokenBudget is spent; work goes on at 00:00 UTC, or soon after the budget is raised"

_SHARDS = 16
_LOOK_AGAIN_MS = 15 * MINUTE_MS


class Usage(Value):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Self) -> Self:
        return self.changed(**{name: count + getattr(other, name) for name, count in self})


class TokensSpent(Record):
    """One share of a day's count, so that no row is written by every task of a store. It expires by itself."""

    kind = "spent"
    store: str
    day: int
    shard: int
    tokens: int = 0

    @property
    def key(self) -> Key:
        return Key(budget_partition(self.store), join(self.day, self.shard))

    @property
    def expires_at(self) -> int:
        return (self.day + 1) * DAY_MS // SECOND_MS


def spend(db: Database, store_id: str, usage: Usage) -> None:
    def count(tx: Transaction) -> None:
        blank = TokensSpent(store=store_id, day=tx.now_ms // DAY_MS, shard=random.randrange(_SHARDS))
        share = tx.get(TokensSpent, blank.key) or blank
        tx.put(share.changed(tokens=share.tokens + usage.tokens))

    if usage.tokens:
        db.transact(count)


def held_until(db: Database, store: Store) -> int | None:
    """If today's budget is spent, the time in milliseconds at which held work should look again."""
    if not store.daily_token_budget:
        return None
    view = db.view()
    today = view.now_ms // DAY_MS
    spent = sum(share.tokens for share in view.each(TokensSpent, Range(budget_partition(store.id), join(today))))
    return min((today + 1) * DAY_MS, view.now_ms + _LOOK_AGAIN_MS) if spent >= store.daily_token_budget else None


def budget_partition(store_id: str) -> str:
    return join("budget", store_id)
