"""Rows that are copies but for case, bookkeeping, coding, one cell, rounding or jitter."""

from dataclasses import dataclass, field

import numpy as np

from geinfer.leakage.chance.rows import RowChance
from geinfer.leakage.chance.verdict import Matches, matches_of, merged
from geinfer.leakage.search.close import close_rows, same_key
from geinfer.leakage.search.exact import exact_copies
from geinfer.leakage.search.recoded import correspond, maybe_recoded
from geinfer.leakage.table import Pairs, Table, cell_hashes, is_bookkeeping, joined

_FEWEST_COLUMNS = 3
_MOST_ROWS = 0.5


@dataclass(frozen=True)
class NearMatches:
    """The near copies, by the way in which they differ."""

    by_kind: dict[str, Matches] = field(default_factory=dict)
    set_aside: tuple[str, ...] = ()
    """The columns that were taken for bookkeeping."""
    recoded: tuple[str, ...] = ()
    """The columns that a second search left out, since the sets may code them differently."""
    blinded: bool = False
    """Whether the columns that remained are too few to show a copy."""
    n_unsure: int = 0
    """Rows that match in the remaining columns, but not as a recoding of the others would."""


def near_copies(table: Table) -> NearMatches:
    """Search the columns that are not prose. Rows that are equal as they stand are left out."""
    folded = table.with_features(f.folded() for f in table.features if f.kind != "text")
    content = folded.with_features(f for f in folded.features if not is_bookkeeping(f, folded))
    found = {}
    if folded.features and folded is not table:
        found["equal_but_for_text"] = _newly_equal(folded, table)
    if content.features and content is not folded:
        found["equal_but_for_bookkeeping"] = _newly_equal(content, folded)
    found |= _slightly_changed(content)
    set_aside = tuple(f.name for f in folded.features if f not in content.features)
    if not (recoded := maybe_recoded(content)):
        return NearMatches(found, set_aside)
    rest = content.with_features(f for f in content.features if f not in recoded)
    unsure = 0
    if rest.features:
        copies = merged([_newly_equal(rest, content), *_slightly_changed(rest).values()]).copies
        if len(copies) and correspond(recoded, copies):
            found["equal_but_for_coding"] = Matches(copies)
        else:
            unsure = len(copies)
    blinded = not rest.features or RowChance(rest).identifying_share() < _MOST_ROWS
    return NearMatches(found, set_aside, tuple(f.name for f in recoded), blinded, unsure)


def _slightly_changed(table: Table) -> dict[str, Matches]:
    found, searches = {}, len(table.features)
    if table.features:
        found["close_numbers"] = _judged(table, close_rows(table), closeness=True)
    if len(table.features) >= _FEWEST_COLUMNS:
        found["one_cell_changed"] = _judged(table, _all_but_one_cell(table), searches=searches)
    return found


def _newly_equal(looser: Table, stricter: Table) -> Matches:
    found = exact_copies(looser, by_model_alone=True)
    pairs = found.copies
    new = stricter.original[pairs.rows] != stricter.original[pairs.partners]
    return Matches(pairs.take(new))


def _all_but_one_cell(table: Table) -> Pairs:
    found = joined([])
    # Columns with few values come first, so that a row keeps the partner it shares most with.
    variety = [len(np.unique(feature.bits[table.sample])) for feature in table.features]
    if variety.count(table.n) > 1:
        return found  # Any two rows differ in both of those columns.
    for column in np.argsort(variety, kind="stable").tolist():
        if variety[column] > 1 or len(table.sample) < table.n:
            others = table.hashes - cell_hashes(table.features[column].bits, column)
            found = joined([found, same_key(table, others)]).one_each()
    return found.take(table.differences(found) == 1)


def _judged(table: Table, pairs: Pairs, *, closeness: bool = False, searches: int = 1) -> Matches:
    if not len(pairs):
        return Matches(pairs)
    verdict = RowChance(table, closeness=closeness).judge(pairs, n_searches=searches)
    return matches_of(pairs, verdict, table.with_repeats)
