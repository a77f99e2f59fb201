"""What the caller handed over: the tables, and every role that has a source."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from geinfer.data.columns import header_key
from geinfer.data.layouts.base import Layout, Sight, prefixed_columns
from geinfer.data.layouts.known import recognise, with_implied_columns
from geinfer.data.observations import Need
from geinfer.data.roles import (
    DESIGN_ROLES,
    PREDICTION_ROLES,
    ROLE_NAMES,
    Roles,
    given_roles,
    is_name,
)
from geinfer.data.rules import UNIQUE
from geinfer.data.selection import select
from geinfer.data.sources import Data, is_table, reading_notes
from geinfer.data.tables import Table, index_of
from geinfer.data.vectors import as_array, refuse_dask, shown
from geinfer.errors import InputError

_NO_LABEL = re.compile(r"pred|prob|(^|[\W_])(y?hat|fit|fitted|id|idx|index|row)$")
_ROLE_OF_BARE_ARRAY = {
    "probabilities": "y_prob",
    "y_prob": "y_prob",
    "scores": "y_score",
    "y_score": "y_score",
    "values": "value",
}


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """With one frame or none, `predictions` and `labels` are the same table."""

    predictions: Table
    labels: Table
    given: Mapping[str, Any]
    """The roles that the caller named."""
    sources: Mapping[str, Any]
    """Those, and the roles found by default name or layout: each a name or an array."""
    layout: Layout
    notes: tuple[str, ...]
    labels_apart: bool = False
    """Whether the labels were passed as data of their own, if only as a bare array."""

    @property
    def tables(self) -> tuple[Table, ...]:
        """The labels, then the predictions if they are apart."""
        return tuple(dict.fromkeys((self.labels, self.predictions)))

    @property
    def prediction_roles(self) -> list[str]:
        """Those that were named, else those that were found: the two may be different models'."""
        named = [role for role in PREDICTION_ROLES if role in self.given]
        return named or [role for role in PREDICTION_ROLES if role in self.sources]


def gather(predictions: Data | None, labels: Data | None, roles: Roles, need: Need) -> Inputs:
    """Read the frames, choose their rows, and find the roles that were not named."""
    given = given_roles(roles)
    if not isinstance(given.get("positive"), Hashable):
        raise InputError(f"positive must be one class; got {shown(given['positive'])}.")
    tables, notes = _tables(predictions, labels, given, need)
    if empty := [table.name for table in tables if not table.length]:
        raise InputError(*(f"{name} is empty: it has no rows." for name in empty))
    tables = (with_implied_columns(tables[0]), *tables[1:])
    if "where" in given:
        tables, selection_notes = select(tables, given["where"])
        notes += selection_notes

    sources = by_default_name(tables[0], tables[-1], given) | given
    layout = Layout()
    if tables[0].frame is not None:
        layout = recognise(Sight(tables[0], tables[-1], sources, given, need))
    if layout.label_rows is not None:
        tables = (*tables[:-1], tables[-1].keep(layout.label_rows))
    bookkeeping = set(layout.bookkeeping) - {None}
    if "id" not in given and ("id" in layout.roles or tables[0].find("id") in bookkeeping):
        sources.pop("id", None)
    return Inputs(
        predictions=tables[0],
        labels=tables[-1],
        given=given,
        sources={role: source for role, source in layout.roles.items() if source is not None}
        | sources,
        layout=layout,
        notes=(*notes, *layout.notes),
        labels_apart=labels is not None,
    )


def _tables(
    predictions: Data | None, labels: Data | None, given: dict[str, Any], need: Need
) -> tuple[tuple[Table, ...], list[str]]:
    """The frames, predictions first. Data without column names goes into `given` as a role."""
    if need == "anything" and labels is None and "y_true" not in given:
        need = "values"
    tables: list[Table] = []
    notes: list[str] = []
    for name, data in (("predictions", predictions), ("labels", labels)):
        if data is None:
            continue
        refuse_dask(data, name)
        roles = PREDICTION_ROLES if name == "predictions" else ("y_true",)
        unclaimed = not any(role in given for role in roles)
        if unclaimed and not is_table(data):
            _claim(data, name, given, need)
            continue
        table = Table.of(data, name)
        assert table.frame is not None
        notes += reading_notes(table.frame)
        if unclaimed and name == "labels" and need != "values" and _is_lone(table, tables, given):
            given["y_true"] = table.columns[0]
            notes.append(
                f"{table.columns[0]!r}, the only column of the labels, was taken as y_true."
            )
            tables.append(table)
        elif unclaimed and table.columns and _is_numbered(table.columns):
            _claim(
                as_array(table.frame, name) if table.index is None else table.frame,
                name,
                given,
                need,
            )
        else:
            tables.append(table)
    return tuple(tables) or (_table_of_arrays(given),), notes


