"""The study's page and figure."""

from collections import defaultdict

import matplotlib.pyplot as plt
import numpy as np

from validation.cells import IMAGES, monte_carlo_error, table, write_page
from validation.learners import extensions, grid, real, references
from validation.learners.problems import LARGE, SETTINGS, TRUTH_POINTS

# The models whose mean risk is the learner's error at each method's training size.
TRAINED_ON = {"auto": "0.95", "cv": "0.9", "corrected_t": "0.9", "conservative_z": "0.9"}
TRAINED_ON |= {"holdout": "0.8", "oob": "bag"}
INTRODUCTION = f"""
# Coverage of the intervals for a learner

How often does [`estimate_learner`](../learners.md)'s 95% interval hold the truth? That share is its
*coverage*. Unless a section says otherwise, the truth is the metric, on new data, of the model
fitted to all the rows.

`python -m validation.learners` writes this page in about 20 minutes on one core, and needs only
installable data. A coverage near 0.95 has a Monte Carlo standard error of
{monte_carlo_error(0.95, 100):.3f} from 100 runs, {monte_carlo_error(0.95, 200):.3f} from 200 and
{monte_carlo_error(0.95, 400):.3f} from 400. The lowest of many cases is therefore partly bad luck.

There are two learners. The *linear model* is least squares or logistic regression, with a ridge
penalty on the real tables, and is stable. The *tree* is unpruned, with at least 5 rows in a leaf,
and is unstable: a few other rows give quite another tree.
"""


def _on_table(results, case):
    truth, _, low, high, clt_low, clt_high = np.array(results[case.name]).T
    varies = clt_high > clt_low
    return {
        "runs": len(truth),
        "covered": np.mean((low <= truth) & (truth <= high)),
        "clt": np.mean((clt_low <= truth) & (truth <= clt_high)),
        "width": np.median((high - low)[varies] / (clt_high - clt_low)[varies]),
    }


def _real(results):
    found = {case: _on_table(results, case) for case in real.HELD_BACK}
    groups = defaultdict(dict)
    for case, cell in found.items():
        groups[case.metric, case.n, case.learner][case.table] = cell
    rows = []
    for (metric, n, learner), cells in groups.items():
        each = {key: [cell[key] for cell in cells.values()] for key in found[real.HELD_BACK[0]]}
        worst = min(cells, key=lambda name, cells=cells: cells[name]["covered"])
        runs = " to ".join(map(str, sorted({min(each["runs"]), max(each["runs"])})))
        figures = f"{np.mean(each['covered']):.3f}", f"{min(each['covered']):.3f} ({worst})"
        textbook = f"{np.mean(each['clt']):.3f}", f"{np.median(each['width']):.2f}"
        rows.append([metric, f"{n:,}", learner, runs, *figures, *textbook])
    covered = np.array([cell["covered"] for cell in found.values()])
    headers = ("Metric", "Rows", "Learner", "Runs a table", "Mean coverage", "Lowest coverage")
    return (
        "## The default on real tables",
        "Each run draws rows at random, with replacement, from a [public table](coverage.md). The "
        "whole table then gives the truth exactly. "
        f"There are {len(real.NUMBERS)} tables with a number to predict and {len(real.CLASSES)} "
        "with two classes, and none was used to choose the default. Over all "
        f"{len(covered)} cases it covers **{covered.mean():.3f}** of the time, and "
        f"**{covered.min():.3f}** in the lowest.",
        "The last two columns are about the textbook interval `clt` from the same fits. They give "
        "its mean coverage, and the median of the recommended interval's width over its own. A "
        "sample with too few rows of a class is refused, and is not counted as a run.",
        table((*headers, "`clt` covers", "Width over `clt`'s"), rows),
    )


def _heavy_tails(results):
    rows = []
    for case in real.CHOSEN_ON:
        cell, share = _on_table(results, case), results[f"worst row, {case.name}"]
        covered = (f"{cell[key]:.3f}" for key in ("covered", "clt"))
        rows.append([case.table, case.n, *covered, f"{cell['width']:.1f}", f"{share:.0%}"])
    headers = ("Table", "Rows", "Coverage", "`clt` covers", "Width over `clt`'s")
    return (
        "### Tables with extreme labels",
        "In these tables a few rows carry much of the squared error, and a small sample often has "
        "none of them. The interval allows for a loss well beyond the largest that it saw, but it "
        "can't allow for every size. **Where one row of thousands carries nearly all the error, it "
        "usually misses.** The last column is that row's share. These tables were picked as hard "
        f"cases and helped to choose the default. Each has {real.CHOSEN_ON[0].runs} runs of the "
        "linear model's mse.",
        table((*headers, "Worst row's share"), rows),
    )


