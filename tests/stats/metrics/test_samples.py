"""pass@k, against every subset of the samples and against CRUXEval's published figures."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import geinfer as gi

RNG = np.random.default_rng(0)
SAMPLES = pd.DataFrame(
    [
        {"question": f"q{q}", "sample": s, "topic": q % 6, "value": int(RNG.random() < q / 50)}
        for q in range(30)
        for s in range(3 + q % 5)
    ]
).sample(frac=1, random_state=0)
KEY = ["question", "sample"]


def estimate(frame=SAMPLES, metric="pass@3", **keywords):
    return gi.estimate(frame, metric=metric, n_resamples=0, **keywords)


def by_enumeration(k):
    by_question = SAMPLES.groupby("question")["value"]
    return by_question.agg(lambda own: np.mean([any(some) for some in combinations(own, k)]))


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize(
    "roles", [{"id": KEY}, {"group": "question"}, {"group": "question", "average_over": "groups"}]
)
def test_each_question_counts_equally_however_many_samples_it_has(k, roles):
    result, scores = estimate(metric=f"pass_at_k(k={k})", **roles), by_enumeration(k)
    assert (result.metric, result.n_units) == (f"pass@{k}", 30)
    assert (result.point, result.std_error) == pytest.approx((scores.mean(), scores.sem()))


def test_a_group_above_the_questions_only_clusters_them():
    scores = by_enumeration(3)
    topics = SAMPLES.groupby("question")["topic"].first()
    plain = gi.estimate(value=scores, group=topics, metric="mean", n_resamples=0)
    result = estimate(id=KEY, group="topic")
    assert (result.point, result.std_error) == pytest.approx((plain.point, plain.std_error))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"metric": "pass@4", "id": KEY}, "6 of 30 questions have fewer.*Choose k=3"),
        ({}, "Name the question"),
        ({"id": KEY[::-1]}, "starts with 'sample'"),
        ({"group": ["topic", "question"]}, "takes one group"),
        ({"frame": SAMPLES.assign(value=0.5), "id": KEY}, "also has 0.5"),
    ],
)
def test_what_would_give_a_wrong_number_is_refused(keywords, message):
    with pytest.raises(gi.InputError, match=message):
        estimate(**keywords)


def test_a_summary_judges_it():
    summary = gi.summarize(SAMPLES, id=KEY, require="pass@3 > 0.1")
    assert summary.verdict == "met"


@pytest.mark.parametrize(("k", "published"), [(1, 0.342125), (5, 0.402867)])
def test_cruxeval_is_reproduced(real_data, k, published):
    path, key = real_data / "cruxeval_samples.csv", ["task_id", "sample"]
    point = estimate(path, f"pass@{k}", id=key, value="passed").point
    assert point == pytest.approx(published, abs=1e-6)
