import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.power import TTestPower

import geinfer as gi
from geinfer.planning.sample_size import rows_to_settle


def estimate(values, **keywords):
    return gi.estimate(value=values, metric="mean", n_resamples=0, **keywords)


def errors(count, n):
    return 1.0 * (np.arange(n) < count)


@pytest.mark.parametrize(
    "goal",
    [{"below": 0.01}, {"below": 0.01, "rate": 0}, {"below": 0.01, "errors": 0}, {"above": 0.99}],
)
def test_showing_an_error_below_one_percent_with_none_seen(goal):
    plan = gi.sample_size(**goal)
    assert plan.n == int(plan) == len(range(plan)) == 299


@pytest.mark.parametrize("count", [0, 3])
@pytest.mark.parametrize("alternative", ["less", "two-sided"])
def test_one_row_fewer_does_not_show_it(count, alternative):
    n = gi.sample_size(below=0.01, errors=count, alternative=alternative).n
    enough, short = (estimate(errors(count, m), alternative=alternative) for m in (n, n - 1))
    assert enough.interval.high < 0.01 <= short.interval.high


@pytest.mark.parametrize(("rate", "threshold"), [(0.005, 0.01), (0.1, 0.15), (0.6, 0.7)])
def test_a_threshold_takes_the_fewest_rows_with_the_power(rate, threshold):
    n = np.arange(1, 4000)
    power = stats.binom.cdf(stats.binom.ppf(0.05, n, threshold) - 1, n, rate)
    plan = gi.sample_size(below=threshold, rate=rate, power=0.9)
    assert plan.n == n[np.argmax(power >= 0.9)]
    assert plan.power == pytest.approx(power[plan.n - 1])
    assert gi.sample_size(above=1 - threshold, rate=1 - rate, power=0.9).n == plan.n


def test_a_width():
    n = gi.sample_size(width=0.04, rate=0.1).n
    low, high = stats.binomtest(round(n / 10), n).proportion_ci()
    assert high - low == pytest.approx(0.04, abs=1e-4)
    assert gi.sample_size(half_width=0.02, rate=0.1).n == n
    n, rng = gi.sample_size(half_width=0.1, sd=1).n, np.random.default_rng(0)
    widths = [np.ptp(list(estimate(rng.normal(size=n)).interval)) for _ in range(30)]
    assert np.median(widths) == pytest.approx(0.2, rel=0.02)
    assert "rate of 0.5" in gi.sample_size(width=0.04).notes[0]


def test_a_difference_of_means_matches_the_t_tests_power():
    expected = TTestPower().solve_power(effect_size=0.25, alpha=0.05, power=0.9)
    assert gi.sample_size(difference=0.5, sd=2, power=0.9).n == np.ceil(expected)


def test_a_difference_of_rates_has_its_power_by_enumeration():
    plan = gi.sample_size(difference=0.1, disagreement=0.2)
    b, c = np.mgrid[:70, :40]
    cells = np.stack([b, c, plan.n - b - c], axis=-1)
    chances = stats.multinomial.pmf(cells, plan.n, [0.15, 0.05, 0.8])
    assert plan.power == pytest.approx(chances[b - c > 1.959964 * np.sqrt(b + c)].sum())
    assert 0.8 <= plan.power < 0.81


@pytest.mark.parametrize("assumed", [{"sd": 2}, {"disagreement": 0.1}, {"rate": 0.9}])
def test_the_smallest_difference_is_the_inverse(assumed):
    smallest = gi.sample_size(n=1000, **assumed)
    assert smallest.power == pytest.approx(0.8)
    again = gi.sample_size(difference=smallest.difference, **assumed)
    assert again.n == pytest.approx(1000, abs=3)


