"""Logging a bug without the user text that its message may quote."""

import traceback


def describe_fault(error: BaseException) -> str:
    """The exception's type and stack, and those of its causes."""
    stack = "".join(traceback.format_tb(error.__traceback__))
    cause = f"caused by {describe_fault(error.__cause__)}" if error.__cause__ else ""
    return f"{type(error).__module__}.{type(error).__qualname__}\n{stack}{cause}"
