"""Texts as hashes of their words, whatever their case, punctuation and Unicode form.

Importing this loads numba, so import it where it is used.
"""

import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from geinfer.arrays import AnyArray, BoolArray, FloatArray, IntArray
from geinfer.compiled import kernel
from geinfer.leakage.corpus import LONG_TOKEN

_SEPARATOR, _LETTER, _ALONE, _MARK, _IGNORED = range(5)
_BASE = 0x9E3779B97F4A7C15
_FACTOR = np.uint64(_BASE)
# Beyond the table lie the rarer Chinese characters.
_TABLED = 0x20000
# Scripts without spaces get a token for each character, which counts as this much of a word.
_UNSPACED = ((0x0E00, 0x0F00, 0.25), (0x1000, 0x10A0, 0.25), (0x1780, 0x1800, 0.25))
_UNSPACED_WIDE = ((0x3040, 0x3100, 0.5), (0x3400, 0xA000, 0.5))
_SIGN = 0.25
_PIECE = 4


@dataclass(frozen=True, eq=False)
class Words:
    """The tokens of some texts, end to end.

    A text that is one long token, such as a sequence, a molecule or a hash, is `verbatim`: it is
    cut into pieces of four characters, in which case and punctuation count.
    """

    hashes: AnyArray
    weights: AnyArray
    """How much of a word each token is."""
    starts: IntArray
    """Each text's first token, and then the number of tokens."""
    verbatim: BoolArray

    def __len__(self) -> int:
        return len(self.verbatim)

    @cached_property
    def lengths(self) -> IntArray:
        """Each text's tokens."""
        return np.diff(self.starts)

    @cached_property
    def owner(self) -> IntArray:
        """Each token's text."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @cached_property
    def sizes(self) -> FloatArray:
        """Each text's length in words."""
        return np.bincount(self.owner, self.weights, len(self)).astype(np.float64)

    @cached_property
    def digests(self) -> AnyArray:
        """A hash of each whole text; 0 if it has no words."""
        return _digests(self.hashes, self.starts)

    def tokens_of(self, texts: IntArray) -> tuple[IntArray, IntArray]:
        """The positions of these texts' tokens, and the index in `texts` of each."""
        return spans(self.starts[texts], self.lengths[texts])

    def take(self, texts: IntArray) -> "Words":
        """Some of the texts."""
        at, starts = self.tokens_of(texts)[0], np.append(0, np.cumsum(self.lengths[texts]))
        return Words(self.hashes[at], self.weights[at], starts, self.verbatim[texts])

    def grams(self, n: int) -> AnyArray:
        """A hash of the `n` tokens from each position on, across the ends of texts."""
        size = max(len(self.hashes) - n + 1, 0)
        grams = self.hashes[:size].copy()
        for step in range(1, n):
            grams *= _FACTOR
            grams += self.hashes[step : size + step]
        return grams


def words_of(strings: Any) -> Words:
    """Tokenise an Arrow array of strings."""
    strings = strings.cast(pa.large_string()).fill_null("")
    _, offsets, data = strings.buffers()
    edges = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    letters = np.frombuffer(memoryview(data or b"").toreadonly(), np.uint8)
    return Words(*_tokenised(letters, edges.copy(), *_characters()))


def joined_words(parts: list[Words]) -> Words:
    """The texts of all the parts."""
    hashes, weights, lengths, verbatim = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("hashes", "weights", "lengths", "verbatim")
    )
    return Words(hashes, weights, np.append(0, np.cumsum(lengths)), verbatim)


def spans(starts: IntArray, lengths: IntArray) -> tuple[IntArray, IntArray]:
    """Every position in the spans, and the span of each."""
    owner = np.repeat(np.arange(len(starts)), lengths)
    return np.arange(len(owner)) + (starts - np.cumsum(lengths) + lengths)[owner], owner


