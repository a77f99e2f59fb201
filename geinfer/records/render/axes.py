"""What every plot shares: its Axes, its colours, safe labels, and intervals drawn as a forest."""

import math
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Protocol

from geinfer.records.render.text import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK = "#1f4e79"
MUTED = "#6b7785"
ALERT = "#b3261e"
GRID = "#e3e7eb"

_LONGEST_LABEL = 26


class _HasEnds(Protocol):
    """Anything with the two ends of an interval."""

    @property
    def low(self) -> float: ...

    @property
    def high(self) -> float: ...


def axes_or_new(ax: "Axes | None") -> "Axes":
    """The given Axes, or those of a new pyplot figure, without the top and right of the frame."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def shortened(text: str, longest: int = _LONGEST_LABEL) -> str:
    """The text on one line, without its middle if too long: names tend to differ at their ends."""
    shown = one_line(text)
    if len(shown) <= longest:
        return shown
    return f"{shown[: longest // 2]}\u2026{shown[-(longest - longest // 2 - 1) :]}"


def literal(text: str, longest: int | None = None) -> str:
    """A label that matplotlib shows as written, never as mathematics; cut to `longest` letters."""
    shown = one_line(text) if longest is None else shortened(text, longest)
    # A legend leaves out labels that start with an underscore.
    return (" " if shown.startswith("_") else "") + shown.replace("$", r"\$")


def forest(
    ax: "Axes | None",
    labels: Sequence[str],
    points: Sequence[float | None],
    intervals: Sequence[_HasEnds | None],
    *,
    xlabel: str = "",
    reference: float | None = None,
    colors: Sequence[str] | None = None,
) -> "Axes":
    """Draw each point with its interval on a row of its own, from the top down.

    An infinite end is an arrow at the edge, a point with no interval is hollow, and `reference`
    is a dashed line.
    """
    ax = axes_or_new(ax)
    ends = [end for interval in intervals if interval for end in (interval.low, interval.high)]
    finite = [x for x in (*points, *ends, reference) if x is not None and math.isfinite(x)] or [0]
    margin = 0.06 * ((max(finite) - min(finite)) or abs(finite[0]) or 1)
    left, right = min(finite) - margin, max(finite) + margin

    for row, (point, interval) in enumerate(zip(points, intervals, strict=True)):
        color = colors[row] if colors else INK
        if interval is not None:
            low, high = max(interval.low, left), min(interval.high, right)
            ax.plot([low, high], [row, row], color=color, linewidth=2, solid_capstyle="butt")
            for end, edge, arrow in ((interval.low, left, "<"), (interval.high, right, ">")):
                if math.isinf(end):
                    ax.plot(edge, row, marker=arrow, color=color, clip_on=False)
        if point is not None:
            fill = "white" if interval is None else color
            ax.plot(point, row, marker="o", color=color, markerfacecolor=fill)
    if reference is not None:
        ax.axvline(reference, color=MUTED, linestyle="--", linewidth=1, zorder=1)

    ax.set_yticks(range(len(labels)), [literal(label, _LONGEST_LABEL) for label in labels])
    ax.set(xlim=(left, right), ylim=(max(len(labels), 1) - 0.4, -0.6), xlabel=literal(xlabel))
    ax.locator_params(axis="x", nbins=5)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="x", color=GRID)
    ax.set_axisbelow(True)
    return with_fonts(ax)


def with_fonts(ax: "Axes") -> "Axes":
    """Give each label, after its own fonts, installed ones that have the letters those lack."""
    from matplotlib.font_manager import findfont
    from matplotlib.text import Text

    for label in ax.findobj(Text):
        if not label.get_text().isascii():
            lacking = set(map(ord, label.get_text())) - _letters(
                findfont(label.get_fontproperties())
            )
            families = [*label.get_fontfamily(), *_families_with(frozenset(lacking))]
            label.set_fontfamily(list(dict.fromkeys(families)))
    return ax


@cache
def _families_with(letters: frozenset[int]) -> tuple[str, ...]:
    from matplotlib.font_manager import fontManager

    families = []
    # Last Resort has a box for every letter.
    fonts = [f for f in fontManager.ttflist if f.style == "normal" and "Last Resort" not in f.name]
    for font in sorted(
        fonts, key=lambda f: (f.weight != 400, "Sans" not in f.name, "Mono" in f.name, f.name)
    ):
        if letters and (found := letters & _letters(font.fname)):
            families.append(font.name)
            letters -= found
    return tuple(families)


@cache
def _letters(font_file: str) -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    try:
        return frozenset(FT2Font(str(font_file)).get_charmap())
    except (OSError, RuntimeError):  # matplotlib's list of fonts outlives their files
        return frozenset()


def forest_height(rows: int) -> float:
    """The inches that a forest of this many rows needs."""
    return 0.8 + 0.3 * rows
