"""A confusion table as a function of means, with classes in an order that ignores their names."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray
from geinfer.data.observations import Observations, present
from geinfer.stats.metrics.base import weights_of
from geinfer.stats.metrics.means import FunctionOfMeans

_MOST_DENSE_CLASSES = 3
_RARE_CLASSES_TO_PAD = 4
_REFINEMENTS = 3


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


def confusion_statistic(
    data: Observations,
    score_given: Callable[[Margins], Callable[[Margins], AnyArray]],
    bounds: tuple[float, float],
    emphasis: Callable[[Margins], Margins] | None = None,
) -> FunctionOfMeans:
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
    return FunctionOfMeans(
        columns, function, weights, bounds, (cells,), _pseudo_rows(observed), stress
    )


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
