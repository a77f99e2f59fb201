"""Paired squared errors on real populations: false non-inferiority, and what guarding costs."""

import math
from functools import partial

import numpy as np
from scipy.stats import t as student

import geinfer as gi
from validation.cells import generator_for
from validation.coverage import tables

SIZES = (50, 200, 1000)
RUNS, NAMED_RUNS = 15, 200
NAMED = ("wooldridge/k401ksubs", "Ecdat/MedExp")


def _measured(draw, gap, n, runs):
    """`draw` gives labels and two predictions, whose mean squared errors differ by `gap`."""
    found, critical = [], student.ppf(0.95, n - 1)
    for _ in range(runs):
        labels, a, b = draw()
        # At 90%, each end is a one-sided test at 5%.
        result = gi.compare(
            {"a": a, "b": b}, labels, metric="mse", confidence_level=0.9, n_resamples=0
        )
        pair = result.pair("a", "b")
        (low, high), reach = pair.interval, critical * pair.std_error
        right = pair.point * gap > 0
        found.append(
            [
                high < gap,
                low > gap,
                pair.significant and right,
                abs(pair.point) > reach and right,
                (high - low) / (2 * reach),
            ]
        )
    below, above, power, plain, _ = np.mean(found, axis=0).tolist()
    width = float(np.median(np.array(found)[:, -1]))
    return {"false": max(below, above), "power": power, "plain power": plain, "width": width}


def of_table(table, n, runs):
    """The table's model against its rival."""
    population, generator = tables.population(table), generator_for(f"pair {table} {n}")
    columns = np.array([population.labels, population.predictions, population.rival])
    gap = -np.diff(((columns[1:] - columns[0]) ** 2).mean(axis=1))[0]
    return _measured(lambda: columns[:, generator.integers(columns.shape[1], size=n)], gap, n, runs)


def of_tables(use, n):
    """The means over the tables whose two models differ, and their median width."""
    found = [
        of_table(table, n, RUNS)
        for table, metric in tables.losses(use)
        if metric == "mse"
        and not np.allclose(tables.population(table).predictions, tables.population(table).rival)
    ]
    means = {name: float(np.mean([each[name] for each in found])) for name in found[0]}
    return means | {"width": float(np.median([each["width"] for each in found]))}


def gaussian(n):
    """Correlated normal errors, whose scales differ by enough to be found more often than not."""
    generator, scale = generator_for(f"Gaussian pair {n}"), 1 + 2.3 / math.sqrt(n)

    def draw():
        shared, a, b = generator.normal(size=(3, n)) * math.sqrt(0.5)
        return np.zeros(n), scale * (shared + a), shared + b

    return _measured(draw, scale**2 - 1, n, NAMED_RUNS)


def cells():
    """The cells, by size."""
    found = {}
    for n in SIZES:
        found |= {
            f"real: {each}, n = {n}": partial(of_table, each, n, NAMED_RUNS) for each in NAMED
        }
        for use in ("tuning", "fresh"):
            found[f"real: all {use} tables, n = {n}"] = partial(of_tables, use, n)
        found[f"real: normal errors, n = {n}"] = partial(gaussian, n)
    return found
