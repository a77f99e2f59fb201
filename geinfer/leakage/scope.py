"""What an audit didn't look at, and so can't clear."""

from collections.abc import Collection, Hashable, Iterator, Mapping

import numpy as np

from geinfer.data.vectors import listed
from geinfer.leakage.datasets import Dataset
from geinfer.leakage.features import Feature, IncomparableError, encode_feature
from geinfer.leakage.labels import MOST_CLASSES
from geinfer.leakage.set_pair import SetPair
from geinfer.leakage.table import RowTable, is_bookkeeping
from geinfer.records.audit import CONTENT_CHECKS, Finding

COLUMNS, SCOPE = "columns", "scope"


def blind_spots(
    pair: SetPair, found: Collection[Finding], missed: Mapping[str, str]
) -> Iterator[Finding]:
    """An inconclusive finding for each place where a leak could lie that `found` doesn't cover.

    `missed` has the checks that could find a leak and did not run, each with its remedy.
    """
    if missed:
        message = f"Checks that could find a leak here did not run: {', '.join(missed)}."
        yield _open(SCOPE, message, " ".join(dict.fromkeys(missed.values())), missed)
    ran = [finding for finding in found if finding.status != "not_checked"]
    # Where no two embeddings are even close, no row is a copy.
    by_embeddings = any(f.evidence.get("explained_by_chance") == 0 for f in ran)
    by_contents = any(finding.check in CONTENT_CHECKS for finding in ran)
    if ran and not (pair.table.features or by_embeddings or by_contents):
        message = "No features were compared, so a copy would not show."
        yield _open(SCOPE, message, pair.no_features, ())
    yield from _unmatched_columns(pair)
    for name, reason in pair.compared.incomparable.items():
        yield Finding(
            check=COLUMNS,
            status="inconclusive",
            count=1,
            message=f"{name!r} can't be compared: {reason}.",
            remedy="Give both sets its values as text or numbers, written alike, or name a column "
            "of vectors with embeddings=. If it can't hold copies, leave it out with ignore= "
            "(--ignore).",
            evidence={"column": name},
        )


def _unmatched_columns(pair: SetPair) -> Iterator[Finding]:
    """Columns that only one set has, where they could hold what the other set has too."""
    if not pair.table.features:
        return
    sets = (pair.train, pair.test)
    ours, theirs = (_content(d, own) for d, own in zip(sets, pair.unshared, strict=True))
    table = pair.contents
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
    rows = RowTable([], len(dataset), len(dataset), 0).sample
    by_kind: dict[str, list[Feature]] = {"numbers": [], "names": []}
    prose = []
    for label in labels:
        try:
            feature = encode_feature(str(label), [dataset.cells(label)[rows]])
        except IncomparableError:
            # Objects may hold any text.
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
    return bool(features) and len(RowTable(features, n, n, 0).distinct) > min(MOST_CLASSES, n / 2)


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
