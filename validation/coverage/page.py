"""The study's pages and figure."""

from itertools import chain
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np

from validation.cells import IMAGES, monte_carlo_error, table, write_page
from validation.coverage import counts, real, tables
from validation.coverage.scenario import BOOTSTRAP_RUNS, PEER_RUNS, RUNS, WidthLimit, width_limit

METHODS = {"interval": "`interval`", "clt": "`clt`", "bootstrap": "`bootstrap`", "scipy": "SciPy"}
LOW = 0.93
USES = {"fresh": "Held out", "checking": "Checking", "tuning": "Tuning"}
OPENING = """
# Coverage of the intervals for a fixed model

How often does a nominal 95% interval hold the true risk? Each cell of this study draws seeded test
sets whose risk is known, and calls `geinfer.estimate` on each. `python -m validation.coverage`
writes this page and [the figures for every cell](coverage-cells.md).
"""
REAL = f"""
## Real data

A simple model is fitted to half of each of {len(tables.LISTING)} public tables, and its predictions
for the other half are a population. Each is scored by mse, mae, mape, R², Poisson deviance or log
loss, on {real.RUNS} test sets of each size. These losses have no upper bound, which is the hardest
case: a test set that missed the largest of them looks safe.

The method's constants were chosen on the *tuning* tables, and the *checking* tables were consulted
along the way. Only the *held out* tables played no part. Widths are medians, in CLT widths.
"""
CELLS = f"""
# Every cell of the coverage study

The [coverage page](coverage.md) sums these up. An entry reads *coverage ± Monte Carlo error*, then
*(share with the truth below the interval / above it)* and the median width. **Runs** is the number
of test sets for `interval` and `clt`. geinfer's `bootstrap` has {BOOTSTRAP_RUNS:,}. SciPy has
{PEER_RUNS:,}: it is
`scipy.stats.bootstrap` with its defaults (BCa, 9,999 resamples of the rows), and is not told of
groups, time, weights or strata, since it has no argument for them.

Test sets on which the metric is undefined are passed over. A missing interval counts as a miss,
except where it is marked *withheld*: coverage is then of the intervals given. SciPy gives none when
the losses are all equal or any resample leaves the metric undefined, which accounts for its lowest
figures for counts and set metrics.
"""
DESIGNS = {
    "Counts": (
        "Exact sums over every count of errors, so there is no Monte Carlo error. Precision, "
        "recall and the other rates are counts within their own denominator. *Worst rate* is "
        "each method's lowest coverage over 500 rates from 0.001 to 0.99."
    ),
    "Pointwise losses": (
        "Log loss and Brier come from a calibrated model whose logit is normal with sd 2.33."
    ),
    "Other real data": (
        "Rows, or problems and models, are resampled from real predictions, so the truth is the "
        "metric on all of them. The data sets are credited in the [index](README.md)."
    ),
    "Many classes or strata": (
        "The classifier knows three labels in four and guesses the rest. Zipf classes have shares "
        "that go as 1, 1/2, 1/3 and so on. Scores are binormal, two standard deviations apart."
    ),
    "Crossed units": (
        "A row's latent value is the sum of two effects and unit noise. Groups by times use "
        "`group=` with `time=`; the others give `group=` two columns. A full layout has a row in "
        "every cell, a sparse one four rows to a group, and an unbalanced one lognormal shares."
    ),
    "Undeclared dependence": (
        "Neither `group=` nor `time=` is given. The questions' pass rates are Beta(0.7, 0.3), and "
        "the table has a `question_id` column."
    ),
    "AUC": ("Binormal scores. The sd ratio is the positives' over the negatives'."),
    "Other set metrics": (
        "Rows are resampled from simulated populations of 400,000, and the truth is "
        "scikit-learn's value on it. The four classes have shares 0.4, 0.3, 0.2 and 0.1."
    ),
    "Clusters": (
        "Sizes are lognormal with mean 20 and log-sd 0.8. The losses' intra-class correlation "
        "is 0.3, and 0/1 losses are beta-binomial with mean 0.1. With 30 clusters, a "
        "width is given as a multiple of the interval's that allows for no unseen group."
    ),
    "Time": (
        "rho is the lag-1 correlation of the losses. 0/1 losses are a Markov chain with mean 0.1. "
        "Under slow drift, a tenth of the latent variance is AR(0.99)."
    ),
    "Weights and strata": (
        "Lognormal weights have log-sd 1. The strata's error rates are 0.1, 0.4 and 0.05. "
        "SciPy's interval is of the pooled rate, so it misses the macro average. Cases and "
        "controls are weighted to a prevalence of 1%, and recall and specificity are 0.9."
    ),
    "One-sided bounds": (
        "Nominal 95% upper bounds. For a bounded loss the width is the bound itself."
    ),
    "Guarantees": ("The bounds that hold at any sample size, asked for with `interval_method=`."),
}


