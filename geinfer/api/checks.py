"""Refusing the combinations of roles and options that no estimator can honour."""

from collections.abc import Mapping
from typing import Any

from geinfer.data.roles import ROLE_NAMES
from geinfer.errors import InputError
from geinfer.options import given


def roles_among(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The roles that a call was given."""
    roles: dict[str, Any] = given(ROLE_NAMES, arguments)
    if "prevalence" in roles and arguments.get("average_over", "rows") != "rows":
        raise InputError("prevalence= and average_over= each set the rows' weights; give only one.")
    return roles
