"""Metrics of predicted probabilities, and of scores that rank the rows."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from geinfer.arrays import BoolArray, FloatArray, IntArray, by_rows
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import PROBABILITIES, SCORES
from geinfer.errors import InputError, NotEstimableError
from geinfer.options import Average, check_share
from geinfer.stats.metrics import cut_offs, ranks
from geinfer.stats.metrics.base import (
    UNIT_RANGE,
    ClassMetric,
    PointwiseMetric,
    RowTally,
    weights_of,
)
from geinfer.stats.metrics.class_average import ClassAverage
from geinfer.stats.metrics.classes import rare_class_notes
from geinfer.stats.metrics.known import LINEAR_OUTLIER
from geinfer.stats.metrics.statistic import Statistic

_LOOKS_REVERSED = 0.4


def _probability_of_label(data: Observations) -> FloatArray:
    chances: FloatArray = present(data.y_prob)[np.arange(data.n), present(data.y_true)]
    return chances


@dataclass(frozen=True)
class LogLoss(PointwiseMetric):
    """The log loss, or cross-entropy, which punishes confident mistakes heavily.

    It is the mean of `-log(p)`, where p is the probability given to the row's true class and the
    logarithm is natural. A probability of exactly 0 would make it infinite, and is refused unless
    you give `clip`.

    It ranges from 0 upwards. Lower is better.

    Args:
        clip: The lowest probability to use, such as 1e-15. Any below it are raised to it.

    Examples:
        >>> import geinfer as gi
        >>> metric = gi.LogLoss(clip=1e-15)
        >>> result = gi.estimate(y_true=[1, 1, 0, 0], y_prob=[0.8, 0.4, 0.5, 0.2], metric=metric)
        >>> round(result.point, 3)
        0.514
    """

    clip: float | None = None
    name = "log_loss"
    need = PROBABILITIES
    outlier = LINEAR_OUTLIER

    def __post_init__(self) -> None:
        if self.clip is not None:
            check_share("clip", self.clip)

    @property
    def label(self) -> str:
        return self.name if self.clip is None else f"log_loss(clip={float(self.clip)!r})"

    def notes(self, data: Observations, point: float) -> Iterator[RowTally]:
        if self.clip is not None:
            changed = int((_probability_of_label(data) < self.clip).sum())
            yield RowTally(f"Probabilities were clipped at {self.clip:g}, which changed", changed)

    def _losses(self, data: Observations) -> FloatArray:
        logs = data.log_probabilities(np.arange(data.n), present(data.y_true))
        return np.abs(logs if self.clip is None else np.maximum(logs, np.log(self.clip)))

    def _why_undefined(self, data: Observations) -> str:
        return (
            "the true class has a probability of exactly 0. Use brier, or clip the probabilities "
            "with metric='log_loss(clip=1e-15)'"
        )


class Brier(PointwiseMetric):
    """The Brier score: the mean squared error of the predicted probabilities.

    For two classes it is the mean of `(y - p)^2`, where p is the probability of one class, and y is
    1 for that class's rows and 0 for the others. For more classes, each row's squares are summed
    over all the classes.

    It ranges from 0 to 1 for two classes, and from 0 to 2 for more. Lower is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 1, 0, 0], y_prob=[0.8, 0.4, 0.4, 0.2], metric="brier")
        >>> round(result.point, 3)
        0.15
    """

    name = "brier"
    need = PROBABILITIES
    bounds = UNIT_RANGE

    def row_bounds(self, data: Observations) -> tuple[float, float]:
        return UNIT_RANGE if present(data.y_prob).shape[1] == 2 else (0.0, 2.0)

    def _losses(self, data: Observations) -> FloatArray:
        chances = present(data.y_prob)
        summed = by_rows(_squared_errors, chances, present(data.y_true))
        return summed / 2 if chances.shape[1] == 2 else np.minimum(summed, 2)


def _squared_errors(chances: FloatArray, labels: IntArray) -> FloatArray:
    errors = chances.copy()
    errors[np.arange(len(labels)), labels] -= 1
    # Sorted, so that the order of the classes can't change even the rounding.
    return np.asarray(np.sort(errors**2, axis=1).sum(axis=1))


def score_of(data: Observations, code: int, metric: str) -> FloatArray:
    """Each row's score for one class."""
    if data.y_score is None:
        return present(data.y_prob)[:, code]
    if code == data.positive:
        return data.y_score
    if len(present(data.classes)) == 2:
        return -data.y_score
    raise InputError(f"An averaged {metric} needs a y_prob column for every class.")


