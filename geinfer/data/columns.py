"""Finding a column by the name that the caller gave."""

from collections.abc import Hashable, Iterable
from difflib import get_close_matches

import pandas as pd

from geinfer.data.spelling import folded
from geinfer.data.vectors import listed
from geinfer.errors import InputError
from geinfer.io.context import require_settled

_MOST_LISTED = 30


def find_column(frame: pd.DataFrame, wanted: Hashable, frame_name: str) -> Hashable:
    """The label of the column called `wanted`, whatever its case, spaces or hyphens.

    Raises `InputError` listing the columns present and the nearest name, or if the column
    came from a file and can be read in two ways.
    """
    label = match_column(frame.columns, wanted, frame_name)
    if label is None:
        raise InputError(
            f"There is no column {wanted!r} in {frame_name}."
            f"{nearest_hint(wanted, frame.columns)} Its columns: {column_list(frame.columns)}."
        )
    require_settled(frame, label)
    return label


def match_column(labels: Iterable[Hashable], wanted: Hashable, frame_name: str) -> Hashable | None:
    """Like `find_column`, but None where there is no such column. An exact match wins."""
    labels = list(labels)
    matches = [label for label in labels if label == wanted]
    if not matches:
        key = header_key(wanted)
        matches = [label for label in labels if header_key(label) == key]
    if len(matches) > 1:
        raise InputError(
            f"{len(matches)} columns in {frame_name} could be {wanted!r}: {listed(matches)}. "
            "Rename or remove all but one."
        )
    return matches[0] if matches else None


def header_key(label: Hashable) -> str:
    """What two spellings of one header have in common."""
    return folded(str(label)).replace(" ", "_").replace("-", "_")


def nearest_hint(wanted: Hashable, labels: Iterable[Hashable]) -> str:
    """A sentence, with a leading space, that suggests the nearest label; empty if none is near."""
    by_key = {header_key(label): label for label in labels}
    nearest = get_close_matches(header_key(wanted), by_key, n=1)
    return f" Did you mean {by_key[nearest[0]]!r}?" if nearest else ""


def column_list(labels: Iterable[Hashable]) -> str:
    """The labels, for a message."""
    return listed(list(labels), _MOST_LISTED) or "none"
