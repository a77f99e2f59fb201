import numpy as np
import pytest
from scipy.signal import lfilter

import geinfer as gi
from geinfer.notes import facts_of
from geinfer.options import Options
from geinfer.stats.intervals.inference import NoInterval, bears_on_recommended, infer
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.means import Mean

NOISE = np.random.default_rng(0).normal(size=600)
PERSISTENT = lfilter([1], [1, -0.95], NOISE)


@pytest.mark.parametrize(
    ("keywords", "note"),
    [
        ({"value": NOISE, "group": np.arange(600) % 8}, "Few groups: 8"),
        ({"value": (NOISE > 2.5) * 1.0}, "Few events"),
        ({"value": NOISE[:20]}, "Few rows: 20"),
        ({"value": PERSISTENT}, "Undeclared dependence"),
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


def notes_on(values, bounds=(-np.inf, np.inf)):
    return infer(Sample.of(Mean.of(values, np.ones(len(values)), bounds)), Options()).notes


def test_notes_on_the_other_intervals_are_told_from_those_on_the_recommended_one():
    no_errors = notes_on(np.zeros(40), (0, 1))
    assert no_errors
    assert not any(map(bears_on_recommended, no_errors))
    assert any(map(bears_on_recommended, facts_of(NoInterval, notes_on(np.full(60, 2.0)))))
