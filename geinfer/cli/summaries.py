"""`geinfer summary` and `geinfer verify`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import geinfer
from geinfer.cli import flags
from geinfer.cli.running import ExitCode, audit_exit_code, finish
from geinfer.errors import InputError

if TYPE_CHECKING:
    from geinfer.records.summary import RiskSummary

_EXIT_CODES = {
    "invalid": ExitCode.LEAK,
    "not_met": ExitCode.NOT_MET,
    "inconclusive": ExitCode.INCONCLUSIVE,
}


def _repeated(metavar: str, description: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=f"{description} May be repeated.")


@flags.takes(*(name for name in flags.ESTIMATING if name != "alternative"))
def summary(
    predictions: Annotated[
        Path | None, typer.Argument(help="The predictions, or a TOML file as for --spec.")
    ] = None,
    labels: flags.Labels = None,
    *,
    require: Annotated[
        list[str] | None,
        _repeated(
            "TEXT",
            "A requirement, such as 'error < 4%', 'auc >= 0.8 for every slice', "
            "'0.8 < calibration_slope < 1.2', 'fpr gap < 0.05', 'auc - baseline > -0.01' or "
            "'no leakage'.",
        ),
    ] = None,
    train: flags.Train = None,
    test: flags.Test = None,
    by: Annotated[
        list[str] | None, _repeated("COLUMN", "Report on each value of this column, as a slice.")
    ] = None,
    metric: Annotated[
        list[str] | None,
        _repeated("NAME", "Put this metric first, and report it for each slice.", "--metric", "-m"),
    ] = None,
    metrics: Annotated[
        list[str] | None, _repeated("NAME", "Report this metric in place of the usual ones.")
    ] = None,
    allow_leak: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The share of test rows that may be flagged as leaked."),
    ] = None,
    thresholds: Annotated[
        list[float] | None,
        _repeated("PROBABILITY", "Report the net benefit at this risk threshold."),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="FILE|COLUMN", help="Another model's predictions, to compare with."),
    ] = None,
    method: flags.Method = None,
    n: flags.DataSize = None,
    name: Annotated[str | None, typer.Option(help="The model's name, for the title.")] = None,
    intended_use: Annotated[str | None, typer.Option(help="What the model is for.")] = None,
    population: Annotated[
        str | None, typer.Option(help="Whom or what the model is used on.")
    ] = None,
    outcome: Annotated[str | None, typer.Option(help="What the model predicts.")] = None,
    model_version: Annotated[str | None, typer.Option(help="The model's version.")] = None,
    limitations: Annotated[
        str | None, typer.Option(help="Limitations that the report should state.")
    ] = None,
    spec: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A TOML file of these options. Flags override it, but --require adds to it.",
        ),
    ] = None,
    strict: flags.Strict = False,
    as_json: flags.Json = False,
    output: flags.Output = None,
    read_options: dict[str, Any],
    **keywords: Any,
) -> None:
    """Judge a model against requirements, in a report to sign.

    \b
    geinfer summary predictions.csv labels.csv --train train.csv \\
        --require 'error < 4%' --require 'no leakage' -o report.html -o summary.json
    geinfer summary spec.toml -o report.html
    """
    from geinfer.api.summaries import arguments_with_spec, summarize
    from geinfer.io.writing import refuse_overwriting

    if spec is None and predictions is not None and predictions.suffix.lower() == ".toml":
        spec, predictions = predictions, None
    given = {
        "predictions": predictions,
        "labels": labels,
        "require": require,
        "train": flags.training_files(train) or None,
        "test": test,
        "by": by or None,
        "metric": metric or None,
        "metrics": metrics or None,
        "allow_leak": allow_leak,
        "thresholds": thresholds or None,
        "baseline": baseline,
        "method": method,
        "n": n,
        "name": name,
        "intended_use": intended_use,
        "population": population,
        "outcome": outcome,
        "model_version": model_version,
        "limitations": limitations,
        "read_options": read_options,
    }
    arguments = arguments_with_spec(given | keywords, spec)
    if "predictions" not in arguments:
        raise InputError('Give PREDICTIONS, or a spec with predictions = "FILE".')
    inputs = [path for path in (spec, *_files(arguments)) if path is not None]
    refuse_overwriting(output or (), inputs)

    record = summarize(**arguments)
    finish(record, as_json=as_json, outputs=output, inputs=inputs, code=_code(record, strict))


def _files(arguments: Mapping[str, Any]) -> list[Path | None]:
    train = arguments.get("train")
    training = train.values() if isinstance(train, Mapping) else [train]
    baseline = [Path(arguments["baseline"])] if "baseline" in arguments else []
    return [*training, *baseline, *map(arguments.get, ("predictions", "labels", "test"))]


def _code(summary: "RiskSummary", strict: bool) -> ExitCode:
    """The gravest of the verdict's code and, under `strict`, the audit's."""
    # Without a verdict, only an audit that didn't pass makes a summary false.
    codes = [ExitCode.DONE if summary else _EXIT_CODES[summary.verdict or "inconclusive"]]
    if strict:
        codes.append(audit_exit_code(summary.independence, strict=True))
    return min((code for code in codes if code != ExitCode.DONE), default=ExitCode.DONE)


def verify(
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
    """Check that a saved summary still follows from its files.

    The summary is computed again, and any file or number that has changed is reported. Files are
    looked for beside the summary, where they were, from the folders above the summary, and in the
    working folder. The exit code is 0 if nothing has changed, whatever the summary's verdict, and
    otherwise 4. A summary from an earlier release passes if its inputs, counts and estimates agree
    and its verdict still stands; bounds that have changed are listed.
    """

    result = geinfer.verify(summary, inputs=flags.named_files(moved))
    finish(
        result,
        as_json=as_json,
        outputs=output,
        inputs=[summary, *(Path(each.path) for each in result.inputs if each.path)],
        code=ExitCode.DONE if result.verified else ExitCode.NOT_MET,
    )
