"""`geinfer estimate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import geinfer
from geinfer.cli import flags
from geinfer.cli.running import audit_exit_code, finish, options_for, read, reading_on
from geinfer.errors import InputError


@flags.takes(*flags.ESTIMATING)
def estimate(
    predictions: Annotated[Path, typer.Argument(help="The predictions; - for standard input.")],
    labels: Annotated[
        Path | None, typer.Argument(help="The labels, unless PREDICTIONS holds them.")
    ] = None,
    *,
    metric: flags.Metric,
    train: flags.Train = None,
    test: flags.Test = None,
    strict: flags.Strict = False,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="PREDICTIONS is a table of out-of-fold results from this resampling: holdout, "
            "cv, corrected_t, conservative_z or nested_cv.",
        ),
    ] = None,
    n: Annotated[int | None, typer.Option(help="With --method: the rows in the data set.")] = None,
    scheduler: flags.Scheduler = None,
    as_json: flags.Json = False,
    output: flags.Output = None,
    read_options: dict[str, Any],
    **keywords: Any,
) -> None:
    """Estimate a model's risk from its test predictions, with intervals.

    Columns called id, y_true, y_pred, y_prob, y_logit, y_score, value and sample_weight are found
    by name.

    \b
    geinfer estimate predictions.csv labels.csv --metric error --train train.csv
    geinfer estimate results.parquet --metric mae --y-true price --y-pred fit --group shop
    """

    training = flags.training_files(train)
    read_options = options_for(metric, keywords, read_options)
    if method is None:
        if n is not None:
            raise InputError("--n goes with --method, for a table of out-of-fold results.")
        with reading_on(scheduler, read_options) as source:
            record = geinfer.estimate(
                source(predictions, audited=False),
                source(labels, audited=False),
                metric=metric,
                train={name: source(path) for name, path in training.items()} or None,
                test=source(test),
                **keywords,
            )
    elif labels or training or test or scheduler:
        raise InputError(
            "With --method, give one table, and no LABELS, --train, --test or --scheduler."
        )
    else:
        record = geinfer.estimate_resampled(
            read(predictions, read_options), metric=metric, method=method, n=n, **keywords
        )
    finish(
        record,
        as_json=as_json,
        outputs=output,
        inputs=[predictions, labels, test, *training.values()],
        code=audit_exit_code(record.independence, strict=strict),
    )
