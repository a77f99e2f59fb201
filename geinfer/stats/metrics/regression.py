"""Metrics for numeric predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from geinfer.arrays import AnyArray, BoolArray, FloatArray
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import NUMBERS
from geinfer.errors import InputError
from geinfer.options import check_number, check_share
from geinfer.stats.metrics.base import (
    NON_NEGATIVE,
    UNBOUNDED,
    Binder,
    Metric,
    PointwiseMetric,
    RowFault,
    weights_of,
)
from geinfer.stats.metrics.known import LINEAR_OUTLIER
from geinfer.stats.metrics.means import Formula, FunctionOfMeans, Mean

# Below this share of the mean square, a variance found by subtraction is rounding error.
_VANISHING_VARIANCE = 1e-12


def _residuals(data: Observations) -> FloatArray:
    residuals: FloatArray = present(data.y_true) - present(data.y_pred)
    return residuals


def _quantile(labels: FloatArray, weights: FloatArray, level: float) -> float:
    return float(np.quantile(labels, level, weights=weights, method="inverted_cdf"))


def _refuse(data: Observations, fault: str, broken: Callable[[FloatArray], BoolArray]) -> None:
    """`fault` says what is wrong with the `{role}` on rows that are `broken`."""
    problems = [
        RowFault.of(fault.format(role=role), marked, ". Correct them, or use mse or mae.")
        for role, column in (("y_true", data.y_true), ("y_pred", data.y_pred))
        if (marked := broken(present(column))).any()
    ]
    if problems:
        raise InputError(*problems)


def _ratio(means: AnyArray) -> AnyArray:
    return np.asarray(means[..., 0] / means[..., 1])


def ratio_of_means(
    above: FloatArray, below: FloatArray, weights: FloatArray, emphasis: FloatArray | None = None
) -> FunctionOfMeans:
    """The mean of one column over that of another, where neither is negative."""
    formula = Formula(_ratio, NON_NEGATIVE, emphasis=emphasis, own_interval="unseen_unit")
    return FunctionOfMeans(formula, np.column_stack([above, below]), weights, (above, below))


class SquaredError(PointwiseMetric):
    """The mean squared error.

    It is the mean of `(y - p)^2`, where y is a row's label and p its prediction.

    It ranges from 0 upwards. Lower is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 2, 4, 5], y_pred=[2, 2, 2, 8], metric="mse")
        >>> round(result.point, 3)
        3.5
    """

    name = "mse"
    need = NUMBERS

    def _losses(self, data: Observations) -> FloatArray:
        return np.square(_residuals(data))


class RootMeanSquaredError(SquaredError):
    """The root mean squared error.

    It is the square root of the mean of `(y - p)^2`, where y is a row's label and p its prediction.

    It ranges from 0 upwards, in the labels' units. Lower is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 2, 4, 5], y_pred=[2, 2, 2, 8], metric="rmse")
        >>> round(result.point, 3)
        1.871
    """

    name = "rmse"
    link = staticmethod(np.sqrt)


class AbsoluteError(PointwiseMetric):
    """The mean absolute error.

    It is the mean of `abs(y - p)`, where y is a row's label and p its prediction.

    It ranges from 0 upwards, in the labels' units. Lower is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 2, 4, 5], y_pred=[2, 2, 2, 8], metric="mae")
        >>> round(result.point, 3)
        1.5
    """

    name = "mae"
    need = NUMBERS
    outlier = LINEAR_OUTLIER

    def _losses(self, data: Observations) -> FloatArray:
        return np.abs(_residuals(data))

    def _best_constant(self, labels: FloatArray, weights: FloatArray) -> float:
        return _quantile(labels, weights, 0.5)


class AbsolutePercentageError(PointwiseMetric):
    """The mean absolute percentage error, as a fraction: 0.1 stands for 10%.

    It is the mean of `abs(y - p) / abs(y)`, where y is a row's label and p its prediction. No label
    may be 0.

    It ranges from 0 upwards. Lower is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 2, 4, 5], y_pred=[2, 2, 2, 8], metric="mape")
        >>> round(result.point, 3)
        0.525
    """

    name = "mape"
    need = NUMBERS
    outlier = LINEAR_OUTLIER

    def _losses(self, data: Observations) -> FloatArray:
        losses: FloatArray = np.abs(_residuals(data) / present(data.y_true))
        return losses

    def _best_constant(self, labels: FloatArray, weights: FloatArray) -> float:
        return _quantile(labels, weights / np.abs(labels), 0.5)

    def _why_undefined(self, data: Observations) -> str:
        return "it divides by the label, which is 0 there. Use mae instead"


class SymmetricPercentageError(PointwiseMetric):
    """The symmetric mean absolute percentage error, as a fraction.

    It is the mean of `2 abs(y - p) / (abs(y) + abs(p))`, where y is a row's label and p its
    prediction. A row where both are 0 counts as no error. Multiplied by 100, it is the sMAPE of the
    M4 forecasting competition.

    It ranges from 0 to 2. Lower is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 2, 4, 5], y_pred=[2, 2, 2, 8], metric="smape")
        >>> round(result.point, 3)
        0.449
    """

    name = "smape"
    need = NUMBERS
    bounds = (0.0, 2.0)

    def _losses(self, data: Observations) -> FloatArray:
        sizes = np.abs(present(data.y_true)) + np.abs(present(data.y_pred))
        return np.where(sizes > 0, 2 * (np.abs(_residuals(data)) / sizes), 0)

    def constant_predictions(self, data: Observations) -> list[Observations]:
        # The best constant has no closed form, so the labels' deciles are tried.
        labels, weights = present(data.y_true), weights_of(data)
        deciles = {_quantile(labels, weights, tenths / 10) for tenths in range(1, 10)}
        return [replace(data, y_pred=np.full(data.n, each)) for each in deciles]


class WeightedPercentageError(Metric):
    """The weighted absolute percentage error: the total error as a fraction of the total size.

    It is `sum(abs(y - p)) / sum(abs(y))`, where y is a row's label and p its prediction. Unlike
    `mape`, it allows labels of 0.

    It ranges from 0 upwards. Lower is better.

    Examples:
        >>> import geinfer as gi
        >>> gi.estimate(y_true=[1, 2, 4, 5], y_pred=[2, 2, 2, 8], metric="wape").point
        0.5
    """

    name = "wape"
    need = NUMBERS
    outlier = LINEAR_OUTLIER

    def binder(self, first: Observations) -> Binder:
        return self._ratio

    def row_losses(self, data: Observations) -> FloatArray:
        return np.abs(_residuals(data))

    def _statistic(self, data: Observations) -> FunctionOfMeans:
        return self._means(self._ratio, data)

    def _ratio(self, data: Observations) -> FunctionOfMeans:
        errors, sizes = self.row_losses(data), np.abs(present(data.y_true))
        # A few large series can hold most of both sums, so a row counts by its size.
        return ratio_of_means(errors, sizes, weights_of(data), emphasis=np.ones(2))

    def _best_constant(self, labels: FloatArray, weights: FloatArray) -> float:
        return _quantile(labels, weights, 0.5)

    def _why_undefined(self, data: Observations) -> str:
        return "every label is 0. Use mae instead"


class MeanError(PointwiseMetric):
    """The mean error, which shows whether the predictions run too high or too low.

    It is the mean of `p - y`, where y is a row's label and p its prediction.

    It can be any number, in the labels' units. The ideal is 0. Above 0 the predictions are too
    high, and below 0 they are too low.

    Examples:
        >>> import geinfer as gi
        >>> gi.estimate(y_true=[1, 2, 4, 5], y_pred=[2, 2, 2, 8], metric="bias").point
        0.5
    """

    name = "bias"
    need = NUMBERS
    higher_is_better = None
    ideal = 0.0
    bounds = UNBOUNDED
    outlier = LINEAR_OUTLIER

    def _losses(self, data: Observations) -> FloatArray:
        errors: FloatArray = present(data.y_pred) - present(data.y_true)
        return errors

    def _mean_loss(self, data: Observations) -> Mean:
        mean = super()._mean_loss(data)
        return replace(mean, formula=replace(mean.formula, own_interval="signed"))

    def constant_predictions(self, data: Observations) -> list[Observations]:
        return []  # The labels' own mean has no bias by construction.


class RootMeanSquaredLogError(PointwiseMetric):
    """The root mean squared logarithmic error, which measures errors relative to the labels' size.

    It is the square root of the mean of `(log(1 + y) - log(1 + p))^2`, where y is a row's label, p
    is its prediction, and the logarithm is natural. Both must be above -1.

    It ranges from 0 upwards. Lower is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 2, 4, 5], y_pred=[2, 2, 2, 8], metric="rmsle")
        >>> round(result.point, 3)
        0.384
    """

    name = "rmsle"
    need = NUMBERS
    link = staticmethod(np.sqrt)

    def _losses(self, data: Observations) -> FloatArray:
        _refuse(data, "rmsle needs numbers above -1, but {role} is not", lambda x: x <= -1)
        errors: FloatArray = np.log1p(present(data.y_true)) - np.log1p(present(data.y_pred))
        return np.square(errors)

    def _best_constant(self, labels: FloatArray, weights: FloatArray) -> float:
        return float(np.expm1(np.average(np.log1p(labels), weights=weights)))


@dataclass(frozen=True)
class Huber(PointwiseMetric):
    """Huber's loss, which squares small errors but grows only in a straight line for large ones.

    Let r be the absolute difference between a row's label and its prediction. The row's loss is
    `r^2 / 2` for r up to delta, and `delta (r - delta / 2)` beyond. The metric is the mean loss.

    It ranges from 0 upwards. Lower is better.

    Args:
        delta: The size of error, in the labels' units, at which the loss stops being squared. The
            default is 1.

    Examples:
        >>> import geinfer as gi
        >>> metric = gi.Huber(delta=2)
        >>> result = gi.estimate(y_true=[1, 2, 4, 5], y_pred=[2, 2, 2, 8], metric=metric)
        >>> round(result.point, 3)
        1.625
    """

    delta: float = 1.0
    name = "huber"
    need = NUMBERS

    def __post_init__(self) -> None:
        check_number("delta", self.delta, above=0)

    @property
    def label(self) -> str:
        return self.name if self == Huber() else f"huber(delta={float(self.delta)!r})"

    def _losses(self, data: Observations) -> FloatArray:
        size = np.abs(_residuals(data))
        return np.where(size <= self.delta, size**2 / 2, self.delta * (size - self.delta / 2))


@dataclass(frozen=True)
class Pinball(PointwiseMetric):
    """The pinball loss, for predictions of a quantile rather than of the mean.

    Let y be a row's label, p its prediction and q the quantile. The row's loss is `q (y - p)` where
    the label is above the prediction, and `(1 - q) (p - y)` otherwise. The metric is the mean loss.

    It ranges from 0 upwards, in the labels' units. Lower is better.

    Args:
        quantile: The quantile that the model predicts, between 0 and 1. The default is 0.5, the
            median.

    Examples:
        >>> import geinfer as gi
        >>> metric = gi.Pinball(quantile=0.9)
        >>> result = gi.estimate(y_true=[1, 2, 4, 5], y_pred=[2, 2, 2, 8], metric=metric)
        >>> round(result.point, 3)
        0.55
    """

    quantile: float = 0.5
    name = "pinball"
    need = NUMBERS
    outlier = LINEAR_OUTLIER

    def __post_init__(self) -> None:
        check_share("quantile", self.quantile)

    @property
    def label(self) -> str:
        return self.name if self == Pinball() else f"pinball(quantile={float(self.quantile)!r})"

    def _losses(self, data: Observations) -> FloatArray:
        residuals = _residuals(data)
        return np.abs(residuals) * np.where(residuals > 0, self.quantile, 1 - self.quantile)

    def _best_constant(self, labels: FloatArray, weights: FloatArray) -> float:
        return _quantile(labels, weights, self.quantile)


class PoissonDeviance(PointwiseMetric):
    """The mean Poisson deviance, for predictions of counts or rates.

    It is the mean of `2 (y log(y / p) - y + p)`, where y is a row's label and p its prediction.
    Neither may be negative, and a prediction may be 0 only where the label is.

    It ranges from 0 upwards. Lower is better.

    Examples:
        >>> import geinfer as gi
        >>> labels, predictions = [1, 2, 4, 5], [2, 2, 2, 8]
        >>> result = gi.estimate(y_true=labels, y_pred=predictions, metric="poisson_deviance")
        >>> round(result.point, 3)
        0.865
    """

    name = "poisson_deviance"
    need = NUMBERS

    def _losses(self, data: Observations) -> FloatArray:
        from scipy.special import kl_div

        fault = "poisson_deviance needs counts or rates, but {role} is negative"
        _refuse(data, fault, lambda x: x < 0)
        observed, expected = present(data.y_true), present(data.y_pred)
        losses: FloatArray = np.maximum(2 * kl_div(observed, expected), 0)
        return losses

    def _why_undefined(self, data: Observations) -> str:
        return "the prediction is 0 where the label is not"


def _explained_share(means: AnyArray) -> AnyArray:
    """R2, from the means of the squared residual, the centred label and its square."""
    residual, label, square = means[..., 0], means[..., 1], means[..., 2]
    variance = square - label**2
    varies = variance.real > _VANISHING_VARIANCE * square.real
    return np.where(varies, 1 - residual / variance, np.nan)


class RSquared(Metric):
    """R squared: the share of the labels' variance that the predictions explain.

    It is `1 - sum((y - p)^2) / sum((y - m)^2)`, where y is a row's label, p is its prediction, and
    m is the mean of these labels.

    It is at most 1, and is below 0 for a model that does worse than predicting m. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> result = gi.estimate(y_true=[1, 2, 4, 5], y_pred=[2, 2, 2, 8], metric="r2")
        >>> round(result.point, 3)
        -0.4
    """

    name = "r2"
    need = NUMBERS
    higher_is_better = True
    bounds = (-np.inf, 1.0)

    def binder(self, first: Observations) -> Binder:
        # The median centres as well as the mean does, and doesn't depend on the order of the rows.
        return partial(self._centred_at, float(np.median(present(first.y_true))))

    def row_losses(self, data: Observations) -> FloatArray:
        return np.square(_residuals(data))

    def _statistic(self, data: Observations) -> FunctionOfMeans:
        return self._means(self.binder(data), data)

    def _centred_at(self, centre: float, data: Observations) -> FunctionOfMeans:
        centred, squared = present(data.y_true) - centre, self.row_losses(data)
        columns = np.column_stack([squared, centred, centred**2])
        formula = Formula(_explained_share, self.bounds, own_interval="r2")
        return FunctionOfMeans(formula, columns, weights_of(data), (squared, centred))

    def _why_undefined(self, data: Observations) -> str:
        return "the labels don't vary. Use mse or mae instead"
