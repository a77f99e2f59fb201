"""Metrics of generated text. sacrebleu and jiwer do the counting, on the text as it was given."""

import importlib
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, lru_cache
from typing import Any, ClassVar

import numpy as np

from geinfer.arrays import BoolArray, FloatArray
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import TEXT, Assignment, Text
from geinfer.data.rules import STRING, Rule
from geinfer.data.vectors import Vector
from geinfer.errors import InputError
from geinfer.options import check_choice, check_count
from geinfer.stats.metrics.base import UNIT_RANGE, PointwiseMetric
from geinfer.stats.metrics.summed import CountedMetric

# sacrebleu's others download a model.
_TOKENIZERS = ("13a", "intl", "zh", "ja-mecab", "ko-mecab", "char", "none")
_REMEMBERED_SEGMENTS = 2**15


def _each_of(references: Any) -> tuple[Any, ...]:
    several = isinstance(references, list | tuple | np.ndarray)
    return tuple(references) if several else (references,)


def _not_references(values: Vector) -> BoolArray:
    cells = map(_each_of, np.asarray(values, dtype=object))
    texts = np.array([bool(cell) and all(isinstance(x, str) for x in cell) for cell in cells], bool)
    return np.asarray(STRING.broken(values) & ~texts)


class _References(Text):
    """Text whose label may be a list of references."""

    def rules(self, role: str) -> tuple[Rule, ...]:
        rules = super().rules(role)
        return (rules[0], replace(STRING, broken=_not_references)) if role == "y_true" else rules


class _Translations(_References):
    """References that are sentences, so that a list of single words is a slip."""

    def observe(
        self, assignment: Assignment, y_true: Vector | None, predicted: Sequence[Vector]
    ) -> tuple[Observations, list[str]]:
        data, notes = super().observe(assignment, y_true, predicted)
        references = [text for cell in present(data.y_true) for text in _each_of(cell)]
        sentences = sum(map(_has_several_words, present(data.y_pred)))
        listed = len(references) > data.n and not any(map(_has_several_words, references))
        if listed and 2 * sentences > data.n:
            raise InputError(
                f"{assignment.fields['y_true'].name} holds lists of single words, and each word "
                "would be taken as a whole reference. Join each reference's tokens with spaces, as "
                "in ' '.join(tokens). A list is for several references of one row."
            )
        return data, notes


def _has_several_words(text: str) -> bool:
    return len(text.split(maxsplit=1)) > 1


class ExactMatch(PointwiseMetric):
    """The share of generated texts that are exactly the same as their reference.

    Case, spacing and punctuation all count. A row's label may be a list of references, and matching
    any one of them is enough.

    It ranges from 0 to 1. Higher is better.

    Examples:
        >>> import geinfer as gi
        >>> gi.estimate(y_true=["Paris", "4"], y_pred=["paris", "4"], metric="exact_match").point
        0.5
    """

    name = "exact_match"
    need = _References()
    higher_is_better = True
    bounds = UNIT_RANGE

    def constant_predictions(self, data: Observations) -> list[Observations]:
        return []

    def _losses(self, data: Observations) -> FloatArray:
        return np.array([text in references for references, text in _segments(data)], np.float64)


def _segments(data: Observations) -> Iterator[tuple[tuple[str, ...], str]]:
    return zip(map(_each_of, present(data.y_true)), present(data.y_pred), strict=True)


@dataclass(frozen=True)
class _CorpusMetric(CountedMetric):
    @property
    def label(self) -> str:
        values = ((each, getattr(self, each.name)) for each in fields(self))
        changed = [f"{each.name}={value!r}" for each, value in values if value != each.default]
        return f"{self.name}({', '.join(changed)})" if changed else self.name

    @abstractmethod
    def count(self, references: tuple[str, ...], text: str) -> Sequence[int]:
        """The counts of one segment."""

    def _counts(self, data: Observations) -> FloatArray:
        return np.array([_counted(self, *segment) for segment in _segments(data)], dtype=np.float64)

    def _library(self, name: str) -> Any:
        try:
            return importlib.import_module(name)
        except ImportError as error:
            raise InputError(
                f"{self.name} needs {name}. Install it with: pip install 'geinfer[text]'"
            ) from error


