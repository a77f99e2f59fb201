"""The distribution of per-row losses, for the record."""

import numpy as np

from geinfer.arrays import FloatArray, dot
from geinfer.records.rows import QUANTILE_LEVELS, LossDistribution
from geinfer.stats.designs.base import effective_count
from geinfer.stats.metrics.means import is_binary, worst_share


def loss_distribution(
    losses: FloatArray, weights: FloatArray | None = None, *, is_score: bool = False
) -> LossDistribution:
    """Describe the population that the weighted rows stand for."""
    if weights is None or weights.min() == weights.max():
        losses, weights = np.sort(losses), np.ones(len(losses))
        positions = np.multiply(QUANTILE_LEVELS, len(losses) - 1)
        below, above = (
            losses[np.floor(positions).astype(int)],
            losses[np.ceil(positions).astype(int)],
        )
        quantiles = below + (above - below) * (positions % 1)
    else:
        order = np.lexsort([weights, losses])
        order = order[weights[order] > 0]
        losses, weights = losses[order], weights[order]
        quantiles = np.quantile(losses, QUANTILE_LEVELS, weights=weights, method="inverted_cdf")
    total, rows = float(weights.sum()), effective_count(weights)
    mean = float(np.clip((losses * weights).sum() / total, losses[0], losses[-1]))
    deviations = losses - mean
    variance = dot(deviations * weights, deviations) / total
    known = rows > 1 and np.isfinite(variance)
    return LossDistribution(
        mean=mean,
        sd=float(np.sqrt(variance * rows / (rows - 1))) if known else None,
        quantiles={f"{q:g}": float(x) for q, x in zip(QUANTILE_LEVELS, quantiles, strict=True)},
        worst_1_percent_share=None if is_score else worst_share(losses, weights),
        binary=is_binary(losses),
    )
