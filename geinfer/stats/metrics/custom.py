"""Metrics that the user supplies: values computed elsewhere, and functions."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self, get_args

import numpy as np

from geinfer.arrays import AnyArray, FloatArray
from geinfer.data.classes import positive_code
from geinfer.data.keys import find_key
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import ANYTHING, VALUES, AsGiven, Outcome
from geinfer.errors import InputError
from geinfer.options import Average, check_choice
from geinfer.stats.metrics.base import (
    UNBOUNDED,
    UNIT_RANGE,
    Metric,
    PointwiseMetric,
    RowFault,
    weights_of,
)
from geinfer.stats.metrics.conventions import (
    Convention,
    Needs,
    ScorerFunction,
    convention_of,
    is_scorer,
    scorer_parts,
)
from geinfer.stats.metrics.means import is_binary
from geinfer.stats.metrics.statistic import OpaqueStatistic, Statistic


@dataclass(frozen=True, kw_only=True)
class Undescribed(Metric):
    """A metric whose direction and range are known only if the user gives them."""

    higher_is_better: bool | None = None
    bounds: tuple[float, float] = UNBOUNDED
    built_in = False

    def __post_init__(self) -> None:
        try:
            low, high = self.bounds
            bounds = (
                -np.inf if low is None else float(low),
                np.inf if high is None else float(high),
            )
        except (TypeError, ValueError):
            bounds = (np.nan, np.nan)
        if not bounds[0] < bounds[1]:
            raise InputError(f"bounds must be (low, high) with low < high; got {self.bounds!r}.")
        if self.higher_is_better not in (True, False, None):
            raise InputError(
                f"higher_is_better must be True or False; got {self.higher_is_better!r}."
            )
        object.__setattr__(self, "bounds", bounds)

    def with_defaults(
        self,
        *,
        average: Average | None = None,
        bounds: tuple[float, float] | None = None,
        higher_is_better: bool | None = None,
    ) -> Self:
        higher = self.higher_is_better if higher_is_better is None else higher_is_better
        bounds = self.bounds if bounds is None else bounds
        return replace(self, bounds=bounds, higher_is_better=higher)

    def constant_predictions(self, data: Observations) -> list[Observations]:
        return []


@dataclass(frozen=True, kw_only=True)
class _UndescribedRows(Undescribed, PointwiseMetric):
    seen_binary: bool | None = field(default=None, repr=False)
    """Whether all the data's values were 0 or 1, once `settled` has looked."""

    def settled(self, data: Observations) -> Self:
        return replace(self, seen_binary=self._taken_as_binary(data))

    def row_bounds(self, data: Observations) -> tuple[float, float]:
        return UNIT_RANGE if self._taken_as_binary(data) else self.bounds

    def losses(self, data: Observations) -> FloatArray:
        losses = super().losses(data)
        low, high = self.bounds
        if (outside := (losses < low) | (losses > high)).any():
            raise InputError(
                RowFault.of(
                    f"The values lie outside bounds=({low:g}, {high:g})",
                    outside,
                    ". Correct them, or widen the bounds.",
                )
            )
        return losses

    def notes(self, data: Observations, point: float) -> Iterator[str]:
        if self._taken_as_binary(data):
            yield (
                "Every value is 0 or 1, so they are treated as binary. If other values are "
                "possible, give their range with bounds=."
            )

    def _taken_as_binary(self, data: Observations) -> bool:
        if self.seen_binary is not None:
            return self.seen_binary
        if self.bounds != UNBOUNDED:
            return False
        # Unlabelled rows hold the proxy, which may be a score where the values are 0 or 1.
        kept = np.ones(data.n, dtype=np.bool_) if data.labelled is None else data.labelled
        return is_binary(
            self._losses(data)[kept if data.unscored is None else kept & ~data.unscored]
        )


@dataclass(frozen=True, kw_only=True)
class MeanValue(_UndescribedRows):
    """The mean of a loss or score that you have already computed for each row.

    It is `sum(value) / number of rows`, where `value=` gives each row's number.

    Its range and its direction are unknown unless you give them.

    Args:
        higher_is_better: The direction. Give it if models are to be ranked.
        bounds: The lowest and the highest value that a row could have, which make the interval
            safer. Values that are all 0 or 1 are taken to be bounded by those.
        seen_binary: Set by geinfer itself. Leave it out.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(value=[0.2, 0.5, 0.8], metric="mean")
        >>> round(result.point, 3)
        0.5
    """

    name = "mean"
    need = VALUES

    def _losses(self, data: Observations) -> FloatArray:
        return present(data.value)


