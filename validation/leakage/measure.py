"""The study's cells: leaks planted in real tables, clean splits, and data with known leaks."""

from collections import Counter

import numpy as np

import geinfer as gi
from validation.cells import REAL_DATA, generator_for
from validation.leakage.clean import clean_split
from validation.leakage.leaks import CARRIERS, planted_splits
from validation.leakage.peers import flagged_counts
from validation.leakage.real import CASES
from validation.leakage.tables import TABLES, divided

CLEAN_SPLITS = 100
PEER_LIST = "held out"


def _shares(n_found, n_false, leaked):
    return {
        "recall": float(n_found / leaked.sum()) if leaked.any() else None,
        "false": float(n_false / (~leaked).sum()),
    }


def copies(table):
    """For each kind: the status, the shares of leaked and honest rows flagged, the stated power."""
    results = []
    for kind, (train, test, leaked) in planted_splits(table).items():
        audit = gi.audit(train, test)
        flagged = leaked[audit.flagged["test_row"].to_numpy()]
        results.append(
            {"kind": kind, "status": audit.status, "stated": dict(audit.sensitivity)}
            | _shares(flagged.sum(), (~flagged).sum(), leaked)
        )
    return results


def peer_copies(peer):
    """The same shares for a peer, on the same splits."""
    tables = [table for table in TABLES if table.list == PEER_LIST]
    splits = [pair for table in tables for pair in planted_splits(table).items()]
    counts = flagged_counts(peer, [split for _, split in splits])
    return [
        {"kind": kind} | _shares(*count, split[2])
        for (kind, split), count in zip(splits, counts, strict=True)
    ]


def carriers(table):
    """Whether `target` suspects each added column. Only tables of two classes take part."""
    frame = table.distinct
    if frame is None or frame["y_true"].nunique() != 2:
        return []
    rarer = (frame["y_true"] == frame["y_true"].value_counts().idxmin()).astype(int)
    results = []
    for kind, make in CARRIERS.items():
        rng = generator_for(table.name + kind)
        audit = gi.audit(*divided(frame.assign(added=make(rarer, rng)), rng), checks="target")
        (found,) = (finding for finding in audit.findings if finding.check == "target")
        named = found.evidence.get("columns", "").split(", ")
        results.append({"kind": kind, "suspect": "added" in named})
    return results


def as_it_is(table):
    """The status of a random split of the table with its ids and repeats, and the checks behind."""
    audit = gi.audit(*divided(table.rows, generator_for(table.name, 1)))
    checks = [finding.check for finding in audit.findings if finding.status == audit.status]
    return [{"kind": table.kind, "status": audit.status, "checks": checks}]


def clean(kind, splits=CLEAN_SPLITS):
    """How often each status is given, and the mean share of test rows flagged."""
    statuses, shares = Counter(), []
    for run in range(splits):
        result = gi.audit(*clean_split(kind, generator_for(kind, run)))
        statuses[result.status] += 1
        shares.append(len(result.flagged) / result.n_test)
    return {status: count / splits for status, count in statuses.items()} | {
        "rows": float(np.mean(shares))
    }


def real(name):
    """The status, the rows flagged, and the findings that are not clear."""
    result = CASES[name].audit(REAL_DATA)
    findings = [
        f"`{each.check}` {each.status}"
        for each in result.findings
        if each.status not in ("none_found", "not_checked")
    ]
    flagged = f"{len(result.flagged):,} of {result.n_test:,}"
    return {"status": result.status, "flagged": flagged, "findings": findings}
