import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta, binom

import geinfer as gi
from geinfer.records.requirements import Limit, parse_requirement
from tests.summary import cases
from validation.summaries import false_met


def judged(wrong, n, require="error < 0.04", **keywords):
    return gi.summarize(cases.errors(wrong, n), require=require, metrics=["error"], **keywords)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("error < 0.04", ("error", "<", 0.04, False)),
        ("error<=7%", ("error", "<=", 0.07, False)),
        (" r2 \u2265 -.5 ", ("r2", ">=", -0.5, False)),
        ("auc > 8e-1 for every slice", ("auc", ">", 0.8, True)),
        ("huber(delta=2) < 1 in each slice", ("huber(delta=2)", "<", 1, True)),
    ],
)
def test_requirements_are_parsed(text, fields):
    names = ("metric", "relation", "threshold", "every_slice")
    assert parse_requirement(text) == Limit(**dict(zip(names, fields, strict=True)))


@pytest.mark.parametrize(
    "text",
    ["error", "error == 0", "error < nan", "error < 1e999", "error < 0,04", "error < 1 or 1", 0.04],
)
def test_anything_else_is_refused(text):
    with pytest.raises(gi.InputError, match="Can't read the requirement"):
        parse_requirement(text)


def test_a_requirement_is_never_evaluated(tmp_path):
    call = f"open({str(tmp_path / 'ran')!r}, 'w')"
    for text in (f"error < {call}", f"{call} < 1", f"huber(delta={call}) < 1"):
        with pytest.raises(gi.InputError):
            judged(0, 10, text)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("wrong", "verdict"), [(29, "met"), (30, "inconclusive"), (50, "inconclusive"), (52, "not_met")]
)
def test_the_verdict_follows_the_exact_one_sided_bounds(wrong, verdict):
    summary = judged(wrong, 1000)
    (check,) = summary.requirements[0].checks
    assert summary.verdict == verdict
    assert check.bound == pytest.approx(beta.ppf(0.95, wrong + 1, 1000 - wrong))
    assert check.opposite_bound == pytest.approx(beta.ppf(0.05, wrong, 1001 - wrong))
    assert judged(wrong, 1000, "accuracy > 0.96").verdict == verdict


def test_no_errors_show_one_percent_from_299_rows():
    assert judged(0, 299, "error < 1%").verdict == "met"
    short = judged(0, 298, "error < 1%")
    assert (short.verdict, short.requirements[0].rows_needed) == ("inconclusive", 299)


def test_the_rows_needed_do_settle_it_four_times_in_five():
    needed = judged(15, 500).requirements[0].rows_needed
    most_errors = binom.ppf(0.05, needed, 0.04) - 1
    assert binom.cdf(most_errors, needed, 0.03) == pytest.approx(0.8, abs=0.04)
    assert f"{needed:,}" in str(judged(15, 500))


def test_a_printed_bound_never_rounds_onto_its_threshold():
    assert "at most 0.00997" in str(judged(0, 299, "error < 1%"))


def test_one_bad_slice_fails_a_requirement_for_every_slice():
    site = np.where(np.arange(2000) < 100, "bad", "good")
    assert judged(30, 2000, by=site).verdict == "met"
    summary = judged(30, 2000, "error < 0.04 for every slice", by=site)
    assert (summary.verdict, summary.requirements[0].deciding.slice) == ("not_met", "bad")


def test_a_small_slice_leaves_it_inconclusive():
    site = np.where(np.arange(2000) < 5, "small", "large")
    assert judged(0, 2000, "error < 0.04 per slice", by=site).verdict == "inconclusive"


def test_an_undefined_metric_is_never_met():
    data = pd.DataFrame({"y_true": [0, 1] * 50, "y_pred": 0})
    (requirement,) = gi.summarize(data, require="precision > 0.1").requirements
    assert requirement.status == "inconclusive"
    assert "no row is predicted positive" in requirement.deciding.reason


def test_a_sample_that_looks_safe_must_survive_one_very_large_loss():
    def requirement(n, **keywords):
        data = cases.prices(n)
        return gi.summarize(data, require="mse < 2", metrics=["mse"], **keywords).requirements[0]

    few = requirement(100)
    assert (few.status, few.bound < 2) == ("inconclusive", True)
    assert all(remedy in few.deciding.reason for remedy in ("More rows", "train=", "bounds="))
    assert requirement(few.rows_needed).status == "met"


