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
    """Estimate how well a learner does on new data, when there is no test set to spare.

    The learner is fitted to parts of the data and tested on the rest, many times over. The interval
    allows for the rows that those fits share. By default this takes at most 40 fits.

    Args:
        learner: A scikit-learn estimator, pipeline or search, which is cloned for every fit. It may
            also be a function of ``(X, y)`` that returns a fitted model or a function of X.
        X: The features, as a data frame, an array, a sparse matrix, a list or the path of a file.
        y: The labels, as an array or the name of a column of X. A column that is named here, or in
            `id`, `group` or `time`, is not used as a feature.
        metric: What to measure: a name, a `geinfer.Metric`, a scikit-learn scorer or a function.
        method: How to split the data. ``"auto"`` usually runs two rounds of 20-fold
            cross-validation, and its first note says what it chose. The others are ``"holdout"``,
            ``"cv"``, ``"corrected_t"``, ``"conservative_z"``, ``"nested_cv"``, and the bootstrap's
            ``"optimism"``, ``"oob"``, ``".632"`` and ``".632+"``.
        max_fits: The most fits that ``"auto"`` may use.
        folds, repeats, test_size, pairs, gap, variant: The settings of a named method. They are
            described in its class, such as `geinfer.CVEstimator`.
        cv: A number of folds, a scikit-learn splitter, or ``(train, test)`` pairs of row positions.
        y_true: Another name for `y`.
        id: What identifies a row. Distinct ids tell the audit that like rows are not copies.
        group: The unit, such as a patient, whose rows must stay on one side of every split.
        time: When each row was observed. Each fit then trains only on the past.
        weight, strata: Must be None, since resampling supports neither.
        threshold: The positive class is predicted where its probability is at least this. Without
            it, classes come from the model's ``predict``.
        stratify: Whether every split keeps the classes' shares. By default they are kept for
            ``"cv"`` and ``"holdout"``, for a rare class, and for a metric such as the AUC.
        cache: A folder in which to keep each fit's predictions, so that a run can resume.
        check_copies: False skips the search for copies and undeclared groups across the splits.
        accept: The checks whose suspect findings you have found harmless, as in `geinfer.audit`.
            ``"fitted_state"`` accepts a model inside the learner that was fitted to other data.
        missing: ``"drop"`` leaves out the rows that have no label, which ``"raise"`` refuses.
        n_jobs: How many fits to run at once, as in scikit-learn. It never changes the result.
        positive, average, bounds, higher_is_better, independent: As in `geinfer.estimate`.
        confidence_level, alternative, seed, progress, on_leak: As in `geinfer.estimate`.
        n_resamples, bootstrap_method, interval_method, average_over: As in `geinfer.estimate`, for
            ``"holdout"`` only.

    Returns:
        The estimate. Report its `point` with its `interval`. Its `estimand` says in words what was
        estimated, `n_train` is the training size and `n_fits` counts the fits.

    Raises:
        InputError: The data or an option can't be used, or doesn't suit the method.
        FitError: The learner failed on a split, or predicted something unusable.
        NotEstimableError: The metric is undefined or infinite on the predictions.
        LeakageError: Copies, groups or times are on both sides of a split and ``on_leak="raise"``.

    Examples:
        >>> import geinfer as gi
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import LinearRegression
        >>> X, y = load_diabetes(return_X_y=True)
        >>> result = gi.estimate_learner(LinearRegression(), X, y, metric="mae")
        >>> print(f"{result.point:.0f} {result.interval:.0f} from {result.n_fits} fits")
        44 [40, 49] from 40 fits
    """
    arguments = _supported(locals())
    first, model = first_estimator(arguments), Learner(learner)
    data = first.read(X, y, given(LEARNER_ROLES, arguments))
    estimator, reason = final_estimator(first, data, arguments)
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
    """Estimate a learner's error from resampling that you have already run.

    Args:
        table: A data frame or a path, with a row for each test prediction. Its column ``split``
            names the fit, ``id`` the test row and ``n_train`` the fit's training size. It holds
            either each row's loss in ``value``, or ``y_true`` and a prediction. Nested
            cross-validation adds ``repeat``, ``outer_fold`` and ``inner_fold``, which is empty for
            the outer fits. The conservative z adds ``pair`` and ``half``, which are empty for
            splits of all the data.
        metric: ``"mean"`` for a table of losses, or any metric of the predictions.
        method: How the splits were made: ``"holdout"``, ``"cv"``, ``"corrected_t"``,
            ``"conservative_z"`` or ``"nested_cv"``. A table whose splits don't suit it is refused.
        n: The number of rows in the data set, if the table has no column ``n_train``.
        split: The column that says which fit made each prediction, if it has another name.
        id: What identifies a test row. It recurs in every split that tests the row.
        y_true, y_pred, y_prob, y_logit, y_score, value, group: Columns, as in `geinfer.estimate`.
        positive, threshold, where, average, bounds, higher_is_better: As in `geinfer.estimate`.
        confidence_level, alternative, seed, n_jobs, progress: As in `geinfer.estimate`.
        missing, on_leak, independent: As in `geinfer.estimate`, but ``missing="drop"`` is refused.
        time: As in `geinfer.estimate`, for ``"holdout"`` and ``"cv"`` only.
        weight, strata, n_resamples, bootstrap_method, interval_method, average_over: As in
            `geinfer.estimate`, for ``"holdout"`` only.

    Returns:
        The estimate, as from `geinfer.estimate_learner`.

    Raises:
        InputError: The table or an option can't be used, or doesn't suit the method.
        NotEstimableError: The metric is undefined or infinite on these predictions.
        LeakageError: Groups or times are on both sides of a split and ``on_leak="raise"``.

    Examples:
        The losses of six rows, in two folds:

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
    """Estimate a learner's error at several training sizes, and extrapolate it to all the rows.

    Each repeat sets a test part aside, and fits the learner to ever larger subsets of the rest.

    Args:
        learner, X, y, metric: As in `geinfer.estimate_learner`.
        train_sizes: At least two sizes. Whole numbers count rows or groups. Numbers up to 1 are
            shares of the rows that the test part leaves.
        repeats: The number of test parts. Each takes one fit for every size.
        test_size: The share, or the number, of rows or groups in a test part. By default it is a
            tenth, or more where the metric needs it.
        time: Must be None, since random subsets would train on the future.
        y_true, id, group, weight, strata, positive, threshold: As in `geinfer.estimate_learner`.
        stratify, cache, check_copies, accept, missing, n_jobs: As in `geinfer.estimate_learner`.
        average, bounds, higher_is_better, independent: As in `geinfer.estimate`.
        confidence_level, alternative, seed, progress, on_leak: As in `geinfer.estimate`.
        n_resamples, bootstrap_method, interval_method, average_over: These apply to a test set, so
            leave them out.

    Returns:
        The curve. Print it, draw it with its ``plot()``, or get a table from ``to_frame()``.

    Raises:
        InputError: The data or an option can't be used, or doesn't suit the method.
        FitError: The learner failed on a split, or predicted something unusable.
        NotEstimableError: The metric is undefined or infinite on the predictions.
        LeakageError: Copies, groups or times are on both sides of a split and ``on_leak="raise"``.

    Examples:
        >>> import geinfer as gi
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import LinearRegression
        >>> X, y = load_diabetes(return_X_y=True)
        >>> sizes = {"train_sizes": [20, 300], "repeats": 5}
        >>> curve = gi.learning_curve(LinearRegression(), X, y, metric="mae", **sizes)
        >>> [round(each.point) for each in curve.estimates]
        [64, 43]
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
    """Test whether one learner is better than another, by fitting each to the same splits.

    Args:
        learners: Two or more learners, as a mapping from names or as a list.
        X, y, metric: As in `geinfer.estimate_learner`.
        method: ``"corrected_t"``, which ``"auto"`` chooses, trains on 90% of the data and takes 25
            fits of each learner. ``"5x2cv"`` is an F test that trains on half and takes 10.
        repeats, test_size, cv: The splits of the corrected t, as in `geinfer.CorrectedTEstimator`.
        adjust: How the p-values allow for the number of pairs, as in `geinfer.compare`.
        margin: The largest difference that doesn't matter, as in `geinfer.compare`.
        time: Must be None, since random splits would train on the future.
        y_true, id, group, weight, strata, positive, threshold: As in `geinfer.estimate_learner`.
        stratify, cache, check_copies, accept, missing, n_jobs: As in `geinfer.estimate_learner`.
        average, bounds, higher_is_better, independent: As in `geinfer.estimate`.
        confidence_level, alternative, seed, progress, on_leak: As in `geinfer.estimate`.
        n_resamples, bootstrap_method, interval_method, average_over: These apply to a test set, so
            leave them out.

    Returns:
        The comparison, with each learner's estimate and rank, and the difference of each pair.

    Raises:
        InputError: The data or an option can't be used, or doesn't suit the method.
        FitError: The learner failed on a split, or predicted something unusable.
        NotEstimableError: The metric is undefined or infinite on the predictions.
        LeakageError: Copies, groups or times are on both sides of a split and ``on_leak="raise"``.

    Examples:
        >>> import geinfer as gi
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> X, y = load_diabetes(return_X_y=True)
        >>> learners = {"light": Ridge(0.1), "heavy": Ridge(100)}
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
    """Judge a learner against requirements, and make a report, without a test set.

    The report is that of `geinfer.summarize`, with the intervals of `geinfer.estimate_learner`.
    All its metrics and slices come from one set of fits.

    Args:
        learner, X, y: As in `geinfer.estimate_learner`.
        require, metric, metrics, allow_leak, thresholds: What to judge and report, as in
            `geinfer.summarize`.
        by: The slices, as in `geinfer.summarize`. A column of X that it names remains a feature.
        name, intended_use, population, outcome, model_version, limitations: Your own descriptions,
            which the report shows.
        method: As in `geinfer.estimate_learner`. ``"oob"``, ``".632"`` and ``".632+"`` are refused,
            because they are biased.
        max_fits, folds, repeats, test_size, pairs, gap, cv, stratify: How to split the data, as in
            `geinfer.estimate_learner`.
        y_true, id, group, time, weight, strata, positive: As in `geinfer.estimate_learner`.
        threshold, cache, check_copies, accept, missing, n_jobs: As in `geinfer.estimate_learner`.
        average, bounds, higher_is_better: As in `geinfer.estimate`.
        confidence_level, seed, progress, on_leak: As in `geinfer.estimate`.

    Returns:
        The summary. Read its `verdict`, or save it as HTML to sign.

    Raises:
        InputError: The data or an option can't be used, or doesn't suit the method.
        FitError: The learner failed on a split, or predicted something unusable.
        NotEstimableError: The metric is undefined or infinite on the predictions.
        LeakageError: Copies, groups or times are on both sides of a split and ``on_leak="raise"``.

    Examples:
        >>> import geinfer as gi
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import LinearRegression
        >>> X, y = load_diabetes(return_X_y=True)
        >>> gi.summarize_learner(LinearRegression(), X, y, require="mae < 55").verdict
        'met'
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
