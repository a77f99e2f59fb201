# TRANSITIONAL
# ruff: noqa
# mypy: ignore-errors
from geinfer.data.joining import pair_by_position as pair_by_position
from geinfer.data.joining import are_rearranged as are_rearranged
from geinfer.data.joining import count_differences as count_differences
from geinfer.data.joining import no_shared_id as no_shared_id
from geinfer.data.validation import examples
from geinfer.wording import counted


def unmatched(ids, rows, noun: str, count: int | None = None) -> list[str]:
    """The problem of a "label" or "prediction" with no partner. `count` is as in `complaint`."""
    if not rows.any():
        return []
    lacking, other = ("prediction", ' or missing="worst"') if noun == "label" else ("label", "")
    return [
        f"{ids.name} has {counted(count or int(rows.sum()), noun)} with no {lacking}: "
        f'{examples(rows, ids, ids.values)}. Supply them, or pass missing="drop"{other}.'
    ]


