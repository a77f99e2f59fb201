"""An audit clears only what it compared."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import geinfer as gi
from tests.leakage.helpers import finding, pairs


@pytest.fixture
def prompts(rng):
    """Every test prompt is in training. The number beside it has nothing to do with it."""
    words = [f"w{number}" for number in range(3000)]
    texts = [" ".join(rng.choice(words, 12)) for _ in range(300)]
    return [pd.DataFrame({"text": texts[:n], "score": rng.normal(size=n)}) for n in (300, 100)]


@pytest.fixture
def giveaway(rng, train, fresh):
    """A feature that is 7 times the label."""
    labels = [rng.integers(2, size=len(rows)) for rows in (train, fresh)]
    return [
        rows.assign(y_true=y, paid=7 * y) for rows, y in zip((train, fresh), labels, strict=True)
    ]


def nested(rows):
    return rows.assign(text=[[{"role": "user", "content": text}] for text in rows["text"]])


def test_only_a_clean_audit_is_true(train, fresh):
    assert gi.audit(train, fresh)
    assert not gi.audit(train, train[:50])
    assert not gi.audit(train, fresh, features="plan")


@pytest.mark.parametrize("name", ["text", "review"])
@pytest.mark.parametrize("change", [nested, lambda rows: rows], ids=["nested", "plain"])
def test_text_is_compared_however_it_is_named_or_nested(prompts, change, name):
    train, test = prompts[0], change(prompts[1]).rename(columns={"text": name})
    assert pairs(gi.audit(train, test)) == [(row, row) for row in range(100)]
    assert gi.audit(train, test, ignore=["text", name])


def test_text_that_only_one_set_has_is_not_cleared(prompts):
    train, test = prompts[0], prompts[1].drop(columns="text")
    result = gi.audit(train, test)
    assert result.status == "inconclusive"
    assert "'text'" in finding(result, "columns").message
    assert gi.audit(train, test, ignore="text")
    scored = test.assign(y_true=np.arange(100) % 2, y_pred=0)
    summary = gi.summarize(scored, train=train, metrics="error", require="no leakage")
    assert summary.verdict == "inconclusive"


def test_renamed_numbers_are_not_cleared_but_a_lone_label_is(rng, train, fresh):
    rows = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "noise"])
    copies = rows[:100].rename(columns={"a": "x", "b": "y"}).assign(noise=rng.normal(size=100))
    assert gi.audit(rows, copies).status == "inconclusive"
    assert gi.audit(train.assign(target=rng.normal(size=1000)), fresh)
    labelled = train.assign(target=rng.integers(2, size=1000))
    assert gi.audit(labelled, fresh.assign(guess=rng.random(200)))


def test_checks_that_did_not_look_cannot_clear(train, fresh):
    by_choice = gi.audit(train, fresh, checks="exact_copies")
    in_parts = gi.audit(*(dd.from_pandas(rows, npartitions=2) for rows in (train, fresh)))
    for result, remedy in ((by_choice, "checks="), (in_parts, ".compute()")):
        assert result.status == "inconclusive"
        assert "near_copies" in str(result)
        assert remedy in finding(result, "scope").remedy


@pytest.mark.parametrize("in_parts", [False, True])
def test_no_leakage_is_not_met_when_every_prompt_is_in_training(prompts, in_parts):
    train, test = prompts[0], nested(prompts[1]).rename(columns={"text": "messages"})
    train = dd.from_pandas(train, npartitions=2) if in_parts else train
    scored = test.assign(y_true=np.arange(100) % 2, y_pred=0)
    with warnings.catch_warnings(action="ignore", category=gi.LeakageWarning):
        result = gi.estimate(scored, train=train, metric="error")
        assert result.independence.status in ("leak", "inconclusive")
        if not in_parts:
            summary = gi.summarize(scored, train=train, metrics="error", require="no leakage")
            assert summary.verdict == "invalid"


def test_objects_that_show_no_contents_are_not_cleared(train, fresh):
    sets = (rows.assign(handle=[object() for _ in range(len(rows))]) for rows in (train, fresh))
    assert "'handle'" in finding(gi.audit(*sets), "columns").message


def test_ids_alone_cannot_clear():
    assert gi.audit(*(pd.DataFrame({"id": ids}) for ids in ([5, 6], [7]))).status == "inconclusive"


def test_groups_that_the_training_set_lacks_are_not_cleared(train, fresh):
    scored = fresh.assign(y_true=np.arange(200) % 2, y_pred=0)
    keywords = {"metric": "error", "group": np.arange(200) // 4, "n_resamples": 0}
    assert gi.estimate(scored, train=train, **keywords).independence.status == "inconclusive"
    grouped = train.assign(group=np.arange(1000) + 100)
    assert gi.estimate(scored, train=grouped, **keywords).independence


@pytest.mark.parametrize(
    "name", ["__null_dask_index__", "__index_level_0__", "Unnamed: 0", "index"]
)
@pytest.mark.parametrize("partitioned", [False, True])
def test_saved_row_numbers_hide_no_copies(train, name, partitioned):
    sets = [rows.assign(**{name: np.arange(len(rows)) % 50}) for rows in (train, train[107:207])]
    if partitioned:
        sets = [dd.from_pandas(rows, npartitions=2) for rows in sets]
    assert finding(gi.audit(*sets), "exact_copies").count == 100


def test_parquet_written_by_dask_hides_no_copies(train, tmp_path):
    for name, rows in (("train", train), ("test", train[107:207])):
        dd.from_pandas(rows, npartitions=4).reset_index(drop=True).to_parquet(tmp_path / name)
    assert len(gi.audit(tmp_path / "train", tmp_path / "test").flagged) == 100


def test_features_named_as_embeddings_are_still_features(rng):
    rows = pd.DataFrame(rng.normal(size=(600, 3)), columns=list("abc"))
    assert len(gi.audit(rows[:500], rows[:100], embeddings=list("abc")).flagged) == 100
    assert gi.audit(rows[:500], rows[500:], embeddings=list("abc"))


def test_vectors_alone_clear_only_if_none_are_close(rng):
    short, long = (pd.DataFrame({"v": list(rng.normal(size=(600, d)))}) for d in (2, 64))
    assert not gi.audit(short[:500], short[:100], embeddings="v")
    assert gi.audit(long[:500], long[500:], embeddings="v")


def test_named_ids_settle_matches_that_chance_explains(rng):
    rows = pd.DataFrame(rng.integers(3, size=(600, 3)), columns=list("abc")).assign(id=range(600))
    assert gi.audit(rows[:500], rows[500:]).status == "inconclusive"
    assert gi.audit(rows[:500], rows[500:], id="id")


def test_a_suspicion_is_accepted_by_name_and_recorded(giveaway, tmp_path):
    assert gi.audit(*giveaway).status == "suspect"
    assert not gi.audit(*giveaway, accept="entities")
    result = gi.audit(*giveaway, accept=["target", "entities"])
    assert (result.status, result.accepted) == ("none_found", ("target",))
    assert finding(result, "target").status == "suspect"
    assert "accepted by the user: target" in " ".join(str(result).split())
    result.save(tmp_path / "audit.json")
    assert gi.load(tmp_path / "audit.json") == result
    with pytest.raises(gi.InputError, match="'target'"):
        gi.audit(*giveaway, accept="targets")


def test_an_accepted_feature_explains_perfect_predictions(giveaway):
    train, test = giveaway
    scored = test.assign(y_pred=test["y_true"])
    assert not gi.estimate(scored, metric="error", train=train, accept="predictions").independence
    assert gi.estimate(scored, metric="error", train=train, accept="target").independence


def test_a_leak_cannot_be_accepted(train):
    result = gi.audit(train, train[:50], accept="exact_copies")
    assert (result.status, result.accepted) == ("leak", ())


def test_a_saved_audit_quotes_no_cells(train, fresh):
    people = [["ZED PERSON", "Al"], ["Zed Person", "Bo"]]
    sets = [
        rows.assign(who=np.resize(names, len(rows)), seen=seen)
        for rows, names, seen in zip((train, fresh), people, (pd.Timestamp(0), "Zed"), strict=True)
    ]
    assert "zed" not in gi.audit(*sets, group="who").to_json().lower()


def test_a_column_blanked_out_in_one_set_hides_no_copies_and_clears_nothing(prompts, train):
    assert gi.audit(prompts[0], prompts[1].assign(text=None)).status == "inconclusive"
    assert gi.audit(train, train[:100].assign(price=np.nan, age=np.nan)).status == "leak"


def test_row_numbers_alone_cannot_clear(train):
    numbered = train.assign(row=range(1000))
    assert gi.audit(numbered, pd.DataFrame({"row": range(1000, 1100)})).status == "inconclusive"


def test_a_named_index_hides_no_copies_in_partitions(train):
    sets = (rows.reset_index(drop=True).rename_axis("row") for rows in (train, train[7:107]))
    assert len(gi.audit(*(dd.from_pandas(rows, npartitions=2) for rows in sets)).flagged) == 100


@pytest.mark.parametrize(
    ("items", "n_repeats"),
    [
        ({"x": np.sqrt(np.arange(40) + 0.5)}, 360),
        ({"age": np.arange(40) * 7 % 41, "income": np.arange(40) ** 2}, 360),
        ({"prompt": [f"tell me about the topic number {each}" for each in range(40)]}, 360),
        ({"subject": [f"s{each}" for each in range(40)]}, 0),
        ({"dose": np.arange(40) % 5 / 2, "site": np.arange(40) // 5}, 0),
    ],
)
def test_items_listed_ten_times_are_repeats_but_a_balanced_design_is_not(items, n_repeats):
    test = pd.concat([pd.DataFrame(items)] * 10, ignore_index=True)
    assert finding(gi.audit(test[:40], test), "test_copies").count == n_repeats
