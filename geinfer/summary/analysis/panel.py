"""Which metrics a summary reports, each bound to its aligned rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import get_args

from geinfer.data.align import align
from geinfer.data.aligned import Aligned
from geinfer.data.observations import FunctionNeed, Need, Observations, present
from geinfer.data.offers import Offer, offered
from geinfer.data.roles import Roles
from geinfer.data.sources import Data
from geinfer.errors import InputError, NotEstimableError
from geinfer.estimators.binding import bind
from geinfer.options import Options
from geinfer.records.results import Task
from geinfer.stats.metrics.base import ClassMetric, Metric
from geinfer.stats.metrics.custom import Undescribed
from geinfer.stats.metrics.means import is_binary
from geinfer.stats.metrics.registry import MetricLike, MetricOptions, resolve_metric
from geinfer.summary.analysis.measuring import Measure

_USUAL: dict[Task, str] = {
    "classification": "error accuracy balanced_accuracy recall specificity precision npv f1 mcc "
    "auc average_precision brier log_loss",
    "regression": "mae rmse mse r2 mape",
    "values": "mean",
}
_OF_ANY_TASK = ("values", *get_args(FunctionNeed))
_NOT_AVERAGED = ("specificity", "npv")
_LACKING: dict[Need, str] = {
    "classes": "Needs predicted classes (y_pred) or probabilities (y_prob).",
    "scores": "Needs scores (y_score) or probabilities (y_prob).",
    "probabilities": "Needs probabilities (y_prob).",
}


@dataclass
class Panel:
    """The metrics of one summary, by names that `estimate` also accepts."""

    predictions: Data | None
    labels: Data | None
    roles: Roles
    options: Options
    described: MetricOptions
    measures: dict[str, Measure] = field(default_factory=dict)
    unavailable: dict[str, str] = field(default_factory=dict)
    asked: dict[str, Metric] = field(default_factory=dict)
    """The metrics that the caller named, in order."""
    notes: list[str] = field(default_factory=list)
    _needs: Sequence[Need] = ()
    _aligned: dict[Need, Aligned] = field(default_factory=dict)

    def ask(self, metric: MetricLike) -> str:
        """Add a metric that the caller named, and return its name. Bad input is an error."""
        if isinstance(metric, str) and metric in self.asked:
            return metric
        resolved = resolve_metric(metric)
        name = _name_of(resolved)
        if name not in self.asked:
            self.asked[name] = resolved
            self._add(name, resolved, excused=(NotEstimableError,))
        elif isinstance(resolved, Undescribed) and resolved != self.asked[name]:
            raise InputError(
                f"Two metrics are called {name!r}. Name them apart, as in RowMetric(f, name='a')."
            )
        return name

    def complete(self, *, with_usual: bool) -> Task:
        """Decide the task, and add the metrics that suit it."""
        task, self._needs = self._task()
        for metric in self._usual(task, self._needs) if with_usual else ():
            if (name := _name_of(metric)) not in self.asked:
                self._add(name, metric, excused=(NotEstimableError, InputError))
        if not self.measures:
            raise NotEstimableError(" ".join(dict.fromkeys(self.unavailable.values())))
        return task

    def rows(self, need: Need) -> Aligned:
        """The rows as `estimate` aligns them for a metric with this need."""
        if need not in self._aligned:
            self._aligned[need] = align(
                self.predictions, self.labels, self.roles, need=need, missing=self.options.missing
            )
        return self._aligned[need]

    def probabilities(self) -> Aligned | None:
        """The rows with their predicted probabilities, if the data has them."""
        return self.rows("probabilities") if "probabilities" in self._needs else None

    def _task(self) -> tuple[Task, Sequence[Need]]:
        named = [self.rows(metric.need).need for metric in self.asked.values()]
        if named[:1] == ["values"]:
            return "values", named
        offer = offered(self.predictions, self.labels, self.roles)
        needs = [*offer.needs, *named]
        stated = [m.need for m in self.asked.values() if m.need not in _OF_ANY_TASK]
        if stated:
            return "regression" if stated[0] == "numbers" else "classification", needs
        if "numbers" in needs and "scores" not in needs:
            self.notes += _on_the_guess(offer, self.rows("numbers").observations)
        return offer.task, needs

    def _usual(self, task: Task, needs: Sequence[Need]) -> Iterator[Metric]:
        for metric in map(resolve_metric, _USUAL[task].split()):
            if metric.need not in needs:
                self.unavailable[metric.name] = _LACKING[metric.need]
                continue
            data = self.rows(metric.need).observations
            many = len(data.classes or ()) > 2 and data.positive is None
            if not (many and isinstance(metric, ClassMetric)):
                yield metric
            elif metric.name not in _NOT_AVERAGED:
                yield metric if self.described.get("average") else metric.averaged("macro")

    def _add(self, name: str, metric: Metric, excused: tuple[type[Exception], ...]) -> None:
        rows = self.rows(metric.need)
        metric = self._described(metric)
        try:
            measure = Measure(metric.settled(rows.observations), rows, self.options)
            bind(measure.metric, rows.observations, self.options.average_over)
            if self.options.interval_method != "auto":
                measure.infer(measure.sample())
        except excused as error:
            self.unavailable[name] = str(error)
        else:
            self.measures[name] = measure

    def _described(self, metric: Metric) -> Metric:
        """Give each metric those of the shared keywords that it takes."""
        given = self.described
        if isinstance(metric, ClassMetric) and metric.average is None:
            return replace(metric, average=given.get("average"))
        if isinstance(metric, Undescribed):
            direction = given.get("higher_is_better")
            return resolve_metric(metric, bounds=given.get("bounds"), higher_is_better=direction)
        return metric


def _on_the_guess(offer: Offer, data: Observations) -> Iterator[str]:
    """Say so where numbers could have been read as another task."""
    binary = is_binary(present(data.y_true))
    if "classes" in offer.needs and not binary:
        other = "mae" if offer.task == "classification" else "error"
        yield (
            f"The labels and predictions are whole numbers, and were taken as a {offer.task} "
            f"task. If that is wrong, name a metric such as {other}."
        )
    elif binary and offer.task == "regression":
        yield (
            "The labels are 0 or 1 and the predictions are not, so this was taken as a regression "
            "task. If they are probabilities, give them as y_prob; if scores, as y_score."
        )


def _name_of(metric: Metric) -> str:
    if isinstance(metric, ClassMetric) and metric.average in ("macro", "weighted"):
        return f"{metric.name}_{metric.average}"
    return metric.label
