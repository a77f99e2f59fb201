"""The audit behind ``train=``, and what a leak does to the call.

The audit's own modules are imported only once there is something to audit.
"""

import inspect
import traceback
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from geinfer.arrays import BoolArray
from geinfer.data.binding import Bound
from geinfer.data.frames import Data
from geinfer.errors import InputError, LeakageError, LeakageWarning
from geinfer.leakage.options import AuditOptions
from geinfer.options import OnLeak, Options
from geinfer.records.audit import Audit, Finding, not_checked, verdict_line

if TYPE_CHECKING:
    from geinfer.leakage.set_pair import OpenPairs

_PACKAGE = str(Path(__file__).parents[1])


@dataclass(frozen=True, eq=False)
class Auditor:
    """What the caller gave for the audit behind an estimate."""

    train: Data | Mapping[str, Data] | None = None
    test: Data | None = None
    options: AuditOptions = field(default_factory=AuditOptions)
    open_pairs: "OpenPairs | None" = None
    """How to read sets that are not to be loaded into memory."""
    load_test: bool = True

    def audit(self, rows: Bound, roles: Mapping[str, Any], options: Options) -> Audit:
        """Audit the evaluated rows, and warn or raise on a leak as `options` says."""
        if self.train is None:
            return self.unaudited()
        from geinfer.leakage.evaluation import audit_evaluation

        audit = audit_evaluation(
            rows,
            roles,
            self.train,
            self.test,
            options=options,
            audit_options=self.options,
            open_pairs=self.open_pairs,
            load_test=self.load_test,
        )
        report_leak(audit, options.on_leak)
        return audit

    def unaudited(self) -> Audit:
        """The audit where there is no training data, and so none of its options may be given."""
        given = {**vars(self.options), "test": self.test}
        if idle := [name for name, value in given.items() if value is not None]:
            raise InputError(f"{idle[0]}= is for the audit, which needs train= (--train) too.")
        return not_checked("Give the training data as train= (--train) to look for leakage.")

    def repeats(self, rows: Bound, roles: Mapping[str, Any], options: Options) -> Finding:
        """The copies within the test set. It needs no training data."""
        from geinfer.leakage.evaluation import repeats_in_evaluation

        return repeats_in_evaluation(
            rows, roles, self.test, seed=options.seed, audit_options=self.options
        )


def report_leak(audit: Audit, on_leak: OnLeak) -> None:
    """Warn with `LeakageWarning`, or raise `LeakageError`, if the audit found a leak."""
    if audit.status != "leak":
        return
    details = [finding.message for finding in audit.findings if finding.status == "leak"]
    message = " ".join([verdict_line(audit).text, *details])
    if on_leak == "raise":
        raise LeakageError(message)
    warn_caller(message, LeakageWarning)


def warn_caller(message: str, category: type[Warning]) -> None:
    """Warn from the first frame outside this package."""
    stack = traceback.walk_stack(inspect.currentframe())
    inside = takewhile(lambda entry: entry[0].f_code.co_filename.startswith(_PACKAGE), stack)
    warnings.warn(message, category, stacklevel=1 + sum(1 for _ in inside))


def flagged_rows(audit: Audit, rows: Bound) -> BoolArray:
    """Which of the kept rows the audit flagged."""
    if not any(finding.test_rows for finding in audit.findings):
        return np.zeros(rows.observations.n, dtype=np.bool_)
    from geinfer.leakage.evaluation import flagged_among

    return flagged_among(audit, rows)
