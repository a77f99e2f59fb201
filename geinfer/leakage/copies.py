"""True copies within one data set. Rows that are alike by chance are left apart."""

import numpy as np

from geinfer.arrays import IntArray
from geinfer.data.sources import Data, as_frame
from geinfer.leakage.datasets import Dataset
from geinfer.leakage.options import AuditOptions
from geinfer.leakage.pairing import encoded_features
from geinfer.leakage.search.exact import exact_copies
from geinfer.leakage.search.near import near_copies
from geinfer.leakage.search.text import text_copies
from geinfer.leakage.table import Pairs, Table, joined


def table_of(data: Data, *, seed: int = 0, incomparable: dict[str, str] | None = None) -> Table:
    """One data set whose columns are all features, to be searched against itself.

    `incomparable` receives the columns that had to be left out, with the reasons.
    """
    dataset = Dataset("data", as_frame(data, "data"))
    n = len(dataset)
    features = encoded_features(
        [dataset], AuditOptions(), {} if incomparable is None else incomparable
    )
    return Table(list(features), n, n, 0, seed)


def copy_groups(table: Table) -> IntArray:
    """A label for each row, from 0 with no gaps, which rows share only if they are copies."""
    return components(table.n, copy_pairs(table))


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


def components(n: int, pairs: Pairs) -> IntArray:
    """Label `n` rows so that those which a chain of pairs links are together."""
    if not len(pairs):
        return np.arange(n)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(pairs)), (pairs.rows, pairs.partners)), (n, n))
    return connected_components(links, directed=False)[1].astype(np.intp)
