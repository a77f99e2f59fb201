"""Models by tasks: each task's own estimates, and their macro average."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.comparison.differences import settled, with_found_dependence
from geinfer.data.binding import Bound
from geinfer.data.keys import encode
from geinfer.data.layouts.suites import TaskScore
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import NUMBERS, VALUES
from geinfer.data.roles import given_roles, is_name
from geinfer.data.vectors import listed
from geinfer.errors import InputError, NotEstimableError
from geinfer.estimators.risk import bind, estimate_risks, mean_over, of_a_fixed_model
from geinfer.notes import Note
from geinfer.options import Average, AverageOver, Options
from geinfer.progress import part_of, progress_bar
from geinfer.records.audit import Audit
from geinfer.records.comparison import Comparison
from geinfer.records.estimate import GEEstimate
from geinfer.stats.designs.crossed import lies_within
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.statistic import Statistic
from geinfer.wording import counted

# Tasks whose sizes are this many times apart are taken to be in different units.
_ANOTHER_SCALE = 10


def roles_by(roles: Mapping[str, Any], by: object) -> dict[str, Any]:
    """The roles, with the tasks as strata: they are fixed, and each was sampled separately."""
    for name in {"strata", "prevalence", "proxy"} & given_roles(roles).keys():
        raise InputError(
            f"by= can't go with {name}=. Compare on one task at a time, with where= (--where)."
        )
    return {**roles, "strata": by}


@dataclass(frozen=True)
class _MacroAverage(Metric):
    """The mean over some tasks of another metric. The other tasks' rows have no weight."""

    inner: Metric
    tasks: tuple[int, ...]
    within: AverageOver

    def __post_init__(self) -> None:
        for name in ("name", "need", "higher_is_better", "bounds", "average", "opaque"):
            object.__setattr__(self, name, getattr(self.inner, name))

    @property
    def label(self) -> str:
        return self.inner.label

    def averaging(self, data: Observations) -> Average | None:
        return self.inner.averaging(data)

    def notes(self, data: Observations, point: float) -> Iterator[Note]:
        return self.inner.notes(data.take(np.isin(present(data.task), self.tasks)), point)

    def row_losses(self, data: Observations) -> FloatArray | None:
        losses = self.inner.row_losses(data)
        return None if losses is None else losses * np.isin(present(data.task), self.tasks)

    def _can_count_worst(self, data: Observations) -> bool:
        return True  # Each task's own metric decides.

    def _statistic(self, data: Observations) -> Statistic:
        parts = [np.flatnonzero(data.task == task) for task in self.tasks]
        if not all(map(len, parts)):
            raise NotEstimableError("One of the tasks has no rows here, so there is no average.")
        bound = [(bind(self.inner, data.take(rows), self.within), rows) for rows in parts]
        return mean_over(bound, data.n)


