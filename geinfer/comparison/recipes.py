"""Comparing recipes that were each trained several times, and scored on the same items."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from geinfer.arrays import IntArray
from geinfer.comparison.differences import Scored, difference_of, settled
from geinfer.comparison.pairs import PairedDifference, PairOptions
from geinfer.comparison.ranks import assemble
from geinfer.data.binding import Bound
from geinfer.data.keys import encode, encode_times
from geinfer.data.observations import Observations
from geinfer.data.roles import GROUP_ROLES, column_names
from geinfer.errors import InputError
from geinfer.estimators.dependence import find_runs, names_runs
from geinfer.estimators.fixed import as_read, estimate_aligned
from geinfer.estimators.risk import bind, estimate_risk, mean_over
from geinfer.options import Options
from geinfer.progress import part_of, progress_bar
from geinfer.records.audit import Audit
from geinfer.records.comparison import Comparison
from geinfer.records.estimate import GEEstimate
from geinfer.records.interval import Interval
from geinfer.stats.designs.crossed import design_of
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.base import Metric


def with_runs(roles: Mapping[str, Any]) -> dict[str, Any]:
    """An id of items and seeds is the crossed groups too, unless the roles say otherwise."""
    key = column_names(roles.get("id"))
    crossed = len(key) == 2 and sum(map(names_runs, key)) == 1 and "group" not in roles
    return {**roles, "group": key} if crossed else dict(roles)


def undeclared_runs(bound: Mapping[str, Bound], options: Options) -> list[Hashable] | None:
    """The columns of items and of runs, where every model has runs that no role declares."""
    found = set()
    for own in bound.values():
        runs = find_runs(own.observations, options)
        if runs is None or own.observations.proxy is not None:
            return None
        found.add((runs.item_column or own.columns.get("group"), runs.column))
    columns = found.pop()
    return None if found or None in columns else list(columns)


@dataclass(frozen=True)
class Recipes:
    """Models that share their items, and each have runs of their own."""

    bound: Mapping[str, Bound]
    runs: str
    """The role of the runs."""
    shared: Mapping[str, Mapping[str, IntArray]]
    """For each other role of the design, each recipe's codes on one scale."""

    @classmethod
    def among(cls, bound: Mapping[str, Bound]) -> "Recipes | None":
        """None unless, of crossed units, the fewest are named as runs or differ between models."""
        models, first = list(bound.values()), next(iter(bound.values()))
        codes = {}
        for role in (*GROUP_ROLES, "time"):
            written = [model.role_values(role) for model in models]
            if all(each is not None for each in written):
                keys = encode_times(*written) if role == "time" else encode(*written, kind="groups")
                codes[role] = dict(zip(bound, keys.codes, strict=True))
            elif any(each is not None for each in written):
                return None
        if len(codes) < 2:
            return None
        levels = {role: [np.unique(each) for each in codes[role].values()] for role in codes}
        differing = {
            role
            for role, (some, *others) in levels.items()
            if not all(np.array_equal(some, other) for other in others)
        }
        groups = [role for role in codes if role != "time"]
        named = [r for r in groups if names_runs(first.joined_roles[r])]
        fewest = min(codes, key=lambda role: max(map(len, levels[role])))
        own = next(iter(named), fewest)
        if own == "time" or differing - {own} or not (named or differing):
            return None
        if first.observations.proxy is not None:
            raise InputError(
                "proxy= can't be combined with runs that are not paired. Leave it out, and pass "
                'missing="drop" to compare the recipes on their labelled rows.'
            )
        return cls(bound, own, {role: each for role, each in codes.items() if role != own})

    def own(self, name: str) -> Observations:
        """A recipe's observations."""
        return self.bound[name].observations

    def difference(
        self, metric: Metric, pair: tuple[str, str], options: Options, *, exact: bool
    ) -> PairedDifference:
        """The rows are stacked, a stratum for each recipe: paired by item, and Welch's by run."""
        data = [self.own(name) for name in pair]
        recipe = np.repeat([0, 1], [each.n for each in data])
        runs = 2 * np.concatenate([getattr(each, self.runs) for each in data]) + recipe
        shared = {
            role: np.concatenate([codes[name] for name in pair])
            for role, codes in self.shared.items()
        }
        time = shared.pop("time", None)
        design = design_of([*shared.values(), runs], time, recipe)
        scored = []
        for number, own in enumerate(data):
            statistic, rows = bind(metric, own, options.average_over), recipe == number
            stacked = mean_over([(statistic, np.flatnonzero(rows))], len(recipe))
            sample = Sample(stacked, design, options.seed)
            scored.append(Scored(sample, None, statistic.link is not None))
        return difference_of(scored[0], scored[1], options, exact=exact)


def compare_recipes(
    metric: Metric,
    recipes: Recipes,
    options: Options,
    pair_options: PairOptions,
    audit: Audit,
    *,
    audited: str,
    exact: bool = False,
    notes: Sequence[str] = (),
) -> Comparison:
    """Every pair, the ranks and the best. `audit` is of the rows of the recipe `audited`."""
    bound = recipes.bound
    metric = settled(metric, {name: rows.observations for name, rows in bound.items()})

    def estimate(name: str, options: Options) -> GEEstimate:
        rows = bound[name]
        if name == audited:
            return estimate_aligned(metric, rows, options, audit)
        return as_read(estimate_risk(metric, rows.observations, options, audit), rows)

    column = bound[audited].joined_roles[recipes.runs]
    runs = ", ".join(
        f"{getattr(recipes.own(name), recipes.runs).max() + 1:,} of {name}" for name in bound
    )
    note = f"Each model's values of {column!r} are its own runs, which were not paired: {runs}."
    pairs, estimates, differences = list(combinations(bound, 2)), {}, {}
    with progress_bar("Comparing", len(bound) + len(pairs) + 1, options.progress) as advance:
        for name in bound:
            estimates[name] = estimate(name, options)
            advance(1)
        for pair in pairs:
            differences[pair] = recipes.difference(metric, pair, options, exact=exact)
            advance(1)

        def interval_at(name: str, level: float) -> Interval | None:
            with part_of(advance, 1):
                return estimate(name, replace(options, confidence_level=level)).interval

        return assemble(
            estimates,
            differences,
            options,
            pair_options,
            candidates=len(bound),
            interval_at=interval_at,
            bias_of=lambda name: None,
            notes=(*notes, note),
        )
