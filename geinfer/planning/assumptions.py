"""What a plan takes to be true of the rows to come: given outright, or read from a pilot."""

import math
from dataclasses import dataclass, replace
from numbers import Real

from geinfer.errors import InputError
from geinfer.options import Options, check_number
from geinfer.records.comparison import Comparison, Pair
from geinfer.records.estimate import GEEstimate
from geinfer.stats.intervals.method import Level
from geinfer.stats.intervals.recommended import BETA_METHOD, BINOMIAL_METHODS
from geinfer.wording import counted, plain_number

_SMALL_PILOT = 30


@dataclass(frozen=True, kw_only=True)
class Assumed:
    """One independent row's distribution, and how far real rows fall short of independence."""

    rate: float | None = None
    """Set for 0/1 values."""
    mean: float | None = None
    sd: float | None = None
    disagreement: float | None = None
    """Set for a difference between 0/1 values."""
    bounds: tuple[float, float] | None = None
    """Set where the interval will add a row at each end of this range."""
    widening: tuple[float, float] = (0.0, 0.0)
    """Otherwise, how far its ends lie beyond the t interval's, over quantile^2 / rows."""
    design_effect: float = 1.0
    group_size: float | None = None
    source: str = ""
    notes: tuple[str, ...] = ()

    def in_words(self) -> str:
        """The assumptions, for the record."""
        named = {
            "a rate of": self.rate,
            "a mean of": self.mean,
            "a standard deviation of": self.sd,
            "disagreement on a share of": self.disagreement,
            "groups of": self.group_size,
        }
        parts = [f"{name} {plain_number(x)}" for name, x in named.items() if x is not None]
        return ", ".join(parts) + self.source

    def noting(self, note: str) -> "Assumed":
        """The same, with one more note."""
        return replace(self, notes=(*self.notes, note))


def check_rate(name: str, value: object) -> None:
    """Refuse anything but a number from 0 to 1."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a number from 0 to 1, as 0.05 is 5%; got {value!r}.")


def from_numbers(
    rate: float | None, mean: float | None, sd: float | None, disagreement: float | None
) -> Assumed:
    """Check the assumptions that were given outright."""
    for name, share in (("rate", rate), ("disagreement", disagreement)):
        if share is not None:
            check_rate(name, share)
            if mean is not None or sd is not None:
                raise InputError(f"{name}= is for 0/1 values, and mean= and sd= for any others.")
    if mean is not None:
        check_number("mean", mean)
    if sd is not None:
        check_number("sd", sd, above=0)
    return Assumed(rate=rate, mean=mean, sd=sd, disagreement=disagreement)


def from_pilot(pilot: GEEstimate | Pair) -> Assumed:
    """Take the pilot's point and spread as the truth, and its design as the one to come."""
    if isinstance(pilot, GEEstimate) and pilot.method != "test_set":
        raise InputError(
            "The pilot must be a fixed model's estimate on a test set. Give "
            "rate=, or mean= and sd=, instead."
        )
    if pilot.leaks if isinstance(pilot, Pair) else pilot.independence.status == "leak":
        raise InputError(
            "The pilot's test rows leak, so its result is flattering and would plan too few rows. "
            "Run it on clean rows, or give rate=, mean=, sd= or disagreement= instead."
        )
    if pilot.effective_n is None and pilot.design == "iid":
        raise InputError("The pilot must compare fixed models on a test set.")
    effective_n = pilot.effective_n or pilot.n_units
    notes = ["The plan takes the pilot's result as the truth; a small pilot can be far from it."]
    if min(pilot.n_units, effective_n) >= _SMALL_PILOT:
        notes = ["The plan takes the pilot's result as the truth."]
    if pilot.design == "serial":
        notes.append(
            "For rows in time order the plan is a minimum: the interval for a series is wider than "
            "planned, most of all when the series is short and strongly correlated."
        )
    assumed = Assumed(
        design_effect=max(pilot.n / effective_n, 1.0),
        group_size=pilot.n / pilot.n_units if pilot.design == "clustered" else None,
        source=f", from a pilot of {counted(pilot.n, 'row')}",
        notes=tuple(notes),
    )
    method = pilot.interval.method if pilot.interval else ""
    if isinstance(pilot, Pair) and pilot.disagreement:
        return replace(assumed, disagreement=pilot.disagreement, mean=pilot.point)
    if isinstance(pilot, GEEstimate) and (method in BINOMIAL_METHODS or _is_binary(pilot)):
        return replace(assumed, rate=pilot.point)
    bounded = isinstance(pilot, GEEstimate) and method == BETA_METHOD
    if pilot.std_error is None or not (pilot.std_error or bounded):
        raise InputError(
            "The pilot shows no variation to plan from. Use a larger one, or give rate=, sd= or "
            "disagreement= instead."
        )
    return replace(
        assumed,
        mean=pilot.point,
        sd=pilot.std_error * math.sqrt(effective_n),
        bounds=pilot.bounds if isinstance(pilot, GEEstimate) and bounded else None,
        widening=_widening(pilot, effective_n) if isinstance(pilot, GEEstimate) else (0.0, 0.0),
    )


