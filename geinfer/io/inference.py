"""What each column holds: numbers, truth values, dates, or words."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geinfer.io import dates
from geinfer.io.cells import (
    MISSING_WORDS,
    SHEET_ERRORS,
    THREADS_FROM_ROWS,
    Cells,
    RawColumns,
    all_match,
    any_match,
    blanked,
    cast_or_none,
    first_values,
    is_text,
    may_hold,
    raw_chunks,
    text_column,
    trimmed,
)
from geinfer.io.context import AmbiguityError, Context, listed, quoted
from geinfer.io.options import ReadOptions, option

_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_MARK_NAMES = {".": "point", ",": "comma"}
# Every number, date and truth value has one of these, so a cell without any marks words.
_MAY_BE_VALUE = r"(?i)\pN|true|false|inf"
_EXACT_BELOW = 2.0**53
_CURRENCIES = "$€£¥₹"
_GAPS = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_GROUPERS = _GAPS + "'\N{RIGHT SINGLE QUOTATION MARK}"
_FULL_WIDTH = "\N{FULLWIDTH DIGIT ZERO}-\N{FULLWIDTH DIGIT NINE}"
_SIGNS = "-+\N{MINUS SIGN}\N{FULLWIDTH PERCENT SIGN}-\N{FULLWIDTH FULL STOP}"
_NUMERIC_CHARACTERS = (
    rf"(?i)[{_SIGNS}\d.,()%e{_CURRENCIES}{_GROUPERS}{_FULL_WIDTH}]+|[-+]?inf(inity)?"
)

EITHER_MARK = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
"""A number whose mark could be decimal or could group thousands."""
MEASUREMENT = r"^-?(0|[1-9]\d*)\.\d{4}\d*[1-9]"
"""A long fraction. No code, id or grouped number has one, so its column needs no checks."""
_NUMBER_TYPES = {bool, int, float}
Result = TypeVar("Result")


@dataclass(frozen=True)
class Typed:
    cells: Cells
    decisions: tuple[str, ...] = ()
    """Phrases that follow a column's name in a note."""


@dataclass(frozen=True)
class BareNumbers:
    """Numbers without their signs of unit, and how they were written, for the notes."""

    cells: Cells
    percent: bool
    styles: tuple[str, ...]


class ColumnReader:
    """Types the columns of one table, whose other columns may settle a decimal mark."""

    def __init__(self, options: ReadOptions, columns: Sequence[Cells], sep: str | None) -> None:
        self._options = options
        self._columns = columns
        self._sep = sep

    def typed(self, cells: Cells) -> Typed:
        """The column in the type that fits every cell. Raises `AmbiguityError` if two do."""
        if not is_text(cells) or cells.null_count == len(cells):
            return Typed(cells.cast(pa.float64()))
        plain = plain_numbers(cells)
        if plain is not None and not self._may_be_grouped(cells, plain):
            return Typed(plain)
        if (times := dates.iso_dates(cells)) is not None:
            return Typed(times)
        probe = _without_missing_words(first_values(cells))[0]
        if pc.all(pc.match_substring_regex(probe, _MAY_BE_VALUE), min_count=0).as_py():
            values, words = _without_missing_words(cells)
            if values.null_count < len(values) and (found := self._values(values)) is not None:
                if not words:
                    return found
                if not _are_classes(words, found.cells):
                    spelled = ", ".join(map(repr, words))
                    return Typed(found.cells, (*found.decisions, f"{spelled} as missing"))
        return _words(cells)

    def _may_be_grouped(self, cells: Cells, plain: Cells) -> bool:
        """Whether the points in 1.234 and 12.500 might mark thousands."""
        return (
            pa.types.is_floating(plain.type)
            and all_match(cells, rf"{EITHER_MARK}|[-+]?\d+|(?i:nan)")
            and any_match(cells, r"\.")
        )

    def _values(self, cells: Cells) -> Typed | None:
        if all_match(cells, "(?i)true|false"):
            return Typed(pc.equal(pc.utf8_lower(cells), "true"))
        if (found := self._numbers(cells)) is not None:
            return found
        if (times := dates.iso_dates(cells)) is not None:
            return Typed(times)
        if (written := dates.written_dates(cells, self._options)) is None:
            return None
        times, order = written
        return Typed(times, (f"dates with the {_ORDER_NAMES[order]}",) if order else ())

    def _numbers(self, cells: Cells) -> Typed | None:
        plain = plain_numbers(cells)
        if plain is not None and not self._may_be_grouped(cells, plain):
            return Typed(plain)
        if (bare := strip_symbols(cells)) is None:
            return None
        readings = _readings(bare)
        if not readings:
            return None
        mark = next(iter(readings))
        if len(readings) == 2 and not readings["."].equals(readings[","]):
            mark = self._choose_mark(cells, bare.cells, readings)
        decisions = bare.styles
        if any_match(bare.cells, "," if mark == "." else "[.,]"):
            decisions += (f"numbers whose decimal mark is a {_MARK_NAMES[mark]}",)
        return Typed(readings[mark], decisions)

    def _choose_mark(self, cells: Cells, bare: Cells, readings: dict[str, Cells]) -> str:
        if self._options.decimal is not None:
            return self._options.decimal
        # Outside the semicolon dialect, 1.234 is a decimal unless the file suggests otherwise.
        pointed = self._sep != ";" and not any_match(bare, ",")
        if pointed and "," not in self._marks_elsewhere:
            return "."
        if len(self._marks_elsewhere) == 1 and not pointed:
            return next(iter(self._marks_elsewhere))
        row = pc.index(pc.match_substring_regex(bare, "[.,]"), True).as_py()
        meanings = " or ".join(
            f"{option('decimal', mark)} to read it as {reading[row].as_py()}"
            for mark, reading in readings.items()
        )
        raise AmbiguityError(
            cells[row].as_py(),
            f"is ambiguous: its mark may be decimal or may separate thousands. Pass {meanings}.",
        )

    @cached_property
    def _marks_elsewhere(self) -> set[str]:
        """The decimal marks of the columns that can be read in only one way."""
        marks = set()
        for column in self._columns:
            sample = column.slice(0, 10_000).cast(pa.string())
            bare = strip_symbols(_without_missing_words(sample)[0])
            readings = {} if bare is None else _readings(bare)
            if len(readings) == 1:
                marks |= {
                    mark for mark, read in readings.items() if pa.types.is_floating(read.type)
                }
        return marks


