"""The errors and warnings that geinfer raises."""

from geinfer.notes import Note


class GEInferError(Exception):
    """The base of every error that geinfer raises on purpose."""


class InputError(GEInferError, ValueError):
    """The data or the options can't be used as given. ``problems`` lists every fault found.

    >>> InputError("y_true has no values.").problems
    ('y_true has no values.',)
    """

    def __init__(self, *problems: Note) -> None:
        self.problems = tuple(map(str, problems))
        self.facts = problems  # As they were given, for code that acts on a kind of problem.
        super().__init__(*self.problems)

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        listed = "".join(f"\n- {problem}" for problem in self.problems)
        return f"The input has {len(self.problems)} problems:{listed}"


class KeywordError(InputError, TypeError):
    """A call was given a keyword that it does not take."""


class NotEstimableError(GEInferError):
    """The metric is undefined or infinite on this data."""


class FitError(GEInferError):
    """A learner failed on one split. The original error is the ``__cause__``."""


class LeakageError(GEInferError):
    """The test data overlaps the training data, and ``on_leak="raise"`` was given."""


class LeakageWarning(UserWarning):
    """The test data overlaps the training data, so the result is not a valid risk estimate."""
