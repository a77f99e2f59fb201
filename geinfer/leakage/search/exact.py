"""Rows that equal another row in every feature."""

from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr

from geinfer.arrays import BoolArray, IntArray
from geinfer.leakage.chance.rows import RowChance
from geinfer.leakage.table import Pairs, Table

_COMMON_ROW = 10
_FEW_COMMON_ROWS = 5
_NEARLY_ALL = 0.8
_TINY_TABLE = 100
_MANY_ROWS = 30
_EVEN = 0.3
_EXCESS_LEVEL = 1e-3
_MOSTLY_COPIES = 0.8


@dataclass(frozen=True)
class ExactMatches:
    """The rows that equal a reference, and those among them that chance does not explain."""

    copies: Pairs
    matching: Pairs
    n_excess: int = 0
    """Matches beyond what a random split gives, where the rows can't be singled out."""
    identifying_share: float | None = None


def exact_copies(table: Table, *, by_model_alone: bool = False) -> ExactMatches:
    """Find equal rows, and judge each distinct one.

    `by_model_alone` is for a table with columns left out, whose rows may repeat by design.
    """
    rows = np.arange(table.first_query, table.n)
    matches = Pairs(rows, table.original[rows])
    matches = matches.take((matches.partners < table.n_references) & (matches.partners != rows))
    if not len(matches):
        return ExactMatches(matches, matches)
    matched = np.unique(matches.partners)
    among_references = np.bincount(table.original[: table.n_references], minlength=table.n)
    chance = RowChance(table)
    copied = ~_are_common(among_references, table, len(matches))[matched]
    many = len(table.references) >= _MANY_ROWS
    if not by_model_alone and not copied.any() and many and repeat_evenly(table):
        copied = chance.have_fingerprints(matched) & (len(matched) > _FEW_COMMON_ROWS)
    excess = 0
    if by_model_alone or table.within:
        all_copies = False
    else:
        excess = _excess(table, among_references, len(matches))
        all_copies = excess >= _MOSTLY_COPIES * len(matches)
        all_copies |= _rows_never_repeat(table, chance, len(matched))
    if not all_copies:
        copied[copied] = chance.judge(Pairs(matched[copied], matched[copied])).copies
    copies = table.with_repeats(Pairs(matched[copied], matched[copied]))
    share = None if len(copies) == len(matches) else chance.identifying_share()
    return ExactMatches(copies, matches, 0 if len(copies) else excess, share)


def _are_common(counts: IntArray, table: Table, n_matching: int) -> BoolArray:
    """The rows that are part of the distribution, however odd their values.

    Such are a few blank, default or imputed rows, and all rows where nearly all are frequent
    and the rows sought are mostly the same ones.
    Many frequent rows, or a few among others nearly as frequent, are what oversampling leaves.
    """
    common = counts >= _COMMON_ROW
    if (
        counts[common].sum() >= _NEARLY_ALL * table.n_references
        and 2 * n_matching >= table.n_queries
    ):
        return np.ones_like(common)
    standing_out = counts >= 2 * counts[~common].max(initial=0)
    return np.asarray(common & standing_out & (np.count_nonzero(common) <= _FEW_COMMON_ROWS))


def repeat_evenly(table: Table) -> bool:
    """Whether the rows occur too equally often for independent draws, as after a faulty join."""
    counts = np.bincount(table.original, minlength=table.n)[table.references]
    return bool(counts.var() < _EVEN * counts.mean())


def _rows_never_repeat(table: Table, chance: RowChance, n_matched: int) -> bool:
    """Whether the matches are the only repeats there are, in rows that otherwise all differ.

    This needs no model of the values, so it serves where there are too few rows to fit one.
    """
    n_unmatched = np.count_nonzero(table.original[table.first_query :] >= table.first_query)
    if len(table.references) < table.n_references or len(table.unmatched) < n_unmatched:
        return False
    keys = [c for c in chance.columns if c.is_key and c.feature.kind != "text"]
    if keys and (len(table.features) > 1 or keys[0].is_precise):
        return True
    return n_matched >= (3 if table.n <= _TINY_TABLE else 5)


def _excess(table: Table, among_references: IntArray, n_matching: int) -> int:
    """How many more test rows match than training rows do, if a random split can't explain it.

    A row that occurs m times lands on both sides of a random split with a known chance, and
    Hoeffding's inequality bounds the number that do.
    """
    totals = np.bincount(table.original, minlength=table.n)
    repeated = totals > 1
    straddling = np.mean(((among_references > 0) & (among_references < totals))[repeated])
    share = table.n_queries / table.n
    expected = np.mean(1 - share ** totals[repeated] - (1 - share) ** totals[repeated])
    divergence = rel_entr(straddling, expected) + rel_entr(1 - straddling, 1 - expected)
    if straddling <= expected or np.count_nonzero(repeated) * divergence < -np.log(_EXCESS_LEVEL):
        return 0
    by_chance = among_references[among_references > 1].sum() / table.n_references
    return max(round(n_matching - by_chance * table.n_queries), 0)
