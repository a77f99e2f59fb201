"""The plots of a summary, drawn from its saved parts so that a loaded record has them all."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from geinfer.records.descriptions import Risks
from geinfer.records.estimate import GEEstimate, LeakEffect, LossDistribution
from geinfer.records.render.axes import ALERT, GRID, INK, MUTED, axes_or_new, forest, literal
from geinfer.records.results import (
    Calibration,
    CurvePoint,
    CutOff,
    Histogram,
    NetBenefit,
    Quantity,
    Results,
    Slice,
)
from geinfer.wording import counted, plain_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_SLICES_DRAWN = 25
_BAND = 0.18
_FEWEST_THRESHOLDS = 6
_UNIT = (-0.02, 1.02)


def on_one_scale(estimates: Mapping[str, GEEstimate]) -> Mapping[str, GEEstimate]:
    """The estimates that can share an axis: shares and correlations, or errors in one unit."""
    unitless = {k: e for k, e in estimates.items() if e.bounds[0] >= -1 and e.bounds[1] <= 2}
    in_units = {k: e for k, e in estimates.items() if k in ("mae", "rmse")}
    return unitless or in_units or dict([next(iter(estimates.items()))])


def draw_estimates(
    estimates: Mapping[str, GEEstimate], baselines: Mapping[str, float], ax: "Axes | None"
) -> "Axes":
    """Estimates on one axis, with a grey mark at each constant prediction's figure."""
    shown = estimates.values()
    ax = forest(ax, list(estimates), [e.point for e in shown], [e.interval for e in shown])
    if marks := [(baselines[name], row) for row, name in enumerate(estimates) if name in baselines]:
        values, rows = zip(*marks, strict=True)
        ax.plot(values, rows, "x", color=MUTED, label="no skill", zorder=1.5)
        left, right = ax.get_xlim()
        margin = 0.04 * (max(right, *values) - min(left, *values))
        ax.set_xlim(min(left, min(values) - margin), max(right, max(values) + margin))
    return ax


def draw_methods(estimate: GEEstimate, ax: "Axes | None") -> "Axes":
    """One estimate's recommended interval beside its others."""
    named = zip(("recommended", "CLT", "bootstrap"), estimate._intervals(), strict=True)
    given = {name: interval for name, interval in named if interval or name == "recommended"}
    points, colors = [estimate.point] * len(given), [INK, MUTED, MUTED]
    return forest(
        ax, list(given), points, list(given.values()), xlabel=estimate.metric, colors=colors
    )


def draw_slices(
    slices: Sequence[Slice], metric: str, overall: GEEstimate, ax: "Axes | None"
) -> "Axes":
    """Slices against the estimate on all rows; of too many, those with the worst points."""
    sign = -1 if overall.higher_is_better is False else 1

    def merit(part: Slice) -> float:
        point = part.estimates[metric].point
        return math.inf if point is None else sign * point

    if len(slices) > MOST_SLICES_DRAWN:
        slices = sorted(slices, key=merit)[:MOST_SLICES_DRAWN]
    several = len({part.by for part in slices}) > 1
    labels = [f"{part.by}: {part.value}" if several else part.value for part in slices]
    found = [part.estimates[metric] for part in slices]
    points, intervals = [each.point for each in found], [each.interval for each in found]
    return forest(ax, labels, points, intervals, xlabel=metric, reference=overall.point)


def draw_leak_effect(effect: LeakEffect, overall: GEEstimate | None, ax: "Axes | None") -> "Axes":
    """The estimate on all rows, on the flagged ones and on the rest."""
    named = (
        ("all", overall, MUTED),
        ("flagged", effect.flagged, ALERT),
        ("unflagged", effect.unflagged, INK),
    )
    parts = [(name, part, color) for name, part, color in named if part is not None]
    return forest(
        ax,
        [f"{name}, {counted(part.n, 'row')}" for name, part, _ in parts],
        [part.point for _, part, _ in parts],
        [part.interval for _, part, _ in parts],
        xlabel=parts[0][1].metric if parts else "",
        colors=[color for _, _, color in parts],
    )


