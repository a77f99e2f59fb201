"""Verdicts, slices and calibration through `summarize`, on real populations and hard recipes."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

import geinfer as gi
from validation.cells import generator_for
from validation.coverage import tables

SIZES = (50, 200, 1000)
VERDICT_RUNS, RECIPE_RUNS, RUNS = 25, 150, 80
SLICES, SLICE_ROWS, CALIBRATION_ROWS, TRAINING_ROWS = 20, 50, 500, 1000


def is_met(data, metric, threshold, **keywords):
    """Whether a limit is called met. No summary is made where the plain bound already fails."""
    floor = metric == "r2"
    side = "greater" if floor else "less"
    plain = gi.estimate(**data, metric=metric, alternative=side, n_resamples=0).interval
    if plain is None or threshold in plain:
        return False
    require = f"{metric} {'>' if floor else '<'} {threshold!r}"
    return gi.summarize(**data, metrics=[metric], require=require, **keywords).verdict == "met"


def _draw(table, generator, n):
    columns = tables.columns(table)
    rows = generator.integers(len(columns["y_true"]), size=n)
    return {role: column[rows] for role, column in columns.items()}


def violated(use, n):
    """For each population, how often a limit at its true value is called met."""
    shares = {}
    for table, metric in tables.losses(use):
        generator, risk = generator_for(f"{table} {metric} {n}"), tables.risk(table, metric)
        met = [is_met(_draw(table, generator, n), metric, risk) for _ in range(VERDICT_RUNS)]
        shares[f"{table} {metric}"] = float(np.mean(met))
    return shares


def _regression(generator, n, outliers):
    signal = generator.normal(size=n)
    noise = generator.normal(size=n) * np.where(generator.random(n) < outliers, 10, 1)
    return {"y_true": signal + noise, "y_pred": signal}


def with_training_labels(n, outliers, threshold):
    """How often a limit on the mse is met, given `train=`. Signal and noise are standard normal."""
    generator = generator_for(f"train {n} {outliers}")
    return float(
        np.mean(
            [
                is_met(
                    _regression(generator, n, outliers),
                    "mse",
                    threshold,
                    train={"y_true": _regression(generator, TRAINING_ROWS, outliers)["y_true"]},
                )
                for _ in range(RECIPE_RUNS)
            ]
        )
    )


def failing_groups():
    """50 groups of 20 with 2% errors, of which 3% fail whole, against a limit at the true rate."""
    generator, group = generator_for("failing groups"), np.arange(1000) // 20

    def draw():
        failed = generator.random(50) < 0.03
        return {"value": 1 * (failed[group] | (generator.random(1000) < 0.02)), "group": group}

    return float(np.mean([is_met(draw(), "mean", 1 - 0.97 * 0.98) for _ in range(RECIPE_RUNS)]))


def slices_at_once(table):
    """How often every slice's interval holds the mse, where the slices are dealt at random."""
    generator, risk = generator_for(f"slices {table}"), tables.risk(table, "mse")
    by = np.arange(SLICES * SLICE_ROWS) % SLICES

    def all_hold():
        summary = gi.summarize(**_draw(table, generator, len(by)), metrics=["mse"], by=by)
        return all(risk in (part.estimates["mse"].interval or ()) for part in summary.slices)

    return float(np.mean([all_hold() for _ in range(RUNS)]))


def calibration(table, model):
    """How often the slope and the intercept are covered, and the true slope."""
    population, generator = tables.population(table), generator_for(f"{table} {model}")
    labels, chances = population.labels, getattr(population, model)
    X = np.column_stack([np.ones(len(labels)), logit(chances)])
    slope = GLM(labels, X, family=Binomial()).fit().params[1]
    intercept = _intercept(labels, X[:, 1])
    covered = []
    for rows in generator.integers(len(labels), size=(RUNS, CALIBRATION_ROWS)):
        found = gi.summarize(y_true=labels[rows], y_prob=chances[rows], metrics=["brier"])
        intervals = (found.calibration.slope.interval, found.calibration.in_the_large.interval)
        covered.append([slope in (intervals[0] or ()), intercept in (intervals[1] or ())])
    return [float(slope), *np.mean(covered, axis=0).tolist()]


def _intercept(labels, log_odds):
    return brentq(lambda shift: (expit(log_odds + shift) - labels).sum(), -60, 60)
