"""The options that every estimator shares, and how a public call's keywords are checked."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, TypeVar, cast, get_args

from geinfer.errors import InputError, KeywordError
from geinfer.wording import did_you_mean

Alternative: TypeAlias = Literal["two-sided", "less", "greater"]
Missing: TypeAlias = Literal["raise", "drop", "worst"]
OnLeak: TypeAlias = Literal["warn", "raise"]
Average: TypeAlias = Literal["binary", "macro", "weighted"]
AverageOver: TypeAlias = Literal["rows", "groups", "strata"]
BootstrapMethod: TypeAlias = Literal["bca", "percentile", "basic", "studentized"]
Adjustment: TypeAlias = Literal["holm", "bonferroni", "fdr_bh", "fdr_by", "none"]
Bounds: TypeAlias = tuple[float, float]

_Call = TypeVar("_Call", bound=Callable[..., Any])
_Dataclass = TypeVar("_Dataclass")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Settings that change how an estimate is made, as opposed to what data it reads."""

    confidence_level: float = 0.95
    alternative: Alternative = "two-sided"
    n_resamples: int = 2000
    seed: int = 0
    n_jobs: int | None = None
    progress: bool | None = None
    missing: Missing = "raise"
    on_leak: OnLeak = "warn"
    bootstrap_method: BootstrapMethod = "bca"
    interval_method: str = "auto"
    average_over: AverageOver = "rows"
    independent: bool = False

    def __post_init__(self) -> None:
        check_share("confidence_level", self.confidence_level)
        check_count("n_resamples", self.n_resamples)
        check_count("seed", self.seed)
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or self.n_jobs == 0):
            raise InputError(
                f"n_jobs must be a number of workers, or -1 for all cores; got {self.n_jobs!r}."
            )
        check_choice("alternative", self.alternative, get_args(Alternative))
        check_choice("missing", self.missing, get_args(Missing))
        check_choice("on_leak", self.on_leak, get_args(OnLeak))
        check_choice("bootstrap_method", self.bootstrap_method, get_args(BootstrapMethod))
        check_choice("average_over", self.average_over, get_args(AverageOver))
        if self.independent not in (True, False):
            raise InputError(f"independent must be True or False; got {self.independent!r}.")
        if self.alternative != "two-sided" and self.confidence_level <= 0.5:
            raise InputError("A one-sided bound needs a confidence_level above 0.5.")
        # NumPy scalars are accepted, but records hold plain numbers.
        object.__setattr__(self, "confidence_level", float(self.confidence_level))
        object.__setattr__(self, "n_resamples", int(self.n_resamples))
        object.__setattr__(self, "seed", int(self.seed))

    @property
    def tail(self) -> float:
        """The chance of a miss allowed at each closed end of an interval."""
        return (1 - self.confidence_level) / (2 if self.alternative == "two-sided" else 1)


@dataclass(frozen=True)
class Flag:
    """How a keyword is given on the command line, where `y_true` is `--y-true`."""

    kind: Any
    help: str
    metavar: str | None = None
    names: tuple[str, ...] = ()
    """The flag as it is typed, if the keyword doesn't say."""


