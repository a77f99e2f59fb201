"""`SummedMetric`, against built-in metrics and closed forms."""

import math

import numpy as np
import pytest
from sklearn import metrics as sk

import geinfer as gi

N = 300
RNG = np.random.default_rng(5)
LABELS = RNG.integers(2, size=N)
FIRST, SECOND = (np.where(RNG.random(N) < noise, 1 - LABELS, LABELS) for noise in (0.2, 0.3))
DESIGNS = {
    "iid": {},
    "group": {"group": np.arange(N) // 4},
    "crossed": {"group": [np.arange(N) // 10, np.arange(N) % 10]},
    "time": {"time": np.arange(N)},
    "weight": {"weight": RNG.gamma(2, size=N)},
    "strata": {"strata": np.arange(N) % 3, "average_over": "strata"},
}


def overlap(y, p):
    return y * p, y, p


def f1(hits, labelled, predicted):
    return math.exp(math.log(2 * hits) - math.log(max(labelled + predicted, 1)))


def estimate(combine, counts=overlap, **options):
    metric = combine if isinstance(combine, str) else gi.SummedMetric(counts, combine)
    return gi.estimate(y_true=LABELS, y_pred=FIRST, metric=metric, **{"n_resamples": 0} | options)


@pytest.mark.parametrize("design", DESIGNS)
def test_point_and_error_are_the_built_in_metrics_under_every_design(design):
    own, built_in = (estimate(metric, **DESIGNS[design]) for metric in (f1, "f1"))
    assert own.point == pytest.approx(built_in.point, rel=1e-12)
    assert own.std_error == pytest.approx(built_in.std_error, rel=0.01)
    assert own.interval.low < own.clt.low < own.clt.high < own.interval.high


def test_the_bootstrap_does_not_count_again():
    calls = []
    for n_resamples in (0, 2000):
        result = estimate(
            f1,
            lambda y, p, n=n_resamples: calls.append(n) or overlap(y, p),
            n_resamples=n_resamples,
        )
    assert calls.count(2000) == calls.count(0)
    assert tuple(result.bootstrap) == pytest.approx(tuple(result.clt), abs=0.01)


@pytest.mark.parametrize(
    ("combine", "within"),
    [
        (lambda sums: sums[0] / sums[1], 1e-8),
        (lambda sums: min(sums[0] / sums[1], 2) if sums[1] > 0 else 0, 1e-8),
        (lambda sums: int(sums[0]) / int(sums[1]), 0.05),
        (lambda sums: round(sums[0] / sums[1], 3), 0.05),
    ],
)
def test_a_ratio_has_its_textbook_error_however_it_is_written(combine, within):
    result, hits = estimate(combine), LABELS * FIRST
    residuals = hits - hits.sum() / LABELS.sum() * LABELS
    expected = residuals.std(ddof=1) / math.sqrt(N) / LABELS.mean()
    assert result.std_error == pytest.approx(expected, rel=within)


def test_the_interval_allows_for_the_bias_of_a_corner():
    tied = estimate(lambda sums: max(sums) / N, lambda y, p: np.column_stack([y, y[::-1]]))
    assert tied.point - tied.interval.low > 1.3 * (tied.interval.high - tied.point)


def test_it_is_compared_and_summarized():
    metric = gi.SummedMetric(overlap, f1, name="overlap", higher_is_better=True, bounds=(0, 1))
    models = {"a": FIRST, "b": SECOND}
    own, built_in = (gi.compare(models, LABELS, metric=each).pairs[0] for each in (metric, "f1"))
    assert (own.point, own.std_error) == pytest.approx(
        (built_in.point, built_in.std_error), rel=0.01
    )
    summary = gi.summarize(y_true=LABELS, y_pred=FIRST, metric=metric, require="overlap > 0.6")
    assert summary.verdict == "met"


def test_labels_may_be_sets_or_rows_of_a_matrix():
    labels, predicted = LABELS.reshape(-1, 4), FIRST.reshape(-1, 4)
    expected = sk.f1_score(labels, predicted, average="micro")
    sets = [[set(np.flatnonzero(row)) for row in side] for side in (labels, predicted)]
    for (y, p), count in (
        (sets, lambda y, p: (len(y & p), len(y), len(p))),
        ((labels, predicted), lambda y, p: (y @ p, y.sum(), p.sum())),
    ):
        metric = gi.SummedMetric(lambda y, p, count=count: list(map(count, y, p)), f1)
        assert gi.estimate(y_true=y, y_pred=p, metric=metric).point == pytest.approx(expected)


def test_text_is_read_from_plain_files_unaltered(tmp_path):
    (tmp_path / "a.txt").write_text("007\n\nNA \n")
    (tmp_path / "b.txt").write_text("7\nx\nNA\n")
    lengths = gi.SummedMetric(
        lambda y, p: ([*map(len, p)], [*map(len, y)]), lambda a, b: a / b, needs="text"
    )
    assert gi.estimate(tmp_path / "a.txt", tmp_path / "b.txt", metric=lengths).point == 6 / 4


@pytest.mark.parametrize(
    ("counts", "combine", "error", "message"),
    [
        (lambda y, p: (y.sum(), p.sum()), f1, gi.InputError, r"shape \(1, 2\), for 300 rows"),
        (lambda y, p: y.split(), f1, gi.InputError, "counts failed.*function f of one row"),
        (lambda y, p: np.where(y, np.nan, 1), sum, gi.NotEstimableError, "undefined on"),
        (overlap, lambda a, b: a / b, gi.InputError, "combine failed.*the 3 totals"),
        (overlap, lambda sums: sums, gi.InputError, "must return one number"),
        (overlap, lambda sums: 1 / 0, gi.NotEstimableError, "ZeroDivisionError"),
        (overlap, 3, gi.InputError, "combine must be a function"),
    ],
)
def test_a_faulty_function_is_named(counts, combine, error, message):
    with pytest.raises(error, match=message):
        estimate(combine, counts)
