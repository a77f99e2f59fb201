import numpy as np
import pytest
from scipy.signal import lfilter

import geinfer as gi

NOISE = np.random.default_rng(0).normal(size=600)
PERSISTENT = lfilter([1], [1, -0.95], NOISE)


@pytest.mark.parametrize(
    ("keywords", "note"),
    [
        ({"value": NOISE, "group": np.arange(600) % 8}, "Few groups: 8"),
        ({"value": (NOISE > 2.5) * 1.0}, "Few events"),
        ({"value": np.append(NOISE**2, 900)}, "Heavy tail: the largest 7 values"),
        ({"value": NOISE[:20]}, "Few rows: 20"),
        ({"value": PERSISTENT}, "Neighbouring rows have correlated losses"),
        ({"value": PERSISTENT[:200], "time": np.arange(200)}, "Losses are correlated in time"),
        (
            {"value": NOISE, "weight": np.exp(3 * NOISE[::-1])},
            "A few rows carry most of the weight",
        ),
    ],
)
def test_a_doubtful_interval_gets_a_note(keywords, note):
    assert any(each.startswith(note) for each in gi.estimate(metric="mean", **keywords).notes)


@pytest.mark.parametrize("design", [{}, {"group": np.arange(600) % 60}, {"time": np.arange(600)}])
def test_a_sound_interval_gets_none(design):
    assert gi.estimate(value=NOISE**2, metric="mean", **design).notes == ()
