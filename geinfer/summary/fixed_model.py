"""The summary of a fixed model: its panel of metrics, measured as `estimate` measures them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from geinfer.arrays import IntArray
from geinfer.data.binding import Bound, Intake
from geinfer.data.frames import column_list
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import (
    CLASSES,
    NUMBERS,
    PROBABILITIES,
    SCORES,
    VALUES,
    Outcome,
)
from geinfer.errors import InputError, NotEstimableError
from geinfer.estimators.dependence import with_dependence
from geinfer.estimators.fixed import estimate_aligned
from geinfer.estimators.independence import Auditor
from geinfer.estimators.risk import (
    as_declared,
    bind,
    equally_weighted,
    loss_distribution,
    record_of,
    sample_of,
)
from geinfer.options import AverageOver, Options
from geinfer.records.audit import REPEATS_CHECK, Audit, audit_of, not_checked
from geinfer.records.estimate import GEEstimate
from geinfer.records.results import (
    Calibration,
    CurvePoint,
    NetBenefit,
    Task,
)
from geinfer.records.summary import RiskSummary
from geinfer.stats.intervals.inference import Inference, infer
from geinfer.stats.intervals.recommended import CAUTIOUS
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.base import Metric, weights_of
from geinfer.stats.metrics.means import is_binary
from geinfer.stats.metrics.registry import MetricLike, resolve_metric
from geinfer.summary.analysis import Evaluation, Request, summary_of
from geinfer.summary.calibration import calibration_of, decision_curve
from geinfer.summary.measures import quantity_of

_USUAL: dict[Task, str] = {
    "classification": "error accuracy balanced_accuracy recall specificity precision npv f1 mcc "
    "auc average_precision brier log_loss",
    "regression": "mae rmse mse r2 mape",
    "values": "mean",
}
_NOT_AVERAGED = ("specificity", "npv")
_LACKING: dict[Outcome, str] = {
    CLASSES: "Needs predicted classes (y_pred) or probabilities (y_prob).",
    SCORES: "Needs scores (y_score) or probabilities (y_prob).",
    PROBABILITIES: "Needs probabilities (y_prob).",
}


_STEPS = 14
_FIRST_STEP = 10
_UNITS = {"iid": "row", "clustered": "group", "serial": "time", "crossed": "crossed unit"}


@dataclass(frozen=True)
class FixedMeasure:
    """A settled metric, the test rows that it reads, and the options of its estimates."""

    metric: Metric
    rows: Bound
    options: Options
    bootstrap: bool = False
    """Whether to add the bootstrap interval where the recommended one doesn't need it."""
    of_one_group: bool = False
    """Whether each set of rows that it is asked about is one group, and is all that is meant."""

    def estimate(self, audit: Audit) -> GEEstimate:
        options = self.options
        if not self.bootstrap and not self.metric.opaque:
            options = replace(options, n_resamples=0)
        return estimate_aligned(self.metric, self.rows, options, audit)

    def on(self, subset: IntArray) -> "_SampleEvidence":
        if not len(subset):
            raise NotEstimableError("There are no such rows.")
        data, over = self.rows.observations, self.options.average_over
        if is_part := len(subset) < data.n:
            data = data.take(subset)
        if self.of_one_group:
            data, over = replace(data, group=None), "rows" if over == "groups" else over
        statistic = bind(self.metric, data, over)
        if is_part and self._extreme_losses is not None:
            # A loss that any row has is one that this part may have missed.
            statistic = statistic.knowing(*self._extreme_losses)
        return _SampleEvidence(self, data, sample_of(statistic, data, self.options.seed))

    def sliced_into(self, parts: Sequence[IntArray]) -> "FixedMeasure":
        groups = self.rows.observations.groups
        if len(groups) == 1 < len(parts) and not any(np.ptp(groups[0][rows]) for rows in parts):
            return replace(self, of_one_group=True)
        return self

    @cached_property
    def _extreme_losses(self) -> tuple[float, float] | None:
        data = self.rows.observations
        if (losses := self.metric.row_losses(data)) is None:
            return None
        losses = losses[weights_of(data) > 0]
        return float(losses.min()), float(losses.max())


