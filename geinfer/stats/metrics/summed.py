"""Metrics of counts that are summed over the rows, as corpus BLEU and span F1 are."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np

from geinfer.arrays import AnyArray, FloatArray
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import TEXT, AsGiven, Outcome
from geinfer.errors import InputError, NotEstimableError
from geinfer.options import check_choice
from geinfer.stats.metrics.base import Binder, Metric, RowFault, weights_of
from geinfer.stats.metrics.conventions import Needs
from geinfer.stats.metrics.custom import Undescribed
from geinfer.stats.metrics.known import LINEAR_OUTLIER, Possible
from geinfer.stats.metrics.means import Formula, FunctionOfMeans
from geinfer.stats.metrics.statistic import Bias, Statistic

_FINE_STEP = 2.0**-12
"""In standard errors of a total."""
_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class _OfTotals:
    """Any function of one vector of totals, as a `MeansFunction`."""

    combine: Callable[[FloatArray], float]
    n: int
    errors: FloatArray
    """About the standard error of each total, and above zero."""

    def __call__(self, means: AnyArray) -> AnyArray:
        totals = means.reshape(-1, means.shape[-1]) * self.n
        values: AnyArray = self._values(totals.real)
        if np.iscomplexobj(totals):
            # `combine` need not take a complex step, so the step is answered from differences.
            points, which = np.unique(totals.real, axis=0, return_inverse=True)
            slopes = np.array([self._slopes(point) for point in points])[which.ravel()]
            values = values + 1j * (slopes * totals.imag).sum(axis=1)
        return values.reshape(means.shape[:-1])

    def _values(self, totals: FloatArray) -> FloatArray:
        # A mean times n can miss a whole number, which `==` and `int` would notice.
        whole = np.rint(totals)
        totals = np.where(np.abs(totals - whole) <= _ROUNDING * np.abs(whole), whole, totals)
        values = np.full(len(totals), np.nan)
        with np.errstate(all="ignore"):
            for index, row in enumerate(totals):
                try:
                    values[index] = self.combine(row)
                except (ValueError, ArithmeticError):
                    continue
        return np.where(np.isfinite(values), values, np.nan)

    def _slopes(self, totals: FloatArray) -> FloatArray:
        """Fine differences, or those over a standard error where `combine` rounds or jumps."""
        here = self._values(totals[None])

        def differences(size: float) -> tuple[FloatArray, FloatArray]:
            steps = np.diag(size * self.errors)
            up = (self._values(totals + steps) - here) / size
            down = (here - self._values(totals - steps)) / size
            # A total of zero has one side only.
            down = np.where(np.isnan(down) | (totals == 0), up, down)
            return np.nan_to_num(np.where(np.isnan(up), down, up)), np.nan_to_num(down)

        sides = differences(1)
        fine, check = (np.mean(differences(size * _FINE_STEP), axis=0) for size in (1, 4))
        varies = totals != 0
        jumps = np.abs(fine - check) > 0.1 * np.abs(fine[varies]).max(initial=0)
        on_a_step = (fine == 0) & (sides[0] * sides[1] > 0)
        rough = ((jumps | on_a_step) & varies).any() or not fine[varies].any()
        slopes: FloatArray = (np.mean(sides, axis=0) if rough else fine) / self.errors
        return slopes


class _Summed(FunctionOfMeans):
    @cached_property
    def bias(self) -> Bias:
        """The curvature over one standard error along each principal axis of the means.

        It takes two calls for each count where a jackknife takes one for each row, and it sees a
        corner, such as that of `max`, that no single row would reach.
        """
        moves = (self.columns - self.means) * (self.weights / self.weights.sum())[:, None]
        variances, axes = np.linalg.eigh(moves.T @ moves)
        steps = (axes * np.sqrt(np.maximum(variances, 0))).T * moves.any(axis=0)
        ends = self.formula.function(self.means + np.array([steps, -steps]))
        size = float(np.nansum(ends.mean(axis=0) - self.value()))
        return Bias(size if abs(size) > _ROUNDING * abs(self.value()) else 0.0)


class CountedMetric(Metric):
    """A function of the totals of some counts that each row has."""

    outlier = LINEAR_OUTLIER

    @abstractmethod
    def _counts(self, data: Observations) -> FloatArray:
        """Rows by counts."""

    @abstractmethod
    def _combiner(self, totals: FloatArray) -> Callable[[FloatArray], float]:
        """The function of totals, given the data's own."""

    def binder(self, first: Observations) -> Binder:
        raise InputError(
            f"{self.name} is not supported on partitioned data. Load the labels and predictions "
            "into memory, as with .compute()."
        )

    def constant_predictions(self, data: Observations) -> list[Observations]:
        return []

    def _statistic(self, data: Observations) -> Statistic:
        counts, weights = self._counts(data), weights_of(data)
        combine = self._combiner(weights @ counts / weights.mean())
        # A count that never varies has no error, but any step will do for it.
        spreads = np.where(np.ptp(counts, axis=0) > 0, counts.std(axis=0), 1 / data.n)
        # Powers of two are exact, whatever the order of the rows.
        errors = 2 ** np.floor(np.log2(spreads * np.sqrt(data.n)) + 0.25)
        possible = Possible(outlier=self.outlier)
        formula = Formula(_OfTotals(combine, data.n, errors), self.bounds, possible=possible)
        return _Summed(formula, counts, weights, tuple(counts.T))


