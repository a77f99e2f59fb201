"""A folder of lm-evaluation-harness logs: `<model>/samples_<task>_<date>.jsonl`."""

import json
import re
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from geinfer.errors import InputError

_Read: TypeAlias = Callable[[Path], pd.DataFrame]

_FILE_NAME = re.compile(r"samples_(?P<task>.+?)(?:_(?P<date>\d{4}-\d\d-\d\dT[\d.:-]+))?\.jsonl")
_MEANS = ("mean", "nanmean")
# Without a results file, only the harness's usual metrics are known to be means of a score.
_USUAL = re.compile(r"acc(_.+)?|exact_match|em|pass@\d+|\w+_acc")
MAIN_SCORE, MAIN_METRIC, MAIN_FILTER = "main_score", "main_metric", "main_filter"


def holds_logs(folder: Path) -> bool:
    """Whether `folder` has sample logs in it, at any depth."""
    return folder.is_dir() and any(folder.rglob("samples_*.jsonl"))


def is_suite(folder: Path) -> bool:
    """Whether a folder is to be read for its logs rather than for its Parquet."""
    return not any(folder.rglob("*.parquet")) and holds_logs(folder)


def read_suite(folder: Path, read: _Read) -> pd.DataFrame:
    """Every model's logs in one frame, with a `model` column."""
    models = read_models(folder, read)
    return _stacked([frame.assign(model=name) for name, frame in models.items()], folder)


def read_models(root: Path, read: _Read) -> dict[str, pd.DataFrame]:
    """Each model's tasks, stacked, with a `task` column and an `id` that is unique across them."""
    runs: dict[Path, dict[str, list[Path]]] = {}
    for path in sorted(root.rglob("samples_*.jsonl")):
        if name := _FILE_NAME.fullmatch(path.name):
            runs.setdefault(path.parent, {}).setdefault(name["task"], []).append(path)
    if not runs:
        raise InputError(
            f"There is no samples_<task>_<date>.jsonl under {root}. "
            "lm-evaluation-harness writes them when it is run with --log_samples."
        )
    if repeated := [
        f"{place} has {len(paths)} runs of task {task!r}: "
        f"{', '.join(path.name for path in paths)}. Keep one, or give each run its own folder."
        for place, tasks in runs.items()
        for task, paths in tasks.items()
        if len(paths) > 1
    ]:
        raise InputError(*repeated)
    distinct = len({place.resolve().name for place in runs}) == len(runs)
    suite = len({task for tasks in runs.values() for task in tasks}) > 1
    return {
        place.resolve().name if distinct else place.relative_to(root).as_posix(): _stacked(
            [_task(task, paths[0], read, in_suite=suite) for task, paths in tasks.items()], place
        )
        for place, tasks in runs.items()
    }


def _stacked(frames: list[pd.DataFrame], place: Path) -> pd.DataFrame:
    notes: list[str] = []
    doubts: dict[Hashable, str] = {}
    for frame in frames:
        notes += frame.attrs["geinfer"]["notes"]
        doubts |= frame.attrs["geinfer"]["ambiguous"]
    # Without their empty columns, pandas keeps the dtypes of the tasks that fill them.
    stacked = pd.concat([frame.dropna(axis=1, how="all") for frame in frames], ignore_index=True)
    stacked.attrs = {"geinfer": {"path": str(place), "notes": tuple(notes), "ambiguous": doubts}}
    return stacked


def _task(task: str, path: Path, read: _Read, *, in_suite: bool) -> pd.DataFrame:
    frame = read(path)
    if "doc_id" not in frame:
        raise InputError(f"{path} has no doc_id, so it is not a log from lm-evaluation-harness.")
    frame = frame.assign(task=task, id=f"{task}/" + frame["doc_id"].astype(str))
    results = _results(path)
    expected = results.get("n-samples", {}).get(task, {}).get("effective", 0)
    if (found := frame["doc_id"].nunique()) < expected:
        raise InputError(
            f"{path} is truncated: it has {found:,} of the {expected:,} documents that the run's "
            "results count. Copy it again, or run the task again."
        )
    if not in_suite:
        return frame
    # Each filter logs all the documents in turn, in the order of the task's filter_list.
    first = frame["filter"].eq(frame["filter"].iloc[0]) if "filter" in frame else None
    main = ~frame["doc_id"].duplicated() if first is None else first
    metric = _main_metric(frame[main], results.get("configs", {}).get(task, {}))
    scores = float("nan") if metric is None else frame[metric].astype("Float64").astype(float)
    return frame.assign(**{MAIN_FILTER: main, MAIN_METRIC: metric, MAIN_SCORE: scores})


def _results(samples: Path) -> dict[str, Any]:
    """The results that were written with these samples, which hold the tasks' settings."""
    name = _FILE_NAME.fullmatch(samples.name)
    path = samples.with_name(
        f"results_{name['date']}.json" if name and name["date"] else "results.json"
    )
    if not path.is_file():
        return {}
    try:
        results = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Can't read {path} ({error}). Copy it again, or remove it.") from None
    return results if isinstance(results, dict) else {}


def _main_metric(rows: pd.DataFrame, config: Mapping[str, Any]) -> str | None:
    """The task's first metric that is a mean of the documents' scores, where higher is better."""
    if entries := config.get("metric_list"):
        names = [
            name
            for entry in entries
            if entry.get("aggregation", "mean") in _MEANS and entry.get("higher_is_better", True)
            if _USUAL.fullmatch(name := str(entry.get("metric"))) or "aggregation" in entry
        ]
    else:
        logged = rows["metrics"].iloc[0] if "metrics" in rows else rows.columns
        names = list(filter(_USUAL.fullmatch, logged))
    return next((name for name in names if name in rows and rows[name].dtype.kind in "biuf"), None)
