"""A document as GitHub-flavoured Markdown, or as LaTeX that needs only the booktabs package."""

import re
from collections.abc import Iterable, Sequence

from geinfer.errors import InputError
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
from geinfer.records.render.text import INTERVAL, one_line

# Only what could be taken for markup is escaped, so that the source stays readable. Square
# brackets are harmless once nothing after them can make a link or define one.
_MARKUP = re.compile(
    r"""[\\`*|$~#]
    | (?<![^\W_])_ | _(?![^\W_])
    | (?<=\])[(:]
    | :(?=//) | (?<=www)\.""",
    re.VERBOSE,
)
_ENTITY = re.compile(r"&(?=#|\w+;)")
_TAG = re.compile(r"<(?![ =])")
_BLOCK_OPENER = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[>+=-]))")
_ESCAPES = str.maketrans(
    {letter: "\\" + letter for letter in "&%$#_{}"}
    # After a line break or \item, a bare bracket or star would be read as an argument.
    | {letter: "{" + letter + "}" for letter in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_LIGATURE = re.compile(r"-(?=-)")
_LETTERS_PER_LINE = 84
_SHORTEST_WRAPPED = 24
_ROWS_PER_PAGE = 35
_ROWS_PER_FLOAT = 40
_LABEL = re.compile(r"[\w:./-]+", re.ASCII)


class Bold(str):
    """A table's cell that stands out."""

    __slots__ = ()


def markdown(document: Document) -> str:
    """The document without its figures."""
    title = f"# {_inline(document.title)}" if document.title else ""
    return "\n\n".join(filter(None, [title, *map(_markdown_block, document.blocks)])) + "\n"


def _markdown_block(block: Block) -> str:
    match block:
        case Heading():
            return f"{'###' if block.minor else '##'} {_inline(block.text)}"
        case Banner():
            return f"> **{_inline(block.headline)}**\n>\n> {_line(block.text)}"
        case Paragraph():
            return _line(block.text)
        case Bullets():
            return "\n".join(f"- {_line(item)}" for item in block.items)
        case Facts():
            return "\n".join(f"- **{_inline(k)}**: {_inline(v)}" for k, v in block.items)
        case Table():
            rule = ["--:" if i in block.numeric else ":--" for i in range(len(block.headers))]
            rows = [_row(map(_markdown_cell, row)) for row in block.rows]
            return "\n".join([_row(map(_inline, block.headers)), _row(rule), *rows])
        case Figure() | SignOff():
            return ""


def markdown_table(table: Table, caption: str | None, note: str) -> str:
    """One table, between its caption and its note."""
    parts = [caption and _line(caption), _markdown_block(table), _line(note)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _markdown_cell(cell: str) -> str:
    return f"**{_inline(cell)}**" if isinstance(cell, Bold) else _inline(cell)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _inline(content: str) -> str:
    escaped = _ENTITY.sub("&amp;", one_line(content).strip())
    return _MARKUP.sub(r"\\\g<0>", _TAG.sub("&lt;", escaped))


def _line(content: str) -> str:
    """Text that starts a line, where it could also open a list or a quotation."""
    return _BLOCK_OPENER.sub(r"\1\\", _inline(content), count=1)


def latex(document: Document) -> str:
    """The document without its figures."""
    title = rf"\subsection*{{{_escape(document.title)}}}" if document.title else ""
    parts = [r"% Needs \usepackage{booktabs}.", title, *map(_latex_block, document.blocks)]
    return "\n\n".join(filter(None, parts)) + "\n"


def latex_table(parts: Sequence[Table], caption: str | None, label: str | None, note: str) -> str:
    """A table as a float, or as several if it fills a page. Each part has some of its columns."""
    if label is not None and not (caption and _LABEL.fullmatch(label)):
        raise InputError("A label needs a caption, and is letters, digits and any of :./-_.")
    floats: list[list[str]] = []
    room = 0
    for part in parts:
        for start in range(0, len(part.rows), _ROWS_PER_FLOAT):
            rows = part.rows[start : start + _ROWS_PER_FLOAT]
            if len(rows) > room:
                floats.append([r"\par Continued.\par\smallskip"] if floats else [])
                room = _ROWS_PER_FLOAT
            floats[-1] += [_tabular(part, rows), r"\par\medskip"]
            room -= len(rows) + 2
    if caption:
        floats[0][:0] = [
            rf"\caption{{{_escape(caption)}}}" + (rf"\label{{{label}}}" if label else ""),
            r"\smallskip",
        ]
    floats[-1].append(rf"\parbox{{\linewidth}}{{{_escape(note)}}}")
    opening, closing = r"\begin{table}[htbp]\centering\footnotesize", r"\end{table}"
    lines = [line for body in floats for line in (opening, *body, closing)]
    return "\n".join([r"% Needs \usepackage{booktabs}.", *lines]) + "\n"


def _latex_block(block: Block) -> str:
    match block:
        case Heading():
            command = "paragraph" if block.minor else "subsubsection"
            return rf"\{command}*{{{_escape(block.text)}}}"
        case Banner():
            return rf"\noindent\textbf{{{_escape(block.headline)}.}} {_escape(block.text)}"
        case Paragraph():
            return _escape(block.text)
        case Bullets():
            return _list("itemize", [rf"\item {_escape(item)}" for item in block.items])
        case Facts():
            items = [rf"\item[{{{_escape(k)}}}] {_escape(v)}" for k, v in block.items]
            return _list("description", items)
        case Table():
            starts = range(0, max(len(block.rows), 1), _ROWS_PER_PAGE)
            pages = (_tabular(block, block.rows[i : i + _ROWS_PER_PAGE]) for i in starts)
            return "\n\n".join(
                "\n".join([r"\begin{center}\footnotesize", page, r"\end{center}"]) for page in pages
            )
        case Figure() | SignOff():
            return ""


def _list(environment: str, items: Sequence[str]) -> str:
    lines = [rf"\begin{{{environment}}}", *items, rf"\end{{{environment}}}"]
    return "\n".join(lines) if items else ""


def _tabular(table: Table, rows: Sequence[Sequence[str]]) -> str:
    header, *body = [" & ".join(map(_latex_cell, row)) + r" \\" for row in (table.headers, *rows)]
    opening = rf"\begin{{tabular}}{{@{{}}{_columns(table)}@{{}}}}"
    ruled = [r"\toprule", header, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([opening, *ruled, r"\end{tabular}"])


def _latex_cell(cell: str) -> str:
    return rf"\textbf{{{_escape(cell)}}}" if isinstance(cell, Bold) else _escape(cell)


def _columns(table: Table) -> str:
    """The column specification. In a table too wide for the page, long text wraps."""
    lengths = [max(map(len, column)) + 3 for column in zip(table.headers, *table.rows, strict=True)]
    kinds = ["r" if i in table.numeric else "l" for i in range(len(lengths))]
    long = [i for i, length in enumerate(lengths) if length > _SHORTEST_WRAPPED]
    if sum(lengths) > _LETTERS_PER_LINE and long:
        wanted = sum(lengths[i] for i in long)
        left = max(1 - (sum(lengths) - wanted) / _LETTERS_PER_LINE - 0.04 * len(long), 0.2)
        for i in long:
            kinds[i] = rf"p{{{left * lengths[i] / wanted:.2f}\linewidth}}"
    return "".join(kinds)


def _escape(content: str) -> str:
    tied = INTERVAL.sub(lambda found: found[0].replace(" ", "\0"), one_line(content))
    return _LIGATURE.sub("-{}", tied.translate(_ESCAPES)).replace("\0", "~")