def _simulated(results, setting, method, metric):
    """One method's figures in one setting."""
    point, low, high, fits = np.array(results[grid.cell_name(method, setting)][metric]).T
    risks, which = results[f"truth: {setting.name}"], setting.problem.metrics.index(metric)
    model = np.array(risks["1"])[: len(point), which]
    learner = np.array(risks.get(TRAINED_ON.get(method), risks["1"]))[:, which].mean()
    return {
        "model": np.mean((low <= model) & (model <= high)),
        "learner": np.mean((low <= learner) & (learner <= high)),
        "widths": high - low,
        "bias": np.mean(point - model) / model.mean(),
        "fits": np.median(fits),
    }


def _beside_cv(results, setting, method, metric):
    own, cv = (_simulated(results, setting, each, metric) for each in (method, "cv"))
    return own | {"cv": cv["model"], "width": np.median(own["widths"]) / np.median(cv["widths"])}


def _auto(results):
    cases = [(setting, metric) for setting in SETTINGS for metric in setting.problem.metrics]
    found = [_beside_cv(results, setting, "auto", metric) for setting, metric in cases]
    rows = [
        [s.problem.name, s.model, s.n, metric, *(f"{cell[k]:.3f}" for k in ("model", "cv")), width]
        for (s, metric), cell in zip(cases, found, strict=True)
        for width in [f"{cell['width']:.2f}"]
    ]
    covered = [cell["model"] for cell in found]
    headers = ("Problem", "Learner", "Rows", "Metric", "Coverage")
    return (
        "## The default on simulated data",
        "The *linear* problem has 20 normal features, five coefficients of 1 and noise of variance "
        "1. The *logistic* problem has 10 features, of which one matters. *Friedman 1* is a curved "
        f"function of 5 of its 10 features. Each truth comes from at least {TRUTH_POINTS:,} fresh "
        f"points. In {grid.RUNS['auto']} runs a case, the default covers "
        f"**{np.mean(covered):.3f}** of the time on average and **{min(covered):.3f}** at the "
        f"lowest. Plain 10-fold `cv` has {grid.RUNS['cv']} runs.",
        table((*headers, "`cv` covers", "Width over `cv`'s"), rows),
    )


def _large(results):
    rows = [
        [f"{setting.n:,}", f"`{method}`", f"{cell['model']:.3f}", f"{cell['bias']:+.1%}"]
        for setting in LARGE
        for method in grid.LARGE_METHODS
        for cell in [_simulated(results, setting, method, "mse")]
    ]
    return (
        "### An unstable learner on more rows",
        "The tree on Friedman 1 keeps improving with more rows, and every fit sees fewer than the "
        "final model does. So the estimate of its mean squared error is a little too high. The "
        "interval narrows as the rows grow, but that bias doesn't, and nor does the luck of the "
        f"one final tree. Each line has {grid.LARGE_RUNS} runs.",
        table(("Rows", "Method", "Coverage", "Bias"), rows),
    )


def _methods(results):
    rows = []
    for method, runs in grid.RUNS.items():
        found = {s: _beside_cv(results, s, method, s.problem.metrics[0]) for s in SETTINGS}
        figures = []
        for model in ("linear model", "tree"):
            covered = [cell["model"] for s, cell in found.items() if s.model == model]
            figures.append(f"{np.mean(covered):.3f} ({min(covered):.2f})")
        learner, width, fits = (
            [c[k] for c in found.values()] for k in ("learner", "width", "fits")
        )
        figures += [f"{np.mean(learner):.3f} ({min(learner):.2f})", f"{np.median(width):.2f}"]
        rows.append([f"`{method}`", f"{np.median(fits):.0f}", runs, *figures])
    headers = ("Method", "Fits", "Runs a case", "Linear model", "Tree", "Learner's error")
    return (
        "## Every method",
        f"These are the same {len(SETTINGS)} simulated settings, with the mean squared error or "
        "the error rate. Each entry is a mean coverage, with the lowest in brackets. The first two "
        "are of the final model's error. The third is of the *learner's error*, which is the mean "
        "over all the models that the method's training size could give. Holdout and `cv` aim at "
        "neither, but at the models that they fitted. The bootstraps draw "
        f"{grid.BOOTSTRAP_SAMPLES} samples here, where their default is 200. The correction for "
        "optimism is on [another page](no-test-set.md).",
        table((*headers, "Width over `cv`'s"), rows),
    )


