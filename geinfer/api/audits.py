"""`audit` looks for leakage between two sets, and `split` divides data so that there is none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import pandas as pd

from geinfer.api.aliases import Checks, Embeddings, PerClass, Training
from geinfer.api.routing import is_partitioned
from geinfer.data.frames import Column, Columns, Data, reading_notes
from geinfer.data.roles import GROUP_ROLES, is_names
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
    """Look for leakage between the test set and the data that a model was built on.

    Args:
        train: A frame or path, or a mapping of names to them, such as
            ``{"train": ..., "tuning": ...}``. A folder or glob may hold images, or shards of
            text, JSON Lines or Parquet, which are streamed.
        test: A frame, a path, or a folder or glob of images.
        id, y_true, group, time: A column that every set has, or arrays as ``(train, test)``.
            Columns called ``id`` and ``y_true`` are found without being named.
        y_pred, y_prob, y_logit, y_score: The test rows' predictions, as a column or an array.
        checks: The names of the checks to run; all by default. Leaving out one that could find
            a leak makes the audit inconclusive at best.
        features: The columns to compare; by default every shared column that has no role.
        ignore: Columns to leave out of the features.
        text: The columns that hold prose; by default, long and varied strings, and
            nested cells that hold them. Each is compared with all of the other set's.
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
        InputError: If the sets have nothing to compare, or a named column is absent.

    Examples:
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
    several = isinstance(group, list | tuple) and is_names(group)
    if several and len(arguments["group"]) > len(GROUP_ROLES):
        raise InputError(
            f"group lists more than {len(GROUP_ROLES)} columns. Leave out any that lies within "
            "another."
        )
    groups = dict(zip(GROUP_ROLES, arguments["group"], strict=False)) if several else {}
    roles = SetRoles(
        given={"id": id, "y_true": y_true, **given(("group", "time"), arguments), **groups},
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
    """Divide a data set into training and test rows, keeping true copies on one side.

    Rows that match only by chance, as in discrete data, are divided like any others. Call it
    again on the training part for a tuning set.

    Args:
        data: A frame, a path, or a folder or glob of images.
        test_size: The test set's share of the rows, or their number. Groups, copies and equal
            times stay whole, so the size is as near as they allow.
        group: Rows of one group stay together.
        strata: Each stratum, such as a class, is divided in proportion.
        time: The latest rows are the test set. A later row whose group or copy is in the
            training period is left out, with a warning.
        embargo: Leave out the training rows within this gap of the first test time.
        id: In a random split, rows with one id stay together. Found if it is called ``id``.
        y_true: The label, which is no part of what makes a copy.
        features, ignore, text: The columns that make a copy, as in `audit`.
        seed: The same seed gives the same split.

    Returns:
        ``(train, test)`` as pandas frames, with the rows' order, index and values unchanged.

    Raises:
        InputError: If a group, stratum or time is missing, or one side would be empty.

    Examples:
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


def auditor_for(train: Training | None, test: Data | None, options: AuditOptions) -> Auditor:
    """The audit of these sets, which streams or partitions those that call for it."""
    if train is None:
        return Auditor(train, test, options)
    from geinfer.leakage.datasets import named_training
    from geinfer.leakage.streamed import pairs_with_streams, streams

    if streamed := streams(train):
        others = [data for name, data in named_training(train).items() if name not in streamed]
        if is_partitioned(*others, test):
            raise unsupported("Shards of training text can't be part of an audit")
        return Auditor(train, test, options, pairs_with_streams)
    if not is_partitioned(train, test):
        return Auditor(train, test, options)
    from geinfer.distributed.audit import pairs_in_parts

    return Auditor(train, test, options, pairs_in_parts, load_test=not is_partitioned(test))
