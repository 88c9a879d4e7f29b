"""Whether `minSimilarity` can tell a question that the memories answer from one that they do not touch."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from benchmarks.calls import Store, search
from benchmarks.locomo import Conversation
from benchmarks.recall import Outcome
from benchmarks.report import markdown

THRESHOLDS = (0.2, 0.3, 0.4, 0.5)
QUERIES = (
    "What is the boiling point of liquid nitrogen?",
    "How do I rotate a Kubernetes secret?",
    "Who won the battle of Hastings?",
    "When is the quarterly VAT return due?",
    "What torque do the cylinder head bolts need?",
    "Which antibiotic did the dentist prescribe?",
    "What is my router's admin password?",
    "How many moons does Neptune have?",
    "Why does the compiler reject this lifetime?",
    "What interest rate is on my mortgage?",
    "quantum chromodynamics on a lattice",
    "septic tank inspection",
)
"""Model-written, on subjects that small talk between friends seldom reaches."""


def table(store: Store, conversations: Sequence[Conversation], answered: Mapping[str, Sequence[Outcome]]) -> str:
    """`answered` holds the outcomes of the data's own questions, with rerank and then without."""
    rows = []
    for (mode, outcomes), rerank in zip(answered.items(), (True, False), strict=True):
        replies = [search(store, each.name, query, rerank=rerank) for each in conversations for query in QUERIES]
        for kind, scores in {
            "the data's questions": [outcome.best_score for outcome in outcomes],
            "unrelated queries": [max((hit["score"] for hit in reply["results"]), default=0) for reply in replies],
        }.items():
            shares = [fmean(score >= least for score in scores) for least in THRESHOLDS]
            rows.append([f"{mode}, {kind}", *(f"{share:.0%}" for share in shares)])
    return markdown(["Searches whose best score reaches", *map(str, THRESHOLDS)], rows)
