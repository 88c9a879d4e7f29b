"""Speed and memory over HTTP, beside mem0 in the same run. Run it on a quiet Linux machine."""

import os
import shutil
import time
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import locomo
from benchmarks.calls import Store, add, connected, search
from benchmarks.crowd import CLIENTS, CrowdFigures, run_crowd
from benchmarks.filling import STORE, Corpus, filled_folder
from benchmarks.locomo import Conversation
from benchmarks.peer import measure_mem0
from benchmarks.report import markdown, parser_for, progress
from benchmarks.serving import Server, serving
from benchmarks.timing import floor, milliseconds, percentile, timed
from dreamstore.core.settings import Settings
from dreamstore.runtime import providers

PER_CALL = (20, 1)


@dataclass(frozen=True)
class Sizes:
    small: int = 600
    medium: int = 10_000
    large: int = 100_000
    queries: int = 200
    messages: int = 600
    crowd_seconds: float = 60


QUICK = Sizes(small=60, medium=500, large=2000, queries=20, messages=40, crowd_seconds=3)


@dataclass
class Figures:
    times: dict[str, list[float]] = field(default_factory=dict)
    """Milliseconds."""
    rates: list[float] = field(default_factory=list)
    mem0_rates: list[float] = field(default_factory=list)
    first_search_ms: float = 0
    megabytes: float = 0
    load: float = 0
    """The machine's load average over the minute before anything was timed."""
    crowd: CrowdFigures = field(default_factory=CrowdFigures)


