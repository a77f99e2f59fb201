"""A fixed model's risk, from rows that are already validated and aligned."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import filterfalse
from typing import Any

import numpy as np

from geinfer.arrays import FloatArray, IntArray, dot
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import (
    VALUES,
)
from geinfer.errors import InputError, NotEstimableError
from geinfer.notes import in_words
from geinfer.options import AverageOver, Options
from geinfer.records.audit import Audit, not_checked
from geinfer.records.estimate import QUANTILE_LEVELS, GEEstimate, LossDistribution
from geinfer.stats.designs.base import effective_count
from geinfer.stats.intervals.inference import Inference, bears_on_recommended, infer, order_caution
from geinfer.stats.intervals.sample import BaseSample, Sample
from geinfer.stats.metrics.base import Metric, weights_of
from geinfer.stats.metrics.means import is_binary, worst_share
from geinfer.stats.metrics.statistic import Combination, Statistic, Term
from geinfer.stats.totals import InMemory

_NO_TRAINING_DATA = "No training data was given."


def bind(metric: Metric, data: Observations, average_over: AverageOver = "rows") -> Statistic:
    """The statistic to estimate, with its rows in the order of `data`."""
    metric = metric.settled(data)
    if data.weight is not None and not data.weight.any():
        raise NotEstimableError("Every row has a weight of zero.")
    if average_over == "groups":
        if data.group is None:
            raise InputError("average_over='groups' needs group=, to say what the groups are.")
        return metric.bind(equally_weighted(data, data.group))
    if average_over == "strata":
        return _mean_over_strata(metric, data)
    return metric.bind(data)


def sample_of(statistic: Statistic, data: Observations, seed: int) -> Sample:
    """A statistic of these rows, under their design."""
    return Sample.of(statistic, group=data.group, time=data.time, strata=data.strata, seed=seed)


def equally_weighted(data: Observations, units: IntArray) -> Observations:
    """The rows, weighted so that each of these groups or strata counts equally."""
    weights = weights_of(data)
    totals = np.bincount(units, weights)[units]
    return replace(data, weight=np.divide(weights, totals, out=np.zeros(data.n), where=totals > 0))


def _mean_over_strata(metric: Metric, data: Observations) -> Combination:
    if data.strata is None:
        raise InputError("average_over='strata' needs strata=, to say what the strata are.")
    edges = np.cumsum(np.bincount(data.strata))[:-1]
    parts = np.split(np.argsort(data.strata, kind="stable"), edges)
    terms = []
    for rows in parts:
        try:
            terms.append(Term(1 / len(parts), bind(metric, data.take(rows)), rows))
        except NotEstimableError as error:
            raise NotEstimableError(
                f"In the stratum of row {rows[0]}: {error} Pool the strata with "
                "average_over='rows' instead."
            ) from error
    return Combination(terms, weights_of(data), terms[0].statistic.bounds)


def estimate_risk(
    metric: Metric,
    data: Observations,
    options: Options,
    independence: Audit | None = None,
) -> GEEstimate:
    """Estimate one metric. Summaries, slices and comparisons all come through here."""
    metric = metric.settled(data)
    statistic = bind(metric, data, options.average_over)
    sample = sample_of(statistic, data, options.seed)
    inference = infer(sample, options)
    notes = [*metric.notes(data, sample.point), *inference.notes]
    independent = sample.design.name == "iid" and data.strata is None
    if independent and statistic.has_influence and inference.std_error:
        notes += order_caution(InMemory(statistic.influence()))
    if options.average_over == "strata":
        notes += _small_strata(metric, data)
    losses = None
    if per_row := metric.per_row:
        rows = statistic.row_values()
        rows = per_row.losses(data) if rows is None else rows
        losses = loss_distribution(rows, data.weight, is_score=bool(metric.higher_is_better))
    audit = not_checked(_NO_TRAINING_DATA) if independence is None else independence
    inference.notes = notes
    return record_of(metric, data, sample, inference, options, audit, losses)


def _small_strata(metric: Metric, data: Observations) -> Iterator[str]:
    count = len(np.unique(present(data.strata)))
    if size := metric.too_small_to_average(data, data.n / count, count):
        yield (
            f"Small strata: on {size} each, {metric.name} is biased for its value on many rows, "
            "and the interval doesn't allow for that. Pool the strata, or use a per-row metric."
        )


def record_of(
    metric: Metric,
    data: Observations,
    sample: BaseSample,
    inference: Inference,
    options: Options,
    audit: Audit,
    losses: LossDistribution | None,
) -> GEEstimate:
    """The record of a fixed model. Of `data` it reads only the classes and strata."""
    statistic = sample.statistic
    fields: dict[str, Any] = vars(inference) | {"notes": in_words(inference.notes)}
    return GEEstimate(
        **fields,
        secondary_notes=in_words(filterfalse(bears_on_recommended, inference.notes)),
        metric=metric.label,
        estimand=estimand(metric, options),
        n=statistic.n,
        n_units=sample.design.n_units,
        independence=audit,
        seed=options.seed,
        confidence_level=options.confidence_level,
        alternative=options.alternative,
        bounds=(float(statistic.bounds[0]), float(statistic.bounds[1])),
        higher_is_better=metric.higher_is_better,
        design=sample.design.name,
        n_strata=None if data.strata is None else int(data.strata.max()) + 1,
        average=metric.averaging(data),
        average_over=options.average_over,
        positive=positive_class(data),
        losses=losses,
    )


def estimand(metric: Metric, options: Options) -> str:
    """What an estimate for a fixed model is of, in words."""
    counting = {
        "rows": "",
        "groups": ", each group counting equally",
        "strata": ", macro-averaged over the strata",
    }[options.average_over]
    name = "mean value" if metric.need == VALUES else metric.name
    return f"the risk of this fixed model: its {name} on new data{counting}"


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
