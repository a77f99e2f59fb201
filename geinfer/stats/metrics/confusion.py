"""A score of a confusion table as a statistic, in a time that is linear in the classes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray, run_starts
from geinfer.data.observations import Observations, present
from geinfer.stats.metrics.base import weights_of
from geinfer.stats.metrics.means import Formula, FunctionOfMeans, Means, gradient
from geinfer.stats.metrics.statistic import Bias

_MOST_DENSE_CLASSES = 3
_RARE_CLASSES_TO_PAD = 4
_REFINEMENTS = 3
_STEP = 1e-30


class Margins(NamedTuple):
    """For each class, along the last axis: the share of rows right, labelled and predicted so."""

    hit: AnyArray
    labelled: AnyArray
    predicted: AnyArray

    @classmethod
    def of(cls, means: AnyArray) -> "Margins":
        """Split the means of a confusion statistic's columns."""
        k = means.shape[-1] // 3
        return cls(means[..., :k], means[..., k : 2 * k], means[..., 2 * k :])

    @classmethod
    def tally(
        cls, labels: IntArray, predictions: IntArray, weights: FloatArray, k: int
    ) -> "Margins":
        """The margins of rows whose classes are coded below `k`."""
        total = weights.sum()
        return cls(
            np.bincount(labels, weights * (labels == predictions), k) / total,
            np.bincount(labels, weights, k) / total,
            np.bincount(predictions, weights, k) / total,
        )


