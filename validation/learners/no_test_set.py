"""Measure what a learner's summary rests on: its intervals and bounds, whole and in a slice."""

from collections import defaultdict
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.special import expit

from geinfer.errors import InputError, NotEstimableError
from geinfer.stats.metrics.registry import resolve_metric
from validation.cells import (
    arguments,
    generator_for,
    monte_carlo_error,
    run_cells,
    table,
    write_page,
)
from validation.coverage import tables
from validation.learners.models import ridge, ridge_logistic
from validation.learners.runs import TRUTHS, inspected, prepared

ROWS, POPULATION = 300, 20_000
RUNS = {"auto": 200, "cv": 200, "nested_cv": 80, "optimism": 80}
# Fewer than the defaults, which only steady the results.
REPEATS = {"nested_cv": 10, "optimism": 40}
POPULATIONS = {
    "simulated logistic": True,
    "carData/Arrests": True,
    "simulated linear": False,
    "Ecdat/VietNamH": False,
    "mosaicData/TenMileRace": False,
}
"""Whether each has two classes."""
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
    return np.ascontiguousarray(X), y * 1.0, cut > np.quantile(cut, 2 / 3)


def measured(name, method):
    """By quantity: the runs, the coverage, each bound's share of misses, and the bias."""
    (X, y, high), found = population(name), defaultdict(list)
    learner = ridge_logistic if POPULATIONS[name] else ridge
    model, (whole, sliced) = inspected(learner), ASKED[POPULATIONS[name]]
    samples = generator_for(name, 1).integers(len(y), size=(RUNS[method], ROWS))
    for run, rows in enumerate(samples):
        final = learner(X[rows], y[rows])(X)
        truths = {(m, False): TRUTHS[m](y, final) for m in whole}
        truths |= {(m, True): TRUTHS[m](y[high], final[high]) for m in sliced}
        own = {"method": method, "repeats": REPEATS.get(method), "seed": run}
        data = prepared(X[rows], y[rows], metric=whole[0], **own)[1]
        # As in a summary, the splits are made for the AUC.
        estimator = prepared(X[rows], y[rows], metric=sliced[0], **own)[0]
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


def _figures(quantity, runs, covered, low, high, error):
    better = resolve_metric(quantity.partition(",")[0]).higher_is_better
    return runs, covered, max(low, high) if better is None else low if better else high, error


def _tables(results):
    """By method, and then by case."""
    found = defaultdict(dict)
    for cell, quantities in results.items():
        name, method = cell.split("|")
        found[method] |= {(name, key): _figures(key, *each) for key, each in quantities.items()}
    overall = []
    for method, cases in found.items():
        runs, covered, passed, _ = np.transpose(list(cases.values()))
        shares = covered.mean(), covered.min(), passed.mean(), passed.max()
        counts = " to ".join(f"{each:.0f}" for each in sorted({runs.min(), runs.max()}))
        overall.append([f"`{method}`", counts, *(f"{share:.3f}" for share in shares)])
    by_case = [
        [*case, f"{covered:.3f}", f"{passed:.3f}", f"{error:+.3f}"]
        + [f"{cases[case][1]:.3f}" for method, cases in found.items() if method != "auto"]
        for case, (_, covered, passed, error) in found["auto"].items()
    ]
    shares = ("Mean coverage", "Lowest", "Mean wrongly passed", "Highest")
    others = (f"`{method}` covers" for method in found if method != "auto")
    return (
        table(("Method", "Runs a case", *shares), overall),
        table(("Population", "Metric", "Coverage", "Wrongly passed", "Bias", *others), by_case),
    )


def main():
    flags = arguments(__doc__).parse_args()
    cells = {f"{name}|{m}": partial(measured, name, m) for m in RUNS for name in POPULATIONS}
    overall, by_case = _tables(run_cells("no-test-set", cells, only=flags.only, fresh=flags.fresh))
    errors = " and ".join(
        f"{monte_carlo_error(0.95, runs):.3f} from {runs} runs" for runs in sorted({*RUNS.values()})
    )
    write_page(
        "no-test-set",
        "# Summaries without a test set",
        "Can you trust the intervals and verdicts of "
        "[`summarize_learner`](../learners.md#a-report-without-a-test-set)? Each run draws "
        f"{ROWS} rows from a population, and resamples a logistic or a ridge regression on them. "
        "The truth is the metric, on the whole population, of the model fitted to all those rows. "
        "Three populations are public tables. Two are simulated, with ten features of which three "
        "matter. The *slice* is about a third of the rows. "
        "`python -m validation.learners.no_test_set` writes this page in about four minutes.",
        "*Coverage* is the share of 95% intervals that hold the truth. *Wrongly passed* is the "
        "share of one-sided bounds that would pass a requirement which the model just fails, and "
        "should be at most 0.05. For a metric with an ideal value, such as the calibration slope, "
        "it is the worse of the two sides. For an unbounded metric a summary also asks a more "
        "cautious bound to pass, so it errs less often than this.",
        f"Such a share has a Monte Carlo standard error of {errors}. A sample on which a method is "
        f"refused is not counted. To save time, `nested_cv` has {REPEATS['nested_cv']} rounds and "
        f"`optimism` has {REPEATS['optimism']} bootstrap samples; the defaults are 25 and 200.",
        overall,
        "## Each case",
        "The first three figures are the default method's. Its bias is the mean of the estimate "
        "less the truth.",
        by_case,
    )


if __name__ == "__main__":
    main()
