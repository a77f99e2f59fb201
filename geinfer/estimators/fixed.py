"""The risk of a fixed model, from its predictions on a test set."""

from dataclasses import replace

from geinfer.data.binding import Bound
from geinfer.data.layouts.folds import described
from geinfer.estimators.dependence import find_dependence
from geinfer.estimators.independence import flagged_rows
from geinfer.estimators.leak_effect import leak_effect
from geinfer.estimators.risk import bind, estimate_risk
from geinfer.options import Options
from geinfer.records.audit import Audit
from geinfer.records.estimate import GEEstimate
from geinfer.stats.metrics.base import Metric


def estimate_aligned(metric: Metric, rows: Bound, options: Options, audit: Audit) -> GEEstimate:
    """The full record, for rows that are already bound and audited."""
    statistic = bind(metric, rows.observations, options.average_over)
    if found := find_dependence([statistic], rows.observations, options):
        rows = replace(rows, observations=replace(rows.observations, **found))
        statistic = bind(metric, rows.observations, options.average_over)
    result = estimate_risk(metric, rows.observations, options, audit, statistic)
    effect = leak_effect(metric, rows.observations, flagged_rows(audit, rows), options)
    return replace(as_read(result, rows), leak_effect=effect)


def as_read(record: GEEstimate, rows: Bound, *notes: str) -> GEEstimate:
    """The record, with what reading the data showed: its counts, columns, notes and folds."""
    notes = (*rows.notes, *notes, *record.notes)
    return described(replace(record, rows=rows.rows, columns=rows.columns, notes=notes), rows.folds)
