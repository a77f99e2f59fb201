"""Test rows that share a text, or a long passage of one, with the training data."""

from dataclasses import replace

from geinfer.arrays import IntArray
from geinfer.leakage.checks.base import Check, Found, Result, inexact_finding, skipped
from geinfer.leakage.search.matches import Matches
from geinfer.leakage.search.text import EXACT, text_columns, text_matches, text_power
from geinfer.leakage.set_pair import SetPair
from geinfer.records.audit import COPIES_CHECK

NAME = "text"

_LEAST_POWER = 0.5


def _run(pair: SetPair, copied: IntArray) -> Found:
    table, stream = pair.contents, pair.train.stream
    columns = text_columns(table.features)
    if not columns:
        return skipped(NAME, "The sets don't both have a column of prose; name one with text=.")
    found = text_matches(table, None if stream is None else stream())
    finding = inexact_finding(
        NAME,
        pair,
        copied,
        {kind: Matches(pairs) for kind, pairs in found.by_kind.items()},
        likeness="share their text with",
        evidence={"columns": ", ".join(dict.fromkeys(feature.name for feature in columns))},
    )
    power = text_power(found.search, pair.seed)
    alone = len(columns) == len(table.features)
    if finding.status == "none_found" and alone and power.get(EXACT, 0) < _LEAST_POWER:
        finding = replace(
            finding,
            status="inconclusive",
            message=f"{pair.train.name} has no text, or texts so short or so alike that most "
            "copies could not be told from coincidences.",
            remedy="Check that these are the right data, and compare the rows by their ids.",
        )
    return Result(finding, (), power)


CHECK = Check(
    NAME,
    _run,
    "contents",
    applies=lambda pair: bool(text_columns(pair.contents.features)),
    defers_to=(COPIES_CHECK,),
)
