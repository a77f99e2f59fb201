import hashlib
import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandera.errors import SchemaError
from sklearn.linear_model import LinearRegression

import geinfer as gi
from geinfer.records.render.document import Banner
from geinfer.records.report.words import in_plain_words
from tests.summary import cases


def test_sections_come_in_the_order_that_a_reviewer_reads_them():
    markdown = cases.clean().to_markdown()
    assert markdown.index("Verdict: met") < markdown.index("## ")
    assert re.findall(r"^## ([\w ]+)", markdown, re.MULTILINE) == [
        "Requirements",
        "Rows",
        "Metrics",
        "Discrimination",
        "Calibration",
        "Net benefit",
        "Slices",
        "Leakage audit",
        "Test set against training set",
        "Loss distribution",
        "Methods",
        "Provenance",
    ]


def test_every_form_shows_the_same_rounded_numbers():
    summary = cases.clean()
    auc = summary.estimates["auc"]
    forms = (str(summary), summary.to_markdown(), summary.to_latex(), summary._repr_html_())
    for number in (auc.point, auc.interval.low, auc.interval.high):
        assert all(re.search(rf"{number:.3f}\D", form) for form in forms)
    assert max(map(len, str(summary).splitlines())) <= 100


@pytest.mark.parametrize("case", [cases.clean, cases.leaky, cases.hostile])
def test_the_tidy_frame_passes_its_schema(case):
    frame = gi.schemas.summary.validate(case().to_frame())
    metrics = frame.query("section == 'metric' and scope == 'all'").set_index("metric")
    assert metrics["point"].to_dict() == {k: e.point for k, e in case().estimates.items()}
    with pytest.raises(SchemaError):
        gi.schemas.summary.validate(frame.assign(low=frame["high"] + 1))


def test_names_stay_text_in_every_file(tmp_path):
    for extension in ("html", "md", "tex", "csv", "txt"):
        cases.hostile().save(tmp_path / f"r.{extension}")
    saved = {path.suffix: path.read_text(encoding="utf-8") for path in tmp_path.iterdir()}
    assert not any("\x1b" in text for text in saved.values())
    assert not any("<script" in saved[form] for form in (".html", ".md", ".tex"))
    assert r"\input" not in saved[".tex"]
    assert "[red]x[/red]" in saved[".txt"]
    assert "'=1+1" in set(pd.read_csv(tmp_path / "r.csv")["slice"])


def test_no_feature_value_reaches_a_report():
    test = cases.patients().assign(secret=[f"canary{i}" for i in range(600)], pay=987654.321)
    train = cases.training(test, 60).fillna({"secret": "canary", "pay": 987654.321})
    summary = cases.summarize_quietly(test, train=train)
    assert summary.verdict == "invalid"
    assert not re.search("canary|987654", summary.to_json() + str(summary))


def test_the_page_names_the_record_that_is_signed(tmp_path):
    summary = gi.summarize(cases.errors(1, 10))
    summary.save(tmp_path / "s.json")
    digest = hashlib.sha256((tmp_path / "s.json").read_bytes()).hexdigest()
    assert digest in gi.load(tmp_path / "s.json").to_html()


