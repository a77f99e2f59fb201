"""From a request and estimates of any origin to their summary."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.data.binding import Bound
from geinfer.data.observations import Observations, present
from geinfer.data.vectors import listed
from geinfer.errors import GEInferError, InputError
from geinfer.estimators.independence import flagged_rows
from geinfer.estimators.proxy import labelled_rows
from geinfer.estimators.risk import bind, loss_distribution
from geinfer.notes import in_words
from geinfer.options import check_share
from geinfer.progress import part_of, progress_bar
from geinfer.records.audit import Audit
from geinfer.records.requirements import (
    NO_LEAKAGE,
    Limit,
    gravest,
    parse_requirement,
)
from geinfer.records.results import (
    ABOUT,
    Calibration,
    CurvePoint,
    CutOff,
    Histogram,
    NetBenefit,
    Task,
    is_invalid,
)
from geinfer.records.summary import RiskSummary
from geinfer.stats.metrics.base import weights_of
from geinfer.stats.metrics.means import is_binary
from geinfer.stats.metrics.registry import MetricLike
from geinfer.summary.baseline import DifferenceMeasure
from geinfer.summary.censoring import outcome_counts
from geinfer.summary.gaps import estimate_gaps
from geinfer.summary.measures import Measure, Slicer, estimate_slices, in_steps, named_columns
from geinfer.summary.provenance import Recorder
from geinfer.summary.requirements import Judge
from geinfer.wording import percent

_MOST_BINS = 40
# Each of a pair follows from the other. The second gives way, unless it was asked for.
_EQUIVALENT = (
    ("error", "accuracy"),
    ("rmse", "mse"),
    ("balanced_accuracy", "recall_macro"),
    ("fpr", "specificity"),
    ("fnr", "recall"),
)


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
    about: Mapping[str, Any] = field(default_factory=dict)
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
        about = {key: _as_text(key, self.about[key]) for key in ABOUT if key in self.about}
        object.__setattr__(self, "about", about)
        if self.metrics == []:
            raise InputError(
                "metrics is empty. Name at least one, or leave it out for the usual ones."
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

    @property
    def named(self) -> list[str]:
        """Once `resolved`, the metrics to put first and those that are required."""
        required = [limit.metric for limit in self.limits.values() if limit]
        return [*(self.metric or self.metrics or ()), *required]

    def slicer(self, rows: Bound) -> Slicer:
        """The slices asked for. Make it before the slow steps, since it refuses a bad `by`."""
        slicer = Slicer(named_columns(self.by, rows))
        sliced = slicer.parts(rows)
        for text, limit in self.limits.items():
            if limit and (limit.every_slice or limit.subject == "gap") and not sliced:
                raise InputError(f"The requirement {text!r} needs by=, to say what the slices are.")
        return slicer

    def against_baseline(self, *, given: bool) -> list[str]:
        """The metrics whose difference from a baseline is required, which needs one `given`."""
        limits = {t: x for t, x in self.limits.items() if x and x.subject == "difference"}
        if limits and not given:
            raise InputError(
                f"The requirement {next(iter(limits))!r} needs baseline= (--baseline): another "
                "model's predictions for the same test rows."
            )
        return [limit.metric for limit in limits.values()]


def _as_text(key: str, value: object) -> str:
    """A list is a line for each item. A version such as 2.10 would be misread as a number."""
    lines = value if isinstance(value, list | tuple) else [value]
    if not all(type(line) in (str, int) for line in lines):
        raise InputError(f"{key} must be text; got {value!r}. Put it in quotes.")
    return "\n".join(map(str, lines))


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
    differences: Mapping[str, DifferenceMeasure] = field(default_factory=dict)
    """By metric, against the baseline model."""
    descriptions: Mapping[str, Any] = field(default_factory=dict)
    """The summary's curves and tables on which nothing is judged, by field."""
    estimating: float = 1
    """The work that the measures' estimates still take, in steps of the progress bar."""


