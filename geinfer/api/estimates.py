"""The risk of a fixed model, from its predictions on a test set."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from geinfer.api.aliases import Checks, Embeddings, PerClass, Training, Where
from geinfer.api.audits import auditor_for
from geinfer.api.checks import roles_among
from geinfer.api.routing import is_partitioned, training_in_memory
from geinfer.data.binding import bind
from geinfer.data.frames import Column, Columns, Data
from geinfer.estimators.fixed import estimate_aligned
from geinfer.leakage.options import AuditOptions, Embargo, Names
from geinfer.options import (
    Alternative,
    Average,
    AverageOver,
    BootstrapMethod,
    Bounds,
    Missing,
    OnLeak,
    Options,
    checks_keywords,
    deal,
    given,
)
from geinfer.records.estimate import GEEstimate
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.registry import METRIC_OPTION_NAMES, MetricLike, resolve_metric
from geinfer.stats.metrics.survival import under_censoring


@checks_keywords
def estimate(
    predictions: Data | None = None,
    labels: Data | None = None,
    *,
    metric: MetricLike,
    train: Training | None = None,
    test: Data | None = None,
    id: Columns | None = None,
    y_true: Column | None = None,
    y_pred: Column | None = None,
    y_prob: PerClass | None = None,
    y_logit: PerClass | None = None,
    y_score: PerClass | None = None,
    value: Column | None = None,
    proxy: Column | None = None,
    follow_up: Column | None = None,
    weight: Column | None = None,
    group: Columns | None = None,
    strata: Column | None = None,
    time: Column | None = None,
    positive: Hashable | None = None,
    threshold: float | None = None,
    prevalence: float | None = None,
    horizon: float | None = None,
    where: Where | None = None,
    average: Average | None = None,
    bounds: Bounds | None = None,
    higher_is_better: bool | None = None,
    average_over: AverageOver = "rows",
    independent: bool = False,
    confidence_level: float = 0.95,
    alternative: Alternative = "two-sided",
    interval_method: str = "auto",
    bootstrap_method: BootstrapMethod = "bca",
    n_resamples: int = 2000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    missing: Missing = "raise",
    on_leak: OnLeak = "warn",
    checks: Checks | None = None,
    accept: Checks | None = None,
    features: Names | None = None,
    ignore: Names | None = None,
    text: Names | None = None,
    embeddings: Embeddings | None = None,
    min_cosine: float | None = None,
    embargo: Embargo | None = None,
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
            columns with these names. Naming one prediction sets aside those not named. `id` may
            list the columns of a key, as in ``["task", "sample"]``.
        y_logit: In place of `y_prob`: the positive class's log-odds, or a logit for each class.
        group, time, strata, weight: How the rows depend on each other and were sampled. Only
            a column called ``sample_weight`` is found by name. `group` may list crossed units,
            as in ``["item", "seed"]``; of nested ones, the outer one counts.
        independent: True vouches that the rows are independent, so that no interval is widened
            for dependence that the data shows.
        positive: The positive class.
        threshold: Predict the positive class where its probability or score is at least this.
            A column called ``y_pred`` is then not used.
        prevalence: The population's share of positives, to which a case-control set is weighted.
        proxy: A cheap stand-in, on every row, for a `value` or `y_true` that only some rows have.
        follow_up, horizon: The time to the event or to censoring, with `y_true` saying which;
            and the time by which the risk is judged.
        where: Keep only the rows whose columns have these values.
        average: ``"binary"``, ``"macro"`` or ``"weighted"``, for metrics of one class.
        average_over: What counts equally: ``"rows"``, ``"groups"`` or ``"strata"``.
        bounds, higher_is_better: The range and direction of `value` or of your own function.
        confidence_level: The share of test sets on which an interval should hold the truth.
        alternative: ``"two-sided"``, ``"less"`` for an upper bound, or ``"greater"``.
        interval_method: ``"auto"``; ``"cautious"``, the wider bound that a requirement must pass;
            or, for a guarantee at any size, ``"hoeffding"``, ``"empirical_bernstein"``,
            ``"betting"`` or ``"confidence_sequence"``.
        bootstrap_method: ``"bca"``, ``"percentile"``, ``"basic"`` or ``"studentized"``.
        n_resamples: How many bootstrap samples to draw; 0 turns the bootstrap off.
        seed, n_jobs, progress: The result depends on the seed, and never on `n_jobs`.
        missing: ``"raise"``, ``"drop"``, or ``"worst"`` for a bounded loss.
        on_leak: ``"warn"`` or ``"raise"``.
        checks, accept, features, ignore, text, embeddings, min_cosine, embargo: As in
            `geinfer.audit`.

    Raises:
        InputError: The data or an option can't be used. It lists every problem.
        NotEstimableError: The metric is undefined or infinite on this data.
        LeakageError: A leak was found and ``on_leak="raise"``.

    >>> import geinfer as gi
    >>> result = gi.estimate(y_true=[0, 1, 1, 0] * 25, y_pred=[0, 1, 0, 0] * 25, metric="error")
    >>> result.point
    0.25
    """
    return _estimate(locals())


