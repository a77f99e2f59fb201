"""Gaps, differences from a baseline, ranges and net benefit, on draws from COMPAS and GUSTO."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from geinfer.arrays import IntArray
from geinfer.data.binding import Bound, bind
from geinfer.data.observations import present
from geinfer.data.outcomes import PROBABILITIES
from geinfer.data.prevalence import at_prevalence
from geinfer.errors import NotEstimableError
from geinfer.options import Options
from geinfer.records.requirements import Limit
from geinfer.stats.metrics.registry import resolve_metric
from geinfer.summary.baseline import BASELINE, MODEL, DifferenceMeasure
from geinfer.summary.calibration import net_benefit_at
from geinfer.summary.fixed_model import FixedMeasure
from geinfer.summary.gaps import GapMeasure
from geinfer.summary.measures import Estimable, quantity_of
from geinfer.summary.requirements import judge
from validation import cells

RUNS = 1000
OPTIONS = Options(n_resamples=0, independent=True, progress=False)

Quantities = Callable[[IntArray], Estimable]


@cache
def population(name: str) -> pd.DataFrame:
    """Labels, a risk, a baseline model's risk, the threshold, and the columns to slice by."""
    if name == "GUSTO":
        rows = pd.read_csv(cells.REAL_DATA / "gusto_us_predictions.csv")
        by_age = LogisticRegression().fit(rows[["age"]], rows["day30"])
        old = expit(by_age.decision_function(rows[["age"]]))
        return rows.assign(y_true=rows["day30"], old=old, threshold=0.05, region=rows["regl"])
    rows = pd.read_csv(cells.REAL_DATA / "compas_two_year.csv")
    if name == "COMPAS, two races":
        rows = rows[rows["race"].isin(["African-American", "Caucasian"])]
    risk = (rows["decile_score"] - 0.5) / 10
    # The baseline knows only whether the score is low, medium or high.
    old = risk.groupby(np.digitize(rows["decile_score"], [5, 8])).transform("mean")
    return rows.assign(risk=risk, old=old, threshold=0.6).reset_index(drop=True)


@cache
def bound(name: str, metric: str, column: str = "risk") -> Bound:
    """The whole population, as the metric reads it."""
    rows = population(name)
    roles = {"y_true": rows["y_true"], "y_prob": rows[column], "threshold": rows["threshold"][0]}
    return bind(None, None, roles, resolve_metric(metric).need)


def value(name: str, metric: str, drawn: IntArray) -> FixedMeasure:
    """The metric on these rows of the population."""
    rows = bound(name, metric)
    part = replace(rows, observations=rows.observations.take(drawn))
    return FixedMeasure(resolve_metric(metric), part, OPTIONS)


def gap(name: str, metric: str, by: str, drawn: IntArray) -> Estimable:
    """Its gap between the slices that the draw holds."""
    slices = pd.Series(drawn).groupby(population(name)[by].to_numpy()[drawn]).indices
    return GapMeasure(
        value(name, metric, drawn), {str(k): np.asarray(v) for k, v in slices.items()}
    )


def difference(name: str, metric: str, drawn: IntArray) -> Estimable:
    """Its difference from the baseline's."""
    own, theirs = value(name, metric, drawn), bound(name, metric, "old").observations.take(drawn)
    paired = {MODEL: own.rows.observations, BASELINE: theirs}
    return DifferenceMeasure(own.metric, own.rows, OPTIONS, paired, np.arange(len(drawn)), ())


def measure(label: str, name: str, n: int, of: Quantities) -> dict[str, float]:
    """Coverage, and how often a limit that the truth just violates is met, on the worse side."""
    rng, size = cells.generator_for(label), len(population(name))
    truth = present(quantity_of(of(np.arange(size)), np.arange(size), OPTIONS).point)
    limits = [Limit(metric="", relation=each, threshold=truth) for each in ("<", ">")]
    covered, met, rows = [], np.zeros(len(limits)), np.arange(n)
    for _ in range(RUNS):
        try:
            estimable = _Drawn(of(rng.integers(size, size=n)), rows)
        except NotEstimableError:
            continue
        if (interval := quantity_of(estimable, rows, OPTIONS).interval) is not None:
            covered.append(truth in interval)
        met += [judge(x, estimable, rows, OPTIONS, 1, plan=False).status == "met" for x in limits]
    found = {"truth": truth, "intervals": len(covered), "coverage": float(np.mean(covered))}
    return found | {"met": float(met.max()) / RUNS}


