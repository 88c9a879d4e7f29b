"""Memories as Markdown files: an index, and a file per topic. Stored text never becomes markup or a directory."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import regex

from dreamstore.core.words import STOP_WORDS, fold
from dreamstore.features.files.limits import MAX_CONTENT_BYTES
from dreamstore.features.memories.facts import Fact
from dreamstore.features.memories.rows import Memory

INDEX = "/index.md"
GENERAL = "general"
MAX_TOPICS = 100

_LEGEND = (
    "Each file has a line per memory, oldest first, dated by when it happened or else by when it was said."
    ' Unless a line names its speaker, "I" is the user. These files are read-only.'
)
_MAX_SLUG_LENGTH = 48
_HEADING_BYTES = 1000
_SUBJECTS = 8
_MAX_SUBJECT_BYTES = 32
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
# What opens inline markup. An underscore inside a word, and an ampersand that starts no entity, do not.
_MARKUP = re.compile(r"[\\`*\[\]<~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")


@dataclass(frozen=True, slots=True)
class Sheet:
    path: str
    text: str
    memories: Sequence[Memory]


def render(memories: Sequence[Memory], *, complete: bool) -> list[Sheet]:
    """In the order of their paths. With no memories there are no files."""
    sheets = [sheet for name, own in _by_topic(memories).items() for sheet in _topic_sheets(name, own)]
    sheets.sort(key=lambda sheet: sheet.path)
    return [Sheet(INDEX, _index(sheets, complete), memories), *sheets] if sheets else []


def literal(text: str) -> str:
    """Text for the middle of a line. Being one line, it can start no block."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def spoken(fact: Fact) -> str:
    """A bare "I" is the user. Everyone else is named, the assistant and its tools too."""
    unnamed = fact.speaker in ("", "user") or fact.text.startswith(f"{fact.speaker} ")
    return fact.text if unnamed else f"{fact.speaker}: {fact.text}"


def slug(topic: str) -> str:
    name = "-".join(_WORD.findall(fold(topic)))[:_MAX_SLUG_LENGTH].strip("-")
    return unicodedata.normalize("NFC", name) or GENERAL


def _by_topic(memories: Sequence[Memory]) -> dict[str, list[Memory]]:
    """The smallest topics join the general one, so that the index stays short enough to read."""
    names = [slug(memory.fact.topic) for memory in memories]
    kept = dict(Counter(sorted(names)).most_common(MAX_TOPICS))
    topics = defaultdict(list)
    for name, memory in zip(names, memories, strict=True):
        topics[name if name in kept else GENERAL].append(memory)
    return topics


def _topic_sheets(name: str, memories: list[Memory]) -> Iterator[Sheet]:
    for number, part in enumerate(_parts(sorted(memories, key=lambda memory: (memory.at_ms, memory.number))), 1):
        suffix, continued = (f".{number}", f", part {number}") if number > 1 else ("", "")
        heading = f"# {name.replace('-', ' ').capitalize()}{continued}\n\n"
        yield Sheet(f"/topics/{name}{suffix}.md", heading + "".join(map(_line, part)), part)


def _parts(memories: list[Memory]) -> Iterator[list[Memory]]:
    part: list[Memory] = []
    size = _HEADING_BYTES
    for memory in memories:
        added = len(_line(memory).encode())
        if part and size + added > MAX_CONTENT_BYTES:
            yield part
            part, size = [], _HEADING_BYTES
        part.append(memory)
        size += added
    yield part


def _line(memory: Memory) -> str:
    """A text that says "yesterday" needs the day of its telling, or a reader would count back from the wrong one."""
    fact, when = memory.fact, memory.fact.effective
    told = (when.anchor or {}).get("reference_date", when.bucket)
    aside = f"said on {told}; " if told != when.bucket and fold(when.expression) in fold(fact.text) else ""
    return f"- {when.bucket}: {literal(spoken(fact))} ({aside}id: {memory.id})\n"


def _index(sheets: Sequence[Sheet], complete: bool) -> str:
    total = sum(len(sheet.memories) for sheet in sheets)
    lines = ["# Memories", "", f"{_counted(total)}, by topic. {_LEGEND}", ""]
    if not complete:
        lines += ["These are the newest only. SearchMemories and ListMemories reach the older ones too.", ""]
    for sheet in sheets:
        days = dict.fromkeys(memory.fact.effective.bucket for memory in (sheet.memories[0], sheet.memories[-1]))
        about = ", ".join(_subjects(sheet.memories))
        lines.append(f"- [{sheet.path}]({sheet.path}): {_counted(len(sheet.memories))}, {' to '.join(days)}. {about}")
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _subjects(memories: Sequence[Memory]) -> list[str]:
    """The commonest, for a reader who must choose a file. Among equals, each memory gets a turn, newest first."""
    turns = zip_longest(*(_about(memory.fact) for memory in reversed(memories)))
    counts = Counter(filter(None, chain.from_iterable(turns)))
    return [literal(subject) for subject, _ in counts.most_common(_SUBJECTS)]


def _about(fact: Fact) -> list[str]:
    """Its entities and keywords or, if it has none, its longest words."""
    subjects = [*fact.entities, *fact.keywords]
    if not subjects:
        text = fold(fact.text[:500]).replace(fold(fact.effective.expression), "")
        words = (word for word in _WORD.findall(text) if len(word) > 2 and not word.isdigit())
        subjects = sorted((word for word in words if word not in STOP_WORDS), key=len, reverse=True)
    return [subject for subject in dict.fromkeys(subjects) if len(subject.encode()) <= _MAX_SUBJECT_BYTES][:_SUBJECTS]


def _counted(number: int) -> str:
    return f"{number} {'memory' if number == 1 else 'memories'}"
