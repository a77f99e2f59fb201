"""What the studies share: cells that resume, and the pages that show their results."""

import argparse
import json
import math
import os
import platform
import re
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from geinfer.io.writing import write_text

ROOT = Path(__file__).resolve().parents[1]
PAGES = ROOT / "docs" / "validation"
IMAGES = ROOT / "docs" / "images"
REAL_DATA = Path(os.environ.get("GEINFER_DATA", ROOT.parent / "shared" / "data"))
SAVED = ROOT / "validation" / ".cells"


def arguments(description: str | None) -> argparse.ArgumentParser:
    """The flags that every study takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", default="", help="run only the cells that match this pattern")
    parser.add_argument("--fresh", action="store_true", help="run them again even if saved")
    return parser


def run_cells(
    study: str, cells: Mapping[str, Callable[[], Any]], *, only: str = "", fresh: bool = False
) -> dict[str, Any]:
    """Run the cells that have no saved result, and return every result in order.

    Exits if any is still missing, so that no page is replaced by part of itself.
    """
    folder = SAVED / study
    folder.mkdir(parents=True, exist_ok=True)
    files = {name: folder / f"{re.sub(r'[^A-Za-z0-9.]+', '-', name)}.json" for name in cells}
    for name, cell in cells.items():
        if re.search(only, name) and (fresh or not files[name].exists()):
            print(name, flush=True)
            write_text(files[name], json.dumps(cell()))
    if missing := sum(not file.exists() for file in files.values()):
        print(f"{missing} cells have not been run, so the page was not written.")
        raise SystemExit
    return {name: json.loads(file.read_text()) for name, file in files.items()}


def generator_for(name: str, replication: int = 0) -> np.random.Generator:
    """A stream that depends on the cell's name alone, so cells can run in any order."""
    return np.random.default_rng([zlib.crc32(name.encode()), replication])


def monte_carlo_error(share: float, replications: int) -> float:
    """The standard error of a simulated share."""
    return math.sqrt(share * (1 - share) / replications)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table."""
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def hardware() -> str:
    """The machine, for a page of timings."""
    cpus = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpus.read_text()) if cpus.exists() else None
    model = named[1] if named else platform.machine()
    return f"{os.cpu_count()} cores ({model}), Python {platform.python_version()}"


def write_page(name: str, *parts: str) -> None:
    """Write docs/validation/NAME.md from paragraphs and tables."""
    PAGES.mkdir(parents=True, exist_ok=True)
    write_text(PAGES / f"{name}.md", "\n\n".join(part.strip() for part in parts) + "\n")
