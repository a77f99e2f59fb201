"""Learning curves: the error at several training sizes, and from it the error at all the rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.data.resampling import LabelledData
from geinfer.errors import InputError
from geinfer.learners.learner import Learner
from geinfer.learners.methods.corrected_t import (
    REPEATS,
    TEST_SHARE,
    CorrectedTEstimator,
    corrected_std_error,
)
from geinfer.learners.methods.keywords import estimator_class
from geinfer.learners.plans import Plan, growing_subsets, units_to_test
from geinfer.learners.results import OutOfFold
from geinfer.learners.scoring import score, split_values
from geinfer.options import Options, check_number
from geinfer.records.curve import Extrapolation, LearningCurve
from geinfer.records.estimate import GEEstimate
from geinfer.stats.intervals.inference import Attempts
from geinfer.stats.intervals.method import Ends, Level, symmetric_ends
from geinfer.stats.metrics.base import UNBOUNDED

_ROUNDING = 1e-12
_SIZES_FITTED = 3
# The error is taken to fall as size ** -rate. The first gives the point; all give the interval.
_RATES = (1.0, 0.5, 2.0)


@estimator_class
class CurveEstimator(CorrectedTEstimator):
    """The corrected t at each size. A repeat fits nested subsets of what its test part leaves."""

    train_sizes: Sequence[float]

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.ndim(self.train_sizes) != 1:
            raise InputError(f"train_sizes must be a list of sizes; got {self.train_sizes!r}.")
        for size in self.train_sizes:
            check_number("Each of train_sizes", size, above=0)

    def curve(self, learner: Learner, data: LabelledData) -> LearningCurve:
        """Fit every size, and extrapolate to all the rows."""
        fits = self.fit_plan(learner, self.audited_plan([learner], data), data)[0]
        metric, size = self.resolved_metric.settled(fits.results.data), fits.results.tags["size"]
        by_size = [
            replace(fits.results.only(size == each), n_fits=self.repeats)
            for each in np.unique(size)
        ]
        estimates = [self.score(replace(fits, results=each), metric) for each in by_size]
        each_split = np.column_stack([split_values(score(metric, each), each) for each in by_size])
        sizes = np.array([each.n_train.mean() for each in by_size])
        at_n = [each_split @ _weights_at(data.n, sizes, rate) for rate in _RATES]
        rounding = _ROUNDING * float(np.abs(each_split).max())
        summarise = partial(_across_rates, self._test_to_train(by_size[0]), rounding, self)
        largest = estimates[-1]
        return LearningCurve(
            metric=metric.label,
            n=data.n,
            n_fits=len(fits.splits),
            estimates=tuple(estimates),
            extrapolated=_covering(summarise(largest.bounds, at_n), largest),
            biases=tuple(summarise(UNBOUNDED, [own - far for far in at_n]) for own in each_split.T),
            independence=fits.audit,
            notes=(
                f"The value at {data.n:,} rows is an extrapolation, and so is each bias, which is "
                "the value at that size minus it. They assume that the curve levels off as "
                "1/size does; their intervals allow for 1/sqrt(size) to 1/size^2.",
                *(note for note in largest.notes if note not in largest.secondary_notes),
            ),
        )

    def _plan(self, data: LabelledData) -> Plan:
        shuffler = self._shuffler(data)
        share = self.test_size or self._test_share(data, TEST_SHARE)
        tested = units_to_test(share, shuffler.n_units, shuffler.noun)
        most = shuffler.n_units - tested
        shares = max(self.train_sizes, default=0) <= 1
        if not shares and not all(isinstance(s, Integral) or s % 1 == 0 for s in self.train_sizes):
            raise InputError("train_sizes must be all shares, up to 1, or all whole numbers.")
        sizes = sorted({max(round(s * most), 1) if shares else int(s) for s in self.train_sizes})
        if len(sizes) < 2 or sizes[-1] > most:
            raise InputError(
                f"train_sizes must give at least two sizes of at most {most:,} {shuffler.noun}s, "
                f"which is what the test part leaves; got {sizes}."
            )
        return growing_subsets(shuffler, tested, sizes, self.repeats or REPEATS)

    def _test_to_train(self, results: OutOfFold) -> float:
        """The splits overlap as much as their test parts do, however little of the rest is used."""
        tested = float(results.sizes.mean())
        return tested / (results.n - tested)

    def _advice(self, splits: int, training_share: float) -> Iterable[str]:
        return ()


def _weights_at(n: int, sizes: FloatArray, rate: float) -> FloatArray:
    """Weights that carry the largest size's value on to `n`, along the slope of the last few."""
    progress = (sizes / n) ** -rate
    centred = progress[-_SIZES_FITTED:] - progress[-_SIZES_FITTED:].mean()
    weights = np.zeros(len(sizes))
    if centred.any():
        weights[-_SIZES_FITTED:] = centred / (centred @ centred) * (1 - progress[-1])
    weights[-1] += 1
    return weights


def _across_rates(
    test_to_rest: float,
    rounding: float,
    options: Options,
    bounds: tuple[float, float],
    by_rate: list[FloatArray],
) -> Extrapolation:
    if max(map(np.ptp, by_rate)) <= rounding:
        return Extrapolation(point=float(np.clip(by_rate[0].mean(), *bounds)), interval=None)

    def ends(level: Level) -> Ends:
        each = [
            symmetric_ends(s.mean(), corrected_std_error(s, test_to_rest), len(s) - 1, level)
            for s in by_rate
        ]
        low, high = min(e.low for e in each), max(e.high for e in each)
        return Ends(low, high, "corrected t, extrapolated")

    interval = Attempts(bounds, options).interval("extrapolated", ends)
    return Extrapolation(point=float(np.clip(by_rate[0].mean(), *bounds)), interval=interval)


def _covering(far: Extrapolation, last: GEEstimate) -> Extrapolation:
    """An extrapolation is never surer, on either side, than the last measurement."""
    if last.interval is None or far.interval is None:
        return replace(far, interval=None)
    moved = np.array([last.interval.low, last.interval.high]) + far.point - last.point
    low, high = np.clip(moved, *last.bounds)
    wider = replace(far.interval, low=min(far.interval.low, low), high=max(far.interval.high, high))
    return replace(far, interval=wider)
