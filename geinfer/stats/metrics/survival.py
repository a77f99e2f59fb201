"""Metrics of a time to an event: the C indices, Cox's slope, and any binary metric at a horizon."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray, dot
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import CLASSES, PROBABILITIES, SCORES, Censored, Outcome
from geinfer.errors import NotEstimableError
from geinfer.notes import Note
from geinfer.options import Average
from geinfer.stats.metrics.base import UNBOUNDED, UNIT_RANGE, Metric, RowFault, weights_of
from geinfer.stats.metrics.censoring import (
    FollowUp,
    after,
    at_horizon,
    checked_weights,
    quotient,
    reweighted,
)
from geinfer.stats.metrics.means import Formula, FunctionOfMeans, Mean
from geinfer.stats.metrics.scores import score_of
from geinfer.stats.metrics.statistic import Combination, Statistic, Term
from geinfer.wording import counted

_FEW_FOLLOWED = 20
_LOOKS_REVERSED = 0.4
_NEWTON_STEPS = 50
# In standard errors.
_CLEARLY = 3.0


def under_censoring(metric: Metric, roles: Mapping[str, Any]) -> Metric:
    """The metric at the horizon, if there is a follow-up and the metric is one of two classes."""
    binary = metric.built_in and metric.need in (CLASSES, PROBABILITIES, SCORES)
    if roles.get("follow_up") is None or not binary:
        return metric
    return _AT_HORIZON.get(metric.name, AtHorizon)(metric)


@dataclass(frozen=True)
class AtHorizon(Metric):
    """A metric of two classes, of which the positive one is the event by the horizon."""

    metric: Metric

    def __post_init__(self) -> None:
        for name in ("name", "higher_is_better", "bounds", "ideal", "average", "takes_average"):
            object.__setattr__(self, name, getattr(self.metric, name, None))

    @property
    def need(self) -> Outcome:  # type: ignore[override]
        return Censored(self.metric.need)

    @property
    def label(self) -> str:
        return self.metric.label

    def range_on(self, data: Observations) -> tuple[float, float]:
        return self.metric.range_on(data)

    def averaged(self, average: Average) -> Self:
        return replace(self, metric=self.metric.averaged(average))

    def averaging(self, data: Observations) -> Average | None:
        return self.metric.averaging(data)

    def constant_predictions(self, data: Observations) -> list[Observations]:
        restored: dict[str, Any] = {k: getattr(data, k) for k in ("y_true", "weight", "follow_up")}
        constants = self.metric.constant_predictions(at_horizon(data))
        return [replace(each, **restored) for each in constants]

    def notes(self, data: Observations, point: float) -> Iterator[Note]:
        yield from weighting_notes(data)
        yield from self.metric.notes(at_horizon(data), point)

    def _statistic(self, data: Observations) -> Statistic:
        return reweighted(self.metric.bind(at_horizon(data)), data)


class RatioAtHorizon(AtHorizon):
    """Kaplan and Meier's risk over the mean of the predicted risks, which censoring never hides."""

    def _statistic(self, data: Observations) -> Statistic:
        risks, weights = present(data.y_prob)[:, present(data.positive)], weights_of(data)
        if not (expected := float(np.average(risks, weights=weights))):
            raise NotEstimableError(f"{self.label} is undefined here: no event was expected.")
        formula = Formula(lambda means: 1 / means[..., 0], (1.0, np.inf))
        inverse = FunctionOfMeans(formula, risks[:, None], weights, (risks,))
        return _Ratio([Term(inverse, observed_risk(data))], weights, (0.0, 1 / expected))


class _Ratio(Combination):
    def keys(self) -> list[AnyArray]:
        (term,) = self.terms
        expected = term.coefficient.keys() if isinstance(term.coefficient, Statistic) else []
        return [*term.statistic.keys(), *expected]


_AT_HORIZON = {"observed_over_expected": RatioAtHorizon}


def observed_risk(data: Observations) -> Statistic:
    """The share with the event by the horizon. Under censoring it is Kaplan and Meier's."""
    known = at_horizon(data)
    happened = np.equal(present(known.y_true), present(known.positive)).astype(np.float64)
    return reweighted(Mean.of(happened, weights_of(known), UNIT_RANGE), data)


def weighting_notes(data: Observations) -> Iterator[str]:
    """What the censoring weights did, and what they assume."""
    follow_up = FollowUp.of(data)
    if not (censored := int(follow_up.censored.sum())):
        yield f"The outcome is the event by time {data.horizon:g}, and is known for every row."
        return
    yield (
        f"The outcome is the event by time {data.horizon:g}. Follow-up ended sooner on "
        f"{counted(censored, 'row')}, which the others stand in for, by censoring weights. That "
        "assumes that censoring is unrelated to the outcome and to the prediction."
    )
    if _censoring_goes_with_prediction(data, follow_up):
        yield (
            "Censoring is related to the prediction here: rows at one end of it were followed for "
            "less time. Figures at the horizon may be biased, by more than their intervals allow. "
            "Choose an earlier horizon, or judge each cohort with similar follow-up on its own."
        )
    if (followed := int(follow_up.followed.sum())) < _FEW_FOLLOWED:
        yield (
            f"Only {counted(followed, 'row')} reached the horizon without the event, so the "
            "interval may be too narrow. Choose an earlier horizon."
        )


