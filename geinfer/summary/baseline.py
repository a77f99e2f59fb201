"""A model against a baseline model: each metric's paired difference, on any of the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from geinfer.arrays import IntArray
from geinfer.comparison.differences import settled, with_found_dependence
from geinfer.comparison.fixed import tested_difference
from geinfer.comparison.models import ModelSources
from geinfer.comparison.pairs import PairedDifference
from geinfer.comparison.questions import paired_rows
from geinfer.comparison.rows import SameRows
from geinfer.data.binding import Bound
from geinfer.data.frames import as_frame, is_table, match_column
from geinfer.data.layouts import lm_eval
from geinfer.data.observations import Observations
from geinfer.data.outcomes import Outcome
from geinfer.data.roles import PREDICTION_ROLES, is_name
from geinfer.errors import InputError, NotEstimableError
from geinfer.estimators.risk import bind, sample_of
from geinfer.options import Options
from geinfer.records.results import BaselineDifference, Quantity
from geinfer.stats.intervals.inference import Attempts, Inference
from geinfer.stats.intervals.method import Ends, Level
from geinfer.stats.metrics.base import Metric
from geinfer.summary.measures import Measure, as_quantity, each_is_one_group, units_of

MODEL, BASELINE = "the model", "the baseline"


def has_column(data: Any, name: object) -> bool:
    """Whether `data` is a table with a column of this name."""
    if not isinstance(name, str) or data is None or not is_table(data):
        return False
    return match_column(as_frame(data, "predictions").columns, name, "the frame") is not None


@dataclass(frozen=True)
class Baseline:
    """A second model's predictions, beside the data and the roles of the first."""

    given: Any
    """A table, an array, or the name of a column of the predictions or the labels."""
    predictions: Any
    labels: Any
    roles: Mapping[str, Any]

    def against(
        self, measures: Mapping[str, Measure], required: Sequence[str]
    ) -> tuple[dict[str, "DifferenceMeasure"], dict[str, str]]:
        """Each measure's difference, or else why there is none.

        A fault in the baseline is an error if it bears on a `required` difference, or on all.
        """
        bound = {each.metric.need: each.rows for each in measures.values()}
        matched: dict[Outcome, SameRows] = {}
        differences, faults = {}, {}
        for name, measure in measures.items():
            need, options = measure.metric.need, measure.options
            try:
                if need not in matched:
                    models = self._sources(need, bound)
                    both = models.bind(self._labels(need, bound), need, options.missing)
                    matched[need] = paired_rows(both, options.missing, one_frame=models.one_frame)
                differences[name] = DifferenceMeasure.of(measure, matched[need])
            except (InputError, NotEstimableError) as error:
                faults[name] = error
        refused = [name for name, error in faults.items() if isinstance(error, InputError)]
        for name in refused:
            if name in required or not matched:
                raise faults[name]
        return differences, {name: str(error) for name, error in faults.items()}

    @property
    def column(self) -> str | None:
        """The name of the column that holds the predictions, if one does."""
        return self.given if isinstance(self.given, str) else None

    @property
    def _is_apart(self) -> bool:
        return is_table(self.given) and not is_name(self.given)

    def _sources(self, need: Outcome, bound: Mapping[Outcome, Bound]) -> ModelSources:
        model, given = (self.predictions, self.roles), self.given
        shared = {role: each for role, each in self.roles.items() if role not in PREDICTION_ROLES}
        if self._is_apart:
            named = {role: each for role, each in self.roles.items() if _names_columns(each)}
            lm_eval.require_same_documents({MODEL: self.predictions, BASELINE: given})
            return ModelSources({MODEL: model, BASELINE: (given, shared | named)})
        if self.predictions is not None and not is_table(self.predictions):
            # Both are bare arrays, which are read in whichever role a metric needs.
            own = (self.labels, shared | {need.roles[0]: given}) if is_name(given) else None
            return ModelSources({MODEL: model, BASELINE: own or (given, shared)})
        roles = shared | {self._role(bound): given}
        if is_name(given) and not has_column(self.predictions, given):
            return ModelSources({MODEL: model, BASELINE: (self.labels, roles)})
        return ModelSources({MODEL: model, BASELINE: (self.predictions, roles)}, one_frame=True)

    def _role(self, bound: Mapping[Outcome, Bound]) -> str:
        """A column or an array holds what the model's own predictions hold."""
        read = dict.fromkeys(rows.prediction_role for rows in bound.values())
        first, *others = [role for role in PREDICTION_ROLES if role in self.roles] or read
        if others:
            raise InputError(
                f"The model has {' and '.join([first, *others])}, so it is unclear which kind the "
                "baseline is. Give the baseline as a frame or file with such columns, or name only "
                f"the model's matching column, as with {others[0]}=."
            )
        return first

    def _labels(self, need: Outcome, bound: Mapping[Outcome, Bound]) -> Any:
        """A baseline's own table need not repeat the labels that the model's table holds."""
        label = bound[need].columns.get("y_true") if need.labelled else None
        lacking = self._is_apart and label is not None and not has_column(self.given, label)
        if self.labels is not None or not lacking:
            return self.labels
        predicted = {column for rows in bound.values() for column in rows.non_features}
        predicted -= {*self.roles.get("where", ()), bound[need].joined_roles.get("weight")}
        frame = as_frame(self.predictions, "predictions")
        return frame.drop(columns=list(predicted), errors="ignore")


