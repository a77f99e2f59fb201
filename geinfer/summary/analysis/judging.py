"""Judging a limit by one-sided confidence bounds."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from geinfer.arrays import BoolArray, IntArray
from geinfer.errors import InputError, NotEstimableError
from geinfer.estimators.risk import estimate_risk
from geinfer.options import Options
from geinfer.planning.sample_size import rows_to_settle
from geinfer.records.audit import Audit, design_effect_of_copies
from geinfer.records.estimate import GEEstimate
from geinfer.records.requirements import Judgement, Limit, Scope, stricter_level
from geinfer.stats.intervals.cautions import HEAVY_TAIL
from geinfer.stats.intervals.hall import CAUTIOUS
from geinfer.stats.intervals.inference import Inference
from geinfer.stats.intervals.sample import Sample
from geinfer.summary.analysis.measuring import Measure, as_quantity
from geinfer.summary.analysis.slicing import Parts, simultaneous
from geinfer.wording import counted, percent, plain_number

_FEWEST_UNITS = 10
_THIN_MARGIN = "The margin is too thin."
_COPIES = (
    "Test rows copy one another, and the bound passes only by counting each as new evidence. Keep "
    "one row of each, or give the copies one value of group=."
)
_SMALLEST_TAIL = 1e-15


def refuse_vacuous(text: str, limit: Limit, estimate: GEEstimate) -> None:
    """A threshold outside the metric's range is a slip, such as 4 for 4%."""
    low, high = estimate.bounds
    if not low <= limit.threshold <= high:
        hint = f" For a percentage, write {limit.threshold:g}%." if high == 1 else ""
        raise InputError(
            f"The requirement {text!r} has a threshold outside the range of {limit.metric}, which "
            f"is {low:g} to {high:g}.{hint}"
        )


def checks_of(
    limit: Limit, measure: Measure, parts: Parts, flagged: BoolArray | None, audit: Audit
) -> Iterator[Judgement]:
    """The limit on all rows and, as it applies, on each slice and without the flagged rows."""
    sets: list[tuple[tuple[str | None, str | None], IntArray]]
    sets = [
        ((None, None), np.arange(measure.data.n)),
        *(parts.items() if limit.every_slice else ()),
    ]
    scopes: tuple[Scope, ...] = ("all",) if flagged is None else ("all", "unflagged")
    for scope in scopes:
        for (by, value), rows in sets:
            if scope == "unflagged" and flagged is not None:
                rows = rows[~flagged[rows]]
            # "Met" needs every check to pass, so it needs no correction. One failure among many
            # slices makes "not met", so that does.
            failing = simultaneous(measure.options, len(parts) if by else 1)
            check = judge(limit, measure, rows, failing, design_effect_of_copies(audit, len(rows)))
            needed = _rows_needed(limit, measure, rows, check)
            yield replace(check, scope=scope, by=by, slice=value, rows_needed=needed)


def undecidable(n: int, reason: str) -> Judgement:
    """The check of a metric that is undefined on its rows."""
    nothing = dict.fromkeys(("by", "slice", "point", "bound", "opposite_bound"))
    return Judgement(
        scope="all", n=n, trusted=False, status="inconclusive", reason=reason, **nothing
    )


def judge(
    limit: Limit, measure: Measure, rows: IntArray, failing: Options, copies: float
) -> Judgement:
    """The limit on these rows. `failing` holds the level at which it may be called not met.

    `copies` is the design effect of copies among the rows.
    """
    try:
        sample = measure.sample(None if len(rows) == measure.data.n else rows)
    except NotEstimableError as error:
        return undecidable(len(rows), str(error))
    upper = limit.is_ceiling
    inference, bound = _one_sided(measure, sample, measure.options, upper=upper)
    against, opposite = _one_sided(measure, sample, failing, upper=not upper)
    if _heavy_tail(sample, against, upper=not upper):
        opposite = None
    doubt = _doubt(limit, measure, sample, inference, bound)
    if copies > 1 and opposite is not None:
        opposite = _despite_copies(measure, sample, failing, copies, upper=not upper)
    if copies > 1 and limit.status(bound, None, trusted=doubt is None) == "met":
        end = _despite_copies(measure, sample, measure.options, copies, upper=upper)
        doubt = _COPIES if end is None or not limit.allows(end) else None
    status = limit.status(bound, opposite, trusted=doubt is None)
    return Judgement(
        scope="all",
        by=None,
        slice=None,
        n=len(rows),
        point=sample.point,
        bound=bound,
        opposite_bound=opposite,
        trusted=doubt is None,
        status=status,
        reason=doubt if status == "inconclusive" else None,
    )


