"""Decision curve analysis (Vickers and Elkin's net benefit)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from geinfer.data.observations import Observations, present
from geinfer.records.results import NetBenefit
from geinfer.summary.analysis.measuring import mean_quantity

_SPANS = (0.02, 0.1, 0.2, 0.4, 1.0)
_CURVE = (0.01, *(step / 20 for step in range(1, 19)))
_TABLE = (0.05, 0.1, 0.2, 0.3, 0.5)


def decision_curve(
    data: Observations, thresholds: Sequence[float], confidence_level: float
) -> tuple[NetBenefit, ...]:
    """The net benefit at the given thresholds, and across the range that the probabilities span."""
    code = present(data.positive)
    chance, positive = present(data.y_prob)[:, code], present(data.y_true) == code
    reach = min(float(np.quantile(chance, 0.99)), 1.0)
    span = next(span for span in _SPANS if reach <= span)
    tabulated = set(thresholds) or {round(span * share, 6) for share in _TABLE}
    curve = []
    for threshold in sorted(tabulated | {round(span * share, 6) for share in _CURVE}):
        harm = threshold / (1 - threshold)
        if_acting = np.where(positive, 1, -harm)
        model = mean_quantity(if_acting * (chance >= threshold), data, (-harm, 1), confidence_level)
        curve.append(
            NetBenefit(
                threshold=threshold,
                model=replace(model, note=None) if model.interval else model,
                act_on_all=float(np.average(if_acting, weights=data.weight)),
                tabulated=threshold in tabulated,
            )
        )
    return tuple(curve)