def _readings(bare: BareNumbers) -> dict[str, Cells]:
    return {mark: read for mark in ".," if (read := with_mark(bare, mark)) is not None}


def _without_missing_words(cells: Cells) -> tuple[Cells, list[str]]:
    """The trimmed cells with NA and its like made null, and the words that were found."""
    cells = trimmed(cells)
    missing = pc.is_in(pc.ascii_lower(cells), pa.array(sorted(MISSING_WORDS)))
    return blanked(cells, missing), sorted(pc.unique(cells.filter(missing)).to_pylist())


def _are_classes(words: list[str], values: Cells) -> bool:
    """No program writes a gap both as NA and as None, so beside whole numbers they are classes."""
    return {"NA", "None"} <= set(words) and bool(pa.types.is_integer(values.type))


def _words(cells: Cells) -> Typed:
    """Text as it is, except for cells that hold only spaces or a spreadsheet's error."""
    if may_hold(cells, " "):
        cells = blanked(cells, pc.ascii_is_space(cells))
    if not may_hold(cells, "#"):
        return Typed(cells)
    errors = pc.is_in(cells, pa.array(SHEET_ERRORS))
    decisions = ("spreadsheet errors as missing",) if pc.any(errors).as_py() else ()
    return Typed(blanked(cells, errors), decisions)


def plain_numbers(cells: Cells) -> Cells | None:
    """Integers or floats as programs write them; None if that would lose anything."""
    for kind in (pa.int64(), pa.uint64()):
        if (integers := cast_or_none(cells, kind)) is not None:
            return None if _has_leading_zeros(cells) else integers
    floats = cast_or_none(cells, pa.float64())
    if floats is None:
        return None
    if any_match(first_values(cells), MEASUREMENT):
        return floats
    if _has_leading_zeros(cells):
        return None
    low, high = (end.as_py() for end in pc.min_max(floats).values())
    if max(-low, high) >= _EXACT_BELOW and _loses_digits(cells, floats):
        return None
    if all_match(cells, r"[-+]?\d+"):
        return plain_numbers(pc.utf8_ltrim(cells, "+"))
    return floats


def _has_leading_zeros(cells: Cells) -> bool:
    """Whether any is like 007 or 0x1F: a code, which its number would not tell from 7 or 31."""
    for data, ends in raw_chunks(cells):
        if ends[-1] - ends[0] == len(ends) - 1 and not cells.null_count:
            continue  # one digit each
        if not len(data):
            continue
        zeros = np.flatnonzero(data.take(ends[:-1], mode="clip") == ord("0"))
        starts = ends[zeros]
        seconds = data[starts[ends[1:][zeros] - starts > 1] + 1]
        if ((seconds != ord(".")) & (seconds != ord("e")) & (seconds != ord("E"))).any():
            return True
    return False