class Classwise(NamedTuple):
    """A score as a function of a few sums over the classes, so that a row changes two terms.

    Scaling the margins must not change the score.
    """

    terms: Callable[[Margins], list[AnyArray]]
    score: Callable[..., AnyArray] = np.divide
    equal: bool = False
    """Whether it is a mean over the classes whose last term is 1."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ConfusionFormula(Formula):
    """A formula of the margins."""

    classwise: Classwise | None

    def slopes(self, means: FloatArray) -> FloatArray:
        if self.classwise is None:
            return gradient(self.function, means)
        # The chain rule takes a time that is linear in the classes: one step moves them all.
        terms, score, _ = self.classwise
        stepped = means.reshape(3, 1, -1) + 1j * _STEP * np.eye(3)[:, :, None]
        with np.errstate(all="ignore"):
            each = np.array(terms(Margins(*stepped)))
        outer = gradient(lambda sums: score(*sums.T), each[:, 0].real.sum(axis=1))
        return np.asarray(np.einsum("t,tmk->mk", outer, each.imag / _STEP).ravel())


@dataclass(frozen=True, eq=False)
class Confusion(FunctionOfMeans):
    """A score of a confusion table. Its one row key is the cell."""

    formula: ConfusionFormula

    @cached_property
    def bias(self) -> Bias:
        return confusion_bias(self)

    def left_out(self) -> FloatArray | None:
        return self.left_out_of(self.means, self.weight_totals.total)

    def left_out_of(self, means: FloatArray, weight: float) -> FloatArray | None:
        """The score without each of these rows, of a whole with these means and total weight."""
        if (classwise := self.formula.classwise) is None:
            return None
        margins, terms = Margins.of(means), classwise.terms
        # Sorted rows come in a few runs that are alike.
        firsts = np.flatnonzero(run_starts(self.keys()))
        labels, predictions = np.divmod(self.row_keys[0][firsts], len(margins.hit))
        share = self.weights[firsts] / weight
        right = share * (labels == predictions)

        def change(classes: IntArray, *lost: FloatArray | float) -> FloatArray:
            rest = (margin[classes] - part for margin, part in zip(margins, lost, strict=True))
            return np.asarray(terms(Margins(*rest)) - whole[:, classes])

        with np.errstate(all="ignore"):
            whole = np.array(terms(margins))
            sums = whole.sum(axis=1, keepdims=True) + change(labels, right, share, right)
            scores = classwise.score(*(sums + change(predictions, 0, 0, share - right)))
        return scores.repeat(np.diff(firsts, append=self.n))


def confusion_bias(whole: Means) -> Bias:
    """The bias of a score of a confusion table whose rows lie in one part or in many."""
    within = partial(
        _bias_within, whole.means, whole.slopes, whole.weight_totals.total, whole.value()
    )
    biases, rows = zip(*whole.shards.map(within).gather("Variance"), strict=True)
    sizes = np.sum(rows, axis=0)
    return Bias(sum(biases), int((sizes < 2).sum()), max(len(sizes), 1))


def _bias_within(
    means: FloatArray, slopes: FloatArray, weight: float, score: float, rows: Any
) -> tuple[float, IntArray]:
    """What one part adds to the bias, and its rows in each class that is averaged equally."""
    if (left_out := rows.left_out_of(means, weight)) is None:
        return 0.0, np.zeros(0, dtype=np.intp)
    terms, _, equal = rows.formula.classwise
    influence = rows.influence_within(means, slopes, weight)
    with np.errstate(all="ignore"):
        bias = Bias.of(left_out - score, rows.weights / weight, influence)
        averaged = equal & (terms(Margins.of(means))[-1] > 0)
    labels = rows.row_keys[0][rows.weights > 0] // len(averaged)
    return bias.size, np.bincount(labels, minlength=len(averaged))[averaged]


def confusion_statistic(
    data: Observations,
    score_given: Callable[[Margins], Callable[[Margins], AnyArray]],
    bounds: tuple[float, float],
    emphasis: Callable[[Margins], Margins] | None,
    classwise: Classwise | None,
) -> Confusion:
    """A score of the classes that occur. `score_given` builds it from the observed margins.

    `emphasis` says how much a row of each class counts, where a small class's count for more.
    """
    labels, predictions, k = _renumbered(present(data.y_true), present(data.y_pred))
    weights = weights_of(data)
    observed = Margins.tally(labels, predictions, weights, k)
    score = score_given(observed)

    def function(means: AnyArray) -> AnyArray:
        with np.errstate(all="ignore"):
            return score(Margins.of(means))

    columns = _indicators(labels, predictions, k, dense=k <= _MOST_DENSE_CLASSES)
    cells = labels * k + predictions
    # Among independent rows, the pseudo-row already allows for a small class.
    dependent = data.group is not None or data.time is not None
    stress = None
    if emphasis is not None and dependent:
        stress = np.concatenate(emphasis(observed))
        stress = stress / (stress @ np.concatenate(observed) or 1)
    formula = ConfusionFormula(
        function, bounds, _pseudo_rows(observed), stress, classwise=classwise
    )
    return Confusion(formula, columns, weights, (cells,))


def equal_classes(*margins: str) -> Callable[[Margins], Margins]:
    """The emphasis that gives each class of these margins the same share."""

    def emphasis(observed: Margins) -> Margins:
        shares = np.array([each * (name in margins) for name, each in observed._asdict().items()])
        return Margins(*np.divide(1, shares, out=np.zeros(shares.shape), where=shares > 0))

    return emphasis


def _indicators(labels: IntArray, predictions: IntArray, k: int, *, dense: bool) -> Any:
    n = len(labels)
    positions = np.column_stack([labels, k + labels, 2 * k + predictions])
    entries = np.ones((n, 3))
    entries[:, 0] = labels == predictions
    if dense:
        columns = np.zeros((n, 3 * k))
        np.put_along_axis(columns, positions, entries, axis=1)
        return columns
    from scipy.sparse import csr_array

    return csr_array((entries.ravel(), positions.ravel(), np.arange(0, 3 * n + 1, 3)), (n, 3 * k))


def _pseudo_rows(observed: Margins) -> FloatArray:
    """Every cell among the rarest classes, where one row counts most, and the commonest."""
    chosen = {int(observed.labelled.argmax())}
    for margin in (observed.labelled, observed.predicted):
        chosen.update(np.argsort(margin, kind="stable")[:_RARE_CLASSES_TO_PAD].tolist())
    labels, predictions = (grid.ravel() for grid in np.meshgrid(sorted(chosen), sorted(chosen)))
    rows: FloatArray = _indicators(labels, predictions, len(observed.hit), dense=True)
    return rows


def _renumbered(labels: IntArray, predictions: IntArray) -> tuple[IntArray, IntArray, int]:
    """Number the classes by their place in the table, so that renaming them changes no draw."""
    size = int(max(labels.max(), predictions.max())) + 1
    cells, counts = np.unique(labels.astype(np.int64) * size + predictions, return_counts=True)
    rows, columns = np.divmod(cells, size)
    content = (2 * counts + (rows == columns)).astype(np.uint64)
    signature = np.zeros(size, dtype=np.uint64)
    for _ in range(_REFINEMENTS):
        refined = _scrambled(signature)
        np.add.at(refined, rows, _scrambled(signature[columns] + content))
        np.add.at(refined, columns, _scrambled(~signature[rows] + content))
        signature = refined
    occurring = np.union1d(rows, columns)
    number = np.zeros(size, dtype=np.int64)
    number[occurring[np.argsort(signature[occurring], kind="stable")]] = np.arange(len(occurring))
    return number[labels], number[predictions], len(occurring)


def _scrambled(words: AnyArray) -> AnyArray:
    for _ in range(2):
        words = (words ^ (words >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(1)
    return words