@dataclass(frozen=True)
class UserFunction(Undescribed):
    """A function of labels and predictions, before its result has shown which kind it is."""

    function: Callable[..., Any]
    name: str = field(default="", kw_only=True)
    needs: Needs | None = field(default=None, kw_only=True)
    convention: Convention | None = field(default=None, init=False, repr=False)
    """How scikit-learn reads the predictions, if the function hands them to it."""
    undecided = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.function):
            raise InputError(f"A metric's function must be callable; got {self.function!r}.")
        if self.needs is not None:
            check_choice("needs", self.needs, get_args(Needs))
        if is_scorer(self.function):
            self._unwrap_scorer()
        object.__setattr__(self, "convention", convention_of(self.function))
        if not self.name:
            name = getattr(self.function, "__name__", "<lambda>")
            object.__setattr__(self, "name", "custom" if name == "<lambda>" else name)

    @property
    def need(self) -> Outcome:  # type: ignore[override]
        """What was asked for, or else what scikit-learn reads."""
        if self.needs is not None:
            return AsGiven(self.needs)
        return self.convention.need if self.convention else ANYTHING

    def _unwrap_scorer(self) -> None:
        function, keywords, needs, higher = scorer_parts(self.function)
        bound = ScorerFunction(function, **keywords)
        bound.declared = Convention(AsGiven(needs), keywords.get("pos_label"))
        parts = {
            "function": bound,
            "name": self.name or getattr(function, "__name__", "custom").strip("<>"),
            "needs": self.needs or needs,
            "higher_is_better": higher if self.higher_is_better is None else self.higher_is_better,
        }
        for name, value in parts.items():
            object.__setattr__(self, name, value)

    def settled(self, data: Observations) -> Metric:
        return self.decided(data).settled(data)

    def decided(self, data: Observations) -> Metric:
        if not self.undecided:
            return self
        kind = RowMetric if self._result(data).ndim else SetMetric
        return kind(
            self.function,
            name=self.name,
            needs=self.needs,
            bounds=self.bounds,
            higher_is_better=self.higher_is_better,
        )

    def _statistic(self, data: Observations) -> Statistic:
        return self.settled(data).bind(data)

    def _result(self, data: Observations) -> FloatArray:
        labels, predictions = self._arguments(data)
        try:
            return np.asarray(self.function(labels.copy(), predictions.copy()), dtype=np.float64)
        except Exception as error:
            hint = " It got a column for each class; with positive= it gets that class's alone."
            raise InputError(
                f"The metric {self.name} failed with {type(error).__name__}: {error}. It is called "
                "as function(y_true, y_pred) on whole arrays, and must return one number, or one "
                f"for each row.{hint if predictions.shape[1:] == (2,) else ''}"
            ) from error

    def _arguments(self, data: Observations) -> tuple[AnyArray, AnyArray]:
        """Labels and predictions as the caller wrote them."""
        if data.given_true is None:
            return present(data.y_true), present(data.y_pred)
        if self.convention is None or data.classes is None:
            return data.given_true, present(data.given_pred)
        return data.given_true, self._for_scikit_learn(data, self.convention.pos_label)

    def _for_scikit_learn(self, data: Observations, pos_label: Any) -> AnyArray:
        """It can't be told of `positive`, so it gets the classes' columns where it expects them."""
        classes, given = present(data.classes), present(data.given_pred)
        order = sorted(range(len(classes)), key=lambda c: (isinstance(classes[c], str), classes[c]))
        if len(classes) != 2:
            return given[:, order] if given.ndim == 2 else given
        about = None if pos_label is None else find_key(classes, pos_label)
        if about is not None and data.positive not in (about, positive_code(classes, None)):
            raise InputError(
                f"positive= names {classes[present(data.positive)]!r}, but the metric {self.name} "
                f"has pos_label={pos_label!r}. Give both the same class."
            )
        about = order[-1] if about is None else about
        if data.y_pred is not None:
            return given
        if data.y_prob is not None:
            return data.y_prob[:, about]
        return given if data.positive in (None, about) else -present(data.y_score)


