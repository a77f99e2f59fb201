"""A model's logs of several tasks as one frame, in which each task has its main score."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from geinfer.data.frames import path_of, reading_notes
from geinfer.data.layouts.inspect_ai import main_score
from geinfer.data.outcomes import Outcome
from geinfer.data.vectors import listed
from geinfer.errors import InputError
from geinfer.io.harness_logs import MAIN_METRIC, MAIN_SCORE
from geinfer.io.inspect_logs import Score

_INDEXES = ("logs.json", "listing.json", "eval-set.json")
_CLUSTER, _DIRECTED = "main_cluster", "main_directed"


class TaskScore(NamedTuple):
    """What a task's main score is called, and whether higher is known to be better."""

    metric: str
    directed: bool


def inspect_files(folder: Path) -> list[Path]:
    """The files in a folder that may be Inspect's logs."""
    files = (path for path in folder.rglob("*") if path.suffix in (".eval", ".json"))
    return sorted(path for path in files if path.name not in _INDEXES)


def logged_model(data: object) -> str | None:
    """The model, if the data is Inspect's log of one."""
    if not isinstance(data, pd.DataFrame) or "log" not in data.attrs.get("geinfer", {}):
        return None
    names = list(data["model"].unique()) if "model" in data else []
    return str(names[0]) if len(names) == 1 else None


def stacked(logs: Sequence[pd.DataFrame], outcome: Outcome) -> pd.DataFrame:
    """Inspect's logs of one model as one log, whose samples and clusters are named by task."""
    tasks = pd.Series([task for log in logs for task in log["task"].unique()])
    if (again := tasks.duplicated()).any():
        raise InputError(
            f"{logged_model(logs[0])!r} has several logs of {listed(list(tasks[again].unique()))}. "
            "Keep one of each, or give each run a name and a folder of its own, as in NAME=FOLDER."
        )
    frames, others, mains = [], dict[str, Score](), []
    for log in logs:
        scores = {each.column: each for each in log.attrs["geinfer"]["log"] if each.column in log}
        main = main_score(scores, outcome)
        if main is None:
            raise InputError(f"{path_of(log) or 'A log'} no longer has any column of scores.")
        mains.append(main)
        task = log["task"].astype(str) + "/"
        sample = task + log["sample_id"].astype(str)
        clustered = main.cluster is not None and main.cluster in log
        cluster = task + log[str(main.cluster)].astype(str) if clustered else sample
        added: dict[str, Any] = {MAIN_SCORE: log[main.column], MAIN_METRIC: main.column}
        added |= {_CLUSTER: cluster, _DIRECTED: main.is_accuracy}
        frame = log.assign(sample_id=sample, **added)
        frame.attrs = {}
        frames.append(frame.dropna(axis=1, how="all"))
        others |= scores
    shared = _CLUSTER if any(main.cluster for main in mains) else None
    scores = {MAIN_SCORE: Score(MAIN_SCORE, is_accuracy=any(m.is_accuracy for m in mains))} | others
    suite = pd.concat(frames, ignore_index=True)
    suite.attrs = {
        "geinfer": {
            "log": tuple(Score(c, shared, None, each.is_accuracy) for c, each in scores.items()),
            "suite": True,
            "notes": tuple(note for log in logs for note in reading_notes(log)),
        }
    }
    return suite


def with_main_scores(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A harness suite without the tasks that have no main score, and those tasks."""
    if MAIN_SCORE not in frame or MAIN_METRIC not in frame or "task" not in frame:
        return frame, []
    lacking = frame[MAIN_METRIC].isna()
    if not lacking.any():
        return frame, []
    return frame[~lacking].reset_index(drop=True), list(frame["task"][lacking].unique())


def task_scores(frames: Iterable[object]) -> dict[str, TaskScore]:
    """Each task's main score, on which the models' logs must agree."""
    found: dict[str, TaskScore] = {}
    for frame in frames:
        if not isinstance(frame, pd.DataFrame) or not {"task", MAIN_METRIC} <= set(frame.columns):
            continue
        for row in frame.drop_duplicates(["task", MAIN_METRIC]).to_dict("records"):
            task = str(row["task"])
            score = TaskScore(str(row[MAIN_METRIC]), bool(row.get(_DIRECTED, True)))
            if found.setdefault(task, score).metric != score.metric:
                raise InputError(
                    f"The models were scored differently on {task!r}: by {found[task].metric!r} "
                    f"and by {score.metric!r}. Name a score that all have with value= (--value)."
                )
    return found
