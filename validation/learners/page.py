"""The study's page and figure."""

import matplotlib.pyplot as plt
import numpy as np

from validation.cells import IMAGES, monte_carlo_error, table, write_page
from validation.learners import extensions, grid, real, references
from validation.learners.problems import SETTINGS, TRUTH_POINTS

# The models whose mean risk is the learner's error at each method's training size.
TRAINED_ON = {"cv": "0.9", "corrected_t": "0.9", "conservative_z": "0.9", "holdout": "0.8"}
TRAINED_ON |= {"oob": "bag"}
WIDTH_LIMITS = {100: 2, 500: 1.3}
INTRODUCTION = f"""
# Coverage of the intervals for a learner

Written by `python -m validation.learners`, which takes about half an hour on one core and resumes
where it stopped. Each cell calls `estimate_learner` with its defaults on {grid.REPLICATIONS} data
sets, for nominal 95% intervals; near 0.95 the Monte Carlo error is
{monte_carlo_error(0.95, grid.REPLICATIONS):.3f}.
The bootstraps use {grid.BOOTSTRAP_SAMPLES} samples.

The problems are linear (20 normal features, five unit coefficients, unit noise), logistic (10
features, one coefficient) and Friedman 1. The tree is unpruned, with leaves of 5 rows. There are
two truths, each from {TRUTH_POINTS:,} fresh points: the risk of the **model** fitted to all n rows,
and the mean of such risks at the method's training size, which is the **learner**'s error.
"""


def measured(results, setting, method, metric):
    """One method's figures in one setting; None if it wasn't run."""
    cell = next(name for name, methods in grid.METHODS.items() if method in methods)
    rows = results.get(f"{cell}: {setting.name}", {}).get(f"{method} {metric}")
    if rows is None:
        return None
    risks, which = results[f"truth: {setting.name}"], setting.problem.metrics.index(metric)
    model = np.array(risks["1"])[:, which]
    learner = np.array(risks[TRAINED_ON.get(method, "1")])[:, which].mean()
    point, _, low, high, _, _, fits, warned = np.array(rows, dtype=float).T
    return {
        "model": np.mean((low <= model) & (model <= high)),
        "learner": np.mean((low <= learner) & (learner <= high)),
        "width": np.nanmedian(high - low),
        "bias": np.mean(point - model),
        "fits": np.median(fits),
        "warned": warned.mean(),
    }


def _cases():
    return [(setting, metric) for setting in SETTINGS for metric in setting.problem.metrics]


def _real(results):
    rows = []
    for name in real.cells():
        covered, clt, point, truth, width = results[name]
        short = " **short**" * (covered < (0.9 if ", mse," in name else 0.93))
        figures = (f"{clt:.3f}", f"{width:.2f}", f"{point:.3g}", f"{truth:.3g}")
        rows.append([name.removeprefix("real: "), f"{covered:.3f}{short}", *figures])
    return (
        "## Real tables",
        'Ridge regression with `method="auto"`, on samples of [public tables](coverage.md). The '
        "truth is the metric, on the whole table, of the model fitted to the sample. The first "
        f"three tables helped to choose the method, and have {real.NAMED_RUNS} samples each; the "
        f"others have {real.RUNS}. The targets are 0.90 for mse and 0.93 for average precision. "
        "The width is the median ratio to `clt`'s.",
        table(("Case", "Covered", "By `clt`", "Width", "Mean estimate", "Mean truth"), rows),
    )


def _auto(results):
    rows, coverages = [], []
    for setting, metric in _cases():
        auto, cv = (measured(results, setting, method, metric) for method in ("auto", "cv"))
        ratio = auto["width"] / cv["width"]
        wide = setting.model != "tree" and ratio > WIDTH_LIMITS[setting.n]
        coverages.append(auto["model"])
        rows.append(
            [
                f"{setting.name}, {metric}",
                f"{auto['model']:.3f}{' **short**' * bool(auto['model'] < 0.9)}",
                f"{auto['learner']:.3f}",
                f"{ratio:.2f}{' **short**' * bool(wide)}",
                f"{auto['bias']:.3f}",
                f"{auto['warned']:.0%}",
            ]
        )
    return (
        '## `method="auto"`',
        f"It chooses nested CV here, and covers the model's risk **{np.mean(coverages):.3f}** of "
        f"the time on average and **{min(coverages):.3f}** at worst. The targets are 0.93 and "
        "0.90, and for the linear model a median width of at most 2 times `cv`'s at n = 100 "
        "and 1.3 times at n = 500. *Warned* is the share of results with the note on an unstable "
        "learner.",
        table(("Case", "Model", "Learner", "Width / `cv`", "Bias", "Warned"), rows),
    )


