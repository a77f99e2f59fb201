"""Comparing fixed models, and planning a test set."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from geinfer.api.aliases import Checks, Embeddings, PerClass, Training, Where
from geinfer.api.audits import auditor_for
from geinfer.api.estimates import roles_among
from geinfer.api.routing import training_in_memory
from geinfer.comparison.fixed import compare_models
from geinfer.comparison.models import Models, find_models
from geinfer.comparison.pairs import PairOptions
from geinfer.comparison.questions import paired_rows
from geinfer.comparison.recipes import Recipes, compare_recipes, undeclared_runs, with_runs
from geinfer.comparison.tasks import Tasks, roles_by
from geinfer.data.frames import Column, Columns, Data, as_frame, read_paths
from geinfer.data.layouts.inspect_ai import require_same_samples
from geinfer.data.layouts.suites import task_scores
from geinfer.errors import InputError
from geinfer.io.options import with_verbatim
from geinfer.leakage.options import AuditOptions, Embargo, Names
from geinfer.options import (
    Adjustment,
    Alternative,
    Average,
    AverageOver,
    BootstrapMethod,
    Bounds,
    Missing,
    OnLeak,
    Options,
    check_count,
    check_number,
    check_share,
    checks_keywords,
    deal,
    given,
)
from geinfer.planning.assumptions import from_numbers, from_pilot, usable_pilot, with_groups
from geinfer.planning.sample_size import USUAL_POWER, Planner, for_pairs, plan_threshold, plan_width
from geinfer.records.comparison import Comparison, Pair
from geinfer.records.estimate import GEEstimate
from geinfer.records.sample_size import SampleSize
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.registry import METRIC_OPTION_NAMES, MetricLike, resolve_metric
from geinfer.stats.metrics.survival import under_censoring


@checks_keywords
def compare(
    models: Models,
    labels: Data | None = None,
    *,
    metric: MetricLike,
    columns: Sequence[Hashable] | None = None,
    model: Hashable | None = None,
    by: Column | None = None,
    adjust: Adjustment = "holm",
    margin: float | None = None,
    exact: bool = False,
    train: Training | None = None,
    test: Data | None = None,
    id: Columns | None = None,
    y_true: Column | None = None,
    y_pred: Column | None = None,
    y_prob: PerClass | None = None,
    y_logit: PerClass | None = None,
    y_score: PerClass | None = None,
    value: Column | None = None,
    proxy: Column | None = None,
    follow_up: Column | None = None,
    weight: Column | None = None,
    group: Columns | None = None,
    strata: Column | None = None,
    time: Column | None = None,
    positive: Hashable | None = None,
    threshold: float | None = None,
    prevalence: float | None = None,
    horizon: float | None = None,
    where: Where | None = None,
    average: Average | None = None,
    bounds: Bounds | None = None,
    higher_is_better: bool | None = None,
    average_over: AverageOver = "rows",
    independent: bool = False,
    confidence_level: float = 0.95,
    alternative: Alternative = "two-sided",
    interval_method: str = "auto",
    bootstrap_method: BootstrapMethod = "bca",
    n_resamples: int = 2000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    missing: Missing = "raise",
    on_leak: OnLeak = "warn",
    checks: Checks | None = None,
    accept: Checks | None = None,
    features: Names | None = None,
    ignore: Names | None = None,
    text: Names | None = None,
    embeddings: Embeddings | None = None,
    min_cosine: float | None = None,
    embargo: Embargo | None = None,
) -> Comparison:
    """Compare trained models on the same test rows.

    The result has each model's estimate, a paired test of each difference, the ranks that each
    model could truly have, and an estimate for the best that allows for its having been chosen.
    The columns and settings apply to every model.

    Args:
        models: The models' predictions. Give a mapping from each model's name to a table, a path,
            an array or a column of `labels`; a list of tables or paths; one table that holds every
            model; or a folder of logs from Inspect or lm-evaluation-harness.
        labels: The table of true labels. It isn't needed if the predictions hold the labels, or
            are ready scores for ``metric="mean"``.
        metric: What to measure, as in `geinfer.estimate`.
        columns: In one table with a column for each model, the models' columns. By default they
            are all that have no other use. Ids and text are passed over with a note, and a column
            that may not be a model is an error.
        model: In one table with a row for each model and `id`, the column of the models' names.
        by: The column that names each row's task, for a table of models by tasks. The estimates,
            pairs and ranks are then of the average over the tasks, and one model is enough.
        adjust: How adjusted p-values allow for the number of pairs: ``"holm"``, ``"bonferroni"``,
            ``"fdr_bh"``, ``"fdr_by"`` or ``"none"``.
        margin: The largest difference that doesn't matter to you. Each pair then says whether its
            models are `equivalent`, and whether the first is `non_inferior`.
        exact: True tests 0/1 values with McNemar's exact test, in place of Tango's score test.
        higher_is_better: Whether ready scores, or the values of your own function, are better
            when higher. Without it they can be compared but not ranked.
        missing: What to do with a row that some model lacks. ``"raise"`` refuses the data,
            ``"drop"`` leaves the row out for every model, and ``"worst"`` gives that model the
            worst value.
        train, test, on_leak: The data to search for leakage, and what a leak does, as in
            `geinfer.estimate`.
        id, y_true, y_pred, y_prob, y_logit, y_score, value, proxy, follow_up: The columns, as in
            `geinfer.estimate`.
        weight, group, strata, time, independent: How the rows were sampled, as in
            `geinfer.estimate`.
        positive, threshold, prevalence, horizon, where, average, bounds, average_over: How the
            rows are scored, as in `geinfer.estimate`.
        confidence_level, alternative, interval_method, bootstrap_method, n_resamples: Which
            intervals are given, as in `geinfer.estimate`.
        seed, n_jobs, progress: How the work is done, as in `geinfer.estimate`.
        checks, accept, features, ignore, text, embeddings, min_cosine, embargo: Settings for the
            search for leakage, as in `geinfer.audit`.

    Returns:
        The comparison. Its ``pair(a, b)`` is the difference between two models.

    Raises:
        InputError: The data or an option can't be used, or the models' rows differ.
        NotEstimableError: The metric is undefined or infinite for a model.
        LeakageError: A leak was found and ``on_leak="raise"``.

    Examples:
        The new model's error is 25 points lower, which is more than chance explains:

        >>> import geinfer as gi
        >>> models = {"old": [0, 1, 0, 0] * 25, "new": [0, 1, 1, 0] * 25}
        >>> result = gi.compare(models, y_true=[0, 1, 1, 0] * 25, metric="error")
        >>> pair = result.pair("new", "old")
        >>> pair.point, pair.significant
        (-0.25, True)
    """
    arguments = dict(locals())
    measure = resolve_metric(metric, **given(METRIC_OPTION_NAMES, arguments))
    options, pair_options = deal(Options, arguments), deal(PairOptions, arguments)
    if exact and interval_method != "auto":
        raise InputError("exact=True and interval_method= each choose the test; give only one.")
    roles = roles_among(arguments)
    measure = under_censoring(measure, roles)
    if not (independent or measure.need.sampled):
        roles = with_runs(roles)
    if by is not None:
        roles = roles_by(roles, by)
    reading = measure.need.read_options(roles)
    if reading and isinstance(models, Mapping):  # Its values may name columns of the labels.
        reading = with_verbatim(reading, [m for m in models.values() if isinstance(m, str)])
    if isinstance(labels, str | os.PathLike):
        labels = as_frame(read_paths(labels, reading), "labels")
    if reading:
        models = _read_models(models, labels, with_verbatim(reading, columns))
    found = find_models(
        models, labels, roles, measure.need, columns=columns, model=model, by_task=by is not None
    )
    training = training_in_memory(train)
    sources = found.sources.items()
    require_same_samples({k: data for k, (data, _) in sources if isinstance(data, pd.DataFrame)})
    bound = found.bind(labels, measure.need, missing)
    notes = list(found.notes)
    if units := undeclared_runs(bound, options):
        crossed = {name: (data, {**own, "group": units}) for name, (data, own) in sources}
        found = replace(found, sources=crossed)
        bound = found.bind(labels, measure.need, missing)
        notes.append(
            f"Column {units[1]!r} was taken to count training runs. If it counts samples of one "
            f"fixed model, give group={units[0]!r} and independent=True."
        )
    bound = {name: own.trained_on(training) for name, own in bound.items()}
    implied = [own.implied for own in bound.values()]
    shared = {key: it for key, it in implied[0].items() if all(i.get(key) == it for i in implied)}
    measure = measure.with_defaults(**shared | given(shared, arguments))
    tasks = None
    if by is not None:
        logged = task_scores(data for _, (data, _) in sources) if value is None else {}
        tasks = Tasks.of(bound, by, logged, directed=higher_is_better is not None)
        bound = dict(tasks.bound)
    rows = Recipes.among(bound) or paired_rows(
        bound, missing, one_frame=found.one_frame, independent=independent
    )
    # The models share their test rows, so the one with the most rows and columns is audited.
    audited = max(bound, key=lambda name: (bound[name].observations.n, found.width(name)))
    auditor = auditor_for(train, test, deal(AuditOptions, arguments))
    audit = auditor.audit(bound[audited], found.roles_of(audited), options)

    def compared(metric: Metric, options: Options) -> Comparison:
        common: dict[str, Any] = {"audited": audited, "exact": exact, "notes": notes}
        if isinstance(rows, Recipes):
            return compare_recipes(metric, rows, options, pair_options, audit, **common)
        return compare_models(metric, rows, options, pair_options, audit, **common)

    if tasks is None:
        return compared(measure, options)
    return tasks.compared(measure, {name: rows.own(name) for name in bound}, options, compared)


def _read_models(models: Any, labels: Data | None, options: Mapping[str, Any]) -> Any:
    """The models, with their files read. A name may be that of a column of the labels."""
    if isinstance(models, Mapping):
        names = getattr(labels, "columns", ())
        return {
            name: data if isinstance(data, str) and data in names else read_paths(data, options)
            for name, data in models.items()
        }
    if isinstance(models, list | tuple):
        return [read_paths(data, options) for data in models]
    return read_paths(models, options)


@checks_keywords
def sample_size(
    *,
    width: float | None = None,
    half_width: float | None = None,
    below: float | None = None,
    above: float | None = None,
    difference: float | None = None,
    n: int | None = None,
    rate: float | None = None,
    errors: int | None = None,
    mean: float | None = None,
    sd: float | None = None,
    disagreement: float | None = None,
    pilot: GEEstimate | Pair | Comparison | None = None,
    group_size: float | None = None,
    icc: float | None = None,
    design_effect: float | None = None,
    power: float | None = None,
    confidence_level: float = 0.95,
    alternative: Alternative | None = None,
) -> SampleSize:
    """Work out how many test rows you need.

    Give one goal: `width`, `half_width`, `below`, `above`, `difference` or `n`. Then say what to
    assume about the rows, either with numbers such as `rate` and `sd` or with a `pilot`.

    Args:
        width: Plan for a two-sided interval that is this wide from end to end.
        half_width: Plan for one that reaches this far on each side.
        below: Plan to show that the metric is below this value, by a one-sided bound.
        above: Plan to show that it is above this value.
        difference: Plan to detect this difference between two models on the same rows.
        n: Find the smallest difference that this many rows can detect. The answer is the plan's
            `difference`.
        rate: The error rate, accuracy or other share that you expect.
        errors: With `below` or `above`, how many wrong rows the plan must tolerate. It takes the
            place of `power`.
        mean: The mean loss that you expect.
        sd: The standard deviation of one row's loss. For a difference, it is that of one row's
            difference between the two models.
        disagreement: For a difference of rates, the share of rows that just one of the two models
            gets right.
        pilot: An earlier result from which to take these assumptions. It is an estimate or, for a
            difference, a comparison's pair. Its groups, time order and weights carry over.
        group_size: The number of rows in a group, if rows come in groups.
        icc: The correlation between the losses of two rows in one group.
        design_effect: In place of `icc`, how many rows are worth one independent row.
        power: The chance of showing the limit or detecting the difference; by default, 0.8.
        confidence_level: The level of the interval or bound that you will report.
        alternative: ``"less"`` or ``"greater"`` plans a one-sided test of a difference. With
            `below` or `above`, ``"two-sided"`` plans for the end of a two-sided interval to clear
            the limit.

    Returns:
        The plan. Its `n` is the number of rows.

    Raises:
        InputError: There is not exactly one goal, an assumption is missing, or no number of rows
            can reach the goal.

    Examples:
        To show an error rate below 1% takes 299 rows, if none of them is wrong:

        >>> import geinfer as gi
        >>> gi.sample_size(below=0.01).n
        299
    """
    goals = {"width": width, "half_width": half_width, "below": below, "above": above}
    goal, target = _the_goal(goals | {"difference": difference, "n": n})
    if power is not None and goal in ("width", "half_width"):
        raise InputError("A plan for a width is for the expected width, so leave out power=.")
    if power is not None and errors is not None:
        raise InputError("errors= and power= each decide the errors to allow; give only one.")
    power = USUAL_POWER if power is None else power
    check_share("power", power)
    options = Options(confidence_level=confidence_level, alternative=alternative or "two-sided")
    if pilot is None:
        assumed = from_numbers(rate, mean, sd, disagreement)
    elif any(given is not None for given in (rate, mean, sd, disagreement)):
        raise InputError("Give a pilot, or rate=, mean=, sd= or disagreement=, but not both.")
    else:
        assumed = from_pilot(usable_pilot(pilot, paired=goal in ("difference", "n")))
    assumed = with_groups(assumed, design_effect, group_size, icc)
    if errors is not None and (goal not in ("below", "above") or assumed.sd is not None):
        raise InputError("errors= goes with below= or above=, for a rate.")

    if goal in ("below", "above"):
        return plan_threshold(assumed, goal, target, power, errors, options, alternative)
    if goal in ("width", "half_width"):
        return plan_width(assumed, target * (2 if goal == "half_width" else 1), options)
    planner = Planner(for_pairs(assumed), options)
    if n is not None:
        check_count("n", n, 1)
        return planner.smallest_difference(int(n), power)
    check_number("difference", abs(target), above=0)
    return planner.for_difference(abs(target), power)


def _the_goal(goals: dict[str, float | None]) -> tuple[str, float]:
    given = {name: value for name, value in goals.items() if value is not None}
    if len(given) != 1:
        raise InputError(
            "Give one goal: width= or half_width= for an interval, below= or above= for a bound, "
            "difference= between two models, or n= for the smallest difference it can detect."
            + (f" Got {' and '.join(given)}." if given else "")
        )
    goal, target = given.popitem()
    check_number(goal, target)
    return goal, float(target)
