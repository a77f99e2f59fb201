"""A fixed model's risk, from predictions that stay in their partitions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from geinfer.data.frames import Data
from geinfer.data.observations import Observations
from geinfer.data.training import TrainingSets
from geinfer.distributed import unsupported
from geinfer.distributed.auc import area_sample
from geinfer.distributed.audit import audit_plan
from geinfer.distributed.groups import with_equal_groups
from geinfer.distributed.intake import BoundPartitions, bind_partitions
from geinfer.distributed.means import means_sample
from geinfer.distributed.parts import workspace_for
from geinfer.distributed.sources import source_of
from geinfer.distributed.survey import PartitionedInputs, assign_partitions
from geinfer.errors import InputError
from geinfer.estimators.dependence import NOT_SEARCHED
from geinfer.estimators.independence import Auditor
from geinfer.estimators.risk import record_of
from geinfer.notes import Note, facts_of
from geinfer.options import Options
from geinfer.records.audit import Audit
from geinfer.records.estimate import QUANTILE_LEVELS, GEEstimate, LossDistribution
from geinfer.stats.intervals.guarantees import GUARANTEES
from geinfer.stats.intervals.inference import infer
from geinfer.stats.intervals.recommended import ON_REQUEST
from geinfer.stats.merged import MergedMeans, MergedSample
from geinfer.stats.metrics.base import Metric, RowTally

_NO_LEAK_EFFECT = "The effect of the leak is not measured on partitioned data."


def estimate_partitioned(
    metric: Metric,
    frames: Sequence[Data | None],
    roles: Mapping[str, Any],
    auditor: Auditor,
    options: Options,
) -> GEEstimate:
    """The record that `estimate` gives, by passes over the predictions and the labels."""
    with workspace_for(options) as workspace:
        named = zip(frames, ("predictions", "labels"), strict=True)
        sources = [source_of(data, name, workspace) for data, name in named if data is not None]
        plan = assign_partitions(sources, roles, metric.need)
        _require_supported(plan, options)
        training = None if auditor.open_pairs else TrainingSets(auditor.train)
        rows = bind_partitions(plan, options.missing, training)
        audit = audit_plan(plan, auditor, workspace)
        record = _estimate(_settled(metric, rows), rows, options, audit)
    return replace(record, rows=rows.counts, columns=plan.assignment.columns)


def _require_supported(plan: PartitionedInputs, options: Options) -> None:
    """Refuse, before any work, the options that need the rows in one place."""
    if ON_REQUEST.get(options.interval_method) in GUARANTEES:
        raise unsupported(f"interval_method={options.interval_method!r} is not supported")
    if options.bootstrap_method == "studentized":
        raise unsupported("The studentized bootstrap is not supported")
    role = {"groups": "group", "strata": "strata"}.get(options.average_over)
    if role is not None and role not in plan.assignment.fields:
        raise InputError(f"average_over={options.average_over!r} needs {role}=.")


def _settled(metric: Metric, rows: BoundPartitions) -> Metric:
    """One reading of a metric for all partitions: values are binary only if they all are."""
    if not metric.built_in and not metric.opaque:
        readings = rows.frames.map(rows.observer).map(metric.settled).gather("Reading values")
        metric = min(readings, key=lambda each: each.range_on(rows.stand_ins) == (0, 1))
    if metric.opaque:
        raise unsupported("A set metric of your own is not supported", "Give a loss for each row.")
    if rows.counts.counted_as_worst:
        metric.require_a_worst_value(rows.stand_ins)
    return metric


def _estimate(metric: Metric, rows: BoundPartitions, options: Options, audit: Audit) -> GEEstimate:
    if options.average_over == "groups":
        rows = with_equal_groups(rows)
    sample: MergedSample
    notes: Sequence[Note]
    stand_ins, losses = rows.stand_ins, None
    if metric.ranks_rows:
        sample, notes = area_sample(metric, rows, options.seed)
    else:
        sample, stand_ins, notes = means_sample(metric, rows, options.seed)
        losses = _losses(metric, sample.statistic.unlinked()) if metric.per_row else None
    inference = infer(sample, options)
    inference.notes = [
        *rows.notes,
        *_metric_notes(metric, rows, stand_ins, sample.point),
        *inference.notes,
        *notes,
        *[NOT_SEARCHED] * (not rows.grouped and not options.independent),
        *[_NO_LEAK_EFFECT] * (audit.status == "leak"),
    ]
    return record_of(metric, stand_ins, sample, inference, options, audit, losses)


def _metric_notes(
    metric: Metric, rows: BoundPartitions, stand_ins: Observations, point: float
) -> list[Note]:
    """The stand-ins give the notes. Those that count rows are then counted on all of them."""
    notes = list(metric.notes(stand_ins, point))
    if not facts_of(RowTally, notes):
        return notes
    parts = rows.frames.map(rows.observer).map(partial(_tallies, metric, point)).gather("Counting")
    counts = map(sum, zip(*parts, strict=True))
    return [replace(it, count=next(counts)) if isinstance(it, RowTally) else it for it in notes]


def _tallies(metric: Metric, point: float, data: Observations) -> list[int]:
    return [tally.count for tally in facts_of(RowTally, metric.notes(data, point))]


def _losses(metric: Metric, mean: MergedMeans) -> LossDistribution | None:
    if (sketch := mean.whole.sketch) is None:
        return None
    total, rows = mean.weight_totals.total, mean.weight_totals.effective
    variance = mean.scatter() * total * rows / (rows - 1) if rows > 1 else math.inf
    quantiles = [sketch.least, *sketch.quantiles(QUANTILE_LEVELS[1:-1]).tolist(), sketch.most]
    return LossDistribution(
        mean=mean.value(),
        sd=math.sqrt(variance) if math.isfinite(variance) else None,
        quantiles={f"{q:g}": x for q, x in zip(QUANTILE_LEVELS, quantiles, strict=True)},
        worst_1_percent_share=None if metric.higher_is_better else sketch.worst_share(),
        binary=sketch.binary,
    )
