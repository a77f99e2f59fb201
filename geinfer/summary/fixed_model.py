"""The summary of a fixed model: its panel of metrics, measured as `estimate` measures them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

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
    Censored,
    Outcome,
)
from geinfer.errors import InputError, NotEstimableError
from geinfer.estimators.dependence import with_dependence
from geinfer.estimators.fixed import estimate_aligned
from geinfer.estimators.independence import Auditor, flagged_rows
from geinfer.estimators.proxy import labelled_rows
from geinfer.estimators.risk import (
    as_declared,
    bind,
    loss_distribution,
    record_of,
    sample_of,
)
from geinfer.notes import in_words
from geinfer.options import Options
from geinfer.progress import part_of, progress_bar
from geinfer.records.audit import REPEATS_CHECK, Audit, audit_of, not_checked
from geinfer.records.estimate import GEEstimate
from geinfer.records.results import (
    Calibration,
    CurvePoint,
    NetBenefit,
    Quantity,
    Task,
)
from geinfer.records.summary import RiskSummary
from geinfer.stats.intervals.inference import Inference, infer
from geinfer.stats.intervals.recommended import CAUTIOUS
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.base import Metric, weights_of
from geinfer.stats.metrics.means import is_binary
from geinfer.stats.metrics.registry import MetricLike, resolve_metric
from geinfer.stats.metrics.survival import under_censoring
from geinfer.summary.analysis import Evaluation, Request, summary_of
from geinfer.summary.baseline import Baseline
from geinfer.summary.calibration import as_forecasts, calibration_of, decision_curve
from geinfer.summary.censoring import unnamed_follow_up
from geinfer.summary.descriptions import descriptions
from geinfer.summary.measures import (
    counted_as_asked,
    each_is_one_group,
    in_steps,
    quantity_of,
    units_of,
)

_USUAL: dict[Task, str] = {
    "classification": "error accuracy balanced_accuracy recall specificity precision npv f1 mcc "
    "auc average_precision brier log_loss",
    "regression": "mae rmse mse r2 mape",
    "values": "mean",
    "text": "exact_match",
    "survival": "c_index uno_c auc brier cox_slope",
}
_AT_A_THRESHOLD = "recall specificity precision npv"
_NOT_AVERAGED = ("specificity", "npv")
_LACKING: dict[Outcome, str] = {
    CLASSES: "Needs predicted classes (y_pred) or probabilities (y_prob).",
    SCORES: "Needs scores (y_score) or probabilities (y_prob).",
    PROBABILITIES: "Needs probabilities (y_prob).",
    Censored(PROBABILITIES): "Needs probabilities (y_prob) of the event by a horizon.",
    Censored(CLASSES): "Needs horizon=, the time at which the risk is judged.",
}


_STEPS = 14
_FIRST_STEP = 10
_UNAUDITED = not_checked("The audit is yet to run.")
# Rough costs for the progress bar, where one metric without the bootstrap is 1.
_PANEL_COST, _AUDIT_COST, _CURVES_COST, _BOOTSTRAP_COST = 13, 30, 12, 30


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
    unaudited: GEEstimate | None = None
    """The estimate on all the rows, if it was made when the metric was first tried on them."""

    @classmethod
    def estimated(cls, metric: Metric, rows: Bound, options: Options) -> Self:
        """The measure with its estimate, for which the metric is worked out only once."""
        record = estimate_aligned(metric, rows, replace(options, n_resamples=0), _UNAUDITED)
        rows = with_dependence(metric, rows, options) if record.undeclared else rows
        return cls(metric, rows, options, unaudited=record)

    def estimate(self, audit: Audit) -> GEEstimate:
        if self.unaudited is not None and not flagged_rows(audit, self.rows).any():
            return replace(self.unaudited, independence=audit)
        options = self.options
        if not self.bootstrap and not self.metric.opaque:
            options = replace(options, n_resamples=0)
        return estimate_aligned(self.metric, self.rows, options, audit)

    def overall(self) -> Quantity:
        """The estimate on all the rows, with the notes on its recommended interval."""
        record, known = self.estimate(_UNAUDITED), labelled_rows(self.rows.observations)
        general = in_words([*self.rows.notes, *self.metric.notes(known, record.point)])
        notes = [note for note in record.notes if note not in (*general, *record.secondary_notes)]
        return Quantity(point=record.point, interval=record.interval, note=" ".join(notes) or None)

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

    def sliced_into(self, parts: Sequence[IntArray]) -> Self:
        one_each = each_is_one_group(self.rows.observations, parts)
        return replace(self, of_one_group=True) if one_each else self

    @cached_property
    def _extreme_losses(self) -> tuple[float, float] | None:
        data = labelled_rows(self.rows.observations)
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
        return units_of(self.sample)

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
    roles: Mapping[str, Any]
    estimating: bool = True
    """False where the panel only chooses the metrics."""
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
        resolved = self.resolve(metric)
        name = resolved.full_name
        if name not in self.asked:
            self.asked[name] = resolved
            self._add(resolved, excused=(NotEstimableError,))
        elif not resolved.built_in and resolved != self.asked[name]:
            raise InputError(
                f"Two metrics are called {name!r}. Name them apart, as in RowMetric(f, name='a')."
            )
        return name

    def resolve(self, metric: MetricLike) -> Metric:
        """The metric, at the horizon if the outcomes are censored."""
        return under_censoring(resolve_metric(metric), self.roles)

    def complete(self, *, with_usual: bool) -> Task:
        """Decide the task, and add the metrics that suit it."""
        task, self._outcomes = self._task()
        # The rows of a metric such as pass@k are samples, which the usual ones would average first.
        sampled = any(metric.need.sampled for metric in self.asked.values())
        usual = list(self._usual(task)) if with_usual and not sampled else []
        # A cut-off that nobody chose is no ground for a headline.
        usual.sort(key=self._at_default_cut_off)
        others = [metric for metric in usual if metric.full_name not in self.asked]
        in_steps(lambda metric: self._add(metric, (NotEstimableError, InputError)), others)
        if not self.measures:
            raise NotEstimableError(" ".join(dict.fromkeys(self.unavailable.values())))
        return task

    def probabilities(self) -> Bound | None:
        """The rows with their predicted probabilities, if the data has them."""
        need = self.resolve("brier").need
        return self.intake.bind(need) if need in self._outcomes else None

    def forecasts(self) -> Bound | None:
        """The rows for calibration and net benefit. What they can't give is marked unavailable."""
        rows, brier = self.probabilities(), self.resolve("brier")
        if rows is None:
            reason: str | None = _LACKING[brier.need]
        elif rows.rows.counted_as_worst:
            reason = "Needs probabilities for every row."
        else:
            reason = _objection(brier, rows.observations)
        if rows is None or reason:
            self.unavailable |= dict.fromkeys(("calibration", "net benefit"), reason or "")
            return None
        if rows.observations.positive is None:
            self.unavailable["net benefit"] = "Needs the class to act on. Name it with positive=."
        return rows

    def rows_by_outcome(self) -> dict[Outcome, Bound]:
        """The rows that the measures read, the headline's first, and any with probabilities."""
        found: dict[Outcome, Bound] = {}
        for rows in (*(each.rows for each in self.measures.values()), self.probabilities()):
            if rows is not None:
                found.setdefault(rows.outcome, rows)
        return found

    def _task(self) -> tuple[Task, Sequence[Outcome]]:
        """The task, by the first named metric that implies one; and the outcomes on offer."""
        named = [self.intake.bind(metric.need).outcome for metric in self.asked.values()]
        if named and named[0].task in ("values", "text"):
            return named[0].task, named
        if "follow_up" in self.roles:
            return "survival", [*named, *self._censored_outcomes()]
        available, likely = self.intake.available()
        outcomes = [*available, *named]
        for need in (metric.need for metric in self.asked.values()):
            if need.task and need != VALUES and not need.for_function:
                return need.task, outcomes
        if NUMBERS in outcomes and SCORES not in outcomes:
            self.notes += _on_the_guess(likely, available, self.intake.bind(NUMBERS).observations)
        return likely, outcomes

    def _censored_outcomes(self) -> Iterator[Outcome]:
        """Scores always rank. Anything more is of the event by some time."""
        ranked = self.intake.bind(Censored(SCORES))
        yield ranked.outcome
        if "horizon" not in self.roles:
            return
        if "threshold" in self.roles:
            yield Censored(CLASSES)
        # Beside scores, probabilities are optional.
        with suppress(*([InputError] if ranked.prediction_role == "y_score" else [])):
            yield self.intake.bind(Censored(PROBABILITIES)).outcome

    def _usual(self, task: Task) -> Iterator[Metric]:
        names = _USUAL[task].split()
        if task == "survival" and "threshold" in self.roles:
            names += _AT_A_THRESHOLD.split()
        for metric in map(self.resolve, names):
            if metric.need in _LACKING and metric.need not in self._outcomes:
                self.unavailable[metric.name] = _LACKING[metric.need]
                continue
            try:
                data = self.intake.bind(metric.need).observations
            except InputError as error:
                # Labels such as lists of spans are for the user's own function alone.
                if not any(each.need.for_function for each in self.asked.values()):
                    raise
                self.unavailable[metric.name] = str(error)
                continue
            many = len(data.classes or ()) > 2 and data.positive is None
            if not (many and metric.takes_average):
                yield metric
            elif metric.name not in _NOT_AVERAGED:
                yield metric if self.described.get("average") else metric.averaged("macro")

    def _at_default_cut_off(self, metric: Metric) -> bool:
        rows = self.intake.bind(metric.need)
        derived = rows.outcome.uses_cut_off and rows.prediction_role != "y_pred"
        data = rows.observations
        return derived and data.threshold is None and len(data.classes or ()) == 2

    def _add(self, metric: Metric, excused: tuple[type[Exception], ...]) -> None:
        name, rows = metric.full_name, self.intake.bind(metric.need)
        metric = metric.with_defaults(**self.described)
        try:
            self.measures[name] = self._tried(
                metric.settled(labelled_rows(rows.observations)), rows
            )
        except excused as error:
            self.unavailable[name] = str(error)

    def _tried(self, metric: Metric, rows: Bound) -> FixedMeasure:
        """Raises what its estimate would. A bootstrap waits until nothing is left to refuse."""
        if self.estimating and not self.bootstrap and not metric.opaque:
            return FixedMeasure.estimated(metric, rows, self.options)
        bind(metric, rows.observations, self.options.average_over)
        rows = with_dependence(metric, rows, self.options)
        measure = FixedMeasure(metric, rows, self.options, self.bootstrap)
        if self.options.interval_method != "auto":
            measure.on(np.arange(rows.observations.n)).infer(self.options)
        return measure


