"""What every registered metric must do."""

import re
from functools import partial
from pathlib import Path

import jiwer
import numpy as np
import pytest
import sacrebleu
from scipy import special
from sklearn import metrics as sk

import geinfer as gi
from geinfer.data.binding import bind
from geinfer.stats.metrics.registry import METRICS, resolve_metric

N = 120


def regression(rng):
    labels = rng.gamma(3, size=N)
    return {"y_true": labels, "y_pred": labels * rng.lognormal(0, 0.5, N)}


def binary(rng, role):
    labels = rng.integers(2, size=N)
    chance = np.clip(special.expit(2 * labels - 1 + rng.normal(size=N)).round(1), 0.05, 0.95)
    return {"y_true": labels, role: (chance > 0.5).astype(int) if role == "y_pred" else chance}


def multiclass(rng, role):
    labels = rng.integers(4, size=N)
    chances = special.softmax(rng.normal(size=(N, 4)) + 1.5 * np.eye(4)[labels], axis=1)
    return {"y_true": labels, role: chances.argmax(axis=1) if role == "y_pred" else chances}


def texts(rng):
    words = np.array(["one", "two", "three", "four", "five", "six", "seven"])
    references = [rng.choice(words, rng.integers(4, 9)) for _ in range(N)]
    written = [np.where(rng.random(len(each)) < 0.2, "a", each) for each in references]
    written[::3] = [each[1:] for each in written[::3]]
    sides = {"y_true": references, "y_pred": written}
    return {role: np.array([*map(" ".join, side)], dtype=object) for role, side in sides.items()}


def error_rate(rate, units):
    def peer(y, p, sample_weight):
        lengths = np.array([len(units(each)) for each in y])
        weights = lengths if sample_weight is None else lengths * sample_weight
        return np.average([*map(rate, y, p)], weights=weights)

    return peer


def weighted_bleu(y, p, sample_weight):
    counts = sacrebleu.BLEU()._extract_corpus_statistics(list(p), [list(y)])
    means = np.average(counts, axis=0, weights=sample_weight)
    return 100 * min(np.exp(1 - means[1] / means[0]), 1) * np.prod(means[2:6] / means[6:]) ** 0.25


def weighted_chrf(y, p, sample_weight):
    counts = sacrebleu.CHRF()._extract_corpus_statistics(list(p), [list(y)])
    written, wanted, matched = np.average(counts, axis=0, weights=sample_weight).reshape(6, 3).T
    return 500 / (4 / np.mean(matched / wanted) + 1 / np.mean(matched / written))


def mean_of(loss):
    return lambda *columns, sample_weight: np.average(loss(*columns), weights=sample_weight)


def one_against_rest(score, average):
    return lambda y, p, sample_weight: score(
        np.eye(4)[y], p, average=average, sample_weight=sample_weight
    )


