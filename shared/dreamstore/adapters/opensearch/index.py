"""The `SearchIndex` that many processes share."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from dreamstore.adapters.opensearch import bulk, layout, searches
from dreamstore.adapters.opensearch.connection import Client, Json, Refused, json_lines, retried
from dreamstore.adapters.vector_sizes import check_dimensions
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured, Unavailable
from dreamstore.ports.models import EmbeddingSpace
from dreamstore.ports.search_index import Document, Matches, Query

_ENSURE_SECONDS = 120
_REFS_PER_SEARCH = 1000


class IndexMissing(Misconfigured):
    """`ensure` has not run, or the index was deleted since."""


class OpenSearchIndex:
    """Every store and tenant in one index, through the few calls that OpenSearch Serverless has too.

    Serverless has no external versions, so of two writes to a document the last to arrive wins. None is sent after
    its deadline, and `revisions` shows which one won.
    """

    def __init__(self, client: Client, index_name: str, space: EmbeddingSpace, lag_seconds: float) -> None:
        if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,254}", index_name):
            raise Misconfigured(
                "DREAMSTORE_OPENSEARCH_INDEX must be up to 255 lower-case letters, digits, '.', '_' and '-',"
                " and start with a letter or a digit"
            )
        self._client = client
        self._name = index_name
        self._space = space
        self._lag_seconds = lag_seconds

    @property
    def lag_seconds(self) -> float:
        return self._lag_seconds

    def ensure(self, deadline: Deadline | None = None) -> None:
        """Create the index, or check that the one which exists fits. Several processes may do so at once."""
        deadline = deadline or Deadline.after(_ENSURE_SECONDS)
        try:
            self._check_mappings(deadline)
        except IndexMissing:
            self._create(deadline)

    def write(self, tenant: str, puts: Sequence[Document], deletes: Collection[str], deadline: Deadline) -> None:
        check_dimensions(puts, self._space)
        if puts or deletes:
            # Every time, because a bulk write to an index that has gone would make one with a guessed mapping.
            self._check_mappings(deadline)
            bulk.send(self._client, self._name, self._actions(tenant, puts, deletes), deadline)

    def search(self, queries: Sequence[Query], deadline: Deadline) -> list[Matches]:
        check_dimensions(queries, self._space)
        bodies = [body for query in queries for body in searches.for_query(query, self._space)]
        replies = iter(self._search(bodies, deadline))
        return [searches.read_matches(query, replies) for query in queries]

    def revisions(self, tenant: str, refs: Collection[str], deadline: Deadline) -> dict[str, str]:
        listed = list(refs)
        starts = range(0, len(listed), _REFS_PER_SEARCH)
        bodies = [searches.for_revisions(tenant, listed[start : start + _REFS_PER_SEARCH]) for start in starts]
        replies = self._search(bodies, deadline)
        return {ref: revision for reply in replies for ref, revision in searches.read_revisions(reply).items()}

    def refs(self, tenant: str, kind: str, after: str, limit: int, deadline: Deadline) -> list[str]:
        [reply] = self._search([searches.for_refs(tenant, kind, after, limit)], deadline)
        return searches.read_refs(reply)

    def scrub(self) -> None:
        """The files are the service's. It drops a deleted document from them when it merges that segment."""

    def drop(self) -> None:
        """Delete the index, whatever its model, unless something other than Dreamstore made it."""
        deadline = Deadline.after(_ENSURE_SECONDS)
        with suppress(IndexMissing):
            mappings = self._mappings(deadline)
            if not {"format", "model", "dimension"} <= mappings.get("_meta", {}).keys():
                layout.check_mappings(self._name, mappings, self._space)
            retried(lambda: self._client.request("DELETE", f"/{self._name}", deadline), deadline)

    def close(self) -> None:
        self._client.close()

    def _actions(self, tenant: str, puts: Iterable[Document], deletes: Iterable[str]) -> Iterator[bytes]:
        latest = {put.ref: put for put in puts}
        for ref in dict.fromkeys(deletes):
            if ref not in latest:
                yield json_lines({"delete": {"_id": layout.document_id(tenant, ref)}})
        for ref, put in latest.items():
            action = {"index": {"_id": layout.document_id(tenant, ref)}}
            yield json_lines(action, layout.source(tenant, put, self._space))

    def _search(self, bodies: Sequence[Json], deadline: Deadline) -> list[Json]:
        if not bodies:
            return []
        lines = b"".join(json_lines({}, body) for body in bodies)

        def attempt() -> list[Json]:
            answer = self._client.request("POST", f"/{self._name}/_msearch", deadline, lines)
            replies: list[Json] = answer.get("responses", [])
            if len(replies) != len(bodies):
                raise Unavailable(f"OpenSearch answered {len(replies)} of {len(bodies)} searches")
            for reply in replies:
                searches.check_whole(reply)
            return replies

        try:
            return retried(attempt, deadline)
        except Refused:
            self._check_mappings(deadline)  # Names the likely causes: no index, or one of another model.
            raise

    def _create(self, deadline: Deadline) -> None:
        body = json_lines(layout.definition(self._space, serverless=self._client.serverless))
        try:
            retried(lambda: self._client.request("PUT", f"/{self._name}", deadline, body), deadline)
        except Refused as refusal:
            if refusal.reason != "resource_already_exists_exception":
                raise
            self._check_mappings(deadline)

    def _check_mappings(self, deadline: Deadline) -> None:
        layout.check_mappings(self._name, self._mappings(deadline), self._space)

    def _mappings(self, deadline: Deadline) -> Json:
        try:
            indexes = retried(lambda: self._client.request("GET", f"/{self._name}/_mapping", deadline), deadline)
        except Refused as refusal:
            if refusal.reason != "index_not_found_exception":
                raise
            raise IndexMissing(
                f"the OpenSearch index {self._name} does not exist; check DREAMSTORE_OPENSEARCH_INDEX,"
                " or run `dreamstore reindex`"
            ) from None
        index = next(iter(indexes.values()), None)  # The key is not our name if that is an alias.
        mappings: Json = index.get("mappings", {}) if isinstance(index, dict) else {}
        return mappings
