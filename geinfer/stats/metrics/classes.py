"""Metrics of predicted classes: losses for each row, and functions of the confusion table."""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from geinfer.arrays import AnyArray, BoolArray, FloatArray, dot
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import CLASSES
from geinfer.errors import InputError
from geinfer.options import check_number
from geinfer.stats.metrics.base import UNIT_RANGE, ClassMetric, Metric, PointwiseMetric, weights_of
from geinfer.stats.metrics.confusion import Classwise, Margins, confusion_statistic, equal_classes
from geinfer.stats.metrics.means import Mean
from geinfer.stats.metrics.statistic import Link, Statistic
from geinfer.wording import counted

# Shares found by subtraction miss zero by rounding error.
_EMPTY = 1e-13
_FEW_ROWS_IN_CLASS = 10


class ZeroOneLoss(PointwiseMetric):
    """The share of rows whose predicted class is wrong.

    It is `wrong rows / all rows`, which is 1 minus the accuracy.

    It ranges from 0 to 1. Lower is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 1, 1, 0, 0], y_pred=[1, 0, 0, 1, 0], metric="error")
        >>> round(result.point, 3)
        0.6
    """

    name = "error"
    need = CLASSES
    bounds = UNIT_RANGE

    def _losses(self, data: Observations) -> FloatArray:
        return np.not_equal(present(data.y_true), present(data.y_pred)).astype(np.float64)


class Accuracy(ZeroOneLoss):
    """The share of rows whose predicted class is right.

    It is `right rows / all rows`, which is 1 minus the error.

    It ranges from 0 to 1. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 1, 1, 0, 0], y_pred=[1, 0, 0, 1, 0], metric="accuracy")
        >>> round(result.point, 3)
        0.4
    """

    name = "accuracy"
    higher_is_better = True

    def _losses(self, data: Observations) -> FloatArray:
        return 1 - super()._losses(data)


@dataclass(frozen=True)
class Cost(PointwiseMetric):
    """The mean cost of the decisions, where each kind of mistake has its own price.

    A row costs whatever you set for its pair of label and predicted class. For two classes, give
    `false_positive` and `false_negative`. For any number of classes, give `matrix` instead.

    It ranges from the lowest cost to the highest. Lower is better.

    Args:
        matrix: The costs, keyed as `matrix[label][predicted]` or `matrix[label, predicted]`. Every
            kind of mistake needs one. A right answer costs 0 unless it is listed.
        false_positive: The cost of predicting positive for a negative row.
        false_negative: The cost of predicting negative for a positive row.

    Examples:
        >>> import geinfer as gi
        >>> metric = gi.Cost(false_positive=1, false_negative=5)
        >>> result = gi.estimate(y_true=[1, 1, 1, 0, 0], y_pred=[1, 0, 0, 1, 0], metric=metric)
        >>> round(result.point, 3)
        2.2
    """

    matrix: Mapping[Any, Any] | None = None
    false_positive: float | None = None
    false_negative: float | None = None
    name = "cost"
    need = CLASSES

    def __post_init__(self) -> None:
        given = (self.false_positive is not None, self.false_negative is not None)
        if not (all(given) if self.matrix is None else not any(given)):
            raise InputError(
                "cost needs its costs: either 'cost(false_positive=1, false_negative=5)', or "
                "Cost(matrix={label: {predicted: cost}})."
            )
        if self.matrix is None:
            check_number("false_positive", self.false_positive)
            check_number("false_negative", self.false_negative)
        elif not isinstance(self.matrix, Mapping):
            raise InputError("The cost matrix must be a mapping: {label: {predicted: cost}}.")
        for (label, predicted), cost in self._entries().items():
            check_number(f"The cost of predicting {predicted!r} for {label!r}", cost)

    @property
    def label(self) -> str:
        if self.matrix is not None:
            return f"cost(matrix={self._entries()!r})"
        return f"cost(false_positive={self.false_positive}, false_negative={self.false_negative})"

    def row_bounds(self, data: Observations) -> tuple[float, float]:
        costs = [*self._table(data).ravel(), *self._entries().values()]
        if min(costs) == max(costs):
            raise InputError("Every decision has the same cost, so there is nothing to estimate.")
        return float(min(costs)), float(max(costs))

    def constant_predictions(self, data: Observations) -> list[Observations]:
        codes = range(len(present(data.classes)))
        return [replace(data, y_pred=np.full(data.n, code)) for code in codes]

    def _losses(self, data: Observations) -> FloatArray:
        losses: FloatArray = self._table(data)[present(data.y_true), present(data.y_pred)]
        return losses

    def _entries(self) -> dict[tuple[Hashable, Hashable], float]:
        entries = {}
        for key, entry in (self.matrix or {}).items():
            if isinstance(entry, Mapping):
                entries.update({(key, predicted): cost for predicted, cost in entry.items()})
            elif isinstance(key, tuple) and len(key) == 2:
                entries[key] = entry
            else:
                raise InputError(f"The cost matrix's key {key!r} is not (label, predicted).")
        return entries

    def _table(self, data: Observations) -> FloatArray:
        classes = present(data.classes)
        table = np.zeros((len(classes), len(classes)))
        if self.matrix is None:
            if data.positive is None or len(classes) != 2:
                raise InputError(
                    "false_positive and false_negative need two classes, with the positive one "
                    "named by positive=. For more classes, give Cost a matrix."
                )
            table[1 - data.positive, data.positive] = self.false_positive
            table[data.positive, 1 - data.positive] = self.false_negative
            return table
        entries, unpriced = self._entries(), []
        for row, column in np.ndindex(table.shape):
            pair = (classes[row], classes[column])
            if pair not in entries and row != column:
                unpriced.append(pair)
            table[row, column] = entries.get(pair, 0)
        if unpriced:
            raise InputError(
                f"The cost matrix lacks {len(unpriced)} (label, predicted) pairs, such as "
                f"{unpriced[:3]}. Give every kind of error a cost."
            )
        return table


