"""Tests of the difference between two learners, from their scores on the same splits."""

import math
from dataclasses import dataclass

from scipy.special import fdtrc, fdtri

from geinfer.arrays import FloatArray
from geinfer.comparison.pairs import Difference
from geinfer.learners.methods.corrected_t import corrected_std_error
from geinfer.options import Alternative
from geinfer.stats.intervals.method import Ends, Level
from geinfer.stats.intervals.paired import PairedTest, Studentized

REPEATS, FOLDS = 5, 2
_ROUNDING = 1e-13


@dataclass(frozen=True, kw_only=True)
class SplitDifferences:
    """One learner's score minus another's on each split."""

    point: float
    each: FloatArray
    scale: float
    """The size of the scores themselves, which sets the rounding error."""
    bounds: tuple[float, float]
    test_to_train: float
    units: int


@dataclass(frozen=True, kw_only=True)
class _CombinedF(PairedTest):
    """Alpaydin's F, after taking the null off every difference."""

    scatter: float
    """The sum of squares about the mean of all ten."""
    within: float
    """The sum of squares about each repeat's own mean."""

    def tail(self, null: float) -> float:
        squares = self.scatter + REPEATS * FOLDS * (self.point - null) ** 2
        return float(fdtrc(REPEATS * FOLDS, REPEATS, squares / (2 * self.within))) / 2

    def p_value(self, null: float, alternative: Alternative) -> float:
        if alternative == "two-sided":
            return 2 * self.tail(null)
        return super().p_value(null, alternative)

    def ends(self, level: Level) -> Ends:
        critical = float(fdtri(REPEATS * FOLDS, REPEATS, 1 - 2 * level.tail))
        reach = math.sqrt(max(2 * self.within * critical - self.scatter, 0) / (REPEATS * FOLDS))
        return Ends(self.point - reach, self.point + reach, self.method)


def corrected_t(found: SplitDifferences) -> Difference:
    """Nadeau and Bengio's t, whose variance allows for the overlap of the training parts."""
    std_error = corrected_std_error(found.each, found.test_to_train)
    if std_error <= _ROUNDING * found.scale:
        return _without_variation(found)
    test = Studentized(
        point=found.point,
        bounds=found.bounds,
        method="corrected t",
        variance=std_error**2,
        df=max(min(len(found.each), found.units) - 1, 1),
    )
    return Difference(point=found.point, std_error=std_error, test=test)


def combined_f(found: SplitDifferences, level: Level) -> Difference:
    """The 5x2cv F test."""
    by_repeat = found.each.reshape(REPEATS, FOLDS)
    within = float(((by_repeat - by_repeat.mean(axis=1, keepdims=True)) ** 2).sum())
    if math.sqrt(within) <= _ROUNDING * found.scale:
        return corrected_t(found)
    test = _CombinedF(
        point=found.point,
        bounds=found.bounds,
        method="5x2cv F",
        scatter=float(((found.each - found.each.mean()) ** 2).sum()),
        within=within,
    )
    std_error = math.sqrt(within / REPEATS)
    if test.tail(found.point) > level.tail:
        return Difference(point=found.point, std_error=std_error, test=test)
    note = (
        "No interval or p-value: the repeats disagree so much that the F test rejects every "
        "difference, even the one seen. Use method='corrected_t'."
    )
    return Difference(point=found.point, std_error=std_error, notes=(note,))


def _without_variation(found: SplitDifferences) -> Difference:
    """Every split shows the same difference, so only the rows that were not seen can move it."""
    span = (found.bounds[1] - found.bounds[0]) / 2
    if math.isfinite(span):
        test = Studentized(
            point=found.point,
            bounds=found.bounds,
            method="score test for unseen disagreements",
            variance=0.0,
            df=None,
            step=span / found.units,
        )
        return Difference(point=found.point, std_error=0.0, test=test)
    note = "No interval: the difference is the same on every split, so it would have zero width."
    return Difference(point=found.point, std_error=0.0, sign_tail=0.5**found.units, notes=(note,))
