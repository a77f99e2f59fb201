"""A document as HTML: a page of its own, or a fragment for a notebook."""

from functools import cache
from typing import TYPE_CHECKING

from geinfer import __version__
from geinfer.records.render.document import Document, Table
from geinfer.records.render.svg import inline_svg
from geinfer.records.render.text import INTERVAL, one_line

if TYPE_CHECKING:
    from jinja2 import Environment
    from markupsafe import Markup

_LETTERS_ON_A_PHONE = 56


def html_page(document: Document) -> str:
    """A self-contained page that runs no scripts and makes no requests."""
    return _templates().get_template("page.html").render(document=document, version=__version__)


def html_fragment(document: Document) -> str:
    """An element whose styles reach nothing outside it."""
    return _templates().get_template("fragment.html").render(document=document)


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from markupsafe import Markup

    environment = Environment(
        loader=PackageLoader("geinfer.records.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "one_line": one_line,
        "text": _text,
        "kind": lambda block: type(block).__name__,
        "svg": lambda figure: Markup(inline_svg(figure)),
    }
    environment.tests["wide"] = _is_wide
    return environment


def _text(content: str) -> "Markup":
    """Escaped text whose intervals stay on one line."""
    from markupsafe import Markup, escape

    escaped = str(escape(one_line(content)))
    return Markup(INTERVAL.sub(r'<span class="whole">\g<0></span>', escaped))


def _is_wide(table: Table) -> bool:
    """Whether the table needs more letters across than a phone has room for."""
    headers = [max(header.split(), key=len, default="") for header in table.headers]
    columns = zip(headers, *table.rows, strict=True)
    return sum(max(map(len, column)) + 1 for column in columns) > _LETTERS_ON_A_PHONE
