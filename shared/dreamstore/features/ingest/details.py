"""The parts of a sentence that code can compare: its gist, numbers, names, polarity and language."""

from collections.abc import Iterable

import regex

from dreamstore.core.words import content_terms, fold, sentences, words
from dreamstore.features.memories.sameness import NEGATIONS, spelled_out

NUMBER_WORDS = {
    word: value
    for value, word in enumerate(
        """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
        seventeen eighteen nineteen twenty""".split()  # noqa: SIM905
    )
}

_ROOT_LENGTH = 5
_NEGATIONS = NEGATIONS | frozenset(
    "nicht kein keine keinen nie pas jamais nunca não non niet geen nooit не нет 不 没 沒".split()  # noqa: SIM905
)
_NUMBER = regex.compile(r"\d+(?:[.,]\d+)*")
_THOUSANDS = regex.compile(r"[.,](?=\d{3}(?!\d))")
_NAME = regex.compile(r"(?<=[\w,;]\s{1,3}[\"“'(]?)\p{Lu}[\p{L}\p{M}]+")
_CLEARLY_LIKELIER = 12  # A difference of log likelihoods.


def _roots(text: str) -> frozenset[str]:
    """Stems cut short, so that forms of a word agree in languages that the stemmer does not know."""
    return frozenset(term if term[0].isdigit() else term[:_ROOT_LENGTH] for term in content_terms(spelled_out(text)))


_FRAMING = _roots(
    "user assistant am also both now very really just currently recently says said mentions expresses himself herself"
)


def gist(text: str) -> frozenset[str]:
    """The words that carry content, without those that only report speech or negate it."""
    return _roots(text) - _FRAMING - _NEGATIONS


def gist_of(texts: Iterable[str]) -> frozenset[str]:
    return frozenset().union(*map(gist, texts))


def missing(part: frozenset[str], whole: frozenset[str]) -> frozenset[str]:
    """What `whole` lacks, even abbreviated: "Fri" holds "Friday"."""
    return frozenset(root for root in part - whole if not root.isalpha() or whole.isdisjoint((root[:3], root[:4])))


def share(part: frozenset[str], whole: frozenset[str]) -> float:
    return 1 - len(missing(part, whole)) / len(part) if part else 0.0


def figures(text: str) -> frozenset[str]:
    """The numbers that are written in digits."""
    return frozenset(_THOUSANDS.sub("", number).lstrip("0") or "0" for number in _NUMBER.findall(fold(text)))


def numbers(text: str) -> frozenset[str]:
    return figures(text) | {str(NUMBER_WORDS[word]) for word in words(text) if word in NUMBER_WORDS}


def names(text: str) -> frozenset[str]:
    """The gist of the words that have a capital without opening a sentence."""
    return gist_of(name for sentence in sentences(text) for name in _NAME.findall(sentence))


def is_negated(text: str) -> bool:
    return not _NEGATIONS.isdisjoint(words(spelled_out(text)))


def language(text: str) -> str:
    scores = _language_scores(text)
    return max(scores, key=scores.__getitem__)


def differ_in_language(one: str, other: str) -> bool:
    """Each must be far less likely in the other's language, which a few ambiguous words never are."""
    pairs = ((_language_scores(one), language(other)), (_language_scores(other), language(one)))
    return all(max(scores.values()) - scores[foreign] > _CLEARLY_LIKELIER for scores, foreign in pairs)


def _language_scores(text: str) -> dict[str, float]:
    import py3langid  # Its model takes most of a second to load.

    return dict(py3langid.rank(text))
