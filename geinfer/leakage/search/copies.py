"""Every search for copies at once, for what must keep copies together or count them."""

from geinfer.leakage.search.exact import exact_copies
from geinfer.leakage.search.near import near_copies
from geinfer.leakage.search.text import text_copies
from geinfer.leakage.table import Pairs, Table, joined


def copy_pairs(table: Table, *, doubtful: bool = False) -> Pairs:
    """Every exact, near and text copy in the table; with `doubtful`, suspected ones too."""
    if not table.features or table.n < 2:
        return joined([])
    inexact = list(near_copies(table).by_kind.values())
    for feature in table.features:
        if feature.kind == "text":
            inexact += text_copies(table, feature).values()
    suspected = [matches.doubtful for matches in inexact if doubtful]
    return joined([exact_copies(table).copies, *(m.copies for m in inexact), *suspected])
