"""What H2O's `predict` returns."""

import re
from collections.abc import Hashable

from geinfer.data.columns import column_list
from geinfer.data.layouts.base import (
    Layout,
    Sight,
    names_classes,
    numeric_columns,
    sole,
    sum_to_one,
)
from geinfer.data.roles import PREDICTION_ROLES
from geinfer.data.rules import PROBABILITY
from geinfer.data.tables import Table

_NUMBERED_CLASS = re.compile(r"p(-?\d+)", re.IGNORECASE)
_EXTRAS = re.compile(r"cal_p\d+|cal_predict|StdErr")


def recognise(sight: Sight) -> Layout | None:
    """`predict`, then a column for each class: its name, after a "p" if it is a whole number."""
    table = sight.predictions
    predict = table.find("predict")
    if predict is None:
        return None
    extras = [label for label in table.columns if _EXTRAS.fullmatch(str(label))]
    probabilities = _probabilities(table, predict)
    by_name = [f"cal_{label}" for label in probabilities.values()]
    calibrated = [label for label in map(table.find, by_name) if label is not None]
    calibrated = calibrated or [c for c in map(table.find, ("cal_p0", "cal_p1")) if c is not None]
    extras += calibrated
    own = [predict, *extras, *probabilities.values()]
    y_true = sole(sight.unclaimed(sight.labels, besides=own))
    return Layout(
        roles={"y_pred": predict, "y_prob": probabilities or None, "y_true": y_true},
        bookkeeping=extras,
        notes=_calibration_notes(sight, probabilities, calibrated),
        has_no_ids=True,
    )


def _probabilities(table: Table, predict: Hashable) -> dict[Hashable, Hashable]:
    """The run of columns after `predict` that names its classes and sums to 1."""
    after = table.columns[table.columns.index(predict) + 1 :]
    columns: dict[Hashable, Hashable] = {}
    for label in numeric_columns(table, after):
        if PROBABILITY.broken(table.cells(label)).any() or _EXTRAS.fullmatch(str(label)):
            break
        numbered = _NUMBERED_CLASS.fullmatch(str(label).strip())
        if not numbered and len(columns) > 1 and sum_to_one(table, columns.values()):
            break
        columns[numbered[1] if numbered else label] = label
    if len(columns) > 1 and not names_classes(columns, table.cells(predict)):
        # Classes that are really called p0 and p1 keep their names.
        columns = {label: label for label in columns.values()}
    return columns if len(columns) > 1 and names_classes(columns, table.cells(predict)) else {}


def _calibration_notes(
    sight: Sight, probabilities: dict[Hashable, Hashable], calibrated: list[Hashable]
) -> tuple[str, ...]:
    named = any(role in sight.given for role in PREDICTION_ROLES)
    if named or len(probabilities) != 2 or len(calibrated) != 2:
        return ()
    column, event = calibrated[1], list(probabilities)[1]
    return (
        f"H2O's uncalibrated columns were used, not {column_list(calibrated)}. For those, pass "
        f"y_prob={column!r} and positive={event!r} (--y-prob {column} --positive {event}).",
    )