class Cell(NamedTuple):
    name: str
    target: float | None
    limit: WidthLimit | None
    found: dict
    """Each method's figures, and how the recommended interval's width compares."""
    two_sided: bool = True
    may_withhold: bool = False

    def coverage(self, method="interval"):
        return figures["coverage"] if (figures := self.found.get(method)) else None

    def shortfall(self):
        """How the cell misses its target or its width limit, if it does."""
        figures, width = self.found["interval"], self.found.get("over_yardstick")
        if self.target and figures and figures["coverage"] + 2 * _error(figures) < self.target:
            return f"covers {figures['coverage']:.3f}, for a target of {self.target}"
        if self.limit and width > self.limit.times:
            return (
                f"is {width:.2f} times as wide as {self.limit.name}, for a limit of "
                f"{self.limit.times}"
            )
        return None


def _error(figures):
    return monte_carlo_error(figures["coverage"], figures["runs"]) if figures["runs"] else 0


def _count_cells(results):
    for n, side in counts.CELLS:
        name, two_sided = f"counts, {n}, {side}", side == "two-sided"
        methods = results[f"geinfer: {name}"] | _bootstraps(name, results)
        for case in methods["interval"]:
            found, limit = {method: each[case] for method, each in methods.items()}, None
            if case != "worst rate":
                ratio = found["interval"]["width"] / found["clt"]["width"]
                found, limit = found | {"over_clt": ratio, "over_yardstick": ratio}, width_limit(n)
            yield Cell(
                f"{case}, n = {n}{', upper bound' * (not two_sided)}", 0.95, limit, found, two_sided
            )


def _bootstraps(name, results):
    return {method: results.get(f"{method}: {name}") for method in ("bootstrap", "scipy")}


def _cell(scenario, results):
    found = results[f"geinfer: {scenario.name}"] | _bootstraps(scenario.name, results)
    two_sided = "alternative" not in scenario.options
    return Cell(
        scenario.name,
        scenario.target,
        scenario.width_limit,
        found,
        two_sided,
        scenario.may_withhold,
    )


def _entry(figures):
    if figures is None or (figures["coverage"] == 0 and figures["width"] is None):
        return ""
    error = f" ± {_error(figures):.3f}" if figures["runs"] else ""
    width = "" if figures["width"] is None else f" {figures['width']:.3g}"
    misses = f"({figures['truth_below']:.3f} / {figures['truth_above']:.3f})"
    return f"{figures['coverage']:.3f}{error}<br>{misses}{width}"


def _row(cell):
    found, limit = cell.found, cell.limit
    width = (
        f"{found['over_clt']:.2f} times `clt`" if cell.two_sided and found.get("over_clt") else ""
    )
    if limit and limit.yardstick:
        width = f"{found['over_yardstick']:.2f} times {limit.name}"
    if cell.may_withhold and found["withheld"]:
        width = f"{width}<br>{found['withheld']:.0%} withheld".removeprefix("<br>")
    entries = (_entry(found.get(method)) for method in METHODS)
    return cell.name, found["clt"]["runs"] or "exact", *entries, width


def _real_row(use, n, cells):
    covered = np.array([cell.coverage() for cell in cells])
    return (
        f"{USES[use]} ({len(cells)})",
        n,
        f"{covered.mean():.3f}",
        f"{np.mean(covered < 0.9):.0%}",
        f"{np.median([cell.found['over_clt'] for cell in cells]):.2f}",
        f"{np.mean([cell.coverage('clt') for cell in cells]):.3f}",
    )


def _real_parts(losses):
    headers = ("Populations", "n", "Mean coverage", "Share under 0.90", "Width", "`clt` covers")
    lowest = sorted(
        (c for (_, n), cells in losses.items() if n == 200 for c in cells), key=Cell.coverage
    )
    worst = "; ".join(f"{c.name.rsplit(',', 1)[0]}, {c.coverage():.2f}" for c in lowest[:4])
    return [
        REAL,
        table(headers, (_real_row(*key, cells) for key, cells in losses.items())),
        "One population's coverage has a Monte Carlo error of about 0.02.",
        "Where a population's risk rests on a few rows, the test rows alone can't reveal it. The "
        f"lowest coverage at n = 200: {worst}. `train=` or `bounds=` says how large a loss can be.",
        "![Coverage of each real population, by the recommended and the CLT "
        "interval](../images/coverage.png)",
    ]


def _population_rows(losses):
    for use, title in USES.items():
        by_size = zip(*(losses[use, n] for n in real.SIZES), strict=True)
        for (name, metric), cells in zip(tables.losses(use), by_size, strict=True):
            yield (
                name,
                metric,
                title,
                *(f"{c.coverage():.3f} ({c.found['over_clt']:.1f})" for c in cells),
            )


