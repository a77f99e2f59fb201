from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import average_precision_score, r2_score
from sklearn.model_selection import KFold, ShuffleSplit, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import geinfer as gi
from validation.learners.models import least_squares
from validation.learners.references import expected_risk

METHODS = ["holdout", "cv", "corrected_t", "conservative_z", "nested_cv", "oob", ".632", ".632+"]


def test_cv_pools_scikit_learns_predictions(regression):
    folds = KFold(7, shuffle=True, random_state=1)
    predicted = cross_val_predict(LinearRegression(), *regression, cv=folds)
    losses = (regression[1] - predicted) ** 2
    result = gi.CVEstimator("mse", cv=folds).estimate(LinearRegression(), *regression)
    assert (result.point, result.std_error) == pytest.approx(
        (losses.mean(), losses.std() / 120**0.5)
    )
    pooled = gi.CVEstimator("r2", cv=folds).estimate(LinearRegression(), *regression)
    assert pooled.point == pytest.approx(r2_score(regression[1], predicted))


def test_leave_one_out_equals_press(regression):
    X, y = regression
    design = np.column_stack([np.ones(120), X])
    hat = design @ np.linalg.pinv(design)
    press = np.mean(((y - hat @ y) / (1 - np.diag(hat))) ** 2)
    result = gi.CVEstimator("mse", folds="loo").estimate(least_squares, X, y)
    assert (result.point, result.n_fits, result.n_train) == (pytest.approx(press), 120, 119)


@pytest.mark.parametrize(("metric", "scoring"), [("auc", "roc_auc"), ("accuracy", "accuracy")])
def test_the_corrected_t_of_scikit_learns_scores(classification, metric, scoring):
    splits = ShuffleSplit(8, test_size=30, random_state=0)
    scores = cross_val_score(LogisticRegression(), *classification, cv=splits, scoring=scoring)
    reach = stats.t.ppf(0.975, 7) * scores.std(ddof=1) * np.sqrt(1 / 8 + 30 / 90)
    result = gi.estimate_learner(LogisticRegression(), *classification, metric=metric, cv=splits)
    assert result.method == "corrected_t"
    assert (result.point, result.clt.low) == pytest.approx((scores.mean(), scores.mean() - reach))


def test_nested_cv_with_shared_fits_equals_the_table_of_every_fit(regression):
    X, y = regression
    trained_on = []

    def learner(X, y):
        trained_on.append(frozenset(X.index))
        return lambda new: np.full(len(new), y.mean())

    result = gi.NestedCVEstimator("mse", repeats=1).estimate(learner, pd.DataFrame(X), y)
    assert result.n_fits == len(set(trained_on)) == 15
    folds = [sorted(set(range(120)) - rows) for rows in trained_on if len(rows) == 96]
    rows = [
        (5 * a + b, a, None if a == b else b, row, (y[row] - rest.mean()) ** 2)
        for a in range(5)
        for b in range(5)
        for rest in [np.delete(y, folds[a] + folds[b])]
        for row in folds[b]
    ]
    table = pd.DataFrame(rows, columns=["split", "outer_fold", "inner_fold", "id", "value"])
    whole = gi.estimate_resampled(table, metric="mean", method="nested_cv")
    assert (result.point, result.std_error) == pytest.approx((whole.point, whole.std_error))


def test_632_plus_sees_through_a_learner_that_memorises():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 2)), rng.integers(2, size=300)
    results = [
        gi.BootstrapEstimator("error", variant=v, repeats=20).estimate(
            KNeighborsClassifier(1), X, y
        )
        for v in ("oob", ".632", ".632+")
    ]
    assert all(0.5 in result.interval for result in results)
    oob, plain, plus = (result.point for result in results)
    assert plain == pytest.approx(0.632 * oob)
    no_information = 2 * y.mean() * (1 - y.mean())
    capped = min(oob, no_information)
    rate = capped / no_information
    assert plus == pytest.approx(plain + capped * 0.368 * 0.632 * rate / (1 - 0.368 * rate))


