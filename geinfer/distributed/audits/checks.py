"""The checks that run on partitioned sets. They count on all rows, and word as in memory."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from geinfer.data import keys
from geinfer.data.times import encode_times
from geinfer.data.vectors import Vector, as_vector
from geinfer.distributed.audits.hashing import row_hashes
from geinfer.distributed.audits.overlap import MOST_LISTED, Keyed, Overlap, overlap
from geinfer.distributed.audits.sets import PartitionedSet
from geinfer.leakage.checks import exact_copies, groups, ids, time_order
from geinfer.leakage.checks.base import flagging, role_absent, skipped
from geinfer.leakage.datasets import Dataset
from geinfer.leakage.options import AuditOptions
from geinfer.leakage.pairing import NO_FEATURES, Pairing, shared_labels
from geinfer.leakage.search import exact
from geinfer.leakage.table import Pairs
from geinfer.records.audit import COPIES_CHECK, Finding

_NEARLY_ALL = 0.99
_SOME_LISTED = (
    f"A finding lists at most {MOST_LISTED:,} rows of partitioned data, and compares the values of "
    "those. If nearly all prove to be copies, it counts every match; otherwise, those alone."
)


@dataclass(eq=False)
class PartitionedPairing:
    """The test set beside one training set."""

    train: PartitionedSet
    test: PartitionedSet
    options: AuditOptions
    expected_roles: frozenset[str]
    notes: list[str] = field(default_factory=list)

    @cached_property
    def sampled(self) -> Pairing:
        """Shows which columns are features, and which roles both sets have."""
        train, test = (each.excerpt(each.sample) for each in (self.train, self.test))
        return Pairing(train, test, self.options, self.test.seed, self.expected_roles)

    def around(self, pairs: Pairs) -> tuple[Pairing, Pairs, Callable[[Pairs], Pairs]]:
        """The samples with these pairs' rows; the pairs within it; and the way back out."""
        seen = np.union1d(self.train.sample, pairs.partners)
        sought = np.union1d(self.test.sample, pairs.rows)
        pairing = replace(
            self.sampled, train=self.train.excerpt(seen), test=self.test.excerpt(sought)
        )
        inside = Pairs(sought.searchsorted(pairs.rows), seen.searchsorted(pairs.partners))
        return pairing, inside, lambda found: Pairs(sought[found.rows], seen[found.partners])

    def counted(self, confirmed: int, shared: Overlap) -> int:
        """The rows to count, of which only the listed ones could be confirmed."""
        if len(shared.pairs) == shared.counts.n_rows:
            return confirmed
        self.notes.append(_SOME_LISTED)
        return shared.counts.n_rows if confirmed >= _NEARLY_ALL * len(shared.pairs) else confirmed


def _ids(pairing: PartitionedPairing) -> Finding:
    if pairing.sampled.both("id") is None:
        return role_absent(pairing.sampled, ids.NAME, "id")
    shared = overlap(pairing.train.keyed("id"), pairing.test.keyed("id"), "ids")
    if not shared.comparable:
        return skipped(ids.NAME, ids.ALL_MISSING)
    pairing.notes += shared.notes
    pairs, features = shared.pairs, None
    numbered = shared.numbered and bool(len(pairs))
    if len(pairs) and pairing.sampled.table.features:
        excerpt, inside, outward = pairing.around(pairs)
        encoded = keys.encode(excerpt.train.roles["id"], excerpt.test.roles["id"])
        features, agreeing = ids.compare_features(excerpt, encoded, inside, numbered=numbered)
        features = replace(features, n_agreeing=pairing.counted(features.n_agreeing, shared))
        pairs = outward(agreeing)
    else:
        pairing.counted(len(pairs), shared)
    result = ids.finding(shared.counts, numbered=numbered, features=features)
    return flagging(result, pairs) if result.status == "leak" else result


def _groups(pairing: PartitionedPairing) -> Finding:
    if pairing.sampled.both("group") is None:
        return role_absent(pairing.sampled, groups.NAME, "group")
    shared = overlap(pairing.train.keyed("group"), pairing.test.keyed("group"), "groups")
    pairing.notes += shared.notes
    pairing.counted(len(shared.pairs), shared)
    return flagging(groups.finding(shared.counts), shared.pairs)