def _is_lone(table: Table, others: list[Table], given: Mapping[str, Any]) -> bool:
    """Whether the labels are one column, which has no other role and no rival."""
    rival = any(other.find("y_true") for other in others)
    if rival or len(table.columns) != 1 or _is_numbered(table.columns):
        return False
    if _NO_LABEL.search(header_key(table.columns[0])):
        return False
    taken = [source for source in given.values() if is_name(source)]
    if any(table.find(name) is not None for name in (*ROLE_NAMES, *taken)):
        return False
    truth = next((other.find("truth") for other in others), None)
    if truth is not None and table.find("truth") is None:
        raise InputError(
            f"The label could be {truth!r} in predictions or {table.columns[0]!r} in labels. "
            "Name it with y_true."
        )
    return True


def _is_numbered(labels: list[Hashable]) -> bool:
    return all(str(label) == str(position) for position, label in enumerate(labels))


def _claim(data: Any, name: str, given: dict[str, Any], need: Need) -> None:
    array = as_array(data, name)
    if array.ndim not in (1, 2):
        raise InputError(f"{name} must be a frame, an array or a path; got {shown(data)}.")
    called = header_key(getattr(data, "name", None) or "")
    if called in (PREDICTION_ROLES if name == "labels" else ("y_true",)) and called != "value":
        raise InputError(
            f"The {name} are called {called!r}. Unlike scikit-learn, geinfer takes the predictions "
            "first; to be safe, give them by keyword, as y_true= and y_pred=."
        )
    if name == "labels":
        role = "y_true"
    elif array.ndim == 2 and array.shape[-1] > 1:
        role = "y_score" if need in ("scores", "y_score") else "y_prob"
    else:
        role = _ROLE_OF_BARE_ARRAY.get(need, "y_pred")
    given[role] = data if isinstance(data, pd.Series | pd.DataFrame) else array


def _table_of_arrays(given: dict[str, Any]) -> Table:
    arrays = {}
    for role in ("y_true", *given):
        source = given.get(role)
        parts = list(source.values()) if isinstance(source, Mapping) else [source]
        if role not in ("positive", "where") and parts and parts[0] is not None:
            arrays[role] = parts[0]
    if not arrays:
        raise InputError("No data was given. Pass a frame or a path, or arrays such as y_true=.")
    for role, source in arrays.items():
        if is_name(source):
            raise InputError(f"{role}={source!r} names a column, but no frame was given.")
    indexed = [role for role, source in arrays.items() if index_of(source) is not None]
    first = (indexed or list(arrays))[0]
    if hasattr(arrays[first], "columns"):
        length = Table.of(arrays[first], first).length
    elif (array := as_array(arrays[first], first)).ndim:
        length = len(array)
    else:
        raise InputError(f"{first} must be an array; got {shown(arrays[first])}.")
    return Table(name=first, length=length, index=index_of(arrays[first]))


def by_default_name(predictions: Table, labels: Table, given: Mapping[str, Any]) -> dict[str, Any]:
    """The roles that were not given, and whose columns have their default names."""
    if predictions.frame is None:
        return {}
    # A column that was named as one outcome, as in y_prob="y_pred", is not also another.
    outcomes = [given.get(role) for role in ("y_true", *PREDICTION_ROLES)]
    claimed = {source for source in outcomes if isinstance(source, str)}
    if any(_id_names_units(table, given) for table in (labels, predictions)):
        claimed.add("id")
    found: dict[str, Any] = {}
    for role in ("id", "y_true", *PREDICTION_ROLES):
        tables = (predictions,) if role in PREDICTION_ROLES else (labels, predictions)
        if role not in given and role not in claimed and any(t.find(role) for t in tables):
            found[role] = role
    if "y_prob" not in found and (columns := prefixed_columns(predictions, "y_prob_")):
        found["y_prob"] = columns
    if "weight" not in given and column_without_role(labels, predictions, given, "sample_weight"):
        found["weight"] = "sample_weight"
    return found


def column_without_role(
    labels: Table, predictions: Table, sources: Mapping[str, Any], name: str
) -> bool:
    """Whether a frame has a column of this name, which `sources` gives no part to play."""
    taken = {header_key(source) for source in sources.values() if isinstance(source, str)}
    present = {header_key(label) for table in (labels, predictions) for label in table.columns}
    return name in present - taken


def _id_names_units(table: Table, given: Mapping[str, Any]) -> bool:
    """With group="id", a column of that name that repeats is no row identity."""
    named = any(
        isinstance(source := given.get(role), str) and header_key(source) == "id"
        for role in DESIGN_ROLES
    )
    label = table.find("id") if named else None
    return label is not None and bool(UNIQUE.broken(table.cells(label)).any())
