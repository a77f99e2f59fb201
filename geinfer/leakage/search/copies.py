"""Copies of what a single cell holds, for what must keep copies together or count them."""

from geinfer.leakage.search.images import image_columns, image_matches
from geinfer.leakage.search.text import text_columns, text_matches
from geinfer.leakage.table import Pairs, RowTable, joined


def content_pairs(table: RowTable) -> Pairs:
    """Every copy of a text or an image in the table."""
    found: list[Pairs] = []
    if text_columns(table.features):
        found += text_matches(table).by_kind.values()
    if image_columns(table.features):
        found += image_matches(table).by_kind.values()
    return joined(found)
