"""The check that every search index makes of the vectors it is given."""

from collections.abc import Iterable

from dreamstore.core.errors import Misconfigured
from dreamstore.ports.models import EmbeddingSpace
from dreamstore.ports.search_index import Document, Query


def check_dimensions(items: Iterable[Document | Query], space: EmbeddingSpace) -> None:
    for item in items:
        if item.vector.shape != (space.dimension,):
            raise Misconfigured(f"a vector of {item.vector.size} dimensions does not fit an index of {space}")
