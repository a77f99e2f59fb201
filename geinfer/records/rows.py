"""Descriptions of the rows behind an estimate. They hold no raw rows."""

from collections.abc import Mapping
from dataclasses import dataclass

from geinfer.wording import plain_number

QUANTILE_LEVELS = (0, 0.05, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 1)


@dataclass(frozen=True, kw_only=True)
class RowCounts:
    """Where every row went: ``given`` is ``scored + counted_as_worst + dropped``."""

    given: int
    """The rows of the labels frame, or of the only frame."""
    scored: int
    dropped: int = 0
    counted_as_worst: int = 0
    unmatched_predictions: int = 0
    """Predictions left out because no label has their id."""


@dataclass(frozen=True, kw_only=True)
class LossDistribution:
    """The spread of the per-row losses or scores."""

    mean: float
    sd: float | None
    quantiles: Mapping[str, float]
    """Keyed by level, from ``"0"`` (the smallest) through ``"0.5"`` to ``"1"`` (the largest)."""
    worst_1_percent_share: float | None
    """The share of the total loss in the worst 1% of rows; None for scores or negative losses."""
    binary: bool
    """Whether every value is 0 or 1."""

    def in_words(self) -> str:
        """A line for a printed estimate."""
        parts = [] if self.sd is None else [f"sd {plain_number(self.sd)}"]
        named = (("median", "0.5"), ("99th percentile", "0.99"), ("max", "1"))
        parts += [f"{name} {plain_number(self.quantiles[level])}" for name, level in named]
        if self.worst_1_percent_share is not None:
            parts.append(f"{self.worst_1_percent_share:.0%} of the total in the largest 1% of rows")
        return ", ".join(parts)
