"""The cells below a header, less empty rows and columns, units, totals and footnotes."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geinfer.arrays import FloatArray, IntArray
from geinfer.io.cells import (
    R_MISSING,
    Cells,
    RawColumns,
    blanked,
    check_names,
    is_text,
    is_value,
    is_word,
    may_hold,
    text_column,
    trimmed,
)
from geinfer.io.context import AmbiguityError, Context, quoted
from geinfer.io.inference import ColumnReader
from geinfer.io.options import option
from geinfer.wording import counted

_UNIT = re.compile(
    r"\[.*\]|\(\D*\)|[%$€£¥]|°[CF]?|:?-{3,}:?"
    r"|[kmµ]g|[kcmµn]m|ms|sec|min|kWh?|m[lL]|mmHg|USD|EUR|GBP|years|days|hours|\w{1,4}/\w{1,3}"
)
_FOOTER_ROWS = 10
_CREDIT = re.compile(r"(?i)(sources?|notes?|quelle)\s*:|\*")
_LABEL = re.compile(
    r"(?i)((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|suma|somme|gesamt(summe|ergebnis)?"
    r"|((macro|micro|weighted) )?(average|avg)|mean|mittelwert|moyenne|overall|all|итого|合计|合計)"
    r"( général| general| result| \(.*\))?\s*(:\s*[\d.,]*)?"
)
_MEAN_LABEL = re.compile(r"(?i)((macro|micro|weighted) )?(average|avg)|mean|mittelwert|moyenne")
# These name classes, options and subsets as often as they name totals.
_EVERYDAY_LABEL = re.compile(rf"{_MEAN_LABEL.pattern}|overall|all")
_TOTAL_PHRASE = re.compile(
    r"(?i)(total|sum|all|overall|average|mean)[ _].*|.*[ _](total|average|mean)"
)
_QUARTILES = ("25%", "50%", "75%")
_SUBTOTAL = r"(?i)^\s*sub[ -]?total|\btotals?:?\s*$"
_STATISTIC = re.compile(
    r"(?i)(min(imum)?|max(imum)?|median|sd|std\.?( ?dev\.?)?|standard deviation|variance|count"
    r"|accuracy|error rate|r?mse|mae|auc):?"
)
_BEYOND_CHANCE = 10
"""Fewer numbers than this can add up to the next by chance."""
_SAMPLE = 1000


@dataclass
class Grid:
    """Columns below a header, as text or parsed floats. Rows are dropped from it in place."""

    names: list[str]
    columns: list[Cells]
    header_line: int
    line_of: Callable[[int], int]
    """The line of a row, by its position before any were dropped."""
    unit: str
    sep: str | None = None
    values: list[list[Any]] | None = None
    """A workbook's stored values, of which `columns` is the text. Never shortened."""
    has_r_missing: bool = False
    has_blank_lines: bool = False
    """Whether the parser passed over any near the end."""
    kept: IntArray | range | None = None

    def __len__(self) -> int:
        return len(self.columns[0])

    def row(self, index: int) -> list[str]:
        cells = (column[index].as_py() for column in self.columns)
        return ["" if cell is None else str(cell).strip() for cell in cells]

    def line(self, index: int) -> int:
        return self.line_of(index if self.kept is None else int(self.kept[index]))

    def locate(self, index: int) -> str:
        return f"{self.unit} {self.line(index)}"

    def keep(self, rows: slice | IntArray) -> None:
        before = range(len(self)) if self.kept is None else self.kept
        if isinstance(rows, slice):
            self.kept = before[rows]
            self.columns = [column[rows] for column in self.columns]
        else:
            self.kept = rows if self.kept is None else np.asarray(before)[rows]
            self.columns = [column.take(rows) for column in self.columns]


def tidy(context: Context, grid: Grid) -> RawColumns:
    check_names(context, grid.names, f"{grid.unit} {grid.header_line}")
    _drop_unnamed_empty_columns(grid)
    # Among texts, a row may be blank, or say "Total" or "[note]", and still be data.
    prose = bool(context.options.verbatim) and context.options.totals != "skip"
    if not prose or grid.values is not None:
        _drop_empty_rows(context, grid)
    if not prose:
        _drop_units(context, grid)
    _refuse_second_header(context, grid)
    if not prose:
        drop_footer(context, grid)

    names = [name or (f"Unnamed: {i}" if i else "") for i, name in enumerate(grid.names)]
    check_names(context, names, f"{grid.unit} {grid.header_line}")
    columns = grid.columns
    if grid.values is not None:
        kept = range(len(grid)) if grid.kept is None else grid.kept
        columns = [[values[row] for row in kept] for values in grid.values]
    elif grid.has_r_missing:
        columns = [
            blanked(each, pc.equal(each, R_MISSING)) if is_text(each) else each for each in columns
        ]
        context.note("read unquoted NA as missing, since the file quotes its text as R does.")
    return RawColumns(names, columns, grid.locate, grid.sep)


