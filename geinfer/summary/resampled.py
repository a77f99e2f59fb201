"""The summary of a learner: every metric from one set of fits, with the method's own intervals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from geinfer.arrays import FloatArray, IntArray
from geinfer.data.binding import Bound, Intake
from geinfer.data.frames import as_frame
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import PROBABILITIES, Outcome
from geinfer.errors import InputError, NotEstimableError
from geinfer.estimators.independence import report_leak
from geinfer.leakage.options import AuditOptions
from geinfer.learners.methods.base import LearnerEstimator
from geinfer.learners.methods.choice import named_estimator
from geinfer.learners.results import Fits
from geinfer.learners.scoring import Finding
from geinfer.learners.table import check_table_method, read_table
from geinfer.options import Options, deal, given
from geinfer.progress import part_of, progress_bar
from geinfer.records.audit import Audit, not_checked
from geinfer.records.estimate import GEEstimate
from geinfer.records.results import Calibration, NetBenefit, Quantity, Task
from geinfer.records.summary import RiskSummary
from geinfer.stats.intervals.inference import Inference
from geinfer.stats.metrics.base import Metric, PointwiseMetric
from geinfer.stats.metrics.registry import METRIC_OPTION_NAMES, resolve_metric
from geinfer.summary.analysis import Evaluation, Request, summary_of
from geinfer.summary.calibration import as_forecasts, calibration_of, decision_curve, smaller_of
from geinfer.summary.censoring import unnamed_follow_up
from geinfer.summary.descriptions import descriptions
from geinfer.summary.fixed_model import Panel
from geinfer.summary.measures import in_steps, quantity_of

_SHOWN = "(tested)"
_FOR_ONE_MODEL = (
    *("labels", "train", "test", "baseline", "proxy", "follow_up", "horizon", "prevalence"),
    *(each.name for each in fields(AuditOptions) if each.name != "ignore"),
)


@dataclass(frozen=True)
class LearnerMeasure:
    """A settled metric and the fits that it reads. `rows` holds each tested row once."""

    metric: Metric
    rows: Bound
    options: LearnerEstimator
    fits: Fits

    def estimate(self, audit: Audit) -> GEEstimate:
        estimator = self.options if self.metric.opaque else replace(self.options, n_resamples=0)
        # The summary states what was decided in reading and splitting once, for all its metrics.
        fits = replace(self.fits, audit=audit, notes=(), rows=self.rows.rows)
        record, tested = estimator.score(fits, self.metric, self.finding), self.rows.observations
        return replace(record, n=tested.n, n_units=self.on(np.arange(tested.n)).units[0])

    def on(self, subset: IntArray) -> "_FitsEvidence":
        data = self.rows.observations
        narrow = self.options.ignores_overlap(self.fits.results)
        if len(subset) == data.n:
            return _FitsEvidence(self.metric, data, self.finding, narrow)
        fits = self.fits.of_slice(self.rows.positions[subset])
        finding = self.options.conclude(self.metric, fits)
        return _FitsEvidence(self.metric, data.take(subset), finding, narrow)

    def sliced_into(self, parts: Sequence[IntArray]) -> Self:
        return self

    @cached_property
    def finding(self) -> Finding:
        """Of all the rows."""
        return self.options.conclude(self.metric, self.fits)


@dataclass(frozen=True)
class _FitsEvidence:
    metric: Metric
    data: Observations
    finding: Finding
    narrow: bool
    """Whether the method's bounds pass too often, so that each is given half of its tail."""

    @property
    def bounds(self) -> tuple[float, float]:
        return self.metric.range_on(self.data)

    @property
    def units(self) -> tuple[int, str]:
        for codes, noun in ((self.data.group, "group"), (self.data.time, "time")):
            if codes is not None:
                return int(codes.max()) + 1, noun
        return self.data.n, "row"

    def infer(self, options: Options) -> Inference:
        if self.narrow and options.alternative != "two-sided":
            options = replace(options, confidence_level=(1 + options.confidence_level) / 2)
        found = self.finding(options if self.metric.opaque else replace(options, n_resamples=0))
        if self.units[0] > 1:
            return found
        note = f"No interval: one {self.units[1]} can't show how much a learner's results vary."
        return Inference(point=found.point, notes=[note])

    def pilot(self, options: Options) -> None:
        """More rows would change the model as well as the interval."""


