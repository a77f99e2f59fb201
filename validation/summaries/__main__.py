"""Measure the summary's error rates and cost, and write docs/validation/summaries.md."""

from collections.abc import Iterator
from functools import partial
from statistics import mean
from typing import Any

from validation import cells
from validation.summaries import cost, false_met, real

SIZES = (20, 50, 200, 400, 500, 1000)
REPLICATIONS, BOUNDED_REPLICATIONS = 200, 2000
ZERO_ONE = "0/1, worst of 5 rates"
UNBOUNDED = {name for name, each in false_met.POPULATIONS.items() if each.bounds[1] > 1}
USES = {"tuning": "Used to choose the method", "fresh": "Held out"}
# The rows, the share of tenfold outliers, and the limit.
TRAINED = {
    "Twice a squared Gaussian risk, n = 200": (200, 0, 2),
    **{f"Violated, 1% tenfold outliers, n = {n}": (n, 0.01, 1.99) for n in (50, 200, 400)},
}
SLICED = ("AER/CPS1988", "Ecdat/MedExp", "ggplot2movies/movies")
MODELS = {
    "DAAG/spam7, logistic": ("DAAG/spam7", "predictions"),
    "modeldata/wa_churn, naive Bayes": ("modeldata/wa_churn", "rival"),
    "openintro/email, logistic": ("openintro/email", "predictions"),
    "carData/Arrests, naive Bayes": ("carData/Arrests", "rival"),
}


def work() -> dict[str, Any]:
    """The cells."""
    found: dict[str, Any] = {"failing groups": real.failing_groups}
    for use in USES:
        found |= {f"real {use} {n}": partial(real.violated, use, n) for n in real.SIZES}
    found |= {name: partial(real.with_training_labels, *each) for name, each in TRAINED.items()}
    found |= {f"slices {table}": partial(real.slices_at_once, table) for table in SLICED}
    found |= {name: partial(real.calibration, *each) for name, each in MODELS.items()}
    for name, n in _simulated():
        runs = REPLICATIONS if name in UNBOUNDED else BOUNDED_REPLICATIONS
        simulate = partial(false_met.simulate, name, n, runs)
        found[f"{name} {n}"] = (
            partial(false_met.enumerate_errors, n) if name == ZERO_ONE else simulate
        )
    return found | {"cost": cost.measure}


def _simulated() -> list[tuple[str, int]]:
    """Verdicts on unbounded losses turn between 200 and 1,000 rows, so those get more sizes."""
    names = (ZERO_ONE, *false_met.POPULATIONS)
    return [(name, n) for name in names for n in SIZES if name in UNBOUNDED or n not in (400, 500)]


def main() -> None:
    flags = cells.arguments(__doc__).parse_args()
    results = cells.run_cells("summaries", work(), only=flags.only, fresh=flags.fresh)
    cells.write_page("summaries", *page(results), "## Time and size", _cost(results["cost"]))


def page(results: dict[str, Any]) -> list[str]:
    """The page, up to its timings."""

    def violated(use: str, n: int) -> str:
        return f"{mean(results[f'real {use} {n}'].values()):.1%}"

    groups, error = results["failing groups"], cells.monte_carlo_error(0.05, REPLICATIONS)
    return [
        "# Summaries",
        "Written by `python -m validation.summaries`. Add `--only cost --fresh` to time it again. "
        "Real populations are those of the [coverage study](coverage.md). Everything is at 95%.",
        "## Wrong verdicts on real losses",
        "The limit is the population's true value, so it is violated by the narrowest margin. An "
        f"entry is the share of {real.VERDICT_RUNS} samples in which `summarize` calls it met, "
        "averaged over the populations. A bound that is exactly at its "
        "level would give 5%.",
        cells.table(
            ("Tables", "Populations", *(f"n = {n:,}" for n in real.SIZES)),
            [
                (title, len(results[f"real {use} 50"]), *(violated(use, n) for n in real.SIZES))
                for use, title in USES.items()
            ],
        ),
        "## Wrong verdicts on simulated losses",
        "The requirement is `mean < risk`, judged by the code that `summarize` uses. The 0/1 rows "
        f"are exact, at error rates of 1%, 4%, 10%, 20% and 50%. Bounded losses have "
        f"{BOUNDED_REPLICATIONS:,} samples each, and unbounded ones {REPLICATIONS}, "
        f"with a Monte Carlo error of {error:.1%}"
        " at 5%.",
        "*Met* is the share wrongly called met. *Not met* is the share called not met, which would "
        "be wrong for a threshold a hair higher. *Power* is the share called met when the "
        "threshold is twice the risk.",
        cells.table(("Loss", "n", "Met", "Not met", "Power"), _rows(results)),
        "A small sample can't show that rare, large losses don't exist, so without `train=` or "
        "`bounds=` a limit on a squared loss takes some hundreds of rows. These go through "
        f"`summarize`, on {real.RECIPE_RUNS} samples each; `train=` has {real.TRAINING_ROWS:,} "
        "labels.",
        cells.table(
            ("Limit", "Met"),
            [
                *((f"{name}, `train=`", f"{results[name]:.1%}") for name in TRAINED),
                ("Violated, 50 groups of 20 of which 3% fail whole", f"{groups:.1%}"),
            ],
        ),
        "## Slices",
        f"{real.SLICES} random slices of {real.SLICE_ROWS} rows: the share of {real.RUNS} samples "
        "in which every slice's interval holds the true mse.",
        cells.table(
            ("Table", "All at once"),
            [(table, f"{results[f'slices {table}']:.1%}") for table in SLICED],
        ),
        "## Calibration",
        f"Coverage in {real.RUNS} samples of {real.CALIBRATION_ROWS} rows. The "
        "last two tables played no part in choosing the method.",
        cells.table(
            ("Model", "True slope", "Slope", "Calibration-in-the-large"),
            [
                (name, f"{results[name][0]:.2f}", *(f"{x:.1%}" for x in results[name][1:]))
                for name in MODELS
            ],
        ),
    ]


def _rows(results: dict[str, Any]) -> Iterator[tuple[object, ...]]:
    for name, n in _simulated():
        cell = results[f"{name} {n}"]
        power = f"{cell['power']:.0%}" if "power" in cell else ""
        yield name, f"{n:,}", f"{cell['false_met']:.1%}", f"{cell['false_not_met']:.1%}", power


def _cost(cell: dict[str, Any]) -> str:
    rows = [
        ("Time", f"{cell['seconds']:.1f} s ({cell['cpu_seconds']:.1f} s of CPU)"),
        ("HTML", f"{cell['html_bytes'] / 1e6:.2f} MB"),
        ("JSON", f"{cell['json_bytes'] / 1e6:.2f} MB"),
    ]
    return (
        f"`geinfer summary` on a CSV of {cost.ROWS:,} binary predictions with 10 slices and two "
        f"requirements, from start-up to both files written, on {cell['hardware']}.\n\n"
        + cells.table(("", "Measured"), rows)
    )


if __name__ == "__main__":
    main()
