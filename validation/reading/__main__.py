"""Time the reader against pyarrow, follow its memory, and try its limits under caps."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from validation.cells import ROOT, arguments, hardware, run_cells, table, write_page
from validation.reading.measure import MEMORY_CAP, REPEATS, SECONDS_CAP
from validation.reading.oversized import MIB, OVERSIZED

ROWS = 5_000_000
SIZES = (1_250_000, 2_500_000, 5_000_000, 10_000_000)
LAYOUTS = {
    "binary": "id, two 0/1 columns, a probability, a word",
    "regression": "two floats",
    "classes": "id, a date, two words",
}


def measured(*task: object) -> Any:
    command = [sys.executable, "-m", "validation.reading.measure", *map(str, task)]
    return json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)


@contextmanager
def written(writer: str, *details: object) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table"
        measured(writer, path, *details)
        yield path


def speed(layout: str) -> dict[str, Any]:
    with written("write_clean", layout, ROWS) as path:
        return {"bytes": path.stat().st_size, **measured("speed", path)}


def memory(rows: int) -> dict[str, float]:
    with written("write_clean", "binary", rows) as path:
        return {reader: measured("memory", path, reader) for reader in ("geinfer", "pyarrow")}


def limit(case: str) -> dict[str, Any]:
    with written("write_oversized", case) as path:
        result = measured("refusal", path)
        refused = OVERSIZED[case][1] in result.pop("message")
        return {"bytes": path.stat().st_size, "refused": refused, **result}


def speed_row(layout: str, cell: dict[str, Any]) -> list[str]:
    ours, theirs = cell["geinfer"], cell["pyarrow"]
    ratio = ours["wall"] / theirs["wall"]
    return [
        LAYOUTS[layout],
        f"{cell['bytes'] / MIB:.0f}",
        f"{ours['wall']:.2f}",
        f"{theirs['wall']:.2f}",
        f"{ratio:.2f}",
        f"{ours['cpu'] / theirs['cpu']:.2f}",
    ]


def memory_row(rows: str, cell: dict[str, float]) -> list[str]:
    per_row = cell["geinfer"] * MIB / int(rows)
    return [f"{int(rows):,}", f"{cell['geinfer']:.0f}", f"{per_row:.0f}", f"{cell['pyarrow']:.0f}"]


def limit_row(case: str, cell: dict[str, Any]) -> list[str]:
    outcome = "refused" if cell["refused"] else "**not refused as it should be**"
    return [
        case,
        f"{cell['bytes'] / 1024:,.1f}",
        outcome,
        f"{cell['cpu']:.2f}",
        f"{cell['mib']:.0f}",
    ]


def main() -> None:
    options = arguments(__doc__).parse_args()
    cells = {
        **{f"speed: {layout}": partial(speed, layout) for layout in LAYOUTS},
        **{f"memory: {rows}": partial(memory, rows) for rows in SIZES},
        **{f"limit: {case}": partial(limit, case) for case in OVERSIZED},
    }
    results = run_cells("reading", cells, only=options.only, fresh=options.fresh)

    def rows(kind: str, row: Callable[[str, Any], list[str]]) -> list[list[str]]:
        named = ((name.split(": "), cell) for name, cell in results.items())
        return [row(case, cell) for (found, case), cell in named if found == kind]

    write_page(
        "reading",
        "# Reading files: speed, memory and limits",
        f"Written by `python -m validation.reading --fresh` on {hardware()}, with pyarrow "
        f"{version('pyarrow')} and pandas {version('pandas')}.",
        "## Speed",
        f"A clean CSV file of {ROWS:,} rows, read by `geinfer.read` and by "
        f"`pyarrow.csv.read_csv(path).to_pandas()`. Times are medians of {REPEATS} alternating "
        "runs.",
        table(
            ["Columns", "MiB", "geinfer (s)", "pyarrow (s)", "Ratio", "Ratio of CPU time"],
            rows("speed", speed_row),
        ),
        "## Memory",
        "The rise in peak resident memory while reading the first layout. geinfer's figure "
        "includes the file itself, which is mapped into memory.",
        table(
            ["Rows", "geinfer (MiB)", "Bytes a row", "pyarrow (MiB)"], rows("memory", memory_row)
        ),
        "## Limits",
        f"Each file passes one of the [limits](../files.md#limits), and is read in a process "
        f"capped at {MEMORY_CAP // 2**30} GiB of address space and {SECONDS_CAP} s of CPU time.",
        table(["File", "KiB", "Outcome", "CPU (s)", "Memory (MiB)"], rows("limit", limit_row)),
    )


if __name__ == "__main__":
    main()
