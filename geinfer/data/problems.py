"""Collecting faults, so that one error reports them all."""

from types import TracebackType

from geinfer.errors import InputError


class Problems:
    """As a context manager, it keeps the `InputError` of a step and lets the next step run."""

    def __init__(self) -> None:
        self._found: dict[str, None] = {}

    def add(self, *problems: str) -> None:
        """Keep each problem once."""
        self._found.update(dict.fromkeys(problems))

    def raise_if_any(self) -> None:
        """Raise one `InputError` that lists them."""
        if self._found:
            raise InputError(*self._found)

    def __bool__(self) -> bool:
        return bool(self._found)

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> bool:
        if isinstance(error, InputError):
            self.add(*error.problems)
        return isinstance(error, InputError)
