"""An operation or stage asks for what it needs by the names of its keyword-only parameters, and gets no more."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import TypeVar

T = TypeVar("T")

Provide = Callable[[str], object]


@cache
def needs(function: Callable[..., object]) -> tuple[str, ...]:
    parameters = inspect.signature(function).parameters.values()
    return tuple(parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY)


def call(function: Callable[..., T], subject: object, given: Mapping[str, object], provide: Provide) -> T:
    """`given` holds what belongs to this call, and `provide` what belongs to the process."""
    return function(subject, **{name: given[name] if name in given else provide(name) for name in needs(function)})
