"""Models by tasks, against the closed form of a macro average, and the table for a paper."""

import numpy as np
import pandas as pd
import pytest

import geinfer as gi

RNG = np.random.default_rng(0)
SIZES = {"code": 40, "law": 200, "maths": 90}
WIDE = pd.concat(
    [
        pd.DataFrame({"task": task, "id": range(n)} | {m: RNG.random(n) < p for m, p in skills})
        for task, n in SIZES.items()
        for skills in [[("a", 0.7), ("b", 0.68), ("c", n / 500)]]
    ],
    ignore_index=True,
).astype(dict.fromkeys("abc", int))
LONG = WIDE.melt(["task", "id"], var_name="system")


def compared(models=WIDE, **keywords):
    options = {"metric": "mean", "higher_is_better": True, "n_resamples": 50}
    return gi.compare(models, **options | {"by": "task"} | keywords)


@pytest.fixture(scope="module")
def result():
    return compared()


def test_the_macro_average_counts_tasks_equally(result):
    gaps = (WIDE.a - WIDE.c).groupby(WIDE.task)
    each = {name: own.drop(columns="system") for name, own in LONG.groupby("system")}
    for found in (result, compared(LONG, model="system"), compared(each)):
        pair = found.pair("a", "c")
        assert pair.point == pytest.approx(gaps.mean().mean())
        assert pair.std_error == pytest.approx(np.sqrt((gaps.sem() ** 2).sum()) / 3)
    alone = gi.estimate(WIDE, value="b", where={"task": "code"}, metric="mean", n_resamples=0)
    assert result.tasks["code"]["b"].interval == alone.interval


def test_every_form_has_the_tasks(result, tmp_path):
    for form in ("json", "md", "tex", "csv", "txt"):
        result.save(path := tmp_path / f"result.{form}")
        assert all(task in path.read_text() for task in SIZES)
    assert gi.load(tmp_path / "result.json") == result


def test_one_model_gets_a_table(tmp_path):
    one = compared(WIDE, value="a")
    assert [each.point for each in one.estimates.values()] == [
        pytest.approx(WIDE.groupby("task").a.mean().mean())
    ]
    one.save(tmp_path / "one.json")
    assert "maths" in str(gi.load(tmp_path / "one.json"))


def test_a_task_on_another_scale_stays_out_of_the_average():
    scaled = LONG.assign(value=LONG.value * np.where(LONG.task == "law", 100, 1))
    found = compared(scaled, model="system")
    means = WIDE.groupby("task").a.mean()
    assert found.averaged == ("code", "maths")
    assert found.estimates["a"].point == pytest.approx(means.drop("law").mean())
    assert found.tasks["law"]["a"].point == pytest.approx(100 * means["law"])
    assert "leaves out law" in found.to_table()
    assert len(compared(scaled, model="system", bounds=(0, 100)).averaged) == 3


@pytest.mark.parametrize("roles", [{"group": "id"}, {}])
def test_the_same_questions_in_every_task_count_once(roles):
    law = WIDE.query("task == 'law'")
    copies = pd.concat([law.assign(task=language) for language in ("de", "en", "fr", "sw")])
    low, high = compared(copies.reset_index(drop=True), **roles).estimates["a"].interval
    assert high - low > 2 * 1.96 * law.a.sem()


def test_labels_and_predictions_are_scored_within_each_task():
    labels = WIDE[["task", "id"]].assign(y_true=WIDE.a)
    models = {name: WIDE[["task", "id"]].assign(y_pred=WIDE[name]) for name in "bc"}
    found = compared(models, labels=labels, metric="accuracy")
    hits = (WIDE.a == WIDE.b).groupby(WIDE.task).mean()
    assert found.estimates["b"].point == pytest.approx(hits.mean())


def test_a_papers_table_marks_the_contenders(result):
    markdown = result.to_table("markdown", caption="Results", percent=True)
    assert [f"**{name}**" in markdown for name in "abc"] == [True, True, False]
    assert f"{100 * result.estimates['c'].point:.1f} " in markdown
    latex = result.to_table(caption="50% & more", label="tab:main")
    assert r"\caption{50\% \& more}\label{tab:main}" in latex
    assert r"\textbf{a}" in latex
    with pytest.raises(gi.InputError, match="is for shares"):
        compared(LONG.assign(value=LONG.value * 50), model="system").to_table(percent=True)


@pytest.mark.parametrize("options", [{"metric": "pass@1"}, {"average_over": "groups"}])
def test_copies_of_each_sample_leave_the_average_of_tasks_as_sure_as_it_was(options):
    item = np.arange(400)
    once = pd.DataFrame({"item": item, "task": item < 100, "value": item % 3 == 0})
    options = {"metric": "mean", "group": "item", "by": "task", "n_resamples": 0} | options
    plain, copied = (
        gi.compare({"a": pd.concat([once] * copies, ignore_index=True)}, **options).estimates["a"]
        for copies in (2, 10)
    )
    assert copied.interval.high == pytest.approx(plain.interval.high, abs=1e-3)
    assert copied.interval.high - copied.point < 2.5 * copied.std_error


def test_text_in_a_wide_file_is_read_as_written_once_the_models_are_named(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("y_true,a,b\n" + "007,7,007\n2,2,2\n" * 10)
    with pytest.raises(gi.InputError, match="columns="):
        gi.compare(path, metric="exact_match")
    listed = gi.compare(path, metric="exact_match", columns=["a", "b"])
    named = gi.compare({"a": "a", "b": "b"}, path, metric="exact_match")
    assert listed.pairs[0].point == named.pairs[0].point == -0.5


def test_a_task_that_a_model_lacks_is_named_unless_missing_says_what_to_do():
    partial = LONG[(LONG.system != "b") | (LONG.task != "law")]
    with pytest.raises(gi.InputError, match="'b' was not scored on 'law'"):
        compared(partial, model="system")
    assert compared(partial, model="system", missing="drop").averaged == ("code", "maths")
