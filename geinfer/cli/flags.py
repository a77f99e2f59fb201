"""Flags that several commands share. Those of roles and options are made from their tables."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from geinfer.data.roles import ROLE_NAMES, ROLES
from geinfer.errors import InputError
from geinfer.io.options import READ_FLAGS
from geinfer.options import AUDIT_FLAGS, ESTIMATE_FLAGS, Flag
from geinfer.stats.metrics.names import metric_help

_Command: TypeAlias = Callable[..., None]

_ROLE_FLAGS = {
    name: Flag(list[str] if role.repeatable else role.kind, role.help, role.metavar)
    for name, role in ROLES.items()
}
_FLAGS = _ROLE_FLAGS | ESTIMATE_FLAGS | AUDIT_FLAGS | READ_FLAGS
ESTIMATING = (*ROLE_NAMES, *ESTIMATE_FLAGS, *AUDIT_FLAGS)
"""The keywords of every command that estimates."""

Metric: TypeAlias = Annotated[str, typer.Option("--metric", "-m", help=metric_help())]
Train: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[NAME=]FILE",
        help="Data used for training or tuning, to check independence. May be repeated.",
    ),
]
Test: TypeAlias = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The test rows' features, if the other files lack them."),
]
Strict: TypeAlias = Annotated[
    bool,
    typer.Option("--strict", help="Exit 3 on a suspect audit, 5 on an inconclusive or absent one."),
]
Scheduler: TypeAlias = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="Read Parquet in partitions, on this dask.distributed cluster or, for 'local', here. "
        "By default, Parquet too large for memory is read in partitions here.",
    ),
]
Json: TypeAlias = Annotated[bool, typer.Option("--json", help="Print the record as JSON only.")]
Output: TypeAlias = Annotated[
    list[Path] | None,
    typer.Option(
        "--output", "-o", metavar="FILE", help="Also save as .json, .html, .md, .tex, .csv or .txt."
    ),
]


def takes(*names: str, **own_help: str) -> Callable[[_Command], _Command]:
    """Give a command the flags of these keywords, and pass it those given as its ``**keywords``.

    A command with a `read_options` parameter gets the reader's flags too, gathered there.
    `own_help` names further keywords, which mean something else to this command.
    """

    def decorate(command: _Command) -> _Command:
        signature = inspect.signature(command)
        reading = READ_FLAGS if "read_options" in signature.parameters else {}
        added = [*names, *own_help, *reading]

        @functools.wraps(command)
        def gathering(**arguments: Any) -> None:
            values = {name: arguments.pop(name) for name in added}
            given = {k: _parsed(k, value) for k, value in values.items() if value not in (None, [])}
            if reading:
                given["read_options"] = {name: given.pop(name) for name in reading if name in given}
            command(**arguments, **given)

        parameters = [
            *(
                each
                for name, each in signature.parameters.items()
                if name not in ("keywords", "read_options")
            ),
            *(_parameter(name, own_help.get(name)) for name in added),
        ]
        # Typer reads both the signature and the annotations.
        vars(gathering)["__signature__"] = signature.replace(parameters=parameters)
        gathering.__annotations__ = {each.name: each.annotation for each in parameters}
        return gathering

    return decorate


def _parameter(name: str, help: str | None) -> inspect.Parameter:
    flag = _FLAGS[name]
    option = typer.Option(
        *flag.names, metavar=flag.metavar, help=help or flag.help, show_default=False
    )
    annotation: Any = Annotated[flag.kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _parsed(name: str, entries: Any) -> object:
    """A flag's value as its keyword takes it."""
    if name not in ROLES or not ROLES[name].repeatable:
        return entries
    role = ROLES[name]
    if role.shape != "filter" and len(entries) == 1:
        return entries[0]
    if role.shape == "columns":
        return entries
    parts = [entry.partition("=") for entry in entries]
    pairs = {key: value for key, separator, value in parts if separator}
    if len(pairs) == len(entries):
        return pairs
    flag = "--" + name.replace("_", "-")
    if role.shape == "filter":
        raise InputError(f"Write {flag} as COLUMN=VALUE, once a column.")
    raise InputError(f"Give {flag} one column, or CLASS=COLUMN once for each class.")


def named_files(entries: list[str] | None) -> dict[str, Path]:
    """Parse ``FILE`` and ``NAME=FILE`` entries. An unnamed file is named for its stem."""
    named: dict[str, Path] = {}
    for entry in entries or ():
        name, separator, file = entry.partition("=")
        if not separator or Path(entry).exists():
            name, file = Path(entry).stem, entry
        if name in named:
            raise InputError(f"Two files are called {name!r}. Name them, as in NAME={file}.")
        named[name] = Path(file)
    return named


def training_files(entries: list[str] | None) -> dict[str, Path]:
    """Parse ``--train``. A lone, unnamed file is called "train", as in Python."""
    named = named_files(entries)
    lone = len(named) == 1 and [*named.values()] == [Path(entry) for entry in entries or ()]
    return {"train": next(iter(named.values()))} if lone else named