def _ratio(successes: AnyArray, trials: AnyArray) -> AnyArray:
    return np.where(trials.real > _EMPTY, successes / trials, np.nan)


def _at_odds(factor: float, link: Link | None, rate: Any) -> Any:
    """The rate with its odds multiplied, and then linked."""
    rate = factor * rate / (factor * rate + (1 - rate))
    return rate if link is None else link(rate)


class Rate(ClassMetric):
    """Successes over trials, for one class against the rest."""

    need = CLASSES
    no_trials: ClassVar[str]
    denominators: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def _successes_and_trials(self, margins: Margins) -> tuple[AnyArray, AnyArray]:
        """Linear in the margins, so it serves for one row's indicators as for their means."""

    @property
    def _worst(self) -> int:
        """What a class with no trials scores in an average."""
        return 0 if self.higher_is_better else 1

    def _statistic(self, data: Observations) -> Statistic:
        return self.bind_cells(data, None if data.weight is None else data.weight**2)

    def bind_cells(self, data: Observations, squares: FloatArray | None) -> Statistic:
        average = self.averaging(data)
        if average != "binary":
            equal = average == "macro" and bool(self.denominators)
            emphasis = equal_classes(*self.denominators) if equal else None
            # A rate whose trials are the other classes' rows is never short of them.
            classwise = Classwise(self._terms, equal=equal) if self.denominators else None
            return confusion_statistic(data, self._averaged_score, self.bounds, emphasis, classwise)
        rows = _one_against_rest(data, data.positive)
        successes, trials = self._successes_and_trials(rows)
        weights, link = weights_of(data), self.link
        if squares is not None:
            weights, link = self._evened(weights, squares, rows.labelled, successes)
        return Mean.of(successes, weights * trials, self.bounds, link)

    def _evened(
        self, weights: FloatArray, squares: FloatArray, labelled: FloatArray, successes: FloatArray
    ) -> tuple[FloatArray, Link | None]:
        """Weights under which successes and failures weigh alike, and the link that undoes that.

        Where weights go by class, as in a case-control set, an unseen success weighs what the rows
        that could succeed do, which may be far from what an unseen failure weighs.
        """
        if_right = self._successes_and_trials(Margins(labelled, labelled, labelled))
        if_wrong = self._successes_and_trials(Margins(0 * labelled, labelled, 1 - labelled))
        could_succeed, trials = np.add(if_right, if_wrong)
        could_fail = trials - could_succeed
        usual = float(squares.sum() / weights.sum())
        success, failure = (
            dot(squares, could) / total if (total := dot(weights, could)) else usual
            for could in (could_succeed, could_fail)
        )
        if math.isclose(success, failure):
            return weights, self.link
        evened = weights / np.where(successes, success, failure) * usual
        return evened, partial(_at_odds, success / failure, self.link)

    def _terms(self, margins: Margins) -> list[AnyArray]:
        rates = _ratio(*self._successes_and_trials(margins))
        rates = np.where(np.isnan(rates), self._worst, rates)
        macro = self.average == "macro"
        shares = 1.0 * (_either(margins).real > _EMPTY) if macro else margins.labelled
        return [shares * (self.link(rates) if self.link else rates), shares]

    def _averaged_score(self, observed: Margins) -> Callable[[Margins], AnyArray]:
        had_trials = self._successes_and_trials(observed)[1] > _EMPTY
        link = self.link

        def score(margins: Margins) -> AnyArray:
            rates = _ratio(*self._successes_and_trials(margins))
            # A class that loses its trials only in a replicate leaves that undefined.
            rates = np.where(
                np.isnan(rates) & ~had_trials, self._worst, link(rates) if link else rates
            )
            if self.average == "macro":
                return np.asarray(rates.mean(axis=-1))
            shares = margins.labelled
            return np.asarray(np.where(shares != 0, shares * rates, 0).sum(axis=-1))

        return score

    def notes(self, data: Observations, point: float) -> Iterator[str]:
        if self.averaging(data) == "binary":
            return
        margins, occurs = _class_shares(data)
        empty = occurs & (self._successes_and_trials(margins)[1] <= _EMPTY)
        if empty.any():
            yield (
                f"{self.name} is undefined for {_named(data, empty)} ({self.no_trials}), which "
                f"counts as {self._worst} in the average: the worst score, as in scikit-learn."
            )
        if self.average == "macro":
            yield from rare_class_notes(data)

    def _why_undefined(self, data: Observations) -> str:
        return f"{self.no_trials} (the positive class is {_named(data, data.positive)})"


