"""How surprising words are where they stand, judged from a sample of the texts themselves."""

from functools import cached_property

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, FloatArray, IntArray
from geinfer.leakage.words import Words, joined_words

_SAMPLED_TOKENS = 250_000
_FEWEST_NATURAL = 200
_PROBED_TOKENS = 20_000
_LEAST_NEW_WORDS = 0.25
_EVERYWHERE = 0.9
_PREDICTABLE = 0.3
_MOST_PREDICTABLE = 0.25


def sampled(*parts: Words) -> Words:
    """As many distinct texts as a fixed budget holds. Their hashes choose, so order is nothing."""
    words = joined_words(list(parts))
    texts = np.unique(words.digests, return_index=True)[1]
    lengths = words.lengths[texts]
    return words.take(texts[(np.cumsum(lengths) - lengths < _SAMPLED_TOKENS) & (lengths > 0)])


class LanguageModel:
    """Counts of each word alone, and after each of several contexts."""

    def __init__(self, *samples: Words) -> None:
        words = joined_words(list(samples))
        self._sample = words = words.take(np.unique(words.digests, return_index=True)[1])
        self.size = len(words)
        self._words = _Counts(words.hashes)
        self._contexts = [
            (_Counts(context), _Counts(_paired(context, words.hashes)))
            for context in _contexts(words, np.arange(len(words.hashes)))
        ]

    def surprise(
        self, words: Words, at: IntArray, passage: IntArray, own: IntArray | int = 1
    ) -> FloatArray:
        """Minus the log chance of the tokens `at`, each of which is part of some `passage`.

        The chance is the largest of several estimates, from which `own` uses are left out. A word
        that its passage has already used is free, as a template may repeat a slot.
        """
        tokens = words.hashes[at]
        chance = np.maximum(
            (self._words.of(tokens) - own) / len(self._sample.hashes), 1 / (self.size + 1)
        )
        for context, (alone, followed) in zip(_contexts(words, at), self._contexts, strict=True):
            uses = followed.of(_paired(context, tokens)) - own
            chance = np.maximum(chance, uses / np.maximum(alone.of(context) - own + 1, 1))
        repeated = pd.Index(_paired(passage.astype(np.uint64), tokens)).duplicated()
        return np.where(repeated, 0, -np.log(chance))

    def ending(self, words: Words, texts: IntArray) -> FloatArray:
        """The surprise that these texts stop where they do, given their last word."""
        last = words.hashes[words.starts[texts + 1] - 1]
        endings = _Counts(self._sample.hashes[self._sample.starts[1:] - 1])
        return np.log(np.maximum(self._words.of(last), 1) / np.maximum(endings.of(last), 1))

    def is_natural(self, words: Words, texts: IntArray) -> bool:
        """Whether people seem to have written these texts, rather than a template with slots.

        People keep using new words, and few of their words follow from the two before.
        """
        if self.size < _FEWEST_NATURAL or self._new_words < _LEAST_NEW_WORDS:
            return False
        step = max(int(words.lengths[texts].sum()) // _PROBED_TOKENS, 1)
        at, owner = words.tokens_of(texts[::step])
        everywhere = self._words.of(words.hashes[at]) >= _EVERYWHERE * self.size
        predictable = everywhere | (self.surprise(words, at, owner) < _PREDICTABLE)
        return bool(predictable.mean() < _MOST_PREDICTABLE)

    @cached_property
    def _new_words(self) -> float:
        sample = self._sample
        counts = self._words.of(pd.unique(sample.hashes[~sample.verbatim[sample.owner]]))
        return np.count_nonzero(counts == 1) / max(len(counts), 1)


class _Counts:
    def __init__(self, keys: AnyArray) -> None:
        codes, distinct = pd.factorize(keys)
        self._keys, self._counts = pd.Index(distinct), np.append(np.bincount(codes), 0)

    def of(self, keys: AnyArray) -> IntArray:
        return np.asarray(self._counts[self._keys.get_indexer(pd.Index(keys))])


def _contexts(words: Words, at: IntArray) -> list[AnyArray]:
    """The word before and the two before; to see past a slot, the second, and the place."""
    place = at - words.starts[words.owner[at]]
    previous, second = (words.hashes[np.maximum(at - back, 0)] * (place >= back) for back in (1, 2))
    return [previous, _paired(second, previous), second, place.astype(np.uint64)]


def _paired(first: AnyArray, second: AnyArray) -> AnyArray:
    return first * np.uint64(0xD6E8FEB86659FD93) + second
