"""Measure what a learner's summary rests on: its intervals and bounds, whole and in a slice."""

from collections import defaultdict
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.special import expit, logit
from scipy.stats import rankdata

from geinfer.errors import InputError, NotEstimableError
from geinfer.learners.learner import Learner
from geinfer.learners.methods.choice import named_estimator
from geinfer.stats.metrics.registry import resolve_metric
from validation.cells import arguments, generator_for, run_cells, table, write_page
from validation.coverage import tables
from validation.learners.grid import QUIET
from validation.learners.real import ridge

RUNS, ROWS, POPULATION = 200, 300, 20_000
# Fewer repeats than the defaults, which only steady the results.
METHODS = {"optimism": {"repeats": 40}, "nested_cv": {"repeats": 10}, "cv": {}}
POPULATIONS = {
    "simulated logistic": True,
    "carData/Arrests": True,
    "simulated linear": False,
    "Ecdat/VietNamH": False,
    "mosaicData/TenMileRace": False,
}
"""Whether each has two classes."""


def _newton(design, y, penalty):
    beta = np.zeros(design.shape[1])
    ridged = penalty * np.diag(np.arange(len(beta)) > 0)
    for _ in range(8):
        chance = expit(design @ beta)
        curvature = (design.T * (chance * (1 - chance))) @ design + ridged
        beta += np.linalg.solve(curvature, design.T @ (y - chance) - ridged @ beta)
    return beta


def logistic(X, y):
    """Logistic regression on standardised features, with a penalty of 1."""
    centre, scale = X.mean(axis=0), np.maximum(X.std(axis=0), 1e-9)
    beta = _newton(np.column_stack([np.ones(len(X)), (X - centre) / scale]), y, 1.0)
    return lambda new: expit((new - centre) / scale @ beta[1:] + beta[0])


def _auc(y, chance):
    return (rankdata(chance)[y == 1].mean() - (y.sum() + 1) / 2) / (y == 0).sum()


TRUTHS = {
    "auc": _auc,
    "brier": lambda y, p: np.mean((y - p) ** 2),
    "calibration_slope": lambda y, p: _newton(np.column_stack([p * 0 + 1, logit(p)]), y, 0)[1],
    "observed_over_expected": lambda y, p: y.sum() / p.sum(),
    "r2": lambda y, p: 1 - np.mean((y - p) ** 2) / y.var(),
    "mae": lambda y, p: np.abs(y - p).mean(),
}
ASKED = {
    True: (["brier", "auc", "calibration_slope", "observed_over_expected"], ["auc", "brier"]),
    False: (["mae", "r2"], ["mae", "r2"]),
}
"""The metrics of all the rows, and of the slice."""


@cache
def population(name):
    """Features, labels, and a slice of about a third: those high in the most varied feature."""
    if name.startswith("simulated"):
        generator = generator_for(name)
        X = generator.normal(size=(POPULATION, 10))
        signal = X[:, :3] @ [1, 0.6, 0.4]
        y = signal + generator.normal(size=POPULATION)
        if POPULATIONS[name]:
            y = (generator.random(POPULATION) < expit(signal - 1.2)).astype(int)
    else:
        X, y = tables.rows(name)
    cut = max(X.T, key=lambda column: len(np.unique(column)))
    return X, y, cut > np.quantile(cut, 2 / 3)


def measured(name, method):
    """By quantity: whether it was covered, whether each bound missed, and the error."""
    (X, y, high), found = population(name), defaultdict(list)
    learner, (whole, sliced) = logistic if POPULATIONS[name] else ridge, ASKED[POPULATIONS[name]]
    for run, rows in enumerate(generator_for(name, 1).integers(len(y), size=(RUNS, ROWS))):
        final, model = learner(X[rows], y[rows])(X), Learner(learner)
        truths = {(m, False): TRUTHS[m](y, final) for m in whole}
        truths |= {(m, True): TRUTHS[m](y[high], final[high]) for m in sliced}
        # As in a summary, the splits are made for the AUC.
        own, settings = METHODS[method], {"metric": whole[0], "seed": run, **QUIET}
        data = named_estimator(method, own, settings).read(X[rows], y[rows], {})
        estimator = named_estimator(method, own, settings | {"metric": sliced[0]})
        try:
            fits = estimator.fit_plan(model, estimator.audited_plan([model], data), data)[0]
        except InputError:
            continue
        # A summary takes the bounds of a narrow method from its two-sided interval.
        one_sided = 0.95 if estimator.ignores_overlap(fits.results) else 0.9
        for (metric, in_slice), truth in truths.items():
            asked = fits.of_slice(np.flatnonzero(high[rows])) if in_slice else fits
            try:
                finding = estimator.conclude(resolve_metric(metric), asked)
            except NotEstimableError:
                continue
            both, each = finding(estimator), finding(replace(estimator, confidence_level=one_sided))
            misses = [each.interval.low > truth, each.interval.high < truth]
            key = f"{metric}{', slice' * in_slice}"
            found[key].append([truth in both.interval, *misses, both.point - truth])
    return {key: [len(each), *np.mean(each, axis=0).tolist()] for key, each in found.items()}


def _row(name, method, quantity, runs, covered, low, high, error):
    better = resolve_metric(quantity.partition(",")[0]).higher_is_better
    passed = max(low, high) if better is None else low if better else high
    return [method, name, quantity, runs, f"{covered:.3f}", f"{passed:.3f}", f"{error:+.3f}"]


def main():
    flags = arguments(__doc__).parse_args()
    cells = {f"{name}|{m}": partial(measured, name, m) for m in METHODS for name in POPULATIONS}
    results = run_cells("no-test-set", cells, only=flags.only, fresh=flags.fresh)
    rows = [
        _row(*cell.split("|"), key, *each)
        for cell in results
        for key, each in results[cell].items()
    ]
    means = [
        [
            method,
            *(f"{np.mean([float(r[at]) for r in rows if r[0] == method]):.3f}" for at in (4, 5)),
        ]
        for method in METHODS
    ]
    write_page(
        "no-test-set",
        "# Summaries without a test set",
        f"Written by `python -m validation.learners.no_test_set`. Each run draws {ROWS} rows from "
        "a population, and resamples a logistic or a ridge regression on them. The truth is the "
        "metric, on the whole population, of the model fitted to all those rows. The slice holds "
        "about a third of the rows. The simulations have ten features, of which three matter.",
        "*Covered* is the share of 95% intervals that hold the truth. *Passed* is the share of "
        "a summary's bounds that would pass a requirement which the model just fails; for a "
        "metric with an ideal, on the worse side. A summary asks more of an unbounded metric, so "
        f"it meets no more requirements than that. With {RUNS} runs, a share near 0.95 or 0.05 has "
        "a standard error of 0.015. A row has fewer runs where the method was refused. The "
        "bootstrap drew 40 samples and nested CV had 10 repeats; the defaults are 200 and 25.",
        table(("Method", "Mean covered", "Mean passed"), means),
        table(("Method", "Population", "Metric", "Runs", "Covered", "Passed", "Mean error"), rows),
    )


if __name__ == "__main__":
    main()
