"""The parts that columns play. One table drives column finding, the schemas and the flags.

The command line reads it before it has any data, so it imports neither NumPy nor pandas.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from geinfer.errors import InputError
from geinfer.options import check_choice, check_number

Shape: TypeAlias = Literal["column", "columns", "per_class", "setting", "filter"]
Part: TypeAlias = Literal["id", "label", "prediction", "design", "option", "fold"]
Coding: TypeAlias = Literal["numbers", "groups", "strata", "times"]

MOST_COLUMNS = 8
"""The longest list that can stand for several columns."""


@dataclass(frozen=True)
class Role:
    """One row of the table of roles.

    Attributes:
        name: The keyword, and with hyphens the flag.
        part: What it says about a row. A "design" role says how the rows were sampled, and fills
            the field of `Observations` that has its name. A "fold" role is a column of a table of
            out-of-fold results.
        help: The flag's help.
        rules: The keys in `rules.RULES` that its pandera column checks. The outcome adds its own
            to those of `y_true` and `y_pred`.
        shape: One column; one or several; one, or one for each class; a single value; or a mapping
            that picks rows.
        default_name: The column that takes the role without being named, if any does.
        coding: How a design role's cells become numbers.
        metavar: What the flag's help calls its value.
        kind: The type of the flag's value.
    """

    name: str
    part: Part
    help: str
    rules: tuple[str, ...] = ()
    shape: Shape = "column"
    default_name: str | None = None
    coding: Coding | None = None
    metavar: str = "COLUMN"
    kind: type = str

    @property
    def repeatable(self) -> bool:
        """Whether its flag may be given several times."""
        return self.shape in ("columns", "per_class", "filter")


def _number(name: str, help: str) -> Role:
    return Role(name, "option", help, shape="setting", metavar="NUMBER", kind=float)


_TABLE = (
    Role(
        "id",
        "id",
        "Identifies each row, and joins predictions to labels. Repeat it if that takes several "
        "columns.",
        ("present", "unique"),
        shape="columns",
        default_name="id",
    ),
    Role("y_true", "label", "The true label or value.", ("labelled",), default_name="y_true"),
    Role(
        "y_pred", "prediction", "The predicted value or class.", ("scored",), default_name="y_pred"
    ),
    Role(
        "y_prob",
        "prediction",
        "The probability of the positive class. For more classes, give CLASS=COLUMN for each.",
        ("scored", "number", "probability"),
        shape="per_class",
        default_name="y_prob",
    ),
    Role(
        "y_logit",
        "prediction",
        "The log-odds of the positive class. For more classes, give CLASS=COLUMN for each logit.",
        ("scored", "number", "finite"),
        shape="per_class",
        default_name="y_logit",
    ),
    Role(
        "y_score",
        "prediction",
        "A score that ranks the rows and need not be a probability. For more classes, give "
        "CLASS=COLUMN for each.",
        ("scored", "number", "finite"),
        shape="per_class",
        default_name="y_score",
    ),
    Role(
        "value",
        "prediction",
        "A loss or score that each row already has, for --metric mean or pass@k.",
        ("scored", "number", "finite"),
        default_name="value",
    ),
    Role(
        "proxy",
        "label",
        "A cheap grade on every row, such as a judge's, where only some rows have the true --value "
        "or --y-true.",
        ("present",),
    ),
    Role(
        "follow_up",
        "label",
        "The time to the event or to censoring. --y-true says whether the event happened.",
        ("present", "number", "finite", "duration"),
    ),
    Role(
        "weight",
        "design",
        "The sampling weights. A column called sample_weight is used by default.",
        ("present", "number", "finite", "not_negative", "some_weight", "moderate"),
        default_name="sample_weight",
        coding="numbers",
    ),
    Role(
        "group",
        "design",
        "Marks rows that belong together, such as those of one patient. Repeat it for crossed "
        "units, such as items and seeds.",
        ("present",),
        shape="columns",
        coding="groups",
    ),
    Role("second_group", "design", "The second of crossed units.", ("present",), coding="groups"),
    Role("third_group", "design", "The third of crossed units.", ("present",), coding="groups"),
    Role(
        "strata",
        "design",
        "Marks fixed parts of the data that were sampled separately.",
        ("present",),
        coding="strata",
    ),
    Role(
        "time",
        "design",
        "Each row's date, time or place in a series.",
        ("present", "finite"),
        coding="times",
    ),
    Role("positive", "option", "The positive class.", shape="setting", metavar="CLASS"),
    _number("threshold", "Predict the positive class at or above this probability or score."),
    _number("prevalence", "The population's share of positives, for a case-control set."),
    _number("horizon", "With --follow-up, the time by which the risk is judged."),
    Role(
        "where",
        "option",
        "Keep only the rows that match. May be repeated.",
        shape="filter",
        metavar="COLUMN=VALUE",
    ),
    Role("split", "fold", "The fit that made each row's prediction.", ("present",)),
    Role("n_train", "fold", "How many rows that fit was trained on.", ("present", "count")),
    Role("repeat", "fold", "Which repeat of the resampling the fit belongs to."),
    Role("outer_fold", "fold", "The outer fold, in nested cross-validation.", ("present",)),
    Role("inner_fold", "fold", "The inner fold, in nested cross-validation."),
    Role("pair", "fold", "Which division of the data into halves the fit belongs to."),
    Role("half", "fold", "Which of the two halves the fit belongs to."),
)
ROLES: Mapping[str, Role] = {role.name: role for role in _TABLE}

GROUP_ROLES = tuple(role.name for role in _TABLE if role.coding == "groups")
"""The roles that the entries of ``group=`` take, in turn."""
ROLE_NAMES = tuple(r.name for r in _TABLE if r.part != "fold" and r.name not in GROUP_ROLES[1:])
"""The roles that are keywords of `estimate`."""
PREDICTION_ROLES = tuple(role.name for role in _TABLE if role.part == "prediction")
DESIGN_ROLES = tuple(role.name for role in _TABLE if role.part == "design")
SETTINGS = tuple(role.name for role in _TABLE if role.shape == "setting")
FOLD_ROLES = tuple(role.name for role in _TABLE if role.part == "fold")
FOLD_TAGS = tuple(name for name in FOLD_ROLES if name not in ("split", "n_train"))
LEARNER_ROLES = ("y_true", "id", "group", "time", "positive")
AUDITED_ROLES = ("id", "y_true", *GROUP_ROLES, "time")


def given_roles(roles: Mapping[str, object]) -> dict[str, Any]:
    """The roles that are not None. Raises `InputError` for a keyword that is no role."""
    for name in roles:
        check_choice("keyword", name, ROLE_NAMES)
    given = {name: value for name, value in roles.items() if value is not None}
    for name, value in given.items():
        if ROLES[name].kind is float:
            check_number(name, value)
            given[name] = float(value)  # type: ignore[arg-type]
        elif ROLES[name].shape == "setting" and not isinstance(value, Hashable):
            noun = ROLES[name].metavar.lower()
            raise InputError(f"{name} must be one {noun}; got a {type(value).__name__}.")
    return given


def takes_columns(role: str) -> bool:
    """Whether a role is given as columns or arrays, as opposed to a setting or a filter."""
    return ROLES[role].shape in ("column", "columns", "per_class")


def is_name(column: object) -> bool:
    """Whether a role was given as a column's name rather than as its values."""
    return isinstance(column, str | int) and not isinstance(column, bool)


def column_names(source: object) -> list[Any]:
    """The names among a role's one or several columns. A long list holds values, not names."""
    if isinstance(source, list | tuple) and len(source) <= MOST_COLUMNS:
        return [each for each in source if isinstance(each, str)]
    return [source] if is_name(source) else []


def is_names(source: object) -> bool:
    """Whether a role may have been given as the name of a column, or as the names of several."""
    listed = isinstance(source, list | tuple) and 0 < len(source) == len(column_names(source))
    return listed or is_name(source)
