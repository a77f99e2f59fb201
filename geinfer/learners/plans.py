"""Plans: which rows each fit trains on and predicts. Groups are never divided.

A plan is dealt at random, moves forward in time, or comes from the caller's own splitter.
"""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from typing import (
    Any,
    NamedTuple,
    Protocol,
    TypeAlias,
)

import numpy as np

from geinfer.arrays import IntArray
from geinfer.data.observations import Observations, present
from geinfer.data.resampling import LabelledData
from geinfer.errors import InputError
from geinfer.wording import counted

NO_TAG = -1


class Split(NamedTuple):
    """The rows of one fit."""

    test: IntArray
    train: IntArray | None = None
    """None for all the other rows, so that a plan of many fits stays small."""

    def training_rows(self, n: int) -> IntArray:
        """The rows to train on, out of `n`."""
        if self.train is not None:
            return self.train
        others = np.ones(n, dtype=np.bool_)
        others[self.test] = False
        return others.nonzero()[0]

    def n_train(self, n: int) -> int:
        """How many of the `n` rows are trained on."""
        return n - len(self.test) if self.train is None else len(self.train)


@dataclass(frozen=True, eq=False)
class Plan:
    """The fits, and the parts into which their predictions fall when laid end to end."""

    splits: Sequence[Split]
    tags: Mapping[str, IntArray] = field(default_factory=dict)
    """What each part is for, under the column names of the out-of-fold table."""
    part_sizes: IntArray | None = None
    """None where each fit's predictions are one part."""


class Shuffler:
    """Deals the units, which are groups or else rows, at random."""

    def __init__(self, labels: Observations, seed: int, *, stratify: bool = False) -> None:
        self.generator = np.random.default_rng(seed)
        self._group = labels.group
        self.n_units = labels.n if labels.group is None else int(labels.group.max()) + 1
        self.noun = "row" if labels.group is None else "group"
        self._strata = _unit_strata(labels) if stratify else None
        if stratify and self._strata is None:
            raise InputError("stratify=True needs classes, and this metric reads numbers.")

    def shuffled(self, among: IntArray | None = None) -> IntArray:
        """The units in random order, class by class if they are stratified."""
        units: IntArray = self.generator.permutation(self.n_units if among is None else among)
        if self._strata is None:
            return units
        return units[np.argsort(self._strata[units], kind="stable")]

    def folds(self, k: int) -> list[IntArray]:
        """The units in `k` folds."""
        units = self.shuffled()
        return [units[fold::k] for fold in range(k)]

    def divided(self, size: int, among: IntArray | None = None) -> tuple[IntArray, IntArray]:
        """A sample of `size` units, and the rest."""
        units = self.shuffled(among)
        if self._strata is None:
            return units[:size], units[size:]
        # Even steps from a random start give each class its share, and each unit the same chance.
        picked = (np.arange(size) * len(units) + self.generator.integers(len(units))) // size
        return units[picked], np.delete(units, picked)

    def rows(self, units: IntArray) -> IntArray:
        """The rows of these units in ascending order, each as often as its unit is listed."""
        if self._group is None:
            return np.sort(units)
        counts = np.bincount(units, minlength=self.n_units)[self._group]
        return np.repeat(np.arange(len(counts)), counts)

    def require(self, fewest: int, what: str) -> None:
        """Refuse data with too few units for `what`."""
        if self.n_units < fewest:
            raise InputError(
                f"{what} needs at least {counted(fewest, self.noun)}, and the data has "
                f"{self.n_units:,}."
            )


def units_to_test(test_size: float, n_units: int, noun: str = "row") -> int:
    """The units in a test part, from a share or a count."""
    count = max(round(test_size * n_units), 1) if test_size < 1 else int(test_size)
    if count >= n_units:
        raise InputError(
            f"test_size={test_size:g} leaves nothing of the {counted(n_units, noun)} to train on."
        )
    return count


def k_fold(shuffler: Shuffler, folds: int, repeats: int = 1) -> Plan:
    """Cross-validation. The splits of a repeat are consecutive."""
    shuffler.require(folds, f"Cross-validation with {folds} folds")
    return Plan([Split(shuffler.rows(f)) for _ in range(repeats) for f in shuffler.folds(folds)])


def subsamples(shuffler: Shuffler, test_size: float, repeats: int) -> Plan:
    """Independent random divisions into a test part and the rest."""
    size = units_to_test(test_size, shuffler.n_units, shuffler.noun)
    return Plan([Split(shuffler.rows(shuffler.divided(size)[0])) for _ in range(repeats)])


