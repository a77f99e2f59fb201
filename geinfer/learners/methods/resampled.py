"""`estimate_resampled`: a learner's error from resampling that was done elsewhere."""

from dataclasses import replace
from typing import Unpack

from geinfer.data.roles import ROLE_NAMES, Roles
from geinfer.data.sources import Column, Data
from geinfer.errors import InputError
from geinfer.estimators.fixed import Settings
from geinfer.estimators.independence import report_leak
from geinfer.learners.methods.conservative_z import CONSERVATIVE_Z
from geinfer.learners.methods.corrected_t import CORRECTED_T
from geinfer.learners.methods.cv import CV
from geinfer.learners.methods.holdout import HOLDOUT
from geinfer.learners.methods.nested_cv import NESTED_CV, require_nested
from geinfer.learners.methods.record import Method, record_of
from geinfer.learners.plans import NO_TAG
from geinfer.learners.results import OutOfFold
from geinfer.learners.straddling import audit_results
from geinfer.learners.table import read_results
from geinfer.options import OPTION_NAMES, Options, check_choice, sort_keywords
from geinfer.records.estimate import GEEstimate
from geinfer.stats.metrics.registry import METRIC_OPTION_NAMES, MetricLike, resolve_metric

_METHODS = {each.name: each for each in (HOLDOUT, CV, CORRECTED_T, CONSERVATIVE_Z, NESTED_CV)}
_OWN_COLUMNS = {"nested_cv": ("inner_fold", "outer_fold"), "conservative_z": ("pair", "half")}
_BOOTSTRAPS = ("bootstrap", "oob", ".632", ".632+")


class ResampledKeywords(Settings, Roles, total=False):
    """The other keywords of `estimate_resampled`."""


def estimate_resampled(
    table: Data,
    *,
    metric: MetricLike,
    method: str,
    n: int | None = None,
    split: Column | None = None,
    **keywords: Unpack[ResampledKeywords],
) -> GEEstimate:
    """Estimate a learner's error from its out-of-fold losses or predictions.

    Args:
        table: A frame or a path with a row for each test prediction: `split` (the fit), `id` (the
            test row), `n_train`, and `value` or `y_true` with a prediction. Nested CV adds
            `repeat`, `outer_fold` and `inner_fold`, which is empty for outer fits. The
            conservative z adds `pair` and `half`, which are empty for splits of all the data.
        metric: ``"mean"`` for `value`, or any metric of the predictions.
        method: ``"holdout"``, ``"cv"``, ``"corrected_t"``, ``"conservative_z"`` or
            ``"nested_cv"``. The table must have the splits that it needs.
        n: The rows in the data set; by default, as the table implies.
        split: The column that says which fit made each prediction, if it has another name.
        keywords: The roles and options of `geinfer.estimate`. `weight`, `strata`, `average_over`,
            `interval_method` and `bootstrap_method` are for ``"holdout"`` alone, and `time` for
            that and ``"cv"``.

    Raises:
        InputError: The table or an option can't be used, or doesn't fit the method.
        NotEstimableError: The metric is undefined or infinite on these predictions.
        LeakageError: Groups or times straddle the splits and ``on_leak="raise"``.
    """
    if method in _BOOTSTRAPS:
        raise InputError("The bootstrap needs its training samples too. Use estimate_learner.")
    check_choice("method", method, _METHODS)
    described, common, roles = sort_keywords(
        keywords, METRIC_OPTION_NAMES, OPTION_NAMES, ROLE_NAMES
    )
    chosen, resolved = _METHODS[method], resolve_metric(metric, **described)
    options, timed = Options(**common), roles.get("time") is not None
    chosen.require_suits(resolved, options, timed=timed)
    required = {"holdout": [], "nested_cv": ["id"]}.get(method, ["split"])
    if roles.get("group") is not None and chosen in (CORRECTED_T, CONSERVATIVE_Z):
        required.append("id")
    results, aligned = read_results(
        table,
        roles,
        split=split,
        required=(*required, *_OWN_COLUMNS.get(method, ())),
        all_tested=chosen in (CV, NESTED_CV) and not timed,
        n=n,
        need=resolved.need,
        missing=options.missing,
    )
    _require_fit(chosen, results)
    audit = audit_results(results)
    record = record_of(chosen, resolved, results, options, audit)
    report_leak(audit, options.on_leak)
    notes = (*aligned.notes, *record.notes)
    return replace(record, rows=aligned.rows, columns=aligned.columns, notes=notes)


def _require_fit(method: Method, results: OutOfFold) -> None:
    for owner, (column, _) in _OWN_COLUMNS.items():
        if (
            owner != method.name
            and column in results.tags
            and (results.tags[column] != NO_TAG).any()
        ):
            raise InputError(
                f"The table has values in {column}, so its splits are those of {owner}, not of "
                f"{method.name}. Use method={owner!r}, or keep only the rows where it is empty."
            )
    for role in () if method.is_test_set else ("weight", "strata"):
        if getattr(results.data, role) is not None:
            raise InputError(
                f"{method.name} has no interval that allows for {role}. Leave it out, or use "
                "method='holdout' on one split."
            )
    if method is NESTED_CV:
        require_nested(results)