ESTIMATE_FLAGS = {
    "average": Flag(
        Average, "How a metric such as precision, recall or F1 is averaged over the classes."
    ),
    "average_over": Flag(AverageOver, "What counts equally in the estimate; by default, rows."),
    "independent": Flag(
        bool,
        "Treat the rows as independent, and don't widen the interval if they seem not to be.",
        names=("--independent",),
    ),
    "bounds": Flag(Bounds, "The lowest and highest that --value can be.", "LOW HIGH"),
    "higher_is_better": Flag(
        bool,
        "Whether --value is a score or a loss.",
        names=("--higher-is-better/--lower-is-better",),
    ),
    "missing": Flag(
        Missing,
        "What to do with a row that lacks a prediction or a label: stop with an error (raise, the "
        "default), leave it out (drop), or count a missing prediction as the worst outcome.",
    ),
    "confidence_level": Flag(float, "The level of the intervals; by default, 0.95."),
    "alternative": Flag(
        Alternative, "For a one-sided interval: 'less' gives an upper bound, 'greater' a lower one."
    ),
    "interval_method": Flag(
        str,
        "How the recommended interval is made. The default is auto; cautious is the wider one by "
        "which requirements are judged. For guaranteed coverage of a bounded loss, choose "
        "hoeffding, empirical_bernstein, betting or confidence_sequence.",
        "NAME",
    ),
    "bootstrap_method": Flag(BootstrapMethod, "The kind of bootstrap interval; by default, bca."),
    "n_resamples": Flag(int, "How many bootstrap resamples; usually 2000. 0 skips the bootstrap."),
    "seed": Flag(int, "The random seed; by default, 0."),
    "n_jobs": Flag(int, "How many cores to use; by default, all."),
    "progress": Flag(bool, "By default, slow work shows its progress and the time left."),
}
AUDIT_FLAGS = {
    "checks": Flag(
        list[str], "Run only this check, such as exact_copies. May be repeated.", "NAME"
    ),
    "accept": Flag(
        list[str],
        "Let this check's 'suspect' finding pass, once you have looked into it. May be repeated.",
        "NAME",
    ),
    "features": Flag(
        list[str], "Compare the sets on this column, and on no others. May be repeated.", "COLUMN"
    ),
    "ignore": Flag(list[str], "Don't compare the sets on this column. May be repeated.", "COLUMN"),
    "text": Flag(
        list[str],
        "A column of prose, to search for shared passages. By default, any with long text is.",
        "COLUMN",
    ),
    "embeddings": Flag(
        list[str], "A column of embedding vectors. Repeat it if each number has a column.", "COLUMN"
    ),
    "min_cosine": Flag(
        float, "Flag every pair of embeddings with at least this cosine similarity.", "NUMBER"
    ),
    "embargo": Flag(
        str, "The gap required between training and test times, such as 3, or 7D for days.", "GAP"
    ),
}


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not among `choices`, and suggest the nearest."""
    if isinstance(value, str) and value in choices:
        return
    raise InputError(_unknown(name, value, choices))


def _unknown(name: str, value: object, choices: Collection[str]) -> str:
    hint = did_you_mean(str(value).lower(), choices)
    return f"Unknown {name} {value!r}.{hint} Choose from: {', '.join(choices)}."


def check_share(name: str, value: object) -> None:
    """Refuse anything but a number strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must be a number between 0 and 1; got {value!r}.")


def check_count(name: str, value: object, minimum: int = 0) -> None:
    """Refuse anything but a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}; got {value!r}.")


def check_number(name: str, value: object, above: float = -math.inf) -> None:
    """Refuse anything but a finite number greater than `above`."""
    if not isinstance(value, Real) or not above < float(value) < math.inf:
        limit = f" above {above:g}" if math.isfinite(above) else ""
        raise InputError(f"{name} must be a finite number{limit}; got {value!r}.")


def checks_keywords(call: _Call, **remedies: str) -> _Call:
    """Make a function, method or class answer a wrong keyword with the nearest right one.

    `remedies` has the answers to keywords that other calls take and this one doesn't.
    """
    if isinstance(call, type):
        kind: Any = call
        kind.__init__ = checks_keywords(kind.__init__, **remedies)
        return call
    known = [name for name in inspect.signature(call).parameters if name != "self"]

    @functools.wraps(call)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        if wrong := [name for name in keywords if name not in known]:
            raise KeywordError(
                *(remedies.get(name) or _unknown("keyword", name, known) for name in wrong)
            )
        return call(*arguments, **keywords)

    return cast(_Call, checked)


def refuses(**remedies: str) -> Callable[[_Call], _Call]:
    """`checks_keywords`, with its `remedies`."""
    return lambda call: checks_keywords(call, **remedies)


def deal(kind: type[_Dataclass], arguments: Mapping[str, Any]) -> _Dataclass:
    """A dataclass made from those of a call's `arguments` that are named as its fields are."""
    names = [field.name for field in fields(cast(Any, kind)) if field.init]
    return kind(**{name: arguments[name] for name in names if name in arguments})


def given(names: Iterable[str], arguments: Mapping[str, Any]) -> Any:
    """A dict of those of a call's `arguments` that are among `names` and are not None."""
    return {name: arguments[name] for name in names if arguments.get(name) is not None}
