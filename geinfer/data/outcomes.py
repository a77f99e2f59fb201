"""What a metric reads: one class for each kind of outcome.

An outcome says which roles can serve it, which rules their cells must meet, and how the validated
columns become `Observations`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, TypeAlias, cast

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray, FloatArray, by_rows
from geinfer.data.classes import (
    Classes,
    binary_matrix,
    by_name,
    by_position,
    classes_as_given,
    compare_vocabularies,
    declared_classes,
    find_classes,
    most_probable,
    placeholders,
    positive_code,
    refuse_other_class,
    rounding_notes,
    two_classes,
)
from geinfer.data.frames import Field
from geinfer.data.keys import encode
from geinfer.data.observations import Observations, present
from geinfer.data.roles import PREDICTION_ROLES, ROLES, column_names
from geinfer.data.rules import CLASS, FINITE, NUMBER, RULES, STRING, Rule
from geinfer.data.vectors import (
    Vector,
    as_given,
    as_matrix,
    as_numbers,
    is_null,
    listed,
    not_numbers,
    shown,
)
from geinfer.errors import InputError

Task: TypeAlias = Literal["regression", "classification", "values", "text", "survival"]
_Observed: TypeAlias = tuple[Observations, list[str]]


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """The fields that an estimate reads."""

    need: "Outcome"
    """What the fields amount to; never `AsGiven`."""
    predicted: Sequence[Field]
    """One field, or one for each column of `y_prob` or `y_score`."""
    probability_classes: Sequence[Hashable] | None
    probability_name: Hashable | None
    """What a single column of `y_prob` is called, which may give its class away."""
    fields: Mapping[str, Field]
    """The label, the id and the design's roles."""
    prediction_ids: Field | None
    """The other side of the join, if there is one."""
    settings: Mapping[str, Hashable]
    """The roles that are single values, of those that are set."""
    notes: tuple[str, ...]
    for_function: bool = False
    """Whether a user's function reads the values, which must then be kept as they were given."""

    @property
    def positive(self) -> Hashable | None:
        """The class that was named as positive."""
        return self.settings.get("positive")

    def number(self, setting: str) -> float | None:
        """The threshold, the prevalence or the horizon, if it was given."""
        return cast("float | None", self.settings.get(setting))

    @property
    def is_for_positive_class(self) -> bool:
        """Whether the prediction is a single column that names no class."""
        return len(self.predicted) == 1 and self.probability_classes is None

    @property
    def columns(self) -> dict[str, str]:
        """The name of the column behind each role that a frame supplied."""
        names = {r: ", ".join(map(str, f.labels)) for r, f in self.fields.items() if f.labels}
        if labels := list({str(f.label): None for f in self.predicted if f.label is not None}):
            brief = labels if len(labels) <= 6 else [*labels[:3], "...", labels[-1]]
            names[self.predicted[0].role] = ", ".join(brief)
        return names


@dataclass(frozen=True)
class Outcome(ABC):
    """A kind of label and prediction."""

    name: ClassVar[str]
    roles: ClassVar[tuple[str, ...]]
    """The prediction roles that can serve it, the preferred one first."""
    task: ClassVar[Task | None]
    cell_rules: ClassVar[tuple[Rule, ...]] = (NUMBER, FINITE)
    """What `y_true` and `y_pred` must meet, besides being there."""
    labelled: ClassVar[bool] = True
    has_classes: ClassVar[bool] = False
    only_ranks: ClassVar[bool] = False
    """Whether only the order of the predictions matters, so that they need not sum to 1."""
    for_function: ClassVar[bool] = False
    censored: ClassVar[bool] = False
    """Whether it allows for follow-up that ends before the event is seen."""
    verbatim: ClassVar[bool] = False
    """Whether labels and predictions are text that must stay as it is, even when blank."""
    sampled: ClassVar[bool] = False
    """Whether rows are samples of questions."""

    @property
    def uses_cut_off(self) -> bool:
        """Whether probabilities or scores reach it as classes, so that `threshold` changes it."""
        return self.roles[0] == "y_pred" and (self.has_classes or self.for_function)

    def read_options(self, roles: Mapping[str, Any]) -> dict[str, Any]:
        """The options of the reader with which files keep what this outcome needs."""
        return {}

    def rules(self, role: str) -> tuple[Rule, ...]:
        """The rules that a role's column must meet."""
        own = tuple(RULES[name] for name in ROLES[role].rules)
        if role not in ("y_true", "y_pred", "proxy"):
            return own
        return (replace(own[0], broken=is_null) if self.verbatim else own[0], *self.cell_rules)

    def settled(self, y_true: Field | None, predicted: Sequence[Field]) -> "Outcome":
        """The outcome that these fields are read as."""
        return self

    def completed(
        self, data: Observations, assignment: Assignment, cells: Callable[[Field], Vector]
    ) -> Observations:
        """The observations once they have their design. `cells` gives a field in the kept rows."""
        return data

    @abstractmethod
    def observe(
        self, assignment: Assignment, y_true: Vector | None, predicted: Sequence[Vector]
    ) -> _Observed:
        """The arrays that a metric reads, without the design, and notes on what was decided."""


