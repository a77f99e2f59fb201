# TRANSITIONAL
from typing import Any

from geinfer.distributed import audit
from geinfer.estimators.independence import Auditor
from geinfer.leakage.options import AuditOptions


def audit_plan(plan: Any, train: Any, test: Any, workspace: Any, options: Any) -> Any:
    auditor = Auditor(train, test, AuditOptions(**options))
    return audit.audit_plan(plan, auditor, workspace)
