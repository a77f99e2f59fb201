"""Comparing fixed models on one test set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from geinfer.comparison.differences import (
    Scored,
    allowing_for_dependence,
    difference_of,
    score,
    settled,
    with_found_dependence,
)
from geinfer.comparison.pairs import PairedDifference, PairOptions
from geinfer.comparison.ranks import assemble, distinct, selection_bias
from geinfer.comparison.rows import SameRows
from geinfer.data.layouts.folds import described as as_cv
from geinfer.data.observations import Observations
from geinfer.estimators.independence import flagged_rows
from geinfer.estimators.leak_effect import leak_effect
from geinfer.estimators.risk import as_declared, estimate_risk
from geinfer.notes import in_words
from geinfer.options import Options
from geinfer.progress import progress_bar
from geinfer.records.audit import Audit
from geinfer.records.comparison import Comparison
from geinfer.records.estimate import GEEstimate
from geinfer.records.interval import Interval
from geinfer.stats.metrics.base import Metric


def compare_models(
    metric: Metric,
    rows: SameRows,
    options: Options,
    pair_options: PairOptions,
    audit: Audit,
    *,
    audited: str,
    exact: bool = False,
    notes: Sequence[str] = (),
) -> Comparison:
    """Every pair, the ranks and the best. `audit` is of the rows of the model `audited`."""
    metric = settled(metric, rows.data)
    rows = replace(rows, data=with_found_dependence(metric, rows.data, audited, options))
    scored, quiet = score(metric, rows.data, options), replace(options, progress=False)
    test, differences = _tester(metric, rows.data, scored, quiet, exact=exact), {}
    with progress_bar("Pairs", len(scored) * (len(scored) - 1) // 2, options.progress) as advance:
        for pair in combinations(scored, 2):
            differences[pair] = test(*pair)
            advance(1)

    def interval_at(name: str, level: float) -> Interval | None:
        resamples = 0 if scored[name].statistic.has_influence else options.n_resamples
        at_level = replace(quiet, confidence_level=level, n_resamples=resamples)
        return estimate_risk(metric, rows.own(name), at_level).interval

    def bias_of(name: str) -> float | None:
        return selection_bias(
            list(scored.values()),
            list(scored).index(name),
            higher_is_better=bool(metric.higher_is_better),
            options=options,
        )

    return assemble(
        _estimates(metric, rows, audited, audit, options),
        differences,
        options,
        pair_options,
        candidates=distinct(list(scored.values())),
        interval_at=interval_at,
        bias_of=bias_of,
        notes=(*notes, *rows.notes, *in_words(rows.data[audited].undeclared.values())),
    )


def _tester(
    metric: Metric,
    data: Mapping[str, Observations],
    scored: Mapping[str, Scored],
    options: Options,
    *,
    exact: bool,
) -> Callable[[str, str], PairedDifference]:
    """The test of one model against another."""
    facts, declared = in_words(next(iter(data.values())).undeclared.values()), scored
    if facts:
        declared = score(metric, {name: as_declared(own) for name, own in data.items()}, options)

    def test(a: str, b: str) -> PairedDifference:
        found = difference_of(declared[a], declared[b], options, exact=exact)
        if scored[a].sample.design.name != declared[a].sample.design.name:
            dependent = difference_of(scored[a], scored[b], options, exact=False)
            found = allowing_for_dependence(found, dependent)
        return replace(found, notes=(*facts, *found.notes)) if facts else found

    return test


def tested_difference(
    metric: Metric, data: Mapping[str, Observations], options: Options
) -> PairedDifference:
    """The first of two models minus the second, without ranks or a bootstrap of either.

    `data` holds the same rows for both, in the same order: `SameRows.data`, or a slice of it.
    """
    metric = settled(metric, data)
    a, b = data
    data = with_found_dependence(metric, data, a, options)
    return _tester(metric, data, score(metric, data, options), options, exact=False)(a, b)


def _estimates(
    metric: Metric, rows: SameRows, audited: str, audit: Audit, options: Options
) -> dict[str, GEEstimate]:
    positions = rows.source_rows[audited]
    flagged = flagged_rows(audit, rows.bound[audited])[positions] & (positions >= 0)
    estimates, quiet = {}, replace(options, progress=False)
    with progress_bar("Models", len(rows.bound), options.progress) as advance:
        for name in rows.data:
            data = rows.own(name)
            estimate = estimate_risk(metric, data, quiet, audit)
            estimate = as_cv(estimate, rows.bound[name].folds)
            estimates[name] = replace(
                estimate,
                rows=rows.counts[name],
                columns=rows.bound[name].columns,
                notes=(*rows.bound[name].notes, *rows.notes, *estimate.notes),
                leak_effect=leak_effect(metric, data, flagged[rows.real(name)], quiet),
            )
            advance(1)
    return estimates