def paired_halves(shuffler: Shuffler, test_size: float, repeats: int, pairs: int) -> Plan:
    """Subsamples of all the data, then of each half of it, `pairs` times over."""
    size = units_to_test(test_size, shuffler.n_units, shuffler.noun)
    half_size = shuffler.n_units // 2
    if size >= half_size:
        raise InputError(
            f"Half of the data is {counted(half_size, shuffler.noun)}, which leaves nothing to "
            f"train on beside a test part of {size:,}. Use a smaller test_size."
        )
    splits = list(subsamples(shuffler, size, repeats).splits)
    tags = [(NO_TAG, NO_TAG)] * repeats
    for pair in range(pairs):
        first, rest = shuffler.divided(half_size)
        for half, units in enumerate((first, shuffler.divided(half_size, rest)[0])):
            for _ in range(repeats):
                splits.append(Split(*map(shuffler.rows, shuffler.divided(size, units))))
                tags.append((pair, half))
    return Plan(splits, dict(zip(("pair", "half"), np.transpose(tags), strict=True)))


def nested_folds(shuffler: Shuffler, folds: int, repeats: int) -> Plan:
    """Nested cross-validation. The fit without folds a and b serves as an inner fit of each."""
    shuffler.require(2 * folds, f"Nested cross-validation with {folds} folds")
    splits: list[Split] = []
    parts: list[tuple[int, int, int, int]] = []
    for repeat in range(repeats):
        rows = [shuffler.rows(fold) for fold in shuffler.folds(folds)]
        splits += map(Split, rows)
        parts += [(repeat, a, NO_TAG, len(rows[a])) for a in range(folds)]
        for a, b in combinations(range(folds), 2):
            splits.append(Split(np.concatenate([rows[a], rows[b]])))
            parts += [(repeat, b, a, len(rows[a])), (repeat, a, b, len(rows[b]))]
    *tags, sizes = np.transpose(parts)
    return Plan(splits, dict(zip(("repeat", "outer_fold", "inner_fold"), tags, strict=True)), sizes)


def bootstrap_samples(shuffler: Shuffler, repeats: int) -> Plan:
    """Units drawn with replacement to train on, and those never drawn to test on."""
    n, splits = shuffler.n_units, list[Split]()
    shuffler.require(2, "The bootstrap")
    while len(splits) < repeats:
        drawn = shuffler.generator.integers(n, size=n)
        if len(left_out := np.flatnonzero(np.bincount(drawn, minlength=n) == 0)):
            splits.append(Split(shuffler.rows(left_out), shuffler.rows(drawn)))
    return Plan(splits)


def growing_subsets(shuffler: Shuffler, test_size: int, sizes: Sequence[int], repeats: int) -> Plan:
    """Subsamples whose test part is predicted by a fit of each size, in units."""
    splits = []
    for _ in range(repeats):
        test, units = shuffler.divided(test_size)
        for size in reversed(sizes):
            units = shuffler.divided(size, units)[0]
            splits.append(Split(shuffler.rows(test), shuffler.rows(units)))
    return Plan(splits, {"size": np.tile(np.arange(len(sizes))[::-1], repeats)})


def _unit_strata(labels: Observations) -> IntArray | None:
    """Each row's class, or the rarest class that each group holds."""
    if labels.classes is None or labels.y_true is None:
        return None
    rarity = np.argsort(np.argsort(np.bincount(labels.y_true), kind="stable"))[labels.y_true]
    if labels.group is None:
        return rarity
    rarest = np.full(int(labels.group.max()) + 1, rarity.max())
    np.minimum.at(rarest, labels.group, rarity)
    return rarest


def last_part(labels: Observations, test_size: float, gap: int = 0) -> Plan:
    """One fit, tested on the latest times."""
    starts = _distinct_starts(labels, 2)
    return _blocks(labels, starts[[-units_to_test(test_size, len(starts), "time")]], gap)