def _widening(pilot: GEEstimate, rows: float) -> tuple[float, float]:
    """Skew and a nearby end of the range widen an interval by a term that fades as 1 / rows."""
    if pilot.interval is None or pilot.std_error is None:
        return 0.0, 0.0
    stated = Options(
        confidence_level=pilot.interval.confidence_level, alternative=pilot.alternative
    )
    quantile = Level.of(stated).quantile(pilot.df or max(pilot.n_units - 1, 1))
    below, above = (
        max(abs(end - pilot.point) - quantile * pilot.std_error, 0) * rows / quantile**2
        if pilot.alternative != open_when
        else 0.0
        for end, open_when in ((pilot.interval.low, "less"), (pilot.interval.high, "greater"))
    )
    return below, above


def _is_binary(pilot: GEEstimate) -> bool:
    return pilot.losses is not None and pilot.losses.binary and pilot.bounds == (0, 1)


def with_groups(
    assumed: Assumed, design_effect: float | None, group_size: float | None, icc: float | None
) -> Assumed:
    """Put the design that was given in place of the pilot's, if any."""
    if design_effect is None and group_size is None and icc is None:
        return assumed
    if group_size is not None:
        check_number("group_size", group_size)
        if group_size < 1:
            raise InputError(f"group_size must be at least 1; got {group_size!r}.")
    if design_effect is None and group_size is not None and icc is not None:
        check_rate("icc", icc)
        design_effect = 1 + (group_size - 1) * icc
    elif design_effect is None or icc is not None:
        raise InputError(
            "Describe groups by group_size= with icc= (the correlation within a group), or by "
            "design_effect=."
        )
    check_number("design_effect", design_effect, above=0)
    return replace(assumed, design_effect=float(design_effect), group_size=group_size)


def usable_pilot(pilot: object, *, paired: bool) -> GEEstimate | Pair:
    """The estimate or pair to plan from. `paired` says that the plan is for a difference."""
    if isinstance(pilot, Comparison):
        if len(pilot.estimates) > 2:
            raise InputError("The pilot compares several models. Choose two: .pair(a, b) (--pair).")
        pilot = pilot.pairs[0]
    if isinstance(pilot, Pair) or (isinstance(pilot, GEEstimate) and not paired):
        return pilot
    if not isinstance(pilot, GEEstimate):
        raise InputError(
            "pilot must be the result of estimate(), or a pair from compare(); got "
            f"{type(pilot).__name__}."
        )
    if from_pilot(pilot).rate is None:
        raise InputError(
            "One model's estimate doesn't show how two models' losses move together. Use a pair "
            "from compare() as the pilot, or give sd= of the difference on a row."
        )
    return pilot
