"""How documents lie in the index. All of it is stored format.

Tenants, scopes, metadata and terms reach OpenSearch only as digests. So no text can be taken for syntax, be split
by an analyser, outgrow a limit or add a field to the mapping.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from dreamstore.adapters.opensearch.connection import Json
from dreamstore.core.errors import Misconfigured
from dreamstore.ports.models import EmbeddingSpace, Vector
from dreamstore.ports.search_index import Document

FORMAT = 1

TERM_FIELDS = 256
"""Lucene counts documents and their average length by field. Spread over many, few tenants share those counts."""


@dataclass(frozen=True, slots=True)
class Corpus:
    """One tenant's documents of one kind. Its terms are its own, so no other tenant adds to their postings."""

    key: str

    @classmethod
    def of(cls, tenant: str, kind: str) -> Self:
        return cls(_digest(tenant, kind))

    @property
    def terms_field(self) -> str:
        return f"terms_{int(self.key, 16) % TERM_FIELDS}"

    def term(self, text: str) -> str:
        return _digest(self.key, text, size=8)

    def scope_label(self, field: str, value: str) -> str:
        return _digest(self.key, field, value)

    def labels(self, agent: str | None, run: str | None, metadata: Mapping[str, str]) -> list[str]:
        """Everything that a selection can ask to match exactly."""
        scope = [self.scope_label(name, value) for name, value in (("agent", agent), ("run", run)) if value is not None]
        return scope + [_digest(self.key, "metadata", key, value) for key, value in metadata.items()]


def document_id(tenant: str, ref: str) -> str:
    return _digest(tenant, ref)


def vector_field(space: EmbeddingSpace) -> str:
    """Named after the format and the space, so a search in any other fails, with no round trip spent on checking."""
    return f"vector_{_digest(str(FORMAT), space.model, str(space.dimension), size=8)}"


def components(vector: Vector) -> list[float]:
    """Rounded to the digits that single precision holds, which halves their JSON."""
    return list(vector.astype(float).round(8).tolist())


def source(tenant: str, document: Document, space: EmbeddingSpace) -> Json:
    corpus = Corpus.of(tenant, document.kind)
    return {
        "corpus": corpus.key,
        "ref": document.ref,
        "revision": document.revision,
        "labels": corpus.labels(document.agent, document.run, document.metadata),
        "at_ms": document.at_ms,
        "length": len(document.terms),
        # Sorted, so that a word list cannot turn the digests back into a sentence.
        corpus.terms_field: " ".join(sorted(map(corpus.term, document.terms))),
        vector_field(space): components(document.vector),
    }


def definition(space: EmbeddingSpace, *, serverless: bool) -> Json:
    # Between unit vectors, Euclidean distance gives the order of the cosine, and every engine offers it.
    vector: Json = {"type": "knn_vector", "dimension": space.dimension}
    if serverless:  # A NextGen collection chooses the engine itself, and refuses a mapping that names one.
        vector["space_type"] = "l2"
    else:
        vector["method"] = {"name": "hnsw", "engine": "lucene", "space_type": "l2"}
    terms = {"type": "text", "analyzer": "whitespace", "index_options": "freqs"}
    return {
        "settings": {"index": {"knn": True}},
        "mappings": {
            "dynamic": "strict",
            "_meta": {"format": FORMAT, "model": space.model, "dimension": space.dimension},
            "properties": {
                "corpus": {"type": "keyword"},
                "ref": {"type": "keyword", "index": False},
                "revision": {"type": "keyword", "index": False},
                "labels": {"type": "keyword", "doc_values": False},
                "at_ms": {"type": "long"},
                "length": {"type": "integer", "index": False},
                **{f"terms_{number}": terms for number in range(TERM_FIELDS)},
                vector_field(space): vector,
            },
        },
    }


def check_mappings(index_name: str, mappings: Json, space: EmbeddingSpace) -> None:
    if mappings.get("properties", {}).get(vector_field(space), {}).get("type") == "knn_vector":
        return
    index = f"the OpenSearch index {index_name}"
    match mappings.get("_meta"):
        case {"format": stored_format} if stored_format != FORMAT:
            raise Misconfigured(
                f"{index} has format {stored_format}, but this version of Dreamstore reads format {FORMAT};"
                " run the version that wrote it"
            )
        case {"model": model, "dimension": dimension}:
            raise Misconfigured(
                f"{index} was built with {EmbeddingSpace(model, dimension)}, but the embedding model is now {space};"
                " run `dreamstore reindex`, or set DREAMSTORE_EMBEDDING_MODEL back to what it was"
            )
    raise Misconfigured(f"{index} was not made by Dreamstore; set DREAMSTORE_OPENSEARCH_INDEX to an unused name")


def _digest(*parts: str, size: int = 16) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=size).hexdigest()
