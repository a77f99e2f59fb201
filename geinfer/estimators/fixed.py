"""The risk of a fixed model, from its predictions on a test set."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeAlias

from geinfer.data.aligned import Aligned
from geinfer.data.layouts.out_of_fold import described
from geinfer.data.roles import Roles
from geinfer.data.sources import Data
from geinfer.estimators.independence import flagged_rows
from geinfer.estimators.leak_effect import leak_effect
from geinfer.estimators.risk import estimate_risk
from geinfer.options import CommonOptions, Options
from geinfer.records.audit import Audit
from geinfer.records.estimate import GEEstimate
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.registry import (
    MetricOptions,
)

# TRANSITIONAL: this alias and the three TypedDicts.
Training: TypeAlias = Data | Mapping[str, Data]


class Settings(CommonOptions, MetricOptions, total=False):
    """The keywords that say how to estimate."""


class DataKeywords(Roles, total=False):
    """The keywords that say how to read the data."""


class EstimateKeywords(Settings, DataKeywords, total=False):
    """Every keyword of `estimate`."""


def estimate_aligned(metric: Metric, rows: Aligned, options: Options, audit: Audit) -> GEEstimate:
    """The full record, for rows that are already aligned and audited."""
    result = estimate_risk(metric, rows.observations, options, audit)
    record = replace(
        result,
        rows=rows.rows,
        columns=rows.columns,
        notes=(*rows.notes, *result.notes),
        leak_effect=leak_effect(metric, rows.observations, flagged_rows(audit, rows), options),
    )
    return described(record, rows.folds)
