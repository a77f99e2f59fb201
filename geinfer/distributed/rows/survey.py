"""The first pass: hold each partition to the rules, and learn the types that all can share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geinfer.arrays import FloatArray
from geinfer.data.rules import (
    CLASS,
    LABELLED,
    MODERATE,
    SCORED,
    SOME_WEIGHT,
    SUM_TO_ONE,
    UNIQUE,
    Rule,
    rules_for,
)
from geinfer.data.tables import Field
from geinfer.data.vectors import (
    Vector,
    absent,
    as_matrix,
    as_numbers,
    as_series,
    as_vector,
    factorize,
    is_null,
    listed,
)
from geinfer.distributed.keys import are_whole, no_keys, portable
from geinfer.distributed.parts import ROW
from geinfer.distributed.routing import unsupported
from geinfer.distributed.rows.faults import Fault
from geinfer.distributed.rows.plan import GROUP, ID, TRUTH, Side
from geinfer.distributed.sources import stacked, starts_of
from geinfer.errors import InputError
from geinfer.options import Missing

_WAIVED = {"raise": (), "drop": (SCORED, LABELLED), "worst": (SCORED,)}
_MOST_CLASSES = 100_000
_CHANGED = (
    "The data changed between two passes over it. Call .persist() on a Dask frame whose rows are "
    "random, or save it as Parquet."
)


class _Seen(NamedTuple):
    length: int
    faults: dict[tuple[str, int | None], Fault]
    """By field and the number of its rule; None for probabilities that don't sum to 1."""
    whole: dict[str, bool]
    classes: dict[str, "pd.Series[Any]"]


@dataclass(frozen=True, eq=False)
class Survey:
    """What all the partitions of one frame hold."""

    fields: Mapping[str, Field]
    lengths: list[int]
    problems: list[str]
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


def survey(side: Side, *, classes: bool, scores: bool, missing: Missing) -> Survey:
    """Read the frame once. Ids that repeat are left to the join."""
    # Whether ids repeat, or all weights are 0, can't be told from one partition.
    skipped = (*_WAIVED[missing], UNIQUE, SOME_WEIGHT, MODERATE)
    rules = {
        name: [
            replace(rule, broken=is_null) if field.verbatim else rule
            for rule in rules_for(field.role, classes=classes)
            if rule not in skipped and not (field.verbatim and rule is CLASS)
        ]
        for name, field in side.fields.items()
    }
    parts = side.source.read(side.labels).map(partial(_see, side.fields, rules))
    seen = parts.gather(f"Validating {side.source.name}")
    lengths = [part.length for part in seen]
    if not sum(lengths):
        raise InputError(f"{side.source.name} is empty: it has no rows.")

    def fault(name: str, number: int | None) -> Fault:
        found = zip(seen, starts_of(lengths), strict=False)
        key = (name, number)
        return Fault.merged(p.faults[key].moved(start) for p, start in found if key in p.faults)

    problems = []
    for name, field in side.fields.items():
        for number, rule in enumerate(rules[name]):
            problems += fault(name, number).as_complaint(field, rule)
        if not scores:  # Scores only rank, so they need not sum to anything.
            where = f"y_prob in {side.source.name}"
            problems += fault(name, None).as_complaint(field, SUM_TO_ONE, where)
    return Survey(
        side.fields,
        lengths,
        problems,
        whole={name: all(part.whole[name] for part in seen) for name in seen[0].whole},
        classes={name: _union([part.classes[name] for part in seen]) for name in seen[0].classes},
    )


def _see(
    fields: Mapping[str, Field], rules: Mapping[str, list[Rule]], frame: pd.DataFrame
) -> _Seen:
    columns = {name: as_vector(frame[field.label], field.name) for name, field in fields.items()}
    seen = _Seen(len(frame), {}, {}, {})
    for name, values in columns.items():
        broken = [rule.broken(values) for rule in rules[name]]
        for number, rows in enumerate(broken):
            if rows.any():
                seen.faults[name, number] = Fault.of(rows, values)
        if name in (ID, GROUP):
            seen.whole[name] = are_whole(values)
        elif fields[name].verbatim:
            seen.classes[name] = _distinct(values[~is_null(values)], fields[name])
        elif CLASS in rules[name]:
            usable = ~absent(values) & ~broken[rules[name].index(CLASS)]
            seen.classes[name] = _distinct(values[usable], fields[name])
    summed = [name for name, field in fields.items() if field.role == "y_prob"]
    if len(summed) > 1:
        matrix = as_matrix([columns[name] for name in summed])
        if (rows := SUM_TO_ONE.broken(matrix)).any():
            seen.faults[summed[0], None] = Fault.of(rows, matrix.sum(axis=1).round(6))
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
