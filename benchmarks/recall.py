"""Evidence recall@10: the share of the turns that answer a question which are among the first ten returned."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from benchmarks import locomo
from benchmarks.calls import CallFailed, Json, Store, connected, scope, scratch_store, search, write
from benchmarks.locomo import CATEGORIES, Conversation, Question, Turn
from benchmarks.report import markdown, parser_for

CUTOFF = 10
TOP_K = 20
MESSAGES_PER_CALL = 20
_BYTES_PER_CALL = 32_000
_MODES = {"on": "Default settings", "off": "`enableRerank:false`"}


@dataclass(frozen=True)
class Outcome:
    category: int
    recall: float
    characters: int
    """Of all the text in the reply: results and evidence."""
    best_score: float


def remember(store: Store, conversations: Iterable[Conversation], *, names: bool = False) -> None:
    """Each conversation gets a tenant of its own, with a run for each session."""
    for conversation in conversations:
        for session in conversation.sessions:
            where, when = scope(conversation.name, session.name), session.began.isoformat()
            for messages in _batches(_message(turn, names) for turn in session.turns):
                write(store, scope=where, messages=messages, referenceTime=when)


def ask(store: Store, conversations: Iterable[Conversation], *, rerank: bool) -> list[Outcome]:
    options = {"topK": TOP_K, "includeEvidence": True}
    return [
        judge(question, search(store, conversation.name, question.text, rerank=rerank, **options))
        for conversation in conversations
        for question in conversation.questions
    ]


def ask_in_modes(store: Store, conversations: Sequence[Conversation], rerank: str = "both") -> dict[str, list[Outcome]]:
    modes = [mode for mode in _MODES if rerank in (mode, "both")]
    return {_MODES[mode]: ask(store, conversations, rerank=mode == "on") for mode in modes}


def judge(question: Question, reply: Json) -> Outcome:
    units = [hit["unit"] for hit in (*reply["results"], *reply["evidence"])]
    first = list(dict.fromkeys(turn_id for unit in units for turn_id in unit["source_turn_ids"]))[:CUTOFF]
    recall = len(question.evidence.intersection(first)) / len(question.evidence)
    best_score = max((hit["score"] for hit in reply["results"]), default=0)
    return Outcome(question.category, recall, sum(len(unit["text"]) for unit in units), best_score)


def table(runs: Mapping[str, Sequence[Outcome]]) -> str:
    """In Markdown."""
    heads = ["Recall@10", "All", *CATEGORIES.values(), "Mean characters", "Questions"]
    rows = []
    for name, outcomes in runs.items():
        groups = [outcomes, *([o for o in outcomes if o.category == category] for category in CATEGORIES)]
        means = [f"{fmean(o.recall for o in group):.3f}" if group else "-" for group in groups]
        rows.append([name, *means, f"{fmean(o.characters for o in outcomes):,.0f}", str(len(outcomes))])
    return markdown(heads, rows)


def _message(turn: Turn, names: bool) -> Json:
    said = {"name": turn.speaker, "content": turn.text} if names else {"content": f"{turn.speaker}: {turn.text}"}
    return {"role": "user", "messageId": turn.id, **said}


def _batches(messages: Iterable[Json]) -> list[list[Json]]:
    batches: list[list[Json]] = []
    for message in messages:
        grown = [*batches[-1], message] if batches else []
        if 0 < len(grown) <= MESSAGES_PER_CALL and sum(len(m["content"].encode()) for m in grown) <= _BYTES_PER_CALL:
            batches[-1] = grown
        else:
            batches.append([message])
    return batches


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for("benchmarks.recall", __doc__)
    parser.add_argument("--url", default="http://127.0.0.1:8470", help="a running server")
    parser.add_argument("--key", required=True, help="an admin API key: a store is made, and deleted afterwards")
    parser.add_argument("--rerank", choices=["on", "off", "both"], default="both")
    parser.add_argument("--names", action="store_true", help="send each speaker as `name`, and not in the content")
    parser.add_argument("--wait", type=float, default=0, metavar="SECONDS", help="for an index that lags to catch up")
    given = parser.parse_args(arguments)
    conversations = locomo.read(given.file)
    try:
        with connected(given.url, given.key) as post, scratch_store(post) as store:
            remember(store, conversations, names=given.names)
            time.sleep(given.wait)
            print(table(ask_in_modes(store, conversations, given.rerank)))
    except CallFailed as error:
        raise SystemExit(str(error)) from error


if __name__ == "__main__":
    main()
