"""Comparing learners by resampling them on the same splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Literal, TypeAlias, Unpack, get_args

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.comparison import split_tests
from geinfer.comparison.assembly import assemble
from geinfer.comparison.entrants import by_name, numbered
from geinfer.comparison.options import PAIR_OPTION_NAMES, PairKeywords, PairOptions
from geinfer.comparison.pairs import Difference
from geinfer.comparison.scored import Scored, settled
from geinfer.comparison.selection import selection_bias
from geinfer.data.sources import Column
from geinfer.errors import FitError, InputError, NotEstimableError
from geinfer.estimators.binding import sample_of
from geinfer.learners.dataset import LEARNER_ROLE_NAMES, Dataset, LearnerRoles
from geinfer.learners.learners import Learner, LearnerLike
from geinfer.learners.methods.base import LearnerSettings, with_data
from geinfer.learners.methods.corrected_t import CORRECTED_T, CorrectedTEstimator
from geinfer.learners.methods.record import record_of
from geinfer.learners.plans import Plan, k_fold
from geinfer.learners.results import OutOfFold
from geinfer.learners.scoring import Scores, of_known_kind, score, split_scores
from geinfer.learners.splitters import Splits
from geinfer.options import check_choice, sort_keywords
from geinfer.records.comparison import Comparison
from geinfer.records.estimate import GEEstimate
from geinfer.stats.intervals.method import Level
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.base import NON_NEGATIVE, UNBOUNDED
from geinfer.stats.metrics.means import Mean, gradient
from geinfer.stats.metrics.registry import MetricLike

LearnerTest: TypeAlias = Literal["auto", "corrected_t", "5x2cv"]

# The 5x2cv test fixes its splits, so the corrected t's advice on them can't be followed.
_ADVICE_ON_SPLITS = "The corrected t is recommended"
_FEWEST_TO_HALVE = 10
_ROUNDING = 1e-13


class LearnerComparisonKeywords(LearnerSettings, LearnerRoles, PairKeywords, total=False):
    """The keywords of `compare_learners` that it shares with other functions."""


def compare_learners(
    learners: Mapping[Any, LearnerLike] | Sequence[LearnerLike],
    X: Any,
    y: Column | None = None,
    *,
    metric: MetricLike,
    method: LearnerTest = "auto",
    repeats: int | None = None,
    test_size: float | None = None,
    cv: int | Splits | None = None,
    **keywords: Unpack[LearnerComparisonKeywords],
) -> Comparison:
    """Compare learning procedures by fitting each on the same splits of the data.

    Args:
        learners: A mapping of names to scikit-learn estimators or fitting functions, or a list.
        X, y, metric: As in `geinfer.estimate_learner`.
        method: ``"corrected_t"`` (the default) compares the learners when trained on 90% of the
            data, with 25 fits each. ``"5x2cv"`` is the F test on half of it, with 10 fits each.
        repeats, test_size, cv: For the corrected t: the number of splits and their test share,
            or a number of folds, or a splitter of your own.
        adjust, margin: As in `geinfer.compare`.
        **keywords: The roles and options of `geinfer.estimate_learner`, such as `group`, `seed`,
            `n_jobs` and `cache`.

    Raises:
        InputError: The data or an option can't be used. Neither test allows for `time`.
        FitError: A learner failed on a split.
    """
    paired, roles, settings = sort_keywords(
        keywords, PAIR_OPTION_NAMES, LEARNER_ROLE_NAMES, LearnerSettings.__annotations__
    )
    check_choice("method", method, get_args(LearnerTest))
    splits: dict[str, Any] = {"repeats": repeats, "test_size": test_size, "cv": cv}
    if method == "5x2cv" and any(value is not None for value in splits.values()):
        raise InputError("The 5x2cv test fixes its splits; leave out repeats=, test_size= and cv=.")
    if method == "5x2cv" and settings.get("alternative", "two-sided") != "two-sided":
        raise InputError("The 5x2cv F test is two-sided. For one side, use method='corrected_t'.")
    if roles.get("time") is not None:
        raise InputError(
            "These tests need random splits, which would train on the future. Fit each learner "
            "on the earlier rows, and pass their predictions of the later ones to compare() with "
            "time=."
        )
    kind = _FiveByTwo if method == "5x2cv" else _SharedSplits
    return kind(metric, **splits, **settings).compare(
        _named(learners), X, y, roles, PairOptions(**paired)
    )


def _named(learners: Mapping[Any, LearnerLike] | Sequence[LearnerLike]) -> dict[str, Learner]:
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
    scores: Scores
    estimate: GEEstimate

    def by_split(self) -> FloatArray:
        """Each split's score on the metric's own scale, to first order where that is a link's."""
        each, link = split_scores(self.scores, self.results), self.scores.link
        mean = float(each.mean())
        if link is None or mean == 0:
            return each
        slope = gradient(lambda means: link(means[..., 0]), np.array([mean]))[0]
        linearised: FloatArray = link(mean) + slope * (each - mean)
        return linearised

    def by_row(self) -> Mean:
        """The score as a mean over the rows that were tested, each counting as often as it was."""
        row, link = np.unique(self.results.row, return_inverse=True)[1], self.scores.link
        times = np.bincount(row).astype(np.float64)
        rows = np.bincount(row, self.scores.values) / times
        return Mean.of(rows, times, UNBOUNDED if link is None else NON_NEGATIVE, link)


