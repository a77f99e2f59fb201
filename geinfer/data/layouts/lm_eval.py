"""The sample logs of lm-evaluation-harness: `<model>/samples_<task>_<date>.jsonl`."""

import math
import os
import re
from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geinfer.data.frames import (
    InputFrame,
    column_list,
    header_key,
    read_deferring,
    require_one,
)
from geinfer.data.layouts.base import Layout, LayoutInput, numeric_columns, sole
from geinfer.data.roles import is_name
from geinfer.data.vectors import absent, as_series, listed
from geinfer.errors import InputError
from geinfer.io import harness_logs
from geinfer.io.harness_logs import MAIN_FILTER, MAIN_METRIC, MAIN_SCORE
from geinfer.wording import counted

_LOGGED = re.compile(
    r"(?:doc|arguments|target)(?:\..*)?|doc_id|resps|filtered_resps|filter|metrics|\w+_hash|id|task"
    r"|model|main_(?:score|metric|filter)"
)
# The harness logs a log-likelihood under these names, and aggregates it afterwards.
_LOG_OF = {name: f"log_{name}" for name in ("perplexity", "word_perplexity", "byte_perplexity")}
_LENGTH_OF = {
    "log_word_perplexity": "n_words",
    "log_byte_perplexity": "n_bytes",
    "bits_per_byte": "n_bytes",
}


def _is_log(table: InputFrame) -> bool:
    marks = ("doc_hash", "filter", "filtered_resps", "resps")
    return table.find("doc_id") is not None and any(table.find(mark) for mark in marks)


def with_implied_columns(table: InputFrame) -> InputFrame:
    """Number the filters where they have no name, and turn log-likelihoods into losses."""
    frame = table.frame
    if frame is None or not _is_log(table):
        return table
    added: dict[str, np.ndarray] = {}
    if table.find("filter") is None:
        # Up to 0.4.6 the documents are logged once for each filter, in the task's order.
        key = [label for label in map(table.find, ("model", "task", "doc_id", "doc_hash")) if label]
        number = frame[key].astype(str).groupby(key, dropna=False).cumcount().to_numpy() + 1
        if number.max(initial=1) > 1:
            added["filter"] = number
    for name in (*_LOG_OF, "bits_per_byte"):
        if name not in table.columns:
            continue
        loss = _LOG_OF.get(name, name)
        length = _LENGTH_OF.get(loss)
        if (logged := _log_likelihoods(frame[name], paired=length is not None)) is None:
            continue
        unit = math.log(2) if name == "bits_per_byte" else 1
        # An empty document has no weight, so its loss is immaterial.
        added[loss] = -logged[:, 0] / np.maximum(logged[:, 1], 1) / unit
        if length is not None:
            added[length] = logged[:, 1]
    return replace(table, frame=frame.assign(**added)) if added else table


def _log_likelihoods(cells: pd.Series, *, paired: bool) -> np.ndarray | None:
    """Each document's log-likelihood and length, or None if the column holds something else."""
    logged = np.full((len(cells), 2), np.nan)
    present = cells.notna().to_numpy()
    try:
        numbers = np.array([c if paired else (c, 1) for c in cells[present]], dtype=float)
    except (TypeError, ValueError):
        return None
    if numbers.shape != (present.sum(), 2) or (numbers[:, 0] > 0).any():
        return None
    logged[present] = numbers
    return logged


