"""The two forms of the Item protocol. All that differs between them is here or in an operation's first lines."""

from dataclasses import dataclass
from typing import Self

from dreamstore.core.errors import InvalidRequest
from dreamstore.core.time import format_ms
from dreamstore.core.wire_scope import ScopeView
from dreamstore.features.files import paths
from dreamstore.features.files.rows import SEQ_PER_MS, Change, File, Item
from dreamstore.features.files.wire import Actor, ItemListRequest, ItemView, VersionView, View
from dreamstore.features.stores.rows import Store


@dataclass(frozen=True, slots=True)
class Form:
    current: bool

    @classmethod
    def of(cls, store: Store, *, original: dict[str, object], current: dict[str, object]) -> Self:
        """Each dict holds the fields that only its form has. If the request has none of them, the store decides."""
        old, new = ([name for name, value in only.items() if value not in (None, "")] for only in (original, current))
        if old and new:
            raise InvalidRequest(f"{old[0]} and {new[0]} belong to different forms of the protocol: use one form")
        return cls(bool(new) or (not old and store.has_input_type))

    def path(self, given: str, field: str = "path") -> str:
        return paths.file_path(given, field, add_slash=not self.current)

    def prefix(self, given: str) -> str:
        return paths.directory(given) if self.current else paths.free_prefix(given)

    def shows_content(self, view: View | None) -> bool:
        """Of a single file or version."""
        return view == "full" if self.current else True

    def limit(self, request: ItemListRequest) -> int:
        if not self.current:
            return request.limit or 100
        most = 20 if request.view == "full" else 100
        if request.limit is not None and not 1 <= request.limit <= most:
            raise InvalidRequest(f"limit must be from 1 to {most} in the {request.view or 'basic'} view")
        return request.limit or 20

    def item(self, item: Item, *, with_content: bool, listed: bool = False) -> ItemView:
        return ItemView(
            type="memoryfile" if self.current or not listed else None,
            item_id=item.id,
            scope=ScopeView.of(item.scope) if self.current else None,
            path=item.path,
            content=item.content.read() if with_content and isinstance(item, File) else None,
            content_sha256=item.sha256,
            content_size_bytes=item.size,
            latest_seq=item.seq,
            latest_version_id=item.version_id if self.current else None,
            created_at=format_ms(item.created_ms),
            updated_at=format_ms(item.seq // SEQ_PER_MS),
        )

    def version(self, change: Change, content: str | None = None, *, listed: bool = False) -> VersionView:
        return VersionView(
            type="memoryfile" if self.current or not listed else None,
            version_id=change.id,
            item_id=change.item_id,
            scope=ScopeView.of(change.scope) if self.current else None,
            version_seq=None if self.current else change.seq,
            operation=change.operation,
            path=change.path,
            content=content,
            content_sha256=change.sha256,
            content_size_bytes=change.size,
            session_id=None if self.current else change.session_id or None,
            created_by=_actor(change.session_id) if self.current else None,
            created_at=format_ms(change.seq // SEQ_PER_MS),
            redacted=True if change.redacted_ms is not None else None,
            redacted_at=None if change.redacted_ms is None else format_ms(change.redacted_ms),
            redacted_by=_actor(change.redacted_by) if self.current else change.redacted_by or None,
        )


def _actor(session_id: str) -> Actor | None:
    return Actor(actor_id=session_id) if session_id else None
