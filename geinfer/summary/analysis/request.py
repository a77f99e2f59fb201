"""From a checked request to its summary."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from geinfer.data.aligned import Aligned
from geinfer.data.columns import column_list
from geinfer.data.observations import Observations, present
from geinfer.data.sources import Data
from geinfer.data.vectors import listed
from geinfer.errors import InputError
from geinfer.estimators.fixed import Training, estimate_aligned
from geinfer.estimators.independence import check_independence, flagged_rows
from geinfer.leakage.options import AuditOptions
from geinfer.options import AverageOver
from geinfer.records.audit import REPEATS_CHECK, Audit, audit_of, verdict_line
from geinfer.records.estimate import GEEstimate
from geinfer.records.provenance import Provenance
from geinfer.records.requirements import (
    NO_LEAKAGE,
    Judgement,
    Limit,
    Requirement,
    gravest,
    parse_requirement,
)
from geinfer.records.results import (
    Calibration,
    NetBenefit,
    Task,
    beside_the_leak,
    is_invalid,
    leakage_status,
    suspicions,
)
from geinfer.records.summary import RiskSummary
from geinfer.stats.metrics.base import weights_of
from geinfer.stats.metrics.custom import SetMetric
from geinfer.stats.metrics.registry import MetricLike
from geinfer.summary.analysis.baseline import baseline
from geinfer.summary.analysis.calibration import calibration_of
from geinfer.summary.analysis.judging import checks_of, refuse_vacuous, undecidable
from geinfer.summary.analysis.losses import convergence_path, loss_histogram
from geinfer.summary.analysis.measuring import Measure
from geinfer.summary.analysis.net_benefit import decision_curve
from geinfer.summary.analysis.panel import Panel
from geinfer.summary.analysis.slicing import Parts, Slicer, estimate_slices, named_columns
from geinfer.wording import percent


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `summarize`, with its files read."""

    panel: Panel
    train: Training | None
    test: Data | None
    audit_options: AuditOptions
    bootstrap: bool
    record: Callable[[dict[str, Any]], Provenance]
    """Makes the provenance, given the arguments whose form only the data could settle."""
    require: Sequence[str] = ()
    by: Any = None
    metric: Sequence[MetricLike] = ()
    metrics: Sequence[MetricLike] = ()
    allow_leak: float = 0.0
    thresholds: Sequence[float] = ()
    name: str | None = None


def answer(request: Request) -> RiskSummary:
    """Refuse what can be refused cheaply; then audit, estimate and judge."""
    panel, options = request.panel, request.panel.options
    parsed = [(text, parse_requirement(text)) for text in request.require]
    leading = [panel.ask(metric) for metric in request.metric]
    chosen = [panel.ask(metric) for metric in request.metrics]
    limits = dict(_resolved(panel, text, limit) for text, limit in parsed)
    task = panel.complete(with_usual=not chosen)
    first = next(iter(panel.measures.values()))
    _refuse_resampled(first.rows)
    slicer = Slicer(named_columns(request.by, first.rows))
    if not slicer.parts(first.rows) and any(each and each.every_slice for each in limits.values()):
        raise InputError("A requirement for every slice needs by=, to say what the slices are.")

    audit = check_independence(
        first.rows,
        panel.roles,
        request.train,
        request.test,
        options=options,
        audit_options=request.audit_options,
    )
    estimates = {name: _estimate(m, audit, request.bootstrap) for name, m in panel.measures.items()}
    n_flagged = _n_flagged(audit, first.rows)
    invalid = is_invalid(audit, n_flagged, first.data.n, request.allow_leak)
    repeats = _repeats(request, first.rows, audit)
    judge = _Judge(panel, estimates, slicer, audit, repeats, invalid)
    requirements = [judge.requirement(text, limit) for text, limit in limits.items()]
    if audit.status == "leak" and request.allow_leak:
        requirements.append(
            judge.requirement(f"leaked rows <= {percent(request.allow_leak)}", None)
        )

    required = [limit.metric for limit in limits.values() if limit]
    sliced = _sliced(panel, [*(leading or chosen), *required])
    calibration, net_benefit = _of_probabilities(panel, task, request.thresholds)
    return RiskSummary(
        verdict="invalid" if invalid else gravest(each.status for each in requirements),
        requirements=tuple(requirements),
        name=request.name,
        task=task,
        confidence_level=options.confidence_level,
        allow_leak=float(request.allow_leak),
        n_flagged=n_flagged,
        rows=first.rows.rows,
        class_counts=_class_counts(first.data),
        estimates=estimates,
        baselines={k: v for k, m in panel.measures.items() if (v := baseline(m)) is not None},
        unavailable=panel.unavailable,
        independence=audit,
        slices=estimate_slices(sliced, slicer),
        calibration=calibration,
        net_benefit=net_benefit,
        losses=loss_histogram(panel.measures),
        convergence=convergence_path(first),
        notes=(
            *_notes(panel),
            *slicer.notes,
            *_notes_on_emptied(slicer.emptied(first.rows)),
            *(
                f"{f.message} {f.remedy}"
                for f in repeats.findings
                if f.caution and f not in audit.findings
            ),
        ),
        provenance=request.record({"require": list(limits) or None, "by": slicer.as_argument()}),
    )


