"""The metrics that clinical, credit and forecasting validations quote."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression

import geinfer as gi
from geinfer.data.binding import bind
from geinfer.stats.metrics.registry import resolve_metric

N = 300
QUICK = {"n_resamples": 0}


def risks(seed=0, n=N):
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-0.5, 1.5, n).round(1)
    labels = rng.binomial(1, special.expit(0.3 + 0.7 * log_odds))
    return {"y_true": labels, "y_prob": special.expit(log_odds)}


def classes(seed=0):
    labels, chances = risks(seed).values()
    return {"y_true": labels, "y_pred": (chances > 0.4).astype(int)}


def amounts(seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.gamma(3, size=N)
    return {"y_true": labels, "y_pred": labels * rng.lognormal(0, 0.5, N)}


def logistic(y, X, weights, offset=None):
    model = sm.GLM(y, X, sm.families.Binomial(), offset=offset, freq_weights=weights)
    return model.fit(tol=1e-13).params[-1]


def on_roc_curve(function):
    return lambda y, p, w: function(*sk.roc_curve(y, p, sample_weight=w, drop_intermediate=False))


PEERS = {
    "calibration_slope": (risks, lambda y, p, w: logistic(y, sm.add_constant(special.logit(p)), w)),
    "calibration_in_the_large": (
        risks,
        lambda y, p, w: logistic(y, np.ones(len(y)), w, special.logit(p)),
    ),
    "observed_over_expected": (risks, lambda y, p, w: (w @ y) / (w @ p)),
    "fpr": (classes, lambda y, p, w: 1 - sk.recall_score(y, p, pos_label=0, sample_weight=w)),
    "fnr": (classes, lambda y, p, w: 1 - sk.recall_score(y, p, sample_weight=w)),
    "gini": (risks, lambda y, p, w: 2 * sk.roc_auc_score(y, p, sample_weight=w) - 1),
    "ks": (risks, on_roc_curve(lambda fpr, tpr, _: np.abs(tpr - fpr).max())),
    "recall_at_specificity(specificity=0.8)": (
        risks,
        on_roc_curve(lambda fpr, tpr, _: tpr[fpr <= 0.2 + 1e-12].max()),
    ),
    "bias": (amounts, lambda y, p, w: np.average(p - y, weights=w)),
    "wape": (
        amounts,
        lambda y, p, w: sk.mean_absolute_percentage_error(y, p, sample_weight=w * y),
    ),
    "smape": (amounts, lambda y, p, w: np.average(abs(y - p) / ((y + p) / 2), weights=w)),
    "rmsle": (amounts, lambda y, p, w: sk.root_mean_squared_log_error(y, p, sample_weight=w)),
}
every_metric = pytest.mark.parametrize("name", PEERS)


def bound(name, rows):
    metric = resolve_metric(name)
    return metric.bind(bind(None, None, rows, metric.need).observations)


@every_metric
def test_points_replicates_and_influences_match_the_peer(name):
    rng, (draw, peer) = np.random.default_rng(1), PEERS[name]
    rows, weight, direction = draw(), rng.gamma(2, size=N), rng.normal(size=N)
    statistic = bound(name, rows | {"weight": weight})
    assert statistic.value() == pytest.approx(peer(*rows.values(), weight), abs=1e-9)
    counts = rng.multinomial(N, np.full(N, 1 / N), size=2)
    expected = [peer(*rows.values(), weight * drawn) for drawn in counts]
    assert statistic.values(counts) == pytest.approx(expected, abs=1e-9)
    assert statistic.influence().sum() == pytest.approx(0, abs=1e-9)
    if "specificity" not in name:  # Its derivative leaves out the cut-off's jumps.
        up, down = (peer(*rows.values(), weight * (1 + by * direction)) for by in (1e-5, -1e-5))
        assert statistic.influence() @ direction == pytest.approx((up - down) / 2e-5, abs=1e-7)


@every_metric
@pytest.mark.parametrize("design", ["group", "time", "weight"])
def test_every_design_gives_intervals_whatever_the_order(name, design):
    roles = {"group": np.arange(N) // 4, "time": np.arange(N), "weight": 1.0 + np.arange(N) % 3}
    rows = PEERS[name][0]() | {design: roles[design]}
    found = gi.estimate(metric=name, n_resamples=100, **rows)
    for interval in (found.interval, found.clt, found.bootstrap):
        assert interval.low < found.point < interval.high
    backwards = gi.estimate(metric=name, **{k: v[::-1] for k, v in rows.items()}, **QUICK)
    assert backwards.interval.low == pytest.approx(found.interval.low)


@every_metric
def test_models_are_compared_and_only_a_direction_ranks_them(name):
    draw, peer = PEERS[name]
    (labels, first), second = draw().values(), list(draw(1).values())[1]
    found = gi.compare({"a": first, "b": second}, y_true=labels, metric=name, n_resamples=50)
    pair, expected = found.pair("a", "b"), [peer(labels, p, np.ones(N)) for p in (first, second)]
    assert pair.point == pytest.approx(expected[0] - expected[1])
    assert pair.interval.low < pair.point < pair.interval.high
    if resolve_metric(name).ideal is not None:
        assert found.ranking is None
    else:
        assert found.ranking.best.name == "a"


@pytest.mark.parametrize("draw", [risks, amounts])
def test_a_summary_slices_them(draw):
    names = [name for name, (own, _) in PEERS.items() if own is draw]
    frame = pd.DataFrame(draw()).assign(site=np.arange(N) % 2)
    found = gi.summarize(frame, metrics=names, by="site", n_resamples=0).to_frame()
    columns = frame[frame.site == 1].to_numpy().T[:2]
    for name in names:
        assert np.isclose(
            found.point.astype(float), PEERS[name][1](*columns, np.ones(N // 2))
        ).any()


@every_metric
def test_a_learner_is_estimated_near_its_one_fit(name):
    draw, peer = PEERS[name]
    labels, predicted = draw().values()
    if draw is amounts:
        X, learner = predicted[:, None], LinearRegression()
        fitted = learner.fit(X, labels).predict(X)
    else:
        X, learner = special.logit(risks()["y_prob"])[:, None], LogisticRegression()
        chances = learner.fit(X, labels).predict_proba(X)[:, 1]
        fitted = chances if draw is risks else (chances > 0.5).astype(int)
    found = gi.estimate_learner(learner, X, labels, metric=name, method="cv", folds=3)
    assert found.interval.low < peer(labels, fitted, np.ones(N)) < found.interval.high


@pytest.mark.parametrize("name", ["observed_over_expected", "fpr", "bias", "wape", "smape"])
def test_partitions_give_the_same_interval(name):
    dd = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame(PEERS[name][0]())
    whole = gi.estimate(frame, metric=name, independent=True, **QUICK).interval
    parts = gi.estimate(dd.from_pandas(frame, 2), metric=name, **QUICK).interval
    assert (parts.low, parts.high) == pytest.approx((whole.low, whole.high))


def test_gini_has_the_aucs_interval():
    gini, auc = (gi.estimate(metric=name, **risks(), **QUICK).interval for name in ("gini", "auc"))
    assert (gini.low, gini.high) == pytest.approx((2 * auc.low - 1, 2 * auc.high - 1))


def test_ks_is_scipys_and_its_interval_reaches_zero_for_a_guess():
    rng, reached = np.random.default_rng(0), 0
    labels = np.arange(200) % 2
    for scores in rng.normal(size=(40, 200)):
        found = gi.estimate(y_true=labels, y_score=scores, metric="ks", **QUICK)
        assert found.point == pytest.approx(stats.ks_2samp(scores[::2], scores[1::2]).statistic)
        reached += found.interval.low == 0
    assert reached >= 37


def test_recall_at_specificity_allows_for_the_cut_off():
    labels = np.arange(20_000) < 10_000
    scores = np.random.default_rng(0).normal(labels.astype(float))
    found = gi.estimate(y_true=labels, y_score=scores, metric="recall_at_specificity", **QUICK)
    cut = stats.norm.ppf(0.9)
    recall, slope = stats.norm.sf(cut - 1), np.exp(cut - 0.5)
    expected = np.sqrt((recall * (1 - recall) + slope**2 * 0.09) / 10_000)
    assert found.std_error == pytest.approx(expected, rel=0.25)
    assert found.std_error > 1.3 * np.sqrt(recall * (1 - recall) / 10_000)


@pytest.mark.parametrize("name", ["ks", "recall_at_specificity", "fpr", "fnr"])
def test_rates_within_a_class_ignore_the_prevalence(name):
    plain, rare = (
        gi.estimate(metric=name, prevalence=share, **risks(), **QUICK) for share in (None, 0.001)
    )
    assert rare.point == pytest.approx(plain.point)
    assert rare.interval.low == pytest.approx(plain.interval.low, abs=0.01)
    assert rare.interval.high == pytest.approx(plain.interval.high, abs=0.01)


def test_a_prevalence_gives_the_population_that_bayes_formula_does():
    rows, share = risks(), 0.03
    labels, chances = rows.values()
    recall, specificity = (chances[labels == 1] >= 0.3).mean(), (chances[labels == 0] < 0.3).mean()
    cases, controls = chances[labels == 1].mean(), chances[labels == 0].mean()
    expected = {
        "precision": 1 / (1 + (1 - specificity) * (1 - share) / (recall * share)),
        "npv": 1 / (1 + (1 - recall) * share / (specificity * (1 - share))),
        "observed_over_expected": share / (share * cases + (1 - share) * controls),
    }
    for name, value in expected.items():
        found = gi.estimate(metric=name, threshold=0.3, prevalence=share, **rows, **QUICK)
        assert found.point == pytest.approx(value)


def test_logits_keep_a_slope_where_probabilities_round_to_certainty():
    labels, chances = risks().values()
    logits = special.logit(chances)
    slope = gi.estimate(metric="calibration_slope", y_true=labels, y_prob=chances, **QUICK).point
    sharp = gi.estimate(metric="calibration_slope", y_true=labels, y_logit=30 * logits, **QUICK)
    assert sharp.point == pytest.approx(slope / 30)
    with pytest.raises(gi.NotEstimableError, match=r"certain and wrong.*y_logit"):
        gi.estimate(metric="calibration_slope", y_true=labels, y_prob=special.expit(30 * logits))


def test_rows_that_are_certain_and_right_change_no_slope():
    labels, chances = risks().values()
    more = {"y_true": np.append(labels, [0, 1]), "y_prob": np.append(chances, [0, 1])}
    assert bound("calibration_slope", more).value() == pytest.approx(
        bound("calibration_slope", risks()).value()
    )


def test_a_replicate_that_separates_the_outcomes_has_no_slope():
    statistic = bound("calibration_slope", {"y_true": [0, 1, 0, 1], "y_prob": [0.2, 0.4, 0.6, 0.8]})
    values = statistic.values(np.array([[2, 0, 0, 2], [4, 0, 0, 0], [1, 1, 1, 1]]))
    assert values == pytest.approx([np.nan, np.nan, statistic.value()], nan_ok=True)


def test_an_averaged_miss_rate_is_one_less_the_recall():
    rows = {"y_true": list("aabbbb"), "y_pred": list("acbbba")} | QUICK
    missed, found = (
        gi.estimate(metric=name, **rows).point for name in ("fnr_macro", "recall_macro")
    )
    assert missed == pytest.approx(1 - found)


def test_only_metrics_of_classes_use_the_cut_off():
    uses = {name for name in (*PEERS, "auc", "f1") if resolve_metric(name).need.uses_cut_off}
    assert uses == {"fpr", "fnr", "f1"}


THREE = {"y_true": [0, 1, 2], "y_prob": np.eye(3) / 2 + 1 / 6}


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        ("rmsle", {"y_true": [1, 2], "y_pred": [1, -1]}, r"y_pred is not on 1 row \(at 1"),
        ("wape", {"y_true": [0, 0], "y_pred": [1, 2]}, "every label is 0"),
        ("calibration_slope", {"y_true": [0, 1], "y_prob": [0.2, 0.8]}, "separate"),
        ("calibration_slope", THREE, "positive="),
        ("recall_at_specificity(specificity=90)", THREE, "between 0 and 1"),
        ("fpr", THREE | {"threshold": 0.2, "positive": 1}, "two classes"),
        ("fpr", risks() | classes() | {"threshold": 0.2}, "only one"),
    ],
)
def test_what_cannot_be_computed_is_explained(name, rows, message):
    with pytest.raises(gi.GEInferError, match=message):
        gi.estimate(metric=name, **rows)


def test_published_figures_are_reproduced(real_data):
    def point(data, metric, **roles):
        return gi.estimate(data, metric=metric, independent=True, **roles, **QUICK).point

    roles = {"y_true": "outcome", "positive": "Poor", "y_score": "s100b"}
    found = point(real_data / "asah.csv", "recall_at_specificity(specificity=0.9)", **roles)
    assert round(found, 6) == 0.390244
    roles = {"y_true": "day30", "y_prob": "risk", "threshold": 0.05}
    assert round(point(real_data / "gusto_us_predictions.csv", "recall", **roles), 3) == 0.829
    compas = pd.read_csv(real_data / "compas_two_year.csv")
    for race, rates in {
        "African-American": (0.4485, 0.2799),
        "Caucasian": (0.2345, 0.4772),
    }.items():
        rows = compas[compas.race == race]
        assert (round(point(rows, "fpr"), 4), round(point(rows, "fnr"), 4)) == rates
    m4 = pd.read_csv(real_data / "m4_hourly_benchmarks.csv")
    for model, published in {"snaive": (13.912, 1.193), "naive": (43.003, 11.608)}.items():
        smape = point(m4, "smape", y_true="y", y_pred=model, group="series")
        scaled = m4.assign(value=(m4.y - m4[model]).abs() / m4.scale)
        mase = point(scaled, "mean", group="series")
        assert (round(100 * smape, 3), round(mase, 3)) == published


@pytest.mark.parametrize("name", ["calibration_in_the_large", "observed_over_expected"])
def test_an_unseen_case_does_not_weigh_as_much_as_a_control(name):
    found = gi.estimate(metric=name, prevalence=0.01, **risks(), **QUICK)
    assert found.interval.high - found.point < 1.5 * (found.clt.high - found.point)


@pytest.mark.parametrize("level", [0.9, 0.95])
def test_tied_scores_that_barely_keep_the_specificity_may_be_lost_whole(level):
    scores = np.repeat([3, 2, 1, 3, 2, 1], [400, 200, 1400, 100, 98, 1802])
    rows = {"y_true": np.arange(4000) < 2000, "y_score": scores, "independent": True}
    found = gi.estimate(metric="recall_at_specificity", confidence_level=level, **rows, **QUICK)
    assert found.point == pytest.approx(0.3)
    assert found.interval.low < 0.18  # Below the interval of the next cut-off's recall, 0.2.


def test_one_large_series_leaves_bias_and_wape_uncertain():
    rng = np.random.default_rng(0)
    sizes = np.append(np.ones(39), 1000.0)
    rows = {"y_true": sizes, "y_pred": sizes * np.append(rng.uniform(0.5, 1.5, 39), 0.98)} | QUICK
    bias, wape = (gi.estimate(metric=name, **rows) for name in ("bias", "wape"))
    assert bias.interval.high - bias.point == pytest.approx(bias.point - bias.interval.low)
    assert wape.point < 0.03
    assert wape.interval.high > 0.25  # That of the small ones.


def test_a_learners_gini_is_that_of_its_auc():
    labels, chances = risks().values()
    gini, auc = (
        gi.estimate_learner(
            LogisticRegression(), chances[:, None], labels, metric=name, method="cv", folds=3
        )
        for name in ("gini", "auc")
    )
    assert gini.point == pytest.approx(2 * auc.point - 1)
    assert gini.interval.low == pytest.approx(2 * auc.interval.low - 1)
