"""A fixed model's risk, from rows that are already validated and aligned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import Any, cast

import numpy as np

from geinfer.arrays import FloatArray, IntArray, dot, rows_by_code
from geinfer.data.observations import Observations
from geinfer.data.outcomes import VALUES
from geinfer.errors import InputError, NotEstimableError
from geinfer.estimators.proxy import bind_corrected, labelled_rows, proxy_use
from geinfer.notes import Fact, facts_of, in_words
from geinfer.options import AverageOver, Options
from geinfer.progress import part_of, progress_bar
from geinfer.records.audit import Audit, not_checked
from geinfer.records.estimate import QUANTILE_LEVELS, GEEstimate, LossDistribution
from geinfer.stats.designs.base import effective_count
from geinfer.stats.designs.crossed import design_of, lies_within
from geinfer.stats.intervals.inference import Inference, bears_on_recommended, infer, infer_each
from geinfer.stats.intervals.sample import BaseSample, Sample
from geinfer.stats.metrics.base import Metric, weights_of
from geinfer.stats.metrics.means import is_binary, worst_share
from geinfer.stats.metrics.statistic import Combination, Statistic, Term

_NO_TRAINING_DATA = "No training data was given."
_ROWS_HELD = 1 << 21
"""Over all the statistics that share the bootstrap's draws at a time."""


@dataclass(frozen=True, kw_only=True)
class Undeclared(Fact):
    """Dependence that the data shows, and that no role declares."""

    column: str | None
    """None where it is in the order of the rows."""
    units: int
    allowed_for: bool = True

    @property
    def source(self) -> str:
        """Where it was found, in words."""
        return "row order" if self.column is None else f"column {self.column!r}"

    def __str__(self) -> str:
        seen = f"rows that share one of the {self.units:,} values of {self.source} score alike"
        remedy = "group=, or with strata= if those values are fixed"
        if self.column is None:
            seen = "neighbouring rows score alike, and no column's sorting explains it"
            remedy = "time= or group="
        done = "The recommended interval and any verdict allow for that"
        if not self.allowed_for:
            done = "The guarantee of this interval_method needs independent rows, and so is void"
        return (
            f"Undeclared dependence: {seen}. {done}. Declare it with {remedy}. If the rows are "
            "independent, give independent=True."
        )


def bind(metric: Metric, data: Observations, average_over: AverageOver = "rows") -> Statistic:
    """The statistic to estimate, with its rows in the order of `data`."""
    metric = metric.settled(labelled_rows(data))
    if data.weight is not None and not data.weight.any():
        raise NotEstimableError("Every row has a weight of zero.")
    if average_over == "groups":
        if data.group is None:
            raise InputError("average_over='groups' needs group=, to say what the groups are.")
        data = equally_weighted(data, data.group)

    def plain(metric: Metric, rows: Observations) -> Statistic:
        return _mean_over_strata(metric, rows) if average_over == "strata" else metric.bind(rows)

    return plain(metric, data) if data.proxy is None else bind_corrected(metric, data, plain)


def sample_of(statistic: Statistic, data: Observations, seed: int) -> Sample:
    """A statistic of these rows, under their design."""
    groups, strata = data.groups, data.strata
    if not groups and data.time is None:
        return Sample.of(statistic, strata=strata, seed=seed)
    if data.undeclared and groups and strata is not None and not lies_within(groups[0], strata):
        strata = None  # Groups that were found may span the strata.
    return Sample(statistic, design_of(groups, data.time, strata), seed)


def as_declared(data: Observations) -> Observations:
    """The rows without the dependence that was only found in them."""
    cleared: dict[str, Any] = dict.fromkeys(data.undeclared)
    return replace(data, undeclared={}, **cleared) if cleared else data


def equally_weighted(data: Observations, units: IntArray) -> Observations:
    """The rows, weighted so that each of these groups or strata counts equally."""
    weights = weights_of(data)
    totals = np.bincount(units, weights)[units]
    return replace(data, weight=np.divide(weights, totals, out=np.zeros(data.n), where=totals > 0))


