"""What the learner estimators share: their settings, and the path from data to record."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, TypedDict, Unpack

import numpy as np

from geinfer.data.observations import present
from geinfer.data.sources import Column
from geinfer.data.vectors import listed
from geinfer.errors import InputError
from geinfer.estimators.independence import report_leak
from geinfer.learners.dataset import Dataset, LearnerRoles, dataset_of
from geinfer.learners.fitting import Folder, out_of_fold
from geinfer.learners.learners import Learner, LearnerLike
from geinfer.learners.methods.record import Method, record_of
from geinfer.learners.plans import Plan, Shuffler
from geinfer.learners.results import OutOfFold
from geinfer.learners.scoring import (
    least_test_share,
    of_known_kind,
    rarest_class_count,
    scored_by_part,
)
from geinfer.learners.straddling import audit_plan
from geinfer.options import OPTION_NAMES, CommonOptions, Options, check_share, sort_keywords
from geinfer.records.audit import Audit
from geinfer.records.estimate import GEEstimate
from geinfer.stats.metrics.registry import (
    METRIC_OPTION_NAMES,
    MetricLike,
    MetricOptions,
    resolve_metric,
)
from geinfer.stats.metrics.scores import RankMetric
from geinfer.wording import counted

_RARE_CLASS = 10
_LARGEST_TEST_SHARE = 1 / 3


class FittingOptions(TypedDict, total=False):
    """The keywords that say how to split and fit."""

    stratify: bool | None
    cache: Folder | None
    check_copies: bool


class LearnerSettings(CommonOptions, MetricOptions, FittingOptions, total=False):
    """The keywords that every learner estimator takes."""


class Resampler(ABC):
    """A metric with the settings for resampling a learner."""

    def __init__(self, metric: MetricLike, own: dict[str, Any], settings: LearnerSettings) -> None:
        groups = (METRIC_OPTION_NAMES, OPTION_NAMES, FittingOptions.__annotations__, own)
        described, options, fitting, _ = sort_keywords(settings, *groups)
        self._metric = resolve_metric(metric, **described)
        self._options = Options(**options)
        self._stratify: bool | None = fitting.get("stratify")
        self._cache: Folder | None = fitting.get("cache")
        self._check_copies: bool = fitting.get("check_copies", True)
        self._given = {k: v for k, v in (own | options | fitting).items() if v is not None}

    def __repr__(self) -> str:
        given = [f"{name}={value!r}" for name, value in self._given.items()]
        return f"{type(self).__name__}({', '.join([repr(self._metric.label), *given])})"

    @abstractmethod
    def _plan(self, data: Dataset) -> Plan: ...

    def _dataset(self, X: Any, y: Column | None, roles: LearnerRoles) -> Dataset:
        return dataset_of(X, y, roles, need=self._metric.need, missing=self._options.missing)

    def _audited_plan(
        self, learners: Sequence[Learner], data: Dataset
    ) -> tuple[Dataset, Plan, Audit]:
        """Whatever can be refused is refused here, before the first fit. The data gains notes."""
        self._metric.averaging(data.labels)
        plan = self._plan(data)
        if isinstance(self._metric, RankMetric):
            self._require_two_classes(data, plan)
        carried = [part for learner in learners for part in learner.carried]
        audit = audit_plan(
            data, plan, carried, check_copies=self._check_copies, seed=self._options.seed
        )
        report_leak(audit, self._options.on_leak)
        uncached = [
            f"cache= was not used for a learner whose changes it couldn't see: {each.beyond_cache}."
            for each in learners
            if self._cache is not None and each.beyond_cache
        ]
        notes = (*_unseen_classes(data, plan), *data.notes, *uncached)
        return replace(data, notes=notes), plan, audit

    def _fit(self, learner: Learner, data: Dataset, plan: Plan) -> OutOfFold:
        return out_of_fold(learner, data, plan, self._metric.need, self._options, self._cache)

    def _shuffler(self, data: Dataset, *, stratify: bool = False) -> Shuffler:
        """Stratifying hides the variation due to the classes' shares, so it needs a reason."""
        if self._stratify is not None:
            stratify = self._stratify
        elif data.labels.classes is None:
            stratify = False
        else:
            rare = rarest_class_count(data.labels) < _RARE_CLASS
            stratify = stratify or rare or scored_by_part(self._metric)
        return Shuffler(data.labels, self._options.seed, stratify=stratify)

    def _test_share(self, data: Dataset, usual: float) -> float:
        """The usual share, or more where the metric needs larger test parts."""
        least = least_test_share(of_known_kind(self._metric, data.labels), data.labels)
        return min(max(usual, least), _LARGEST_TEST_SHARE)

    def _require_two_classes(self, data: Dataset, plan: Plan) -> None:
        tested = present(data.labels.y_true)[np.concatenate([s.test for s in plan.splits])]
        sizes = [len(s.test) for s in plan.splits] if plan.part_sizes is None else plan.part_sizes
        starts = np.cumsum(sizes) - sizes
        alike = np.minimum.reduceat(tested, starts) == np.maximum.reduceat(tested, starts)
        if alike.any():
            raise InputError(
                f"{self._metric.name} needs both classes in every test part, and {alike.sum():,} "
                f"of {len(alike):,} have only one. Pooling different fits' scores would bias it. "
                "Use stratified splits with larger test parts (fewer folds, or "
                "method='corrected_t'), or a per-row metric such as brier."
            )


class LearnerEstimator(Resampler):
    """Estimates how well a learner generalizes. It can be used on any number of learners."""

    _method: Method

    def estimate(
        self, learner: LearnerLike, X: Any, y: Column | None = None, **roles: Unpack[LearnerRoles]
    ) -> GEEstimate:
        """Resample the learner. The arguments are those of `geinfer.estimate_learner`."""
        return self._estimate(Learner(learner), self._dataset(X, y, roles))

    def _estimate(self, learner: Learner, data: Dataset) -> GEEstimate:
        metric = of_known_kind(self._metric, data.labels)
        self._method.require_suits(metric, self._options, timed=data.labels.time is not None)
        data, plan, audit = self._audited_plan([learner], data)
        return with_data(self._record(learner, data, plan, audit), data)

    def _record(self, learner: Learner, data: Dataset, plan: Plan, audit: Audit) -> GEEstimate:
        results = self._fit(learner, data, plan)
        return record_of(self._method, self._metric, results, self._options, audit)


def _unseen_classes(data: Dataset, plan: Plan) -> Iterator[str]:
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


def with_data(record: GEEstimate, data: Dataset) -> GEEstimate:
    """The record with what was decided in reading the data."""
    return replace(record, rows=data.rows, columns=data.columns, notes=(*data.notes, *record.notes))


def check_test_size(test_size: object) -> None:
    """Refuse anything but None, a share or a positive count."""
    count = test_size is not True and isinstance(test_size, Integral) and int(test_size) >= 1
    if test_size is not None and not count:
        check_share("test_size, unless it is a whole number of rows,", test_size)


def refuse_beside_splitter(**given: object) -> None:
    """Refuse the settings that a splitter of the caller's own would override."""
    if idle := [name for name, value in given.items() if value is not None]:
        raise InputError(f"{idle[0]}= has no effect on splits of your own; give one or the other.")


def refuse_gap_without_time(gap: int | None, data: Dataset) -> None:
    """A gap is a number of times."""
    if gap and data.labels.time is None:
        raise InputError("gap= leaves out the last times before a test part, so it needs time=.")