def test_groups_multiply_the_rows_by_the_design_effect():
    alone = gi.sample_size(width=0.02, rate=0.1)
    grouped = gi.sample_size(width=0.02, rate=0.1, group_size=11, icc=0.2)
    assert grouped.design_effect == 3
    assert grouped.n == 11 * grouped.n_groups
    # The pseudo-group costs a little more than the design effect.
    assert 3 * alone.n < grouped.n < 3.3 * alone.n
    assert gi.sample_size(below=0.01, group_size=5, icc=0.1).n_groups == 299


def test_a_pilot_gives_its_rate_spread_and_design():
    rate = stats.beta.isf(0.4, 21, 180)
    assumed = gi.sample_size(below=0.15, rate=rate).n
    assert gi.sample_size(below=0.15, pilot=estimate(errors(20, 200))).n == assumed
    copied = estimate(np.repeat(errors(20, 200), 4), group=np.repeat(np.arange(200), 4))
    plan = gi.sample_size(below=0.15, pilot=copied)
    group, counts = np.arange(plan.n) // 4, np.arange(75)
    bounds = [estimate(1 * (group < k), group=group, alternative="less") for k in counts]
    exact = stats.binom.pmf(counts, plan.n_groups, rate) @ [b.interval.high < 0.15 for b in bounds]
    assert exact == pytest.approx(plan.power, abs=0.015)
    assert exact == pytest.approx(0.8, abs=0.03)


def test_a_small_pilot_plans_for_an_upper_bound_on_its_variance():
    values = np.linspace(-2, 2, 21)
    pilot = gi.compare({"a": values, "b": 0 * values}, metric="mean", independent=True)
    sd = values.std(ddof=1) * np.sqrt(10 / stats.chi2.ppf(0.2, 10))
    expected = np.ceil(TTestPower().solve_power(effect_size=0.2 / sd, alpha=0.05, power=0.8))
    assert gi.sample_size(difference=0.2, pilot=pilot).n == expected


@pytest.mark.parametrize("limit", [0.2, 1.0])
def test_a_pilots_mean_moves_to_its_bound_but_at_most_halfway_to_the_limit(limit):
    values = stats.norm.ppf((np.arange(41) + 0.5) / 41)
    plan = gi.sample_size(below=limit, pilot=estimate(values, independent=True))
    bound = stats.norm.ppf(0.8) * stats.sem(values) * np.sqrt(20 / stats.chi2.ppf(0.2, 20))
    assert float(plan.assumed.split()[3].rstrip(",")) == pytest.approx(
        min(bound, limit / 2), rel=1e-3
    )


def test_a_recall_pilot_counts_the_negative_rows_too():
    y = errors(100, 1000)
    pilot = gi.estimate(y_true=y, y_pred=errors(90, 1000), metric="recall", n_resamples=0)
    positives = gi.sample_size(above=0.85, pilot=estimate(errors(90, 100))).n
    assert gi.sample_size(above=0.85, pilot=pilot).n == 10 * positives


def test_a_pilot_comparison_gives_the_disagreement():
    pilot = gi.compare({"a": errors(12, 200), "b": errors(8, 200)[::-1]}, metric="mean")
    expected = gi.sample_size(difference=0.02, disagreement=stats.beta.isf(0.2, 21, 180)).n
    assert gi.sample_size(difference=0.02, pilot=pilot).n == expected
    assert gi.sample_size(difference=-0.02, pilot=pilot.pair("b", "a")).n == expected


