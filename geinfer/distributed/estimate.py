"""A fixed model's risk, from predictions that stay in their partitions."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from geinfer.data.observations import Observations
from geinfer.data.roles import Roles
from geinfer.data.sources import Data
from geinfer.distributed.audits.entry import audit_plan
from geinfer.distributed.parts import workspace_for
from geinfer.distributed.routing import unsupported
from geinfer.distributed.rows.align import Rows, align
from geinfer.distributed.rows.plan import Plan, plan_for
from geinfer.distributed.sources import source_of
from geinfer.distributed.statistics.area import area_sample
from geinfer.distributed.statistics.binding import binding_of, settled
from geinfer.distributed.statistics.groups import with_equal_groups
from geinfer.distributed.statistics.means import means_sample
from geinfer.distributed.statistics.pooled import PooledMean
from geinfer.distributed.statistics.sample import PooledSample
from geinfer.errors import InputError
from geinfer.estimators.independence import report_leak, unaudited
from geinfer.estimators.risk import record_of
from geinfer.leakage.options import AuditOptions
from geinfer.options import Options
from geinfer.records.audit import Audit
from geinfer.records.estimate import GEEstimate
from geinfer.records.rows import LossDistribution
from geinfer.stats.intervals.guarantees import GUARANTEES
from geinfer.stats.intervals.inference import infer
from geinfer.stats.intervals.recommended import ON_REQUEST
from geinfer.stats.metrics.base import Metric, PointwiseMetric
from geinfer.stats.metrics.scores import LogLoss, RankMetric

_NO_LEAK_EFFECT = "The effect of the leak is not measured on partitioned data."


def estimate_in_parts(
    metric: Metric,
    frames: Sequence[Data | None],
    roles: Roles,
    train: Data | Mapping[str, Data] | None,
    test: Data | None,
    *,
    options: Options,
    audit_options: AuditOptions,
) -> GEEstimate:
    """The record that `estimate` gives, by passes over the predictions and the labels."""
    with workspace_for(options) as workspace:
        named = zip(frames, ("predictions", "labels"), strict=True)
        sources = [source_of(data, name, workspace) for data, name in named if data is not None]
        plan = plan_for(sources, roles, metric.need)
        _require_supported(plan, options)
        rows = align(plan, options.missing)
        if train is None:
            audit = unaudited(test, audit_options)
        else:
            audit = audit_plan(plan, train, test, workspace, audit_options)
            report_leak(audit, options.on_leak)
        record = _estimate(settled(metric, rows), rows, options, audit)
    return replace(record, rows=rows.counts, columns=plan.assignment.columns)


def _require_supported(plan: Plan, options: Options) -> None:
    """Refuse, before any work, the options that need the rows in one place."""
    if ON_REQUEST.get(options.interval_method) in GUARANTEES:
        raise unsupported(f"interval_method={options.interval_method!r} is not supported")
    if options.bootstrap_method == "studentized":
        raise unsupported("The studentized bootstrap is not supported")
    role = {"groups": "group", "strata": "strata"}.get(options.average_over)
    if role is not None and role not in plan.assignment.fields:
        raise InputError(f"average_over={options.average_over!r} needs {role}=.")


def _estimate(metric: Metric, rows: Rows, options: Options, audit: Audit) -> GEEstimate:
    if options.average_over == "groups":
        rows = with_equal_groups(rows)
    sample: PooledSample
    if isinstance(metric, RankMetric):
        sample, stand_ins = area_sample(metric, rows, options.seed), rows.stand_ins
    else:
        binding = binding_of(metric, rows)
        sample, stand_ins = means_sample(metric, binding, rows, options.seed), binding.stand_ins
    inference = infer(sample, options, lambda _, options: sample.replicates(options))
    inference.notes = [
        *rows.notes,
        *_metric_notes(metric, rows, stand_ins, sample.point),
        *inference.notes,
        *sample.notes,
        *[_NO_LEAK_EFFECT] * (audit.status == "leak"),
    ]
    return record_of(metric, stand_ins, sample, inference, options, audit, _losses(metric, sample))


def _metric_notes(
    metric: Metric, rows: Rows, stand_ins: Observations, point: float
) -> Iterator[str]:
    if not isinstance(metric, LogLoss) or metric.clip is None:
        return metric.notes(stand_ins, point)
    clipped = rows.frames.map(rows.observer).map(metric.n_clipped).gather("Counting clipped rows")
    return metric.clipping_notes(sum(clipped))


def _losses(metric: Metric, sample: PooledSample) -> LossDistribution | None:
    if not (isinstance(metric, PointwiseMetric) and isinstance(sample.statistic, PooledMean)):
        return None
    mean = sample.statistic.unlinked()
    total, rows = mean.weight_totals.total, mean.weight_totals.effective
    variance = mean.scatter() * total * rows / (rows - 1) if rows > 1 else math.inf
    sd = math.sqrt(variance) if math.isfinite(variance) else None
    return mean.sketch.distribution(mean.value(), sd, is_score=bool(metric.higher_is_better))
