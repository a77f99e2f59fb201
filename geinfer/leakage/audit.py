"""`audit`: look for leakage between training and test data."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from geinfer.data.columns import header_key
from geinfer.data.roles import is_name
from geinfer.data.sources import Column, Data, as_frame, reading_notes
from geinfer.data.vectors import Vector, as_numbers, as_vector
from geinfer.errors import InputError
from geinfer.leakage.datasets import TEST, Dataset, Predictions, is_per_set, training_sets
from geinfer.leakage.options import AuditOptions, Embargo, Names, PerSet
from geinfer.leakage.pairing import require_common_columns
from geinfer.leakage.running import run_checks
from geinfer.options import Options
from geinfer.records.audit import Audit

Role: TypeAlias = str | int | PerSet | None

_CLASS_PREFIX = "y_prob_"


def audit(
    train: Data | Mapping[str, Data],
    test: Data,
    *,
    id: Role = None,
    y_true: Role = None,
    group: Role = None,
    time: Role = None,
    y_pred: Column | None = None,
    y_prob: Column | Mapping[Any, Column] | None = None,
    y_score: Column | None = None,
    checks: str | Collection[str] | None = None,
    features: Names | None = None,
    ignore: Names | None = None,
    text: Names | None = None,
    embeddings: Names | PerSet | None = None,
    min_cosine: float | None = None,
    embargo: Embargo | None = None,
    accept: str | Collection[str] | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Audit:
    """Look for leakage between the test set and the data that a model was built on.

    Args:
        train: A frame or path, or a mapping of names to them, such as
            ``{"train": ..., "tuning": ...}``.
        test: A frame or path.
        id, y_true, group, time: A column that every set has, or arrays as ``(train, test)``.
            Columns called ``id`` and ``y_true`` are found without being named.
        y_pred, y_prob, y_score: The test rows' predictions, as a column or an array.
        checks: The names of the checks to run; all by default. Leaving out one that could find
            a leak makes the audit inconclusive at best.
        features: The columns to compare; by default every shared column that has no role.
        ignore: Columns to leave out of the features.
        text: The columns that hold prose; by default, long and varied strings.
        embeddings: A column of vectors, several numeric columns, or arrays as ``(train, test)``.
        min_cosine: Flag every embedding this close to a training row's. By default, those
            above 0.9 that chance does not explain are flagged.
        embargo: The gap that test times must keep after the last training time: a number, or
            a duration such as ``"7D"``.
        accept: The checks whose `suspect` findings you have looked into, such as
            ``["target"]``. They stay listed, but don't set the status. A leak always does.
        seed: Seeds the samples from which chance is estimated. Every row is searched.
        n_jobs: Accepted as elsewhere; an audit runs on one core.
        progress: Whether to show a progress bar; by default, for slow work in a terminal.

    Returns:
        An `Audit`. Its `status` is the gravest among its `findings`, and `flagged` lists the
        test rows with their partners. A leak is a result here, so nothing is warned or raised.
        The audit is true only if its status is ``"none_found"``.

    Raises:
        InputError: If the sets have no columns in common, or a named column is absent.
    """
    common = Options(seed=seed, n_jobs=n_jobs, progress=progress)
    training, held_out = training_sets(train), Dataset(TEST, as_frame(test, TEST))
    for dataset in training:
        require_common_columns(dataset, held_out)
    for role, given in {"id": id, "y_true": y_true, "group": group, "time": time}.items():
        for dataset in [*training, held_out]:
            _assign(dataset, role, given)
    _assign_predictions(held_out, y_pred=y_pred, y_prob=y_prob, y_score=y_score)
    for dataset in training:
        dataset.reserve(held_out.reserved)
    options = AuditOptions(
        checks=checks,
        features=features,
        ignore=ignore,
        text=text,
        embeddings=embeddings,
        min_cosine=min_cosine,
        embargo=embargo,
        accept=accept,
    )
    named = frozenset(() if id is None else ["id"])
    result = run_checks(
        training, held_out, options, seed=common.seed, progress=progress, expected_roles=named
    )
    return replace(result, notes=(*reading_notes(held_out.frame), *result.notes))


def _assign(dataset: Dataset, role: str, given: Any) -> None:
    if given is None:
        if role in ("id", "y_true"):
            dataset.assign(role, role, required=False)
    elif is_name(given):
        dataset.assign(role, given, required=True)
    elif is_per_set(given):
        dataset.roles[role] = as_vector(dataset.own_array(role, given), role)
    else:
        raise InputError(
            f"{role} must be the name of a column in every set, or arrays as (train, test)."
        )


def _assign_predictions(test: Dataset, **given: Any) -> None:
    by_class = given["y_prob"] if isinstance(given["y_prob"], Mapping) else {}
    if given["y_prob"] is None:
        labels = [c for c in test.frame.columns if header_key(c).startswith(_CLASS_PREFIX)]
        by_class = {str(label).strip()[len(_CLASS_PREFIX) :]: label for label in labels}
    y_pred, score = (
        _prediction(test, "y_pred", given["y_pred"]),
        _prediction(test, "y_score", given["y_score"]),
    )
    if len(by_class) > 1:
        chances = np.array([as_numbers(_named(test, "y_prob", c)) for c in by_class.values()])
        likeliest = np.array(list(by_class), dtype=object)[chances.argmax(axis=0)]
        y_pred = likeliest if y_pred is None else y_pred
    else:
        y_prob = _prediction(test, "y_prob", next(iter(by_class.values()), given["y_prob"]))
        score = y_prob if score is None else score
    if "y_true" in test.roles and (y_pred is not None or score is not None):
        test.predictions = Predictions(test.roles["y_true"], y_pred, score)


def _prediction(test: Dataset, role: str, column: Any) -> Vector | None:
    if column is not None:
        return _named(test, role, column)
    test.assign(role, role, required=False)
    return test.roles.get(role)


def _named(test: Dataset, role: str, column: Any) -> Vector:
    if is_name(column):
        test.assign(role, column, required=True)
        return test.roles[role]
    values = as_vector(column, role)
    if len(values) != len(test):
        raise InputError(
            f"{role} has {len(values):,} values, but {test.title} has {len(test):,} rows."
        )
    return values
