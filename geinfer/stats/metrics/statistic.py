"""A statistic: a metric bound to data. Also sums of statistics, and a user's opaque function."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray, dot, run_starts, sort_order
from geinfer.errors import InputError
from geinfer.stats.metrics.known import Known
from geinfer.stats.totals import WeightTotals

# A pseudo-row matters most in the terms with least data; trying every term would be quadratic.
_TERMS_TO_PAD = 5


class Padded(NamedTuple):
    """A statistic after one extreme pseudo-row has been added to its data."""

    value: float
    scatter: float


class Bias(NamedTuple):
    """What leaving out each row in turn shows of how far a statistic lies above the truth."""

    size: float = 0.0
    thin: int = 0
    """How many of the parts have too few rows to show theirs."""
    parts: int = 1
    """How many classes or strata the statistic averages equally."""

    @classmethod
    def of(cls, changes: FloatArray, shares: FloatArray, influence: FloatArray) -> "Bias":
        """From the change without each row, its share of the weight, and its influence."""
        # Influences sum to zero. Adding them leaves what is not linear, so rows can be passed over.
        curvature = changes * (1 - shares) + influence
        defined = np.isfinite(curvature)
        return cls(float(curvature[defined].sum()), thin=int(not defined.all()))

    @classmethod
    def of_sum(cls, terms: Sequence["Bias"]) -> "Bias":
        """The bias of a sum of statistics."""
        sizes, thin, parts = zip(*terms, strict=True)
        return cls(sum(sizes), sum(thin), sum(parts))


Link: TypeAlias = Callable[[Any], Any]


class Aggregate(ABC):
    """What interval methods may ask of a statistic. No answer needs the rows in one place."""

    bounds: tuple[float, float]
    has_influence = True
    """False where influences can only be found by leaving rows out."""

    @property
    @abstractmethod
    def n(self) -> int:
        """The number of rows."""

    @property
    @abstractmethod
    def weight_totals(self) -> WeightTotals:
        """The totals of the rows' weights."""

    @abstractmethod
    def value(self) -> float:
        """The statistic on the data as given; NaN where it is undefined."""

    @property
    def own_interval(self) -> str | None:
        """The name of the interval method that was made for this statistic, if one was."""
        return None

    @property
    def link(self) -> Link | None:
        """The increasing function that makes the statistic of a plain mean, if there is one."""
        return None

    def unlinked(self) -> Self:
        """The plain mean to which `link` is applied."""
        return self

    @property
    def binary(self) -> bool:
        """Whether this is a mean of values that can only be told to be 0 or 1."""
        return False

    @property
    def bias(self) -> Bias:
        """The jackknife's estimate of the bias, were the rows independent."""
        return Bias()

    def known(self) -> Known:
        """What is known of rows that the sample may have missed."""
        return Known()

    def knowing(self, lowest: float, highest: float) -> Self:
        """The statistic, given that rows with these losses are possible."""
        return self

    def n_ones(self) -> int:
        """Of binary values, how many that count are 1."""
        return 0

    def class_totals(self) -> list[WeightTotals]:
        """For a ranking, the totals of the positive rows' weights, then of the negative ones'."""
        return []

    @property
    def can_pad(self) -> bool:
        """Whether the worst and the best possible rows are known."""
        return False

    def padded(self, weight: float) -> tuple[Padded, Padded]:
        """The lowest and the highest that one more row of this weight could make the statistic."""
        raise TypeError(f"{type(self).__name__} has no extreme rows.")

    def scatter(self) -> float:
        """The variance that the statistic would have if each unit of weight were a separate row."""
        raise TypeError(f"{type(self).__name__} has no scatter.")


