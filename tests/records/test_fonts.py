import warnings

import pytest
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

import geinfer as gi


def test_chinese_and_japanese_names_are_drawn(tmp_path):
    if not any("CJK" in font.name for font in fontManager.ttflist):
        pytest.skip("no font for them is installed")
    estimate = gi.estimate(value=[0.1, 0.4, 0.3, 0.8] * 10, metric="mean")
    figure = Figure(layout="constrained")
    gi.plots.intervals({"随机森林": estimate, "モデル v2": estimate}, figure.add_subplot())
    with warnings.catch_warnings(record=True) as missing_glyphs:
        warnings.simplefilter("always")
        figure.savefig(tmp_path / "plot.png")
    assert not missing_glyphs
