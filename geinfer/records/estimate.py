"""An estimate of risk with its intervals, its rows, and what is known of its independence."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal, TypeAlias

from geinfer.options import Alternative, Average, AverageOver
from geinfer.records.audit import Audit, verdict_line
from geinfer.records.base import Record
from geinfer.records.interval import (
    HighEnd,
    Interval,
    LowEnd,
    bracketed,
    ends_of,
    interval_heading,
    rounder_for,
)
from geinfer.records.render.document import Block, Bullets, Document, Facts, Paragraph, Table
from geinfer.wording import counted, plain_number

if TYPE_CHECKING:
    import pandas as pd

DesignName: TypeAlias = Literal["iid", "clustered", "serial", "crossed"]

QUANTILE_LEVELS = (0, 0.05, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 1)


@dataclass(frozen=True, kw_only=True)
class RowCounts:
    """What became of every row. `given` is ``scored + counted_as_worst + dropped``.

    Attributes:
        given: The rows in the table of labels, or in the only table.
        scored: The rows that had both a label and a prediction.
        dropped: The rows left out under ``missing="drop"``.
        counted_as_worst: The rows given the worst value under ``missing="worst"``.
        unmatched_predictions: The predictions left out because no label has their id.
    """

    given: int
    scored: int
    dropped: int = 0
    counted_as_worst: int = 0
    unmatched_predictions: int = 0


@dataclass(frozen=True, kw_only=True)
class LossDistribution:
    """How the losses or scores of the single rows are spread.

    Attributes:
        mean: Their mean.
        sd: Their standard deviation, if there are enough rows for one.
        quantiles: Their quantiles, from the key ``"0"`` for the smallest value, through ``"0.5"``
            for the median, to ``"1"`` for the largest.
        worst_1_percent_share: The share of the total loss that falls on the worst 1% of the rows.
            It is None for scores, and for losses that can be negative.
        binary: Whether every value is 0 or 1.
    """

    mean: float
    sd: float | None
    quantiles: Mapping[str, float]
    worst_1_percent_share: float | None
    binary: bool

    def in_words(self) -> str:
        """A line for a printed estimate."""
        parts = [] if self.sd is None else [f"sd {plain_number(self.sd)}"]
        named = (("median", "0.5"), ("99th percentile", "0.99"), ("max", "1"))
        parts += [f"{name} {plain_number(self.quantiles[level])}" for name, level in named]
        if self.worst_1_percent_share is not None:
            parts.append(f"{self.worst_1_percent_share:.0%} of the total in the largest 1% of rows")
        return ", ".join(parts)


@dataclass(frozen=True, kw_only=True)
class ProxyUse:
    """What a proxy, such as an automatic judge's grade, did for an estimate.

    Attributes:
        n_labelled: The rows that have a true value as well as the proxy.
        n_units_labelled: The rows, groups or times among which those true values lie.
        point: The metric if the proxy is taken as true, or None if that leaves it undefined.
        bias: That figure minus the corrected estimate.
        labels_alone: The metric on the labelled rows alone.
        weight: How far the proxy was relied on, from 0 to 1.
        random: False if the labelled rows are plainly not a random sample of the rows. There is
            then no interval.
        labels_saved: How many more labels the same standard error would take without the proxy.
        least_std_error: About what the standard error would be if every row were labelled.
    """

    n_labelled: int
    n_units_labelled: int
    point: float | None
    bias: float | None
    labels_alone: float
    weight: float
    random: bool
    labels_saved: int | None = None
    least_std_error: float | None = None

    def in_words(self, write: Callable[[float], str]) -> Iterator[tuple[str, str]]:
        """Lines for a printed estimate."""
        if self.point is not None and self.bias is not None:
            yield "proxy alone", f"{write(self.point)}, a bias of {write(self.bias)}"
        yield "labels alone", f"{write(self.labels_alone)}, on {counted(self.n_labelled, 'row')}"
        if self.labels_saved is not None:
            yield "labels saved", f"about {self.labels_saved:,}, at a weight of {self.weight:.2f}"


@dataclass(frozen=True, kw_only=True, repr=False)
class GEEstimate(Record):
    """An estimate of generalization error, which is how well a model does on new data.

    Report `point` with `interval`, and read `notes`. An interval that the data can't support is
    None, and a note says why. A field that doesn't apply to the estimate is None or empty.

    Attributes:
        point: The estimate itself.
        interval: The recommended confidence interval, by a method that suits the metric and the
            way the rows were sampled.
        std_error: The standard error of `point`.
        clt: The textbook interval from the central limit theorem, for checking against other
            tools. It is often too narrow on small or skewed data.
        bootstrap: The bootstrap interval, as a second check.
        notes: Cautions about the result, and what was decided for you.
        metric: The metric's name.
        estimand: The quantity that is estimated, in words.
        independence: The search for leakage from the training data into the test rows.
        leak_effect: After a leak, how the flagged rows differ from the others.
        n: The number of rows.
        n_units: The number of independent rows, groups or times that the interval rests on. With
            crossed units, it counts the kind that has the fewest.
        effective_n: How many independent, equally weighted rows would be as informative.
        rows: How many rows were given, scored, dropped or counted as worst.
        losses: How the losses of the single rows are spread.
        columns: Which column was used for each argument, such as ``y_true``.
        design: The dependence that you declared: ``"iid"`` for none, ``"clustered"`` for groups,
            ``"serial"`` for time, or ``"crossed"``. `std_error`, `clt` and `bootstrap` follow it.
        levels: With crossed units, how many there are of each kind.
        undeclared: Where dependence was found that you didn't declare, in a column or in the order
            of the rows. `interval` allows for it.
        n_strata: The number of strata.
        df: The degrees of freedom of `clt`, or None if it uses the normal distribution.
        bounds: The lowest and highest value that the metric can take.
        higher_is_better: The metric's direction, or None if it has none.
        positive: The positive class, as text.
        threshold, prevalence, horizon, average, average_over: The settings of these names in
            `geinfer.estimate`.
        confidence_level, alternative, seed: The settings of these names in `geinfer.estimate`.
        n_resamples: How many bootstrap samples were drawn.
        n_resamples_undefined: How many of them were left out because the metric was undefined, as
            when a sample had only one class.
        method: ``"test_set"`` for a trained model. For a learner, the resampling method.
        n_train: For a learner, the number of training rows that the estimate is about.
        n_fits: For a learner, how many times it was fitted.
        proxy: What ``proxy=`` did for the estimate. With a proxy, `losses` and `effective_n`
            describe the labelled rows.
        secondary_notes: Those of `notes` that concern only `clt` and `bootstrap`.

    Examples:
        No error in 100 rows still leaves room for an error rate of 3.6%:

        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[0, 1] * 50, y_pred=[0, 1] * 50, metric="error")
        >>> print(f"{result.point} {result.interval:.3f}")
        0.0 [0.000, 0.036]
    """

    kind: ClassVar[str] = "estimate"

    metric: str
    estimand: str
    point: float
    std_error: float | None
    interval: Interval | None
    clt: Interval | None
    bootstrap: Interval | None
    n: int
    n_units: int
    independence: Audit
    seed: int
    confidence_level: float
    alternative: Alternative
    bounds: tuple[LowEnd, HighEnd]
    higher_is_better: bool | None
    method: str = "test_set"
    design: DesignName = "iid"
    levels: tuple[int, ...] = ()
    undeclared: tuple[str, ...] = ()
    n_strata: int | None = None
    effective_n: float | None = None
    df: float | None = None
    average: Average | None = None
    average_over: AverageOver = "rows"
    positive: str | None = None
    threshold: float | None = None
    prevalence: float | None = None
    horizon: float | None = None
    n_resamples: int = 0
    n_resamples_undefined: int = 0
    n_train: int | None = None
    n_fits: int | None = None
    losses: LossDistribution | None = None
    proxy: ProxyUse | None = None
    rows: RowCounts | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    leak_effect: "LeakEffect | None" = None
    notes: tuple[str, ...] = ()
    secondary_notes: tuple[str, ...] = ()

    def to_frame(self) -> "pd.DataFrame":
        """A data frame of one row, in which ``low`` and ``high`` are the recommended interval.

        Examples:
            >>> import geinfer as gi
            >>> result = gi.estimate(value=[1, 2, 3, 6], metric="mean")
            >>> list(result.to_frame())[:7]
            ['metric', 'point', 'std_error', 'low', 'high', 'clt_low', 'clt_high']
        """
        import pandas as pd

        row: dict[str, object] = {"metric": self.metric, "point": self.point}
        row["std_error"] = float("nan") if self.std_error is None else self.std_error
        for prefix, interval in zip(("", "clt_", "bootstrap_"), self._intervals(), strict=True):
            row[f"{prefix}low"], row[f"{prefix}high"] = ends_of(interval)
        row |= {
            "confidence_level": self.confidence_level,
            "interval_method": self.interval.method if self.interval else None,
            "method": self.method,
            "n": self.n,
            "n_units": self.n_units,
            "independence": self.independence.status,
        }
        return pd.DataFrame([row])

    def _intervals(self) -> tuple[Interval | None, ...]:
        return self.interval, self.clt, self.bootstrap

    def _document(self) -> Document:
        write = rounder_for(self.point, self.interval or self.clt, digits=3)
        names = ("recommended", "CLT", "bootstrap")
        intervals = [
            (name, bracketed(interval, write), interval.method if interval else "")
            for name, interval in zip(names, self._intervals(), strict=True)
        ]
        blocks: list[Block] = [
            verdict_line(self.independence),
            Table(("", interval_heading(self), "method"), intervals),
            Facts([*self._facts(), *(self.proxy.in_words(write) if self.proxy else ())]),
        ]
        if self.leak_effect is not None:
            blocks += self.leak_effect._document().blocks
        if self.notes:
            blocks.append(Bullets(self.notes))
        average = f" ({self.average})" if self.average in ("macro", "weighted") else ""
        return Document(f"{self.metric}{average} = {write(self.point)}", blocks)

    def _facts(self) -> Iterator[tuple[str, str]]:
        yield "estimates", self.estimand
        if self.std_error is not None:
            yield "std error", plain_number(self.std_error)
        yield "data", self._data_in_words()
        if self.n_train is not None:
            fits = f"{counted(self.n_fits, 'fit')}, " if self.n_fits else ""
            yield "resampling", f"{self.method}, {fits}training size {self.n_train:,}"
        if self.positive is not None:
            yield "positive class", self.positive
        if self.threshold is not None:
            yield "threshold", f"positive at {self.threshold:.10g} or above"
        if self.horizon is not None:
            yield "horizon", f"{self.horizon:.10g}"
        if self.prevalence is not None:
            yield "prevalence", f"reweighted to {self.prevalence:.10g}"
        if self.losses is not None and not self.losses.binary:
            yield "squared errors" if self.metric == "rmse" else "per row", self.losses.in_words()
        if renamed := [f"{r} = {c}" for r, c in self.columns.items() if r != c]:
            yield "columns", ("; " if "," in "".join(renamed) else ", ").join(renamed)

    def _data_in_words(self) -> str:
        words = counted(self.n, "row")
        if self.design == "clustered":
            words += f" in {counted(self.n_units, 'group')}"
        if self.design == "serial":
            words += f" at {counted(self.n_units, 'time')}"
        if self.design == "crossed":
            words += f" in {' by '.join(f'{count:,}' for count in self.levels)} crossed units"
        if self.undeclared:
            words += f", with dependence found in {' and '.join(self.undeclared)}"
        if self.n_strata is not None:
            words += f", {counted(self.n_strata, 'stratum', 'strata')}"
        if self.design in ("clustered", "crossed") or self.n_strata is not None:
            words += f", averaged over {self.average_over}"
        if self.proxy is not None:
            words += f"; {self.proxy.n_labelled:,} labelled"
        elif self.effective_n is not None and round(self.effective_n) != self.n:
            words += f"; effective sample size {self.effective_n:,.0f}"
        return words

    def _inconsistencies(self) -> Iterator[str]:
        low, high = self.bounds
        if not low <= self.point <= high:
            yield f"the point {self.point!r} is outside the range of {self.metric}"
        if self.std_error is not None and self.std_error < 0:
            yield f"the standard error {self.std_error!r} is negative"
        if not 1 <= self.n_units <= self.n:
            yield f"n_units ({self.n_units}) is not between 1 and n ({self.n})"
        if self.proxy is not None and not 1 <= self.proxy.n_labelled <= self.n:
            yield f"n_labelled ({self.proxy.n_labelled}) is not between 1 and n ({self.n})"
        if self.n_resamples_undefined > self.n_resamples:
            yield "more bootstrap samples are undefined than were drawn"
        for name, interval in zip(("interval", "clt", "bootstrap"), self._intervals(), strict=True):
            if interval is None:
                continue
            if interval.low < low or interval.high > high:
                yield f"{name} reaches outside the range of {self.metric}"
            if interval.confidence_level != self.confidence_level:
                yield f"{name} is at another confidence level than the estimate"
            if name != "bootstrap" and self.point not in interval:
                yield f"the point {self.point!r} is outside {name}"


@dataclass(frozen=True, kw_only=True, repr=False)
class LeakEffect(Record):
    """How much the rows that leaked flatter an estimate.

    This is a sensitivity analysis and not a repair, since the other rows may differ from them in
    other ways. A field is None if it has no rows, or if the metric is undefined on them.

    Attributes:
        flagged: The estimate on the rows that the audit flagged.
        unflagged: The estimate on the other rows.
        optimism: How much better the metric looks on all rows than on the unflagged ones. It
            needs a metric with a direction.
        interval: The confidence interval of `optimism`.
        notes: Cautions about these figures.

    Examples:
        Three of 40 test ids are in the training data:

        >>> import warnings, geinfer as gi
        >>> train, test = {"id": [0, 2, 4, 99]}, {"id": range(40), "y_true": [0, 1] * 20}
        >>> with warnings.catch_warnings(action="ignore", category=gi.LeakageWarning):
        ...     result = gi.estimate(test, y_pred=[0] * 40, metric="error", train=train)
        >>> result.leak_effect.flagged.n, result.leak_effect.unflagged.n
        (3, 37)
    """

    kind: ClassVar[str] = "leak_effect"

    flagged: GEEstimate | None
    unflagged: GEEstimate | None
    optimism: float | None
    interval: Interval | None
    notes: tuple[str, ...] = ()

    def to_frame(self) -> "pd.DataFrame":
        """A data frame with a row each for the flagged rows, the others and the optimism.

        Examples:
            >>> import warnings, geinfer as gi
            >>> train, test = {"id": [0, 2, 4, 99]}, {"id": range(40), "y_true": [0, 1] * 20}
            >>> with warnings.catch_warnings(action="ignore", category=gi.LeakageWarning):
            ...     result = gi.estimate(test, y_pred=[0] * 40, metric="error", train=train)
            >>> result.leak_effect.to_frame()["quantity"].tolist()
            ['flagged', 'unflagged', 'optimism']
        """
        import pandas as pd

        rows = [
            (name, n, point, *ends_of(interval)) for name, n, point, interval in self._quantities()
        ]
        frame = pd.DataFrame(rows, columns=["quantity", "n", "point", "low", "high"])
        return frame.astype({"n": "Int64", "point": float, "low": float, "high": float})

    def _quantities(self) -> Iterator[tuple[str, int | None, float, Interval | None]]:
        for name, part in (("flagged", self.flagged), ("unflagged", self.unflagged)):
            if part is not None:
                yield name, part.n, part.point, part.interval
        if self.optimism is not None:
            yield "optimism", None, self.optimism, self.interval

    def _document(self) -> Document:
        rows = []
        for name, n, point, interval in self._quantities():
            write = rounder_for(point, interval)
            rows.append((name, f"{n:,}" if n else "", write(point), bracketed(interval, write)))
        table = Table(("leak effect", "rows", "estimate", "interval"), rows, numeric=(1, 2))
        return Document("Effect of the leak", [table, Paragraph(" ".join(self.notes))])
