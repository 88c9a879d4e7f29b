"""One scope's files by path, as the command line and the MCP server use them."""

from collections.abc import Iterator
from dataclasses import dataclass

from dreamstore.client._client import Client
from dreamstore.client._defaults import making_default
from dreamstore.client.models import DeleteItemReply, ItemView, ScopeInput, SearchItemsReply, VersionView
from dreamstore.core.errors import NotFound, PathExists


@dataclass(frozen=True, slots=True)
class Folder:
    """Each request gives a `view` or an `item_id`, so that every kind of store answers in the same form."""

    client: Client
    store: str
    scope: ScopeInput

    def files(self, directory: str) -> Iterator[ItemView]:
        prefix = _rooted(directory).rstrip("/") + "/"
        return self.client.paginate(
            self.client.list_items, self.store, scope=self.scope, path_prefix=prefix, view="basic", limit=100
        )

    def read(self, path: str) -> ItemView:
        return self.client.get_item(self.store, scope=self.scope, path=_rooted(path), view="full")

    def write(self, path: str, content: str) -> ItemView:
        def add() -> ItemView:
            return self.client.add_item(self.store, scope=self.scope, path=_rooted(path), content=content, view="basic")

        try:
            return making_default(self.client, self.store, add)
        except PathExists as taken:
            if (file := self._at(path)) is None:
                raise taken from None
            return file if file.content == content else self.change(file, content=content)

    def change(self, file: ItemView, *, content: str | None = None, path: str | None = None) -> ItemView:
        """Refused if the file has changed since it was read."""
        return self.client.update_item(
            self.store,
            scope=self.scope,
            item_id=file.item_id,
            content=content,
            path=None if path is None else _rooted(path),
            precondition={"expected_version_id": file.latest_version_id or ""},
        )

    def delete(self, path: str) -> DeleteItemReply:
        return self.client.delete_item(self.store, scope=self.scope, item_id=self.read(path).item_id)

    def versions(self, path: str) -> Iterator[VersionView]:
        """Of every file that has had the path, so a deleted file can still be found."""
        return self.client.paginate(
            self.client.list_item_versions, self.store, scope=self.scope, path=_rooted(path), view="basic", limit=100
        )

    def search(self, query: str, limit: int) -> SearchItemsReply:
        return self.client.search_items(self.store, scope=self.scope, query=query, top_k=limit)

    def _at(self, path: str) -> ItemView | None:
        """A path may also be taken by a directory, or lie below a file."""
        try:
            return self.read(path)
        except NotFound:
            return None


def _rooted(path: str) -> str:
    return path if path.startswith("/") else f"/{path}"