def _drop_unnamed_empty_columns(grid: Grid) -> None:
    used = [
        index
        for index, (name, column) in enumerate(zip(grid.names, grid.columns, strict=True))
        if name or trimmed(column).null_count < len(column)
    ]
    grid.names = [grid.names[index] for index in used]
    grid.columns = [grid.columns[index] for index in used]
    if grid.values is not None:
        grid.values = [grid.values[index] for index in used]


def _drop_empty_rows(context: Context, grid: Grid) -> None:
    if len(grid.columns) == 1 and grid.sep is not None:
        return
    # One full column, as most files have, shows that no row is empty.
    first = grid.columns[0]
    if not len(grid) or (not first.null_count and not may_hold(first, " ")):
        return
    empty = np.arange(len(grid))
    for column in grid.columns:
        empty = empty[trimmed(column.take(empty)).is_null().to_numpy()]
        if not len(empty):
            return
    filled = np.delete(np.arange(len(grid)), empty)
    end = int(filled[-1]) + 1 if len(filled) else 0
    inside = empty[empty < end]
    if len(grid.columns) == 1 or not len(inside):
        # In a single column an empty row is a missing value; skipping it would shift the rest.
        grid.keep(slice(end))
        return
    first_place = grid.locate(int(inside[0]))
    context.note(f"skipped {counted(len(inside), 'empty row')}, the first at {first_place}.")
    grid.keep(filled)


def _drop_units(context: Context, grid: Grid) -> None:
    """A row of units below the header, or the rule of a Markdown table."""
    if len(grid) < 2:
        return
    cells = list(zip(grid.row(0), map(is_value, grid.row(1)), strict=True))
    units = [(cell, over_number) for cell, over_number in cells if cell and cell != "-"]
    if not all(_UNIT.fullmatch(cell) and is_word(cell) for cell, _ in units):
        return
    if units:
        found = all(over for _, over in units) or all("---" in cell for cell, _ in units)
    else:
        # Above a word a dash may be a class, and dashes throughout are missing values.
        found = ("-", True) in cells and not all(cell for cell, _ in cells)
    if found:
        context.note(f"skipped {grid.locate(0)}, which holds units or a ruled line, not data.")
        grid.keep(slice(1, None))


def _refuse_second_header(context: Context, grid: Grid) -> None:
    """Files joined end to end repeat their header, which would be scored as a row."""
    named = [index for index, name in enumerate(grid.names) if name]
    if not any(map(is_word, grid.names)) or not all(map(is_text, grid.columns)):
        return
    # The last column is asked first, since a byte-order mark may precede the first.
    rows = None
    for index in reversed(named[1:] or named):
        column = grid.columns[index] if rows is None else grid.columns[index].take(rows)
        same = pc.equal(column if rows is None else trimmed(column), grid.names[index])
        if not pc.any(same).as_py():
            return
        found = np.flatnonzero(same.fill_null(False).to_numpy())
        rows = found if rows is None else rows[found]
    for row in () if rows is None else rows[:100]:
        if grid.row(int(row))[named[0]].lstrip("\ufeff").strip('"') == grid.names[named[0]]:
            raise context.error(
                "it repeats the header, as when files are joined end to end. Remove it, or pass "
                f"{option('header_row', 0)} if the file has no header.",
                grid.locate(int(row)),
            )


class _Kind(Enum):
    DATA = auto()
    TOTAL = auto()
    UNCLEAR = auto()


def drop_footer(context: Context, grid: Grid) -> None:
    """Skip the last rows if they are evidently no data. Refuse rows that only may be totals."""
    inference = ColumnReader(context.options, grid.columns, grid.sep)
    dropped_from = None
    while (start := _footer_start(context, grid, inference)) is not None:
        dropped_from = grid.locate(start)
        grid.keep(slice(start))
        if len(grid.columns) == 1:
            grid.keep(slice(_end_of_filled(grid)))
    if dropped_from:
        context.note(f"skipped the totals or remarks below the table, from {dropped_from}.")
    if context.options.totals == "keep":
        return
    if inner := _inner_totals(grid, inference):
        if context.options.totals is None:
            raise _unclear(context, grid, inner[0])
        place = grid.locate(inner[0])
        context.note(f"skipped {counted(len(inner), 'row')} of totals, the first at {place}.")
        grid.keep(np.delete(np.arange(len(grid)), inner))
    elif (row := _first_like_a_total(grid)) is not None:
        context.note(
            f"{grid.locate(row)} is labelled like a total, and was kept as data, since its "
            "numbers don't sum up the other rows."
        )
    elif (row := _set_apart_from(grid)) is not None:
        context.note(
            f"the rows from {grid.locate(row)} on stand apart from the rest, and were kept as "
            "data. Remove them if they are totals or other summaries."
        )