def _loses_digits(cells: Cells, floats: Cells) -> bool:
    """Whether these are long ids, or hashes like 12e456, rather than large measurements."""
    if any_match(cells.filter(pc.is_inf(floats)), r"\d") or all_match(cells, r"[-+]?\d+"):
        return True
    if not all_match(cells, r"[-+]?\d+(\.0*)?"):
        return False
    large = cells.filter(pc.greater_equal(pc.abs(floats), _EXACT_BELOW)).to_pylist()
    return any(int(text.partition(".")[0]) != float(text) for text in large)


def strip_symbols(cells: Cells) -> BareNumbers | None:
    """Take off currency and percent signs and write each minus in front; None for words."""
    if not all_match(cells, _NUMERIC_CHARACTERS):
        return None
    styles = []
    if any_match(cells, f"[{_FULL_WIDTH}]"):
        cells = pc.utf8_normalize(cells, "NFKC")
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")

    currencies = [sign for sign in _CURRENCIES if pc.any(pc.match_substring(cells, sign)).as_py()]
    if len(currencies) > 1:
        return None
    if currencies:
        sign = f"[{_GAPS}]*[{currencies[0]}][{_GAPS}]*"
        cells = pc.replace_substring_regex(cells, rf"^([-+(]?){sign}|{sign}(\)?)$", r"\1\2")
        styles.append(f"amounts in {currencies[0]}")

    # (1), (2), (3) with nothing else are the names of choices.
    if any_match(cells, r"^\(.+\)$|\d-$") and not all_match(cells, r"\(\d\)|\d-"):
        cells = pc.replace_substring_regex(cells, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
        styles.append("a number as negative where it is bracketed or followed by a minus")

    percent = any_match(cells, "%")
    if percent:
        # A bare 5 among percentages could be 5% or 500%.
        if not all_match(cells, r"[^eE%]*\d[^eE%]*%|0([.,]0*)?"):
            return None
        cells = pc.utf8_rtrim(cells, "%" + _GAPS)
        styles.append("percentages (50% is 0.5)")
    return BareNumbers(cells, percent, tuple(styles))


def with_mark(numbers: BareNumbers, decimal: str) -> Cells | None:
    """The numbers if `decimal` is the decimal mark; None if any cell rules that out."""
    other = "," if decimal == "." else "."
    grouper = f"[{other}{_GROUPERS}]"
    whole = rf"\d+|[1-9]\d{{0,2}}({grouper}\d{{3}})+"
    if decimal == ".":
        whole += r"|[1-9]\d?(,\d\d)+,\d{3}"  # lakhs and crores
    number = rf"(?i)[-+]?((({whole})([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|inf(inity)?)"
    if not all_match(numbers.cells, number):
        return None
    cells = pc.replace_substring_regex(numbers.cells, grouper, "")
    cells = pc.replace_substring(cells, ",", ".")
    if numbers.percent:
        # Moving the exponent gives the float nearest to the decimal; dividing by 100 may not.
        return cast_or_none(pc.binary_join_element_wise(cells, "e-2", ""), pa.float64())
    return plain_numbers(cells)


def as_text(value: Any) -> str | None:
    """A value as a CSV file would hold it."""
    if isinstance(value, str):
        # Model output is often cut in the middle of a surrogate pair, which UTF-8 can't hold.
        return (
            value if value.isascii() else value.encode(errors="backslashreplace").decode()
        ) or None
    if value is None or value != value:
        return None
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)


def texts(values: Sequence[Any]) -> Cells:
    return text_column([as_text(value) for value in values])


def strings_among(values: Sequence[Any]) -> Cells:
    """The cells that were stored as text, with null for the rest."""
    return text_column([as_text(value) if isinstance(value, str) else None for value in values])


