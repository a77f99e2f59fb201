import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats

from geinfer.stats.intervals.method import Level
from geinfer.stats.intervals.paired import ExactMcNemar, Studentized, Tango


def tango(b, c, n):
    return Tango(point=(b - c) / n, bounds=(-1, 1), method="", disagreement=(b + c) / n, n=n)


def melded(b, c, n):
    return ExactMcNemar(
        point=(b - c) / n, bounds=(-1, 1), method="", first_only=b, second_only=c, n=n
    )


@pytest.mark.parametrize(("b", "c", "n"), [(3, 9, 32), (40, 20, 160), (1, 0, 50), (0, 0, 30)])
def test_tango_is_the_score_test_at_the_constrained_maximum(b, c, n):
    for null in tango(b, c, n).ends(Level(0.025))[:2]:

        def surprise(q, null=null):
            return -stats.multinomial.logpmf([b, c, n - b - c], n, [q + null, q, 1 - 2 * q - null])

        limits = (max(0, -null), (1 - null) / 2)
        q = optimize.minimize_scalar(surprise, bounds=limits, options={"xatol": 1e-12}).x
        score = (b - c - n * null) / math.sqrt(n * (2 * q + null * (1 - null)))
        assert abs(score) == pytest.approx(1.959964, abs=1e-4)


def test_tango_at_zero_is_mcnemar():
    assert tango(3, 9, 32).p_value(0, "two-sided") == pytest.approx(stats.chi2.sf(36 / 12, 1))


def test_the_melded_test_at_zero_is_the_binomial_test():
    assert melded(1, 13, 30).p_value(0, "two-sided") == pytest.approx(stats.binomtest(1, 14).pvalue)


def test_the_melded_ends_match_direct_integration():
    low, high, _ = melded(13, 1, 30).ends(Level(0.025))

    def below(end, share, split):
        return integrate.quad(lambda t: share.pdf(t) * split.cdf((1 + end / t) / 2), 0, 1)[0]

    assert below(low, stats.beta(14, 17), stats.beta(13, 2)) == pytest.approx(0.025, abs=1e-5)
    assert below(high, stats.beta(15, 16), stats.beta(14, 1)) == pytest.approx(0.975, abs=1e-5)


def test_with_no_disagreement_the_melded_ends_are_clopper_pearsons():
    assert melded(0, 0, 40).ends(Level(0.025))[:2] == pytest.approx((-0.0881, 0.0881), abs=1e-4)


@pytest.mark.parametrize("make", [tango, melded])
@given(b=st.integers(0, 12), c=st.integers(0, 12), rest=st.integers(0, 300))
def test_an_end_is_where_the_p_value_reaches_the_level(make, b, c, rest):
    test = make(b, c, max(b + c + rest, 1))
    low, high, _ = test.ends(Level(0.025))
    assert -1 <= low <= test.point <= high <= 1
    assert low < high
    for end in {low, high} - {-1, 1}:
        assert test.p_value(end, "two-sided") == pytest.approx(0.05, abs=1e-8)


@given(
    point=st.floats(-3, 3),
    variance=st.floats(1e-3, 2),
    skew=st.floats(-0.33, 0.33),
    step=st.floats(0, 2),
    df=st.sampled_from([None, 3, 40]),
)
def test_the_studentized_ends_and_p_values_are_one_test(point, variance, skew, step, df):
    steps = (step, step)
    test = Studentized(point=point, method="", variance=variance, skew=skew, steps=steps, df=df)
    for end in test.ends(Level(0.025))[:2]:
        assert test.tail(end) == pytest.approx(0.025, abs=1e-9)
        tails = [test.tail(point + (end - point) * share) for share in np.linspace(0.01, 3, 60)]
        assert (np.diff(tails) <= 1e-12).all()


def test_the_step_leaves_the_test_of_zero_alone():
    test = Studentized(point=0.3, method="", variance=0.01, df=None, steps=(0.2, 0.2))
    assert test.p_value(0, "two-sided") == pytest.approx(2 * stats.norm.sf(3))