class Numbers(Outcome):
    """`y_true` and `y_pred` as finite floats."""

    name = "numbers"
    roles = ("y_pred",)
    task = "regression"

    def observe(
        self, assignment: Assignment, y_true: Vector | None, predicted: Sequence[Vector]
    ) -> _Observed:
        """Convert both columns."""
        labels = as_numbers(present(y_true))
        return Observations(n=len(labels), y_true=labels, y_pred=as_numbers(predicted[0])), []


class Text(Outcome):
    """`y_true` and `y_pred` as arrays of strings, exactly as they were written."""

    name = "text"
    roles = ("y_pred",)
    task = "text"
    cell_rules = (STRING,)
    verbatim = True

    def read_options(self, roles: Mapping[str, Any]) -> dict[str, Any]:
        """Keep the two columns verbatim."""
        sources = [roles.get(role) for role in ("y_true", "y_pred")]
        named = [str(name) for source in sources for name in column_names(source)]
        return {"verbatim": list(dict.fromkeys(["y_true", "y_pred", *named]))}

    def observe(
        self, assignment: Assignment, y_true: Vector | None, predicted: Sequence[Vector]
    ) -> _Observed:
        """Keep both columns as they are."""
        labels, texts = (np.asarray(each, dtype=object) for each in (y_true, predicted[0]))
        return Observations(n=len(labels), y_true=labels, y_pred=texts), []


class Values(Outcome):
    """`value`: a loss or score for each row, computed elsewhere."""

    name = "values"
    roles = ("value",)
    task = "values"
    labelled = False

    def observe(
        self, assignment: Assignment, y_true: Vector | None, predicted: Sequence[Vector]
    ) -> _Observed:
        """Convert the column."""
        return Observations(n=len(predicted[0]), value=as_numbers(predicted[0])), []


class Probabilities(Outcome):
    """`y_true` as codes into `classes`, and `y_prob` with a column for each class."""

    name = "probabilities"
    roles: ClassVar[tuple[str, ...]] = ("y_prob", "y_logit")
    task = "classification"
    cell_rules = (CLASS,)
    has_classes = True

    def observe(
        self, assignment: Assignment, y_true: Vector | None, predicted: Sequence[Vector]
    ) -> _Observed:
        """Match the columns to the classes."""
        classes, matrix = _probabilities(assignment, present(y_true), predicted)
        role = assignment.predicted[0].role
        logs = None
        if role == "y_logit" and self.only_ranks:
            # Probabilities would round confident rows into ties.
            two = matrix.shape[1] == 2
            matrix = matrix - matrix[:, ::-1] if two else by_rows(_log_softmax, matrix)
        elif role == "y_logit":
            logs = by_rows(_log_softmax, matrix)
            matrix = np.exp(logs)
        elif role == "y_score" and len(predicted) == 2:
            # Two logits mean something only against each other.
            matrix = matrix - matrix[:, ::-1]
        data = _classified(classes, assignment.positive, y_prob=matrix, log_prob=logs)
        if assignment.is_for_positive_class:
            refuse_other_class(assignment.probability_name, classes.names, data.positive, role)
        summed = len(predicted) > 1 and not self.only_ranks
        return data, [*classes.notes, *(rounding_notes(matrix) if summed else ())]


