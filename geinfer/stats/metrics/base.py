"""What every metric is: a name, a direction, a range, and a way to bind to data."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Self, get_args

import numpy as np

from geinfer.arrays import BoolArray, FloatArray, IntArray
from geinfer.data.observations import Need, Observations, present
from geinfer.errors import InputError, NotEstimableError
from geinfer.options import Average, check_choice
from geinfer.stats.metrics.means import Link, Mean
from geinfer.stats.metrics.statistic import Statistic
from geinfer.wording import counted

UNBOUNDED = (-np.inf, np.inf)
NON_NEGATIVE = (0.0, np.inf)
UNIT_RANGE = (0.0, 1.0)
_EXAMPLE_ROWS = 5


class Metric(ABC):
    """A measure of a model's predictions. Use `RowMetric` or `SetMetric` for one of your own.

    `name`, `label`, `bounds` and `higher_is_better` are public. The methods are for geinfer's use.
    """

    name: str
    need: ClassVar[Need]
    higher_is_better: bool | None = False
    bounds: tuple[float, float] = NON_NEGATIVE

    def bind(self, data: Observations) -> Statistic:
        """The statistic that this metric becomes on the data, which must define it."""
        if data.unscored is not None and data.unscored.any():
            self.require_a_worst_value(data)
        statistic = self._statistic(data)
        if not np.isfinite(statistic.value()):
            raise NotEstimableError(self.undefined_on(data))
        return statistic

    def require_a_worst_value(self, data: Observations) -> None:
        """Refuse ``missing="worst"`` unless a row's worst value is known."""
        if not self._can_count_worst(data):
            raise InputError(
                f"missing='worst' needs a per-row loss with a known worst value, and {self.label} "
                "has none. Use missing='drop', or for your own values give bounds= and "
                "higher_is_better=."
            )

    def undefined_on(self, data: Observations) -> str:
        """The message for data that doesn't define the metric."""
        return f"{self.label} is undefined here: {self._why_undefined(data)}."

    @property
    def label(self) -> str:
        """The name, with any parameters that were set."""
        return self.name

    def settled(self, data: Observations) -> "Metric":
        """This metric with whatever depends on the data decided, so that subsets agree."""
        return self

    def averaging(self, data: Observations) -> Average | None:
        """How classes are averaged on this data, for the metrics to which that applies."""
        return None

    def notes(self, data: Observations, point: float) -> Iterator[str]:
        """What a reader should know about this metric's value on this data."""
        return iter(())

    @abstractmethod
    def _statistic(self, data: Observations) -> Statistic: ...

    def _can_count_worst(self, data: Observations) -> bool:
        return False

    def _why_undefined(self, data: Observations) -> str:
        return "it is not a finite number"


class PointwiseMetric(Metric):
    """The mean of a loss or score that each row has on its own."""

    link: ClassVar[Link | None] = None
    """An increasing function applied to the mean, as the square root is for RMSE."""

    def losses(self, data: Observations) -> FloatArray:
        """Each row's loss or score, with the worst possible for unscored rows."""
        with np.errstate(all="ignore"):
            losses = self._losses(data)
        if data.unscored is not None and data.unscored.any():
            low, high = self.row_bounds(data)
            losses = np.where(data.unscored, low if self.higher_is_better else high, losses)
        if not (finite := np.isfinite(losses)).all():
            raise NotEstimableError(
                f"{self.label} is infinite or undefined on {which_rows(~finite)}: "
                f"{self._why_undefined(data)}."
            )
        return losses

    def row_bounds(self, data: Observations) -> tuple[float, float]:
        """The range of one row's loss."""
        return self.bounds

    @abstractmethod
    def _losses(self, data: Observations) -> FloatArray: ...

    def _statistic(self, data: Observations) -> Statistic:
        return Mean.of(self.losses(data), weights_of(data), self.row_bounds(data), type(self).link)

    def _can_count_worst(self, data: Observations) -> bool:
        low, high = self.row_bounds(data)
        worst = low if self.higher_is_better else high
        return self.higher_is_better is not None and bool(np.isfinite(worst))


@dataclass(frozen=True)
class ClassMetric(Metric):
    """A score of one class against the rest, which can be averaged over the classes."""

    average: Average | None = None
    higher_is_better = True
    bounds = UNIT_RANGE

    def __post_init__(self) -> None:
        if self.average is not None:
            check_choice("average", self.average, get_args(Average))

    def averaging(self, data: Observations) -> Average:
        if self.average in ("macro", "weighted"):
            return self.average
        if data.positive is not None:
            return "binary"
        classes = present(data.classes)
        shown = ", ".join(repr(each) for each in classes[:8]) + (", ..." * (len(classes) > 8))
        raise InputError(
            f"{self.name} is about one class, and the labels ({shown}) don't say which. Name it "
            "with positive=, or average over the classes with average='macro' or 'weighted'."
        )

    def averaged(self, average: Average) -> Self:
        """This metric under another averaging."""
        return replace(self, average=average)


def weights_of(data: Observations) -> FloatArray:
    """The sampling weights, or ones."""
    return np.ones(data.n) if data.weight is None else data.weight


def which_rows(mask: BoolArray) -> str:
    """A count of rows with the first few positions, for an error message."""
    rows = np.flatnonzero(mask)
    examples = ", ".join(map(str, rows[:_EXAMPLE_ROWS])) + (", ..." * (len(rows) > _EXAMPLE_ROWS))
    return f"{counted(len(rows), 'row')} (at {examples}, counting the scored rows from 0)"


def relocated(message: str, positions: IntArray) -> str:
    """A message with `which_rows` of one part of the data, as it applies to the whole."""

    def moved(match: re.Match[str]) -> str:
        rows = ", ".join(str(positions[int(row)]) for row in re.findall(r"\d+", match[2]))
        return f"at least {match[1]} (such as {rows}, counting from 0)"

    return re.sub(
        r"([\d,]+ rows?) \(at ([\d, .]+), counting the scored rows from 0\)", moved, message
    )
