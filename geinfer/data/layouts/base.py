"""What a layout is shown, what it answers, and the searches that layouts share."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from geinfer.arrays import BoolArray
from geinfer.data.frames import InputFrame, find_field
from geinfer.data.outcomes import Outcome
from geinfer.data.roles import is_name
from geinfer.data.vectors import Vector, not_numbers


@dataclass(frozen=True)
class LayoutInput:
    """The frames, which are one object if there is one, and the roles settled so far."""

    predictions: InputFrame
    labels: InputFrame
    settled: Mapping[str, Any]
    """Roles that were named or found by their default name. A layout overrides only the id."""
    given: Mapping[str, Any]
    """The roles that the caller named."""
    outcome: Outcome
    """What the metric reads."""

    @property
    def two_frames(self) -> bool:
        """Whether the labels have a frame of their own."""
        return self.labels is not self.predictions

    def unclaimed(self, table: InputFrame, besides: Collection[Hashable | None]) -> list[Hashable]:
        """The table's columns that have no role yet."""
        names = [*self.settled.get("where", ())]
        names += [s for role, s in self.settled.items() if role != "positive" and is_name(s)]
        claimed = {table.find(name) for name in names}
        return [label for label in table.columns if label not in claimed and label not in besides]

    def label_values(self, column: Any) -> Vector:
        """The labels, from the settled `y_true` or else from `column`."""
        source = self.settled.get("y_true", column)
        return find_field("y_true", source, (self.labels, self.predictions)).values


@dataclass(frozen=True)
class Folds:
    """The columns that say which of several fitted models made each prediction."""

    columns: tuple[Hashable, ...]
    count: int
    repeated: bool
    """Whether one of the columns counts repeats."""


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How one tool's columns map to roles. The default stands for no tool."""

    roles: Mapping[str, Any] = field(default_factory=dict)
    """None for a role that the layout knows this data not to have."""
    bookkeeping: Collection[Hashable | None] = ()
    """Columns that are neither features nor the id."""
    questions: Mapping[str, str] = field(default_factory=dict)
    """For a role that the layout could not fill, the error to give if it is needed."""
    notes: tuple[str, ...] = ()
    label_rows: BoolArray | None = None
    """The labels that the tool itself scores."""
    ids_number_rows: bool = False
    """Whether the ids are row numbers of the labels, from 1."""
    has_no_ids: bool = False
    implied: Mapping[str, Any] = field(default_factory=dict)
    """The `bounds` and `higher_is_better` of the values, where the tool records them."""
    leaves_out_unscored: bool = False
    """Whether the tool's own figure is of the scored rows, so that the others are no error."""
    fold_columns: tuple[Hashable, ...] = ()
    """Where the tool itself names the fold."""
    folds: Folds | None = None
    """Set where the predictions are out-of-fold, and so are no one model's."""


def sole(labels: list[Hashable]) -> Hashable | None:
    """The label, if there is exactly one."""
    return labels[0] if len(labels) == 1 else None


def numeric_columns(table: InputFrame, labels: list[Hashable]) -> list[Hashable]:
    """Those of the columns that hold only numbers."""
    return [label for label in labels if not not_numbers(table.cells(label)).any()]
