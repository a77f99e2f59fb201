"""`audit` and `split`."""

from collections.abc import Mapping

from geinfer.data.sources import Data
from geinfer.distributed.audits.routed import audit
from geinfer.estimators.independence import Auditor
from geinfer.leakage.options import AuditOptions
from geinfer.leakage.splitting import split

__all__ = ["audit", "auditor_for", "split"]


def auditor_for(
    train: Data | Mapping[str, Data] | None, test: Data | None, options: AuditOptions
) -> Auditor:
    """The audit behind ``train=``."""
    return Auditor(train, test, options)
