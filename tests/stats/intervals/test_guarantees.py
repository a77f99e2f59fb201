import numpy as np
import pytest
from scipy import stats

import geinfer as gi

METHODS = ["hoeffding", "empirical_bernstein", "betting", "confidence_sequence"]
VALUES = np.random.default_rng(0).beta(2, 18, 2000)


def bound(values, method, **keywords):
    keywords = {"bounds": (0, 1), "n_resamples": 0} | keywords
    return gi.estimate(value=values, metric="mean", interval_method=method, **keywords).interval


def test_the_closed_forms():
    assert bound(VALUES, "hoeffding").high - VALUES.mean() == pytest.approx(
        np.sqrt(np.log(40) / 4000)
    )
    reach = np.sqrt(2 * VALUES.var(ddof=1) * np.log(80) / 2000) + 7 * np.log(80) / (3 * 1999)
    found = bound(10 * VALUES, "empirical_bernstein", bounds=(0, 10))
    assert 10 * VALUES.mean() - found.low == pytest.approx(10 * reach)


def test_adapting_to_a_small_variance_pays():
    widths = [(found := bound(VALUES, method)).high - found.low for method in METHODS]
    hoeffding, bernstein, betting, sequence = widths
    assert 2 * 1.96 * stats.sem(VALUES) < betting < sequence < bernstein < hoeffding


@pytest.mark.parametrize("method", METHODS)
def test_coverage_is_exact_or_better_on_sorted_counts(method):
    n, rates = 30, np.linspace(0.01, 0.99, 99)
    found = [bound((np.arange(n) < count) * 1.0, method, seed=count) for count in range(n + 1)]
    for rate in rates:
        assert stats.binom.pmf(np.arange(n + 1), n, rate) @ [rate in each for each in found] >= 0.95


def test_the_sequence_survives_continual_looking_and_a_fixed_interval_does_not():
    """The exact chance of ever excluding the truth, by dynamic programming over counts."""
    rate, looks = 0.3, range(10, 121, 10)

    def chance_of_ever_missing(method):
        alive = np.ones(1)
        for n in looks:
            alive = np.convolve(alive, stats.binom.pmf(np.arange(11), 10, rate))
            for order in (range(n + 1), range(n, -1, -1)):
                for count in (count for count in order if alive[count] > 1e-7):
                    if rate in bound((np.arange(n) < count) * 1.0, method):
                        break
                    alive[count] = 0
        return 1 - alive.sum()

    assert (
        chance_of_ever_missing("confidence_sequence") < 0.05 < 0.1 < chance_of_ever_missing("auto")
    )


def test_equally_weighted_groups_count_as_the_units():
    group = np.repeat(np.arange(40), np.tile([20, 80], 20))
    means = np.bincount(group, VALUES) / np.bincount(group)
    found = bound(VALUES, "hoeffding", group=group, average_over="groups")
    assert found.high == pytest.approx(bound(means, "hoeffding").high)


@pytest.mark.parametrize(
    "keywords",
    [
        {"bounds": None},
        {"time": np.arange(2000)},
        {"weight": VALUES},
        {"group": np.arange(2000) // 7},
    ],
)
def test_a_guarantee_is_refused_where_it_would_not_hold(keywords):
    with pytest.raises(gi.InputError, match="needs the mean of a bounded loss"):
        bound(VALUES, "betting", **keywords)
