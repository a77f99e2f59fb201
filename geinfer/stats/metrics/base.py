"""What every metric is: a name, a direction, a range, and a way to bind to data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar, Self, TypeAlias, get_args

import numpy as np

from geinfer.arrays import BoolArray, FloatArray, IntArray
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import Outcome
from geinfer.errors import InputError, NotEstimableError
from geinfer.notes import Fact, Note
from geinfer.options import Average, check_choice
from geinfer.stats.metrics.known import (
    ENOUGH_LABELS,
    SQUARED_OUTLIER,
    Possible,
    Predictions,
    TrainingExtreme,
)
from geinfer.stats.metrics.means import FunctionOfMeans, Mean
from geinfer.stats.metrics.statistic import Link, Statistic
from geinfer.stats.totals import InMemory, Partitioned
from geinfer.wording import counted

Binder: TypeAlias = Callable[[Observations], FunctionOfMeans]

UNBOUNDED = (-np.inf, np.inf)
NON_NEGATIVE = (0.0, np.inf)
UNIT_RANGE = (0.0, 1.0)
_EXAMPLE_ROWS = 5


class Metric(ABC):
    """A measure of how good a model's predictions are.

    Pass a built-in metric by its name, as in `metric="auc"`. To write your own, use
    `geinfer.RowMetric`, `geinfer.SetMetric` or `geinfer.SummedMetric`. Only the attributes below
    are public; the methods are for geinfer's own use.

    Attributes:
        name: The metric's name, such as `"huber"`.
        label: The name with any parameters that were set, as results show it.
        bounds: The lowest and the highest value that it can take. Either may be infinite.
        higher_is_better: Its direction. None if that is unknown, or if the best value lies in the
            middle, as it does for a calibration slope.

    Examples:
        >>> import geinfer as gi
        >>> metric = gi.Huber(delta=2)
        >>> isinstance(metric, gi.Metric)
        True
        >>> metric.label, metric.bounds, metric.higher_is_better
        ('huber(delta=2.0)', (0.0, inf), False)
    """

    name: str
    need: ClassVar[Outcome]
    higher_is_better: bool | None = False
    ideal: ClassVar[float | None] = None
    """The best value, for a metric that is better neither higher nor lower."""
    bounds: tuple[float, float] = NON_NEGATIVE
    average: Average | None = None
    link: Link | None = None
    """An increasing function applied to a mean, as the square root is for RMSE."""
    built_in: ClassVar[bool] = True
    """False for the user's own values and functions."""
    takes_average: ClassVar[bool] = False
    """Whether it is about one class, and can be averaged over the classes."""
    ranks_rows: ClassVar[bool] = False
    """Whether it ranks rows against each other, so that two fits' scores can't be pooled."""
    compares_pairs: ClassVar[bool] = False
    """Whether it is a mean over the pairs of a positive and a negative row."""
    opaque: ClassVar[bool] = False
    """Whether it is a function of a whole test set that can only be evaluated."""
    undecided: ClassVar[bool] = False
    """Whether it is a bare function, whose result has yet to show if it is of rows or of sets."""
    fewest_per_class: ClassVar[int] = 2
    """For a metric that ranks rows, how many of each class a test part should hold."""
    outlier: ClassVar[float] = SQUARED_OUTLIER
    """The unseen row that a cautious interval assumes, in mean deviations of a row."""

    @property
    def per_row(self) -> "PointwiseMetric | None":
        """This metric, if it is the mean of a loss that each row has on its own."""
        return None

    def range_on(self, data: Observations) -> tuple[float, float]:
        """The metric's range on this data."""
        return float(self.bounds[0]), float(self.bounds[1])

    def bind(self, data: Observations) -> Statistic:
        """The statistic that this metric becomes on the data, which must define it."""
        if data.unscored is not None and data.unscored.any():
            self.require_a_worst_value(data)
        statistic = self._statistic(data)
        if not np.isfinite(statistic.value()):
            raise NotEstimableError(self.undefined_on(data))
        return statistic

    def bind_cells(self, data: Observations, squares: FloatArray | None) -> Statistic:
        """The statistic where each row stands for several, whose squared weights sum to these."""
        return self.bind(data)

    def binder(self, first: Observations) -> Binder | None:
        """How to bind each part of some data so that the sums merge, given its first part.

        None where a part can't be bound without seeing the others.
        """
        return None

    def row_losses(self, data: Observations) -> FloatArray | None:
        """The losses that the metric is made from, as a statistic's `knowing` takes them."""
        return None if self.per_row is None else self.per_row.losses(data)

    def possible(
        self, bind: Binder, like: Observations, parts: Partitioned[Observations]
    ) -> Possible:
        """The rows that `parts` may have missed, going by the training labels that `like` has.

        Each end of the labels' range is set against the predictions on its own side.
        """
        unknown, train = Possible(outlier=self.outlier), like.train_labels
        if train is None or like.classes is not None or np.isfinite(self.bounds).all():
            return unknown
        if None in (found := parts.map(_predictions).gather("Reading predictions")):
            return unknown
        predicted, sides = Predictions.merged(found), []
        for side, label, row in (
            (-1, train.least, train.least_row),
            (1, train.most, train.most_row),
        ):
            rows = Observations(
                n=2, y_true=np.full(2, float(label)), y_pred=np.array(predicted.towards(side))
            )
            # A label for which the loss is undefined says nothing of its size.
            with suppress(InputError, NotEstimableError):
                source = TrainingExtreme(label=label, row=row, count=train.n)
                extreme, furthest = bind(rows).columns
                sides.append((extreme, furthest, source))
        if not sides:
            return unknown
        extreme, furthest, _ = zip(*sides, strict=True)
        worst = max(sides, key=lambda side: abs(side[0][0]))[2]
        enough = len(sides) == 2 and train.n >= ENOUGH_LABELS
        return Possible(extreme, furthest if enough else (), self.outlier, worst)

    def require_a_worst_value(self, data: Observations) -> None:
        """Refuse ``missing="worst"`` unless a row's worst value is known."""
        if not self._can_count_worst(data):
            raise InputError(
                f"missing='worst' gives each row without a prediction the worst value that a row "
                f"can have, and {self.label} has no known worst value. Use missing='drop', or for "
                "your own values give bounds= and higher_is_better=."
            )

    def undefined_on(self, data: Observations) -> str:
        """The message for data that doesn't define the metric."""
        return f"{self.label} is undefined here: {self._why_undefined(data)}."

    @property
    def label(self) -> str:
        """The name, with any parameters that were set."""
        return self.name

    @property
    def full_name(self) -> str:
        """The label, with any averaging over classes, as in ``f1_macro``."""
        averaged = self.average in ("macro", "weighted")
        name = f"{self.name}_{self.average}" if averaged else self.name
        return self.label.replace(self.name, name, 1)

    def averaged(self, average: Average) -> Self:
        """This metric under another averaging over classes."""
        raise InputError(
            f"average= is for metrics of one class, such as f1 and auc, not {self.name}. "
            "To count groups or strata equally, use average_over=."
        )

    def with_defaults(
        self,
        *,
        average: Average | None = None,
        bounds: tuple[float, float] | None = None,
        higher_is_better: bool | None = None,
    ) -> Self:
        """This metric with those of the keywords that it takes. It ignores the others."""
        wanted = self.takes_average and self.average is None
        return self.averaged(average) if wanted and average is not None else self

    def decided(self, data: Observations) -> "Metric":
        """An `undecided` function as a metric of rows or of sets, with nothing else settled."""
        return self

    def constant_predictions(self, data: Observations) -> list[Observations]:
        """The data under predictions that ignore the features. The best of them is a baseline."""
        labels, weights = present(data.y_true), weights_of(data)
        if data.classes is None:
            typical = self._best_constant(labels, weights)
            return [replace(data, y_pred=np.full(data.n, typical, dtype=np.float64))]
        totals = np.bincount(labels, weights, len(data.classes))
        shares = np.broadcast_to(totals / totals.sum(), (data.n, len(totals)))
        return [replace(data, y_pred=np.full(data.n, totals.argmax()), y_prob=shares, y_score=None)]

    def settled(self, data: Observations) -> "Metric":
        """This metric with whatever depends on the data decided, so that subsets agree."""
        return self

    def averaging(self, data: Observations) -> Average | None:
        """How classes are averaged on this data, for the metrics to which that applies."""
        return None

    def notes(self, data: Observations, point: float) -> Iterator[Note]:
        """What a reader should know about this metric's value on this data."""
        return iter(())

    @abstractmethod
    def _statistic(self, data: Observations) -> Statistic: ...

    def _means(self, bind: Binder, data: Observations) -> FunctionOfMeans:
        return bind(data).allowing(self.possible(bind, data, InMemory(data)))

    def _best_constant(self, labels: FloatArray, weights: FloatArray) -> float:
        return float(np.average(labels, weights=weights))

    def _can_count_worst(self, data: Observations) -> bool:
        return False

    def _why_undefined(self, data: Observations) -> str:
        return "it is not a finite number"


