"""What every command does: read its files, then print, save, and end with an exit code."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from geinfer.errors import GEInferError, LeakageError, LeakageWarning

if TYPE_CHECKING:
    from geinfer.records.audit import Audit
    from geinfer.records.base import Record


class ExitCode(IntEnum):
    DONE = 0
    FAILURE = 1
    BAD_INPUT = 2
    LEAK = 3
    NOT_MET = 4
    INCONCLUSIVE = 5


def read(path: Path | None, options: Mapping[str, Any]) -> Any:
    """The file's table; "-" is standard input, and an absent file stays absent."""
    from geinfer.data.frames import read_deferring

    return None if path is None else read_deferring(path, **options)


def read_set(path: Path | None, options: Mapping[str, Any]) -> Any:
    """A training or test set. The audit itself opens shards of text and folders of images."""
    from geinfer.io.shards import stays_on_disk

    return path if path is not None and stays_on_disk(path) else read(path, options)


def options_for(
    metric: str, roles: Mapping[str, Any], options: Mapping[str, Any], columns: Any = None
) -> dict[str, Any]:
    """The reader's options, with those that the metric needs for its roles and these columns."""
    from geinfer.io.options import with_verbatim
    from geinfer.stats.metrics.registry import resolve_metric

    needed = resolve_metric(metric).need.read_options(roles).get("verbatim")
    return with_verbatim(options, needed and [*needed, *(columns or ())])


@contextmanager
def reading_on(scheduler: str | None, options: Mapping[str, Any]) -> Iterator[Callable[..., Any]]:
    """A reader that leaves Parquet in partitions, if it is large or a scheduler is named.

    Pass it ``audited=False`` for predictions and labels, which are always tables.
    """
    from geinfer.api.routing import connected, in_partitions
    from geinfer.io.shards import stays_on_disk

    def source(path: Path | None, *, audited: bool = True) -> Any:
        if path is not None and audited and scheduler is None and stays_on_disk(path):
            return path
        parts = path and in_partitions(path, scheduler)
        return parts or read(path, options)

    with connected(scheduler):
        yield source


def audit_exit_code(audit: "Audit", *, strict: bool) -> ExitCode:
    """A leak always fails; under `strict`, so does anything short of a check that found none."""
    if audit.status == "leak" or (strict and audit.status == "suspect"):
        return ExitCode.LEAK
    if (strict or audit.n_test is not None) and not audit:
        return ExitCode.INCONCLUSIVE
    return ExitCode.DONE


def finish(
    record: "Record",
    *,
    as_json: bool,
    outputs: Iterable[Path] | None,
    inputs: Iterable[Path | None],
    code: ExitCode = ExitCode.DONE,
) -> NoReturn:
    """Save the record to each output, print it, and exit."""
    from geinfer.io.writing import refuse_overwriting

    destinations = list(outputs or ())
    refuse_overwriting(destinations, [path for path in inputs if path is not None])
    for destination in destinations:
        record.save(destination)
    typer.echo(record.to_json() if as_json else str(record))
    raise typer.Exit(code)


def run(app: Callable[[], object]) -> None:
    """Run the app, turning expected errors into a message and an exit code."""
    # The printed record states the leak, and the exit code carries it.
    warnings.simplefilter("ignore", LeakageWarning)
    try:
        app()
    except (GEInferError, OSError) as error:
        from geinfer.records.render.text import printable

        typer.echo(f"geinfer: {printable(str(error))}", err=True)
        sys.exit(ExitCode.LEAK if isinstance(error, LeakageError) else ExitCode.BAD_INPUT)