def _mean_over_strata(metric: Metric, data: Observations) -> Combination:
    if data.strata is None:
        raise InputError("average_over='strata' needs strata=, to say what the strata are.")
    parts = []
    for rows in rows_by_code(data.strata):
        try:
            parts.append((bind(metric, data.take(rows)), rows))
        except NotEstimableError as error:
            raise NotEstimableError(
                f"In the stratum of row {rows[0]}: {error} Pool the strata with "
                "average_over='rows' instead."
            ) from error
    return mean_over(parts, data.n)


def mean_over(parts: Sequence[tuple[Statistic, IntArray]], n: int) -> Combination:
    """The plain mean of statistics, each of its own rows among `n`. Other rows have no weight."""
    weights = np.zeros(n)
    for statistic, rows in parts:
        # A pseudo-row is weighed against these, and pass@k's are not the rows' own.
        weights[rows] = statistic.weights
    terms = [Term(1 / len(parts), statistic, rows) for statistic, rows in parts]
    return Combination(terms, weights, terms[0].statistic.bounds)


def estimate_risk(
    metric: Metric,
    data: Observations,
    options: Options,
    independence: Audit | None = None,
    statistic: Statistic | None = None,
) -> GEEstimate:
    """Estimate one metric. `statistic` is what `bind` gives, if the caller has it already."""
    statistic = bind(metric, data, options.average_over) if statistic is None else statistic
    sample = sample_of(statistic, as_declared(data), options.seed)
    return _recorded(metric, data, statistic, sample, infer(sample, options), options, independence)


