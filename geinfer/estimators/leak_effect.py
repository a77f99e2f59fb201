"""How much the rows that an audit flagged flatter an estimate."""

from dataclasses import replace

import numpy as np

from geinfer.arrays import BoolArray
from geinfer.data.observations import Observations
from geinfer.errors import NotEstimableError
from geinfer.estimators.risk import bind, estimate_risk, sample_of
from geinfer.notes import Note, in_words
from geinfer.options import Options
from geinfer.records.audit import not_checked
from geinfer.records.estimate import GEEstimate, LeakEffect
from geinfer.records.interval import Interval
from geinfer.stats.intervals.inference import Attempts
from geinfer.stats.intervals.method import Ends, Level
from geinfer.stats.intervals.recommended import recommended_ends
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.statistic import difference
from geinfer.wording import counted

_FEW_ROWS_LEFT = 100
_SMALL_SHARE_LEFT = 0.5
_CAVEAT = (
    "This is a sensitivity analysis, not a repair: the unflagged rows may differ from the rest in "
    "other ways, and may hold leaks that no check can see."
)


def leak_effect(
    metric: Metric, data: Observations, flagged: BoolArray, options: Options
) -> LeakEffect | None:
    """The estimate on flagged and on unflagged rows; None where no row is flagged."""
    if not flagged.any():
        return None
    metric = metric.settled(data)
    notes: list[Note] = [_CAVEAT]
    options = replace(options, n_resamples=0)

    def part(name: str, rows: BoolArray) -> GEEstimate | None:
        audit = not_checked(f"These are the {name} rows of an audited test set.")
        try:
            return estimate_risk(metric, data.take(rows), options, audit) if rows.any() else None
        except NotEstimableError as error:
            notes.append(f"On the {name} rows: {error}")
            return None

    on_flagged, on_unflagged = part("flagged", flagged), part("unflagged", ~flagged)
    left = int((~flagged).sum())
    if left < _FEW_ROWS_LEFT or left < _SMALL_SHARE_LEFT * data.n:
        notes.append(
            f"Only {left:,} of {counted(data.n, 'row')} are unflagged. Split the data again with "
            "geinfer.split and refit the model rather than rely on them."
        )
    optimism, interval = None, None
    if metric.higher_is_better is None:
        remedy = ": give higher_is_better=."
        if metric.built_in:
            remedy = f", and {metric.name} has no direction: compare the two estimates."
        notes.append(
            f"How much the leak flatters the result depends on which way is better{remedy}"
        )
    elif on_unflagged is not None:
        optimism, interval, reasons = _optimism(metric, data, flagged, options)
        notes += reasons
    return LeakEffect(
        flagged=on_flagged,
        unflagged=on_unflagged,
        optimism=optimism,
        interval=interval,
        notes=in_words(notes),
    )


def _optimism(
    metric: Metric, data: Observations, flagged: BoolArray, options: Options
) -> tuple[float, Interval | None, list[Note]]:
    whole = bind(metric, data, options.average_over)
    rest = bind(metric, data.take(~flagged), options.average_over)
    gap = sample_of(difference(whole, rest, np.flatnonzero(~flagged)), data, options.seed)
    whole_is_simple = gap.simple and data.weight is None and data.strata is None
    whole_is_simple &= data.proxy is None
    sign = 1 if metric.higher_is_better else -1

    def ends(level: Level) -> Ends:
        low, high, method = recommended_ends(gap, level)
        if metric.per_row and whole.can_pad and whole_is_simple:
            # The parts' own intervals stay honest where one has few rows or no errors.
            wide_low, wide_high = _from_parts(metric, data, flagged, options, level)
            low, high = min(low, wide_low), max(high, wide_high)
            method = "union of t and MOVER"
        return Ends(min(sign * low, sign * high), max(sign * low, sign * high), method)

    attempts = Attempts(gap.statistic.bounds, replace(options, alternative="two-sided"))
    interval = attempts.interval("optimism", ends)
    return sign * gap.point + 0.0, interval, attempts.notes()


def _from_parts(
    metric: Metric, data: Observations, flagged: BoolArray, options: Options, level: Level
) -> tuple[float, float]:
    """The flagged share times the gap between the parts, by Zou and Donner's MOVER."""
    reaches = []
    for rows in (flagged, ~flagged):
        part = data.take(rows)
        sample = sample_of(bind(metric, part), part, options.seed)
        low, high, _ = recommended_ends(sample, level)
        reaches.append((sample.point, sample.point - low, high - sample.point))
    (first, first_down, first_up), (second, second_down, second_up) = reaches
    share = float(flagged.mean())
    return (
        share * (first - second - float(np.hypot(first_down, second_up))),
        share * (first - second + float(np.hypot(first_up, second_down))),
    )
