"""Holding columns to the rules of their roles, with the schemas that `geinfer.schemas` exports.

pandera is imported only for a frame. Bare arrays meet the same rules directly, which is quicker.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray
from geinfer.data.frames import Field
from geinfer.data.outcomes import AsGiven, Outcome
from geinfer.data.roles import PREDICTION_ROLES, ROLES
from geinfer.data.rules import (
    LABELLED,
    MODERATE,
    SCORED,
    SOME_WEIGHT,
    SUM_TO_ONE,
    UNIQUE,
    RowProblem,
    Rule,
    merge_problems,
)
from geinfer.data.vectors import Vector, as_matrix, as_series, as_vector
from geinfer.options import Missing

if TYPE_CHECKING:
    import pandera.pandas as pa

WAIVED: Mapping[Missing, tuple[Rule, ...]] = {
    "raise": (),
    "drop": (SCORED, LABELLED),
    "worst": (SCORED,),
}
_NEED_EVERY_ROW = (UNIQUE, SOME_WEIGHT, MODERATE)
_ALWAYS_CHECKED = ("id", "weight")
_EXAMPLES = 5
# Older versions of pandera keep their configuration in a global.
_CONFIGURATION = Lock()

_Failures = dict[tuple[str | None, str], BoolArray]
"""The rows that fail, by the names of the column and the rule. A sum has no column."""


def validate(
    fields: Sequence[Field],
    outcome: Outcome,
    waived: Collection[Rule] = (),
    *,
    by_schema: bool = True,
) -> list[RowProblem]:
    """Every rule that the fields break, other than the `waived` ones.

    Without `by_schema` a frame meets the same rules directly, as arrays do.
    """
    found: list[RowProblem] = []
    for table in dict.fromkeys(field.table for field in fields):
        own = [field for field in fields if field.table is table]
        found += _problems(
            own, [field.values for field in own], outcome, tuple(waived), by_schema=by_schema
        )
    return merge_problems(found)


def validate_partition(
    fields: Iterable[Field], frame: pd.DataFrame, outcome: Outcome, missing: Missing
) -> list[RowProblem]:
    """The rules that one partition of the fields' frame breaks, for `merge_problems`.

    Rows are counted from the partition's first. Whether ids repeat, and whether the weights as a
    whole can be used, is left to the caller.
    """
    own = list(fields)
    columns = [as_vector(frame[field.label], field.name) for field in own]
    waived = (*WAIVED[missing], *_NEED_EVERY_ROW)
    return list(_problems(own, columns, outcome, waived)) if own and len(frame) else []


def frame_schema(
    outcome: Outcome, roles: Collection[str], waived: tuple[Rule, ...] = ()
) -> pa.DataFrameSchema:
    """The schema of a frame that has these roles under their default names.

    Of the roles that are predictions, it needs only one. Equal arguments give the same object.
    """
    checked = tuple(role for role in ROLES if role in roles or role in _ALWAYS_CHECKED)
    return _schema(outcome, checked, waived)


@cache
def _schema(
    outcome: Outcome, roles: tuple[str, ...], waived: tuple[Rule, ...]
) -> pa.DataFrameSchema:
    import pandera.pandas as pa

    predicted = [role for role in roles if role in PREDICTION_ROLES]
    per_class = [r for r in predicted if ROLES[r].shape == "per_class" and r in outcome.roles]
    required = ["y_true", *(predicted if len(predicted) == 1 and not per_class else ())]

    def column(role: str, **options: bool) -> pa.Column:
        """Any dtype will do: the rules judge missing values, and nothing is coerced."""
        rules = _rules(outcome, role, waived)
        checks = [_check(rule, partial(_holds, rule)) for rule in rules]
        return pa.Column(checks=checks, nullable=True, **options)  # type: ignore[arg-type]

    def has_predictions(frame: pd.DataFrame) -> bool:
        return any(r in frame for r in predicted) or any(by_class(frame, r) for r in per_class)

    columns = {_column_name(role): column(role, required=role in required) for role in roles}
    columns |= {f"^{role}_.+": column(role, required=False, regex=True) for role in per_class}
    checks = [pa.Check(lambda frame: len(frame) > 0, name="has_rows", error="has no rows")]
    if predicted and predicted[0] not in required:
        choices = " or ".join([*predicted, *(f"{role}_<class>" for role in per_class)])
        checks.append(pa.Check(has_predictions, name="predicted", error=f"needs {choices}"))
    if "y_prob" in per_class and not outcome.only_ranks:
        checks.append(_check(SUM_TO_ONE, _sums_to_one))
    return pa.DataFrameSchema(columns, checks=checks, unique_column_names=True)


def by_class(frame: pd.DataFrame, role: str) -> list[str]:
    """The columns called ``<role>_<class>``, unless one is called by the role alone."""
    return [] if role in frame else [c for c in frame.columns if str(c).startswith(f"{role}_")]


def _column_name(role: str) -> str:
    return ROLES[role].default_name or role


@cache
def _rules(outcome: Outcome, role: str, waived: tuple[Rule, ...]) -> tuple[Rule, ...]:
    return tuple(rule for rule in outcome.rules(role) if rule not in waived)


def _check(rule: Rule, holds: Callable[[Any], Any]) -> pa.Check:
    import pandera.pandas as pa

    return pa.Check(
        holds, name=rule.name, error=rule.complaint, ignore_na=False, n_failure_cases=_EXAMPLES
    )


def _holds(rule: Rule, cells: pd.Series[Any]) -> pd.Series[bool]:
    passed = ~rule.broken(as_vector(cells, rule.name))
    return pd.Series(passed, index=cells.index, name=cells.name, copy=False)


def _sums_to_one(frame: pd.DataFrame) -> pd.Series[bool] | bool:
    columns = [as_vector(frame[label], "y_prob") for label in by_class(frame, "y_prob")]
    if len(columns) < 2:
        return True
    return pd.Series(~SUM_TO_ONE.broken(as_matrix(columns)), index=frame.index)


def _problems(
    fields: Sequence[Field],
    values: Sequence[Vector],
    outcome: Outcome,
    waived: tuple[Rule, ...],
    *,
    by_schema: bool = True,
) -> Iterator[RowProblem]:
    """Validate the fields of one table, which hold these values."""
    table, roles = fields[0].table, [field.role for field in fields]
    if any(field.verbatim for field in fields) and not outcome.verbatim:
        outcome = AsGiven("y_pred")
    several = {role for role in set(roles) if roles.count(role) > 1}
    names = [f"{r}_{i}" if r in several else _column_name(r) for i, r in enumerate(roles)]
    columns = dict(zip(names, values, strict=True))
    rules = {role: _rules(outcome, role, waived) for role in set(roles)}
    summed = [i for i, role in enumerate(roles) if role == "y_prob" and role in several]

    if by_schema and table.frame is not None:
        alternatives = outcome.roles if set(outcome.roles) & set(roles) else ()
        failed = _failures(frame_schema(outcome, {*roles, *alternatives}, waived), columns)
    else:
        failed = {}
        for name, role in zip(names, roles, strict=True):
            cells = columns[name]
            # A matrix's column lies scattered in memory, and each rule reads it.
            cells = cells.copy() if role in several else cells
            marks = {(name, rule.name): rule.broken(cells) for rule in rules[role]}
            failed |= {key: rows for key, rows in marks.items() if rows.any()}
        if summed and not outcome.only_ranks:
            failed[None, SUM_TO_ONE.name] = SUM_TO_ONE.broken(
                as_matrix([values[i] for i in summed])
            )

    for number, (name, field) in enumerate(zip(names, fields, strict=True)):
        for rule in rules[field.role]:
            if (rows := failed.get((name, rule.name))) is not None and rows.any():
                problem = RowProblem.of(field.name, rule, rows, columns[name], table.selected)
                per_class = field.role in several
                yield replace(problem, role=field.role, column=number) if per_class else problem
    if (rows := failed.get((None, SUM_TO_ONE.name))) is not None and rows.any():
        subject = "y_prob" if fields[summed[0]].label is None else f"y_prob in {table.name}"
        sums = as_matrix([values[i] for i in summed]).sum(axis=1).round(6)
        yield RowProblem.of(subject, SUM_TO_ONE, rows, sums, table.selected)


def _failures(schema: pa.DataFrameSchema, columns: Mapping[str, Vector]) -> _Failures:
    """Run a schema, even where the environment switches pandera off."""
    from pandera.config import ValidationDepth, config_context
    from pandera.errors import SchemaErrors

    frame = pd.DataFrame({name: as_series(cells) for name, cells in columns.items()}, copy=False)
    depth = ValidationDepth.SCHEMA_AND_DATA
    try:
        with _CONFIGURATION, config_context(validation_enabled=True, validation_depth=depth):
            schema.validate(frame, lazy=True, inplace=True)
    except SchemaErrors as errors:
        return dict(map(_located, errors.schema_errors))
    return {}


def _located(error: Any) -> tuple[tuple[str | None, str], BoolArray]:
    if not isinstance(error.check_output, pd.Series):
        # pandera reports a check that raised as one that failed.
        raise error.__cause__ or getattr(error, "original_exc", None) or error
    name = None if error.check.name == SUM_TO_ONE.name else str(error.check_output.name)
    return (name, error.check.name), ~np.asarray(error.check_output, dtype=np.bool_)
