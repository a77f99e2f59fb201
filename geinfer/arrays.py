"""Names for the kinds of array that the layers hand to each other, and basic work on them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.integer[Any]]
BoolArray: TypeAlias = NDArray[np.bool_]
AnyArray: TypeAlias = NDArray[Any]

_CELLS_PER_BLOCK = 1 << 16
_FEW_KEYS = 4


def dot(left: AnyArray, right: AnyArray) -> float:
    """An inner product that, unlike BLAS, doesn't change with the number of threads."""
    return float(np.einsum("i,i->", left, right))


def row_blocks(*arrays: AnyArray) -> Iterator[list[AnyArray]]:
    """The same few rows of each array at a time, laid out alike whatever the arrays' layout."""
    n = len(arrays[0])
    size = max(_CELLS_PER_BLOCK * n // max(arrays[0].size, 1), 1)
    for start in range(0, max(n, 1), size):
        yield [np.ascontiguousarray(array[start : start + size]) for array in arrays]


def by_rows(function: Callable[..., AnyArray], *arrays: AnyArray) -> AnyArray:
    """Apply a function that treats each row on its own, without temporaries of the whole size."""
    results = (function(*block) for block in row_blocks(*arrays))
    first = next(results)
    whole = np.empty((len(arrays[0]), *first.shape[1:]), first.dtype)
    filled = 0
    for result in chain([first], results):
        whole[filled : filled + len(result)] = result
        filled += len(result)
    return whole


def sort_order(keys: Sequence[AnyArray]) -> IntArray:
    """The order of the rows by the first key, then the second, and so on. Full ties fall anyhow."""
    if len(keys) > _FEW_KEYS:
        return np.argsort(rows_before(keys, len(keys[0])), kind="stable")
    if not (varying := [key for key in keys if (key != key[0]).any()]):
        return np.arange(len(keys[0]))
    first, *others = varying
    if not others or (first.dtype.kind == "f" and run_starts([np.sort(first)]).all()):
        return first.argsort()
    # As in lexsort, but the first pass need not be stable, which makes it several times quicker.
    order = varying.pop().argsort()
    for key in reversed(varying):
        order = order[key[order].argsort(kind="stable")]
    return order


def rows_before(keys: Iterable[AnyArray], n: int) -> IntArray:
    """How many rows sort strictly before each. A key is read only for the rows that still tie."""
    before, tied = np.zeros(n, dtype=np.intp), np.arange(n)
    for key in keys:
        own, values = before[tied], key[tied]
        runs = run_starts([own])
        if not (run_starts([values]) & ~runs).any():
            continue
        order, places = np.lexsort((values, own)), np.arange(len(tied))
        tied, starts = tied[order], run_starts([own, values[order]])
        before[tied] += np.maximum.accumulate(places * starts)
        before[tied] -= np.maximum.accumulate(places * runs)
        if not len(tied := tied[~(starts & np.append(starts[1:], True))]):
            break
    return before


def rows_by_code(codes: IntArray, n_codes: int = 0) -> list[IntArray]:
    """For each code from 0, the rows that have it, in order. There are at least `n_codes`."""
    edges = np.cumsum(np.bincount(codes, minlength=n_codes))[:-1]
    return np.split(np.argsort(codes, kind="stable"), edges)


def run_starts(sorted_keys: Sequence[AnyArray]) -> BoolArray:
    """Which of the sorted rows differ from the row before them."""
    starts = np.zeros(len(sorted_keys[0]), dtype=np.bool_)
    starts[:1] = True
    for key in sorted_keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts
