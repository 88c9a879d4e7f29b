"""Cutting a message into passages short enough for an embedding model to read whole."""

from collections.abc import Iterator

import regex

from dreamstore.core.words import sentences

WHOLE_BYTES = 1000
PASSAGE_BYTES = 600

_LIST_NUMBER = regex.compile(r"\s*\d{1,3}\. ")


def passages(content: str) -> list[str]:
    if _size(content) <= WHOLE_BYTES:
        return [content.strip()]
    packed = [""]
    for piece in _pieces(content):
        if packed[-1].strip() and _size(packed[-1] + piece) > PASSAGE_BYTES:
            packed.append("")
        packed[-1] = (packed[-1] + piece).lstrip()
    return [passage.strip() for passage in packed if passage.strip()]


def _pieces(content: str) -> Iterator[str]:
    """Sentences. One that is too long is cut at a space if it has one, and between characters if not."""
    for sentence in _items(content):
        start = 0
        while start < len(sentence):
            piece = sentence[start : start + PASSAGE_BYTES].encode()[:PASSAGE_BYTES].decode(errors="ignore")
            if start + len(piece) < len(sentence) and (space := piece.rfind(" ")) > len(piece) // 2:
                piece = piece[: space + 1]
            yield piece
            start += len(piece)


def _items(content: str) -> Iterator[str]:
    """Sentences, each with the number that it has in a list."""
    number = ""
    for sentence in sentences(content):
        if not number and _LIST_NUMBER.fullmatch(sentence):
            number = sentence
        else:
            yield number + sentence
            number = ""
    yield number


def _size(text: str) -> int:
    return len(text.encode())
