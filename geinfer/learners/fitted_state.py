"""Models inside a learner that were fitted beforehand, and so may have seen the test rows."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice, pairwise
from types import FunctionType, MethodType, ModuleType
from typing import Any

from geinfer.errors import InputError
from geinfer.learners.fingerprint import instructions, is_own, variables_of

_REFITS = {"fit", "fit_transform", "fit_predict", "fit_resample"}
_USES = {"predict", "predict_proba", "decision_function", "transform", "partial_fit"}
# Longer containers hold data, not models.
_MOST_ITEMS = 1_000


def carried_state(learner: object) -> list[str]:
    """The kinds of the fitted models that the learner holds. A frozen predictor is refused."""
    return list(_fitted_in(learner, {}))


def _fitted_in(thing: Any, seen: dict[int, object]) -> Iterator[str]:
    if id(thing) in seen or isinstance(thing, type | ModuleType):
        return
    seen[id(thing)] = thing
    if type(thing).__name__ == "FrozenEstimator" and hasattr(thing, "predict"):
        raise InputError(
            "The learner holds a FrozenEstimator, which no split refits, so it would be tested on "
            "any of these rows that it was fitted to. Pass the model without FrozenEstimator. If "
            "it was fitted to other data, score its predictions with estimate(), or use them as X."
        )
    if _is_fitted(thing):
        yield type(thing).__name__
        return
    for part in _parts(thing):
        if isinstance(thing, FunctionType) and _accumulates(part):
            yield type(part).__name__
        else:
            yield from _fitted_in(part, seen)


def _is_fitted(thing: Any) -> bool:
    if not hasattr(type(thing), "fit"):
        return False
    if any(name[-1] == "_" and name[0] != "_" for name in getattr(thing, "__dict__", ())):
        return True
    # scikit-learn's own answer is also yes for a step that has nothing to learn.
    asks = getattr(type(thing), "__sklearn_is_fitted__", None)
    with suppress(Exception):
        return asks is not None and not asks.__module__.startswith("sklearn.") and asks(thing)
    return False


def _accumulates(model: Any) -> bool:
    """Whether one object that is shared between the fits remembers each of them."""
    if isinstance(model, type) or not hasattr(type(model), "get_params"):
        return False
    return any(name.endswith("warm_start") and on for name, on in model.get_params().items())


def _parts(thing: Any) -> list[object]:
    if isinstance(thing, FunctionType):
        return _kept_as_they_are(thing) if is_own(thing) else []
    if isinstance(thing, MethodType):
        return [thing.__self__, thing.__func__]
    if isinstance(thing, partial):
        given = [*thing.args, *thing.keywords.values()]
        refits = isinstance(thing.func, FunctionType) and _names(thing.func) & {*_REFITS, "clone"}
        return [thing.func, *([] if refits else given)]
    if isinstance(thing, Mapping | list | tuple):
        return list(islice(thing.values() if isinstance(thing, dict) else thing, _MOST_ITEMS))
    if hasattr(type(thing), "fit") or callable(thing):
        methods = [each for each in vars(type(thing)).values() if inspect.isfunction(each)]
        return [*getattr(thing, "__dict__", {}).values(), *methods]
    return []


def _kept_as_they_are(function: FunctionType) -> list[object]:
    """What a function refers to, less the models that it fits again or clones."""
    calls: dict[object, set[object]] = {}
    for step, following in pairwise(instructions(function.__code__)):
        if following.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            calls.setdefault(step.argval, set()).add(following.argval)
    names = _names(function)
    defaults = {
        name: parameter.default
        for name, parameter in inspect.signature(function).parameters.items()
    }

    def refitted(name: str, value: object) -> bool:
        own = calls.get(name, set())
        if _accumulates(value):
            return bool(names & {"clone", "deepcopy"}) and not own & _REFITS
        # One that is only passed on may be a step of a pipeline that the function fits.
        return bool(own & _REFITS or (not own & _USES and names & {*_REFITS, "clone"}))

    return [
        value
        for name, value in (variables_of(function) | defaults).items()
        if isinstance(value, FunctionType | MethodType | partial) or not refitted(name, value)
    ]


def _names(function: FunctionType) -> set[str]:
    return {step.argval for step in instructions(function.__code__) if isinstance(step.argval, str)}
