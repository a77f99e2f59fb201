"""Test texts that match, nearly match, or stand inside a training text."""

from geinfer.arrays import IntArray
from geinfer.leakage.chance.verdict import Matches, merged
from geinfer.leakage.checks.base import Check, inexact_finding, skipped
from geinfer.leakage.search.text import text_copies
from geinfer.leakage.set_pair import SetPair
from geinfer.records.audit import COPIES_CHECK, Finding

NAME = "text"


def _run(pair: SetPair, copied: IntArray) -> Finding:
    columns = [feature for feature in pair.table.features if feature.kind == "text"]
    if not columns:
        return skipped(NAME, "No shared column reads as prose; name one with text=.")
    by_kind: dict[str, list[Matches]] = {}
    for feature in columns:
        for kind, matches in text_copies(pair.table, feature).items():
            by_kind.setdefault(kind, []).append(matches)
    return inexact_finding(
        NAME,
        pair,
        copied,
        {kind: merged(parts) for kind, parts in by_kind.items()},
        likeness="share their text with",
        evidence={"columns": ", ".join(feature.name for feature in columns)},
    )


CHECK = Check(
    NAME,
    _run,
    "table",
    applies=lambda pair: any(feature.kind == "text" for feature in pair.table.features),
    defers_to=(COPIES_CHECK, "near_copies"),
)