@dataclass(frozen=True)
class RowMetric(_UndescribedRows, UserFunction):
    """Your own loss or score for each row. The metric is its mean over the rows.

    Its range and its direction are unknown unless you give them.

    Args:
        function: Called as `function(y_true, y_pred)` on whole arrays. It returns one number for
            each row. Probabilities reach it as one column for the positive class if there are two
            classes, and otherwise as a column for each class, in sorted order.
        name: What results call the metric. The default is the function's own name.
        needs: Which prediction the function reads: `"y_pred"`, `"y_prob"` or `"y_score"`. Give it
            where the data has more than one. It is not needed for scikit-learn's metrics and
            scorers, or for a function that passes both its arguments straight to one of them.
        higher_is_better: The metric's direction. Give it if models are to be ranked.
        bounds: The lowest and the highest number that a row could have, which make the interval
            safer.
        seen_binary: Set by geinfer itself. Leave it out.

    Examples:
        >>> import geinfer as gi
        >>> metric = gi.RowMetric(lambda y, p: abs(y - p) > 1.5, name="miss")
        >>> result = gi.estimate(y_true=[1, 2, 4, 5], y_pred=[2, 2, 2, 8], metric=metric)
        >>> round(result.point, 3)
        0.5
    """

    undecided = False

    def _losses(self, data: Observations) -> FloatArray:
        losses = self._result(data)
        if losses.shape != (data.n,):
            raise InputError(
                f"The metric {self.name} must give a number for each of the {data.n:,} rows, but "
                f"its result has shape {losses.shape}. For one number in all, use SetMetric."
            )
        return losses

    def _statistic(self, data: Observations) -> Statistic:
        return PointwiseMetric._statistic(self, data)


@dataclass(frozen=True)
class SetMetric(UserFunction):
    """Your own metric of a whole test set, such as a median error.

    Its standard error comes from the jackknife, which leaves out parts of the data in turn. The
    function is therefore called up to 1,000 times, and once more for each bootstrap resample. Its
    range and its direction are unknown unless you give them.

    Args:
        function: Called as `function(y_true, y_pred)` on whole arrays. It returns one number. To
            work with `weight=`, it must also accept `sample_weight`.
        name: What results call the metric. The default is the function's own name.
        needs: Which prediction the function reads, as in `geinfer.RowMetric`.
        higher_is_better: The metric's direction. Give it if models are to be ranked.
        bounds: The lowest and the highest value that the metric can take.

    Examples:
        >>> import geinfer as gi
        >>> metric = gi.SetMetric(lambda y, p: p.sum() / y.sum(), name="ratio")
        >>> result = gi.estimate(y_true=[1, 2, 4, 5], y_pred=[2, 2, 2, 8], metric=metric)
        >>> round(result.point, 3)
        1.167
    """

    undecided = False
    opaque = True

    def settled(self, data: Observations) -> Self:
        return self

    def _statistic(self, data: Observations) -> Statistic:
        if (shape := self._result(data).shape) != ():
            raise InputError(
                f"The metric {self.name} must give one number, but its result has shape {shape}. "
                "For a number per row, use RowMetric."
            )
        if data.weight is not None and not _accepts_weights(self.function):
            raise InputError(f"To use weights, the metric {self.name} must accept sample_weight.")
        statistic = OpaqueStatistic(
            self.function,
            *self._arguments(data),
            classes=_classes_to_keep(data),
            weights=weights_of(data),
            weighted=data.weight is not None,
            bounds=self.bounds,
        )
        if statistic.value() < self.bounds[0] or statistic.value() > self.bounds[1]:
            raise InputError(f"{self.name} is {statistic.value():g}, outside bounds={self.bounds}.")
        return statistic


def _accepts_weights(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None, None, sample_weight=None)
    except (TypeError, ValueError):
        return False
    return True


def _classes_to_keep(data: Observations) -> AnyArray | None:
    """The classes that a resample must hold. None for free text, where most would lack one."""
    if data.classes is None:
        return None
    codes = present(data.y_true)
    counts = np.unique(codes, return_counts=True)[1]
    chance_of_all = np.prod(1 - np.exp(-counts))
    return None if data.y_pred is not None and len(counts) > 2 and chance_of_all < 0.5 else codes