@pytest.mark.parametrize("method", METHODS)
def test_each_record_says_what_it_estimates_and_round_trips(regression, method, tmp_path):
    result = gi.estimate_learner(least_squares, *regression, metric="rmse", method=method)
    fits, n_train = {
        "holdout": (1, 96),
        "cv": (10, 108),
        "corrected_t": (25, 108),
        "conservative_z": (315, 108),
        "nested_cv": (375, 120),
        "oob": (200, 120),
    }.get(method, (201, 120))
    assert (result.method, result.n_fits, result.n_train) == (method, fits, n_train)
    assert str(n_train) in result.estimand
    assert 1 in result.interval
    assert (result.bootstrap is None) == (method != "holdout")
    assert any("No bootstrap" in note for note in result.notes) == (method != "holdout")
    result.save(tmp_path / "saved.json")
    assert gi.load(tmp_path / "saved.json") == result


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.sampled_from(METHODS))
def test_estimates_converge_on_the_learners_error(seed, method):
    rng, widths = np.random.default_rng(seed), []
    for n in (100, 6400):
        X = rng.normal(size=(n, 3))
        y = X.sum(axis=1) + rng.normal(size=n)
        result = gi.estimate_learner(
            least_squares, X, y, metric="mse", method=method, check_copies=False
        )
        widths.append(result.interval.high - result.interval.low)
    # Five standard errors of the fewest squared Gaussian losses that any method tests on.
    assert abs(result.point - expected_risk(n, 3)) < 5 * np.sqrt(2 / (0.2 * n))
    assert widths[1] < widths[0] / 2


@pytest.mark.parametrize(
    ("n", "keywords", "method", "fits", "n_train"),
    [
        (4, {}, "corrected_t", 4, 3),
        (12, {}, "corrected_t", 36, 10),
        (120, {}, "corrected_t", 40, 114),
        (120, {"group": np.arange(120) // 10}, "corrected_t", 36, 100),
        (120, {"max_fits": 1000}, "corrected_t", 40, 114),
        (120, {"max_fits": 12}, "corrected_t", 12, 110),
        (120, {"max_fits": 1}, "holdout", 1, 96),
        (120, {"metric": gi.SetMetric(lambda y, p: np.median(abs(y - p)))}, "corrected_t", 40, 90),
        (120, {"time": np.arange(120)}, "cv", 10, 87),
        (30_000, {}, "corrected_t", 40, 28_500),
        (500_001, {}, "holdout", 1, 400_001),
    ],
)
def test_auto_suits_the_data_and_the_budget_and_says_so(n, keywords, method, fits, n_train):
    X = np.random.default_rng(0).normal(size=(n, 2))
    keywords = {"metric": "mse", "check_copies": False, "n_resamples": 0} | keywords
    result = gi.estimate_learner(least_squares, X[:, 1:].copy(), X[:, 0].copy(), **keywords)
    assert result.notes[0].startswith(f"Chose {method}: ")
    assert (result.n_fits, result.n_train) == (fits, n_train)
    assert not any("recommended with" in note for note in result.notes)


def test_auto_is_the_corrected_t_of_two_rounds_of_folds(regression):
    X, y = regression
    scores, tested = [], []

    def learner(X, labels):
        def predict(new):
            tested.extend(new.index)
            scores.append(np.abs(y[new.index] - labels.mean()).mean())
            return np.full(len(new), labels.mean())

        return predict

    result = gi.estimate_learner(learner, pd.DataFrame(X), y, metric="mae", n_jobs=1)
    reach = stats.t.ppf(0.975, 39) * np.std(scores, ddof=1) * np.sqrt(1 / 40 + 1 / 19)
    assert sorted(tested) == sorted([*range(120)] * 2)
    assert list(result.clt) == pytest.approx(np.mean(scores) + np.array([-reach, reach]))
    named = gi.CorrectedTEstimator("mae", cv=20, repeats=2).estimate(learner, pd.DataFrame(X), y)
    assert named.interval == result.interval


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"metric": "auc", "method": "cv", "folds": "loo"}, "both classes"),
        ({"metric": "auc", "method": ".632"}, "corrected_t"),
        ({"metric": "brier", "method": "nested_cv", "time": np.arange(120)}, "future"),
        ({"metric": "brier", "method": "cv", "cv": ShuffleSplit(5)}, "equally often"),
        ({"metric": "brier", "weight": np.ones(120)}, "weight"),
        ({"metric": "brier", "cv": [(np.arange(100), np.arange(99, 120))]}, "trains on"),
    ],
)
def test_what_a_method_cannot_do_is_refused_before_any_fit(regression, keywords, message):
    with pytest.raises(gi.InputError, match=message):
        gi.estimate_learner(lambda X, y: 1 / 0, regression[0], regression[1] > 0, **keywords)


def predicting_zero(X, y):
    return lambda new: np.zeros(len(new))


