"""Bootstrap intervals from replicates: BCa, percentile, basic and studentized."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from geinfer.arrays import FloatArray, IntArray
from geinfer.options import BootstrapMethod, Options
from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.intervals.method import Ends, Level
from geinfer.stats.intervals.replicates import Scheme
from geinfer.stats.intervals.sample import Sample

_TIE = 1e-9
_SCHEME_NAMES = {"iid": "", "clustered": " over groups", "serial": " over circular blocks"}


@dataclass(frozen=True, eq=False)
class Replicates:
    """The replicates in which a statistic was defined."""

    point: float
    values: FloatArray
    n_undefined: int
    skew: float
    std_errors: FloatArray | None = None
    """For studentizing: each replicate's standard error over the data's own."""

    @classmethod
    def drawn(cls, sample: Sample, options: Options) -> "Replicates":
        """Bootstrap a sample."""
        skew, scheme = sample.spread.skew, Scheme.of(sample)
        if options.bootstrap_method != "studentized":
            return cls.of(sample.point, scheme.values(options), skew)
        values, std_errors = _with_std_errors(sample, scheme, options).T
        return cls.of(sample.point, values, skew, std_errors)

    @classmethod
    def of(
        cls, point: float, values: FloatArray, skew: float, std_errors: FloatArray | None = None
    ) -> "Replicates":
        """Set aside, and count, the replicates that are undefined."""
        defined = np.isfinite(values)
        std_errors = None if std_errors is None else std_errors[defined]
        return cls(point, values[defined], int((~defined).sum()), skew, std_errors)

    def ends(self, method: BootstrapMethod, level: Level) -> Ends:
        """The interval by one of the methods."""
        if len(self.values) <= self.n_undefined:
            raise NoIntervalError("the metric is undefined in most replicates")
        if np.ptp(self.values) <= 8 * np.finfo(float).eps * abs(self.point):
            raise NoIntervalError("every replicate is the same, so it would have zero width")
        low, high = _METHODS[method](self, np.array([level.tail, 1 - level.tail]))
        return Ends(float(low), float(high), "BCa" if method == "bca" else method)


def described(ends: Ends, design: str) -> Ends:
    """Name the resampling scheme along with the method."""
    return ends._replace(method=ends.method + _SCHEME_NAMES[design])


def _percentile(replicates: Replicates, levels: FloatArray) -> FloatArray:
    return np.quantile(replicates.values, levels)


def _basic(replicates: Replicates, levels: FloatArray) -> FloatArray:
    return 2 * replicates.point - _percentile(replicates, levels[::-1])


def _bca(replicates: Replicates, levels: FloatArray) -> FloatArray:
    deviations = replicates.values - replicates.point
    # Replicates that equal the point but for rounding count half, as exact ties do.
    signs = np.sign(deviations) * (np.abs(deviations) > _TIE * deviations.std())
    below = (1 - signs.mean()) / 2
    if not 0 < below < 1:
        raise NoIntervalError("every replicate lies on one side of the point")
    bias = ndtri(below)
    shifted = bias + ndtri(levels)
    # Past the pole of this formula the adjusted level has already reached 0 or 1.
    stretch = np.maximum(1 - replicates.skew / 2 * shifted, 1e-9)
    return _percentile(replicates, ndtr(bias + shifted / stretch))


def _studentized(replicates: Replicates, levels: FloatArray) -> FloatArray:
    deviations = replicates.values - replicates.point
    with np.errstate(all="ignore"):
        pivots = np.where(deviations == 0, 0, deviations / np.asarray(replicates.std_errors))
    # Order statistics, since a replicate with no variation has an infinite pivot.
    ends: FloatArray = replicates.point - np.quantile(pivots, levels[::-1], method="nearest")
    if not np.isfinite(ends).all():
        raise NoIntervalError("too many replicates have no variation to studentize by")
    return ends


_METHODS: dict[BootstrapMethod, Callable[[Replicates, FloatArray], FloatArray]] = {
    "bca": _bca,
    "percentile": _percentile,
    "basic": _basic,
    "studentized": _studentized,
}


def _with_std_errors(sample: Sample, scheme: Scheme, options: Options) -> FloatArray:
    def std_error(counts: IntArray) -> float:
        with np.errstate(all="ignore"):
            influence = scheme.totals(scheme.statistic.influence(scheme.row_counts(counts)))
        # The copies of a unit share its influence equally.
        return float(np.sqrt((influence**2 / np.maximum(counts, 1)).sum()))

    own = std_error(scheme.as_given)
    if own == 0 or sample.std_error == 0:
        raise NoIntervalError("the data shows no variation, so it would have zero width")

    def both(batch: IntArray) -> FloatArray:
        values = scheme.statistic.values(scheme.row_counts(batch))
        return np.column_stack([values, [std_error(counts) / own for counts in batch]])

    return scheme.map(both, options)