class Scores(Probabilities):
    """`y_true` as codes into `classes`, and `y_score` or else `y_prob`."""

    name = "scores"
    roles = ("y_score", "y_prob", "y_logit")
    only_ranks = True

    def observe(
        self, assignment: Assignment, y_true: Vector | None, predicted: Sequence[Vector]
    ) -> _Observed:
        """Keep a single score as it is, and match several to the classes."""
        score, positive = assignment.predicted[0], assignment.positive
        if score.role != "y_score" or not assignment.is_for_positive_class:
            return super().observe(assignment, y_true, predicted)
        found = find_classes(present(y_true), None, positive)
        classes = two_classes(found, positive, score.role, score.label)
        data = _classified(classes, positive, y_score=as_numbers(predicted[0]))
        refuse_other_class(score.label, classes.names, data.positive, score.role)
        return data, [*classes.notes]


class PredictedClasses(Probabilities):
    """`y_true` and `y_pred` as codes into `classes`."""

    name = "classes"
    roles = ("y_pred", "y_prob", "y_logit")

    def observe(
        self, assignment: Assignment, y_true: Vector | None, predicted: Sequence[Vector]
    ) -> _Observed:
        """Code both columns alike. Without `y_pred`, predict the most probable class."""
        field, positive, labels = assignment.predicted[0], assignment.positive, present(y_true)
        if (threshold := assignment.number("threshold")) is not None:
            return self._cut(threshold, assignment, labels, predicted)
        if field.role != "y_pred":
            return self._decided(assignment, *super().observe(assignment, y_true, predicted))
        if field.verbatim:
            classes, notes = classes_as_given(as_given(labels), as_given(predicted[0])), []
        else:
            classes = find_classes(labels, predicted[0], positive)
            notes = compare_vocabularies(classes, assignment.fields["y_true"].name, field.name)
        return _classified(classes, positive, y_pred=classes.other), [*classes.notes, *notes]

    def _cut(
        self, threshold: float, assignment: Assignment, y_true: Vector, predicted: Sequence[Vector]
    ) -> _Observed:
        scored = assignment.predicted[0].role == "y_score"
        if not (scored or 0 <= threshold <= 1):
            raise InputError(
                f"threshold must be a probability, from 0 to 1; got {threshold:g}. For 5%, give "
                "0.05. To cut a score, name it with y_score= (--y-score)."
            )
        if scored and len(predicted) > 1:
            raise InputError(
                "threshold= cuts one score. Give y_score for the positive class alone."
            )
        data, notes = (SCORES if scored else PROBABILITIES).observe(assignment, y_true, predicted)
        code = positive_of_two(data, "threshold=")
        scores = present(data.y_prob)[:, code] if data.y_score is None else data.y_score
        y_pred = np.where(scores >= threshold, code, 1 - code)
        note = (
            f"{shown(present(data.classes)[code])} was predicted where the "
            f"{'score' if scored else 'probability'} is at least {threshold:g}."
        )
        cut = replace(data, y_pred=y_pred, y_prob=None, log_prob=None, y_score=None)
        return cut, [*notes, note]

    def _decided(self, assignment: Assignment, data: Observations, notes: list[str]) -> _Observed:
        matrix = present(data.y_prob)
        if assignment.is_for_positive_class:
            code = data.positive or 0
            y_pred = np.where(matrix[:, code] > 0.5, code, 1 - code)
            name = shown(present(data.classes)[code])
            logit = assignment.predicted[0].role == "y_logit"
            rule = "y_logit is above 0" if logit else "y_prob is above 0.5"
            note = f"There is no y_pred, so {name} was predicted where {rule}."
        else:
            y_pred, note = most_probable(matrix, present(data.y_true))
        return replace(data, y_pred=y_pred, y_prob=None, log_prob=None), [*notes, note]