class PointwiseMetric(Metric):
    """The mean of a loss or score that each row has on its own."""

    @property
    def per_row(self) -> Self:
        return self

    def range_on(self, data: Observations) -> tuple[float, float]:
        link, (low, high) = self.link or float, self.row_bounds(data)
        return float(link(low)), float(link(high))

    def losses(self, data: Observations) -> FloatArray:
        """Each row's loss or score, with the worst possible for unscored rows."""
        with np.errstate(all="ignore"):
            losses = self._losses(data)
        if data.unscored is not None and data.unscored.any():
            low, high = self.row_bounds(data)
            losses = np.where(data.unscored, low if self.higher_is_better else high, losses)
        if not (finite := np.isfinite(losses)).all():
            raise NotEstimableError(
                RowFault.of(
                    f"{self.label} is infinite or undefined",
                    ~finite,
                    f": {self._why_undefined(data)}.",
                )
            )
        return losses

    def row_bounds(self, data: Observations) -> tuple[float, float]:
        """The range of one row's loss."""
        return self.bounds

    @abstractmethod
    def _losses(self, data: Observations) -> FloatArray: ...

    def binder(self, first: Observations) -> Binder:
        return self._mean_loss

    def _statistic(self, data: Observations) -> Statistic:
        return self._means(self._mean_loss, data)

    def _mean_loss(self, data: Observations) -> Mean:
        return Mean.of(self.losses(data), weights_of(data), self.row_bounds(data), self.link)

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
    takes_average = True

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
        return replace(self, average=average)


