"""The study's cells: leaks planted in real tables, clean splits, and data with known leaks."""

from collections import Counter

import numpy as np
import pandas as pd

import geinfer as gi
from validation.cells import REAL_DATA, generator_for
from validation.leakage.clean import KINDS, clean_split
from validation.leakage.leaks import CARRIERS, COPIES, NOTHING, planted_splits
from validation.leakage.peers import PEERS, RESULTS, flagged_counts
from validation.leakage.real import CASES
from validation.leakage.tables import TABLES, divided

CLEAN_SPLITS = dict.fromkeys(KINDS, 100) | {"discrete": 500}
PEER_LIST = "held out"
STATED = {
    "exact": "Exact",
    "rounded": "Rounded to 3 digits",
    "one_cell": "One cell changed",
    "jittered": "Jitter in all continuous columns",
    "two_cells": "Two cells changed",
}


def _shares(n_found, n_false, leaked):
    return {
        "recall": float(n_found / leaked.sum()) if leaked.any() else None,
        "false": float(n_false / (~leaked).sum()),
    }


def copies(table):
    """For each kind: the status, and the shares of leaked and honest rows flagged."""
    results = []
    for kind, (train, test, leaked) in planted_splits(table).items():
        audit = gi.audit(train, test)
        flagged = leaked[audit.flagged["test_row"].to_numpy()]
        results.append(
            {"kind": kind, "status": audit.status}
            | _shares(flagged.sum(), (~flagged).sum(), leaked)
        )
    return results


def power(table):
    """The shares that the audit states for an honest split, and those it finds in that split."""
    if table.distinct is None:
        return []

    def search(kind):
        # Every recipe first divides the rows, so one seed gives them all one split.
        if split := COPIES[kind](table.distinct, generator_for(table.name + NOTHING)):
            return gi.audit(*split[:2], checks=["exact_copies", "near_copies", "text"]), split[2]
        return None

    stated, results = search(NOTHING)[0].sensitivity, []
    for name, kind in STATED.items():
        if name in stated and (searched := search(kind)):
            audit, leaked = searched
            recall = leaked[audit.flagged["test_row"].to_numpy()].sum() / leaked.sum()
            results.append({"kind": kind, "stated": stated[name], "recall": float(recall)})
    return results


def refresh_peers():
    """Run the peers on the held-out splits, and save their mean shares for each kind."""
    tables = [table for table in TABLES if table.list == PEER_LIST]
    splits = [pair for table in tables for pair in planted_splits(table).items()]
    shares = pd.DataFrame(
        {"requirement": requirement, "kind": kind} | _shares(*count, split[2])
        for peer, requirement in PEERS.items()
        for (kind, split), count in zip(
            splits, flagged_counts(peer, [split for _, split in splits]), strict=True
        )
    )
    shares.groupby(["requirement", "kind"], sort=False).mean().round(4).to_csv(RESULTS)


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


def clean(kind):
    """How often each status is given, and the mean share of test rows flagged."""
    statuses, shares, splits = Counter(), [], CLEAN_SPLITS[kind]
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
