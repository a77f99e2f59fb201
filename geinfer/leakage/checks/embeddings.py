"""Test rows whose embedding, which the user supplies, points the way of a training row's."""

from typing import Any

import numpy as np

from geinfer.arrays import AnyArray, IntArray
from geinfer.data.frames import find_column
from geinfer.data.vectors import listed
from geinfer.errors import InputError
from geinfer.leakage.checks.base import Check, inexact_finding, skipped
from geinfer.leakage.datasets import Dataset, is_per_set, names_in
from geinfer.leakage.search.vectors import DEFAULT_COSINE, vector_copies
from geinfer.leakage.set_pair import SetPair
from geinfer.records.audit import COPIES_CHECK, Finding

NAME = "embeddings"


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
    found = vector_copies(train, test, min_cosine, pair.seed)

    return inexact_finding(
        NAME,
        pair,
        copied,
        {"close_embeddings": found},
        likeness="have nearly the embedding of",
        evidence={"min_cosine": DEFAULT_COSINE if min_cosine is None else float(min_cosine)},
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


CHECK = Check(
    NAME,
    _run,
    "test_set",
    applies=lambda pair: pair.options.embeddings is not None,
    defers_to=(COPIES_CHECK, "near_copies", "text"),
)
