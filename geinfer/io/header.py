"""Which of a sheet's or a text file's first rows names the columns."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from geinfer.io.cells import is_value, is_word
from geinfer.io.context import Context, HeaderNames
from geinfer.io.options import option
from geinfer.wording import counted

HEAD_ROWS = 100
"""How many rows are looked at to find the dialect and the header."""


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    """Where it starts, from 1."""
    cells: list[str]
    span: int = 1
    """How many lines it takes."""

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(("#", "```", "//"))


@dataclass(frozen=True)
class Header:
    row: Row | None
    """None if the data has no header."""
    first: Row
    """The table's first row, be it header or data."""


def usual_width(rows: list[Row]) -> int:
    """The commonest number of fields. Titles and comments are no guide to it."""
    table = [row for row in rows if not (row.is_comment or row.cells[0].endswith(":"))]
    table = table or rows
    while any(len(row.cells) > 1 for row in table[1:3]) and len(table[0].cells) == 1:
        table = table[1:]
    return Counter(len(row.cells) for row in table).most_common(1)[0][0]


def find_header(context: Context, head: list[Row], unit: str) -> Header:
    """The header among the first filled rows, whose cells are stripped. `unit` names a row."""
    wanted = context.options.header_row
    if wanted == 0:
        context.has_header = False
        return Header(None, next((row for row in head if not row.is_comment), head[0]))
    if wanted is not None:
        for row in head:
            if row.line == wanted:
                return Header(row, row)
        raise context.error("it is empty or absent, so it can't be the header.", f"{unit} {wanted}")

    shape = _Shape(head, context.header_names)
    index = shape.header_index()
    row, below = head[index], head[index + 1 :]
    if index:
        context.note(
            f"skipped {counted(index, unit)} above the table, which starts at {unit} {row.line}. "
            f"If that is wrong, give the header's {unit} with header_row= (--header-row)."
        )
    if _names_columns(context, row, below, unit):
        if row.cells[0].startswith("# ") and not any(each.is_comment for each in below):
            # numpy.savetxt writes its header as a comment.
            row = replace(row, cells=[row.cells[0][2:].strip(), *row.cells[1:]])
        return Header(row, row)
    context.has_header = False
    context.note(
        "it has no header, so its columns are called '0', '1' and so on. If it has one, pass "
        f"{option('header_row', row.line)}."
    )
    return Header(None, row)


