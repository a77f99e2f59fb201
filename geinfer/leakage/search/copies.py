"""Copies of what a single cell holds, for what must keep copies together or count them."""

from geinfer.leakage.search.text import text_copies
from geinfer.leakage.table import Pairs, Table, joined


def content_pairs(table: Table, *, doubtful: bool = False) -> Pairs:
    """Every copy of a text in the table; with `doubtful`, suspected ones too."""
    found = [m for f in table.features if f.kind == "text" for m in text_copies(table, f).values()]
    return joined([*(m.copies for m in found), *(m.doubtful for m in found if doubtful)])
