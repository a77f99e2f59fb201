"""What a resampling method is, and how its out-of-fold results become a record."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from geinfer.data.observations import Observations
from geinfer.errors import InputError
from geinfer.estimators.describe import loss_distribution
from geinfer.estimators.risk import positive_class
from geinfer.learners.results import OutOfFold
from geinfer.options import Options
from geinfer.records.audit import Audit
from geinfer.records.estimate import DesignName, GEEstimate
from geinfer.stats.intervals.inference import Inference
from geinfer.stats.metrics.base import Metric, PointwiseMetric
from geinfer.stats.metrics.custom import SetMetric

LEARNER_AT_SIZE = (
    "the learner's generalization error: the expected {metric} of a model fitted to "
    "{n_train:,} rows"
)
FINAL_MODEL = "the risk of the model fitted to all {n_train:,} rows: its {metric} on new data"
_TEST_SET_OPTIONS = ("interval_method", "bootstrap_method", "average_over")
_FEW_GROUPS = 30


def _all_parts(results: OutOfFold) -> OutOfFold:
    return results


@dataclass(frozen=True, kw_only=True)
class Method:
    """A way to turn out-of-fold results into an estimate."""

    name: str
    estimand: str
    """With places for the metric and n_train."""
    infer: Callable[[Metric, OutOfFold, Options], Inference]
    main_parts: Callable[[OutOfFold], OutOfFold] = _all_parts
    """The results that the record's training size and losses describe."""
    needs_row_scores: bool = False
    follows_time: bool = False
    is_test_set: bool = False
    """Whether there is one fixed model, to which every option for a test set applies."""

    def require_suits(self, metric: Metric, options: Options, *, timed: bool = False) -> None:
        """Refuse what this method can't do, before any work is done."""
        if timed and isinstance(metric, SetMetric) and not self.is_test_set:
            raise InputError(
                f"With time=, the set metric {metric.name} needs one test part. Use "
                "method='holdout', without cv= or folds=."
            )
        if self.needs_row_scores and isinstance(metric, SetMetric):
            raise InputError(
                f"{self.name} needs each row's share of the metric, which the set metric "
                f"{metric.name} doesn't give. Use method='corrected_t' or 'conservative_z'."
            )
        if timed and not self.follows_time:
            raise InputError(
                f"{self.name} needs random splits, which would train on the future. With time=, "
                "use method='cv' or 'holdout'."
            )
        for name in () if self.is_test_set else _TEST_SET_OPTIONS:
            if getattr(options, name) != getattr(Options, name):
                raise InputError(
                    f"{name}={getattr(options, name)!r} is for one model on one test set, and "
                    f"doesn't apply to {self.name}. Leave it out, or use method='holdout'."
                )


def record_of(
    method: Method, metric: Metric, results: OutOfFold, options: Options, audit: Audit
) -> GEEstimate:
    """The estimate, saying which quantity it is of, at what size and from how many fits."""
    main = method.main_parts(results)
    data = main.data
    metric = metric.settled(data)
    method.require_suits(metric, options, timed=data.time is not None)
    inference = method.infer(metric, results, options)
    n_train = results.n if method.estimand == FINAL_MODEL else main.typical_n_train
    notes = [*metric.notes(data, inference.point), *inference.notes]
    if not method.is_test_set:
        notes += _few_groups(results)
    losses = None
    if isinstance(metric, PointwiseMetric):
        is_score = bool(metric.higher_is_better)
        losses = loss_distribution(metric.losses(data), data.weight, is_score=is_score)
    fields: dict[str, Any] = vars(inference) | {"notes": tuple(notes)}
    return GEEstimate(
        **fields,
        metric=metric.label,
        estimand=method.estimand.format(metric=metric.name, n_train=n_train),
        n=results.n,
        n_units=results.n_units,
        independence=audit,
        seed=options.seed,
        confidence_level=options.confidence_level,
        alternative=options.alternative,
        bounds=metric_bounds(metric, data),
        higher_is_better=metric.higher_is_better,
        method=method.name,
        design=_design(data),
        n_strata=None if data.strata is None else int(data.strata.max()) + 1,
        average=metric.averaging(data),
        average_over=options.average_over,
        positive=positive_class(data),
        n_train=n_train,
        n_fits=results.n_fits,
        losses=losses,
    )


def metric_bounds(metric: Metric, data: Observations) -> tuple[float, float]:
    """The metric's range on this data."""
    if not isinstance(metric, PointwiseMetric):
        return float(metric.bounds[0]), float(metric.bounds[1])
    link, (low, high) = type(metric).link or float, metric.row_bounds(data)
    return float(link(low)), float(link(high))


def _design(data: Observations) -> DesignName:
    return "clustered" if data.group is not None else "iid" if data.time is None else "serial"


def _few_groups(results: OutOfFold) -> Iterator[str]:
    if results.data.group is not None and results.n_units <= _FEW_GROUPS:
        yield (
            f"Few groups: {results.n_units}. The interval can be too narrow if the groups' losses "
            "are skewed. More groups will help; more rows from the same groups won't."
        )
