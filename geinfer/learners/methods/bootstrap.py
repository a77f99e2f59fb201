"""The out-of-bag, .632 and .632+ bootstrap of Efron and Tibshirani."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import (
    Literal,
    TypeAlias,
    get_args,
)

import numpy as np

from geinfer.arrays import FloatArray, dot
from geinfer.data.observations import Observations, present
from geinfer.data.resampling import LabelledData
from geinfer.errors import InputError, NotEstimableError
from geinfer.learners.fitting import out_of_fold
from geinfer.learners.learner import Learner
from geinfer.learners.methods.base import (
    FINAL_MODEL,
    AuditedPlan,
    LearnerEstimator,
)
from geinfer.learners.methods.keywords import estimator_class
from geinfer.learners.plans import Plan, Shuffler, Split, bootstrap_samples
from geinfer.learners.results import Fits
from geinfer.learners.scoring import (
    Conclusion,
    Finding,
    as_one_model,
    holding_out_of_bag,
    inference_from,
    score,
)
from geinfer.options import check_choice, check_count
from geinfer.stats.metrics.base import Metric, PointwiseMetric

Variant: TypeAlias = Literal["oob", ".632", ".632+"]

_IN_BAG = 0.632
_MOST_LABELS_PAIRED = 2000
_PAIRS_AT_ONCE = 2**16
_OUT_OF_BAG = (
    "the learner's generalization error: the expected {metric} of a model fitted to a bootstrap "
    "sample of {n_train:,} rows, about 63% of them distinct"
)
SEARCH_OVERFITS = (
    "A bootstrap sample repeats rows, so the search's own folds share rows and overfit."
)
_BIASED = (
    "The bootstrap is biased for the final model: out-of-bag is pessimistic, and .632 is "
    "optimistic for learners that overfit. For a number to report, use method='auto'."
)


@estimator_class
class BootstrapEstimator(LearnerEstimator):
    """Fit to bootstrap samples, and test each fit on the rows that its sample left out.

    The metric must be a mean over rows, such as the error rate. Each variant is biased for the
    model fitted to all the rows, so a summary refuses them.

    Args:
        metric: What to measure, as in `geinfer.estimate_learner`.
        variant: ``"oob"`` is the error on the rows left out, which is pessimistic. ``".632"``
            blends it with the training error, and ``".632+"`` adapts that blend to the overfitting.
        repeats: The number of bootstrap samples.
        threshold, stratify, cache, check_copies, accept: As in `geinfer.estimate_learner`.
        missing, n_jobs: As in `geinfer.estimate_learner`.
        average, bounds, higher_is_better, independent: As in `geinfer.estimate`.
        confidence_level, alternative, seed, progress, on_leak: As in `geinfer.estimate`.
        n_resamples, bootstrap_method, interval_method, average_over: These apply to a test set, so
            leave them out.

    Examples:
        >>> import geinfer as gi
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import LinearRegression
        >>> X, y = load_diabetes(return_X_y=True)
        >>> estimator = gi.BootstrapEstimator("mae", variant="oob", repeats=20)
        >>> result = estimator.estimate(LinearRegression(), X, y)
        >>> result.n_fits, result.n_train
        (20, 442)
    """

    method = "bootstrap"
    estimand = FINAL_MODEL
    table_columns = None
    can_be_signed = False

    variant: Variant = ".632+"
    repeats: int = 200

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("variant", self.variant, get_args(Variant))
        check_count("repeats", self.repeats, 2)
        self._require_metric(self.resolved_metric)
        if self.stratify:
            raise InputError("The bootstrap's samples are not stratified. Leave out stratify=.")

    def fit_plan(
        self, learner: Learner, planned: AuditedPlan, *readings: LabelledData
    ) -> list[Fits]:
        """Fit each sample, and for the blends all the rows too."""
        if learner.searches:
            planned = planned._replace(notes=(*planned.notes, SEARCH_OVERFITS))
        fits = super().fit_plan(learner, planned, *readings)
        if self.variant == "oob":
            return fits
        everything = np.arange(readings[0].n)
        whole = out_of_fold(
            learner, readings, Plan([Split(everything, everything)]), self, self.cache
        )
        return [
            replace(each, results=replace(each.results, n_fits=self.repeats + 1), apparent=apparent)
            for each, apparent in zip(fits, whole, strict=True)
        ]

    def _require_metric(self, metric: Metric) -> None:
        if not metric.undecided:
            _pointwise(metric)
        if self.variant == ".632+" and metric.higher_is_better is None:
            remedy = "Use method='optimism'." if metric.built_in else "Give higher_is_better=."
            raise InputError(f".632+ must know the metric's direction. {remedy}")

    @property
    def _names(self) -> tuple[str, str]:
        return self.variant, _OUT_OF_BAG if self.variant == "oob" else self.estimand

    def _plan(self, data: LabelledData) -> Plan:
        return bootstrap_samples(Shuffler(data.labels, self.seed), self.repeats)

    def conclude(self, metric: Metric, fits: Fits) -> Finding:
        self._require_metric(metric)
        metric, results, apparent = _pointwise(metric), fits.results, fits.apparent
        scores, n = score(metric, results), results.n
        times = np.bincount(results.row, minlength=n)
        tested = int(np.count_nonzero(times))
        own = np.bincount(results.row, scores.values, n) / np.maximum(times, 1)
        point = float(own.sum()) / tested
        influence, weight = np.where(times > 0, own - point, 0) / tested, 1.0
        if apparent is not None:
            losses = metric.losses(apparent.data)
            training = float(losses.mean())
            blended, weight = (1 - _IN_BAG) * training + _IN_BAG * point, _IN_BAG
            if self.variant == ".632+":
                excess, weight = _overfitting_correction(metric, apparent.data, training, point)
                blended += excess
            point, influence = blended, weight * influence + (1 - weight) * (losses - training) / n
        # How much each bootstrap sample's fit moved the estimate.
        pulls = results.totals((scores.values - own[results.row]) / times[results.row]) / tested
        untested = f"{n - tested:,} of {n:,} rows were never out of the bag. Use more repeats."
        found = Conclusion(
            point=point,
            std_error=_std_error(influence, weight * pulls, fits),
            df=None if results.data.group is None else results.n_units - 1,
            robust_df=results.n_units - 1,
            rows=tested,
            units=min(tested, results.n_units),
            notes=(_BIASED, untested) if tested < n else (_BIASED,),
        )
        finding = partial(inference_from, found, scores, as_one_model(metric, results))
        if apparent is None:
            return finding
        out_of_bag = self.conclude(metric, replace(fits, apparent=None))
        return partial(holding_out_of_bag, finding, out_of_bag)


def _std_error(influence: FloatArray, pulls: FloatArray, fits: Fits) -> float:
    """The infinitesimal jackknife: a row counts as a test row, and through the fits it is in."""
    unit = np.arange(len(influence)) if fits.group is None else fits.group
    as_test, rows_in_unit = np.bincount(unit, influence).astype(np.float64), np.bincount(unit)
    as_training, noise = np.zeros(len(as_test)), 0.0
    for pull, split in zip(pulls, fits.splits, strict=True):
        surplus = np.bincount(unit[present(split.train)], minlength=len(as_test)) / rows_in_unit - 1
        as_training += pull * surplus
        noise += pull**2 * dot(surplus, surplus)
    both = as_test + as_training
    return math.sqrt(max(dot(both, both) - noise, dot(as_test, as_test)))


def _overfitting_correction(
    metric: PointwiseMetric, fitted: Observations, training: float, out_of_bag: float
) -> tuple[float, float]:
    """What .632+ adds to .632, and the weight that it gives to the out-of-bag error."""
    sign = -1 if metric.higher_is_better else 1
    room = sign * (_no_information_rate(metric, fitted) - training)
    gap = min(sign * (out_of_bag - training), room)
    rate = gap / room if gap > 0 else 0.0
    weight = _IN_BAG / (1 - (1 - _IN_BAG) * rate)
    return sign * gap * (weight - _IN_BAG), weight


def _no_information_rate(metric: PointwiseMetric, fitted: Observations) -> float:
    """The mean loss over all pairings of a label with a prediction."""
    n = fitted.n
    labels, firsts, counts = np.unique(present(fitted.y_true), True, return_counts=True)
    given = labels if fitted.given_true is None else fitted.given_true[firsts]
    if len(labels) > _MOST_LABELS_PAIRED and fitted.classes is None:
        # The means of narrow bands of labels stand in for them, to keep the work linear in n.
        starts = np.arange(_MOST_LABELS_PAIRED) * n // _MOST_LABELS_PAIRED
        counts = np.diff(starts, append=n)
        labels = given = np.add.reduceat(np.sort(present(fitted.y_true)), starts) / counts
    bare, total = replace(fitted, group=None, time=None), 0.0
    batches = math.ceil(len(labels) / max(_PAIRS_AT_ONCE // n, 1))
    for some in np.array_split(np.arange(len(labels)), batches):
        pairs = replace(bare.take(np.tile(np.arange(n), len(some))), y_true=labels[some].repeat(n))
        if fitted.given_true is not None:
            pairs = replace(pairs, given_true=given[some].repeat(n))
        try:
            total += dot(metric.losses(pairs).reshape(-1, n).mean(axis=1), counts[some] / n)
        except NotEstimableError as error:
            raise NotEstimableError(
                f".632+ pairs every label with every prediction, and then {error}"
            ) from error
    return total


def _pointwise(metric: Metric) -> PointwiseMetric:
    if metric.per_row is None:
        raise InputError(
            f"This bootstrap needs a loss for each row, and {metric.name} gives one number for a "
            "whole test set. Use method='optimism', 'corrected_t' or 'auto'."
        )
    return metric.per_row
