"""From a request and estimates of any origin to their summary."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.data.binding import Bound
from geinfer.data.observations import Observations
from geinfer.data.vectors import listed
from geinfer.errors import GEInferError, InputError
from geinfer.estimators.independence import flagged_rows
from geinfer.estimators.risk import bind, loss_distribution
from geinfer.notes import in_words
from geinfer.options import check_share
from geinfer.records.audit import Audit
from geinfer.records.requirements import (
    NO_LEAKAGE,
    Limit,
    gravest,
    parse_requirement,
)
from geinfer.records.results import (
    Calibration,
    CurvePoint,
    Histogram,
    NetBenefit,
    Task,
    is_invalid,
)
from geinfer.records.summary import RiskSummary
from geinfer.stats.metrics.means import is_binary
from geinfer.stats.metrics.registry import MetricLike
from geinfer.summary.measures import Measure, Slicer, estimate_slices, named_columns
from geinfer.summary.provenance import Recorder
from geinfer.summary.requirements import Judge
from geinfer.wording import percent

_MOST_BINS = 40


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a summary is asked for, whatever it is a summary of."""

    recorder: Recorder
    require: Sequence[str] = ()
    by: Any = None
    metric: Sequence[Any] = ()
    metrics: Sequence[Any] | None = None
    allow_leak: float = 0.0
    thresholds: Sequence[float] = ()
    name: str | None = None
    limits: Mapping[str, Limit | None] = field(default_factory=dict)
    """Once `resolved`, each requirement's limit; None for one about leakage."""

    def __post_init__(self) -> None:
        share = self.allow_leak
        if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) < 1:
            raise InputError(
                f"allow_leak must be the share of rows that may leak, such as 0.02; got {share!r}."
            )
        for threshold in self.thresholds:
            check_share("Each of thresholds", threshold)
        if not isinstance(self.name, str | None):
            raise InputError(f"name must be text; got {self.name!r}.")
        if self.metrics == []:
            raise InputError(
                "metrics is empty. Name at least one, or leave it out for the usual panel."
            )

    def resolved(self, name_of: Callable[[MetricLike], str]) -> Self:
        """The request with its requirements read, and each metric as the name of its measure."""
        parsed = [(text, parse_requirement(text)) for text in self.require]
        return replace(
            self,
            metric=[name_of(metric) for metric in self.metric],
            metrics=self.metrics and [name_of(metric) for metric in self.metrics],
            limits=dict(_resolved(name_of, text, limit) for text, limit in parsed),
        )

    def slicer(self, rows: Bound) -> Slicer:
        """The slices asked for. Make it before the slow steps, since it refuses a bad `by`."""
        slicer = Slicer(named_columns(self.by, rows))
        sliced = any(limit and limit.every_slice for limit in self.limits.values())
        if not slicer.parts(rows) and sliced:
            raise InputError("A requirement for every slice needs by=, to say what the slices are.")
        return slicer


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """What was measured, of a fixed model or of anything else that has estimates on rows."""

    task: Task
    measures: Mapping[str, Measure]
    """By name, the headline first."""
    unavailable: Mapping[str, str] = field(default_factory=dict)
    audit: Audit
    repeats: Audit
    """The search for copies among the evaluated rows."""
    notes: Sequence[str] = ()
    calibration: Calibration | None = None
    net_benefit: tuple[NetBenefit, ...] = ()
    convergence: tuple[CurvePoint, ...] = ()


def summary_of(request: Request, evaluation: Evaluation, slicer: Slicer) -> RiskSummary:
    """Estimate every measure, judge the requirements of a resolved request, and slice."""
    measures, audit = evaluation.measures, evaluation.audit
    first = next(iter(measures.values()))
    estimates = {name: measure.estimate(audit) for name, measure in measures.items()}
    n_flagged = _n_flagged(audit, first.rows)
    judge = Judge(
        measures=measures,
        estimates=estimates,
        unavailable=evaluation.unavailable,
        slicer=slicer,
        audit=audit,
        repeats=evaluation.repeats,
        invalid=is_invalid(audit, n_flagged, first.rows.observations.n, request.allow_leak),
    )
    limits = dict(request.limits)
    if audit.status == "leak" and request.allow_leak:
        limits[f"leaked rows <= {percent(request.allow_leak)}"] = None
    requirements = [judge.requirement(text, limit) for text, limit in limits.items()]
    settled = {"require": list(request.limits) or None, "by": slicer.as_argument()}
    return RiskSummary(
        verdict="invalid" if judge.invalid else gravest(each.status for each in requirements),
        requirements=tuple(requirements),
        name=request.name,
        task=evaluation.task,
        confidence_level=first.options.confidence_level,
        allow_leak=float(request.allow_leak),
        n_flagged=n_flagged,
        rows=first.rows.rows,
        class_counts=_class_counts(first.rows.observations),
        estimates=estimates,
        baselines={k: v for k, m in measures.items() if (v := _baseline(m)) is not None},
        unavailable=evaluation.unavailable,
        independence=audit,
        slices=estimate_slices(_sliced(request, measures), slicer),
        calibration=evaluation.calibration,
        net_benefit=evaluation.net_benefit,
        losses=_loss_histogram(measures),
        convergence=evaluation.convergence,
        notes=tuple(_notes(evaluation, slicer)),
        provenance=request.recorder.provenance(settled, first.options.seed),
    )


