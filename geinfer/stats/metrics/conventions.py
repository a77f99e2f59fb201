"""What a scikit-learn metric reads, also where the user's own function calls it."""

import inspect
import traceback
import warnings
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import FrameType, FunctionType
from typing import Any, Literal, TypeAlias

import numpy as np

from geinfer.arrays import AnyArray
from geinfer.data.outcomes import NUMBERS, AsGiven, Outcome

Needs: TypeAlias = Literal["y_pred", "y_prob", "y_score"]

_NEED_OF_PARAMETER: Mapping[str, Needs] = {
    "y_pred": "y_pred",
    "labels_pred": "y_pred",
    "y2": "y_pred",
    "y_prob": "y_prob",
    "y_proba": "y_prob",
    "y_score": "y_score",
    "pred_decision": "y_score",
}
_NEEDS_OF_METHOD: Mapping[str, Needs] = {"predict": "y_pred", "predict_proba": "y_prob"}


@dataclass(frozen=True)
class Convention:
    """How scikit-learn reads the predictions. Its classes are always in sorted order."""

    need: Outcome
    pos_label: Hashable | None = None
    """The class that one column is about; None for the last."""


class ScorerFunction(partial[Any]):
    """A scorer's function with its keywords, and what the scorer says that it reads."""

    declared: Convention


def is_scorer(thing: object) -> bool:
    """Whether this came from `make_scorer` or `get_scorer`."""
    return _is_scikit_learns(type(thing)) and hasattr(thing, "_score_func")


def scorer_parts(scorer: Any) -> tuple[Callable[..., Any], dict[str, Any], Needs, bool]:
    """A scorer's function, its keywords, what it reads and whether higher is better."""
    method = scorer._response_method
    needs = _NEEDS_OF_METHOD.get(method if isinstance(method, str) else method[0], "y_score")
    return scorer._score_func, dict(scorer._kwargs), needs, scorer._sign > 0


def convention_of(function: Callable[..., Any]) -> Convention | None:
    """What the function is seen to read, or else what its scorer says."""
    return _seen(function) or (function.declared if isinstance(function, ScorerFunction) else None)


def _seen(function: Callable[..., Any]) -> Convention | None:
    """None unless the function hands its arguments, untouched, to scikit-learn's metrics alone.

    Calling one is not enough: ``f1_score(y, p > 0.3)`` reads probabilities. So the function is
    tried on stand-ins that can do nothing but become arrays, and that note who asked.
    """
    if not _refers_to_scikit_learn(function, set()):
        return None
    labels, predictions = _StandIn(), _StandIn()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            function(labels, predictions)
        except Exception as error:
            # The stand-ins may not suit the metric's own options, and that shows nothing amiss.
            if not any(_metric_call(f) for f, _ in traceback.walk_tb(error.__traceback__)):
                return None
    readers = labels.readers | predictions.readers
    return readers.pop() if len(readers) == 1 else None


class _StandIn:
    shape = (4,)

    def __init__(self) -> None:
        self.readers: set[Convention | None] = set()

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> AnyArray:
        calls = [_metric_call(frame) for frame, _ in traceback.walk_stack(inspect.currentframe())]
        self.readers.add(next(filter(None, reversed(calls)), None))
        return np.array([0, 1, 0, 1], dtype=dtype)


def _metric_call(frame: FrameType) -> Convention | None:
    """The convention of the public scikit-learn metric that runs in this frame, if one does."""
    module, code = frame.f_globals.get("__name__", ""), frame.f_code
    if not module.startswith("sklearn.metrics") or code.co_name[0] == "_" or code.co_argcount < 2:
        return None
    if module == "sklearn.metrics._regression":
        return Convention(NUMBERS)
    # Older releases call the log loss's probabilities y_pred.
    need: Needs | None = (
        "y_prob" if "log_loss" in code.co_name else _NEED_OF_PARAMETER.get(code.co_varnames[1])
    )
    if need is None:
        return None
    averaged = need == "y_pred" and frame.f_locals.get("average") != "binary"
    return Convention(AsGiven(need), None if averaged else frame.f_locals.get("pos_label"))


def _refers_to_scikit_learn(thing: object, seen: set[int]) -> bool:
    """No other function is tried on stand-ins, since a call may be costly."""
    if isinstance(thing, partial):
        return _refers_to_scikit_learn(thing.func, seen)
    if _is_scikit_learns(thing):
        return True
    if not isinstance(thing, FunctionType) or id(thing) in seen:
        return False
    seen.add(id(thing))
    names = thing.__code__.co_names
    used = [thing.__globals__.get(name) for name in names]
    used += [*(thing.__defaults__ or ()), *(thing.__kwdefaults__ or {}).values()]
    for cell in thing.__closure__ or ():
        with suppress(ValueError):  # Not yet assigned.
            used.append(cell.cell_contents)
    return "sklearn.metrics" in names or any(_refers_to_scikit_learn(each, seen) for each in used)


def _is_scikit_learns(thing: object) -> bool:
    module = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", None)
    return str(module).partition(".")[0] == "sklearn"