def _censoring_goes_with_prediction(data: Observations, follow_up: FollowUp) -> bool:
    """Whether the prediction's C index for being censored is clearly not a half."""
    if follow_up.censored.sum() < _FEW_FOLLOWED:
        return False
    score = score_of(data, present(data.positive), "") if data.y_pred is None else data.y_pred
    swapped = replace(follow_up, event=follow_up.censored, censored=follow_up.event)
    index = Concordance(swapped, score, weights_of(data), uno=False)
    return abs(index.value() - 0.5) > _CLEARLY * float(np.linalg.norm(index.influence())) > 0


@dataclass(frozen=True, eq=False)
class _OfEventTimes(Statistic):
    """A statistic of how a score bears on the order of the events."""

    follow_up: FollowUp
    score: FloatArray
    weights: FloatArray

    @abstractmethod
    def _evaluate(self, weights: FloatArray) -> tuple[float, FloatArray]:
        """The value and the influences under these weights."""

    @cached_property
    def _as_given(self) -> tuple[float, FloatArray]:
        return self._evaluate(self.weights)

    def value(self) -> float:
        return self._as_given[0]

    def values(self, counts: IntArray) -> FloatArray:
        return np.array([self._evaluate(self.weights * drawn)[0] for drawn in counts])

    def influence(self, counts: IntArray | None = None) -> FloatArray:
        return (self._as_given if counts is None else self._evaluate(self.weights * counts))[1]

    def take(self, rows: IntArray) -> Self:
        follow_up = self.follow_up.take(rows)
        return replace(
            self, follow_up=follow_up, score=self.score[rows], weights=self.weights[rows]
        )

    def keys(self) -> list[AnyArray]:
        return [self.follow_up.time, self.follow_up.event, self.score, self.weights]

    def leverage(self) -> FloatArray:
        events = self.weights * self.follow_up.event
        return np.asarray(events / events.sum() + self.weights / self.weights.sum())


@dataclass(frozen=True, eq=False)
class Concordance(_OfEventTimes):
    """Of the pairs of an event and a row that outlasted it, the share where it scores more."""

    uno: bool
    """Whether a pair weighs 1 / G^2 at the time of its event."""
    bounds = UNIT_RANGE

    @cached_property
    def _sorted(self) -> tuple[IntArray, IntArray, IntArray]:
        # A row that was censored at the time of an event outlasted it.
        steps = 2 * self.follow_up.step + ~self.follow_up.event
        return np.argsort(steps), steps, np.unique(self.score, return_inverse=True)[1]

    def _evaluate(self, weights: FloatArray) -> tuple[float, FloatArray]:
        from geinfer.stats.fenwick import earlier_and_lower

        follow_up, (order, steps, ranks) = self.follow_up, self._sorted
        events = weights * follow_up.event
        if self.uno:
            events *= follow_up.censoring_weights(weights) ** 2
        beaten, outlasting = earlier_and_lower(order[::-1].copy(), steps, ranks, weights)
        if not (pairs := dot(events, outlasting)) > 0:
            return np.nan, np.full(self.n, np.nan)
        share = min(dot(events, beaten) / pairs, 1.0)
        lower, outlasted = earlier_and_lower(order, steps, ranks, events)
        as_event = events * (beaten - share * outlasting) / pairs
        influence = as_event + weights * ((1 - share) * outlasted - lower) / pairs
        if self.uno:
            influence += follow_up.through_weights(2 * as_event, weights)
        return share, influence

    @property
    def own_interval(self) -> str:
        return "auc"

    def class_weights(self) -> list[FloatArray]:
        steps, events = self._sorted[1], self.weights * self.follow_up.event
        if self.uno:
            events *= self.follow_up.censoring_weights(self.weights) ** 2
        used = steps[self.weights > 0]
        return [events * (steps < used.max()), self.weights * (steps > steps[events > 0].min())]


