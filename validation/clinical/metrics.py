"""Coverage of the metrics that validators quote, where a real table is the whole population."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import geinfer as gi
from geinfer.arrays import IntArray
from validation.cells import REAL_DATA, generator_for, monte_carlo_error, table

RUNS = 600
AT_90 = "recall_at_specificity(specificity=0.9)"
RANKS = ("gini", "ks", AT_90)
CALIBRATION = ("calibration_slope", "calibration_in_the_large", "observed_over_expected")
AMOUNTS = ("bias", "wape", "smape", "rmsle")


def _read(file: str, **roles: str) -> pd.DataFrame:
    frame = pd.read_csv(REAL_DATA / file)
    columns = {role: frame.eval(formula, engine="python") for role, formula in roles.items()}
    return pd.DataFrame(columns)


def _gusto() -> pd.DataFrame:
    return _read("gusto_us_predictions.csv", y_true="day30", y_prob="risk")


def _gusto_and_age() -> pd.DataFrame:
    frame = _read("gusto_us_predictions.csv", y_true="day30", y_prob="risk", rival="age")
    return frame.assign(rival=expit(0.08 * frame["rival"] - 7.8))


def _compas() -> pd.DataFrame:
    return _read("compas_two_year.csv", y_true="y_true", y_prob="(decile_score - 0.5) / 10")


def _asah(marker: str) -> pd.DataFrame:
    return _read("asah.csv", y_true="outcome == 'Poor'", y_score=marker)


def _m4() -> pd.DataFrame:
    return _read("m4_hourly_benchmarks.csv", y_true="y", y_pred="snaive", group="series")


@dataclass(frozen=True)
class Population:
    """Test sets are drawn from it with replacement: rows, whole groups, or each class apart."""

    read: Callable[[], pd.DataFrame]
    size: int
    metrics: tuple[str, ...]
    settings: Mapping[str, Any] = field(default_factory=dict)
    case_control: bool = False


POPULATIONS = {
    "GUSTO, 300 patients": Population(
        _gusto, 300, (*CALIBRATION, *RANKS, "fpr", "fnr"), {"threshold": 0.05}
    ),
    "GUSTO, 3,000 patients": Population(_gusto, 3000, (*CALIBRATION, *RANKS[1:])),
    "GUSTO, 100 cases and 100 controls": Population(
        _gusto, 100, (*CALIBRATION, "precision", "npv"), {"threshold": 0.05}, case_control=True
    ),
    "GUSTO, minus a model of age, 1,000 patients": Population(
        _gusto_and_age, 1000, (*CALIBRATION, *RANKS)
    ),
    "COMPAS deciles, 200 people": Population(_compas, 200, (*CALIBRATION, *RANKS)),
    "COMPAS deciles, 3,000 people": Population(_compas, 3000, RANKS[1:]),
    "aSAH s100b, 113 patients": Population(partial(_asah, "s100b"), 113, RANKS),
    "aSAH ndka, 113 patients": Population(partial(_asah, "ndka"), 113, RANKS[1:]),
    "M4 hourly, 50 series": Population(_m4, 50, AMOUNTS),
    "M4 hourly, 500 single hours": Population(lambda: _m4().drop(columns="group"), 500, AMOUNTS),
}


def _measure(columns: Mapping[str, Any], metric: str, settings: Mapping[str, Any]) -> Any:
    """The estimate, or the paired difference where there is a rival."""
    keywords = {"metric": metric, "n_resamples": 0, **settings}
    if "rival" not in columns:
        return gi.estimate(**columns, **keywords)
    models = {name: columns[name] for name in ("y_prob", "rival")}
    return gi.compare(models, y_true=columns["y_true"], **keywords).pairs[0]


def _cell(name: str, population: Population, metric: str) -> dict[str, float]:
    frame, settings, size = population.read(), dict(population.settings), population.size
    whole = {str(role): frame[role].to_numpy() for role in frame}
    truth = _measure(whole, metric, settings).point
    units: list[IntArray] = []
    if "group" in whole:
        units = [np.asarray(rows) for rows in frame.groupby("group").indices.values()]
    pools = [np.arange(len(frame))]
    if population.case_control:
        settings["prevalence"] = float(whole["y_true"].mean())
        pools = [np.flatnonzero(whole["y_true"] == label) for label in (0, 1)]
    ends = []
    for run in range(RUNS):
        generator = generator_for(name, run)
        if units:
            drawn = [units[each] for each in generator.integers(len(units), size=size)]
        else:
            drawn = [generator.choice(pool, size) for pool in pools]
        rows = np.concatenate(drawn)
        columns = {role: column[rows] for role, column in whole.items()}
        if units:
            columns["group"] = np.repeat(np.arange(size), [len(each) for each in drawn])
        if (interval := _measure(columns, metric, settings).interval) is not None:
            ends.append((interval.low, interval.high))
    low, high = np.array(ends).T
    return {
        "truth": truth,
        "covered": float(((low <= truth) & (truth <= high)).sum() / RUNS),
        "too_high": float((low > truth).sum() / RUNS),
        "too_low": float((high < truth).sum() / RUNS),
        "width": float(np.median(high - low)),
    }


def work() -> dict[str, Callable[[], Any]]:
    """A cell for each metric on each population."""
    return {
        f"{name}: {metric}": partial(_cell, name, population, metric)
        for name, population in POPULATIONS.items()
        for metric in population.metrics
    }


def section(results: Mapping[str, Any]) -> str:
    """The table of coverage."""
    rows = [
        (
            *name.split(": "),
            *(f"{cell[key]:.3g}" for key in ("truth", "width")),
            *(f"{cell[key]:.3f}" for key in ("covered", "too_high", "too_low")),
        )
        for name, cell in results.items()
    ]
    headers = ("Test set", "Metric", "Truth", "Median width", "Covers", "All above", "All below")
    return (
        "## Calibration, cut-offs and forecasts\n\n"
        f"Each real table is taken as the population, and {RUNS} test sets are drawn from it with "
        "replacement. The table gives how often the recommended 95% interval holds the "
        "population's value, or lies wholly above or below it. A run with no interval counts as a "
        f"miss. The simulation's own error is about {monte_carlo_error(0.95, RUNS):.3f}. GUSTO's "
        "cut-off is 5%, and M4's forecasts are the seasonal naive ones.\n\n"
        "`bias` over 50 series covers least. Two of M4's 414 series hold over a third of "
        "it, and most test sets have neither. Where series differ so in size, scale their errors."
        f"\n\n{table(headers, rows)}"
    )
