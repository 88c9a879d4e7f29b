"""The parts of the speed benchmark that need neither a clock nor mem0."""

from benchmarks import speed
from benchmarks.calls import scope
from benchmarks.filling import Corpus, fill, filled_folder
from tests.support.api import STORE
from tests.support.faults import sqlite_only


@sqlite_only
def test_a_filled_tenant_holds_distinct_memories_that_search_finds(service, embedder):
    turns = [f"Speaker{number} fired the kiln to {number} degrees" for number in range(10)]
    fill(service.wiring, STORE, "big", Corpus(turns, embedder).memories(90))
    assert len(set(service.texts(scope=scope("big")))) == 90
    assert service.found("Speaker3", scope=scope("big"), enableRerank=False)[0].startswith("Speaker3 ")


def test_the_table_says_which_targets_are_missed():
    times = {"medium": 20, "rerank": 90, "written": 40, "mem0": 400, "floor": 5, "large": 60, "alone": 9, "small": 9}
    figures = speed.Figures({name: [ms] for name, ms in times.items()}, [200, 50], [40, 40], megabytes=1200)
    rows = [row.strip("| ").split(" | ") for row in speed.tables(figures, speed.Sizes()).splitlines()]
    assert ["Search p95 over mem0's", "0.05", "at most 0.1", "yes"] in rows
    assert [row[1] for row in rows if row[-1] == "no"] == ["4", "2", "1,200", "1.25 (50 / 40)"]


def test_a_filled_folder_is_used_again_only_for_the_same_texts_and_sizes(tmp_path, embedder):
    corpus = Corpus(["I fired the kiln", "My sister keeps bees"], embedder)
    folder = filled_folder(tmp_path, corpus, small=2)
    (folder / "kept").touch()

    assert (filled_folder(tmp_path, corpus, small=2) / "kept").exists()
    assert filled_folder(tmp_path, corpus, small=1) != folder
    assert filled_folder(tmp_path, Corpus(["My bike is green"], embedder), small=2) != folder
