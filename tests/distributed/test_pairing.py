"""Partitioned rows pair by position only where nothing shows another order."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import geinfer as gi
from geinfer.cli.app import app

Y = np.random.default_rng(0).normal(size=500)
LABELS, PREDICTIONS = pd.DataFrame({"y_true": Y}), pd.DataFrame({"y_pred": Y + 0.1})


def parted(frame, npartitions=3):
    return dd.from_pandas(frame, npartitions=npartitions, sort=False)


def mse(*frames, **keywords):
    return gi.estimate(*frames, metric="mse", n_resamples=0, **keywords).point


def test_a_shuffled_index_saved_in_parquet_is_refused(tmp_path):
    paths = [str(tmp_path / f"{name}.parquet") for name in ("predictions", "labels")]
    arguments = ["estimate", *paths, "--metric", "mse", "--scheduler", "local", "--json"]
    shuffled = PREDICTIONS.sample(frac=1, random_state=0)
    shuffled.to_parquet(paths[0])
    LABELS.to_parquet(paths[1])
    assert "different indexes" in str(CliRunner().invoke(app, arguments).exception)
    LABELS.loc[shuffled.index].to_parquet(paths[1])
    assert json.loads(CliRunner().invoke(app, arguments).stdout)["point"] == pytest.approx(0.01)
    LABELS.sample(frac=1, random_state=1).to_parquet(paths[1])
    assert "different indexes" in str(CliRunner().invoke(app, arguments).exception)


def test_csv_files_pair_however_dask_cuts_them(tmp_path):
    PREDICTIONS.to_csv(tmp_path / "p.csv", index=False)
    LABELS.to_csv(tmp_path / "l.csv", index=False)
    predictions = dd.read_csv(tmp_path / "p.csv", blocksize=2000)
    assert mse(predictions, dd.read_csv(tmp_path / "l.csv", blocksize=3100)) == pytest.approx(0.01)
    assert mse(predictions, LABELS) == pytest.approx(0.01)


def test_other_indexes_are_refused_until_they_are_reset():
    frames = parted(PREDICTIONS.set_axis(range(0, 1000, 2))), parted(LABELS, 2)
    with pytest.raises(gi.InputError, match="reset_index"):
        mse(*frames)
    assert mse(*(each.reset_index(drop=True) for each in frames)) == pytest.approx(0.01)


def test_shuffled_row_numbers_as_the_only_id_are_refused():
    shuffled = PREDICTIONS.sample(frac=1, random_state=0).reset_index(names="id")
    with pytest.raises(gi.InputError, match="row numbers"):
        mse(parted(shuffled), parted(LABELS))
    assert mse(parted(shuffled), parted(LABELS.reset_index(names="id"))) == pytest.approx(0.01)


def test_an_id_under_another_name_must_be_in_the_same_order():
    names = [f"image {number}" for number in range(500)]
    predictions, labels = PREDICTIONS.assign(id=names), parted(LABELS.assign(image=names), 2)
    assert mse(parted(predictions), labels) == pytest.approx(0.01)
    with pytest.raises(gi.InputError, match="different orders"):
        mse(parted(predictions.sort_values("id", ignore_index=True)), labels)


@pytest.mark.parametrize("parts", [["train", "test"], [0, 1, 2, 3, 4]])
def test_rows_of_several_splits_are_not_one_test_set(parts):
    frame = parted(LABELS.join(PREDICTIONS).assign(split=np.resize(parts, 500)))
    with pytest.raises(gi.InputError, match="several folds or parts"):
        mse(frame)
    assert mse(frame[frame["split"] == parts[1]]) == pytest.approx(0.01)


def test_labels_that_stand_for_none_are_refused_or_dropped():
    y = np.arange(300) % 2
    frame = parted(pd.DataFrame({"y_true": np.where(np.arange(300) < 120, -100, y), "y_pred": y}))
    with pytest.raises(gi.InputError, match='missing="drop"'):
        gi.estimate(frame, metric="accuracy")
    result = gi.estimate(frame, metric="accuracy", missing="drop", n_resamples=0)
    assert (result.point, result.n) == (1, 180)


def test_a_function_sees_text_as_it_was_given():
    rows = {"y_true": ["the cat", "a dog", "my hat"] * 20, "y_pred": ["The cat", "", "my hat"] * 20}
    metric = gi.RowMetric(lambda truth, guess: (truth != guess) * 1.0, needs="y_pred")
    result = gi.estimate(parted(pd.DataFrame(rows)), metric=metric, n_resamples=0)
    assert result.point == pytest.approx(2 / 3)