def _refuse_resampled(rows: Aligned) -> None:
    if (folds := rows.folds) is not None:
        raise InputError(
            f"By {column_list(folds.columns)}, these predictions come from {folds.count:,} fitted "
            "models, and a summary judges one fixed model on a test set. For cross-validated "
            "predictions, use estimate_resampled (geinfer estimate --method cv). If one model "
            "made them all, remove that column."
        )


def _repeats(request: Request, rows: Aligned, audit: Audit) -> Audit:
    """The search for copies within the test set, which is due whether or not the audit ran it."""
    found = [f for f in audit.findings if f.check == REPEATS_CHECK and f.status != "not_checked"]
    if found:
        return audit_of(found)
    from geinfer.leakage.behind_estimate import repeats_in_evaluation

    roles, seed, options = request.panel.roles, request.panel.options.seed, request.audit_options
    return audit_of(
        [repeats_in_evaluation(rows, roles, request.test, seed=seed, audit_options=options)]
    )


def _resolved(panel: Panel, text: str, limit: Limit | None) -> tuple[str, Limit | None]:
    if limit is None:
        return NO_LEAKAGE, None
    try:
        return " ".join(text.split()), replace(limit, metric=panel.ask(limit.metric))
    except InputError as error:
        raise InputError(*(f"For {text!r}: {problem}" for problem in error.problems)) from None


def _estimate(measure: Measure, audit: Audit, bootstrap: bool) -> GEEstimate:
    options = measure.options
    if not bootstrap and not isinstance(measure.metric, SetMetric):
        options = replace(options, n_resamples=0)
    return estimate_aligned(measure.metric, measure.rows, options, audit)


def _n_flagged(audit: Audit, rows: Aligned) -> int | None:
    leaks = [finding for finding in audit.findings if finding.status == "leak"]
    if any(len(finding.test_rows) < max(finding.count, 1) for finding in leaks):
        return None
    count = int(flagged_rows(audit, rows).sum()) if leaks else 0
    # With `test=`, flagged rows may have no counterpart among the evaluated ones.
    return None if leaks and not count else count


