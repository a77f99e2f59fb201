"""Asking a fitted model for what a metric reads, and checking its answer."""

from dataclasses import replace
from typing import Any

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray
from geinfer.data.classes import binary_matrix, classes_as_given
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import ANYTHING, Outcome
from geinfer.data.resampling import LabelledData, take_rows
from geinfer.data.rules import off_sum
from geinfer.data.vectors import as_given, listed, shown
from geinfer.errors import InputError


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


def predict(model: Any, X: Any, train: IntArray, data: LabelledData) -> AnyArray:
    """Numbers, text, class codes, scores for one class, or a probability for each class."""
    n, classes = X.shape[0] if hasattr(X, "shape") else len(X), data.labels.classes
    wanted, for_function = data.outcome.roles[0], data.outcome.for_function
    if wanted == "y_score" and classes is not None and len(classes) == 2:
        return _scores(model, X, n, train, data)
    if wanted in ("y_score", "y_prob") and classes is not None:
        answer = _ask(model, X, n, "predict_proba")
        return _probabilities(_owner(model), answer, train, data)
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