@dataclass(frozen=True)
class Tasks:
    """The tasks of a comparison, by their codes."""

    by: str
    names: Sequence[str]
    bound: Mapping[str, Bound]
    """Each model's rows, with their tasks."""
    scores: Mapping[str, TaskScore]
    """What a tool's logs say of each task's score."""

    @classmethod
    def of(
        cls,
        bound: Mapping[str, Bound],
        by: object,
        scores: Mapping[str, TaskScore],
        *,
        directed: bool,
    ) -> Self:
        """From models bound with `roles_by`. `directed` says that the caller gave a direction."""
        keys = encode(*(each.role_values("strata") for each in bound.values()), kind="groups")
        data = [each.observations for each in bound.values()]
        # One question in several languages ties its tasks together, which strata would deny.
        tied = any(not lies_within(g, present(own.strata)) for own in data for g in own.groups)
        tasked = {
            name: replace(
                each, observations=replace(own, task=codes, strata=None if tied else own.strata)
            )
            for (name, each), own, codes in zip(bound.items(), data, keys.codes, strict=True)
        }
        label = str(by) if is_name(by) else "task"
        if directed:
            scores = {task: score._replace(directed=True) for task, score in scores.items()}
        return cls(label, list(map(str, keys.values)), tasked, scores)

    def compared(
        self,
        metric: Metric,
        data: Mapping[str, Observations],
        options: Options,
        compare: Callable[[Metric, Options], Comparison],
    ) -> Comparison:
        """The comparison of the macro averages, with each task's estimates."""
        within = "rows" if options.average_over == "strata" else options.average_over
        options = replace(options, average_over=within)
        parts = self._parts(data)
        averaged, notes = self._averaged(metric, parts, within)
        chosen = {m: own.take(np.isin(present(own.task), averaged)) for m, own in data.items()}
        macro = _MacroAverage(settled(metric, chosen), tuple(averaged), within)
        quick = replace(options, n_resamples=options.n_resamples * metric.opaque)
        # Only a user's function is resampled in each task, which then takes a third as long again.
        steps = 3 if metric.opaque else 10
        with progress_bar("Comparing", (steps + 1) * len(parts), options.progress) as advance:
            with part_of(advance, steps * len(parts)):
                result = compare(macro, replace(options, average_over="rows"))
            tasks = {}
            for task, own in parts.items():
                with part_of(advance, 1):
                    found = self._estimates(task, metric, own, quick, result.independence)
                tasks[self.names[task]] = found
        estimand = (
            f"{of_a_fixed_model(metric, result.metric)}, macro-averaged over "
            f"{counted(len(averaged), 'task')}"
        )
        return replace(
            result,
            estimates={
                model: replace(each, estimand=estimand, average_over="strata")
                for model, each in result.estimates.items()
            },
            by=self.by,
            tasks=tasks,
            averaged=tuple(self.names[task] for task in averaged),
            notes=(*notes, *result.notes),
        )

    def _estimates(
        self,
        task: int,
        metric: Metric,
        data: Mapping[str, Observations],
        options: Options,
        audit: Audit,
    ) -> dict[str, GEEstimate]:
        """Each model on one task, under any dependence that its rows show."""
        name, metric = self.names[task], settled(metric, data)
        label = self.scores[name].metric if name in self.scores else metric.label
        higher = metric.higher_is_better if self._is_directed(task) else None
        jobs = [
            (metric, with_found_dependence(metric, {model: own}, model, options)[model])
            for model, own in data.items()
        ]
        return {
            model: replace(each, metric=label, higher_is_better=higher)
            for model, each in zip(data, estimate_risks(jobs, options, audit), strict=True)
        }

    def _parts(self, data: Mapping[str, Observations]) -> dict[int, dict[str, Observations]]:
        parts: dict[int, dict[str, Observations]] = {}
        for model, own in data.items():
            for task in np.unique(present(own.task)).tolist():
                parts.setdefault(task, {})[model] = replace(own.take(own.task == task), strata=None)
        if lacking := [self.names[task] for task, own in parts.items() if len(own) < len(data)]:
            raise InputError(f"Not every model was scored on {listed(lacking)}. Supply those rows.")
        return parts

    def _is_directed(self, task: int) -> bool:
        score = self.scores.get(self.names[task])
        return score is None or score.directed

    def _averaged(
        self, metric: Metric, parts: Mapping[int, Mapping[str, Observations]], within: AverageOver
    ) -> tuple[list[int], list[str]]:
        """The most tasks that share a direction and a scale, and notes on the others."""
        sizes = {task: _size(metric, self.names[task], own, within) for task, own in parts.items()}
        tasks, notes = [task for task in parts if self._is_directed(task)] or list(parts), []
        if len(tasks) < len(parts):
            notes.append(
                f"Not in the average: {self._listed(parts.keys() - tasks)}, whose logs don't say "
                "that higher is better. If it is, give higher_is_better=True (--higher-is-better)."
            )
        if metric.need not in (VALUES, NUMBERS) or np.isfinite(metric.bounds[1]):
            return tasks, notes

        def alike(least: float, size: float) -> bool:
            if metric.need == VALUES and least <= 1:
                return size <= 1
            return least <= size < _ANOTHER_SCALE * least or size == least

        scales = [[t for t in tasks if alike(sizes[low], sizes[t])] for low in tasks]
        most = min(scales, key=lambda own: (-len(own), min(sizes[task] for task in own)))
        if len(most) < len(tasks):
            remedy = "give their common range as bounds= (--bounds)"
            if metric.need != VALUES:
                remedy = 'give strata= and average_over="strata" in place of by='
            notes.append(
                f"Not in the average: {self._listed(set(tasks) - set(most))}, whose scale differs "
                f"from that of {self._listed(most)}. Put every task on one scale. If they already "
                f"are, {remedy}."
            )
        return most, notes

    def _listed(self, tasks: Collection[int]) -> str:
        return listed([self.names[task] for task in sorted(tasks)])


def _size(
    metric: Metric, task: str, data: Mapping[str, Observations], within: AverageOver
) -> float:
    """A task's largest score, or else its models' largest loss. It must define the metric."""
    sizes = []
    for model, own in data.items():
        try:
            point = bind(metric, own, within).value()
        except (InputError, NotEstimableError) as error:
            raise type(error)(f"For {model!r} on {task!r}: {error}") from error
        sizes.append(float(np.abs(point if own.value is None else own.value).max()))
    return max(sizes)