CLASSES, CHANCES = partial(binary, role="y_pred"), partial(binary, role="y_prob")
MANY_CLASSES, MANY_CHANCES = partial(multiclass, role="y_pred"), partial(multiclass, role="y_prob")
CASES = [
    ("error", MANY_CLASSES, sk.zero_one_loss),
    ("accuracy", MANY_CLASSES, sk.accuracy_score),
    (
        "cost(false_positive=1, false_negative=5)",
        CLASSES,
        mean_of(lambda y, p: 1 * (p > y) + 5 * (p < y)),
    ),
    ("mse", regression, sk.mean_squared_error),
    ("rmse", regression, sk.root_mean_squared_error),
    ("mae", regression, sk.mean_absolute_error),
    ("mape", regression, sk.mean_absolute_percentage_error),
    ("huber(delta=1.5)", regression, mean_of(lambda y, p: special.huber(1.5, y - p))),
    ("pinball(quantile=0.9)", regression, partial(sk.mean_pinball_loss, alpha=0.9)),
    ("poisson_deviance", regression, sk.mean_poisson_deviance),
    ("r2", regression, sk.r2_score),
    ("log_loss", CHANCES, sk.log_loss),
    ("log_loss", MANY_CHANCES, sk.log_loss),
    ("brier", CHANCES, sk.brier_score_loss),
    ("brier", MANY_CHANCES, mean_of(lambda y, p: ((np.eye(4)[y] - p) ** 2).sum(axis=1))),
    ("mean", lambda rng: {"value": rng.normal(size=N)}, mean_of(lambda value: value)),
    ("auc", CHANCES, sk.roc_auc_score),
    ("average_precision", CHANCES, sk.average_precision_score),
    ("precision", CLASSES, sk.precision_score),
    ("recall", CLASSES, sk.recall_score),
    ("specificity", CLASSES, partial(sk.recall_score, pos_label=0)),
    ("npv", CLASSES, partial(sk.precision_score, pos_label=0)),
    ("f1", CLASSES, sk.f1_score),
    ("balanced_accuracy", CLASSES, sk.balanced_accuracy_score),
    ("balanced_accuracy", MANY_CLASSES, sk.balanced_accuracy_score),
    ("mcc", CLASSES, sk.matthews_corrcoef),
    ("mcc", MANY_CLASSES, sk.matthews_corrcoef),
    ("kappa", CLASSES, sk.cohen_kappa_score),
    ("kappa", MANY_CLASSES, sk.cohen_kappa_score),
    ("fbeta(beta=2)", CLASSES, partial(sk.fbeta_score, beta=2)),
    ("fbeta(beta=0.5)", CLASSES, partial(sk.fbeta_score, beta=0.5)),
    ("fbeta_macro(beta=2)", MANY_CLASSES, partial(sk.fbeta_score, beta=2, average="macro")),
    ("top_k_accuracy(k=2)", MANY_CHANCES, partial(sk.top_k_accuracy_score, k=2)),
    ("exact_match", texts, mean_of(np.equal)),
    ("wer", texts, error_rate(jiwer.wer, str.split)),
    ("cer", texts, error_rate(jiwer.cer, list)),
    ("bleu", texts, weighted_bleu),
    ("chrf", texts, weighted_chrf),
]
for average in ("macro", "weighted"):
    CASES += [
        (f"precision_{average}", MANY_CLASSES, partial(sk.precision_score, average=average)),
        (f"recall_{average}", MANY_CLASSES, partial(sk.recall_score, average=average)),
        (f"f1_{average}", MANY_CLASSES, partial(sk.f1_score, average=average)),
        (f"auc_{average}", MANY_CHANCES, one_against_rest(sk.roc_auc_score, average)),
        (
            f"average_precision_{average}",
            MANY_CHANCES,
            one_against_rest(sk.average_precision_score, average),
        ),
    ]
# These need a role or a peer that the cases don't have.
TESTED_IN = {
    "test_samples.py": "pass_at_k",
    "test_survival.py": "c_index uno_c cox_slope",
    "test_validation_metrics.py": (
        "calibration_slope calibration_in_the_large observed_over_expected fpr fnr gini ks "
        "recall_at_specificity bias wape smape rmsle"
    ),
}
every_case = pytest.mark.parametrize(("name", "draw", "peer"), CASES, ids=[c[0] for c in CASES])


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def bound(name, rows, weight):
    metric = resolve_metric(name)
    return metric.bind(bind(None, None, rows | {"weight": weight}, metric.need).observations)


def test_every_registered_metric_has_a_case():
    cased = {resolve_metric(name).name for name, *_ in CASES}
    for file, names in TESTED_IN.items():
        source = Path(__file__).with_name(file).read_text(encoding="utf-8")
        cased |= {name for name in names.split() if name in source}
    assert cased == set(METRICS)


