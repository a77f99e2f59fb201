"""The risk of a fixed model, from its predictions on a test set."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from geinfer.api.aliases import Checks, Embeddings, PerClass, Training, Where
from geinfer.api.audits import auditor_for
from geinfer.api.routing import is_partitioned, training_in_memory
from geinfer.data.binding import bind
from geinfer.data.frames import Column, Columns, Data
from geinfer.data.roles import ROLE_NAMES
from geinfer.errors import InputError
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
    """Estimate how well a trained model does on new data, from its predictions on a test set.

    Pass one table that holds both predictions and labels, a table for each, or only arrays. A
    table is a data frame or the path of a file. Each argument from `id` to `time` takes a column's
    name or an array. Columns called ``id``, ``y_true``, ``y_pred``, ``y_prob``, ``y_logit``,
    ``y_score``, ``value`` and ``sample_weight`` are found without being named. Once you name one
    kind of prediction, the other kinds are used only if you name them too.

    `id` and `group` also take several columns, as a list of names, a list of arrays or a table. A
    list of text that is as long as the data is taken for values, unless each entry names a column.

    Args:
        predictions: The table of predictions, which may hold the labels too. A Dask frame or a
            very large Parquet file is processed in parts, without being loaded whole.
        labels: The table of true labels, if they are separate. Its rows are matched to the
            predictions by `id`, or else by position.
        metric: What to measure. Give a name such as ``"error"`` or ``"huber(delta=2)"``, a
            `geinfer.Metric`, or your own function of ``(y_true, y_pred)``.
        train: The training data, which is searched for leakage into the test set. If other data
            was used for tuning, give a mapping such as ``{"train": ..., "tuning": ...}``.
        test: The test rows' features for that search, if the other two tables lack them.
        id: What identifies a row. A list such as ``["task", "sample"]`` makes one key.
        y_true: The true class or number.
        y_pred: The predicted class or number.
        y_prob: The predicted probability of the positive class, or a column for each class.
        y_logit: The same as finite log-odds or logits, in place of `y_prob`.
        y_score: A score that only ranks the rows, and is higher for the positive class.
        value: A loss or score that you computed for each row, for ``metric="mean"``.
        proxy: A cheap stand-in, such as an automatic judge's grade, for a `value` or `y_true` that
            only a random sample of the rows have. Every row needs one. Its bias is corrected.
        follow_up: For a censored outcome, the time until the event or until observation ended.
            `y_true` then says whether the event was seen.
        weight: The sampling weight, which is the inverse of a row's chance of being sampled.
            Weights can't be negative or all 0, and their scale doesn't matter.
        group: The unit within which rows depend on each other, such as a patient. List two or
            three for crossed units, as in ``["item", "seed"]``. Of nested units, the outer counts.
        strata: Fixed parts of the population that were sampled separately.
        time: When each row was observed, if neighbouring rows may depend on each other.
        positive: The positive class. It is inferred for 0/1, -1/1, true/false and yes/no.
        threshold: The positive class is predicted where its probability or score is at least
            this. A column called ``y_pred`` is then not used.
        prevalence: The share of positives in the population. Give it if cases and controls were
            sampled separately, and the rows are weighted to match it.
        horizon: For a censored outcome, the time by which the event is predicted to happen.
        where: Keeps only the rows with these values, as in ``{"split": "test"}``.
        average: How a metric of one class, such as recall, treats several classes. ``"binary"``
            scores the positive class, ``"macro"`` averages the classes equally, and ``"weighted"``
            averages them by their size.
        bounds: The lowest and highest value that `value` or your own function can take. Knowing
            them makes the interval safer in small samples.
        higher_is_better: Whether `value` or your own function is a score (True) or a loss (False).
        average_over: What counts equally in the result: ``"rows"``, ``"groups"`` or ``"strata"``.
        independent: True states that the rows are independent. Otherwise the interval is widened
            if the data shows dependence that you didn't declare with `group` or `time`.
        confidence_level: The share of test sets on which the interval should hold the true value.
        alternative: ``"two-sided"`` gives an interval, ``"less"`` an upper bound, and
            ``"greater"`` a lower bound.
        interval_method: ``"auto"`` chooses the method that suits the metric and the sampling.
            ``"cautious"`` gives the wider bound that a summary's requirement must pass. For a
            bounded loss, ``"hoeffding"``, ``"empirical_bernstein"``, ``"betting"`` and
            ``"confidence_sequence"`` guarantee their coverage at any sample size.
        bootstrap_method: ``"bca"``, ``"percentile"``, ``"basic"`` or ``"studentized"``.
        n_resamples: How many bootstrap samples to draw. 0 turns the bootstrap off.
        seed: The seed of everything random. The same seed gives the same result.
        n_jobs: How many cores to use; by default, all. It never changes the result.
        progress: Whether to show progress and the time left, on standard error. By default they
            are shown for slow work.
        missing: What to do with a row that lacks a prediction or a label. ``"raise"`` refuses the
            data and ``"drop"`` leaves the row out. ``"worst"`` gives a missing prediction the
            worst value of a bounded metric.
        on_leak: Whether a leak gives a warning (``"warn"``) or an error (``"raise"``).
        checks, accept, features, ignore, text, embeddings, min_cosine, embargo: Settings for the
            search for leakage, as in `geinfer.audit`.

    Returns:
        The estimate. Report its `point` with its `interval`, and read its `notes`.

    Raises:
        InputError: The data or an option can't be used. The message lists every problem.
        NotEstimableError: The metric is undefined or infinite on this data.
        LeakageError: A leak was found and ``on_leak="raise"``.

    Examples:
        A classifier is wrong on 25 of 100 test rows:

        >>> import geinfer as gi
        >>> labels, predicted = [0, 1, 1, 0] * 25, [0, 1, 0, 0] * 25
        >>> result = gi.estimate(y_true=labels, y_pred=predicted, metric="error")
        >>> print(f"{result.point:.0%} {result.interval:.0%}")
        25% [17%, 35%]
    """
    return _estimate(locals())


@checks_keywords
@dataclass(frozen=True, repr=False, eq=False)
class FixedModelEstimator(Options):
    """A metric and its settings, kept together to estimate on any number of test sets.

    Args:
        metric: What to measure, as in `geinfer.estimate`.
        average, bounds, higher_is_better, average_over, independent, missing, on_leak: How the
            rows are scored, as in `geinfer.estimate`.
        confidence_level, alternative, interval_method, bootstrap_method, n_resamples: Which
            intervals are given, as in `geinfer.estimate`.
        seed, n_jobs, progress: How the work is done, as in `geinfer.estimate`.

    Examples:
        >>> import geinfer as gi
        >>> upper_bound = gi.FixedModelEstimator("mae", alternative="less")
        >>> upper_bound
        FixedModelEstimator('mae', alternative='less')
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
        """Estimate the metric on one test set.

        Args:
            predictions, labels, train, test, where: The data, as in `geinfer.estimate`.
            id, y_true, y_pred, y_prob, y_logit, y_score, value, proxy, follow_up: Its columns.
            weight, group, strata, time: How its rows were sampled.
            positive, threshold, prevalence, horizon: How its outcome is read.
            checks, accept, features, ignore, text, embeddings, min_cosine, embargo: Settings for
                the search for leakage, as in `geinfer.audit`.

        Returns:
            What `geinfer.estimate` returns with this estimator's metric and settings.

        Examples:
            >>> import geinfer as gi
            >>> estimator = gi.FixedModelEstimator("mae", confidence_level=0.9)
            >>> estimator.estimate(y_true=[1, 2, 3, 4], y_pred=[2, 2, 3, 5]).point
            0.5
        """
        return _estimate(vars(self) | locals())


def roles_among(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The roles that a call was given."""
    roles: dict[str, Any] = given(ROLE_NAMES, arguments)
    if "prevalence" in roles and arguments.get("average_over", "rows") != "rows":
        raise InputError("prevalence= and average_over= each set the rows' weights; give only one.")
    return roles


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
