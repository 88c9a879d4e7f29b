"""The models that give text a meaning. Each is safe to share between threads.

A model that is down raises `Unavailable`; one that cannot be loaded or is not enabled raises `Misconfigured`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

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


@dataclass(frozen=True, slots=True)
class Prompt:
    name: str
    """Names the shape of the reply, such as `ExtractMemories`."""
    instructions: str
    data: str
    """JSON. All that users said goes here, and never among the instructions."""
    schema: Mapping[str, Any]
    """The JSON Schema of the reply."""


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    """What the model wrote. Nothing has checked it."""
    input_tokens: int
    output_tokens: int
    cut_off: bool = False


class LanguageModel(Protocol):
    def complete(self, prompt: Prompt, deadline: Deadline) -> Completion:
        """Waits out throttling for as long as the deadline allows."""
