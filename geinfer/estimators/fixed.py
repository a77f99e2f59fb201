"""The risk of a fixed model, from its predictions on a test set."""

from dataclasses import replace

from geinfer.data.binding import Bound
from geinfer.data.layouts.folds import described
from geinfer.estimators.dependence import with_dependence
from geinfer.estimators.independence import flagged_rows
from geinfer.estimators.leak_effect import leak_effect
from geinfer.estimators.risk import estimate_risk
from geinfer.options import Options
from geinfer.records.audit import Audit
from geinfer.records.estimate import GEEstimate
from geinfer.stats.metrics.base import Metric


def estimate_aligned(metric: Metric, rows: Bound, options: Options, audit: Audit) -> GEEstimate:
    """The full record, for rows that are already bound and audited."""
    rows = with_dependence(metric, rows, options)
    result = estimate_risk(metric, rows.observations, options, audit)
    record = replace(
        result,
        rows=rows.rows,
        columns=rows.columns,
        notes=(*rows.notes, *result.notes),
        leak_effect=leak_effect(metric, rows.observations, flagged_rows(audit, rows), options),
    )
    return described(record, rows.folds)