def test_the_methods_paragraph_states_what_was_and_was_not_done():
    assert "npv (Clopper-Pearson)" in cases.clean().methods
    assert "does not prove independence" in cases.clean().methods
    grouped = gi.summarize(cases.prices(), group=np.arange(300) // 10).methods
    assert "300 rows in 30 groups" in grouped
    assert "was not checked" in grouped


def test_the_leak_in_the_heart_data_heads_the_report(real_data):
    data = pd.read_csv(real_data / "heart_1025.csv")
    order = np.random.RandomState(0).permutation(len(data))
    train, test = data.iloc[order[:820]], data.iloc[order[820:]]
    summary = cases.summarize_quietly(test, y_true="target", y_pred=test["target"], train=train)
    assert summary.verdict == "invalid"
    assert "198 of 205 test rows" in "\n".join(str(summary).splitlines()[:5])


@pytest.mark.parametrize("case", [cases.clean, cases.leaky])
def test_a_signer_reads_no_python(case):
    assert not re.search(
        r"\w=|--[a-z]|\by_[a-z]+|geinfer\.[a-z]", case().to_markdown().replace("\\", "")
    )


@pytest.mark.parametrize(
    ("note", "plain"),
    [
        ("Give it as train= (--train).", "Give it as the \u201ctrain\u201d setting."),
        ("Pass accept=['target'].", "Pass the \u201caccept\u201d setting ('target')."),
        (
            "There is no y_pred, so y_prob was cut.",
            "There is no column for the prediction, so the probability was cut.",
        ),
        ("It doesn't use 'a b=c y_true'.", "It doesn't use 'a b=c y_true'."),
        ("cost(false_positive=1, false_negative=5)", "cost(false_positive=1, false_negative=5)"),
    ],
)
def test_notes_are_put_in_words_for_the_signer_alone(note, plain):
    summary = replace(cases.clean(), notes=(note,))
    assert in_plain_words(summary).notes == (plain,)
    assert note in str(summary)


def test_the_authors_words_stay_as_written():
    words = "Not for y_prob near threshold=0.2 <b>"
    summary = gi.summarize(cases.errors(1, 10), limitations=words, model_version="2.1")
    page = summary.to_html()
    assert html.escape(words) in page
    assert f"Computed on {summary.provenance.date}." in page


def test_verify_is_offered_only_where_it_works(tmp_path):
    cases.errors(1, 10).to_csv(path := tmp_path / "rows.csv", index=False)
    own = gi.RowMetric(lambda y, p: 1.0 * (y != p), name="own")
    summaries = (
        gi.summarize(path),
        gi.summarize(cases.errors(1, 10)),
        gi.summarize(path, metric=own),
    )
    offered = ["geinfer verify" in each.to_html() for each in summaries]
    assert offered == [bool(gi.verify(each)) for each in summaries] == [True, False, False]


def test_a_met_verdict_over_miscalibrated_risks_is_not_green():
    data = cases.patients()
    summary = gi.summarize(data.assign(y_prob=data["y_prob"] / 4), require="auc > 0.7")
    banner = next(block for block in summary._document().blocks if isinstance(block, Banner))
    assert (summary.verdict, banner.tone) == ("met", "caution")
    assert "risks are too low" in banner.text


def test_the_frame_and_the_page_hold_gaps_differences_and_both_ends_of_a_range():
    data = cases.patients()
    summary = gi.summarize(
        data.assign(old=1 / (1 + np.exp(1 - data["a"]))),
        baseline="old",
        by="site",
        threshold=0.3,
        require=["0.7 < auc < 0.9", "recall gap < 0.4"],
    )
    frame = gi.schemas.summary.validate(summary.to_frame())
    ends = frame.query("requirement == '0.7 < auc < 0.9'")
    assert sorted(ends["threshold"]) == [0.7, 0.9]
    recalls = (data["y_prob"] >= 0.3)[data["y_true"] == 1].groupby(data["site"]).mean()
    gap = frame.query("section == 'gap' and metric == 'recall'")["point"].iloc[0]
    assert gap == pytest.approx(np.ptp(recalls))
    page = summary.to_markdown()
    assert re.search(r"\| auc \|.*\| better \|", page)
    north = data.query("site == 'north'")["y_true"]
    assert f"| north | {len(north)} | {north.sum()} |" in page
    assert "at or above a cut-off of 0.3" in summary.methods


def test_a_learners_methods_describe_the_audit_of_its_splits():
    data = cases.patients(120)
    summary = gi.summarize_learner(
        LinearRegression(), data[["a", "b"]], data["c"], method="cv", cv=3, metrics="mae", n_jobs=1
    )
    assert "each fit's test rows from its training rows" in summary.methods
    assert "test data" not in summary.methods
