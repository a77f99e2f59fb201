"""How much of the label each column gives, in each way that a model could read it.

A measurement may predict very well and be honest. A code has less excuse, and a gap least. So each
reading of a column gets the same score, and is held to a bar of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from geinfer.arrays import AnyArray, BoolArray, FloatArray, IntArray
from geinfer.leakage.features import Feature
from geinfer.leakage.labels import MOST_CLASSES, unexplained

FEWEST_ROWS = 20
MEASUREMENT, CODE, GAPS = 0.97, 0.8, 0.5
"""The scores from which each kind of reading is suspect."""

_ON_TEST = 0.8  # The share of the bar that the test rows, being few, must reach by themselves.
_ENCODED = 0.05  # An encoding that gives less of the label's variance than this is harmless.
_BY_CHANCE = 1e-6
_SAME, _FEWEST_TIES = 1e-5, 4  # Factors this close are equal, even if saved in single precision.


class Reading(NamedTuple):
    """One way to read a column, and how much of the label it gives: 0 is chance and 1 is all."""

    column: str
    how: str
    """Such as "the pattern of missing values in", to stand before the column's name."""
    score: float
    suspect: bool


@dataclass(frozen=True)
class Labels:
    """The labels of some training rows and then some test rows."""

    rows: IntArray
    y: FloatArray
    """Amounts, or classes numbered from 0."""
    n_train: int
    classes: bool
    n_columns: int
    """How many columns are tried against them."""
    written: FloatArray
    """The labels in their own units."""

    @cached_property
    def codes(self) -> IntArray:
        """The classes as integers."""
        return self.y.astype(np.intp)

    @cached_property
    def sizes(self) -> IntArray:
        """The rows of each class."""
        return np.bincount(self.codes)

    @cached_property
    def by_luck(self) -> float:
        """A score that the best of the columns would reach about once in 100, were all noise."""
        z = np.sqrt(2 * np.log(100 * self.n_columns))
        if not self.classes:
            return float(z**2 / len(self.y))
        return float(z * np.sqrt(np.sum(0.25 / self.sizes)) / (len(self.sizes) - 1))

    def score(self, predicted: FloatArray, start: int) -> float:
        """On the rows from `start`: R squared, or balanced accuracy rescaled so chance is 0."""
        if not self.classes:
            return max(1 - unexplained(self.y[start:], predicted, classes=False), 0)
        codes = self.codes[start:]
        sizes, right = np.bincount(codes), np.bincount(codes, codes == predicted)
        recalls = right[sizes > 0] / sizes[sizes > 0]
        return max(float(recalls.sum() - 1) / max(len(recalls) - 1, 1), 0)


def readings(feature: Feature, labels: Labels, measurement: float = MEASUREMENT) -> list[Reading]:
    """Score the column's value, its spelling from either end, and its gaps."""
    values = feature.values[labels.rows]
    gaps = np.isnan(values)
    bar = CODE if _is_code(feature, values, labels) else measurement
    found = [
        Reading(feature.name, how, *_judged(x, labels, bar))
        for how, x in _orders(feature, values, gaps)
    ]
    if gaps.any():
        judged = _judged(gaps.astype(np.float64), _emptiest_class(gaps, labels), GAPS)
        found.insert(0, Reading(feature.name, "the pattern of missing values in", *judged))
    if feature.kind == "number" and not labels.classes and 0 < feature.spread < 1e100:
        score = _by_line(values / feature.spread, labels)
        found.append(Reading(feature.name, "the value of", score, score >= bar))
    return found


def _is_code(feature: Feature, values: FloatArray, labels: Labels) -> bool:
    """Whether the column could be the label under other names, or a name made from the label."""
    if feature.kind == "category":
        return labels.classes or len(np.unique(values)) > len(values) / 2
    if feature.kind != "number" or not labels.classes:
        return False
    return len(np.unique(values[~np.isnan(values)])) <= len(labels.sizes)


def _orders(
    feature: Feature, values: FloatArray, gaps: BoolArray
) -> Iterator[tuple[str, FloatArray]]:
    """The column as numbers that are close where its cells are alike, with gaps far off."""
    far = np.finfo(float).max / 2
    if feature.levels is None or gaps.all():
        yield "the value of", np.nan_to_num(values, nan=far)
        return
    used, inverse = np.unique(values[~gaps].astype(np.intp), return_inverse=True)
    strings = feature.levels.take(used)
    spellings = {"the value of": strings}
    if len(used) > MOST_CLASSES:
        spellings["the ending of"] = pc.utf8_reverse(pc.utf8_slice_codeunits(strings, -64))
    for how, spelt in spellings.items():
        x = np.full(len(values), far)
        x[~gaps] = pc.rank(spelt, tiebreaker="dense").to_numpy()[inverse]
        yield how, x


def _emptiest_class(gaps: BoolArray, labels: Labels) -> Labels:
    """Gaps can mark only one class, so the one whose share is most unusual stands against all."""
    if not labels.classes or len(labels.sizes) <= 2:
        return labels
    unusual = np.abs(np.bincount(labels.codes, gaps) / labels.sizes - gaps.mean())
    chosen = np.argmax(unusual * (labels.sizes >= FEWEST_ROWS))
    return replace(labels, y=(labels.codes == chosen).astype(np.float64))


