"""Comparing fixed models on one test set."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from geinfer.comparison.differences import (
    Scored,
    allowing_for_dependence,
    every_difference,
    score,
    settled,
    with_found_dependence,
)
from geinfer.comparison.pairs import PairedDifference, PairOptions
from geinfer.comparison.ranks import MOST_REPLICATES, assemble, distinct, selection_bias
from geinfer.comparison.rows import SameRows
from geinfer.data.observations import Observations
from geinfer.estimators.fixed import as_read
from geinfer.estimators.independence import flagged_rows
from geinfer.estimators.leak_effect import leak_effect
from geinfer.estimators.risk import as_declared, estimate_risk, estimate_risks
from geinfer.notes import in_words
from geinfer.options import Options
from geinfer.progress import part_of, progress_bar
from geinfer.records.audit import Audit
from geinfer.records.comparison import Comparison
from geinfer.records.estimate import GEEstimate
from geinfer.records.interval import Interval
from geinfer.stats.intervals.sample import MOST_JACKKNIFE_UNITS
from geinfer.stats.metrics.base import Metric

# An interval or a test takes about as long as this many of the bootstrap's replicates.
_REPLICATES_PER_INTERVAL = 20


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
    scored = score(metric, rows.data, options)
    costs = _Costs.of(list(scored.values()), options)
    with progress_bar("Comparing", sum(costs), options.progress) as advance:
        with part_of(advance, costs.pairs):
            differences = _differences(metric, rows.data, scored, options, exact=exact)
        with part_of(advance, costs.estimates):
            estimates = _estimates(metric, rows, audited, audit, options)

        def interval_at(name: str, level: float) -> Interval | None:
            resamples = 0 if scored[name].statistic.has_influence else options.n_resamples
            at_level = replace(options, confidence_level=level, n_resamples=resamples)
            with part_of(advance, costs.best_interval):
                return estimate_risk(metric, rows.own(name), at_level).interval

        def bias_of(name: str) -> float | None:
            with part_of(advance, costs.best_point):
                return selection_bias(
                    list(scored.values()),
                    list(scored).index(name),
                    higher_is_better=bool(metric.higher_is_better),
                    options=options,
                )

        return assemble(
            estimates,
            differences,
            options,
            pair_options,
            candidates=distinct(list(scored.values())),
            interval_at=interval_at,
            bias_of=bias_of,
            notes=(*notes, *rows.notes, *in_words(rows.data[audited].undeclared.values())),
        )


class _Costs(NamedTuple):
    """Roughly how long each stage takes, in replicates of one model, for the progress bar."""

    pairs: float
    estimates: float
    best_interval: float
    best_point: float

    @classmethod
    def of(cls, models: Sequence[Scored], options: Options) -> "_Costs":
        sample, count = models[0].sample, len(models)
        choice = (count + 1) * min(options.n_resamples, MOST_REPLICATES)
        if sample.statistic.has_influence:
            each = options.n_resamples + _REPLICATES_PER_INTERVAL
            return cls(math.comb(count, 2) * _REPLICATES_PER_INTERVAL, count * each, 0, choice)
        each = options.n_resamples + min(sample.design.n_units, MOST_JACKKNIFE_UNITS)
        return cls(count * each, count * each, each, choice)


def _differences(
    metric: Metric,
    data: Mapping[str, Observations],
    scored: Mapping[str, Scored],
    options: Options,
    *,
    exact: bool,
) -> dict[tuple[str, str], PairedDifference]:
    """Every pair's test, which holds with and without any dependence that was found."""
    if not (facts := in_words(next(iter(data.values())).undeclared.values())):
        return every_difference(scored, options, exact=exact)
    declared = score(metric, {name: as_declared(own) for name, own in data.items()}, options)
    found, some = every_difference(declared, options, exact=exact), next(iter(data))
    if scored[some].sample.design.name != declared[some].sample.design.name:
        dependent = every_difference(scored, options, exact=False)
        found = {pair: allowing_for_dependence(found[pair], dependent[pair]) for pair in found}
    return {pair: replace(each, notes=(*facts, *each.notes)) for pair, each in found.items()}


def tested_difference(
    metric: Metric, data: Mapping[str, Observations], options: Options
) -> PairedDifference:
    """The first of two models minus the second, without ranks or a bootstrap of either.

    `data` holds the same rows for both, in the same order: `SameRows.data`, or a slice of it.
    """
    metric = settled(metric, data)
    a, b = data
    data = with_found_dependence(metric, data, a, options)
    return _differences(metric, data, score(metric, data, options), options, exact=False)[a, b]


def _estimates(
    metric: Metric, rows: SameRows, audited: str, audit: Audit, options: Options
) -> dict[str, GEEstimate]:
    positions = rows.source_rows[audited]
    flagged = flagged_rows(audit, rows.bound[audited])[positions] & (positions >= 0)
    data = {name: rows.own(name) for name in rows.data}
    found = estimate_risks([(metric, own) for own in data.values()], options, audit)
    return {
        name: replace(
            as_read(estimate, rows.bound[name], *rows.notes),
            rows=rows.counts[name],
            leak_effect=leak_effect(metric, own, flagged[rows.real(name)], options),
        )
        for (name, own), estimate in zip(data.items(), found, strict=True)
    }
