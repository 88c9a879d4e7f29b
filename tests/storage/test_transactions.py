"""Keys, stored formats and optimistic commits."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamstore.core.errors import Misconfigured, Throttled
from dreamstore.features.stores.rows import Store
from dreamstore.ports.table import Put, WriteConflict
from dreamstore.storage import database
from dreamstore.storage.keys import join, split
from tests.support.api import STORE
from tests.support.faults import down, sqlite_only

KEY = Store.key_for(STORE)
fields = st.lists(st.text("t10/ é", max_size=3), max_size=4)


@given(fields, fields)
def test_a_key_is_a_prefix_of_another_only_field_by_field(one, other):
    assert split(join(*one)) == one
    assert join(*other).startswith(join(*one)) == (other[: len(one)] == one)


@given(st.integers(0, 2**63), st.integers(0, 2**63))
def test_numbers_in_keys_sort_by_value(one, other):
    assert (join(one) < join(other)) == (one < other)


@pytest.mark.parametrize(
    "use",
    [
        lambda tx, store: tx.put(store.changed(description="late")),
        lambda tx, store: tx.delete(store.key),
        lambda tx, store: tx.guard(store.key),
    ],
    ids=["put", "delete", "guard"],
)
def test_a_commit_fails_whole_if_a_row_that_it_relies_on_has_changed(service, use):
    tx = service.wiring.db.view()
    store = tx.get(Store, KEY)
    use(tx, store)
    tx.put(store.changed(name="second"))
    service.call("UpdateMemoryStore", description="early")

    with pytest.raises(WriteConflict):
        tx.commit()

    assert [store["description"] for store in service.pages("ListMemoryStores", "stores")] == ["early"]


def test_a_row_that_was_not_read_cannot_be_overwritten(service):
    tx = service.wiring.db.view()
    tx.put(service.wiring.db.view().get(Store, KEY).changed(id="another"))

    with pytest.raises(WriteConflict):
        tx.commit()


@sqlite_only
def test_endless_conflict_ends_as_throttling(service, monkeypatch):
    monkeypatch.setattr(database, "CONTENTION_SECONDS", 0.02)

    with down(service.wiring.db.table, "write", error=WriteConflict()):
        error = service.refused("UpdateMemoryStore", description="never")

    assert (error.status, error.code) == (429, Throttled.code)


@sqlite_only
@pytest.mark.parametrize(
    ("old", "new"),
    [("store 1 ", "store 999 "), ("store 1 ", "novelty 1 "), ("{", '{"novelty":"Quillon",')],
    ids=["format", "kind", "field"],
)
def test_a_row_from_a_newer_version_is_an_error_that_names_the_remedy(service, old, new):
    table = service.wiring.db.table
    row = table.get([KEY])[KEY]
    table.write([Put(replace(row, data=row.data.replace(old, new, 1)))])

    error = service.refused("GetMemoryStore")

    assert error.code == Misconfigured.code
    assert "install or deploy that version" in error.message
    assert "Quillon" not in error.message