def summarize_fixed(
    request: Request,
    panel: Panel,
    auditor: Auditor,
    baseline: Baseline | None,
    ignored: Sequence[object],
) -> RiskSummary:
    """Try the metrics and refuse what must be refused; then audit, resample and judge."""
    roles, metrics = panel.roles, len(request.metrics or ()) or _PANEL_COST
    auditing = 1 if auditor.train is None else _AUDIT_COST
    resampling = _BOOTSTRAP_COST * metrics if panel.bootstrap else 0
    pairing = 0 if baseline is None else metrics
    judging = 1 + resampling + len(request.require) + 4 * (request.by is not None) + 2 * pairing
    total = metrics + pairing + auditing + _CURVES_COST + judging
    with progress_bar("Summary", total, panel.options.progress) as advance:
        with part_of(advance, metrics):
            request = request.resolved(panel.ask)
            task = panel.complete(with_usual=not request.metrics)
        first = next(iter(panel.measures.values()))
        rows = panel.intake.bind(first.metric.need)  # As declared, for the audit.
        _refuse_resampled(rows)
        panel.notes += unnamed_follow_up(rows, ignored)
        slicer = request.slicer(first.rows)
        required = request.against_baseline(given=baseline is not None)
        differences, faults = baseline.against(panel.measures, required) if baseline else ({}, {})
        panel.unavailable |= {f"{name} - baseline": fault for name, fault in faults.items()}
        advance(pairing)
        if (
            baseline
            and baseline.column
            and auditor.test is None
            and auditor.options.features is None
        ):
            auditor = _ignoring(auditor, [*ignored, baseline.column])  # Predictions are no feature.
        with part_of(advance, auditing):
            audit, repeats = _audits(auditor, rows, panel)
        with part_of(advance, _CURVES_COST * 2 / 3):
            calibration, net_benefit = _of_probabilities(panel, task, request.thresholds)
        with part_of(advance, _CURVES_COST / 3):
            convergence = _convergence(first)
            described = descriptions(panel.rows_by_outcome(), panel.options, auditor, roles)
        slow = [each for each in panel.measures.values() if each.unaudited is None]
        evaluation = Evaluation(
            task=task,
            measures=panel.measures,
            unavailable=panel.unavailable,
            audit=audit,
            repeats=repeats,
            notes=panel.notes,
            calibration=calibration,
            net_benefit=net_benefit,
            convergence=convergence,
            differences=differences,
            descriptions=described,
            estimating=_BOOTSTRAP_COST * len(slow),
        )
        with part_of(advance, judging):
            return summary_of(request, evaluation, slicer)