def _unclear(context: Context, grid: Grid, index: int) -> Exception:
    return context.error(
        f"{quoted(', '.join(grid.row(index)))} may sum up other rows, or may be data. Pass "
        f"{option('totals', 'skip')} to leave such rows out, or {option('totals', 'keep')}.",
        grid.locate(index),
    )


def _inner_totals(grid: Grid, inference: ColumnReader) -> list[int]:
    """Subtotals that each follow their rows, or a total that stands above them all."""
    marked = [
        pc.indices_nonzero(pc.match_substring_regex(column, _SUBTOTAL)).to_pylist()
        for column in grid.columns[:2]
        if may_hold(column, "l") or may_hold(column, "L")
    ]
    rows: list[int] = next(filter(None, marked), [])
    if not rows:
        return []
    starts = [0, *(row + 1 for row in rows[:-1])]
    blocks = [slice(1, None)] if rows == [0] else list(map(slice, starts, rows))
    for column in grid.columns:
        if (typed := _numbers(column, inference)) is not None:
            numbers = np.nan_to_num(typed.to_numpy())
            pairs = [
                (numbers[row], numbers[block]) for row, block in zip(rows, blocks, strict=True)
            ]
            adds_up = all(math.isclose(cell, terms.sum(), rel_tol=0.01) for cell, terms in pairs)
            if adds_up and any(np.count_nonzero(terms) > 1 for _, terms in pairs):
                return rows
    return []


def _last_rows(grid: Grid) -> range:
    """From the bottom up, and never the first row."""
    return range(len(grid) - 1, max(len(grid) - 1 - _FOOTER_ROWS, 0), -1)


def _end_of_filled(grid: Grid) -> int:
    filled = np.flatnonzero(trimmed(grid.columns[0]).is_valid().to_numpy())
    return int(filled[-1]) + 1 if len(filled) else 0


def _footer_start(context: Context, grid: Grid, inference: ColumnReader) -> int | None:
    """The first of the last few rows that is a total or a footnote, if only such rows follow."""
    choice = context.options.totals
    start, unclear, apart_from = None, None, _set_apart_from(grid)
    for index in _last_rows(grid):
        row = grid.row(index)
        columns = [column[: index + 1] for column in grid.columns]
        apart = apart_from is not None and index >= apart_from
        lone = is_word(row[0]) and not any(row[1:])
        misplaced = is_word(row[0]) and holds_values(columns[0][:-1])
        if lone and " " in row[0] and _is_footnote(grid, index, misplaced, apart):
            start, unclear = index, None
            continue
        if choice == "keep":
            break
        kind = _kind_of_last(row, columns, inference, apart)
        if kind is _Kind.TOTAL:
            return index
        if misplaced and apart:
            start, unclear = index, None
        elif kind is _Kind.UNCLEAR:
            unclear = index
        elif unclear is not None and row[0] in _QUARTILES:
            continue  # as pandas' describe() lists them
        elif not (misplaced or _has_new_label(grid, index) or (lone and len(row) > 1)):
            break
    if unclear is not None and choice is None:
        raise _unclear(context, grid, unclear)
    return start if unclear is None else unclear


def _is_footnote(grid: Grid, index: int, misplaced: bool, apart: bool) -> bool:
    """Whether prose that stands alone in a row is no value of its column."""
    credit = _CREDIT.match(grid.row(index)[0]) is not None
    if len(grid.columns) == 1:
        return credit + misplaced + (not any(grid.row(index - 1))) > 1
    return misplaced or (apart and (credit or " " not in grid.row(0)[0]))


def _has_new_label(grid: Grid, index: int) -> bool:
    """Whether a row is called a total or a statistic, and no other row is called that."""
    if (label := label_column(grid.row(index))) is None:
        return False
    column = grid.columns[label]
    return bool(pc.sum(pc.equal(column, column[index])).as_py() == 1)


