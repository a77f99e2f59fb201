"""Data that could be read in two ways gives the right number or a refusal whose remedy works."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score
from typer.testing import CliRunner

import geinfer as gi
from geinfer.cli.app import app


def point(*data, metric="error", **keywords):
    return gi.estimate(*data, metric=metric, n_resamples=0, **keywords).point


def refused(match, *data, **keywords):
    with pytest.raises(gi.InputError, match=match):
        point(*data, **keywords)


def softmax(n=300, classes=4):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(n) % classes)
    logits = rng.normal(size=(n, classes)) + 1.5 * np.eye(classes)[y]
    return y, logits, np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("y_true", "y_pred"),
    [
        (["the cat", "a dog", "my hat"], ["The cat", "A dog", "my hat"]),
        (["a", "", "b c"], ["", " ", "b  c"]),
        (["one", "two", "three"], ["won", "too", "tree"]),
        (["NA", "007", "1.0"], ["x", "7", "1"]),
        ([1, 2, 3], ["I say 1", "two", "it is 3"]),
        ([True, False, True], [True, True, False]),
        ([2**53 + 1, 2, 3], [2**53, 2, 3]),
        ([["a"], ["b", "c"], []], [["a"], ["b"], ["c", "d"]]),
    ],
)
def test_a_function_sees_the_values_as_given(y_true, y_pred):
    seen = []

    def differs(labels, predictions):
        seen.append((labels.tolist(), predictions.tolist()))
        return np.array([a != b for a, b in zip(labels, predictions, strict=True)])

    expected = np.mean([a != b for a, b in zip(y_true, y_pred, strict=True)])
    frame = pd.DataFrame({"y_true": y_true, "y_pred": y_pred})
    assert point(frame, metric=differs) == pytest.approx(expected)
    assert repr(seen[0]) == repr((y_true, y_pred))


def test_small_integers_do_not_wrap_in_a_function():
    y, fit = np.uint8([1, 2, 3]), np.uint8([2, 4, 6])
    assert point(y_true=y, y_pred=fit, metric=lambda y, p: abs(y - p)) == 2


def test_a_function_is_not_handed_one_class_as_two_types():
    refused("different types", y_true=[0, 1], y_pred=["0", "1"], metric=lambda y, p: y == p)


def test_a_named_prediction_hides_those_found_by_name():
    frame = pd.DataFrame({"y_true": [0, 1, 0, 1], "y_pred": [0, 1, 0, 1]})
    frame["new"] = [0.9, 0.1, 0.2, 0.8]
    assert point(frame, y_prob="new") == 0.5
    refused("y_pred='y_pred'", frame, y_score="new")
    assert point(frame, y_score="new", y_pred="y_pred") == 0

    frame = frame.rename(columns={"new": "y_prob", "y_pred": "new"})
    refused("y_prob='y_prob'", frame, y_pred="new", metric="auc")
    assert point(frame, y_pred="new", y_prob="y_prob", metric="auc") == 0.25


def images():
    y = np.random.default_rng(0).integers(2, size=60)
    return pd.DataFrame({"image": [f"i{row}" for row in range(60)], "y_true": y, "y_pred": y})


def test_a_shared_column_that_disagrees_stops_pairing_by_position():
    frame = images()
    labels = frame[["image", "y_true"]]
    predictions = frame[["image", "y_pred"]].assign(image=frame["image"] + ".png")
    predictions = predictions.sort_values("image", ignore_index=True)
    refused("'image' differs", predictions, labels)
    predictions["image"] = predictions["image"].str.removesuffix(".png")
    assert point(predictions, labels, id="image") == 0


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (10**6 + np.arange(60), 10**6 + 1 + np.arange(60)),
        (np.arange(60) % 6, np.arange(60) // 10),
    ],
)
def test_near_ids_and_rearranged_groups_stop_it_too(ours, theirs):
    frame = images()
    labels = frame[["y_true"]].assign(key=ours)
    refused("'key' differs", frame[["y_pred"]].assign(key=theirs), labels)
    assert point(frame[["y_pred"]].assign(key=ours), labels) == 0


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("form", [pd.Series.to_frame, pd.Series.copy, np.asarray])
def test_shuffled_row_numbers_on_one_side_are_refused(first, form):
    frame = images().assign(id=np.arange(60) + first)
    labels = form(frame["y_true"])
    predictions = frame[["id", "y_pred"]].sample(frac=1, random_state=0, ignore_index=True)
    refused("row numbers in another order", predictions, labels)
    assert point(predictions.sort_values("id", ignore_index=True), labels) == 0


def test_shuffled_row_numbers_pass_where_the_pairing_is_confirmed():
    frame = images().assign(id=np.arange(60)).sample(frac=1, random_state=0)
    assert point(frame[["id", "y_pred"]], frame[["y_true"]]) == 0
    frame = frame.reset_index(drop=True)
    assert point(frame[["id", "image", "y_pred"]], frame[["image", "y_true"]]) == 0
    assert point(frame, frame["y_true"]) == 0


@pytest.mark.parametrize(
    ("y_true", "y_pred", "error"),
    [
        (list("aAbBcC"), list("aabbcc"), 0.5),
        (list("aAbB"), list("aABb"), 0.5),
        (list("aAbc"), list("aAbC"), 0.25),
        (["AA", "Aa", "aa", "AA"], ["AA"] * 4, 0.5),
        (list("ABCD"), list("abcd"), 0),
        (["Yes", "yes", "No", "no"], ["yes", "yes", "no", "no"], 0),
    ],
)
def test_classes_that_look_like_codes_stay_apart(y_true, y_pred, error):
    assert point(y_true=y_true, y_pred=y_pred) == error


def test_notes_do_not_quote_the_names_of_groups():
    group = ["ZED PERSON", "Zed Person", "Amy", "Bo"]
    result = gi.estimate(value=[1.0, 2, 3, 5], group=group, metric="mean")
    assert result.n_units == 3
    assert "zed" not in result.to_json().lower().replace("ized", "")


@pytest.mark.parametrize(
    ("classes", "mark"), [([0, 1], -100), (["cat", "dog"], "NA"), ([0, 1, 2], -1), ([0, 1], "N/A")]
)
def test_a_stand_in_for_no_label_is_missing(classes, mark, tmp_path):
    right = (classes * 60)[:60]
    frame = pd.DataFrame({"y_true": right + [mark] * 40, "y_pred": right + right[:40]})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    for data in (frame, tmp_path / "rows.csv"):
        refused('missing="drop"', data)
        result = gi.estimate(data, metric="accuracy", missing="drop")
        assert (result.point, result.rows.dropped) == (1, 40)
    assert point(frame.astype({"y_true": "category"})) == 0.4


def test_a_stand_in_is_dropped_after_a_join_and_for_probabilities():
    labels = {"id": [1, 2, 3, 4, 5], "y_true": [-100, 0, 1, -100, 1], "part": list("abbbb")}
    predictions = {"id": [5, 4, 3, 2, 1], "y_prob": [0.9, 0.5, 0.9, 0.1, 0.5]}
    keywords = {"metric": "brier", "where": {"part": "b"}}
    refused("marks a missing label", predictions, labels, **keywords)
    assert point(predictions, labels, missing="drop", **keywords) == pytest.approx(0.01)


def test_a_class_that_only_looks_like_a_stand_in_is_kept():
    assert point(y_true=["NA", "EU", "NA", "EU"], y_pred=["NA", "EU", "EU", "EU"]) == 0.25
    assert point(y_true=[-1, 0, 1, 1], y_pred=[0, 0, 1, 1]) == 0.25
    assert point(y_true=["NA", "EU"], y_prob=[0.1, 0.9], positive="EU") == 0
    assert point(y_true=[-100, 0], y_pred=[0, 0], metric="mae") == 50


def test_classes_counted_from_zero_and_from_one_are_refused():
    y = np.arange(60) % 3 + 1
    refused("different vocabularies", y_true=y, y_pred=np.minimum(y - 1, 1))


@pytest.mark.parametrize(
    ("classes", "y_true"),
    [
        (sorted(map(str, range(12))), list(range(12))),
        (list(range(12)), list(map(str, range(12)))),
        (["low", "mid", "high"], pd.Categorical(["low", "mid", "high"], ["low", "mid", "high"])),
    ],
)
def test_unnamed_columns_that_fit_another_order_are_refused(classes, y_true):
    y = pd.Series(y_true).repeat(10).sample(frac=1, random_state=0)
    predicted = np.array([[str(label) == str(name) for name in classes] for label in y], float)
    refused("far better", y_true=y, y_prob=predicted)
    assert point(y_true=y, y_prob=dict(zip(classes, predicted.T, strict=True))) == 0


def test_sample_weight_is_the_weight_and_weight_gets_a_note():
    frame = pd.DataFrame({"y_true": [1, 1, 0, 0], "y_pred": [1, 1, 1, 0], "w": [1, 1, 8, 8]})
    weighted = frame.rename(columns={"w": "sample_weight"})
    assert point(weighted, metric="precision") == pytest.approx(0.2)
    assert point(weighted, metric="precision", weight=[1] * 4) == pytest.approx(2 / 3)
    result = gi.estimate(frame.rename(columns={"w": "weight"}), metric="precision")
    assert result.point == pytest.approx(2 / 3)
    assert any("weight='weight'" in note for note in result.notes)


@pytest.mark.parametrize("name", ["p0", "p_0", "proba_0", "prob0"])
def test_the_other_classs_probability_is_refused(name):
    frame = pd.DataFrame({"y_true": [0, 1], name: [0.9, 0.1]})
    refused("is named for 0", frame, y_prob=name)
    refused("is named for 0", frame, y_prob=name, positive=1)
    assert point(frame, y_prob=name, positive=0) == point(frame, y_prob={0: name}) == 0


def test_a_polars_id_of_128_bits_joins_exactly():
    pl = pytest.importorskip("polars")
    ids = pl.Series("id", [2**100, 2**100 + 1, 2**100 + 2], dtype=pl.Int128)
    labels = pl.DataFrame({"id": ids, "y_true": [0, 1, 1]})
    assert point(pl.DataFrame({"id": ids.reverse(), "y_pred": [1, 1, 0]}), labels) == 0
    assert point(y_true=[0, 1, 1], y_pred=[0, 1, 1], id=ids) == 0


def test_a_macro_auc_takes_any_scores():
    y, logits, chances = softmax()
    for role, scores in (("y_score", logits), ("y_prob", 0.996 * chances)):
        expected = np.mean([roc_auc_score(y == code, scores[:, code]) for code in range(4)])
        named = pd.DataFrame(scores, columns=list("0123")).iloc[:, ::-1]
        for given in (scores, named):
            found = point(y_true=y, metric="auc", average="macro", **{role: given})
            assert found == pytest.approx(expected)
    refused("does not sum to 1", y_true=y, y_prob=0.996 * chances, metric="log_loss")


def test_two_logits_rank_as_their_softmax_does():
    y, logits, chances = softmax(classes=2)
    expected = roc_auc_score(y, chances[:, 1])
    assert point(y_true=y, y_score=logits, metric="auc") == pytest.approx(expected)


def bfloat16(values):
    bits = values.astype(np.float32).view(np.uint32)
    return ((bits + 0x8000) & 0xFFFF0000).view(np.float32)


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize("store", [np.float16, bfloat16, np.vectorize(lambda p: float(f"{p:.3g}"))])
def test_probabilities_at_low_precision_give_their_loss(store, saved, tmp_path):
    y, _, chances = softmax(classes=10)
    data = pd.DataFrame(store(chances)).add_prefix("y_prob_").assign(y_true=y)
    if saved:
        data.to_csv(data := tmp_path / "rows.csv", index=False)
    assert point(data, metric="log_loss") == pytest.approx(log_loss(y, chances), abs=1e-3)


class Dataset:
    """What a Hugging Face dataset offers: a sequence of rows that converts itself to pandas."""

    def __init__(self, frame):
        self._frame, self.column_names = frame, list(frame.columns)

    def __len__(self):
        return len(self._frame)

    def __getitem__(self, row):
        return self._frame.iloc[row].to_dict()

    def to_pandas(self):
        return self._frame.copy()


def test_a_dataset_is_a_frame():
    data = Dataset(images())
    assert point(data) == 0
    assert gi.audit(data, data, id="image").status == "leak"
    refused("Choose one", {"train": data, "test": data})


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-m error --y-prob cat=a", 0),
        ("-m auc --y-score cat=a --y-score dog=b", 1),
        ("-m auc --y-score dog=b", 1),
    ],
)
def test_flags_name_the_class_of_a_column(flags, expected, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("y_true,a,b\ncat,0.9,-3\ndog,0.2,4\ncat,0.7,0\ndog,0.4,2\n")
    run = CliRunner().invoke(app, ["estimate", str(path), *flags.split(), "-o", f"{path}.json"])
    assert run.exit_code == 0, run.output
    assert gi.load(f"{path}.json").point == expected


def test_a_class_that_the_predictions_spell_another_way_is_refused():
    y, fit = ["pos", "neg", "neutral"] * 20, ["positive", "neg", "neutral"] * 20
    refused("'pos' where y_pred has 'positive'", y_true=y, y_pred=fit)
    declared = pd.Categorical(y, categories=["pos", "positive", "neg", "neutral"])
    assert point(y_true=declared, y_pred=fit) == pytest.approx(1 / 3)
    assert point(y_true=y, y_pred=["unsure"] * 6 + y[6:]) == 0.1


def test_labels_found_among_the_predictions_do_not_override_the_labels():
    predictions = images().rename(columns={"image": "id"})
    labels = predictions[["id"]].assign(gold=predictions["y_true"])
    labels.loc[:5, "gold"] = 1 - labels["gold"][:6]
    refused("could be 'y_true'", predictions, labels)
    assert point(predictions, labels, y_true="gold") == 0.1
    assert point(predictions, labels, y_true="y_true") == 0


def test_a_column_of_lists_holds_the_probability_of_each_class():
    y, _, chances = softmax()
    frame = pd.DataFrame({"y_true": y, "y_prob": list(chances)})
    assert point(frame, metric="log_loss") == pytest.approx(log_loss(y, chances))


def test_word_error_rate_has_an_interval():
    def wer(references, hypotheses):
        pairs = [
            pair
            for texts in zip(references, hypotheses, strict=True)
            for pair in zip(*map(str.split, texts), strict=True)
        ]
        return np.mean([said != heard for said, heard in pairs])

    said, heard = ["the cat", "a dog", "my hat"], ["The cat", "A dog", "my hat"]
    result = gi.estimate(y_true=said, y_pred=heard, metric=wer)
    assert result.interval.low < result.point == pytest.approx(1 / 3)
    assert result.point < result.interval.high


def test_an_id_that_only_counts_each_files_rows_must_be_named():
    frame = images()
    labels = frame[["image", "y_true"]].assign(id=range(60))
    predictions = frame[["image", "y_pred"]].sort_values("image").assign(id=range(60))
    refused("both identify the rows", predictions, labels)
    assert point(predictions, labels, id="image") == 0


def test_an_array_of_predictions_follows_the_frame_of_labels():
    labels = images().assign(id=np.arange(60)[::-1])
    assert point(labels.pop("y_pred").to_numpy(), labels) == 0


def test_remedies_lead_somewhere():
    frame = pd.DataFrame({"y_true": list("abab"), "y_prob_a": [0.9, 0.1, 0.8, 0.3]})
    refused("positive='a'", frame, y_prob="y_prob_a")
    assert point(frame, y_prob="y_prob_a", positive="a") == 0

    logits = {"y_true": [0, 1], "y_prob": [-2, 3]}
    refused("use auc", logits, y_score="y_prob")
    assert point(logits, y_score="y_prob", metric="auc") == 1

    predictions, labels = {"id": [1, 1, 2, 2], "y_pred": [0, 1] * 2}, {"y_true": [0, 1] * 2}
    refused("pass it as group=", predictions, labels)
    assert point(predictions, labels, group="id") == 0
