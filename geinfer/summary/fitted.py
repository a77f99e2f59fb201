"""Fitting a learner for its summary: each split once, for every kind of prediction it offers."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray
from geinfer.data.frames import Column, InputFrame, as_frame, find_field, is_table
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import ANYTHING, CLASSES, NUMBERS, PROBABILITIES, SCORES, Outcome
from geinfer.data.resampling import LabelledData, bind_features
from geinfer.data.roles import LEARNER_ROLES
from geinfer.errors import InputError
from geinfer.learners.learner import Learner, LearnerLike
from geinfer.learners.methods.base import AuditedPlan, LearnerEstimator
from geinfer.learners.methods.choice import final_estimator, first_estimator
from geinfer.learners.plans import reusable
from geinfer.learners.results import Fits
from geinfer.learners.scoring import of_known_kind
from geinfer.options import given
from geinfer.progress import part_of, progress_bar
from geinfer.records.summary import RiskSummary
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.registry import METRIC_OPTION_NAMES, MetricLike, resolve_metric
from geinfer.summary.analysis import Request
from geinfer.summary.provenance import Recorder
from geinfer.summary.resampled import Resampling, panel_on, summarize_fits, tested_rows

_USUAL = {NUMBERS: "mae", CLASSES: "error", PROBABILITIES: "brier", SCORES: "auc"}
_OF_CLASSES = (CLASSES, PROBABILITIES, SCORES)
_FITTING_SHARE = 0.9


def recorded(arguments: Mapping[str, Any]) -> tuple[Recorder, Any]:
    """The provenance of a call, and its X. A learner can't be saved, which rules out `verify`."""
    X, options = arguments["X"], given(arguments, arguments)
    options.pop("cache", None)
    if "y" in options:
        options["y_true"] = options.pop("y")
    tabular = isinstance(X, str | os.PathLike) or is_table(X)
    tabular = tabular or (isinstance(X, np.ndarray) and X.ndim == 2)
    options |= {"learner": object(), "X": None if tabular else object()}
    recorder = Recorder({}, options)
    return recorder, recorder.data("X", X) if tabular else X


def summarize_by_fitting(
    request: Request, learner: LearnerLike, X: Any, y: Column | None, arguments: Mapping[str, Any]
) -> RiskSummary:
    """`arguments` are those of `summarize_learner`."""
    roles, named = given(LEARNER_ROLES, arguments), _named(request, arguments)
    if arguments["cv"] is not None and not isinstance(arguments["cv"], int | np.integer | str):
        arguments = {**arguments, "cv": reusable(arguments["cv"])}
    settings = {k: v for k, v in arguments.items() if k not in METRIC_OPTION_NAMES}
    classifies = _classifies(learner, named, X, y, arguments)
    usual = _OF_CLASSES if classifies else (NUMBERS,)
    metrics = {need: resolve_metric(_USUAL[need]) for need in usual} | {m.need: m for m in named}
    readers = {need: first_estimator(settings | {"metric": m}) for need, m in metrics.items()}
    readings = {need: reader.read(X, y, roles) for need, reader in readers.items()}
    # Classes can be had from probabilities, so no metric insists on them.
    required = {metric.need for metric in named} - {CLASSES}
    model = Learner(learner, optional=set(_OF_CLASSES) - required)
    data = readings[usual[0]]
    frame = _slicing_columns(request.by, X, data.rows.given)
    with progress_bar("Summary", 1, arguments["progress"]) as advance:
        with part_of(advance, _FITTING_SHARE):
            estimator, planned = _planned(model, readings, named, settings, request)
            fitted = estimator.fit_plan(model, planned, *readings.values())
        with part_of(advance, 1 - _FITTING_SHARE):
            fits = dict(zip(readings, fitted, strict=True))
            return _of_fits(request, estimator, fits, data, frame, arguments)


def _of_fits(
    request: Request,
    estimator: LearnerEstimator,
    attempted: Mapping[Outcome, Fits],
    data: LabelledData,
    frame: pd.DataFrame,
    arguments: Mapping[str, Any],
) -> RiskSummary:
    """`attempted` has the fits for each kind of prediction, the task's usual kind first."""
    (usual, first), *_ = attempted.items()
    fits = {need: each for need, each in attempted.items() if each.results.predicted}
    if not fits:
        raise InputError("The learner predicts neither classes, nor probabilities, nor scores.")
    columns = _as_columns(fits, estimator, data)
    if PROBABILITIES in fits and CLASSES not in fits:
        fits[CLASSES] = fits[PROBABILITIES].read_as(_most_probable)
    if data.labels.threshold is not None and PROBABILITIES not in fits:
        raise InputError("threshold= cuts probabilities, and the learner gives none.")
    intake = tested_rows(frame, columns, estimator, first)
    panel = panel_on(intake, columns, arguments)
    request = request.resolved(panel.ask)
    if not request.metrics and columns.keys().isdisjoint(("y_prob", "y_score")):
        # Whole numbers could be taken for either task, and this settles which.
        panel.ask(_USUAL[usual])
    task = panel.complete(with_usual=not request.metrics)
    return summarize_fits(request, panel, task, Resampling(estimator, fits.__getitem__, intake))


