"""Test rows whose embedding, which the user supplies, points the way of a training row's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray
from geinfer.data.frames import find_column
from geinfer.data.vectors import listed
from geinfer.errors import InputError
from geinfer.leakage.checks.base import Check, inexact_finding, skipped
from geinfer.leakage.datasets import Dataset, is_per_set, names_in
from geinfer.leakage.search.matches import Crowding, Matches, crowding, judge, matches_of
from geinfer.leakage.set_pair import SetPair
from geinfer.leakage.table import Pairs
from geinfer.records.audit import COPIES_CHECK, Finding

NAME = "embeddings"

_DEFAULT_COSINE = 0.9
_ALL_PAIRS_BELOW = 20_000_000
_BLOCK = 4_000_000
_BUCKET = 256
_ROUNDS = 24
_ROUNDING = 1e-6


def _run(pair: SetPair, copied: IntArray) -> Finding:
    given, min_cosine = pair.options.embeddings, pair.options.min_cosine
    if given is None:
        return skipped(NAME, "No embeddings were given.")
    train, test = _unit_vectors(pair.train, given), _unit_vectors(pair.test, given)
    if train.shape[1] != test.shape[1]:
        raise InputError(
            f"The embeddings of {pair.train.title} have {train.shape[1]} dimensions and those "
            f"of {pair.test.title} have {test.shape[1]}. Embed both with one model."
        )
    found = _vector_copies(train, test, min_cosine, pair.seed)

    return inexact_finding(
        NAME,
        pair,
        copied,
        {"close_embeddings": found},
        likeness="have nearly the same embedding as",
        evidence={"min_cosine": _DEFAULT_COSINE if min_cosine is None else float(min_cosine)},
    )


def _unit_vectors(dataset: Dataset, given: Any) -> AnyArray:
    cells: Any
    if is_per_set(given):
        cells = dataset.own_array(NAME, given)
    else:
        labels = [find_column(dataset.frame, name, dataset.title) for name in names_in(given)]
        cells = dataset.frame[labels].to_numpy() if len(labels) != 1 else dataset.cells(labels[0])
    advice = f"The embeddings of {dataset.title} must be one vector of numbers for each row."
    try:
        vectors = np.array(list(cells) if cells.ndim == 1 else cells, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{advice} Some are missing, not numeric, or of another length."
        ) from error
    if vectors.ndim != 2 or vectors.shape[1] < 2:
        raise InputError(f"{advice} Their shape is {vectors.shape}.")
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if len(broken := np.flatnonzero(~np.isfinite(lengths))):
        raise InputError(f"{advice} These rows hold NaN or infinity: {listed(broken)}.")
    vectors /= np.where(lengths > 0, lengths, 1)
    return vectors


def _vector_copies(train: AnyArray, test: AnyArray, min_cosine: float | None, seed: int) -> Matches:
    """Test rows whose nearest training row is within `min_cosine`. Vectors have unit length.

    Rows are numbered as in a table, after the training rows. With no threshold given,
    the pairs above the default one are judged against chance.
    """
    threshold = _DEFAULT_COSINE if min_cosine is None else min_cosine
    partners, cosines = np.zeros(len(test), dtype=np.intp), np.full(len(test), -np.inf)
    for rows, references in _buckets(train, test, seed):
        candidates = train[references].T
        step = max(_BLOCK // len(references), 1)
        for block in np.split(rows, range(step, len(rows), step)):
            products = test[block] @ candidates
            nearest = products.argmax(axis=1)
            best = products[np.arange(len(block)), nearest]
            better = best > cosines[block]
            partners[block[better]], cosines[block[better]] = (
                references[nearest[better]],
                best[better],
            )
    rows = np.flatnonzero(cosines >= threshold - _ROUNDING)
    pairs = Pairs(rows, partners[rows])
    if min_cosine is not None:
        return Matches(Pairs(rows + len(train), pairs.partners))
    scores = _closeness(cosines[rows])

    def neighbours(which: IntArray) -> FloatArray:
        closeness = _closeness(test[rows[which]] @ train.T)
        closeness[np.arange(len(which)), pairs.partners[which]] = -np.inf
        return closeness

    def crowds(which: IntArray) -> Crowding:
        return crowding(
            scores[which],
            lambda some: neighbours(which[some]),
            n_references=len(train),
            cost=train.size / 16,
            scales=(1 / train.shape[1], np.inf),
        )

    verdict = judge(np.full(len(rows), -np.inf), crowds, len(test))
    return matches_of(pairs, verdict, lambda found: Pairs(found.rows + len(train), found.partners))


def _closeness(cosines: AnyArray) -> FloatArray:
    """Minus the log of the distance, so that the volume within it falls exponentially."""
    return -np.log(np.clip(1 - cosines.astype(np.float64), _ROUNDING, None) / 2) / 2


def _buckets(train: AnyArray, test: AnyArray, seed: int) -> Iterator[tuple[IntArray, IntArray]]:
    """Test rows with the training rows to compare: the leaves of random projection trees."""
    everything = np.arange(len(test)), np.arange(len(train))
    if len(train) * len(test) <= _ALL_PAIRS_BELOW:
        yield everything
        return
    depth = max(int(np.log2(len(train) / _BUCKET)), 1)
    rng = np.random.default_rng(seed)
    for _ in range(_ROUNDS):
        directions = rng.standard_normal((depth, train.shape[1]), dtype=np.float32)
        of_test, of_train = directions @ test.T, directions @ train.T
        leaves = [everything]
        for level in range(depth):
            parents, leaves = leaves, []
            for rows, references in parents:
                heights = of_train[level, references]
                middle = np.median(heights)
                above, reference_above = of_test[level, rows] > middle, heights > middle
                halves = (
                    (rows[above], references[reference_above]),
                    (rows[~above], references[~reference_above]),
                )
                leaves += [half for half in halves if len(half[0]) and len(half[1])]
        yield from ((rows, references[: 4 * _BUCKET]) for rows, references in leaves)


CHECK = Check(
    NAME,
    _run,
    "test_set",
    applies=lambda pair: pair.options.embeddings is not None,
    defers_to=(COPIES_CHECK, "near_copies", "text", "images"),
)
