"""Excel workbooks."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice, takewhile
from typing import Any, NamedTuple, TypeAlias

import openpyxl

from geinfer.errors import InputError
from geinfer.io import limits
from geinfer.io.cells import RawColumns, is_word
from geinfer.io.context import Context, listed, quoted
from geinfer.io.grid import Grid, tidy
from geinfer.io.header import HEAD_ROWS, Row, find_header
from geinfer.io.inference import as_text, texts
from geinfer.io.options import option
from geinfer.io.source import Bytes, as_stream

# A formula and its saved result. Those of type "str" have one even if it is empty.
_FORMULA = re.compile(
    rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)'
    rb"(?:<v ?/>|<v>([^<]*)</v>)?</c>"
)
_AWAITS_CALCULATION = re.compile(rb'fullCalcOnLoad="(1|true)"')
_MERGED = re.compile(rb'<mergeCell ref="([A-Z]+\d+):([A-Z]+\d+)"')

_Rows: TypeAlias = dict[int, list[Any]]
"""The rows that hold anything, by their numbers."""


class _Cell(NamedTuple):
    row: int
    """From 1, as the sheet numbers them."""
    column: int
    """From 0."""

    @classmethod
    def at(cls, reference: bytes) -> "_Cell":
        row, column = openpyxl.utils.cell.coordinate_to_tuple(reference.decode())
        return cls(row, column - 1)

    def __str__(self) -> str:
        return f"{openpyxl.utils.get_column_letter(self.column + 1)}{self.row}"


def read_workbook(context: Context, data: Bytes) -> RawColumns:
    try:
        with warnings.catch_warnings():
            # openpyxl warns about styles and extensions, which have no bearing on values.
            warnings.filterwarnings("ignore", module="openpyxl")
            book = openpyxl.load_workbook(
                as_stream(data), read_only=True, data_only=True, keep_links=False
            )
            sheet = _choose_sheet(context, book.worksheets)
            rows = {number: list(cells) for number, cells in _rows(context, sheet, len(data))}
        with zipfile.ZipFile(as_stream(data)) as archive:
            xml = archive.read(sheet._worksheet_path)
            books = [name for name in archive.namelist() if name.endswith("workbook.xml")]
            book_xml = b"".join(map(archive.read, books))
        uncalculated = _uncalculated(xml, book_xml)
        merged = [(_Cell.at(first), _Cell.at(last)) for first, last in _MERGED.findall(xml)]
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise context.error(f"it is damaged, or not an xlsx workbook ({error}).") from error
    if not rows:
        raise context.error(f"the sheet {quoted(sheet.title)} is empty.")
    _pad(context, rows)
    for cell in chain.from_iterable(uncalculated.values()):
        if cell.row in rows and cell.column < len(rows[cell.row]):
            rows[cell.row][cell.column] = None
    _fill_down(context, rows, merged)
    grid = _grid(context, rows, merged)
    names = list(grid.names)
    table = tidy(context, grid)
    # A formula in a title or in a row of totals does no harm.
    kept = set(map(grid.line, range(len(grid)))) if uncalculated else set()
    for column, cells in uncalculated.items():
        if column < len(names) and names[column] in table.names:
            name = names[column]
            is_empty = all(value is None for value in table.columns[table.names.index(name)])
            if cells := [cell for cell in cells if is_empty or cell.row in kept]:
                context.ambiguous[name] = context.message(
                    "its formula has no saved result. Open the workbook in a spreadsheet "
                    "program, recalculate every formula, and save it.",
                    f"cell {cells[0]}",
                )
    return table


def _choose_sheet(context: Context, sheets: list[Any]) -> Any:
    names = [sheet.title for sheet in sheets]
    if (wanted := context.options.sheet) is not None:
        folded = [name.strip().casefold() for name in names]
        if isinstance(wanted, str) and wanted.strip().casefold() in folded:
            return sheets[folded.index(wanted.strip().casefold())]
        if str(wanted).isdecimal() and int(wanted) < len(sheets):
            return sheets[int(wanted)]
        raise context.error(f"it has no sheet {wanted!r}. Its sheets are {listed(names, 30)}.")
    if len(sheets) == 1:
        return sheets[0]

    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    likeness = [_table_likeness(context, sheet) for sheet in visible]
    best = [sheet for sheet, like in zip(visible, likeness, strict=True) if like == max(likeness)]
    if len(best) > 1 and max(likeness):
        titles = [sheet.title for sheet in best]
        raise context.error(
            f"the sheets {listed(titles, 30)} each hold a table. Choose one, as in "
            f"{option('sheet', titles[0])}."
        )
    context.note(f"read the sheet {quoted(best[0].title)}, the only one that shows a table.")
    return best[0]


def _table_likeness(context: Context, sheet: Any) -> int:
    """0 for an empty sheet, 1 for a column of remarks, 2 for a table."""
    rows = [cells for _, cells in islice(_rows(context, sheet, 0), HEAD_ROWS)]
    filled = [[cell for cell in cells if cell is not None] for cells in rows]
    wide = sum(len(cells) > 1 for cells in filled)
    numbers = sum(isinstance(cells[0], int | float) for cells in filled)
    return 2 if wide > 1 or numbers > 1 else int(bool(rows))


def _rows(context: Context, sheet: Any, stored: int) -> Iterator[tuple[int, tuple[Any, ...]]]:
    """The rows that hold anything, with their numbers."""
    # Some writers declare too small a size, which openpyxl would take at its word.
    sheet.reset_dimensions()
    cells = values = characters = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > limits.MAX_SHEET_ROWS:
            raise context.error(f"a sheet passes the limit of {limits.MAX_SHEET_ROWS:,} rows.")
        filled = [cell for cell in row if cell is not None]
        cells += len(row)
        values += len(filled)
        # A text is stored once, however many cells show it.
        characters += sum(len(cell) for cell in filled if isinstance(cell, str))
        limits.check_sparseness(context, cells, values)
        limits.check_expansion(context, characters, stored)
        if any(not isinstance(cell, str) or cell.strip() for cell in filled):
            yield number, tuple(row)


def _uncalculated(xml: bytes, book_xml: bytes) -> dict[int, list[_Cell]]:
    """The cells of each column whose formulas were never calculated."""
    results: dict[int, dict[_Cell, bytes]] = defaultdict(dict)
    for reference, result in _FORMULA.findall(xml) if b"<f" in xml else ():
        cell = _Cell.at(reference)
        results[cell.column][cell] = result
    awaits = _AWAITS_CALCULATION.search(book_xml) is not None
    found = {}
    for column, saved in results.items():
        # XlsxWriter saves 0 for each result that it wasn't given, and asks for a calculation.
        placeholders = awaits and set(saved.values()) <= {b"0", b""}
        if cells := [cell for cell, result in saved.items() if placeholders or not result]:
            found[column] = cells
    return found


def _pad(context: Context, rows: _Rows) -> None:
    width = max(map(len, rows.values()))
    values = sum(len(cells) - cells.count(None) for cells in rows.values())
    limits.check_sparseness(context, width * max(rows), values)
    for cells in rows.values():
        cells.extend([None] * (width - len(cells)))


def _fill_down(context: Context, rows: _Rows, merged: list[tuple[_Cell, _Cell]]) -> None:
    """A cell that is merged down its column is the value of each of its rows."""
    tall = [(first, last) for first, last in merged if first.column == last.column]
    limits.check_sparseness(context, sum(last.row - first.row for first, last in tall), len(rows))
    for first, last in tall:
        if first.column < len(rows.get(first.row, ())):
            for number in filter(rows.__contains__, range(first.row + 1, last.row + 1)):
                rows[number][first.column] = rows[first.row][first.column]


def _grid(context: Context, rows: _Rows, merged: list[tuple[_Cell, _Cell]]) -> Grid:
    from_line = context.options.header_row or 1
    first_rows = islice((number for number in rows if number >= from_line), HEAD_ROWS)
    head = [Row(number, _as_names(rows[number])) for number in first_rows]
    head = [row for row in head if any(row.cells)] or head
    if not head:
        raise context.error(f"it holds no table from row {from_line} on.")
    if context.options.header_row is None and (stacked := _stacked_header(head, merged)):
        names, start = stacked
        line = head[0].line
        context.note(f"joined the names in rows {line} to {start - 1}, which head the columns.")
    else:
        header = find_header(context, head, "row")
        line, start = header.first.line, header.first.line + (header.row is not None)
        names = header.row.cells if header.row else list(map(str, range(len(head[0].cells))))
    blank = [None] * len(names)
    body = [rows.get(number, blank) for number in range(start, max(rows) + 1)]
    values = [[row[index] for row in body] for index in range(len(names))]
    columns = [texts(column) for column in values]
    return Grid(names, columns, line, lambda row: start + row, "row", values=values)


def _as_names(cells: list[Any]) -> list[str]:
    return [(as_text(cell) or "").strip() for cell in cells]


def _stacked_header(
    head: list[Row], merged: list[tuple[_Cell, _Cell]]
) -> tuple[list[str], int] | None:
    """Dotted names and the first data row, if merged cells group the names, as pandas saves them.

    None unless the groups are needed to tell the names apart, or the index is named below them.
    """
    levels = []
    for row in head:
        cells = list(row.cells)
        wide = [(a, z) for a, z in merged if a.row == z.row == row.line and a.column < len(cells)]
        for first, last in wide:
            for column in range(first.column, min(last.column + 1, len(cells))):
                cells[column] = cells[first.column]
        levels.append(cells)
        if not wide:
            break
    if not 1 < len(levels) < len(head):
        return None
    start, below = head[len(levels) - 1].line + 1, head[len(levels)]
    # pandas names the index in a row of its own, to the left of the values.
    index = list(takewhile(bool, below.cells))
    values_follow = any(any(row.cells[len(index) :]) for row in head[len(levels) + 1 :])
    alone = values_follow and not any(below.cells[len(index) :])
    # Above them stand the names of every level, or of none. A data row has one name above it.
    level_names = {bool(level[len(index) - 1]) for level in levels}
    beside_groups = levels[0][len(index) - 1] != levels[0][len(index) % len(levels[0])]
    names_index = (
        below.line == start
        and alone
        and len(level_names) == 1
        and beside_groups
        and all(map(is_word, index))
    )
    lowest = list(filter(None, levels[-1]))
    repeats = len(set(lowest)) < len(lowest)
    # A title is merged too, but across every name.
    if not (repeats or names_index) or len(set(levels[0])) == 1:
        return None
    names = levels[-1]
    if repeats:
        names = [
            ".".join(dict.fromkeys(filter(None, parts))) for parts in zip(*levels, strict=True)
        ]
    return (index + names[len(index) :], start + 1) if names_index else (names, start)
