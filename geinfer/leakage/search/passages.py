"""Passages that texts share. The texts sought are indexed, and the others stream past them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, BoolArray, IntArray
from geinfer.leakage.search.prose import LanguageModel, sampled
from geinfer.leakage.words import Words, spans, words_of

_GRAM = 5
_LONG_RUN = 13
_FEWEST_WORDS = 8
_LEAST_COVERED = 0.8
_SHORTEST_SENTENCE = 4
# An n-gram that more texts hold, by number and by share, is an instruction or a template.
MANY_HOLDERS = 10
_MANY_SHARE = 1e-4
# Tokens that may stand between two n-grams of one passage.
_GAP = 30
# Chance must give a match less than once in e to this power of searches. That is far more than a
# true model would need, but this one overlooks what the slots of a template have in common.
_MARGIN = 12.0
_FILTER_BITS = 24
_BLOCK = 500_000


class Shared(NamedTuple):
    """Texts sought, each with a record that holds its words, and how."""

    texts: IntArray
    records: IntArray
    kinds: IntArray
    """Positions in `KINDS`."""


KINDS = ("same_words", "near_duplicates", "shared_passage")


@dataclass(frozen=True)
class _Hits:
    """N-grams of the index, where they were met."""

    grams: IntArray
    places: IntArray
    records: IntArray
    sizes: AnyArray
    """The words of the text that holds it."""
    twins: IntArray
    """The text sought that equals that text, or -1."""


class PassageSearch:
    """Give `scan` the references a batch at a time, and then ask what is `shared`.

    `sought` are distinct texts, and `columns` says which column each comes from. Memory grows with
    them alone, since only the first few holders of each n-gram are kept.
    """

    def __init__(self, sought: Words, columns: IntArray) -> None:
        self.sought, self.columns = sought, columns
        self._digests = pd.Index(sought.digests)
        grams = sought.grams(_GRAM)
        self._at = np.flatnonzero(sought.owner[: len(grams)] == sought.owner[_GRAM - 1 :])
        self._codes, distinct = pd.factorize(grams[self._at])
        self._grams = pd.Index(distinct)
        self._filter = np.zeros(1 << _FILTER_BITS, np.bool_)
        self._filter[_slots(distinct)] = True
        once = _first(sought.owner[self._at], self._codes)
        self._among_sought = np.bincount(self._codes[once], minlength=len(distinct))
        self._holders = self._among_sought.copy()
        self._listed = np.zeros(len(distinct), np.int64)
        self._hits: list[_Hits] = []
        self._equal = np.full(len(sought), -1)
        self._place = 0
        self.n_sought, self.n_references = len(sought), 0
        self.sample = sought.take(np.arange(0))
        """Some of the references."""

    def scan(self, strings: Any, records: IntArray, *, flowing: bool = False) -> None:
        """Search Arrow strings. They are `flowing` if each is a line that the next may continue."""
        self.scan_words(words_of(strings), records, flowing=flowing)

    def scan_words(self, words: Words, records: IntArray, *, flowing: bool = False) -> None:
        """`scan`, for texts that are already tokenised."""
        fresh = ~pd.Index(words.digests).duplicated() & (words.lengths > 0)
        self.n_references += int(np.count_nonzero(fresh))
        self.sample = sampled(self.sample, words)
        twins = self._digests.get_indexer(pd.Index(words.digests))
        equal = np.flatnonzero(fresh & (twins >= 0))
        equal = equal[self._equal[twins[equal]] < 0]
        self._equal[twins[equal]] = records[equal]

        grams = words.grams(_GRAM)
        at = np.flatnonzero(self._filter[_slots(grams)])
        codes = self._grams.get_indexer(pd.Index(grams[at]))
        owner = words.owner[at + _GRAM // 2]
        kept = (codes >= 0) & fresh[owner]
        if not flowing:
            kept &= words.owner[at] == words.owner[at + _GRAM - 1]
        kept[kept] = _first(owner[kept], codes[kept])
        at, codes, owner = at[kept], codes[kept], owner[kept]
        np.add.at(self._holders, codes[twins[owner] < 0], 1)

        kept = (twins[owner] < 0) | (self._among_sought[codes] > 1)
        kept &= self._listed[codes] < MANY_HOLDERS
        turns = pd.Series(codes[kept]).groupby(codes[kept], sort=False).cumcount().to_numpy()
        kept[kept] = self._listed[codes[kept]] + turns < MANY_HOLDERS
        at, codes, owner = at[kept], codes[kept], owner[kept].astype(np.int64)
        np.add.at(self._listed, codes, 1)
        apart = 0 if flowing else _GAP + 1
        sizes = np.full(len(at), np.inf) if flowing else words.sizes[owner]
        places = self._place + at + apart * owner
        self._hits.append(_Hits(codes, places, records[owner], sizes, twins[owner]))
        self._place += len(words.hashes) + apart * len(words) + _GAP

    def shared(self) -> Shared:
        """Every match that is no template, and that chance does not explain."""
        parts = [self._equal_texts(), *self._passages()]
        return Shared(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def _model(self) -> LanguageModel:
        return LanguageModel(sampled(self.sought), self.sample)

    @property
    def _enough(self) -> float:
        """The surprise beyond which a match is a copy."""
        return float(np.log(max(self.n_references * self.n_sought, 1))) + _MARGIN

    @cached_property
    def _families(self) -> IntArray:
        """For each text sought, the holders of its rarest n-gram: at most those of all of it."""
        fewest = np.full(len(self.sought), np.iinfo(np.int32).max)
        np.minimum.at(fewest, self.sought.owner[self._at], self._holders[self._codes])
        return np.where(self.sought.lengths >= _GRAM, fewest, 1)

    def _equal_texts(self) -> Shared:
        words, texts = self.sought, np.flatnonzero(self._equal >= 0)
        if len(texts):
            at, owner = words.tokens_of(texts)
            each = self._model.surprise(words, at, owner, self._families[texts][owner])
            surprise = np.bincount(owner, each, len(texts)) + self._model.ending(words, texts)
            # People don't write one sentence twice, unless it is a stock phrase.
            stock = np.log(self._model.size)
            natural = np.zeros(len(texts), np.bool_)
            for column in np.unique(self.columns[texts]):
                own = np.flatnonzero(self.columns == column)
                natural[self.columns[texts] == column] = self._model.is_natural(words, own)
            natural &= (words.sizes[texts] >= _SHORTEST_SENTENCE) & (surprise > stock)
            # A long token must say much more than a number that picks one of the others would.
            token = surprise > 2 * stock
            texts = texts[
                np.where(words.verbatim[texts], token, natural) | (surprise > self._enough)
            ]
        return Shared(texts, self._equal[texts], np.zeros(len(texts), np.intp))

    def _passages(self) -> Iterator[Shared]:
        if not any(len(part.grams) for part in self._hits):
            return
        columns = [np.concatenate(each) for each in zip(*map(_fields, self._hits), strict=True)]
        order = np.argsort(columns[0], kind="stable")
        hits = _Hits(*(column[order] for column in columns))
        first_hit = np.cumsum(self._listed) - self._listed
        owner = self.sought.owner[self._at]
        # A text that many others hold whole has been copied often, and is no template.
        many = max(MANY_HOLDERS, _MANY_SHARE * self.n_references)
        own = self._holders[self._codes] <= np.maximum(many, 2 * self._families[owner])
        at, codes, owner = self._at[own], self._codes[own], owner[own]
        cuts = np.unique(np.searchsorted(owner, owner[_BLOCK::_BLOCK]))
        for block in np.split(np.arange(len(at)), cuts):
            which, position = spans(first_hit[codes[block]], self._listed[codes[block]])
            other = hits.twins[which] != owner[block][position]
            if other.any():
                yield self._judged(hits, which[other], at[block], position[other])

    def _judged(self, hits: _Hits, which: IntArray, own: IntArray, position: IntArray) -> Shared:
        """Gather hits into passages. `own` are the texts' n-grams, and each hit has one of them."""
        words, at = self.sought, own[position]
        order = np.lexsort((hits.places[which], words.owner[at]))
        which, at = which[order], at[order]
        opens = np.append(True, np.diff(words.owner[at]) != 0)
        opens[1:] |= np.diff(hits.places[which]) > _GAP
        passage, heads = np.cumsum(opens) - 1, np.flatnonzero(opens)
        texts = words.owner[at[heads]].astype(np.intp)
        family = np.minimum.reduceat(self._holders[hits.grams[which]], heads)

        at = at[np.lexsort((at, passage))]
        tokens, gram, starts_run = _covered(at, opens)
        passage, run = passage[gram], (np.cumsum(starts_run) - 1)[gram]
        shared = np.bincount(passage, words.weights[tokens])
        long = (np.bincount(run, words.weights[tokens]) >= _LONG_RUN)[run]
        own_tokens = _covered(own, np.arange(len(own)) == 0)[0]
        own_words = np.bincount(words.owner[own_tokens], words.weights[own_tokens], len(words))
        shorter = np.minimum(own_words[texts], hits.sizes[which[heads]])
        near = shared >= np.maximum(_FEWEST_WORDS, _LEAST_COVERED * shorter)

        counted = np.flatnonzero(near[passage] | long)
        found = counted
        if len(counted):
            passage = passage[counted]
            each = self._model.surprise(words, tokens[counted], passage, family[passage])
            surprise = np.bincount(passage, each, len(texts))
            found = np.flatnonzero(surprise > self._enough)
            found = found[np.argsort(-surprise[found], kind="stable")]
        longer = np.maximum(own_words[texts], hits.sizes[which[heads]])
        kinds = np.where(shared >= _LEAST_COVERED * longer, 1, 2)
        return Shared(texts[found], hits.records[which[heads]][found], kinds[found])


def _covered(at: IntArray, opens: BoolArray) -> tuple[IntArray, IntArray, BoolArray]:
    """The tokens under ascending n-grams, once each, with their n-gram; and which start a run."""
    step = np.diff(at, prepend=0)
    starts_run = opens | (step > _GRAM)
    new = np.where(starts_run, _GRAM, step)
    return *spans(at + _GRAM - new, new), starts_run


def _fields(hits: _Hits) -> tuple[AnyArray, ...]:
    return tuple(vars(hits).values())


def _slots(grams: AnyArray) -> AnyArray:
    return (grams >> np.uint64(64 - _FILTER_BITS)).view(np.int64)


def _first(texts: IntArray, grams: IntArray) -> BoolArray:
    """Which entries are their text's first use of the n-gram."""
    return np.asarray(~pd.Index(texts.astype(np.int64) << 32 | grams).duplicated())
