"""Which rows are scored, dropped or counted as the worst outcome."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from geinfer.arrays import BoolArray, IntArray
from geinfer.data.assignment import Assignment
from geinfer.data.pairing import Pairing
from geinfer.data.tables import Field, Table
from geinfer.data.vectors import Vector, take, take_or_missing
from geinfer.options import Missing
from geinfer.records.rows import RowCounts
from geinfer.wording import counted


@dataclass(frozen=True, kw_only=True)
class KeptRows:
    """Rows of the tables in use. None stands for every row in order, and saves a copy."""

    labels: Table
    label_rows: IntArray | None
    prediction_rows: IntArray | None
    """For each kept row, its row of the predictions, or -1."""
    scored_rows: IntArray | None
    """The same, with a scored row standing in for each unscored one."""
    unscored: BoolArray | None
    counts: RowCounts

    def of(self, field: Field) -> Vector:
        """A field's values in the kept rows."""
        if field.table is self.labels:
            return take(field.values, self.label_rows)
        return take_or_missing(field.values, self.prediction_rows)

    def notes(self) -> list[str]:
        """What happened to the rows that were not scored."""
        counts, notes = self.counts, []
        if counts.dropped:
            notes.append(
                f"This is a complete-case estimate: {counts.dropped:,} of "
                f"{counted(counts.given, 'row')} lacked a label or a prediction and were left "
                "out. It is biased if those rows differ from the rest."
            )
        if counts.counted_as_worst:
            notes.append(
                f"{counts.counted_as_worst:,} of {counted(counts.given, 'row')} had no "
                "prediction and counted as the worst outcome."
            )
        if counts.unmatched_predictions:
            notes.append(
                f"Left out {counted(counts.unmatched_predictions, 'prediction')} with no label."
            )
        return notes


def keep(labels: Table, assignment: Assignment, pairing: Pairing, missing: Missing) -> KeptRows:
    """Apply `missing`. Under "raise" the incomplete rows are set aside, to check the others."""
    partner = pairing.partner
    unscored = reduce(np.logical_or, (f.absent(f.values) for f in assignment.predicted))
    if partner is not None:
        unscored = unscored[partner] | (partner < 0)
    dropped = np.zeros(labels.n, dtype=np.bool_) if missing == "worst" else unscored
    if truth := assignment.fields.get("y_true"):
        beside = truth.values if truth.table is labels else take_or_missing(truth.values, partner)
        dropped = dropped | truth.absent(beside)

    label_rows = np.flatnonzero(~dropped) if dropped.any() else None
    if label_rows is not None:
        partner = label_rows if partner is None else partner[label_rows]
        unscored = unscored[label_rows]
    worst, scored_rows = int(np.count_nonzero(unscored)), partner
    if worst:
        rows = np.arange(len(unscored)) if partner is None else partner
        scored_rows = np.where(unscored, rows[unscored.argmin()], rows)
    return KeptRows(
        labels=labels,
        label_rows=label_rows,
        prediction_rows=partner,
        scored_rows=scored_rows,
        unscored=unscored if worst else None,
        counts=RowCounts(
            given=labels.n,
            scored=len(unscored) - worst,
            dropped=labels.n - len(unscored),
            counted_as_worst=worst,
            unmatched_predictions=pairing.unmatched_predictions,
        ),
    )
