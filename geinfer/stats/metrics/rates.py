"""Set metrics of predicted classes: the rates, F1, balanced accuracy and Matthews' correlation."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from geinfer.arrays import AnyArray, BoolArray
from geinfer.data.observations import Observations, present
from geinfer.stats.metrics.base import UNIT_RANGE, ClassMetric, Metric, weights_of
from geinfer.stats.metrics.confusion import Margins, confusion_statistic, equal_classes
from geinfer.stats.metrics.means import Link, Mean
from geinfer.stats.metrics.statistic import Statistic
from geinfer.wording import counted

# Shares found by subtraction miss zero by rounding error.
_EMPTY = 1e-13
_FEW_ROWS_IN_CLASS = 10


def _ratio(successes: AnyArray, trials: AnyArray) -> AnyArray:
    return np.where(trials.real > _EMPTY, successes / trials, np.nan)


class Rate(ClassMetric):
    """Successes over trials, for one class against the rest."""

    need = "classes"
    link: ClassVar[Link | None] = None
    no_trials: ClassVar[str]
    denominators: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def _successes_and_trials(self, margins: Margins) -> tuple[AnyArray, AnyArray]:
        """Linear in the margins, so it serves for one row's indicators as for their means."""

    def _statistic(self, data: Observations) -> Statistic:
        average = self.averaging(data)
        if average != "binary":
            equal = average == "macro" and self.denominators
            emphasis = equal_classes(*self.denominators) if equal else None
            return confusion_statistic(data, self._averaged_score, self.bounds, emphasis)
        successes, trials = self._successes_and_trials(_one_against_rest(data, data.positive))
        return Mean.of(successes, weights_of(data) * trials, self.bounds, type(self).link)

    def _averaged_score(self, observed: Margins) -> Callable[[Margins], AnyArray]:
        had_trials = self._successes_and_trials(observed)[1] > _EMPTY
        link = type(self).link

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
    name = "precision"
    no_trials = "no row is predicted positive"
    denominators = ("predicted",)

    def _successes_and_trials(self, margins: Margins) -> tuple[AnyArray, AnyArray]:
        return margins.hit, margins.predicted


class Recall(Rate):
    name = "recall"
    no_trials = "no row is labelled positive"
    denominators = ("labelled",)

    def _successes_and_trials(self, margins: Margins) -> tuple[AnyArray, AnyArray]:
        return margins.hit, margins.labelled


class Specificity(Rate):
    name = "specificity"
    no_trials = "no row is labelled negative"

    def _successes_and_trials(self, margins: Margins) -> tuple[AnyArray, AnyArray]:
        return 1 - _either(margins), 1 - margins.labelled


class NegativePredictiveValue(Rate):
    name = "npv"
    no_trials = "no row is predicted negative"

    def _successes_and_trials(self, margins: Margins) -> tuple[AnyArray, AnyArray]:
        return 1 - _either(margins), 1 - margins.predicted


def _f1_from_jaccard(jaccard: Any) -> Any:
    return 2 * jaccard / (1 + jaccard)


class F1(Rate):
    """2J / (1 + J), where J = TP / (TP + FP + FN) is a plain rate with an exact interval."""

    name = "f1"
    link: ClassVar[Link | None] = staticmethod(_f1_from_jaccard)
    no_trials = "no row is labelled or predicted positive"
    denominators = ("labelled", "predicted")

    def _successes_and_trials(self, margins: Margins) -> tuple[AnyArray, AnyArray]:
        return margins.hit, _either(margins)


class BalancedAccuracy(Metric):
    """The mean recall of the classes that occur among the labels."""

    name = "balanced_accuracy"
    need = "classes"
    higher_is_better = True
    bounds = UNIT_RANGE

    def _statistic(self, data: Observations) -> Statistic:
        def score_given(observed: Margins) -> Callable[[Margins], AnyArray]:
            kept = observed.labelled > 0
            if kept.sum() < 2:
                return lambda margins: margins.hit.sum(axis=-1) * np.nan
            return lambda m: _ratio(m.hit[..., kept], m.labelled[..., kept]).mean(axis=-1)

        return confusion_statistic(data, score_given, self.bounds, equal_classes("labelled"))

    def notes(self, data: Observations, point: float) -> Iterator[str]:
        margins, occurs = _class_shares(data)
        if (unlabelled := occurs & (margins.labelled == 0)).any():
            yield f"No row is labelled {_named(data, unlabelled)}, so the average leaves it out."
        yield from rare_class_notes(data)

    def _why_undefined(self, data: Observations) -> str:
        return "the labels hold only one class. Use accuracy instead"


def _correlation(margins: Margins) -> AnyArray:
    hit, labelled, predicted = margins
    covariance = hit.sum(axis=-1) - (labelled * predicted).sum(axis=-1)
    label_spread, predicted_spread = (1 - (m**2).sum(axis=-1) for m in (labelled, predicted))
    varies = (label_spread.real > _EMPTY) & (predicted_spread.real > _EMPTY)
    return np.where(varies, covariance / np.sqrt(label_spread * predicted_spread), np.nan)


def _share_of_other_classes(observed: Margins) -> Margins:
    """A row adds to a margin's spread as much as other classes hold; two classes count equally."""
    return Margins(0 * observed.hit, 1 - observed.labelled, 1 - observed.predicted)


class MatthewsCorrelation(Metric):
    """The correlation between labelled and predicted classes, for any number of classes."""

    name = "mcc"
    need = "classes"
    higher_is_better = True
    bounds = (-1.0, 1.0)

    def _statistic(self, data: Observations) -> Statistic:
        return confusion_statistic(
            data, lambda _: _correlation, self.bounds, _share_of_other_classes
        )

    def _why_undefined(self, data: Observations) -> str:
        return "the labels or the predictions hold only one class"


def rare_class_notes(data: Observations) -> Iterator[str]:
    """A caution for an average in which tiny classes count as much as large ones."""
    sizes = np.bincount(present(data.y_true))
    if rare := int(((sizes > 0) & (sizes < _FEW_ROWS_IN_CLASS)).sum()):
        yield (
            f"Few events: {counted(rare, 'class', 'classes')} with under {_FEW_ROWS_IN_CLASS} "
            "labelled rows. An average over classes this small can be biased, and its interval "
            "too narrow; label more rows of the rare classes."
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
