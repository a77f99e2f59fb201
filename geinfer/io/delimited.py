"""CSV and its relatives. Cells are read as text, so that nothing is lost before typing.

The dialect comes from the first rows. Arrow parses regular rows; the rest are scanned one by one,
which is slower, and exact about faults.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from geinfer.errors import InputError
from geinfer.io import limits
from geinfer.io.cells import (
    R_MISSING,
    Cells,
    RawColumns,
    is_value,
    text_column,
    trimmed,
)
from geinfer.io.context import Context, quoted
from geinfer.io.grid import Grid, is_total_label, tidy
from geinfer.io.header import HEAD_ROWS, Header, Row, find_header, usual_width
from geinfer.io.inference import MEASUREMENT
from geinfer.io.options import option
from geinfer.io.source import Bytes, as_stream
from geinfer.wording import counted

NO_SEPARATOR = "\x1f"
"""Stands in as the separator of a file with one column."""
# Commas come last: of two separators that fit equally, the comma is the decimal mark.
_SEPARATORS = "\t;|,"
_SAMPLE_BYTES = 2**16
_SAMPLE_CELLS = 200_000
_COMMA_NUMBER = re.compile(r"[-+($€£ ]*\d[\d. ]*(,\d+|(,\d{3})+(\.\d+)?)([eE][-+]?\d+)?[%)€ ]*")
_BATCH_CELLS = 500_000
_TAIL = 2**16
_FOOTER = re.compile(r"#|```|//|\(\d+ rows?( affected)?\)")
_BLANK_LINE = re.compile(rb"\n\s*\n")


class QuoteError(Exception):
    """A quoted cell, opened on this line, is not closed as it should be."""


@dataclass(frozen=True)
class Dialect:
    sep: str
    padded: bool = False
    """Whether spaces around a separator belong to it."""
    quoted: bool = True
    """Whether quotation marks enclose cells, as opposed to being text."""


def scan(context: Context, text: Bytes, dialect: Dialect, start: int = 1) -> Iterator[Row]:
    """Each row from line `start` on. A blank line is a row without cells."""
    # The limit is global. It is only ever raised, which can't break another reader.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_LENGTH))
    number, latest = 0, ""

    def lines() -> Iterator[str]:
        nonlocal number, latest
        stream = io.TextIOWrapper(as_stream(text), encoding="utf-8", newline="")
        while latest := stream.readline(limits.MAX_LINE_LENGTH + 1):
            number += 1
            if len(latest) > limits.MAX_COLUMNS:
                _check_long_line(context, latest, dialect.sep, number)
            if number >= start:
                yield latest.strip(" \r\n") + "\n" if dialect.sep == " " else latest

    def reader(source: Iterator[str], strict: bool) -> Iterator[list[str]]:
        return csv.reader(
            source,
            delimiter=dialect.sep,
            skipinitialspace=dialect.padded,
            quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
            strict=strict,
        )

    rows = reader(lines(), strict=True)
    while True:
        line = max(number + 1, start)
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):
                raise context.error(limits.long_cell(), f"line {line}") from None
            if number > line or not latest or latest.count('"') % 2:
                raise QuoteError(line) from None
            # Text after a closing quote is harmless while it swallows no other line.
            cells = next(reader(iter([latest]), strict=False))
        if len(cells) > limits.MAX_COLUMNS:
            limits.check_columns(context, len(cells), f"line {line}")
        yield Row(line, cells, number - line + 1)


def _check_long_line(context: Context, line: str, sep: str, number: int) -> None:
    if len(line) > limits.MAX_LINE_LENGTH:
        raise context.error(
            f"it passes the limit of {limits.MAX_LINE_LENGTH:,} characters a line.",
            f"line {number}",
        )
    # Counting first avoids building a list of millions of cells.
    if line.count(sep) >= limits.MAX_COLUMNS and '"' not in line[: limits.MAX_CELL_LENGTH]:
        limits.check_columns(context, line.count(sep) + 1, f"line {number}")


def line_start(text: Bytes, line: int) -> int:
    """The offset at which a line begins."""
    offset = 0
    ends = re.finditer(rb"\r\n|\r|\n", text)
    for _ in range(line - 1):
        end = next(ends, None)
        offset = len(text) if end is None else end.end()
    return offset


def sniff(context: Context, text: Bytes) -> tuple[Dialect, list[Row]]:
    """The dialect, and the first rows that hold anything, with their cells stripped."""
    declared = re.match(rb'"?sep=([ -~\t])"?[,;\t]*[\r\n]', text[:1000])
    start = context.options.header_row or (2 if declared else 1)
    sep = context.options.sep or (declared and declared[1].decode())
    sep = sep or _choose_separator(context, text, start)

    rows = _first_rows(context, text, Dialect(sep), start)
    padded = sep == " " or _is_padded(rows[:1] if context.options.verbatim else rows)
    dialect = Dialect(sep, padded)
    rows = _first_rows(context, text, dialect, start) if padded else rows
    return dialect, [Row(row.line, [cell.strip() for cell in row.cells], row.span) for row in rows]


def _is_padded(rows: list[Row]) -> bool:
    """Whether a space follows each separator, as opposed to starting some texts."""
    later_cells = [[cell for cell in row.cells[1:] if cell] for row in rows]
    spaced = [all(cell[0] == " " for cell in cells) for cells in later_cells if cells]
    led = [cell[1:] for cells in later_cells for cell in cells if cell[0] == " "]
    if any(cell.startswith('"') for cell in led):
        return True
    return bool(led) and sum(spaced) >= len(spaced) / 2 and (spaced[0] or any(map(is_value, led)))


def _first_rows(context: Context, text: Bytes, dialect: Dialect, start: int) -> list[Row]:
    rows: list[Row] = []
    cells = 0
    # A broken quote is reported when the whole file is parsed.
    with suppress(QuoteError):
        for row in islice(scan(context, text, dialect, start), 100 * HEAD_ROWS):
            if any(cell.strip() for cell in row.cells):
                rows.append(row)
                cells += len(row.cells)
            if len(rows) == HEAD_ROWS or (cells > _SAMPLE_CELLS and len(rows) > 5):
                break
    return rows


def _choose_separator(context: Context, text: Bytes, start: int) -> str:
    fits: dict[str, tuple[int, bool]] = {}
    heads: dict[str, list[Row]] = {}
    sample = text[: 16 * _SAMPLE_BYTES]
    for sep in (sep for sep in _SEPARATORS if sep.encode() in sample):
        # A limit passed under the wrong separator means nothing; under the right one it recurs.
        with suppress(InputError):
            heads[sep] = rows = _first_rows(context, text, Dialect(sep, padded=True), start)
            if rows and (width := usual_width(rows)) > 1:
                fitting = [row for row in rows if _fits(row, width)]
                # A true separator leaves whole numbers behind, not scraps such as '5;north'.
                others = re.compile(f"[{_SEPARATORS.replace(sep, '').replace(',', '')}]")
                clean = not any(map(others.search, fitting[0].cells))
                fits[sep] = (len(fitting), clean)
    best = max(fits, key=fits.__getitem__, default=None)
    if best in (None, ",") and _is_column_of_comma_numbers(heads.get(",", [])):
        return NO_SEPARATOR
    if best is not None:
        return best
    for sep, rows in heads.items():
        if rows and len(rows[0].cells) > 1 and not rows[0].is_comment and sep != ",":
            return sep
    if (
        not heads
        and b" " in sample
        and _is_spaced(_first_rows(context, text, Dialect(" ", True), start))
    ):
        return " "
    return next((sep for sep in "\t;|" if sep.encode() in sample and sep not in heads), ",")


def _fits(row: Row, width: int) -> bool:
    return len(row.cells) == width or (len(row.cells) > width and not any(row.cells[width:]))


def _is_column_of_comma_numbers(rows: list[Row]) -> bool:
    """One name above 0,5 and 0,25, as a spreadsheet with decimal commas saves one column."""
    split = [",".join(row.cells) for row in rows if len(row.cells) > 1]
    return (
        bool(split)
        and len(rows[0].cells) == 1
        and not rows[0].is_comment
        and all(len(line) < 64 and _COMMA_NUMBER.fullmatch(line) for line in split)
    )


def _is_spaced(rows: list[Row]) -> bool:
    """Columns apart by spaces, as numpy.savetxt and R's write.table leave them."""
    body = [row for row in rows if not row.is_comment][1:]
    return (
        bool(body)
        and len(rows[0].cells) > 1
        and len({len(row.cells) for row in body}) == 1
        and all(sum(map(is_value, row.cells)) > 1 for row in body[:3])
        and not any(":" in cell for cell in body[0].cells)
    )


