"""The cut-off, the prevalence, ranges, and what the author says of the model."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

import geinfer as gi
from geinfer.records.requirements import parse_requirement
from tests.summary import cases


def test_without_a_threshold_the_summary_leads_with_what_needs_none_and_names_the_cut_off():
    summary = gi.summarize(cases.patients(200), require=["auc > 0.6", "recall > 0.2"])
    assert [each.reason is None for each in summary.requirements] == [True, False]
    assert "cut-off of 0.5" in summary.requirements[1].reason
    assert (summary.cut_off.value, summary.cut_off.chosen) == (0.5, False)
    names = list(gi.summarize(cases.patients(200)).estimates)
    assert names[:5] == ["auc", "average_precision", "brier", "log_loss", "error"]
    assert gi.summarize(cases.errors(3, 50), metrics="recall").cut_off is None


def test_a_threshold_decides_the_rates_and_is_tabulated():
    data = cases.patients(200)
    summary = gi.summarize(data, metrics="recall", threshold=0.13, require="sensitivity > 0.7")
    assert summary.estimates["recall"].point == (data.query("y_true == 1").y_prob >= 0.13).mean()
    assert "threshold of 0.13" in summary.requirements[0].reason
    assert 0.13 in [each.threshold for each in summary.net_benefit if each.tabulated]


def test_a_prevalence_gives_the_populations_figures_from_cases_and_controls():
    data = cases.patients(400)
    enriched = pd.concat([data, *[data.query("y_true == 1")] * 2], ignore_index=True)
    keywords = {"metrics": ["ppv", "npv"], "threshold": 0.3, "independent": True}

    def points(summary):
        calibration = summary.calibration._quantities().values()
        benefits = [each.advantage for each in summary.net_benefit]
        return [each.point for each in (*summary.estimates.values(), *calibration, *benefits)]

    restored = gi.summarize(enriched, prevalence=data["y_true"].mean(), **keywords)
    assert points(restored) == pytest.approx(points(gi.summarize(data, **keywords)))


def test_net_benefit_is_set_against_the_better_default():
    summary = gi.summarize(cases.patients(), metrics="auc", thresholds=[0.05, 0.6])
    for each in summary.net_benefit:
        assert each.advantage.point == pytest.approx(each.model.point - max(each.act_on_all, 0))
    low, high = (each for each in summary.net_benefit if each.tabulated)
    # Acting on nearly all rows differs from acting on all in only a few, which pairing shows.
    assert np.ptp(tuple(low.advantage.interval)) < np.ptp(tuple(low.model.interval)) / 3
    assert high.advantage.interval == high.model.interval


@pytest.mark.parametrize(
    ("text", "sides"),
    [
        ("0.8 < calibration_slope <= 1.2", [(">", 0.8), ("<=", 1.2)]),
        ("1.2 > calibration_slope >= .8", [(">=", 0.8), ("<", 1.2)]),
        ("bias Between -1 and 5% for every slice", [(">=", -1), ("<=", 0.05)]),
    ],
)
def test_ranges_are_parsed(text, sides):
    assert [(side.relation, side.threshold) for side in parse_requirement(text).sides] == sides


@pytest.mark.parametrize(
    "text",
    ["1.2 < bias < 0.8", "0.8 < bias > 1.2", "bias between 2 and 1", "0<bias between 1 and 2"],
)
def test_what_is_no_range_is_refused(text):
    with pytest.raises(gi.InputError, match="is not a range"):
        parse_requirement(text)


@pytest.mark.parametrize(
    ("n", "sharpness", "verdict"),
    [(3000, 1, "met"), (150, 1, "inconclusive"), (3000, 2, "not_met"), (3000, 0.5, "not_met")],
)
def test_a_range_needs_both_its_ends(n, sharpness, verdict, tmp_path):
    data, require = cases.patients(n, sharpness=sharpness), "0.8 < calibration_slope < 1.2"
    summary = gi.summarize(data, metrics="brier", require=require)
    assert summary.verdict == verdict
    assert summary.calibration.slope.interval == summary.estimates["calibration_slope"].interval
    summary.save(tmp_path / "summary.json")
    assert gi.load(tmp_path / "summary.json") == summary


def test_clear_miscalibration_is_found_though_nothing_required_it():
    data = cases.patients()
    assert gi.summarize(data, metrics="auc").calibration.faults == ()
    low = gi.summarize(data.assign(y_prob=data["y_prob"] / 4), metrics="auc", require="auc > 0.7")
    assert low.verdict == "met"
    assert "too low" in low.calibration.faults[0]


def test_a_metric_that_repeats_another_gives_way_unless_it_was_asked_for():
    data = cases.errors(3, 50)
    assert gi.summarize(data).redundant == ("accuracy",)
    assert gi.summarize(data, require="accuracy > 0.5").redundant == ("error",)
    assert gi.summarize(data, metrics=["error", "accuracy"]).redundant == ()


def test_the_authors_words_and_the_date_are_recorded_and_it_verifies_later(tmp_path):
    cases.errors(3, 50).to_csv(tmp_path / "test.csv", index=False)
    (tmp_path / "spec.toml").write_text(
        'predictions = "test.csv"\nmetrics = "error"\nintended-use = "Triage"\nmodel_version = 3\n'
        'limitations = ["Adults only", "One site"]'
    )
    summary = gi.summarize(spec=tmp_path / "spec.toml", outcome="Death by day 30")
    assert summary.about == {
        "intended_use": "Triage",
        "outcome": "Death by day 30",
        "model_version": "3",
        "limitations": "Adults only\nOne site",
    }
    assert date.fromisoformat(summary.provenance.date) > date(2020, 1, 1)
    content = json.loads(summary.to_json())
    content["provenance"]["date"] = "2020-01-01"
    (tmp_path / "summary.json").write_text(json.dumps(content))
    assert gi.verify(tmp_path / "summary.json")
    with pytest.raises(gi.InputError, match="in quotes"):
        gi.summarize(spec=tmp_path / "spec.toml", model_version=2.10)


def test_censored_risks_get_their_own_panel_calibration_and_net_benefit():
    rng = np.random.default_rng(0)
    rate = rng.lognormal(size=1500)
    event, lost = rng.exponential(1 / rate), rng.exponential(1.5, 1500)
    data = {"y_true": 1 * (event <= lost), "y_prob": 1 - np.exp(-rate / 2)}
    keywords = {"threshold": 0.3, "thresholds": 0.3}
    summary = gi.summarize(data, follow_up=np.minimum(event, lost), horizon=0.5, **keywords)
    complete = gi.summarize(data | {"y_true": 1 * (event <= 0.5)}, metrics="auc", **keywords)
    assert summary.task == "survival"
    assert {"c_index", "auc", "brier", "recall"} <= summary.estimates.keys()
    assert 1 in summary.calibration.observed_over_expected.interval
    assert np.mean([each.at in each.estimate.interval for each in summary.calibration.curve]) > 0.8
    ours, truth = (next(b for b in s.net_benefit if b.tabulated) for s in (summary, complete))
    assert ours.act_on_all == pytest.approx(truth.act_on_all, abs=0.02)
    assert truth.advantage.point in ours.advantage.interval


def test_labels_that_a_proxy_stands_in_for_are_never_read_as_true():
    data = cases.patients(1000)
    judged = data.assign(judge=1 * (data["y_prob"] > 0.2), y_true=data["y_true"][::4])
    summary = gi.summarize(judged, proxy="judge", metrics="error")
    alone = gi.summarize(data[::4], metrics="error")
    assert list(summary.class_counts.values()) == list(alone.class_counts.values())
    assert summary.calibration.slope.point == pytest.approx(alone.calibration.slope.point)
    assert summary.baselines == pytest.approx(alone.baselines)


def test_text_gets_its_own_panel():
    texts = {"y_true": ["a cat", "NA", "the dog"] * 10, "y_pred": ["a cat", "NA", "a dog"] * 10}
    summary = gi.summarize(texts, metric="wer")
    assert (summary.task, list(summary.estimates)) == ("text", ["wer", "exact_match"])


def test_labels_that_only_a_function_can_read_leave_out_the_usual_panel():
    def found(y_true, y_pred):
        return [len(set(a) & set(b)) / 2 for a, b in zip(y_true, y_pred, strict=True)]

    spans = pd.DataFrame({"y_true": [["a", "b"], ["c", "d"]] * 20, "y_pred": [["a"], []] * 20})
    summary = gi.summarize(spans, metric=gi.RowMetric(found, bounds=(0, 1)), require="found > 0.1")
    assert (summary.verdict, list(summary.estimates)) == ("met", ["found"])
    assert "found" in str(summary)


def test_gusto_is_judged_at_its_clinical_threshold(real_data):
    keywords = {"y_true": "day30", "y_prob": "risk", "threshold": 0.05, "metrics": "sensitivity"}
    path = real_data / "gusto_us_predictions.csv"
    summary = gi.summarize(path, require="sensitivity > 0.7", **keywords)
    assert (summary.verdict, round(summary.requirements[0].point, 3)) == ("met", 0.829)
