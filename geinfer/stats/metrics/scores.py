"""Set metrics of scores that rank: the area under the ROC curve, and average precision."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.data.observations import Observations, present
from geinfer.errors import InputError, NotEstimableError
from geinfer.options import Average
from geinfer.stats.metrics import ranks
from geinfer.stats.metrics.base import UNIT_RANGE, ClassMetric, weights_of
from geinfer.stats.metrics.combination import Combination, Term
from geinfer.stats.metrics.means import Mean
from geinfer.stats.metrics.rates import rare_class_notes
from geinfer.stats.metrics.statistic import Statistic

_LOOKS_REVERSED = 0.4


class RankMetric(ClassMetric):
    """A rank statistic of one class against the rest."""

    need = "scores"
    ranking: ClassVar[type[ranks.Ranking]]

    def _statistic(self, data: Observations) -> Statistic:
        average = self.averaging(data)
        if average == "binary":
            return self._against_rest(data, 1 if data.positive is None else data.positive)
        weights = weights_of(data)
        classes = [self._against_rest(data, code) for code in self._labelled_classes(data)]
        # In an order that ignores the classes' names, so that renaming them changes no draw.
        classes.sort(key=lambda each: np.sort(each.score - 2 * each.positive).tobytes())
        shares: list[float | Statistic] = [
            1 / len(classes)
            if average == "macro"
            else Mean.of(each.positive.astype(np.float64), weights, UNIT_RANGE)
            for each in classes
        ]
        terms = [Term(share, each) for share, each in zip(shares, classes, strict=True)]
        return Combination(terms, weights, self.bounds)

    def notes(self, data: Observations, point: float) -> Iterator[str]:
        if self.averaging(data) == "macro":
            yield from rare_class_notes(data)
        if self.averaging(data) != "binary":
            classes = present(data.classes)
            if absent := len(classes) - len(self._labelled_classes(data)):
                yield f"The average omits {absent} of the {len(classes)} classes, with no rows."

    def _labelled_classes(self, data: Observations) -> list[int]:
        totals = np.bincount(present(data.y_true), weights_of(data))
        return [int(code) for code in np.flatnonzero(totals)]

    def _against_rest(self, data: Observations, code: int) -> ranks.Ranking:
        positive, weights = np.equal(present(data.y_true), code), weights_of(data)
        if not (weights[positive].any() and weights[~positive].any()):
            name = present(data.classes)[code]
            quantity = "every" if weights[positive].any() else "no"
            raise NotEstimableError(
                f"{self.name} is undefined here: it needs rows of both classes, and {quantity} "
                f"row is labelled {name!r}."
            )
        return self.ranking(positive, self.score_of(data, code), weights)

    def score_of(self, data: Observations, code: int) -> FloatArray:
        """Each row's score for one class."""
        if data.y_score is None:
            return present(data.y_prob)[:, code]
        if code == data.positive:
            return data.y_score
        if len(present(data.classes)) == 2:
            return -data.y_score
        raise InputError(f"An averaged {self.name} needs a y_prob column for every class.")


class AreaUnderCurve(RankMetric):
    name = "auc"
    ranking = ranks.AreaUnderCurve

    def averaging(self, data: Observations) -> Average:
        # Each of two classes has the same AUC, so neither need be named.
        if self.average is None and data.positive is None and len(present(data.classes)) == 2:
            return "binary"
        return super().averaging(data)

    def notes(self, data: Observations, point: float) -> Iterator[str]:
        yield from super().notes(data, point)
        if point < _LOOKS_REVERSED:
            yield (
                "The AUC is below 0.5, so the scores look reversed. Check that they rise with the "
                "positive class; they have not been flipped."
            )


class AveragePrecision(RankMetric):
    name = "average_precision"
    ranking = ranks.AveragePrecision
