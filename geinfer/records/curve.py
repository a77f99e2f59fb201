"""The record of a learning curve."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from geinfer.records.audit import Audit, verdict_line
from geinfer.records.base import Record
from geinfer.records.estimate import GEEstimate
from geinfer.records.interval import Interval, bracketed, ends_of, rounder_for
from geinfer.records.render.axes import GRID, INK, MUTED, axes_or_new, literal, with_fonts
from geinfer.records.render.document import Block, Bullets, Document, Facts, Figure, Table
from geinfer.wording import counted, percent

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True)
class Extrapolation:
    """A figure that assumes a shape for the learning curve beyond the sizes that were measured.

    Attributes:
        point: The estimate.
        interval: Its confidence interval, if there is one.
    """

    point: float
    interval: Interval | None


@dataclass(frozen=True, kw_only=True, repr=False)
class LearningCurve(Record):
    """A learner's error on new data at several training sizes, from `geinfer.learning_curve`.

    Attributes:
        estimates: The estimate at each training size, from the smallest size up.
        extrapolated: The error when trained on all `n` rows. It can't be measured, since no rows
            would be left to test on, so it is read from a curve fitted to the estimates.
        biases: For each size, the error there minus `extrapolated`. This is what it costs to train
            on fewer rows.
        metric: The metric's name.
        n: The number of rows in the data set.
        n_fits: How many times the learner was fitted.
        independence: The search for leakage between the training and test parts.
        notes: Cautions about the result, and what was decided for you.

    Examples:
        >>> import geinfer as gi
        >>> from sklearn.linear_model import Ridge
        >>> X, y = [[x] for x in range(40)], [x + x % 3 for x in range(40)]
        >>> curve = gi.learning_curve(Ridge(), X, y, metric="mae", train_sizes=[10, 30])
        >>> curve.sizes, curve.n
        ((10, 30), 40)
    """

    kind: ClassVar[str] = "learning_curve"

    metric: str
    n: int
    n_fits: int
    estimates: tuple[GEEstimate, ...]
    extrapolated: Extrapolation
    biases: tuple[Extrapolation, ...]
    independence: Audit
    notes: tuple[str, ...] = ()

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of training rows behind each of the `estimates`."""
        return tuple(each.n_train or 0 for each in self.estimates)

    def to_frame(self) -> "pd.DataFrame":
        """A data frame with a row for each size, and a last, extrapolated one for all the rows.

        Examples:
            >>> import geinfer as gi
            >>> from sklearn.linear_model import Ridge
            >>> X, y = [[x] for x in range(40)], [x + x % 3 for x in range(40)]
            >>> curve = gi.learning_curve(Ridge(), X, y, metric="mae", train_sizes=[10, 30])
            >>> curve.to_frame()["n_train"].tolist()
            [10, 30, 40]
        """
        import pandas as pd

        rows = [
            (size, *_numbers(each), *_numbers(bias), bias is None)
            for size, each, bias in self._rows()
        ]
        numbers = ["point", "low", "high", "bias", "bias_low", "bias_high"]
        frame = pd.DataFrame(rows, columns=["n_train", *numbers, "extrapolated"])
        return frame.astype(dict.fromkeys(numbers, float))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the error against the training size, with its intervals.

        Args:
            ax: The matplotlib Axes to draw on. By default, a new figure is made.

        Returns:
            The Axes.

        Examples:
            >>> import geinfer as gi
            >>> from sklearn.linear_model import Ridge
            >>> X, y = [[x] for x in range(40)], [x + x % 3 for x in range(40)]
            >>> curve = gi.learning_curve(Ridge(), X, y, metric="mae", train_sizes=[10, 30])
            >>> from matplotlib.figure import Figure
            >>> curve.plot(Figure().subplots()).get_xlabel()
            'training rows'
        """
        ax, frame = axes_or_new(ax), self.to_frame()
        measured, beyond = frame.iloc[:-1], frame.iloc[-2:]
        ax.plot(measured["n_train"], measured["point"], "o-", color=INK, label="measured", zorder=3)
        ax.plot(
            beyond["n_train"],
            beyond["point"],
            "o--",
            color=MUTED,
            markevery=[1],
            markerfacecolor="white",
            label="extrapolated",
        )
        low, high = ax.get_ylim()
        finite = frame[["low", "high"]].replace([-float("inf"), float("inf")], [low, high])
        colors = [INK] * len(measured) + [MUTED]
        ax.vlines(frame["n_train"], finite["low"], finite["high"], colors, zorder=1)
        level = percent(self.estimates[0].confidence_level)
        ax.set(xlabel="training rows", ylabel=literal(f"{self.metric}, with {level} intervals"))
        ax.grid(axis="y", color=GRID)
        ax.set_axisbelow(True)
        ax.legend(frameon=False)
        return with_fonts(ax)

    def _rows(self) -> Iterator[tuple[int, GEEstimate | Extrapolation, Extrapolation | None]]:
        yield from zip(self.sizes, self.estimates, self.biases, strict=True)
        yield self.n, self.extrapolated, None

    def _document(self) -> Document:
        last = self.estimates[-1]
        write = rounder_for(last.point, last.interval, digits=3)
        rows = [
            (
                f"{size:,}" if bias else f"{size:,} (extrapolated)",
                write(each.point),
                bracketed(each.interval, write),
                write(bias.point) if bias else "",
                bracketed(bias.interval, write) if bias else "",
            )
            for size, each, bias in self._rows()
        ]
        interval = f"{percent(last.confidence_level)} interval"
        headers = ("training rows", self.metric, interval, "bias (extrapolated)", interval)
        facts = [("data", counted(self.n, "row")), ("resampling", counted(self.n_fits, "fit"))]
        blocks: list[Block] = [
            verdict_line(self.independence),
            Table(headers, rows, numeric=(1, 3)),
            Figure(self.plot, "The learner's generalization error by training size."),
            Facts(facts),
            Bullets(self.notes),
        ]
        return Document(f"Learning curve: {self.metric}", blocks)

    def _inconsistencies(self) -> Iterator[str]:
        if not len(self.estimates) == len(self.biases) >= 2:
            yield "a curve needs at least two sizes, each with an estimate and a bias"
        elif list(self.sizes) != sorted(self.sizes) or self.sizes[-1] > self.n:
            yield f"the training sizes do not rise towards n ({self.n})"


def _numbers(each: GEEstimate | Extrapolation | None) -> tuple[float | None, ...]:
    return (None, None, None) if each is None else (each.point, *ends_of(each.interval))
