"""What every resampling method shares: its settings, and the steps from data to a record."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import field, fields, replace
from functools import cached_property
from numbers import Integral
from typing import (
    Any,
    ClassVar,
    NamedTuple,
)

import numpy as np

from geinfer.data.frames import Column, Columns
from geinfer.data.observations import present
from geinfer.data.outcomes import positive_of_two
from geinfer.data.resampling import LabelledData, bind_features
from geinfer.data.vectors import listed
from geinfer.errors import InputError
from geinfer.estimators.independence import report_leak
from geinfer.estimators.risk import loss_distribution, positive_class
from geinfer.learners.fitting import Folder, before_fitting, out_of_fold
from geinfer.learners.learner import Learner, LearnerLike
from geinfer.learners.methods.keywords import estimator_class
from geinfer.learners.plans import Plan, Shuffler, Splits, plan_from, reusable
from geinfer.learners.results import Fits, OutOfFold
from geinfer.learners.scoring import (
    FEW_GROUPS,
    Finding,
    of_known_kind,
    rarest_class_count,
    scored_by_part,
    share_to_test,
)
from geinfer.notes import in_words
from geinfer.options import (
    Average,
    Bounds,
    Options,
    check_number,
    check_share,
    refuses,
)
from geinfer.records.audit import Audit
from geinfer.records.estimate import GEEstimate
from geinfer.stats.designs.crossed import design_of
from geinfer.stats.intervals.inference import bears_on_recommended
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.registry import MetricLike, resolve_metric
from geinfer.wording import counted

LEARNER_AT_SIZE = (
    "the learner's generalization error: the expected {metric} of a model fitted to "
    "{n_train:,} rows"
)
FINAL_MODEL = "the risk of the model fitted to all {n_train:,} rows: its {metric} on new data"
UNSUPPORTED_ROLES = {
    "weight": "Resampling doesn't support weight=. Fit the model yourself, and pass its "
    "predictions to estimate() with weight=.",
    "strata": "Resampling doesn't support strata=. To keep the classes' shares in every split, "
    "use stratify=True.",
}
_TEST_SET_OPTIONS = ("interval_method", "bootstrap_method", "average_over")
_RARE_CLASS = 10


class AuditedPlan(NamedTuple):
    """A plan that is ready for fitting, and what was learnt in making it."""

    plan: Plan
    audit: Audit
    notes: tuple[str, ...]


@estimator_class
class LearnerEstimator(Options, ABC):
    """A resampling method with its settings. It can be used on any number of learners.

    `estimate` takes four steps: `read`, `audited_plan`, `fit_plan` and `score`. Taken one by one,
    they let learners share a plan, and metrics share the fits.

    A method declares what it accepts in the class variables, and defines `_plan` and `conclude`.
    If it takes splits that it didn't make, `require_splits` says which.
    """

    method: ClassVar[str]
    estimand: ClassVar[str]
    """With places for the metric and n_train."""
    follows_time: ClassVar[bool] = False
    needs_row_scores: ClassVar[bool] = False
    tests_every_row: ClassVar[bool] = False
    is_test_set: ClassVar[bool] = False
    """Whether there is one fixed model, to which every option for a test set applies."""
    scores_test_parts: ClassVar[bool] = True
    """Whether a metric that ranks rows must be defined on every test part."""
    can_be_signed: ClassVar[bool] = True
    """Whether a summary may rest on it."""
    table_columns: ClassVar[tuple[str, ...] | None] = ("split",)
    """What a table of results made elsewhere must have; None if no table will do."""
    table_tags: ClassVar[tuple[str, ...]] = ()
    """Its further columns. Values in the first mark a table as this method's."""

    metric: MetricLike = field(kw_only=False)
    average: Average | None = None
    bounds: Bounds | None = None
    higher_is_better: bool | None = None
    threshold: float | None = None
    stratify: bool | None = None
    cache: Folder | None = None
    check_copies: bool = True
    accept: str | Collection[str] | None = None

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __post_init__(self) -> None:
        _ = self.resolved_metric  # A bad metric is refused at once.
        super().__post_init__()

    def __repr__(self) -> str:
        given = [
            f"{each.name}={value!r}"
            for each in fields(self)
            if each.kw_only and repr(value := getattr(self, each.name)) != repr(each.default)
        ]
        return f"{type(self).__name__}({', '.join([repr(self.resolved_metric.label), *given])})"

    @refuses(**UNSUPPORTED_ROLES)
    def estimate(
        self,
        learner: LearnerLike,
        X: Any,
        y: Column | None = None,
        *,
        y_true: Column | None = None,
        id: Columns | None = None,
        group: Columns | None = None,
        time: Column | None = None,
        positive: Hashable | None = None,
    ) -> GEEstimate:
        """Estimate how well a learner does on new data, by this method.

        Args:
            learner, X, y, y_true, id, group, time, positive: As in `geinfer.estimate_learner`.

        Returns:
            The estimate. Report its `point` with its `interval`.

        Examples:
            >>> import geinfer as gi
            >>> from sklearn.datasets import load_diabetes
            >>> from sklearn.linear_model import LinearRegression
            >>> X, y = load_diabetes(return_X_y=True)
            >>> round(gi.CVEstimator("mae").estimate(LinearRegression(), X, y).point)
            44
        """
        roles = {"y_true": y_true, "id": id, "group": group, "time": time, "positive": positive}
        return self.resample(Learner(learner), self.read(X, y, roles))

    def resample(self, learner: Learner, data: LabelledData) -> GEEstimate:
        """Plan, fit and score, on data that has been read."""
        return self.score(self.fit_plan(learner, self.audited_plan([learner], data), data)[0])

    def read(self, X: Any, y: Column | None, roles: Mapping[str, Any]) -> LabelledData:
        """The data, checked for this metric."""
        data = bind_features(X, y, roles, self.resolved_metric.need, self.missing)
        if (threshold := self.threshold) is None:
            return data
        check_number("threshold", threshold)
        if not 0 <= threshold <= 1:
            raise InputError(
                f"threshold must be a probability, from 0 to 1, since different fits' scores need "
                f"not share a scale; got {threshold:g}. For 5%, give 0.05."
            )
        positive_of_two(data.labels, "threshold=")
        return replace(data, labels=replace(data.labels, threshold=float(threshold)))

    def audited_plan(self, learners: Sequence[Learner], data: LabelledData) -> AuditedPlan:
        """Split the data. Whatever can be refused is refused here, before the first fit."""
        timed = data.labels.time is not None
        self.require_suits(of_known_kind(self.resolved_metric, data.labels), timed=timed)
        self.resolved_metric.averaging(data.labels)
        if (splits := self._given_splits) is None:
            plan = self._plan(data)
        else:
            plan = plan_from(splits, data, self.seed)
            self.require_splits(before_fitting(data, plan))
        if self.resolved_metric.ranks_rows and self.scores_test_parts:
            _require_two_classes(self.resolved_metric, before_fitting(data, plan))
        audit = self._audit(learners, data, plan)
        report_leak(audit, self.on_leak)
        uncached = [
            f"cache= was not used, as it can't tell when the learner changes: {each.beyond_cache}."
            for each in learners
            if self.cache is not None and each.beyond_cache
        ]
        return AuditedPlan(plan, audit, (*_unseen_classes(data, plan), *data.notes, *uncached))

    def fit_plan(
        self, learner: Learner, planned: AuditedPlan, *readings: LabelledData
    ) -> list[Fits]:
        """Fit each split once. The readings are the data as `read` for each kind of metric."""
        results = out_of_fold(learner, readings, planned.plan, self, self.cache)
        return [
            Fits(
                results=own,
                audit=planned.audit,
                rows=data.rows,
                positions=data.positions,
                columns=data.columns,
                notes=planned.notes,
                splits=planned.plan.splits,
                group=data.labels.group,
            )
            for data, own in zip(readings, results, strict=True)
        ]

    def score(
        self, fits: Fits, metric: Metric | None = None, finding: Finding | None = None
    ) -> GEEstimate:
        """The estimate of this method's own metric, or of another with any `finding` of it."""
        results, main = fits.results, self.main_parts(fits.results)
        data = main.data
        metric = (metric or self.resolved_metric).settled(data)
        self.require_suits(metric, timed=data.time is not None)
        inference = (finding or self.conclude(metric, fits))(self)
        name, estimand = self._names
        n_train = results.n if estimand == FINAL_MODEL else main.typical_n_train
        notes = [*fits.notes, *metric.notes(data, inference.point), *inference.notes]
        if not self.is_test_set and data.group is not None and results.n_units <= FEW_GROUPS:
            notes.append(
                f"Few groups: {results.n_units}. The interval can be too narrow if the groups' "
                "losses are skewed. More groups will help; more rows from the same groups won't."
            )
        losses = None
        if per_row := metric.per_row:
            is_score = bool(metric.higher_is_better)
            losses = loss_distribution(per_row.losses(data), data.weight, is_score=is_score)
        inferred: dict[str, Any] = vars(inference) | {"notes": in_words(notes)}
        return GEEstimate(
            **inferred,
            metric=metric.label,
            estimand=estimand.format(metric=metric.name, n_train=n_train),
            n=results.n,
            n_units=results.n_units,
            independence=fits.audit,
            seed=self.seed,
            confidence_level=self.confidence_level,
            alternative=self.alternative,
            bounds=metric.range_on(data),
            higher_is_better=metric.higher_is_better,
            method=name,
            **_design(main),
            n_strata=None if data.strata is None else int(data.strata.max()) + 1,
            average=metric.averaging(data),
            average_over=self.average_over,
            positive=positive_class(data),
            threshold=data.threshold if metric.need.uses_cut_off else None,
            n_train=n_train,
            n_fits=results.n_fits,
            losses=losses,
            secondary_notes=in_words(note for note in notes if not bears_on_recommended(note)),
            rows=fits.rows,
            columns=fits.columns,
        )

    def require_suits(self, metric: Metric, *, timed: bool = False) -> None:
        """Refuse a metric or option that this method can't take, or rows in time order."""
        name = self._names[0]
        if timed and metric.opaque and not self.is_test_set:
            raise InputError(
                f"{metric.name} gives one number for a whole test set, so with time= it needs one "
                "test part. Use method='holdout', without cv= or folds=."
            )
        if self.needs_row_scores and metric.opaque:
            raise InputError(
                f"{metric.name} gives one number for a whole test set, and {name} needs one for "
                "each row. Use method='auto' or 'corrected_t'."
            )
        if timed and not self.follows_time:
            raise InputError(
                f"{name} needs random splits, which would train on the future. With time=, "
                "use method='cv' or 'holdout'."
            )
        for option in () if self.is_test_set else _TEST_SET_OPTIONS:
            if (value := getattr(self, option)) != getattr(Options, option):
                raise InputError(
                    f"{option}={value!r} is for one model on one test set, and doesn't apply to "
                    f"{name}. Leave it out, or use method='holdout'."
                )

    def require_splits(self, results: OutOfFold) -> None:
        """Refuse the caller's own splits, or a table's, if the method's theory doesn't hold."""
        raise InputError(f"{self.method} makes its own splits.")

    @abstractmethod
    def _plan(self, data: LabelledData) -> Plan: ...

    @abstractmethod
    def conclude(self, metric: Metric, fits: Fits) -> Finding:
        """What the fits show of a metric that has been `settled`."""

    def ignores_overlap(self, results: OutOfFold) -> bool:
        """Whether the fits share training rows to an extent that its interval doesn't allow for."""
        return False

    def main_parts(self, results: OutOfFold) -> OutOfFold:
        """The results that the record's training size and losses describe."""
        return results

    @property
    def _names(self) -> tuple[str, str]:
        """The method and the estimand, as the record gives them."""
        return self.method, self.estimand

    @property
    def _given_splits(self) -> Splits | None:
        return None

    @cached_property
    def resolved_metric(self) -> Metric:
        """The metric as an object."""
        return resolve_metric(
            self.metric,
            average=self.average,
            bounds=self.bounds,
            higher_is_better=self.higher_is_better,
        )

    def _audit(self, learners: Sequence[Learner], data: LabelledData, plan: Plan) -> Audit:
        from geinfer.leakage.folds import audit_folds

        return audit_folds(
            data.X,
            plan.splits,
            y_true=data.labels.y_true,
            classes=data.labels.classes is not None,
            group=data.labels.group,
            time=data.labels.time,
            ids=data.ids,
            positions=data.positions,
            carried=[part for learner in learners for part in learner.carried],
            check_copies=self.check_copies,
            accept=self.accept,
            seed=self.seed,
        )

    def _take_splits(self, keyword: str, *, instead_of: Sequence[str]) -> None:
        """Keep the caller's splits for reuse, and refuse the settings that they override."""
        self._refuse_beside_splits(*instead_of, "stratify")
        object.__setattr__(self, keyword, reusable(getattr(self, keyword)))

    def _refuse_beside_splits(self, *keywords: str) -> None:
        if idle := [name for name in keywords if getattr(self, name) is not None]:
            raise InputError(
                f"{idle[0]}= has no effect on splits of your own; give one or the other."
            )

    def _shuffler(self, data: LabelledData, *, stratify: bool = False) -> Shuffler:
        """Stratifying hides the variation due to the classes' shares, so it needs a reason."""
        if self.stratify is not None:
            stratify = self.stratify
        elif data.labels.classes is None:
            stratify = False
        else:
            rare = rarest_class_count(data.labels) < _RARE_CLASS
            stratify = stratify or rare or scored_by_part(self.resolved_metric)
        return Shuffler(data.labels, self.seed, stratify=stratify)

    def _test_share(self, data: LabelledData, usual: float) -> float:
        return share_to_test(self.resolved_metric, data.labels, usual)