class RankMetric(ClassMetric):
    """A rank statistic of one class against the rest."""

    need = SCORES
    ranks_rows = True

    @abstractmethod
    def _ranking(
        self, positive: BoolArray, score: FloatArray, weights: FloatArray
    ) -> ranks.Ranking: ...

    def _statistic(self, data: Observations) -> Statistic:
        average = self.averaging(data)
        labels, weights = present(data.y_true), weights_of(data)
        labelled = self._labelled_classes(data)
        if average == "binary":
            code = 1 if data.positive is None else data.positive
            self._require_both_sides(data, code, labelled)
            return self._ranking(np.equal(labels, code), score_of(data, code, self.name), weights)
        self._require_both_sides(data, labelled[0], labelled)
        scores = data.y_prob
        if scores is None:
            scores = np.column_stack([score_of(data, code, self.name) for code in (0, 1)])
        return ClassAverage(
            self._ranking, labels, scores, weights, self.bounds, labelled, equal=average == "macro"
        ).with_classes_sorted()

    def notes(self, data: Observations, point: float) -> Iterator[str]:
        if self.averaging(data) == "macro":
            yield from rare_class_notes(data)
        if self.averaging(data) != "binary":
            classes = present(data.classes)
            if absent := len(classes) - len(self._labelled_classes(data)):
                yield (
                    f"The average leaves out {absent} of the {len(classes)} classes, because no "
                    "row has them as its label."
                )

    def _labelled_classes(self, data: Observations) -> list[int]:
        return np.bincount(present(data.y_true), data.weight).nonzero()[0].tolist()

    def _require_both_sides(self, data: Observations, code: int, labelled: list[int]) -> None:
        if code not in labelled or len(labelled) < 2:
            quantity = "every" if code in labelled else "no"
            raise NotEstimableError(
                f"{self.name} is undefined here: it needs rows of both classes, and {quantity} "
                f"row is labelled {present(data.classes)[code]!r}."
            )


class AreaUnderCurve(RankMetric):
    """The area under the ROC curve: the chance that a positive row outscores a negative one.

    It is `(won + tied / 2) / pairs`, over all pairs of a positive and a negative row. A pair is won
    if the positive row has the higher score. With more than two classes, name one with `positive=`,
    or give `average=`.

    It ranges from 0 to 1, and guessing scores 0.5. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 1, 0, 0], y_prob=[0.8, 0.4, 0.5, 0.2], metric="auc")
        >>> round(result.point, 3)
        0.75
    """

    name = "auc"
    compares_pairs = True

    def _ranking(
        self, positive: BoolArray, score: FloatArray, weights: FloatArray
    ) -> ranks.Ranking:
        return ranks.RankedArea(positive, score, weights)

    def averaging(self, data: Observations) -> Average:
        # Each of two classes has the same AUC, so neither need be named.
        if self.average is None and data.positive is None and len(present(data.classes)) == 2:
            return "binary"
        return super().averaging(data)

    def notes(self, data: Observations, point: float) -> Iterator[str]:
        yield from super().notes(data, point)
        low, high = self.bounds
        if point < low + _LOOKS_REVERSED * (high - low):
            yield (
                "The AUC is below 0.5, so the scores look reversed. Check that they rise with the "
                "positive class; they have not been flipped."
            )


