"""Choosing rows with `where`."""

from collections.abc import Hashable, Mapping

import numpy as np

from geinfer.data.keys import encode, find_key
from geinfer.data.tables import Table, find_field
from geinfer.data.vectors import listed, shown
from geinfer.errors import InputError

_MOST_CHOICES = 20


def select(tables: tuple[Table, ...], where: object) -> tuple[tuple[Table, ...], list[str]]:
    """Narrow each table that has a column named in `where`, and say so in notes."""
    if not isinstance(where, Mapping):
        raise InputError(
            f"where must map columns to values, as in {{'split': 'test'}}; got {shown(where)}."
        )
    spellings: list[str] = []
    for column, wanted in where.items():
        find_field("where", column, tables)
        narrowed = [_narrow(table, column, wanted) for table in tables]
        tables = tuple(table for table, _ in narrowed)
        spellings += [note for _, notes in narrowed for note in notes]
    condition = " and ".join(f"{column} is {shown(value)}" for column, value in where.items())
    return tables, spellings + [
        f"Used the {table.n:,} of {table.length:,} rows in {table.name} where {condition}."
        for table in tables
        if table.selected is not None
    ]


def require_one(table: Table, label: Hashable | None, noun: str) -> None:
    """Ask for `where` if the column holds several values, each of which repeats the rows."""
    if label is None:
        return
    choices = encode(table.cells(label), kind="groups").values
    if len(choices) > 1:
        raise InputError(
            f"Column {label!r} in {table.name} holds {len(choices):,} {noun}: "
            f"{listed(choices, _MOST_CHOICES)}. Which one? Choose with "
            f"where={{{label!r}: {shown(choices[0])}}} (--where {label}={choices[0]})."
        )


def _narrow(table: Table, column: Hashable, wanted: object) -> tuple[Table, tuple[str, ...]]:
    label = table.find(column)
    if label is None:
        return table, ()
    keys = encode(table.cells(label), kind="groups")
    code = find_key(keys.values, wanted) if isinstance(wanted, Hashable) else None
    if code is None:
        raise InputError(
            f"No row in {table.name} has {shown(wanted)} in column {label!r}. "
            f"Choose one of: {listed(keys.values, _MOST_CHOICES)}."
        )
    return table.keep(np.equal(keys.codes[0], code)), keys.notes