@dataclass(frozen=True)
class _SampleEvidence:
    measure: FixedMeasure
    data: Observations
    sample: Sample

    @property
    def bounds(self) -> tuple[float, float]:
        return self.sample.statistic.bounds

    @property
    def units(self) -> tuple[int, str]:
        design = self.sample.design
        count = (
            max(design.levels)
            if design.name == "crossed"
            else np.count_nonzero(self.sample.leverage)
        )
        return int(count), _UNITS[design.name]

    def infer(self, options: Options) -> Inference:
        if self.sample.statistic.has_influence:
            options = replace(options, n_resamples=0)
        return infer(self.sample, options)

    def pilot(self, options: Options) -> GEEstimate | None:
        # Plans are for the recommended interval.
        if self.measure.options.interval_method not in ("auto", CAUTIOUS.name):
            return None
        metric, quick = self.measure.metric, replace(options, n_resamples=0)
        losses = None
        if (rows := self.sample.statistic.row_values()) is not None:
            losses = loss_distribution(rows, self.sample.statistic.weights)
        found = infer(self.sample, quick)
        return record_of(metric, self.data, self.sample, found, quick, not_checked(""), losses)


@dataclass
class Panel:
    """The metrics of one summary, by names that `estimate` also accepts."""

    intake: Intake
    options: Options
    described: Mapping[str, Any]
    """The keywords that describe a metric, such as `average`."""
    bootstrap: bool
    measures: dict[str, FixedMeasure] = field(default_factory=dict)
    unavailable: dict[str, str] = field(default_factory=dict)
    asked: dict[str, Metric] = field(default_factory=dict)
    """The metrics that the caller named, in order."""
    notes: list[str] = field(default_factory=list)
    _outcomes: Sequence[Outcome] = ()

    def ask(self, metric: MetricLike) -> str:
        """Add a metric that the caller named, and return its name. Bad input is an error."""
        if isinstance(metric, str) and metric in self.asked:
            return metric
        resolved = resolve_metric(metric)
        name = resolved.full_name
        if name not in self.asked:
            self.asked[name] = resolved
            self._add(name, resolved, excused=(NotEstimableError,))
        elif not resolved.built_in and resolved != self.asked[name]:
            raise InputError(
                f"Two metrics are called {name!r}. Name them apart, as in RowMetric(f, name='a')."
            )
        return name

    def complete(self, *, with_usual: bool) -> Task:
        """Decide the task, and add the metrics that suit it."""
        task, self._outcomes = self._task()
        for metric in self._usual(task) if with_usual else ():
            if (name := metric.full_name) not in self.asked:
                self._add(name, metric, excused=(NotEstimableError, InputError))
        if not self.measures:
            raise NotEstimableError(" ".join(dict.fromkeys(self.unavailable.values())))
        return task

    def probabilities(self) -> Bound | None:
        """The rows with their predicted probabilities, if the data has them."""
        return self.intake.bind(PROBABILITIES) if PROBABILITIES in self._outcomes else None

    def _task(self) -> tuple[Task, Sequence[Outcome]]:
        """The task, by the first named metric that implies one; and the outcomes on offer."""
        named = [self.intake.bind(metric.need).outcome for metric in self.asked.values()]
        if named[:1] == [VALUES]:
            return "values", named
        available, likely = self.intake.available()
        outcomes = [*available, *named]
        for need in (metric.need for metric in self.asked.values()):
            if need.task and need != VALUES and not need.for_function:
                return need.task, outcomes
        if NUMBERS in outcomes and SCORES not in outcomes:
            self.notes += _on_the_guess(likely, available, self.intake.bind(NUMBERS).observations)
        return likely, outcomes

    def _usual(self, task: Task) -> Iterator[Metric]:
        for metric in map(resolve_metric, _USUAL[task].split()):
            if metric.need not in self._outcomes:
                self.unavailable[metric.name] = _LACKING[metric.need]
                continue
            data = self.intake.bind(metric.need).observations
            many = len(data.classes or ()) > 2 and data.positive is None
            if not (many and metric.takes_average):
                yield metric
            elif metric.name not in _NOT_AVERAGED:
                yield metric if self.described.get("average") else metric.averaged("macro")

    def _add(self, name: str, metric: Metric, excused: tuple[type[Exception], ...]) -> None:
        rows = self.intake.bind(metric.need)
        metric = metric.with_defaults(**self.described)
        try:
            metric = metric.settled(rows.observations)
            bind(metric, rows.observations, self.options.average_over)
            rows = with_dependence(metric, rows, self.options)
            measure = FixedMeasure(metric, rows, self.options, self.bootstrap)
            if self.options.interval_method != "auto":
                measure.on(np.arange(rows.observations.n)).infer(self.options)
        except excused as error:
            self.unavailable[name] = str(error)
        else:
            self.measures[name] = measure


