"""`geinfer split`."""

import filecmp
import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from geinfer.cli import audit_flags, flags
from geinfer.cli.reading import Reader, reads_files
from geinfer.errors import InputError


def _destination(part: str) -> object:
    help = f"A .csv, .tsv, .parquet, .feather or .jsonl file; by default DATA's name with _{part}."
    return typer.Option(metavar="FILE", help=help, show_default=False)


@reads_files
def command(
    data: Annotated[Path, typer.Argument(help="The data set; - for standard input.")],
    *,
    train: Annotated[Path | None, _destination("train")] = None,
    test: Annotated[Path | None, _destination("test")] = None,
    test_size: Annotated[float, typer.Option(help="A share of the rows, or their number.")] = 0.2,
    group: flags.Group = None,
    strata: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Divide each value's rows in proportion.")
    ] = None,
    time: flags.Time = None,
    embargo: audit_flags.Embargo = None,
    id: flags.Id = None,
    y_true: flags.YTrue = None,
    features: audit_flags.Features = None,
    ignore: audit_flags.Ignore = None,
    text: audit_flags.Text = None,
    seed: flags.Seed = 0,
    force: Annotated[bool, typer.Option("--force", help="Replace outputs that exist.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the counts as JSON only.")] = False,
    read: Reader,
) -> None:
    """Divide a data set into training and test files, keeping true copies on one side.

    \b
    geinfer split heart.csv --strata target
    geinfer split visits.parquet --group patient --train train.parquet --test test.parquet
    """
    from geinfer.cli.tables import row_writer, table_format
    from geinfer.data.sources import reading_notes
    from geinfer.io.writing import atomic_path, refuse_overwriting
    from geinfer.leakage.options import AuditOptions
    from geinfer.leakage.splitting.divide import divide
    from geinfer.records.render.text import printable
    from geinfer.wording import counted

    paths = {"train": train or _beside(data, "train"), "test": test or _beside(data, "test")}
    suffixes = {table_format(path) for path in paths.values()}
    refuse_overwriting(paths.values(), [data], allow_read_only=True)
    frame = read(data)
    division = divide(
        frame,
        int(test_size) if test_size > 1 and test_size.is_integer() else test_size,
        {"id": id, "y_true": y_true, "group": group, "strata": strata, "time": time},
        AuditOptions(features=features or None, ignore=ignore, text=text or None, embargo=embargo),
        seed=seed,
    )
    rows = {"train": division.train, "test": division.test}
    writers = {suffix: row_writer(data, frame, read, suffix) for suffix in suffixes}
    # Neither file is replaced until both are written.
    with ExitStack() as stack:
        for part, path in paths.items():
            written = stack.enter_context(atomic_path(path))
            writers[table_format(path)](rows[part], written)
            if not force:
                _refuse_replacing(path, written, part)
    notes = list(reading_notes(frame))
    if division.n_embargoed:
        notes.append(f"The embargo leaves out {counted(division.n_embargoed, 'row')}.")
    if division.n_seen_before:
        notes.append(division.warning)
    if as_json:
        parts = {part: {"path": str(path), "rows": len(rows[part])} for part, path in paths.items()}
        left_out = division.n_embargoed + division.n_seen_before
        typer.echo(
            json.dumps({**parts, "left_out": left_out, "seed": seed, "notes": notes}, indent=2)
        )
        return
    lines = [f"{part}: {counted(len(rows[part]), 'row')} in {path}" for part, path in paths.items()]
    typer.echo(printable("\n".join([*lines, *notes])))


def _beside(data: Path, part: str) -> Path:
    """The default name of an output."""
    from geinfer.cli.tables import TABLE_FORMATS

    if str(data) == "-" or not data.name:
        raise InputError("Name the two outputs with --train and --test.")
    suffix = data.suffix if data.suffix.lower() in TABLE_FORMATS else ".csv"
    return data.with_name(f"{data.stem}_{part}{'.parquet' if data.is_dir() else suffix}")


def _refuse_replacing(path: Path, written: Path, part: str) -> None:
    """A held-out set can't be drawn again once it is lost. The same split may be repeated."""
    earlier = path.expanduser()
    if earlier.exists() and not filecmp.cmp(earlier, written, shallow=False):
        raise InputError(
            f"{path} exists, and differs from this split. Name another file with --{part}, or "
            "replace it with --force."
        )