class _Drawn:
    """One draw's evidence, which its interval and its limits share."""

    options = OPTIONS

    def __init__(self, estimable: Estimable, rows: IntArray) -> None:
        self.evidence = estimable.on(rows)

    def on(self, subset: IntArray) -> Any:
        return self.evidence


def advantage(label: str, name: str, n: int, at: float, *, matched: bool) -> dict[str, float]:
    """Coverage of net benefit over the better default. `matched` draws a control for each case."""
    rows, rng = population(name), cells.generator_for(label)
    whole = bind(None, None, {"y_true": rows["y_true"], "y_prob": rows["risk"]}, PROBABILITIES)
    worth = np.where(rows["y_true"], 1, -at / (1 - at))
    truth = float(np.mean(worth * (rows["risk"] >= at)) - max(worth.mean(), 0))
    pools = [np.flatnonzero(rows["y_true"] == each) for each in (0, 1)] if matched else [len(rows)]
    covered = []
    for _ in range(RUNS):
        drawn = np.concatenate([rng.choice(pool, n // len(pools)) for pool in pools])
        data = whole.observations.take(drawn)
        if matched:
            data = at_prevalence(data, float(rows["y_true"].mean()))[0]
        if (interval := present(net_benefit_at(data, at, 0.95).advantage).interval) is not None:
            covered.append(truth in interval)
    return {"truth": truth, "intervals": len(covered), "coverage": float(np.mean(covered))}


def _cells() -> Iterator[tuple[str, Callable[..., dict[str, float]], str, int]]:
    for name, metric, by, n in (
        ("COMPAS, two races", "fpr", "race", 500),
        ("COMPAS", "fnr", "race", 2000),
        ("COMPAS", "fpr", "sex", 1000),
        ("GUSTO", "recall", "region", 3000),
        ("GUSTO", "auc", "sex", 1000),
    ):
        of = partial(gap, name, metric, by)
        yield f"{metric} gap by {by}", partial(measure, of=of), name, n
    for name, metric, n in (
        ("GUSTO", "auc", 500),
        ("GUSTO", "recall", 1000),
        ("GUSTO", "log_loss", 1000),
        ("COMPAS", "error", 300),
        ("COMPAS", "auc", 300),
        ("COMPAS", "brier", 300),
    ):
        of = partial(difference, name, metric)
        yield f"{metric} - baseline", partial(measure, of=of), name, n
    for name, metric, n in (
        ("GUSTO", "calibration_slope", 1000),
        ("GUSTO", "observed_over_expected", 500),
        ("COMPAS", "observed_over_expected", 300),
    ):
        of = partial(value, name, metric)
        yield f"range of {metric}", partial(measure, of=of), name, n
    for name, at, n, matched in (
        ("GUSTO", 0.02, 500, False),
        ("GUSTO", 0.068, 500, False),
        ("GUSTO", 0.2, 500, False),
        ("GUSTO", 0.05, 400, True),
        ("COMPAS", 0.45, 300, False),
    ):
        what = f"net benefit over the default at {at:g}" + " from cases and controls" * matched
        yield what, partial(advantage, at=at, matched=matched), name, n


def work() -> dict[str, Callable[[], dict[str, float]]]:
    """The cells, by name."""
    return {
        (label := f"{what}; {name}; {n:,}"): partial(run, label, name, n)
        for what, run, name, n in _cells()
    }


def section(results: Mapping[str, Mapping[str, float]]) -> str:
    """The part of the page."""
    rows = [
        (
            *label.split("; "),
            f"{found['truth']:.3f}",
            f"{found['intervals']:,}",
            f"{found['coverage']:.3f}",
            f"{found['met']:.1%}" if "met" in found else "",
        )
        for label, found in results.items()
    ]
    headers = ("Quantity", "Population", "Rows", "Truth", "Intervals", "Coverage", "Wrongly met")
    return f"""## Gaps, baselines, ranges and net benefit

Each line is {RUNS:,} test sets, drawn with replacement from a file whose own value is the truth.
"Wrongly met" puts the limit at the truth, on whichever side is met more often; a range is met only
if both its ends are. GUSTO is cut at a risk of 5%, and its baseline uses age alone. COMPAS's decile
is read as a risk and cut at 0.6, and its baseline knows only the low, medium and high bands. The
Monte Carlo error of a share near 5% is 0.7 points.

{cells.table(headers, rows)}"""
