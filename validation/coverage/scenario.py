"""One cell of the study: a way to draw test sets whose true risk is known."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

Rows = dict[str, Any]
"""Keywords for `geinfer.estimate`: y_true, y_pred, group and so on."""
RUNS, BOOTSTRAP_RUNS, PEER_RUNS = 300, 300, 1000
UNBOUNDED_WIDTHS = {50: 3, 200: 2.2, 1000: 1.5}


class WidthLimit(NamedTuple):
    """The most that the median width may be, as a multiple of a yardstick."""

    times: float
    name: str = "`clt`"
    yardstick: Callable[[Rows], float] | None = None
    """Its width on a test set, if it is not the CLT interval's."""


@dataclass(frozen=True)
class Scenario:
    name: str
    metric: Any
    draw: Callable[[np.random.Generator], Rows]
    truth: Callable[[], float]
    target: float | None = None
    """The least coverage that the tests accept. The command prints any cell that is under it."""
    options: Mapping[str, Any] = field(default_factory=dict)
    width_limit: WidthLimit | None = None
    runs: int = RUNS
    may_withhold: bool = False
    """Whether no interval is a right answer. Otherwise it counts as a miss."""
    bootstraps: bool = True
    """Whether the two bootstraps, which take most of the time, are measured as well."""


def width_limit(n: int) -> WidthLimit | None:
    """The limit for a bounded metric on independent rows, which is set at n = 1000."""
    return WidthLimit(1.15) if n == 1000 else None


def unbounded_limit(n: int, limits: Mapping[int, float] = UNBOUNDED_WIDTHS) -> WidthLimit | None:
    """The limit where an interval must allow for a loss larger than any seen."""
    return WidthLimit(limits[n]) if n in limits else None


def resampling(population: Callable[[], Rows], n: int) -> Callable[[np.random.Generator], Rows]:
    """Draws from a finite population, whose own metric is then exactly the truth."""

    def draw(rng: np.random.Generator) -> Rows:
        columns = population()
        rows = rng.integers(len(next(iter(columns.values()))), size=n)
        return {role: column[rows] for role, column in columns.items()}

    return draw