def _predictions(data: Observations) -> Predictions | None:
    """None unless they are single numbers, which a user's function need not have."""
    values = data.y_pred
    if values is None or values.ndim != 1 or values.dtype.kind not in "fiu":
        return None
    return Predictions.of(values)


def weights_of(data: Observations) -> FloatArray:
    """The sampling weights, or ones."""
    return np.ones(data.n) if data.weight is None else data.weight


@dataclass(frozen=True)
class RowFault(Fact):
    """What is wrong with some rows, for an error."""

    fault: str
    count: int
    examples: tuple[int, ...]
    ending: str
    of_one_part: bool = False

    @classmethod
    def of(cls, fault: str, marked: BoolArray, ending: str) -> Self:
        """The sentence is `fault`, "on" the marked rows, and `ending`."""
        rows = np.flatnonzero(marked)
        return cls(fault, len(rows), tuple(rows[:_EXAMPLE_ROWS].tolist()), ending)

    def within(self, positions: IntArray) -> Self:
        """The fault in the whole data, where it was found in the part at these positions."""
        examples = tuple(positions[list(self.examples)].tolist())
        return replace(self, examples=examples, of_one_part=True)

    def __str__(self) -> str:
        rows, examples = counted(self.count, "row"), ", ".join(map(str, self.examples))
        if self.of_one_part:
            where = f"at least {rows} (such as {examples}, counting from 0)"
        else:
            more = ", ..." * (self.count > len(self.examples))
            where = f"{rows} (at {examples}{more}, counting the scored rows from 0)"
        return f"{self.fault} on {where}{self.ending}"


@dataclass(frozen=True)
class RowTally(Fact):
    """A note that ends with a number of rows. Those of the parts of some data add up."""

    opening: str
    count: int

    def __str__(self) -> str:
        return f"{self.opening} {counted(self.count, 'row')}."
