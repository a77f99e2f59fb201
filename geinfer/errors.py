"""The errors and warnings that geinfer raises."""

from geinfer.notes import Note


class GEInferError(Exception):
    """The base of every error that geinfer raises on purpose. Catch it to catch them all.

    Examples:
        >>> import geinfer as gi
        >>> try:
        ...     gi.estimate(value=[1, 2, 3], metric="no such metric")
        ... except gi.GEInferError as error:
        ...     print(type(error).__name__)
        InputError
    """


class InputError(GEInferError, ValueError):
    """The data or an option can't be used as given. The message says what to change.

    It is also a `ValueError`. For a keyword that the call doesn't take it is a `TypeError` too,
    and suggests the nearest keyword.

    Args:
        *problems: A sentence for each fault.

    Attributes:
        problems: Every fault that was found, so that you can mend them all at once.

    Examples:
        One probability is above 1, and one label is missing:

        >>> import geinfer as gi
        >>> try:
        ...     gi.estimate(y_true=[0, 1, None], y_prob=[0.1, 40, 0.3], metric="brier")
        ... except gi.InputError as error:
        ...     print(len(error.problems))
        2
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
    """The data is valid, but the metric is undefined or infinite on it.

    Examples:
        An AUC needs rows of both classes:

        >>> import geinfer as gi
        >>> try:
        ...     gi.estimate(y_true=[1, 1, 1], y_prob=[0.2, 0.6, 0.9], metric="auc")
        ... except gi.NotEstimableError:
        ...     print("undefined")
        undefined
    """


class FitError(GEInferError):
    """A learner failed on one split of the data. Its own error is the ``__cause__``.

    Examples:
        >>> import geinfer as gi
        >>> def learner(X, y):
        ...     raise ArithmeticError("did not converge")
        >>> X, y = [[x] for x in range(40)], [x % 7 for x in range(40)]
        >>> try:
        ...     gi.estimate_learner(learner, X, y, metric="mae", method="cv")
        ... except gi.FitError as error:
        ...     print(error.__cause__)
        did not converge
    """


class LeakageError(GEInferError):
    """The test data overlaps the training data, and ``on_leak="raise"`` was given.

    Examples:
        >>> import geinfer as gi
        >>> train, test = {"id": ["a", "b"]}, {"id": ["b", "c", "d"], "value": [1, 2, 4]}
        >>> try:
        ...     gi.estimate(test, metric="mean", train=train, on_leak="raise")
        ... except gi.LeakageError:
        ...     print("leak")
        leak
    """


class LeakageWarning(UserWarning):
    """The test data overlaps the training data, so the result says little about new data.

    The result is still returned. Its `independence` holds the audit that found the leak.

    Examples:
        >>> import warnings, geinfer as gi
        >>> train, test = {"id": ["a", "b"]}, {"id": ["b", "c", "d"], "value": [1, 2, 4]}
        >>> with warnings.catch_warnings(action="ignore", category=gi.LeakageWarning):
        ...     gi.estimate(test, metric="mean", train=train).independence.status
        'leak'
    """
