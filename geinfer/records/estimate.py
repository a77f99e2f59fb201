"""An estimate of risk with its intervals, its rows, and what is known of its independence."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal, TypeAlias

from geinfer.options import Alternative, Average, AverageOver
from geinfer.records.audit import Audit, verdict_line
from geinfer.records.base import Record
from geinfer.records.interval import HighEnd, Interval, LowEnd, bracketed, rounder_for
from geinfer.records.render.document import Block, Bullets, Document, Facts, Paragraph, Table
from geinfer.wording import counted, percent, plain_number

if TYPE_CHECKING:
    import pandas as pd

DesignName: TypeAlias = Literal["iid", "clustered", "serial", "crossed"]

QUANTILE_LEVELS = (0, 0.05, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 1)


@dataclass(frozen=True, kw_only=True)
class RowCounts:
    """Where every row went: ``given`` is ``scored + counted_as_worst + dropped``."""

    given: int
    """The rows of the labels frame, or of the only frame."""
    scored: int
    dropped: int = 0
    counted_as_worst: int = 0
    unmatched_predictions: int = 0
    """Predictions left out because no label has their id."""


@dataclass(frozen=True, kw_only=True)
class LossDistribution:
    """The spread of the per-row losses or scores."""

    mean: float
    sd: float | None
    quantiles: Mapping[str, float]
    """Keyed by level, from ``"0"`` (the smallest) through ``"0.5"`` to ``"1"`` (the largest)."""
    worst_1_percent_share: float | None
    """The share of the total loss in the worst 1% of rows; None for scores or negative losses."""
    binary: bool
    """Whether every value is 0 or 1."""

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
    """What a proxy, such as a judge's grade, did for an estimate."""

    n_labelled: int
    n_units_labelled: int
    """The rows, groups or times among which the labels lie."""
    point: float | None
    """The metric with the proxy taken as true; None where that leaves it undefined."""
    bias: float | None
    """That figure less the estimate."""
    labels_alone: float
    """The metric of the labelled rows."""
    weight: float
    """How far the proxy was relied on, from 0 to 1."""
    random: bool
    """False if the labelled rows are plainly not a random sample. There is then no interval."""
    labels_saved: int | None = None
    """How many more labels the same standard error would take without the proxy."""
    least_std_error: float | None = None
    """About what the standard error would be with every row labelled."""

    def in_words(self, write: Callable[[float], str]) -> Iterator[tuple[str, str]]:
        """Lines for a printed estimate."""
        if self.point is not None and self.bias is not None:
            yield "proxy alone", f"{write(self.point)}, a bias of {write(self.bias)}"
        yield "labels alone", f"{write(self.labels_alone)}, on {counted(self.n_labelled, 'row')}"
        if self.labels_saved is not None:
            yield "labels saved", f"about {self.labels_saved:,}, at a weight of {self.weight:.2f}"