class Statistic(Aggregate):
    """A number computed from weighted rows that are at hand."""

    weights: FloatArray
    """Each row's sampling weight; zero for a row that plays no part."""

    @property
    def n(self) -> int:
        return len(self.weights)

    @cached_property
    def weight_totals(self) -> WeightTotals:
        return WeightTotals.of(self.weights)

    def row_values(self) -> FloatArray | None:
        """The values that are averaged, if this is a mean, with or without a `link`."""
        return None

    def class_weights(self) -> list[FloatArray]:
        """For a ranking, the positive rows' weights, then the negative ones', zero elsewhere."""
        return []

    def class_totals(self) -> list[WeightTotals]:
        return [WeightTotals.of(weights) for weights in self.class_weights()]

    def summands(self) -> FloatArray | None:
        """Columns, by row, whose sums determine the statistic, if a few do. Weights come first."""
        return None

    def from_sums(self, sums: FloatArray) -> FloatArray:
        """The statistic for each row of summed `summands`."""
        raise TypeError(f"{type(self).__name__} is not a function of sums.")

    def left_out(self) -> FloatArray | None:
        """The statistic without each row in turn; None if it has no bias or that is slow."""
        plain_mean = self.row_values() is not None and self.link is None
        if plain_mean or (summands := self.summands()) is None:
            return None
        return self.from_sums(summands.sum(axis=0) - summands)

    @cached_property
    def bias(self) -> Bias:
        with np.errstate(all="ignore"):
            if (left_out := self.left_out()) is None:
                return Bias()
            shares = self.weights / self.weights.sum()
            return Bias.of(left_out - self.value(), shares, self.influence())

    @abstractmethod
    def values(self, counts: IntArray) -> FloatArray:
        """The statistic under each row of `counts`, which says how often each data row occurs."""

    def values_across(self, counts: IntArray, by_row: IntArray) -> FloatArray:
        """`values`, given also the transpose of the counts, which many statistics can share."""
        return self.values(counts)

    @abstractmethod
    def influence(self, counts: IntArray | None = None) -> FloatArray:
        """Each row's weight times the derivative of the statistic in that weight.

        Influences sum to zero, and for independent rows their squares sum to the variance.
        """

    @abstractmethod
    def take(self, rows: IntArray) -> Self:
        """The same statistic on these rows, in this order."""

    @abstractmethod
    def keys(self) -> list[AnyArray]:
        """Columns such that rows that agree on all of them are interchangeable."""

    def separate_terms(self) -> Sequence["Term"]:
        """The terms, if this is a sum of statistics that each have rows of their own."""
        return ()

    def leverage(self) -> FloatArray:
        """The share of the statistic that rests on each row, up to a common factor."""
        return self.weights

    def parts(self) -> IntArray | None:
        """Codes of the samples that a several-sample statistic compares, such as AUC's classes."""
        return None

    def trace(self) -> FloatArray:
        """A number for each row whose dependence over time resembles the statistic's."""
        return self.influence()

    def scatter(self) -> float:
        influence = self.influence()
        per_weight = np.divide(
            influence, self.weights, out=np.zeros(self.n), where=self.weights > 0
        )
        return dot(influence, per_weight)


@dataclass(frozen=True, eq=False)
class Term:
    """One statistic in a sum."""

    coefficient: float | Statistic
    """A constant, or a statistic of the same rows, such as a class's share."""
    statistic: Statistic
    rows: IntArray | None = None
    """The rows that the statistic is of, if not all. No two terms' subsets may overlap."""

    def factor(self) -> float:
        """The coefficient on the data as given."""
        coefficient = self.coefficient
        return coefficient.value() if isinstance(coefficient, Statistic) else coefficient

    def values(self, counts: IntArray) -> FloatArray:
        """The term under each row of counts, which are of its own rows."""
        coefficient = self.coefficient
        factors = coefficient.values(counts) if isinstance(coefficient, Statistic) else coefficient
        return factors * self.statistic.values(counts)

    def influence(self, counts: IntArray | None) -> FloatArray:
        """The influence of the term's own rows, by the product rule."""
        if counts is not None and self.rows is not None:
            counts = counts[self.rows]
        influence = self.factor() * self.statistic.influence(counts)
        if isinstance(self.coefficient, Statistic):
            influence += self.statistic.value() * self.coefficient.influence(counts)
        return influence

    def bias(self) -> Bias:
        """The bias of the product. A class that counts by its share counts little if it is thin."""
        own, coefficient = self.statistic.bias, self.coefficient
        if not isinstance(coefficient, Statistic):
            return own._replace(size=coefficient * own.size)
        covariance = dot(coefficient.influence(), self.statistic.influence())
        return Bias(self.factor() * own.size + covariance)

    def sensitivity(self, leverage: FloatArray) -> float:
        """The largest share of the sum that rests on one row, given the statistic's leverage."""
        return float(self.factor() * leverage.max() / leverage.sum())

    def take(self, own: IntArray, rows: IntArray | None) -> Self:
        """The term on these of its `own` rows, which stand at `rows` among all the new ones."""
        coefficient = self.coefficient
        if isinstance(coefficient, Statistic):
            coefficient = coefficient.take(own)
        return type(self)(coefficient, self.statistic.take(own), rows)

    @property
    def where(self) -> IntArray | slice:
        """An index for the term's rows."""
        return slice(None) if self.rows is None else self.rows


