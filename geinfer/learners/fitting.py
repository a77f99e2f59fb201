"""Carrying out a plan: every fit and its predictions, in parallel and from the cache."""

import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile

import numpy as np
from joblib import Parallel, effective_n_jobs, parallel_config, wrap_non_picklable_objects
from joblib.parallel import get_active_backend

from geinfer.arrays import AnyArray
from geinfer.data.resampling import LabelledData, take_rows
from geinfer.errors import FitError, InputError
from geinfer.io.writing import atomic_path
from geinfer.learners.inspection import fingerprint
from geinfer.learners.learner import Learner, offers, predict, require_one_kind, with_predictions
from geinfer.learners.plans import Plan, Split
from geinfer.learners.results import OutOfFold
from geinfer.options import Options
from geinfer.progress import progress_bar

Folder: TypeAlias = str | os.PathLike[str]

_CACHE_VERSION = 2


def before_fitting(data: LabelledData, plan: Plan) -> OutOfFold:
    """The results that a plan will give, less their predictions. Groups keep their codes."""
    rows = np.concatenate([split.test for split in plan.splits])
    tested = np.array([len(split.test) for split in plan.splits])
    sizes = tested if plan.part_sizes is None else plan.part_sizes
    fit_of_part = np.searchsorted(np.cumsum(tested), np.cumsum(sizes))
    labels: dict[str, Any] = {
        name: column[rows]
        for name in ("y_true", "given_true", "group", "time")
        if (column := getattr(data.labels, name)) is not None
    }
    return OutOfFold(
        data=replace(data.labels, n=len(rows), **labels),
        row=rows,
        sizes=sizes,
        n_train=np.array([split.n_train(data.n) for split in plan.splits])[fit_of_part],
        tags=plan.tags,
        n=data.n,
        n_units=data.n_units,
        n_fits=len(plan.splits),
    )


def out_of_fold(
    learner: Learner,
    readings: Sequence[LabelledData],
    plan: Plan,
    options: Options,
    cache: Folder | None = None,
) -> list[OutOfFold]:
    """Fit each split once, and predict what each reading of the data needs.

    The readings are the same rows, as read for metrics of different kinds, such as classes and
    probabilities. Raises `FitError` at the first split that fails.
    """
    if any(not data.outcome.labelled for data in readings):
        raise InputError(
            "metric='mean' averages values computed elsewhere. Name a metric of predictions, such "
            "as mse, or pass those values to estimate_resampled."
        )
    if any(not np.array_equal(data.positions, readings[0].positions) for data in readings):
        raise InputError(
            "The metrics disagree on which rows have a label, so they can't share fits. Remove "
            "the unlabelled rows first."
        )
    answers, results = _answers(learner, readings, plan, options, cache), []
    for data, own in zip(readings, zip(*answers, strict=True), strict=True):
        blank = before_fitting(data, plan)
        if all(map(len, own)):
            blank = replace(blank, data=with_predictions(data, blank.data, np.concatenate(own)))
        results.append(blank)
    return results


def _answers(
    learner: Learner,
    readings: Sequence[LabelledData],
    plan: Plan,
    options: Options,
    cache: Folder | None,
) -> list[list[AnyArray]]:
    splits, total = plan.splits, len(plan.splits)
    # Each fit has its own seed, so that no result depends on which worker gets it.
    seeds = (np.random.SeedSequence([options.seed, 1]).generate_state(total) >> 1).tolist()
    answers: dict[int, list[AnyArray]] = {}
    caches = []
    if cache is not None and learner.beyond_cache is None:
        caches = [_FitCache(cache, learner, data) for data in readings]
        for fit, key in enumerate(zip(splits, seeds, strict=True)):
            saved = [
                found
                for each, data in zip(caches, readings, strict=True)
                if (found := each.get(*key)) is not None
                and (len(found) or data.outcome in learner.optional)
            ]
            if len(saved) == len(caches):
                answers[fit] = saved
    todo = [fit for fit in range(total) if fit not in answers]
    fit_one = partial(_fit_and_predict, learner, readings, total)
    arguments = [(splits[fit], seeds[fit], fit) for fit in todo]
    with progress_bar("Fitting", len(todo), options.progress) as advance, _workers(options):
        done = _in_parallel(fit_one, arguments, options.n_jobs) if todo else ()
        for fit, answer in zip(todo, done, strict=True):
            answers[fit] = answer
            for each, own in zip(caches, answer, strict=False):
                each.put(splits[fit], seeds[fit], own)
            advance(1)
    return [answers[fit] for fit in range(total)]


