"""Notes on when not to trust an interval, and what to do about it."""

import math
from collections.abc import Iterator

from geinfer.arrays import FloatArray
from geinfer.stats.designs.base import Spread
from geinfer.stats.designs.serial import autocorrelation
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.means import Mean
from geinfer.stats.metrics.ranks import Ranking
from geinfer.stats.metrics.weights import WeightTotals
from geinfer.wording import counted

HEAVY_TAIL = "Heavy tail:"
"""How the note begins that says an unbounded loss's upper bound can't be trusted."""

_FEW_GROUPS = 30
_FEW_EVENTS = 10
_FEW_ROWS = 50
_FEW_STRETCHES = 10
LARGE_SKEW = 0.17
_LARGE_TAIL_SHARE = 0.3
_PERSISTENT = 0.85


def cautions(sample: Sample, spread: Spread | None) -> Iterator[str]:
    """Every caution that applies. `spread` is None where the sample has none."""
    yield from _few_events(sample)
    if spread is None:
        return
    if sample.design.name == "clustered":
        yield from _few_groups(sample, spread)
    if sample.design.name == "serial":
        yield from _short_series(sample, spread)
    if sample.design.name == "iid":
        yield from _uneven_weights(sample.statistic.weight_totals)
    if not sample.statistic.can_pad:
        yield from _heavy_tail(sample, spread)


def order_caution(influence: FloatArray) -> Iterator[str]:
    """A caution for rows taken as independent whose losses, in the order given, are not."""
    return neighbour_caution(autocorrelation(influence), len(influence))


def neighbour_caution(correlation: float, n: int) -> Iterator[str]:
    """`order_caution`, from the correlation between neighbours among `n` rows."""
    if n >= _FEW_ROWS and correlation > max(0.1, 4 / math.sqrt(n)):
        yield (
            f"Neighbouring rows have correlated losses (lag-1 correlation {correlation:.2f}). If "
            "the rows are in time order or come in groups, the intervals are too narrow: give "
            "time= or group=. If they are merely sorted, ignore this."
        )


def _few_events(sample: Sample) -> Iterator[str]:
    statistic = sample.statistic
    used = statistic.weight_totals.used
    if isinstance(statistic, Ranking):
        ones, what = statistic.class_totals()[0].used, "in the smaller class"
    elif isinstance(statistic, Mean) and statistic.binary:
        ones, what = statistic.n_ones(), "with the rarer outcome"
    else:
        return
    if (fewest := min(ones, used - ones)) < _FEW_EVENTS:
        yield (
            f"Few events: {counted(fewest, 'row')} {what}, of {used:,}. The CLT and "
            "bootstrap intervals are unreliable here; quote the recommended one, or add test rows."
        )
        if fewest and sample.design.name == "clustered":
            yield (
                "So few events can't show whether some groups have many at once. If they do, every "
                "interval is too narrow; add groups."
            )


def _few_groups(sample: Sample, spread: Spread) -> Iterator[str]:
    groups = sample.design.n_units
    if groups <= _FEW_GROUPS or spread.robust_df < _FEW_GROUPS / 2:
        yield (
            f"Few groups: {groups:,}, worth {spread.robust_df:.1f} degrees of freedom. The "
            "interval allows for that, but can still be too narrow if the groups' losses are "
            "skewed. More groups will help; more rows from the same groups won't."
        )


def _short_series(sample: Sample, spread: Spread) -> Iterator[str]:
    if not sample.statistic.has_influence:
        return
    correlation = autocorrelation(sample.influence - sample.influence.mean())
    stretches = sample.design.n_units * (1 - correlation) / (1 + abs(correlation))
    if correlation > _PERSISTENT or stretches < _FEW_STRETCHES * 2:
        yield (
            f"Losses are correlated in time (lag-1 correlation {correlation:.2f}), and the "
            f"{sample.design.n_units:,} times are worth about {max(stretches, 1):,.0f} independent "
            "ones. The interval may be too narrow, and assumes no drift; test over a longer period."
        )


def _uneven_weights(weights: WeightTotals) -> Iterator[str]:
    rows, effective = weights.used, weights.effective
    if effective < min(_FEW_ROWS, rows / 2):
        yield (
            f"A few rows carry most of the weight: the {rows:,} rows are worth {effective:.0f} "
            "equal ones. The interval may be too narrow; sample more of the heavily weighted rows."
        )


def _heavy_tail(sample: Sample, spread: Spread) -> Iterator[str]:
    statistic = sample.statistic
    advice = "Add test rows, use a loss with known bounds, or ask for interval_method='cautious'."
    share = statistic.worst_share() if isinstance(statistic, Mean) else None
    if share is not None and share > _LARGE_TAIL_SHARE and statistic.n >= _FEW_ROWS:
        yield (
            f"{HEAVY_TAIL} the largest {counted(math.ceil(statistic.n / 100), 'value')} of "
            f"{statistic.n:,} hold {share:.0%} of the total. Larger ones may not have been seen "
            f"yet, so the true value may lie beyond the interval. {advice}"
        )
    elif abs(spread.skew) > LARGE_SKEW:
        yield (
            f"{HEAVY_TAIL} a few rows account for most of the uncertainty, so the true value may "
            f"lie beyond the interval. {advice}"
        )
    elif (used := statistic.weight_totals.used) < _FEW_ROWS and spread.variance > 0:
        yield (
            f"Few rows: {used} can easily miss rare, large losses, and then the interval is "
            f"too optimistic. {advice}"
        )