@checks_keywords
@dataclass(frozen=True, repr=False, eq=False)
class FixedModelEstimator(Options):
    """Estimates the risk of one trained model. It can be used again on any number of test sets.

    The metric and the options are those of `geinfer.estimate`.

    >>> estimator = FixedModelEstimator("mae", confidence_level=0.9)
    >>> estimator.estimate(y_true=[1, 2, 3, 4], y_pred=[2, 2, 3, 5]).point
    0.5
    """

    metric: MetricLike
    _: KW_ONLY
    average: Average | None = None
    bounds: Bounds | None = None
    higher_is_better: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _metric(vars(self))  # A wrong metric is refused before there is any data.

    def __repr__(self) -> str:
        changed = [
            f"{k}={getattr(self, k)!r}" for k, v in vars(Options()).items() if v != getattr(self, k)
        ]
        return f"FixedModelEstimator({', '.join([repr(_metric(vars(self)).label), *changed])})"

    @checks_keywords
    def estimate(
        self,
        predictions: Data | None = None,
        labels: Data | None = None,
        *,
        train: Training | None = None,
        test: Data | None = None,
        id: Columns | None = None,
        y_true: Column | None = None,
        y_pred: Column | None = None,
        y_prob: PerClass | None = None,
        y_logit: PerClass | None = None,
        y_score: PerClass | None = None,
        value: Column | None = None,
        proxy: Column | None = None,
        follow_up: Column | None = None,
        weight: Column | None = None,
        group: Columns | None = None,
        strata: Column | None = None,
        time: Column | None = None,
        positive: Hashable | None = None,
        threshold: float | None = None,
        prevalence: float | None = None,
        horizon: float | None = None,
        where: Where | None = None,
        checks: Checks | None = None,
        accept: Checks | None = None,
        features: Names | None = None,
        ignore: Names | None = None,
        text: Names | None = None,
        embeddings: Embeddings | None = None,
        min_cosine: float | None = None,
        embargo: Embargo | None = None,
    ) -> GEEstimate:
        """Estimate the risk. Every argument is as in `geinfer.estimate`."""
        return _estimate(vars(self) | locals())


def _metric(arguments: Mapping[str, Any]) -> Metric:
    return resolve_metric(arguments["metric"], **given(METRIC_OPTION_NAMES, arguments))


def _estimate(arguments: Mapping[str, Any]) -> GEEstimate:
    metric, options = _metric(arguments), deal(Options, arguments)
    frames, roles = (arguments["predictions"], arguments["labels"]), roles_among(arguments)
    metric = under_censoring(metric, roles)
    training = training_in_memory(arguments["train"])
    auditor = auditor_for(arguments["train"], arguments["test"], deal(AuditOptions, arguments))
    if is_partitioned(*frames):
        from geinfer.distributed.estimate import estimate_partitioned

        return estimate_partitioned(metric, frames, roles, auditor, options)
    rows = bind(*frames, roles, metric.need, options.missing).trained_on(training)
    metric = metric.with_defaults(**{**rows.implied, **given(rows.implied, arguments)})
    return estimate_aligned(metric, rows, options, auditor.audit(rows, roles, options))
