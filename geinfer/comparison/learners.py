"""Comparing learners by their scores on the same splits: the corrected t and the 5x2cv F test."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import fdtrc, fdtri

from geinfer.arrays import FloatArray
from geinfer.comparison.differences import Scored, settled, unseen_steps
from geinfer.comparison.models import by_name, numbered
from geinfer.comparison.pairs import PairedDifference, PairOptions
from geinfer.comparison.ranks import assemble, selection_bias
from geinfer.data.resampling import LabelledData
from geinfer.errors import FitError, InputError, NotEstimableError
from geinfer.estimators.risk import sample_of
from geinfer.learners.learner import Learner, LearnerLike
from geinfer.learners.methods.corrected_t import CorrectedTEstimator, corrected_std_error
from geinfer.learners.methods.keywords import estimator_class
from geinfer.learners.plans import Plan, k_fold
from geinfer.learners.results import OutOfFold
from geinfer.learners.scoring import RowScores, score, split_values
from geinfer.options import Alternative
from geinfer.progress import progress_bar
from geinfer.records.comparison import Comparison
from geinfer.records.estimate import GEEstimate
from geinfer.stats.intervals.method import Ends, Level
from geinfer.stats.intervals.paired import PairedTest, Studentized
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.base import NON_NEGATIVE, UNBOUNDED
from geinfer.stats.metrics.means import Mean

_REPEATS, _FOLDS = 5, 2
_FEWEST_TO_HALVE = 10
_ROUNDING = 1e-13


@estimator_class
class FiveByTwo(CorrectedTEstimator):
    """Five halvings of the data, each used both ways round."""

    def __post_init__(self) -> None:
        if any(each is not None for each in (self.repeats, self.test_size, self.cv)):
            raise InputError(
                "The 5x2cv test fixes its splits; leave out repeats=, test_size= and cv=."
            )
        super().__post_init__()
        if self.alternative != "two-sided":
            raise InputError(
                "The 5x2cv F test is two-sided. For one side, use method='corrected_t'."
            )

    def _plan(self, data: LabelledData) -> Plan:
        if data.n_units < _FEWEST_TO_HALVE:
            raise InputError(
                f"The 5x2cv test needs {_FEWEST_TO_HALVE} rows or groups, or its halves repeat; "
                f"there are {data.n_units}. Use method='corrected_t'."
            )
        return k_fold(self._shuffler(data), _FOLDS, _REPEATS)

    def _advice(self, splits: int, training_share: float) -> Iterable[str]:
        return ()


def compare_on_splits(
    estimator: CorrectedTEstimator,
    learners: Mapping[str, Learner],
    data: LabelledData,
    settings: PairOptions,
) -> Comparison:
    """Fit every learner to one plan, and test each pair."""
    planned, fits = estimator.audited_plan(list(learners.values()), data), {}
    # Learners can differ a thousandfold in cost, so each has its own estimate of the time left.
    for name, learner in learners.items():
        with _naming(name), progress_bar(f"Fitting {name}", 1, estimator.progress):
            fits[name] = estimator.fit_plan(learner, planned, data)[0]
    metric = settled(
        estimator.resolved_metric, {name: each.results.data for name, each in fits.items()}
    )
    resampled = {}
    for name, each in fits.items():
        with _naming(name):
            estimate = estimator.score(each, metric)
        resampled[name] = _Resampled(each.results, score(metric, each.results), estimate)

    def test(a: str, b: str) -> PairedDifference:
        found = _differences(resampled[a], resampled[b])
        if math.isinf(found.bounds[1]) and not metric.opaque:
            once = {name: fits[name].results.each_row_once() for name in (a, b)}
            found = replace(found, steps=unseen_steps(metric, once, estimator))
        if isinstance(estimator, FiveByTwo):
            return _combined_f(found, Level.of(estimator))
        return _corrected_t(found)

    def bias_of(name: str) -> float | None:
        means = [each.by_row() for each in resampled.values()]
        tested = data.labels.take(np.unique(fits[name].results.row))
        design = sample_of(means[0], tested, estimator.seed).design
        return selection_bias(
            [Scored(Sample(mean, design), mean.rows, mean.link is not None) for mean in means],
            list(resampled).index(name),
            higher_is_better=bool(metric.higher_is_better),
            options=estimator,
        )

    return assemble(
        {name: each.estimate for name, each in resampled.items()},
        {pair: test(*pair) for pair in combinations(resampled, 2)},
        estimator,
        settings,
        candidates=len({each.scores.values.tobytes() for each in resampled.values()}),
        interval_at=lambda name, level: (
            replace(estimator, confidence_level=level).score(fits[name], metric).interval
        ),
        bias_of=bias_of,
        notes=(
            f"Each learner was fitted to the same {len(planned.plan.splits):,} training parts of "
            f"about {next(iter(fits.values())).results.typical_n_train:,} rows. With more rows to "
            "train on, their order may differ.",
        ),
    )


@contextmanager
def _naming(learner: str) -> Iterator[None]:
    try:
        yield
    except (FitError, InputError, NotEstimableError) as error:
        raise type(error)(f"For {learner!r}: {error}") from error.__cause__


def named_learners(
    learners: Mapping[Any, LearnerLike] | Sequence[LearnerLike],
) -> dict[str, Learner]:
    """The learners by their keys, or else by their own names."""
    if isinstance(learners, Mapping):
        named = by_name(learners)
    elif isinstance(learners, list | tuple):
        names = (getattr(each, "__name__", type(each).__name__) for each in learners)
        named = dict(zip(numbered(names), learners, strict=True))
    else:
        named = {}
    if len(named) < 2:
        raise InputError("Give two or more learners, as in {'ridge': Ridge(), 'lasso': Lasso()}.")
    return {name: Learner(each) for name, each in named.items()}


@dataclass(frozen=True)
class _Resampled:
    """One learner's results."""

    results: OutOfFold
    scores: RowScores
    estimate: GEEstimate

    def by_row(self) -> Mean:
        """The score as a mean over the rows that were tested, each counting as often as it was."""
        row, link = np.unique(self.results.row, return_inverse=True)[1], self.scores.link
        times = np.bincount(row).astype(np.float64)
        rows = np.bincount(row, self.scores.values) / times
        return Mean.of(rows, times, UNBOUNDED if link is None else NON_NEGATIVE, link)


