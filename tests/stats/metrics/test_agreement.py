"""What the contract leaves out of kappa, F-beta and top-k accuracy."""

import numpy as np
import pytest
from sklearn import metrics as sk

import geinfer as gi

RNG = np.random.default_rng(2)
LABELS, PREDICTED = RNG.integers(2, size=(2, 80))


def test_fbeta_of_one_is_f1_with_its_exact_interval():
    f1, fbeta = (gi.estimate(PREDICTED, LABELS, metric=name) for name in ("f1", "fbeta(beta=1)"))
    assert tuple(fbeta.interval) == pytest.approx(tuple(f1.interval))


@pytest.mark.parametrize(
    ("function", "keywords"),
    [(sk.fbeta_score, {"beta": 3}), (sk.cohen_kappa_score, {"weights": "linear"})],
)
def test_a_scorer_keeps_its_keywords(function, keywords):
    scorer = sk.make_scorer(function, **keywords)
    result = gi.estimate(PREDICTED[:12], LABELS[:12], metric=scorer, n_resamples=0)
    assert result.point == pytest.approx(function(LABELS[:12], PREDICTED[:12], **keywords))


@pytest.mark.parametrize("role", ["y_score", "y_logit"])
def test_top_k_breaks_ties_as_scikit_learn_does_and_says_so(role):
    labels, scores = np.arange(80) % 5, RNG.integers(3, size=(80, 5)).astype(float)
    result = gi.estimate(y_true=labels, metric="top_k_accuracy(k=3)", **{role: scores})
    assert result.point == pytest.approx(sk.top_k_accuracy_score(labels, scores, k=3))
    assert any("Ties went" in note for note in result.notes)
    with pytest.raises(gi.InputError, match="more than the 5 classes"):
        gi.estimate(y_true=labels, metric="top_k_accuracy(k=6)", **{role: scores})
