"""The risk of a fixed model, from its predictions on a test set."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeAlias, Unpack

from geinfer.data.align import align
from geinfer.data.aligned import Aligned
from geinfer.data.layouts.out_of_fold import described
from geinfer.data.roles import ROLE_NAMES, Roles
from geinfer.data.sources import Data
from geinfer.distributed.routing import is_partitioned
from geinfer.estimators.independence import check_independence, flagged_rows
from geinfer.estimators.leak_effect import leak_effect
from geinfer.estimators.risk import estimate_risk
from geinfer.leakage.options import AUDIT_OPTION_NAMES, AuditOptions
from geinfer.options import OPTION_NAMES, CommonOptions, Options, sort_keywords
from geinfer.records.audit import Audit
from geinfer.records.estimate import GEEstimate
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.registry import (
    METRIC_OPTION_NAMES,
    MetricLike,
    MetricOptions,
    resolve_metric,
)

Training: TypeAlias = Data | Mapping[str, Data]


class Settings(CommonOptions, MetricOptions, total=False):
    """The keywords that say how to estimate."""


class DataKeywords(Roles, AuditOptions, total=False):
    """The keywords that say how to read the data."""


class EstimateKeywords(Settings, DataKeywords, total=False):
    """Every keyword of `estimate`."""


class FixedModelEstimator:
    """Estimates the risk of one trained model. It can be used again on any number of test sets.

    The metric and the settings are those of `geinfer.estimate`.
    """

    def __init__(self, metric: MetricLike, **settings: Unpack[Settings]) -> None:
        of_metric, options = sort_keywords(settings, METRIC_OPTION_NAMES, OPTION_NAMES)
        self._metric = resolve_metric(metric, **of_metric)
        self._options = Options(**options)

    def __repr__(self) -> str:
        defaults = vars(Options())
        changed = [f"{k}={v!r}" for k, v in vars(self._options).items() if v != defaults[k]]
        return f"FixedModelEstimator({', '.join([repr(self._metric.label), *changed])})"

    def estimate(
        self,
        predictions: Data | None = None,
        labels: Data | None = None,
        *,
        train: Training | None = None,
        test: Data | None = None,
        **keywords: Unpack[DataKeywords],
    ) -> GEEstimate:
        """Estimate the risk. The data and the roles are those of `geinfer.estimate`."""
        roles, audit_options = sort_keywords(keywords, ROLE_NAMES, AUDIT_OPTION_NAMES)
        metric, options = self._metric, self._options
        if is_partitioned(predictions, labels):
            from geinfer.distributed.estimate import estimate_in_parts

            frames = (predictions, labels)
            return estimate_in_parts(
                metric, frames, roles, train, test, options=options, audit_options=audit_options
            )
        rows = align(predictions, labels, roles, need=metric.need, missing=options.missing)
        audit = check_independence(
            rows, roles, train, test, options=options, audit_options=audit_options
        )
        return estimate_aligned(metric, rows, options, audit)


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


def estimate(
    predictions: Data | None = None,
    labels: Data | None = None,
    *,
    metric: MetricLike,
    train: Training | None = None,
    test: Data | None = None,
    **keywords: Unpack[EstimateKeywords],
) -> GEEstimate:
    """Estimate a fixed model's risk from its test predictions, with intervals and an audit.

    Args:
        predictions, labels: Frames or paths, joined by `id`. One frame may hold both, and the
            roles may be arrays instead. Dask frames and very large Parquet stay in partitions.
        metric: A name such as ``"error"`` or ``"huber(delta=2)"``, a `Metric`, or a function of
            ``(y_true, y_pred)``.
        train: The data used for training, or a mapping of names to every set used for training
            or tuning. Without it, independence is not checked.
        test: The test rows' features, if `predictions` and `labels` lack them.
        id, y_true, y_pred, y_prob, y_score, value: Column names or arrays. By default, the
            columns with these names. Naming one prediction sets aside those not named.
        group, time, strata, weight: How the rows depend on each other and were sampled. Only
            a column called ``sample_weight`` is found by name.
        positive: The positive class.
        where: Keep only the rows whose columns have these values.
        average: ``"binary"``, ``"macro"`` or ``"weighted"``, for metrics of one class.
        average_over: What counts equally: ``"rows"`` (the default), ``"groups"`` or ``"strata"``.
        bounds, higher_is_better: The range and direction of `value` or of your own function.
        confidence_level: 0.95 by default.
        alternative: ``"two-sided"``, ``"less"`` for an upper bound, or ``"greater"``.
        interval_method: ``"auto"``; ``"cautious"`` for a loss with a heavy tail; or, for a
            guarantee at any size, ``"hoeffding"``, ``"empirical_bernstein"``, ``"betting"`` or
            ``"confidence_sequence"``.
        bootstrap_method: ``"bca"``, ``"percentile"``, ``"basic"`` or ``"studentized"``.
        n_resamples: 2000 by default; 0 turns the bootstrap off.
        seed, n_jobs, progress: The result depends on the seed, and never on `n_jobs`.
        missing: ``"raise"``, ``"drop"``, or ``"worst"`` for a bounded loss.
        on_leak: ``"warn"`` or ``"raise"``.
        checks, accept, features, ignore, text, embeddings, min_cosine, embargo: As in
            `geinfer.audit`.

    Raises:
        InputError: The data or an option can't be used. It lists every problem.
        NotEstimableError: The metric is undefined or infinite on this data.
        LeakageError: A leak was found and ``on_leak="raise"``.
    """
    settings, data_keywords = sort_keywords(
        keywords, Settings.__annotations__, DataKeywords.__annotations__
    )
    estimator = FixedModelEstimator(metric, **settings)
    return estimator.estimate(predictions, labels, train=train, test=test, **data_keywords)