def estimate_risks(
    jobs: Sequence[tuple[Metric, Observations]], options: Options, independence: Audit | None = None
) -> list[GEEstimate]:
    """What `estimate_risk` gives for each, to rounding, with the bootstrap's draws shared."""
    at_once = max(_ROWS_HELD // max(data.n for _, data in jobs), 1)
    estimates = []
    with progress_bar("Bootstrap", len(jobs), options.progress) as advance:
        for start in range(0, len(jobs), at_once):
            some = jobs[start : start + at_once]
            statistics = [bind(metric, data, options.average_over) for metric, data in some]
            samples = [
                sample_of(statistic, as_declared(data), options.seed)
                for statistic, (_, data) in zip(statistics, some, strict=True)
            ]
            with part_of(advance, len(some)):
                inferences = infer_each(samples, options)
            estimates += [
                _recorded(metric, data, statistic, sample, inference, options, independence)
                for (metric, data), statistic, sample, inference in zip(
                    some, statistics, samples, inferences, strict=True
                )
            ]
    return estimates


def _recorded(
    metric: Metric,
    data: Observations,
    statistic: Statistic,
    sample: Sample,
    inference: Inference,
    options: Options,
    independence: Audit | None,
) -> GEEstimate:
    """`statistic` has its rows in the order of `data`, and `sample` has the declared design."""
    known = labelled_rows(data)
    metric = metric.settled(known)
    if _allowed_for(data):
        _allow_for(sample_of(statistic, data, options.seed), inference, options)
    notes = [*metric.notes(known, sample.point), *data.undeclared.values(), *inference.notes]
    losses = None
    if per_row := metric.per_row:
        rows = statistic.row_values()
        rows = per_row.losses(known) if rows is None else rows
        losses = loss_distribution(rows, known.weight, is_score=bool(metric.higher_is_better))
    audit = not_checked(_NO_TRAINING_DATA) if independence is None else independence
    inference.notes = notes
    return record_of(metric, data, sample, inference, options, audit, losses)


def _allowed_for(data: Observations) -> list[Undeclared]:
    return [each for each in facts_of(Undeclared, data.undeclared.values()) if each.allowed_for]


def _allow_for(found: Sample, inference: Inference, options: Options) -> None:
    """Widen the recommended interval alone to hold that of the design that the data shows."""
    resamples = 0 if found.statistic.has_influence else options.n_resamples
    wider = infer(found, replace(options, n_resamples=resamples))
    own, interval = inference.interval, wider.interval
    if own is not None and interval is not None:
        interval = replace(
            interval, low=min(own.low, interval.low), high=max(own.high, interval.high)
        )
    inference.interval, inference.effective_n = interval, wider.effective_n
    inference.notes += filter(bears_on_recommended, wider.notes)


def record_of(
    metric: Metric,
    data: Observations,
    sample: BaseSample,
    inference: Inference,
    options: Options,
    audit: Audit,
    losses: LossDistribution | None,
) -> GEEstimate:
    """The record of a fixed model. Of `data` it reads only the classes and the design."""
    statistic, design = sample.statistic, sample.design
    fields: dict[str, Any] = vars(inference) | {"notes": in_words(inference.notes)}
    return GEEstimate(
        **fields,
        secondary_notes=in_words(filterfalse(bears_on_recommended, inference.notes)),
        metric=metric.label,
        estimand=estimand(metric, options, timed=as_declared(data).time is not None),
        n=statistic.n,
        n_units=min(design.levels),
        levels=design.levels if design.name == "crossed" else (),
        undeclared=tuple(each.source for each in _allowed_for(data)),
        independence=audit,
        seed=options.seed,
        confidence_level=options.confidence_level,
        alternative=options.alternative,
        bounds=(float(statistic.bounds[0]), float(statistic.bounds[1])),
        higher_is_better=metric.higher_is_better,
        design=design.name,
        n_strata=None if data.strata is None else int(data.strata.max()) + 1,
        average=metric.averaging(data),
        average_over=options.average_over,
        positive=positive_class(data),
        threshold=data.threshold,
        prevalence=data.prevalence,
        horizon=data.horizon,
        losses=losses,
        proxy=None if data.proxy is None else proxy_use(cast(Sample, sample), data),
    )


def estimand(metric: Metric, options: Options, *, timed: bool = False) -> str:
    """What an estimate for a fixed model is of, in words."""
    counting = {
        "rows": "",
        "groups": ", each group counting equally",
        "strata": ", macro-averaged over the strata",
    }[options.average_over]
    name = "mean value" if metric.need == VALUES else metric.name
    if metric.need.sampled:
        name, counting = metric.label, ", each question counting equally"
    period = " like that of the test period" if timed else ""
    return of_a_fixed_model(metric, name) + period + counting


def of_a_fixed_model(metric: Metric, name: str) -> str:
    """The start of an estimand. Only a loss has a risk."""
    quantity = "risk" if metric.higher_is_better is False else "performance"
    return f"the {quantity} of this fixed model: its {name} on new data"


def positive_class(data: Observations) -> str | None:
    """The positive class as text, if there is one."""
    if data.classes is None or data.positive is None:
        return None
    return str(data.classes[data.positive])


def loss_distribution(
    losses: FloatArray, weights: FloatArray | None = None, *, is_score: bool = False
) -> LossDistribution:
    """Describe the population that the weighted rows stand for."""
    if weights is None or weights.min() == weights.max():
        losses, weights = np.sort(losses), np.ones(len(losses))
        positions = np.multiply(QUANTILE_LEVELS, len(losses) - 1)
        below, above = (
            losses[np.floor(positions).astype(int)],
            losses[np.ceil(positions).astype(int)],
        )
        quantiles = below + (above - below) * (positions % 1)
    else:
        order = np.lexsort([weights, losses])
        order = order[weights[order] > 0]
        losses, weights = losses[order], weights[order]
        quantiles = np.quantile(losses, QUANTILE_LEVELS, weights=weights, method="inverted_cdf")
    total, rows = float(weights.sum()), effective_count(weights)
    mean = float(np.clip((losses * weights).sum() / total, losses[0], losses[-1]))
    deviations = losses - mean
    variance = dot(deviations * weights, deviations) / total
    known = rows > 1 and np.isfinite(variance)
    return LossDistribution(
        mean=mean,
        sd=float(np.sqrt(variance * rows / (rows - 1))) if known else None,
        quantiles={f"{q:g}": float(x) for q, x in zip(QUANTILE_LEVELS, quantiles, strict=True)},
        worst_1_percent_share=None if is_score else worst_share(losses, weights),
        binary=is_binary(losses),
    )
