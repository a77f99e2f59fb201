"""A document as HTML, with its figures as SVG: a page, or a fragment for a notebook."""

import io
import re
import threading
import warnings
from functools import cache
from typing import TYPE_CHECKING, Any

from geinfer import __version__
from geinfer.records.render.document import Document, Figure, Table
from geinfer.records.render.text import INTERVAL, one_line

if TYPE_CHECKING:
    from jinja2 import Environment
    from markupsafe import Markup

_LETTERS_ON_A_PHONE = 57
_LETTERS_BETWEEN_COLUMNS = 2
# Narrow enough for the text to stay legible on a phone; wider pages set two side by side.
_WIDTH_INCHES = 4.6
_STYLE: Any = {
    "svg.fonttype": "none",
    "font.size": 10,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.edgecolor": "#7b8794",
    "legend.fontsize": 9,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
# matplotlib's settings are global.
_DRAWING = threading.Lock()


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
        "svg": lambda figure: Markup(_inline_svg(figure)),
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
    first, *others = zip(headers, *table.rows, strict=True)
    # The first column wraps between words, and after a hyphen.
    columns = [re.split(r"\s|(?<=[a-z]-)", " ".join(first)), *others]
    widths = (max(map(len, column)) + _LETTERS_BETWEEN_COLUMNS for column in columns)
    return sum(widths) > _LETTERS_ON_A_PHONE


def _inline_svg(figure: Figure) -> str:
    """Draw the figure, whatever the user's matplotlib style and backend, and without pyplot."""
    from matplotlib import figure as matplotlib_figure
    from matplotlib import style

    drawn = io.StringIO()
    # A fixed salt makes the page reproducible; the caption keeps ids apart between figures.
    settings = _STYLE | {"svg.hashsalt": ascii(figure.caption)}
    with _DRAWING, style.context(["default", settings]), warnings.catch_warnings():
        # Text stays text, so the browser's fonts supply any letter that matplotlib's lack.
        warnings.filterwarnings(
            "ignore", message="Glyph .* missing from|.* not support .* natively"
        )
        canvas = matplotlib_figure.Figure((_WIDTH_INCHES, figure.height), layout="constrained")
        figure.draw(canvas.add_subplot())
        canvas.savefig(drawn, format="svg", metadata=_NO_METADATA)
    source = drawn.getvalue()
    return re.sub(r"<[^>]*>", _for_a_page, _without_sheet(source[source.index("<svg") :]))


def _without_sheet(source: str) -> str:
    """matplotlib's style sheet would apply to the whole page."""
    return re.sub(r"<style.*?</style>", "", source, count=1, flags=re.DOTALL)


def _for_a_page(tag: re.Match[str]) -> str:
    """HTML needs no namespaces, and the ids of groups would repeat from figure to figure."""
    return re.sub(r'\s+xmlns(?::\w+)?="[^"]*"|(?<=^<g) id="[^"]*"', "", tag[0])
