"""Killing a write's extraction at each of its commits in turn."""

from contextlib import suppress
from itertools import count

from tests.support.api import scope
from tests.support.faults import Crash, around


def deaths_survived(service, messages, expected, *, committed):
    """Each time, the task must resume and store exactly `expected`. `committed` is whether the fatal write lands."""

    def die(write, actions):
        dying = next(writes) == fatal
        if committed or not dying:
            write(actions)
        if dying:
            raise Crash

    for fatal in count():
        own, writes = scope(f"t{fatal}"), count()
        written = service.add(*messages, scope=own, sync=False)
        with around(service.wiring.db.table, "write", die), suppress(Crash):
            service.drain()
            break
        service.advance(601)

        memories, task = service.memories(scope=own), service.task(written)
        assert [memory["text"] for memory in memories] == expected
        assert (task["status"], task["derivedUnitIds"]) == ("completed", [memory["id"] for memory in memories])
    return fatal