def summarize_fixed(
    request: Request, panel: Panel, roles: Mapping[str, Any], auditor: Auditor
) -> RiskSummary:
    """Refuse what can be refused cheaply; then audit, estimate and judge."""
    request = request.resolved(panel.ask)
    task = panel.complete(with_usual=not request.metrics)
    first = next(iter(panel.measures.values()))
    rows = panel.intake.bind(first.metric.need)  # As declared, for the audit.
    _refuse_resampled(rows)
    slicer = request.slicer(first.rows)
    audit = auditor.audit(rows, roles, panel.options)
    # Copies within the test set bear on the bounds, whether or not the audit looked for them.
    found = [f for f in audit.findings if f.check == REPEATS_CHECK and f.status != "not_checked"]
    repeats = audit_of(found or [auditor.repeats(rows, roles, panel.options)])
    calibration, net_benefit = _of_probabilities(panel, task, request.thresholds)
    evaluation = Evaluation(
        task=task,
        measures=panel.measures,
        unavailable=panel.unavailable,
        audit=audit,
        repeats=repeats,
        notes=panel.notes,
        calibration=calibration,
        net_benefit=net_benefit,
        convergence=_convergence(first),
    )
    return summary_of(request, evaluation, slicer)


def _refuse_resampled(rows: Bound) -> None:
    if (folds := rows.folds) is not None:
        raise InputError(
            f"By {column_list(folds.columns)}, these predictions come from {folds.count:,} fitted "
            "models, and a summary judges one fixed model on a test set. For cross-validated "
            "predictions, use estimate_resampled (geinfer estimate --method cv). If one model "
            "made them all, remove that column."
        )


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
    rows = with_dependence(resolve_metric("brier"), rows, panel.options)
    data = _counted_as_asked(rows.observations, panel.options.average_over)
    if data.positive is None:
        panel.unavailable["net benefit"] = "Needs the class to act on. Name it with positive=."
        return calibration_of(data, level), ()
    return calibration_of(data, level), decision_curve(data, list(map(float, thresholds)), level)


def _counted_as_asked(data: Observations, average_over: AverageOver) -> Observations:
    """The rows, weighted so that each group or stratum counts equally if the metrics' do."""
    if average_over == "rows":
        return data
    return equally_weighted(data, present(data.group if average_over == "groups" else data.strata))


def _convergence(measure: FixedMeasure) -> tuple[CurvePoint, ...]:
    """Estimates on growing parts: whole groups or rows in a seeded order, or times in theirs."""
    data = as_declared(measure.rows.observations)
    if data.group is None and data.time is not None:
        turn = data.time
    else:
        unit = np.arange(data.n) if data.group is None else data.group
        turn = np.random.default_rng(measure.options.seed).permutation(int(unit.max()) + 1)[unit]
    units = int(turn.max()) + 1
    if units < 2 * _FIRST_STEP:
        return ()
    first = max(_FIRST_STEP, min(units // 100, 100))
    options = replace(measure.options, n_resamples=0)
    path = []
    for count in np.unique(np.geomspace(first, units, _STEPS).round()):
        rows = np.flatnonzero(turn < count)
        found = quantity_of(measure, rows, measure.options if count == units else options)
        path.append(
            CurvePoint(at=float(len(rows)), n=len(rows), estimate=replace(found, note=None))
        )
    return tuple(path)


def _on_the_guess(task: Task, available: Sequence[Outcome], data: Observations) -> Iterator[str]:
    """Say so where numbers could have been read as another task."""
    binary = is_binary(present(data.y_true))
    if CLASSES in available and not binary:
        other = "mae" if task == "classification" else "error"
        yield (
            f"The labels and predictions are whole numbers, and were taken as a {task} "
            f"task. If that is wrong, name a metric such as {other}."
        )
    elif binary and task == "regression":
        yield (
            "The labels are 0 or 1 and the predictions are not, so this was taken as a regression "
            "task. If they are probabilities, give them as y_prob; if scores, as y_score."
        )
