"""The interval of a bounded statistic that a proxy corrects.

The proxy's errors are seen only on the labelled rows, and may be rare. So the pseudo-unit is a
labelled one that the proxy gets as wrong as it can, in the Bayesian bootstrap of `pseudo_group`.
Where the proxy has no weight, that is the interval of the labels alone.
"""

import math

import numpy as np

from geinfer.arrays import dot
from geinfer.stats.designs.base import effective_count
from geinfer.stats.intervals.method import Ends, Level
from geinfer.stats.intervals.pseudo_group import GroupMeans, upper_end
from geinfer.stats.intervals.sample import BaseSample, Influences, IntervalMethod

_NO_ROOM = 1e-12


def _ends(sample: BaseSample, level: Level) -> Ends:
    spread, design = sample.spread, sample.design.name
    (units,) = sample.unit_influences().gather("Variance")
    effect = 1.0
    if design in ("serial", "crossed"):
        # As in Korn and Graubard's interval, so many units count as one.
        effect = effective_count(units.leverage) / spread.sure_units
        if spread.robust_variance:
            effect = max(spread.robust_variance / dot(units.influence, units.influence), 1)
            effect *= (level.quantile(spread.robust_df) / level.quantile()) ** 2
    ends = _with_a_misjudged_unit(sample, units, max(effect, 1), level)
    if design == "crossed":
        (groups,) = sample.groups().gather("Variance")
        ends = ends.holding(_with_a_misjudged_unit(sample, groups, 1, level))
    return ends


def _with_a_misjudged_unit(
    sample: BaseSample, units: Influences, effect: float, level: Level
) -> Ends:
    statistic, labelled = sample.statistic, units.leverage > 0
    influence, shares = (each[labelled] for each in units)
    deviations = influence / shares - influence.sum() / shares.sum()
    count = effective_count(shares)
    # Units with no label only add the noise of the proxy's own figure.
    others = units.influence[~labelled]
    noise = level.quantile() * math.sqrt(effect * dot(others, others))

    def reach(side: int, padded: float) -> float:
        room = side * (padded - sample.point) * (count + 1)
        if room <= _NO_ROOM * (statistic.bounds[1] - statistic.bounds[0]):
            return noise
        means, each, counts = GroupMeans.of(side * deviations / room, shares)
        return float(np.hypot(room * upper_end(means, each, level.tail, counts / effect), noise))

    grouped, weights = sample.design.name in ("clustered", "crossed"), statistic.weight_totals
    lowest, highest = statistic.padded(weights.total / (count if grouped else weights.effective))
    return Ends(
        sample.point - reach(-1, lowest.value),
        sample.point + reach(1, highest.value),
        f"Bayesian bootstrap with a misjudged {'group' if grouped else 'row'}",
    )


PROXY: IntervalMethod = IntervalMethod(
    "proxy",
    "a bounded metric under proxy=",
    lambda sample: sample.statistic.own_interval == "proxy" and sample.statistic.can_pad,
    _ends,
)
