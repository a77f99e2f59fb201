"""The parts that columns play: one vocabulary for keywords, default names and flags."""

from collections.abc import Hashable, Mapping
from typing import Any, TypedDict

from geinfer.data.columns import nearest_hint
from geinfer.data.sources import Column
from geinfer.errors import InputError


class Roles(TypedDict, total=False):
    """Which column plays which part. Each takes a column's name or an array."""

    id: Column | None
    """Row identity; joins predictions to labels."""
    y_true: Column | None
    y_pred: Column | None
    y_prob: Column | Mapping[Any, Column] | None
    """The positive class's probability, or one column for each class."""
    y_score: Column | Mapping[Any, Column] | None
    """A score that only ranks: higher for the positive class, or one column for each class."""
    value: Column | None
    """A loss or score for each row, computed elsewhere."""
    weight: Column | None
    group: Column | None
    strata: Column | None
    time: Column | None
    positive: Hashable | None
    """The positive class."""
    where: Mapping[str, object] | None
    """Keeps only the rows in which each named column has the given value."""


ROLE_NAMES = tuple(Roles.__annotations__)
PREDICTION_ROLES = ("y_pred", "y_prob", "y_score", "value")
DESIGN_ROLES = ("weight", "group", "strata", "time")


def given_roles(roles: Mapping[str, object]) -> dict[str, Any]:
    """The roles that are not None. Raises `InputError` for a keyword that is no role."""
    if unknown := [name for name in roles if name not in ROLE_NAMES]:
        raise InputError(
            *(
                f"Unexpected keyword argument {name!r}.{nearest_hint(name, ROLE_NAMES)} "
                f"The roles are: {', '.join(ROLE_NAMES)}."
                for name in unknown
            )
        )
    return {name: value for name, value in roles.items() if value is not None}


def is_name(column: object) -> bool:
    """Whether a role was given as a column's name rather than as its values."""
    return isinstance(column, str | int) and not isinstance(column, bool)
