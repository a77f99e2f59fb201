"""The sections of a summary that describe the model. They hold no raw rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from geinfer.records.frozen import Frozen
from geinfer.records.interval import Interval


@dataclass(frozen=True, kw_only=True)
class Quantity(Frozen):
    """A number with its interval. Where either can't be given it is None, and `note` says why."""

    point: float | None
    interval: Interval | None = None
    note: str | None = None

    def _inconsistencies(self) -> Iterator[str]:
        if self.interval is not None and self.point is None:
            yield "there is an interval but no point"
        elif (
            self.interval is not None and self.point is not None and self.point not in self.interval
        ):
            yield f"the point {self.point!r} is outside its interval"


@dataclass(frozen=True, kw_only=True)
class Slice(Frozen):
    """The rows that share a value of one `by` column. Intervals hold for all slices at once."""

    by: str
    value: str
    n: int
    estimates: Mapping[str, Quantity]
    """By metric. `point` and `interval` are those of the first."""

    @property
    def point(self) -> float | None:
        return next(iter(self.estimates.values())).point

    @property
    def interval(self) -> Interval | None:
        return next(iter(self.estimates.values())).interval

    def _inconsistencies(self) -> Iterator[str]:
        if self.n < 1 or not self.estimates:
            yield f"the slice {self.value!r} has no rows or no estimates"


@dataclass(frozen=True, kw_only=True)
class CurvePoint(Frozen):
    """A quantity at one position along a curve, and the rows that it rests on."""

    at: float
    n: int
    estimate: Quantity


@dataclass(frozen=True, kw_only=True)
class Calibration(Frozen):
    """How well predicted probabilities agree with observed rates."""

    event: str
    """What the probabilities are of, in words."""
    slope: Quantity
    """Ideally 1. Below 1, the probabilities are too extreme."""
    in_the_large: Quantity
    """The intercept with the slope held at 1. Ideally 0; above 0, the probabilities are too low."""
    observed_over_expected: Quantity
    bins: tuple[CurvePoint, ...]
    """The observed rate in up to ten bins of about equal size, at their mean probability."""
    curve: tuple[CurvePoint, ...]
    """A smooth observed rate with its pointwise band; empty where the data can't support one."""

    def _quantities(self) -> dict[str, Quantity]:
        return {
            "slope": self.slope,
            "in_the_large": self.in_the_large,
            "observed_over_expected": self.observed_over_expected,
        }


@dataclass(frozen=True, kw_only=True)
class NetBenefit(Frozen):
    """The worth of acting on every row whose probability is at least `threshold`.

    The unit is true positives per row; acting on no row is worth 0.
    """

    threshold: float
    model: Quantity
    act_on_all: float
    tabulated: bool
    """Whether the report's table shows this threshold, as well as its curve."""


@dataclass(frozen=True, kw_only=True)
class Histogram(Frozen):
    """The per-row values of one metric, counted in bins of equal width."""

    metric: str
    edges: tuple[float, ...]
    counts: tuple[int, ...]
    n_beyond: int
    """The rows above the last edge, kept out so that a few large values don't flatten the rest."""
    mean: float
    sd: float | None

    def _inconsistencies(self) -> Iterator[str]:
        if len(self.edges) != len(self.counts) + 1 or any(a >= b for a, b in pairwise(self.edges)):
            yield "the histogram's edges don't rise around its counts"


def bears_on_recommended(note: str) -> bool:
    """False for an estimate's notes on the CLT and bootstrap intervals, which no summary shows."""
    other = note.startswith(("No CLT", "No bootstrap")) or "CLT and bootstrap intervals" in note
    return not other or "recommended interval:" in note or "recommended or" in note
