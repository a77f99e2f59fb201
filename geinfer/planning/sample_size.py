"""How many test rows are needed."""

from dataclasses import replace

from geinfer.errors import InputError
from geinfer.options import Alternative, Options, check_count, check_number, check_share
from geinfer.planning.assumptions import Assumed, from_numbers, from_pilot, with_groups
from geinfer.planning.plans import Planner
from geinfer.records.comparison import Comparison
from geinfer.records.estimate import GEEstimate
from geinfer.records.pair import Pair
from geinfer.records.sample_size import SampleSize

_POWER = 0.8


def sample_size(
    *,
    width: float | None = None,
    half_width: float | None = None,
    below: float | None = None,
    above: float | None = None,
    difference: float | None = None,
    n: int | None = None,
    rate: float | None = None,
    errors: int | None = None,
    mean: float | None = None,
    sd: float | None = None,
    disagreement: float | None = None,
    pilot: GEEstimate | Pair | Comparison | None = None,
    group_size: float | None = None,
    icc: float | None = None,
    design_effect: float | None = None,
    power: float | None = None,
    confidence_level: float = 0.95,
    alternative: Alternative | None = None,
) -> SampleSize:
    """Plan a test set. Give one goal, and what to assume about the rows.

    ``sample_size(below=0.01).n`` is 299: the rows that show an error below 1% if none is wrong.

    Args:
        width, half_width: Goal: a two-sided interval this wide in all, or on each side.
        below, above: Goal: a one-sided bound that clears this value.
        difference: Goal: to detect this difference between two models on the same rows.
        n: Goal: the smallest difference that this many rows can detect, as `.difference`.
        rate: The expected error rate, accuracy or other share.
        errors: With `below` or `above`, the wrong rows to allow, in place of `power`.
        mean, sd: The expected mean and standard deviation of one row's loss. For a difference,
            `sd` is that of one row's difference between the models.
        disagreement: For a difference of rates, the share of rows that just one model gets right.
        pilot: An earlier result to take all of those from: an estimate or, for a difference, a
            comparison's pair. Its groups, time order and weights carry over.
        group_size, icc: The rows in a group, and the correlation of their losses.
        design_effect: In place of `icc`, the rows that are worth one independent row.
        power: The chance of clearing the value or detecting the difference; by default 0.8.
        confidence_level: That of the interval or bound that will be reported.
        alternative: ``"less"`` or ``"greater"`` plans a one-sided test of a difference, and
            ``"two-sided"`` plans for one end of a two-sided interval to clear a threshold.

    Raises:
        InputError: There is not exactly one goal, an assumption is missing, or no number of rows
            can reach the goal.
    """
    goals = {"width": width, "half_width": half_width, "below": below, "above": above}
    goal, target = _the_goal(goals | {"difference": difference, "n": n})
    if power is not None and goal in ("width", "half_width"):
        raise InputError("A plan for a width is for the expected width, so leave out power=.")
    if power is not None and errors is not None:
        raise InputError("errors= and power= each decide the errors to allow; give only one.")
    power = _POWER if power is None else power
    check_share("power", power)
    options = Options(confidence_level=confidence_level, alternative=alternative or "two-sided")
    if pilot is None:
        assumed = from_numbers(rate, mean, sd, disagreement)
    elif any(given is not None for given in (rate, mean, sd, disagreement)):
        raise InputError("Give a pilot, or rate=, mean=, sd= or disagreement=, but not both.")
    else:
        assumed = from_pilot(_the_pilot(pilot, paired=goal in ("difference", "n")))
    assumed = with_groups(assumed, design_effect, group_size, icc)
    if errors is not None and (goal not in ("below", "above") or assumed.sd is not None):
        raise InputError("errors= goes with below= or above=, for a rate.")

    if goal in ("below", "above"):
        return _for_threshold(assumed, goal, target, power, errors, options, alternative)
    if goal in ("width", "half_width"):
        return _for_width(assumed, target * (2 if goal == "half_width" else 1), options)
    planner = Planner(_for_pairs(assumed), options)
    if n is not None:
        check_count("n", n, 1)
        return planner.smallest_difference(int(n), power)
    check_number("difference", abs(target), above=0)
    return planner.for_difference(abs(target), power)


