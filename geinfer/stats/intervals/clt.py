"""The textbook interval: the point plus and minus a quantile times the standard error."""

from geinfer.stats.intervals.method import Ends, IntervalMethod, Level
from geinfer.stats.intervals.sample import Sample


def symmetric_ends(point: float, std_error: float, df: float | None, level: Level) -> Ends:
    """Normal ends, or Student's where there are degrees of freedom."""
    reach = level.quantile(df) * std_error
    return Ends(point - reach, point + reach, "normal" if df is None else f"t ({df:,.6g} df)")


def _ends(sample: Sample, level: Level) -> Ends:
    return symmetric_ends(sample.point, sample.std_error, sample.spread.df, level)


CLT: IntervalMethod = IntervalMethod("clt", "a standard error", lambda sample: True, _ends)