class Precision(Rate):
    """Of the rows predicted positive, the share that really are positive.

    It is `TP / (TP + FP)`, where TP and FP count the true and the false positives. With more than
    two classes, name one with `positive=`, or give `average=`.

    It ranges from 0 to 1. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 1, 1, 0, 0], y_pred=[1, 0, 0, 1, 0], metric="precision")
        >>> round(result.point, 3)
        0.5
    """

    name = "precision"
    no_trials = "no row is predicted positive"
    denominators = ("predicted",)

    def _successes_and_trials(self, margins: Margins) -> tuple[AnyArray, AnyArray]:
        return margins.hit, margins.predicted


class Recall(Rate):
    """Of the positive rows, the share that are predicted positive.

    It is `TP / (TP + FN)`, where TP counts the true positives and FN the false negatives. With more
    than two classes, name one with `positive=`, or give `average=`.

    It ranges from 0 to 1. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 1, 1, 0, 0], y_pred=[1, 0, 0, 1, 0], metric="recall")
        >>> round(result.point, 3)
        0.333
    """

    name = "recall"
    no_trials = "no row is labelled positive"
    denominators = ("labelled",)

    def _successes_and_trials(self, margins: Margins) -> tuple[AnyArray, AnyArray]:
        return margins.hit, margins.labelled


class Specificity(Rate):
    """Of the negative rows, the share that are predicted negative.

    It is `TN / (TN + FP)`, where TN counts the true negatives and FP the false positives. With more
    than two classes, name one with `positive=`, or give `average=`.

    It ranges from 0 to 1. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> labels, predictions = [1, 1, 1, 0, 0], [1, 0, 0, 1, 0]
        >>> result = gi.estimate(y_true=labels, y_pred=predictions, metric="specificity")
        >>> round(result.point, 3)
        0.5
    """

    name = "specificity"
    no_trials = "no row is labelled negative"

    def _successes_and_trials(self, margins: Margins) -> tuple[AnyArray, AnyArray]:
        return 1 - _either(margins), 1 - margins.labelled