class HarrellC(Metric):
    """Harrell's C index: how well a score orders the rows by their time to an event.

    A pair of rows is comparable if one is known to have had the event before the other. The index
    is `(concordant + tied / 2) / comparable pairs`, where a pair is concordant if the earlier event
    has the higher score. It needs `follow_up=`. If you give `horizon=`, later events are left out.

    It ranges from 0 to 1, and guessing scores 0.5. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> rows = {"y_true": [1, 1, 0, 0], "follow_up": [1, 2, 3, 4], "y_score": [9, 4, 5, 2]}
        >>> gi.estimate(**rows, metric="c_index").point
        0.8
    """

    name = "c_index"
    need = Censored(SCORES)
    higher_is_better = True
    bounds = UNIT_RANGE
    ranks_rows = True
    uno: ClassVar[bool] = False

    def _statistic(self, data: Observations) -> Statistic:
        follow_up, score = FollowUp.of(data), score_of(data, present(data.positive), self.name)
        if self.uno:
            checked_weights(data, follow_up)
        return Concordance(follow_up, score, weights_of(data), self.uno)

    def notes(self, data: Observations, point: float) -> Iterator[str]:
        if self.uno:
            yield from weighting_notes(data)
        if point < _LOOKS_REVERSED:
            yield (
                "The C index is below 0.5, so the scores look reversed. A higher score must mean a "
                "higher risk: if yours are predicted times or chances of survival, negate them."
            )

    def _why_undefined(self, data: Observations) -> str:
        return "no row was followed beyond another row's event, so no pair can be compared"


class UnoC(HarrellC):
    """Uno's C index: Harrell's C up to the horizon, as it would be without censoring.

    It is `c_index` with each pair weighted by `1 / G^2`, where G is the estimated chance of still
    being followed at the time of the pair's earlier event. It needs `follow_up=` and `horizon=`.

    It ranges from 0 to 1, and guessing scores 0.5. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> rows = {"y_true": [1, 0, 1, 0], "follow_up": [1, 2, 3, 4], "y_score": [9, 4, 2, 5]}
        >>> round(gi.estimate(**rows, horizon=4, metric="uno_c").point, 3)
        0.571
    """

    name = "uno_c"
    uno = True


class CoxCoefficient(_OfEventTimes):
    """The score's coefficient in a Cox regression, with Breslow's ties and robust errors."""

    bounds = UNBOUNDED

    def _evaluate(self, weights: FloatArray) -> tuple[float, FloatArray]:
        follow_up, x, slope = self.follow_up, self.score - self.score.mean(), 0.0
        step, events = follow_up.step, weights * follow_up.event
        happened, spread = follow_up.at_each_time(events), float(np.ptp(x))
        if not spread:
            return np.nan, np.full(self.n, np.nan)
        # The likelihood is concave, so each step narrows the range that holds its maximum.
        low, high = -np.inf, np.inf
        for _ in range(_NEWTON_STEPS):
            hazards = weights * np.exp(slope * x - (slope * x).max())
            sums = (follow_up.at_each_time(hazards * x**power) for power in range(3))
            at_risk, first, second = (each + after(each) for each in sums)
            mean = quotient(first, at_risk)
            information = dot(happened, quotient(second, at_risk) - mean**2)
            if not information > 1e-9 * spread**2 * happened.sum():
                break
            own = events * (x - mean[step])
            move = float(own.sum()) / information
            if abs(move) * spread < 1e-9:
                jumps = quotient(happened, at_risk)
                exposed = x * np.cumsum(jumps)[step] - np.cumsum(jumps * mean)[step]
                return slope + move, (own - hazards * exposed) / information
            low, high = (slope, high) if move > 0 else (low, slope)
            slope += np.clip(move, -10 / spread, 10 / spread)
            slope = slope if low < slope < high else (low + high) / 2
        return np.nan, np.full(self.n, np.nan)


class CoxSlope(Metric):
    """The calibration slope of predicted risks, from a Cox regression.

    It is the coefficient of `log(-log(1 - p))` in a Cox regression on the follow-up up to the
    horizon, where p is the predicted risk of the event by then. It assumes that the hazards are
    proportional, which `calibration_slope` does not.

    It can be any number. The ideal is 1. Below 1 the risks are too extreme, and above 1 they are
    too close to their average.

    Examples:
        >>> import geinfer as gi
        >>> rows = {"y_true": [1, 1, 0, 0], "follow_up": [1, 2, 3, 4], "horizon": 4}
        >>> result = gi.estimate(**rows, y_prob=[0.6, 0.3, 0.7, 0.2], metric="cox_slope")
        >>> round(result.point, 2)
        0.28
    """

    name = "cox_slope"
    need = Censored(PROBABILITIES)
    higher_is_better = None
    ideal = 1.0
    bounds = UNBOUNDED

    def _statistic(self, data: Observations) -> Statistic:
        with np.errstate(divide="ignore"):
            score = np.log(-data.log_probabilities(slice(None), 1 - present(data.positive)))
        if not (finite := np.isfinite(score)).all():
            ending = ": the risk is 0 or 1. Use brier or observed_over_expected."
            raise NotEstimableError(RowFault.of(f"{self.name} is undefined", ~finite, ending))
        return CoxCoefficient(FollowUp.of(data), score, weights_of(data))

    def constant_predictions(self, data: Observations) -> list[Observations]:
        return []

    def _why_undefined(self, data: Observations) -> str:
        return "there are no events, or the risks don't vary, or they order the events perfectly"
