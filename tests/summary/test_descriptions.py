import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, precision_recall_curve, roc_curve

import geinfer as gi
from tests.summary import cases


def points(curve):
    return [(round(each.at, 10), round(each.estimate.point, 10)) for each in curve]


def vertices(x, y):
    return set(zip(x.round(10), y.round(10), strict=True))


def test_weighted_curves_and_tables_are_scikit_learns():
    data = cases.patients().round({"y_prob": 2})
    y, p, weight = data["y_true"], data["y_prob"], np.random.default_rng(0).uniform(1, 5, 600)
    summary = gi.summarize(data, weight=weight, threshold=0.3)
    fpr, tpr, _ = roc_curve(y, p, sample_weight=weight, drop_intermediate=False)
    precision, recall, _ = precision_recall_curve(y, p, sample_weight=weight)
    assert len(summary.roc) > 20
    assert set(points(summary.roc)) <= vertices(fpr, tpr)
    assert set(points(summary.precision_recall)) <= vertices(recall, precision)
    assert np.array_equal(summary.confusion.counts, confusion_matrix(y, p >= 0.3))
    shares = confusion_matrix(y, p >= 0.3, sample_weight=weight, normalize="all")
    assert np.allclose(summary.confusion.shares, shares)
    events = summary.risks["label is 1"]
    assert events.mean == pytest.approx(np.average(p[y == 1], weights=weight[y == 1]))
    assert (events.n, sum(events.shares)) == (y.sum(), pytest.approx(1))


def test_the_precision_band_is_the_exact_binomial_one():
    point = cases.clean().precision_recall[5]
    exact = binomtest(round(point.estimate.point * point.n), point.n).proportion_ci()
    assert tuple(point.estimate.interval) == pytest.approx(tuple(exact))


def test_repeating_each_row_within_its_group_does_not_narrow_the_band():
    def width(summary):
        return np.mean([np.ptp([*each.estimate.interval]) for each in summary.roc])

    repeated = cases.patients().loc[np.arange(600).repeat(4)].reset_index(names="who")
    assert width(gi.summarize(repeated, group="who")) >= width(cases.clean())


def test_many_classes_have_a_table_and_no_curve():
    rng = np.random.default_rng(0)
    chances, labels = rng.dirichlet([1, 1, 1], 200), rng.integers(3, size=200)
    summary = gi.summarize(y_true=labels, y_prob=chances)
    assert np.array_equal(summary.confusion.counts, confusion_matrix(labels, chances.argmax(1)))
    assert summary.risks["most probable class is right"].n == np.trace(summary.confusion.counts)
    assert summary.roc == ()


def test_psi_is_the_textbook_sum_over_training_deciles():
    rng = np.random.default_rng(0)
    test = cases.prices(400).assign(
        income=rng.normal(1, 1, 400), owner=np.repeat(["no", "yes"], [100, 300])
    )
    train = pd.DataFrame({"income": rng.normal(size=1000), "owner": ["no", "yes"] * 500})
    shift = {each.column: each for each in gi.summarize(test, train=train).shift}
    edges = [-np.inf, *np.sort(train["income"])[99:-1:100], np.inf]
    shares = np.histogram(test["income"], edges)[0] / 400
    assert shift["income"].psi == pytest.approx(np.sum((shares - 0.1) * np.log(shares / 0.1)))
    assert shift["owner"].psi == pytest.approx(0.25 * np.log(1.5) + 0.25 * np.log(2))


def test_the_shift_table_names_no_category_and_no_extreme():
    test = cases.patients().assign(doctor=["Okafor", "Lindqvist"] * 300)
    train = cases.training().assign(doctor=["Okafor", "Lindqvist", "Lindqvist"] * 200)
    test.loc[0, "a"], test.loc[:299, "b"] = 7654321.0, np.nan
    summary = gi.summarize(test, train=train, ignore=["c"])
    shift = {each.column: each for each in summary.shift}
    assert set(shift) == {"a", "b", "d", "doctor", "site", "the label"}
    assert shift["b"].test.endswith("50.0% missing")
    assert next(iter(shift)) == "b"
    assert not re.search("Okafor|Lindqvist", summary.to_json())
    assert re.fullmatch(r"-?0\.\d\d \(-0\.\d\d to 0\.\d\d\)", shift["a"].test)


def test_no_column_of_a_random_split_is_called_shifted():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 150))).add_prefix("x")
    test = data[:100].assign(**cases.prices(100))
    summary = gi.summarize(test, train=data[100:], metrics="mae", checks=["shift"])
    assert summary.shift[0].psi > 0.25
    assert all(each.psi <= each.chance for each in summary.shift)
    assert "the 15 columns that differ most" in str(summary)