class _Shape:
    """What the table looks like lower down, where titles can't be."""

    def __init__(self, head: list[Row], names: HeaderNames) -> None:
        self.names = names
        self.head = head
        self.width = usual_width(head)
        full = [row for row in head if len(row.cells) == self.width]
        body = full[len(full) // 2 :]
        columns = list(zip(*(row.cells for row in body), strict=True))
        filled = [sum(map(bool, cells)) for cells in columns]
        # Remarks beside a few rows make no column that the header must name.
        dense = [index for index, count in enumerate(filled) if 2 * count > len(body)]
        self.used = dense if len(dense) > 1 else [i for i, count in enumerate(filled) if count]
        self.numeric = [
            index
            for index, cells in enumerate(columns)
            if sum(map(is_value, cells)) > sum(map(is_word, cells))
        ]

    def header_index(self) -> int:
        head = self.head
        if (named := self._first_with_known_name()) is not None:
            return named
        index = next((i for i, row in enumerate(head) if self._spans(row)), 0)
        # A title or "key: value" line can be as wide as a narrow table.
        for later in range(index + 1, min(index + 10, len(head))):
            if not self._is_preamble(later - 1):
                break
            if self._spans(head[later]) and self._heads_numbers(head[later]):
                index = later
        if index == 0 or self._stands_out(index):
            return index
        # This row is data, so the header is above it, short of a name, or there is none.
        while index > 1 and self._is_data(index - 1):
            index -= 1
        above = head[index - 1]
        return index if above.is_comment and len(above.cells) != self.width else index - 1

    def _first_with_known_name(self) -> int | None:
        """A row with an expected name is the header, whatever stands above it."""
        distinctive, common = self.names.distinctive, self.names.common
        for index, row in enumerate(self.head[:3]):
            keys = {cell.lower() for cell in row.cells}
            if keys & distinctive or (
                keys & common and self.width == 1 and self._heads_numbers(row)
            ):
                # Such a word can also be data, as in a list of columns.
                only_names = all(is_word(cell) for cell in row.cells if cell)
                fits = len(row.cells) == self.width and self._spans(row) and only_names
                unlike = self._heads_numbers(row) or keys - common - {""} <= distinctive
                return index if fits and unlike else None
        return None

    def _spans(self, row: Row) -> bool:
        """Whether it has a cell over each column. That of a saved index may be empty."""
        cells = row.cells
        if row.is_comment and (cells[0] != "#" or len(cells) == 1):
            return False
        if cells[0] == "#" and len(cells) == self.width + 1:
            cells = cells[1:]  # numpy.savetxt's header, with spaces between the fields
        named = self.used[1:] or self.used
        return not any(cells[self.width :]) and all(i < len(cells) and cells[i] for i in named)

    def _is_data(self, index: int) -> bool:
        """Whether a row with empty cells belongs to the table below, and has more above it."""
        row, above = self.head[index], self.head[index - 1]
        full = len(row.cells) == self.width and not row.is_comment
        return full and sum(map(bool, above.cells)) > 1 and not self._stands_out(index)

    def _is_preamble(self, index: int) -> bool:
        row = self.head[index]
        filled = [cell for cell in row.cells if cell]
        return (
            not self._spans(row)
            or self.head[index + 1].line > row.line + row.span
            or ":" in filled[0]
            or len(set(filled)) < len(filled)
            or (len(row.cells) == 1 and " " in filled[0])
        )

    def _heads_numbers(self, row: Row) -> bool:
        cells = [row.cells[i] for i in self.numeric if i < len(row.cells) and row.cells[i]]
        names = all((is_word(cell) and cell[0].isalpha()) or cell[0] in "._" for cell in cells)
        return bool(cells) and names and row is not self.head[-1]

    def _stands_out(self, index: int) -> bool:
        """Whether a row is unlike the rows below it, as a header is."""
        cells = self.head[index].cells
        if self.numeric:
            return any(is_word(cells[i]) for i in self.numeric if i < len(cells)) or (
                sum(map(bool, self.head[index - 1].cells)) == 1
                and self.width > 2
                and any(map(is_word, cells))
            )
        return not _recurring(cells, self.head[index + 1 :])


def _recurring(cells: list[str], below: list[Row]) -> set[int]:
    """The columns in which this row's word is also a value."""
    return {
        index
        for row in below
        if row.cells != cells
        for index, (cell, other) in enumerate(zip(cells, row.cells, strict=False))
        if cell == other and is_word(cell)
    }


def _names_columns(context: Context, row: Row, below: list[Row], unit: str) -> bool:
    """Whether the table's first row is a header. Numbers can be names, of classes or columns."""
    cells = [cell for cell in row.cells if cell]
    if any(map(is_word, cells)) or not any(map(is_value, cells)):
        words_over_numbers = any(
            is_word(cell) and is_value(other)
            for each in below[:5]
            for cell, other in zip(row.cells, each.cells, strict=False)
        )
        if words_over_numbers:
            return True
        if any(map(is_value, cells)):
            return not (_recurring(row.cells, below) or _is_numbered_like(row, below))
        if len(_recurring(row.cells, below)) > 1:
            raise _header_or_data(context, row, unit, "its words recur below, so they")
        return True
    counts_up = any(cells == [str(start + i) for i in range(len(cells))] for start in (0, 1))
    if not counts_up:
        return False
    if len(row.cells) == 1 and below and all(each.cells[0] in ("0", "1") for each in below):
        return False  # a column of binary labels, which must start with one or the other
    if not row.cells[0] or (below and all(map(is_word, below[0].cells))):
        return True
    raise _header_or_data(context, row, unit, "it holds only numbers, which")


def _is_numbered_like(row: Row, below: list[Row]) -> bool:
    """Whether the row's words differ from the next row's only in digits, as img_1 and img_2 do."""
    pairs = zip(row.cells, below[0].cells if below else (), strict=False)
    words = [(cell, other) for cell, other in pairs if is_word(cell)]
    return bool(words) and all(re.split(r"\d+", a) == re.split(r"\d+", b) for a, b in words)


def _header_or_data(context: Context, row: Row, unit: str, reason: str) -> Exception:
    return context.error(
        f"{reason} could be names or data. Pass {option('header_row', row.line)} if it is the "
        f"header, or {option('header_row', 0)} if there is none.",
        f"{unit} {row.line}",
    )
