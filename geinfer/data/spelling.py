"""When two ways of writing an id, a class or a group are the same value."""

import datetime as dt
import re
import unicodedata
from collections.abc import Hashable
from decimal import Decimal

import numpy as np
import pandas as pd

# Bounded, because Python refuses to convert very long digit strings.
_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,300}(?:\.[0-9]{0,300})?|\.[0-9]{1,300})")
_PLAIN_WHOLE = re.compile(r"(-?[1-9][0-9]{0,299}|0)(?:\.0)?")
_NUMBER_START = frozenset("0123456789+-.")
_TRUTH = {"true": 1, "false": 0}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff"))


def exact(value: Hashable) -> Hashable:
    """A key that is equal for values that are certainly one: 1, 1.0, True, "1" and "1.0".

    Text counts as a number only if that is how the number prints, so "007" and "1.10" stay text.
    """
    if isinstance(value, str):
        return _exact_text(value) if value[:1] in _NUMBER_START else value
    if isinstance(value, dt.date | np.datetime64):
        moment = pd.Timestamp(value)
        moment = moment.tz_convert("UTC") if moment.tzinfo else moment
        return str(moment).removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return exact(value.decode(errors="backslashreplace"))
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    return value.item() if isinstance(value, np.generic) else value


def loose(key: Hashable, *, fold_case: bool = True) -> Hashable:
    """A key that is also equal across spacing, Unicode form, padding zeros and, if asked, case."""
    if not isinstance(key, str):
        return key
    text = tidied(key)
    if text[:1] in _NUMBER_START and _NUMBER.fullmatch(text):
        return exact(Decimal(text))
    lowered = text.casefold()
    return _TRUTH.get(lowered, lowered if fold_case else text)


def tidied(text: str) -> str:
    """Text with one Unicode form and single spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    return " ".join(text.split())


def folded(text: str) -> str:
    """Tidied text in one case."""
    return tidied(text).casefold()


def letters_only(text: str) -> str:
    """Folded text without its punctuation, spaces and accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text))).casefold()


def order(key: Hashable) -> tuple[int, float, str]:
    """Sorts exact keys of any types: numbers by size, then the rest as text."""
    return (0, key, "") if isinstance(key, int | float) else (1, 0, str(key))


def _exact_text(text: str) -> Hashable:
    if whole := _PLAIN_WHOLE.fullmatch(text):
        return int(whole[1])
    if _NUMBER.fullmatch(text) and repr(float(text)) == text:
        return float(text)
    return text
