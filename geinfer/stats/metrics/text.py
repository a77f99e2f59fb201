"""Metrics of generated text. sacrebleu and jiwer do the counting, on the text as it was given."""

import importlib
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache, lru_cache
from typing import Any, ClassVar

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import TEXT
from geinfer.errors import InputError
from geinfer.options import check_choice, check_count
from geinfer.stats.metrics.base import UNIT_RANGE, PointwiseMetric
from geinfer.stats.metrics.summed import CountedMetric

# sacrebleu's others download a model.
_TOKENIZERS = ("13a", "intl", "zh", "ja-mecab", "ko-mecab", "char", "none")
_REMEMBERED_SEGMENTS = 2**15


class ExactMatch(PointwiseMetric):
    """The share of texts that equal their reference, in case and spacing too.

    From 0 to 1. Higher is better.

    >>> import geinfer as gi
    >>> gi.estimate(y_true=["Paris", "4"], y_pred=["paris", "4"], metric="exact_match").point
    0.5
    """

    name = "exact_match"
    need = TEXT
    higher_is_better = True
    bounds = UNIT_RANGE

    def constant_predictions(self, data: Observations) -> list[Observations]:
        return []

    def _losses(self, data: Observations) -> FloatArray:
        return np.equal(present(data.y_true), present(data.y_pred)).astype(np.float64)


@dataclass(frozen=True)
class _CorpusMetric(CountedMetric):
    need = TEXT

    @property
    def label(self) -> str:
        values = ((each, getattr(self, each.name)) for each in fields(self))
        changed = [f"{each.name}={value!r}" for each, value in values if value != each.default]
        return f"{self.name}({', '.join(changed)})" if changed else self.name

    @abstractmethod
    def count(self, reference: str, text: str) -> Sequence[int]:
        """The counts of one segment."""

    def _counts(self, data: Observations) -> FloatArray:
        segments = zip(present(data.y_true), present(data.y_pred), strict=True)
        return np.array([_counted(self, *segment) for segment in segments], dtype=np.float64)

    def _library(self, name: str) -> Any:
        try:
            return importlib.import_module(name)
        except ImportError as error:
            raise InputError(
                f"{self.name} needs {name}. Install it with: pip install 'geinfer[text]'"
            ) from error


@lru_cache(_REMEMBERED_SEGMENTS)
def _counted(metric: _CorpusMetric, reference: str, text: str) -> Sequence[int]:
    """Counting is the slow part, and slices and comparisons meet each segment several times."""
    return metric.count(reference, text)


class WordErrorRate(_CorpusMetric):
    """The words substituted, deleted and inserted, over the words of all the references.

    From 0 up. Lower is better. Case and punctuation count. Against an empty reference, every word
    is an insertion.

    >>> import geinfer as gi
    >>> gi.estimate(y_true=["a b c", "d"], y_pred=["a c", "d"], metric="wer").point
    0.25
    """

    name = "wer"
    unit: ClassVar[str] = "words"

    def count(self, reference: str, text: str) -> Sequence[int]:
        process = getattr(self._library("jiwer"), f"process_{self.unit}")
        if not reference.strip():
            # jiwer 3 refuses an empty reference, but counts the same edits the other way round.
            return (process(text, "").deletions if text.strip() else 0), 0
        found = process(reference, text)
        missed = found.substitutions + found.deletions
        return missed + found.insertions, missed + found.hits

    def _combiner(self, totals: FloatArray) -> Callable[[FloatArray], float]:
        return lambda sums: float(sums[0] / sums[1])

    def _why_undefined(self, data: Observations) -> str:
        return f"the references hold no {self.unit}"


class CharacterErrorRate(WordErrorRate):
    """The characters substituted, deleted and inserted, over those of all the references.

    From 0 up. Lower is better. Spaces count, but for those at the ends of a text.

    >>> import geinfer as gi
    >>> gi.estimate(y_true=["cat", "a"], y_pred=["cut", "a"], metric="cer").point
    0.25
    """

    name = "cer"
    unit = "characters"


@dataclass(frozen=True)
class _Sacre(_CorpusMetric):
    lowercase: bool = False
    higher_is_better = True
    bounds = (0.0, 100.0)

    def __post_init__(self) -> None:
        if not isinstance(self.lowercase, bool):
            raise InputError(f"lowercase must be True or False; got {self.lowercase!r}.")

    def count(self, reference: str, text: str) -> Sequence[int]:
        # No public method gives chrF's counts. sacrebleu's own paired tests call this one.
        return tuple(_scorer(self)._extract_corpus_statistics([text], [[reference]])[0])

    def notes(self, data: Observations, point: float) -> Iterator[str]:
        yield f"sacrebleu's signature is {_scorer(self).get_signature()}."


@cache
def _scorer(metric: _Sacre) -> Any:
    kind = getattr(metric._library("sacrebleu"), metric.name.upper())
    try:
        return kind(**vars(metric), references=[[""]])
    except RuntimeError as error:  # A tokenizer says which package it lacks.
        raise InputError(f"{metric.label} can't run: {' '.join(str(error).split())}") from error


@dataclass(frozen=True)
class Bleu(_Sacre):
    """Corpus BLEU, as sacrebleu computes it: the precision of 1- to 4-grams, less for brevity.

    From 0 to 100. Higher is better. `tokenize` and `lowercase` are sacrebleu's; Chinese needs
    ``"bleu(tokenize='zh')"``.

    >>> import geinfer as gi
    >>> result = gi.estimate(y_true=["a b c d e", "f g"], y_pred=["a b c d x", "f g"], metric="bleu")
    >>> round(result.point, 1)
    69.1
    """

    tokenize: str = "13a"
    name = "bleu"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("tokenize", self.tokenize, _TOKENIZERS)

    def _combiner(self, totals: FloatArray) -> Callable[[FloatArray], float]:
        return _bleu


def _bleu(totals: FloatArray) -> float:
    """sacrebleu's formula takes whole counts only, which weighted ones are not."""
    length, reference_length, *grams = totals.tolist()
    matched, written = grams[:4], grams[4:]
    if not any(matched) or not all(written):
        return 0.0
    # An order without a match counts as half a match, the next such as a quarter, and so on.
    halves = (0.5**order for order in range(1, 5))
    precisions = ((hits or next(halves)) / n for hits, n in zip(matched, written, strict=True))
    return 100 * math.exp(
        min(1 - reference_length / length, 0) + sum(map(math.log, precisions)) / 4
    )


@dataclass(frozen=True)
class Chrf(_Sacre):
    """Corpus chrF, as sacrebleu computes it: the F2 score of character 1- to 6-grams.

    From 0 to 100. Higher is better. ``"chrf(word_order=2)"`` is chrF++.

    >>> import geinfer as gi
    >>> gi.estimate(y_true=["a cat", "a dog"], y_pred=["a cat", "a dog"], metric="chrf").point
    100.0
    """

    word_order: int = 0
    name = "chrf"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("word_order", self.word_order)

    def _combiner(self, totals: FloatArray) -> Callable[[FloatArray], float]:
        compute = _scorer(self)._compute_f_score
        return lambda sums: float(compute(sums.tolist()))