def recognise(inputs: LayoutInput) -> Layout | None:
    """A row for each document and filter, with a key for each metric."""
    table = inputs.predictions
    if not _is_log(table):
        return None
    if table.frame is not None and "model" in table.columns and "task" in table.columns:
        require_one(table, "model", "models")
        require_same_documents({str(name): own for name, own in table.frame.groupby("model")})
    suite = MAIN_FILTER in table.columns and not inputs.two_frames
    chosen = set(map(header_key, inputs.given.get("where", ())))
    rows, notes = None, []
    if suite and "filter" not in chosen:
        rows = np.asarray(table.cells(MAIN_FILTER), dtype=np.bool_)
        if not rows.all():
            notes.append("Where a task has several filters, its first was used.")
        table = table.keep(rows)
        inputs = replace(inputs, predictions=table, labels=table)
    numbered = table.find("filter") and numeric_columns(table, [table.find("filter")])
    noun = "filters, numbered in the order of the task's filter_list" if numbered else "filters"
    if rows is None:
        require_one(table, table.find("filter"), noun)
    metrics = _metrics(inputs)
    scores = numeric_columns(table, metrics)
    named = inputs.settled.get("value")
    value = sole(scores) if named is None else table.find(named) if is_name(named) else None
    if suite and named is None and (value is None or absent(table.cells(value)).any()):
        value = MAIN_SCORE
        notes.append(_main_metrics(table))
    if (loss := _LOG_OF.get(str(value))) in table.columns:
        raise InputError(
            f"Under {value!r}, {table.name} holds log-likelihoods, whose mean is not the "
            f"perplexity and runs the other way. Use value={loss!r} (--value {loss}): lower is "
            "better, and exp of its mean and of the interval's ends is the perplexity."
        )
    metrics = [table.find(_LOG_OF.get(str(label), label)) or label for label in metrics]
    scores = numeric_columns(table, metrics)
    length = _LENGTH_OF.get(str(value))
    question = f"Which of the log's metrics? Name one with value= (--value): {column_list(scores)}."
    if not scores:
        question = f"No metric in {table.name} has one number for each document."
    if lists := [label for label in metrics if label not in scores]:
        question += f" These are lists or text, which have no mean: {column_list(lists)}."
    tasks = table.find("task")
    if tasks and "strata" not in inputs.given and as_series(table.cells(tasks)).nunique() > 1:
        notes.append(
            "The documents of all tasks were pooled. For the average over tasks, pass "
            'strata="task" and average_over="strata" (--strata task --average-over strata).'
        )
    main = MAIN_METRIC in table.columns and set(table.cells(MAIN_METRIC)) == {value}
    scored = 'These logs hold scores, not predictions. Use metric="mean" (--metric mean).'
    return Layout(
        roles={
            "id": table.find("id") or table.find("doc_id"),
            "value": value,
            "weight": length if length in table.columns else None,
        },
        bookkeeping=[c for c in table.columns if not str(c).startswith("doc.") and c != "id"],
        questions={"value": question} | dict.fromkeys(("y_true", "y_pred", "y_prob"), scored),
        notes=tuple(notes),
        label_rows=rows,
        implied={"higher_is_better": True} if value == MAIN_SCORE or main else {},
    )


def _main_metrics(table: InputFrame) -> str:
    """The note on which metric stands for each task. Raises `InputError` if a task has none."""
    names = table.cells(MAIN_METRIC) if MAIN_METRIC in table.columns else np.full(table.n, None)
    tasks, lacking = as_series(table.cells("task")), absent(names)
    if lacking.any():
        raise InputError(
            f"In {table.name}, {listed(list(tasks[lacking].unique()))} can't be averaged with "
            "the other tasks. That needs a metric that is a mean of scores, where higher is "
            "better. Choose a task and its metric with where= and value= (--where task=NAME "
            "--value METRIC), or move those logs out of the folder."
        )
    by_metric = tasks.groupby(np.asarray(names, dtype=object), sort=False).unique()
    used = "; ".join(f"{name} for {listed(list(each))}" for name, each in by_metric.items())
    return f"Each task was scored by its first metric: {used}."


def _metrics(inputs: LayoutInput) -> list[Hashable]:
    table = inputs.predictions
    keys = [c for c in inputs.unclaimed(table, besides=()) if not _LOGGED.fullmatch(str(c))]
    keys = [key for key in keys if key not in (*_LOG_OF.values(), *_LENGTH_OF.values())]
    if (declared := table.find("metrics")) is not None:
        lists = [names for names in table.cells(declared) if isinstance(names, list | np.ndarray)]
        named = {name for names in lists for name in names}
        keys = [key for key in keys if key in named] or keys
    return [key for key in keys if not absent(table.cells(key)).all()]


def read_models(folder: str | os.PathLike[str], **options: Any) -> dict[str, pd.DataFrame]:
    """Each model's logs under `folder`, by the name of the folder that holds them.

    Raises `InputError` if there are no logs, if a task was run twice for one model, or if two
    models saw different documents under one id.
    """
    models = harness_logs.read_models(Path(folder), lambda file: read_deferring(file, **options))
    require_same_documents(models)
    return models


def holds_logs(folder: str | os.PathLike[str]) -> bool:
    """Whether `folder` has sample logs in it, at any depth."""
    return harness_logs.holds_logs(Path(folder))


def require_same_documents(models: Mapping[str, object]) -> None:
    """Refuse logs in which one id stands for different documents. Other data is passed over."""
    hashes = [
        pd.DataFrame({"id": frame.get("id", frame["doc_id"]), "doc_hash": frame["doc_hash"]})
        .dropna()
        .drop_duplicates()
        .assign(model=name)
        for name, frame in models.items()
        if isinstance(frame, pd.DataFrame) and {"doc_id", "doc_hash"} <= set(frame.columns)
    ]
    if len(hashes) < 2:
        return
    seen = pd.concat(hashes, ignore_index=True)
    differing = seen[seen.groupby("id")["doc_hash"].transform("nunique") > 1]
    if len(differing):
        ids = list(differing["id"].unique())
        raise InputError(
            f"The models {listed(list(differing['model'].unique()))} saw different documents under "
            f"the same id: doc_hash differs for {counted(len(ids), 'document')}, such as "
            f"{listed(ids, 3)}. Run them on the same version of the task."
        )
