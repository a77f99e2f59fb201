"""Flags that mean the same in every command. A flag is its keyword: `y_true` is `--y-true`."""

from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from geinfer.errors import InputError
from geinfer.options import Alternative as _Alternative
from geinfer.options import Average as _Average
from geinfer.options import AverageOver as _AverageOver
from geinfer.options import BootstrapMethod as _BootstrapMethod
from geinfer.options import Missing as _Missing


def _column(description: str) -> Any:
    return typer.Option(metavar="COLUMN", help=description, show_default=False)


Id: TypeAlias = Annotated[str | None, _column("Row identity; joins predictions to labels.")]
YTrue: TypeAlias = Annotated[str | None, _column("The label.")]
YPred: TypeAlias = Annotated[str | None, _column("The predicted value or class.")]
YProb: TypeAlias = Annotated[
    list[str] | None,
    _column("The positive class's probability; or CLASS=COLUMN, once for each class."),
]
YScore: TypeAlias = Annotated[str | None, _column("A score that only ranks.")]
YScores: TypeAlias = Annotated[
    list[str] | None, _column("A score that only ranks; or CLASS=COLUMN, once for each class.")
]
Value: TypeAlias = Annotated[str | None, _column("A per-row loss or score, for --metric mean.")]
Weight: TypeAlias = Annotated[str | None, _column("Sampling weight; by default, sample_weight.")]
Group: TypeAlias = Annotated[str | None, _column("Unit of dependence, such as a patient.")]
Strata: TypeAlias = Annotated[str | None, _column("Fixed parts that were sampled separately.")]
Time: TypeAlias = Annotated[str | None, _column("Order in time.")]
Positive: TypeAlias = Annotated[
    str | None, typer.Option(metavar="CLASS", help="The positive class.")
]
Where: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUE", help="Keep only the rows that match. May be repeated."),
]

METRIC_HELP = (
    "error, accuracy, mse, rmse, mae, mape, huber, pinball, poisson_deviance, log_loss, brier, "
    "mean, auc, average_precision, precision, recall, specificity, npv, f1, balanced_accuracy, "
    "mcc or r2. Parameters go in brackets: 'huber(delta=2)', 'pinball(quantile=0.9)', "
    "'log_loss(clip=1e-15)', 'cost(false_positive=1, false_negative=5)'."
)
Metric: TypeAlias = Annotated[str, typer.Option("--metric", "-m", help=METRIC_HELP)]
Average: TypeAlias = Annotated[
    _Average | None, typer.Option(help="How a set metric is averaged over classes.")
]
AverageOver: TypeAlias = Annotated[
    _AverageOver, typer.Option(help="What counts equally; by default, rows.")
]
Bounds: TypeAlias = Annotated[
    tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="The range of --value.")
]
HigherIsBetter: TypeAlias = Annotated[
    bool | None,
    typer.Option("--higher-is-better/--lower-is-better", help="The direction of --value."),
]

ConfidenceLevel: TypeAlias = Annotated[
    float, typer.Option(help="By default, 0.95.", show_default=False)
]
Alternative: TypeAlias = Annotated[
    _Alternative, typer.Option(help="'less' gives an upper bound, 'greater' a lower one.")
]
IntervalMethod: TypeAlias = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="auto, the default; cautious, for a heavy tail; or, for a guarantee on a bounded "
        "loss, hoeffding, empirical_bernstein, betting or confidence_sequence.",
    ),
]
BootstrapMethod: TypeAlias = Annotated[
    _BootstrapMethod, typer.Option(help="The bootstrap interval; by default, bca.")
]
NResamples: TypeAlias = Annotated[
    int, typer.Option(help="Bootstrap resamples, usually 2000; 0 turns it off.")
]
Seed: TypeAlias = Annotated[
    int, typer.Option(help="Seeds everything random; by default, 0.", show_default=False)
]
NJobs: TypeAlias = Annotated[int | None, typer.Option(help="Workers; all cores by default.")]
Progress: TypeAlias = Annotated[
    bool | None,
    typer.Option("--progress/--no-progress", help="By default, shown for slow work in a terminal."),
]
Missing: TypeAlias = Annotated[
    _Missing, typer.Option(help="For rows that lack a prediction or a label; by default, raise.")
]

Train: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[NAME=]FILE",
        help="Data used for training or tuning, to check independence. May be repeated.",
    ),
]
Test: TypeAlias = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The test rows' features, if the other files lack them."),
]
Strict: TypeAlias = Annotated[
    bool,
    typer.Option("--strict", help="Exit 3 on a suspect audit, 5 on an inconclusive or absent one."),
]
Scheduler: TypeAlias = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="Read Parquet in partitions, on this dask.distributed cluster or, for 'local', here. "
        "By default, Parquet too large for memory is read in partitions here.",
    ),
]
Json: TypeAlias = Annotated[bool, typer.Option("--json", help="Print the record as JSON only.")]
Output: TypeAlias = Annotated[
    list[Path] | None,
    typer.Option(
        "--output", "-o", metavar="FILE", help="Also save as .json, .html, .md, .tex, .csv or .txt."
    ),
]


def named_files(entries: list[str] | None) -> dict[str, Path]:
    """Parse ``FILE`` and ``NAME=FILE`` entries. An unnamed file is named for its stem."""
    named: dict[str, Path] = {}
    for entry in entries or ():
        name, separator, file = entry.partition("=")
        if not separator or Path(entry).exists():
            name, file = Path(entry).stem, entry
        if name in named:
            raise InputError(f"Two files are called {name!r}. Name them, as in NAME={file}.")
        named[name] = Path(file)
    return named


def training_files(entries: list[str] | None) -> dict[str, Path]:
    """Parse ``--train``. A lone, unnamed file is called "train", as in Python."""
    named = named_files(entries)
    lone = len(named) == 1 and [*named.values()] == [Path(entry) for entry in entries or ()]
    return {"train": next(iter(named.values()))} if lone else named


def probability_columns(entries: list[str] | None) -> str | dict[str, str] | None:
    """Parse ``--y-prob`` or ``--y-score`` into its role."""
    if not entries:
        return None
    if len(entries) == 1:
        return entries[0]
    return _pairs(
        entries, "Give --y-prob or --y-score one column, or CLASS=COLUMN once for each class."
    )


def conditions(entries: list[str] | None) -> dict[str, str] | None:
    """Parse ``--where`` into the `where` keyword."""
    return _pairs(entries, "Write --where as COLUMN=VALUE, once a column.") if entries else None


def _pairs(entries: list[str], complaint: str) -> dict[str, str]:
    parts = [entry.partition("=") for entry in entries]
    pairs = {name: value for name, separator, value in parts if separator}
    if len(pairs) != len(entries):
        raise InputError(complaint)
    return pairs
