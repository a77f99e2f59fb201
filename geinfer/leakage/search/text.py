"""Rows that share a text or a long passage, in any text column against any other."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from geinfer.arrays import IntArray
from geinfer.io.shards import BATCH_BYTES, Batch
from geinfer.leakage.features import Feature
from geinfer.leakage.table import Pairs, RowTable

if TYPE_CHECKING:
    from geinfer.leakage.search.passages import PassageSearch
    from geinfer.leakage.words import Words

EXACT = "exact text copies"

_PLANTED = 100
_EDITED_EVERY = 20
_AROUND = 10


@dataclass(frozen=True)
class TextMatches:
    """Rows with the records that hold their text, by the way in which the two differ."""

    by_kind: dict[str, Pairs]
    search: "PassageSearch"


def text_columns(features: Iterable[Feature]) -> list[Feature]:
    """The features that hold words."""
    return [feature for feature in features if feature.kind == "text" and not feature.pictures]


def text_matches(table: RowTable, stream: Iterable[Batch] | None = None) -> TextMatches:
    """Seek the table's queries among its references, or else among the records of a stream."""
    from geinfer.leakage.search.passages import KINDS, MANY_HOLDERS, PassageSearch
    from geinfer.leakage.words import Words, joined_words, spans, words_of

    features = text_columns(table.features)
    parts: list[Words] = []
    rows, cells, uses = [], [], []
    for feature in features:
        own, codes = feature.coded(np.arange(table.first_query, table.n))
        levels, index = np.unique(codes, return_inverse=True)
        rows.append(own)
        cells.append(index + sum(map(len, parts)))
        parts.append(words_of(feature.levels.take(levels)))
        counts = np.bincount(feature.coded(table.distinct)[1], minlength=len(feature.levels))
        uses.append(counts[levels] / max(np.median(counts[counts > 0]) if counts.any() else 1, 1))
    words, row, cell = joined_words(parts), np.concatenate(rows), np.concatenate(cells)
    # A cell that far more rows share than is usual, while the rest of them differs, is a default.
    kept = np.flatnonzero((np.concatenate(uses) <= MANY_HOLDERS) & (words.lengths > 0))
    text_of_cell = np.full(len(words), -1)
    text_of_cell[kept] = pd.factorize(words.digests[kept])[0]
    kept = kept[np.unique(text_of_cell[kept], return_index=True)[1]]
    column = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    search = PassageSearch(words.take(kept), column[kept])
    for batch in _references(table, features) if stream is None else stream:
        search.scan(batch.texts, batch.records, flowing=batch.flowing)
    shared = search.shared()

    order = np.argsort(text_of_cell[cell], kind="stable")
    edges = np.searchsorted(text_of_cell[cell][order], np.arange(len(kept) + 1))
    at, match = spans(edges[shared.texts], np.diff(edges)[shared.texts])
    pairs = Pairs(row[order[at]], shared.records[match])
    apart = (pairs.rows != pairs.partners) | (stream is not None)
    by_kind = {k: pairs.take(apart & (shared.kinds[match] == i)) for i, k in enumerate(KINDS)}
    return TextMatches(by_kind, search)


def _references(table: RowTable, features: list[Feature]) -> Iterator[Batch]:
    """Each distinct text of the references, with the first row that holds it."""
    for feature in features:
        rows, codes = feature.coded(np.arange(table.n_references))
        levels, first = np.unique(codes, return_index=True)
        sizes = np.cumsum(pc.binary_length(feature.levels).to_numpy()[levels]) // BATCH_BYTES
        for part in np.split(np.arange(len(levels)), np.flatnonzero(np.diff(sizes)) + 1):
            yield Batch(feature.levels.take(levels[part]), rows[first[part]])


def text_power(done: "PassageSearch", seed: int) -> dict[str, float]:
    """The share of planted copies that a search like this one finds, for each kind of copy.

    Some of its texts are planted among its sample of the references, and sought against odds as
    long as those of the whole. The references themselves may be whole pages, or mere lines.
    """
    from geinfer.leakage.search.passages import PassageSearch

    rng, n = np.random.default_rng(seed), len(done.sample)
    if not n or not len(done.sought):
        return {}

    def share(texts: IntArray, alter: Callable[["Words", np.random.Generator], "Words"]) -> float:
        search = PassageSearch(done.sought.take(texts), done.columns[texts])
        search.scan_words(alter(search.sought, rng), np.arange(len(texts)))
        search.scan_words(done.sample, np.full(n, -1))
        search.n_sought, search.n_references = done.n_sought, done.n_references
        found = search.shared()
        return len(np.unique(found.texts[found.texts == found.records])) / len(texts)

    chosen = rng.permutation(len(done.sought))[:_PLANTED]
    shares = {EXACT: share(chosen, lambda words, rng: words)}
    if len(prose := chosen[~done.sought.verbatim[chosen]]):
        shares["texts inside other text"] = share(prose, _surrounded)
        shares["edited texts"] = share(prose, _edited)
    return shares


def _surrounded(words: "Words", rng: np.random.Generator) -> "Words":
    """Each text with new words before and after it."""
    from geinfer.leakage.words import Words

    at = np.repeat([words.starts[:-1], words.starts[1:]], _AROUND)
    hashes = np.insert(words.hashes, at, rng.integers(2**64, size=len(at), dtype=np.uint64))
    starts = words.starts + 2 * _AROUND * np.arange(len(words) + 1)
    return Words(hashes, np.insert(words.weights, at, 1), starts, words.verbatim)


def _edited(words: "Words", rng: np.random.Generator) -> "Words":
    """Each text with one word in twenty replaced, and at least one."""
    from geinfer.leakage.words import Words

    hashes, counts = words.hashes.copy(), np.maximum(words.lengths // _EDITED_EVERY, 1)
    owner = np.repeat(np.arange(len(words)), counts)
    at = words.starts[owner] + rng.integers(words.lengths[owner])
    hashes[at] = rng.integers(2**64, size=len(at), dtype=np.uint64)
    return Words(hashes, words.weights, words.starts, words.verbatim)
