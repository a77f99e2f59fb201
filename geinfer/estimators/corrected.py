"""The statistic of prediction-powered inference: a few true labels, corrected by a proxy."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray, dot
from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.intervals.proxy import PROXY, PROXY_BY_ROWS
from geinfer.stats.intervals.unseen import Extremes
from geinfer.stats.metrics.known import Known
from geinfer.stats.metrics.means import Formula
from geinfer.stats.metrics.statistic import Bias, Combination, Link, Padded, Statistic


@dataclass(frozen=True, eq=False)
class Labelling:
    """Which rows were labelled. Within a stratum, they stand for all its rows."""

    labelled: AnyArray
    stratum: IntArray
    weights: FloatArray
    """The sampling weights of all the rows."""
    raised: FloatArray
    """Those of the labelled rows, raised to each stratum's total; zero elsewhere."""

    @classmethod
    def of(cls, labelled: AnyArray, strata: IntArray | None, weights: FloatArray) -> Self:
        """The labelling of rows with these strata and weights."""
        stratum = np.zeros(len(weights), dtype=np.int64) if strata is None else strata
        own = weights * labelled
        factors = _ratio(np.bincount(stratum, weights), np.bincount(stratum, own))
        return cls(labelled, stratum, weights, own * factors[stratum])

    @cached_property
    def rows(self) -> IntArray:
        """The positions of the labelled rows."""
        return np.flatnonzero(self.labelled)

    @cached_property
    def chance(self) -> FloatArray:
        """Each row's chance of having been labelled."""
        return self.within(self.labelled) / self.within(np.ones(len(self.stratum)))

    def within(self, values: AnyArray) -> FloatArray:
        """For each row, the total of its stratum."""
        return np.asarray(np.bincount(self.stratum, values)[self.stratum], dtype=np.float64)

    def take(self, rows: IntArray) -> Self:
        """The same labelling, on these rows."""
        return type(self)(
            self.labelled[rows], self.stratum[rows], self.weights[rows], self.raised[rows]
        )

    def placed(self, values: FloatArray) -> FloatArray:
        """Values of the labelled rows among all the rows, with zeros between."""
        placed = np.zeros(len(self.labelled))
        placed[self.rows] = values
        return placed

    def counts(self, counts: IntArray) -> AnyArray:
        """The labelled rows' counts in each replicate, raised afresh. NaN if a stratum has none."""
        own = np.take(counts, self.rows, axis=1)
        if not self.stratum.any():
            return own
        drawn = [(self.within(c * self.weights), self.within(c * self.raised)) for c in counts]
        factors = np.array([_ratio(whole, part)[self.rows] for whole, part in drawn])
        factors[[bool((whole[part == 0] > 0).any()) for whole, part in drawn]] = np.nan
        return np.asarray(own * factors)

    def split(
        self, influence: FloatArray, counts: IntArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """The labelled rows' influence as two parts: within the strata, and of their sizes."""
        placed = self.placed(influence)
        if not self.stratum.any():
            return placed, np.zeros(len(placed))
        raised, weights = (w if counts is None else w * counts for w in (self.raised, self.weights))
        totals, sizes = self.within(placed), self.within(raised > 0)
        # The design restores a degree of freedom among all of a stratum's rows, not among these.
        restored = np.sqrt(sizes / np.maximum(sizes - 1, 1))
        return (
            restored * (placed - totals * _ratio(raised, self.within(raised))),
            totals * _ratio(weights, self.within(weights)),
        )


def _ratio(parts: AnyArray, wholes: AnyArray) -> FloatArray:
    return np.asarray(np.divide(parts, wholes, out=np.zeros(len(parts)), where=wholes > 0))


@dataclass(frozen=True, eq=False)
class Corrected(Statistic):
    """The labels' figure, plus a multiple of the proxy's on all rows less its own on theirs."""

    labelling: Labelling
    truth: Statistic
    """The metric of the labelled rows."""
    judged: Statistic
    """That of the same rows, by the proxy."""
    everywhere: Statistic
    """That of all the rows, by the proxy."""
    slope: float
    linked: Statistic | None = None
    """Where the three are plain means of which the metric is a function: `truth` with that link."""
    objection: str | None = None
    """Why the labelled rows can't be a random sample, if they can't."""
    group_reach: tuple[float, float] | None = None
    """With groups: how far down and up the proxy could mislead on one that has no label."""
    groups_fail: bool = True
    """Whether such a group also fails whole."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "bounds", (self.linked or self.truth).bounds)
        object.__setattr__(self, "weights", self.labelling.placed(self.truth.weights))

    @property
    def own_interval(self) -> str:
        return PROXY.name

    @property
    def link(self) -> Link | None:
        return None if self.linked is None else self.linked.link

    def unlinked(self) -> Self:
        return replace(self, linked=None)

    @property
    def weight(self) -> float:
        """The weight on the proxy's figure for the unlabelled rows, from 0 to 1."""
        return min(self.slope * (1 - self.truth.n / self.n), 1.0)

    def alone(self) -> Self:
        """The statistic of the labels alone."""
        return replace(self, slope=0.0)

    def value(self) -> float:
        return float(self._linked(self._plain))

    def values(self, counts: IntArray) -> FloatArray:
        own = self.labelling.counts(counts)
        values = self.truth.values(own)
        if self.slope:
            values = values + self.slope * (
                self.everywhere.values(counts) - self.judged.values(own)
            )
        return self._linked(values)

    def influence(self, counts: IntArray | None = None) -> FloatArray:
        own = None if counts is None else self.labelling.counts(counts[None])[0]
        influence = np.add(*self.labelling.split(self._residuals(own), counts))
        if self.slope:
            influence += self.slope * self.everywhere.influence(counts)
        return np.asarray(self._stretch * influence)

    def of_labelling(self) -> FloatArray:
        """The influences whose squares sum to the variance that labelling every row would end."""
        within = self.labelling.split(self._residuals(None))[0]
        return np.asarray(self._stretch * within * np.sqrt(1 - self.labelling.chance))

    def leverage(self) -> FloatArray:
        own, judged = self.truth.leverage(), self.judged.leverage()
        return self.labelling.placed(own / own.sum() + self.weight * judged / judged.sum())

    def take(self, rows: IntArray) -> Self:
        labelling = self.labelling.take(rows)
        own = self.labelling.rows.searchsorted(rows[labelling.rows])
        return replace(
            self,
            labelling=labelling,
            truth=self.truth.take(own),
            judged=self.judged.take(own),
            everywhere=self.everywhere.take(rows),
        )

    def keys(self) -> list[AnyArray]:
        labelling = self.labelling
        own = map(labelling.placed, [*self.truth.keys(), *self.judged.keys()])
        return [labelling.labelled, labelling.weights, *self.everywhere.keys(), *own]

    @cached_property
    def bias(self) -> Bias:
        if self.objection is not None:
            raise NoIntervalError(self.objection)
        own = self.truth.bias
        # The proxy's bias on the same rows might cancel the labels', but can't be relied on to.
        sizes = own.size, own.size - self.weight * self.judged.bias.size
        return own._replace(size=max(sizes, key=abs))

    @property
    def binary(self) -> bool:
        return self.truth.binary

    def n_ones(self) -> int:
        return self.truth.n_ones()

    def known(self) -> Known:
        return _with_extremes(self.truth.known(), self.truth)

    def knowing(self, lowest: float, highest: float) -> Self:
        return replace(self, truth=self.truth.knowing(lowest, highest))

    @property
    def can_pad(self) -> bool:
        return self.truth.can_pad and self.judged.can_pad

    def padded(self, weight: float) -> tuple[Padded, Padded]:
        """A row on which the proxy is as wrong as it can be, or a group that fails whole."""
        truth, judged, totals = self.truth, self.judged, self.truth.weight_totals
        row = weight if self.group_reach is None else min(weight, totals.squares / totals.total)
        own, opposite = truth.padded(row), judged.padded(row)[::-1]

        def end(side: int) -> Padded:
            move = own[side].value - truth.value()
            move -= self.weight * (opposite[side].value - judged.value())
            if self.group_reach is not None:
                failure = truth.bounds[side] - truth.value() if self.groups_fail else 0.0
                whole = failure + self.slope * self.group_reach[side]
                move = max(move, whole * weight / (totals.total + weight), key=abs)
            moved = self._plain + move
            return own[side]._replace(value=float(self._linked(moved)) if self.link else moved)

        return end(0), end(1)

    @cached_property
    def _plain(self) -> float:
        correction = self.slope * (self.everywhere.value() - self.judged.value())
        return float(np.clip(self.truth.value() + correction, *self.truth.bounds))

    def _linked(self, plain: FloatArray | float) -> FloatArray:
        plain = np.clip(plain, *self.truth.bounds)
        return np.asarray(plain if self.link is None else self.link(plain))

    @cached_property
    def _stretch(self) -> float:
        """The link's derivative. Where that is infinite, it is taken at the labels' own figure."""
        if self.link is None:
            return 1.0
        if not (at := self._plain or self.truth.value()):
            return 1.0
        return float(Formula.of_mean(self.truth.bounds, self.link).slopes(np.array([at]))[0])

    def _residuals(self, counts: IntArray | None) -> FloatArray:
        own = self.truth.influence(counts)
        return own - self.slope * self.judged.influence(counts) if self.slope else own


def _with_extremes(known: Known, alone: Statistic) -> Known:
    """A proxy that was right on every labelled row may miss the next as a constant would."""
    influence, leverage = alone.influence(), alone.leverage()
    extremes = Extremes.of(influence, leverage / leverage.sum())
    steps = extremes.either_way if alone.own_interval == "signed" else extremes.steps
    down, up = steps(dot(influence, influence))
    if max(known.down, known.up) < max(down, up):
        known = known._replace(source=None)
    return known._replace(down=max(known.down, down), up=max(known.up, up))


@dataclass(frozen=True, eq=False)
class CorrectedGap(Combination):
    """The difference of two corrected statistics. One row may be misjudged for both."""

    labels_alone: Statistic
    """The same difference without the proxy."""

    @property
    def own_interval(self) -> str:
        groups_fail = cast(Corrected, self.terms[0].statistic).groups_fail
        return (PROXY if groups_fail else PROXY_BY_ROWS).name

    @property
    def can_pad(self) -> bool:
        return all(term.statistic.can_pad for term in self.terms)

    def padded(self, weight: float) -> tuple[Padded, Padded]:
        share = weight / self.weight_totals.total
        first, second = (
            term.statistic.padded(share * term.statistic.weight_totals.total) for term in self.terms
        )
        low, high = (
            Padded(own.value - other.value, own.scatter + other.scatter)
            for own, other in zip(first, reversed(second), strict=True)
        )
        return low, high

    def known(self) -> Known:
        return _with_extremes(super().known(), self.labels_alone)
