"""Short ways to bind, and to read the result back in the caller's terms."""

import numpy as np
import pytest

from geinfer.data.binding import bind
from geinfer.data.outcomes import ANYTHING, OUTCOMES
from geinfer.errors import InputError

OUTCOME_CALLED = {outcome.name: outcome for outcome in (*OUTCOMES, ANYTHING)}


def aligned(predictions=None, labels=None, need="classes", missing="raise", **roles):
    return bind(predictions, labels, roles, OUTCOME_CALLED[need], missing)


def refusal(*frames, **arguments):
    with pytest.raises(InputError) as caught:
        aligned(*frames, **arguments)
    return caught.value


def pairs(rows):
    """Each row's label and predicted class."""
    seen = rows.observations
    return [
        (seen.classes[t], seen.classes[p]) for t, p in zip(seen.y_true, seen.y_pred, strict=True)
    ]


def true_class_probability(rows):
    seen = rows.observations
    return seen.y_prob[np.arange(seen.n), seen.y_true].tolist()


def notes(rows):
    return " ".join(rows.notes)