def mark_r_missing(text: Bytes, sep: str) -> Bytes:
    """Where every word is quoted, as R writes, a bare NA is missing and "NA" is a class."""
    sample = text[:_SAMPLE_BYTES]
    if not sample.startswith(b'"'):
        return text
    if len(text) > len(sample):
        sample = sample[: sample.rfind(b"\n")]
    body = sample.partition(b"\n")[2]
    bare = re.sub(rb'"[^"]*("|$)|\b(NA|NaN|Inf|TRUE|FALSE)\b|\d[eE]', b"", body)
    if b'"' not in body or re.search(rb"[A-Za-z\x80-\xff]", bare):
        return text
    edge = rb"\r\n" + re.escape(sep.encode())
    missing = rb"NA(?<![^%s]NA)(?![^%s])" % (edge, edge)
    if not re.search(missing, text):
        return text
    marker = R_MISSING.encode()
    return re.sub(rb'("[^"]*")|' + missing, lambda found: found[1] or marker, text)


@dataclass(frozen=True)
class Body:
    """Where the data rows are, and how they are written."""

    text: Bytes
    dialect: Dialect
    start: int
    width: int
    header: Row | None
    floats: frozenset[int]
    """Columns whose first rows show measurements, which Arrow may parse without help."""


def parse_body(context: Context, body: Body) -> tuple[list[Cells], Callable[[int], int]]:
    """The columns, and a function that gives a row's line."""
    if (columns := _parse_regular(body)) is not None:
        lines = cache(partial(_lines, context, body, len(columns[0])))
        return columns, lambda row: lines()[row]
    try:
        return _parse_by_row(context, body)
    except QuoteError as error:
        if body.dialect.sep != "\t" or body.text[-1:] not in (b"\n", b"\r"):
            raise
        context.note(
            f"the quotation mark on line {error.args[0]} is unpaired, so every quotation mark "
            "was read as ordinary text."
        )
        return _parse_by_row(context, replace(body, dialect=replace(body.dialect, quoted=False)))


