"""Test rows that don't come after every training row, by more than the embargo."""

from functools import partial

from geinfer.arrays import IntArray
from geinfer.leakage.checks.base import Check, Found, flagging, of_test, role_absent
from geinfer.leakage.set_pair import SetPair
from geinfer.leakage.times import EarlyRows
from geinfer.records.audit import Finding
from geinfer.wording import counted

NAME = "time_order"


def _finding(counts: EarlyRows, n_test: int, embargo: str | None) -> Finding:
    """Word the counts and decide the status."""
    count = counts.n_not_later + counts.n_in_embargo
    evidence = {
        "n_test": n_test,
        "n_not_later": counts.n_not_later,
        "n_in_embargo": counts.n_in_embargo,
        "n_missing": counts.n_missing,
        "embargo": embargo,
    }
    found = partial(Finding, check=NAME, count=count, evidence=evidence)
    after = "after the last training time"
    if embargo is not None:
        after = f"more than the embargo of {embargo} {after}"
    if count:
        return found(
            status="leak",
            message=f"{of_test(count, n_test)} don't come {after}.",
            remedy="Train on the past and test on the future: use geinfer.split with "
            "time= (--time).",
        )
    if counts.n_missing:
        return found(
            status="inconclusive",
            message="The known times are in order, but the time is missing in "
            f"{counted(counts.n_missing, 'row')}.",
            remedy="Fill in the missing times.",
        )
    return found(status="none_found", message=f"Every test row comes {after}.")


def _run(pair: SetPair, copied: IntArray) -> Found:
    if pair.both("time") is None:
        return role_absent(pair, NAME, "time")
    early, embargo = pair.early_rows(), pair.options.embargo
    finding = _finding(early, pair.n_test, None if embargo is None else str(embargo))
    return flagging(finding, early.pairs), early.notes


CHECK = Check(NAME, _run, "counts", applies=lambda pair: "time" in pair.test.roles)
