"""How much of a label a prediction leaves unexplained, for classes and numbers alike."""

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.leakage.features import Feature

MOST_CLASSES = 20


def holds_classes(label: Feature) -> bool:
    """Whether the values are classes rather than amounts."""
    if label.kind != "number":
        return True
    known = label.values[np.isfinite(label.values)]
    return bool((known == np.round(known)).all()) and len(np.unique(known)) <= MOST_CLASSES


def baseline_errors(truth: FloatArray) -> int:
    """The errors of always predicting the most common class."""
    return len(truth) - int(np.unique(truth, return_counts=True)[1].max(initial=0))


def unexplained(truth: FloatArray, predicted: FloatArray, *, classes: bool) -> float:
    """The loss of `predicted` as a share of the best constant's: errors, or squared errors."""
    if classes:
        loss, baseline = float(np.count_nonzero(truth != predicted)), float(baseline_errors(truth))
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            loss, baseline = float(np.mean((truth - predicted) ** 2)), float(np.var(truth))
    return loss / baseline if 0 < baseline < np.inf and np.isfinite(loss) else np.inf
