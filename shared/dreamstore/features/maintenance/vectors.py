"""Moving records to another embedding model. Past states and proposals hold vectors too, and may become live."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured
from dreamstore.features.maintenance.walks import CALL_SECONDS
from dreamstore.ports.models import Embedder, EmbeddingSpace
from dreamstore.storage.indexed import IndexedRecord, StoredVector
from dreamstore.storage.records import Record, Value

R = TypeVar("R", bound=Record)


def vectors_in(part: object) -> Iterator[tuple[str, StoredVector]]:
    """Every vector in a record, however deep, with the text that it was made from."""
    if isinstance(part, Value):
        for inner in vars(part).values():
            if isinstance(inner, StoredVector):
                yield _text_of(part), inner
            elif isinstance(inner, Value | tuple):
                yield from vectors_in(inner)
    elif isinstance(part, tuple):
        for inner in part:
            yield from vectors_in(inner)


def foreign_texts(record: Record, space: EmbeddingSpace) -> list[str]:
    """The texts whose vectors come from another space."""
    return [text for text, vector in vectors_in(record) if not _fits(vector, space)]


def embedded_anew(records: Sequence[R], embedder: Embedder) -> list[R]:
    """The same records, with every vector in the embedder's space."""
    foreign = [foreign_texts(record, embedder.space) for record in records]
    texts = list(dict.fromkeys(text for own in foreign for text in own))
    values = embedder.embed_documents(texts, Deadline.after(CALL_SECONDS)) if texts else []
    made = {text: StoredVector.of(vector, embedder.space) for text, vector in zip(texts, values, strict=True)}
    return [_replaced(record, made.get) if own else record for record, own in zip(records, foreign, strict=True)]


def _replaced(part: Any, vector_of: Callable[[str], StoredVector | None]) -> Any:
    if type(part) is tuple:
        return tuple(_replaced(inner, vector_of) for inner in part)
    if not isinstance(part, Value):
        return part
    fields = {
        name: (vector_of(_text_of(part)) or inner) if isinstance(inner, StoredVector) else _replaced(inner, vector_of)
        for name, inner in part
    }
    return part.changed(**fields)


def _text_of(holder: Any) -> str:
    """Whatever holds a vector and is not indexed is a memory that was, or that may be."""
    text: str = (holder if isinstance(holder, IndexedRecord) else holder.fact).embedded_text
    return text


def _fits(vector: StoredVector, space: EmbeddingSpace) -> bool:
    try:
        vector.values(space)
    except Misconfigured:
        return False
    return True
