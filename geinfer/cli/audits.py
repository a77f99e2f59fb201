"""`geinfer audit` and `geinfer split`."""

import filecmp
import json
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import geinfer
from geinfer.cli import flags
from geinfer.cli.running import audit_exit_code, finish, reading_on
from geinfer.data.roles import AUDITED_ROLES, ROLE_NAMES
from geinfer.errors import InputError
from geinfer.options import AUDIT_FLAGS, deal

if TYPE_CHECKING:
    import pandas as pd

_ROLES = [role for role in AUDITED_ROLES if role in ROLE_NAMES]


@flags.takes(
    *_ROLES,
    "y_pred",
    "y_prob",
    "y_logit",
    *AUDIT_FLAGS,
    "seed",
    "progress",
    y_score="A score that ranks the rows and need not be a probability.",
)
def audit(
    train: Annotated[
        Path,
        typer.Argument(
            help="The training data: a file, or a folder or quoted pattern of text files or images."
        ),
    ],
    test: Annotated[Path, typer.Argument(help="The test data; - for standard input.")],
    *,
    tuning: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]FILE",
            help="Other data that shaped the model, such as a validation set. May be repeated.",
        ),
    ] = None,
    flagged: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Save a table of the flagged test rows and the training rows that they match.",
        ),
    ] = None,
    strict: flags.Strict = False,
    scheduler: flags.Scheduler = None,
    as_json: flags.Json = False,
    output: flags.Output = None,
    read_options: dict[str, Any],
    **keywords: Any,
) -> None:
    """Look for leakage between training and test data.

    Exits 0 if none is found, 3 on a leak, and 5 if one is only suspected or the checks
    are inconclusive. Columns called id, y_true, y_pred, y_prob and y_score are found by name.

    \b
    geinfer audit train.csv test.csv --y-true target --flagged rows.csv
    geinfer audit train.parquet test.parquet --group patient --time date --embargo 7D
    geinfer audit 'corpus/*.jsonl.gz' questions.jsonl
    """
    from geinfer.io.tables import table_format
    from geinfer.io.writing import atomic_path, refuse_overwriting

    training = flags.named_files(tuning)
    if "train" in training:
        raise InputError("A tuning set can't be called 'train'. Name it, as in --tuning NAME=FILE.")
    training = {"train": train, **training}
    inputs = [test, *training.values()]
    if flagged is not None:
        table_format(flagged)
    refuse_overwriting([*(output or ()), *filter(None, [flagged])], inputs)
    with reading_on(scheduler, read_options) as source:
        record = geinfer.audit(
            {name: source(path) for name, path in training.items()},
            source(test),
            **keywords,
        )
    if flagged is not None:
        with atomic_path(flagged) as temporary:
            _write_flagged(record.flagged, temporary)
    code = audit_exit_code(record, strict=strict)
    finish(record, as_json=as_json, outputs=output, inputs=inputs, code=code)


def _write_flagged(rows: "pd.DataFrame", path: Path) -> None:
    """People open this table in spreadsheets, so no text in it may pass for a formula."""
    from geinfer.io.tables import table_format, write_table
    from geinfer.records.render.text import safe_csv

    if sep := {".csv": ",", ".tsv": "\t"}.get(table_format(path)):
        text = safe_csv(rows.reset_index(drop=True), sep=sep)
        path.write_bytes(text.encode("utf-8", "backslashreplace"))
    else:
        write_table(rows, path)


def _destination(part: str) -> object:
    help = (
        f"Where to save the {part} set, as .csv, .tsv, .parquet, .feather or .jsonl. By default it "
        f"is saved beside the data, with _{part} added to the name."
    )
    return typer.Option(metavar="FILE", help=help, show_default=False)


@flags.takes(
    *(role for role in _ROLES if role != "group"),
    "embargo",
    "features",
    "ignore",
    "text",
    "seed",
    group="Keep together the rows that share this value, such as those of one patient.",
    strata="Give both sets the same mix of this column's values.",
)
def split(
    data: Annotated[Path, typer.Argument(help="The data set; - for standard input.")],
    *,
    train: Annotated[Path | None, _destination("train")] = None,
    test: Annotated[Path | None, _destination("test")] = None,
    test_size: Annotated[
        float, typer.Option(help="The test set, as a share such as 0.2 or a number of rows.")
    ] = 0.2,
    force: Annotated[
        bool, typer.Option("--force", help="Replace the output files if they exist.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the counts as JSON.")] = False,
    read_options: dict[str, Any],
    **keywords: Any,
) -> None:
    """Divide a data set into training and test files.

    Copies of a row stay on one side, and so do the rows of a --group. With --time, the test rows
    are the latest.

    \b
    geinfer split heart.csv --strata target
    geinfer split visits.parquet --group patient --train train.parquet --test test.parquet
    """
    from geinfer.data.frames import read_deferring, reading_notes
    from geinfer.io.shards import image_files
    from geinfer.io.tables import row_writer, table_format, write_table
    from geinfer.io.writing import atomic_path, refuse_overwriting
    from geinfer.leakage.datasets import frame_of
    from geinfer.leakage.options import AuditOptions
    from geinfer.leakage.split import divide
    from geinfer.records.render.text import printable
    from geinfer.wording import counted

    paths = {"train": train or _beside(data, "train"), "test": test or _beside(data, "test")}
    suffixes = {table_format(path) for path in paths.values()}
    refuse_overwriting(paths.values(), [data], allow_read_only=True)
    images, seed = bool(image_files(data)), keywords.get("seed", 0)
    frame = frame_of(data, "data") if images else read_deferring(data, **read_options)
    division = divide(
        frame,
        int(test_size) if test_size > 1 and test_size.is_integer() else test_size,
        {name: keywords.get(name) for name in (*_ROLES, "strata")},
        deal(AuditOptions, keywords),
        seed=seed,
    )
    rows = {"train": division.train, "test": division.test}
    writers = {
        suffix: (lambda own, path: write_table(frame.take(own).reset_index(drop=True), path))
        if images
        else row_writer(data, frame, read_deferring, suffix)
        for suffix in suffixes
    }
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
    notes += division.warnings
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
    from geinfer.io.tables import TABLE_FORMATS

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