def _references(results):
    small, large = (results[f"reference: least squares, n = {n}"] for n in (100, 500))
    logistic, friedman = results["reference: logistic"], results["reference: Friedman 1"]
    known = {
        "nested_cv": ("0.98", "0.955"),
        "corrected_t": ("0.91", "0.935"),
        "cv": ("0.85", "0.92"),
        "fold mean": ("0.73", "0.80"),
    }
    rows = [
        (f"Least squares on {n} rows: coverage of {name}", f"{cell[key]:.3f}", figures[at])
        for at, (n, cell) in enumerate({100: small, 500: large}.items())
        for key, figures in known.items()
        for name in ["the usual interval" if key == "fold mean" else f"`{key}`'s `clt`"]
    ]
    risk = f"{references.expected_risk(100):.3f}"
    rows += [
        ("Least squares on 100 rows: mean squared error", f"{small['risk']:.3f}", risk),
        ("Logistic: misses of cross-validation's 90% interval", f"{logistic['cv']:.1%}", "15%"),
        ("Logistic: misses of the nested 90% interval", f"{logistic['nested_cv']:.1%}", "8%"),
        ("Logistic: the second's width over the first's", f"{logistic['width']:.2f}", "1.21"),
        ("Friedman 1, least squares on 500 rows: mse", f"{friedman['mean']:.3f}", "7.055"),
        ("Friedman 1: the sd of one model's losses", f"{friedman['sd']:.1f}", "about 11"),
    ]
    return (
        "## Known figures",
        "As a check on the formulas, these figures are known from theory or from independent "
        f"implementations. Each is measured here in {references.RUNS} runs. Least squares uses 5 "
        "folds, and *the usual interval* is their mean ± 1.96 sd/√5. The logistic example uses "
        f"arcsine intervals and 10 folds, with {references.LOGISTIC_REPEATS} rounds of nesting "
        "where the known figure has 50.",
        table(("Figure", "Measured", "Known"), rows),
    )


def _holdout(results):
    truth, shares = results["reference: Friedman 1"]["mean"], references.TEST_SHARES
    runs = [np.array(results[f"holdout: {share}"]).T for share in shares]
    covered = min(np.mean((low <= risk) & (risk <= high)) for _, low, high, risk in runs)
    bias, spread = np.transpose([(run[0].mean() - truth, run[0].std()) for run in runs])
    figure, ax = plt.subplots(figsize=(6, 3.2), layout="constrained")
    for name, values in {"bias": bias, "sd": spread, "both (RMSE)": np.hypot(bias, spread)}.items():
        ax.plot(shares, values, "o-", label=name)
    ax.set(xlabel="share of the 500 rows held out", ylabel="error of the estimated MSE")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    figure.savefig(IMAGES / "holdout.png", dpi=110)
    return (
        "## Holdout across split ratios",
        "How much should be held out? The figure shows how far holdout's estimate falls from the "
        f"learner's error on all 500 rows, in {references.RUNS} runs of least squares on Friedman "
        "1. A small test part is noisy, and a large one leaves too little to train on. At every "
        f"share, the interval covers the model that it fitted at least {covered:.3f} of the time.",
        "![The bias and sd of holdout by the share held out](../images/holdout.png)",
    )


def _extensions(results):
    methods = ("auto", "cv", "ignored")
    dependent = [
        [name, *(f"{cell[m]:.3f}" if m in cell else "" for m in methods)]
        for name in extensions.DEPENDENT
        for cell in [results[f"dependent: {name}"]]
    ]
    curve = [[f"{size:.0f}", *(f"{x:.3f}" for x in rest)] for size, *rest in results["curve"]]
    curve[-1] = [f"{curve[-1][0]} (extrapolated)", *curve[-1][1:4], "", "", ""]
    headers = ("Rows", "True error", "Estimate", "Coverage", "True bias", "Estimate", "Coverage")
    return (
        "## Groups and time",
        f"This is the coverage for least squares on 5 features, in {extensions.RUNS} runs. Groups "
        "have 2 to 11 rows, which share half of their variance. In the series, neighbouring times "
        "have a correlation of 0.8. The last column leaves out `group=` or `time=`.",
        table(("Data", "`auto`", "`cv`", "`cv`, not told"), dependent),
        "## The learning curve",
        f"The linear problem's curve is known exactly. These are means of {extensions.RUNS} runs "
        f"on {extensions.CURVE_ROWS} rows. The bias is a size's error less that of all the rows.",
        table(headers, curve),
    )


def _speed(cell):
    rows = [
        (name, fits, f"{theirs:.2f}", *(f"{each:.2f} ({each / theirs:.2f})" for each in ours))
        for name, fits, theirs, *ours in cell["rows"]
    ]
    return (
        "## Time per fit",
        "These are median CPU milliseconds for each fit, on 500 rows of 20 features. In brackets "
        "is the ratio to scikit-learn's `cross_validate` on the same splits. The machine has "
        f"{cell['hardware']}.",
        table(("Learner", "Fits", "`cross_validate`", "geinfer", "`check_copies=False`"), rows),
    )


def write(results):
    sections = (_real, _heavy_tails, _auto, _large, _methods, _extensions, _holdout, _references)
    parts = [part for section in sections for part in section(results)]
    write_page("learners", INTRODUCTION, *parts, *_speed(results["speed"]))