def _set_apart_from(grid: Grid) -> int | None:
    """Where the last few rows start, if the table's first empty row comes before them."""
    if not (grid.has_blank_lines or isinstance(grid.kept, np.ndarray)):
        return None
    for index in reversed(_last_rows(grid)):
        if grid.line(index) > grid.line(index - 1) + 1:
            unbroken = grid.line(index - 1) - grid.line(0) == index - 1
            return index if unbroken and index > 1 else None
    return None


def _first_like_a_total(grid: Grid) -> int | None:
    rows = [index for index in _last_rows(grid) if _has_new_label(grid, index)]
    first = grid.columns[0]
    if may_hold(first, "l"):
        distinct = pc.unique(first.filter(pc.match_substring(first, "otal"))).to_pylist()
        labels = [cell for cell in distinct if label_column([cell.strip()]) == 0]
        rows += [pc.index(first, label).as_py() for label in labels]
    return min(rows, default=None)


def is_total_label(cell: str) -> bool:
    return _LABEL.fullmatch(cell) is not None


def label_column(row: Sequence[str]) -> int | None:
    """The column in which a row is called a total or another statistic, by its first word."""
    first = next((index for index, cell in enumerate(row) if is_word(cell)), None)
    if first is None or not (is_total_label(row[first]) or _STATISTIC.fullmatch(row[first])):
        return None
    return first


def holds_values(column: Cells) -> bool:
    """Whether a column starts with numbers or dates, and no words."""
    cells = [str(cell).strip() for cell in column.slice(0, 20).drop_null().to_pylist()]
    return any(map(is_value, cells)) and not any(map(_is_ordinary_word, cells))


def _is_ordinary_word(cell: str) -> bool:
    return is_word(cell) and label_column([cell]) is None


def _kind_of_last(
    row: Sequence[str], columns: Sequence[Cells], inference: ColumnReader, apart: bool
) -> _Kind:
    """Whether the columns' last row, `row`, sums up the rest. It may stand `apart` from them.

    The word alone is not enough, since "total" and "mean" can be classes.
    """
    label = label_column(row)
    if label is None:
        return _kind_of_unlabelled(row, columns, inference, apart)
    above, word = [column[:-1] for column in columns], row[label]
    recurring = [
        is_word(cell) and pc.index(cells[:-1], cells[-1]).as_py() >= 0
        for cell, cells in zip(row, columns, strict=True)
    ]
    if recurring[label]:
        return _Kind.DATA
    # The word is out of place among numbers, though 5, 10, all can be the values of a setting.
    unlike = holds_values(above[label]) and word.lower() != "all"
    if unlike or above[label].null_count == len(above[label]):
        return _Kind.TOTAL
    gap = any(not cell and not cells.null_count for cell, cells in zip(row, above, strict=True))
    numbers = _last_numbers(row, columns, inference)
    if not is_total_label(word):  # Max and SD are also a name and a state
        if apart:
            return _Kind.TOTAL
        return _Kind.UNCLEAR if gap or any(each.is_statistic for each in numbers) else _Kind.DATA
    # A class beside the label makes it a class too, unless every row has that word.
    varied = [
        is_word(cell) and len(pc.unique(cells)) > 1
        for cell, cells in zip(row, columns, strict=True)
    ]
    if any(varies and recurs for varies, recurs in zip(varied, recurring, strict=True)):
        return _Kind.DATA
    if apart:
        return _Kind.TOTAL

    of_mean = _MEAN_LABEL.match(word) is not None
    fitting = [each for each in numbers if each.is_mean or (each.is_sum and not of_mean)]
    telling = any(each.is_new for each in fitting)
    if not _EVERYDAY_LABEL.match(word):
        if gap or telling or any(each.is_new and each.is_count for each in numbers):
            return _Kind.TOTAL
    elif telling and (gap or len(pc.unique(above[label])) == len(above[label]) >= _BEYOND_CHANCE):
        return _Kind.TOTAL
    elif not (gap or fitting) and (sum(varied) > 1 or any(each.is_next for each in numbers)):
        return _Kind.DATA  # it has a text or an id of its own
    # A total can be stale, and a mean weighted, so a new number need not fit.
    return _Kind.UNCLEAR if gap or fitting or any(each.is_new for each in numbers) else _Kind.DATA


