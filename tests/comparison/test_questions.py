"""Models with samples of their own, against the paired t on the questions' means."""

import numpy as np
import pandas as pd
import pytest

import geinfer as gi

KEY = ["question", "sample"]


def samples(seed, most):
    rng = np.random.default_rng(seed)
    question = np.repeat(np.arange(40), rng.integers(2, most + 1, 40))
    frame = pd.DataFrame({"question": question, "value": rng.random(len(question)) < question / 45})
    return frame.assign(sample=frame.groupby("question").cumcount(), value=frame.value * 1)


FEW, MANY = samples(0, 3), samples(1, 9)
MEANS = [frame.groupby("question")["value"].mean() for frame in (FEW, MANY)]


def compared(second=MANY, metric="mean", **keywords):
    models = {"few": FEW, "many": second}
    return gi.compare(models, metric=metric, higher_is_better=True, n_resamples=0, **keywords)


@pytest.mark.parametrize("metric", ["mean", "pass@1"])
@pytest.mark.parametrize("roles", [{"id": KEY}, {"group": "question"}])
def test_unequal_samples_are_paired_by_question(metric, roles):
    result, gaps = compared(metric=metric, **roles), MEANS[0] - MEANS[1]
    (pair,) = result.pairs
    assert (pair.point, pair.std_error) == pytest.approx((gaps.mean(), gaps.sem()))
    assert [each.n for each in result.estimates.values()] == [len(FEW), len(MANY)]


def test_spare_rows_are_no_samples():
    alone = gi.estimate(FEW, metric="pass@2", id=KEY, n_resamples=0)
    found = compared(metric="pass@2", id=KEY).estimates["few"]
    assert (found.point, *found.interval) == pytest.approx((alone.point, *alone.interval))
    with pytest.raises(gi.InputError, match="pass@3 needs at least 3"):
        compared(metric="pass@3", id=KEY)


@pytest.mark.parametrize("metric", ["mean", "pass@1"])
def test_a_question_that_a_model_lacks_follows_missing(metric):
    short = MANY.query("question < 39")
    with pytest.raises(gi.InputError, match=r"'many' lacks 1 question \(called 39\)"):
        compared(short, metric, id=KEY)
    for missing, count in (("drop", 39), ("worst", 40)):
        found = compared(short, metric, id=KEY, missing=missing).estimates["many"]
        assert found.point == pytest.approx(MEANS[1][:39].sum() / count)


def test_rows_lost_from_a_group_are_not_taken_for_fewer_samples():
    visits = MANY.rename(columns={"sample": "visit"})
    models = {"a": visits, "b": visits.iloc[1:]}
    with pytest.raises(gi.InputError, match="lacks 1 row"):
        gi.compare(models, metric="mean", id=["question", "visit"], group="question")
