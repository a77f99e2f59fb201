"""A statistic that can only be evaluated: a user's function of a whole test set."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray
from geinfer.errors import InputError
from geinfer.stats.metrics.statistic import Statistic


@dataclass(frozen=True, eq=False)
class OpaqueStatistic(Statistic):
    """Evaluates the function on rows repeated as often as they are counted."""

    function: Callable[..., Any]
    labels: AnyArray
    predictions: AnyArray
    classes: IntArray | None
    weights: FloatArray
    weighted: bool
    bounds: tuple[float, float]
    has_influence = False

    @cached_property
    def _value(self) -> float:
        return self._on(np.arange(self.n))

    def value(self) -> float:
        return self._value

    def values(self, counts: IntArray) -> FloatArray:
        results = np.full(len(counts), np.nan)
        classes = self._classes_in(np.arange(self.n))
        for replicate, drawn in enumerate(counts):
            rows = np.repeat(np.arange(self.n), drawn)
            # Many functions answer 0 where a class is missing, which would pass for a result.
            if len(rows) and self._classes_in(rows) == classes:
                try:
                    results[replicate] = self._on(rows)
                except (ValueError, ArithmeticError):
                    continue
        return results

    def influence(self, counts: IntArray | None = None) -> FloatArray:
        raise InputError("This method needs a built-in or per-row metric, not a SetMetric.")

    def trace(self) -> FloatArray:
        labels = self.labels if self.classes is None else self.classes
        predictions = self.predictions.reshape(self.n, -1)[:, 0]
        if predictions.dtype.kind == "f" and labels.dtype.kind in "biuf":
            return np.abs(labels - predictions, dtype=np.float64)
        return np.not_equal(self.labels, predictions).astype(np.float64)

    def take(self, rows: IntArray) -> Self:
        return replace(
            self,
            labels=self.labels[rows],
            predictions=self.predictions[rows],
            classes=None if self.classes is None else self.classes[rows],
            weights=self.weights[rows],
        )

    def keys(self) -> list[AnyArray]:
        columns = [self.labels, *self.predictions.reshape(self.n, -1).T, self.weights]
        return [column.astype(str) if column.dtype == object else column for column in columns]

    def _classes_in(self, rows: IntArray) -> int:
        return 0 if self.classes is None else int(np.count_nonzero(np.bincount(self.classes[rows])))

    def _on(self, rows: IntArray) -> float:
        keywords = {"sample_weight": self.weights[rows]} if self.weighted else {}
        with np.errstate(all="ignore"):
            return float(self.function(self.labels[rows], self.predictions[rows], **keywords))
