"""What a summary works out from counts, or only once, is what the long way gives."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import geinfer as gi
from geinfer.stats.metrics.base import Metric
from tests.summary import cases


def numbers(quantities):
    return np.array([(each.point, *each.interval) for each in quantities])


@pytest.mark.parametrize("n", [12, 300])
def test_curves_from_counts_are_those_from_rows(n):
    data = cases.patients(n).round({"y_prob": 2})
    # A single stratum changes no interval, but rules out counting.
    counted, by_row = (gi.summarize(data, metrics="auc", strata=s) for s in (None, np.zeros(n)))
    for curve in ("roc", "precision_recall"):
        ours, theirs = ([each.estimate for each in getattr(s, curve)] for s in (counted, by_row))
        assert numbers(ours) == pytest.approx(numbers(theirs), abs=1e-9)
        assert ours[0].interval.method == theirs[0].interval.method
    for part in ("model", "advantage"):
        ours, theirs = ([getattr(each, part) for each in s.net_benefit] for s in (counted, by_row))
        assert numbers(ours) == pytest.approx(numbers(theirs), abs=1e-9)
        assert ours[0].interval.method == theirs[0].interval.method


def test_no_skill_is_a_constant_prediction_of_every_weighted_row():
    rng = np.random.default_rng(0)
    labels, weights = rng.choice(3, 200, p=[0.2, 0.5, 0.3]), rng.uniform(1, 3, 200)
    found = gi.summarize(y_true=labels, y_prob=rng.dirichlet([1] * 3, 200), weight=weights)
    totals = np.bincount(labels, weights)
    shares, guess = np.tile(totals / totals.sum(), (200, 1)), np.full(200, totals.argmax())
    weighted = {"sample_weight": weights}
    due = {
        "accuracy": metrics.accuracy_score(labels, guess, **weighted),
        "f1_macro": metrics.f1_score(labels, guess, average="macro", **weighted),
        "auc_macro": 0.5,
        "average_precision_macro": metrics.average_precision_score(labels, shares, **weighted),
        "log_loss": metrics.log_loss(labels, shares, **weighted),
    }
    assert {name: found.baselines[name] for name in due} == pytest.approx(due)


def test_the_calibration_section_allows_for_found_dependence_as_the_metrics_do():
    data = pd.concat([cases.patients(150).assign(patient_id=range(150))] * 3, ignore_index=True)
    section = gi.summarize(data, metrics="auc").calibration._quantities().values()
    names = ("calibration_slope", "calibration_in_the_large", "observed_over_expected")
    for name, found in zip(names, section, strict=True):
        alone = gi.estimate(data, metric=name, n_resamples=0)
        assert alone.undeclared
        assert (found.point, found.interval) == (alone.point, alone.interval)


def test_a_ranking_is_worked_out_on_all_the_rows_only_once(monkeypatch):
    bound, bind = [], Metric.bind

    def counting(metric, data):
        bound.append((metric.name, data.n))
        return bind(metric, data)

    monkeypatch.setattr(Metric, "bind", counting)
    gi.summarize(cases.patients(200))
    assert [bound.count((name, 200)) for name in ("auc", "average_precision")] == [1, 1]


def test_one_bar_follows_the_whole_summary(capsys):
    request = {"by": "site", "baseline": np.full(100, 0.3), "require": "auc > 0.5"}
    gi.summarize(
        cases.patients(100),
        train=cases.training(),
        metrics="auc",
        n_resamples=400,
        progress=True,
        **request,
    )
    lines = capsys.readouterr().err.splitlines()
    assert all(line.startswith("geinfer: Summary: ") for line in lines)
    assert "100%" in lines[-1]
