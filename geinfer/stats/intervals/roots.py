"""Inverting a test. Importing scipy.optimize for this would slow the start of every command."""

from collections.abc import Callable

_HALVINGS = 60


def crossing(rejects: Callable[[float], bool], inside: float, outside: float) -> float:
    """Where a test starts to reject, between a value that it accepts and the end of the range."""
    if not rejects(outside):
        return outside
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        if middle in (inside, outside):
            break
        inside, outside = (inside, middle) if rejects(middle) else (middle, outside)
    return outside
