"""Inspect's logs, which are scored as Inspect scores them: epochs are reduced within a sample."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geinfer.data.frames import InputFrame, column_list, header_key, require_one
from geinfer.data.layouts.base import Layout, LayoutInput, numeric_columns
from geinfer.data.outcomes import Outcome
from geinfer.data.roles import GROUP_ROLES, column_names, is_name
from geinfer.data.vectors import as_numbers, listed
from geinfer.errors import InputError
from geinfer.io.inspect_logs import Score
from geinfer.wording import counted

_SAMPLE = ["model", "task", "sample_id"]


def _is_log(table: InputFrame) -> bool:
    return "log" in table.details and all(name in table.columns for name in _SAMPLE)


def needs_epochs(given: Mapping[str, Any]) -> bool:
    """Whether the roles speak of the epochs, or make the samples into groups of rows."""
    names = {role: set(map(header_key, column_names(source))) for role, source in given.items()}
    if isinstance(where := given.get("where"), Mapping):
        names["where"] = set(map(header_key, where))
    grouped = any("sample_id" in names.get(role, ()) for role in GROUP_ROLES)
    return grouped or any("epoch" in each for each in names.values())


def by_sample(table: InputFrame) -> InputFrame:
    """A log with a row for each sample, whose scores are the means of its scored epochs."""
    frame = table.frame
    if frame is None or not _is_log(table) or "epoch" not in frame:
        return table
    samples = frame.groupby(_SAMPLE, sort=False, dropna=False).ngroup().to_numpy()
    first = np.unique(samples, return_index=True)[1]
    if len(first) == len(frame):
        return table
    reduced = frame.iloc[first].drop(columns="epoch").reset_index(drop=True)
    scores = [score.column for score in table.details["log"] if score.column in frame]
    numeric = numeric_columns(table, list(scores))
    for column in scores:
        if column in numeric:
            values = pd.Series(as_numbers(table.whole(column)))
            reduced[column] = values.groupby(samples).mean().to_numpy()
        else:
            # Whatever is no number must still be there to be reported.
            cells = frame[column].astype(str).where(frame[column].notna()).set_axis(samples)
            words = cells.where(pd.to_numeric(cells, errors="coerce").isna())
            reduced[column] = words.groupby(level=0).last().fillna(cells.groupby(level=0).last())
    notes = [f"Each of {len(first):,} samples counts once, with its epochs combined."]
    lacking = int(frame[scores[0]].isna().sum()) if scores else 0
    if lacking:
        notes.append(f"{lacking:,} of the {len(frame):,} epochs have no {scores[0]!r}.")
    reduced.attrs = {"geinfer": {**table.details, "reduced": tuple(notes)}}
    return InputFrame(name=table.name, length=len(reduced), frame=reduced)


def main_score(scores: Mapping[str, Score], outcome: Outcome) -> Score | None:
    """The log's headline score; for a metric of samples, as it was before epochs were reduced."""
    first = next(iter(scores.values()), None)
    unreduced = first and outcome.sampled and scores.get(first.column.rpartition("/")[0])
    return replace(first, column=unreduced.column) if first and unreduced else first


def _is_added(label: Hashable) -> bool:
    return str(label).startswith("main_")


def recognise(inputs: LayoutInput) -> Layout | None:
    """A row for each sample, or for each of its epochs, with a column for each score."""
    table = inputs.predictions
    if not _is_log(table):
        return None
    suite = table.details.get("suite")
    for label in ("model",) if suite else ("model", "task"):
        require_one(table, label, f"{label}s")
    scores = {each.column: each for each in table.details["log"] if each.column in table.columns}
    named = inputs.given.get("value")
    score = main_score(scores, inputs.outcome)
    if named is not None:
        score = scores.get(is_name(named) and table.find(named))
    repeated = "epoch" in table.columns and len(set(table.cells("sample_id"))) < table.n
    roles: dict[str, Any] = {"id": ["sample_id", "epoch"] if repeated else "sample_id"}
    notes = list(table.details.get("reduced", ()))
    implied: dict[str, Any] = {}
    if score is not None:
        roles["value"] = score.column
        if named is None and len(scores) > 1 and not suite:
            notes.append(
                f"Used the log's main score, {score.column!r}. value= (--value) chooses among "
                f"{column_list(scores)}."
            )
        numbers = as_numbers(table.cells(score.column))
        numbers = numbers[np.isfinite(numbers)]
        if score.is_accuracy:
            in_range = ((numbers >= 0) & (numbers <= 1)).all()
            implied = {"higher_is_better": True} | ({"bounds": (0.0, 1.0)} if in_range else {})
        whole = table.selected is None and len(numbers) and not inputs.outcome.sampled
        if whole and score.reported is not None and not np.isclose(numbers.mean(), score.reported):
            notes.append(
                f"Inspect reported {score.reported:.6g}, and the mean of these rows is "
                f"{numbers.mean():.6g}: it had other rows, or converted or weighted them otherwise."
            )
    if score is not None and score.cluster in table.columns:
        roles["group"] = score.cluster
    elif repeated or inputs.outcome.sampled:
        roles["group"] = "sample_id"
    scored = 'This log holds scores, not predictions. Use metric="mean" (--metric mean).'
    return Layout(
        roles=roles,
        bookkeeping=["model", "task", "epoch", "error", *scores, *filter(_is_added, table.columns)],
        questions=dict.fromkeys(("y_true", "y_pred", "y_prob"), scored),
        notes=tuple(notes),
        implied=implied,
        leaves_out_unscored=True,
    )


def require_same_samples(logs: Mapping[str, pd.DataFrame]) -> None:
    """Refuse logs in which one id stands for different inputs, as after an unseeded shuffle."""
    asked = [
        frame[["sample_id", "input"]].astype(str).drop_duplicates()
        for frame in logs.values()
        if "log" in frame.attrs.get("geinfer", {}) and {"sample_id", "input"} <= set(frame.columns)
    ]
    if len(asked) < 2:
        return
    if len({frozenset(log["task"]) for log in logs.values() if "task" in log}) > 1:
        remedy = 'For a table of models by tasks, give by="task" (--by task).'
    else:
        remedy = "Run the models on one data set with fixed ids."
    ids = pd.concat(asked).drop_duplicates()["sample_id"]
    if differing := list(ids[ids.duplicated()].unique()):
        raise InputError(
            f"The logs have different inputs for {counted(len(differing), 'sample id')}, such as "
            f"{listed(differing, 3)}. {remedy} If the prompts differ on purpose, read each log "
            "with geinfer.read and drop its 'input'."
        )