def _ignoring(auditor: Auditor, columns: Any) -> Auditor:
    return replace(auditor, options=replace(auditor.options, ignore=columns))


def _audits(auditor: Auditor, rows: Bound, panel: Panel) -> tuple[Audit, Audit]:
    """Of leakage; and of copies within the test set, which bear on the bounds in any case."""
    if auditor.train is None:
        # `ignore` is not idle here: it also steers the searches for copies and for follow-up.
        audit = _ignoring(auditor, None).unaudited()
    else:
        audit = auditor.audit(rows, panel.roles, panel.options)
    found = [f for f in audit.findings if f.check == REPEATS_CHECK and f.status != "not_checked"]
    return audit, audit_of(found or [auditor.repeats(rows, panel.roles, panel.options)])


def _refuse_resampled(rows: Bound) -> None:
    if (folds := rows.folds) is not None:
        raise InputError(
            f"By {column_list(folds.columns)}, these predictions come from {folds.count:,} fitted "
            "models, and a summary judges one fixed model on a test set. For cross-validated "
            "predictions, give method='cv' (--method cv). If one model made them all, remove that "
            "column."
        )


def _of_probabilities(
    panel: Panel, task: Task, thresholds: Sequence[float]
) -> tuple[Calibration | None, tuple[NetBenefit, ...]]:
    """Calibration and net benefit, or on the panel the reason for their absence."""
    if task not in ("classification", "survival") or (rows := panel.forecasts()) is None:
        return None, ()
    brier, options = panel.resolve("brier"), replace(panel.options, interval_method="auto")
    level = options.confidence_level
    event, forecasts = as_forecasts(labelled_rows(rows.observations))
    labelled = replace(rows, observations=forecasts)

    def measured(name: str) -> Quantity:
        if name in panel.measures:
            return replace(panel.measures[name], bootstrap=False).overall()
        try:
            return FixedMeasure.estimated(panel.resolve(name), labelled, options).overall()
        except NotEstimableError as error:
            return Quantity(point=None, note=str(error))

    data = counted_as_asked(with_dependence(brier, labelled, options).observations, options)
    calibration = calibration_of(event, data, level, measured)
    if rows.observations.positive is None:
        return calibration, ()
    return calibration, decision_curve(data, list(map(float, thresholds)), level)


def _objection(brier: Metric, data: Observations) -> str | None:
    """Why the known outcomes can't stand for all, as under censoring or beside a proxy."""
    if data.follow_up is None and data.proxy is None:
        return None
    try:
        reason = sample_of(bind(brier, data), data, seed=0).objection
    except NotEstimableError as error:
        return str(error)
    return reason and f"Here {reason}."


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
        if count == units and measure.unaudited is not None:
            found = measure.overall()
        else:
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
