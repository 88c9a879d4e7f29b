"""Text as words and search terms, in any script. Stored indexes depend on `terms`: a change needs a reindex."""

import re
import threading
import unicodedata
from functools import lru_cache

import regex
import Stemmer

MAX_TERM_LENGTH = 64
MAX_QUERY_TERMS = 64
QUESTION_MARKS = ("?", "？", "؟")

# Scripts that put no space between words, and Hangul, which joins particles to them.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]"
_WORD = regex.compile(
    rf"(?V1)([{_UNSPACED}--\p{{P}}]+)|({_LETTER}+(?:'{_LETTER}+)*(?:\+\+|#(?!\w))?|\p{{So}})",
)
_ASCII_WORD = re.compile(r"()([a-z0-9]+(?:'[a-z0-9]+)*(?:\+\+|#(?!\w))?)")
"""What `_WORD` comes to for folded ASCII text, on which it is several times slower."""
_OPTIONAL_MARKS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}])\p{Mn}+")
_SENTENCE_END = regex.compile(r"(?<=[.!?…؟।][\"'”’)\]]?\s|[。！？\n])")

STOP_WORDS = frozenset(
    """a about an and any are as at be been being but by can could did do does for from had has have he her hers him
    his how i i'm i've if in into is it it's its me my of on or our she should so some than that the their them then
    there these they this those to us was we were what what's when where which who whom whose why will with would you
    your""".split()  # noqa: SIM905
)

_stemmer = Stemmer.Stemmer("english", maxCacheSize=0)
_stemmer_lock = threading.Lock()


def fold(text: str) -> str:
    """Remove the differences of case, width and apostrophe, which carry no meaning."""
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def words(text: str) -> list[str]:
    """Folded words, in order. Each character of an unspaced script counts as one."""
    return [word for run, spaced in _split(text) for word in (run or (spaced,))]


def terms(text: str) -> list[str]:
    return _terms(text, frozenset())


def content_terms(text: str) -> list[str]:
    return _terms(text, STOP_WORDS)


def query_terms(text: str) -> list[str]:
    return list(dict.fromkeys(content_terms(text) or terms(text)))[:MAX_QUERY_TERMS]


def sentences(text: str) -> list[str]:
    """Pieces that join back into the text."""
    return [piece for piece in _SENTENCE_END.split(text) if piece]


def _split(text: str) -> list[tuple[str, str]]:
    """Each is either a run of an unspaced script or a word."""
    folded = fold(text)
    return _ASCII_WORD.findall(folded) if folded.isascii() else _WORD.findall(folded)


def _terms(text: str, ignored: frozenset[str]) -> list[str]:
    found: list[str] = []
    for run, spaced in _split(text):
        if run:
            found += [run[start : start + size] for size in (2, 1) for start in range(len(run) - size + 1)]
        elif spaced not in ignored:
            found.append(_stem(spaced[:MAX_TERM_LENGTH]))
    return found


@lru_cache(maxsize=65_536)
def _stem(word: str) -> str:
    bare = unicodedata.normalize("NFC", _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", word)))
    with _stemmer_lock:
        return str(_stemmer.stemWord(bare))
