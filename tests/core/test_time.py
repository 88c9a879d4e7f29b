"""Reading and writing times."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamstore.core.time import format_ms, format_time, parse_time, to_ms


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("2026-05-13T10:00:00Z", "2026-05-13T10:00:00Z"),
        ("2026-05-13t10:00:00z", "2026-05-13T10:00:00Z"),
        ("2026-05-13 10:00:00-00:00", "2026-05-13T10:00:00Z"),
        ("2026-05-13T10:00:00.123456789+05:45", "2026-05-13T10:00:00.123+05:45"),
        ("1969-12-31T23:59:59.5Z", "1969-12-31T23:59:59.500Z"),
        ("2016-12-31T23:59:60Z", "2016-12-31T23:59:59Z"),
    ],
)
def test_a_time_keeps_its_offset_and_its_milliseconds(text, shown):
    assert format_time(parse_time(text)) == shown


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2026-05-13T10:00:00", "offset"),
        ("2026-05-13", "RFC 3339"),
        ("20260513T100000Z", "RFC 3339"),
        ("2026-05-13T10:00:00Z\n", "RFC 3339"),
        ("２０２６-05-13T10:00:00Z", "RFC 3339"),
        ("2026-02-30T10:00:00Z", "not a real"),
        ("2026-05-13T10:00:61Z", "not a real"),
        ("2026-05-13T10:00:00+24:00", "not a real"),
        ("0001-01-01T00:00:00+01:00", "years"),
        ("9999-12-31T23:59:59-01:00", "years"),
    ],
)
def test_a_bad_time_is_refused_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_time(text)


instants = st.integers(to_ms(datetime(2, 1, 1, tzinfo=UTC)), to_ms(datetime(9998, 1, 1, tzinfo=UTC)))


@given(instants, instants)
def test_server_times_read_back_exactly_and_sort_as_text(one, other):
    assert to_ms(parse_time(format_ms(one))) == one
    assert (format_ms(one) < format_ms(other)) == (one < other)
