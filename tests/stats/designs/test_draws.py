"""The inlined generator gives the ordinary bootstrap's draws."""

import numpy as np
import pytest
from scipy import stats

from geinfer.stats.designs.draws import BLOCK, UnitDraws
from geinfer.stats.kernels import drawn_counts
from geinfer.stats.splitmix import STEP, few_counts, mixed

SIZES = [7, 1500, BLOCK, 2 * BLOCK + 901]
LEVEL = 1e-4


def counts(n, replicates=range(400), seed=0):
    return UnitDraws(np.array([n]), seed).counts(replicates)


def test_the_generator_is_splitmix64():
    words = mixed(np.uint64(1234567) + STEP * np.arange(1, 3, dtype=np.uint64))
    assert words.tolist() == [6457827717110365317, 3203168211198807973]


@pytest.mark.parametrize("n", SIZES)
def test_every_unit_is_equally_likely_and_counts_are_binomial(n):
    drawn = counts(n)
    assert (drawn.sum(axis=1) == n).all()
    assert LEVEL < stats.chisquare(drawn.sum(axis=0)).pvalue < 1 - LEVEL
    expected = np.diff([0, *stats.binom.cdf(range(4), n, 1 / n), 1]) * drawn.size
    assert stats.chisquare(np.bincount(drawn.clip(max=4).ravel()), expected).pvalue > LEVEL


@pytest.mark.parametrize("n", SIZES[1:])
def test_replicates_and_seeds_are_independent(n):
    drawn = np.vstack([counts(n, range(60), seed) for seed in (0, 1)])
    correlations = np.corrcoef(drawn)[np.triu_indices(120, 1)]
    assert stats.kstest(correlations * np.sqrt(n), "norm").pvalue > LEVEL
    assert np.abs(correlations).max() * np.sqrt(n) < 5.5


def test_blocks_vary_in_their_totals_and_are_independent_of_each_other():
    drawn = counts(2 * BLOCK, range(1000))
    assert drawn[:, :BLOCK].sum(axis=1).var() == pytest.approx(BLOCK / 2, rel=0.15)
    assert abs(np.corrcoef(drawn[:, :BLOCK].ravel(), drawn[:, BLOCK:].ravel())[0, 1]) < 0.003


@pytest.mark.parametrize("n", [1, 2, 7, 1000])
def test_numpy_and_numba_draw_alike(n):
    compiled = drawn_counts(np.uint64(5), 20, np.array([n]), np.full((10, 1), n), 0)
    assert (few_counts(np.uint64(5), range(20, 30), n) == compiled).all()


@pytest.mark.parametrize("columns", [1, 4])
def test_sums_are_those_of_the_counts(columns):
    draws = UnitDraws(np.array([BLOCK + 33, 50]), 0)
    values = np.random.default_rng(0).normal(size=(draws.n_units, columns))
    assert draws.sums(values, range(5)) == pytest.approx(draws.counts(range(5)) @ values)