@dataclass(frozen=True)
class SummedMetric(Undescribed, CountedMetric):
    """Your own metric of counts that are summed over the rows, such as F1 over spans of text.

    The metric is `combine(sums of the counts)`. Each row is counted only once, even for the
    bootstrap, and the standard error comes from the delta method. Any weights are scaled to a mean
    of 1 before summing. Its range and its direction are unknown unless you give them.

    Args:
        counts: Called as `counts(y_true, y_pred)` on whole arrays. It returns a row of numbers for
            each row of the data, or a tuple of columns.
        combine: Turns the sums into one number. It may take them as one array, or as an argument
            each.
        name: What results call the metric. The default is `"custom"`.
        needs: Which prediction `counts` reads, as in `geinfer.RowMetric`. With `"text"`, files are
            read as they are for `bleu`, keeping the text exactly as written.
        higher_is_better: The metric's direction. Give it if models are to be ranked.
        bounds: The lowest and the highest value that the metric can take.

    Examples:
        >>> import geinfer as gi
        >>> metric = gi.SummedMetric(lambda y, p: (abs(y - p), y), lambda off, total: off / total)
        >>> result = gi.estimate(y_true=[1, 2, 4, 5], y_pred=[2, 2, 2, 8], metric=metric)
        >>> round(result.point, 3)
        0.5
    """

    counts: Callable[..., Any]
    combine: Callable[..., Any]
    name: str = field(default="custom", kw_only=True)
    needs: Needs | Literal["text"] | None = field(default=None, kw_only=True)
    outlier = Metric.outlier

    def __post_init__(self) -> None:
        super().__post_init__()
        for role, function in (("counts", self.counts), ("combine", self.combine)):
            if not callable(function):
                raise InputError(f"{role} must be a function; got {function!r}.")
        if self.needs is not None:
            check_choice("needs", self.needs, (*get_args(Needs), "text"))

    @property
    def need(self) -> Outcome:  # type: ignore[override]
        """What was asked for, or else whichever predictions the data has."""
        return TEXT if self.needs == "text" else AsGiven(self.needs)

    def _counts(self, data: Observations) -> FloatArray:
        given = data.given_true is not None
        columns = (data.given_true, data.given_pred) if given else (data.y_true, data.y_pred)
        labels, predictions = (present(column).copy() for column in columns)
        usage = (
            "It is called as counts(y_true, y_pred) on whole arrays, and must give the same "
            "count of numbers for every row. For a function f of one row, pass "
            "lambda y, p: list(map(f, y, p))."
        )
        try:
            found = self.counts(labels, predictions)
            if isinstance(found, tuple):
                found = np.column_stack(np.broadcast_arrays(*found))
            counts = np.array(found, dtype=np.float64)
        except Exception as error:
            raise InputError(f"{self._failed('counts', error)} {usage}") from error
        if counts.ndim not in (1, 2) or len(counts) != data.n or not counts.size:
            raise InputError(
                f"The counts of the metric {self.name} have shape {counts.shape}, for "
                f"{data.n:,} rows. {usage}"
            )
        counts = counts.reshape(data.n, -1)
        if (broken := np.asarray(~np.isfinite(counts).all(axis=1))).any():
            fault = f"The counts of the metric {self.name} are infinite or undefined"
            raise NotEstimableError(RowFault.of(fault, broken, "."))
        return counts

    def _combiner(self, totals: FloatArray) -> Callable[[FloatArray], float]:
        apart = not _takes_one_argument(self.combine)

        def combine(sums: FloatArray) -> float:
            result = self.combine(*sums) if apart else self.combine(sums)
            return float(np.asarray(result).item())

        try:
            with np.errstate(all="ignore"):
                value = combine(totals)
        except ArithmeticError as error:
            raise NotEstimableError(self._failed("combine", error)) from error
        except Exception as error:
            raise InputError(
                f"{self._failed('combine', error)} It gets the {len(totals)} totals, as one array "
                "or an argument each, and must return one number."
            ) from error
        low, high = self.bounds
        if np.isfinite(value) and abs(value - np.clip(value, low, high)) > _ROUNDING * abs(value):
            raise InputError(f"{self.name} is {value:g}, outside bounds={self.bounds}.")
        return combine

    def _failed(self, role: str, error: Exception) -> str:
        return f"In the metric {self.name}, {role} failed with {type(error).__name__}: {error}."


def _takes_one_argument(function: Callable[..., Any]) -> bool:
    try:
        signature = inspect.signature(function)
    except ValueError:  # As for `max`.
        return True
    try:
        signature.bind(None)
    except TypeError:
        return False
    return all(each.kind != each.VAR_POSITIONAL for each in signature.parameters.values())