def summary_of(request: Request, evaluation: Evaluation, slicer: Slicer) -> RiskSummary:
    """Estimate every measure, judge the requirements of a resolved request, and slice."""
    measures, audit = evaluation.measures, evaluation.audit
    first, cut_off = next(iter(measures.values())), _cut_off(measures)
    n_flagged, paired = _n_flagged(audit, first.rows), evaluation.differences
    limits, sliced = dict(request.limits), _sliced(request, measures)
    if audit.status == "leak" and request.allow_leak:
        limits[f"leaked rows <= {percent(request.allow_leak)}"] = None
    # A step is about one metric on all the rows.
    slicing, estimating = len(sliced) * len(slicer.columns), evaluation.estimating
    total = estimating + len(limits) + 2 * slicing + 2 * len(paired)
    with progress_bar("Summary", total, show=False) as advance:
        with part_of(advance, estimating):
            found = in_steps(lambda each: each.estimate(audit), measures.values())
        estimates = dict(zip(measures, found, strict=True))
        judge = Judge(
            measures=measures,
            estimates=estimates,
            differences=paired,
            unavailable=evaluation.unavailable,
            cut_off=cut_off,
            slicer=slicer,
            audit=audit,
            repeats=evaluation.repeats,
            invalid=is_invalid(audit, n_flagged, first.rows.observations.n, request.allow_leak),
        )
        with part_of(advance, len(limits)):
            requirements = in_steps(lambda text: judge.requirement(text, limits[text]), limits)
        with part_of(advance, slicing):
            slices = estimate_slices(sliced, slicer)
        with part_of(advance, slicing):
            gaps = estimate_gaps(sliced, slicer)
        with part_of(advance, 2 * len(paired)):
            differences = in_steps(DifferenceMeasure.estimate, paired.values())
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
        class_counts=_class_counts(labelled_rows(first.rows.observations)),
        estimates=estimates,
        baselines={k: v for k, m in measures.items() if (v := _baseline(m)) is not None},
        unavailable=evaluation.unavailable,
        independence=audit,
        slices=slices,
        gaps=gaps,
        differences=dict(zip(paired, differences, strict=True)),
        calibration=evaluation.calibration,
        net_benefit=evaluation.net_benefit,
        losses=_loss_histogram(measures),
        convergence=evaluation.convergence,
        notes=tuple(_notes(evaluation, slicer)),
        provenance=request.recorder.provenance(settled, first.options.seed),
        about=request.about,
        cut_off=cut_off,
        redundant=tuple(_redundant(measures, [*request.named, *(request.metrics or ())])),
        **evaluation.descriptions,
    )


def _cut_off(measures: Mapping[str, Measure]) -> CutOff | None:
    """Where two classes were predicted from probabilities or scores, and for which metrics."""
    cut = {
        name: rows.observations
        for name, measure in measures.items()
        if (rows := measure.rows).outcome.uses_cut_off
        and rows.prediction_role != "y_pred"
        and len(rows.observations.classes or ()) == 2
    }
    if not cut:
        return None
    chosen = next(iter(cut.values())).threshold
    value = 0.5 if chosen is None else float(chosen)
    return CutOff(value=value, chosen=chosen is not None, metrics=tuple(cut))


def _redundant(measures: Mapping[str, Measure], named: Sequence[str]) -> Iterator[str]:
    for pair in _EQUIVALENT:
        if all(name in measures for name in pair):
            yield from [name for name in pair if name not in named][-1:]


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
    """The headline, and the metrics that were asked for; if none was, the AUC and the error."""
    names = [next(iter(measures)), *(request.named or ["auc", "error"])]
    return {name: measures[name] for name in names if name in measures}


def _class_counts(data: Observations) -> dict[str, int]:
    if data.follow_up is not None:
        return outcome_counts(data)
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
    if (labelled := first.observations.labelled) is not None:
        yield (
            "The metrics use the proxy on every row, and correct its bias. Counts of labels, "
            "no-skill figures, calibration, net benefit and plots of rows use only the "
            f"{labelled.sum():,} labelled rows."
        )
    yield from dict.fromkeys(n for each in evaluation.differences.values() for n in each.notes)
    sizes = {name: each.observations.n for name, each in rows.items()}
    if others := [f"{name} on {n:,}" for name, n in sizes.items() if n != first.observations.n]:
        yield f"Missing values leave some metrics with other numbers of rows: {', '.join(others)}."
    yield from list(slicer.notes)
    measure = next(iter(evaluation.measures.values()))
    for by, sliced in slicer.measures(measure).items():
        if sliced is not measure:
            yield (
                f"Each slice by {by} is one group, so its interval is for that group alone. "
                "It takes the group's rows as independent, unless they have an order in time."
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
    if measure.options.average_over == "rows" and metric.built_in:
        data = _a_row_for_each_class(data)
    if not (constants := metric.constant_predictions(labelled_rows(data))):
        return None
    try:
        value = min(bind(metric, each, measure.options.average_over).value() for each in constants)
    except GEInferError:
        return None
    # The R2 of the mean is 0, less rounding error.
    return round(value, 12) + 0.0 if metric.name == "r2" else value


def _a_row_for_each_class(data: Observations) -> Observations:
    """To a constant prediction, the rows of a class differ only in their weights."""
    if any(role is not None for role in (data.follow_up, data.proxy)) or data.classes is None:
        return data
    labels = present(data.y_true)
    totals, last = np.bincount(labels, weights_of(data)), np.zeros(len(data.classes), np.intp)
    last[labels] = np.arange(data.n)
    held = np.flatnonzero(totals)
    return replace(data.take(last[held]), weight=totals[held].astype(np.float64))


def _loss_histogram(measures: Mapping[str, Measure]) -> Histogram | None:
    """Of the first metric with a value for each row, preferring one that is not just 0 or 1."""
    binary = None
    for name, measure in measures.items():
        if (per_row := measure.metric.per_row) and per_row.link is None:
            data = labelled_rows(measure.rows.observations)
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