def draw_calibration(calibration: Calibration, ax: "Axes | None") -> "Axes":
    """Observed rates against predicted probabilities, over the range that the data reaches."""
    ax = _gridded(ax)
    ax.plot([0, 1], [0, 1], color=MUTED, linestyle="--", linewidth=1, label="perfect")
    if calibration.curve:
        _line_with_band(ax, [(each.at, each.estimate) for each in calibration.curve], "smoothed")
    for each in calibration.bins:
        if interval := each.estimate.interval:
            ax.plot([each.at] * 2, [interval.low, interval.high], color="black", linewidth=0.8)
    at, rates = zip(*[(each.at, each.estimate.point) for each in calibration.bins], strict=True)
    ax.plot(at, rates, "o", color="black", markersize=4, label="binned")
    drawn = (*calibration.bins, *calibration.curve)
    highs = [each.estimate.interval.high for each in drawn if each.estimate.interval]
    top = min(1.0, 1.1 * max([*highs, *rates, *(each.at for each in drawn)])) or 1.0
    limits = (-0.02 * top, 1.02 * top)
    ax.set(xlim=limits, ylim=limits, xlabel="predicted probability", ylabel="observed rate")
    ax.legend(frameon=False, loc="best")
    return ax


def operating_point(summary: Results) -> tuple[float, float] | None:
    """The false and true positive rates at a cut-off that was chosen, from the confusion table."""
    table, positive = (
        summary.confusion,
        next((e.positive for e in summary.estimates.values() if e.positive), None),
    )
    if not (table and summary.cut_off and summary.cut_off.chosen and positive in table.classes):
        return None
    code, cells = table.classes.index(positive), table.shares or table.counts
    false, true = (row[code] / sum(row) for row in (cells[1 - code], cells[code]))
    return false, true


def draw_roc(
    curve: Sequence[CurvePoint], point: tuple[float, float] | None, ax: "Axes | None"
) -> "Axes":
    """Sensitivity against the false positive rate, with any chosen cut-off marked."""
    ax = _gridded(ax)
    _line_with_band(ax, [(each.at, each.estimate) for each in curve], "model")
    ax.plot([0, curve[0].at], [0, curve[0].estimate.point or 0], color=INK, linewidth=1.6)
    ax.plot([0, 1], [0, 1], color=MUTED, linestyle="--", linewidth=1)
    if point is not None:
        ax.plot(*point, "o", color=ALERT)
    ax.set(xlim=_UNIT, ylim=_UNIT, xlabel="1 - specificity", ylabel="sensitivity")
    return ax


def draw_precision_recall(curve: Sequence[CurvePoint], ax: "Axes | None") -> "Axes":
    """Precision against recall. At the last cut-off every row is positive, as for a guess."""
    ax = _gridded(ax)
    _line_with_band(ax, [(each.at, each.estimate) for each in curve], "model")
    if (guess := curve[-1].estimate.point) is not None:
        ax.axhline(guess, color=MUTED, linestyle="--", linewidth=1)
    ax.set(xlim=_UNIT, ylim=_UNIT, xlabel="recall (sensitivity)", ylabel="precision (PPV)")
    return ax


def draw_risks(risks: Mapping[str, Risks], cut_off: CutOff | None, ax: "Axes | None") -> "Axes":
    """Each outcome's probabilities as shares of its own rows, so that a rare one shows."""
    from matplotlib import ticker

    ax = _gridded(ax)
    for (name, found), color in zip(risks.items(), (INK, ALERT), strict=False):
        label = f"{literal(name, 32)} ({counted(found.n, 'row')})"
        ax.stairs(found.shares, found.edges, fill=True, color=color, alpha=_BAND)
        ax.stairs(found.shares, found.edges, color=color, linewidth=1.4, label=label)
    if cut_off is not None and cut_off.chosen and 0 <= cut_off.value <= 1:
        ax.axvline(cut_off.value, color="black", linestyle="--", linewidth=1, label="cut-off")
    ax.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    ax.set(xlabel="predicted probability", ylabel="share of the outcome's rows")
    ax.legend(edgecolor="none", framealpha=0.9, loc="best")
    return ax


def draw_advantage(curve: Sequence[NetBenefit], ax: "Axes | None") -> "Axes":
    """The model's net benefit less that of the better of acting on every row and on none."""
    ax, curve = _gridded(ax), _near_the_table(curve)
    _line_with_band(ax, [(e.threshold, e.advantage) for e in curve if e.advantage], "model")
    ax.axhline(0, color="black", linewidth=1)
    ax.set(xlabel="threshold probability", ylabel="net benefit added")
    return ax


