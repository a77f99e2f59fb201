"""Comparing fixed models on one test set."""

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Unpack

from geinfer.comparison.assembly import assemble
from geinfer.comparison.differences import difference_of
from geinfer.comparison.entrants import Models, entrants
from geinfer.comparison.options import PAIR_OPTION_NAMES, PairKeywords, PairOptions
from geinfer.comparison.same_rows import SameRows, same_rows
from geinfer.comparison.scored import score, settled
from geinfer.comparison.selection import distinct, selection_bias
from geinfer.data.aligned import Aligned
from geinfer.data.layouts import out_of_fold
from geinfer.data.roles import ROLE_NAMES
from geinfer.data.sources import Data, as_frame
from geinfer.errors import InputError
from geinfer.estimators.fixed import EstimateKeywords, Training
from geinfer.estimators.independence import check_independence, flagged_rows
from geinfer.estimators.leak_effect import leak_effect
from geinfer.estimators.risk import estimate_risk
from geinfer.leakage.options import AUDIT_OPTION_NAMES
from geinfer.options import OPTION_NAMES, Options, sort_keywords
from geinfer.progress import progress_bar
from geinfer.records.audit import Audit
from geinfer.records.comparison import Comparison
from geinfer.records.estimate import GEEstimate
from geinfer.records.interval import Interval
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.registry import METRIC_OPTION_NAMES, MetricLike, resolve_metric


class CompareKeywords(EstimateKeywords, PairKeywords, total=False):
    """The keywords of `compare` that it shares with other functions."""


def compare(
    models: Models,
    labels: Data | None = None,
    *,
    metric: MetricLike,
    columns: Sequence[Hashable] | None = None,
    model: Hashable | None = None,
    exact: bool = False,
    train: Training | None = None,
    test: Data | None = None,
    **keywords: Unpack[CompareKeywords],
) -> Comparison:
    """Compare fixed models on the same test rows: their differences, ranks, and the best.

    Args:
        models: A mapping of names to predictions (frames, paths or arrays); a list of those; one
            frame or file with a column for each model; or a folder of lm-evaluation-harness logs.
        labels: The labels, unless the predictions hold them or are scores for ``metric="mean"``.
        metric: As in `geinfer.estimate`.
        columns: The models' columns in a wide frame. By default, those with no other role; ids
            and text are passed over with a note, and a doubtful column is an error.
        model: The column of models' names in a long frame, with a row for each model and `id`.
        higher_is_better: The direction of scores or of your own function, for ranks and the best.
        adjust: How `p_adjusted` allows for many pairs: ``"holm"`` (the default),
            ``"bonferroni"``, ``"fdr_bh"``, ``"fdr_by"`` or ``"none"``.
        margin: The largest difference that doesn't matter. Each pair then says whether it is
            `equivalent`, and whether its first model is `non_inferior`.
        exact: Test 0/1 values by McNemar's exact test, not Tango's.
        missing: For rows that some model lacks: ``"raise"``, ``"drop"`` them for every model, or
            count them as the ``"worst"`` for that one.
        train, test: What the models were trained or tuned on, to audit as `geinfer.estimate` does.
        **keywords: The roles (`id`, `y_true`, `group`, `where`, ...) and the options of
            `geinfer.estimate`, which apply to every model.

    Raises:
        InputError: The data or an option can't be used, or the models' rows differ.
        NotEstimableError: The metric is undefined or infinite for a model.
        LeakageError: A leak was found and ``on_leak="raise"``.
    """
    described, common, paired, roles, audit_options = sort_keywords(
        keywords,
        METRIC_OPTION_NAMES,
        OPTION_NAMES,
        PAIR_OPTION_NAMES,
        ROLE_NAMES,
        AUDIT_OPTION_NAMES,
    )
    measure = resolve_metric(metric, **described)
    options, settings = Options(**common), PairOptions(**paired)
    if exact and options.interval_method != "auto":
        raise InputError("exact=True and interval_method= each choose the test; give only one.")
    if isinstance(labels, str | os.PathLike):
        labels = as_frame(labels, "labels")
    found = entrants(models, labels, roles, measure.need, columns=columns, model=model)
    aligned = found.aligned(labels, measure.need, options.missing)
    rows = same_rows(aligned, options.missing, one_frame=found.one_frame)
    measure = settled(measure, rows.data)
    scored = score(measure, rows.data, options)
    # The models share their test rows, so the one with the most rows and columns is audited.
    audited = max(aligned, key=lambda name: (aligned[name].observations.n, found.width(name)))
    audit = check_independence(
        aligned[audited],
        found.roles_of(audited),
        train,
        test,
        options=options,
        audit_options=audit_options,
    )

    differences = {}
    with progress_bar("Pairs", len(scored) * (len(scored) - 1) // 2, options.progress) as advance:
        quiet = replace(options, progress=False)
        for a, b in combinations(scored, 2):
            differences[a, b] = difference_of(scored[a], scored[b], quiet, exact=exact)
            advance(1)

    def interval_at(name: str, level: float) -> Interval | None:
        resamples = 0 if scored[name].statistic.has_influence else options.n_resamples
        at_level = replace(quiet, confidence_level=level, n_resamples=resamples)
        return estimate_risk(measure, rows.data[name], at_level).interval

    def bias_of(name: str) -> float | None:
        return selection_bias(
            list(scored.values()),
            list(scored).index(name),
            higher_is_better=bool(measure.higher_is_better),
            options=options,
        )

    return assemble(
        _estimates(measure, aligned, rows, audited, audit, options),
        differences,
        options,
        settings,
        candidates=distinct(list(scored.values())),
        interval_at=interval_at,
        bias_of=bias_of,
        notes=(*found.notes, *rows.notes),
    )


def _estimates(
    metric: Metric,
    aligned: Mapping[str, Aligned],
    rows: SameRows,
    audited: str,
    audit: Audit,
    options: Options,
) -> dict[str, GEEstimate]:
    positions = rows.source_rows[audited]
    flagged = flagged_rows(audit, aligned[audited])[positions] & (positions >= 0)
    estimates, quiet = {}, replace(options, progress=False)
    with progress_bar("Models", len(aligned), options.progress) as advance:
        for name, data in rows.data.items():
            estimate = estimate_risk(metric, data, quiet, audit)
            estimate = out_of_fold.described(estimate, aligned[name].folds)
            estimates[name] = replace(
                estimate,
                rows=rows.counts[name],
                columns=aligned[name].columns,
                notes=(*aligned[name].notes, *rows.notes, *estimate.notes),
                leak_effect=leak_effect(metric, data, flagged, quiet),
            )
            advance(1)
    return estimates
