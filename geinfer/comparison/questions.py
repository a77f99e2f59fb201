"""Pairing models by question, where each has samples of its own."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from geinfer.arrays import AnyArray, IntArray
from geinfer.comparison.rows import Matched, SameRows, agreed_design, kept_rows, same_rows
from geinfer.data.binding import Bound
from geinfer.data.frames import header_key
from geinfer.data.keys import encode, is_constant_within, joint_key
from geinfer.data.layouts.samples import names_samples, question_codes
from geinfer.data.roles import DESIGN_ROLES
from geinfer.data.vectors import listed
from geinfer.errors import InputError
from geinfer.estimators.dependence import find_runs
from geinfer.options import Missing, Options
from geinfer.stats.metrics.base import weights_of


def paired_rows(
    models: Mapping[str, Bound], missing: Missing, *, one_frame: bool, independent: bool = False
) -> SameRows:
    """Pair the models by question if they have different samples of each, and else by row."""
    if missing == "raise":
        _require_every_task(models)
    pooled = all(bound.observations.question is not None for bound in models.values())
    if pooled or not (one_frame or _have_same_ids(models)):
        questions = {n: q for n, bound in models.items() if (q := _questions(bound)) is not None}
        if len(questions) == len(models):
            _refuse_runs(models, Options(independent=independent))
            return _by_question(models, questions, missing, pooled=pooled)
    return same_rows(models, missing, one_frame=one_frame)


def _require_every_task(models: Mapping[str, Bound]) -> None:
    """A whole task that a model lacks is better named than listed row by row."""
    if any(bound.observations.task is None for bound in models.values()):
        return
    tasks = encode(*(bound.role_values("strata") for bound in models.values()), kind="groups")
    for name, codes in zip(models, tasks.codes, strict=True):
        if (lacking := np.bincount(codes, minlength=len(tasks.values)) == 0).any():
            raise InputError(
                f"{name!r} was not scored on {listed(tasks.values[lacking])}. Supply those scores, "
                "or leave those tasks out for every model."
            )


def _refuse_runs(models: Mapping[str, Bound], options: Options) -> None:
    """Pairing by question pools the samples, and so loses how training runs differ."""
    for name, bound in models.items():
        if runs := find_runs(bound.observations, options):
            raise InputError(
                f"{name!r} has several runs in column {runs.column!r}, and the models' runs don't "
                "match. If they are training runs, each model needs two or more: use compare with "
                f"group=[item, {runs.column!r}] (--group twice). If they are samples of one fixed "
                "model, give group=item and independent=True."
            )


def _have_same_ids(models: Mapping[str, Bound]) -> bool:
    """Without ids, whether the models have equally many rows."""
    if len({bound.observations.n for bound in models.values()}) > 1:
        return False
    if not all(isinstance(bound.joined_roles.get("id"), tuple) for bound in models.values()):
        return True
    ids = encode(*(bound.role_values("id") for bound in models.values()), ordered=False)
    return len(ids.values) == len(ids.codes[0])


def _questions(bound: Bound) -> AnyArray | None:
    """Each row's question, if the rows of a question differ only in what the model answered."""
    data = bound.observations
    names = _declared_questions(bound) if data.question is None else data.question
    if names is None or data.proxy is not None:
        return None
    codes = question_codes(names, data.task)
    described = (getattr(data, role) for role in ("y_true", "follow_up", *DESIGN_ROLES))
    if not all(each is None or is_constant_within(codes, each) for each in described):
        return None
    return (
        names if data.task is None else joint_key([np.asarray(bound.role_values("strata")), names])
    )


def _declared_questions(bound: Bound) -> AnyArray | None:
    """The first column of an id whose second counts samples; with no id, groups of samples."""
    roles = bound.joined_roles
    if (key := roles.get("id")) is None:
        others = bound.observations.others
        counted = others is not None and any(map(names_samples, others.readers))
        group = bound.role_values("group")
        return group.to_numpy() if counted and group is not None else None
    parts = [part for part in key if part != roles.get("strata")] if isinstance(key, tuple) else []
    if len(parts) != 2:
        return None
    names = bound.column(parts[0]).to_numpy()
    grouped = header_key(parts[0]) == header_key(roles.get("group"))
    if names_samples(parts[1]) or (grouped and _counts_up(bound, names, parts[1])):
        return names
    return None


def _counts_up(bound: Bound, names: AnyArray, label: str) -> bool:
    """Whether a column numbers each question's rows from 0 or 1, with no row lost."""
    numbers = bound.column(label)
    if numbers.dtype.kind not in "iu" or (start := numbers.min()) not in (0, 1):
        return False
    within = numbers.groupby(question_codes(names, bound.observations.task))
    return bool((within.max() - start + 1 == within.size()).all())


def _by_question(
    models: Mapping[str, Bound],
    questions: Mapping[str, AnyArray],
    missing: Missing,
    *,
    pooled: bool,
) -> SameRows:
    """Each question gets as many rows as any model has samples. Spare rows have no weight.

    `pooled` says that the metric itself counts each question equally.
    """
    keys = encode(*questions.values(), kind="groups")
    counts, samples = {}, {}
    for (name, bound), codes in zip(models.items(), keys.codes, strict=True):
        counts[name] = np.bincount(codes, minlength=len(keys.values))
        # Sorting by value leaves the order of the rows no bearing on the result.
        values = bound.observations.value
        samples[name] = np.lexsort([codes] if values is None else [values, codes])

    def rows_of(name: str, question: IntArray, turn: IntArray | int) -> IntArray:
        own, order = counts[name], samples[name]
        places = np.minimum((np.cumsum(own) - own)[question] + turn, len(order) - 1)
        return np.where(turn < own[question], order[places], -1)

    every = np.arange(len(keys.values))
    firsts = {name: rows_of(name, every, 0) for name in models}
    matched = Matched(firsts, keys.values, "called", keys.notes, unit="question")
    kept, notes = kept_rows(matched, missing)
    slots = np.max(list(counts.values()), axis=0)[kept]
    unit = np.repeat(np.arange(len(slots)), slots)
    question, turn = every[kept][unit], np.arange(len(unit)) - (np.cumsum(slots) - slots)[unit]
    design = {role: each[unit] for role, each in agreed_design(models, matched, kept).items()}
    design = {"group": unit} | design | ({"question": unit} if pooled else {})

    data, source_rows, row_counts = {}, {}, {}
    for name, bound in models.items():
        rows, absent = rows_of(name, question, turn), counts[name][question] == 0
        own = replace(bound.observations.take(np.maximum(rows, 0)), **design)
        used = (rows >= 0) | absent
        weight = weights_of(own) * used / (1 if pooled else np.bincount(unit, used)[unit])
        unscored = absent | (used & (own.unscored is not None and own.unscored))
        data[name] = replace(own, weight=weight, unscored=unscored if unscored.any() else None)
        source_rows[name] = rows
        given, worst = bound.rows.given + int(absent.sum()), int(unscored.sum())
        row_counts[name] = replace(
            bound.rows,
            given=given,
            scored=int(used.sum()) - worst,
            dropped=given - int(used.sum()),
            counted_as_worst=worst,
        )
    note = f"The models were paired by question, and each of {len(slots):,} counts equally."
    notes = notes if pooled else (*notes, note)
    return SameRows(models, data, source_rows, row_counts, notes)