def _named(request: Request, arguments: Mapping[str, Any]) -> list[Metric]:
    """The metrics that the request names. What it can't have is refused before the first fit."""
    found: dict[str, Metric] = {}

    def name_of(metric: MetricLike) -> str:
        if isinstance(metric, str) and metric in found:
            return metric
        resolved = resolve_metric(metric)
        described = resolved.with_defaults(**given(METRIC_OPTION_NAMES, arguments))
        found[resolved.full_name] = described
        return resolved.full_name

    limits = request.resolved(name_of).limits
    for text, limit in limits.items():
        if limit and request.by is None and (limit.every_slice or limit.subject == "gap"):
            raise InputError(f"The requirement {text!r} needs by=, to say what the slices are.")
        if limit and limit.subject == "difference":
            raise InputError(f"{text!r} needs a test set. For two learners, use compare_learners.")
    return list(found.values())


def _classifies(
    learner: Any, named: Sequence[Metric], X: Any, y: Column | None, arguments: Mapping[str, Any]
) -> bool:
    """As the metrics say, or else the learner, or else the labels."""
    if tasks := [metric.need.task for metric in named if metric.need.task]:
        return "classification" in tasks
    if hasattr(learner, "__sklearn_tags__"):
        with suppress(AttributeError):  # A step from another library may have no tags.
            if kind := learner.__sklearn_tags__().estimator_type:
                return bool(kind == "classifier")
    roles = given(LEARNER_ROLES, arguments)
    labels = bind_features(X, y, roles, ANYTHING, arguments["missing"]).labels
    return labels.classes is not None or len(np.unique(present(labels.y_true))) <= 2


def _planned(
    model: Learner,
    readings: Mapping[Outcome, LabelledData],
    named: Sequence[Metric],
    settings: Mapping[str, Any],
    request: Request,
) -> tuple[LearnerEstimator, AuditedPlan]:
    """The splits that suit the most demanding metric. The AUC gives way unless it was named."""

    def plan_for(metric: Metric) -> tuple[LearnerEstimator, AuditedPlan]:
        own, data = {**settings, "metric": metric}, readings[metric.need]
        estimator, reason = final_estimator(first_estimator(own), data, own)
        if not estimator.can_be_signed:
            raise InputError(
                f"method={own['method']!r} is biased for the final model, so a summary can't rest "
                "on it. Use method='auto' or 'optimism'."
            )
        planned = estimator.audited_plan([model], data)
        return estimator, planned._replace(notes=(*reason, *planned.notes))

    known = [of_known_kind(metric, readings[metric.need].labels) for metric in named]
    for metric in known:
        metric.averaging(readings[metric.need].labels)
    if demanding := [m for m in known if m.opaque] or [m for m in known if m.ranks_rows]:
        return plan_for(demanding[0])
    if SCORES in readings and not request.metrics:
        with suppress(InputError):
            return plan_for(resolve_metric("auc", average="macro"))
    return plan_for(known[0] if known else resolve_metric(_USUAL[next(iter(readings))]))


def _slicing_columns(by: Any, X: Any, n: int) -> pd.DataFrame:
    """The columns of X that `by` names. Any other might be taken for a role."""
    frame = as_frame(X, "X") if is_table(X) else pd.DataFrame(index=range(n))
    table = InputFrame(name="X", length=n, frame=frame)
    labels = [find_field("by", name, (table,)).label for name in _names_in(by, n)]
    return frame[list(dict.fromkeys(labels))].rename_axis([None] * frame.index.nlevels)


def _names_in(by: Any, n: int) -> Iterator[str]:
    listed = isinstance(by, list | tuple) and len(by) != n
    for each in by.values() if isinstance(by, Mapping) else by if listed else [by]:
        if isinstance(each, str):
            yield each


def _as_columns(
    fits: Mapping[Outcome, Fits], estimator: LearnerEstimator, data: LabelledData
) -> dict[str, Any]:
    """The labels and a held-out prediction of each row, as a fixed model's would be given."""

    def column(need: Outcome, role: str) -> AnyArray:
        main = estimator.main_parts(fits[need].results)
        values = getattr(main.data, role)
        filled = np.repeat(values[:1], data.rows.given, axis=0)
        filled[data.positions[main.row]] = values
        return filled

    labels = data.labels
    if labels.classes is None:
        return {role: column(NUMBERS, role) for role in ("y_true", "y_pred")}
    names = pd.Index(labels.classes, dtype=object)
    columns: dict[str, Any] = {"threshold": labels.threshold}
    columns["y_true"] = pd.Categorical.from_codes(column(next(iter(fits)), "y_true"), names)
    columns["positive"] = None if labels.positive is None else labels.classes[labels.positive]
    if PROBABILITIES in fits:
        columns["y_prob"] = dict(zip(names, column(PROBABILITIES, "y_prob").T, strict=True))
    elif SCORES in fits and labels.positive is not None:
        columns["y_score"] = column(SCORES, "y_score")
    if CLASSES in fits and labels.threshold is None and not _follows_probabilities(fits):
        columns["y_pred"] = pd.Categorical.from_codes(column(CLASSES, "y_pred"), names)
    return dict(given(columns, columns))


def _follows_probabilities(fits: Mapping[Outcome, Fits]) -> bool:
    """Whether the classes are just the most probable ones, at a cut-off that nobody chose."""
    if PROBABILITIES not in fits:
        return False
    chances = present(fits[PROBABILITIES].results.data.y_prob)
    chosen = chances[np.arange(len(chances)), present(fits[CLASSES].results.data.y_pred)]
    return bool(np.allclose(chosen, chances.max(axis=1)))


def _most_probable(data: Observations) -> Observations:
    return replace(data, y_pred=present(data.y_prob).argmax(axis=1), y_prob=None)
