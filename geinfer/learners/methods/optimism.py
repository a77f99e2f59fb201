"""Harrell's bootstrap: the apparent value, less how far bootstrap fits flatter themselves."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.data.observations import Observations, present
from geinfer.data.resampling import LabelledData
from geinfer.errors import InputError, NotEstimableError
from geinfer.learners.learner import Learner
from geinfer.learners.methods.base import (
    FINAL_MODEL,
    AuditedPlan,
    LearnerEstimator,
)
from geinfer.learners.methods.bootstrap import SEARCH_OVERFITS
from geinfer.learners.methods.keywords import estimator_class
from geinfer.learners.plans import Plan, Shuffler, Split, bootstrap_samples
from geinfer.learners.results import Fits, OutOfFold
from geinfer.learners.scoring import (
    Conclusion,
    Finding,
    as_one_model,
    holding_out_of_bag,
    inference_from,
    naive_std_error,
    score,
)
from geinfer.options import check_count
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.registry import resolve_metric

# Of the gap between a fit's own sample and the rows left out of it, the correction sees a half
# where each further copy of a row helps as much as the first, and 1/e where the first is enough.
_LEAST_SEEN = (1 / 2 + 1 / math.e) / 2
_BEYOND_CHANCE = 3
_MOST_UNDEFINED = 0.1


@estimator_class
class OptimismEstimator(LearnerEstimator):
    """Harrell's bootstrap correction of a model's error on its own training rows.

    It estimates the error of the model fitted to all the rows. A learner that memorises its
    training rows is refused, since it would be flattered.

    Args:
        metric: What to measure, as in `geinfer.estimate_learner`.
        repeats: The number of bootstrap samples, which is at least 20.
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
        >>> settings = {"method": "optimism", "repeats": 20}
        >>> result = gi.estimate_learner(LinearRegression(), X, y, metric="mae", **settings)
        >>> result.n_fits, result.n_train
        (21, 442)
    """

    method = "optimism"
    estimand = FINAL_MODEL
    table_columns = None
    scores_test_parts = False

    repeats: int = 200

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("repeats", self.repeats, 20)
        if self.stratify:
            raise InputError("The bootstrap's samples are not stratified. Leave out stratify=.")

    def fit_plan(
        self, learner: Learner, planned: AuditedPlan, *readings: LabelledData
    ) -> list[Fits]:
        """Fit each sample and then all the rows. Every fit predicts every row."""
        rows = np.arange(readings[0].n)
        splits = [*(Split(rows, each.train) for each in planned.plan.splits), Split(rows, rows)]
        notes = (*planned.notes, SEARCH_OVERFITS) if learner.searches else planned.notes
        fits = []
        for each in super().fit_plan(
            learner, AuditedPlan(Plan(splits), planned.audit, notes), *readings
        ):
            sampled = np.arange(len(splits)) < self.repeats
            drawn = [np.bincount(present(s.train), minlength=len(rows)) for s in splits[:-1]]
            results = replace(each.results.only(sampled), drawn=np.concatenate(drawn))
            if results.predicted:
                _refuse_memorising(results)
            fits.append(replace(each, results=results, apparent=each.results.only(~sampled)))
        return fits

    def main_parts(self, results: OutOfFold) -> OutOfFold:
        return results.entries(present(results.drawn) == 0)

    def _plan(self, data: LabelledData) -> Plan:
        return bootstrap_samples(Shuffler(data.labels, self.seed), self.repeats)

    def conclude(self, metric: Metric, fits: Fits) -> Finding:
        results, whole = fits.results, present(fits.apparent)
        scores, values = score(metric, whole), _values(metric, results.inside())
        own, on_all, left_out = values.T
        optimism = (own - on_all)[np.isfinite(own - on_all)]
        undefined = self.repeats - len(optimism)
        if undefined > _MOST_UNDEFINED * self.repeats or np.isnan(left_out).all():
            raise NotEstimableError(
                f"{metric.name} is undefined on too many of the bootstrap samples to correct it "
                "for optimism. Use method='auto'."
            )
        link, apparent = scores.link or float, float(scores.values.mean())
        point = apparent - float(optimism.mean())
        notes = [
            f"On its own training rows, the model's {metric.name} is {link(apparent):.4g}. The "
            "estimate is that less the bootstrap's optimism."
        ]
        if undefined:
            notes.append(f"It was undefined on {undefined} of the {self.repeats} samples.")
        found = Conclusion(
            point=point,
            # The estimate errs by as much as this one fit's optimism differs from the mean.
            std_error=float(optimism.std(ddof=1)) * math.sqrt(1 + 1 / len(optimism)),
            robust_std_error=naive_std_error(scores, whole),
            robust_df=min(len(optimism), results.n_units) - 1,
            rows=results.n,
            units=results.n_units,
            notes=tuple(notes),
        )
        # On a third of the rows, a set metric can take wild values.
        bag = replace(
            found, point=float((np.nanmean if metric.per_row else np.nanmedian)(left_out))
        )
        fixed = as_one_model(metric, self.main_parts(results))
        corrected, out_of_bag = (
            partial(inference_from, each, scores, fixed) for each in (found, bag)
        )
        return partial(holding_out_of_bag, corrected, out_of_bag)


def _values(metric: Metric, results: OutOfFold) -> FloatArray:
    """For each fit, the metric before any link: on its sample, on all rows, and out of the bag."""
    values = np.full((len(results.sizes), 3), np.nan)
    for fit, (data, drawn) in enumerate(_fits(results)):
        counts = np.array([drawn, np.ones_like(drawn), drawn == 0])
        held = counts.any(axis=1)
        try:
            with np.errstate(all="ignore"):
                if rows := metric.per_row:
                    values[fit] = counts @ rows.losses(data) / counts.sum(axis=1)
                else:
                    values[fit, held] = metric.bind(data).values(counts[held])
        except NotEstimableError:
            if metric.per_row:  # An infinite loss is a result, and must not be passed over.
                raise
    return values


def _fits(results: OutOfFold) -> Iterator[tuple[Observations, IntArray]]:
    bare = replace(results.data, group=None)
    for rows in np.split(np.arange(bare.n), np.cumsum(results.sizes)[:-1]):
        yield bare.take(rows), present(results.drawn)[rows]


def _refuse_memorising(results: OutOfFold) -> None:
    """Judged by a plain loss, since it is the learner's trait whatever the metric."""
    data = results.data
    if data.y_score is not None:
        name = "auc"
    else:
        name = "mse" if data.classes is None else "error" if data.y_prob is None else "brier"
    metric = resolve_metric(name)
    values = _values(metric, results) * (-1 if metric.higher_is_better else 1)
    own, on_all, left_out = values[np.isfinite(values).all(axis=1)].T
    unseen = _LEAST_SEEN * (left_out - own) - (on_all - own)
    if len(unseen) > 1 and unseen.mean() > _BEYOND_CHANCE * unseen.std() / math.sqrt(len(unseen)):
        raise InputError(
            "method='optimism' would flatter this learner, which largely memorises its training "
            "rows: the correction tests each fit on all the rows, and 63% of those trained it. Use "
            "method='auto', which tests only on rows that a fit has not seen."
        )
