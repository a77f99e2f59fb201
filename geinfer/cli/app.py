"""The `geinfer` command. Commands import their work when run, so that `--help` is instant."""

import atexit
import gc

import typer

from geinfer import __version__
from geinfer.cli import audits, comparisons, estimates, flags, summaries
from geinfer.cli.running import run

_SPELLING = "Messages may name an option as Python does: y_true= there is --y-true here."

app = typer.Typer(
    help="How good is this model really, how sure can we be, and can the evaluation be trusted?",
    epilog="Run 'geinfer COMMAND --help' for examples and options.\n\n"
    "Exit codes: 0 success; 1 unexpected failure; 2 bad input or usage; 3 leakage found; "
    "4 a requirement is not met, or a summary is not verified; 5 the verdict or audit is "
    "inconclusive.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    estimates.estimate,
    audits.audit,
    audits.split,
    comparisons.compare,
    comparisons.sample_size,
    summaries.summary,
    summaries.verify,
):
    app.command(cls=flags.Command, epilog=_SPELLING)(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"geinfer {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version and exit."
    ),
) -> None:
    pass


def main() -> None:
    """Run the command line."""
    # Importing the libraries makes many objects and no garbage; collecting takes a fifth longer.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    run(app)