def _methods(results):
    methods = [method for group in grid.METHODS.values() for method in group]
    found = [[measured(results, s, method, metric) for method in methods] for s, metric in _cases()]

    def entry(cell):
        if cell is None:
            return ""
        return f"{cell['model']:.2f} / {cell['learner']:.2f}<br>{cell['width']:.3g}"

    rows = [
        [f"{setting.name}, {metric}", *map(entry, cells)]
        for (setting, metric), cells in zip(_cases(), found, strict=True)
    ]
    fits = ["Fits", *(f"{cell['fits']:.0f}" for cell in found[0])]
    return (
        "## Every method",
        "An entry is the coverage of *model / learner*, and the median width. Holdout and `cv` aim "
        "at neither, but at the models that they fitted.",
        table(("Case", *(f"`{method}`" for method in methods)), [fits, *rows]),
    )


def _references(results):
    small, large = (results[f"reference: least squares, n = {n}"] for n in (100, 500))
    logistic, friedman = results["reference: logistic"], results["reference: Friedman 1"]
    known = {
        "nested_cv": ".98 / .955",
        "corrected_t": ".91 / .935",
        "cv": ".85 / .92",
        "fold mean": ".73 / .80",
    }
    rows = [
        (
            f"Least squares, n = 100 / 500: `clt` of {name} covers",
            f"{small[name]:.3f} / {large[name]:.3f}",
            figure,
        )
        for name, figure in known.items()
    ]
    rows += [
        (
            "Its expected risk at n = 100",
            f"{small['risk']:.3f}",
            f"{references.expected_risk(100):.3f}",
        ),
        ("Logistic, 90% arcsine intervals: CV misses", f"{logistic['cv']:.1%}", "15%"),
        ("Nested CV misses", f"{logistic['nested_cv']:.1%}", "8%"),
        ("Their ratio of widths", f"{logistic['width']:.2f}", "1.21"),
        ("Friedman 1, least squares on 500 rows", f"{friedman['mean']:.3f}", "7.055"),
        ("The sd of one model's losses", f"{friedman['sd']:.1f}", "about 11"),
    ]
    return (
        "## Known figures",
        "From theory or from independent implementations. Least squares has 800 runs at K = 5; "
        "the fold mean is ± 1.96 sd/√K. The logistic example has 1,000 runs at K = 10, with "
        f"{references.LOGISTIC_REPEATS} repeats where the known figure has 50.",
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
        "Least squares on Friedman 1, 1,000 runs, against the learner's error at all 500 rows. A "
        "small test part is noisy, and a large one leaves too little to train on. At every ratio "
        f"the interval covers the risk of the model that it fitted at least {covered:.3f} of the "
        "time.",
        "![The bias and sd of holdout by the share held out](../images/holdout.png)",
    )


def _extensions(results):
    methods = ("auto", "corrected_t", "cv", "ignored")
    dependent = [
        [name, *(f"{cell[m]:.3f}" if m in cell else "" for m in methods)]
        for name in extensions.DEPENDENT
        for cell in [results[f"dependent: {name}"]]
    ]
    curve = [[f"{size:.0f}", *(f"{x:.3f}" for x in rest)] for size, *rest in results["curve"]]
    curve[-1] = [f"{curve[-1][0]} (extrapolated)", *curve[-1][1:4], "", "", ""]
    headers = ("Rows", "Error", "Estimated", "Covered", "Bias", "Estimated", "Covered")
    return (
        "## Groups and time",
        "Coverage of the model's risk, for least squares on 5 features. Half of the variance is "
        "shared within groups of 2 to 11 rows; the series are AR(1) with rho = 0.8.",
        table(("Data", "`auto`", "`corrected_t`", "`cv`", "`cv`, not told"), dependent),
        "## The learning curve",
        f"The linear problem with {extensions.CURVE_ROWS} rows, whose curve is known exactly.",
        table(headers, curve),
    )


def _speed(cell):
    rows = [
        (name, fits, f"{theirs:.2f}", *(f"{each:.2f} ({each / theirs:.2f})" for each in ours))
        for name, fits, theirs, *ours in cell["rows"]
    ]
    return (
        "## Time per fit",
        f"Median CPU milliseconds on 500 rows of 20 features, on {cell['hardware']}. In brackets "
        "is the ratio to scikit-learn's `cross_validate` on the same splits; the target is 1.1.",
        table(("Learner", "Fits", "`cross_validate`", "geinfer", "`check_copies=False`"), rows),
    )


def write(results):
    sections = (_real, _auto, _methods, _references, _holdout, _extensions)
    parts = [part for section in sections for part in section(results)]
    write_page("learners", INTRODUCTION, *parts, *_speed(results["speed"]))