def test_repeats_add_no_rows(regression):
    result = gi.CVEstimator("mae", repeats=4).estimate(predicting_zero, *regression)
    assert result.std_error == pytest.approx(np.abs(regression[1]).std() / 120**0.5)


def test_cv_in_time_has_the_serial_standard_error():
    y, time = np.random.default_rng(0).normal(size=400).cumsum(), np.arange(400)
    result = gi.CVEstimator("mae").estimate(predicting_zero, time[:, None], y, time=time)
    fixed = gi.estimate(value=np.abs(y[200:]), metric="mean", time=time[200:], n_resamples=0)
    assert result.std_error == pytest.approx(fixed.std_error)


@pytest.mark.parametrize("method", ["nested_cv", "corrected_t", "conservative_z", "oob"])
def test_copies_within_groups_are_worth_nothing(regression, method):
    X, y = regression
    estimate = partial(gi.estimate_learner, predicting_zero, metric="mae", method=method)
    once = estimate(X, y, group=np.arange(120))
    copied = estimate(X.repeat(9, axis=0), y.repeat(9), group=np.arange(120).repeat(9))
    assert (copied.point, copied.std_error) == pytest.approx((once.point, once.std_error))
    assert copied.interval.high == pytest.approx(once.interval.high)


def test_a_bounded_interval_widens_when_the_splits_disagree():
    wrong = np.arange(400) % 40 < np.repeat([4, 20] * 5, 40)
    table = pd.DataFrame({"split": np.arange(400) // 40, "id": range(400), "value": wrong})
    result = gi.estimate_resampled(table, metric="mean", method="corrected_t", n=400)
    widths = [each.high - each.low for each in (result.interval, result.clt)]
    assert widths[0] == pytest.approx(widths[1], rel=0.1)


def test_groups_widen_the_interval_of_cv():
    rng = np.random.default_rng(0)
    group = np.arange(600) // 20
    X, y = rng.normal(size=(600, 2)), rng.normal(size=30)[group] + rng.normal(0, 0.2, 600)
    rows, groups = (
        gi.CVEstimator("mse").estimate(DummyRegressor(), X, y, group=each) for each in (None, group)
    )
    assert groups.n_units == 30
    assert groups.std_error > 3 * rows.std_error


def test_copies_that_straddle_folds_are_found_and_grouping_cures_it(regression):
    X, y = (np.concatenate([each, each[:40]]) for each in regression)
    with pytest.warns(gi.LeakageWarning, match="trained on a copy"):
        result = gi.CVEstimator("mse").estimate(least_squares, X, y)
    flagged = result.independence.flagged
    assert (flagged["test_row"] % 120 == flagged["train_row"] % 120).all()
    cured = gi.CVEstimator("mse").estimate(least_squares, X, y, group=np.arange(160) % 120)
    assert cured.independence.status == "none_found"


def test_a_learning_curve_follows_the_known_risk():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(400, 20))
    curve = gi.learning_curve(least_squares, X, X[:, 0] + rng.normal(size=400), metric="mse")
    frame = curve.to_frame()
    truth = frame["n_train"].map(expected_risk)
    assert frame["n_train"].tolist() == [72, 144, 216, 288, 360, 400]
    assert frame["extrapolated"].tolist() == [False] * 5 + [True]
    assert truth.between(frame["low"], frame["high"]).all()
    assert (truth - truth.iloc[-1]).between(frame["bias_low"], frame["bias_high"])[:5].all()
    assert "extrapolated" in [text.get_text() for text in curve.plot().get_legend().get_texts()]


def test_an_undeclared_group_is_suspected():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(30), 10)
    frame = pd.DataFrame({"patient": person, "x": rng.normal(size=300)})
    y = rng.normal(size=30)[person] + 0.1 * rng.normal(size=300)
    run = partial(gi.estimate_learner, LinearRegression(), frame, y, metric="mae", method="cv")
    assert run().independence.status == "suspect"
    # With one feature left, only ids can show that no row is a copy.
    assert run(group="patient", id=range(300)).independence.status == "none_found"


def test_a_column_of_ids_among_the_features_is_refused():
    frame = pd.DataFrame({"id": range(40), "x": np.random.default_rng(0).normal(size=40)})
    run = partial(
        gi.estimate_learner, DummyRegressor(), frame, np.arange(40) % 7, metric="mae", method="cv"
    )
    with pytest.raises(gi.InputError, match="id='id'"):
        run()
    assert not any("id='id'" in note for note in run(id="id").notes)