def test_rows_to_settle_looks_to_the_side_of_the_point():
    pilot = estimate(errors(6, 200))
    assert rows_to_settle(pilot, 0.04) == gi.sample_size(below=0.04, rate=0.03).n
    assert rows_to_settle(pilot, 0.02) == gi.sample_size(above=0.02, rate=0.03).n
    assert rows_to_settle(pilot, 0.03) is None


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({}, "one goal"),
        ({"width": 0.1, "below": 0.1}, "width and below"),
        ({"below": 0.01, "rate": 0.02}, "truly 0.02"),
        ({"below": 5}, "between 0 and 1"),
        ({"below": 0.1, "rate": 5}, "from 0 to 1"),
        ({"below": 0.1, "sd": 1}, "mean="),
        ({"below": 0.1, "alternative": "greater"}, "contradicts"),
        ({"width": 2, "rate": 0.1}, "below 1"),
        ({"width": 0}, "above 0"),
        ({"width": 1e-9}, "more than"),
        ({"width": 0.1, "icc": 0.1}, "group_size"),
        ({"width": 0.1, "pilot": [1, 0]}, "pilot must be"),
        ({"difference": 0.1}, "disagreement="),
        ({"difference": 0.2, "disagreement": 0.1}, "can't differ"),
        ({"n": 10, "disagreement": 0.01}, "can't detect any"),
        ({"below": 0.1, "power": 80}, "power"),
    ],
)
def test_plans_that_make_no_sense_are_refused(keywords, complaint):
    with pytest.raises(gi.InputError, match=complaint):
        gi.sample_size(**keywords)


def test_a_plan_allows_for_a_small_pilots_lopsided_interval():
    def auc(n, seed, **options):
        y = np.arange(n) % 8 == 0
        scores = np.random.default_rng(seed).normal(size=n) + 2 * y
        return gi.estimate(y_true=y, y_score=scores, metric="auc", n_resamples=0, **options)

    pilots = [auc(80, seed) for seed in range(200)]
    typical = [pilot for pilot in pilots if abs(pilot.point - stats.norm.cdf(2**0.5)) < 0.005]

    def power(plans):
        n = int(np.median([plan.n for plan in plans]))
        return np.mean([auc(n, s, alternative="greater").interval.low > 0.8 for s in range(300)])

    symmetric = [gi.sample_size(above=0.8, mean=p.point, sd=p.std_error * 80**0.5) for p in typical]
    assert power(symmetric) < 0.5 < 0.7 < power(gi.sample_size(above=0.8, pilot=p) for p in typical)


def test_a_plan_for_rare_errors_in_groups_reaches_its_power():
    plan, rng = (
        gi.sample_size(below=0.01, rate=0.001, group_size=10, icc=0.05),
        np.random.default_rng(0),
    )
    group = np.arange(plan.n) // 10

    def shown():
        rates = rng.beta(0.001 * 19, 0.999 * 19, plan.n_groups)
        wrong = 1 * (rng.random(plan.n) < rates[group])
        return estimate(wrong, group=group, alternative="less").interval.high < 0.01

    assert np.mean([shown() for _ in range(400)]) == pytest.approx(plan.power, abs=0.05)


def test_a_width_has_no_power():
    with pytest.raises(gi.InputError, match="expected width"):
        gi.sample_size(width=0.04, rate=0.1, power=0.99)


def test_a_grouped_plan_reaches_its_width():
    plan = gi.sample_size(width=0.04, rate=0.03, group_size=20, icc=0.3)
    rng, group = np.random.default_rng(0), np.arange(plan.n) // 20

    def width():
        rates = rng.beta(0.03 * 7 / 3, 0.97 * 7 / 3, plan.n_groups)
        low, high = estimate(1 * (rng.random(plan.n) < rates[group]), group=group).interval
        return high - low

    assert np.median([width() for _ in range(300)]) == pytest.approx(0.04, rel=0.05)


@pytest.mark.parametrize("size", [1.4, 1.5, 3.5])
def test_groups_of_any_mean_size_need_more_rows_than_none(size):
    goal = {"below": 0.05, "rate": 0.03}
    assert 1 < gi.sample_size(**goal, group_size=size, icc=0.1).n / gi.sample_size(**goal).n < size


def test_grouped_plans_hold_when_no_row_goes_wrong():
    groups = {"group_size": 20, "icc": 0.05}

    def faultless(plan, **options):
        return estimate(np.zeros(plan.n), group=np.arange(plan.n) // 20, **options).interval.high

    assert faultless(gi.sample_size(width=0.04, rate=0, **groups)) == pytest.approx(0.04, abs=5e-4)
    assert faultless(gi.sample_size(below=0.01, errors=1, **groups), alternative="less") < 0.01