def _rows_needed(limit: Limit, measure: Measure, rows: IntArray, check: Judgement) -> int | None:
    """None where the estimate is no ground for a plan, or the plan is not for this bound."""
    if check.status != "inconclusive" or check.point in (None, limit.threshold):
        return None
    if not (check.trusted or _THIN_MARGIN in (check.reason or "")):
        return None
    if measure.options.interval_method != "auto":
        return None
    pilot = estimate_risk(
        measure.metric, measure.data.take(rows), replace(measure.options, n_resamples=0)
    )
    if limit.allows(pilot.point) and math.isinf(pilot.bounds[limit.is_ceiling]):
        pilot = replace(pilot, confidence_level=stricter_level(pilot.confidence_level))
    return rows_to_settle(pilot, limit.threshold)


def _one_sided(
    measure: Measure, sample: Sample, options: Options, *, upper: bool
) -> tuple[Inference, float | None]:
    found = measure.infer(sample, replace(options, alternative="less" if upper else "greater"))
    if found.interval is None:
        return found, None
    end = found.interval.high if upper else found.interval.low
    return found, end if math.isfinite(end) else None


def _despite_copies(
    measure: Measure, sample: Sample, options: Options, copies: float, *, upper: bool
) -> float | None:
    """Counting every row k times raises a tail probability to about the power k."""
    tail = (1 - options.confidence_level) ** copies
    if tail < _SMALLEST_TAIL:
        return None
    return _one_sided(measure, sample, replace(options, confidence_level=1 - tail), upper=upper)[1]


def _heavy_tail(sample: Sample, inference: Inference, *, upper: bool) -> str | None:
    """The caution on a heavy tail, if the tail is on this side."""
    note = next((note for note in inference.notes if note.startswith(HEAVY_TAIL)), None)
    return note if note and (sample.spread.skew > 0) == upper else None


def _doubt(
    limit: Limit, measure: Measure, sample: Sample, inference: Inference, bound: float | None
) -> str | None:
    """Why the bound can't be relied on to show that the limit is met, if it can't."""
    upper, options = limit.is_ceiling, measure.options
    if bound is None:
        return as_quantity(inference).note or "The data gives no bound."
    if math.isfinite(sample.statistic.bounds[upper]):
        return None
    if (units := int(np.count_nonzero(sample.leverage))) < _FEWEST_UNITS:
        unit = {"iid": "row", "clustered": "group", "serial": "time"}[sample.design.name]
        return f"{counted(units, unit)} can't show how large the losses may get."
    heavy = _heavy_tail(sample, inference, upper=upper)
    if not limit.allows(bound) or (heavy and not CAUTIOUS.suits(sample)):
        return heavy
    level = stricter_level(options.confidence_level)
    method = CAUTIOUS.name if heavy else options.interval_method
    stricter = replace(options, confidence_level=level, interval_method=method)
    end = _one_sided(measure, sample, stricter, upper=upper)[1]
    if end is not None and limit.allows(end):
        return None
    reached = "" if end is None else f", where it is {plain_number(end)}"
    if heavy:
        return (
            f"{HEAVY_TAIL} a few rows hold much of the loss, so the bound must also pass at "
            f"{percent(level)} with one more extreme row added{reached}. Add test rows, or "
            "require a bounded loss."
        )
    return (
        f"{_THIN_MARGIN} {limit.metric} is unbounded and rare, large losses are easily missed, so "
        f"its bound must also pass at {percent(level)}{reached}."
    )
