# TRANSITIONAL: call geinfer.leakage.folds instead.
from typing import Any

from geinfer.records.audit import Audit


def audit_plan(data: Any, plan: Any, carried: Any = (), **keywords: Any) -> Audit:
    from geinfer.leakage.folds import audit_folds

    labels = data.labels
    return audit_folds(
        data.X,
        plan.splits,
        y_true=labels.y_true,
        classes=labels.classes is not None,
        group=labels.group,
        time=labels.time,
        positions=data.positions,
        carried=carried,
        **keywords,
    )


def audit_results(results: Any) -> Audit:
    from geinfer.leakage import folds

    return folds.audit_results(
        row=results.row,
        sizes=results.sizes,
        n_train=results.n_train,
        n=results.n,
        group=results.data.group,
        time=results.data.time,
    )