def _section_row(title, cells):
    def span(method):
        found = [c.coverage(method) for c in cells if c.coverage(method) is not None]
        return f"{min(found):.2f} to {max(found):.2f}" if found else ""

    widths = [c.found["over_clt"] for c in cells if c.two_sided and c.found.get("over_clt")]
    width = f"{np.median(widths):.2f}" if widths else ""
    return title, len(cells), span("interval"), width, span("clt"), span("scipy")


def _other_parts(by_section, results):
    every = [cell for cells in by_section.values() for cell in cells]
    low = sorted((c for c in every if (c.coverage() or 1) < LOW), key=Cell.coverage)
    widened = {name: results[f"widened: {name}"] for name in tables.LISTING.index}
    share, most = np.mean(list(widened.values())), max(widened, key=widened.get)
    headers = ("Cases", "Cells", "`interval` covers", "Width", "`clt`", "SciPy's bootstrap")
    return [
        "## Other metrics and designs",
        f"These cases are simulated, except for the row of real data. Most cells have {RUNS:,} "
        f"test sets, for a Monte Carlo error of {monte_carlo_error(0.95, RUNS):.3f}, and the "
        "slowest have 100. Counts are exact. An average over classes gets no interval where too "
        "many classes have under two rows, and its coverage is that of the intervals given.",
        table(headers, (_section_row(title, cells) for title, cells in by_section.items())),
        f"Of these {len(every)} cells, the following cover under {LOW}:",
        table(
            ("Case", "Covers"),
            ((c.name, f"{c.coverage():.3f} ± {_error(c.found['interval']):.3f}") for c in low),
        ),
        "## Needless widening",
        "geinfer looks for dependence that wasn't declared, and widens the interval if it finds "
        "some. Independent rows of the real tables, given with their features, were taken for "
        f"dependent in {share:.1%} of samples ({real.ORDINARY_RUNS} samples of up to "
        f"{real.ORDINARY_ROWS} rows from each table). The most in one table was "
        f"{widened[most]:.0%}, in {most}.",
    ]


def _figure(losses):
    figure, panels = plt.subplots(1, 3, figsize=(10, 3.8), sharey=True, layout="constrained")
    for panel, n in zip(panels, real.SIZES, strict=True):
        cells = [(cell, use) for use in USES for cell in losses[use, n]]
        cells.sort(key=lambda each: (each[0].coverage(), each[0].coverage("clt")))
        places, fresh = np.arange(len(cells)), np.array([use == "fresh" for _, use in cells])
        clt, ours = (np.array([c.coverage(m) for c, _ in cells]) for m in ("clt", "interval"))
        panel.scatter(places, clt, s=9, color="#999999", label="CLT interval")
        panel.scatter(places[~fresh], ours[~fresh], s=9, color="#1b5e8c", label="Recommended")
        panel.scatter(
            places[fresh],
            ours[fresh],
            s=16,
            color="#d9730d",
            marker="D",
            label="Recommended, held out",
        )
        panel.axhline(0.95, color="black", linewidth=0.7)
        panel.set(
            title=f"{n:,} test rows", xticks=(), ylim=(0, 1.02), yticks=(0, 0.25, 0.5, 0.75, 0.95)
        )
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Coverage of a nominal 95% interval")
    panels[1].set_xlabel("Real populations, in order of the recommended interval's coverage")
    panels[2].legend(loc="lower right", frameon=False)
    IMAGES.mkdir(parents=True, exist_ok=True)
    figure.savefig(IMAGES / "coverage.png", dpi=110)


def write(sections, results):
    losses, others = (
        {key: [_cell(scenario, results) for scenario in each] for key, each in group.items()}
        for group in (real.losses(), sections)
    )
    by_section = {"Counts": list(_count_cells(results)), **others}
    write_page("coverage", OPENING, *_real_parts(losses), *_other_parts(by_section, results))
    parts = [
        CELLS,
        "## Real losses",
        "Coverage, and the median width in CLT widths. "
        "`validation/coverage/tables.csv` has each model.",
        table(
            ("Table", "Metric", "Use", *(f"n = {n}" for n in real.SIZES)), _population_rows(losses)
        ),
    ]
    headers = ("Case", "Runs", *METHODS.values(), "Width")
    for title, cells in by_section.items():
        parts += [f"## {title}", DESIGNS[title], table(headers, map(_row, cells))]
    write_page("coverage-cells", *parts)
    _figure(losses)
    for cell in chain(*by_section.values()):
        if shortfall := cell.shortfall():
            print(f"{cell.name}: {shortfall}")
