"""Losses for predicted classes."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.data.observations import Observations, present
from geinfer.errors import InputError
from geinfer.options import check_number
from geinfer.stats.metrics.base import UNIT_RANGE, PointwiseMetric


class ZeroOneLoss(PointwiseMetric):
    """1 where the predicted class is wrong."""

    name = "error"
    need = "classes"
    bounds = UNIT_RANGE

    def _losses(self, data: Observations) -> FloatArray:
        return np.not_equal(present(data.y_true), present(data.y_pred)).astype(np.float64)


class Accuracy(ZeroOneLoss):
    """1 where the predicted class is right."""

    name = "accuracy"
    higher_is_better = True

    def _losses(self, data: Observations) -> FloatArray:
        return 1 - super()._losses(data)


@dataclass(frozen=True)
class Cost(PointwiseMetric):
    """The mean cost of the decisions. Lower is better.

    For two classes, give `false_positive` and `false_negative`. Otherwise give `matrix`, keyed
    ``matrix[label][predicted]`` or ``matrix[label, predicted]``. It must price every kind of
    error; right answers cost 0 unless it says otherwise.

    Example: ``estimate(frame, metric=Cost(false_positive=1, false_negative=5))``.
    """

    matrix: Mapping[Any, Any] | None = None
    false_positive: float | None = None
    false_negative: float | None = None
    name = "cost"
    need = "classes"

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