def measure(conversations: Sequence[Conversation], sizes: Sizes, folder: Path, filled: Path) -> Figures:
    """Works in `folder`, on copies of the data folders in `filled`."""
    turns = [f"{t.speaker}: {t.text}" for c in conversations for session in c.sessions for t in session.turns]
    questions = [question.text for conversation in conversations for question in conversation.questions]
    queries = questions[:: max(len(questions) // sizes.queries, 1)][: sizes.queries]
    messages = turns[: sizes.messages]
    embedder = providers.embedder(Settings())
    corpus = Corpus(turns[: sizes.large], embedder)
    alone = filled_folder(filled, corpus, small=sizes.small)
    together = filled_folder(filled, corpus, small=sizes.small, medium=sizes.medium, large=sizes.large)
    figures = Figures(load=os.getloadavg()[0])

    progress("A small tenant, alone")
    with _served(alone, folder / "alone") as (_, store):
        figures.times["alone"] = timed(partial(search, store, "small", rerank=False), queries)
        progress("Writes")
        figures.rates = [_messages_per_second(store, messages, per_call) for per_call in PER_CALL]

    with _served(together, folder / "together") as (server, store):
        progress("Searches")
        figures.first_search_ms = milliseconds(partial(search, store, "large", rerank=False), queries[0])
        for tenant in ("large", "small", "medium"):
            figures.times[tenant] = timed(partial(search, store, tenant, rerank=False), queries)
        figures.times["written"] = [_search_after_write(store, *pair) for pair in zip(turns, queries, strict=False)]
        figures.times["rerank"] = timed(partial(search, store, "medium", rerank=True), queries)
        progress(f"{CLIENTS} clients")
        figures.crowd = run_crowd(server, STORE, "medium", turns, queries, sizes.crowd_seconds)
        figures.megabytes = server.peak_megabytes()

    progress("The floor, and mem0")
    figures.times["floor"] = floor(folder, embedder, corpus.memories(sizes.medium), queries)
    peer = measure_mem0(corpus.memories(sizes.medium), queries, messages, PER_CALL)
    figures.times["mem0"], figures.mem0_rates = peer.searches, peer.rates
    return figures


def tables(figures: Figures, sizes: Sizes) -> str:
    names = {
        "medium": f"{sizes.medium:,} memories in the tenant",
        "rerank": "The same, with rerank",
        "written": "The same, right after a write",
        "mem0": "mem0, on the same memories",
        "floor": "The floor, on the same memories",
        "large": f"{sizes.large:,} memories in the tenant",
        "alone": f"{sizes.small:,} memories, alone in the store",
        "small": f"{sizes.small:,} memories, beside the larger tenants",
    }
    searches = [[name, *(f"{percentile(figures.times[key], p):.1f}" for p in (50, 95))] for key, name in names.items()]
    crowd = [
        [name.capitalize(), f"{len(times) / figures.crowd.seconds:.1f}", f"{percentile(times, 99):,.0f}"]
        for name, times in figures.crowd.times.items()
    ]
    return "\n\n".join(
        [
            markdown(["Search, without rerank unless it says so", "p50 ms", "p95 ms"], searches),
            f"The first search of the largest tenant after a start took {figures.first_search_ms:,.0f} ms.",
            markdown([f"{CLIENTS} clients at once", "Calls a second", "p99 ms"], crowd),
            markdown(["Target", "Measured", "Goal", "Met"], _targets(figures, sizes)),
            f"The load average was {figures.load:.2f} at the start, on {os.cpu_count()} cores.",
        ]
    )


def _targets(figures: Figures, sizes: Sizes) -> Iterator[list[str]]:
    p95 = {name: percentile(times, 95) for name, times in figures.times.items()}
    ceilings = [
        ("Search p95 over mem0's", p95["medium"] / p95["mem0"], 0.1),
        ("Search p95 over the floor's", p95["medium"] / p95["floor"], 3),
        ("Search p95 with rerank over mem0's without", p95["rerank"] / p95["mem0"], 1),
        (f"Search p95 at {sizes.large:,} over that at {sizes.medium:,}", p95["large"] / p95["medium"], 4),
        ("A small tenant's p95 in a large store over that alone", p95["small"] / p95["alone"], 1.5),
        ("Search p95 after a write over that with none", p95["written"] / p95["medium"], 1.5),
        ("The server's peak memory, MB", figures.megabytes, 1000),
        (f"Errors among {CLIENTS} clients", len(figures.crowd.errors), 0),
    ]
    for name, value, most in ceilings:
        yield [name, f"{value:.3g}" if value < 1000 else f"{value:,.0f}", f"at most {most:,}", _met(value <= most)]
    for per_call, ours, theirs in zip(PER_CALL, figures.rates, figures.mem0_rates, strict=True):
        name = f"Messages made searchable a second over mem0's, {per_call} to a call"
        yield [name, f"{ours / theirs:.3g} ({ours:.0f} / {theirs:.0f})", "at least 2", _met(ours >= 2 * theirs)]


def _met(met: bool) -> str:
    return "yes" if met else "no"


@contextmanager
def _served(original: Path, copy: Path) -> Iterator[tuple[Server, Store]]:
    shutil.copytree(original, copy)
    os.sync()  # Or the first commits would wait for the copy to reach the disk.
    with serving(copy) as server, connected(server.url, server.key) as post:
        yield server, Store(post, STORE)


def _messages_per_second(store: Store, texts: Sequence[str], per_call: int) -> float:
    began = time.perf_counter()
    for start in range(0, len(texts), per_call):
        add(store, f"writer{per_call}", f"run{start // 20}", texts[start : start + per_call])
    return len(texts) / (time.perf_counter() - began)


def _search_after_write(store: Store, text: str, query: str) -> float:
    add(store, "medium", "latest", [text])
    return milliseconds(partial(search, store, "medium", rerank=False), query)


def run(conversations: Sequence[Conversation], sizes: Sizes, keep: Path | None = None) -> str:
    with TemporaryDirectory() as folder:
        return tables(measure(conversations, sizes, Path(folder), keep or Path(folder)), sizes)


def add_options(parser: ArgumentParser) -> None:
    quick = "time tiny stores, only to see that it runs"
    parser.add_argument("--quick", dest="sizes", action="store_const", const=QUICK, default=Sizes(), help=quick)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the filled stores there, for later runs")


if __name__ == "__main__":
    parser = parser_for("benchmarks.speed", __doc__)
    add_options(parser)
    given = parser.parse_args()
    print(run(locomo.read(given.file), given.sizes, given.keep))