def _resolved(
    name_of: Callable[[str], str], text: str, limit: Limit | None
) -> tuple[str, Limit | None]:
    if limit is None:
        return NO_LEAKAGE, None
    try:
        return " ".join(text.split()), replace(limit, metric=name_of(limit.metric))
    except InputError as error:
        raise InputError(*(f"For {text!r}: {problem}" for problem in error.problems)) from None


def _n_flagged(audit: Audit, rows: Bound) -> int | None:
    leaks = [finding for finding in audit.findings if finding.status == "leak"]
    if any(len(finding.test_rows) < max(finding.count, 1) for finding in leaks):
        return None
    count = int(flagged_rows(audit, rows).sum()) if leaks else 0
    # With `test=`, flagged rows may have no counterpart among the evaluated ones.
    return None if leaks and not count else count


def _sliced(request: Request, measures: Mapping[str, Measure]) -> dict[str, Measure]:
    """The headline, and the metrics that were asked for; if none was, the AUC beside it."""
    required = [limit.metric for limit in request.limits.values() if limit]
    named = [*(request.metric or request.metrics or ()), *required]
    names = [next(iter(measures)), *(named or ["auc"])]
    return {name: measures[name] for name in names if name in measures}


def _class_counts(data: Observations) -> dict[str, int]:
    if data.classes is None or data.y_true is None:
        return {}
    counts = np.bincount(data.y_true, minlength=len(data.classes))
    if np.count_nonzero(counts == 1) > data.n / 2:
        # Such labels are each row's own text, as the answers to questions are.
        return {}
    return dict(zip(map(str, data.classes), counts.tolist(), strict=True))


def _notes(evaluation: Evaluation, slicer: Slicer) -> Iterator[str]:
    rows = {name: measure.rows for name, measure in evaluation.measures.items()}
    first = next(iter(rows.values()))
    yield from in_words(note for each in rows.values() for note in each.notes)
    yield from evaluation.notes
    sizes = {name: each.observations.n for name, each in rows.items()}
    if others := [f"{name} on {n:,}" for name, n in sizes.items() if n != first.observations.n]:
        yield f"Some metrics lose other rows to missing values: {', '.join(others)}."
    yield from list(slicer.notes)
    measure = next(iter(evaluation.measures.values()))
    for by, sliced in slicer.measures(measure).items():
        if sliced is not measure:
            yield (
                f"Each slice by {by} is one group, so its interval is for that group alone and "
                "takes its rows as independent, but for any order in time."
            )
    if emptied := slicer.emptied(first):
        names = listed([f"{by} = {value}" for by, value in emptied])
        yield f"These slices are not shown, since all their rows were dropped: {names}."
    for finding in evaluation.repeats.findings:
        if finding.caution and finding not in evaluation.audit.findings:
            yield f"{finding.message} {finding.remedy}"


def _baseline(measure: Measure) -> float | None:
    """The metric of a constant prediction fitted to the test labels; None where it is undefined."""
    metric, data = measure.metric, replace(measure.rows.observations, unscored=None)
    if not (constants := metric.constant_predictions(data)):
        return None
    try:
        value = min(bind(metric, each, measure.options.average_over).value() for each in constants)
    except GEInferError:
        return None
    # The R2 of the mean is 0, less rounding error.
    return round(value, 12) + 0.0 if metric.name == "r2" else value


def _loss_histogram(measures: Mapping[str, Measure]) -> Histogram | None:
    """Of the first metric with a value for each row, preferring one that is not just 0 or 1."""
    binary = None
    for name, measure in measures.items():
        if (per_row := measure.metric.per_row) and per_row.link is None:
            data = measure.rows.observations
            found = histogram_of(name, values := per_row.losses(data), data.weight)
            if not is_binary(values):
                return found
            binary = binary or found
    return binary


def histogram_of(metric: str, values: FloatArray, weights: FloatArray | None = None) -> Histogram:
    """Count the rows, leaving the largest few out of the bins where they would flatten the rest."""
    low, high = float(values.min()), float(values.max())
    usual = float(np.quantile(values, 0.995, method="lower"))
    if is_binary(values):
        edges = np.array([-0.5, 0.5, 1.5])
    elif low == high:
        edges = low + np.array([-0.5, 0.5]) * (abs(low) or 1)
    else:
        top = usual if low < usual and high - low > 2 * (usual - low) else high
        edges = np.unique(np.linspace(low, top, 1 + min(_MOST_BINS, 2 * round(len(values) ** 0.5))))
    counts = np.histogram(values, edges)[0]
    spread = loss_distribution(values, weights)
    return Histogram(
        metric=metric,
        edges=tuple(edges.tolist()),
        counts=tuple(counts.tolist()),
        n_beyond=len(values) - int(counts.sum()),
        mean=spread.mean,
        sd=spread.sd,
    )