def typed_values(values: Sequence[Any], strings: Cells, inference: ColumnReader) -> Typed:
    """One type for the column. Stored numbers keep their values whatever the text beside them."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, dict}:
        return Typed(np.fromiter(values, object, len(values)))
    if kinds <= {str}:
        return inference.typed(strings)
    if kinds <= _NUMBER_TYPES:
        return Typed(_stored_numbers(values, kinds))
    if kinds - {str} <= _NUMBER_TYPES and (mixed := _mixed_numbers(values, strings, inference)):
        return mixed
    typed = inference.typed(texts(values))
    if datetime.datetime in kinds and any("first" in each for each in typed.decisions):
        _refuse_half_converted(values)
    return typed


def _stored_numbers(values: Sequence[Any], kinds: set[type]) -> Cells:
    if kinds == {bool}:
        return pa.chunked_array([pa.array(values, pa.bool_())])
    if bool in kinds:
        values = [int(value) if isinstance(value, bool) else value for value in values]
    if float in kinds:
        floats = [value for value in values if isinstance(value, float) and value == value]
        long_ids = any(type(value) is int and abs(value) > _EXACT_BELOW for value in values)
        if long_ids and all(value.is_integer() for value in floats):
            values = [None if value is None or value != value else int(value) for value in values]
        else:
            return _floats(values)
    for kind in (pa.int64(), pa.uint64()):
        try:
            return pa.chunked_array([pa.array(values, kind)])
        except (OverflowError, pa.ArrowInvalid):
            continue
    return texts(values)


def _floats(values: Sequence[Any]) -> Cells:
    try:
        return pa.chunked_array([np.array(values, np.float64)])
    except OverflowError:
        return texts(values)


def _mixed_numbers(values: Sequence[Any], strings: Cells, inference: ColumnReader) -> Typed | None:
    """Numbers of which some were stored as text; None if the text is not numbers."""
    words = sorted(strings.unique().drop_null().to_pylist())
    if all(word.strip().lower() in MISSING_WORDS for word in words):
        decisions = (f"{', '.join(map(repr, words))} as missing",) if words else ()
        parsed = Typed(pa.nulls(len(values), pa.float64()), decisions)
    else:
        parsed = inference.typed(strings)
    merged = [
        read if isinstance(value, str) else value
        for value, read in zip(values, parsed.cells.to_pylist(), strict=True)
    ]
    kinds = set(map(type, merged)) - {type(None)}
    return (
        Typed(_stored_numbers(merged, kinds), parsed.decisions) if kinds <= _NUMBER_TYPES else None
    )


def _refuse_half_converted(values: Sequence[Any]) -> None:
    """A spreadsheet in another locale converts 01/02 the wrong way round and leaves 13/02 text."""
    if all(value.day <= 12 for value in values if isinstance(value, datetime.datetime)):
        raise AmbiguityError(
            next(value for value in values if isinstance(value, str) and value),
            "is text among dates, so the spreadsheet may have swapped day and month in the "
            "others. Import them again, or pass date_order (--date-order) if they are right.",
        )


def typed_columns(context: Context, table: RawColumns) -> dict[str, Cells]:
    """Each column in its type. One with two readings stays text, and its error is recorded."""
    strings = [strings_among(each) if isinstance(each, list) else each for each in table.columns]
    inference = ColumnReader(context.options, strings, table.sep)

    def convert(index: int) -> Typed | AmbiguityError:
        column = table.columns[index]
        alone = len(strings) == 1 and bool(context.options.verbatim)
        if alone or context.options.is_verbatim(table.names[index]):
            return Typed(_verbatim(column, has_nulls=table.has_nulls))
        if context.options.keeps_text(table.names[index]):
            return Typed(_as_written(column))
        try:
            if isinstance(column, list):
                return typed_values(column, strings[index], inference)
            return inference.typed(column)
        except AmbiguityError as ambiguity:
            return ambiguity

    columns = {}
    decided = defaultdict(list)
    outcomes = map_columns(convert, len(strings), rows=len(strings[0]) if strings else 0)
    for name, column, outcome in zip(table.names, table.columns, outcomes, strict=True):
        if isinstance(outcome, AmbiguityError):
            columns[name] = _as_written(column)
            _record_ambiguity(context, name, columns[name], outcome, table.locate)
            continue
        columns[name] = outcome.cells
        for decision in outcome.decisions:
            decided[decision].append(name)
    for decision, names in decided.items():
        context.note(f"in {listed(names)}, read {decision}.")
    return columns


def _as_written(column: Any) -> Cells:
    if not isinstance(column, list):
        return column
    nested = any(isinstance(value, list | dict) for value in column)
    return np.fromiter(column, object, len(column)) if nested else texts(column)


def _verbatim(column: Any, *, has_nulls: bool) -> Cells:
    """An empty cell is empty text, unless the format has a null of its own to say otherwise."""
    cells = _as_written(column)
    if isinstance(cells, np.ndarray):
        return cells
    if not has_nulls:
        return cells.cast(pa.string()).fill_null("")
    return text_column([value if value == "" else as_text(value) for value in column])


def _record_ambiguity(
    context: Context,
    name: str,
    cells: Cells,
    ambiguity: AmbiguityError,
    locate: Callable[[int], str],
) -> None:
    where, problem = f"column {quoted(name)}", ambiguity.problem
    if ambiguity.cell is not None:
        row = pc.index(pc.utf8_trim_whitespace(cells), ambiguity.cell.strip()).as_py()
        where, problem = f"{locate(max(row, 0))}, {where}", f"{quoted(ambiguity.cell)} {problem}"
    context.ambiguous[name] = context.message(problem, where)


def map_columns(work: Callable[[int], Result], count: int, *, rows: int) -> list[Result]:
    """Work on each column; Arrow's kernels release the GIL, so long ones go in parallel."""
    if rows < THREADS_FROM_ROWS:
        return [work(index) for index in range(count)]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, range(count)))
