"""Test rows whose image is in the training data, as it is or resized or re-encoded."""

from dataclasses import replace

from geinfer.arrays import IntArray
from geinfer.io.shards import IMAGE_SUFFIXES
from geinfer.leakage import pictures
from geinfer.leakage.checks.base import Check, Found, Result, inexact_finding, skipped
from geinfer.leakage.features import Feature
from geinfer.leakage.search.images import image_columns, image_matches, image_power
from geinfer.leakage.search.matches import Matches
from geinfer.leakage.set_pair import SetPair
from geinfer.records.audit import COPIES_CHECK, Finding
from geinfer.wording import counted

NAME = "images"

_UNSEEN = "Images were compared by bytes alone, so a resized or re-encoded copy would not show."
_PATHS = "Correct the paths, which start at the table's folder or the working folder."
_INSTALL = "Compare what they show too, with: pip install 'geinfer[images]'"


def _run(pair: SetPair, copied: IntArray) -> Found:
    table = pair.contents
    columns = image_columns(table.features)
    if not columns and table.features and all(map(_names_images, table.features)):
        message = "Only the names of images were compared, as their files could not be found."
        return Finding(check=NAME, status="inconclusive", count=0, message=message, remedy=_PATHS)
    if not columns:
        return skipped(NAME, "The sets don't both have images, as bytes or as files that exist.")
    found = image_matches(table)
    finding = inexact_finding(
        NAME,
        pair,
        copied,
        {kind: Matches(pairs) for kind, pairs in found.by_kind.items()},
        likeness="share an image with",
        evidence={"columns": ", ".join(f.name for f in columns), "n_unread": found.n_unread},
    )
    gaps = {} if pictures.can_see() else {_UNSEEN: _INSTALL}
    if found.n_unread:
        gaps[f"{counted(found.n_unread, 'image')} could not be found or decoded."] = (
            f"{_PATHS} Replace damaged files, or remove their rows."
        )
    if gaps and finding.status == "none_found":
        message, remedy = " ".join(gaps), " ".join(gaps.values())
        finding, gaps = replace(finding, status="inconclusive", message=message, remedy=remedy), {}
    return Result(finding, [" ".join(gap) for gap in gaps.items()], image_power(table))


def _names_images(feature: Feature) -> bool:
    first = [] if feature.levels is None else feature.levels[:1].to_pylist()
    return any(name.lower().endswith(IMAGE_SUFFIXES) for name in first)


CHECK = Check(
    NAME,
    _run,
    "contents",
    applies=lambda pair: bool(image_columns(pair.contents.features)),
    defers_to=(COPIES_CHECK, "text"),
)
