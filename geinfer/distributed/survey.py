"""The first pass over partitioned frames: their roles, their faults and their shared types."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geinfer.arrays import FloatArray
from geinfer.data.assignment import Inputs, assign_headers
from geinfer.data.frames import Field
from geinfer.data.outcomes import Assignment, Outcome
from geinfer.data.roles import ROLES, given_roles, is_name, is_names, takes_columns
from geinfer.data.rules import CLASS, RowProblem, merge_problems
from geinfer.data.validation import validate_partition
from geinfer.data.vectors import (
    Vector,
    absent,
    as_numbers,
    as_series,
    as_vector,
    factorize,
    listed,
)
from geinfer.distributed import unsupported
from geinfer.distributed.keys import are_whole, no_keys, portable
from geinfer.distributed.parts import ROW
from geinfer.distributed.sources import Source, stacked, starts_of
from geinfer.errors import InputError
from geinfer.options import Missing

ID, TRUTH, WEIGHT, GROUP = "id", "y_true", "weight", "group"
_MOST_CLASSES = 100_000
_CHANGED = (
    "The data changed between two passes over it. Call .persist() on a Dask frame whose rows are "
    "random, or save it as Parquet."
)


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
class PartitionedInputs:
    """With one frame, `predictions` is None and `labels` supplies every field."""

    inputs: Inputs
    assignment: Assignment
    labels: Side
    predictions: Side | None

    @property
    def sides(self) -> list[Side]:
        """The labels, then the predictions if they are apart."""
        return [self.labels] if self.predictions is None else [self.labels, self.predictions]


def predicted_names(assignment: Assignment) -> list[str]:
    """The names that the prediction's columns travel under."""
    return [f"predicted {number}" for number in range(len(assignment.predicted))]


def assign_partitions(
    sources: list[Source], roles: Mapping[str, Any], outcome: Outcome
) -> PartitionedInputs:
    """Assign the roles among the predictions and then, if there are any, the labels."""
    _refuse_what_needs_rows(given_roles(roles))
    if outcome.verbatim:
        raise unsupported("A metric of text is not supported")
    first, last = sources[0].table, sources[-1].table
    inputs, assignment = assign_headers([source.table for source in sources], roles, outcome)
    fields = {**assignment.fields}
    fields.update(zip(predicted_names(assignment), assignment.predicted, strict=True))
    labels = Side(sources[-1], {name: f for name, f in fields.items() if f.table is last})
    if first is last:
        return PartitionedInputs(inputs, assignment, labels, None)
    others = {name: field for name, field in fields.items() if field.table is first}
    if assignment.prediction_ids is not None:
        others[ID] = assignment.prediction_ids
    return PartitionedInputs(inputs, assignment, labels, Side(sources[0], others))


def require_names(role: str, given: Any) -> None:
    """Refuse a role that was given as values."""
    several = given.values() if isinstance(given, Mapping) else given
    by_class = ROLES[role].shape == "per_class" and isinstance(given, Mapping | list | tuple)
    if ROLES[role].shape == "columns" and isinstance(given, list | tuple) and is_names(given):
        if len(given) > 1:
            remedy = "Combine them." if role == ID else "If they are nested, give the outer one."
            raise unsupported(f"{role}= of several columns is not supported", remedy)
        return
    names = several if by_class else [given]
    if not all(map(is_name, names)):
        raise unsupported(f"{role}= can't be an array", "Make it a column, and give its name.")


def _refuse_what_needs_rows(given: Mapping[str, Any]) -> None:
    if "where" in given:
        raise unsupported("where= is not supported", "Filter the Dask frame instead.")
    for name in ("strata", "prevalence", "proxy", "follow_up"):
        if name in given:
            raise unsupported(f"{name}= is not supported")
    if "time" in given and "group" not in given:
        raise unsupported(
            "An interval over time= is not supported",
            "Give long periods as group=; time= is then only audited.",
        )
    for role in filter(takes_columns, given):
        require_names(role, given[role])


class _Seen(NamedTuple):
    length: int
    problems: list[RowProblem]
    whole: dict[str, bool]
    classes: dict[str, "pd.Series[Any]"]


