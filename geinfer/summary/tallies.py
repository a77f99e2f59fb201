"""The recommended interval of a mean from counts alone, which spares a curve a sort per point."""

import math
from collections.abc import Sequence

import numpy as np

from geinfer.arrays import AnyArray
from geinfer.data.observations import Observations
from geinfer.records.interval import Interval
from geinfer.records.results import Quantity
from geinfer.stats.intervals.recommended import BETA_METHOD, CLOPPER_PEARSON, beta_ends

# `beta_ends` takes a standard error of 0 to be unknown.
_LEAST_ERROR = 1e-100


def can_be_tallied(data: Observations) -> bool:
    """Whether the rows are independent, equal and uncensored, so that counts say all."""
    design = (data.weight, data.group, data.time, data.strata, data.follow_up)
    return all(role is None for role in design)


def tallied_mean(
    values: Sequence[float] | AnyArray,
    counts: Sequence[float] | AnyArray,
    bounds: tuple[float, float],
    confidence_level: float,
) -> Quantity:
    """The mean of such rows, `counts` of which have each of the `values`."""
    if not (n := float(np.sum(counts))):
        return Quantity(point=None)
    floor, span = bounds[0], bounds[1] - bounds[0]
    point = float(np.clip(np.average(values, weights=counts), *bounds))
    variance = np.average(np.square(np.subtract(values, point)), weights=counts)
    error = max(math.sqrt(variance / n) / span, _LEAST_ERROR)
    ends = beta_ends((point - floor) / span, error, n, (1 - confidence_level) / 2)
    low, high = (float(np.clip(floor + span * end, *bounds)) for end in ends)
    interval = Interval(
        low=min(low, point),
        high=max(high, point),
        confidence_level=confidence_level,
        method=CLOPPER_PEARSON if bounds == (0, 1) else BETA_METHOD,
    )
    return Quantity(point=point, interval=interval)
