"""Requirements that are in truth just violated, judged by the code that `summarize` uses."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import integrate, stats
from scipy.special import expit

from geinfer.arrays import FloatArray
from geinfer.data.binding import Bound, bind
from geinfer.data.outcomes import VALUES
from geinfer.options import Options
from geinfer.records.requirements import Limit, Verdict
from geinfer.stats.metrics.registry import resolve_metric
from geinfer.summary import requirements
from geinfer.summary.fixed_model import FixedMeasure
from validation.cells import generator_for

_LOGIT_SD = 2.33


@dataclass(frozen=True)
class Population:
    """Per-row losses with a known mean."""

    draw: Callable[[np.random.Generator, int], FloatArray]
    risk: float
    target: float
    bounds: tuple[float, float] = (0, np.inf)


def _brier(rng: np.random.Generator, n: int) -> FloatArray:
    chance = expit(rng.normal(0, _LOGIT_SD, n))
    return ((rng.random(n) < chance) - chance) ** 2


_BRIER = integrate.quad(lambda x: expit(x) * expit(-x) * stats.norm.pdf(x, 0, _LOGIT_SD), -40, 40)[
    0
]
POPULATIONS = {
    "Brier, calibrated model": Population(_brier, _BRIER, 0.05, (0, 1)),
    "Beta(0.1, 2), bounded": Population(lambda r, n: r.beta(0.1, 2, n), 0.1 / 2.1, 0.05, (0, 1)),
    "squared Gaussian": Population(lambda r, n: r.normal(size=n) ** 2, 1, 0.08),
    "squared t5": Population(lambda r, n: r.standard_t(5, n) ** 2, 5 / 3, 0.08),
    "squared, 1% tenfold outliers": Population(
        lambda r, n: (r.normal(size=n) * np.where(r.random(n) < 0.01, 10, 1)) ** 2, 1.99, 0.1
    ),
}


def judge(
    losses: FloatArray, bounds: tuple[float, float], thresholds: list[float]
) -> list[Verdict]:
    """The status of ``mean < threshold``, without the rest of a summary."""
    rows = _rows()
    rows = replace(rows, observations=replace(rows.observations, n=len(losses), value=losses))
    measure = FixedMeasure(resolve_metric("mean", bounds=bounds), rows, Options())
    limits = [Limit(metric="mean", relation="<", threshold=each) for each in thresholds]
    return [
        requirements.judge(
            limit, measure, np.arange(len(losses)), Options(), copies=1, plan=False
        ).status
        for limit in limits
    ]


@cache
def _rows() -> Bound:
    return bind(None, None, {"value": np.zeros(1)}, VALUES)


def simulate(name: str, n: int, replications: int) -> dict[str, float]:
    """How often a threshold at the risk is called met or not met, and one at twice it met."""
    population, rng = POPULATIONS[name], generator_for(f"{name} {n}")
    thresholds = [population.risk, 2 * population.risk]
    statuses = np.array(
        [judge(population.draw(rng, n), population.bounds, thresholds) for _ in range(replications)]
    )
    return {
        "false_met": float(np.mean(statuses[:, 0] == "met")),
        "false_not_met": float(np.mean(statuses[:, 0] == "not_met")),
        "power": float(np.mean(statuses[:, 1] == "met")),
        "replications": replications,
    }


def enumerate_errors(n: int) -> dict[str, float]:
    """The same for a 0/1 loss, exactly, at the worst of several error rates."""
    worst = {"false_met": 0.0, "false_not_met": 0.0}
    for rate in (0.01, 0.04, 0.1, 0.2, 0.5):
        low, high = stats.binom.interval(1 - 1e-9, n, rate)
        counts = np.arange(int(low), int(high) + 1)
        statuses = np.array([judge(1.0 * (np.arange(n) < k), (0, 1), [rate])[0] for k in counts])
        for status in ("met", "not_met"):
            chance = float(stats.binom.pmf(counts[statuses == status], n, rate).sum())
            worst[f"false_{status}"] = max(worst[f"false_{status}"], chance)
    return worst
