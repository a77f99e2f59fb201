"""A learner: making a fresh model, asking it for what a metric reads, and checking its answer.

A learner is a scikit-learn estimator, or a function from training data to a predictor.
"""

import copy
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from types import FunctionType
from typing import (
    Any,
    Protocol,
    TypeAlias,
)

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray
from geinfer.data.classes import binary_matrix, classes_as_given
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import ANYTHING, CLASSES, PROBABILITIES, Outcome
from geinfer.data.resampling import LabelledData, take_rows
from geinfer.data.rules import off_sum
from geinfer.data.vectors import as_given, listed, shown
from geinfer.errors import InputError
from geinfer.learners.inspection import fingerprint, fitted_models
from geinfer.learners.plans import uses_groups


class Fittable(Protocol):
    """Anything with scikit-learn's `fit`."""

    def fit(self, X: Any, y: Any, /) -> Any: ...


LearnerLike: TypeAlias = Fittable | Callable[..., Any]


class Learner:
    """Makes a fresh model for each fit. The caller's object is never fitted or changed."""

    def __init__(self, learner: LearnerLike, *, optional: Collection[Outcome] = ()) -> None:
        if isinstance(learner, type) and hasattr(learner, "fit"):
            raise InputError(f"The learner is a class. Pass an instance: {learner.__name__}().")
        if not (hasattr(learner, "fit") or callable(learner)):
            raise InputError(
                "A learner is a scikit-learn estimator, or a function of (X, y) that returns a "
                f"predictor; got {type(learner).__name__}. To score predictions, use estimate()."
            )
        self.template: Any = learner
        self.optional = optional
        """The kinds of prediction to ask for only if the model `offers` them."""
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
    def searches(self) -> bool:
        """Whether it ends in a search, which tunes itself on folds of its own."""
        step = self.template
        while isinstance(getattr(step, "steps", None), list):
            step = step.steps[-1][1]
        return hasattr(step, "param_grid") or hasattr(step, "param_distributions")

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


def require_one_kind(model: Any, outcome: Outcome) -> None:
    """Refuse to guess what a function reads, where the model offers a choice."""
    if outcome != ANYTHING or not hasattr(model, "predict"):
        return
    methods = {"predict_proba": "y_prob", "decision_function": "y_score"}
    if others := [role for method, role in methods.items() if hasattr(model, method)]:
        raise InputError(
            f"The learner gives {' and '.join(['y_pred', *others])}, and the metric doesn't say "
            f"which it reads. Pass it as SetMetric(f, needs={others[0]!r}), or needs='y_pred' for "
            "the predicted classes; RowMetric takes needs= too."
        )


def offers(model: Any, X: Any, data: LabelledData) -> bool:
    """Whether a classifier gives what this reading takes: classes, probabilities or scores."""
    classes = data.outcome == CLASSES and data.labels.threshold is None
    chances = data.outcome in (CLASSES, PROBABILITIES)
    if hasattr(model, "predict") or not callable(model):
        two = len(present(data.labels.classes)) == 2
        ranks = two and not chances and hasattr(model, "decision_function")
        return classes or ranks or hasattr(model, "predict_proba")
    # A plain function gives one kind, which only its answer shows.
    answer = np.asarray(model(X))
    if classes:
        return answer.ndim == 1 and all(each in data.code_of for each in answer.tolist())
    if answer.dtype.kind != "f" or (
        getattr(model, "__name__", None) == "predict" and hasattr(_owner(model), "classes_")
    ):
        return False
    chances = chances or answer.ndim == 2
    return not (chances and ((answer < 0) | (answer > 1)).any())


def predict(model: Any, X: Any, train: IntArray, data: LabelledData) -> AnyArray:
    """Numbers, text, class codes, scores for one class, or a probability for each class."""
    n, classes = X.shape[0] if hasattr(X, "shape") else len(X), data.labels.classes
    wanted, for_function = data.outcome.roles[0], data.outcome.for_function
    if wanted == "y_score" and classes is not None and len(classes) == 2:
        return _scores(model, X, n, train, data)
    if wanted in ("y_score", "y_prob") and classes is not None:
        answer = _ask(model, X, n, "predict_proba")
        return _probabilities(_owner(model), answer, train, data)
    if (threshold := data.labels.threshold) is not None:
        chances = _probabilities(_owner(model), _ask(model, X, n, "predict_proba"), train, data)
        code = present(data.labels.positive)
        return np.where(chances[:, code] >= threshold, code, 1 - code)
    answer = _ask(model, X, n, "predict")
    if answer.ndim != 1:
        raise ValueError(f"it must predict one value a row, but gave shape {answer.shape}")
    if classes is None:
        return answer if for_function and answer.dtype.kind in "biu" else _finite(answer)
    if for_function and all(isinstance(each, str) for each in answer.tolist()):
        return answer.astype(str)
    return _codes(answer, data)


