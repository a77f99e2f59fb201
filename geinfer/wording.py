"""Wording that many messages share: rounded numbers, counts, and the name that was meant."""

import math
from collections.abc import Callable, Collection
from difflib import get_close_matches

_FALLBACK_DIGITS = 4
_MOST_FIXED_DECIMALS = 9


def rounder(point: float, low: float, high: float, digits: int = 2) -> Callable[[float], str]:
    """A formatter that keeps `digits` significant digits of the interval's shorter reach."""
    reaches = [abs(end - point) for end in (low, high) if math.isfinite(end - point)]
    if not (reaches := [reach for reach in reaches if reach]):
        return plain_number
    decimals = digits - 1 - math.floor(math.log10(min(reaches)))

    def write(number: float) -> str:
        if not math.isfinite(number) or number == 0:
            return plain_number(number)
        if decimals > _MOST_FIXED_DECIMALS or abs(number) >= 1e15:
            kept = decimals + math.floor(math.log10(abs(number)))
            return f"{number:.{min(max(kept, 0), 16)}e}"
        return f"{round(number, decimals):z.{max(decimals, 0)}f}"

    return write


def plain_number(number: float) -> str:
    """A number with no interval to set its precision."""
    return f"{number:z.{_FALLBACK_DIGITS}g}"


def percent(share: float) -> str:
    """A level or share as a percentage, such as ``95%`` or ``99.5%``."""
    return f"{100 * share:.6g}%"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun, such as ``1 row`` or ``1,200 rows``."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def nearest(name: str, choices: Collection[str], cutoff: float = 0.6) -> str | None:
    """The only choice that `name` abbreviates, or else the one that is most like it."""
    longer = [choice for choice in choices if choice.startswith(name)]
    found = longer if len(longer) == 1 else get_close_matches(name, choices, n=1, cutoff=cutoff)
    return found[0] if found else None


def did_you_mean(name: str, choices: Collection[str], cutoff: float = 0.6) -> str:
    """A sentence, with a leading space, that suggests a choice; empty if none is near."""
    found = nearest(name, choices, cutoff)
    return "" if found is None else f" Did you mean {found!r}?"
