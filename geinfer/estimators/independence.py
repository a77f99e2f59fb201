"""The audit behind ``train=``, and what a leak does to the call."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from geinfer.arrays import BoolArray
from geinfer.data.aligned import Aligned
from geinfer.data.roles import Roles
from geinfer.data.sources import Data
from geinfer.distributed.routing import is_partitioned
from geinfer.errors import InputError, LeakageError, LeakageWarning
from geinfer.leakage.caller import warn_caller
from geinfer.leakage.options import AuditOptions
from geinfer.options import OnLeak, Options
from geinfer.records.audit import Audit, Finding, not_checked, verdict_line

UNCHECKED = "Give the training data as train= (--train) to look for leakage."


@dataclass(frozen=True, eq=False)
class Auditor:
    """What the caller gave for the audit behind an estimate."""

    train: Data | Mapping[str, Data] | None = None
    test: Data | None = None
    options: AuditOptions = field(default_factory=AuditOptions)

    def audit(self, rows: Aligned, roles: Roles, options: Options) -> Audit:
        """Audit the evaluated rows, and warn or raise on a leak as `options` says."""
        return check_independence(
            rows, roles, self.train, self.test, options=options, audit_options=self.options
        )

    def repeats(self, rows: Aligned, roles: Roles, options: Options) -> Finding:
        """The copies within the test set. It needs no training data."""
        from geinfer.leakage.behind_estimate import repeats_in_evaluation

        return repeats_in_evaluation(
            rows, roles, self.test, seed=options.seed, audit_options=self.options
        )


def check_independence(
    rows: Aligned,
    roles: Roles,
    train: Data | Mapping[str, Data] | None,
    test: Data | None,
    *,
    options: Options,
    audit_options: AuditOptions | None = None,
) -> Audit:
    """Audit the evaluated rows against `train`, and warn or raise on a leak as `options` says."""
    if not isinstance(audit_options, AuditOptions):
        audit_options = AuditOptions(**(audit_options or {}))
    if train is None:
        return unaudited(test, vars(audit_options))
    if is_partitioned(train, test):
        from geinfer.distributed.audits.entry import audit_aligned as run
    else:
        from geinfer.leakage.behind_estimate import audit_evaluation as run

    audit = run(rows, roles, train, test, options=options, audit_options=audit_options)
    report_leak(audit, options.on_leak)
    return audit


def unaudited(test: Data | None, audit_options: AuditOptions) -> Audit:
    """The audit where there is no training data, and so none of its options may be given."""
    if idle := [
        name for name, value in {**audit_options, "test": test}.items() if value is not None
    ]:
        raise InputError(f"{idle[0]}= is for the audit, which needs train= (--train) too.")
    return not_checked(UNCHECKED)


def report_leak(audit: Audit, on_leak: OnLeak) -> None:
    """Warn with `LeakageWarning`, or raise `LeakageError`, if the audit found a leak."""
    if audit.status != "leak":
        return
    details = [finding.message for finding in audit.findings if finding.status == "leak"]
    message = " ".join([verdict_line(audit).text, *details])
    if on_leak == "raise":
        raise LeakageError(message)
    warn_caller(message, LeakageWarning)


def flagged_rows(audit: Audit, rows: Aligned) -> BoolArray:
    """Which of the kept rows the audit flagged."""
    if not any(finding.test_rows for finding in audit.findings):
        return np.zeros(rows.observations.n, dtype=np.bool_)
    from geinfer.leakage.behind_estimate import flagged_among

    return flagged_among(audit, rows)