class FalsePositiveRate(Rate):
    """The false positive rate: of the negative rows, the share that are predicted positive.

    It is `FP / (FP + TN)`, where FP counts the false positives and TN the true negatives. That is 1
    minus the specificity. With more than two classes, name one with `positive=`, or give
    `average=`.

    It ranges from 0 to 1. Lower is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 1, 0, 0, 0], y_pred=[1, 0, 0, 1, 0], metric="fpr")
        >>> round(result.point, 3)
        0.333
    """

    name = "fpr"
    higher_is_better = False
    no_trials = Specificity.no_trials

    def _successes_and_trials(self, margins: Margins) -> tuple[AnyArray, AnyArray]:
        return margins.predicted - margins.hit, 1 - margins.labelled


class FalseNegativeRate(Rate):
    """The false negative rate: of the positive rows, the share that are predicted negative.

    It is `FN / (FN + TP)`, where FN counts the false negatives and TP the true positives. That is 1
    minus the recall. With more than two classes, name one with `positive=`, or give `average=`.

    It ranges from 0 to 1. Lower is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 1, 1, 0, 0], y_pred=[1, 0, 0, 1, 0], metric="fnr")
        >>> round(result.point, 3)
        0.667
    """

    name = "fnr"
    higher_is_better = False
    no_trials = Recall.no_trials
    denominators = Recall.denominators

    def _successes_and_trials(self, margins: Margins) -> tuple[AnyArray, AnyArray]:
        return margins.labelled - margins.hit, margins.labelled


class NegativePredictiveValue(Rate):
    """The negative predictive value: of the rows predicted negative, the share that really are.

    It is `TN / (TN + FN)`, where TN and FN count the true and the false negatives. With more than
    two classes, name one with `positive=`, or give `average=`.

    It ranges from 0 to 1. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 1, 1, 0, 0], y_pred=[1, 0, 0, 1, 0], metric="npv")
        >>> round(result.point, 3)
        0.333
    """

    name = "npv"
    no_trials = "no row is predicted negative"

    def _successes_and_trials(self, margins: Margins) -> tuple[AnyArray, AnyArray]:
        return 1 - _either(margins), 1 - margins.predicted


def _f1_from_jaccard(jaccard: Any) -> Any:
    return 2 * jaccard / (1 + jaccard)


class F1(Rate):
    """The harmonic mean of precision and recall.

    It is `2 TP / (2 TP + FP + FN)`, where TP, FP and FN count the true positives, false positives
    and false negatives. Its interval is found for the proportion `J = TP / (TP + FP + FN)`, which
    has an exact one, and converted by `2 J / (1 + J)`. With more than two classes, name one with
    `positive=`, or give `average=`.

    It ranges from 0 to 1. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 1, 1, 0, 0], y_pred=[1, 0, 0, 1, 0], metric="f1")
        >>> round(result.point, 3)
        0.4
    """

    name = "f1"
    link = staticmethod(_f1_from_jaccard)
    no_trials = "no row is labelled or predicted positive"
    denominators = ("labelled", "predicted")

    def _successes_and_trials(self, margins: Margins) -> tuple[AnyArray, AnyArray]:
        return margins.hit, _either(margins)


class BalancedAccuracy(Metric):
    """Accuracy in which every class counts equally, however many rows it has.

    It is the mean, over the classes that occur among the labels, of the share of that class's rows
    that are predicted rightly.

    It ranges from 0 to 1. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> labels, predictions = [1, 1, 1, 0, 0], [1, 0, 0, 1, 0]
        >>> result = gi.estimate(y_true=labels, y_pred=predictions, metric="balanced_accuracy")
        >>> round(result.point, 3)
        0.417
    """

    name = "balanced_accuracy"
    need = CLASSES
    higher_is_better = True
    bounds = UNIT_RANGE

    def _statistic(self, data: Observations) -> Statistic:
        def score_given(observed: Margins) -> Callable[[Margins], AnyArray]:
            kept = observed.labelled > 0
            if kept.sum() < 2:
                return lambda margins: margins.hit.sum(axis=-1) * np.nan
            return lambda m: _ratio(m.hit[..., kept], m.labelled[..., kept]).mean(axis=-1)

        def terms(margins: Margins) -> list[AnyArray]:
            recalls = _ratio(margins.hit, margins.labelled)
            return [np.nan_to_num(recalls), 1.0 * np.isfinite(recalls)]

        emphasis, classwise = equal_classes("labelled"), Classwise(terms, equal=True)
        return confusion_statistic(data, score_given, self.bounds, emphasis, classwise)

    def notes(self, data: Observations, point: float) -> Iterator[str]:
        margins, occurs = _class_shares(data)
        if (unlabelled := occurs & (margins.labelled == 0)).any():
            yield f"No row is labelled {_named(data, unlabelled)}, so the average leaves it out."
        yield from rare_class_notes(data)

    def _why_undefined(self, data: Observations) -> str:
        return "the labels hold only one class. Use accuracy instead"