def _exact_copies(pairing: PartitionedPairing) -> Finding:
    features = pairing.sampled.table.features
    if not features:
        return skipped(COPIES_CHECK, NO_FEATURES)
    seen, sought = _hashed(pairing)
    shared, n_test = overlap(seen, sought, "ids"), len(pairing.test)
    counts = exact_copies.CopyCounts(
        n_test=n_test, n_features=len(features), n_matching=0, n_copies=0
    )
    if not shared.counts.n_rows:
        return exact_copies.finding(counts)
    excerpt, _, outward = pairing.around(shared.pairs)
    thinning = (len(pairing.train) / len(excerpt.train), n_test / len(excerpt.test))
    table = replace(excerpt.table, thinning=thinning)
    found = exact.exact_copies(table, by_model_alone=thinning != (1, 1))
    copies = outward(excerpt.in_test(found.copies))
    all_listed = len(shared.pairs) == shared.counts.n_rows
    counts = replace(
        counts,
        n_matching=found.n_matching if all_listed else shared.counts.n_rows,
        n_copies=pairing.counted(len(copies), shared),
        n_excess=found.n_excess,
        # Matches that were never judged can't be said to be coincidences.
        identifying_share=found.identifying_share if all_listed else None,
    )
    return flagging(exact_copies.finding(counts), copies)


def _hashed(pairing: PartitionedPairing) -> list[Keyed]:
    sampled = pairing.sampled
    names = {feature.name: feature for feature in sampled.table.features}
    sets = [sampled.train, sampled.test]
    labels = [each for each in shared_labels(sets, pairing.options) if str(each[-1]) in names]
    # Dates that both sets hold as text are compared as text.
    times = [
        names[str(label)].kind == "time" and names[str(label)].levels is None for _, label in labels
    ]
    return [
        Keyed(each.source.read(own).map(partial(row_hashes, own, times)), each.starts)
        for each, own in zip((pairing.train, pairing.test), zip(*labels, strict=True), strict=True)
    ]


def _time_order(pairing: PartitionedPairing) -> Finding:
    if pairing.sampled.both("time") is None:
        return role_absent(pairing.sampled, time_order.NAME, "time")
    seen, sought = pairing.train.keyed("time"), pairing.test.keyed("time")
    parts = seen.keys.map_with(_latest, seen.starts).gather("Reading times")
    latest = pd.concat([part for part, _ in parts if len(part)] or [parts[0][0]])
    check = partial(_against, latest, pairing.options)
    found = sought.keys.map_with(check, sought.starts).gather("Comparing times")
    totals = pd.DataFrame([each.evidence for each in found if each is not None])
    counts = time_order.TimeCounts(
        n_test=len(pairing.test),
        n_not_later=int(totals["n_not_later"].sum()),
        n_in_embargo=int(totals["n_in_embargo"].sum()),
        n_missing=int(totals["n_missing"].sum()) + sum(missing for _, missing in parts),
        embargo=totals["embargo"][0],
    )
    rows, partners = (
        np.concatenate([getattr(each, side) for each in found if each is not None])[:MOST_LISTED]
        for side in ("test_rows", "train_rows")
    )
    pairing.notes += [_SOME_LISTED] * (len(rows) == MOST_LISTED)
    return flagging(
        time_order.finding(counts), Pairs(rows.astype(np.intp), partners.astype(np.intp))
    )


def _latest(times: Vector, start: int) -> tuple["pd.Series[Any]", int]:
    """The latest time, under its row's position; and how many are missing."""
    encoded = encode_times(times)
    (codes,) = encoded.codes
    rows = np.array([codes.argmax()]) if len(encoded.values) else codes[:0]
    return pd.Series(encoded.values[codes[rows]], start + rows), int((codes < 0).sum())


def _against(
    latest: "pd.Series[Any]", options: AuditOptions, times: Vector, start: int
) -> Finding | None:
    if not len(times):
        return None
    sets = [
        Dataset(name, pd.DataFrame(index=range(len(each))), {"time": as_vector(each, "time")})
        for name, each in (("train", latest if len(latest) else [None]), ("test", times))
    ]
    found = time_order.CHECK.run(Pairing(sets[0], sets[1], options))
    rows = np.array(found.test_rows[:MOST_LISTED], dtype=np.intp)
    partners = latest.index.to_numpy()[list(found.train_rows[:MOST_LISTED])]
    return flagging(found, Pairs(start + rows, partners))


CHECKS: dict[str, Callable[[PartitionedPairing], Finding]] = {
    ids.NAME: _ids,
    COPIES_CHECK: _exact_copies,
    groups.NAME: _groups,
    time_order.NAME: _time_order,
}