def _require_two_classes(metric: Metric, results: OutOfFold) -> None:
    tested, starts = present(results.data.y_true), np.cumsum(results.sizes) - results.sizes
    alike = np.minimum.reduceat(tested, starts) == np.maximum.reduceat(tested, starts)
    if alike.any():
        raise InputError(
            f"{metric.name} needs both classes in every test part, and {alike.sum():,} "
            f"of {len(alike):,} have only one. Such parts would bias it. "
            "Use stratified splits with fewer folds or a larger test_size, or a per-row metric "
            "such as brier."
        )


def _unseen_classes(data: LabelledData, plan: Plan) -> Iterator[str]:
    """Say so where a fit is tested on a class that it could not have learnt."""
    codes, names = present(data.labels.y_true), data.labels.classes
    if names is None:
        if data.labels.given_true is None or data.labels.given_true.dtype.kind not in "biu":
            return
        values, codes = np.unique(data.labels.given_true, return_inverse=True)
        names = tuple(values.tolist())
    totals, unseen = np.bincount(codes), np.zeros(data.n, dtype=np.bool_)
    if data.labels.given_true is not None and (totals == 1).sum() > 1:
        return  # To a function, labels that seldom recur are text or numbers.
    for split in plan.splits:
        trained = np.bincount(codes[split.training_rows(data.n)], minlength=len(totals))
        unseen[split.test] |= trained[codes[split.test]] == 0
    if unseen.any():
        yield (
            f"The splits test classes that training never saw, in {counted(unseen.sum(), 'row')}: "
            f"{listed([names[code] for code in np.unique(codes[unseen])])}. No fit can predict "
            "those. If the rows are sorted by class, use stratified or shuffled splits, such as "
            "StratifiedKFold or the default ones."
        )


def check_test_size(test_size: object) -> None:
    """Refuse anything but None, a share or a positive count."""
    count = test_size is not True and isinstance(test_size, Integral) and int(test_size) >= 1
    if test_size is not None and not count:
        check_share("test_size, unless it is a whole number of rows,", test_size)


def refuse_gap_without_time(gap: int | None, data: LabelledData) -> None:
    """A gap is a number of times."""
    if gap and data.labels.time is None:
        raise InputError("gap= leaves out the last times before a test part, so it needs time=.")


def _design(results: OutOfFold) -> dict[str, Any]:
    """The record's fields that name the design."""
    if results.data.group is None and results.data.time is None:
        return {}
    data = results.each_row_once()
    design = design_of(data.groups, data.time, None)
    return {"design": design.name, "levels": design.levels if len(design.levels) > 1 else ()}
