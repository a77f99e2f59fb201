"""Flags that several commands share. Those of roles and options are made from their tables."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer
from typer.core import TyperCommand

from geinfer.data.roles import ROLE_NAMES, ROLES
from geinfer.errors import InputError
from geinfer.io.options import READ_FLAGS
from geinfer.io.writing import record_format, refuse_overwriting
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

_SECTIONS = {
    "Columns and rows": _ROLE_FLAGS,
    "Calculation": ESTIMATE_FLAGS,
    "Leakage checks": AUDIT_FLAGS,
    "Reading files": READ_FLAGS,
}


class Command(TyperCommand):
    """A command whose help lists its flags by subject, and that never ignores one of them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second value for a flag that takes one, which would replace the first."""
        for flag, count in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if count > 1 and not (flag.multiple or getattr(flag, "is_flag", False)):
                ctx.fail(f"{flag.opts[0]} takes one value, and was given {count} times.")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Write the arguments, the command's own flags, and then the shared ones."""
        sections: dict[str, list[Any]] = {
            title: [] for title in ("Arguments", "Options", *_SECTIONS)
        }
        for flag in self.get_params(ctx):
            own = "Arguments" if flag.param_type_name == "argument" else "Options"
            title = getattr(flag, "rich_help_panel", None)
            sections[title if title in _SECTIONS else own].append(flag.get_help_record(ctx))
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


def _savable(paths: list[Path] | None) -> list[Path] | None:
    """Refuse an output that can't be written before the work is done, not after."""
    for path in paths or ():
        record_format(path)
    refuse_overwriting(paths or (), ())
    return paths


Labels: TypeAlias = Annotated[
    Path | None, typer.Argument(help="The file of labels, if they are not with the predictions.")
]
Metric: TypeAlias = Annotated[
    str, typer.Option("--metric", "-m", metavar="NAME", help=metric_help())
]
Train: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[NAME=]FILE",
        help="Data that the model was trained or tuned on, to check for leakage. May be repeated.",
    ),
]
Test: TypeAlias = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="The test rows' features, to compare with --train, if the other files lack them.",
    ),
]
Strict: TypeAlias = Annotated[
    bool,
    typer.Option(
        "--strict",
        help="Exit 3 even if leakage is only suspected, and 5 if it wasn't or couldn't be checked.",
    ),
]
Method: TypeAlias = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="Read the predictions as out-of-fold results of this resampling method: holdout, cv, "
        "corrected_t, conservative_z or nested_cv.",
    ),
]
DataSize: TypeAlias = Annotated[
    int | None, typer.Option(help="With --method, the number of rows in the whole data set.")
]
Scheduler: TypeAlias = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="Process Parquet files in parts on this Dask cluster, or on this machine if it is "
        "'local'. Files too large for memory are processed on this machine in parts by default.",
    ),
]
Json: TypeAlias = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Output: TypeAlias = Annotated[
    list[Path] | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        callback=_savable,
        help="Also save the result as .json, .html, .md, .tex, .csv or .txt. May be repeated.",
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
        *flag.names,
        metavar=flag.metavar,
        help=help or flag.help,
        show_default=False,
        rich_help_panel=next(title for title, flags in _SECTIONS.items() if name in flags),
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


def name_and_file(entry: str) -> tuple[str | None, Path]:
    """Parse ``FILE`` or ``NAME=FILE``. A file's own name may hold an equals sign."""
    name, separator, file = entry.partition("=")
    return (name, Path(file)) if separator and not Path(entry).exists() else (None, Path(entry))


def named_files(entries: list[str] | None) -> dict[str, Path]:
    """Parse ``FILE`` and ``NAME=FILE`` entries. An unnamed file is named for its stem."""
    named: dict[str, Path] = {}
    for given, file in map(name_and_file, entries or ()):
        name = file.stem if given is None else given
        if name in named:
            raise InputError(f"Two files are called {name!r}. Name them, as in NAME={file}.")
        named[name] = file
    return named


def training_files(entries: list[str] | None) -> dict[str, Path]:
    """Parse ``--train``. A lone, unnamed file is called "train", as in Python."""
    named = named_files(entries)
    lone = len(named) == 1 and [*named.values()] == [Path(entry) for entry in entries or ()]
    return {"train": next(iter(named.values()))} if lone else named
