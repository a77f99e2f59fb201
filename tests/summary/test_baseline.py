import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import geinfer as gi
from geinfer.cli.app import main
from tests.summary import cases

GATE = "auc - baseline > -0.01"


def rivals(n=400):
    """A model, and in `old` a weaker one that sees only one of the two features."""
    data = cases.patients(n).assign(id=lambda rows: [f"p{row}" for row in rows.index])
    return data.assign(old=expit(data["a"] - 1))[["id", "site", "y_true", "y_prob", "old"]]


def as_table(data):
    return data[["id", "old"]].rename(columns={"old": "y_prob"}).iloc[::-1]


def test_every_metric_has_the_difference_that_compare_gives():
    data = rivals()
    summary = gi.summarize(data, baseline="old")
    assert summary.differences.keys() == summary.estimates.keys()
    for metric in ("auc", "error", "log_loss"):
        models = {"new": data[["id", "y_prob"]], "old": as_table(data)}
        compared = gi.compare(models, data[["id", "y_true"]], metric=metric, n_resamples=0)
        pair, found = compared.pair("new", "old"), summary.differences[metric]
        assert (found.estimate.point, *found.estimate.interval) == pytest.approx(
            (pair.point, *pair.interval)
        )
        assert found.baseline == pytest.approx(compared.estimates["old"].point)


def test_every_way_of_giving_it_agrees(tmp_path):
    data = rivals()
    own, labels, table = data.drop(columns="old"), data[["id", "y_true"]], as_table(data)
    table.to_csv(tmp_path / "old.csv", index=False)
    arrays = {"y_true": data["y_true"].to_numpy(), "y_prob": data["y_prob"].to_numpy()}
    calls = [
        ((own,), {"baseline": table}),
        ((own,), {"baseline": table.merge(labels)}),
        ((own,), {"baseline": str(tmp_path / "old.csv")}),
        ((own,), {"baseline": data["old"].to_numpy()}),
        ((data[["id", "y_prob"]], labels), {"baseline": table}),
        ((data[["id", "y_prob"]], data[["id", "y_true", "old"]]), {"baseline": "old"}),
        ((arrays["y_prob"], arrays["y_true"]), {"baseline": data["old"].to_numpy()}),
        ((), arrays | {"baseline": data["old"].tolist()}),
    ]
    expected = gi.summarize(data, baseline="old", metrics="auc").differences["auc"].estimate
    for positional, keywords in calls:
        found = gi.summarize(*positional, metrics="auc", **keywords).differences["auc"].estimate
        assert (found.point, *found.interval) == pytest.approx((expected.point, *expected.interval))


def test_a_regression_fails_the_gate_and_says_why():
    data = rivals(1000)
    assert gi.summarize(data, baseline="old", metrics="auc", require=GATE)
    assert gi.summarize(data, baseline=data["y_prob"], metrics="auc", require=GATE)
    worse = gi.summarize(data, y_prob="old", baseline="y_prob", metrics="auc", require=GATE)
    assert (worse.verdict, bool(worse)) == ("not_met", False)
    assert GATE in str(AssertionError(worse))


def test_a_regression_in_one_slice_is_found():
    data = rivals(1500).assign(old=lambda rows: rows["y_prob"])
    data.loc[data["site"] == "west", "y_prob"] = 0.3
    require = "brier - baseline < 0.02 for every slice"
    summary = gi.summarize(data, baseline="old", by="site", metrics="brier", require=require)
    assert (summary.verdict, summary.requirements[0].deciding.slice) == ("not_met", "west")


def test_a_difference_of_counts_is_bounded_with_a_continuity_correction():
    data = cases.errors(10, 100).assign(old=cases.errors(20, 100)["y_pred"])
    keywords = {"metric": "error", "independent": True}
    summary = gi.summarize(data, baseline="old", require="error - baseline < 0", **keywords)
    models = {"new": data["y_pred"], "old": data["old"]}
    plain = gi.compare(models, y_true=data["y_true"], alternative="less", **keywords)
    expected = plain.pair("new", "old").interval.high + 0.5 / 100
    assert summary.requirements[0].bound == pytest.approx(expected)


