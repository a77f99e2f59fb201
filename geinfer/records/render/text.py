"""Plain text in which users' text stays text: a document for a terminal, and a frame as CSV."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

from geinfer.records.render.document import (
    Banner,
    Block,
    Bullets,
    Document,
    Facts,
    Figure,
    Heading,
    Paragraph,
    SignOff,
    Table,
)

if TYPE_CHECKING:
    import pandas as pd

WIDTH = 96
INTERVAL = re.compile(r"\[-?(?:\d[\d.e+-]*%?|inf), -?(?:\d[\d.e+-]*%?|inf)\]")

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")
_GAP = "  "
_LINES_ON_A_SCREEN = 60
_NARROWEST_WRAPPED = 14
# Controls, line separators, the marks that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# Stands for a space at which no line may break. `one_line` never lets it through.
_TIE = "\x00"


def one_line(content: str) -> str:
    """Text with every control character spelled out, as in ``\\x1b`` and ``\\n``."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), content)


def printable(content: str) -> str:
    """Text that can't control a terminal. Its line breaks are kept."""
    return "\n".join(map(one_line, content.split("\n")))


def text(document: Document) -> str:
    """The document as lines of at most about `WIDTH` columns, without its figures."""
    parts = [_wrap(document.title, WIDTH), *map(_lines, document.blocks)]
    if sum(len(lines) + 1 for lines in parts) > _LINES_ON_A_SCREEN:
        # By the end of a long text, a terminal has scrolled past the banner.
        parts += [_lines(block) for block in document.blocks if isinstance(block, Banner)]
    return "\n\n".join("\n".join(line.rstrip() for line in lines) for lines in parts if lines)


def _lines(block: Block) -> list[str]:
    match block:
        case Heading():
            title = one_line(block.text)
            return [title, ("-" if block.minor else "=") * min(_width(title), WIDTH)]
        case Banner():
            return _wrap(block.headline, WIDTH) + _wrap(block.text, WIDTH)
        case Paragraph():
            return _wrap(block.text, WIDTH)
        case Bullets():
            return [
                ("  " if position else "- ") + line
                for item in block.items
                for position, line in enumerate(_wrap(item, WIDTH - 2))
            ]
        case Facts():
            return _grid(block.items, (), ruled=False) if block.items else []
        case Table():
            return _grid([block.headers, *block.rows], block.numeric, ruled=True)
        case Figure() | SignOff():
            return []


def _grid(rows: Sequence[Sequence[str]], numeric: Sequence[int], *, ruled: bool) -> list[str]:
    widths = _column_widths(rows)
    lines = []
    for position, row in enumerate(rows):
        cells = [_wrap(cell, width) for cell, width in zip(row, widths, strict=True)]
        for depth in range(max(1, *map(len, cells))):
            pieces = [cell[depth] if depth < len(cell) else "" for cell in cells]
            padded = [_pad(piece, widths[i], right=i in numeric) for i, piece in enumerate(pieces)]
            lines.append(_GAP.join(padded))
        if ruled and position == 0:
            lines.append(_GAP.join("-" * width for width in widths))
    return lines


def _column_widths(rows: Sequence[Sequence[str]]) -> list[int]:
    """Natural widths, with the widest columns narrowed, though never through a word, to fit."""
    columns = [[_tied(cell) for cell in column] for column in zip(*rows, strict=True)]
    widths = [max(map(_width, column)) for column in columns]
    floors = [
        max([_NARROWEST_WRAPPED, *(_width(word) for cell in column for word in cell.split(" "))])
        for column in columns
    ]
    # One very long word may overflow its own row, but must not widen every other.
    widths = [min(width, WIDTH) for width in widths]
    floors = [min(floor, WIDTH // 2) for floor in floors]
    for _ in range(sum(widths) + len(_GAP) * (len(widths) - 1) - WIDTH):
        roomy = [i for i, width in enumerate(widths) if width > floors[i]]
        if not roomy:
            break
        widths[max(roomy, key=widths.__getitem__)] -= 1
    return widths


def _tied(content: str) -> str:
    return INTERVAL.sub(lambda found: found[0].replace(" ", _TIE), one_line(content))


def _wrap(content: str, width: int) -> list[str]:
    if not content:
        return []
    tied = _tied(content)
    if _width(tied) <= width:
        return [tied.replace(_TIE, " ")]
    lines = textwrap.wrap(tied, width, break_long_words=False, break_on_hyphens=False)
    return [line.replace(_TIE, " ") for line in lines]


def _pad(content: str, width: int, *, right: bool) -> str:
    space = " " * (width - _width(content))
    return space + content if right else content + space


def _width(content: str) -> int:
    """The columns that a terminal gives the text."""
    if content.isascii():
        return len(content)
    spacing = [letter for letter in content if not unicodedata.combining(letter)]
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)


def safe_csv(frame: "pd.DataFrame", *, sep: str = ",") -> str:
    """The frame as CSV, with an apostrophe before any text that would be taken for a formula."""
    from geinfer.io.tables import whole, with_cells

    def guarded(cell: object) -> object:
        if not isinstance(cell, str):
            return whole(cell)
        shown = one_line(cell)
        return "'" + shown if shown.lstrip().startswith(_FORMULA_STARTS) else shown

    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index()
    frame = with_cells(frame.rename(columns=guarded), guarded)
    return frame.to_csv(sep=sep, index=False, lineterminator="\n")
