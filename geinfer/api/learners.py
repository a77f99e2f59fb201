"""The public functions for learners, which are scored by fitting them to parts of the data."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import (
    TYPE_CHECKING,
    Any,
    Literal,
    TypeAlias,
    get_args,
)

from geinfer.api.aliases import Checks, PerClass, Where
from geinfer.data.frames import Column, Columns, Data
from geinfer.data.roles import LEARNER_ROLES, ROLE_NAMES
from geinfer.errors import InputError, KeywordError
from geinfer.estimators.independence import report_leak
from geinfer.learners.curve import CurveEstimator
from geinfer.learners.fitting import Folder
from geinfer.learners.learner import Learner, LearnerLike
from geinfer.learners.methods.base import UNSUPPORTED_ROLES
from geinfer.learners.methods.bootstrap import Variant
from geinfer.learners.methods.choice import final_estimator, first_estimator, named_estimator
from geinfer.learners.methods.corrected_t import CorrectedTEstimator
from geinfer.learners.methods.cv import Folds
from geinfer.learners.plans import Splits
from geinfer.options import (
    Adjustment,
    Alternative,
    Average,
    AverageOver,
    BootstrapMethod,
    Bounds,
    Missing,
    OnLeak,
    check_choice,
    checks_keywords,
    deal,
    given,
)
from geinfer.records.comparison import Comparison
from geinfer.records.curve import LearningCurve
from geinfer.records.estimate import GEEstimate
from geinfer.stats.metrics.registry import MetricLike

if TYPE_CHECKING:
    from geinfer.api.summaries import By, Metrics
    from geinfer.records.summary import RiskSummary

LearnerTest: TypeAlias = Literal["auto", "corrected_t", "5x2cv"]


def _supported(arguments: dict[str, Any]) -> dict[str, Any]:
    if refused := given(UNSUPPORTED_ROLES, arguments):
        raise KeywordError(*(UNSUPPORTED_ROLES[role] for role in refused))
    return arguments


@checks_keywords
def estimate_learner(
    learner: LearnerLike,
    X: Any,
    y: Column | None = None,
    *,
    metric: MetricLike,
    method: str = "auto",
    max_fits: int | None = None,
    folds: Folds | None = None,
    repeats: int | None = None,
    test_size: float | None = None,
    pairs: int | None = None,
    gap: int | None = None,
    variant: Variant | None = None,
    cv: Folds | None = None,
    y_true: Column | None = None,
    id: Columns | None = None,
    group: Columns | None = None,
    time: Column | None = None,
    weight: None = None,
    strata: None = None,
    positive: Hashable | None = None,
    threshold: float | None = None,
    stratify: bool | None = None,
    cache: Folder | None = None,
    check_copies: bool = True,
    accept: Checks | None = None,
    average: Average | None = None,
    bounds: Bounds | None = None,
    higher_is_better: bool | None = None,
    confidence_level: float = 0.95,
    alternative: Alternative = "two-sided",
    n_resamples: int = 2000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    missing: Missing = "raise",
    on_leak: OnLeak = "warn",
    bootstrap_method: BootstrapMethod = "bca",
    interval_method: str = "auto",
    average_over: AverageOver = "rows",
    independent: bool = False,
) -> GEEstimate:
    """Estimate how well a learner generalizes, by fitting it to parts of the data.

    The result's `estimand`, `n_train` and `n_fits` say what was estimated and at what cost.

    Args:
        learner: A scikit-learn estimator, pipeline or search, which is cloned for every fit. Or
            a function of ``(X, y)`` that returns a fitted model or a function of X.
        X: The features: a frame, an array, a sparse matrix, a list or a path.
        y, group, time, id: Arrays, or names of columns of X, which are then not features. Groups
            stay together, and with `time` each fit sees only the past.
        y_true: Another name for `y`.
        weight, strata: Only None, since resampling supports neither.
        metric: A name, a `Metric` or a function, as in `geinfer.estimate`.
        method: ``"auto"``, ``"holdout"``, ``"cv"``, ``"corrected_t"``, ``"conservative_z"``,
            ``"nested_cv"``, or the bootstrap's ``"optimism"``, ``"oob"``, ``".632"`` or
            ``".632+"``.
        max_fits: The most fits that ``"auto"`` may use. It gives its reasons in `notes`.
        folds, repeats, test_size, pairs, gap, variant: For a named method, as in its class.
        cv: A scikit-learn splitter, or ``(train, test)`` pairs of row positions.
        threshold: The probability at or above which the positive class is predicted.
        stratify: Whether splits keep the classes' shares; by default, where that does no harm.
        cache: A folder in which to keep each fit's predictions, so that a run can resume.
        check_copies: False skips the search for copies and undeclared groups across the splits.
        accept: Checks whose suspect findings you have looked into, as in `geinfer.audit`, or
            ``"fitted_state"`` for a model inside the learner that was fitted to other data.
        missing: ``"drop"`` leaves out rows with no label.
        positive, average, bounds, higher_is_better, confidence_level, alternative, seed, n_jobs,
            progress, on_leak, independent: As in `geinfer.estimate`.
        n_resamples, bootstrap_method, interval_method, average_over: The same, for ``"holdout"``.

    Raises:
        InputError: The data or an option can't be used, or doesn't suit the method.
        FitError: The learner failed on a split, or predicted something unusable.
        NotEstimableError: The metric is undefined or infinite on the predictions.
        LeakageError: Copies, groups or times straddle a split and ``on_leak="raise"``.

    Examples:
        >>> import geinfer as gi
        >>> from sklearn.linear_model import Ridge
        >>> X, y = [[x] for x in range(40)], [x + x % 3 for x in range(40)]
        >>> result = gi.estimate_learner(Ridge(), X, y, metric="mae", method="cv", folds=4)
        >>> result.n_fits, result.n_train
        (4, 30)
    """
    arguments = _supported(locals())
    first, model = first_estimator(arguments), Learner(learner)
    data = first.read(X, y, given(LEARNER_ROLES, arguments))
    estimator, reason = final_estimator(first, model, data, arguments)
    record = estimator.resample(model, data)
    return replace(record, notes=(*reason, *record.notes))


@checks_keywords
def estimate_resampled(
    table: Data,
    *,
    metric: MetricLike,
    method: str,
    n: int | None = None,
    split: Column | None = None,
    id: Columns | None = None,
    y_true: Column | None = None,
    y_pred: Column | None = None,
    y_prob: PerClass | None = None,
    y_logit: PerClass | None = None,
    y_score: PerClass | None = None,
    value: Column | None = None,
    weight: Column | None = None,
    group: Columns | None = None,
    strata: Column | None = None,
    time: Column | None = None,
    positive: Hashable | None = None,
    threshold: float | None = None,
    where: Where | None = None,
    average: Average | None = None,
    bounds: Bounds | None = None,
    higher_is_better: bool | None = None,
    confidence_level: float = 0.95,
    alternative: Alternative = "two-sided",
    n_resamples: int = 2000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    missing: Missing = "raise",
    on_leak: OnLeak = "warn",
    bootstrap_method: BootstrapMethod = "bca",
    interval_method: str = "auto",
    average_over: AverageOver = "rows",
    independent: bool = False,
) -> GEEstimate:
    """Estimate a learner's error from its out-of-fold losses or predictions.

    Args:
        table: A frame or a path with a row for each test prediction: `split` (the fit), `id` (the
            test row), `n_train`, and `value` or `y_true` with a prediction. Nested CV adds
            `repeat`, `outer_fold` and `inner_fold`, which is empty for outer fits. The
            conservative z adds `pair` and `half`, which are empty for splits of all the data.
        metric: ``"mean"`` for `value`, or any metric of the predictions.
        method: ``"holdout"``, ``"cv"``, ``"corrected_t"``, ``"conservative_z"`` or
            ``"nested_cv"``. The table must have the splits that it needs.
        n: The rows in the data set; by default, as the table implies.
        split: The column that says which fit made each prediction, if it has another name.
        id, y_true, y_pred, y_prob, y_logit, y_score, value, group, positive, where: As in
            `geinfer.estimate`, except that an id recurs in every split that tests it.
        average, bounds, higher_is_better, confidence_level, alternative, seed, n_jobs, progress,
            missing, on_leak, independent: As in `geinfer.estimate`.
        threshold: The cut-off that turns probabilities or scores into classes.
        weight, strata, n_resamples, bootstrap_method, interval_method, average_over: The same,
            for ``"holdout"`` alone.
        time: The same, for ``"holdout"`` and ``"cv"``.

    Raises:
        InputError: The table or an option can't be used, or doesn't fit the method.
        NotEstimableError: The metric is undefined or infinite on these predictions.
        LeakageError: Groups or times straddle the splits and ``on_leak="raise"``.

    Examples:
        >>> import geinfer as gi
        >>> table = {"split": [0, 0, 0, 1, 1, 1], "value": [1.0, 2.0, 3.0, 2.0, 4.0, 6.0]}
        >>> gi.estimate_resampled(table, metric="mean", method="cv").point
        3.0
    """
    arguments = locals()
    from geinfer.learners.table import check_table_method, read_table

    check_table_method(method)
    estimator = named_estimator(method, {}, arguments)
    record = estimator.score(read_table(estimator, table, given(ROLE_NAMES, arguments), split, n))
    report_leak(record.independence, on_leak)
    return record


@checks_keywords
def learning_curve(
    learner: LearnerLike,
    X: Any,
    y: Column | None = None,
    *,
    metric: MetricLike,
    train_sizes: Sequence[float] = (0.2, 0.4, 0.6, 0.8, 1.0),
    repeats: int = 25,
    test_size: float | None = None,
    y_true: Column | None = None,
    id: Columns | None = None,
    group: Columns | None = None,
    time: Column | None = None,
    weight: None = None,
    strata: None = None,
    positive: Hashable | None = None,
    threshold: float | None = None,
    stratify: bool | None = None,
    cache: Folder | None = None,
    check_copies: bool = True,
    accept: Checks | None = None,
    average: Average | None = None,
    bounds: Bounds | None = None,
    higher_is_better: bool | None = None,
    confidence_level: float = 0.95,
    alternative: Alternative = "two-sided",
    n_resamples: int = 2000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    missing: Missing = "raise",
    on_leak: OnLeak = "warn",
    bootstrap_method: BootstrapMethod = "bca",
    interval_method: str = "auto",
    average_over: AverageOver = "rows",
    independent: bool = False,
) -> LearningCurve:
    """Estimate a learner's error at several training sizes, and what training on fewer costs.

    Each repeat sets a test part aside, and fits nested subsets of the rest.

    Args:
        learner, X, y, metric: As in `geinfer.estimate_learner`, like every argument that isn't
            listed here. `time` is refused, since random subsets would train on the future.
        train_sizes: At least two. Whole numbers count rows, or groups; others are shares of
            what the test part leaves.
        repeats: The number of test parts; each takes a fit for every size.
        test_size: A share, or a count of the rows or groups. By default 0.1, or more where the
            metric needs it.

    Raises:
        InputError, FitError, NotEstimableError, LeakageError: As `geinfer.estimate_learner` does.

    Examples:
        >>> import geinfer as gi
        >>> from sklearn.linear_model import Ridge
        >>> X, y = [[x] for x in range(40)], [x + x % 3 for x in range(40)]
        >>> gi.learning_curve(Ridge(), X, y, metric="mae", train_sizes=[10, 30], repeats=3).sizes
        (10, 30)
    """
    arguments = _supported(locals())
    if time is not None:
        raise InputError(
            "A learning curve needs random subsets, which would train on the future. With time=, "
            "use estimate_learner."
        )
    estimator = deal(CurveEstimator, arguments)
    return estimator.curve(Learner(learner), estimator.read(X, y, given(LEARNER_ROLES, arguments)))


@checks_keywords
def compare_learners(
    learners: Mapping[Any, LearnerLike] | Sequence[LearnerLike],
    X: Any,
    y: Column | None = None,
    *,
    metric: MetricLike,
    method: LearnerTest = "auto",
    repeats: int | None = None,
    test_size: float | None = None,
    cv: int | Splits | None = None,
    adjust: Adjustment = "holm",
    margin: float | None = None,
    y_true: Column | None = None,
    id: Columns | None = None,
    group: Columns | None = None,
    time: Column | None = None,
    weight: None = None,
    strata: None = None,
    positive: Hashable | None = None,
    threshold: float | None = None,
    stratify: bool | None = None,
    cache: Folder | None = None,
    check_copies: bool = True,
    accept: Checks | None = None,
    average: Average | None = None,
    bounds: Bounds | None = None,
    higher_is_better: bool | None = None,
    confidence_level: float = 0.95,
    alternative: Alternative = "two-sided",
    n_resamples: int = 2000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    missing: Missing = "raise",
    on_leak: OnLeak = "warn",
    bootstrap_method: BootstrapMethod = "bca",
    interval_method: str = "auto",
    average_over: AverageOver = "rows",
    independent: bool = False,
) -> Comparison:
    """Compare learning procedures by fitting each on the same splits of the data.

    Args:
        learners: A mapping of names to scikit-learn estimators or fitting functions, or a list.
        X, y, metric: As in `geinfer.estimate_learner`, like every argument not listed here.
        method: ``"corrected_t"`` (the default) compares the learners when trained on 90% of the
            data, with 25 fits each. ``"5x2cv"`` is the F test on half of it, with 10 fits each.
        repeats, test_size, cv: For the corrected t: the number of splits and their test share,
            or a number of folds, or a splitter of your own.
        adjust, margin: As in `geinfer.compare`.

    Raises:
        InputError: The data or an option can't be used. Neither test allows for `time`.
        FitError: A learner failed on a split.

    Examples:
        >>> import geinfer as gi
        >>> from sklearn.linear_model import Ridge
        >>> X, y = [[x] for x in range(40)], [x + x % 3 for x in range(40)]
        >>> learners = {"light": Ridge(1), "heavy": Ridge(5000)}
        >>> gi.compare_learners(learners, X, y, metric="mae", repeats=5).best.name
        'light'
    """
    arguments = _supported(locals())
    from geinfer.comparison.learners import FiveByTwo, compare_on_splits, named_learners
    from geinfer.comparison.pairs import PairOptions

    check_choice("method", method, get_args(LearnerTest))
    if time is not None:
        raise InputError(
            "These tests need random splits, which would train on the future. Fit each learner "
            "on the earlier rows, and pass their predictions of the later ones to compare() with "
            "time=."
        )
    kind = FiveByTwo if method == "5x2cv" else CorrectedTEstimator
    estimator, settings = deal(kind, arguments), deal(PairOptions, arguments)
    named = named_learners(learners)
    return compare_on_splits(
        estimator, named, estimator.read(X, y, given(LEARNER_ROLES, arguments)), settings
    )


@checks_keywords
def summarize_learner(
    learner: LearnerLike,
    X: Any,
    y: Column | None = None,
    *,
    require: str | Iterable[str] | None = None,
    by: By | None = None,
    metric: Metrics | None = None,
    metrics: Metrics | None = None,
    allow_leak: float | None = None,
    thresholds: float | Iterable[float] | None = None,
    name: str | None = None,
    intended_use: str | None = None,
    population: str | None = None,
    outcome: str | None = None,
    model_version: str | None = None,
    limitations: str | Sequence[str] | None = None,
    method: str = "auto",
    max_fits: int | None = None,
    folds: Folds | None = None,
    repeats: int | None = None,
    test_size: float | None = None,
    pairs: int | None = None,
    gap: int | None = None,
    cv: Folds | None = None,
    y_true: Column | None = None,
    id: Columns | None = None,
    group: Columns | None = None,
    time: Column | None = None,
    weight: None = None,
    strata: None = None,
    positive: Hashable | None = None,
    threshold: float | None = None,
    stratify: bool | None = None,
    cache: Folder | None = None,
    check_copies: bool = True,
    accept: Checks | None = None,
    average: Average | None = None,
    bounds: Bounds | None = None,
    higher_is_better: bool | None = None,
    confidence_level: float = 0.95,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    missing: Missing = "raise",
    on_leak: OnLeak = "warn",
) -> RiskSummary:
    """Judge a learner against requirements without a test set, from one set of fits.

    The report is that of `geinfer.summarize`, with the intervals of `geinfer.estimate_learner`.

    Args:
        learner, X, y: As in `geinfer.estimate_learner`, like every argument not listed here.
        method: Likewise, except for the biased ``"oob"``, ``".632"`` and ``".632+"``.
        by: As in `geinfer.summarize`. A column of X that it names remains a feature.
        require, metric, metrics, allow_leak, thresholds, name, intended_use, population, outcome,
            model_version, limitations: As in `geinfer.summarize`.

    Raises:
        InputError, FitError, NotEstimableError, LeakageError: As `geinfer.estimate_learner` does.

    Examples:
        >>> import geinfer as gi
        >>> from sklearn.linear_model import Ridge
        >>> X, y = [[x] for x in range(40)], [x + x % 3 for x in range(40)]
        >>> gi.summarize_learner(Ridge(), X, y, require="mae < 0.1", method="cv").verdict
        'not_met'
    """
    arguments = _supported(locals())
    from geinfer.api.summaries import _LISTS, _several
    from geinfer.records.results import ABOUT
    from geinfer.summary.analysis import Request
    from geinfer.summary.fitted import recorded, summarize_by_fitting

    arguments |= {key: _several(arguments[key]) for key in _LISTS if arguments[key] is not None}
    recorder, X = recorded(arguments)
    stated = given(arguments, arguments) | {"recorder": recorder, "about": given(ABOUT, arguments)}
    return summarize_by_fitting(deal(Request, stated), learner, X, y, arguments)