def test_a_few_groups_cannot_show_that_the_model_never_fails_on_one():
    data = cases.errors(0, 2000).assign(old=lambda rows: rows["y_pred"], unit=np.arange(2000) % 10)
    keywords = {"baseline": "old", "metrics": "error", "require": "error - baseline < 0.02"}
    assert gi.summarize(data.drop(columns="unit"), **keywords).verdict == "met"
    assert gi.summarize(data, group="unit", **keywords).verdict == "inconclusive"


@pytest.mark.parametrize("named", ["old.csv", "old"])
def test_a_spec_names_it_and_the_summary_verifies(tmp_path, named):
    data = rivals()
    data.to_csv(tmp_path / "new.csv", index=False)
    as_table(data).to_csv(tmp_path / "old.csv", index=False)
    spec = f'predictions = "new.csv"\nbaseline = "{named}"\nmetrics = "auc"\nrequire = "{GATE}"'
    (tmp_path / "spec.toml").write_text(spec)
    gi.summarize(spec=tmp_path / "spec.toml").save(tmp_path / "summary.json")
    assert gi.verify(tmp_path / "summary.json")
    as_table(data).assign(y_prob=0.5).to_csv(tmp_path / "old.csv", index=False)
    assert bool(gi.verify(tmp_path / "summary.json")) == (named == "old")


def test_a_column_of_text_is_read_as_it_was_written(tmp_path):
    rows = "y_true,y_pred,old\n" + "NA,NA,NA\n007,007,7\n" * 10
    (tmp_path / "answers.csv").write_text(rows)
    summary = gi.summarize(tmp_path / "answers.csv", metrics="exact_match", baseline="old")
    assert summary.differences["exact_match"].baseline == 0.5


def test_a_baseline_of_classes_has_only_their_differences():
    data = rivals()
    classes = pd.DataFrame({"id": data["id"], "y_pred": 1 * (data["old"] > 0.5)})
    summary = gi.summarize(data, baseline=classes, metrics=["error", "auc"])
    assert list(summary.differences) == ["error"]
    assert "y_prob" in summary.unavailable["auc - baseline"]
    with pytest.raises(gi.InputError, match="y_prob"):
        gi.summarize(data, baseline=classes, metrics=["error"], require=GATE)


@pytest.mark.parametrize(
    ("columns", "baseline", "message"),
    [
        ({}, None, "needs baseline="),
        ({}, "older", "neither a column of the data nor a file"),
        ({}, as_table(rivals(399)), "no prediction"),
        ({"y_pred": 0}, "old", "unclear which kind"),
    ],
)
def test_a_baseline_that_cannot_be_read_one_way_is_refused(columns, baseline, message):
    with pytest.raises(gi.InputError, match=message):
        gi.summarize(rivals().assign(**columns), baseline=baseline, require=GATE)


def test_the_command_exits_with_4_on_a_regression_and_spares_the_baseline(tmp_path, monkeypatch):
    data = rivals()
    monkeypatch.chdir(tmp_path)
    data[["id", "y_prob"]].to_csv("old.csv", index=False)
    data.assign(y_prob=data["old"]).to_csv("new.csv", index=False)
    command = ["geinfer", "summary", "new.csv", "--baseline", "old.csv", "--metrics", "auc"]
    for more, code in ((["--require", GATE], 4), (["-o", "old.csv"], 2)):
        monkeypatch.setattr(sys, "argv", [*command, *more])
        with pytest.raises(SystemExit) as stopped:
            main()
        assert stopped.value.code == code


def test_a_baselines_column_is_no_feature():
    test, train = cases.patients(), cases.training()
    # A score that holds the label would be suspected, were it a feature.
    test, train = (each.assign(old=0.1 + 0.8 * each["y_true"]) for each in (test, train))
    request = {"train": train, "metrics": "auc", "require": "no leakage"}
    assert gi.summarize(test, **request).independence.status == "suspect"
    summary = gi.summarize(test, baseline="old", **request)
    assert summary.verdict == "met"
    assert "old" not in [each.column for each in summary.shift]