def _kind_of_unlabelled(
    row: Sequence[str], columns: Sequence[Cells], inference: ColumnReader, apart: bool
) -> _Kind:
    if _TOTAL_PHRASE.fullmatch(row[0]):
        numbers = _last_numbers(row, columns, inference)
        is_unique = pc.index(columns[0][:-1], columns[0][-1]).as_py() < 0
        fits = any(each.is_new and (each.is_sum or each.is_mean) for each in numbers)
        return _Kind.UNCLEAR if is_unique and fits else _Kind.DATA
    filled = [index for index, cell in enumerate(row) if cell]
    rows = len(columns[0]) - 1
    if rows < 2 or not filled or not all(is_value(row[index]) for index in filled):
        return _Kind.DATA
    lacks_label = any(cells.null_count == 1 for cells in columns[: filled[0]])
    # The sum of a long column lies outside its values, and looking is quicker than adding up.
    long = rows > _SAMPLE and not (apart or lacks_label)
    if long and any(_is_within_sample(row[i], columns[i], inference) for i in filled):
        return _Kind.DATA
    numbers = [each for each in _last_numbers(row, columns, inference) if each.is_new]
    fitting = [each for each in numbers if each.is_sum or each.is_mean or each.is_count]
    if apart and len(fitting) == len(filled):
        return _Kind.TOTAL
    terms = sum(int(np.count_nonzero(each.above)) for each in numbers)
    many = rows >= _BEYOND_CHANCE and terms > _BEYOND_CHANCE
    if (many or lacks_label) and sum(each.is_exact_sum for each in numbers) == len(filled):
        return _Kind.TOTAL
    if apart or lacks_label:
        unclear = any(each.is_near_sum for each in numbers) or len(fitting) == len(filled)
    else:
        unclear = many and sum(each.is_sum for each in numbers) == len(filled)
    return _Kind.UNCLEAR if unclear or (apart and fitting) else _Kind.DATA


@dataclass(frozen=True)
class _LastNumber:
    """A column's last number, and what it is to those above it."""

    value: float
    above: FloatArray
    rounding: float
    """Half a unit of its last written decimal."""

    def _equals(self, *targets: float) -> bool:
        return any(
            math.isclose(self.value, x, rel_tol=1e-3, abs_tol=self.rounding) for x in targets
        )

    @property
    def is_next(self) -> bool:
        """Whether it goes on counting, as ids do. 1 and 2 add up to the next id."""
        return len(self.above) > 1 and bool((np.diff(self.above, append=self.value) == 1).all())

    @property
    def is_new(self) -> bool:
        return self.value not in self.above and not self.is_next

    @property
    def is_sum(self) -> bool:
        return self._equals(self.above.sum()) and not self.is_next

    @property
    def is_exact_sum(self) -> bool:
        return math.isclose(self.value, self.above.sum(), rel_tol=1e-9)

    @property
    def is_near_sum(self) -> bool:
        """Whether it is nearer to the sum than to any of its terms."""
        return bool(abs(self.value - self.above.sum()) < np.abs(self.value - self.above).min())

    @property
    def is_mean(self) -> bool:
        return self._equals(self.above.mean())

    @property
    def is_count(self) -> bool:
        return self.value == len(self.above)

    @property
    def is_statistic(self) -> bool:
        above, mean = self.above, self.above.mean()
        spread = above.var(ddof=int(len(above) > 1))
        ends = (above.min(), float(np.median(above)), above.max())
        return self.is_count or self._equals(mean, 1 - mean, spread, spread**0.5, *ends)


def _last_numbers(
    row: Sequence[str], columns: Sequence[Cells], inference: ColumnReader
) -> list[_LastNumber]:
    found = []
    for cell, column in zip(row, columns, strict=True):
        if is_value(cell) and (typed := _numbers(column, inference)) is not None:
            numbers = typed.to_numpy()
            above = numbers[:-1][np.isfinite(numbers[:-1])]
            decimals = re.search(r"[.,](\d+)\D*$", cell)
            rounding = 0.51 * 10.0 ** -(len(decimals[1]) + 2 * ("%" in cell)) if decimals else 0
            if len(above):
                found.append(_LastNumber(float(numbers[-1]), above, rounding))
    return found


def _numbers(column: Cells, inference: ColumnReader) -> Cells | None:
    try:
        numbers = inference.typed(column).cells
    except AmbiguityError:
        return None
    numeric = pa.types.is_integer(numbers.type) or pa.types.is_floating(numbers.type)
    return numbers.cast(pa.float64(), safe=False) if numeric else None


def _is_within_sample(cell: str, column: Cells, inference: ColumnReader) -> bool:
    numbers = _numbers(
        text_column([cell, *column[:_SAMPLE].cast(pa.string()).to_pylist()]), inference
    )
    if numbers is None:
        return True
    largest = pc.max(pc.abs(numbers[1:])).as_py()
    return largest is not None and abs(numbers[0].as_py() or 0) <= largest