@lru_cache(_REMEMBERED_SEGMENTS)
def _counted(metric: _CorpusMetric, references: tuple[str, ...], text: str) -> Sequence[int]:
    """Counting is the slow part, and slices and comparisons meet each segment several times."""
    return metric.count(references, text)


class WordErrorRate(_CorpusMetric):
    """The word error rate of generated text, such as a transcript.

    It is `(substituted + deleted + inserted words) / words in the references`, each counted over
    all the rows. Case and punctuation count. Where a reference is empty, every word written is an
    insertion.

    It ranges from 0 upwards. Lower is better.

    Examples:
        >>> import geinfer as gi
        >>> gi.estimate(y_true=["a b c", "d"], y_pred=["a c", "d"], metric="wer").point
        0.25
    """

    name = "wer"
    need = TEXT
    unit: ClassVar[str] = "words"

    def count(self, references: tuple[str, ...], text: str) -> Sequence[int]:
        (reference,) = references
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
    """The character error rate of generated text, such as a transcript.

    It is `(substituted + deleted + inserted characters) / characters in the references`, each
    counted over all the rows. Spaces count as characters, except at the two ends of a text.

    It ranges from 0 upwards. Lower is better.

    Examples:
        >>> import geinfer as gi
        >>> gi.estimate(y_true=["cat", "a"], y_pred=["cut", "a"], metric="cer").point
        0.25
    """

    name = "cer"
    unit = "characters"


@dataclass(frozen=True)
class _Sacre(_CorpusMetric):
    lowercase: bool = False
    need = _Translations()
    higher_is_better = True
    bounds = (0.0, 100.0)

    def __post_init__(self) -> None:
        if not isinstance(self.lowercase, bool):
            raise InputError(f"lowercase must be True or False; got {self.lowercase!r}.")

    def count(self, references: tuple[str, ...], text: str) -> Sequence[int]:
        # No public method gives chrF's counts. sacrebleu's own paired tests call this one.
        streams = [[reference] for reference in references]
        return tuple(_scorer(self)._extract_corpus_statistics([text], streams)[0])

    def notes(self, data: Observations, point: float) -> Iterator[str]:
        signature = _scorer(self).get_signature()
        numbers = {len(references) for references, _ in _segments(data)}
        signature.update("nrefs", numbers.pop() if len(numbers) == 1 else "var")
        yield f"sacrebleu's signature is {signature}."


@cache
def _scorer(metric: _Sacre) -> Any:
    kind = getattr(metric._library("sacrebleu"), metric.name.upper())
    try:
        return kind(**vars(metric), references=[[""]])
    except RuntimeError as error:  # A tokenizer says which package it lacks.
        raise InputError(f"{metric.label} can't run: {' '.join(str(error).split())}") from error


@dataclass(frozen=True)
class Bleu(_Sacre):
    """The BLEU score of a whole set of translations, as sacrebleu computes it.

    It is `100 B (P1 P2 P3 P4)^(1/4)`, where Pn is the share of the generated runs of n tokens that
    the references also have. B penalises short output: it is
    `exp(1 - reference length / generated length)`, or 1 if that is smaller. Everything is counted
    over all the rows. A row's label may be a list of references.

    It ranges from 0 to 100. Higher is better.

    Args:
        lowercase: Whether to ignore case. By default case counts.
        tokenize: The name of sacrebleu's tokenizer. The default is `"13a"`. Chinese needs
            `"bleu(tokenize='zh')"`.

    Examples:
        >>> import geinfer as gi
        >>> labels, predictions = ["a b c d e", "f"], ["a b c d x", "f"]
        >>> result = gi.estimate(y_true=labels, y_pred=predictions, metric="bleu")
        >>> round(result.point, 1)
        67.6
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
    brevity = min(1 - reference_length / length, 0)
    return 100 * math.exp(brevity + sum(map(math.log, precisions)) / 4)


@dataclass(frozen=True)
class Chrf(_Sacre):
    """The chrF score of a whole set of translations, as sacrebleu computes it.

    It is `100 (5 P R) / (4 P + R)`, where P and R are the precision and the recall of runs of
    characters, averaged over the lengths from 1 to 6. Everything is counted over all the rows. A
    row's label may be a list of references.

    It ranges from 0 to 100. Higher is better.

    Args:
        lowercase: Whether to ignore case. By default case counts.
        word_order: The longest run of words to count as well. The default is 0, and 2 gives chrF++.

    Examples:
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
