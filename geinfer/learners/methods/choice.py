"""The methods by name, and how `method="auto"` chooses among them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from numbers import Integral
from typing import (
    Any,
    NamedTuple,
    get_args,
)

from geinfer.data.resampling import LabelledData
from geinfer.errors import InputError
from geinfer.learners.learner import Learner
from geinfer.learners.methods import corrected_t, nested_cv
from geinfer.learners.methods.base import LearnerEstimator
from geinfer.learners.methods.bootstrap import BootstrapEstimator, Variant
from geinfer.learners.methods.conservative_z import ConservativeZEstimator
from geinfer.learners.methods.corrected_t import CorrectedTEstimator
from geinfer.learners.methods.cv import CVEstimator, Folds
from geinfer.learners.methods.holdout import HoldoutEstimator
from geinfer.learners.methods.nested_cv import NestedCVEstimator
from geinfer.learners.methods.optimism import OptimismEstimator
from geinfer.learners.plans import plan_from, reusable, times_tested
from geinfer.learners.scoring import least_test_share, of_known_kind
from geinfer.options import check_choice, check_count, given
from geinfer.stats.metrics.base import Metric

_CLASSES: tuple[type[LearnerEstimator], ...] = (
    HoldoutEstimator,
    CVEstimator,
    CorrectedTEstimator,
    ConservativeZEstimator,
    NestedCVEstimator,
    BootstrapEstimator,
    OptimismEstimator,
)
METHODS: dict[str, type[LearnerEstimator]] = {each.method: each for each in _CLASSES}
METHODS |= dict.fromkeys(get_args(Variant), BootstrapEstimator)

_METHOD_KEYWORDS = ("folds", "repeats", "test_size", "pairs", "gap", "variant", "cv")
_MOST_FOR_NESTING = 2_000
_MOST_FOR_SUBSAMPLING = 20_000
_MOST_FOR_FOLDS = 500_000
_MODELS_TRAINED = 5_000
_FEWEST_FOLDS, _FOLDS = 5, 10


class Choice(NamedTuple):
    """A method, the reason for it, and its settings."""

    method: str
    reason: str
    settings: dict[str, Any]


def named_estimator(
    method: str, own: Mapping[str, Any], arguments: Mapping[str, Any]
) -> LearnerEstimator:
    """A method by name, with its `own` keywords and those of a call's that every method takes."""
    if method in get_args(Variant):
        if own.get("variant", method) != method:
            raise InputError(f"variant={own['variant']!r} contradicts method={method!r}.")
        own = {**own, "variant": method}
    common = {each.name for each in fields(LearnerEstimator)}
    takes = [each.name for each in fields(METHODS[method]) if each.name not in common]
    if idle := [name for name in own if name not in takes]:
        what = "splitter, since it makes its own splits" if idle[0] == "cv" else f"{idle[0]}="
        raise InputError(f"{method} takes no {what}. Its keywords are: {', '.join(takes)}.")
    return METHODS[method](**own, **{name: arguments[name] for name in common & arguments.keys()})


def first_estimator(arguments: Mapping[str, Any]) -> LearnerEstimator:
    """The method that a call names. For "auto", one to read the data, as they all do alike."""
    method, max_fits = arguments["method"], arguments["max_fits"]
    check_choice("method", method, ["auto", *METHODS])
    own = given(_METHOD_KEYWORDS, arguments)
    if method != "auto":
        if max_fits is not None:
            raise InputError("max_fits= is for method='auto'. Set folds= or repeats= instead.")
        return named_estimator(method, own, arguments)
    if max_fits is not None:
        check_count("max_fits", max_fits, 1)
    if idle := [name for name in own if name != "cv"]:
        raise InputError(f"{idle[0]}= belongs to one method. Name it, as in method='cv'.")
    return named_estimator("holdout", {}, arguments)


def final_estimator(
    first: LearnerEstimator, learner: Learner, data: LabelledData, arguments: Mapping[str, Any]
) -> tuple[LearnerEstimator, tuple[str, ...]]:
    """The method to use on the data that `first` read, and the reason if it was chosen here."""
    if arguments["method"] != "auto":
        return first, ()
    choice = choose(first.resolved_metric, learner, data, arguments["max_fits"], arguments["cv"])
    estimator = named_estimator(choice.method, choice.settings, arguments)
    return estimator, (f"Chose {choice.method}: {choice.reason}.",)


def choose(
    metric: Metric, learner: Learner, data: LabelledData, max_fits: int | None, cv: Folds | None
) -> Choice:
    """The method that suits the caller's splits, or else the data's size and the budget."""
    metric = of_known_kind(metric, data.labels)
    if cv is None:
        return _for_size(metric, data, max_fits, learner.cost)
    if max_fits is not None:
        raise InputError("max_fits= has no effect on splits of your own; give one or the other.")
    return _for_splits(cv, metric, data)


def _for_size(metric: Metric, data: LabelledData, max_fits: int | None, cost: int) -> Choice:
    """Cost is counted in fits, never timed, so that a seed always gives the same result."""
    budget = max_fits or max(_MODELS_TRAINED // cost, corrected_t.REPEATS)
    limit = f"max_fits is {budget}" if max_fits else f"each fit is a search of {cost:,} models"
    units, opaque = data.n_units, metric.opaque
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


def _for_splits(cv: Any, metric: Metric, data: LabelledData) -> Choice:
    if isinstance(cv, Integral) and metric.opaque:
        return Choice("corrected_t", f"{metric.name} gives one number for each fold", {"cv": cv})
    if isinstance(cv, Integral | str):
        return Choice("cv", "cv= gives the folds", {"cv": cv})
    splits = reusable(cv)
    plan = plan_from(splits, data, 0)
    tested = times_tested(plan, data.n)
    if len(plan.splits) == 1:
        return Choice("holdout", "cv= gives one split", {"cv": splits})
    once = tested.min() == tested.max() == 1 and not metric.opaque
    if once or data.labels.time is not None:
        return Choice("cv", "cv= gives one set of folds", {"cv": splits})
    return Choice("corrected_t", "cv= gives repeated splits", {"cv": splits})
