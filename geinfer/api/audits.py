"""`audit` looks for leakage between two sets, and `split` divides data so that there is none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import pandas as pd

from geinfer.api.aliases import Checks, Embeddings, PerClass, Training
from geinfer.api.routing import is_partitioned
from geinfer.data.frames import Column, Columns, Data, reading_notes
from geinfer.data.roles import GROUP_ROLES, is_name
from geinfer.distributed import unsupported
from geinfer.errors import InputError
from geinfer.estimators.independence import Auditor, warn_caller
from geinfer.leakage.options import AuditOptions, Embargo, Names, PerSet
from geinfer.options import Options, checks_keywords, deal, given
from geinfer.records.audit import Audit

SetColumn: TypeAlias = str | int | Sequence[str] | PerSet
"""A column that every set has, several that make one key, or an array for each set."""


@checks_keywords
def audit(
    train: Training,
    test: Data,
    *,
    id: SetColumn | None = None,
    y_true: SetColumn | None = None,
    group: SetColumn | None = None,
    time: SetColumn | None = None,
    y_pred: Column | None = None,
    y_prob: PerClass | None = None,
    y_logit: Column | None = None,
    y_score: Column | None = None,
    checks: Checks | None = None,
    features: Names | None = None,
    ignore: Names | None = None,
    text: Names | None = None,
    embeddings: Embeddings | None = None,
    min_cosine: float | None = None,
    embargo: Embargo | None = None,
    accept: Checks | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Audit:
    """Look for leakage between a test set and the data that the model was built on.

    The audit looks for shared or copied rows, shared groups, times out of order, and features that
    give the label away. It can find a leak, but it can't prove that there is none.

    Args:
        train: The training data, as a data frame or a path. If other data was used for tuning,
            give a mapping such as ``{"train": ..., "tuning": ...}``. A folder or glob may hold
            images, or files of text, JSON Lines or Parquet that are too large to load.
        test: The test data, as a data frame, a path, or a folder or glob of images.
        id: What identifies a row. Like the next three, it is the name of a column that every set
            has, or a pair of arrays as ``(train, test)``. A column called ``id`` is found by name.
        y_true: The label. A column called ``y_true`` is found by name.
        group: A unit, such as a patient, that must not have rows in both sets.
        time: When each row was observed. Every test row must be later than the training rows.
        y_pred, y_prob, y_logit, y_score: The test rows' predictions, as in `geinfer.estimate`.
            Predictions that are almost perfect are suspect.
        checks: The names of the checks to run; by default, all. If you leave out one that could
            find a leak, the audit is inconclusive at best.
        features: The columns on which rows are compared. By default they are all the columns
            that both sets have, except those given above.
        ignore: Columns to leave out of that comparison.
        text: The columns that hold prose. By default they are those with long and varied strings,
            also inside lists or chat messages. Each is compared with all of the other set's.
        embeddings: Vectors that represent the rows, for finding paraphrases. Give a column of
            vectors, several numeric columns, or a pair of arrays as ``(train, test)``.
        min_cosine: A test row is flagged if its embedding has at least this cosine similarity to
            a training row's. By default, one above 0.9 is flagged if chance doesn't explain it.
        embargo: The gap that must lie between the last training time and the first test time. It
            is a number, or a duration such as ``"7D"``.
        accept: The checks whose ``"suspect"`` findings you have found to be harmless, such as
            ``["target"]``. They stay listed, but don't set the status. A leak can't be accepted.
        seed: The seed of the samples that show how often rows match by chance. Every row is
            searched, whatever the seed.
        n_jobs: Has no effect, since an audit runs on one core.
        progress: Whether to show progress, as in `geinfer.estimate`.

    Returns:
        The audit. Its `status` is the most serious among its `findings`, and `flagged` lists the
        test rows with the training rows that they match. A leak raises no error and no warning
        here, so use ``assert gi.audit(train, test)`` to stop on one.

    Raises:
        InputError: The sets have nothing to compare, or a named column is absent.

    Examples:
        Rows 77 to 79 are in both sets:

        >>> import numpy as np, pandas as pd, geinfer as gi
        >>> rows = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 4)))
        >>> found = gi.audit(rows[:80], rows[77:])
        >>> found.status, found.flagged["train_row"].tolist()
        ('leak', [77, 78, 79])
    """
    arguments = locals()
    from geinfer.leakage.datasets import SetRoles, require_common_columns
    from geinfer.leakage.evaluation import named_roles
    from geinfer.leakage.runner import run_audit
    from geinfer.leakage.set_pair import pairs_in_memory

    options, auditor = (
        deal(Options, arguments),
        auditor_for(train, test, deal(AuditOptions, arguments)),
    )
    design = {**given(("group", "time"), arguments), **_crossed(group)}
    roles = SetRoles(
        given={"id": id, "y_true": y_true, **design},
        named=named_roles(arguments),
        predictions={"y_pred": y_pred, "y_prob": y_prob, "y_logit": y_logit, "y_score": y_score},
    )
    open_pairs = auditor.open_pairs or pairs_in_memory
    with open_pairs(train, test, roles, auditor.options, options) as pairs:
        for pair in pairs:
            require_common_columns(pair.train, pair.test, pair.options)
        result = run_audit(pairs, progress=progress)
    return replace(result, notes=(*reading_notes(pairs[0].test.frame), *result.notes))


@checks_keywords
def split(
    data: Data,
    test_size: float = 0.2,
    *,
    group: Column | None = None,
    strata: Column | None = None,
    time: Column | None = None,
    embargo: Embargo | None = None,
    id: Columns | None = None,
    y_true: Column | None = None,
    features: Names | None = None,
    ignore: Names | None = None,
    text: Names | None = None,
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Divide a data set into training and test rows, so that copies of a row stay on one side.

    Rows that match only by chance, as they do in discrete data, are divided like any others. For
    a tuning set, call it again on the training part.

    Args:
        data: A data frame, a path, or a folder or glob of images.
        test_size: The test set's share of the rows, or its number of rows. Groups, copies and
            equal times are never divided, so the size is as near to this as they allow.
        group: A unit, such as a patient, whose rows must stay on one side. Like `strata`, `time`,
            `id` and `y_true`, it is a column's name or an array.
        strata: Parts of the data, such as the classes, that are each divided in proportion.
        time: When each row was observed. The latest rows are then the test set. A later row is
            left out, with a warning, if its group or a copy of it is in the training period.
        embargo: Training rows within this gap of the first test time are left out. It is a
            number, or a duration such as ``"7D"``.
        id: What identifies a row. In a random split, rows with the same id stay together. A
            column called ``id`` is found by name.
        y_true: The label. Two rows can be copies even if their labels differ.
        features, ignore, text: The columns on which rows are compared, as in `geinfer.audit`.
        seed: The same seed gives the same split.

    Returns:
        The training set and the test set. The rows keep their order, index and values.

    Raises:
        InputError: A row lacks its group, stratum or time, or one side would be empty.

    Examples:
        Both visits of one patient go to the test set:

        >>> import pandas as pd, geinfer as gi
        >>> visits = pd.DataFrame({"patient": list("aabbccdd"), "pulse": range(60, 68)})
        >>> train, test = gi.split(visits, 0.25, group="patient")
        >>> len(test), test["patient"].nunique()
        (2, 1)
    """
    arguments = locals()
    from geinfer.leakage.datasets import frame_of
    from geinfer.leakage.split import divide

    frame = frame_of(data, "data")
    roles = {"id": id, "y_true": y_true, "group": group, "strata": strata, "time": time}
    division = divide(frame, test_size, roles, deal(AuditOptions, arguments), seed=seed)
    for warning in division.warnings:
        warn_caller(warning, UserWarning)
    return frame.take(division.train), frame.take(division.test)


