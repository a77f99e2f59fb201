import hashlib
import re

import numpy as np
import pandas as pd
import pytest
from pandera.errors import SchemaError

import geinfer as gi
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
