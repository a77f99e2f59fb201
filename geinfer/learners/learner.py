"""A learner: a scikit-learn estimator, or a function from training data to a predictor."""

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from types import FunctionType
from typing import (
    Any,
    Protocol,
    TypeAlias,
)

from geinfer.arrays import IntArray
from geinfer.errors import InputError
from geinfer.learners.inspection import fingerprint, fitted_models
from geinfer.learners.plans import uses_groups

_DEFAULT_SEARCH_FOLDS = 5


class Fittable(Protocol):
    """Anything with scikit-learn's `fit`."""

    def fit(self, X: Any, y: Any, /) -> Any: ...


LearnerLike: TypeAlias = Fittable | Callable[..., Any]


class Learner:
    """Makes a fresh model for each fit. The caller's object is never fitted or changed."""

    def __init__(self, learner: LearnerLike) -> None:
        if isinstance(learner, type) and hasattr(learner, "fit"):
            raise InputError(f"The learner is a class. Pass an instance: {learner.__name__}().")
        if not (hasattr(learner, "fit") or callable(learner)):
            raise InputError(
                "A learner is a scikit-learn estimator, or a function of (X, y) that returns a "
                f"predictor; got {type(learner).__name__}. To score predictions, use estimate()."
            )
        self.template: Any = learner
        self.settings: dict[str, Any] = {}
        """scikit-learn's configuration, which other processes would not otherwise see."""
        self.pairwise = False
        """Whether X holds kernels or distances between the rows, so has a column for each."""
        self._unseeded: list[str] = []
        self._takes_seed = not hasattr(learner, "fit") and _has_parameter(learner, "seed")
        if hasattr(learner, "get_params"):
            self._inspect_estimator()
        self.carried = list(fitted_models(self.template, {}))
        """The parts whose fitted state no fit starts afresh."""

    @cached_property
    def beyond_cache(self) -> str | None:
        """Why no key can be shown to cover this learner, if none can."""
        try:
            fingerprint(self.template)
        except Exception as error:
            return str(error).rstrip(".")
        return None

    def _inspect_estimator(self) -> None:
        import sklearn
        from sklearn.utils import get_tags

        self.template, self.settings = sklearn.clone(self.template), sklearn.get_config()
        for name, value in self.template.get_params().items():
            if _is_open_seed(name, value):
                self._unseeded.append(name)
            elif name.endswith(("param_grid", "param_distributions")):
                _seed_candidates(value)
            elif hasattr(value, "split") and getattr(value, "random_state", 0) is None:
                value.random_state = 0
        if isinstance(self.template, sklearn.base.BaseEstimator):
            try:
                self.pairwise = get_tags(self.template).input_tags.pairwise
            except AttributeError:  # A step from another library may have no tags.
                self.pairwise = False

    def configured(self) -> AbstractContextManager[Any]:
        """The context in which to fit and predict."""
        if not self.settings:
            return nullcontext()
        import sklearn

        context: AbstractContextManager[Any] = sklearn.config_context(**self.settings)
        return context

    def fitted(self, X: Any, y: Any, groups: IntArray | None, seed: int) -> Any:
        """A new model or predictor. Randomness that the caller left open comes from `seed`."""
        if self.settings:
            from sklearn import clone

            model = clone(self.template).set_params(**dict.fromkeys(self._unseeded, seed))
        else:
            plain = isinstance(self.template, FunctionType)
            model = self.template if plain else copy.deepcopy(self.template)
        if not hasattr(model, "fit"):
            return model(X, y, seed=seed) if self._takes_seed else model(X, y)
        model.fit(X, y, **({} if groups is None else self._group_keywords(groups)))
        return model

    @property
    def cost(self) -> int:
        """About how many models one fit trains: more than one for a search."""
        search = self._final_step()
        if hasattr(search, "param_grid"):
            from sklearn.model_selection import ParameterGrid

            candidates = len(ParameterGrid(search.param_grid))
        elif hasattr(search, "param_distributions"):
            candidates = getattr(search, "n_iter", 10)
        else:
            return 1
        cv = getattr(search, "cv", None)
        folds = cv if isinstance(cv, int) else getattr(cv, "n_splits", _DEFAULT_SEARCH_FOLDS)
        return int(candidates * folds + 1)

    def _final_step(self) -> Any:
        """The estimator at the end of any pipelines."""
        step = self.template
        while isinstance(getattr(step, "steps", None), list):
            step = step.steps[-1][1]
        return step

    def _group_keywords(self, groups: IntArray) -> dict[str, IntArray]:
        if not self.settings.get("enable_metadata_routing"):
            return dict.fromkeys(_takers_of_groups(self.template), groups)
        from sklearn.utils.metadata_routing import get_routing_for_object

        wanted = get_routing_for_object(self.template).consumes("fit", ["groups"])
        return {"groups": groups} if wanted else {}


def _takers_of_groups(step: Any, prefix: str = "") -> Iterator[str]:
    """The keywords of `fit` that reach the steps whose own splitters need groups."""
    if uses_groups(getattr(step, "cv", None)):
        yield f"{prefix}groups"
    elif isinstance(getattr(step, "steps", None), list):
        for name, inner in step.steps:
            yield from _takers_of_groups(inner, f"{prefix}{name}__")
    elif hasattr(step, "regressor"):
        yield from _takers_of_groups(step.regressor, prefix)


def _seed_candidates(grid: Any) -> None:
    """Fix the open randomness of estimators that a search chooses among."""
    if isinstance(grid, Mapping | list | tuple):
        for each in grid.values() if isinstance(grid, Mapping) else grid:
            _seed_candidates(each)
    elif hasattr(grid, "get_params") and not isinstance(grid, type):
        unseeded = [name for name, value in grid.get_params().items() if _is_open_seed(name, value)]
        grid.set_params(**dict.fromkeys(unseeded, 0))


def _is_open_seed(name: str, value: object) -> bool:
    return name.rpartition("__")[2] == "random_state" and value is None


def _has_parameter(function: Any, name: str) -> bool:
    """Whether the parameter exists and has no value of its own."""
    try:
        parameter = inspect.signature(function).parameters.get(name)
    except (TypeError, ValueError):
        return False
    return parameter is not None and parameter.default in (None, parameter.empty)