@dataclass(frozen=True)
class Censored(Outcome):
    """`y_true` says whether the event ended the `follow_up`. Predictions are of the event."""

    predictions: Outcome
    """How they are read: as scores that rank, or as risks or classes by the `horizon`."""

    name = "censored"
    task = "survival"
    cell_rules = (CLASS,)
    has_classes = True
    censored = True

    @property
    def roles(self) -> tuple[str, ...]:  # type: ignore[override]
        """Those of the predictions."""
        return self.predictions.roles

    def observe(
        self, assignment: Assignment, y_true: Vector | None, predicted: Sequence[Vector]
    ) -> _Observed:
        """Observe two classes, of which the positive one is the event."""
        horizon = assignment.number("horizon")
        if horizon is None and not self.predictions.only_ranks:
            raise InputError(
                "A predicted risk is the chance of the event by a certain time. Give that time as "
                "horizon= (--horizon)."
            )
        data, notes = self.predictions.observe(assignment, y_true, predicted)
        positive_of_two(data, "follow_up=")
        return replace(data, horizon=horizon), notes


@dataclass(frozen=True)
class AsGiven(Outcome):
    """For a user's function: `given_true` and `given_pred`, beside whatever they amount to."""

    role: Literal["y_pred", "y_prob", "y_score"] | None
    """The kind of prediction that the function reads; None for the first that the data has."""

    task = None
    for_function = True

    @property
    def name(self) -> str:  # type: ignore[override]
        """The role, or "anything"."""
        return self.role or "anything"

    @property
    def roles(self) -> tuple[str, ...]:  # type: ignore[override]
        """The role, and then probabilities, from which the others can be derived."""
        derived = (self.role, *PROBABILITIES.roles) if self.role else PREDICTION_ROLES
        return tuple(dict.fromkeys(derived))

    def rules(self, role: str) -> tuple[Rule, ...]:
        """Any cell will do as a label or a prediction, even blank text, unless it is null."""
        own = super().rules(role)
        return (replace(own[0], broken=is_null),) if role in ("y_true", "y_pred", "proxy") else own

    def settled(self, y_true: Field | None, predicted: Sequence[Field]) -> Outcome:
        """What the fields amount to."""
        role = predicted[0].role
        if y_true is None:
            return VALUES
        text = not_numbers(y_true.values).any()
        if role == "y_pred":
            return CLASSES if text or not_numbers(predicted[0].values).any() else NUMBERS
        if self.role == "y_pred":
            return CLASSES
        if role == "y_score" and len(predicted) == 1 and not text:
            graded = pd.Series(as_numbers(y_true.values)).nunique() > 2
            return NUMBERS if graded else SCORES
        return SCORES if "y_score" in (self.role, role) else PROBABILITIES

    def observe(
        self, assignment: Assignment, y_true: Vector | None, predicted: Sequence[Vector]
    ) -> _Observed:
        """Observe what the fields amount to, and add them as they were given."""
        data, notes = assignment.need.observe(assignment, y_true, predicted)
        if y_true is None:
            return data, notes
        labels, role = as_given(y_true), assignment.predicted[0].role
        if role != "y_pred" and assignment.need == CLASSES:
            # Classes that were derived from probabilities are spelled as the labels spell them.
            spelled = dict(enumerate(present(data.classes)))
            spelled.update(zip(present(data.y_true).tolist(), labels, strict=True))
            given = as_given(np.array(list(spelled.values()), dtype=object))[present(data.y_pred)]
        elif role == "y_logit" and len(predicted) == 1 and data.positive is None:
            given = present(data.y_prob)[:, 0]
        elif data.y_prob is None or (len(predicted) == 1 and data.positive is None):
            given = as_given(predicted[0])
        elif data.y_prob.shape[1] == 2 and data.positive is not None:
            given = data.y_prob[:, data.positive]
        else:
            given = data.y_prob
        return replace(data, given_true=labels, given_pred=given), notes


NUMBERS, VALUES, TEXT = Numbers(), Values(), Text()
CLASSES, PROBABILITIES, SCORES = PredictedClasses(), Probabilities(), Scores()
ANYTHING = AsGiven(None)
OUTCOMES = (NUMBERS, CLASSES, PROBABILITIES, SCORES, VALUES)
"""Those that the package's own metrics read."""


