"""A function gets the kind of prediction that it asks for, wherever it is used."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import geinfer as gi

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
Y = (X[:, 0] + RNG.normal(size=200) > 0).astype(int)
P = 1 / (1 + np.exp(-X[:, 0]))
BOTH = pd.DataFrame({"y_true": Y, "y_pred": (P > 0.5).astype(int), "y_prob": P})
WORDS = np.array(["cat", "dog"])[Y]
FOLDS = list(StratifiedKFold(4).split(X, Y))
GINI = 2 * sk.roc_auc_score(Y, P) - 1


def gini(y, s):
    return 2 * sk.roc_auc_score(y, s) - 1


def squared(y, p):
    return (y - p) ** 2


def point(metric, data=BOTH, **keywords):
    return gi.estimate(data, metric=metric, n_resamples=0, **keywords).point


def resampled(metric, learner=None, y=Y, **keywords):
    learner = learner or LogisticRegression()
    return gi.estimate_learner(learner, X, y, metric=metric, cv=FOLDS, **keywords).point


def peer(scoring, learner=None, y=Y):
    return cross_val_score(learner or LogisticRegression(), X, y, scoring=scoring, cv=FOLDS).mean()


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        (gini, GINI),
        (partial(sk.log_loss, labels=[0, 1]), sk.log_loss(Y, P)),
        (sk.cohen_kappa_score, sk.cohen_kappa_score(Y, P > 0.5)),
        (sk.get_scorer("neg_log_loss"), sk.log_loss(Y, P)),
        (sk.make_scorer(sk.fbeta_score, beta=2), sk.fbeta_score(Y, P > 0.5, beta=2)),
        (sk.make_scorer(sk.roc_auc_score), sk.roc_auc_score(Y, P > 0.5)),
        (gi.RowMetric(squared, needs="y_prob"), np.mean((Y - P) ** 2)),
        (gi.RowMetric(squared, needs="y_pred"), np.mean((P > 0.5) != Y)),
    ],
)
def test_a_function_gets_what_it_asks_for(metric, expected):
    assert point(metric) == pytest.approx(expected)


@pytest.mark.parametrize(
    "metric",
    [
        squared,
        lambda y, p: sk.f1_score(y, p > 0.3),
        lambda y, p: sk.roc_auc_score(y, p) - np.mean(np.subtract(y, p) ** 2),
    ],
)
def test_one_that_does_not_say_is_refused_where_there_is_a_choice(metric):
    for run in (point, resampled):
        with pytest.raises(gi.InputError, match="needs="):
            run(metric)


def test_comparisons_and_summaries_agree():
    metric = gi.SetMetric(gini, higher_is_better=True)
    models = {"a": BOTH, "b": BOTH.assign(y_prob=P[::-1])}
    compared = gi.compare(models, metric=metric, n_resamples=0)
    assert compared.estimates["a"].point == pytest.approx(GINI)
    summary = gi.summarize(BOTH[:60], metrics=[metric], n_resamples=0)
    assert summary.estimates["gini"].point == pytest.approx(gini(Y[:60], P[:60]))


def test_scikit_learn_gets_the_column_that_it_expects():
    other = BOTH.assign(y_prob=1 - P)
    assert point(gini, other, positive=0) == pytest.approx(GINI)
    assert point(partial(sk.log_loss), other, positive=0) == pytest.approx(sk.log_loss(Y, P))
    of_zero = partial(sk.average_precision_score, pos_label=0)
    assert point(of_zero) == pytest.approx(of_zero(Y, 1 - P))
    with pytest.raises(gi.InputError, match="pos_label"):
        point(partial(sk.average_precision_score), other, positive=0)


@pytest.mark.parametrize("keywords", [{}, {"positive": 0}, {"y": WORDS}])
def test_a_learner_is_asked_for_what_the_function_reads(keywords):
    assert resampled(gini, **keywords) == pytest.approx(2 * peer("roc_auc") - 1)
    assert resampled(partial(sk.log_loss), **keywords) == pytest.approx(-peer("neg_log_loss"))


def test_a_row_function_of_probabilities_equals_the_built_in():
    own = gi.RowMetric(squared, needs="y_prob", higher_is_better=False)
    run = partial(gi.estimate_learner, LogisticRegression(), X, Y, method=".632+", repeats=5)
    assert run(metric=own).point == pytest.approx(run(metric="brier").point)


def test_a_set_function_takes_a_number_of_folds():
    result = gi.estimate_learner(LogisticRegression(), X, Y, metric=gini, cv=4)
    assert (result.n_fits, result.point) == (4, pytest.approx(GINI, abs=0.06))


def test_scorers_are_as_in_cross_val_score():
    assert resampled(sk.make_scorer(sk.f1_score)) == pytest.approx(peer("f1"), abs=0.005)
    for scorer in (
        sk.make_scorer(sk.f1_score, pos_label="cat"),
        sk.make_scorer(sk.brier_score_loss, response_method="predict_proba", pos_label="cat"),
        sk.get_scorer("roc_auc"),
    ):
        assert resampled(scorer, y=WORDS) == pytest.approx(peer(scorer, y=WORDS))
    assert resampled("roc_auc", SVC(), WORDS) == pytest.approx(peer("roc_auc", SVC(), WORDS))


@pytest.mark.parametrize(
    "learner", [LinearRegression(), lambda X, y: LinearRegression().fit(X, y).predict]
)
def test_a_regressor_has_one_auc_whichever_class_is_positive(learner):
    expected = peer(sk.make_scorer(sk.roc_auc_score), LinearRegression())
    assert resampled("auc", learner, positive=0) == pytest.approx(expected)


def test_hard_classes_never_pass_for_scores():
    with pytest.raises(gi.FitError, match="return the model itself"):
        resampled("auc", lambda X, y: KNeighborsClassifier().fit(X, y).predict)


def word_error_rate(references, hypotheses):
    pairs = zip(" ".join(references).split(), " ".join(hypotheses).split(), strict=True)
    return np.mean([a != b for a, b in pairs])


def test_word_error_rate_sees_the_text_as_given_and_has_an_interval():
    said, heard = ["the cat", "a dog", "my hat"], ["The cat", "A dog", "my hat"]
    result = gi.estimate(y_true=said, y_pred=heard, metric=word_error_rate)
    assert result.point == pytest.approx(1 / 3)
    assert result.interval.low < 1 / 3 < result.interval.high


def test_a_learner_may_predict_text_that_is_no_label():
    said = [f"the cat {i}" for i in range(40)]
    result = gi.estimate_learner(
        lambda X, y: lambda new: [text.capitalize() for text in new],
        said,
        said,
        metric=word_error_rate,
    )
    assert result.point == pytest.approx(1 / 3)


def test_references_that_recur_are_still_free_text():
    said = [f"say {i // 2}" for i in range(60)]
    heard = [text.title() if i % 5 == 0 else text for i, text in enumerate(said)]
    result = gi.estimate(y_true=said, y_pred=heard, metric=word_error_rate, n_resamples=200)
    assert result.bootstrap.low < 0.1 < result.bootstrap.high


def test_a_set_function_in_time_is_sent_to_the_method_that_takes_it():
    run = partial(gi.estimate_learner, LogisticRegression(), X, Y, metric=gini, time=range(200))
    with pytest.raises(gi.InputError, match="method='holdout', without cv="):
        run(cv=3)
    assert run(method="holdout", n_resamples=0).n_train == 160
