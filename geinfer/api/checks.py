"""Refusing the combinations of roles and options that no estimator can honour."""

from collections.abc import Mapping
from typing import Any

from geinfer.data.roles import ROLE_NAMES
from geinfer.errors import InputError
from geinfer.options import given


def roles_among(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The roles that a call was given."""
    roles: dict[str, Any] = given(ROLE_NAMES, arguments)
    if "proxy" in roles:
        raise InputError(
            "No metric corrects for proxy=, so the stand-ins would be read as true. Leave it out, "
            'and pass missing="drop" to use the labelled rows alone.'
        )
    if "prevalence" in roles and arguments.get("average_over", "rows") != "rows":
        raise InputError("prevalence= and average_over= each set the rows' weights; give only one.")
    return roles
