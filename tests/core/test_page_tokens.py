"""A token holds its position, and shows it to no one."""

import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamstore.core.errors import InvalidRequest
from dreamstore.core.paging import Pager, Position
from dreamstore.core.secret import DeploymentSecret

SECRET = DeploymentSecret("made up")


@given(st.builds(Position, st.text(), st.none() | st.text()))
def test_a_token_returns_its_position(position):
    assert Pager(SECRET, "query", Pager(SECRET, "query", "").token(position)).start == position


@given(st.text(min_size=1) | st.binary(min_size=1).map(lambda raw: base64.urlsafe_b64encode(raw).decode()))
def test_anything_else_is_refused(token):
    with pytest.raises(InvalidRequest, match="nextToken"):
        Pager(SECRET, "query", token)


def test_a_token_does_not_show_the_tenant_at_which_it_stopped():
    assert b"tenant" not in base64.urlsafe_b64decode(Pager(SECRET, "query", "").token(Position("tenant")))
