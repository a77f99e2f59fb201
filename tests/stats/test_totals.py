from dataclasses import astuple, dataclass

import numpy as np
import pytest
from scipy.stats import skew

from geinfer.stats.designs.independent import spread_of, stratum_moments
from geinfer.stats.merged import MergedMeans, PartTotals
from geinfer.stats.metrics.means import Mean
from geinfer.stats.totals import InMemory

VALUES = np.random.default_rng(0).beta(1, 4, 101)
WEIGHTS = np.random.default_rng(1).gamma(2, size=101)
CUTS = [[], [50], [1, 2, 90]]


@dataclass
class Pieces:
    pieces: list

    def map(self, function):
        return Pieces([function(piece) for piece in self.pieces])

    def gather(self, label):
        return self.pieces


def cut(cuts):
    return Pieces(np.split(np.arange(len(VALUES)), cuts))


def merged_mean(values, cuts):
    shards = cut(cuts).map(lambda rows: Mean.of(values[rows], WEIGHTS[rows], (0, 1)))
    whole = PartTotals.merged(shards.map(PartTotals.of).gather(""))
    return MergedMeans(whole.formula, shards, whole)


@pytest.mark.parametrize("cuts", CUTS)
def test_a_mean_is_the_same_however_its_rows_are_cut(cuts):
    merged, mean = merged_mean(VALUES, cuts), np.average(VALUES, weights=WEIGHTS)
    assert merged.value() == pytest.approx(mean)
    assert merged.scatter() == pytest.approx(WEIGHTS @ (VALUES - mean) ** 2 / WEIGHTS.sum() ** 2)
    padded = [np.average([*VALUES, end], weights=[*WEIGHTS, 3]) for end in (0, 1)]
    assert [end.value for end in merged.padded(3)] == pytest.approx(padded)


def test_values_are_binary_only_if_every_part_is():
    ones = (VALUES > 0.3) * 1.0
    assert merged_mean(ones, [50]).n_ones() == ones.sum()
    assert not merged_mean(np.append(ones[:-1], 0.5), [50]).binary


def spread(parts):
    return spread_of(stratum_moments(parts), clustered=False, stratified=False)


@pytest.mark.parametrize("cuts", CUTS)
def test_a_spread_is_the_same_however_its_units_are_cut(cuts):
    n = len(VALUES)
    equal = spread(cut(cuts).map(lambda rows: [(VALUES[rows] / n, np.ones(len(rows)))]))
    assert equal.variance == pytest.approx(VALUES.var(ddof=1) / n)
    assert equal.skew == pytest.approx(skew(VALUES) / np.sqrt(n) / 3)
    unequal = spread(cut(cuts).map(lambda rows: [(VALUES[rows], WEIGHTS[rows])]))
    assert astuple(unequal) == pytest.approx(astuple(spread(InMemory([(VALUES, WEIGHTS)]))))
