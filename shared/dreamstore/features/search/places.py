"""Where a memory stands in its conversation, which its ref tells without a read."""

from dreamstore.storage.keys import END, join

Place = tuple[str, int]
"""What all the refs of one scope start with, and the memory's number."""

DISTANCES = (-2, -1, 1, 2)


def place_of(ref: str) -> Place:
    scope, _, number = ref[:-1].rpartition(END)
    return scope, int(number, 16)


def neighbours(ref: str) -> list[str]:
    """There may be no such memories."""
    scope, number = place_of(ref)
    return [scope + END + join(number + distance) for distance in DISTANCES if number + distance >= 0]
