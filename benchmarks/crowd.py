"""Many clients at once, each adding a message, searching without rerank and searching with it, over and over."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from benchmarks.calls import CallFailed, Store, add, connected, search
from benchmarks.report import progress
from benchmarks.serving import Server
from benchmarks.timing import milliseconds

CLIENTS = 16


@dataclass
class CrowdFigures:
    times: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    errors: list[str] = field(default_factory=list)
    seconds: float = 0


def run_crowd(
    server: Server, store_name: str, tenant: str, turns: Sequence[str], queries: Sequence[str], seconds: float
) -> CrowdFigures:
    """All share one tenant, so that their writes contend."""
    figures = CrowdFigures()
    began = time.monotonic()

    def client(number: int) -> None:
        with connected(server.url, server.key) as post:
            store = Store(post, store_name)
            steps: dict[str, tuple[Callable[[str], object], Sequence[str]]] = {
                "add": (lambda text: add(store, tenant, f"client{number}", [text]), turns),
                "search": (partial(search, store, tenant, rerank=False), queries),
                "search with rerank": (partial(search, store, tenant, rerank=True), queries),
            }
            for position in count(number, CLIENTS):
                for name, (step, texts) in steps.items():
                    try:
                        figures.times[name].append(milliseconds(step, texts[position % len(texts)]))
                    except CallFailed as error:
                        progress(str(error))
                        figures.errors.append(name)
                if time.monotonic() - began > seconds:
                    return

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))
    figures.seconds = time.monotonic() - began
    return figures
