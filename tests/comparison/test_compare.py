"""The numbers: each kind of metric and design against an independent answer."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn import metrics
from statsmodels.stats.multitest import multipletests

import geinfer as gi
from geinfer.comparison.fixed import tested_difference as difference_alone
from geinfer.data.observations import Observations
from geinfer.data.outcomes import OUTCOMES
from geinfer.options import Options
from geinfer.stats.metrics.registry import METRICS, resolve_metric


def scores(**keywords):
    models = {name: keywords.pop(name) for name in "abc" if name in keywords}
    return gi.compare(models, **{"metric": "mean", "n_resamples": 0} | keywords)


def counts(first_only, second_only, n):
    a, b = np.zeros((2, n))
    a[:first_only], b[first_only : first_only + second_only] = 1, 1
    return {"a": a, "b": b}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_paired_auc_test_matches_proc(oracle):
    expected = pd.read_csv(oracle / "auc_expected.csv", index_col="quantity").loc["a-b"]
    pair = gi.compare(oracle / "auc.csv", metric="auc", n_resamples=0).pair("a", "b")
    assert (pair.point, pair.std_error, pair.p_value) == pytest.approx(tuple(expected), rel=1e-9)
    assert pair.interval.low == pytest.approx(pair.point - 1.959964 * pair.std_error)


def test_the_published_alpacaeval_scores(real_data):
    result = gi.compare(real_data / "alpacaeval2_win_prob.csv", metric="mean", n_resamples=0)
    points = [100 * each.point for each in result.estimates.values()]
    assert points == pytest.approx([76.920, 70.497, 64.641, 9.227, 2.762], abs=5e-4)
    pair = result.pair(*list(result.estimates)[1:3])
    assert (100 * pair.point, 100 * pair.std_error) == pytest.approx((5.856, 1.392), abs=5e-4)


def test_models_that_agree_on_every_row_tie_with_an_interval_of_some_width():
    y = np.arange(30) % 2
    predicted = np.where(np.arange(30) < 6, 1 - y, y)
    result = gi.compare({"old": predicted, "new": predicted.copy()}, y, metric="error")
    pair = result.pair("new", "old")
    assert (pair.point, pair.p_value, pair.p_adjusted) == (0, 1, 1)
    reach = 1.959964**2 / (30 + 1.959964**2)
    assert (pair.interval.low, pair.interval.high) == pytest.approx((-reach, reach))
    assert result.ranks == {"old": (1, 2), "new": (1, 2)}
    assert (result.best.candidates, result.best.point) == (1, 0.2)
    assert result.best.interval == result.best.naive_interval


def predictions_for(metric, rng, n=120):
    y = np.arange(n) % 2
    if METRICS[metric].need.name == "numbers":
        return y + 1.0, [y + 1 + rng.random(n) * size for size in (0.5, 0.9)]
    chances = [np.clip(0.3 + 0.4 * y + rng.normal(0, s, n), 0.01, 0.99) for s in (0.2, 0.3)]
    return y, [1 * (p > 0.5) for p in chances] if METRICS[
        metric
    ].need.name == "classes" else chances


DESIGNS = {
    "iid": {},
    "groups": {"group": np.arange(120) // 3},
    "time": {"time": np.arange(120)},
    "weights": {"weight": 1.0 + np.arange(120) % 3},
    "macro": {"strata": np.arange(120) // 50, "average_over": "strata"},
}


# Those that need a parameter, text, follow-up or samples are compared in their own tests.
OF_PREDICTIONS = [
    name
    for name, metric in METRICS.items()
    if metric.need in OUTCOMES and name not in ("cost", "recall_at_specificity", "top_k_accuracy")
]


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("metric", OF_PREDICTIONS)
def test_every_metric_under_every_design(metric, design, rng):
    y, (a, b) = predictions_for(metric, rng)
    labels = None if metric == "mean" else y
    keywords = {"metric": metric, "n_resamples": 30, **DESIGNS[design]}
    keywords |= {"higher_is_better": True} if metric == "mean" else {}
    result = gi.compare({"a": a, "b": b, "a again": a}, labels, **keywords)

    assert result.estimates["b"] == gi.estimate(b, labels, **keywords)
    pair, same = result.pair("a", "b"), result.pair("a", "a again")
    assert pair.point == pytest.approx(result.estimates["a"].point - result.estimates["b"].point)
    assert pair.point in pair.interval
    assert (0 in pair.interval) == (pair.p_value >= 0.05)
    assert (same.point, same.p_value) == (0, 1)
    if np.isfinite(result.estimates["a"].bounds).all():
        assert same.interval.low < 0 < same.interval.high
    if result.higher_is_better is not None:
        assert result.best.point in result.best.interval
        assert result.best.candidates == 2


def test_a_symmetric_difference_gets_the_paired_t_test(rng):
    noise = rng.normal(size=15)
    b = rng.normal(size=30)
    a = b + 0.3 + np.r_[noise, -noise]
    expected, pair = stats.ttest_rel(a, b), scores(a=a, b=b).pair("a", "b")
    assert pair.p_value == pytest.approx(expected.pvalue)
    low, high = expected.confidence_interval()
    assert low - 0.05 < pair.interval.low < low < 0 < high < pair.interval.high < high + 0.2


def test_a_common_offset_changes_nothing(rng):
    a, b = rng.normal(size=(2, 200))
    near, far = (scores(a=a + shift, b=b + shift).pair("a", "b") for shift in (0, 1e9))
    assert (far.std_error, far.p_value) == pytest.approx((near.std_error, near.p_value), rel=1e-4)


def test_groups_give_the_clustered_standard_error(rng):
    group = rng.integers(25, size=300)
    a, b = rng.normal(size=(2, 25))[:, group] + rng.normal(size=(2, 300))
    fit = sm.OLS(a - b, np.ones(300)).fit(cov_type="cluster", cov_kwds={"groups": group})
    assert scores(a=a, b=b, group=group).pair("a", "b").std_error == pytest.approx(fit.bse[0])


def test_copies_within_a_group_add_no_evidence():
    once = counts(7, 2, 40)
    copied = {name: np.repeat(rows, 20) for name, rows in once.items()}
    assert scores(**copied).pair("a", "b").p_value < 1e-6
    grouped = scores(**copied, group=np.repeat(np.arange(40), 20)).pair("a", "b")
    assert grouped.p_value == pytest.approx(scores(**once).pair("a", "b").p_value, abs=0.02)


def test_a_single_group_gives_a_difference_and_no_test():
    result = scores(**counts(7, 2, 40), group=np.zeros(40), higher_is_better=True)
    pair = result.pair("a", "b")
    assert (pair.point, pair.interval, pair.p_value) == (pytest.approx(0.125), None, None)
    assert "single group" in pair.notes[0]
    assert result.ranks["a"] == (1, 2)


def test_recall_is_compared_on_the_positive_rows_alone():
    y = np.r_[np.ones(40), np.zeros(60)]
    models = {name: np.r_[rows, np.ones(60)] for name, rows in counts(9, 3, 40).items()}
    pair = gi.compare(models, y, metric="recall", n_resamples=0).pair("a", "b")
    assert pair.interval == scores(**counts(9, 3, 40)).pair("a", "b").interval


def test_exact_mcnemar():
    pair = scores(**counts(5, 0, 50), exact=True).pair("a", "b")
    assert pair.p_value == pytest.approx(2 * 0.5**5)
    assert 0 in pair.interval
    for keywords in ({"group": np.arange(50) // 2}, {"a": np.arange(50.0)}):
        with pytest.raises(gi.InputError, match="McNemar"):
            scores(**counts(5, 0, 50) | keywords, exact=True)


def test_a_constant_difference_has_a_sign_test_and_no_interval():
    pair = scores(a=np.arange(8) + 0.5, b=np.arange(8.0)).pair("a", "b")
    assert (pair.interval, pair.p_value) == (None, 2 * 0.5**8)


def test_values_are_binary_only_if_every_models_are():
    result = scores(a=[0, 1, 1, 0], b=[0.5, 1, 3, 0])
    assert result.estimates["a"].bounds == result.estimates["b"].bounds == (-np.inf, np.inf)


def test_a_set_function_gets_the_error_of_the_built_in(rng):
    y, (a, b) = predictions_for("f1", rng, 60)

    def f1(truth, predicted):
        return 2 * (truth * predicted).sum() / (truth.sum() + predicted.sum())

    own, built_in = (
        gi.compare({"a": a, "b": b}, y, metric=metric, higher_is_better=True, n_resamples=300)
        for metric in (f1, "f1")
    )
    pair = own.pair("a", "b")
    assert pair.point == pytest.approx(metrics.f1_score(y, a) - metrics.f1_score(y, b))
    assert pair.std_error == pytest.approx(built_in.pair("a", "b").std_error, rel=0.1)
    assert own.best.point == pytest.approx(built_in.best.point, abs=0.01)


def test_a_guarantee_on_request():
    pair = scores(**counts(60, 10, 200), interval_method="hoeffding").pair("a", "b")
    assert pair.interval.low == pytest.approx(0.25 - 2 * np.sqrt(np.log(40) / 400))
    assert pair.p_value == pytest.approx(2 * np.exp(-2 * 200 * 0.125**2))


def test_the_other_order_is_the_mirror_image():
    result = scores(**counts(9, 3, 40))
    ab, ba = result.pair("a", "b"), result.pair("b", "a")
    assert (ba.point, ba.interval.low, ba.p_value) == (-ab.point, -ab.interval.high, ab.p_value)
    assert ba == gi.compare(dict(reversed(counts(9, 3, 40).items())), metric="mean").pair("b", "a")
    with pytest.raises(gi.InputError, match="Choose from: a, b"):
        result.pair("a", "z")


def test_one_sided_pairs_bound_whichever_order_is_asked_for():
    result = scores(**counts(9, 3, 40), alternative="less")
    ab, ba = result.pair("a", "b"), result.pair("b", "a")
    assert ab.interval.low == ba.interval.low == -1
    assert ba.p_value == ba.p_adjusted == pytest.approx(stats.norm.sf(6 / 12**0.5))
    assert ab.p_value == pytest.approx(1 - ba.p_value)
    assert ba.interval.high < 0 < ab.interval.high


@pytest.mark.parametrize("margin", [0.005, 0.02, 0.03, 0.05])
@pytest.mark.parametrize("higher", [True, False])
def test_margins_agree_with_the_interval(margin, higher):
    result = scores(**counts(25, 15, 700), margin=margin, higher_is_better=higher)
    for pair in (result.pair("a", "b"), result.pair("b", "a")):
        above, below = pair.interval.low > -margin, pair.interval.high < margin
        assert pair.non_inferior == (above if higher else below)
        assert pair.equivalent == (above and below)


def test_adjustments(rng):
    models = dict(zip("abc", rng.normal([[0], [0.3], [0.5]], 1, (3, 80)), strict=True))
    p = np.array([pair.p_value for pair in scores(**models).pairs])
    order = np.argsort(p)
    holm = np.maximum.accumulate(p[order] * [3, 2, 1])[np.argsort(order)]
    for adjust, expected in (("holm", holm), ("bonferroni", 3 * p), ("none", p)):
        found = scores(**models, adjust=adjust).pairs_frame()["p_adjusted"]
        assert list(found) == pytest.approx(np.minimum(expected, 1))


@pytest.mark.parametrize("adjust", ["holm", "fdr_bh", "fdr_by"])
def test_adjustments_match_statsmodels_with_ties_among_the_pairs(rng, adjust):
    rows = rng.normal(np.linspace(0, 0.8, 6)[:, None], 1, (6, 60))
    models = dict(enumerate([*rows, rows[0]]))
    pairs = gi.compare(models, metric="mean", n_resamples=0, adjust=adjust).pairs
    expected = multipletests([pair.p_value for pair in pairs], method=adjust)[1]
    assert [pair.p_adjusted for pair in pairs] == pytest.approx(expected, rel=1e-12)


def test_ranks_and_contenders_follow_the_direction(rng):
    models = dict(zip("abc", rng.normal([[0], [0.01], [2]], 1, (3, 100)), strict=True))
    lower, higher = (scores(**models, higher_is_better=flag) for flag in (False, True))
    assert lower.ranks == {"a": (1, 2), "b": (1, 2), "c": (3, 3)}
    assert set(lower.best.contenders) == {"a", "b"}
    assert higher.ranks == {"a": (2, 3), "b": (2, 3), "c": (1, 1)}
    assert (higher.best.name, higher.best.contenders) == ("c", ("c",))


@pytest.mark.parametrize("field", ["ranks", "best"])
def test_without_a_direction_ranks_ask(field):
    with pytest.raises(gi.InputError, match="higher_is_better"):
        getattr(scores(**counts(9, 3, 40)), field)


@pytest.mark.parametrize("metric", ["accuracy", "auc"])
def test_the_correction_removes_the_luck_of_guessing(metric, rng):
    naive, corrected, misses = [], [], 0
    for _ in range(16):
        guesses = dict(enumerate(rng.integers(2, size=(12, 200))))
        best = gi.compare(guesses, np.arange(200) % 2, metric=metric, n_resamples=100).best
        misses += 0.5 not in best.interval
        naive.append(best.naive_point)
        corrected.append(best.point)
    assert misses <= 1
    assert np.mean(naive) > 0.545
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.025)


def test_a_clear_winner_keeps_its_point_and_gets_bonferronis_bound():
    a, b = (1.0 * (np.arange(400) < errors) for errors in (20, 200))
    best = scores(a=a, b=b, c=1 - b, higher_is_better=False, n_resamples=200).best
    assert best.point == best.naive_point == 0.05
    assert best.interval.high == pytest.approx(stats.beta.isf(0.025 / 3, 21, 380))
    assert best.interval.low == best.naive_interval.low


def test_the_order_of_rows_and_of_models_changes_nothing(rng):
    frame = pd.DataFrame(rng.random((80, 4)), columns=list("wxvz"))
    first, second = (
        gi.compare(each, metric="mean", higher_is_better=True, n_resamples=100)
        for each in (frame, frame.sample(frac=1, random_state=0).iloc[:, ::-1])
    )
    assert first.best.point == pytest.approx(second.best.point, rel=1e-12)
    assert first.pair("w", "z").p_adjusted == pytest.approx(second.pair("w", "z").p_adjusted)


def test_a_leak_is_reported_once_and_measured_for_each_model(rng):
    features = pd.DataFrame(rng.normal(size=(160, 4))).add_prefix("x")
    features["y_true"] = np.arange(160) % 2
    train, labels = features[:110], features[100:].reset_index(drop=True)
    y = labels["y_true"].to_numpy()
    models = {"memory": np.where(np.arange(60) < 10, y, 1 - y), "constant": np.ones(60)}
    with pytest.warns(gi.LeakageWarning) as caught:
        result = gi.compare(models, labels, metric="error", train=train, n_resamples=0)
    assert (len(caught), result.independence.status) == (1, "leak")
    assert result.estimates["memory"].leak_effect.unflagged.point == 1
    assert result.estimates["constant"].leak_effect.flagged.n == 10
    with pytest.raises(gi.LeakageError):
        gi.compare(models, labels, metric="error", train=train, on_leak="raise")


def test_ranks_allow_for_every_pair():
    # Alone, a against b has p = 0.033; among three pairs that is not enough.
    a, b = counts(16, 6, 200).values()
    result = scores(a=a, b=b, c=a, higher_is_better=True)
    assert result.pair("a", "b").p_value < 0.05
    assert set(result.ranks.values()) == {(1, 3)}


def test_a_cautious_test_is_never_surer_than_the_usual_one():
    assert scores(a=[2.0, 3, 4], b=[1.0, 2, 3], interval_method="cautious").pairs[0].p_value == 0.25
    same = {"a": [0, 1, 0], "b": [0, 1, 0], "margin": 0.001, "higher_is_better": True}
    usual, cautious = (scores(**same, interval_method=m).pairs[0] for m in ("auto", "cautious"))
    assert (
        cautious.interval.low <= usual.interval.low < usual.interval.high <= cautious.interval.high
    )
    assert not cautious.equivalent
    alone = scores(a=[2.0, 3, 5], b=[1.0, 2, 3], group=[1, 1, 1], interval_method="cautious")
    assert alone.pairs[0].interval is None


def test_two_choices_of_test_are_refused():
    with pytest.raises(gi.InputError, match="only one"):
        scores(a=[0, 1, 0], b=[1, 1, 0], exact=True, interval_method="hoeffding")


@pytest.mark.parametrize("metric", ["error", "f1"])
@pytest.mark.parametrize("grouped", [False, True])
def test_one_paired_difference_is_the_pair_of_a_whole_comparison(metric, grouped):
    rng = np.random.default_rng(0)
    y_true, group = rng.integers(2, size=300), np.arange(300) // 5 if grouped else None
    models = {name: y_true ^ (rng.random(300) < p) for name, p in (("a", 0.1), ("b", 0.2))}
    shared = {"n": 300, "y_true": y_true, "group": group, "classes": (0, 1), "positive": 1}
    data = {name: Observations(y_pred=y_pred, **shared) for name, y_pred in models.items()}
    whole = gi.compare(models, y_true=y_true, group=group, metric=metric)
    alone = difference_alone(resolve_metric(metric), data, Options())
    pair = whole.pair("a", "b")
    assert (alone.point, alone.p_value("two-sided")) == (pair.point, pair.p_value)