@dataclass(frozen=True, eq=False)
class Survey:
    """What all the partitions of one frame hold."""

    fields: Mapping[str, Field]
    lengths: list[int]
    problems: list[RowProblem]
    whole: Mapping[str, bool]
    """For the id and the group, whether they are all whole numbers."""
    classes: Mapping[str, Vector]
    """For each field of classes, the distinct values as they are written."""
    placeholders: Sequence[int] = ()
    """The codes of the labels that stand for a missing one, and are dropped."""

    def standard(self, frame: pd.DataFrame, place: tuple[int, int]) -> pd.DataFrame:
        """A partition in the shared types, given its first row's position and its length.

        Classes become codes into `classes`, held as floats so that NaN marks whatever is missing.
        """
        start, length = place
        if len(frame) != length:
            raise InputError(_CHANGED)
        columns: dict[str, Any] = {ROW: np.arange(start, start + length)}
        for name, field in self.fields.items():
            values = as_vector(frame[field.label], field.name)
            if name in self.whole:
                columns[name] = portable(values, whole=self.whole[name])
            elif name in self.classes:
                columns[name] = codes = _codes(values, self.classes[name])
                if name == TRUTH:
                    codes[np.isin(codes, self.placeholders)] = np.nan
            elif field.role != "time":
                columns[name] = as_numbers(values)
        return pd.DataFrame(columns, copy=False)

    @property
    def places(self) -> list[tuple[int, int]]:
        """Each partition's first row and length."""
        return list(zip(starts_of(self.lengths), self.lengths, strict=False))

    @property
    def like(self) -> pd.DataFrame:
        """What `standard` gives for no rows."""
        columns = {
            name: no_keys(whole=self.whole[name]) if name in self.whole else np.empty(0)
            for name, field in self.fields.items()
            if field.role != "time"
        }
        return pd.DataFrame({ROW: np.empty(0, dtype=np.int64), **columns})


def survey(side: Side, outcome: Outcome, missing: Missing) -> Survey:
    """Validate each partition, and learn the types that all can share. Ids may still repeat."""
    parts = side.source.read(side.labels).map(partial(_see, side.fields, outcome, missing))
    seen = parts.gather(f"Validating {side.source.name}")
    lengths = [part.length for part in seen]
    if not sum(lengths):
        raise InputError(f"{side.source.name} is empty: it has no rows.")
    placed = zip(seen, starts_of(lengths), strict=False)
    return Survey(
        side.fields,
        lengths,
        merge_problems(each.moved(start) for part, start in placed for each in part.problems),
        whole={name: all(part.whole[name] for part in seen) for name in seen[0].whole},
        classes={name: _union([part.classes[name] for part in seen]) for name in seen[0].classes},
    )


def _see(
    fields: Mapping[str, Field], outcome: Outcome, missing: Missing, frame: pd.DataFrame
) -> _Seen:
    seen = _Seen(len(frame), validate_partition(fields.values(), frame, outcome, missing), {}, {})
    for name, field in fields.items():
        values = as_vector(frame[field.label], field.name)
        if name in (ID, GROUP):
            seen.whole[name] = are_whole(values)
        elif field.verbatim:
            seen.classes[name] = _distinct(values[~field.absent(values)], field)
        elif CLASS in outcome.rules(field.role):
            seen.classes[name] = _distinct(values[~absent(values) & ~CLASS.broken(values)], field)
    return seen


def _distinct(values: Vector, field: Field) -> "pd.Series[Any]":
    try:
        distinct = factorize(values)[1]
    except TypeError as error:
        raise InputError(
            f"Classes must be single values, not lists or objects: {listed(values, 2)}."
        ) from error
    if len(distinct) > _MOST_CLASSES:
        raise unsupported(f"{field.name} has over {_MOST_CLASSES:,} classes, too many to track")
    return as_series(distinct)


def _union(parts: list["pd.Series[Any]"]) -> Vector:
    """The distinct values of all partitions, in their own type if they agree on one."""
    return as_vector(stacked([part.to_frame(0) for part in parts])[0].drop_duplicates(), "classes")


def _codes(values: Vector, classes: Vector) -> FloatArray:
    local, distinct = factorize(values)
    code_of = {value: code for code, value in enumerate(as_series(classes).astype(object))}
    written = as_series(distinct).astype(object)
    codes = np.array([*(code_of.get(value, np.nan) for value in written), np.nan], dtype=np.float64)
    if (np.isnan(codes[:-1]) & ~absent(distinct)).any():
        raise InputError(_CHANGED)
    return codes[local]
