"""How well predictions agree with the labels: beyond chance, by F-beta, and among the top k."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray, by_rows
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import CLASSES, SCORES
from geinfer.errors import InputError
from geinfer.options import check_count, check_number
from geinfer.stats.metrics.base import UNIT_RANGE, Metric, PointwiseMetric, RowTally
from geinfer.stats.metrics.classes import Rate
from geinfer.stats.metrics.confusion import Classwise, Margins, confusion_statistic
from geinfer.stats.metrics.statistic import Link, Statistic

# Shares found by subtraction miss zero by rounding error.
_NO_ROOM = 1e-13


def _agreements(margins: Margins) -> list[AnyArray]:
    return [margins.labelled, margins.hit, margins.labelled * margins.predicted]


def _beyond_chance(total: AnyArray, hit: AnyArray, chance: AnyArray) -> AnyArray:
    room = total**2 - chance
    return np.where(room.real > _NO_ROOM, (total * hit - chance) / room, np.nan)


class Kappa(Metric):
    """Cohen's kappa: how far the predicted classes agree with the labels beyond chance.

    It is `(accuracy - chance) / (1 - chance)`, where chance is the accuracy that the same
    predictions would have in a random order. There may be any number of classes.

    It ranges from -1 to 1, and guessing scores 0. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 1, 1, 0, 0], y_pred=[1, 1, 0, 0, 0], metric="kappa")
        >>> round(result.point, 3)
        0.615
    """

    name = "kappa"
    need = CLASSES
    higher_is_better = True
    bounds = (-1.0, 1.0)

    def _statistic(self, data: Observations) -> Statistic:
        def score(margins: Margins) -> AnyArray:
            return _beyond_chance(*(each.sum(axis=-1) for each in _agreements(margins)))

        def emphasis(observed: Margins) -> Margins:
            """A row counts by its chance of disagreeing with a random one."""
            return Margins(0 * observed.hit, 1 - observed.predicted, 1 - observed.labelled)

        classwise = Classwise(_agreements, _beyond_chance)
        return confusion_statistic(data, lambda _: score, self.bounds, emphasis, classwise)

    def _why_undefined(self, data: Observations) -> str:
        return "the labels and the predictions hold only one class"


def _discounted(cost: float, rate: Any) -> Any:
    return rate / (rate + cost * (1 - rate))


@dataclass(frozen=True)
class FBeta(Rate):
    """A harmonic mean of precision and recall, in which one counts for more than the other.

    It is `(1 + beta^2) TP / ((1 + beta^2) TP + beta^2 FN + FP)`, where TP, FN and FP count the true
    positives, false negatives and false positives. As for `f1`, its interval is converted from that
    of a proportion, in which the costlier kind of mistake counts as one trial. With more than two
    classes, name one with `positive=`, or give `average=`.

    It ranges from 0 to 1. Higher is better.

    Args:
        beta: How many times as much recall matters as precision. The default, 1, gives `f1`.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 1, 1, 0], y_pred=[1, 0, 0, 1], metric="fbeta(beta=2)")
        >>> round(result.point, 3)
        0.357
    """

    beta: float = field(default=1.0, kw_only=True)
    name = "fbeta"
    no_trials = "no row is labelled or predicted positive"
    denominators = ("labelled", "predicted")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("beta", self.beta, above=0)

    @property
    def label(self) -> str:
        return f"fbeta(beta={float(self.beta)!r})"

    @property
    def link(self) -> Link:  # type: ignore[override]
        """From the rate to F-beta."""
        return partial(_discounted, max(self.beta**2, 1) / (1 + self.beta**2))

    def _successes_and_trials(self, margins: Margins) -> tuple[AnyArray, AnyArray]:
        hit, labelled, predicted = margins
        errors = self.beta**2 * (labelled - hit) + (predicted - hit)
        return hit, hit + errors / max(self.beta**2, 1)


@dataclass(frozen=True)
class TopKAccuracy(PointwiseMetric):
    """The share of rows whose label is among the k classes with the highest scores.

    It needs a probability or score for every class. Where scores tie, the later class in sorted
    order ranks higher, as in scikit-learn.

    It ranges from 0 to 1. Higher is better.

    Args:
        k: How many of the highest-scoring classes count as a hit. The default is 2.

    Examples:
        >>> import geinfer as gi
        >>> chances = [[0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.1, 0.2, 0.7]]
        >>> gi.estimate(y_true=[0, 1, 2, 2], y_prob=chances, metric="top_k_accuracy(k=2)").point
        0.75
    """

    k: int = 2
    name = "top_k_accuracy"
    need = SCORES
    higher_is_better = True
    bounds = UNIT_RANGE

    def __post_init__(self) -> None:
        check_count("k", self.k, 1)

    @property
    def label(self) -> str:
        return f"top_k_accuracy(k={self.k})"

    def notes(self, data: Observations, point: float) -> Iterator[RowTally]:
        above, _, level = self._rivals(data)
        if tied := int(((above < self.k) & (above + level >= self.k)).sum()):
            yield RowTally("Ties went to the later class, as in scikit-learn, which decided", tied)

    def _losses(self, data: Observations) -> FloatArray:
        above, later, _ = self._rivals(data)
        return (above + later < self.k).astype(np.float64)

    def _rivals(self, data: Observations) -> tuple[IntArray, IntArray, IntArray]:
        """How many other classes score above the label, level with it and later, and level."""
        if (scores := data.y_prob) is None:
            raise InputError("top_k_accuracy needs a score for each class. Give y_prob or y_logit.")
        if self.k > scores.shape[1]:
            raise InputError(f"k={self.k} is more than the {scores.shape[1]} classes. Lower it.")
        above, later, level = by_rows(_rivals_of_label, scores, present(data.y_true)[:, None]).T
        return above, later, level


def _rivals_of_label(scores: FloatArray, labels: IntArray) -> IntArray:
    own = np.take_along_axis(scores, labels, axis=1)
    level, later = scores == own, np.arange(scores.shape[1]) > labels
    found = (scores > own).sum(axis=1), (level & later).sum(axis=1), level.sum(axis=1) - 1
    return np.column_stack(found)
