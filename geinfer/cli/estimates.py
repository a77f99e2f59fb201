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
    predictions: Annotated[
        Path,
        typer.Argument(help="The file of predictions, or an evaluation log; - for standard input."),
    ],
    labels: flags.Labels = None,
    *,
    metric: flags.Metric,
    train: flags.Train = None,
    test: flags.Test = None,
    strict: flags.Strict = False,
    method: flags.Method = None,
    n: flags.DataSize = None,
    scheduler: flags.Scheduler = None,
    as_json: flags.Json = False,
    output: flags.Output = None,
    read_options: dict[str, Any],
    **keywords: Any,
) -> None:
    """Estimate a model's metric, with confidence intervals.

    Columns called id, y_true, y_pred, y_prob, y_logit, y_score, value and sample_weight are found
    by name. Name any others with the flags below.

    \b
    geinfer estimate predictions.csv labels.csv --metric error --train train.csv
    geinfer estimate results.parquet --metric mae --y-true price --y-pred fit --group shop
    geinfer estimate samples.csv --metric pass@5 --value passed --group question
    geinfer estimate graded.csv --metric mean --value human --proxy judge
    geinfer estimate outputs.txt references.txt --metric bleu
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
