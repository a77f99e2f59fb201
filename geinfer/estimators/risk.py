"""A fixed model's risk, from rows that are already validated and aligned."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from geinfer.data.observations import Observations, present
from geinfer.estimators.binding import bind, sample_of
from geinfer.estimators.describe import loss_distribution
from geinfer.options import Options
from geinfer.records.audit import Audit, not_checked
from geinfer.records.estimate import GEEstimate
from geinfer.records.rows import LossDistribution
from geinfer.stats.intervals.cautions import order_caution
from geinfer.stats.intervals.inference import Inference, infer
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.base import Metric, PointwiseMetric
from geinfer.stats.metrics.means import Mean
from geinfer.stats.metrics.small_parts import too_small_to_average

_NO_TRAINING_DATA = "No training data was given."


def estimate_risk(
    metric: Metric, data: Observations, options: Options, independence: Audit | None = None
) -> GEEstimate:
    """Estimate one metric. Summaries, slices and comparisons all come through here."""
    metric = metric.settled(data)
    statistic = bind(metric, data, options.average_over)
    sample = sample_of(statistic, data, options.seed)
    inference = infer(sample, options)
    notes = [*metric.notes(data, sample.point), *inference.notes]
    independent = sample.design.name == "iid" and data.strata is None
    if independent and statistic.has_influence and inference.std_error:
        notes += order_caution(statistic.influence())
    if options.average_over == "strata":
        notes += _small_strata(metric, data)
    losses = None
    if isinstance(metric, PointwiseMetric):
        rows = statistic.rows if isinstance(statistic, Mean) else metric.losses(data)
        losses = loss_distribution(rows, data.weight, is_score=bool(metric.higher_is_better))
    audit = not_checked(_NO_TRAINING_DATA) if independence is None else independence
    inference.notes = notes
    return record_of(metric, data, sample, inference, options, audit, losses)


def _small_strata(metric: Metric, data: Observations) -> Iterator[str]:
    count = len(np.unique(present(data.strata)))
    if size := too_small_to_average(metric, data, data.n / count, count):
        yield (
            f"Small strata: on {size} each, {metric.name} is biased for its value on many rows, "
            "and the interval doesn't allow for that. Pool the strata, or use a per-row metric."
        )


def record_of(
    metric: Metric,
    data: Observations,
    sample: Sample,
    inference: Inference,
    options: Options,
    audit: Audit,
    losses: LossDistribution | None,
) -> GEEstimate:
    """The record of a fixed model. Of `data` it reads only the classes and strata."""
    statistic = sample.statistic
    fields: dict[str, Any] = vars(inference) | {"notes": tuple(inference.notes)}
    return GEEstimate(
        **fields,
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
    name = "mean value" if metric.need == "values" else metric.name
    return f"the risk of this fixed model: its {name} on new data{counting}"


def positive_class(data: Observations) -> str | None:
    """The positive class as text, if there is one."""
    if data.classes is None or data.positive is None:
        return None
    return str(data.classes[data.positive])