@dataclass(frozen=True)
class Resampling:
    """One set of fits, as each kind of metric reads it."""

    estimator: LearnerEstimator
    fits_for: Callable[[Outcome], Fits]
    intake: Intake
    """From `tested_rows`."""

    def rows(self, need: Outcome) -> Bound:
        """Each tested row, with the first prediction of it by a fit that had not seen it."""
        fits = self.fits_for(need)
        main = self.estimator.main_parts(fits.results)
        first = np.unique(fits.positions[main.row], return_index=True)[1]
        return replace(self.intake.bind(need), observations=main.data.take(first), notes=fits.notes)

    def measure(self, metric: Metric, rows: Bound, fits: Fits) -> LearnerMeasure:
        """Raises an error unless the method can estimate the metric on these fits."""
        self.estimator.require_suits(metric, timed=rows.observations.time is not None)
        measure = LearnerMeasure(metric, rows, self.estimator, fits)
        _ = measure.finding
        return measure


def tested_rows(
    frame: pd.DataFrame, roles: Mapping[str, Any], estimator: LearnerEstimator, fits: Fits
) -> Intake:
    """The frame's rows that stand for the tested ones. They keep their positions."""
    tested = fits.positions[estimator.main_parts(fits.results).row]
    marked = frame.assign(**{_SHOWN: np.isin(np.arange(len(frame)), tested)})
    where = {**roles.get("where", {}), _SHOWN: True}
    return Intake(marked, None, {**roles, "where": where}, estimator.missing)


def summarize_table(
    request: Request,
    table: Any,
    roles: Mapping[str, Any],
    arguments: Mapping[str, Any],
    ignored: Sequence[object],
) -> RiskSummary:
    """The summary of a table of out-of-fold predictions. `arguments` are those of `summarize`."""
    method, options = arguments["method"], deal(Options, arguments)
    check_table_method(method)
    if idle := given(_FOR_ONE_MODEL, arguments):
        raise InputError(
            f"{next(iter(idle))}= is for one model on a test set. With method=, give one table "
            "that holds the labels and the out-of-fold predictions."
        )
    if table is None:
        raise InputError("method= needs a table, with a row for each out-of-fold prediction.")
    frame = as_frame(table, "the table")
    # An id recurs in every split that tests it.
    numbered = {**roles, "id": np.arange(len(frame))}
    entries = Intake(frame, None, numbered, options.missing)
    panel = panel_on(entries, numbered, arguments)
    request = request.resolved(panel.ask)
    task = panel.complete(with_usual=not request.metrics)
    reading: dict[Outcome, Metric] = {PROBABILITIES: resolve_metric("brier")}
    reading |= {each.metric.need: each.metric for each in panel.measures.values()}

    def estimator_for(need: Outcome) -> LearnerEstimator:
        return named_estimator(method, {}, vars(options) | {"metric": reading[need]})

    @cache
    def fits_for(need: Outcome) -> Fits:
        split, n = arguments.get("split"), arguments.get("n")
        return read_table(estimator_for(need), frame, roles, split, n)

    need = next(iter(panel.measures.values())).metric.need
    estimator, fits = estimator_for(need), fits_for(need)
    if len(fits.positions) > fits.results.n:
        raise InputError(
            "The table tests some rows in several splits, so a summary must know which entries "
            "are of the same row. Name the column that says so with id= (--id)."
        )
    panel.notes += unnamed_follow_up(entries.bind(need), ignored)
    report_leak(fits.audit, options.on_leak)
    intake = tested_rows(frame, numbered, estimator, fits)
    return summarize_fits(request, panel, task, Resampling(estimator, fits_for, intake))


def panel_on(intake: Intake, roles: Mapping[str, Any], arguments: Mapping[str, Any]) -> Panel:
    """A panel that only chooses the metrics, as it would for a fixed model."""
    options = Options(independent=True, missing=arguments["missing"])
    described = {**intake.implied(), **given(METRIC_OPTION_NAMES, arguments)}
    return Panel(intake, options, described, False, roles, estimating=False)