@dataclass(frozen=True, kw_only=True)
class _SplitDifferences:
    """One learner's score minus another's on each split."""

    point: float
    each: FloatArray
    scale: float
    """The size of the scores themselves, which sets the rounding error."""
    bounds: tuple[float, float]
    test_to_train: float
    units: int
    steps: tuple[float, float] = (0.0, 0.0)
    """For an unbounded metric, how far an unseen unit would move the difference each way."""


@dataclass(frozen=True, kw_only=True)
class _CombinedF(PairedTest):
    """Alpaydin's F, after taking the null off every difference."""

    scatter: float
    """The sum of squares about the mean of all ten."""
    within: float
    """The sum of squares about each repeat's own mean."""

    def tail(self, null: float) -> float:
        squares = self.scatter + _REPEATS * _FOLDS * (self.point - null) ** 2
        return float(fdtrc(_REPEATS * _FOLDS, _REPEATS, squares / (2 * self.within))) / 2

    def p_value(self, null: float, alternative: Alternative) -> float:
        if alternative == "two-sided":
            return 2 * self.tail(null)
        return super().p_value(null, alternative)

    def ends(self, level: Level) -> Ends:
        critical = float(fdtri(_REPEATS * _FOLDS, _REPEATS, 1 - 2 * level.tail))
        reach = math.sqrt(max(2 * self.within * critical - self.scatter, 0) / (_REPEATS * _FOLDS))
        return Ends(self.point - reach, self.point + reach, self.method)


def _corrected_t(found: _SplitDifferences) -> PairedDifference:
    """Nadeau and Bengio's t, whose variance allows for the overlap of the training parts."""
    std_error = corrected_std_error(found.each, found.test_to_train)
    if std_error <= _ROUNDING * found.scale:
        return _without_variation(found)
    test = Studentized(
        point=found.point,
        bounds=found.bounds,
        method="corrected t",
        variance=std_error**2,
        df=max(min(len(found.each), found.units) - 1, 1),
        steps=found.steps,
    )
    return PairedDifference(point=found.point, std_error=std_error, test=test)


def _combined_f(found: _SplitDifferences, level: Level) -> PairedDifference:
    """The 5x2cv F test."""
    by_repeat = found.each.reshape(_REPEATS, _FOLDS)
    within = float(((by_repeat - by_repeat.mean(axis=1, keepdims=True)) ** 2).sum())
    if math.sqrt(within) <= _ROUNDING * found.scale:
        return _corrected_t(found)
    test = _CombinedF(
        point=found.point,
        bounds=found.bounds,
        method="5x2cv F",
        scatter=float(((found.each - found.each.mean()) ** 2).sum()),
        within=within,
    )
    std_error = math.sqrt(within / _REPEATS)
    if test.tail(found.point) > level.tail:
        return PairedDifference(point=found.point, std_error=std_error, test=test)
    note = (
        "No interval or p-value: the repeats disagree so much that the F test rejects every "
        "difference, even the one seen. Use method='corrected_t'."
    )
    return PairedDifference(point=found.point, std_error=std_error, notes=(note,))


def _without_variation(found: _SplitDifferences) -> PairedDifference:
    """Every split shows the same difference, so only the rows that were not seen can move it."""
    span = (found.bounds[1] - found.bounds[0]) / 2
    if math.isfinite(span):
        test = Studentized(
            point=found.point,
            bounds=found.bounds,
            method="score test for unseen disagreements",
            variance=0.0,
            df=None,
            steps=(span / found.units,) * 2,
        )
        return PairedDifference(point=found.point, std_error=0.0, test=test)
    note = "No interval: the difference is the same on every split, so it would have zero width."
    return PairedDifference(
        point=found.point, std_error=0.0, sign_tail=0.5**found.units, notes=(note,)
    )


def _differences(first: _Resampled, second: _Resampled) -> _SplitDifferences:
    a, b, results = first.estimate, second.estimate, first.results
    scale, span = max(abs(a.point), abs(b.point)), a.bounds[1] - a.bounds[0]
    return _SplitDifferences(
        point=0.0 if abs(a.point - b.point) <= _ROUNDING * scale else a.point - b.point,
        each=split_values(first.scores, results) - split_values(second.scores, second.results),
        scale=scale,
        bounds=(-span, span),
        test_to_train=float(results.sizes.mean() / results.n_train.mean()),
        units=min(results.n_units, len(np.unique(results.row))),
    )