def observe(
    assignment: Assignment, y_true: Vector | None, predicted: Sequence[Vector]
) -> tuple[Observations, list[str]]:
    """The observations, without their design, and notes on what was decided."""
    if stand_ins := placeholder_labels(assignment, y_true, predicted)[0]:
        raise InputError(
            f"{assignment.fields['y_true'].name} has {listed(stand_ins)}, which is never predicted "
            'and usually marks a missing label. Pass missing="drop" to leave those rows out '
            "(in partitioned data, blank them first). If it is a real class, rename it or give "
            "the labels a categorical dtype."
        )
    reader = ANYTHING if assignment.for_function else assignment.need
    data, notes = reader.observe(assignment, y_true, predicted)
    return replace(data, threshold=assignment.number("threshold")), notes


def positive_of_two(data: Observations, keyword: str) -> int:
    """The positive class's code, for a keyword that needs it and one other class."""
    if data.classes is None or len(data.classes) != 2:
        found = (
            "this metric doesn't use classes"
            if data.classes is None
            else f"there are {listed(data.classes)}"
        )
        raise InputError(f"{keyword} is for two classes, and {found}.")
    if data.positive is None:
        raise InputError(
            f"{keyword} needs the positive class. Name one of {listed(data.classes)} with "
            "positive= (--positive)."
        )
    return data.positive


def placeholder_labels(
    assignment: Assignment, y_true: Vector | None, predicted: Sequence[Vector]
) -> tuple[list[Hashable], BoolArray]:
    """The labels, such as -100 or "NA", that stand for no class, and the rows that have them."""
    none = np.zeros(len(predicted[0]), dtype=np.bool_)
    if y_true is None or not assignment.need.has_classes or declared_classes(y_true):
        return [], none
    if assignment.predicted[0].verbatim:
        return [], none
    keys = encode(y_true, kind="classes")
    labelled = keys.values.tolist()
    if not placeholders(labelled, [0, 2]):
        return [], none
    if assignment.predicted[0].role == "y_pred":
        known = encode(predicted[0], kind="classes").values.tolist()
    elif len(predicted) > 1 and assignment.probability_classes is not None:
        known = list(assignment.probability_classes)
    elif len(labelled) > max(len(predicted), 2):
        # Unnamed columns speak for so many classes, which count from 0 if they are numbers.
        known = list(range(len(labelled)))
    else:
        known = labelled
    named = [] if assignment.positive is None else [assignment.positive]
    found = placeholders(labelled, [*known, *named])
    return found, np.isin(keys.codes[0], [labelled.index(name) for name in found])


def _probabilities(
    assignment: Assignment, y_true: Vector, columns: Sequence[Vector]
) -> tuple[Classes, FloatArray]:
    names, positive = assignment.probability_classes, assignment.positive
    role = assignment.predicted[0].role
    if names is not None:
        classes = find_classes(y_true, _as_categories(names), positive)
        return by_name(classes, columns, role)
    classes = find_classes(y_true, None, positive)
    if len(columns) > 1:
        return by_position(classes, columns, declared_classes(y_true), role)
    classes = two_classes(classes, positive, role, assignment.probability_name)
    code = positive_code(classes.names, positive) or 0
    if role == "y_logit":
        return classes, as_matrix(columns) * (np.arange(2) == code)
    return classes, binary_matrix(as_numbers(columns[0]), code)


def _log_softmax(logits: FloatArray) -> FloatArray:
    """SciPy's rounds the likeliest class to 0 from a lead of 37, which would tie such rows."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    rivals = np.exp(shifted)
    rivals[np.arange(len(logits)), logits.argmax(axis=1)] = 0
    logs: FloatArray = shifted - np.log1p(rivals.sum(axis=1, keepdims=True))
    return logs


def _as_categories(names: Sequence[Hashable]) -> Vector:
    """As categories, names that differ only in case are declared to be different classes."""
    return pd.Categorical(np.fromiter(names, dtype=object, count=len(names)))


def _classified(classes: Classes, positive: Hashable | None, **predicted: Any) -> Observations:
    return Observations(
        n=len(classes.y_true),
        y_true=classes.y_true,
        classes=classes.names,
        positive=positive_code(classes.names, positive),
        **predicted,
    )