@every_case
@pytest.mark.parametrize("weighted", [False, True])
def test_the_point_matches_the_peer(name, draw, peer, weighted, rng):
    rows, weight = draw(rng), rng.gamma(2, size=N) if weighted else None
    result = gi.estimate(metric=name, weight=weight, n_resamples=0, **rows)
    assert result.point == pytest.approx(peer(*rows.values(), sample_weight=weight), abs=1e-12)


@every_case
def test_a_replicate_is_the_peer_on_repeated_rows(name, draw, peer, rng):
    rows, weight = draw(rng), rng.gamma(2, size=N)
    counts = rng.multinomial(N, np.full(N, 1 / N), size=2)
    expected = [peer(*rows.values(), sample_weight=weight * drawn) for drawn in counts]
    assert bound(name, rows, weight).values(counts) == pytest.approx(expected, abs=1e-12)


@every_case
def test_influence_is_the_peers_derivative(name, draw, peer, rng):
    rows, weight, direction = draw(rng), rng.gamma(2, size=N), rng.normal(size=N)
    up, down = (
        peer(*rows.values(), sample_weight=weight * (1 + step * direction))
        for step in (1e-5, -1e-5)
    )
    influence = bound(name, rows, weight).influence()
    assert influence @ direction == pytest.approx((up - down) / 2e-5, abs=1e-8)
    assert influence.sum() == pytest.approx(0, abs=1e-12)


@every_case
@pytest.mark.parametrize("design", ["iid", "group", "time", "weight", "strata"])
def test_every_design_gives_a_sound_record(name, draw, peer, design, rng, tmp_path):
    roles = {
        "iid": {},
        "group": {"group": np.arange(N) // 4},
        "time": {"time": np.arange(N) // 2},
        "weight": {"weight": rng.gamma(2, size=N)},
        "strata": {"strata": np.arange(N) % 2, "average_over": "strata"},
    }[design]
    result = gi.estimate(metric=name, n_resamples=400, **draw(rng), **roles)
    low, high = result.bounds
    for interval in (result.interval, result.clt, result.bootstrap):
        assert low <= interval.low < result.point < interval.high <= high
    width = result.clt.high - result.clt.low
    # With 60 times the standard error has 6 degrees of freedom, so it is itself rough.
    lowest = 0.4 if design == "time" else 0.7
    assert lowest < (result.bootstrap.high - result.bootstrap.low) / width < 1.7
    assert (result.interval.high - result.interval.low) / width > 0.9
    result.save(tmp_path / "result.json")
    assert gi.load(tmp_path / "result.json") == result


@every_case
def test_row_order_changes_no_number(name, draw, peer, rng):
    rows, order = draw(rng), rng.permutation(N)
    first = gi.estimate(metric=name, n_resamples=400, **rows)
    second = gi.estimate(metric=name, n_resamples=400, **{k: v[order] for k, v in rows.items()})
    assert first == second


@every_case
def test_direction_is_declared_rightly(name, draw, peer, rng):
    rows = draw(rng)
    if name == "mean":
        assert gi.estimate(metric=name, **rows).higher_is_better is None
        return
    fitted = gi.estimate(metric=name, n_resamples=0, **rows)
    shuffled = gi.estimate(
        metric=name, n_resamples=0, **rows | {"y_true": rng.permutation(rows["y_true"])}
    )
    assert (fitted.point > shuffled.point) == fitted.higher_is_better


@pytest.mark.parametrize("metric", METRICS.values())
def test_every_metric_documents_its_range_and_direction(metric):
    words = " ".join(metric.__doc__.split())
    assert re.search("It ranges from|It is at most|It can be any number|Its range", words)
    if metric.ideal is not None:
        assert f"The ideal is {metric.ideal:g}" in words
    elif metric.built_in:
        assert f"{'Higher' if metric.higher_is_better else 'Lower'} is better" in words
    if metric.built_in and np.isfinite(metric.bounds).all():
        assert "from {:g} to {:g}".format(*metric.bounds) in words
