"""Losses for predicted probabilities."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.data.observations import Observations, present
from geinfer.options import check_share
from geinfer.stats.metrics.base import UNIT_RANGE, PointwiseMetric
from geinfer.wording import counted


def _probability_of_label(data: Observations) -> FloatArray:
    chances: FloatArray = present(data.y_prob)[np.arange(data.n), present(data.y_true)]
    return chances


@dataclass(frozen=True)
class LogLoss(PointwiseMetric):
    """Minus the natural log of the probability given to the true class. Lower is better.

    A probability of 0 makes it infinite, which is an error unless `clip` sets a floor.
    Example: ``estimate(frame, metric=LogLoss(clip=1e-15))``.
    """

    clip: float | None = None
    name = "log_loss"
    need = "probabilities"

    def __post_init__(self) -> None:
        if self.clip is not None:
            check_share("clip", self.clip)

    @property
    def label(self) -> str:
        return self.name if self.clip is None else f"log_loss(clip={float(self.clip)!r})"

    def notes(self, data: Observations, point: float) -> Iterator[str]:
        return self.clipping_notes(self.n_clipped(data))

    def n_clipped(self, data: Observations) -> int:
        """The rows whose loss `clip` changes."""
        return 0 if self.clip is None else int((_probability_of_label(data) < self.clip).sum())

    def clipping_notes(self, n_clipped: int) -> Iterator[str]:
        """The note that there is a floor, if there is one."""
        if self.clip is not None:
            yield (
                f"Probabilities were clipped at {self.clip:g}, which changed "
                f"{counted(n_clipped, 'row')}."
            )

    def _losses(self, data: Observations) -> FloatArray:
        return np.abs(np.log(np.maximum(_probability_of_label(data), self.clip or 0)))

    def _why_undefined(self, data: Observations) -> str:
        return (
            "the true class has a probability of exactly 0. Use brier, or clip the probabilities "
            "with metric='log_loss(clip=1e-15)'"
        )


class Brier(PointwiseMetric):
    """The squared error of the probability: of one class of two, or summed over more classes."""

    name = "brier"
    need = "probabilities"
    bounds = UNIT_RANGE

    def row_bounds(self, data: Observations) -> tuple[float, float]:
        return UNIT_RANGE if present(data.y_prob).shape[1] == 2 else (0.0, 2.0)

    def _losses(self, data: Observations) -> FloatArray:
        errors = present(data.y_prob).copy()
        errors[np.arange(data.n), present(data.y_true)] -= 1
        # Sorted, so that the order of the classes can't change even the rounding.
        summed: FloatArray = np.sort(errors**2, axis=1).sum(axis=1)
        return summed / 2 if errors.shape[1] == 2 else np.minimum(summed, 2)
