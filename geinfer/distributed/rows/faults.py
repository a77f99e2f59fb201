"""Faults counted in each partition, and worded once for them all."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geinfer.arrays import BoolArray, IntArray
from geinfer.data.pairing import unmatched
from geinfer.data.rules import Rule
from geinfer.data.tables import Field
from geinfer.data.validation import complaint
from geinfer.data.vectors import Vector

# One more than a message quotes, so that it can tell that there are others.
_EXAMPLES = 4


class Fault(NamedTuple):
    """How many rows are at fault, with the position and the value of the first few."""

    n_rows: int
    examples: list[tuple[int, object]]

    @classmethod
    def of(cls, marked: BoolArray, values: Vector, positions: IntArray | None = None) -> "Fault":
        """The marked rows of one partition."""
        rows = np.flatnonzero(marked)
        first = rows[:_EXAMPLES]
        places = first if positions is None else positions[first]
        return cls(len(rows), list(zip(places.tolist(), list(values[first]), strict=True)))

    @classmethod
    def merged(cls, faults: Iterable["Fault"]) -> "Fault":
        """The same fault in several partitions."""
        faults = list(faults)
        examples = sorted((each for fault in faults for each in fault.examples), key=lambda e: e[0])
        return cls(sum(fault.n_rows for fault in faults), examples[:_EXAMPLES])

    def moved(self, start: int) -> "Fault":
        """With positions counted from the first partition."""
        return self._replace(examples=[(start + row, value) for row, value in self.examples])

    def as_complaint(self, field: Field, rule: Rule, name: str | None = None) -> list[str]:
        """The problem that these rows break a rule, if there are any."""
        if not self.n_rows:
            return []
        quoted, marked = self.quoted(field), np.ones(len(self.examples), dtype=np.bool_)
        return [complaint(name or field.name, rule, marked, quoted, quoted.values, self.n_rows)]

    def as_unmatched(self, ids: Field, noun: str) -> list[str]:
        """The problem that these labels or predictions have no partner, if there are any."""
        marked = np.ones(len(self.examples), dtype=np.bool_)
        return unmatched(self.quoted(ids), marked, noun, self.n_rows)

    def quoted(self, field: Field) -> Field:
        """The field with the examples as its rows in use."""
        positions = np.array([row for row, _ in self.examples], dtype=np.int64)
        values = np.fromiter((value for _, value in self.examples), object, len(self.examples))
        quoted = replace(field, table=replace(field.table, selected=positions))
        vars(quoted)["values"] = values  # In place of the cached selection from all the rows.
        return quoted
