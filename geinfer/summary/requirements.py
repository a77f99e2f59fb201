"""Judging requirements by one-sided confidence bounds, and by what the audit found."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from geinfer.arrays import BoolArray, IntArray
from geinfer.errors import InputError, NotEstimableError
from geinfer.estimators.independence import flagged_rows
from geinfer.notes import Fact, Note
from geinfer.options import Options
from geinfer.planning.sample_size import rows_to_settle
from geinfer.records.audit import Audit, design_effect_of_copies, verdict_line
from geinfer.records.estimate import GEEstimate
from geinfer.records.requirements import (
    Judgement,
    Limit,
    Requirement,
    Scope,
    gravest,
)
from geinfer.records.results import CutOff, beside_the_leak, leakage_status, suspicions
from geinfer.stats.intervals.inference import Inference
from geinfer.stats.intervals.recommended import CAUTIOUS
from geinfer.summary.gaps import gap_measures
from geinfer.summary.measures import (
    Estimable,
    Evidence,
    Measure,
    Sliceable,
    Slicer,
    as_quantity,
    simultaneous,
)
from geinfer.wording import counted, plain_number

_FEWEST_UNITS = 10
_SMALLEST_TAIL = 1e-15
_COPIES = (
    "Test rows copy one another, and the bound passes only by counting each as new evidence. Keep "
    "one row of each, or give the copies one value of group=."
)


@dataclass(frozen=True)
class UnseenLoss(Fact):
    """The bound on an unbounded metric passes, but would not survive one very large loss."""

    limit: Limit
    end: float | None

    def __str__(self) -> str:
        reached = "past the limit" if self.end is None else f"to {plain_number(self.end)}"
        sizing = (
            " On a test set it may also help to say how large a loss can be, with the labels in "
            "train=, or with bounds= for your own values."
        )
        return (
            f"{self.limit.quantity} is unbounded, and one very large loss that these rows happened "
            f"to miss would take its bound {reached}. More rows would settle it."
        ) + sizing * (self.limit.subject == "value")


@dataclass(frozen=True, kw_only=True)
class Judge:
    """Everything that a requirement is judged on."""

    measures: Mapping[str, Measure]
    estimates: Mapping[str, GEEstimate]
    differences: Mapping[str, Sliceable]
    """Each metric less the baseline model's."""
    unavailable: Mapping[str, str]
    cut_off: CutOff | None
    slicer: Slicer
    audit: Audit
    repeats: Audit
    """The search for copies within the test set."""
    invalid: bool

    def requirement(self, text: str, limit: Limit | None) -> Requirement:
        """How one requirement fares. `limit` is None for one about leakage."""
        if limit is None:
            status = leakage_status(text, self.audit, self.invalid)
            unsettled = status == "inconclusive"
            reason = verdict_line(beside_the_leak(self.audit)).text if unsettled else None
            return Requirement(text=text, status=status, reason=reason)
        checks = [
            replace(check, side=side)
            for side, one_sided in enumerate(limit.sides)
            for check in self._checks(text, one_sided)
        ]
        if self.invalid:
            checks = [replace(c, status="invalid", reason=None, rows_needed=None) for c in checks]
        elif suspected := suspicions(self.audit):
            checks = [_under_suspicion(check, suspected) for check in checks]
        status = gravest(check.status for check in checks) or "inconclusive"
        reason = _at_the_cut_off(limit, self.cut_off)
        return Requirement(
            text=text, status=status, limit=limit, checks=tuple(checks), reason=reason
        )

    def _checks(self, text: str, limit: Limit) -> Iterator[Judgement]:
        """A one-sided limit on each set of rows, with and without any that are flagged."""
        measures = self.differences if limit.subject == "difference" else self.measures
        if limit.metric not in measures:
            reason = self.unavailable.get(limit.metric) or self.unavailable[limit.quantity]
            yield _undecidable(next(iter(self.estimates.values())).n, reason)
            return
        _refuse_vacuous(text, limit, self.estimates[limit.metric])
        measure = measures[limit.metric]
        scopes: dict[Scope, BoolArray] = {"all": np.ones(measure.rows.observations.n, np.bool_)}
        if self.audit.status == "leak" and not self.invalid:
            scopes["unflagged"] = ~flagged_rows(self.audit, measure.rows)
        sets = list(self._sets(limit, measure))
        n_parts = sum(by is not None for by, *_ in sets)
        for scope, kept in scopes.items():
            for by, value, estimable, positions in sets:
                rows = positions[kept[positions]]
                # "Met" needs every check to pass, so it needs no correction. One failure among
                # many slices makes "not met", so that does.
                failing = simultaneous(measure.options, 1 if by is None else n_parts)
                copies = design_effect_of_copies(self.repeats, len(rows))
                check = judge(limit, estimable, rows, failing, copies)
                yield replace(check, scope=scope, by=by, slice=value)

    def _sets(
        self, limit: Limit, measure: Sliceable
    ) -> Iterator[tuple[str | None, str | None, Estimable, IntArray]]:
        """The column, the slice, the quantity and the rows of each check."""
        everything = np.arange(measure.rows.observations.n)
        if limit.subject == "gap":
            for by, gap in gap_measures(self.measures[limit.metric], self.slicer).items():
                yield by, None, gap, everything
            return
        yield None, None, measure, everything
        if limit.every_slice and not self.invalid:
            sliced = self.slicer.measures(measure)
            parts = self.slicer.parts(measure.rows) | self.slicer.emptied(measure.rows)
            for (by, value), rows in parts.items():
                yield by, value, sliced[by], rows


