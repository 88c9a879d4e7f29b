"""What a store lets an Item call do, and which scopes and file the call names."""

from dataclasses import dataclass
from typing import Self

from dreamstore.core.errors import InvalidRequest, ReadOnlyStore, WrongStoreKind
from dreamstore.core.scope import WILDCARD, Confinement, ScopePattern
from dreamstore.features.files.forms import Form
from dreamstore.features.files.wire import ItemRequest
from dreamstore.features.stores.rows import Store


def check_readable(store: Store) -> None:
    if "file" not in store.outputs:
        raise WrongStoreKind("this store has no files: Item calls need the storageMode filemem or file+ots")


def check_writable(store: Store) -> None:
    check_readable(store)
    if store.holds_memories:
        raise ReadOnlyStore("this store's files are read-only views: change the memories that they show")


def check_versioned(store: Store) -> None:
    check_readable(store)
    if store.holds_memories:
        raise InvalidRequest("this store's files are views of its memories, and have no versions")


def has_wildcard(request: ItemRequest) -> bool:
    return WILDCARD in request.scope.fields


def range_of(request: ItemRequest, store: Store, confinement: Confinement) -> ScopePattern:
    """One complete scope or, where the store allows it, a tenant's scopes under a wildcard."""
    if not has_wildcard(request):
        return ScopePattern(*request.scope.complete(confinement).fields)
    if not store.has_input_type:
        raise InvalidRequest("scope can hold the wildcard * only on a store that was created with inputType")
    return request.scope.in_named_tenant(confinement)


@dataclass(frozen=True, slots=True)
class Address:
    """One of the two is set."""

    path: str = ""
    item_id: str = ""

    @classmethod
    def of(cls, form: Form, path: str, item_id: str) -> Self:
        if bool(path) == bool(item_id):
            raise InvalidRequest("give exactly one of path and itemId")
        return cls(item_id=item_id) if item_id else cls(path=form.path(path))