def _judged(x: FloatArray, labels: Labels, bar: float) -> tuple[float, bool]:
    """The score on the test rows or, if that is high, on all; and whether it reaches the bar."""
    n_train, bar = labels.n_train, max(bar, min(labels.by_luck, MEASUREMENT))
    of_test = _nearest(x, labels, slice(n_train), slice(n_train, None))
    score = labels.score(of_test, n_train)
    if score < _ON_TEST * bar:
        return score, False
    if labels.classes and _separates(x, labels):
        return 1.0, True
    of_train = np.empty(n_train)
    folds = np.arange(n_train) % 5
    for fold in range(5):
        held = np.flatnonzero(folds == fold)
        of_train[held] = _nearest(x, labels, np.flatnonzero(folds != fold), held)
    overall = labels.score(np.concatenate([of_train, of_test]), 0)
    return overall, overall >= bar


def _separates(x: FloatArray, labels: Labels) -> bool:
    """Whether each class has a range of its own, so that a rule errs only in placing the cuts."""
    order = np.argsort(x)
    changes = np.flatnonzero(np.diff(labels.codes[order]))
    return len(changes) < len(labels.sizes) and bool(
        (x[order[changes]] < x[order[changes + 1]]).all()
    )


def _nearest(
    x: FloatArray, labels: Labels, known: slice | IntArray, sought: slice | IntArray
) -> FloatArray:
    """Predict each label from the known rows with the nearest value."""
    values, groups = np.unique(x[known], return_inverse=True)
    if labels.classes:
        n_classes = len(labels.sizes)
        cells, counts = np.unique(groups * n_classes + labels.codes[known], return_counts=True)
        rising = cells[np.argsort(counts / labels.sizes[cells % n_classes], kind="stable")]
        typical = np.empty(len(values))
        typical[rising // n_classes] = rising % n_classes
    else:
        typical = np.bincount(groups, labels.y[known]) / np.bincount(groups)
    return typical[np.searchsorted(values[:-1] / 2 + values[1:] / 2, x[sought])]


def _by_line(x: FloatArray, labels: Labels) -> float:
    """A line is steadier than the nearest value, and reaches beyond the training range."""
    if not np.isfinite(x).all():
        return 0.0
    n_train = labels.n_train
    x, y = x - x[:n_train].mean(), labels.y[:n_train]
    slope = x[:n_train] @ y / max(x[:n_train] @ x[:n_train], 1e-300)
    return labels.score(y.mean() + slope * x[n_train:], n_train)


def encoding(feature: Feature, labels: Labels) -> Reading | None:
    """Whether each value is the mean label of the rows that share it, test rows included.

    An honest column can't know how the test labels stray from a line through its values. In an
    encoding of all rows, the training rows of each value stray just as far the other way.
    `labels` must hold every labelled row.
    """
    if feature.kind != "number" or not 0 < feature.spread < 1e100:
        return None
    x = feature.values[labels.rows] / feature.spread
    known = np.isfinite(x)
    values, groups, sizes = np.unique(x[known], return_inverse=True, return_counts=True)
    if not 3 < len(values) < 0.9 * len(groups):
        return None
    from scipy.special import chdtr

    y, in_test = labels.y[known], np.flatnonzero(known) >= labels.n_train
    n_test = np.bincount(groups, in_test)
    # The last two terms allow for smoothing, which draws small levels towards the overall mean.
    terms = np.column_stack([np.ones(len(values)), values - values.mean()])
    terms = np.column_stack([terms, terms / sizes[:, None]]) if len(values) > 30 else terms
    root = np.sqrt(sizes)
    n_classes = len(labels.sizes) if labels.classes and len(labels.sizes) <= MOST_CLASSES else 0
    for target in [y, *(y == code for code in range(n_classes if n_classes > 2 else 0))]:
        centred = target - target.mean()
        means, total = np.bincount(groups, centred) / sizes, float(centred @ centred)
        line = terms @ np.linalg.lstsq(terms * root[:, None], means * root)[0]
        if not (given := sizes @ line**2) > _ENCODED * total:
            continue
        of_test = (np.bincount(groups, centred * in_test) - n_test * line) ** 2 / sizes
        free = np.count_nonzero(of_test > 1e-12 * total) - terms.shape[1]
        ratio = sizes @ (means - line) ** 2 / of_test.sum() if free > 1 else 1.0
        if ratio < 0.25 and chdtr(free, free * ratio) < _BY_CHANCE:
            return Reading(feature.name, "the target encoding in", float(given / total), True)
    for target in [labels.written[known], *(y == code for code in range(n_classes))]:
        if (share := _shrunk(values * feature.spread, groups, n_test > 0, target)) > _ENCODED:
            return Reading(feature.name, "the smoothed target encoding in", share, True)
    return None


def _shrunk(values: FloatArray, groups: IntArray, tested: BoolArray, y: AnyArray) -> float:
    """The share of the variance that the values give, if they are mean labels smoothed; else 0.

    Small levels of a class label share their values, which hides their sizes. But any smoothing
    draws all levels of one size towards the overall mean by exactly the same factor.
    """
    sizes, centred = np.bincount(groups), y - y.mean()
    means = np.bincount(groups, centred) / sizes
    usable = tested & (sizes > 1) & (means != 0)
    factors = np.sort((values[usable] - y.mean()) / means[usable])
    factors = factors[np.abs(factors - 1) > _SAME]  # An honest column may often equal the label.
    if len(factors) < 2:
        return 0
    ties = np.count_nonzero((np.diff(factors) < _SAME * factors[1:]) & (factors[1:] < 1))
    if ties < max(_FEWEST_TIES, len(factors) / 4):
        return 0
    return float(sizes @ means**2 / (centred @ centred))
