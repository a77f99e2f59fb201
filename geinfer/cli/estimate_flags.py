"""The flags of every command that estimates, given to a command by one decorator.

@estimates
def command(..., *, keywords: dict[str, Any]) -> None:
    geinfer.estimate(..., **keywords)
"""

from collections.abc import Callable
from typing import Any

from geinfer.cli import flags
from geinfer.cli.shared_flags import with_flags

_FLAGS = {
    "id": flags.Id,
    "y_true": flags.YTrue,
    "y_pred": flags.YPred,
    "y_prob": flags.YProb,
    "y_score": flags.YScores,
    "value": flags.Value,
    "positive": flags.Positive,
    "where": flags.Where,
    "group": flags.Group,
    "time": flags.Time,
    "strata": flags.Strata,
    "weight": flags.Weight,
    "average": flags.Average,
    "average_over": flags.AverageOver,
    "bounds": flags.Bounds,
    "higher_is_better": flags.HigherIsBetter,
    "missing": flags.Missing,
    "confidence_level": flags.ConfidenceLevel,
    "interval_method": flags.IntervalMethod,
    "bootstrap_method": flags.BootstrapMethod,
    "n_resamples": flags.NResamples,
    "seed": flags.Seed,
    "n_jobs": flags.NJobs,
    "progress": flags.Progress,
}
_PARSERS: dict[str, Callable[[list[str]], object]] = {
    "y_prob": flags.probability_columns,
    "y_score": flags.probability_columns,
    "where": flags.conditions,
}


def estimates(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's `keywords` parameter with these flags, and pass it those given."""
    return with_flags(command, "keywords", _FLAGS, _parsed)


def _parsed(given: dict[str, Any]) -> dict[str, Any]:
    return given | {name: parse(given[name]) for name, parse in _PARSERS.items() if name in given}
