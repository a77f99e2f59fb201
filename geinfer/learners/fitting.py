"""Carrying out a plan: every fit and its predictions, in parallel and from the cache."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from joblib import Parallel, effective_n_jobs, parallel_config, wrap_non_picklable_objects
from joblib.parallel import get_active_backend

from geinfer.arrays import AnyArray
from geinfer.data.observations import Need
from geinfer.errors import FitError, InputError
from geinfer.learners.dataset import Dataset, take_rows
from geinfer.learners.learners import Learner
from geinfer.learners.plans import Plan, Split
from geinfer.learners.predicting import observations_of, predict, require_one_kind
from geinfer.learners.results import OutOfFold
from geinfer.options import Options
from geinfer.progress import progress_bar

Folder: TypeAlias = str | os.PathLike[str]


def out_of_fold(
    learner: Learner,
    data: Dataset,
    plan: Plan,
    need: Need,
    options: Options,
    cache: Folder | None = None,
) -> OutOfFold:
    """Fit and predict every split. Raises `FitError` at the first that fails."""
    if need == "values":
        raise InputError(
            "metric='mean' averages values computed elsewhere. Name a metric of predictions, such "
            "as mse, or pass those values to estimate_resampled."
        )
    answers = _answers(learner, data, plan, need, options, cache)
    rows = np.concatenate([split.test for split in plan.splits])
    tested = np.array([len(split.test) for split in plan.splits])
    sizes = tested if plan.part_sizes is None else plan.part_sizes
    fit_of_part = np.searchsorted(np.cumsum(tested), np.cumsum(sizes))
    return OutOfFold(
        data=observations_of(data, rows, np.concatenate(answers), need),
        row=rows,
        sizes=sizes,
        n_train=np.array([split.n_train(data.n) for split in plan.splits])[fit_of_part],
        tags=plan.tags,
        n=data.n,
        n_units=data.n_units,
        n_fits=len(plan.splits),
    )


def _answers(
    learner: Learner, data: Dataset, plan: Plan, need: Need, options: Options, cache: Folder | None
) -> list[AnyArray]:
    splits, total = plan.splits, len(plan.splits)
    # Each fit has its own seed, so that no result depends on which worker gets it.
    seeds = (np.random.SeedSequence([options.seed, 1]).generate_state(total) >> 1).tolist()
    answers: dict[int, AnyArray] = {}
    store = None
    if cache is not None and learner.beyond_cache is None:
        from geinfer.learners.cache import FitCache

        store = FitCache(cache, learner, data, need)
        saved = enumerate(map(store.get, splits, seeds))
        answers = {fit: answer for fit, answer in saved if answer is not None}
    todo = [fit for fit in range(total) if fit not in answers]
    fit_one = partial(_fit_and_predict, learner, data, need, total)
    arguments = [(splits[fit], seeds[fit], fit) for fit in todo]
    with progress_bar("Fitting", total, options.progress) as advance, _workers(options):
        advance(len(answers))
        done = _in_parallel(fit_one, arguments, options.n_jobs) if todo else ()
        for fit, answer in zip(todo, done, strict=True):
            answers[fit] = answer
            if store is not None:
                store.put(splits[fit], seeds[fit], answer)
            advance(1)
    return [answers[fit] for fit in range(total)]


def _in_parallel(function: Any, arguments: Sequence[Any], n_jobs: int | None) -> Iterator[AnyArray]:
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
    learner: Learner, data: Dataset, need: Need, total: int, split: Split, seed: int, fit: int
) -> AnyArray:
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
    require_one_kind(model, need)
    with stage("predicting"):
        return predict(model, unseen, train, data, need)