def with_predictions(data: LabelledData, labels: Observations, answers: AnyArray) -> Observations:
    """The labels of the rows that were tested, beside the answers of `predict`."""
    given = answers
    fields: dict[str, Any] = {}
    if labels.classes is None:
        fields["y_pred"] = answers.astype(np.float64, copy=False)
    elif answers.ndim == 2:
        fields["y_prob"] = answers
        given = answers[:, labels.positive] if _ranks_one_class(data) else answers
    elif data.outcome.roles[0] == "y_score":
        fields |= {"y_score": answers, "positive": _ranked_class(data)}
    elif answers.dtype.kind == "U":
        given = answers.astype(object)
        found = classes_as_given(present(labels.given_true), given)
        fields |= {"y_true": found.y_true, "y_pred": found.other, "classes": found.names}
        named = None if labels.positive is None else labels.classes[labels.positive]
        fields["positive"] = found.names.index(named) if named in found.names else None
    else:
        fields["y_pred"] = answers
        given = as_given(np.array(labels.classes, dtype=object))[answers]
    if labels.given_true is not None:
        fields["given_pred"] = given
    return replace(labels, **fields)


def _owner(model: Any) -> Any:
    """The model itself, where the learner returned one of its methods."""
    return getattr(model, "__self__", model)


def _ranked_class(data: LabelledData) -> int:
    """Of two classes, the positive one. Where none is, either will do, and the last is usual."""
    return 1 if data.labels.positive is None else data.labels.positive


def _ranks_one_class(data: LabelledData) -> bool:
    return len(present(data.labels.classes)) == 2 and data.labels.positive is not None


def _ask(model: Any, X: Any, n: int, *methods: str) -> AnyArray:
    """The answer of the first method that the model has, or of the model itself if a function."""
    method = next((getattr(model, name) for name in methods if hasattr(model, name)), None)
    if method is None and (hasattr(model, "predict") or not callable(model)):
        raise TypeError(
            f"this metric needs a function of X or a model with {' or '.join(methods)}, and the "
            f"learner gave a {type(model).__name__}"
        )
    answer = np.asarray((method or model)(X))
    if answer.shape[:1] != (n,) or answer.ndim > 2:
        raise ValueError(f"it was asked for {n:,} predictions, but gave shape {answer.shape}")
    return answer[:, 0] if answer.shape[1:] == (1,) and not hasattr(model, "classes_") else answer


def _finite(answer: AnyArray) -> FloatArray:
    if answer.dtype.kind in "SUc":
        raise ValueError(f"it predicted {shown(answer.flat[0])}, which is not a real number")
    numbers = answer.astype(np.float64)
    if not np.isfinite(numbers).all():
        bad = np.count_nonzero(~np.isfinite(numbers))
        raise ValueError(f"{bad:,} of its {numbers.size:,} predictions are NaN or infinite")
    return numbers


def _codes(answer: AnyArray, data: LabelledData) -> IntArray:
    try:
        return np.fromiter(map(data.code_of.__getitem__, answer.tolist()), np.intp, len(answer))
    except KeyError as unknown:
        raise ValueError(
            f"it predicted {shown(unknown.args[0])}, which is not among the labels "
            f"({listed(list(data.code_of))})"
        ) from None


def _probabilities(model: Any, answer: AnyArray, train: IntArray, data: LabelledData) -> FloatArray:
    chances, classes = _finite(answer), present(data.labels.classes)
    if chances.min() < 0 or chances.max() > 1 + 1e-6:
        raise ValueError("it gave probabilities outside [0, 1]")
    chances = np.minimum(chances, 1)
    if chances.ndim == 1:
        if not _ranks_one_class(data):
            raise ValueError(
                "one number a row needs two classes and positive=; otherwise give a column for "
                "each class"
            )
        return binary_matrix(chances, present(data.labels.positive))
    if off_sum(chances).any():
        raise ValueError("its probabilities do not sum to 1")
    matrix = np.zeros((len(chances), len(classes)))
    codes = _column_codes(model, chances.shape[1], train, data)
    for code, column in zip(codes, chances.T, strict=True):
        matrix[:, code] += column
    return matrix


def _column_codes(model: Any, columns: int, train: IntArray, data: LabelledData) -> IntArray:
    """The class of each column: as the model says, or else in sorted order."""
    if hasattr(model, "classes_"):
        names = np.asarray(model.classes_)
    elif columns == len(data.code_of):
        names = np.sort(np.array(list(data.code_of), dtype=object))
    else:
        names = np.unique(take_rows(data.y, train))
    if len(names) != columns:
        raise ValueError(f"it gave {columns} columns of probabilities for {len(names)} classes")
    return _codes(names, data)


def _scores(model: Any, X: Any, n: int, train: IntArray, data: LabelledData) -> FloatArray:
    owner, ranked = _owner(model), _ranked_class(data)
    # A classifier's hard predictions don't rank; a regressor's do.
    classifies = hasattr(owner, "classes_")
    if classifies and getattr(model, "__name__", None) == "predict":
        raise TypeError("this metric needs scores, so return the model itself, not its predict")
    methods = ("decision_function", "predict_proba", *(() if classifies else ("predict",)))
    answer = _ask(model, X, n, *methods)
    if answer.ndim == 2:
        return _probabilities(owner, answer, train, data)[:, ranked].copy()
    if classifies:
        rising = _codes(np.asarray(owner.classes_), data)[-1]
    elif hasattr(owner, "predict") and not any(isinstance(label, str) for label in data.code_of):
        # A regressor predicts the label itself, so its predictions rise with the larger one.
        rising = data.code_of[max(data.code_of)]  # type: ignore[type-var]
    elif data.labels.positive is None:
        raise ValueError("it gave one score a row, so name the class that it is for with positive=")
    else:
        rising = ranked
    return _finite(answer) if rising == ranked else -_finite(answer)
