"""Estimate and audit 100 million rows on two workers, and write the page."""

import tempfile
from functools import partial
from pathlib import Path

from validation.cells import arguments, run_cells, table, write_page
from validation.scale import audits, estimates
from validation.scale.cluster import LIMIT_GB, ROWS_PER_FILE

FILES = 100
AUDITS = {f"Audit of {n_files} files": n_files for n_files in (FILES // 10, FILES)}
COST = ("Seconds", "Processor seconds", "Peak GB of a worker")


def _cost(cell):
    processor = "not known" if cell["lost"] else f"{cell['worker_cpu']:.0f}"
    return f"{cell['seconds']:.0f}", processor, f"{cell['worker_gb']:.2f}"


def _estimates(results):
    cells = {case: results[case] for case in estimates.CASES}
    same = cells["MSE"]["record"] == cells[estimates.KILLED]["record"]
    gap = max(cell["gap"] or 0 for cell in cells.values())
    return (
        "## Estimates",
        f"Each estimate is of {FILES * ROWS_PER_FILE:,} rows, with a 95% interval. The bootstrap "
        "draws 2,000 resamples.",
        table(
            ("Work", "Estimate", *COST),
            [(case, cell["shown"], *_cost(cell)) for case, cell in cells.items()],
        ),
        "In the second run, a worker is killed during the bootstrap. The result is "
        f"{'the same to the last digit' if same else '**different**'}. The MSE and the error rate "
        "were also computed without geinfer, as the files were written. The largest relative "
        f"difference is {gap:.0e}.",
    )


def _audits(results):
    def row(name, n_files):
        checks = [results[name][check] for check in ("exact_copies", "ids")]
        found = (f"{check['found']:,}" for check in checks)
        others = sum(check["others"] for check in checks)
        return f"{n_files * ROWS_PER_FILE:,}", *found, others, *_cost(results[name])

    return (
        "## The audit",
        "Each row has an id, six features and a label, and a fifth of the rows are the test set. "
        f"Of those, {audits.PLANTED:,} are exact copies of training rows under new ids. Another "
        f"{audits.PLANTED:,} are training rows that kept their id and had one cell changed. A row "
        "counts as found only if the audit also names the training row that it came from.",
        table(
            ("Rows in all", "Copies found", "Shared ids found", "Other rows flagged", *COST),
            [row(*each) for each in AUDITS.items()],
        ),
        "On partitioned data the audit [does not look for altered copies](../scale.md) under new "
        "ids.",
    )


def main():
    flags = arguments(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        cells = {name: partial(audits.measure, n_files) for name, n_files in AUDITS.items()}
        cells |= {c: partial(estimates.measure, c, Path(name), FILES) for c in estimates.CASES}
        results = run_cells("scale", cells, only=flags.only, fresh=flags.fresh)
    write_page(
        "scale",
        "# Past memory",
        f"Written by `python -m validation.scale --fresh` on {results['MSE']['hardware']}. The "
        f"data is simulated, and lies in Parquet files of {ROWS_PER_FILE:,} rows. The work runs on "
        f"a Dask `LocalCluster` of two workers, each with one thread and {LIMIT_GB} GB of memory.",
        "**Seconds** is the time on the clock, which grows if the machine has other work. "
        "**Processor seconds** is the processor time of the two workers together.",
        *_estimates(results),
        *_audits(results),
    )


if __name__ == "__main__":
    main()