def _at_the_cut_off(limit: Limit, cut_off: CutOff | None) -> str | None:
    if cut_off is None or limit.metric not in cut_off.metrics:
        return None
    if cut_off.chosen:
        return f"Judged at the threshold of {cut_off.value:.10g}."
    return (
        f"Judged at a cut-off of {cut_off.value:g}, since no threshold was given. It says nothing "
        "of a model that is used at another."
    )


def judge(
    limit: Limit,
    measure: Estimable,
    rows: IntArray,
    failing: Options,
    copies: float,
    *,
    plan: bool = True,
) -> Judgement:
    """The limit on these rows.

    `failing` holds the level at which it may be called not met, `copies` is the design effect of
    copies among the rows, and `plan` asks how many rows would settle an inconclusive check.
    """
    try:
        evidence = measure.on(rows)
    except NotEstimableError as error:
        return _undecidable(len(rows), str(error))
    upper, options = limit.is_ceiling, measure.options
    inference, bound = _one_sided(evidence, options, upper=upper)
    opposite = _one_sided(evidence, failing, upper=not upper)[1]
    if math.isinf(evidence.bounds[upper]):
        # A sample that lacks the rare, large losses looks both good and certain.
        options = replace(options, interval_method=CAUTIOUS.name)
    objection = _objection(limit, evidence, options, inference, bound)
    if copies > 1 and opposite is not None:
        opposite = _despite_copies(evidence, failing, copies, upper=not upper)
    if copies > 1 and limit.status(bound, None, trusted=objection is None) == "met":
        end = _despite_copies(evidence, options, copies, upper=upper)
        objection = _COPIES if end is None or not limit.allows(end) else None
    status = limit.status(bound, opposite, trusted=objection is None)
    unsettled = status == "inconclusive"
    # More rows answer an unseen loss. After any other objection, no plan can be trusted.
    plan = plan and unsettled and (objection is None or isinstance(objection, UnseenLoss))
    pilot = (
        evidence.pilot(options if limit.allows(inference.point) else measure.options)
        if plan
        else None
    )
    return Judgement(
        scope="all",
        by=None,
        slice=None,
        n=len(rows),
        point=inference.point,
        bound=bound,
        opposite_bound=opposite,
        trusted=objection is None,
        status=status,
        reason=str(objection) if unsettled and objection is not None else None,
        rows_needed=None if pilot is None else rows_to_settle(pilot, limit.threshold),
    )


def _objection(
    limit: Limit, evidence: Evidence, options: Options, inference: Inference, bound: float | None
) -> Note | None:
    """Why the bound can't be relied on to show that the limit is met, if it can't."""
    upper = limit.is_ceiling
    if bound is None:
        return as_quantity(inference).note or "No confidence bound can be computed from these rows."
    if math.isfinite(evidence.bounds[upper]):
        return None
    if evidence.units[0] < _FEWEST_UNITS:
        return f"{counted(*evidence.units)} can't show how large the losses may get."
    if not limit.allows(bound):
        return None
    end = _one_sided(evidence, options, upper=upper)[1]
    return None if end is not None and limit.allows(end) else UnseenLoss(limit, end)


def _one_sided(
    evidence: Evidence, options: Options, *, upper: bool
) -> tuple[Inference, float | None]:
    found = evidence.infer(replace(options, alternative="less" if upper else "greater"))
    if found.interval is None:
        return found, None
    end = found.interval.high if upper else found.interval.low
    return found, end if math.isfinite(end) else None


def _despite_copies(
    evidence: Evidence, options: Options, copies: float, *, upper: bool
) -> float | None:
    """Counting every row k times raises a tail probability to about the power k."""
    tail = (1 - options.confidence_level) ** copies
    if tail < _SMALLEST_TAIL:
        return None
    return _one_sided(evidence, replace(options, confidence_level=1 - tail), upper=upper)[1]


def _undecidable(n: int, reason: str) -> Judgement:
    """The check of a metric that is undefined on its rows."""
    nothing: dict[str, Any] = dict.fromkeys(("by", "slice", "point", "bound", "opposite_bound"))
    return Judgement(
        scope="all", n=n, trusted=False, status="inconclusive", reason=reason, **nothing
    )


def _refuse_vacuous(text: str, limit: Limit, estimate: GEEstimate) -> None:
    """A threshold outside the metric's range is a slip, such as 4 for 4%."""
    low, high = estimate.bounds
    if limit.subject != "value":
        low, high = 0 if limit.subject == "gap" else low - high, high - low
    if not low <= limit.threshold <= high:
        hint = f" For a percentage, write {limit.threshold:g}%." if high == 1 else ""
        raise InputError(
            f"The requirement {text!r} sets a limit outside the range of {limit.quantity}, "
            f"which is {low:g} to {high:g}.{hint}"
        )


def _under_suspicion(check: Judgement, suspected: list[str]) -> Judgement:
    """A leak flatters a model, so a failure stands; but no bound shows that the limit is met."""
    if check.status == "not_met":
        return check
    flags = " ".join(f"--accept {name}" for name in suspected)
    reason = (
        "The audit suspects a leak, and more rows won't settle that. Remove its cause or, if it "
        f"proves harmless, pass accept={suspected!r} ({flags})."
    )
    return replace(check, trusted=False, status="inconclusive", reason=reason, rows_needed=None)
