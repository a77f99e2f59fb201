"""What `as.data.table` makes of an mlr3 prediction."""

from geinfer.data.layouts.base import Layout, Sight, first_level_notes, prefixed_columns


def recognise(sight: Sight) -> Layout | None:
    """`truth` beside `response` or `prob.<class>`. mlr3's measures use `weights`, so we do."""
    table = sight.predictions
    rows = table.find("row_ids") or table.find("row_id")
    truth = table.find("truth") or sight.labels.find("truth")
    response, probabilities = table.find("response"), prefixed_columns(table, "prob.")
    if not (truth or table.find("row_ids")) or not (response or probabilities):
        return None
    roles = {"y_true": truth, "y_pred": response, "y_prob": probabilities or None}
    if rows is not None:
        roles["id"] = rows
    notes = first_level_notes(sight, "mlr3", probabilities, truth)
    if (weights := table.find("weights")) is not None and "weight" not in sight.given:
        # Without mlr3's row ids, the column may be anything.
        roles["weight"] = weights if rows else None
        notes.append(
            f"mlr3's column {weights!r} was used as sampling weights. Remove it to weight all "
            "rows equally."
            if rows
            else f"Column {weights!r} was not used. Pass it as weight= if it weights the rows."
        )
    return Layout(
        roles=roles,
        bookkeeping=[table.find("se"), table.find("iteration")],
        notes=tuple(notes),
        ids_number_rows=rows is not None,
        fold_columns=tuple(filter(None, [table.find("iteration")])),
    )