@dataclass(frozen=True, kw_only=True, repr=False)
class GEEstimate(Record):
    """An estimate of generalization error.

    Report `point` with `interval`. An interval that can't honestly be given is None, and `notes`
    says why.

    >>> import geinfer as gi
    >>> result = gi.estimate(y_true=[0, 1] * 50, y_pred=[0, 1] * 50, metric="error")
    >>> f"{result.point} {result.interval:.3f}"
    '0.0 [0.000, 0.036]'
    """

    kind: ClassVar[str] = "estimate"

    metric: str
    estimand: str
    """The quantity estimated, in words."""
    point: float
    std_error: float | None
    interval: Interval | None
    """The recommended interval."""
    clt: Interval | None
    """The textbook interval, which other tools reproduce."""
    bootstrap: Interval | None
    n: int
    n_units: int
    """The rows, groups or distinct times that the uncertainty rests on; if crossed, the fewest."""
    independence: Audit
    seed: int
    confidence_level: float
    alternative: Alternative
    bounds: tuple[LowEnd, HighEnd]
    """The metric's range."""
    higher_is_better: bool | None
    method: str = "test_set"
    """``"test_set"`` for a fixed model, else the resampling method."""
    design: DesignName = "iid"
    """As declared, which `std_error`, `clt` and `bootstrap` follow."""
    levels: tuple[int, ...] = ()
    """In a crossed design, how many groups or times each factor has."""
    undeclared: tuple[str, ...] = ()
    """Where dependence was found that `interval` allows for: a column, or the row order."""
    n_strata: int | None = None
    effective_n: float | None = None
    """The number of independent, equally weighted rows that would be as informative."""
    df: float | None = None
    """The degrees of freedom of `clt`; None where it uses the normal quantile."""
    average: Average | None = None
    average_over: AverageOver = "rows"
    positive: str | None = None
    threshold: float | None = None
    """The probability or score at or above which a row was predicted positive, if one was given."""
    prevalence: float | None = None
    """The share of positives to which the rows were reweighted, if one was given."""
    horizon: float | None = None
    """For a censored outcome, the time by which the risk is judged."""
    n_resamples: int = 0
    n_resamples_undefined: int = 0
    """Replicates left out because they lost a class or the metric was otherwise undefined."""
    n_train: int | None = None
    n_fits: int | None = None
    losses: LossDistribution | None = None
    proxy: ProxyUse | None = None
    """Set under ``proxy=``, where `losses` and `effective_n` are of the labelled rows."""
    rows: RowCounts | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """Which column took each role."""
    leak_effect: "LeakEffect | None" = None
    notes: tuple[str, ...] = ()
    secondary_notes: tuple[str, ...] = ()
    """Those of `notes` that are only about `clt` and `bootstrap`, which a summary doesn't show."""

    def to_frame(self) -> "pd.DataFrame":
        """One row: the point, the recommended interval as `low` and `high`, and the others."""
        import pandas as pd

        row: dict[str, object] = {"metric": self.metric, "point": self.point}
        row["std_error"] = float("nan") if self.std_error is None else self.std_error
        for prefix, interval in zip(("", "clt_", "bootstrap_"), self._intervals(), strict=True):
            for end in ("low", "high"):
                row[prefix + end] = getattr(interval, end, float("nan"))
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
        side = {"two-sided": "interval", "less": "upper bound", "greater": "lower bound"}
        heading = f"{percent(self.confidence_level)} {side[self.alternative]}"
        names = ("recommended", "CLT", "bootstrap")
        intervals = [
            (name, bracketed(interval, write), interval.method if interval else "")
            for name, interval in zip(names, self._intervals(), strict=True)
        ]
        blocks: list[Block] = [
            verdict_line(self.independence),
            Table(("", heading, "method"), intervals),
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
            yield "columns", ", ".join(renamed)

    def _data_in_words(self) -> str:
        words = counted(self.n, "row")
        if self.design == "clustered":
            words += f" in {counted(self.n_units, 'group')}"
        if self.design == "serial":
            words += f" at {counted(self.n_units, 'time')}"
        if self.design == "crossed":
            words += f" in {' by '.join(f'{count:,}' for count in self.levels)} crossed units"
        if self.undeclared:
            words += f", dependent by {' and '.join(self.undeclared)}"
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
            yield "more replicates are undefined than were drawn"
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
    """How much the flagged rows flatter an estimate: a sensitivity analysis, not a repair.

    `optimism` is how much better all rows look than the unflagged ones. A part is None where it
    has no rows or the metric is undefined on it.

    >>> import geinfer as gi
    >>> test = {"id": range(40), "value": [0, 1] * 20}
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=gi.LeakageWarning):
    ...     result = gi.estimate(test, metric="mean", train={"id": [0, 2, 4, 99]})
    >>> result.leak_effect.flagged.n, result.leak_effect.unflagged.n
    (3, 37)
    """

    kind: ClassVar[str] = "leak_effect"

    flagged: GEEstimate | None
    unflagged: GEEstimate | None
    optimism: float | None
    interval: Interval | None
    """The interval of `optimism`."""
    notes: tuple[str, ...] = ()

    def to_frame(self) -> "pd.DataFrame":
        """A row each for the flagged rows, the unflagged rows and the optimism."""
        import pandas as pd

        rows = [
            (name, n, point, getattr(interval, "low", None), getattr(interval, "high", None))
            for name, n, point, interval in self._quantities()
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
