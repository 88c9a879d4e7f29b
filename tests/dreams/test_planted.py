"""The Dream benchmark, at a small size."""

from benchmarks import dream as benchmark
from benchmarks.calls import Store
from tests.support.faults import sqlite_only


@sqlite_only
def test_planted_duplicates_are_found_and_look_alikes_are_left(service):
    store = Store(lambda operation, request: service.call(operation, **request), "notes")
    planted = benchmark.plant(120)
    benchmark.remember(store, "t1", planted.texts, per_run=20)

    plain, _ = benchmark.dream(service.wiring, store, "t1")
    service.wiring.language_model = benchmark.EagerModel(planted)
    eager, _ = benchmark.dream(service.wiring, store, "t1")

    assert benchmark.merged(store, plain, planted) == {"repeated": 3, "emphasised": 3}
    assert benchmark.merged(store, eager, planted) == {"repeated": 3, "emphasised": 3, "reordered": 3}
    assert sum(eager["rejected"].values()) == 9
