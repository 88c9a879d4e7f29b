"""The table is the truth, and markers bring a slow or broken index into step with it."""

import pytest

from tests.support.faults import LaggingIndex, Ledger, down


@pytest.fixture
def lagging(service):
    service.wiring.index = LaggingIndex(service.wiring.index)
    return service.wiring.index


def test_a_write_is_searched_and_compared_before_the_index_shows_it(service, lagging):
    service.add("My bike is green.")

    assert service.add("My bike is green.")["unitsCreated"] == 0
    assert service.found("bike") == ["My bike is green."]
    assert service.found("bike", metadata={"other": "filter"}) == []


def test_a_marker_stays_until_the_index_is_seen_to_show_its_rows(service, lagging):
    ledger = Ledger(service)
    service.add("My bike is green.")
    lagging.unseen.clear()  # Acknowledged, and then lost.

    service.advance(600)
    assert "dirty" in ledger.kinds()
    lagging.refresh()
    service.advance(1)

    assert "dirty" not in ledger.kinds()
    assert service.found("bike") == ["My bike is green."]


def test_an_old_write_that_lands_late_shows_nothing_deleted_and_is_undone(service, lagging):
    ledger = Ledger(service)
    [memory_id] = service.add("I smoke cigars.")["memoryIds"]
    late = list(lagging.unseen)
    service.call("DeleteMemory", memoryId=memory_id)
    lagging.refresh()
    service.advance(11)

    lagging.unseen += late
    lagging.refresh()

    reply = service.search("cigars", includeEvidence=True)
    assert ledger.documents()
    assert reply["results"] == reply["evidence"] == []
    for _ in range(2):
        service.advance(100)
        lagging.refresh()
    assert (ledger.documents(), "dirty" in ledger.kinds()) == ([], False)


def test_changes_made_while_the_index_is_down_reach_it_later(service):
    ledger = Ledger(service)
    bike, cigars = service.add("My bike is green.", "I smoke cigars.")["memoryIds"]

    with down(service.wiring.index, "write"):
        service.call("UpdateMemory", memoryId=bike, text="I sail a dinghy.", metadata={"a": "1"})
        service.call("DeleteMemory", memoryId=cigars)
        service.advance(11)
        assert service.found("cigars") == ["I sail a dinghy."]
    assert "dirty" in ledger.kinds()
    service.advance(1)

    assert "dirty" not in ledger.kinds()
    assert service.found("dinghy", metadata={"a": "1"}) == ["I sail a dinghy."]