def _lines(context: Context, body: Body, count: int) -> Sequence[int]:
    """Arrow keeps no line numbers, so they are worked out only if one is asked for."""
    if _count_line_feeds(_data(body)) + 1 == count:
        return range(body.start, body.start + count)
    rows = scan(context, body.text, body.dialect, body.start)
    return [each.line for each in rows if each.cells or body.width == 1]


def _data(body: Body) -> pa.Buffer:
    """The bytes of the data rows, without the last line ends."""
    begin = line_start(body.text, body.start)
    tail = body.text[max(begin, len(body.text) - _TAIL) :]
    return pa.py_buffer(body.text)[begin : len(body.text) - len(tail) + len(tail.rstrip(b"\r\n"))]


def _parse_regular(body: Body) -> list[Cells] | None:
    """The quick way, with Arrow. None if the file needs a closer look."""
    data = _data(body)
    has_quotes = body.text.find(b'"', line_start(body.text, body.start)) >= 0
    last_line = re.split(rb"[\r\n]", data[-_TAIL:].to_pybytes())[-1]
    if not len(data) or body.dialect.sep == " " or last_line.count(b'"') % 2:
        return None
    ends_blank = body.text[-4:].replace(b"\r\n", b"\n").endswith((b"\n\n", b"\r\r"))
    if (has_quotes and body.dialect.padded) or (body.width == 1 and ends_blank):
        return None
    if last_line.startswith(b"```"):
        return None
    names = [str(index) for index in range(body.width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            # Wide rows need large blocks, or each column is cut into many tiny pieces.
            pyarrow.csv.ReadOptions(
                column_names=names,
                block_size=min(max(limits.MIB, 1000 * body.width), 8 * limits.MIB),
            ),
            pyarrow.csv.ParseOptions(delimiter=body.dialect.sep, ignore_empty_lines=body.width > 1),
            pyarrow.csv.ConvertOptions(
                column_types={
                    name: pa.float64() if int(name) in body.floats else pa.string()
                    for name in names
                },
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return _parse_regular(replace(body, floats=frozenset())) if body.floats else None
    # Arrow lets a stray quote swallow the lines that follow it.
    if has_quotes and table.num_rows != _count_line_feeds(data) + 1:
        return None
    return list(table.columns)


def _count_line_feeds(data: pa.Buffer) -> int:
    codes = np.frombuffer(data, np.uint8)
    step = limits.MIB // 4
    return sum(int(np.count_nonzero(codes[i : i + step] == 10)) for i in range(0, len(codes), step))


def _parse_by_row(context: Context, body: Body) -> tuple[list[Cells], Callable[[int], int]]:
    chunks: list[list[Cells]] = [[] for _ in range(body.width)]
    lines = [np.empty(0, np.int64)]
    rows = _data_rows(context, body)
    while batch := list(islice(rows, _BATCH_CELLS // body.width + 1)):
        lines.append(np.array([row.line for row in batch]))
        for column, cells in zip(
            chunks, zip(*(row.cells for row in batch), strict=True), strict=True
        ):
            column += text_column([cell or None for cell in cells]).chunks
    numbers = np.concatenate(lines)
    return [pa.chunked_array(each, pa.string()) for each in chunks], lambda row: int(numbers[row])


def _data_rows(context: Context, body: Body) -> Iterator[Row]:
    """The rows of full width. Others are blank, remarks or totals, or else an error."""
    blank_from: int | None = None
    footer: Row | None = None
    remarks = 0
    for row in scan(context, body.text, body.dialect, body.start):
        full = len(row.cells) == body.width
        if not full and not any(cell.strip() for cell in row.cells):
            blank_from = blank_from or row.line
        elif (not full or body.width == 1) and _is_remark(row, body.width):
            remarks += 1
        elif full and footer is None:
            if body.width == 1 and blank_from:
                # In a single column a blank line is a missing value; skipping it would shift rows.
                yield from (Row(line, [""]) for line in range(blank_from, row.line))
            blank_from = None
            yield row
        elif not full and len(row.cells) < body.width and _may_be_footer(row, blank_from):
            footer = footer or row
        else:
            raise _ragged(context, body, footer or row)
    if remarks:
        context.note(f"skipped {counted(remarks, 'comment line')}.")
    if footer:
        context.note(f"skipped the totals or remarks below the table, from line {footer.line}.")
    if body.width == 1 and blank_from:
        context.note(f"the blank lines at the end, from line {blank_from}, were not read as rows.")


def _is_remark(row: Row, width: int) -> bool:
    first = row.cells[0].strip()
    if width == 1:
        return first == "```"
    # A row that starts with an id such as #12 is data, however short.
    return bool(_FOOTER.match(first)) and not re.match(r"#\w", first)


def _may_be_footer(row: Row, after_blank: int | None) -> bool:
    first = row.cells[0].strip()
    prose = bool(after_blank) and first[:1].isalpha() and " " in first and len(row.cells) == 1
    return prose or (is_total_label(first) and first.lower() != "all")


def _ragged(context: Context, body: Body, row: Row) -> Exception:
    model = f"the header on line {body.header.line}" if body.header else "the first row"
    if len(row.cells) < body.width:
        advice = "The file may be truncated, or a separator is missing."
    else:
        advice = "A cell that holds the separator, such as a decimal comma, needs quotes."
    return context.error(
        f"the row has {counted(len(row.cells), 'field')} where {model} has {body.width}: "
        f"{quoted(body.dialect.sep.join(row.cells))}. {advice} If the separator or header was "
        f"mistaken, name it, as in {option('sep', ';')} or {option('header_row', 2)}.",
        f"line {row.line}",
    )


def read_delimited(context: Context, text: Bytes) -> RawColumns:
    if b"\r\r\n" in text[:65536]:
        # Python's csv module writes this on Windows unless the file is opened with newline="".
        text = text[:].replace(b"\r\r\n", b"\n")
    try:
        dialect, head = sniff(context, text)
        if not head:
            next((row for row in scan(context, text, dialect) if any(row.cells)), None)
            line = context.options.header_row
            raise context.error(f"it holds no table{f' from line {line} on' if line else ''}.")
        header = find_header(context, head, "line")
        names, start = _names(text, dialect, head, header)
        floats = _measured(context, names, [row for row in head if row.line >= start])
        marked = text if context.options.verbatim else mark_r_missing(text, dialect.sep)
        body = Body(marked, dialect, start, len(names), header.row, floats)
        columns, line_of = parse_body(context, body)
    except QuoteError as error:
        raise context.error(
            "a quoted cell starts here and is not closed properly. The file may be truncated; "
            'a quotation mark inside a quoted cell is written twice ("").',
            f"line {error.args[0]}",
        ) from None
    context.sep = dialect.sep
    if dialect.padded and not context.options.verbatim:
        columns = [trimmed(column) for column in columns]
    grid = Grid(
        names,
        columns,
        header.first.line,
        line_of,
        "line",
        dialect.sep,
        has_r_missing=body.text is not text,
        has_blank_lines=_has_blank_lines(text, start),
    )
    return tidy(context, grid)


def _has_blank_lines(text: Bytes, start: int) -> bool:
    """Whether a few are near the end. Many are a style, and set nothing apart."""
    tail = text[max(line_start(text, start), len(text) - _TAIL) :]
    return len(_BLANK_LINE.findall(tail.rstrip())) in (1, 2, 3)


def _names(text: Bytes, dialect: Dialect, head: list[Row], header: Header) -> tuple[list[str], int]:
    """A name for each field of a data row, and the line on which the data starts."""
    if header.row is None:
        return [str(index) for index in range(len(header.first.cells))], header.first.line
    names = header.row.cells
    start = header.row.line + header.row.span
    below = [row for row in head if row.line >= start]
    width = usual_width(below) if below else len(names)
    if width < len(names) and not any(names[width:]):
        return names[:width], start
    if width > len(names):
        if all(not any(row.cells[len(names) :]) for row in below) and len(below[0].cells) == width:
            return names + [""] * (width - len(names)), start
        # R's write.table quotes the row names and gives them no place in the header.
        lines = (header.row.line, *(row.line for row in below[:3]))
        starts = {text[line_start(text, line)] for line in lines}
        labels = [row.cells[0] for row in below]
        numbered = labels == [str(index + 1) for index in range(len(labels))]
        if width == len(names) + 1 and starts == {ord('"')} and (numbered or dialect.sep != ","):
            return ["", *names], start
    if names[0] == "#" and width == len(names) - 1:
        return names[1:], start
    return names, start


def _measured(context: Context, names: list[str], rows: list[Row]) -> frozenset[int]:
    columns = zip(*(row.cells for row in rows), strict=False)
    return frozenset(
        index
        for index, (name, cells) in enumerate(zip(names, columns, strict=False))
        if sum(bool(re.match(MEASUREMENT, cell)) for cell in cells) > max(len(cells) / 2, 3)
        and not (context.options.verbatim or context.options.keeps_text(name))
    )