@dataclass(frozen=True)
class _Judge:
    panel: Panel
    estimates: Mapping[str, GEEstimate]
    slicer: Slicer
    audit: Audit
    repeats: Audit
    invalid: bool

    def requirement(self, text: str, limit: Limit | None) -> Requirement:
        if limit is None:
            status = leakage_status(text, self.audit, self.invalid)
            reason = (
                verdict_line(beside_the_leak(self.audit)).text if status == "inconclusive" else None
            )
            return Requirement(text=text, status=status, reason=reason)
        if (measure := self.panel.measures.get(limit.metric)) is None:
            n = next(iter(self.estimates.values())).n
            checks = [undecidable(n, self.panel.unavailable[limit.metric])]
        else:
            refuse_vacuous(text, limit, self.estimates[limit.metric])
            allowed = self.audit.status == "leak" and not self.invalid
            flagged = flagged_rows(self.audit, measure.rows) if allowed else None
            parts = {} if self.invalid else self.slicer.parts(measure.rows)
            if not self.invalid:
                parts = parts | self.slicer.emptied(measure.rows)
            checks = list(checks_of(limit, measure, parts, flagged, self.repeats))
        if self.invalid:
            checks = [replace(c, status="invalid", reason=None, rows_needed=None) for c in checks]
        elif suspected := suspicions(self.audit):
            checks = [_under_suspicion(check, suspected) for check in checks]
        status = gravest(check.status for check in checks) or "inconclusive"
        return Requirement(text=text, status=status, limit=limit, checks=tuple(checks))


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


def _sliced(panel: Panel, named: Sequence[str]) -> dict[str, Measure]:
    """The headline, and the metrics that were asked for; if none was, the AUC beside it."""
    names = [next(iter(panel.measures)), *(named or ["auc"])]
    return {name: panel.measures[name] for name in names if name in panel.measures}


def _of_probabilities(
    panel: Panel, task: Task, thresholds: Sequence[float]
) -> tuple[Calibration | None, tuple[NetBenefit, ...]]:
    """Calibration and net benefit, or on the panel the reason for their absence."""
    if task != "classification":
        return None, ()
    rows, level = panel.probabilities(), panel.options.confidence_level
    if rows is None or rows.rows.counted_as_worst:
        reason = "Needs probabilities (y_prob)" + (" for every row." if rows else ".")
        panel.unavailable |= dict.fromkeys(("calibration", "net benefit"), reason)
        return None, ()
    data = _counted_as_asked(rows.observations, panel.options.average_over)
    if data.positive is None:
        panel.unavailable["net benefit"] = "Needs the class to act on. Name it with positive=."
        return calibration_of(data, level), ()
    return calibration_of(data, level), decision_curve(data, list(map(float, thresholds)), level)


def _counted_as_asked(data: Observations, average_over: AverageOver) -> Observations:
    """The rows, weighted so that each group or stratum counts equally if the metrics' do."""
    if average_over == "rows":
        return data
    units, weights = (
        present(data.group if average_over == "groups" else data.strata),
        weights_of(data),
    )
    totals = np.bincount(units, weights)[units]
    return replace(data, weight=np.divide(weights, totals, out=np.zeros(data.n), where=totals > 0))


def _class_counts(data: Observations) -> dict[str, int]:
    if data.classes is None or data.y_true is None:
        return {}
    counts = np.bincount(data.y_true, minlength=len(data.classes))
    if np.count_nonzero(counts == 1) > data.n / 2:
        # Such labels are each row's own text, as the answers to questions are.
        return {}
    return dict(zip(map(str, data.classes), counts.tolist(), strict=True))


def _notes_on_emptied(emptied: Parts) -> Iterator[str]:
    if emptied:
        names = listed([f"{by} = {value}" for by, value in emptied])
        yield f"These slices are not shown, since all their rows were dropped: {names}."


def _notes(panel: Panel) -> Iterator[str]:
    alignments = dict.fromkeys(measure.rows for measure in panel.measures.values())
    yield from dict.fromkeys(note for rows in alignments for note in rows.notes)
    yield from panel.notes
    sizes = {name: measure.data.n for name, measure in panel.measures.items()}
    usual = next(iter(sizes.values()))
    if others := [f"{name} on {n:,}" for name, n in sizes.items() if n != usual]:
        yield f"Some metrics lose other rows to missing values: {', '.join(others)}."
