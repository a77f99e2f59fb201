"""How a comparison is shown: as a document, and as a forest plot."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

from geinfer.records.audit import verdict_line
from geinfer.records.interval import bracketed, rounder_for
from geinfer.records.pair import Pair, p_text
from geinfer.records.render.axes import (
    ALERT,
    INK,
    MUTED,
    forest,
    forest_height,
    literal,
    shortened,
    with_fonts,
)
from geinfer.records.render.document import (
    Block,
    Bullets,
    Document,
    Figure,
    Heading,
    Paragraph,
    Table,
)
from geinfer.wording import counted, percent, plain_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from geinfer.records.comparison import Comparison

ASK_DIRECTION = (
    "Ranks and the best model need a direction. Are higher values better? Pass "
    "higher_is_better=True or False (--higher-is-better or --lower-is-better)."
)

_MODELS_SHOWN = 20
_MODELS_WITH_EVERY_PAIR_SHOWN = 5
_NOTES_SHOWN = 8
_NAMES_IN_A_NOTE = 3
_ADJUSTMENTS = {
    "holm": "Holm's method",
    "bonferroni": "Bonferroni's method",
    "fdr_bh": "Benjamini and Hochberg's false discovery rate",
    "fdr_by": "Benjamini and Yekutieli's false discovery rate",
}


def standings(comparison: "Comparison") -> list[str]:
    """The models from best to worst; as given, where there is no direction."""
    estimates, higher = comparison.estimates, comparison.higher_is_better
    if higher is None:
        return list(estimates)
    return sorted(estimates, key=lambda name: estimates[name].point, reverse=higher)


def document_of(comparison: "Comparison") -> Document:
    """The leading models, the pairs that matter most, the best model and the notes."""
    order = standings(comparison)
    shown, like = order[:_MODELS_SHOWN], comparison.estimates[order[0]]
    blocks: list[Block] = [verdict_line(comparison.independence), _models_table(comparison, shown)]
    if len(order) > len(shown):
        blocks.append(Paragraph(f"And {len(order) - len(shown):,} more: see to_frame() or a .csv."))
    plot = partial(draw, comparison, shown=shown)
    caption = f"Each one's {comparison.metric}. Overlap here doesn't mean that two can't differ."
    blocks.append(Figure(partial(plot, against=None), caption, forest_height(len(shown))))

    every = len(order) <= _MODELS_WITH_EVERY_PAIR_SHOWN
    names = combinations(comparison.estimates, 2) if every else ((n, order[0]) for n in shown[1:])
    pairs = [comparison.pair(a, b) for a, b in names]
    blocks += [
        Heading("Paired differences" if every else f"Paired differences from {order[0]}"),
        _pairs_table(pairs, adjusted=len(order) > 2 and comparison.adjust != "none"),
        Paragraph(pairs[0]._in_words() if len(order) == 2 else _family_in_words(comparison)),
        Figure(
            partial(plot, against=order[0]),
            f"Paired differences from {order[0]}.",
            forest_height(len(shown) - 1),
        ),
    ]
    if comparison.ranking is not None:
        best = comparison.best._document()
        blocks += [Heading(best.title), *best.blocks]
    if notes := _notes(comparison, pairs):
        blocks += [Heading("Notes"), Bullets(notes)]
    noun = "model" if like.n_train is None else "learner"
    title = f"{comparison.metric} of {counted(len(order), noun)} on {like._data_in_words()}"
    return Document(title, blocks)


def _heading(pair: Pair) -> str:
    side = {"two-sided": "interval", "less": "upper bound", "greater": "lower bound"}
    return f"{percent(pair.confidence_level)} {side[pair.alternative]}"


def _finest(writers: Sequence[Callable[[float], str]]) -> Callable[[float], str]:
    """Of the rows' own formatters the middle one, so that a column has one number of decimals."""
    return sorted(writers, key=lambda write: len(write(1 / 3)))[len(writers) // 2]


def _models_table(comparison: "Comparison", names: list[str]) -> Table:
    estimates = [comparison.estimates[name] for name in names]
    write = _finest([rounder_for(each.point, each.interval, digits=3) for each in estimates])
    headers = ["", comparison.metric, _heading(comparison.pairs[0])]
    rows = [
        [name, write(each.point), bracketed(each.interval, write)]
        for name, each in zip(names, estimates, strict=True)
    ]
    if comparison.ranking is not None:
        headers.append("plausible ranks")
        for row in rows:
            low, high = comparison.ranks[row[0]]
            row.append(str(low) if low == high else f"{low} to {high}")
    return Table(headers, rows, numeric=(1,))


def _pairs_table(pairs: list[Pair], *, adjusted: bool) -> Table:
    write = _finest([rounder_for(pair.point, pair.interval, digits=3) for pair in pairs])
    margin = pairs[0].margin
    headers = ["", "difference", _heading(pairs[0]), "p", *["adjusted p"] * adjusted]
    rows = []
    for pair in pairs:
        row = [f"{pair.a} - {pair.b}", write(pair.point), bracketed(pair.interval, write)]
        row += [p_text(pair.p_value), *[p_text(pair.p_adjusted)] * adjusted]
        rows.append(row if margin is None else [*row, pair._margin_in_words()])
    numeric = (1, *range(3, len(headers)))
    if margin is not None:
        headers.append(f"margin of {plain_number(margin)}")
    return Table(headers, rows, numeric=numeric)


def _family_in_words(comparison: "Comparison") -> str:
    pairs = comparison.pairs
    found = f"{sum(pair.significant for pair in pairs):,} of {counted(len(pairs), 'pair')} differ"
    if comparison.adjust == "none":
        return f"{found}, with no allowance for their number."
    return f"{found}, by {_ADJUSTMENTS[comparison.adjust]}. Each interval is for its pair alone."


def _notes(comparison: "Comparison", pairs: list[Pair]) -> list[str]:
    """The comparison's own notes, then its parts', each once with the parts that it is about."""
    own = [*comparison.notes, *[ASK_DIRECTION] * (comparison.ranking is None)]
    of_models = {name: each.notes for name, each in comparison.estimates.items()}
    of_pairs = {f"{pair.a} - {pair.b}": pair.notes for pair in pairs}
    others = [*_gathered(of_pairs, own), *_gathered(of_models, own)]
    if len(others) > _NOTES_SHOWN:
        others[_NOTES_SHOWN:] = [f"{len(others) - _NOTES_SHOWN:,} more are in the parts' notes."]
    return [*own, *others]


def _gathered(notes: dict[str, tuple[str, ...]], known: list[str]) -> Iterator[str]:
    about: dict[str, list[str]] = {}
    for name, own in notes.items():
        for note in own:
            about.setdefault(note, []).append(name)
    # What holds for many comes before what holds for one.
    for note, names in sorted(about.items(), key=lambda entry: -len(entry[1])):
        rest = len(names) - _NAMES_IN_A_NOTE
        subject = ", ".join(names[:_NAMES_IN_A_NOTE]) + (f" and {rest:,} more" if rest > 0 else "")
        if note not in known:
            yield note if len(names) == len(notes) else f"{subject}: {note}"


def draw(
    comparison: "Comparison", ax: "Axes | None", against: str | None, shown: list[str] | None = None
) -> "Axes":
    """The forest plot of the estimates, or of the differences from one model."""
    names = [name for name in shown or standings(comparison) if name != against]
    level = _heading(comparison.pairs[0])
    if against is None:
        estimates = [comparison.estimates[name] for name in names]
        points, intervals = [e.point for e in estimates], [e.interval for e in estimates]
        label, stressed = f"{comparison.metric}, with {level}", names
        if comparison.ranking is not None:
            stressed = list(comparison.best.contenders)
            label += "\n(grey: shown not to be the best)" * (not set(names) <= set(stressed))
    else:
        pairs = [comparison.pair(name, against) for name in names]
        points, intervals = [p.point for p in pairs], [p.interval for p in pairs]
        stressed = [pair.a for pair in pairs if pair.significant]
        label = f"{comparison.metric} minus that of {shortened(against)},\nwith {level}"
        label += "\n(grey: no difference shown)" * (len(stressed) < len(names))
    color = INK
    if comparison.independence.status == "leak":
        color, label = ALERT, f"{label}\nInvalid: the test rows leak"
    fresh = ax is None
    ax = forest(
        ax,
        names,
        points,
        intervals,
        xlabel=label,
        reference=None if against is None else 0,
        colors=[color if name in stressed else MUTED for name in names],
    )
    # The label is on several lines, which `forest` would join.
    ax.set_xlabel("\n".join(map(literal, label.split("\n"))))
    if against is not None and (margin := comparison.pairs[0].margin) is not None:
        left, right = ax.get_xlim()
        ax.axvspan(-margin, margin, color=MUTED, alpha=0.12, linewidth=0, label="margin")
        ax.set_xlim(min(left, -1.1 * margin), max(right, 1.1 * margin))
    if fresh and (figure := ax.figure.figure) is not None:
        figure.set_figheight(forest_height(len(names)) + 0.4)
    return with_fonts(ax)
