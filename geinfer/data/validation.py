"""Holding the fields to their rules, and putting each failure into words."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from geinfer.arrays import BoolArray
from geinfer.data.rules import CLASS, PRESENT, SUM_TO_ONE, Rule, rules_for
from geinfer.data.tables import Field
from geinfer.data.vectors import Vector, as_matrix, is_null, shown
from geinfer.wording import counted

_EXAMPLES = 3

Failures = dict[tuple[str | None, str], BoolArray]


def problems_in(fields: Sequence[Field], *, classes: bool, waived: Collection[Rule]) -> list[str]:
    """Every broken rule, other than the `waived` ones."""
    problems = []
    for table in dict.fromkeys(field.table for field in fields):
        own = {str(i): field for i, field in enumerate(fields) if field.table is table}
        columns = {name: field.values for name, field in own.items()}
        rules = {
            name: _rules_of(field, classes=classes, waived=waived) for name, field in own.items()
        }
        summed = [name for name, field in own.items() if field.role == "y_prob"]
        if SUM_TO_ONE in waived:
            summed = []
        if table.frame is None:
            failed = _failures(columns, rules, summed)
        else:
            from geinfer.data.pandera_checks import failures

            failed = failures(columns, rules, summed)
        if failed:
            problems += _in_words(failed, own, rules, summed)
    return problems


def _rules_of(field: Field, *, classes: bool, waived: Collection[Rule]) -> list[Rule]:
    rules = [rule for rule in rules_for(field.role, classes=classes) if rule not in waived]
    if field.verbatim:
        return [replace(rule, broken=is_null) for rule in rules if rule is not CLASS]
    return rules


def complaint(
    name: str, rule: Rule, rows: BoolArray, field: Field, values: Vector, count: int | None = None
) -> str:
    """A problem that says where `rule` is broken. Give `count` if `rows` marks only the first."""
    extent = counted(count or int(np.count_nonzero(rows)), "row")
    quoted = None if rule.name == PRESENT.name else values
    return f"{name} {rule.complaint} in {extent}: {examples(rows, field, quoted)}. {rule.remedy}"


def examples(rows: BoolArray, field: Field, values: Vector | None) -> str:
    """The first few of the marked rows, by their 0-based position as passed."""
    marked = np.flatnonzero(rows)
    first = marked[:_EXAMPLES]
    words = [
        f"row {position}" if values is None else f"{shown(values[int(row)])} (row {position})"
        for row, position in zip(first, field.table.positions(first), strict=True)
    ]
    return ", ".join(words) + (", ..." if len(marked) > _EXAMPLES else "") + ", counting from 0"


def _failures(
    columns: dict[str, Vector], rules: dict[str, list[Rule]], summed: list[str]
) -> Failures:
    marked: Failures = {
        (name, rule.name): rows
        for name, values in columns.items()
        for rule in rules[name]
        if (rows := rule.broken(values)).any()
    }
    if len(summed) > 1:
        rows = SUM_TO_ONE.broken(as_matrix([columns[name] for name in summed]))
        if rows.any():
            marked[None, SUM_TO_ONE.name] = rows
    return marked


def _in_words(
    failed: Failures, fields: dict[str, Field], rules: dict[str, list[Rule]], summed: list[str]
) -> list[str]:
    found: dict[tuple[str, Rule], list[str]] = {}
    for name, field in fields.items():
        for rule in rules[name]:
            if (name, rule.name) in failed:
                found.setdefault((field.role, rule), []).append(name)
    problems = []
    for (_, rule), names in found.items():
        field = fields[names[0]]
        problem = complaint(field.name, rule, failed[names[0], rule.name], field, field.values)
        if len(names) > 1:
            problem += (
                f" The same goes for {counted(len(names) - 1, 'more column')} of {field.role}."
            )
        problems.append(problem)
    if (rows := failed.get((None, SUM_TO_ONE.name))) is not None:
        field = fields[summed[0]]
        name = "y_prob" if field.label is None else f"y_prob in {field.table.name}"
        sums = as_matrix([fields[column].values for column in summed]).sum(axis=1).round(6)
        problems.append(complaint(name, SUM_TO_ONE, rows, field, sums))
    return problems