def test_a_variant_may_not_contradict_the_method():
    with pytest.raises(gi.InputError, match="contradicts"):
        gi.estimate_learner(
            DummyRegressor(), [[1]], [1], metric="mae", method="oob", variant=".632"
        )


def test_a_flat_learning_curve_has_no_interval_of_zero_width():
    y = np.arange(100) % 2
    rows = 50 * y[:, None] + np.random.default_rng(0).normal(size=(100, 2))
    curve = gi.learning_curve(KNeighborsClassifier(1), rows, y, metric="accuracy", repeats=4)
    assert [bias.interval for bias in curve.biases] == [None] * len(curve.biases)
    assert "extrapolated" in str(curve)


def first_column(X, y):
    return lambda rows: rows[:, 0]


def test_an_auc_is_covered_with_one_positive_group_in_each_fold():
    rng, group = np.random.default_rng(0), np.repeat(np.arange(100), 5)
    y = 1 * (group < 5)

    def covers():
        scores = 1.5 * y + 0.8 * rng.normal(size=100)[group] + 0.6 * rng.normal(size=500)
        options = {"method": "cv", "cv": 5, "check_copies": False, "n_jobs": 1}
        found = gi.estimate_learner(
            first_column, scores[:, None], y, metric="auc", group=group, **options
        )
        return stats.norm.cdf(1.5 / 2**0.5) in found.interval

    assert np.mean([covers() for _ in range(100)]) >= 0.88


def test_average_precision_is_pooled_over_the_folds():
    y = 1 * (np.arange(1000) % 20 == 0)
    scores = y + np.random.default_rng(0).normal(size=1000)
    found = gi.estimate_learner(
        first_column, scores[:, None], y, metric="average_precision", method="cv", folds=10
    )
    assert found.point == pytest.approx(average_precision_score(y, scores))


def test_fits_on_different_scales_do_not_hide_a_good_average_precision():
    y, fold = 1 * (np.arange(4000) % 4 == 0), np.arange(4000) // 800
    scores = 2 * y + np.random.default_rng(0).normal(size=4000)
    table = pd.DataFrame({"split": fold, "y_true": y, "y_score": scores + 3 * fold})
    found = gi.estimate_resampled(table, metric="average_precision", method="cv", n=4000)
    assert average_precision_score(y, scores) in found.interval


@pytest.mark.parametrize("method", ["cv", "corrected_t", "nested_cv", "conservative_z", "oob"])
def test_a_learner_allows_for_unseen_losses_as_a_fixed_model_does(method):
    y = np.random.default_rng(0).lognormal(size=100)
    own = {} if method == "cv" else {"repeats": 10}
    found = gi.estimate_learner(
        first_column, np.ones((100, 1)), y, metric="mse", method=method, **own, check_copies=False
    )
    fixed = gi.estimate(y_true=y, y_pred=np.ones(100), metric="mse", n_resamples=0)
    assert found.interval.high - found.point > 0.8 * (fixed.interval.high - fixed.point)
    assert fixed.interval.high - fixed.point > 2 * (fixed.clt.high - fixed.point)


def test_the_allowance_for_unseen_losses_grows_with_the_standard_error():
    y = np.random.default_rng(0).lognormal(size=100)
    found = gi.estimate_learner(first_column, np.ones((100, 1)), y, metric="mse")
    fixed = gi.estimate(y_true=y, y_pred=np.ones(100), metric="mse", n_resamples=0)
    growth = (found.interval.high - found.point) / (fixed.interval.high - fixed.point)
    assert growth == pytest.approx(found.std_error / fixed.std_error, rel=0.05)
    assert growth > 1.15


def test_groups_in_time_share_each_times_shocks():
    rng, group = np.random.default_rng(0), np.repeat(np.arange(400), 4)
    time = group // 10 + np.tile(np.arange(4), 400)
    y = 5 + rng.normal(size=44)[time] + rng.normal(size=1600) / 2
    call = {"metric": "mae", "method": "cv", "group": group, "check_copies": False}
    both = gi.estimate_learner(first_column, np.zeros((1600, 1)), y, time=time, **call)
    tested = group >= 200
    alone = gi.estimate(value=y[tested], group=group[tested], metric="mean", n_resamples=0)
    assert both.design == "crossed"
    assert both.std_error > 2 * alone.std_error
