"""Which columns take which roles, decided from their names and types alone."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from geinfer.data.assignment import Assignment, assign
from geinfer.data.inputs import Inputs, by_default_name
from geinfer.data.layouts.base import Layout
from geinfer.data.observations import Need
from geinfer.data.roles import Roles, given_roles, is_name
from geinfer.data.tables import Field
from geinfer.data.vectors import shown
from geinfer.distributed.routing import unsupported
from geinfer.distributed.sources import Source
from geinfer.errors import InputError

ID, TRUTH, WEIGHT, GROUP = "id", "y_true", "weight", "group"


@dataclass(frozen=True, eq=False)
class Side:
    """One frame, and the fields that it supplies, by the names that they travel under."""

    source: Source
    fields: Mapping[str, Field]

    @property
    def labels(self) -> list[Hashable]:
        """The columns to read."""
        return list(dict.fromkeys(field.label for field in self.fields.values()))


@dataclass(frozen=True, eq=False)
class Plan:
    """With one frame, `predictions` is None and `labels` supplies every field."""

    inputs: Inputs
    assignment: Assignment
    labels: Side
    predictions: Side | None

    @property
    def sides(self) -> list[Side]:
        """The labels, then the predictions if they are apart."""
        return [self.labels] if self.predictions is None else [self.labels, self.predictions]

    @property
    def has_classes(self) -> bool:
        """Whether the labels are classes rather than numbers."""
        return self.assignment.need not in ("numbers", "values")


def predicted_names(assignment: Assignment) -> list[str]:
    """The names that the prediction's columns travel under."""
    return [f"predicted {number}" for number in range(len(assignment.predicted))]


def plan_for(sources: list[Source], roles: Roles, need: Need) -> Plan:
    """Assign the roles among the predictions and then, if there are any, the labels."""
    given = given_roles(roles)
    _refuse_what_needs_rows(given)
    first, last = sources[0].table, sources[-1].table
    inputs = Inputs(
        predictions=first,
        labels=last,
        given=given,
        sources=by_default_name(first, last, given) | given,
        layout=Layout(),
        notes=(),
    )
    assignment = assign(inputs, need)
    fields = {**assignment.fields}
    fields.update(zip(predicted_names(assignment), assignment.predicted, strict=True))
    labels = Side(sources[-1], {name: f for name, f in fields.items() if f.table is last})
    if first is last:
        return Plan(inputs, assignment, labels, None)
    others = {name: field for name, field in fields.items() if field.table is first}
    if assignment.prediction_ids is not None:
        others[ID] = assignment.prediction_ids
    return Plan(inputs, assignment, labels, Side(sources[0], others))


def require_names(role: str, given: Any) -> None:
    """Refuse a role that was given as values."""
    several = given.values() if isinstance(given, Mapping) else given
    by_class = role in ("y_prob", "y_score") and isinstance(given, Mapping | list | tuple)
    names = several if by_class else [given]
    if not all(map(is_name, names)):
        raise unsupported(f"{role}= can't be an array", "Make it a column, and give its name.")


def _refuse_what_needs_rows(given: Mapping[str, Any]) -> None:
    if "where" in given:
        raise unsupported("where= is not supported", "Filter the Dask frame instead.")
    if "strata" in given:
        raise unsupported("strata= is not supported")
    if "time" in given and "group" not in given:
        raise unsupported(
            "An interval over time= is not supported",
            "Give long periods as group=; time= is then only audited.",
        )
    if not isinstance(given.get("positive"), Hashable):
        raise InputError(f"positive must be one class; got {shown(given['positive'])}.")
    for role in given.keys() - {"positive"}:
        require_names(role, given[role])
