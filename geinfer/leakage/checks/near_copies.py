"""Test rows that copy a training row but for bookkeeping, spelling, coding or small changes."""

from functools import partial

import numpy as np

from geinfer.arrays import IntArray
from geinfer.data.vectors import listed
from geinfer.leakage.checks.base import (
    REMOVE_COPIES,
    Check,
    Found,
    Result,
    flagging,
    has_features,
    of_test,
    skipped,
)
from geinfer.leakage.set_pair import SetPair
from geinfer.leakage.table import Pairs, joined
from geinfer.records.audit import COPIES_CHECK, Finding

NAME = "near_copies"


def _run(pair: SetPair, copied: IntArray) -> Found:
    if not pair.table.features:
        return skipped(NAME, pair.no_features)
    return Result(_finding(pair, copied), (), pair.row_copies.sensitivity)


def _finding(pair: SetPair, copied: IntArray) -> Finding:
    search = pair.row_copies
    columns = {"bookkeeping_columns": search.keys, "unlike_columns": search.unlike}
    evidence = {kind: ", ".join(names) for kind, names in columns.items() if names}
    found = partial(Finding, check=NAME, evidence=evidence)

    def new(pairs: Pairs) -> Pairs:
        pairs = pair.across(pairs).one_each()
        return pairs.take(~np.isin(pairs.rows, copied))

    sure, listing = new(search.copies), new(joined([search.copies, search.doubtful]))
    unnamed = 0 if len(search.copies) or pair.equal_rows().n_excess else search.n_excess
    count = len(listing) or unnamed
    rows = of_test(count, pair.n_test)
    if count and not search.correspond:
        return found(
            status="suspect",
            count=count,
            message=f"{rows} match a training row except in {listed(search.unlike)}. They may "
            "be altered copies, or other records of the same person or thing.",
            remedy="Give both sets the same codes and units, and audit them again. If a column "
            "identifies the person or thing, name it with group= (--group).",
        )
    unlike = f"The sets may differ in the codes or units of {listed(search.unlike)}"
    aside = f" {unlike}, which the search left out." if search.unlike else ""
    if len(sure) or unnamed:
        message = f"{rows} nearly copy a training row.{aside}"
        if not len(listing):
            message += " That is an estimate: the rows are too alike to say which are the copies."
        leak = found(status="leak", count=count, message=message, remedy=REMOVE_COPIES)
        return flagging(leak, listing)
    if count:
        doubt = found(
            status="suspect",
            count=count,
            message=f"{rows} are unusually similar to a training row. They may be altered "
            f"copies, augmented rows or repeated measurements, or less likely coincidences.{aside}",
            remedy="Look at the flagged pairs. If the two rows of a pair have the same source, "
            "divide the data with geinfer.split, and name that source with group= (--group) if a "
            "column holds it.",
        )
        return flagging(doubt, listing)
    if search.unlike and search.blind:
        return found(
            status="inconclusive",
            count=0,
            message=f"{unlike}, and the other columns are not enough to recognise a copy.",
            remedy="Audit both sets as they were before any encoding or scaling.",
        )
    message = f"No {'other ' if len(copied) else ''}test rows nearly copy a training row.{aside}"
    return found(status="none_found", count=0, message=message)


CHECK = Check(NAME, _run, "table", applies=has_features, defers_to=(COPIES_CHECK,))
