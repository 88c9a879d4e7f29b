"""Timing calls, and the least that a search could take."""

import math
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import numpy as np

from dreamstore.core.deadline import Deadline
from dreamstore.core.words import query_terms, terms
from dreamstore.ports.models import Embedder, Vector

T = TypeVar("T")

WARM_UP = 3


def milliseconds(call: Callable[[T], object], argument: T) -> float:
    began = time.perf_counter()
    call(argument)
    return (time.perf_counter() - began) * 1000


def timed(call: Callable[[T], object], arguments: Sequence[T]) -> list[float]:
    """The first calls load caches, and are not counted."""
    return [milliseconds(call, argument) for argument in (*arguments[:WARM_UP], *arguments)][WARM_UP:]


def percentile(times: Iterable[float], rank: int) -> float:
    return float(np.percentile(list(times), rank))


def floor(
    folder: Path, embedder: Embedder, memories: Iterable[tuple[str, Vector]], queries: Sequence[str]
) -> list[float]:
    """Embed the query, scan the vectors, ask FTS5 and commit one row, with no service around them."""
    texts, vectors = zip(*memories, strict=True)
    matrix = np.array(vectors)
    with closing(sqlite3.connect(folder / "floor.sqlite")) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            " CREATE VIRTUAL TABLE texts USING fts5(text); CREATE TABLE audit (at)"
        )
        with db:
            db.executemany("INSERT INTO texts VALUES (?)", [(" ".join(terms(text)),) for text in texts])

        def search(query: str) -> None:
            np.argpartition(np.vecdot(matrix, embedder.embed_query(query, Deadline.after(math.inf))), -10)
            words = " OR ".join(f'"{term}"' for term in query_terms(query))
            db.execute("SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT 10", (words,)).fetchall()
            with db:
                db.execute("INSERT INTO audit VALUES (?)", (time.time(),))

        return timed(search, queries)
