import numpy as np
import pytest

from geinfer.arrays import by_rows, sort_order


@pytest.mark.parametrize("levels", [1, 2, 5, 1000])
def test_many_keys_sort_as_lexsort_does(levels):
    keys = np.random.default_rng(0).integers(levels, size=(8, 500))
    assert np.array_equal(sort_order(list(keys)), np.lexsort(keys[::-1]))


@pytest.mark.parametrize("shape", [(0, 3), (1, 100_000), (1001, 200)])
def test_blocks_of_rows_give_what_the_whole_would(shape):
    matrix, offsets = np.random.default_rng(0).random(shape), np.arange(shape[0])
    found = by_rows(lambda rows, own: rows.sum(axis=1) + own, np.asfortranarray(matrix), offsets)
    assert np.array_equal(found, matrix.sum(axis=1) + offsets)
