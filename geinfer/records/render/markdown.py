"""A document as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable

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
from geinfer.records.render.text import one_line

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


def markdown(document: Document) -> str:
    """The document without its figures."""
    title = f"# {_inline(document.title)}" if document.title else ""
    return "\n\n".join(filter(None, [title, *map(_block, document.blocks)])) + "\n"


def _block(block: Block) -> str:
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
            rows = [_row(map(_inline, row)) for row in block.rows]
            return "\n".join([_row(map(_inline, block.headers)), _row(rule), *rows])
        case Figure() | SignOff():
            return ""


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _inline(content: str) -> str:
    escaped = _ENTITY.sub("&amp;", one_line(content).strip())
    return _MARKUP.sub(r"\\\g<0>", _TAG.sub("&lt;", escaped))


def _line(content: str) -> str:
    """Text that starts a line, where it could also open a list or a quotation."""
    return _BLOCK_OPENER.sub(r"\1\\", _inline(content), count=1)
