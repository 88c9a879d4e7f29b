"""The hot requests stay within their number of round trips to the table."""

import pytest

from benchmarks.cold_start import round_trips


@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_write_makes_at_most_four_and_a_search_five_whatever_its_size(service):
    trips = {request: counts["DynamoDB"] for request, counts in round_trips(service.wiring).items()}

    assert 0 < trips.pop("AddMemories, async") <= 4
    assert max(trips.values()) <= 5, trips