def rows_to_settle(pilot: GEEstimate, threshold: float, power: float = _POWER) -> int | None:
    """The rows in all at which a one-sided bound would probably put the value on one side.

    That is the side where the pilot's point lies. None where no plan can be made.
    """
    side = "below" if pilot.point < threshold else "above"
    try:
        options = Options(confidence_level=pilot.confidence_level)
        plan = _for_threshold(from_pilot(pilot), side, threshold, power, None, options, None)
    except InputError:
        return None
    return max(plan.n, pilot.n + 1)


def _the_goal(goals: dict[str, float | None]) -> tuple[str, float]:
    given = {name: value for name, value in goals.items() if value is not None}
    if len(given) != 1:
        raise InputError(
            "Give one goal: width= or half_width= for an interval, below= or above= for a bound, "
            "difference= between two models, or n= for the smallest difference it can detect."
            + (f" Got {' and '.join(given)}." if given else "")
        )
    goal, target = given.popitem()
    check_number(goal, target)
    return goal, float(target)


def _the_pilot(pilot: object, *, paired: bool) -> GEEstimate | Pair:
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


def _as_mean(assumed: Assumed) -> Assumed:
    """A difference of 0/1 values as any other value."""
    if assumed.disagreement is None:
        return assumed
    sd = (assumed.disagreement - (assumed.mean or 0) ** 2) ** 0.5
    return replace(assumed, sd=sd, rate=None, disagreement=None)


def _for_width(assumed: Assumed, width: float, options: Options) -> SampleSize:
    check_number("width", width, above=0)
    if options.alternative != "two-sided":
        raise InputError("A one-sided interval has no width. Plan it with below= or above=.")
    assumed = _as_mean(assumed)
    if assumed.rate is None and assumed.sd is None:
        if assumed.mean is not None:
            raise InputError("With mean=, give sd=: the standard deviation of one row's loss.")
        assumed = replace(assumed, rate=0.5).noting(
            "No rate was given, so this is for a rate of 0.5, which needs the most rows."
        )
    if assumed.rate is not None and width >= 1:
        raise InputError(f"A rate's width must be below 1, as 0.02 is 2 points; got {width:g}.")
    return Planner(assumed, options).for_width(width)


def _for_threshold(
    assumed: Assumed,
    goal: str,
    threshold: float,
    power: float,
    errors: int | None,
    options: Options,
    alternative: Alternative | None,
) -> SampleSize:
    side: Alternative = "less" if goal == "below" else "greater"
    if alternative not in (None, "two-sided", side):
        raise InputError(f"{goal}= contradicts alternative={alternative!r}.")
    if errors is not None:
        check_count("errors", errors)
    assumed = _as_mean(assumed)
    if (assumed.mean is None) != (assumed.sd is None):
        raise InputError(f"For {goal}=, give rate=, or both mean= and sd=, or a pilot.")
    if assumed.rate is None and assumed.mean is None and errors is None:
        assumed = assumed.noting("To allow for errors, give the rate that you expect.")
    level = 1 - options.tail if alternative == "two-sided" else options.confidence_level
    planner = Planner(assumed, Options(confidence_level=level, alternative=side))
    plan = planner.for_threshold(threshold, power, errors)
    return replace(plan, confidence_level=options.confidence_level, alternative=alternative or side)


def _for_pairs(assumed: Assumed) -> Assumed:
    if assumed.disagreement == 0:
        raise InputError("Models that never disagree don't differ. Give a disagreement above 0.")
    if assumed.disagreement is not None or assumed.sd is not None:
        return replace(assumed, mean=None)
    if assumed.rate is None:
        raise InputError(
            "For a difference, give disagreement= or rate= for 0/1 values, sd= of the difference "
            "on a row for any others, or a pair from compare() as the pilot."
        )
    return assumed.noting(
        "The models' errors are taken to be independent. Real models tend to fail on the same "
        "rows and need fewer: give the share of rows on which they disagree, or a pilot pair."
    )
