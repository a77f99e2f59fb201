"""Time geinfer and its peers in one run, and write the page. Needs the `validation` extra."""

from importlib.metadata import version

from validation.cells import arguments, hardware, run_cells, table, write_page
from validation.speed import cases, shapes


def _bootstraps(results):
    error, f1, table_peer = results["classes"]
    rows = [
        *(
            (name, f"{n:,}", *results[f"{key} {n}"])
            for key, name in (("mean", "Mean loss"), ("auc", "AUC"))
            for n in cases.BOOTSTRAP_SIZES
        ),
        ("Error rate", "1,000,000", error, table_peer),
        ("F1", "1,000,000", f1, table_peer),
    ]
    for name, n, ours, theirs in rows:
        yield name, n, f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"


def _shapes(results):
    for name, shape in shapes.SHAPES.items():
        for size, work, peer in ((shape.size, shape.work, shape.peer), (10 * shape.size, "", "")):
            cell = results[f"{name} {size}"]
            ours, theirs = cell["seconds"]
            figures = f"{ours:.2f}", f"{cell['own_peak_gb']:.2f}", peer, f"{theirs:.3g}"
            yield work, f"{size:,} {shape.unit}", *figures, f"{ours / theirs:.2f}"


def _others(results):
    (ours, polars), (million, ten) = results["overlap"], results["large"]
    return [
        *(
            (f"Mean loss of {n} million rows", f"{cell['seconds']:.1f} s, {cell['peak_gb']:.2f} GB")
            for n, cell in ((1, million), (10, ten))
        ),
        (
            "Exact copies between 1,000,000 and 200,000 rows of 20 columns",
            f"{ours:.2f} s. A Polars semi-join of the same pandas frames takes {polars:.2f} s",
        ),
        (
            "200 rows with no bootstrap: the slowest of MSE, error and AUC",
            f"{1e3 * results['small']:.1f} ms",
        ),
        ("`geinfer --help`", f"{results['commands'][0]:.2f} s"),
        ("`geinfer estimate` on a small CSV", f"{results['commands'][1]:.1f} s"),
    ]


def main():
    flags = arguments(__doc__).parse_args()
    results = run_cells("speed", cases.CELLS | shapes.CELLS, only=flags.only, fresh=flags.fresh)
    write_page(
        "speed",
        "# Speed",
        f"`python -m validation.speed --fresh` wrote this page on {hardware()}. A time is the wall "
        "time of the whole public call on simulated data, after a warm-up, with every core allowed "
        "to every tool. Quick calls are repeated, and their median is given. Memory is the peak of "
        "the whole process, with its imports and its data.",
        "## The bootstrap",
        f"Both tools draw {cases.RESAMPLES:,} resamples. geinfer gives BCa and its other "
        f"intervals, and rapidstats {version('rapidstats')} gives the percentile interval. SciPy "
        f"{version('scipy')}'s BCa took {results['scipy']:.0f} s for the mean of "
        f"{cases.SCIPY_ROWS:,} losses.",
        table(
            ("Metric", "Rows", "geinfer (s)", "rapidstats (s)", "Times faster"),
            _bootstraps(results),
        ),
        "## Many classes, models, strata and rows",
        "Each job runs at a usual size and at ten times that. Where no other tool does the job, "
        "the peer is the simpler geinfer call that it is built from. The probabilities of 50,000 "
        f"rows by {shapes.CLASSES:,} classes take 0.4 GB themselves. scikit-learn is version "
        f"{version('scikit-learn')}.",
        table(
            ("Job", "Size", "Seconds", "GB", "Peer", "Peer's seconds", "Ratio of times"),
            _shapes(results),
        ),
        "## Size and start-up",
        table(("Job", "Measured"), _others(results)),
        "Other pages time [the audit](leakage.md), [reading files](reading.md) and "
        "[a Dask cluster](scale.md).",
    )


if __name__ == "__main__":
    main()