def test_training_labels_or_bounds_say_how_large_a_loss_can_be():
    def labelled(n, seed):
        signal, noise = np.random.default_rng(seed).normal(size=(2, n))
        return pd.DataFrame({"y_true": signal + noise, "y_pred": signal})

    test, train = labelled(200, 0), labelled(1000, 1)[["y_true"]]
    request = {"require": "mse < 2", "metrics": ["mse"]}
    assert gi.summarize(test, **request).verdict == "inconclusive"
    assert gi.summarize(test, train=train, **request).verdict == "met"
    train.loc[0, "y_true"] = 30
    assert gi.summarize(test, train=train, **request).verdict == "inconclusive"
    losses = (test["y_true"] - test["y_pred"]) ** 2
    assert gi.summarize(value=losses, bounds=(0, 20), require="mean < 2").verdict == "met"


@pytest.mark.parametrize("metric", ["mse", "r2"])
def test_a_slice_allows_for_the_largest_loss_of_any_row(metric):
    data, by = cases.prices(), np.arange(300) % 3

    def first_slice(data):
        return gi.summarize(data, metrics=[metric], by=by).slices[0].estimates[metric]

    calm = first_slice(data)
    data.loc[1, "y_pred"] += 30
    wary = first_slice(data)
    assert wary.point == calm.point
    assert np.ptp(list(wary.interval)) > 10 * np.ptp(list(calm.interval))


def test_slices_that_are_the_groups_each_have_an_interval_of_their_own():
    data = cases.errors(30, 400).assign(site=np.arange(400) % 4)
    request = {"by": "site", "metrics": ["error"], "independent": True}
    grouped, plain = gi.summarize(data, group="site", **request), gi.summarize(data, **request)
    assert grouped.slices == plain.slices
    assert any("that group alone" in note for note in grouped.notes)


def test_a_verdict_allows_for_dependence_that_was_not_declared(tmp_path):
    question = np.arange(1000) % 50
    data = pd.DataFrame({"question_id": question, "y_true": 1, "y_pred": 1 * (question > 2)})
    request = {"require": "error < 0.1", "metrics": ["error"]}
    found = gi.summarize(data.assign(x=np.arange(1000)), **request)
    assert found.verdict == "inconclusive"
    assert "column 'question_id'" in found.methods
    assert (
        gi.summarize(data.assign(x=np.arange(1000)), independent=True, **request).verdict == "met"
    )