def _in_parallel(function: Any, arguments: Sequence[Any], n_jobs: int | None) -> Iterator[Any]:
    """Each result as soon as joblib's backend can hand it over."""
    if getattr(get_active_backend()[0], "supports_return_generator", False):
        tasks: Iterator[Any] = ((function, each, {}) for each in arguments)
        yield from Parallel(n_jobs=n_jobs, return_as="generator")(tasks)
        return
    # The multiprocessing backend can neither stream its results nor pickle a lambda.
    function, size = wrap_non_picklable_objects(function, False), 4 * effective_n_jobs(n_jobs)
    with Parallel(n_jobs=n_jobs) as run:
        for start in range(0, len(arguments), size):
            yield from run((function, each, {}) for each in arguments[start : start + size])


def _workers(options: Options) -> AbstractContextManager[Any]:
    """The cluster of an active Dask client, unless one job was asked for."""
    if options.n_jobs != 1 and "distributed" in sys.modules:
        with suppress(ValueError):  # No client.
            sys.modules["distributed"].default_client()
            cluster: AbstractContextManager[Any] = parallel_config(backend="dask", n_jobs=-1)
            return cluster
    return nullcontext()


def _fit_and_predict(
    learner: Learner,
    readings: Sequence[LabelledData],
    total: int,
    split: Split,
    seed: int,
    fit: int,
) -> list[AnyArray]:
    data = readings[0]
    train, group = split.training_rows(data.n), data.labels.group

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        try:
            with learner.configured():
                yield
        except Exception as error:
            raise FitError(
                f"The learner failed while {name} on split {fit + 1} of {total} ({len(train):,} "
                f"training rows, {len(split.test):,} test rows). {type(error).__name__}: {error}"
            ) from error

    with stage("training"):
        seen, unseen = take_rows(data.X, train), take_rows(data.X, split.test)
        if learner.pairwise:
            seen, unseen = (getattr(part, "iloc", part)[:, train] for part in (seen, unseen))
        groups = None if group is None else group[train]
        model = learner.fitted(seen, take_rows(data.y, train), groups, seed)
    for each in readings:
        require_one_kind(model, each.outcome)
    with stage("predicting"):
        return [
            np.empty(0)
            if each.outcome in learner.optional and not offers(model, unseen, each)
            else predict(model, unseen, train, each)
            for each in readings
        ]


class _FitCache:
    """A folder for one learner on one data set, with a file for each split. Nothing is pickled."""

    def __init__(self, root: Folder, learner: Learner, data: LabelledData) -> None:
        if not isinstance(root, str | os.PathLike):
            raise InputError(f"cache must be the path of a folder; got {root!r}.")
        versions = (_CACHE_VERSION, sys.version_info[:2])
        try:
            rows = (data.X, data.y, vars(data.labels), data.outcome.name)
            key = fingerprint(versions, learner.template, learner.settings, *rows)
        except Exception as error:
            raise InputError(
                "cache= must be able to tell when the data changes, and X holds something that "
                f"can't be read ({type(error).__name__}: {error}). Leave out cache=."
            ) from error
        self._folder = Path(root).expanduser() / key
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Can't use {root} as the cache: {error.strerror}.") from error

    def get(self, split: Split, seed: int) -> AnyArray | None:
        """The saved predictions, or None if they are absent or damaged."""
        try:
            with self._file(split, seed).open("rb") as file:
                answer: AnyArray = np.load(file, allow_pickle=False)["predictions"]
        except (OSError, ValueError, EOFError, LookupError, BadZipFile):
            return None
        return answer

    def put(self, split: Split, seed: int, answer: AnyArray) -> None:
        """Save the predictions, in an archive because that has a checksum."""
        with atomic_path(self._file(split, seed)) as path, path.open("wb") as file:
            np.savez(file, predictions=answer)

    def _file(self, split: Split, seed: int) -> Path:
        digest = hashlib.sha256(f"{seed} {len(split.test)} {split.train is None}".encode())
        for rows in split:
            digest.update(b"" if rows is None else rows.astype("<i8").tobytes())
        return self._folder / f"{digest.hexdigest()[:32]}.npz"
