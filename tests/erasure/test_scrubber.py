"""Jobs share the rewrites of the local files, and none ends without one."""

from datetime import timedelta

import pytest

from dreamstore.core.errors import Unavailable
from tests.erasure.erasing import DEBT, erase, files_with, receipt, start
from tests.support.faults import Ledger, around, down, sqlite_only

pytestmark = sqlite_only


def test_a_burst_of_erasures_shares_slow_rewrites_and_leaves_time_for_writes(service):
    rewrites = []

    def slowly(scrub):
        service.wiring.clock.ahead += timedelta(seconds=10)
        rewrites.append(scrub())
        return rewrites[-1]

    with around(service.wiring.db.table, "scrub", slowly):
        started = [start(service, messageIds=[f"m{number}"]) for number in range(6)]
        service.drain()
        service.advance(6)
        assert (len(rewrites), "next rewrite" in receipt(service, started[-1])["lastError"]) == (1, True)
        service.advance(40)

    assert (len(rewrites), {receipt(service, each)["status"] for each in started}) == (2, {"completed"})


@pytest.mark.parametrize("part", ["table", "index"])
def test_an_erasure_says_that_the_disk_is_full_and_completes_when_it_is_not(service, part):
    service.add(DEBT)
    failing = service.wiring.index if part == "index" else service.wiring.db.table

    with down(failing, "scrub", error=Unavailable("the disk is too full")):
        started = start(service)
        service.drain()
    waiting = receipt(service, started)
    service.advance(6)

    assert (waiting["status"], waiting["lastError"]) == ("running", "the disk is too full")
    assert (receipt(service, started)["status"], files_with(service, "Bramwell")) == ("completed", [])


def test_the_purge_of_a_store_goes_on_until_a_long_read_lets_it_rewrite_the_files(service):
    ledger = Ledger(service)
    service.add(DEBT)

    with around(service.wiring.db.table, "scrub", lambda _: False):
        service.call("DeleteMemoryStore")
        service.drain()
        for _ in range(3):
            service.advance(61)
    assert "purge" in ledger.kinds()
    for _ in range(2):
        service.advance(61)

    assert ledger.rows() == files_with(service, "Bramwell") == []


def test_retention_rewrites_no_file(service):
    service.call("UpdateMemoryStore", messageTtlDays=1, memoryTtlDays=1)
    service.add(DEBT)
    rewrites = []

    with around(service.wiring.db.table, "scrub", lambda _: rewrites.append(1) or True):
        service.advance(86401)
        assert (service.texts(), rewrites, service.wiring.db.table.wants_scrub) == ([], [], False)
        erase(service)

    assert rewrites == [1]