def summarize_fits(request: Request, panel: Panel, task: Task, source: Resampling) -> RiskSummary:
    """Measure the metrics of a completed panel on the fits, and judge a resolved request."""
    request.against_baseline(given=False)
    rows_for, measures = cache(source.rows), dict[str, LearnerMeasure]()

    def add(name: str) -> None:
        metric = panel.measures[name].metric
        try:
            rows, fits = rows_for(metric.need), source.fits_for(metric.need)
            measures[name] = source.measure(metric, rows, fits)
        except NotEstimableError as error:
            panel.unavailable[name] = str(error)

    with progress_bar("Summary", 4, source.estimator.progress) as advance:
        with part_of(advance, 1):
            in_steps(add, panel.measures)
        if not measures:
            raise NotEstimableError(" ".join(dict.fromkeys(panel.unavailable.values())))
        first = next(iter(measures.values()))
        slicer = request.slicer(first.rows)
        bound = {each.metric.need: each.rows for each in measures.values()}
        calibration, net_benefit = None, tuple[NetBenefit, ...]()
        with part_of(advance, 2):
            if task == "classification" and panel.forecasts() is not None:
                rows = bound[PROBABILITIES] = rows_for(PROBABILITIES)
                calibration, net_benefit = _of_probabilities(source, rows, request.thresholds)
        evaluation = Evaluation(
            task=task,
            measures=measures,
            unavailable=panel.unavailable,
            audit=first.fits.audit,
            repeats=not_checked("Copies are sought across the splits."),
            notes=[*panel.notes, *_on_the_method(first)],
            calibration=calibration,
            net_benefit=net_benefit,
            descriptions=descriptions(bound, source.estimator),
            estimating=len(measures),
        )
        with part_of(advance, 1):
            return summary_of(request, evaluation, slicer)


def _on_the_method(measure: LearnerMeasure) -> Iterator[str]:
    tested, n = measure.rows.observations.n, measure.fits.results.n
    rows = "each row" if tested == n else f"each of the {tested:,} rows that were tested, of {n:,}"
    note = f"Counts and plots use one held-out prediction of {rows}."
    fixed = (
        "" if measure.options.is_test_set else " Bands drawn from those don't allow for refitting."
    )
    yield note + fixed
    if measure.options.ignores_overlap(measure.fits.results):
        yield (
            "Cross-validation is too sure of itself on this little data, so each requirement's "
            "bound was moved out to the end of the two-sided interval."
        )


def _of_probabilities(
    source: Resampling, rows: Bound, thresholds: Sequence[float]
) -> tuple[Calibration, tuple[NetBenefit, ...]]:
    event, data = as_forecasts(rows.observations)
    fits = source.fits_for(PROBABILITIES).read_as(lambda each: as_forecasts(each)[1])
    forecasts, options = replace(rows, observations=data), source.estimator

    def measured(metric: str | Metric) -> Quantity:
        measure = LearnerMeasure(resolve_metric(metric), forecasts, options, fits)
        return quantity_of(measure, np.arange(data.n), options)

    def with_refitting(fixed: NetBenefit) -> NetBenefit:
        model, over_all = (
            replace(found, note=None) if found.interval else found
            for found in (measured(_Benefit(fixed.threshold, over)) for over in (False, True))
        )
        # With the model's own figure, so that the two differ by the advantage.
        act_on_all = present(model.point) - present(over_all.point)
        advantage = smaller_of(model, over_all)
        return replace(fixed, model=model, act_on_all=act_on_all, advantage=advantage)

    calibration = calibration_of(event, data, options.confidence_level, measured)
    if rows.observations.positive is None:
        return calibration, ()
    curve = decision_curve(data, list(map(float, thresholds)), options.confidence_level)
    return calibration, tuple(in_steps(with_refitting, curve))


@dataclass(frozen=True)
class _Benefit(PointwiseMetric):
    """Net benefit as a metric of rows: over acting on nobody, or over acting on everybody."""

    threshold: float
    over_all: bool
    name = "net_benefit"
    need = PROBABILITIES
    higher_is_better = True

    def row_bounds(self, data: Observations) -> tuple[float, float]:
        harm = self.threshold / (1 - self.threshold)
        return (-1.0, harm) if self.over_all else (-harm, 1.0)

    def _losses(self, data: Observations) -> FloatArray:
        code, harm = present(data.positive), self.threshold / (1 - self.threshold)
        acting = present(data.y_prob)[:, code] >= self.threshold
        if_acting = np.where(present(data.y_true) == code, 1.0, -harm)
        return np.asarray(if_acting * (acting - float(self.over_all)))