class _SharedSplits(CorrectedTEstimator):
    def compare(
        self,
        learners: Mapping[str, Learner],
        X: Any,
        y: Column | None,
        roles: LearnerRoles,
        settings: PairOptions,
    ) -> Comparison:
        data, options = self._dataset(X, y, roles), self._options
        CORRECTED_T.require_suits(of_known_kind(self._metric, data.labels), options, timed=False)
        data, plan, audit = self._audited_plan(list(learners.values()), data)
        fitted = {name: self._fit_named(name, each, data, plan) for name, each in learners.items()}
        metric = settled(self._metric, {name: results.data for name, results in fitted.items()})
        resampled = {}
        for name, results in fitted.items():
            try:
                estimate = with_data(record_of(CORRECTED_T, metric, results, options, audit), data)
            except NotEstimableError as error:
                raise NotEstimableError(f"For {name!r}: {error}") from error
            resampled[name] = _Resampled(results, score(metric, results), self._tidied(estimate))

        def bias_of(name: str) -> float | None:
            means = [each.by_row() for each in resampled.values()]
            tested = data.labels.take(np.unique(fitted[name].row))
            design = sample_of(means[0], tested, options.seed).design
            return selection_bias(
                [Scored(Sample(mean, design), mean.rows, mean.link is not None) for mean in means],
                list(resampled).index(name),
                higher_is_better=bool(metric.higher_is_better),
                options=options,
            )

        return assemble(
            {name: each.estimate for name, each in resampled.items()},
            {
                (a, b): self._test(_differences(resampled[a], resampled[b]))
                for a, b in combinations(resampled, 2)
            },
            options,
            settings,
            candidates=len({each.scores.values.tobytes() for each in resampled.values()}),
            interval_at=lambda name, level: (
                record_of(
                    CORRECTED_T,
                    metric,
                    fitted[name],
                    replace(options, confidence_level=level),
                    audit,
                ).interval
            ),
            bias_of=bias_of,
            notes=(
                f"Each learner was fitted to the same {len(plan.splits):,} training parts of about "
                f"{next(iter(fitted.values())).typical_n_train:,} rows. With more rows to train "
                "on, their order may differ.",
            ),
        )

    def _fit_named(self, name: str, learner: Learner, data: Dataset, plan: Plan) -> OutOfFold:
        try:
            return self._fit(learner, data, plan)
        except (FitError, InputError) as error:
            raise type(error)(f"For {name!r}: {error}") from error.__cause__

    def _test(self, found: split_tests.SplitDifferences) -> Difference:
        return split_tests.corrected_t(found)

    def _tidied(self, estimate: GEEstimate) -> GEEstimate:
        return estimate


class _FiveByTwo(_SharedSplits):
    def _plan(self, data: Dataset) -> Plan:
        if data.n_units < _FEWEST_TO_HALVE:
            raise InputError(
                f"The 5x2cv test needs {_FEWEST_TO_HALVE} rows or groups, or its halves repeat; "
                f"there are {data.n_units}. Use method='corrected_t'."
            )
        return k_fold(self._shuffler(data), split_tests.FOLDS, split_tests.REPEATS)

    def _test(self, found: split_tests.SplitDifferences) -> Difference:
        return split_tests.combined_f(found, Level.of(self._options))

    def _tidied(self, estimate: GEEstimate) -> GEEstimate:
        notes = [note for note in estimate.notes if not note.startswith(_ADVICE_ON_SPLITS)]
        return replace(estimate, notes=tuple(notes))


def _differences(first: _Resampled, second: _Resampled) -> split_tests.SplitDifferences:
    a, b, results = first.estimate, second.estimate, first.results
    scale, span = max(abs(a.point), abs(b.point)), a.bounds[1] - a.bounds[0]
    return split_tests.SplitDifferences(
        point=0.0 if abs(a.point - b.point) <= _ROUNDING * scale else a.point - b.point,
        each=first.by_split() - second.by_split(),
        scale=scale,
        bounds=(-span, span),
        test_to_train=float(results.sizes.mean() / results.n_train.mean()),
        units=min(results.n_units, len(np.unique(results.row))),
    )