@cache
def _characters() -> tuple[AnyArray, AnyArray, AnyArray, AnyArray]:
    """Each character's part in a word, its weight, and what it does to the word's hash.

    The hash is a polynomial, so one step stands for all the characters that it folds to.
    """
    kinds, weights = np.zeros(_TABLED + 1, np.uint8), np.ones(_TABLED + 1, np.float32)
    factors, terms = np.full(_TABLED + 1, _FACTOR), np.arange(_TABLED + 1, dtype=np.uint64)
    parts = {"L": _LETTER, "N": _LETTER, "M": _MARK, "Sm": _ALONE, "Cf": _IGNORED}
    for code in (*range(0x3400), *range(0xA000, _TABLED)):
        if (category := unicodedata.category(chr(code))) in ("Cn", "Co", "Cs"):
            continue
        kinds[code] = parts.get(category, parts.get(category[0], _SEPARATOR))
        folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(code)).casefold())
        if folded != chr(code):
            term = sum(ord(each) * _BASE**power for power, each in enumerate(folded[::-1]))
            factors[code], terms[code] = pow(_BASE, len(folded), 2**64), term % 2**64
    kinds[0x3400:0xA000] = _LETTER
    kinds[[ord("*"), ord("^")]], kinds[[ord("'"), 0x2019]] = _ALONE, _IGNORED
    weights[kinds == _ALONE] = _SIGN
    for start, stop, weight in (*_UNSPACED, *_UNSPACED_WIDE):
        # A variant, such as half-width kana, goes with the character that it folds to.
        letters = (kinds == _LETTER) & (start <= terms) & (terms < stop)
        letters[start:stop] = kinds[start:stop] == _LETTER
        kinds[letters], weights[letters] = _ALONE, weight
    kinds[-1], weights[-1] = _ALONE, _UNSPACED_WIDE[-1][2]
    return kinds, weights, factors, terms


@kernel
def _mixed(value: np.uint64) -> np.uint64:
    value = (value ^ (value >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.uint64(value ^ (value >> np.uint64(29)))


@kernel
def _long_token(data: AnyArray, start: int, stop: int) -> tuple[int, int]:
    """The span of the text less its margins, if that is one long token; else an empty one."""
    while start < stop and data[start] <= 32:
        start += 1
    while start < stop and data[stop - 1] <= 32:
        stop -= 1
    for at in range(start, stop):
        if data[at] <= 32 or data[at] > 127:
            return 0, 0
    return (start, stop) if stop - start >= LONG_TOKEN else (0, 0)


@kernel
def _tokenised(
    data: AnyArray,
    edges: IntArray,
    kinds: AnyArray,
    weight_of: AnyArray,
    factors: AnyArray,
    terms: AnyArray,
) -> tuple[AnyArray, AnyArray, IntArray, BoolArray]:
    most = edges[-1] - edges[0]
    hashes, weights = np.empty(most, np.uint64), np.empty(most, np.float32)
    starts, verbatim = np.zeros(len(edges), np.int64), np.zeros(len(edges) - 1, np.bool_)
    n = 0
    for text in range(len(edges) - 1):
        at, stop = edges[text], edges[text + 1]
        first, last = _long_token(data, at, stop)
        if last:
            verbatim[text], at = True, stop
        for piece in range(first, last, _PIECE):
            hashes[n], weights[n] = 1, _SIGN
            for letter in data[piece : min(piece + _PIECE, last)]:
                hashes[n] = hashes[n] * _FACTOR + np.uint64(letter)
            n += 1
        before = _SEPARATOR
        while at < stop:
            code: Any = np.int64(data[at])
            width = 1
            if code > 127:
                width = 2 + (code >= 0xE0) + (code >= 0xF0)
                code &= 0xFF >> (width + 1)
                for following in data[at + 1 : at + width]:
                    code = code << 6 | following & 0x3F
            at += width
            entry = min(code, _TABLED)
            kind: Any = np.int64(kinds[entry])
            term = terms[entry] if code < _TABLED else np.uint64(code)
            if before != _SEPARATOR and (kind == _MARK or kind == before == _LETTER):
                hashes[n - 1] = hashes[n - 1] * factors[entry] + term
            elif kind != _IGNORED:
                before = kind if kind != _MARK else _SEPARATOR
                if before != _SEPARATOR:
                    hashes[n], weights[n] = term, weight_of[entry]
                    n += 1
        starts[text + 1] = n
    mixed = np.empty(n, np.uint64)
    for token in range(n):
        mixed[token] = _mixed(hashes[token])
    return mixed, weights[:n].copy(), starts, verbatim


@kernel
def _digests(hashes: AnyArray, starts: IntArray) -> AnyArray:
    digests = np.zeros(len(starts) - 1, np.uint64)
    for text in range(len(digests)):
        digest = np.uint64(0)
        for token in hashes[starts[text] : starts[text + 1]]:
            digest = _mixed(digest + token)
        digests[text] = digest
    return digests