class Gini(AreaUnderCurve):
    """The Gini coefficient of credit scoring, also called the accuracy ratio or Somers' D.

    It is `2 AUC - 1`, where AUC is the area under the ROC curve. Its interval is the AUC's,
    converted in the same way. With more than two classes, name one with `positive=`, or give
    `average=`.

    It ranges from -1 to 1, and guessing scores 0. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> gi.estimate(y_true=[1, 1, 0, 0], y_prob=[0.8, 0.4, 0.5, 0.2], metric="gini").point
        0.5
    """

    name = "gini"
    bounds = (-1.0, 1.0)

    def _ranking(
        self, positive: BoolArray, score: FloatArray, weights: FloatArray
    ) -> ranks.Ranking:
        return ranks.RankedGini(positive, score, weights)


def _evened(positive: BoolArray, weights: FloatArray) -> FloatArray:
    """Weights under which a typical row of each class weighs the same, as a pseudo-row does.

    No rate within a class changes.
    """
    typical = np.bincount(positive, weights**2) / np.bincount(positive, weights)
    overall = (weights**2).sum() / weights.sum()
    return np.asarray(weights / typical[positive.astype(np.intp)] * overall)


class KolmogorovSmirnov(RankMetric):
    """The Kolmogorov-Smirnov statistic: how well the best cut-off separates the two classes.

    It is the largest `abs(recall - false positive rate)` of any cut-off on the score, so reversed
    scores give the same value. Choosing the best cut-off flatters a small sample, and the interval
    reaches lower to allow for that. With more than two classes, name one with `positive=`, or give
    `average=`.

    It ranges from 0 to 1. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> gi.estimate(y_true=[1, 1, 0, 0], y_prob=[0.8, 0.4, 0.5, 0.2], metric="ks").point
        0.5
    """

    name = "ks"
    fewest_per_class = 10

    def _ranking(
        self, positive: BoolArray, score: FloatArray, weights: FloatArray
    ) -> ranks.Ranking:
        return cut_offs.WidestGap(positive, score, _evened(positive, weights))


@dataclass(frozen=True)
class RecallAtSpecificity(RankMetric):
    """The recall that the model can reach while keeping a given specificity.

    It is the highest recall of any cut-off whose specificity is at least the one given. Rows with
    tied scores stay on the same side, so a real cut-off attains it. The interval allows for the
    cut-off having been chosen on the same rows. With more than two classes, name one with
    `positive=`, or give `average=`.

    It ranges from 0 to 1. Higher is better.

    Args:
        specificity: The least share of negative rows that must be predicted negative. The default
            is 0.9.

    Examples:
        >>> import geinfer as gi
        >>> metric = "recall_at_specificity(specificity=0.9)"
        >>> gi.estimate(y_true=[1, 1, 0, 0], y_prob=[0.8, 0.4, 0.5, 0.2], metric=metric).point
        0.5
    """

    specificity: float = 0.9
    name = "recall_at_specificity"
    fewest_per_class = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("specificity", self.specificity)

    @property
    def label(self) -> str:
        return f"{self.name}(specificity={float(self.specificity)!r})"

    def _ranking(
        self, positive: BoolArray, score: FloatArray, weights: FloatArray
    ) -> ranks.Ranking:
        weights = _evened(positive, weights)
        return cut_offs.RecallWithin(positive, score, weights, allowed=1 - self.specificity)


class AveragePrecision(RankMetric):
    """The area under the precision-recall curve, without interpolation.

    Each positive row's score is taken as a cut-off, and the precision is the share of positives
    among the rows that score at least that high. The metric is the mean of those precisions. With
    more than two classes, name one with `positive=`, or give `average=`.

    It ranges from 0 to 1, and guessing scores about the share of positive rows. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> labels, predictions = [1, 1, 0, 0], [0.8, 0.4, 0.5, 0.2]
        >>> result = gi.estimate(y_true=labels, y_prob=predictions, metric="average_precision")
        >>> round(result.point, 3)
        0.833
    """

    name = "average_precision"
    fewest_per_class = 10

    def _ranking(
        self, positive: BoolArray, score: FloatArray, weights: FloatArray
    ) -> ranks.Ranking:
        return ranks.RankedPrecision(positive, score, weights)
