"""Describing an estimate from out-of-fold predictions, which are no one model's."""

from dataclasses import replace

from geinfer.data.columns import column_list
from geinfer.data.layouts.base import Folds
from geinfer.records.estimate import GEEstimate


def described(record: GEEstimate, folds: Folds | None) -> GEEstimate:
    """The record, as cross-validation's if there are folds.

    For a mean loss the pooled rows give the point and the standard error of ``method="cv"``.
    """
    if folds is None:
        return record
    counting = {
        "rows": "",
        "groups": ", each group counting equally",
        "strata": ", macro-averaged over the strata",
    }[record.average_over]
    note = (
        f"By {column_list(folds.columns)}, these predictions come from several fitted models, and "
        "were pooled. The interval doesn't allow for refitting, so with little data or an unstable "
        "learner it is too narrow; estimate_learner and compare_learners do. If one model made "
        "them all, remove that column."
    )
    return replace(
        record,
        method="cv",
        n_fits=folds.count,
        estimand=f"the risk of the {folds.count:,} fold models: the {record.metric} of their "
        f"pooled predictions on new data{counting}",
        notes=(note, *record.notes),
    )
