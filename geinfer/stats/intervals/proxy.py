"""The interval of a bounded statistic that a proxy corrects.

The proxy's errors are seen only on the labelled rows, and may be rare. So the pseudo-unit is a
labelled one that the proxy gets as wrong as it can, in the Bayesian bootstrap of `pseudo_group`.
Where the proxy has no weight, that is the interval of the labels alone.
"""

import math
from typing import cast

import numpy as np

from geinfer.arrays import FloatArray, dot
from geinfer.stats.designs.base import effective_count
from geinfer.stats.intervals.method import Ends, Level
from geinfer.stats.intervals.pseudo_group import GroupMeans, upper_end
from geinfer.stats.intervals.sample import BaseSample, Influences, IntervalMethod
from geinfer.stats.metrics.statistic import Statistic

_NO_ROOM = 1e-12


def _ends(sample: BaseSample, level: Level) -> Ends:
    design, weights = sample.design.name, sample.statistic.weight_totals
    (units,) = sample.unit_influences().gather("Variance")
    effect = _design_effect(sample, units, level) if design in ("serial", "crossed") else 1
    if design not in ("clustered", "crossed"):
        moves = _moves(sample, weights.effective)
        return _with_a_misjudged("row", sample, units, moves, effect, level)
    moves = _moves(sample, _labelled_count(units))
    ends = _with_a_misjudged("group", sample, units, moves, effect, level)
    if design == "crossed":
        (groups,) = sample.groups().gather("Variance")
        moves = _moves(sample, _labelled_count(groups))
        ends = ends.holding(_with_a_misjudged("group", sample, groups, moves, 1, level))
    return ends


def _ends_by_rows(sample: BaseSample, level: Level) -> Ends:
    """For a difference in groups, whose rows count at their effective number, as in Tango's."""
    statistic = cast(Statistic, sample.statistic)
    leverage = statistic.leverage()
    rows = Influences(statistic.influence(), leverage / leverage.sum())
    effect = _design_effect(sample, rows, level)
    (groups,) = sample.groups().gather("Variance")
    # The pseudo-unit stands for `effect` rows, of which a misjudged group may be several.
    moves = np.maximum(
        _moves(sample, statistic.weight_totals.effective),
        _moves(sample, _labelled_count(groups)) / effect,
    )
    return _with_a_misjudged("row", sample, rows, moves, effect, level)


def _design_effect(sample: BaseSample, units: Influences, level: Level) -> float:
    """How many units count as one, as in Korn and Graubard's interval."""
    spread = sample.spread
    if not spread.robust_variance:
        return max(effective_count(units.leverage) / spread.sure_units, 1)
    effect = max(spread.robust_variance / dot(units.influence, units.influence), 1)
    return effect * level.widening(spread.robust_df) ** 2


def _labelled_count(units: Influences) -> float:
    return effective_count(units.leverage[units.leverage > 0])


def _moves(sample: BaseSample, count: float) -> FloatArray:
    """How far down and up one misjudged unit would move an estimate from so many."""
    lowest, highest = sample.statistic.padded(sample.statistic.weight_totals.total / count)
    return np.array([sample.point - lowest.value, highest.value - sample.point])


def _with_a_misjudged(
    unit: str, sample: BaseSample, units: Influences, moves: FloatArray, effect: float, level: Level
) -> Ends:
    statistic, labelled = sample.statistic, units.leverage > 0
    influence, shares = (each[labelled] for each in units)
    deviations = influence / shares - influence.sum() / shares.sum()
    count = effective_count(shares)
    # Units with no label only add the noise of the proxy's own figure.
    others = units.influence[~labelled]
    noise = level.quantile() * math.sqrt(effect * dot(others, others))

    def reach(side: int, move: float) -> float:
        room = move * (count + 1)
        if room <= _NO_ROOM * (statistic.bounds[1] - statistic.bounds[0]):
            return noise
        means, each, counts = GroupMeans.of(side * deviations / room, shares)
        return float(np.hypot(room * upper_end(means, each, level.tail, counts / effect), noise))

    low, high = sample.point - reach(-1, moves[0]), sample.point + reach(1, moves[1])
    return Ends(low, high, f"Bayesian bootstrap with a misjudged {unit}")


PROXY: IntervalMethod = IntervalMethod(
    "proxy",
    "a bounded metric under proxy=",
    lambda sample: sample.statistic.own_interval == "proxy" and sample.statistic.can_pad,
    _ends,
)
PROXY_BY_ROWS: IntervalMethod = IntervalMethod(
    "proxy_by_rows",
    "a bounded difference under proxy= and group=",
    lambda sample: sample.statistic.own_interval == "proxy_by_rows",
    _ends_by_rows,
)