def draw_net_benefit(curve: Sequence[NetBenefit], ax: "Axes | None") -> "Axes":
    """The decision curve: the model against acting on every row and on none."""
    ax, curve = _gridded(ax), _near_the_table(curve)
    _line_with_band(ax, [(each.threshold, each.model) for each in curve], "model")
    thresholds, on_all = [each.threshold for each in curve], [each.act_on_all for each in curve]
    ax.plot(thresholds, on_all, color=MUTED, linestyle="--", linewidth=1, label="act on all")
    ax.axhline(0, color="black", linewidth=1, label="act on none")
    highs = [each.model.interval.high for each in curve if each.model.interval]
    top = max([*highs, *on_all, 0.001])
    ax.set(ylim=(-0.25 * top, 1.1 * top), xlabel="threshold probability", ylabel="net benefit")
    ax.legend(frameon=False, loc="best")
    return ax


def _near_the_table(curve: Sequence[NetBenefit]) -> Sequence[NetBenefit]:
    """Thresholds far above those asked for would squeeze them against the axis."""
    reach = 2 * max((each.threshold for each in curve if each.tabulated), default=1)
    return curve[: max(sum(each.threshold <= reach for each in curve), _FEWEST_THRESHOLDS)]


def draw_histogram(histogram: Histogram, ax: "Axes | None") -> "Axes":
    """Per-row values, with their mean and one standard deviation to each side."""
    ax = _gridded(ax)
    ax.stairs(histogram.counts, histogram.edges, fill=True, color=INK, alpha=0.8, zorder=2)
    mean, sd, edges = histogram.mean, histogram.sd, histogram.edges
    ax.axvline(mean, color=ALERT, linewidth=1.2, label=f"mean {plain_number(mean)}", zorder=3)
    if sd:
        left, right = max(mean - sd, edges[0]), min(mean + sd, max(edges[-1], mean))
        ax.axvspan(
            left, right, color=ALERT, alpha=0.09, lw=0, label=f"\u00b1 sd {plain_number(sd)}"
        )
    label = f"{histogram.metric} of one row"
    if histogram.n_beyond:
        label += f" ({histogram.n_beyond:,} more above {plain_number(edges[-1])})"
    ax.set(xlabel=literal(label), ylabel="rows")
    ax.locator_params(axis="x", nbins=6)
    ax.legend(frameon=False)
    return ax


def draw_quantiles(losses: LossDistribution, ax: "Axes | None") -> "Axes":
    """The few quantiles of the per-row values that an estimate keeps."""
    ax = _gridded(ax)
    levels = [float(level) for level in losses.quantiles]
    ax.plot(levels, list(losses.quantiles.values()), "o-", color=INK)
    ax.axhline(losses.mean, color=ALERT, linewidth=1.2, label=f"mean {plain_number(losses.mean)}")
    ax.set(xlabel="share of rows at or below", ylabel="value of one row")
    ax.legend(frameon=False)
    return ax


def draw_convergence(path: Sequence[CurvePoint], metric: str, ax: "Axes | None") -> "Axes":
    """The estimate and its interval as the test set grows."""
    from matplotlib import ticker

    ax = _gridded(ax)
    _line_with_band(ax, [(each.at, each.estimate) for each in path], "estimate")
    if (final := path[-1].estimate.point) is not None:
        ax.axhline(final, color=MUTED, linestyle="--", linewidth=1)
    ax.set(xscale="log", xlabel="test rows", ylabel=literal(metric))
    steps = (1.0,) if path[-1].at > 100 * path[0].at else (1.0, 2.0, 5.0)
    ax.xaxis.set_major_locator(ticker.LogLocator(subs=steps))
    ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    ax.xaxis.set_minor_formatter(ticker.NullFormatter())
    return ax


def _gridded(ax: "Axes | None") -> "Axes":
    ax = axes_or_new(ax)
    ax.grid(color=GRID)
    ax.set_axisbelow(True)
    return ax


def _line_with_band(ax: "Axes", curve: Sequence[tuple[float, Quantity]], label: str) -> None:
    at = [position for position, _ in curve]
    points = [math.nan if found.point is None else found.point for _, found in curve]
    low = [found.interval.low if found.interval else math.nan for _, found in curve]
    high = [found.interval.high if found.interval else math.nan for _, found in curve]
    ax.fill_between(at, low, high, color=INK, alpha=_BAND, linewidth=0)
    ax.plot(at, points, color=INK, linewidth=1.6, label=label, marker="o" if len(at) == 1 else "")