@dataclass(frozen=True, eq=False)
class Combination(Statistic):
    """The sum of its terms."""

    terms: Sequence[Term]
    weights: FloatArray
    bounds: tuple[float, float]

    def __post_init__(self) -> None:
        has_influence = all(term.statistic.has_influence for term in self.terms)
        object.__setattr__(self, "has_influence", has_influence)

    def value(self) -> float:
        total = sum(term.factor() * term.statistic.value() for term in self.terms)
        return float(np.clip(total, *self.bounds))

    def values(self, counts: IntArray) -> FloatArray:
        total = np.zeros(len(counts))
        for term in self.terms:
            total += term.values(counts if term.rows is None else counts.take(term.rows, axis=1))
        return total

    def separate_terms(self) -> Sequence[Term]:
        return self.terms if all(term.rows is not None for term in self.terms) else ()

    def influence(self, counts: IntArray | None = None) -> FloatArray:
        influence = np.zeros(self.n)
        for term in self.terms:
            influence[term.where] += term.influence(counts)
        return influence

    @cached_property
    def bias(self) -> Bias:
        return Bias.of_sum([term.bias() for term in self.terms])

    def known(self) -> Known:
        return Known.of_sum([(term.factor(), term.statistic.known()) for term in self.terms])

    def knowing(self, lowest: float, highest: float) -> Self:
        terms = [
            replace(term, statistic=term.statistic.knowing(lowest, highest)) for term in self.terms
        ]
        return replace(self, terms=terms)

    def take(self, rows: IntArray) -> Self:
        owner, place = np.full(self.n, len(self.terms)), np.zeros(self.n, dtype=np.intp)
        for index, term in enumerate(self.terms):
            if term.rows is not None:
                owner[term.rows], place[term.rows] = index, np.arange(len(term.rows))
        owners, places = owner[rows], place[rows]
        edges = np.cumsum(np.bincount(owners, minlength=len(self.terms)))
        terms = [
            term.take(rows, None) if term.rows is None else term.take(places[kept], kept)
            for term, kept in zip(
                self.terms, np.split(owners.argsort(kind="stable"), edges), strict=False
            )
        ]
        return replace(self, terms=terms, weights=self.weights[rows])

    def keys(self) -> list[AnyArray]:
        keys: list[AnyArray] = []
        within_subsets = np.zeros(self.n, dtype=np.int64)
        for index, term in enumerate(self.terms):
            own = term.statistic.keys()
            if term.rows is None:
                keys += own
                continue
            order = sort_order(own)
            ranks = np.cumsum(run_starts([key[order] for key in own]))
            within_subsets[term.rows[order]] = index * self.n + ranks
        return [within_subsets, *keys]

    def leverage(self) -> FloatArray:
        leverage = np.zeros(self.n)
        for term in self.terms:
            own = term.statistic.leverage()
            leverage[term.where] += abs(term.factor()) * own / own.sum()
        return leverage

    def parts(self) -> IntArray | None:
        if any(term.rows is not None for term in self.terms):
            return None
        first, *others = (term.statistic.parts() for term in self.terms)
        if first is None or any(p is None or not np.array_equal(first, p) for p in others):
            return None
        return first

    def trace(self) -> FloatArray:
        trace = np.zeros(self.n)
        for term in self.terms:
            trace[term.where] += term.factor() * term.statistic.trace()
        return trace

    @property
    def can_pad(self) -> bool:
        return all(term.factor() >= 0 and term.statistic.can_pad for term in self.terms)

    def padded(self, weight: float) -> tuple[Padded, Padded]:
        sensitivities = [term.sensitivity(term.statistic.leverage()) for term in self.terms]
        return padded_sum(self, self.terms.__getitem__, sensitivities, weight)


