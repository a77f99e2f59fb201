"""Censored follow-up, by the inverse probability of censoring weights.

A row whose outcome at the horizon is known stands in for the rows that were censored before it. It
weighs 1 / G, where G is Kaplan and Meier's chance of staying uncensored for that long. A statistic
of the rows so weighted estimates its value under complete follow-up, provided that censoring is
unrelated to the outcome and to the prediction.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from geinfer.arrays import AnyArray, BoolArray, FloatArray, IntArray
from geinfer.data.observations import Observations, present
from geinfer.errors import InputError, NotEstimableError
from geinfer.stats.metrics.base import weights_of
from geinfer.stats.metrics.known import Known
from geinfer.stats.metrics.statistic import Bias, Link, Padded, Statistic


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Each row's follow-up, cut at the horizon. Sorts once; any weighting is then a sweep."""

    time: FloatArray
    event: BoolArray
    """Whether the event came at the horizon or before it."""
    censored: BoolArray
    """Whether follow-up ended before the horizon without it."""

    @classmethod
    def of(cls, data: Observations) -> Self:
        """Without a horizon, all the follow-up counts."""
        time, horizon = present(data.follow_up), np.inf if data.horizon is None else data.horizon
        event = (present(data.y_true) == data.positive) & (time <= horizon)
        return cls(np.minimum(time, horizon), event, ~event & (time < horizon))

    def take(self, rows: IntArray) -> Self:
        """The follow-up of these rows."""
        return type(self)(self.time[rows], self.event[rows], self.censored[rows])

    @property
    def followed(self) -> BoolArray:
        """The rows that reached the horizon without the event."""
        return ~(self.event | self.censored)

    @cached_property
    def step(self) -> IntArray:
        """Each row's place among the distinct times."""
        return np.unique(self.time, return_inverse=True)[1]

    def at_each_time(self, values: FloatArray) -> FloatArray:
        """The sum of the rows' values at each distinct time."""
        return np.bincount(self.step, values).astype(np.float64, copy=False)

    def censoring_weights(self, weights: FloatArray) -> FloatArray:
        """1 / G just before each row's time; 0 for a censored row.

        All are NaN if the last row was censored, since then none can stand in for it.
        """
        lost, later = self._risk_sets(weights)
        if ((lost > 0) & (later == 0)).any():
            return np.full(len(weights), np.nan)
        inverse = np.cumprod(np.append(1, 1 + quotient(lost, later)))
        return np.where(self.censored, 0, inverse[self.step])

    def through_weights(self, influence: FloatArray, weights: FloatArray) -> FloatArray:
        """Each row's influence by way of G, given the derivatives in the log censoring weights."""
        lost, later = self._risk_sets(weights)
        beyond = after(self.at_each_time(influence))
        # Being censored at a time raises the later rows' weights, and outlasting it lowers them.
        rise = quotient(beyond, lost + later)
        fall = np.append(0, np.cumsum(rise * quotient(lost, later)))
        return np.asarray(weights * (rise[self.step] * self.censored - fall[self.step]))

    def _risk_sets(self, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The weight censored at each time, and that followed further. Tied events go first."""
        return self.at_each_time(weights * self.censored), after(self.at_each_time(weights))


def after(values: FloatArray) -> FloatArray:
    """The sum of the values that come after each."""
    return np.append(np.cumsum(values[:0:-1])[::-1], 0.0)


def quotient(top: FloatArray, bottom: FloatArray) -> FloatArray:
    """0 where the bottom is."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(len(top)), where=bottom != 0))


def checked_weights(data: Observations, follow_up: FollowUp) -> FloatArray:
    """The censoring weights of rows that can speak for the horizon."""
    if data.horizon is None:
        raise InputError(
            "With follow_up=, this metric asks whether the event happened by a certain time. Give "
            "that time as horizon= (--horizon), or use c_index, which needs none."
        )
    found = follow_up.censoring_weights(weights_of(data))
    if np.isnan(found[0]):
        raise NotEstimableError(
            f"None of these rows was followed to the horizon of {data.horizon:g}: the last ends at "
            f"{follow_up.time[weights_of(data) > 0].max():g}. Choose an earlier horizon."
        )
    return found


def at_horizon(data: Observations) -> Observations:
    """The same rows, labelled by the event at the horizon and weighted for censoring.

    Pass a statistic of them to `reweighted`. Rows with no follow-up are returned as they are.
    """
    if data.follow_up is None:
        return data
    follow_up, code = FollowUp.of(data), present(data.positive)
    return replace(
        data,
        y_true=np.where(follow_up.event, code, 1 - code),
        weight=weights_of(data) * checked_weights(data, follow_up),
        follow_up=None,
    )


def reweighted(statistic: Statistic, data: Observations) -> Statistic:
    """A statistic of `at_horizon(data)`, with errors that allow for the estimated weights."""
    if data.follow_up is None or not (follow_up := FollowUp.of(data)).censored.any():
        return statistic
    return Reweighted(statistic, follow_up, weights_of(data), checked_weights(data, follow_up))


@dataclass(frozen=True, eq=False)
class Reweighted(Statistic):
    """A statistic whose censoring weights are estimated afresh from each weighting of the rows."""

    inner: Statistic
    follow_up: FollowUp
    weights: FloatArray
    assumed: FloatArray
    """The censoring weights that `inner` was made with."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "bounds", self.inner.bounds)

    def _inner_counts(self, counts: IntArray) -> AnyArray:
        """The fractional counts that give `inner` the censoring weights of these counts."""
        found = self.follow_up.censoring_weights(self.weights * counts)
        return np.asarray(counts * quotient(found, self.assumed))

    @cached_property
    def _own_counts(self) -> AnyArray | None:
        """None unless `take` has left rows out, and so changed the censoring weights."""
        counts = self._inner_counts(np.ones(self.n, dtype=np.int8))
        return None if np.allclose(counts[self.assumed > 0], 1, rtol=1e-9, atol=0) else counts

    def value(self) -> float:
        counts = self._own_counts
        return self.inner.value() if counts is None else float(self.inner.values(counts[None])[0])

    def values(self, counts: IntArray) -> FloatArray:
        inner = np.array([self._inner_counts(drawn) for drawn in counts])
        values, defined = np.full(len(counts), np.nan), ~np.isnan(inner).any(axis=1)
        values[defined] = self.inner.values(inner[defined])
        return values

    def influence(self, counts: IntArray | None = None) -> FloatArray:
        if counts is None:
            direct, weights = self.inner.influence(self._own_counts), self.weights
        else:
            direct, weights = (
                self.inner.influence(self._inner_counts(counts)),
                self.weights * counts,
            )
        return direct + self.follow_up.through_weights(direct, weights)

    def take(self, rows: IntArray) -> Self:
        return type(self)(
            self.inner.take(rows), self.follow_up.take(rows), self.weights[rows], self.assumed[rows]
        )

    def keys(self) -> list[AnyArray]:
        return [self.follow_up.time, self.follow_up.event, self.weights, *self.inner.keys()]

    def leverage(self) -> FloatArray:
        # A row counts by its outcome, if that is known, and always by its follow-up.
        own = self.inner.leverage()
        return np.asarray(own / own.sum() + self.weights / self.weights.sum())

    @property
    def bias(self) -> Bias:
        return self.inner.bias

    @property
    def link(self) -> Link | None:
        return self.inner.link

    def unlinked(self) -> Self:
        return replace(self, inner=self.inner.unlinked())

    def known(self) -> Known:
        return self.inner.known()

    @property
    def own_interval(self) -> str | None:
        # The AUC's asks only for the classes' weights. The others read what `inner` is made from.
        return "auc" if self.inner.own_interval == "auc" else None

    def class_weights(self) -> list[FloatArray]:
        return self.inner.class_weights()

    @property
    def can_pad(self) -> bool:
        return self.inner.can_pad

    def padded(self, weight: float) -> tuple[Padded, Padded]:
        """The unseen row is one that was followed for longest, and so stands in for most."""
        heaviest, own, before = float(self.assumed.max()), self.scatter(), self.inner.scatter()
        low, high = (
            Padded(end.value, own + heaviest * max(end.scatter - before, 0))
            for end in self.inner.padded(weight * heaviest)
        )
        return low, high
