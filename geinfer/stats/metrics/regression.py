"""Metrics for numeric predictions."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from geinfer.arrays import AnyArray, FloatArray
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import NUMBERS
from geinfer.errors import InputError
from geinfer.options import check_number, check_share
from geinfer.stats.metrics.base import (
    Binder,
    Metric,
    PointwiseMetric,
    RowFault,
    weights_of,
)
from geinfer.stats.metrics.known import LINEAR_OUTLIER
from geinfer.stats.metrics.means import Formula, FunctionOfMeans

# Below this share of the mean square, a variance found by subtraction is rounding error.
_VANISHING_VARIANCE = 1e-12


def _residuals(data: Observations) -> FloatArray:
    residuals: FloatArray = present(data.y_true) - present(data.y_pred)
    return residuals


def _quantile(labels: FloatArray, weights: FloatArray, level: float) -> float:
    return float(np.quantile(labels, level, weights=weights, method="inverted_cdf"))


class SquaredError(PointwiseMetric):
    """The mean of (y - prediction)^2.

    From 0 up. Lower is better.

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
    """The square root of the mean of (y - prediction)^2.

    From 0 up, in the labels' units. Lower is better.

    >>> import geinfer as gi
    >>> result = gi.estimate(y_true=[1, 2, 4, 5], y_pred=[2, 2, 2, 8], metric="rmse")
    >>> round(result.point, 3)
    1.871
    """

    name = "rmse"
    link = staticmethod(np.sqrt)


class AbsoluteError(PointwiseMetric):
    """The mean of |y - prediction|.

    From 0 up, in the labels' units. Lower is better.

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
    """The mean of |y - prediction| / |y|, as a fraction.

    From 0 up. Lower is better. No label may be 0.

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


@dataclass(frozen=True)
class Huber(PointwiseMetric):
    """Huber's loss: r^2 / 2 for residuals r up to `delta`, and delta (|r| - delta / 2) beyond.

    From 0 up. Lower is better.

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
    """The loss of a predicted `quantile` q: q r for residuals r above 0, and (q - 1) r below.

    A residual is y - prediction. From 0 up. Lower is better.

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
    """The mean of 2 (y log(y / prediction) - y + prediction), for counts or rates.

    From 0 up. Lower is better.

    >>> import geinfer as gi
    >>> result = gi.estimate(y_true=[1, 2, 4, 5], y_pred=[2, 2, 2, 8], metric="poisson_deviance")
    >>> round(result.point, 3)
    0.865
    """

    name = "poisson_deviance"
    need = NUMBERS

    def _losses(self, data: Observations) -> FloatArray:
        from scipy.special import kl_div

        observed, expected = present(data.y_true), present(data.y_pred)
        problems = [
            RowFault.of(
                f"poisson_deviance needs counts or rates, but {role} is negative",
                column < 0,
                ". Correct them, or use mse or mae.",
            )
            for role, column in (("y_true", observed), ("y_pred", expected))
            if (column < 0).any()
        ]
        if problems:
            raise InputError(*problems)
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
    """One minus the mean squared error over the labels' variance.

    At most 1, and below 0 for a model that is worse than the labels' mean. Higher is better.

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
