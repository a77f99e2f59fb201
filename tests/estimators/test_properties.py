"""Properties of the estimator over generated distributions whose risk is known."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.special import ndtr

import geinfer as gi

seeds = st.integers(0, 2**32 - 1)


@dataclass(frozen=True)
class Population:
    """Losses in [0, 1]: Beta(a, b), or coin flips with the same mean."""

    a: float
    b: float
    binary: bool

    @property
    def risk(self):
        return self.a / (self.a + self.b)

    @property
    def sd(self):
        return np.sqrt(self.risk * (1 - self.risk) / (1 if self.binary else self.a + self.b + 1))

    def draw(self, n, seed):
        rng = np.random.default_rng(seed)
        return (rng.random(n) < self.risk) * 1.0 if self.binary else rng.beta(self.a, self.b, n)


populations = st.builds(Population, st.floats(0.5, 5), st.floats(0.5, 5), st.booleans())


def honest(losses, **options):
    return gi.estimate(value=losses, metric="mean", bounds=(0, 1), **{"n_resamples": 0} | options)


def width(interval):
    return interval.high - interval.low


def converges(estimator, population, seed):
    """Hoeffding: the error exceeds sqrt(log(2 / d) / 2n) with chance at most d = 1e-9."""
    for n in (100, 3_000, 100_000):
        error = estimator(population.draw(n, seed)).point - population.risk
        assert abs(error) <= np.sqrt(np.log(2e9) / (2 * n))


def narrows(estimator, population, seed):
    for n in (4_000, 64_000):
        result = estimator(population.draw(n, seed))
        for interval in (result.interval, result.clt):
            assert width(interval) * np.sqrt(n) == pytest.approx(3.92 * population.sd, rel=0.12)


def agrees(estimator, population, seed):
    result = estimator(population.draw(5_000, seed), n_resamples=4000)
    gaps = (result.clt.low - result.bootstrap.low, result.clt.high - result.bootstrap.high)
    assert np.abs(gaps).max() < 0.3 * result.std_error


def drops_the_worst_rows(losses, **options):
    return honest(np.sort(losses)[: int(0.95 * len(losses))], **options)


def uses_a_fixed_number_of_rows(losses, **options):
    return honest(losses[:4_000], **options)


def bootstraps_half_the_rows(losses, **options):
    return replace(honest(losses, **options), bootstrap=honest(losses[::2], **options).bootstrap)


PROPERTIES = [
    (converges, drops_the_worst_rows),
    (narrows, uses_a_fixed_number_of_rows),
    (agrees, bootstraps_half_the_rows),
]


@pytest.mark.parametrize(("holds", "flawed"), PROPERTIES)
def test_the_estimator_has_the_property_and_a_flawed_one_lacks_it(holds, flawed):
    def check(estimator):
        @settings(max_examples=15, phases=[Phase.generate], report_multiple_bugs=False)
        @given(populations, seeds)
        def run(population, seed):
            holds(estimator, population, seed)

        run()

    check(honest)
    with pytest.raises(AssertionError):
        check(flawed)


def ranked(n, effect, rng):
    labels = 1 * (rng.random(n) < 0.3)
    rows = {"y_true": labels, "y_score": rng.normal(2 * effect * labels)}
    return rows, {"metric": "auc"}, ndtr(np.sqrt(2) * effect)


def called(n, effect, rng):
    labels = rng.random(n) < 0.3
    rows = {"y_true": 1 * labels, "y_pred": 1 * (labels == (rng.random(n) < effect))}
    return rows, {"metric": "f1"}, 0.6 * effect / (0.6 * effect + 1 - effect)


def guessed(n, effect, rng):
    labels, guesses = rng.choice(5, (2, n), p=[0.4, 0.2, 0.2, 0.1, 0.1])
    rows = {"y_true": labels, "y_pred": np.where(rng.random(n) < effect, labels, guesses)}
    return rows, {"metric": "f1_macro"}, effect + (1 - effect) / 5


def grouped(n, effect, rng):
    group = np.arange(n) // 10
    rows = {"value": rng.normal(1, effect, n // 10)[group] + rng.normal(size=n), "a": group}
    return rows, {"metric": "mean", "group": "a"}, 1.0


def timed(n, effect, rng):
    rows = {"value": 1 + lfilter([1], [1, -effect], rng.normal(size=n)), "a": np.arange(n)}
    return rows, {"metric": "mean", "time": "a"}, 1.0


def crossed(n, effect, rng):
    """Rows come in square shells, so that any first part of them holds few levels of each."""
    side = round(np.sqrt(n))
    a, b = np.indices((side, side)).reshape(2, -1)
    effects = rng.normal(0, effect, (2, side))
    rows = {"value": rng.normal(1 + effects[0, a] + effects[1, b]), "a": a, "b": b}
    order = np.argsort(np.maximum(a, b), kind="stable")
    options = {"metric": "mean", "group": ["a", "b"]}
    return {name: column[order] for name, column in rows.items()}, options, 1.0


SMALL, LARGE = 900, 57_600
# The standard error goes as n to minus this power. Each crossed factor has sqrt(n) levels.
RATES = {ranked: 0.5, called: 0.5, guessed: 0.5, grouped: 0.5, timed: 0.5, crossed: 0.25}


def faithful(frame, **options):
    return gi.estimate(frame, n_resamples=0, **options)


def peeks_at_the_labels(frame, **options):
    """A tenth of the rows get an answer that is too good."""
    column = frame.columns[1 if "y_true" in frame else 0]
    flattered = {"y_score": lambda: 9.0 * frame.y_true - 4, "y_pred": lambda: frame.y_true}
    better = flattered.get(column, lambda: frame.value - 9)()
    honest_rows = np.random.default_rng(0).random(len(frame)) > 0.1
    return faithful(frame.assign(**{column: frame[column].where(honest_rows, better)}), **options)


def reads_only_the_first_rows(frame, **options):
    return faithful(frame[:SMALL], **options)


def as_it_grows(estimator, draw, effect, seed):
    for n in (SMALL, LARGE):
        rows, options, truth = draw(n, effect, np.random.default_rng(seed))
        yield n ** RATES[draw], estimator(pd.DataFrame(rows), **options), truth


def approaches_the_truth(estimator, draw, effect, seed):
    """Within five standard errors at the largest that any `effect` makes them."""
    sd = {grouped: 2.75, timed: 5, crossed: 1.15}.get(draw, 0.65)
    for rate, result, truth in as_it_grows(estimator, draw, effect, seed):
        assert abs(result.point - truth) <= 5 * sd / rate


def narrows_at_its_rate(estimator, draw, effect, seed):
    """Few degrees of freedom make a width vary, most of all under time."""
    found = as_it_grows(estimator, draw, effect, seed)
    small, large = (rate * width(result.interval) for rate, result, _ in found)
    assert large < (3 if draw is timed else 1.5) * small


@pytest.mark.parametrize("draw", RATES)
@pytest.mark.parametrize(
    ("holds", "flawed"),
    [(approaches_the_truth, peeks_at_the_labels), (narrows_at_its_rate, reads_only_the_first_rows)],
)
def test_other_metrics_and_designs_are_consistent_and_flawed_estimators_are_not(
    holds, flawed, draw
):
    def check(estimator):
        @settings(max_examples=4, phases=[Phase.generate], report_multiple_bugs=False)
        @given(st.floats(0.4, 0.8), seeds)
        def run(effect, seed):
            holds(estimator, draw, effect, seed)

        run()

    check(faithful)
    with pytest.raises(AssertionError):
        check(flawed)


@given(st.floats(0.1, 10), st.floats(-3, 3), seeds)
def test_an_unbounded_risk_is_approached_within_chebyshevs_bound(sd, bias, seed):
    risk, variance = sd**2 + bias**2, 2 * sd**4 + 4 * sd**2 * bias**2
    for n in (100, 50_000):
        labels = np.random.default_rng(seed).normal(bias, sd, n)
        result = gi.estimate(y_true=labels, y_pred=np.zeros(n), metric="mse", n_resamples=0)
        assert abs(result.point - risk) <= np.sqrt(variance / n / 0.01)


def classified(seed, k):
    rng = np.random.default_rng(seed)
    labels = np.append(np.tile(np.arange(k), 3), rng.integers(k, size=50))
    evidence = np.exp(rng.normal(size=(len(labels), k)) + np.eye(k)[labels])
    return labels, evidence / evidence.sum(axis=1, keepdims=True)


CLASS_METRICS = [
    "error",
    "log_loss",
    "brier",
    "mcc",
    "balanced_accuracy",
    "f1_macro",
    "recall_weighted",
    "auc_macro",
    "average_precision_weighted",
]


@settings(max_examples=60)
@given(
    seeds,
    st.sampled_from(CLASS_METRICS),
    st.lists(
        st.sampled_from(["ant", "bee", "cat", "dog", "NA"]), min_size=2, max_size=5, unique=True
    ),
)
def test_class_names_and_row_order_change_nothing(seed, metric, names):
    labels, chances = classified(seed, len(names))

    def numbers(classes, order):
        frame = pd.DataFrame(chances, columns=[f"y_prob_{each}" for each in classes])
        frame = frame.assign(y_true=classes[labels], y_pred=classes[chances.argmax(axis=1)])
        result = gi.estimate(frame.iloc[order], metric=metric, n_resamples=400)
        return result.point, result.std_error, result.interval, result.clt, result.bootstrap

    shuffled = np.random.default_rng(seed).permutation(len(labels))
    assert numbers(np.array(names), shuffled) == numbers(np.arange(len(names)), slice(None))


@settings(max_examples=60)
@given(
    seeds,
    st.sampled_from([*CLASS_METRICS, "auc", "f1", "rmse", "r2"]),
    st.sampled_from([None, "group", "time", "weight", "strata"]),
    st.sampled_from(["two-sided", "less", "greater"]),
)
def test_intervals_nest_across_levels(seed, metric, role, alternative):
    labels, chances = classified(seed, 2)
    rows = {"y_true": labels, "y_pred" if metric in ("rmse", "r2") else "y_prob": chances[:, 1]}
    if role:
        rows[role] = np.arange(len(labels)) % (4 if role == "strata" else 14) + 1
    narrow, middle, wide = (
        gi.estimate(
            metric=metric, confidence_level=level, alternative=alternative, n_resamples=400, **rows
        )
        for level in (0.7, 0.9, 0.99)
    )
    for name in ("interval", "clt", "bootstrap"):
        first, second, third = (getattr(result, name) for result in (narrow, middle, wide))
        assert third.low <= second.low <= first.low < first.high <= second.high <= third.high
        assert width(first) < width(third) or np.isinf(width(first))


@given(seeds, st.integers(1, 10), st.integers(3, 8), st.booleans())
def test_a_planted_overlap_is_always_found(seed, copies, columns, same_ids):
    rng = np.random.default_rng(seed)
    rows = (
        pd.DataFrame(rng.normal(size=(130, columns)))
        .add_prefix("x")
        .assign(y_true=rng.integers(2, size=130))
    )
    rows = rows.assign(id=[f"r{number}" for number in rng.permutation(130)])
    train, planted = rows[:100], rows[:100].sample(copies, random_state=0)
    if not same_ids:
        planted = planted.assign(id=[f"new{number}" for number in range(copies)])
    test = pd.concat([rows[100:], planted], ignore_index=True).iloc[:, ::-1]
    with pytest.warns(gi.LeakageWarning):
        result = gi.estimate(test.assign(y_pred=0), metric="error", train=train, n_resamples=0)
    assert set(result.independence.flagged.test_row) == set(range(30, 30 + copies))
    assert "not a valid estimate" in " ".join(str(result).split())