def _names_columns(source: object) -> bool:
    if isinstance(source, Mapping):
        return all(map(is_name, source.values()))
    return is_name(source) or (isinstance(source, list) and all(isinstance(s, str) for s in source))


@dataclass(frozen=True)
class DifferenceMeasure:
    """One metric of the model less that of the baseline. Its rows are the model's."""

    metric: Metric
    rows: Bound
    options: Options
    paired: Mapping[str, Observations]
    source_rows: IntArray
    """Where each pair stands among the model's rows; -1 where only the baseline has it."""
    notes: tuple[str, ...]
    of_one_group: bool = False

    @classmethod
    def of(cls, measure: Measure, rows: SameRows) -> Self:
        """Dependence is sought once, in all the rows, and holds for every part of them."""
        metric = settled(measure.metric, rows.data)
        paired = with_found_dependence(metric, rows.data, MODEL, measure.options)
        options = replace(measure.options, independent=True, progress=False)
        return cls(metric, measure.rows, options, paired, rows.source_rows[MODEL], rows.notes)

    def on(self, subset: IntArray) -> "_PairedEvidence":
        paired, over = self.paired, self.options.average_over
        if len(subset) < self.rows.observations.n:
            if not (kept := np.isin(self.source_rows, subset)).any():
                raise NotEstimableError("The baseline has no such rows.")
            if (group := paired[MODEL].group) is not None:
                # The baseline may have more samples of a question than the model has.
                kept |= (self.source_rows < 0) & np.isin(group, group[kept])
            paired = {name: data.take(kept) for name, data in paired.items()}
        if self.of_one_group:
            paired = {name: replace(data, group=None) for name, data in paired.items()}
            over = "rows" if over == "groups" else over
        evidence = _PairedEvidence(self.metric, paired, replace(self.options, average_over=over))
        evidence.tested(self.options)
        return evidence

    def sliced_into(self, parts: Sequence[IntArray]) -> Self:
        return replace(self, of_one_group=each_is_one_group(self.rows.observations, parts))

    def estimate(self) -> BaselineDifference:
        """The record for all the rows."""
        data = self.paired[BASELINE]
        try:
            found = as_quantity(self.on(np.arange(self.rows.observations.n)).infer(self.options))
        except NotEstimableError as error:
            found = Quantity(point=None, note=str(error))
        point = bind(self.metric, data, self.options.average_over).value()
        return BaselineDifference(baseline=point, estimate=found, n=data.n)


@dataclass(frozen=True)
class _PairedEvidence:
    metric: Metric
    paired: Mapping[str, Observations]
    options: Options
    _tests: dict[str, PairedDifference] = field(default_factory=dict)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        low, high = self.metric.range_on(self.paired[MODEL])
        return low - high, high - low

    @property
    def units(self) -> tuple[int, str]:
        data = self.paired[MODEL]
        statistic = bind(self.metric, data, self.options.average_over)
        return units_of(sample_of(statistic, data, self.options.seed))

    def tested(self, options: Options) -> PairedDifference:
        """A test serves every level and side."""
        if (method := options.interval_method) not in self._tests:
            asked = replace(self.options, interval_method=method)
            self._tests[method] = tested_difference(self.metric, self.paired, asked)
        return self._tests[method]

    def infer(self, options: Options) -> Inference:
        found = self.tested(options)
        if (test := found.test) is None:
            return Inference(point=found.point, notes=[*found.notes])

        def ends(level: Level) -> Ends:
            own = test.ends(level)
            if options.alternative == "two-sided":
                return own
            if found.disagreement is not None and found.effective_n:
                # A difference of counts moves in steps, so one end alone can miss too often.
                half_step = 0.5 / found.effective_n
                own = own._replace(low=own.low - half_step, high=own.high + half_step)
            # Like a comparison's margin, a bound allows for a group on which a model fails whole.
            return own if found.worst_case is None else own.holding(found.worst_case.ends(level))

        attempts = Attempts(test.bounds, options)
        interval = attempts.interval("paired", ends)
        return Inference(
            point=found.point, interval=interval, notes=[*found.notes, *attempts.notes()]
        )

    def pilot(self, options: Options) -> None:
        return None
