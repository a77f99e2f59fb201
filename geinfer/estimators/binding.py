"""Binding a metric to rows and a design, with groups or strata counted as the options say."""

from dataclasses import replace

import numpy as np

from geinfer.data.observations import Observations
from geinfer.errors import InputError, NotEstimableError
from geinfer.options import AverageOver
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.base import Metric, weights_of
from geinfer.stats.metrics.combination import Combination, Term
from geinfer.stats.metrics.statistic import Statistic


def bind(metric: Metric, data: Observations, average_over: AverageOver = "rows") -> Statistic:
    """The statistic to estimate, with its rows in the order of `data`."""
    metric = metric.settled(data)
    if data.weight is not None and not data.weight.any():
        raise NotEstimableError("Every row has a weight of zero.")
    if average_over == "groups":
        return metric.bind(_with_equal_groups(data))
    if average_over == "strata":
        return _mean_over_strata(metric, data)
    return metric.bind(data)


def sample_of(statistic: Statistic, data: Observations, seed: int) -> Sample:
    """A statistic of these rows, under their design."""
    return Sample.of(statistic, group=data.group, time=data.time, strata=data.strata, seed=seed)


def _with_equal_groups(data: Observations) -> Observations:
    if data.group is None:
        raise InputError("average_over='groups' needs group=, to say what the groups are.")
    weights = weights_of(data)
    totals = np.bincount(data.group, weights)[data.group]
    return replace(data, weight=np.divide(weights, totals, out=np.zeros(data.n), where=totals > 0))


def _mean_over_strata(metric: Metric, data: Observations) -> Combination:
    if data.strata is None:
        raise InputError("average_over='strata' needs strata=, to say what the strata are.")
    edges = np.cumsum(np.bincount(data.strata))[:-1]
    parts = np.split(np.argsort(data.strata, kind="stable"), edges)
    terms = []
    for rows in parts:
        try:
            terms.append(Term(1 / len(parts), bind(metric, data.take(rows)), rows))
        except NotEstimableError as error:
            raise NotEstimableError(
                f"In the stratum of row {rows[0]}: {error} Pool the strata with "
                "average_over='rows' instead."
            ) from error
    return Combination(terms, weights_of(data), terms[0].statistic.bounds)
