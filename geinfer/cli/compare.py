"""`geinfer compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from geinfer.cli import flags
from geinfer.cli.audit_flags import audits
from geinfer.cli.estimate_flags import estimates
from geinfer.cli.outcome import audit_exit_code, finish
from geinfer.cli.reading import Reader, reads_files
from geinfer.comparison.options import Adjustment
from geinfer.errors import InputError

if TYPE_CHECKING:
    from geinfer.comparison.models import Models


@reads_files
@audits
@estimates
def command(
    models: Annotated[
        list[str],
        typer.Argument(
            metavar="[NAME=]FILE...",
            help="A file of predictions for each model; or one file that holds them all; or a "
            "folder of lm-evaluation-harness logs.",
        ),
    ],
    *,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The labels, unless the predictions hold them."),
    ] = None,
    metric: flags.Metric,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A model's column in a wide file. May be repeated."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The models' names, in a long file.")
    ] = None,
    adjust: Annotated[Adjustment, typer.Option(help="How p-values allow for many pairs.")] = "holm",
    margin: Annotated[
        float | None, typer.Option(help="Test equivalence and non-inferiority within this.")
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Use McNemar's exact test.")] = False,
    train: flags.Train = None,
    test: flags.Test = None,
    strict: flags.Strict = False,
    alternative: flags.Alternative = "two-sided",
    as_json: flags.Json = False,
    output: flags.Output = None,
    keywords: dict[str, Any],
    audit_options: dict[str, Any],
    read: Reader,
) -> None:
    """Compare models on the same test rows: paired differences, ranks, and the best.

    \b
    geinfer compare old.csv new.csv --labels labels.csv --metric error
    geinfer compare scores.csv --metric mean --higher-is-better --id item
    geinfer compare logs/ --metric mean --value acc --where filter=none --group doc.topic
    """
    import geinfer

    entries = [_split(entry) for entry in models]
    training = flags.training_files(train)
    record = geinfer.compare(
        _models(entries, read),
        read(labels),
        metric=metric,
        columns=column or None,
        model=model,
        exact=exact,
        adjust=adjust,
        margin=margin,
        alternative=alternative,
        train={name: read(path) for name, path in training.items()} or None,
        test=read(test),
        **keywords,
        **audit_options,
    )
    files = [file for _, path in entries for file in (path, *path.rglob("*.jsonl"))]
    finish(
        record,
        as_json=as_json,
        outputs=output,
        inputs=[*files, labels, test, *training.values()],
        code=audit_exit_code(record.independence, strict=strict),
    )


def _split(entry: str) -> tuple[str | None, Path]:
    name, separator, file = entry.partition("=")
    return (name, Path(file)) if separator and not Path(entry).exists() else (None, Path(entry))


def _models(entries: list[tuple[str | None, Path]], read: Reader) -> "Models":
    from geinfer.comparison.models import named_sources

    def source(path: Path) -> Any:
        return path if path.is_dir() else read(path)

    if len(entries) == 1 and not entries[0][1].is_dir():
        return read(entries[0][1])
    found = named_sources([source(path) for _, path in entries], read.options)
    if any(name is not None for name, _ in entries):
        if len(found) != len(entries):
            raise InputError("A folder that holds several models can't be mixed with NAME=FILE.")
        found = [(name or own, data) for (name, _), (own, data) in zip(entries, found, strict=True)]
    if len(dict(found)) < len(found):
        raise InputError("Two models have the same name. Give each its own, as in NAME=FILE.")
    return dict(found)
