"""The quick run of the simulation, and proof that it notices when a guard is gone."""

from functools import partial

import pytest

from dreamstore.features.indexing.indexer import Indexer
from dreamstore.jobs.claims import Job
from dreamstore.jobs.sweeper import Sweeper
from dreamstore.ports.table import Expect
from dreamstore.storage.keys import Tenant
from dreamstore.storage.tenants import Head
from dreamstore.storage.transaction import Transaction
from tests.proof.reference import BROKE, CROSSED, FORKED, LOST, RETURNED, UNENDED, Violation
from tests.proof.simulation import every_fault, every_race, storm

BROKEN_GUARDS = {
    "the fence hides nothing": (Head, "hides", lambda *_: False, {RETURNED}),
    "any attempt holds a job": (Job, "is_held_by", lambda *_: True, {LOST, FORKED, RETURNED, UNENDED}),
    "writes have no conditions": (
        Transaction,
        "_expected",
        lambda *_: Expect.ANYTHING,
        {LOST, FORKED, RETURNED, BROKE},
    ),
    "dropped work stays dropped": (Sweeper, "_restart", lambda *_: None, {UNENDED}),
    "markers go unchecked": (Indexer, "_settle", lambda self, _, markers, __: self._drop(markers), {LOST, RETURNED}),
    "t10 is taken for t1": (Tenant, "of", lambda store, at: Tenant(store, at.app, at.tenant[:2]), {CROSSED}),
}


@pytest.mark.parametrize("seed", range(4))
def test_mixed_work_under_random_faults_keeps_every_invariant(seed):
    tally = storm(seed)

    assert min(tally[trouble] for trouble in ("errors", "deaths", "holds", "repeated stages")) > 0


def test_each_kind_of_write_survives_a_fault_at_its_port_calls():
    """One call in eleven. The long run fails them all."""
    assert every_fault(1, share=(0, 11))["runs"] > 40


def test_background_work_survives_a_request_that_cuts_in():
    assert every_race(1, share=(0, 11))["races"] > 10


def test_the_simulation_fails_if_a_commit_ignores_a_fence_that_was_raised_after_its_reads(monkeypatch):
    race = partial(every_race, 1, actions=["add"] * 3, intruders=["erase_message"])
    race()
    monkeypatch.setattr(Transaction, "guard", lambda *_: None)

    with pytest.raises(Violation, match=RETURNED):
        race()


@pytest.mark.parametrize("guard", BROKEN_GUARDS)
def test_the_simulation_fails_without_a_guard(monkeypatch, guard):
    *patch, expected = BROKEN_GUARDS[guard]
    monkeypatch.setattr(*patch)

    with pytest.raises(Violation) as broken:
        [storm(seed, actions=25) for seed in range(40)]

    assert broken.value.invariant in expected
