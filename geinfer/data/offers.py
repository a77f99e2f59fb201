"""What kinds of metric the data can feed."""

import os
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from geinfer.arrays import AnyArray
from geinfer.data.align import align
from geinfer.data.assignment import SERVED_BY, assign, prediction_role
from geinfer.data.inputs import gather
from geinfer.data.observations import FunctionNeed, Need
from geinfer.data.roles import Roles
from geinfer.data.sources import Data, as_frame

Task: TypeAlias = Literal["regression", "classification", "values"]

_NEED_TO_READ: dict[str | None, Need] = {
    "y_pred": "y_pred",
    "y_prob": "y_prob",
    "y_score": "scores",
}
_FEW_CLASSES = 10
_EXACT_HITS_OF_A_CLASSIFIER = 0.2


@dataclass(frozen=True)
class Offer:
    """The needs that the data can meet, and the task that it most likely comes from."""

    needs: tuple[Need, ...]
    task: Task


def offered(predictions: Data | None, labels: Data | None, roles: Roles) -> Offer:
    """Look at which roles the data fills. Raises `InputError` if it fills none.

    Whole numbers count as classes too where there are few of them, or where the predictions often
    hit them exactly.
    """
    predictions, labels = (
        as_frame(data, name) if isinstance(data, str | os.PathLike) else data
        for data, name in ((predictions, "predictions"), (labels, "labels"))
    )
    inputs = gather(predictions, labels, roles, "anything")
    role = prediction_role(inputs, "anything")
    first = assign(inputs, _NEED_TO_READ.get(role, "anything")).need
    if first == "values":
        return Offer(("values",), "values")
    needs = [
        need
        for need, served_by in SERVED_BY.items()
        if need not in get_args(FunctionNeed) and set(served_by) & set(inputs.prediction_roles)
    ]
    if first != "numbers":
        return Offer(tuple(need for need in needs if need != "numbers"), "classification")

    seen = align(predictions, labels, roles, need="numbers", missing="drop").observations
    assert seen.y_true is not None
    assert seen.y_pred is not None
    whole = not (np.mod(seen.y_true, 1).any() or np.mod(seen.y_pred, 1).any())
    classified = "scores" in needs or (whole and _look_like_classes(seen.y_true, seen.y_pred))
    if not (whole and classified):
        needs.remove("classes")
    return Offer(tuple(needs), "classification" if classified else "regression")


def _look_like_classes(y_true: AnyArray, y_pred: AnyArray) -> bool:
    if np.mean(y_true == y_pred) >= _EXACT_HITS_OF_A_CLASSIFIER:
        return True
    distinct = len(np.union1d(y_true, y_pred))
    return distinct <= max(2, min(_FEW_CLASSES, len(y_true) // 2))
