"""`estimate_learner`, and how it chooses a method."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Literal, NamedTuple, Unpack, get_args

from geinfer.data.roles import ROLE_NAMES
from geinfer.data.sources import Column
from geinfer.errors import InputError
from geinfer.learners.dataset import Dataset, LearnerRoles, dataset_of
from geinfer.learners.learners import Learner, LearnerLike
from geinfer.learners.methods import corrected_t, nested_cv
from geinfer.learners.methods.base import LearnerEstimator, LearnerSettings
from geinfer.learners.methods.bootstrap import BootstrapEstimator, Variant
from geinfer.learners.methods.conservative_z import ConservativeZEstimator
from geinfer.learners.methods.cv import CVEstimator
from geinfer.learners.methods.holdout import HoldoutEstimator
from geinfer.learners.scoring import least_test_share, of_known_kind
from geinfer.learners.splitters import Splits, plan_from, reusable, times_tested
from geinfer.options import check_choice, check_count
from geinfer.records.estimate import GEEstimate
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.custom import SetMetric
from geinfer.stats.metrics.registry import METRIC_OPTION_NAMES, MetricLike, resolve_metric

_ESTIMATORS: dict[str, Callable[..., LearnerEstimator]] = {
    "holdout": HoldoutEstimator,
    "cv": CVEstimator,
    "corrected_t": corrected_t.CorrectedTEstimator,
    "conservative_z": ConservativeZEstimator,
    "nested_cv": nested_cv.NestedCVEstimator,
    "bootstrap": BootstrapEstimator,
    "oob": partial(BootstrapEstimator, variant="oob"),
    ".632": partial(BootstrapEstimator, variant=".632"),
    ".632+": partial(BootstrapEstimator, variant=".632+"),
}
_METHOD_KEYWORDS = ("folds", "repeats", "test_size", "pairs", "gap", "variant")
_MOST_FOR_NESTING = 2_000
_MOST_FOR_SUBSAMPLING = 20_000
_MOST_FOR_FOLDS = 500_000
_MODELS_TRAINED = 5_000
_FEWEST_FOLDS, _FOLDS = 5, 10


class LearnerKeywords(LearnerSettings, LearnerRoles, total=False):
    """Every keyword of `estimate_learner`."""

    folds: int | Literal["loo"] | Splits
    repeats: int
    test_size: float
    pairs: int
    gap: int
    variant: Variant
    cv: int | Literal["loo"] | Splits


class Choice(NamedTuple):
    """A method, the reason for it, and its settings."""

    method: str
    reason: str
    settings: dict[str, Any]


def estimate_learner(
    learner: LearnerLike,
    X: Any,
    y: Column | None = None,
    *,
    metric: MetricLike,
    method: str = "auto",
    max_fits: int | None = None,
    **keywords: Unpack[LearnerKeywords],
) -> GEEstimate:
    """Estimate how well a learner generalizes, by fitting it to parts of the data.

    The result's `estimand`, `n_train` and `n_fits` say what was estimated and at what cost.

    Args:
        learner: A scikit-learn estimator, pipeline or search, which is cloned for every fit. Or
            a function of ``(X, y)`` that returns a fitted model or a function of X.
        X: The features: a frame, an array, a sparse matrix, a list or a path.
        y, group, time, id: Arrays, or names of columns of X, which are then not features. Groups
            stay together, and with `time` each fit sees only the past.
        metric: A name, a `Metric` or a function, as in `geinfer.estimate`.
        method: ``"auto"``, ``"holdout"``, ``"cv"``, ``"corrected_t"``, ``"conservative_z"``,
            ``"nested_cv"``, or the bootstrap's ``"oob"``, ``".632"`` or ``".632+"``.
        max_fits: The most fits that ``"auto"`` may use. It gives its reasons in `notes`.
        folds, repeats, test_size, pairs, gap: For a named method, as in its estimator class.
        cv: A scikit-learn splitter, or ``(train, test)`` pairs of row positions.
        stratify: Whether splits keep the classes' shares; by default, where that does no harm.
        cache: A folder in which to keep each fit's predictions, so that a run can resume.
        check_copies: False skips the search for copies and undeclared groups across the splits.
        missing: ``"drop"`` leaves out rows with no label.
        positive, average, bounds, higher_is_better, confidence_level, alternative, seed, n_jobs,
            progress, on_leak: As in `geinfer.estimate`.

    Raises:
        InputError: The data or an option can't be used, or doesn't suit the method.
        FitError: The learner failed on a split, or predicted something unusable.
        NotEstimableError: The metric is undefined or infinite on the predictions.
        LeakageError: Copies, groups or times straddle a split and ``on_leak="raise"``.
    """
    check_choice("method", method, ["auto", *_ESTIMATORS])
    settings: dict[str, Any] = dict(keywords)
    roles: Any = {name: settings.pop(name) for name in ROLE_NAMES if name in settings}
    if method != "auto":
        if max_fits is not None:
            raise InputError("max_fits= is for method='auto'. Set folds= or repeats= instead.")
        if method in get_args(Variant) and settings.get("variant", method) != method:
            raise InputError(f"variant={settings['variant']!r} contradicts method={method!r}.")
        return _ESTIMATORS[method](metric, **settings).estimate(learner, X, y, **roles)
    if max_fits is not None:
        check_count("max_fits", max_fits, 1)
    if idle := [name for name in _METHOD_KEYWORDS if name in settings]:
        raise InputError(f"{idle[0]}= belongs to one method. Name it, as in method='cv'.")
    resolved = resolve_metric(
        metric, **{k: settings[k] for k in METRIC_OPTION_NAMES if k in settings}
    )
    model = Learner(learner)
    data = dataset_of(X, y, roles, need=resolved.need, missing=settings.get("missing", "raise"))
    resolved = of_known_kind(resolved, data.labels)
    if settings.get("cv") is None:
        settings.pop("cv", None)
        choice = _choose(resolved, data, max_fits, model.cost)
    elif max_fits is None:
        choice = _suit_splits(settings["cv"], resolved, data)
    else:
        raise InputError("max_fits= has no effect on splits of your own; give one or the other.")
    record = _ESTIMATORS[choice.method](resolved, **settings | choice.settings)._estimate(
        model, data
    )
    return replace(record, notes=(f"Chose {choice.method}: {choice.reason}.", *record.notes))


def _choose(metric: Metric, data: Dataset, max_fits: int | None, cost: int) -> Choice:
    """Cost is counted in fits, never timed, so that a seed always gives the same result."""
    budget = max_fits or max(_MODELS_TRAINED // cost, corrected_t.REPEATS)
    limit = f"max_fits is {budget}" if max_fits else f"each fit is a search of {cost:,} models"
    units, opaque = data.n_units, isinstance(metric, SetMetric)
    size = f"{units:,} {'rows' if data.labels.group is None else 'groups'}"
    folds = {"folds": budget} if budget < min(_FOLDS, units) else {}
    if budget < _FEWEST_FOLDS:
        return Choice("holdout", limit, {})
    if units > _MOST_FOR_FOLDS:
        return Choice("holdout", f"with {size}, one test part is precise enough", {})
    if data.labels.time is not None:
        reason = "with time=, each fit may see only the past"
        return Choice("holdout", reason, {}) if opaque else Choice("cv", reason, folds)
    subsamples = {"repeats": min(budget, corrected_t.REPEATS)}
    if opaque:
        return Choice("corrected_t", f"{metric.name} gives one number for a test part", subsamples)
    if units > _MOST_FOR_SUBSAMPLING:
        return Choice("cv", f"with {size}, the overlap between folds matters little", folds)
    if units < 2 * nested_cv.FOLDS:
        return Choice("cv", f"{size} are too few for nested folds", folds)
    repeats = min(budget // nested_cv.fits_per_repeat(nested_cv.FOLDS), nested_cv.REPEATS)
    if units > _MOST_FOR_NESTING:
        reason = f"with {size}, nested cross-validation adds little for its cost"
    elif least_test_share(metric, data.labels) > 1 / nested_cv.FOLDS:
        reason = f"a class is too rare to compute {metric.name} on nested folds"
    elif repeats < nested_cv.FEWEST_REPEATS:
        reason = f"{limit}, which rules out nested cross-validation"
    else:
        reason = f"with {size}, the interval must allow for the overlap between folds"
        return Choice("nested_cv", reason, {"repeats": repeats})
    return Choice("corrected_t", reason, subsamples)


def _suit_splits(cv: Any, metric: Metric, data: Dataset) -> Choice:
    if isinstance(cv, Integral) and isinstance(metric, SetMetric):
        return Choice("corrected_t", f"{metric.name} gives one number for each fold", {})
    if isinstance(cv, Integral | str):
        return Choice("cv", "cv= gives the folds", {})
    splits = reusable(cv)
    plan = plan_from(splits, data, 0)
    tested = times_tested(plan, data.n)
    if len(plan.splits) == 1:
        return Choice("holdout", "cv= gives one split", {"cv": splits})
    once = tested.min() == tested.max() == 1 and not isinstance(metric, SetMetric)
    if once or data.labels.time is not None:
        return Choice("cv", "cv= gives one set of folds", {"cv": splits})
    return Choice("corrected_t", "cv= gives repeated splits", {"cv": splits})
