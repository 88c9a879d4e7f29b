"""What each signal of the ranking is worth: recall with one of them turned off, without rerank."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks import locomo, recall
from benchmarks.calls import Store
from benchmarks.in_process import poster, wired
from benchmarks.locomo import Conversation
from benchmarks.recall import Outcome
from benchmarks.report import markdown, parser_for, progress
from dreamstore.features.search import operations
from dreamstore.features.search.weights import WEIGHTS

_NO_NEIGHBOURS = {"earlier": 0, "later": 0, "asked": 0}
_NO_CUES = {"speaker": 0, "date": 0, "when": 0, "statement": 0, "detail": 0, "length": 0}

VARIANTS: dict[str, dict[str, float]] = {
    "Every signal": {},
    "No keywords in the score": {"meaning": 1},
    "No meaning in the score": {"meaning": 0},
    "No neighbours": {**_NO_NEIGHBOURS},
    "No more from a question than from a statement": {"asked": 0},
    "Neighbours lend across a change of subject": {"same_subject": 0},
    "No session": {"session": 0},
    "No named speaker": {"speaker": 0},
    "No named date": {"date": 0},
    'No "when"': {"when": 0},
    "No preference for statements": {"statement": 0},
    "No preference for names and numbers": {"detail": 0},
    "No preference for length": {"length": 0},
    "Keywords and meaning alone": {**_NO_NEIGHBOURS, **_NO_CUES, "session": 0},
}


def run(conversations: Sequence[Conversation]) -> str:
    """In this process, as the weights are not settings."""
    runs = {}
    with TemporaryDirectory() as folder, wired(Path(folder)) as wiring:
        store = Store(poster(wiring), "ablation")
        store.call("CreateMemoryStore")
        recall.remember(store, conversations)
        for name, changes in VARIANTS.items():
            progress(name)
            with patch.object(operations, "WEIGHTS", replace(WEIGHTS, **changes)):
                runs[name] = [
                    recall.ask(store, half, rerank=False) for half in (conversations[::2], conversations[1::2])
                ]
    return _table(runs)


def _table(runs: Mapping[str, Sequence[Sequence[Outcome]]]) -> str:
    """A signal that helps one half and harms the other may only be fitted to the data."""
    full = next(iter(runs.values()))
    rows = []
    for name, halves in runs.items():
        whole = [outcome for half in halves for outcome in half]
        several = [outcome for outcome in whole if outcome.category == 1]
        changes = [f"{_mean(now) - _mean(was):+.3f}" if now else "-" for now, was in zip(halves, full, strict=True)]
        rows.append([name, *(f"{_mean(group):.3f}" if group else "-" for group in (whole, several)), *changes])
    return markdown(["Recall@10", "All", "Several turns", "Change, odd conversations", "Change, even ones"], rows)


def _mean(outcomes: Sequence[Outcome]) -> float:
    return fmean(outcome.recall for outcome in outcomes)


if __name__ == "__main__":
    print(run(locomo.read(parser_for("benchmarks.ablation", __doc__).parse_args().file)))
