"""`geinfer audit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from geinfer.cli import flags
from geinfer.cli.audit_flags import audits
from geinfer.cli.outcome import audit_exit_code, finish
from geinfer.cli.reading import Reader, reads_files
from geinfer.errors import InputError


@reads_files
@audits
def command(
    train: Annotated[Path, typer.Argument(help="The training data.")],
    test: Annotated[Path, typer.Argument(help="The test data; - for standard input.")],
    *,
    tuning: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]FILE", help="Other data that shaped the model. May be repeated."
        ),
    ] = None,
    id: flags.Id = None,
    y_true: flags.YTrue = None,
    group: flags.Group = None,
    time: flags.Time = None,
    y_pred: flags.YPred = None,
    y_prob: flags.YProb = None,
    y_score: flags.YScore = None,
    flagged: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save the flagged rows and their partners as a table."),
    ] = None,
    strict: flags.Strict = False,
    seed: flags.Seed = 0,
    scheduler: flags.Scheduler = None,
    progress: flags.Progress = None,
    as_json: flags.Json = False,
    output: flags.Output = None,
    audit_options: dict[str, Any],
    read: Reader,
) -> None:
    """Look for leakage between training and test data.

    Exits 0 if none is found, 3 on a leak, and 5 if the audit is suspect or inconclusive.
    Columns called id, y_true, y_pred, y_prob and y_score are found by name.

    \b
    geinfer audit train.csv test.csv --y-true target --flagged rows.csv
    geinfer audit train.parquet test.parquet --group patient --time date --embargo 7D
    """
    import geinfer
    from geinfer.cli.tables import table_format, write_table
    from geinfer.io.writing import atomic_path, record_format, refuse_overwriting

    training = flags.named_files(tuning)
    if "train" in training:
        raise InputError("A tuning set can't be called 'train'. Name it, as in --tuning NAME=FILE.")
    training = {"train": train, **training}
    inputs = [test, *training.values()]
    for path in output or ():
        record_format(path)
    if flagged is not None:
        table_format(flagged)
    refuse_overwriting([*(output or ()), *filter(None, [flagged])], inputs)
    with read.on(scheduler) as source:
        record = geinfer.audit(
            {name: source(path) for name, path in training.items()},
            source(test),
            id=id,
            y_true=y_true,
            group=group,
            time=time,
            y_pred=y_pred,
            y_prob=flags.probability_columns(y_prob),
            y_score=y_score,
            seed=seed,
            progress=progress,
            **audit_options,
        )
    if flagged is not None:
        with atomic_path(flagged) as temporary:
            write_table(record.flagged, temporary)
    code = audit_exit_code(record, strict=strict)
    finish(record, as_json=as_json, outputs=output, inputs=inputs, code=code)
