"""A figure as SVG that can stand inside a page."""

import io
import re
import threading
import warnings
from typing import Any

from geinfer.records.render.document import Figure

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


def inline_svg(figure: Figure) -> str:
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
