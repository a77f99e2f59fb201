"""K-fold cross-validation, with the standard error of its pooled out-of-fold losses."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import (
    Any,
    Literal,
    TypeAlias,
)

import numpy as np

from geinfer.data.resampling import LabelledData
from geinfer.errors import InputError
from geinfer.estimators.risk import sample_of
from geinfer.learners.methods.base import LearnerEstimator, refuse_gap_without_time
from geinfer.learners.methods.keywords import estimator_class
from geinfer.learners.plans import Plan, Splits, forward_folds, k_fold
from geinfer.learners.results import Fits, OutOfFold
from geinfer.learners.scoring import (
    Conclusion,
    Finding,
    RowScores,
    as_one_model,
    fold_count,
    inference_from,
    score,
)
from geinfer.options import check_count
from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.intervals.inference import Inference
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.means import Mean

Folds: TypeAlias = int | Literal["loo"] | Splits

FOLDS = 10
_SMALL_DATA = 2000


@estimator_class
class CVEstimator(LearnerEstimator):
    """K-fold cross-validation, which estimates the mean error of the models that it fits.

    Its interval treats the rows' losses as independent, so it is too narrow for little data or an
    unstable learner. Every fold keeps the classes' shares unless ``stratify=False``. With `time`,
    the later half of the times is cut into consecutive folds, and each is predicted from its past.

    Args:
        metric: What to measure, as in `geinfer.estimate_learner`.
        folds: The number of folds, or ``"loo"`` to leave out one row, group or time at once. By
            default it is 10, or fewer where the data or the metric needs it.
        repeats: How many rounds to run, each with new folds; by default one.
        gap: With `time`, how many distinct times to leave out before each fold.
        cv: A number of folds, a splitter or ``(train, test)`` pairs, as in scikit-learn. They must
            test every row equally often, or with `time` at most once.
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
        >>> estimator = gi.CVEstimator("mae", folds=2)
        >>> result = estimator.estimate(LinearRegression(), X, y)
        >>> result.n_fits, result.n_train
        (2, 221)
    """

    method = "cv"
    estimand = (
        "the mean risk of the fold models, each fitted to about {n_train:,} rows: their "
        "{metric} on new data"
    )
    follows_time = needs_row_scores = tests_every_row = True

    folds: Folds | None = None
    repeats: int | None = None
    gap: int | None = None
    cv: Folds | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cv is not None and self.folds is not None:
            raise InputError("Give folds= or cv=, not both.")
        check_count("repeats", 1 if self.repeats is None else self.repeats, 1)
        check_count("gap", self.gap or 0)
        if self._given_splits is not None:
            self._take_splits("folds" if self.cv is None else "cv", instead_of=("repeats", "gap"))
        elif self._folds == "loo":
            if (self.repeats or 1) > 1:
                raise InputError("Leave-one-out has only one set of folds, so it has no repeats.")
        elif self._folds is not None:
            check_count("folds, unless it is 'loo' or a splitter,", self._folds, 2)

    def require_splits(self, results: OutOfFold) -> None:
        """The splits must test every row equally often, or with time at most once."""
        tested, timed = np.bincount(results.row, minlength=results.n), results.data.time is not None
        if len(results.sizes) < 2:
            raise InputError("cv needs at least 2 folds. For one split, use method='holdout'.")
        if timed and tested.max() > 1:
            raise InputError("With time=, cv needs each row to be tested at most once.")
        if not timed and tested.min() != tested.max():
            raise InputError(
                f"cv needs every row to be tested equally often, but here it is from "
                f"{tested.min()} to {tested.max()} times. For repeated random splits use "
                "method='corrected_t'; for folds that move forward in time, give time=."
            )

    def ignores_overlap(self, results: OutOfFold) -> bool:
        return results.data.time is None and results.n_units <= _SMALL_DATA

    @property
    def _folds(self) -> Any:
        return self.folds if self.cv is None else self.cv

    @property
    def _given_splits(self) -> Splits | None:
        return None if isinstance(self._folds, Integral | float | str) else self._folds

    def _plan(self, data: LabelledData) -> Plan:
        refuse_gap_without_time(self.gap, data)
        usual, repeats = fold_count(self.resolved_metric, data.labels, FOLDS), self.repeats or 1
        if data.labels.time is None:
            folds = (
                data.n_units if self._folds == "loo" else self._folds or min(usual, data.n_units)
            )
            return k_fold(self._shuffler(data, stratify=True), max(int(folds), 2), repeats)
        if repeats > 1 or self.stratify:
            raise InputError("Folds in time are fixed, so they can't be repeated or stratified.")
        folds = self._folds or max(min(usual, data.n_units // 2), 2)
        return forward_folds(data.labels, None if folds == "loo" else int(folds), self.gap or 0)

    def conclude(self, metric: Metric, fits: Fits) -> Finding:
        results = fits.results
        scores, rows = score(metric, results), int(np.count_nonzero(np.bincount(results.row)))
        found = Conclusion(
            point=float(scores.values.mean()),
            # Repeats steady the point, but they add no rows.
            std_error=float(scores.values.std()) / math.sqrt(rows),
            rows=rows,
            units=rows,
            notes=_cautions(results, narrow=self.ignores_overlap(results)),
        )
        if results.data.time is not None or results.data.group is not None:
            try:
                found = _allowing_for_dependence(found, scores, results)
            except NoIntervalError as reason:
                point = float((scores.link or float)(found.point))
                note = f"No interval: {reason}."
                return lambda _: Inference(point=point, notes=[note])
        return partial(inference_from, found, scores, as_one_model(metric, results))


def _allowing_for_dependence(
    found: Conclusion, scores: RowScores, results: OutOfFold
) -> Conclusion:
    """The variance under the clustered or serial design, averaged over the repeats."""
    by_repeat = np.argsort(results.row, kind="stable").reshape(int(found.rows), -1).T
    spreads = [
        sample_of(
            Mean.of(scores.values[rows], np.ones(len(rows))), results.data.take(rows), 0
        ).spread
        for rows in by_repeat
    ]
    return replace(
        found,
        std_error=math.sqrt(np.mean([each.variance for each in spreads])),
        df=spreads[0].df,
        robust_std_error=math.sqrt(np.mean([each.robust_variance for each in spreads])),
        robust_df=spreads[0].robust_df,
        units=spreads[0].sure_units,
    )


def _cautions(results: OutOfFold, *, narrow: bool) -> tuple[str, ...]:
    if results.data.time is not None:
        return (
            f"{results.data.n:,} of the rows were tested, each from its past, by fits to between "
            f"{results.n_train.min():,} and {results.n_train.max():,} rows. The interval assumes "
            "that the future will resemble the period tested.",
        )
    if not narrow:
        return ()
    return (
        "This interval treats the folds' losses as independent. With little data, many features "
        "or an unstable learner it is too narrow; the default method, 'auto', allows for that.",
    )
