"""The plots of a report, one at a time.

Each function draws on `ax`, or on a new figure, and returns the matplotlib Axes. They work on
loaded records too, and raise `InputError` if the record lacks what they show.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from geinfer.arrays import FloatArray
from geinfer.errors import InputError
from geinfer.options import check_choice
from geinfer.records import figures
from geinfer.records.estimate import GEEstimate, LeakEffect
from geinfer.records.render.axes import with_fonts
from geinfer.records.report.words import reported
from geinfer.records.summary import RiskSummary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = [
    "calibration",
    "convergence",
    "intervals",
    "leak_effect",
    "loss_distribution",
    "net_benefit",
    "precision_recall",
    "risks",
    "roc",
    "slices",
]

_Part = TypeVar("_Part")
_NO_CURVE = (
    "It needs scores or probabilities, and either two classes or positive=. It is not drawn for "
    "censored outcomes."
)


def intervals(
    record: RiskSummary | GEEstimate | Mapping[str, GEEstimate], ax: "Axes | None" = None
) -> "Axes":
    """Points with their intervals.

    For a summary, the metrics that share a scale, beside a constant prediction's. For an estimate,
    its recommended, CLT and bootstrap intervals. For a mapping, each estimate under its name.

    Args:
        record: A summary, an estimate, or a mapping of names to estimates.
        ax: The matplotlib Axes to draw on; by default those of a new figure.

    Returns:
        The Axes that were drawn on.

    Examples:
        >>> import geinfer as gi
        >>> from matplotlib.figure import Figure
        >>> result = gi.estimate(value=range(30), metric="mean")
        >>> gi.plots.intervals(result, Figure().subplots()).get_xlabel()
        'mean'
    """
    if isinstance(record, GEEstimate):
        return with_fonts(figures.draw_methods(record, ax))
    if isinstance(record, Mapping):
        return with_fonts(figures.draw_estimates(record, {}, ax))
    return with_fonts(
        figures.draw_estimates(
            figures.on_one_scale(reported(_summary(record))), record.baselines, ax
        )
    )


def loss_distribution(
    record: RiskSummary | GEEstimate | ArrayLike, ax: "Axes | None" = None
) -> "Axes":
    """A histogram of per-row losses with their mean and sd, from a summary or the losses.

    An estimate keeps only a few quantiles, so those are drawn.

    Args:
        record: A summary, an estimate, or a loss for each row.
        ax: The matplotlib Axes to draw on; by default those of a new figure.

    Returns:
        The Axes that were drawn on.

    Examples:
        >>> import geinfer as gi
        >>> from matplotlib.figure import Figure
        >>> gi.plots.loss_distribution(range(30), Figure().subplots()).get_xlabel()
        'loss of one row'
    """
    lacking = "None of its metrics has a value for each row."
    if isinstance(record, RiskSummary):
        return with_fonts(figures.draw_histogram(_held(record.losses, lacking), ax))
    if isinstance(record, GEEstimate):
        return with_fonts(figures.draw_quantiles(_held(record.losses, lacking), ax))
    from geinfer.summary.analysis import histogram_of

    return with_fonts(figures.draw_histogram(histogram_of("loss", _losses(record)), ax))


def convergence(record: RiskSummary | ArrayLike, ax: "Axes | None" = None) -> "Axes":
    """The estimate and its interval as the test set grows, from a summary or per-row losses.

    Args:
        record: A summary, or a loss for each row.
        ax: The matplotlib Axes to draw on; by default those of a new figure.

    Returns:
        The Axes that were drawn on.

    Examples:
        >>> import geinfer as gi
        >>> from matplotlib.figure import Figure
        >>> gi.plots.convergence(range(30), Figure().subplots()).get_ylabel()
        'mean loss'
    """
    label = None
    if not isinstance(record, RiskSummary):
        from geinfer.api.summaries import summarize

        record, label = summarize(value=_losses(record), metric="mean"), "mean loss"
    path = _held(record.convergence, "It has under 20 rows, groups or times.")
    return with_fonts(figures.draw_convergence(path, label or record._headline.metric, ax))


def calibration(summary: RiskSummary, ax: "Axes | None" = None) -> "Axes":
    """Observed rates against predicted probabilities: bins, and a smooth curve with its band.

    Args:
        summary: The result of `geinfer.summarize`, for predicted probabilities.
        ax: The matplotlib Axes to draw on; by default those of a new figure.

    Returns:
        The Axes that were drawn on.

    Examples:
        >>> import geinfer as gi
        >>> from matplotlib.figure import Figure
        >>> summary = gi.summarize(y_true=[0, 0, 1, 1] * 9, y_prob=[0.2, 0.6, 0.4, 0.8] * 9)
        >>> gi.plots.calibration(summary, Figure().subplots()).get_ylabel()
        'observed rate'
    """
    found = _held(_summary(summary).calibration, "Calibration needs probabilities (y_prob).")
    return with_fonts(figures.draw_calibration(found, ax))


def roc(summary: RiskSummary, ax: "Axes | None" = None) -> "Axes":
    """The ROC curve with its pointwise band, and a dot at any chosen cut-off.

    Args:
        summary: The result of `geinfer.summarize`, for scores or probabilities.
        ax: The matplotlib Axes to draw on; by default those of a new figure.

    Returns:
        The Axes that were drawn on.

    Examples:
        >>> import geinfer as gi
        >>> from matplotlib.figure import Figure
        >>> summary = gi.summarize(y_true=[0, 0, 1, 1] * 9, y_prob=[0.2, 0.6, 0.4, 0.8] * 9)
        >>> gi.plots.roc(summary, Figure().subplots()).get_ylabel()
        'sensitivity'
    """
    curve = _held(_summary(summary).roc, _NO_CURVE)
    return with_fonts(figures.draw_roc(curve, figures.operating_point(summary), ax))


def precision_recall(summary: RiskSummary, ax: "Axes | None" = None) -> "Axes":
    """Precision at each cut-off against its recall, with a pointwise band.

    Args:
        summary: The result of `geinfer.summarize`, for scores or probabilities.
        ax: The matplotlib Axes to draw on; by default those of a new figure.

    Returns:
        The Axes that were drawn on.

    Examples:
        >>> import geinfer as gi
        >>> from matplotlib.figure import Figure
        >>> summary = gi.summarize(y_true=[0, 0, 1, 1] * 9, y_prob=[0.2, 0.6, 0.4, 0.8] * 9)
        >>> gi.plots.precision_recall(summary, Figure().subplots()).get_ylabel()
        'precision (PPV)'
    """
    curve = _held(_summary(summary).precision_recall, _NO_CURVE)
    return with_fonts(figures.draw_precision_recall(curve, ax))


def risks(summary: RiskSummary, ax: "Axes | None" = None) -> "Axes":
    """The predicted probabilities of the rows with each outcome.

    Args:
        summary: The result of `geinfer.summarize`, for predicted probabilities.
        ax: The matplotlib Axes to draw on; by default those of a new figure.

    Returns:
        The Axes that were drawn on.

    Examples:
        >>> import geinfer as gi
        >>> from matplotlib.figure import Figure
        >>> summary = gi.summarize(y_true=[0, 0, 1, 1] * 9, y_prob=[0.2, 0.6, 0.4, 0.8] * 9)
        >>> gi.plots.risks(summary, Figure().subplots()).get_xlabel()
        'predicted probability'
    """
    lacking = "It needs probabilities (y_prob), and is not drawn for censored outcomes."
    found = _held(_summary(summary).risks, lacking)
    return with_fonts(figures.draw_risks(found, summary.cut_off, ax))


def net_benefit(summary: RiskSummary, ax: "Axes | None" = None) -> "Axes":
    """The decision curve, against acting on every row and on none.

    Args:
        summary: The result of `geinfer.summarize`, for predicted probabilities.
        ax: The matplotlib Axes to draw on; by default those of a new figure.

    Returns:
        The Axes that were drawn on.

    Examples:
        >>> import geinfer as gi
        >>> from matplotlib.figure import Figure
        >>> summary = gi.summarize(y_true=[0, 0, 1, 1] * 9, y_prob=[0.2, 0.6, 0.4, 0.8] * 9)
        >>> gi.plots.net_benefit(summary, Figure().subplots()).get_xlabel()
        'threshold probability'
    """
    lacking = "Net benefit needs probabilities (y_prob) and a positive class."
    return with_fonts(figures.draw_net_benefit(_held(_summary(summary).net_benefit, lacking), ax))


def slices(summary: RiskSummary, ax: "Axes | None" = None, *, metric: str | None = None) -> "Axes":
    """One metric on each slice, with its interval. Of more than 25 slices, the worst 25.

    Args:
        summary: The result of `geinfer.summarize` with `by`.
        ax: The matplotlib Axes to draw on; by default those of a new figure.
        metric: One of the metrics that the summary reports by slice; by default its first.

    Returns:
        The Axes that were drawn on.

    Examples:
        >>> import geinfer as gi
        >>> from matplotlib.figure import Figure
        >>> summary = gi.summarize(value=range(30), by=["east", "west"] * 15)
        >>> gi.plots.slices(summary, Figure().subplots()).get_xlabel()
        'mean'
    """
    parts = _held(_summary(summary).slices, "It has no slices; give summarize by=.")
    metric = metric or next(iter(parts[0].estimates))
    check_choice("sliced metric", metric, parts[0].estimates)
    return with_fonts(figures.draw_slices(parts, metric, summary.estimates[metric], ax))


def leak_effect(record: RiskSummary | GEEstimate | LeakEffect, ax: "Axes | None" = None) -> "Axes":
    """The estimate on all rows, on those that the audit flagged, and on the rest.

    Args:
        record: A summary or an estimate whose audit flagged rows, or its `leak_effect`.
        ax: The matplotlib Axes to draw on; by default those of a new figure.

    Returns:
        The Axes that were drawn on.

    Examples:
        >>> import geinfer as gi
        >>> from matplotlib.figure import Figure
        >>> test = {"id": range(40), "value": [0, 1] * 20}
        >>> import warnings
        >>> with warnings.catch_warnings(action="ignore", category=gi.LeakageWarning):
        ...     result = gi.estimate(test, metric="mean", train={"id": [0, 2, 4, 99]})
        >>> gi.plots.leak_effect(result, Figure().subplots()).get_xlabel()
        'mean'
    """
    if isinstance(record, LeakEffect):
        return with_fonts(figures.draw_leak_effect(record, None, ax))
    estimate = record if isinstance(record, GEEstimate) else _summary(record)._headline
    effect = _held(estimate.leak_effect, "No row was flagged as leaked.")
    return with_fonts(figures.draw_leak_effect(effect, estimate, ax))


def _summary(record: object) -> RiskSummary:
    if not isinstance(record, RiskSummary):
        got = type(record).__name__
        own = " Use its own plot()." if hasattr(record, "plot") else ""
        raise InputError(f"This plot needs the result of geinfer.summarize; got {got}.{own}")
    return record


def _held(part: _Part | None, reason: str) -> _Part:
    if not part:
        raise InputError(f"The record has nothing for this plot. {reason}")
    return part


def _losses(values: object) -> FloatArray:
    try:
        losses = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        losses = np.empty(0)
    if losses.ndim != 1 or not losses.size or not np.isfinite(losses).all():
        raise InputError(
            "This plot needs the result of geinfer.summarize, or a finite loss for each row."
        )
    return losses