def padded_sum(
    whole: Statistic, term_at: Callable[[int], Term], sensitivities: Sequence[float], weight: float
) -> tuple[Padded, Padded]:
    """`padded` for a sum of terms, where the extra row joins one of the most sensitive."""
    value, scatter = whole.value(), whole.scatter()
    outcomes: list[Padded] = []
    for index in np.argsort(np.negative(sensitivities), kind="stable")[:_TERMS_TO_PAD]:
        term = term_at(index)
        own, factor = term.statistic, term.factor()
        others = max(scatter - factor**2 * own.scatter(), 0)
        outcomes += [
            Padded(value + factor * (end.value - own.value()), others + factor**2 * end.scatter)
            for end in own.padded(weight)
        ]
    return min(outcomes), max(outcomes)


def difference(first: Statistic, second: Statistic, rows: IntArray | None = None) -> Combination:
    """The first statistic minus the second, which is of `rows` if they are given."""
    bounds = (first.bounds[0] - second.bounds[1], first.bounds[1] - second.bounds[0])
    weights = np.maximum(first.weights, second.weights) if rows is None else first.weights
    return Combination([Term(1.0, first), Term(-1.0, second, rows)], weights, bounds)


@dataclass(frozen=True, eq=False)
class OpaqueStatistic(Statistic):
    """Evaluates the function on rows repeated as often as they are counted."""

    function: Callable[..., Any]
    labels: AnyArray
    predictions: AnyArray
    classes: IntArray | None
    weights: FloatArray
    weighted: bool
    bounds: tuple[float, float]
    has_influence = False

    @cached_property
    def _value(self) -> float:
        return self._on(np.arange(self.n))

    def value(self) -> float:
        return self._value

    def values(self, counts: IntArray) -> FloatArray:
        results = np.full(len(counts), np.nan)
        classes = self._classes_in(np.arange(self.n))
        for replicate, drawn in enumerate(counts):
            rows = np.repeat(np.arange(self.n), drawn)
            # Many functions answer 0 where a class is missing, which would pass for a result.
            if len(rows) and self._classes_in(rows) == classes:
                try:
                    results[replicate] = self._on(rows)
                except (ValueError, ArithmeticError):
                    continue
        return results

    def influence(self, counts: IntArray | None = None) -> FloatArray:
        raise InputError(
            "This method needs a built-in or per-row metric, not a SetMetric. Choose another "
            "method, or write the metric as a RowMetric or SummedMetric."
        )

    def trace(self) -> FloatArray:
        labels = self.labels if self.classes is None else self.classes
        predictions = self.predictions.reshape(self.n, -1)[:, 0]
        if predictions.dtype.kind == "f" and labels.dtype.kind in "biuf":
            return np.abs(labels - predictions, dtype=np.float64)
        return np.not_equal(self.labels, predictions).astype(np.float64)

    def take(self, rows: IntArray) -> Self:
        return replace(
            self,
            labels=self.labels[rows],
            predictions=self.predictions[rows],
            classes=None if self.classes is None else self.classes[rows],
            weights=self.weights[rows],
        )

    def keys(self) -> list[AnyArray]:
        columns = [self.labels, *self.predictions.reshape(self.n, -1).T, self.weights]
        return [column.astype(str) if column.dtype == object else column for column in columns]

    def _classes_in(self, rows: IntArray) -> int:
        return 0 if self.classes is None else int(np.count_nonzero(np.bincount(self.classes[rows])))

    def _on(self, rows: IntArray) -> float:
        keywords = {"sample_weight": self.weights[rows]} if self.weighted else {}
        with np.errstate(all="ignore"):
            return float(self.function(self.labels[rows], self.predictions[rows], **keywords))
