"""Columns of dates and times. Day and month are told apart by the data or the caller."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from geinfer.io.cells import Cells, cast_or_none, first_values, text_column
from geinfer.io.context import AmbiguityError, quoted
from geinfer.io.options import ReadOptions, option

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
# Abbreviations with several meanings, such as CST, IST and BST, are left out.
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2}
_ZONE_HOURS |= {"eest": 3, "jst": 9, "est": -5, "edt": -4, "mdt": -6, "pst": -8, "pdt": -7}
_STAMP = re.compile(
    r"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?
    (?P<a>\d{4}|\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?(?P<gap>[-/]|\.\s?|\s)
    (?P<b>\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/]|[.,]\s?|\s)
    (?P<c>\d{4}|\d\d?)
    (?:(?:t|:|,?\s+(?:at\s+)?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d{1,9}))?)?
       \s*(?P<half>[ap]m)?
       \s*(?P<zone>[a-z]{1,5})?\s*(?P<offset>[-+]\d\d?(?::?\d\d)?)?)?""",
    re.VERBOSE | re.ASCII,
)
_MONTH = "|".join(_MONTHS)
# Layouts that are dates only to a caller who says so. Each becomes one that `_STAMP` matches.
_LOOSE_LAYOUTS = {
    r"(\d{4})[-/](\d\d?)": r"\1-\2-01",
    rf"({_MONTH})\.?[-/, ]*(\d{{4}})": r"1 \1 \2",
    rf"(\d{{4}})[-/ ]({_MONTH})": r"1 \2 \1",
    rf"(\d\d?)({_MONTH})(\d{{4}}.*)": r"\1 \2 \3",
    r"(\d{4})(\d\d)(\d\d)t(\d\d):?(\d\d):?(\d\d)(.*)": r"\1-\2-\3t\4:\5:\6\7",
    r"(\d{4})(\d\d)(\d\d)t(\d\d):?(\d\d)(z?)": r"\1-\2-\3t\4:\5\6",
    r"(.*\d,?[ t]\d\d?)( ?[ap]m)": r"\1:00\2",
    rf"(?:[a-z]{{3}} )?((?:{_MONTH}) \d\d?) (\d\d?:.*) (\d{{4}})": r"\1 \3 \2",  # C's ctime
    rf"(.*\b(?:{_MONTH}))\.( .*)": r"\1\2",
}
_CENTURY_PIVOT = 69  # as in POSIX strptime


class DateOrderError(AmbiguityError):
    """The dates don't settle the order of day, month and year."""


@dataclass(frozen=True, slots=True)
class _Stamp:
    text: str
    fields: tuple[str, str, str]
    gap: str
    clock: str
    offset: str | None

    @property
    def fixed_order(self) -> str | None:
        """The order that a four-digit year in front, or a month's name, leaves no doubt of."""
        first, second, _ = self.fields
        if first.isalpha():
            return "mdy"
        return "ymd" if len(first) == 4 else "dmy" if second.isalpha() else None

    def day(self, order: str) -> date | None:
        parts = dict(zip(self.fixed_order or order, self.fields, strict=True))
        try:
            year = int(parts["y"])
            if len(parts["y"]) == 2:
                year += 2000 if year < _CENTURY_PIVOT else 1900
            elif len(parts["y"]) != 4:
                return None
            return date(year, _MONTHS.get(parts["m"]) or int(parts["m"]), int(parts["d"]))
        except ValueError:
            return None


def iso_dates(cells: Cells) -> Cells | None:
    """ISO 8601 as programs write it, in UTC if every cell gives an offset."""
    first = first_values(cells)[0].as_py()
    if not re.match(r"\d{4}-\d\d-\d\d", first):
        return None
    for unit in ("us", "ns"):
        for zone in (None, "UTC"):
            if (times := cast_or_none(cells, pa.timestamp(unit, zone))) is not None:
                return times
    return None


def written_dates(cells: Cells, options: ReadOptions) -> tuple[Cells, str | None] | None:
    """Dates in other spellings, with the order that was inferred, if one had to be."""
    if not all(map(_parse, first_values(cells).to_pylist())):
        return None
    distinct = pc.unique(cells).drop_null()
    stamps = [stamp for text in distinct.to_pylist() if (stamp := _parse(text))]
    if len(stamps) < len(distinct):
        return None
    unordered = [stamp for stamp in stamps if stamp.fixed_order is None]
    order = _choose_order(unordered, options) if unordered else "ymd"
    if order is None:
        return None
    days = [stamp.day(order) for stamp in stamps]
    if None in days or (times := _instants(stamps, days, options)) is None:
        return None
    inferred = order if unordered and options.date_order is None else None
    return times.take(pc.index_in(cells, distinct)), inferred


def known_dates(texts: list[str]) -> Cells | None:
    """Text that is known to hold times, so that a month, a quarter or a week is its first day."""
    if (times := iso_dates(text_column(texts))) is not None:
        return times
    found = written_dates(text_column([_in_full(text) for text in texts]), ReadOptions())
    return None if found is None else found[0]


def is_date(text: str) -> bool:
    """Whether `known_dates` can read this in some order of day, month and year."""
    stamp = _parse(_in_full(text))
    return stamp is not None and any(map(stamp.day, ("dmy", "mdy", "ymd")))


