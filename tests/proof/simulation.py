"""Run mixed workloads under faults, against the reference model: `python -m tests.proof.simulation`."""

import argparse
import time
from collections import Counter
from contextlib import contextmanager
from itertools import product

from dreamstore.core.scope import Confinement
from dreamstore.features.access.keys import create_key
from dreamstore.features.access.rows import Role
from dreamstore.features.maintenance import repair, walks
from dreamstore.storage.records import DUE_SHARDS
from tests.proof.reference import CROSSED, LOST, RETURNED, UNENDED, marks_in, require, tenants_in
from tests.proof.workload import Client, create_stores
from tests.proof.world import EFFECTS, Fault, Weather, new_world
from tests.support.api import Api

TENANTS = ("t1", "t10")
STORM = Weather(fault=0.01, outage=0.1, hold=0.3, delay=0.08, repeat=0.3)
TOUR = (
    *("add", "repeat", "write_file", "dream", "undo_dream", "contradict", "update", "undo_task", "delete"),
    *("erase_message", "erase_files"),
)
"""One of each kind of write."""
INTRUDERS = ("erase_message", "erase_scope", "delete", "update", "undo_task", "contradict", "dream")

_WAYS = (Fault(after_effect=False, fatal=False), Fault(True, fatal=False), Fault(True, fatal=True))
"""A death at any other moment leaves the same behind as one just after the last call that had an effect."""
_MOST_ROUNDS = 12
_NEVER_MS = 2**62


def storm(seed, actions=100):
    """Random work by two tenants, with faults, holds, delays and repeats. The seed also chooses the wiring."""
    with _simulated(seed, TENANTS) as world:
        world.weather, world.requests_left = STORM, actions
        while world.requests_left > 0:
            world.request()
            for _ in range(world.random.choice([0, 0, 2, 8])):
                world.work()
    return world.tally


def every_fault(seed, actions=TOUR, share=(0, 1)):
    """Run one workload again for each of its port calls, and each way in which that call can fail.

    `share` is a part and a number of parts, for runs that divide the calls among them.
    """
    tally = Counter()
    calls = _calm(seed, actions, {}).workload_calls
    for number in range(share[0], len(calls), share[1]):
        for fault in _WAYS if calls[number] in EFFECTS else _WAYS[:1]:
            world = _calm(seed, actions, {number: fault})
            assert world.tally["deaths"] + world.tally["errors"] == 1, "the run did not repeat itself up to its fault"
            tally += world.tally
    return tally


def every_race(seed, actions=TOUR, intruders=INTRUDERS, share=(0, 1)):
    """Run one workload again for each write and model call of its stages, and each request that can cut in there."""
    races = list(product(_calm(seed, actions, {}).workload_races, intruders))[share[0] :: share[1]]
    return sum((_calm(seed, actions, {number: intruder}).tally for number, intruder in races), Counter())


def _calm(seed, actions, planned):
    with _simulated(seed, TENANTS[:1], f", with {planned}") as world:
        world.planned = planned
        for action in actions:
            struck = bool(world.tally)
            world.request(action)
            world.drain()
            if struck:  # One more request has met what the fault left behind.
                break
        world.pass_time(100)
        world.workload_calls, world.workload_races = list(world.calls), list(world.races)
    return world


@contextmanager
def _simulated(seed, tenants, note=""):
    try:
        with new_world(seed, lagging=seed % 2 == 1, with_model=seed % 4 < 3) as world:
            wiring = world.wiring
            key = create_key(wiring.db, wiring.secret, Role.ADMIN, Confinement(None, None, None)).api_key
            create_stores(Api(world.post, key), reconcileAcrossRuns=seed % 3 == 2)
            world.calls.clear()
            clients = [Client(tenant, seed, world.post, key, lambda: world.clock.sleep(1)) for tenant in tenants]
            world.idle_clients += clients
            yield world
            world.tally.update({"runs": 1, "port calls": len(world.calls)})
            world.tally["requests"] += sum(client.done.total() for client in clients)
            _come_to_rest(world, clients)
            for client in clients:
                client.reference.check_at_rest(client)
            _check_storage(world, {client.reference.tenant: client.reference for client in clients})
    except BaseException as error:
        error.add_note(f"seed {seed}{note}")
        raise


def _come_to_rest(world, clients):
    world.calm_down()
    for _ in range(_MOST_ROUNDS):
        world.drain()
        due = [key for shard in range(DUE_SHARDS) for _, key in world.table.due(shard, _NEVER_MS, 100)]
        left = [key for key in due if "retention" not in key.partition]  # Its rounds come for ever.
        left = left or [job for client in clients for job in client.unfinished()]
        if not left:
            return
        world.pass_time(601)
    require(False, UNENDED, left)


def _check_storage(world, references):
    """What the API hides must also be gone, and the index must be a true copy."""
    for row in world.rows():
        key, data = row.key, row.data
        for tenant in tenants_in(data):
            require(f"\x01{tenant}\x01" in key.partition, CROSSED, f"{key} holds {marks_in(data)}")
            require(not (kept := marks_in(data) & references[tenant].erased), RETURNED, f"{key} holds {kept}")
    world.clock.seconds += 100
    wiring = world.wiring
    comparing = repair.Repair(wiring.db, world.index, wiring.indexer, wiring.embedder, lambda *_: None)
    for tenant in walks.tenants(wiring.db, None):
        faults = comparing.verify(tenant, mend=False)
        require(not faults["stray"], RETURNED, f"the index of {tenant} has {faults}")
        require(not faults, LOST, f"the index of {tenant} has {faults}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--storms", type=int, default=100, help="how many seeds get random work and random faults")
    parser.add_argument("--tours", type=int, default=2, help="how many seeds get every fault and race in turn")
    options = parser.parse_args()
    runs = {storm: options.storms, every_fault: options.tours, every_race: options.tours}
    for run, seeds in filter(lambda entry: entry[1], runs.items()):
        began = time.process_time()
        tally = sum(map(run, range(options.first_seed, options.first_seed + seeds)), Counter())
        print(
            f"{run.__name__}: {dict(tally)} in {time.process_time() - began:.0f} s of CPU. No invariant broke.",
            flush=True,
        )


if __name__ == "__main__":
    main()
