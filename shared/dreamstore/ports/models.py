"""The models that give text a meaning. Each is safe to share between threads.

A model that is down raises `Unavailable`; one that cannot be loaded or is not enabled raises `Misconfigured`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias

from dreamstore.core.deadline import Deadline

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vector: TypeAlias = "NDArray[np.float32]"
"""One-dimensional and of unit length, so a dot product is a cosine."""


@dataclass(frozen=True, slots=True)
class EmbeddingSpace:
    """Vectors can be compared only within one space."""

    model: str
    dimension: int

    def __str__(self) -> str:
        return f"{self.model} ({self.dimension} dimensions)"


class Embedder(Protocol):
    """Text past the model's window is cut off."""

    @property
    def space(self) -> EmbeddingSpace: ...

    def embed_documents(self, texts: Sequence[str], deadline: Deadline) -> list[Vector]: ...

    def embed_query(self, text: str, deadline: Deadline) -> Vector: ...


class Reranker(Protocol):
    def relevance(self, query: str, texts: Sequence[str], deadline: Deadline) -> list[float]:
        """How well each text answers the query, from 0 to 1, in the order given."""
