"""What is shared between many models must not change what any one model or pair gets."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import geinfer as gi
from geinfer import progress
from geinfer.comparison import differences
from geinfer.estimators import risk
from geinfer.stats.designs.columns import gap_moments
from geinfer.stats.intervals.batches import values_of_each
from geinfer.stats.metrics.ranks import RankedArea, RankedGini

RNG = np.random.default_rng(0)
N = 4201
Y = RNG.random(N) < 0.3
RISKS = {f"m{m}": stats.norm.cdf(Y + RNG.standard_t(5, N).clip(-6, 6) - 0.5) for m in range(17)}
DESIGNS = {
    "independent": {},
    "weights": {"weight": RNG.random(N)},
    "groups": {"group": np.arange(N) // 3},
    "time": {"time": np.arange(N)},
    "crossed": {"group": np.arange(N) % 30, "time": np.arange(N) // 30},
}


def numbers(pair):
    return np.array([pair.std_error, pair.p_value, pair.disagreement, pair.effective_n], float)


def ends(interval):
    return interval.low, interval.high


def some(count, rows=N):
    return {name: risks[:rows] for name, risks in list(RISKS.items())[:count]}


@pytest.mark.parametrize(
    ("metric", "design", "count"),
    [
        ("brier", "independent", 17),
        ("auc", "groups", 16),
        *((m, d, 3) for m in ("brier", "auc") for d in DESIGNS),
    ],
)
def test_each_model_gets_the_bootstrap_that_it_would_alone(metric, design, count):
    options = {"y_true": Y, "metric": metric, "n_resamples": 301, "seed": 5, **DESIGNS[design]}
    for name, shared in gi.compare(some(count), **options).estimates.items():
        alone = gi.estimate(y_prob=RISKS[name], **options)
        assert ends(shared.bootstrap) == pytest.approx(ends(alone.bootstrap), rel=1e-11)
        assert shared.interval == alone.interval


@pytest.mark.parametrize("metric", ["auc", "gini"])
@pytest.mark.parametrize("digits", [0, 1, 9])
def test_many_rankings_are_swept_together_as_scikit_learn_scores_each(metric, digits):
    y, counts = Y[:60], np.random.default_rng(0).poisson(1, (9, 60))
    counts[0, y] = 0
    scores = [risks.round(digits) for risks in some(17, 60).values()]
    kind = RankedArea if metric == "auc" else RankedGini
    found = values_of_each([kind(y, each, np.ones(60)) for each in scores], counts)
    areas = np.array(
        [[roc_auc_score(y, s, sample_weight=c) for s in scores[:3]] for c in counts[1:]]
    )
    assert np.isnan(found[0]).all()
    assert found[1:, :3] == pytest.approx(areas if metric == "auc" else 2 * areas - 1)


def test_models_that_are_too_many_to_hold_at_once_are_taken_in_turns(monkeypatch):
    options = {"y_true": Y, "metric": "auc", "n_resamples": 50}
    together = gi.compare(some(5), **options)
    monkeypatch.setattr(risk, "_ROWS_HELD", 2 * N)
    assert gi.compare(some(5), **options) == together


def test_the_number_of_threads_changes_nothing():
    models = RISKS | {f"{name} squared": risks**2 for name, risks in RISKS.items()}
    models |= {f"{name} halved": risks / 2 for name, risks in RISKS.items()}
    options = {"y_true": Y, "metric": "log_loss", "n_resamples": 600}
    assert gi.compare(models, **options, n_jobs=1) == gi.compare(models, **options, n_jobs=3)


@pytest.mark.parametrize("rows", [7, 300])
@pytest.mark.parametrize("metric", ["log_loss", "brier", "auc", "average_precision", "error", "r2"])
def test_pairs_measured_together_match_pairs_measured_singly(metric, rows, monkeypatch):
    y = np.arange(rows) % 3 == 0
    models = some(3, rows) | {"copy": RISKS["m0"][:rows]}
    if metric == "error":
        models = {name: risks > 0.5 for name, risks in models.items()}
    options = {"y_true": 1.0 * y, "metric": metric, "n_resamples": 0}
    with monkeypatch.context() as patch:
        patch.setattr(differences, "_most_crossing", lambda first, second: np.inf)
        singly = gi.compare(models, **options).pairs
    monkeypatch.setattr(differences, "MANY_COLUMNS", 2)
    for ours, alone in zip(gi.compare(models, **options).pairs, singly, strict=True):
        np.testing.assert_allclose(numbers(ours), numbers(alone), rtol=1e-9)
        assert (ours.interval is None, ours.notes) == (alone.interval is None, alone.notes)
        if ours.interval is not None:
            assert ends(ours.interval) == pytest.approx(ends(alone.interval), rel=1e-9)


@pytest.mark.parametrize("n", [2, 5, 64, 3000])
def test_the_compiled_tails_are_those_of_a_sort(n):
    rng, kept = np.random.default_rng(n), min(int(n**0.5) + 1, n)
    gaps = np.array([rng.normal(size=n), rng.standard_cauchy(n), np.arange(n) % 3, np.eye(1, n)[0]])
    gaps -= gaps.mean(axis=1, keepdims=True)
    tails = np.sort(gap_moments(np.zeros(n), -gaps, np.array([0, n]), kept)[1])
    np.testing.assert_array_equal(tails[:, 0], np.sort(-gaps)[:, -kept:])
    np.testing.assert_array_equal(tails[:, 1], np.sort(gaps)[:, -kept:])


def test_the_bound_on_crossing_holds_for_heavy_tails():
    for seed in range(50):
        losses = np.random.default_rng(seed).standard_t(2, (2, 20)) ** 2
        models = [differences.Scored(None, None, linked=False, losses=each) for each in losses]
        assert differences._worst_crossing(*losses) <= differences._most_crossing(*models)


@pytest.mark.parametrize("call", ["estimate", "compare", "tasks"])
def test_one_bar_keeps_pace_with_the_calls_of_a_slow_function(call, monkeypatch):
    bars, shares = [], []

    def median(y_true, y_pred):
        if (work := progress._open_work()) is not None:
            while work.outer is not None:
                work = work.outer
            bars.append(work)
            shares.append(work.share)
        return float(np.median(np.abs(y_true - y_pred)))

    metric = gi.SetMetric(median, higher_is_better=False)
    options = {"y_true": Y[:60] * 1.0, "metric": metric, "n_resamples": 120, "progress": False}
    if call == "estimate":
        gi.estimate(y_pred=RISKS["m0"][:60], **options)
    else:
        gi.compare(some(3, 60), by=np.arange(60) % 2 if call == "tasks" else None, **options)
    assert len(set(map(id, bars))) == 1
    assert shares == pytest.approx(np.linspace(0, 1, len(shares)), abs=0.2)
