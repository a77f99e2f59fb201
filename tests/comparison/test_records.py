import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import geinfer as gi


def comparison(models=3, **keywords):
    scores = np.random.default_rng(0).normal(np.arange(models) / 4, 1, (60, models))
    frame = pd.DataFrame(scores).add_prefix("m")
    return gi.compare(frame, metric="mean", n_resamples=20, **keywords)


@pytest.fixture(scope="module")
def ranked():
    return comparison(higher_is_better=True, margin=0.4)


def test_records_survive_json(ranked, tmp_path):
    others = [comparison(), comparison(alternative="less", higher_is_better=False)]
    parts = [ranked.pair("m2", "m0"), ranked.best, gi.sample_size(below=0.01)]
    for record in (ranked, *others, *parts):
        record.save(tmp_path / "saved.json")
        loaded = gi.load(tmp_path / "saved.json")
        assert (loaded, str(loaded)) == (record, str(record))
        assert len(loaded.to_frame())


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (lambda saved: saved["pairs"][1].update(p_value=0.9, p_adjusted=1.0), "disagree"),
        (
            lambda saved: saved["pairs"][0].update(point=saved["pairs"][0]["point"] / 2),
            "difference",
        ),
        (lambda saved: saved["pairs"].pop(), "pairs are not those"),
        (lambda saved: saved["ranking"]["best"].update(name="m0"), "best"),
        (lambda saved: saved["ranking"]["ranks"].update(m0=[2, 9]), "range"),
    ],
)
def test_an_edited_record_is_refused(ranked, tmp_path, edit, complaint):
    saved = json.loads(ranked.to_json())
    edit(saved)
    (tmp_path / "edited.json").write_text(json.dumps(saved))
    with pytest.raises(gi.InputError, match=complaint):
        gi.load(tmp_path / "edited.json")


def test_the_frame_has_the_best_first(ranked):
    frame = ranked.to_frame()
    assert list(frame["model"]) == ["m2", "m1", "m0"]
    assert frame["difference"].iloc[2] == ranked.pair("m0", "m2").point
    assert {"non_inferior", "equivalent"} <= set(ranked.pairs_frame())


def test_many_models_print_on_a_few_screens_and_are_saved_whole(tmp_path):
    result = comparison(40, higher_is_better=True)
    for form in ("txt", "md", "tex"):
        result.save(path := tmp_path / f"all.{form}")
        words = re.findall(r"\w+", path.read_text())
        assert all(words.count(name) >= 2 for name in result.estimates)
        assert "more" not in words
    text = str(result)
    assert len(text.splitlines()) < 100
    assert "And 20 more" in text


def test_the_plots_show_the_records_numbers(ranked):
    ax = ranked.plot(Figure().subplots())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["m2", "m1", "m0"]
    interval = ranked.estimates["m2"].interval
    assert list(ax.lines[0].get_xdata()) == [interval.low, interval.high]
    ax = ranked.plot(Figure().subplots(), against="m0")
    interval = ranked.pair("m2", "m0").interval
    assert list(ax.lines[0].get_xdata()) == [interval.low, interval.high]


def test_a_long_name_leaves_the_axis_label_inside_the_figure():
    names = [f"an-organisation/a-language-model-{size}B-instruct-2024-v2" for size in (7, 70)]
    models = dict(zip(names, ([1, 0, 1, 1], [0, 0, 1, 0]), strict=True))
    figure = Figure(layout="constrained")
    result = gi.compare(models, metric="mean", higher_is_better=True, n_resamples=0)
    ax = result.plot(figure.subplots(), against=names[0])
    figure.draw_without_rendering()
    box = ax.xaxis.label.get_window_extent()
    assert 0 <= box.x0 < box.x1 <= figure.bbox.x1


def test_names_stay_text():
    models = {"<b>$x^$</b>": [1, 0, 1, 1], "=1+1": [0, 0, 1, 0]}
    page = gi.compare(models, metric="mean", higher_is_better=True, n_resamples=0).to_html()
    assert "<b>$" not in page
    assert page.count("<svg") == 2
