"""What a report draws of a classifier's predictions, and how its test set differs from training."""

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from geinfer.arrays import AnyArray, BoolArray, FloatArray
from geinfer.data.binding import Bound
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import CLASSES, PROBABILITIES, SCORES, Outcome
from geinfer.errors import NotEstimableError
from geinfer.estimators.independence import Auditor
from geinfer.estimators.risk import bind, sample_of
from geinfer.options import Options
from geinfer.records.descriptions import Confusion, Risks
from geinfer.records.results import CurvePoint, Quantity
from geinfer.stats.intervals.inference import infer
from geinfer.stats.metrics.base import UNIT_RANGE, weights_of
from geinfer.stats.metrics.registry import resolve_metric
from geinfer.summary.measures import counted_as_asked
from geinfer.summary.tallies import can_be_tallied, tallied_mean

_CUT_OFFS = 24
_MOST_CLASSES = 20
_RISK_BINS = 40
_BAND = "the intervals of both rates at a cut-off, combined"


def descriptions(
    bound: Mapping[Outcome, Bound],
    options: Options,
    auditor: Auditor | None = None,
    roles: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Those of a summary's `roc`, `precision_recall`, `confusion`, `risks` and `shift` that apply.

    `bound` holds the rows of each outcome that the metrics read, the headline's first.
    """
    data = {
        outcome: counted_as_asked(rows.observations, options)
        for outcome, rows in bound.items()
        # A placeholder is no prediction, and a proxy is no label.
        if not rows.rows.counted_as_worst and rows.observations.proxy is None
    }
    found: dict[str, Any] = {}
    if CLASSES in data:
        found["confusion"] = confusion_of(data[CLASSES])
    if PROBABILITIES in data:
        found["risks"] = risks_of(data[PROBABILITIES])
    if (ranked := data.get(SCORES) or data.get(PROBABILITIES)) is not None:
        found["roc"], found["precision_recall"] = curves_of(ranked, options.confidence_level)
    if auditor is not None and auditor.train is not None:
        from geinfer.summary.shift import shifts_of

        found["shift"] = shifts_of(next(iter(bound.values())), roles or {}, auditor, options)
    return found


def confusion_of(data: Observations) -> Confusion | None:
    """None for more classes than a page can show, or for answers in free text."""
    classes = present(data.classes)
    if (size := len(classes)) > _MOST_CLASSES:
        return None
    if np.count_nonzero(np.bincount(present(data.y_true)) == 1) > data.n / 2:
        return None
    cells = present(data.y_true).astype(np.intp) * size + present(data.y_pred)
    counts, weighed = (
        np.bincount(cells, weights, size**2).reshape(size, size) for weights in (None, data.weight)
    )
    return Confusion(
        classes=tuple(map(str, classes)),
        counts=tuple(map(tuple, counts.tolist())),
        shares=() if data.weight is None else (weighed / weighed.sum()).tolist(),
    )


def _event_class(data: Observations) -> int | None:
    return 1 if data.positive is None and len(present(data.classes)) == 2 else data.positive


def risks_of(data: Observations) -> dict[str, Risks]:
    """By outcome, the event last. With no class to single out, it is that the model is right."""
    matrix, labels, classes = present(data.y_prob), present(data.y_true), present(data.classes)
    if (code := _event_class(data)) is None:
        names = ["most probable class is wrong", "most probable class is right"]
        chance, happened = matrix.max(axis=1), matrix.argmax(axis=1) == labels
    else:
        other = classes[1 - code] if len(classes) == 2 else f"not {classes[code]}"
        names = [f"label is {other}", f"label is {classes[code]}"]
        chance, happened = matrix[:, code], labels == code
    chance, weights = np.clip(chance, 0, 1), weights_of(data)
    # The axis ends at a round number, since the highest probability is one row's own.
    top = next(top for top in (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0) if chance.max() <= top)
    edges = np.linspace(0, top, _RISK_BINS + 1)
    return {
        name: Risks(
            n=int(rows.sum()),
            mean=float(np.average(chance[rows], weights=weights[rows])),
            edges=tuple(edges.round(6).tolist()),
            shares=(np.histogram(chance[rows], edges, weights=weights[rows])[0] / total).tolist(),
        )
        for name, rows in zip(names, (~happened, happened), strict=True)
        if (total := weights[rows].sum())
    }


def curves_of(
    data: Observations, confidence_level: float
) -> tuple[tuple[CurvePoint, ...], tuple[CurvePoint, ...]]:
    """The ROC and precision-recall curves of one class, at cut-offs spaced evenly along the ROC."""
    if (code := _event_class(data)) is None:
        return (), ()
    score = present(data.y_prob)[:, code] if data.y_score is None else data.y_score
    positive, weights = present(data.y_true) == code, weights_of(data)
    if not (weights[positive].any() and weights[~positive].any()):
        return (), ()
    cut_offs, fpr, tpr = _rates(score, positive, weights)
    steps = np.linspace(0, 2, _CUT_OFFS + 1)[1:]
    rates_of = _rates_under_design(data, positive, confidence_level)
    # The two rates rest on different rows, but in shared groups or times they may move together.
    combined = operator.add if data.groups or data.time is not None else math.hypot
    roc, precision = [], []
    for index in np.unique(np.searchsorted(fpr + tpr, steps)):
        reached = score >= cut_offs[index - 1]
        n, (recall, false, right) = int(np.count_nonzero(reached)), rates_of(reached)
        point, band = float(tpr[index]), None
        if recall.interval and false.interval:
            least, most = np.interp([*false.interval], fpr, tpr) * np.sign([*false.interval])
            band = replace(
                recall.interval,
                low=max(point - combined(point - recall.interval.low, point - least), 0.0),
                high=min(point + combined(recall.interval.high - point, most - point), 1.0),
                method=_BAND,
            )
        roc.append(CurvePoint(at=fpr[index], n=n, estimate=Quantity(point=point, interval=band)))
        precision.append(CurvePoint(at=point, n=n, estimate=right))
    return tuple(roc), tuple(precision)


def _rates(
    score: FloatArray, positive: BoolArray, weights: FloatArray
) -> tuple[AnyArray, FloatArray, FloatArray]:
    """The distinct scores, falling, and the false and true positive rates from (0, 0) on."""
    values, codes = np.unique(score, return_inverse=True)
    false, true = (
        np.append(0, np.bincount(codes, weights * rows)[::-1].cumsum())
        for rows in (~positive, positive)
    )
    return values[::-1], false / false[-1], true / true[-1]


def _rates_under_design(
    data: Observations, positive: BoolArray, confidence_level: float
) -> Callable[[BoolArray], list[Quantity]]:
    """A function from the rows that reach a cut-off to the recall, fpr and precision there."""
    two = replace(data, y_true=positive.astype(np.intp), classes=(0, 1), positive=1)
    two = replace(two, y_prob=None, log_prob=None, y_score=None)
    options = Options(confidence_level=confidence_level, n_resamples=0)
    positives = np.count_nonzero(positive)

    def from_counts(reached: BoolArray) -> list[Quantity]:
        true, false = (np.count_nonzero(reached & rows) for rows in (positive, ~positive))
        negatives = data.n - positives
        tallies = np.array([(true, positives - true), (false, negatives - false), (true, false)])
        return [tallied_mean((1, 0), each, UNIT_RANGE, confidence_level) for each in tallies]

    def from_rows(reached: BoolArray) -> list[Quantity]:
        cut = replace(two, y_pred=reached.astype(np.intp))
        return [_rate(name, cut, options) for name in ("recall", "fpr", "precision")]

    return from_counts if can_be_tallied(data) else from_rows


def _rate(name: str, data: Observations, options: Options) -> Quantity:
    try:
        found = infer(sample_of(bind(resolve_metric(name), data), data, seed=0), options)
    except NotEstimableError:
        return Quantity(point=None)
    return Quantity(point=found.point, interval=found.interval)