def forward_folds(labels: Observations, folds: int | None, gap: int = 0) -> Plan:
    """The later half of the times in consecutive folds; with None, a fold for each of them.

    Fits on less than half of the past would say little about the final model.
    """
    starts = _distinct_starts(labels, 2 * (folds or 2) - 1)
    later = starts[len(starts) // 2 :]
    firsts = later if folds is None else later[np.arange(folds) * len(later) // folds]
    return _blocks(labels, firsts, gap)


def _starting_times(labels: Observations) -> IntArray:
    """Each row's time, or with groups the time at which its group first appears."""
    time = present(labels.time)
    if labels.group is None:
        return time
    first = np.full(int(labels.group.max()) + 1, time.max())
    np.minimum.at(first, labels.group, time)
    return first[labels.group]


def _distinct_starts(labels: Observations, fewest: int) -> IntArray:
    starts = np.unique(_starting_times(labels))
    if len(starts) >= fewest:
        return starts
    found = counted(len(starts), "distinct time")
    if labels.group is None:
        raise InputError(f"These splits need {fewest} distinct times, and the data has {found}.")
    raise InputError(
        f"The groups first appear at {found}, and testing on new groups at later times needs "
        f"{fewest}. Give only time= to predict these groups' future, or only group= to predict "
        "new groups in the same period."
    )


def _blocks(labels: Observations, firsts: IntArray, gap: int) -> Plan:
    time, start = present(labels.time), _starting_times(labels)
    # A learner that tunes itself on a time series expects its rows in order.
    order = np.argsort(time, kind="stable")
    splits = [
        Split(
            np.flatnonzero((first <= start) & (start < end)),
            order[: np.searchsorted(time, first - gap, sorter=order)],
        )
        for first, end in pairwise([*firsts, time.max() + 1])
    ]
    if not splits[0].n_train(labels.n):
        raise InputError(f"gap={gap} leaves the first fit no earlier rows to train on.")
    return Plan(splits)


class Splitter(Protocol):
    """Anything with scikit-learn's `split`."""

    def split(self, X: Any, y: Any, groups: Any) -> Iterable[tuple[Any, Any]]: ...


Splits: TypeAlias = Splitter | Iterable[tuple[Any, Any]]
"""A splitter, or ``(train, test)`` pairs of row positions."""


def reusable(splits: Splits) -> Splits:
    """The splits in a form that can be gone through again."""
    if isinstance(splits, str) or not (hasattr(splits, "split") or isinstance(splits, Iterable)):
        raise InputError(
            f"cv must be a scikit-learn splitter or (train, test) pairs of rows; got {splits!r}."
        )
    return splits if hasattr(splits, "split") else list(splits)


def uses_groups(splitter: object) -> bool:
    """Whether a splitter reads `groups`. scikit-learn's others warn when given them."""
    return any("Group" in kind.__name__ for kind in type(splitter).__mro__)


def plan_from(splits: Splits, data: LabelledData, seed: int) -> Plan:
    """The caller's own splits, none of which may test on a row that it trains on."""
    if type(splits).__name__ == "TimeSeriesSplit" and data.labels.time is None:
        raise InputError(
            "TimeSeriesSplit treats the rows as a series, and the interval must too. Give time= "
            "as well; time=range(len(X)) will do if the rows are in order."
        )
    if data.rows.dropped and not hasattr(splits, "split"):
        raise InputError("missing='drop' renumbers the rows, so cv= can't be pairs of positions.")
    try:
        pairs = [
            (np.asarray(train), np.asarray(test)) for train, test in _pairs(splits, data, seed)
        ]
    except (TypeError, ValueError) as error:
        raise InputError(f"The splits in cv= can't be made: {error}") from error
    if not pairs:
        raise InputError("cv= gives no splits.")
    return Plan([_checked_split(number, *pair, data.n) for number, pair in enumerate(pairs, 1)])


def times_tested(plan: Plan, n: int) -> IntArray:
    """How many fits predict each row."""
    return np.bincount(np.concatenate([split.test for split in plan.splits]), minlength=n)


def _pairs(splits: Any, data: LabelledData, seed: int) -> Iterable[tuple[Any, Any]]:
    if hasattr(splits, "split"):
        splitter = copy.deepcopy(splits)
        if getattr(splitter, "random_state", 0) is None:
            splitter.random_state = seed % 2**32
        ignores = type(splitter).__module__.startswith("sklearn.") and not uses_groups(splitter)
        splits = splitter.split(data.X, data.y, None if ignores else data.labels.group)
    yield from splits


def _checked_split(number: int, train: IntArray, test: IntArray, n: int) -> Split:
    for name, rows in (("training", train), ("test", test)):
        positions = rows.ndim == 1 and rows.dtype.kind in "iu" and len(rows)
        if not positions or rows.min() < 0 or rows.max() >= n:
            raise InputError(
                f"The {name} part of split {number} must be one or more row positions from 0 to "
                f"{n - 1}."
            )
    if shared := int(np.isin(test, train).sum()):
        raise InputError(f"Split {number} tests on {counted(shared, 'row')} that it trains on.")
    if len(np.unique(test)) < len(test):
        raise InputError(f"Split {number} lists a test row more than once.")
    split = Split(test.astype(np.intp))
    if np.array_equal(split.training_rows(n), train):
        return split
    return Split(split.test, train.astype(np.intp))
