"""What is not worth remembering: filler, and an assistant's echo of what is already known."""

from collections import defaultdict
from collections.abc import Iterable

import regex

from dreamstore.core.words import QUESTION_MARKS, STOP_WORDS, sentences, words
from dreamstore.features.memories.sameness import NEGATIONS, spelled_out

INSTRUCTING_ROLES = ("system", "developer")
ANSWERING_ROLES = ("assistant", "tool", "function")

_FILLER = frozenset(
    """ok okay k kk yes yeah yep yup no nope sure right alright fine good great cool nice perfect awesome wow oh ah
    hm hmm um uh lol haha thanks thank thx cheers please welcome problem hi hello hey bye goodbye brb got see sounds
    much very really lot too hahaha danke merci gracias obrigado obrigada grazie спасибо 好 的 谢 嗯 哦 你""".split()  # noqa: SIM905
)
_FRAMING = frozenset(
    """am user user's that's noted note understood remember recall keep mind know said told mentioned earlier
    before""".split()  # noqa: SIM905
)
_YES_OR_NO = frozenset({"yes", "yeah", "yep", "yup", "no", "nope"})
_SMALL_WORD_AS_NAME = regex.compile(r"(?<=\p{Ll} )(?:US|IT|WHO|Will)\b")


def is_filler(text: str) -> bool:
    if _SMALL_WORD_AS_NAME.search(text):
        return False
    said = [word for word in words(spelled_out(text)) if any(map(str.isalnum, word))]
    acknowledges = any(word in _FILLER or word in _FRAMING for word in said)
    return not said or (acknowledges and all(word in _FILLER or _is_small(word) for word in said))


def is_question(text: str) -> bool:
    return text.rstrip().endswith(QUESTION_MARKS)


def is_yes_or_no(text: str) -> bool:
    return not _YES_OR_NO.isdisjoint(words(text)[:1])


class Known:
    """Statements that an assistant may be repeating. A question states nothing, so its answer is never an echo."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._by_word: defaultdict[tuple[str, bool], set[str]] = defaultdict(set)
        """The cores that hold a word, and are or are not negated."""
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        for core in {_core(sentence) for sentence in set(sentences(text)) if not is_question(sentence)}:
            negated = _is_negated(core)
            for word in core.split():
                self._by_word[word, negated].add(core)

    def holds(self, sentence: str) -> bool:
        core = _core(sentence)
        negated = _is_negated(core)
        fewest = min((self._by_word[word, negated] for word in core.split()), key=len, default=set[str]())
        return core in fewest or any(core in known for known in fewest)


def is_echo(text: str, *known: Known) -> bool:
    return all(is_filler(sentence) or any(k.holds(sentence) for k in known) for sentence in set(sentences(text)))


def _core(sentence: str) -> str:
    """Its words without pronouns and framing, which change when a thing is said back."""
    kept = [word for word in words(spelled_out(sentence)) if not _is_small(word)]
    while kept and kept[0] in _FILLER and kept[0] not in NEGATIONS:
        del kept[0]
    return f" {' '.join(kept)} "


def _is_negated(core: str) -> bool:
    return not NEGATIONS.isdisjoint(core.split())


def _is_small(word: str) -> bool:
    return word in STOP_WORDS or word in _FRAMING
