"""The searches that make up a query, and how their replies are read."""

from collections.abc import Iterator, Sequence

from dreamstore.adapters.opensearch.connection import Json, failure
from dreamstore.adapters.opensearch.layout import Corpus, components, document_id, vector_field
from dreamstore.core.errors import Unavailable
from dreamstore.ports.models import EmbeddingSpace
from dreamstore.ports.search_index import Among, Matches, Query, ScopeCondition, Selection, TermStatistics

_MIN_NEIGHBOURS = 100
"""`k` is also how wide the graph is searched, and a narrow search misses near vectors."""


def for_query(query: Query, space: EmbeddingSpace) -> Iterator[Json]:
    """By vector and, if there are terms, by terms and for their statistics."""
    corpus = Corpus.of(query.selection.tenant, query.selection.kind)
    filters = _filters(corpus, query.selection)
    # Outside the knn clause, the filter would only thin out the neighbours found among all tenants.
    nearest = {
        "vector": components(query.vector),
        "k": max(query.limit, _MIN_NEIGHBOURS),
        "filter": {"bool": {"filter": filters}},
    }
    yield _fetch({"knn": {vector_field(space): nearest}}, query.limit, "ref")
    if not query.terms:
        return
    holds = [{"term": {corpus.terms_field: corpus.term(term)}} for term in query.terms]
    # A hit lists the names of the clauses that it matches. Each is named by its term's position, not by its text.
    named = [
        {"term": {corpus.terms_field: {"value": corpus.term(term), "_name": str(position)}}}
        for position, term in enumerate(query.terms)
    ]
    holding = {"bool": {"filter": filters, "should": named, "minimum_should_match": 1}}
    yield _fetch(holding, query.limit, "ref")
    # Lucene's own statistics count deleted documents and other tenants, and cover one shard.
    yield {
        "query": {"term": {"corpus": corpus.key}},
        "size": 0,
        "track_total_hits": True,
        "aggs": {"total_terms": {"sum": {"field": "length"}}, "documents_with": {"filters": {"filters": holds}}},
    }


def read_matches(query: Query, replies: Iterator[Json]) -> Matches:
    """Takes as many replies as `for_query` made searches."""
    by_vector = {hit["fields"]["ref"][0]: _cosine(hit["_score"]) for hit in next(replies)["hits"]["hits"]}
    if not query.terms:
        return Matches(by_vector, {}, TermStatistics())
    by_terms = {
        hit["fields"]["ref"][0]: frozenset(query.terms[int(name)] for name in hit["matched_queries"])
        for hit in next(replies)["hits"]["hits"]
    }
    counted = next(replies)
    counts = [bucket["doc_count"] for bucket in counted["aggregations"]["documents_with"]["buckets"]]
    statistics = TermStatistics(
        documents=counted["hits"]["total"]["value"],
        total_terms=round(counted["aggregations"]["total_terms"]["value"]),
        documents_with={term: count for term, count in zip(query.terms, counts, strict=True) if count},
    )
    return Matches(by_vector, by_terms, statistics)


def for_revisions(tenant: str, refs: Sequence[str]) -> Json:
    """A search, because a get by id would see writes that searches do not see yet."""
    return _fetch({"ids": {"values": [document_id(tenant, ref) for ref in refs]}}, len(refs), "ref", "revision")


def read_revisions(reply: Json) -> dict[str, str]:
    return dict(zip(_column(reply, "ref"), _column(reply, "revision"), strict=True))


def for_refs(tenant: str, kind: str, after: str, limit: int) -> Json:
    listing = _fetch({"term": {"corpus": Corpus.of(tenant, kind).key}}, limit, "ref")
    return listing | {"sort": [{"ref": "asc"}], "search_after": [after]}


def read_refs(reply: Json) -> list[str]:
    return _column(reply, "ref")


def check_whole(reply: Json) -> None:
    """A search can fail, or leave out a shard, inside a request that succeeds."""
    if "error" in reply:
        raise failure(reply.get("status", 500), reply["error"])
    shards = reply.get("_shards", {})
    if reply.get("timed_out") or shards.get("failed") or shards.get("successful", 0) < shards.get("total", 0):
        raise Unavailable("OpenSearch searched only part of the index")


def _filters(corpus: Corpus, selection: Selection) -> list[Json]:
    labels = corpus.labels(selection.agent, selection.run, selection.metadata)
    bounds = {"gte": selection.min_at_ms, "lte": selection.max_at_ms}
    return [
        {"term": {"corpus": corpus.key}},
        *({"term": {"labels": label}} for label in labels),
        *({"range": {"at_ms": {name: bound}}} for name, bound in bounds.items() if bound is not None),
        *([_clause(corpus, selection.scopes)] if selection.scopes else []),
    ]


def _clause(corpus: Corpus, condition: ScopeCondition) -> Json:
    if isinstance(condition, Among):
        return {"terms": {"labels": [corpus.scope_label(condition.field, value) for value in condition.values]}}
    parts = [_clause(corpus, part) for part in condition.parts]
    if not parts:
        return {"match_none" if condition.of == "any" else "match_all": {}}
    return {"bool": {{"all": "filter", "any": "should", "none": "must_not"}[condition.of]: parts}}


def _cosine(score: float) -> float:
    """The score is 1 / (1 + d), where d is the squared distance: between unit vectors, 2 - 2 * cosine."""
    return 1.5 - 0.5 / score


def _fetch(query: Json, size: int, *fields: str) -> Json:
    # Reading a field from the source would parse each hit's vector.
    return {"query": query, "size": size, "_source": False, "docvalue_fields": fields, "track_total_hits": False}


def _column(reply: Json, field: str) -> list[str]:
    return [hit["fields"][field][0] for hit in reply["hits"]["hits"]]
