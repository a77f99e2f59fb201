"""The ways of passing models, and models whose rows differ."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier

import geinfer as gi
from tests.data.layouts.test_lm_eval import write_log

N = 40
Y = np.arange(N) % 2
OLD, NEW = (np.where(np.arange(N) < wrong, 1 - Y, Y) for wrong in (12, 4))
LABELS = pd.DataFrame({"id": [f"r{i}" for i in range(N)], "y_true": Y})


def compare(*data, metric="error", **keywords):
    return gi.compare(*data, metric=metric, n_resamples=0, **keywords)


def frame(predicted, *, labelled=False, seed=0):
    table = LABELS.assign(y_pred=predicted).sample(frac=1, random_state=seed)
    return table if labelled else table.drop(columns="y_true")


def refusal(*data, **keywords):
    with pytest.raises(gi.InputError) as caught:
        compare(*data, **keywords)
    return str(caught.value)


def wide(**columns):
    return pd.DataFrame({"old": 1.0 * (OLD != Y), "new": 1.0 * (NEW != Y), **columns})


LONG = pd.concat([frame(p, labelled=True).assign(name=n) for n, p in (("old", OLD), ("new", NEW))])
SHAPES = {
    "arrays": (({"old": OLD, "new": NEW}, Y), {}),
    "lists and y_true": (({"old": list(OLD), "new": list(NEW)},), {"y_true": Y}),
    "frames": (({"old": frame(OLD), "new": frame(NEW, seed=1)}, LABELS), {}),
    "frames with labels": (
        ({"old": frame(OLD, labelled=True), "new": frame(NEW, labelled=True, seed=1)},),
        {},
    ),
    "a frame and an array": (({"old": frame(OLD), "new": NEW}, LABELS), {}),
    "named series": (([pd.Series(OLD, name="old"), pd.Series(NEW, name="new")], Y), {}),
    "wide": ((LABELS.assign(old=OLD, new=NEW),), {}),
    "wide and labels": ((LABELS[["id"]].assign(old=OLD, new=NEW)[::-1], LABELS), {}),
    "wide and an array": ((pd.DataFrame({"old": OLD, "new": NEW}), Y), {}),
    "polars": ((pl.DataFrame({"truth": Y, "old": OLD, "new": NEW}),), {"y_true": "truth"}),
    "columns": ((LABELS.assign(old=OLD, x=Y, new=NEW),), {"columns": ["old", "new"]}),
    "a list of y_pred": ((LABELS.assign(old=OLD, x=Y, new=NEW),), {"y_pred": ["old", "new"]}),
    "names of columns": (({"old": "p", "new": "q"}, LABELS.assign(p=OLD, q=NEW)), {}),
    "a dict of columns": (({"y_true": Y, "old": OLD, "new": NEW},), {}),
    "long": ((LONG,), {"model": "name"}),
    "scores": ((wide(),), {"metric": "mean"}),
    "text classes": (
        (pd.DataFrame({"y_true": Y, "old": OLD, "new": NEW}).map(["cat", "dog"].__getitem__),),
        {},
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_answer(shape):
    data, keywords = SHAPES[shape]
    result = compare(*data, **keywords)
    assert list(result.estimates) == ["old", "new"]
    pair = result.pair("old", "new")
    assert (pair.point, pair.p_value) == pytest.approx((0.2, 0.0046777), rel=1e-4)


def test_files_are_named_for_what_tells_them_apart(tmp_path):
    paths = [tmp_path / name for name in ("a/p.csv", "b/p.csv", "b/q.csv")]
    for path, predicted in zip(paths, (OLD, NEW, OLD), strict=True):
        path.parent.mkdir(exist_ok=True)
        frame(predicted, labelled=True).to_csv(path, index=False)
    assert list(compare(paths[:2]).estimates) == ["a", "b"]
    assert list(compare(list(map(str, paths[1:]))).estimates) == ["p", "q"]
    assert compare([paths[0], paths[0]]).pair("p", "p (2)").p_value == 1


def test_the_callers_frame_is_left_alone():
    given = wide(item=np.arange(N))
    before = given.copy()
    compare(given, metric="mean")
    pd.testing.assert_frame_equal(given, before)


@pytest.mark.parametrize(
    "extra",
    [
        {"Unnamed: 0": np.arange(N)},
        {"k": np.arange(N)[::-1] + 1},
        {"question_id": np.arange(N) * 7},
        {"prompt": [f"say {i}" for i in range(N)]},
        {"asked": pd.date_range("2020-01-01", periods=N)},
    ],
)
def test_ids_and_text_are_passed_over_with_a_note(extra):
    result = compare(wide(**extra), metric="mean")
    assert list(result.estimates) == ["old", "new"]
    assert repr(next(iter(extra))) in result.notes[0]


@pytest.mark.parametrize(
    "extra", [{"weight": np.ones(N) / 2}, {"site": np.arange(N) // 4}, {"z": np.arange(N) ** 2}]
)
def test_a_doubtful_column_is_asked_about(extra):
    (name,) = extra
    assert f"whether these columns are models: {name!r}" in refusal(wide(**extra), metric="mean")
    role = "weight" if name == "weight" else "group"
    assert list(compare(wide(**extra), metric="mean", **{role: name}).estimates) == ["old", "new"]


def test_a_model_with_a_stray_word_is_reported_not_passed_over():
    message = refusal(wide(third=[0.5] * (N - 1) + ["timeout"]), metric="mean")
    assert "'third'" in message
    assert "timeout" in message


def test_too_few_models():
    assert "two or more" in refusal({"old": OLD}, Y)
    assert "two or more" in refusal(LABELS.assign(y_pred=OLD))
    assert "two or more" in refusal([], Y)
    assert "compare_learners" in refusal({"a": DummyClassifier(), "b": DummyClassifier()}, Y)


@pytest.mark.parametrize("labelled", [True, False])
def test_rows_that_one_model_lacks(labelled):
    short = frame(NEW, labelled=labelled).query("id not in ['r1', 'r20']")
    data = ({"old": frame(OLD, labelled=labelled), "new": short}, None if labelled else LABELS)
    message = refusal(*data)
    assert all(word in message for word in ("'new'", "'r1'", "'r20'", "missing="))

    dropped = compare(*data, missing="drop")
    assert [each.point for each in dropped.estimates.values()] == [11 / 38, 3 / 38]
    assert dropped.estimates["old"].rows.dropped == 2
    assert "complete-case" in dropped.notes[-1]

    worst = compare(*data, missing="worst")
    assert [each.point for each in worst.estimates.values()] == [12 / 40, 5 / 40]
    assert worst.estimates["new"].rows.counted_as_worst == 2


def test_gaps_in_a_wide_frame():
    gappy = wide(site=np.arange(N) // 4)
    gappy.loc[0, "old"] = gappy.loc[39, "new"] = np.nan
    keywords = {"metric": "mean", "group": "site", "higher_is_better": False}
    assert "row 39" in refusal(gappy, **keywords)
    expected = compare(gappy.dropna(), **keywords).pair("old", "new")
    assert compare(gappy, missing="drop", **keywords).pair("old", "new") == expected
    assert compare(gappy, missing="worst", **keywords).estimates["new"].point == 5 / 40


def test_a_row_counted_as_worst_keeps_its_group():
    full = frame(OLD, labelled=True).assign(site=lambda f: f.index // 4)
    wrong = full.assign(y_pred=np.where(full.index < 4, 1 - full["y_true"], full["y_true"]))
    keywords = {"group": "site", "missing": "worst"}
    lacking = compare({"new": wrong[wrong.index >= 4], "old": full}, **keywords).pair("new", "old")
    scored = compare({"new": wrong, "old": full}, **keywords).pair("new", "old")
    assert (lacking.n_units, lacking.std_error) == (10, pytest.approx(scored.std_error))


def test_models_must_agree_on_what_the_rows_are():
    old, new = frame(OLD, labelled=True), frame(NEW, labelled=True)
    relabelled = new.assign(y_true=np.where(new["id"] == "r7", 0, new["y_true"]))
    assert "different y_true" in (message := refusal({"old": old, "new": relabelled}))
    assert "'r7'" in message
    regrouped = {"old": old.assign(g=np.arange(N) % 5), "new": new.assign(g=np.arange(N) % 4)}
    assert "different group" in refusal(regrouped, group="g")
    elsewhere = {"old": old, "new": new.assign(id=new["id"] + "x")}
    assert "No row was scored by every model" in refusal(elsewhere, missing="drop")


def test_without_ids_lengths_and_indexes_must_agree():
    old = pd.Series(1.0 * OLD)
    assert "'new' has 39 rows" in refusal({"old": old, "new": old[1:]}, metric="mean")
    assert "different indexes" in refusal({"old": old, "new": old[::-1]}, metric="mean")
    assert "different indexes" in refusal({"old": old, "new": old[::-1]}, Y)


def test_an_undefined_metric_names_the_model():
    with pytest.raises(gi.NotEstimableError, match="For 'never'"):
        compare({"old": OLD, "never": np.zeros(N)}, Y, metric="precision")


def test_a_folder_of_harness_logs(tmp_path):
    for name, right in (("small", 8), ("large", 14)):
        marks = [1.0] * right + [0.0] * (20 - right)
        write_log(tmp_path / name, filters=("strict", "flexible"), exact_match=marks)
    assert "Which one?" in refusal(tmp_path, metric="mean")
    keywords = {"metric": "mean", "where": {"filter": "strict"}}
    folders = [tmp_path / "small", tmp_path / "large"]
    files = [next(folder.iterdir()) for folder in folders]
    for models in (tmp_path, folders, files, {folder.name: folder for folder in folders}):
        pair = compare(models, **keywords).pair("large", "small")
        assert (pair.n, pair.point) == (20, pytest.approx(0.3))
    assert compare(tmp_path, group="doc.subject", **keywords).pair("large", "small").n_units == 2
    (tmp_path / "empty").mkdir()
    assert "no lm-evaluation-harness logs" in refusal(tmp_path / "empty", metric="mean")


@pytest.mark.parametrize("models", [["old", "new"], ["old"]])
@pytest.mark.parametrize(
    "extra",
    [
        {"n_tokens": np.arange(N) % 7 * 30 + 100},
        {"n_tokens": np.arange(N) % 7 * 30 + 100, "took": np.arange(N) % 9 + 0.5},
        {"size": np.arange(N) % 7 * 30.5 + 100},
        {"cost": np.arange(N) % 7 / 1000},
    ],
)
def test_a_property_of_the_rows_is_no_model(models, extra):
    table = wide(**extra)[[*models, *extra]]
    assert "columns=" in refusal(table, metric="mean", higher_is_better=True)
    chosen = compare(wide(**extra), metric="mean", columns=["old", "new"])
    assert chosen.pair("old", "new").point == pytest.approx(0.2)


def test_ratings_and_latencies_may_be_models():
    rows = np.arange(N)
    ratings = pd.DataFrame({"a": rows % 5 + 1, "b": rows % 3 + 3, "c": rows % 4 + 1})
    assert len(compare(ratings, metric="mean").estimates) == 3
    assert "'size'" in refusal(ratings.assign(size=rows % 7 + 100), metric="mean")
    latencies = pd.DataFrame({"old_latency": rows % 5 + 0.5, "new_latency": rows % 3 + 0.5})
    assert len(compare(latencies, metric="mean").estimates) == 2


def test_scores_in_different_orders_are_not_paired_by_position():
    old, new = (
        pd.DataFrame({"prompt": [f"say {i}" for i in range(N)], "value": wide()[name]}).assign(
            reply=[f"{name} {i}" for i in range(N)]
        )
        for name in ("old", "new")
    )
    expected = compare({"old": old, "new": new}, metric="mean").pair("old", "new")
    shuffled = {"old": old, "new": new.sample(frac=1, random_state=0, ignore_index=True)}
    assert "id='prompt'" in refusal(shuffled, metric="mean")
    assert compare(shuffled, metric="mean", id="prompt").pair("old", "new") == expected


def test_models_sampled_once_stand_among_mean_scores():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {f"m{i}": rng.binomial(n, 0.5, 40) / n for i, n in enumerate((1, 1, 5, 10))}
    )
    assert list(gi.compare(frame, metric="mean", n_resamples=0).estimates) == list(frame)


def long_scores():
    scores = np.random.default_rng(0).random(3 * N)
    return pd.DataFrame({"id": np.repeat(range(N), 3), "model": list("cab") * N, "value": scores})


def test_a_long_frames_faults_are_placed_in_it_and_its_split_needs_no_note():
    table = long_scores()
    estimate = compare(table, model="model", metric="mean").estimates["a"]
    assert (estimate.point, estimate.notes[:-1]) == (pytest.approx(table.value[1::3].mean()), ())
    table.loc[7, "value"] = np.inf
    assert "For 'a'" in (message := refusal(table, model="model", metric="mean"))
    assert " 7" in message


def test_a_misplaced_or_forgotten_column_of_models_is_pointed_out():
    table = long_scores()
    assert "model='model'" in refusal(table, value="value", metric="mean")
    assert "one model's scores" in refusal(
        table.rename(columns={"value": "a"}), model="a", metric="mean"
    )
    rates = table.assign(model=[0.1, 0.01, 0.5] * N)
    assert list(compare(rates, model="model", metric="mean").estimates) == ["0.1", "0.01", "0.5"]
