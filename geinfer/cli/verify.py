"""`geinfer verify`."""

from pathlib import Path
from typing import Annotated

import typer

from geinfer.cli import flags
from geinfer.cli.outcome import ExitCode, finish


def command(
    summary: Annotated[Path, typer.Argument(help="A summary that was saved as .json.")],
    *,
    moved: Annotated[
        list[str] | None,
        typer.Option(
            "--input",
            metavar="NAME=FILE",
            help="Where an input is now, as in labels=archive/labels.csv. May be repeated.",
        ),
    ] = None,
    as_json: flags.Json = False,
    output: flags.Output = None,
) -> None:
    """Recompute a summary from its input files, and report any changed file or number.

    Files are looked for beside the summary, where they were, from the folders above the summary,
    and in the working folder. The exit code is 0 if nothing has changed, whatever the summary's
    verdict, and otherwise 4. A summary from an earlier release passes if its inputs, counts and
    points agree and its verdict still stands; bounds that have changed are listed.
    """
    from geinfer.api.summaries import verify

    result = verify(summary, inputs=flags.named_files(moved))
    finish(
        result,
        as_json=as_json,
        outputs=output,
        inputs=[summary, *(Path(each.path) for each in result.inputs if each.path)],
        code=ExitCode.DONE if result.verified else ExitCode.NOT_MET,
    )