def _moments(margins: Margins) -> list[AnyArray]:
    hit, labelled, predicted = margins
    return [labelled, hit, labelled * predicted, labelled**2, predicted**2]


def _correlation(total: AnyArray, hit: AnyArray, chance: AnyArray, *squares: AnyArray) -> AnyArray:
    covariance = total * hit - chance
    label_spread, predicted_spread = (total**2 - each for each in squares)
    varies = (label_spread.real > _EMPTY) & (predicted_spread.real > _EMPTY)
    return np.where(varies, covariance / np.sqrt(label_spread * predicted_spread), np.nan)


def _share_of_other_classes(observed: Margins) -> Margins:
    """A row adds to a margin's spread as much as other classes hold; two classes count equally."""
    return Margins(0 * observed.hit, 1 - observed.labelled, 1 - observed.predicted)


class MatthewsCorrelation(Metric):
    """Matthews' correlation between the labels and the predicted classes.

    For two classes it is `(TP TN - FP FN) / sqrt((TP + FP) (TP + FN) (TN + FP) (TN + FN))`, where
    TP, TN, FP and FN count the true and the false positives and negatives. For more, it is
    `(accuracy - sum(a b)) / sqrt((1 - sum(a^2)) (1 - sum(b^2)))`, where a and b are a class's
    shares of the labels and of the predictions.

    It ranges from -1 to 1, and guessing scores 0. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 1, 1, 0, 0], y_pred=[1, 0, 0, 1, 0], metric="mcc")
        >>> round(result.point, 3)
        -0.167
    """

    name = "mcc"
    need = CLASSES
    higher_is_better = True
    bounds = (-1.0, 1.0)

    def _statistic(self, data: Observations) -> Statistic:
        def score(margins: Margins) -> AnyArray:
            return _correlation(*(each.sum(axis=-1) for each in _moments(margins)))

        emphasis, classwise = _share_of_other_classes, Classwise(_moments, _correlation)
        return confusion_statistic(data, lambda _: score, self.bounds, emphasis, classwise)

    def _why_undefined(self, data: Observations) -> str:
        return "the labels or the predictions hold only one class"


def rare_class_notes(data: Observations) -> Iterator[str]:
    """A caution for an average in which tiny classes count as much as large ones."""
    sizes = np.bincount(present(data.y_true))
    if rare := int(((sizes > 0) & (sizes < _FEW_ROWS_IN_CLASS)).sum()):
        yield (
            f"Few events: {counted(rare, 'class', 'classes')} with under {_FEW_ROWS_IN_CLASS} "
            "labelled rows. An average over classes this small can be biased, which widens its "
            "interval; label more rows of the rare classes."
        )


def _either(margins: Margins) -> AnyArray:
    return np.asarray(margins.labelled + margins.predicted - margins.hit)


def _one_against_rest(data: Observations, code: int | None) -> Margins:
    labelled = np.equal(present(data.y_true), present(code)).astype(np.float64)
    predicted = np.equal(present(data.y_pred), present(code)).astype(np.float64)
    return Margins(labelled * predicted, labelled, predicted)


def _class_shares(data: Observations) -> tuple[Margins, BoolArray]:
    margins = Margins.tally(
        present(data.y_true), present(data.y_pred), weights_of(data), len(present(data.classes))
    )
    return margins, margins.labelled + margins.predicted > 0


def _named(data: Observations, which: BoolArray | int | None) -> str:
    codes = np.flatnonzero(which) if isinstance(which, np.ndarray) else [present(which)]
    names = ", ".join(repr(present(data.classes)[code]) for code in codes[:5])
    return names + (f" and {len(codes) - 5} more" if len(codes) > 5 else "")