def _crossed(group: SetColumn | None) -> dict[str, Any]:
    """A role for each kind of unit, if `group` names several."""
    if not (isinstance(group, list | tuple) and all(map(is_name, group))):
        return {}
    if len(group) > len(GROUP_ROLES):
        raise InputError(
            f"group lists more than {len(GROUP_ROLES)} columns. Leave out any that lies within "
            "another, as wards do in hospitals. If these are values, give them for both sets, as "
            "(train, test)."
        )
    return dict(zip(GROUP_ROLES, group, strict=False))


def auditor_for(train: Training | None, test: Data | None, options: AuditOptions) -> Auditor:
    """The audit of these sets, which streams or partitions those that call for it."""
    if train is None:
        return Auditor(train, test, options)
    from geinfer.leakage.datasets import named_training
    from geinfer.leakage.streamed import pairs_with_streams, streams

    if streamed := streams(train):
        others = [data for name, data in named_training(train).items() if name not in streamed]
        if is_partitioned(*others, test):
            raise unsupported("Training text that is streamed from files can't be searched")
        return Auditor(train, test, options, pairs_with_streams)
    if not is_partitioned(train, test):
        return Auditor(train, test, options)
    from geinfer.distributed.audit import pairs_in_parts

    return Auditor(train, test, options, pairs_in_parts, load_test=not is_partitioned(test))