def test_a_verdict_allows_for_crossed_units_and_verifies(tmp_path):
    rows = np.arange(2000)
    data = pd.DataFrame({"item": rows // 5, "seed": rows % 5, "y_true": 1})
    data.assign(y_pred=1 * ((rows % 5 > 0) | (rows > 600))).to_csv(
        tmp_path / "runs.csv", index=False
    )
    request = {"require": "error < 0.1", "metrics": ["error"]}
    by_item = {"group": "item", **request}
    assert gi.summarize(tmp_path / "runs.csv", independent=True, **by_item).verdict == "met"
    assert gi.summarize(tmp_path / "runs.csv", **by_item).verdict == "inconclusive"
    crossed = gi.summarize(tmp_path / "runs.csv", group=["item", "seed"], **request)
    assert crossed.verdict == "inconclusive"
    assert "crossed" in crossed.methods
    crossed.save(tmp_path / "summary.json")
    assert gi.verify(tmp_path / "summary.json")


def test_a_thin_margin_on_an_unbounded_loss_is_inconclusive():
    data = cases.prices()
    bound = gi.estimate(data, metric="mse", alternative="less", n_resamples=0).interval.high
    (requirement,) = gi.summarize(data, require=f"mse < {bound * 1.001}").requirements
    assert (requirement.status, requirement.bound) == ("inconclusive", bound)
    assert requirement.rows_needed > len(data)


def test_a_just_violated_requirement_on_heavy_losses_is_seldom_met():
    assert false_met.simulate("squared, 1% tenfold outliers", 200, 300)["false_met"] <= 0.1


def test_a_leak_makes_the_verdict_invalid_even_with_nothing_required():
    test = cases.patients()
    with pytest.warns(gi.LeakageWarning):
        assert gi.summarize(test, train=cases.training(test, 60)).verdict == "invalid"
    assert [each.status for each in cases.leaky().requirements] == ["invalid"]
    assert "60 of 600 test rows" in str(cases.leaky())[:400]


def test_an_allowed_leak_needs_the_unflagged_rows_to_pass_too():
    test = cases.patients().drop(columns="y_prob")
    test["y_pred"] = np.where(test.index >= 550, 1 - test["y_true"], test["y_true"])
    train = pd.concat([cases.training(), test.drop(columns="y_pred").head(300)])

    def summary(require, share):
        keywords = {"require": require, "allow_leak": share, "metrics": ["error"]}
        return cases.summarize_quietly(test, train=train, **keywords)

    assert summary("error < 0.3", 0.49).verdict == "invalid"
    assert summary("error < 0.3", 0.5).verdict == "met"
    checks = summary("error < 0.12", 0.5).requirements[0].checks
    assert [(c.scope, c.n, c.status) for c in checks] == [
        ("all", 600, "met"),
        ("unflagged", 300, "not_met"),
    ]


def test_a_leak_that_is_not_confined_to_known_rows_can_not_be_allowed():
    features = cases.patients()
    keywords = {"train": cases.training(features, 60), "test": features, "allow_leak": 0.9}
    summary = cases.summarize_quietly(cases.errors(0, 500), metrics=["error"], **keywords)
    assert (summary.verdict, summary.n_flagged) == ("invalid", None)


def test_no_leakage_is_met_only_after_a_check_for_copies():
    assert cases.clean().verdict == "met"
    assert judged(0, 100, "no leakage").verdict == "inconclusive"
    ids_only = pd.DataFrame({"id": [f"t{i}" for i in range(50)]})
    test = cases.errors(0, 100).assign(id=[f"x{i}" for i in range(100)])
    assert gi.summarize(test, train=ids_only, require="no leakage").verdict == "inconclusive"


def test_copies_within_the_test_set_are_not_counted_as_evidence():
    distinct = cases.patients(60).drop(columns="y_prob")
    distinct["y_pred"] = distinct["y_true"] ^ (np.arange(60) < 12)

    def verdict(test, require):
        return gi.summarize(test, train=cases.training(), require=require, independent=True).verdict

    repeated = pd.concat([distinct] * 4, ignore_index=True)
    for require in ("error < 0.27", "error < 0.14", "error < 0.5"):
        assert verdict(repeated, require) == verdict(distinct, require)
    assert gi.summarize(repeated, require="error < 0.27").verdict == "inconclusive"
    assert (
        gi.summarize(
            repeated[["y_true", "y_pred"]], require="error < 0.27", independent=True
        ).verdict
        == "met"
    )
    assert verdict(repeated, "error < 0.27") == "inconclusive"


def test_a_slice_that_was_never_scored_is_not_met():
    labels = pd.DataFrame(
        {"id": range(260), "y_true": 1, "site": np.repeat([*"abc"], [100, 100, 60])}
    )
    result = gi.summarize(
        pd.DataFrame({"id": range(200), "y_pred": 1}),
        labels,
        by="site",
        require="error < 0.05 for every slice",
        missing="drop",
    )
    deciding = result.requirements[0].deciding
    assert (result.verdict, deciding.slice, deciding.n) == ("inconclusive", "c", 0)
    assert "site = c" in result.to_html()


def test_rows_of_no_weight_do_not_make_up_the_numbers():
    values = np.abs(np.random.default_rng(0).normal(size=60))
    result = gi.summarize(value=values, weight=1.0 * (np.arange(60) < 3), require="mean < 9")
    assert result.verdict == "inconclusive"


def test_a_negated_loss_is_refused():
    with pytest.raises(gi.InputError, match="sign in doubt"):
        gi.summarize(cases.prices(), require="neg_mean_squared_error > 0")


def test_a_slice_of_copies_is_not_met_among_many_distinct_rows():
    rare = cases.patients(10, seed=2).assign(site="rare")
    test = pd.concat([cases.patients(3000), *[rare] * 9], ignore_index=True)
    test = test.drop(columns="y_prob").assign(y_pred=test["y_true"])
    require = "error < 10% for every slice"
    result = gi.summarize(test, train=cases.training(), by="site", require=require)
    assert (result.verdict, result.requirements[0].deciding.slice) == ("inconclusive", "rare")
