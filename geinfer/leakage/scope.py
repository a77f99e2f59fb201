"""What an audit didn't look at, and so can't clear."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from geinfer.data.vectors import listed
from geinfer.leakage.checks import entities
from geinfer.leakage.checks.base import skipped
from geinfer.leakage.datasets import Dataset
from geinfer.leakage.features import Feature, IncomparableError, encode_feature
from geinfer.leakage.labels import MOST_CLASSES
from geinfer.leakage.pairing import LABEL, NO_FEATURES, Pairing
from geinfer.leakage.search.bookkeeping import is_bookkeeping
from geinfer.leakage.table import Table
from geinfer.records.audit import COPIES_CHECK, Finding

COLUMNS, SCOPE = "columns", "scope"


def blind_spots(
    pairing: Pairing, found: Collection[Finding], *, selected: Collection[str]
) -> list[Finding]:
    """An inconclusive finding for each place where a leak could lie that `found` doesn't cover."""
    findings = [
        *_checks_not_run(pairing, found, selected),
        *_unmatched_columns(pairing),
        *incomparable(pairing.incomparable),
    ]
    return [replace(finding, source=pairing.train.name) for finding in findings]


def incomparable(reasons: Mapping[str, str]) -> Iterator[Finding]:
    """A finding for each column whose cells could not be told equal or unequal."""
    for name, reason in reasons.items():
        finding = skipped(COLUMNS, f"{name!r} can't be compared: {reason}.")
        finding = replace(finding, count=1, evidence={"column": name})
        remedy = (
            "Give both sets its values as text or numbers, written alike, or name a column of "
            "vectors with embeddings=. If it can't hold copies, leave it out with ignore= "
            "(--ignore)."
        )
        # Copies are never matched on the label.
        yield finding if name == LABEL else replace(finding, status="inconclusive", remedy=remedy)


def _checks_not_run(
    pairing: Pairing, found: Collection[Finding], selected: Collection[str]
) -> Iterator[Finding]:
    reported = {finding.check for finding in found}
    if missed := [name for name in _applicable(pairing) if name not in reported]:
        remedies = []
        if any(name not in selected for name in missed):
            remedies.append("Run every check, by leaving out checks= (--checks).")
        if any(name in selected for name in missed):
            remedies.append(
                "They need the data in memory: load it with .compute() or geinfer.read, or leave "
                "out --scheduler."
            )
        message = f"Checks that could find a leak here did not run: {', '.join(missed)}."
        yield _open(SCOPE, message, " ".join(remedies), missed)
    ran = [finding for finding in found if finding.status != "not_checked"]
    # Where no two embeddings are even close, no row is a copy.
    by_embeddings = any(f.evidence.get("explained_by_chance") == 0 for f in ran)
    if ran and not pairing.table.features and not by_embeddings:
        yield _open(SCOPE, "No features were compared, so a copy would not show.", NO_FEATURES, ())


def _applicable(pairing: Pairing) -> list[str]:
    """The checks that have something to read, and can find more than a caution."""
    table, roles = pairing.table, pairing.test.roles
    features = bool(table.features)
    applies = {
        "ids": pairing.both("id") is not None,
        COPIES_CHECK: features,
        "near_copies": features,
        "text": _has_prose(table.features),
        "embeddings": pairing.options.embeddings is not None,
        "groups": "group" in roles,
        "time_order": "time" in roles,
        "target": features and pairing.both("y_true") is not None,
        "entities": entities.has_candidates(table),
        "predictions": pairing.test.predictions is not None,
    }
    return [name for name, applicable in applies.items() if applicable]


def _unmatched_columns(pairing: Pairing) -> Iterator[Finding]:
    """Columns that only one set has, where they could hold what the other set has too."""
    if not pairing.table.features:
        return
    sets = (pairing.train, pairing.test)
    ours, theirs = (_content(d, own) for d, own in zip(sets, pairing.unshared, strict=True))
    table = pairing.table
    if all(f.kind != "category" and is_bookkeeping(f, table) for f in table.features):
        # Only row numbers and times were compared.
        kinds = {"numbers", "names"}
    elif not _has_prose(table.features) and "prose" in ours | theirs:
        kinds = {"prose", "names"}
    else:
        kinds = {"names"} & ours.keys() & theirs.keys()
    kinds |= {"numbers"} & ours.keys() & theirs.keys()
    names = [[n for kind in sorted(kinds) for n in side.get(kind, ())] for side in (ours, theirs)]
    names = [list(dict.fromkeys(own)) for own in names]
    where = [f"only {d.name} has {listed(own)}" for d, own in zip(sets, names, strict=True) if own]
    if where:
        yield _open(
            COLUMNS,
            f"Columns that could hold copies were not compared: {', and '.join(where)}.",
            "Give columns that hold the same thing one name in both sets. Leave out those that "
            "can't hold copies with ignore= (--ignore).",
            [*names[0], *names[1]],
        )


def _content(dataset: Dataset, labels: Collection[Hashable]) -> dict[str, list[str]]:
    """The columns by what they hold, less any kind whose values are as few as a label's."""
    rows = Table([], len(dataset), len(dataset), 0).sample
    by_kind: dict[str, list[Feature]] = {"numbers": [], "names": []}
    prose = []
    for label in labels:
        try:
            feature = encode_feature(str(label), [dataset.cells(label)[rows]])
        except IncomparableError:
            # Lists and objects may hold any text.
            feature = Feature(str(label), "text", np.arange(len(rows), dtype=np.float64))
        by_kind["numbers" if feature.kind == "number" else "names"].append(feature)
        prose += [feature.name] * (feature.kind == "text")
    content = {
        kind: [feature.name for feature in features]
        for kind, features in by_kind.items()
        if _has_prose(features) or _are_varied(features, len(rows))
    }
    return content | ({"prose": prose} if prose else {})


def _are_varied(features: list[Feature], n: int) -> bool:
    return bool(features) and len(Table(features, n, n, 0).distinct) > min(MOST_CLASSES, n / 2)


def _has_prose(features: Collection[Feature]) -> bool:
    return any(feature.kind == "text" for feature in features)


def _open(check: str, message: str, remedy: str, names: Collection[str]) -> Finding:
    return Finding(
        check=check,
        status="inconclusive",
        count=len(names),
        message=message,
        remedy=remedy,
        evidence={"names": ", ".join(names)},
    )
