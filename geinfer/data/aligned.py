"""The validated rows of one evaluation, and the way back to the caller's frames."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import IntArray
from geinfer.data.assignment import Assignment
from geinfer.data.inputs import Inputs
from geinfer.data.kept import KeptRows
from geinfer.data.layouts.base import Folds
from geinfer.data.observations import Need, Observations
from geinfer.data.roles import PREDICTION_ROLES, is_name
from geinfer.data.sources import Column
from geinfer.data.tables import Field, find_field, refuse_loose_array
from geinfer.data.vectors import Vector, as_series, take_or_missing
from geinfer.records.rows import RowCounts


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Aligned:
    """The kept rows, in the order of the labels frame or of the only frame."""

    observations: Observations
    notes: tuple[str, ...]
    _inputs: Inputs
    _assignment: Assignment
    _partner: IntArray | None
    _kept: KeptRows

    @property
    def need(self) -> Need:
        """What the observations hold; never "anything"."""
        return self._assignment.need

    @property
    def folds(self) -> Folds | None:
        """The resampling behind the predictions, if they are out of fold."""
        return self._inputs.layout.folds

    @property
    def rows(self) -> RowCounts:
        """Where every row went."""
        return self._kept.counts

    @property
    def columns(self) -> dict[str, str]:
        """The column that took each role, for the roles that came from frames."""
        return self._assignment.columns

    @cached_property
    def positions(self) -> IntArray:
        """Each kept row's 0-based position in the labels frame as passed, ascending."""
        rows = self._kept.label_rows
        return self.joined_positions if rows is None else self.joined_positions[rows]

    def column(self, column: Column, role: str = "by") -> "pd.Series[Any]":
        """A column of either frame, or an array as long as the labels, in the kept rows."""
        field = find_field(role, column, self._inputs.tables)
        refuse_loose_array(role, column, self._inputs.tables, self._partner)
        name = getattr(column, "name", None) if field.label is None else field.label
        return as_series(self._kept.of(field), name)

    def before_dropping(self, column: Column) -> "pd.Series[Any]":
        """The same column in all the rows of its own frame that `where` selects."""
        return as_series(find_field("by", column, self._inputs.tables).values, None)

    def role_values(self, role: str) -> "pd.Series[Any] | None":
        """The id, label, weight, group, strata or time of the kept rows, as they were written."""
        field = self._descriptive_fields.get(role)
        return None if field is None else as_series(self._kept.of(field), self.joined_roles[role])

    def joined(self) -> pd.DataFrame:
        """Every row of the labels that `where` selects, with the predictions' other columns.

        Rows that `missing` dropped are included. Roles given as arrays become columns, except
        for the predictions.
        """
        labels, predictions = self._inputs.labels, self._inputs.predictions
        added: dict[Hashable, Vector] = (
            {
                label: take_or_missing(predictions.cells(label), self._partner)
                for label in predictions.columns
                if labels.find(label) is None
            }
            if predictions is not labels
            else {}
        )
        for role, field in self._descriptive_fields.items():
            if field.label is None:
                added[self.joined_roles[role]] = field.values
        frame = pd.DataFrame(index=range(labels.n)) if labels.frame is None else labels.frame
        if labels.frame is not None and labels.selected is not None:
            frame = frame.iloc[labels.selected]
        columns = [as_series(cells, label) for label, cells in added.items()]
        joined = pd.concat([frame.reset_index(drop=True), *columns], axis=1)
        joined.attrs = dict(frame.attrs)
        return joined

    @cached_property
    def joined_positions(self) -> IntArray:
        """Where each row of `joined` stands in the labels frame as passed."""
        labels = self._inputs.labels
        return np.arange(labels.length) if labels.selected is None else labels.selected

    @property
    def joined_index(self) -> "pd.Index[Any] | None":
        """The caller's index of the rows of `joined`, if it says which row is which."""
        index = self._inputs.labels.index
        return None if index is None else index[self.joined_positions]

    @cached_property
    def joined_roles(self) -> Mapping[str, Hashable]:
        """The label in `joined` of the id, the label, and the design's roles."""
        taken = {label for table in self._inputs.tables for label in table.columns}
        labels: dict[str, Hashable] = {}
        for role, field in self._descriptive_fields.items():
            spare = f"{role} (given)" if role in taken else role
            labels[role] = spare if field.label is None else field.label
        return labels

    @cached_property
    def non_features(self) -> frozenset[Hashable]:
        """The labels in `joined` of predictions, weights, `where` and a tool's bookkeeping."""
        inputs = self._inputs
        names: list[Any] = [*inputs.layout.bookkeeping, *inputs.given.get("where", ())]
        for role in PREDICTION_ROLES:
            # An unused column called "value" may well be a feature.
            if role != "value" or self.need == "values" or role in inputs.given:
                source = inputs.sources.get(role)
                names += source.values() if isinstance(source, Mapping) else [source]
        found = {table.find(n) for n in filter(is_name, names) for table in inputs.tables}
        found.add(self.joined_roles.get("weight"))
        described = {label for role, label in self.joined_roles.items() if role != "weight"}
        return frozenset(found - described - {None})

    @cached_property
    def _descriptive_fields(self) -> dict[str, Field]:
        """A metric of values reads no label, but the audit and slices may."""
        fields, sources = dict(self._assignment.fields), self._inputs.sources
        if "y_true" in sources and "y_true" not in fields:
            fields["y_true"] = find_field("y_true", sources["y_true"], self._inputs.tables)
        return fields
