"""Metrics of predicted classes: losses for each row, and functions of the confusion table.

TP, FP, TN and FN count the true and false positives and negatives.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from geinfer.arrays import AnyArray, BoolArray, FloatArray, IntArray, dot
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import CLASSES
from geinfer.errors import InputError
from geinfer.options import check_number
from geinfer.stats.metrics.base import UNIT_RANGE, ClassMetric, Metric, PointwiseMetric, weights_of
from geinfer.stats.metrics.means import Formula, FunctionOfMeans, Mean, Means, gradient
from geinfer.stats.metrics.statistic import Bias, Link, Statistic
from geinfer.wording import counted

_MOST_DENSE_CLASSES = 3
_RARE_CLASSES_TO_PAD = 4
_REFINEMENTS = 3
# Shares found by subtraction miss zero by rounding error.
_EMPTY = 1e-13
_STEP = 1e-30
_FEW_ROWS_IN_CLASS = 10


class ZeroOneLoss(PointwiseMetric):
    """The share of rows whose predicted class is wrong.

    From 0 to 1. Lower is better.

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

    From 0 to 1. Higher is better.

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
    """The mean cost of the decisions.

    From the least cost to the greatest. Lower is better. For two classes, give `false_positive` and
    `false_negative`. Otherwise give `matrix`, keyed ``matrix[label][predicted]`` or ``matrix[label,
    predicted]``. It must price every kind of error; right answers cost 0 unless it says otherwise.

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


class Margins(NamedTuple):
    """For each class, along the last axis: the share of rows right, labelled and predicted so."""

    hit: AnyArray
    labelled: AnyArray
    predicted: AnyArray

    @classmethod
    def of(cls, means: AnyArray) -> "Margins":
        """Split the means of a confusion statistic's columns."""
        k = means.shape[-1] // 3
        return cls(means[..., :k], means[..., k : 2 * k], means[..., 2 * k :])

    @classmethod
    def tally(
        cls, labels: IntArray, predictions: IntArray, weights: FloatArray, k: int
    ) -> "Margins":
        """The margins of rows whose classes are coded below `k`."""
        total = weights.sum()
        return cls(
            np.bincount(labels, weights * (labels == predictions), k) / total,
            np.bincount(labels, weights, k) / total,
            np.bincount(predictions, weights, k) / total,
        )


