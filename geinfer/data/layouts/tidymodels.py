"""What tidymodels' `collect_predictions`, `augment` and `predict` write."""

import re
from collections.abc import Hashable

from geinfer.data.layouts.base import (
    Layout,
    Sight,
    first_level_notes,
    names_classes,
    numeric_columns,
    prefixed_columns,
    sole,
    sum_to_one,
)
from geinfer.data.selection import require_one
from geinfer.data.tables import Table
from geinfer.data.vectors import as_series

_NOT_A_LEVEL = re.compile(r"class|time|(?:lower|upper)(?:_.*)?")
_SPLIT_NAME = re.compile(r"(?:Fold|Repeat|Resample|Bootstrap|Slice)\d+|train/test split|validation")


def recognise(sight: Sight) -> Layout | None:
    """`.row` is the row and `id` the fold; the outcome keeps the name it had in the data."""
    table = sight.predictions
    prefixed = prefixed_columns(table, ".pred_")
    y_pred = table.find(".pred_class") or table.find(".pred")
    if y_pred is None and not prefixed:
        return None
    require_one(table, table.find(".config"), "configurations")
    levels = _levels(table, prefixed)
    folds = [label for label in map(table.find, ("id", "id2")) if _names_splits(table, label)]
    own = [*folds, *(label for label in table.columns if str(label).startswith("."))]
    roles = {"y_pred": y_pred, "y_prob": levels or None}
    if (row := table.find(".row")) is not None:
        roles["id"] = row
    if "y_true" not in sight.settled:
        roles["y_true"] = _outcome(sight, own, levels)
    notes = first_level_notes(sight, "tidymodels", levels, roles.get("y_true"))
    if (weights := table.find(".case_weights")) is not None and "weight" not in sight.given:
        notes.append(f"Column {weights!r} was not used. Pass it as weight= if it weights the rows.")
    return Layout(
        roles=roles,
        bookkeeping=own,
        notes=tuple(notes),
        ids_number_rows=bool(row),
        fold_columns=tuple(folds),
    )


def _levels(table: Table, prefixed: dict[Hashable, Hashable]) -> dict[Hashable, Hashable]:
    """`.pred_lower` is an interval's end, unless it is one of probabilities that sum to 1."""
    numeric = numeric_columns(table, list(prefixed.values()))
    levels = {k: label for k, label in prefixed.items() if k != "class" and label in numeric}
    if len(levels) > 1 and table.find(".pred") is None and sum_to_one(table, levels.values()):
        return levels
    return {k: label for k, label in prefixed.items() if not _NOT_A_LEVEL.fullmatch(str(k).lower())}


def _names_splits(table: Table, label: Hashable | None) -> bool:
    if label is None:
        return False
    resampled = table.find(".row") is not None or table.find(".config") is not None
    return resampled or bool(_SPLIT_NAME.fullmatch(str(table.cells(label)[0])))


def _outcome(sight: Sight, own: list[Hashable], levels: dict[Hashable, Hashable]) -> Hashable:
    table = sight.labels
    candidates = sight.unclaimed(table, besides=own)
    if len(candidates) > 1 and len(levels) > 1:
        candidates = [label for label in candidates if names_classes(levels, table.cells(label))]
    if len(candidates) > 1 and table.find(".config") is not None:
        # Tuning parameters are constant within a configuration.
        candidates = [label for label in candidates if _varies(table, label)]
    return sole(candidates)


def _varies(table: Table, label: Hashable) -> bool:
    return as_series(table.cells(label)).astype(str).nunique() > 1
