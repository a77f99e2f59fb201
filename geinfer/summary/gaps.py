"""The largest difference in a metric between the slices of one column.

Each difference joins its two slices' own intervals, as Newcombe's does for two proportions.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.data.vectors import listed
from geinfer.errors import NotEstimableError
from geinfer.options import Options
from geinfer.records.results import Gap, Quantity, SliceDifference
from geinfer.stats.intervals.inference import Attempts, Inference
from geinfer.stats.intervals.method import Ends
from geinfer.summary.measures import Evidence, Measure, Slicer, as_quantity, in_steps

_MOST_PAIRS = 45


@dataclass(frozen=True)
class GapMeasure:
    """One metric, and the rows of each slice of one column."""

    measure: Measure
    parts: Mapping[str, IntArray]

    @property
    def options(self) -> Options:
        return self.measure.options

    def on(self, subset: IntArray) -> "_GapEvidence":
        slices, undefined = {}, []
        for value, rows in self.parts.items():
            try:
                slices[value] = self.measure.on(rows[np.isin(rows, subset)])
            except NotEstimableError:
                undefined.append(value)
        if len(slices) < 2:
            raise NotEstimableError(
                f"A gap needs two slices in which {self.measure.metric.full_name} is defined."
            )
        return _GapEvidence(slices, undefined, self._share_units)

    @cached_property
    def _share_units(self) -> bool:
        """Whether a group or a stretch of time may reach into two slices."""
        data = self.measure.rows.observations
        return data.time is not None or any(
            sum(len(np.unique(codes[rows])) for rows in self.parts.values()) > codes.max() + 1
            for codes in data.groups
        )


@dataclass(frozen=True)
class _Differences:
    """Each slice less each other one, with the lower bound. Its mirror gives the upper bound."""

    points: FloatArray
    lows: FloatArray
    unbounded: list[str]


@dataclass(frozen=True)
class _GapEvidence:
    slices: Mapping[str, Evidence]
    undefined: list[str]
    dependent: bool

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = next(iter(self.slices.values())).bounds
        return 0.0, high - low

    @property
    def units(self) -> tuple[int, str]:
        return min(each.units for each in self.slices.values())

    @property
    def _method(self) -> str:
        return "sum of the slices' margins" if self.dependent else "Newcombe"

    def infer(self, options: Options) -> Inference:
        return self._largest(self._differences(options), options)

    def pilot(self, options: Options) -> None:
        return None

    def described(self, options: Options) -> tuple[Quantity, tuple[SliceDifference, ...]]:
        """The gap, and the differences that it is the largest of."""
        found, names = self._differences(options), list(self.slices)
        first, second = np.triu_indices(len(names), 1)
        pairs, span = [], self.bounds[1]
        for pair in np.argsort(-np.abs(found.points[first, second]), kind="stable")[:_MOST_PAIRS]:
            a, b = first[pair], second[pair]
            a, b = (a, b) if found.points[a, b] >= 0 else (b, a)
            ends = Ends(found.lows[a, b], -found.lows[b, a], self._method)
            estimate = _inference(found.points[a, b], ends, (-span, span), options)
            pairs.append(
                SliceDifference(higher=names[a], lower=names[b], estimate=as_quantity(estimate))
            )
        return as_quantity(self._largest(found, options)), tuple(pairs)

    def _differences(self, options: Options) -> _Differences:
        count = len(self.slices)
        # To show the gap small, every difference must pass, which needs no correction. To show it
        # large, any one will do, in either direction.
        tail = 1 - options.confidence_level
        if options.alternative != "less":
            tail /= count * (count - 1)
        each = replace(options, alternative="two-sided", confidence_level=1 - 2 * tail)
        found = [evidence.infer(each) for evidence in self.slices.values()]
        points = np.array([each.point for each in found])
        ends = np.array([tuple(each.interval or (-np.inf, np.inf)) for each in found])
        down, up = np.abs(ends - points[:, None]).T
        # Whatever two estimates' correlation, their difference errs by no more than their sum.
        margins = (np.add if self.dependent else np.hypot)(down[:, None], up)
        differences = points[:, None] - points
        unbounded = [v for v, each in zip(self.slices, found, strict=True) if each.interval is None]
        return _Differences(differences, differences - margins, unbounded)

    def _largest(self, found: _Differences, options: Options) -> Inference:
        lows, point = found.lows[~np.eye(len(self.slices), dtype=np.bool_)], found.points.max()
        ends = Ends(lows.max(), -lows.min(), self._method)
        if not (lacking := [*self.undefined, *found.unbounded]):
            return _inference(point, ends, self.bounds, options)
        note = f"The gap may be of any size, since there is no interval for {listed(lacking)}."
        if options.alternative == "less":
            return Inference(point=float(point), notes=[note])
        open_ended = _inference(point, ends._replace(high=np.inf), self.bounds, options)
        return replace(open_ended, notes=[note])


def _inference(
    point: float, ends: Ends, bounds: tuple[float, float], options: Options
) -> Inference:
    attempts = Attempts(bounds, options)
    interval = attempts.interval("recommended", lambda _: ends)
    return Inference(point=float(point), interval=interval, notes=attempts.notes())


def gap_measures(measure: Measure, slicer: Slicer) -> dict[str, GapMeasure]:
    """By column. A slice that lost all its rows still counts, as one that nothing is known of."""
    parts = slicer.parts(measure.rows) | slicer.emptied(measure.rows)
    return {
        name: GapMeasure(sliced, {value: rows for (by, value), rows in parts.items() if by == name})
        for name, sliced in slicer.measures(measure).items()
    }


def estimate_gaps(measures: Mapping[str, Measure], slicer: Slicer) -> tuple[Gap, ...]:
    """Every measure's gap in every column."""
    gaps = {
        (name, by): gap
        for name, measure in measures.items()
        for by, gap in gap_measures(measure, slicer).items()
    }

    def estimated(key: tuple[str, str]) -> Gap:
        (name, by), gap = key, gaps[key]
        try:
            evidence = gap.on(np.arange(gap.measure.rows.observations.n))
        except NotEstimableError as error:
            return Gap(by=by, metric=name, estimate=Quantity(point=None, note=str(error)), pairs=())
        estimate, pairs = evidence.described(gap.options)
        return Gap(by=by, metric=name, estimate=estimate, pairs=pairs)

    return tuple(in_steps(estimated, gaps))