class Classwise(NamedTuple):
    """A score as a function of a few sums over the classes, so that a row changes two terms.

    Scaling the margins must not change the score.
    """

    terms: Callable[[Margins], list[AnyArray]]
    score: Callable[..., AnyArray] = np.divide
    equal: bool = False
    """Whether it is a mean over the classes whose last term is 1."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ConfusionFormula(Formula):
    """A formula of the margins."""

    classwise: Classwise | None

    def slopes(self, means: FloatArray) -> FloatArray:
        if self.classwise is None:
            return gradient(self.function, means)
        # The chain rule takes a time that is linear in the classes: one step moves them all.
        terms, score, _ = self.classwise
        stepped = means.reshape(3, 1, -1) + 1j * _STEP * np.eye(3)[:, :, None]
        with np.errstate(all="ignore"):
            each = np.array(terms(Margins(*stepped)))
        outer = gradient(lambda sums: score(*sums.T), each[:, 0].real.sum(axis=1))
        return np.asarray(np.einsum("t,tmk->mk", outer, each.imag / _STEP).ravel())


@dataclass(frozen=True, eq=False)
class Confusion(FunctionOfMeans):
    """A score of a confusion table. Its one row key is the cell."""

    formula: ConfusionFormula

    @cached_property
    def bias(self) -> Bias:
        return confusion_bias(self)

    def left_out(self) -> FloatArray | None:
        return self.left_out_of(self.means, self.weight_totals.total)

    def left_out_of(self, means: FloatArray, weight: float) -> FloatArray | None:
        """The score without each of these rows, of a whole with these means and total weight."""
        if (classwise := self.formula.classwise) is None:
            return None
        margins, terms = Margins.of(means), classwise.terms
        labels, predictions = np.divmod(self.row_keys[0], len(margins.hit))
        share = self.weights / weight
        right = share * (labels == predictions)

        def change(classes: IntArray, *lost: FloatArray | float) -> FloatArray:
            rest = (margin[classes] - part for margin, part in zip(margins, lost, strict=True))
            return np.asarray(terms(Margins(*rest)) - whole[:, classes])

        with np.errstate(all="ignore"):
            whole = np.array(terms(margins))
            sums = whole.sum(axis=1, keepdims=True) + change(labels, right, share, right)
            return classwise.score(*(sums + change(predictions, 0, 0, share - right)))


def confusion_bias(whole: Means) -> Bias:
    """The bias of a score of a confusion table whose rows lie in one part or in many."""
    within = partial(
        _bias_within, whole.means, whole.slopes, whole.weight_totals.total, whole.value()
    )
    biases, rows = zip(*whole.shards.map(within).gather("Variance"), strict=True)
    sizes = np.sum(rows, axis=0)
    return Bias(sum(biases), int((sizes < 2).sum()), max(len(sizes), 1))


def _bias_within(
    means: FloatArray, slopes: FloatArray, weight: float, score: float, rows: Any
) -> tuple[float, IntArray]:
    """What one part adds to the bias, and its rows in each class that is averaged equally."""
    if (left_out := rows.left_out_of(means, weight)) is None:
        return 0.0, np.zeros(0, dtype=np.intp)
    terms, _, equal = rows.formula.classwise
    influence = rows.influence_within(means, slopes, weight)
    with np.errstate(all="ignore"):
        bias = Bias.of(left_out - score, rows.weights / weight, influence)
        averaged = equal & (terms(Margins.of(means))[-1] > 0)
    labels = rows.row_keys[0][rows.weights > 0] // len(averaged)
    return bias.size, np.bincount(labels, minlength=len(averaged))[averaged]


def confusion_statistic(
    data: Observations,
    score_given: Callable[[Margins], Callable[[Margins], AnyArray]],
    bounds: tuple[float, float],
    emphasis: Callable[[Margins], Margins] | None,
    classwise: Classwise | None,
) -> Confusion:
    """A score of the classes that occur. `score_given` builds it from the observed margins.

    `emphasis` says how much a row of each class counts, where a small class's count for more.
    """
    labels, predictions, k = _renumbered(present(data.y_true), present(data.y_pred))
    weights = weights_of(data)
    observed = Margins.tally(labels, predictions, weights, k)
    score = score_given(observed)

    def function(means: AnyArray) -> AnyArray:
        with np.errstate(all="ignore"):
            return score(Margins.of(means))

    columns = _indicators(labels, predictions, k, dense=k <= _MOST_DENSE_CLASSES)
    cells = labels * k + predictions
    # Among independent rows, the pseudo-row already allows for a small class.
    dependent = data.group is not None or data.time is not None
    stress = None
    if emphasis is not None and dependent:
        stress = np.concatenate(emphasis(observed))
        stress = stress / (stress @ np.concatenate(observed) or 1)
    formula = ConfusionFormula(
        function, bounds, _pseudo_rows(observed), stress, classwise=classwise
    )
    return Confusion(formula, columns, weights, (cells,))


def equal_classes(*margins: str) -> Callable[[Margins], Margins]:
    """The emphasis that gives each class of these margins the same share."""

    def emphasis(observed: Margins) -> Margins:
        shares = np.array([each * (name in margins) for name, each in observed._asdict().items()])
        return Margins(*np.divide(1, shares, out=np.zeros(shares.shape), where=shares > 0))

    return emphasis


def _indicators(labels: IntArray, predictions: IntArray, k: int, *, dense: bool) -> Any:
    n = len(labels)
    positions = np.column_stack([labels, k + labels, 2 * k + predictions])
    entries = np.ones((n, 3))
    entries[:, 0] = labels == predictions
    if dense:
        columns = np.zeros((n, 3 * k))
        np.put_along_axis(columns, positions, entries, axis=1)
        return columns
    from scipy.sparse import csr_array

    return csr_array((entries.ravel(), positions.ravel(), np.arange(0, 3 * n + 1, 3)), (n, 3 * k))


def _pseudo_rows(observed: Margins) -> FloatArray:
    """Every cell among the rarest classes, where one row counts most, and the commonest."""
    chosen = {int(observed.labelled.argmax())}
    for margin in (observed.labelled, observed.predicted):
        chosen.update(np.argsort(margin, kind="stable")[:_RARE_CLASSES_TO_PAD].tolist())
    labels, predictions = (grid.ravel() for grid in np.meshgrid(sorted(chosen), sorted(chosen)))
    rows: FloatArray = _indicators(labels, predictions, len(observed.hit), dense=True)
    return rows


def _renumbered(labels: IntArray, predictions: IntArray) -> tuple[IntArray, IntArray, int]:
    """Number the classes by their place in the table, so that renaming them changes no draw."""
    size = int(max(labels.max(), predictions.max())) + 1
    cells, counts = np.unique(labels.astype(np.int64) * size + predictions, return_counts=True)
    rows, columns = np.divmod(cells, size)
    content = (2 * counts + (rows == columns)).astype(np.uint64)
    signature = np.zeros(size, dtype=np.uint64)
    for _ in range(_REFINEMENTS):
        refined = _scrambled(signature)
        np.add.at(refined, rows, _scrambled(signature[columns] + content))
        np.add.at(refined, columns, _scrambled(~signature[rows] + content))
        signature = refined
    occurring = np.union1d(rows, columns)
    number = np.zeros(size, dtype=np.int64)
    number[occurring[np.argsort(signature[occurring], kind="stable")]] = np.arange(len(occurring))
    return number[labels], number[predictions], len(occurring)


def _scrambled(words: AnyArray) -> AnyArray:
    for _ in range(2):
        words = (words ^ (words >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(1)
    return words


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
        could_succeed, _ = self._successes_and_trials(Margins(labelled, labelled, labelled))
        _, could_fail = self._successes_and_trials(Margins(0 * labelled, labelled, 1 - labelled))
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
        rates = np.nan_to_num(_ratio(*self._successes_and_trials(margins)))
        macro = self.average == "macro"
        shares = 1.0 * (_either(margins).real > _EMPTY) if macro else margins.labelled
        return [shares * (self.link(rates) if self.link else rates), shares]

    def _averaged_score(self, observed: Margins) -> Callable[[Margins], AnyArray]:
        had_trials = self._successes_and_trials(observed)[1] > _EMPTY
        link = self.link

        def score(margins: Margins) -> AnyArray:
            rates = _ratio(*self._successes_and_trials(margins))
            # A class with no trials in the data scores 0; one that a replicate loses is undefined.
            rates = np.where(np.isnan(rates) & ~had_trials, 0, link(rates) if link else rates)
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
                "counts as 0 in the average, as in scikit-learn."
            )
        if self.average == "macro":
            yield from rare_class_notes(data)

    def _why_undefined(self, data: Observations) -> str:
        return f"{self.no_trials} (the positive class is {_named(data, data.positive)})"


class Precision(Rate):
    """TP / (TP + FP): of the rows predicted positive, the share that are.

    From 0 to 1. Higher is better.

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
    """TP / (TP + FN): of the positive rows, the share predicted so.

    From 0 to 1. Higher is better.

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
    """TN / (TN + FP): of the negative rows, the share predicted so.

    From 0 to 1. Higher is better.

    >>> import geinfer as gi
    >>> result = gi.estimate(y_true=[1, 1, 1, 0, 0], y_pred=[1, 0, 0, 1, 0], metric="specificity")
    >>> round(result.point, 3)
    0.5
    """

    name = "specificity"
    no_trials = "no row is labelled negative"

    def _successes_and_trials(self, margins: Margins) -> tuple[AnyArray, AnyArray]:
        return 1 - _either(margins), 1 - margins.labelled


class NegativePredictiveValue(Rate):
    """TN / (TN + FN): of the rows predicted negative, the share that are.

    From 0 to 1. Higher is better.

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
    """2 TP / (2 TP + FP + FN): the harmonic mean of precision and recall.

    From 0 to 1. Higher is better. It is computed as 2J / (1 + J), since J = TP / (TP + FP + FN) is
    a plain rate with an exact interval.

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
    """The mean recall of the classes that occur among the labels.

    From 0 to 1. Higher is better.

    >>> import geinfer as gi
    >>> result = gi.estimate(
    ...     y_true=[1, 1, 1, 0, 0], y_pred=[1, 0, 0, 1, 0], metric="balanced_accuracy"
    ... )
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
    """The correlation between labelled and predicted classes, for any number of classes.

    For two it is (TP TN - FP FN) / sqrt((TP + FP) (TP + FN) (TN + FP) (TN + FN)). From -1 to 1.
    Higher is better.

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
