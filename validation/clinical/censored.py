"""Coverage of the intervals for censored outcomes, on the GBSG patients and in simulations."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from geinfer.comparison.differences import difference_of, score
from geinfer.data.observations import Observations, present
from geinfer.errors import NotEstimableError
from geinfer.estimators.risk import sample_of
from geinfer.options import Options
from geinfer.stats.designs.base import NoIntervalError
from geinfer.stats.intervals.method import Ends, Level
from geinfer.stats.intervals.recommended import recommended_ends
from geinfer.stats.metrics.base import Metric, weights_of
from geinfer.stats.metrics.censoring import FollowUp, at_horizon, reweighted
from geinfer.stats.metrics.means import Mean
from geinfer.stats.metrics.registry import resolve_metric
from geinfer.stats.metrics.statistic import Statistic
from geinfer.stats.metrics.survival import under_censoring
from validation import cells

RUNS, MORE_RUNS, HORIZON, POPULATION = 600, 3000, 5.0, 400_000
METRICS = (
    *("c_index", "uno_c", "auc", "brier", "observed_over_expected", "calibration_slope"),
    *("calibration_in_the_large", "cox_slope", "recall", "specificity", "precision", "net benefit"),
)
PAIRED = ("c_index", "auc", "brier")
# What these two estimate depends on the censoring, so their truth is taken under it.
_AS_CENSORED = ("c_index", "cox_slope")
_LEVEL, _OPTIONS = Level(0.025), Options(n_resamples=0)
Models = tuple[Observations, Observations]
"""The model that is judged, and a noisier rival on the same rows."""


def _models(risks: list[Any], event: Any, time: Any, threshold: float, **design: Any) -> Models:
    first, second = (
        Observations(
            n=len(time),
            y_true=np.asarray(event, dtype=np.int64),
            y_prob=np.column_stack([1 - risk, risk]),
            y_pred=(risk >= threshold).astype(np.int64),
            classes=(0, 1),
            positive=1,
            threshold=threshold,
            follow_up=time,
            horizon=HORIZON,
            **design,
        )
        for risk in risks
    )
    return first, second


@cache
def gbsg() -> Models:
    """The 686 patients, cut at a risk of 45%."""
    table = pd.read_csv(cells.REAL_DATA / "gbsg_rotterdam_cox.csv")
    risk, noise = table["risk5"].to_numpy(), cells.generator_for("gbsg").normal(0, 0.3, len(table))
    risks = [risk, 1 - (1 - risk) ** np.exp(noise)]
    return _models(risks, table["event"], table["years"].to_numpy(), 0.45)


@dataclass(frozen=True)
class Patients:
    """Draws from the GBSG patients, whose own estimates are then the truth."""

    n: int

    def draw(self, rng: np.random.Generator) -> Models:
        rows, (first, second) = rng.integers(gbsg()[0].n, size=self.n), gbsg()
        return first.take(rows), second.take(rows)

    def population(self, *, censored: bool) -> Models:
        return gbsg()


@dataclass(frozen=True)
class Simulated:
    """Weibull times, uniform censoring, and risks that are a little too extreme."""

    n: int
    hazard: float = 0.4
    """The cumulative hazard at the horizon of a typical row."""
    longest: float = 12.0
    """Censoring times are uniform up to this."""
    group_size: int = 1
    """Rows of a group share half of their hazard's variance, and of their censoring's."""
    weighted: bool = False

    def draw(self, rng: np.random.Generator, *, censored: bool = True) -> Models:
        from scipy.special import ndtr

        n, group = self.n, np.arange(self.n) // self.group_size
        shared = rng.normal(size=(3, n))[:, group]
        x, frailty, entry = (shared + rng.normal(size=(3, n))) / np.sqrt(2)
        hazard = self.hazard * np.exp(0.8 * x + 0.5 * frailty)
        time = HORIZON * (rng.exponential(size=n) / hazard) ** (1 / 1.3)
        end = self.longest * ndtr(entry) if censored else np.inf
        scores = 0.9 * x, 0.9 * x + rng.normal(0, 0.5, n)
        risks = [np.minimum(-np.expm1(-self.hazard * np.exp(each)), 0.999) for each in scores]
        return _models(
            risks,
            time <= end,
            np.minimum(time, end),
            float(-np.expm1(-self.hazard * 1.3)),
            group=group if self.group_size > 1 else None,
            weight=np.where(x < 0, 3.0, 1.0) if self.weighted else None,
        )

    def population(self, *, censored: bool) -> Models:
        large = replace(self, n=POPULATION, group_size=1)
        return large.draw(cells.generator_for("population"), censored=censored)


SETTINGS: dict[str, Patients | Simulated] = {
    "GBSG, 686": Patients(686),
    "GBSG, 200": Patients(200),
    "150 rows": Simulated(150),
    "Rare, 1,000": Simulated(1000, hazard=0.025),
    "Heavy, 400": Simulated(400, longest=6.0),
    "40 groups of 10": Simulated(400, group_size=10),
    "Weighted, 400": Simulated(400, weighted=True),
}


@cache
def _metric(name: str) -> Metric:
    return under_censoring(resolve_metric(name), {"follow_up": "time"})


def _statistic(name: str, data: Observations) -> Statistic:
    if name != "net benefit":
        return _metric(name).bind(data)
    known, threshold = at_horizon(data), present(data.threshold)
    harm = threshold / (1 - threshold)
    gains = np.where(present(known.y_true), 1, -harm) * present(data.y_pred)
    return reweighted(Mean.of(gains, weights_of(known), (-harm, 1)), data)


def _own(name: str, models: Models) -> Ends:
    return recommended_ends(sample_of(_statistic(name, models[0]), models[0], 0), _LEVEL)


def _paired(name: str, models: Models) -> Ends:
    first, second = score(_metric(name), dict(zip("ab", models, strict=True)), _OPTIONS).values()
    if (test := difference_of(first, second, _OPTIONS, exact=False).test) is None:
        raise NoIntervalError
    return test.ends(_LEVEL)


def _targets(
    setting: Patients | Simulated, metrics: Sequence[str], paired: Sequence[str]
) -> Iterator[tuple[str, Callable[..., Ends], float]]:
    populations = {censored: setting.population(censored=censored) for censored in (True, False)}
    for name in metrics:
        first, second = populations[name in _AS_CENSORED]
        truth = _statistic(name, first).value()
        yield name, partial(_own, name), truth
        if name in paired:
            gap = truth - _statistic(name, second).value()
            yield f"{name}, less a rival's", partial(_paired, name), gap


def coverage(
    name: str, metrics: Sequence[str] = METRICS, paired: Sequence[str] = PAIRED, runs: int = RUNS
) -> dict[str, Any]:
    """The share of runs whose interval holds the truth. A run with no interval is a miss."""
    targets = list(_targets(SETTINGS[name], metrics, paired))
    covered, outcomes = {label: 0 for label, *_ in targets}, np.zeros(3)
    for run in range(runs):
        models = SETTINGS[name].draw(cells.generator_for(name, run))
        seen = FollowUp.of(models[0])
        outcomes += seen.event.sum(), seen.censored.sum(), seen.followed.sum()
        for label, interval, truth in targets:
            with suppress(NotEstimableError, NoIntervalError):
                low, high, _ = interval(models)
                covered[label] += bool(low <= truth <= high)
    shares = {label: count / runs for label, count in covered.items()}
    return {"covered": shares, "outcomes": (outcomes / runs).tolist()}


def work() -> dict[str, Any]:
    """The cells."""
    longer = partial(coverage, "Rare, 1,000", METRICS[:3], (), MORE_RUNS)
    return {"longer": longer} | {name: partial(coverage, name) for name in SETTINGS}


def section(results: dict[str, Any]) -> str:
    """The coverage of each metric in each setting."""
    found = [results[name] for name in SETTINGS]
    longer = ", ".join(f"`{k}` {share:.3f}" for k, share in results["longer"]["covered"].items())
    counts = [
        [f"Mean rows {what}", *(f"{each['outcomes'][index]:.0f}" for each in found)]
        for index, what in enumerate(("with the event", "censored sooner", "at the horizon"))
    ]
    rows = [
        [label, *(f"{each['covered'][label]:.3f}" for each in found)]
        for label in found[0]["covered"]
    ]
    least = min(min(each["covered"].values()) for each in found)
    return f"""## Censored outcomes

Coverage of the recommended 95% interval in {RUNS} runs a cell, so with a standard error of about
{cells.monte_carlo_error(0.95, RUNS):.3f}. The lowest is {least:.3f}. A run with no interval counts
as a miss.

The first two columns draw from the 686 GBSG patients (McLernon et al. 2023), whose own estimates
at 5 years are the truth. The others simulate Weibull times with uniform censoring. Their truth
comes from {POPULATION:,} rows with no censoring, or with it for `c_index` and `cox_slope`, which
depend on it. In all of those, censoring is unrelated to the risk, as the weights assume. The rival
is the same model with noise added.

{cells.table(["", *SETTINGS], [*counts, *rows])}

The rankings came out low with rare events, so those runs were continued to {MORE_RUNS:,} in all:
{longer}."""