def _in_full(text: str) -> str:
    if _parse(text):
        return text
    lower = " ".join(text.lower().split())
    if quarter := re.fullmatch(r"(\d{4})[- ]?q([1-4])", lower):
        return f"{quarter[1]}-{3 * int(quarter[2]) - 2:02}-01"
    if week := re.fullmatch(r"(\d{4})-?w(\d\d)", lower):
        with suppress(ValueError):
            return date.fromisocalendar(int(week[1]), int(week[2]), 1).isoformat()
    for layout, full in _LOOSE_LAYOUTS.items():
        if found := re.fullmatch(layout, lower):
            return found.expand(full)
    return text


def _parse(text: str) -> _Stamp | None:
    found = _STAMP.fullmatch(text.lower().replace("\N{NARROW NO-BREAK SPACE}", " "))
    if found is None:
        return None
    fields = found["a"], found["b"], found["c"]
    if "".join(fields).isdigit() and (
        found["gap"] == " " or (found["gap"] == "." and len("".join(fields)) < 6)
    ):
        return None  # a list of numbers, or a version such as 1.2.10
    hour = int(found["hour"] or 0)
    if found["half"] and hour <= 12:
        hour = hour % 12 + (12 if found["half"] == "pm" else 0)
    clock = f"{hour:02}:{found['minute'] or '00'}:{found['second'] or '00'}"
    if found["part"]:
        clock += f".{found['part']}"
    return _Stamp(text, fields, found["gap"], clock, _offset(found["zone"], found["offset"]))


def _offset(zone: str | None, offset: str | None) -> str | None:
    """+hh:mm; empty if no zone is given; None for an abbreviation that doesn't fix one."""
    if offset:
        digits = offset[1:].replace(":", "")
        hours, minutes = (digits, "00") if len(digits) <= 2 else (digits[:-2], digits[-2:])
        return f"{offset[0]}{int(hours):02}:{minutes}"
    if zone is None:
        return ""
    return f"{_ZONE_HOURS[zone]:+03}:00" if zone in _ZONE_HOURS else None


def _choose_order(stamps: list[_Stamp], options: ReadOptions) -> str | None:
    """The one order that fits every date; None if some cell is no date in any order."""
    misfits = {
        order: [stamp.text for stamp in stamps if stamp.day(order) is None]
        for order in ("dmy", "mdy", "ymd")
    }
    if set.intersection(*map(set, misfits.values())):
        return None
    if (given := options.date_order) is not None:
        if misfits[given]:
            raise AmbiguityError(
                misfits[given][0], f"is not a date under {option('date_order', given)}."
            )
        return given

    fitting = [order for order, texts in misfits.items() if not texts]
    if not fitting:
        raise DateOrderError(
            misfits["dmy"][0],
            f"can't have the day first, and {quoted(misfits['mdy'][0])} can't have the month "
            "first. Write every date in one order, best as 2024-01-31.",
        )
    if len(fitting) > 1 and "ymd" in fitting and not _year_may_lead(stamps):
        fitting.remove("ymd")
    for stamp in stamps if len(fitting) > 1 else ():
        if len({stamp.day(order) for order in fitting}) > 1:
            readings = " or ".join(f"{stamp.day(order):%d %B %Y}" for order in fitting)
            choices = " or ".join(option("date_order", order) for order in fitting)
            raise DateOrderError(
                stamp.text, f"is an ambiguous date: it could be {readings}. Pass {choices}."
            )
    return fitting[0]


def _year_may_lead(stamps: list[_Stamp]) -> bool:
    """Whether 24/01/15 may be in 2024: it has dashes, or the dates lie closer together so."""
    firsts, lasts = ({stamp.fields[end] for stamp in stamps} for end in (0, 2))
    spans = {}
    for order in ("ymd", "dmy"):
        days = [day for stamp in stamps if (day := stamp.day(order))]
        spans[order] = (max(days) - min(days)).days if days else 0
    return stamps[0].gap == "-" or len(firsts) < len(lasts) or spans["ymd"] < spans["dmy"]


def _instants(stamps: list[_Stamp], days: list[Any], options: ReadOptions) -> Cells | None:
    local = [f"{day}T{stamp.clock}" for stamp, day in zip(stamps, days, strict=True)]
    if all(stamp.offset == "" for stamp in stamps):
        return iso_dates(text_column(local))
    zoned = [bool(stamp.offset) for stamp in stamps]
    written = [text + (stamp.offset or "Z") for stamp, text in zip(stamps, local, strict=True)]
    times = iso_dates(text_column(written))
    if times is None or all(zoned):
        return times
    if options.timezone is None:
        raise AmbiguityError(
            stamps[zoned.index(False)].text,
            "has no clear time zone, so it can't be ordered among times that have one. Name its "
            f"zone, as in {option('timezone', 'UTC')}.",
        )
    naive = pc.if_else(pa.array(zoned), None, times.cast(pa.timestamp(times.type.unit)))
    return pc.coalesce(in_zone(naive, options.timezone), times)


def in_zone(times: Cells, zone: str) -> Cells:
    """Wall-clock times in `zone`, as UTC."""
    try:
        return pc.assume_timezone(times, zone).cast(pa.timestamp(times.type.unit, "UTC"))
    except pa.ArrowInvalid as error:
        reason = str(error).splitlines()[0]
        raise AmbiguityError(
            None, f"{reason} Write the times with their offsets from UTC."
        ) from None
