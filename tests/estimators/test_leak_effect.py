import numpy as np
import pandas as pd
import pytest

import geinfer as gi
from geinfer.data.observations import Observations
from geinfer.estimators.leak_effect import leak_effect
from geinfer.options import Options
from geinfer.stats.metrics.registry import resolve_metric


@pytest.fixture
def sets():
    """Ten test rows with three errors; three right ones are training rows under new ids."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "a": rng.integers(1000, size=37),
            "b": rng.normal(size=37),
            "c": rng.normal(size=37),
            "y_true": 1,
        }
    )
    train = rows[:30].assign(id=np.arange(100, 130))
    test = pd.concat([rows[:3], rows[30:]]).astype({"a": float}).reset_index(drop=True)
    return train, test.assign(id=np.arange(500, 510), y_pred=[1] * 7 + [0] * 3)


@pytest.mark.parametrize("metric", ["error", "accuracy"])
def test_optimism_is_positive_when_the_leak_flatters(sets, metric):
    train, test = sets
    with pytest.warns(gi.LeakageWarning):
        result = gi.estimate(test, metric=metric, train=train)
    effect = result.leak_effect
    errors = [
        r.point if metric == "error" else 1 - r.point
        for r in (result, effect.flagged, effect.unflagged)
    ]
    assert errors == pytest.approx([3 / 10, 0, 3 / 7])
    assert effect.optimism == pytest.approx(3 / 7 - 3 / 10)
    assert effect.interval.low < effect.optimism < effect.interval.high
    assert "sensitivity analysis" in effect.notes[0]
    assert any("refit" in note for note in effect.notes)


def test_on_leak_raise(sets):
    train, test = sets
    with pytest.raises(gi.LeakageError):
        gi.estimate(test, metric="error", train=train, on_leak="raise")


def test_a_clean_or_unchecked_estimate_has_no_effect(sets):
    train, test = sets
    assert gi.estimate(test[3:], metric="error", train=train).leak_effect is None
    unchecked = gi.estimate(test, metric="error")
    assert (unchecked.independence.status, unchecked.leak_effect) == ("not_checked", None)
    assert "not checked" in str(unchecked)


def test_with_every_row_flagged_there_is_nothing_to_compare(sets):
    train, test = sets
    with pytest.warns(gi.LeakageWarning):
        effect = gi.estimate(test[:3], metric="error", train=train).leak_effect
    assert (effect.unflagged, effect.optimism, effect.flagged.n) == (None, None, 3)


@pytest.mark.parametrize("binary", [True, False])
def test_the_optimism_interval_covers(binary):
    rng, metric, covered = (
        np.random.default_rng(1),
        resolve_metric("mean", higher_is_better=False),
        0,
    )
    for _ in range(200):
        flagged = rng.random(150) < 0.25
        risk = np.where(flagged, 0.02, 0.3)
        values = (rng.random(150) < risk) * 1.0 if binary else rng.exponential(risk)
        effect = leak_effect(metric, Observations(n=150, value=values), flagged, Options())
        covered += 0.25 * (0.3 - 0.02) in effect.interval
    assert 0.91 <= covered / 200 < 1


def test_optimism_has_no_sign_without_a_direction():
    data, flagged = Observations(n=40, value=np.arange(40.0)), np.arange(40) >= 30
    assert leak_effect(resolve_metric("mean"), data, flagged, Options()).optimism is None
    score = resolve_metric("mean", higher_is_better=True)
    assert leak_effect(score, data, flagged, Options()).optimism == 5
