"""`geinfer compare` and `geinfer sample-size`."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import typer

import geinfer
from geinfer.cli import flags
from geinfer.cli.running import audit_exit_code, finish, options_for, read, read_set
from geinfer.errors import InputError
from geinfer.options import Adjustment, Alternative, given

if TYPE_CHECKING:
    from geinfer.comparison.models import Models

_Number: TypeAlias = float | None
_TABLE_FORMS: dict[str, Literal["latex", "markdown"]] = {".tex": "latex", ".md": "markdown"}


@flags.takes(*flags.ESTIMATING)
def compare(
    models: Annotated[
        list[str],
        typer.Argument(
            metavar="[NAME=]FILE...",
            help="A file of predictions for each model; or one file that holds them all; or a "
            "folder of Inspect's or lm-evaluation-harness's logs.",
        ),
    ],
    *,
    labels: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The file of labels, if they are not with the predictions."
        ),
    ] = None,
    metric: flags.Metric,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A model to compare, where one file has a column for each. May be repeated.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="The column of models' names, where one file has rows for each model.",
        ),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="The column of tasks. Report each, and rank the models by their average.",
        ),
    ] = None,
    adjust: Annotated[
        Adjustment, typer.Option(help="How p-values are adjusted for multiple comparisons.")
    ] = "holm",
    margin: Annotated[
        float | None, typer.Option(help="Test equivalence and non-inferiority with this margin.")
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Use McNemar's exact test.")] = False,
    train: flags.Train = None,
    test: flags.Test = None,
    strict: flags.Strict = False,
    as_json: flags.Json = False,
    output: flags.Output = None,
    table: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Save a table of the models for a paper, as .tex or .md."
        ),
    ] = None,
    caption: Annotated[str | None, typer.Option(help="The caption of --table.")] = None,
    table_label: Annotated[str | None, typer.Option(help="The LaTeX label of --table.")] = None,
    percent: Annotated[bool, typer.Option("--percent", help="Write --table in percent.")] = False,
    read_options: dict[str, Any],
    **keywords: Any,
) -> None:
    """Compare and rank models on the same test rows.

    Gives each model's interval, the paired differences, and the models that could be the best.

    \b
    geinfer compare old.csv new.csv --labels labels.csv --metric error
    geinfer compare scores.csv --metric mean --higher-is-better --id item
    geinfer compare logs/ --metric mean --value acc --where filter=none --group doc.topic
    geinfer compare logs/ --metric mean --by task --table results.tex --percent
    geinfer compare old.txt new.txt --labels references.txt --metric bleu
    """

    form = None if table is None else _TABLE_FORMS.get(table.suffix.lower())
    if form is None and (table or caption or table_label or percent):
        raise InputError("Name the table's file with --table, ending in .tex or .md.")
    entries = [flags.name_and_file(entry) for entry in models]
    training = flags.training_files(train)
    read_options = options_for(metric, keywords, read_options, column)
    record = geinfer.compare(
        _models(entries, read_options, by_task=by is not None),
        read(labels, read_options),
        metric=metric,
        columns=column or None,
        model=model,
        by=by,
        exact=exact,
        adjust=adjust,
        margin=margin,
        train={name: read_set(path, read_options) for name, path in training.items()} or None,
        test=read_set(test, read_options),
        **keywords,
    )
    files = [file for _, path in entries for file in (path, *path.rglob("*.jsonl"))]
    inputs = [path for path in (*files, labels, test, *training.values()) if path is not None]
    if table is not None and form is not None:
        from geinfer.io.writing import refuse_overwriting, write_record

        refuse_overwriting([table, *(output or ())], inputs)
        text = record.to_table(form, caption=caption, label=table_label, percent=percent)
        write_record(table, text, inputs)
    finish(
        record,
        as_json=as_json,
        outputs=output,
        inputs=inputs,
        code=audit_exit_code(record.independence, strict=strict),
    )


def _models(
    entries: list[tuple[str | None, Path]], read_options: dict[str, Any], *, by_task: bool
) -> "Models":
    from geinfer.comparison.models import named_sources

    def source(path: Path) -> Any:
        return path if path.is_dir() else read(path, read_options)

    if len(entries) == 1 and not entries[0][1].is_dir() and not (by_task and entries[0][0]):
        table: Models = read(entries[0][1], read_options)
        return table
    sources = [source(path) for _, path in entries]
    if all(name is None for name, _ in entries):
        found = named_sources(sources, read_options, by_task=by_task)
    elif by_task:
        found = [it for s in sources for it in named_sources([s], read_options, by_task=True)]
    else:
        found = named_sources(sources, read_options)
    if any(name is not None for name, _ in entries):
        if len(found) != len(entries):
            raise InputError("A folder that holds several models can't be mixed with NAME=FILE.")
        found = [(name or own, data) for (name, _), (own, data) in zip(entries, found, strict=True)]
    if len(dict(found)) < len(found):
        raise InputError("Two models have the same name. Give each its own, as in NAME=FILE.")
    return dict(found)


def _flag(description: str) -> Any:
    return typer.Option(help=description, show_default=False)


@flags.takes("confidence_level")
def sample_size(
    *,
    width: Annotated[_Number, _flag("Goal: an interval this wide from end to end.")] = None,
    half_width: Annotated[_Number, _flag("Goal: an interval of plus or minus this.")] = None,
    below: Annotated[_Number, _flag("Goal: to show that the metric is below this.")] = None,
    above: Annotated[_Number, _flag("Goal: to show that the metric is above this.")] = None,
    difference: Annotated[
        _Number, _flag("Goal: to detect this difference between two models.")
    ] = None,
    n: Annotated[
        int | None, _flag("Goal: the smallest difference that this many rows can detect.")
    ] = None,
    rate: Annotated[_Number, _flag("The expected error rate, accuracy or other share.")] = None,
    errors: Annotated[
        int | None, _flag("How many errors the test may show and still pass; replaces --power.")
    ] = None,
    mean: Annotated[_Number, _flag("The expected mean loss.")] = None,
    sd: Annotated[
        _Number,
        _flag("The standard deviation of a row's loss, or of its difference between two models."),
    ] = None,
    disagreement: Annotated[
        _Number, _flag("The share of rows that only one of two models gets right.")
    ] = None,
    pilot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="An estimate or comparison saved as .json, to take the expected values from.",
        ),
    ] = None,
    pair: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="A B", help="Which two models, if the pilot compares more."),
    ] = None,
    group_size: Annotated[_Number, _flag("The number of rows in a group.")] = None,
    icc: Annotated[_Number, _flag("The correlation of losses within a group.")] = None,
    design_effect: Annotated[_Number, _flag("How many rows are worth one independent row.")] = None,
    power: Annotated[
        float | None, _flag("The chance of reaching the goal; by default 0.8.")
    ] = None,
    alternative: Annotated[
        Alternative | None, _flag("By default one-sided for --below and --above, else two-sided.")
    ] = None,
    as_json: flags.Json = False,
    output: flags.Output = None,
    **keywords: Any,
) -> None:
    """Find how many test rows are needed.

    Give one goal. Then say what you expect of the model, or give a --pilot study.

    \b
    geinfer sample-size --below 0.01
    geinfer sample-size --width 0.02 --rate 0.1 --group-size 20 --icc 0.05
    geinfer sample-size --difference 0.01 --pilot comparison.json
    """

    arguments = locals() | keywords
    earlier = None if pilot is None else geinfer.load(pilot)
    if pair is not None:
        if not isinstance(earlier, geinfer.Comparison):
            raise InputError("--pair goes with a --pilot that holds a comparison.")
        earlier = earlier.pair(*pair)
    names = inspect.signature(geinfer.sample_size).parameters
    record = geinfer.sample_size(**given(names, arguments | {"pilot": earlier}))
    finish(record, as_json=as_json, outputs=output, inputs=[pilot])
