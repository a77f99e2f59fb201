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
from geinfer.learners.methods.base import LearnerEstimator
from geinfer.learners.methods.bootstrap import BootstrapEstimator, Variant
from geinfer.learners.methods.conservative_z import ConservativeZEstimator
from geinfer.learners.methods.corrected_t import CorrectedTEstimator
from geinfer.learners.methods.cv import FOLDS, CVEstimator
from geinfer.learners.methods.holdout import HoldoutEstimator
from geinfer.learners.methods.nested_cv import NestedCVEstimator
from geinfer.learners.methods.optimism import OptimismEstimator
from geinfer.learners.plans import plan_from, reusable, times_tested
from geinfer.learners.scoring import fold_count, of_known_kind
from geinfer.options import check_choice, check_count, given
from geinfer.stats.metrics.base import Metric
from geinfer.wording import counted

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
# Many folds keep each fit close to the final model, and a second round steadies the estimate.
_FOLDS, _FITS = 20, 40
_FEWEST_FOLDS = 5
_MOST_FOR_FOLDS = 500_000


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
        raise InputError(
            f"{idle[0]}= is a setting of a named method, so give method= too, as in method='cv'."
        )
    return named_estimator("holdout", {}, arguments)


def final_estimator(
    first: LearnerEstimator, data: LabelledData, arguments: Mapping[str, Any]
) -> tuple[LearnerEstimator, tuple[str, ...]]:
    """The method to use on the data that `first` read, and the reason if it was chosen here."""
    if arguments["method"] != "auto":
        return first, ()
    metric, max_fits = of_known_kind(first.resolved_metric, data.labels), arguments["max_fits"]
    if arguments["cv"] is None:
        choice = _for_data(metric, data, min(max_fits or _FITS, _FITS))
    elif max_fits is None:
        choice = _for_splits(arguments["cv"], metric, data)
    else:
        raise InputError("max_fits= has no effect on splits of your own; give one or the other.")
    estimator = named_estimator(choice.method, choice.settings, arguments)
    return estimator, (f"Chose {choice.method}: {choice.reason}.",)


def _for_data(metric: Metric, data: LabelledData, budget: int) -> Choice:
    """Cost is counted in fits, never timed, so that a seed always gives the same result."""
    units, noun = data.n_units, "row" if data.labels.group is None else "group"
    if budget < _FEWEST_FOLDS:
        return Choice("holdout", f"max_fits is {budget}", {})
    if units > _MOST_FOR_FOLDS:
        return Choice("holdout", f"with {units:,} {noun}s, one test part is precise enough", {})
    if data.labels.time is not None:
        reason = "with time=, each fit may see only the past"
        fewer = {"folds": budget} if budget < min(FOLDS, units) else {}
        return Choice("holdout", reason, {}) if metric.opaque else Choice("cv", reason, fewer)
    # Leaving out one unit at a time tilts each training part against its own test part.
    most = min(_FOLDS, budget, units, max(units // 2, _FEWEST_FOLDS))
    folds = fold_count(metric, data.labels, most)
    repeats = budget // folds if folds < units else 1
    rounds = counted(repeats, "round")
    reason = f"{rounds} of {folds}-fold cross-validation, allowing for the overlap between the fits"
    return Choice("corrected_t", reason, {"cv": folds, "repeats": repeats})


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
