"""How often a paired interval covers the true difference."""

import math
from collections.abc import Callable
from functools import cache, partial
from itertools import product

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, ndtr, ndtri
from scipy.stats import multinomial

import geinfer as gi
from validation.cells import generator_for

RUNS = 1000
_MOST_DISAGREEMENTS = 22
_EXPECTED_DISAGREEMENTS = np.arange(0.25, 8.01, 0.25)
_SHARES_ONE_WAY = np.linspace(0.5, 1, 11)


def zero_one(n: int, exact: bool) -> dict[str, float]:
    """Coverage by enumeration, over a grid of truths with few disagreements."""
    counts = [
        (b, c) for b, c in product(range(n + 1), repeat=2) if b + c <= min(n, _MOST_DISAGREEMENTS)
    ]

    @cache
    def ends(b: int, c: int) -> tuple[float, float, float]:
        if b < c:
            low, high, std_error = ends(c, b)
            return -high, -low, std_error
        first, second = np.zeros((2, n))
        first[:b], second[b : b + c] = 1, 1
        models = {"a": first, "b": second}
        pair = gi.compare(models, metric="mean", exact=exact, n_resamples=0).pair("a", "b")
        return pair.interval.low, pair.interval.high, pair.std_error

    low, high, std_error = np.transpose([ends(b, c) for b, c in counts])
    b, c = np.transpose(counts)
    covered, plain = [], []
    for expected, share in product(_EXPECTED_DISAGREEMENTS, _SHARES_ONE_WAY):
        p, q = expected / n * share, expected / n * (1 - share)
        chances = multinomial.pmf(np.column_stack([b, c, n - b - c]), n, [p, q, 1 - p - q])
        covered.append(chances[(low <= p - q) & (p - q <= high)].sum())
        plain.append(chances[np.abs((b - c) / n - (p - q)) <= 1.96 * std_error].sum())
    return {"worst": min(covered), "mean": float(np.mean(covered)), "plain": min(plain)}


# A scenario returns the truth and the arguments of compare.
Scenario = Callable[[np.random.Generator], tuple[float, dict]]


def coverage(name: str, scenario: Scenario) -> dict[str, float]:
    """The interval's coverage, beside that of 1.96 standard errors, and their ratio of widths."""
    covered, plain, ratios = 0, 0, []
    for run in range(RUNS):
        truth, arguments = scenario(generator_for(name, run))
        pair = gi.compare(**arguments, n_resamples=0).pair("a", "b")
        covered += pair.interval is not None and truth in pair.interval
        plain += abs(pair.point - truth) <= 1.96 * (pair.std_error or 0)
        if pair.interval is not None and pair.std_error:
            ratios.append((pair.interval.high - pair.interval.low) / (3.92 * pair.std_error))
    return {"covered": covered / RUNS, "plain": plain / RUNS, "width": float(np.median(ratios))}


def _correlated(generator: np.random.Generator, n: int, rho: float) -> np.ndarray:
    shared, *own = generator.normal(size=(3, n))
    return math.sqrt(rho) * shared + math.sqrt(1 - rho) * np.array(own)


def _squared(generator: np.random.Generator, n: int, scale: float, df: float | None = None):
    a, b = _correlated(generator, n, 0.7)
    stretch = 1 if df is None else np.sqrt((df - 2) / generator.chisquare(df, n))
    models = {"a": scale * a * stretch, "b": b * stretch}
    return scale**2 - 1, {"models": models, "labels": np.zeros(n), "metric": "mse"}


def _auc(generator: np.random.Generator, n: int, prevalence: float, areas: tuple[float, float]):
    y = np.arange(n) < round(n * prevalence)
    a, b = _correlated(generator, n, 0.5) + math.sqrt(2) * np.outer(ndtri(areas), y)
    return areas[0] - areas[1], {"models": {"a": a, "b": b}, "labels": y, "metric": "auc"}


def _clustered(generator: np.random.Generator, kind: str, gap: float):
    sizes = np.maximum(2, generator.lognormal(math.log(20) - 0.32, 0.8, 30).round()).astype(int)
    group = np.repeat(np.arange(30), sizes)
    a, b = math.sqrt(0.3) * _correlated(generator, 30, 0.5)[:, group]
    a, b = [a, b] + math.sqrt(0.7) * _correlated(generator, len(group), 0.5)
    a, b = {
        "Gaussian": (a + gap, b),
        "squared": ((1 + gap) * a**2, b**2),
        "0/1": (1.0 * (ndtr(a) < 0.1 + gap), 1.0 * (ndtr(b) < 0.1)),
    }[kind]
    return gap, {"models": {"a": a, "b": b}, "metric": "mean", "group": group}


def _serial(generator: np.random.Generator, n: int):
    a, b = lfilter([0.6], [1, -0.8], _correlated(generator, n + 50, 0.5))[:, 50:]
    models = {"a": 1.2 * a, "b": b}
    return 0.44, {"models": models, "labels": np.zeros(n), "metric": "mse", "time": np.arange(n)}


def _classifiers(generator: np.random.Generator, n: int) -> tuple[np.ndarray, dict]:
    logit = generator.normal(0, 2.33, n)
    y = generator.random(n) < expit(logit)
    return y, {"a": expit(logit), "b": expit(logit + generator.normal(0, 1.5, n))}


def _by_classifiers(generator: np.random.Generator, n: int, metric: str):
    y, models = _classifiers(generator, n)
    if metric == "f1":
        models = {name: chance > 0.5 for name, chance in models.items()}
    return _large_sample(metric), {"models": models, "labels": y, "metric": metric}


@cache
def _large_sample(metric: str) -> float:
    y, models = _classifiers(generator_for("truth"), 2_000_000)
    a, b = (
        np.mean((p - y) ** 2)
        if metric == "brier"
        else 2 * (y & (p > 0.5)).sum() / (y.sum() + (p > 0.5).sum())
        for p in models.values()
    )
    return float(a - b)


def _r2(generator: np.random.Generator, n: int):
    y = generator.normal(size=n)
    a, b = y + [[0.5], [0.7]] * _correlated(generator, n, 0.7)
    return 0.49 - 0.25, {"models": {"a": a, "b": b}, "labels": y, "metric": "r2"}


SCENARIOS: dict[str, Scenario] = {
    **{
        f"squared errors, {what}, n = {n}": partial(_squared, n=n, scale=scale, df=df)
        for what, scale, df in (
            ("equal", 1, None),
            ("1.5 to 1", 1.5, None),
            ("t5, 1.2 to 1", 1.2, 5),
        )
        for n in (20, 100)
    },
    **{
        f"AUC {a} and {b}, {round(n * share)} positives in {n}": partial(
            _auc, n=n, prevalence=share, areas=(a, b)
        )
        for a, b in ((0.75, 0.75), (0.95, 0.9), (0.95, 0.75))
        for n, share in ((20, 0.5), (50, 0.1), (200, 0.1), (200, 0.5))
    },
    **{
        f"30 groups, {kind}, difference {gap}": partial(_clustered, kind=kind, gap=gap)
        for kind, gap in (("Gaussian", 0), ("squared", 0.5), ("0/1", 0), ("0/1", 0.05))
    },
    "squared AR(1) errors, rho = 0.8, n = 200": partial(_serial, n=200),
    "Brier score, n = 20": partial(_by_classifiers, n=20, metric="brier"),
    "F1, n = 30": partial(_by_classifiers, n=30, metric="f1"),
    "R2, n = 30": partial(_r2, n=30),
}
