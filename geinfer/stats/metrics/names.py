"""The built-in metrics' names. This imports nothing, so that ``--help`` can list them at once."""

from typing import NamedTuple


class MetricName(NamedTuple):
    """How a built-in metric is asked for."""

    aliases: str = ""
    """Its other names, scikit-learn's among them, between spaces."""
    parameters: str = ""
    """An example of what goes in its brackets, if it takes anything."""


NAMES = {
    "error": MetricName("zero_one error_rate"),
    "accuracy": MetricName("f1_micro precision_micro recall_micro"),
    "cost": MetricName(parameters="false_positive=1, false_negative=5"),
    "mse": MetricName("mean_squared_error"),
    "rmse": MetricName("root_mean_squared_error"),
    "mae": MetricName("mean_absolute_error"),
    "mape": MetricName("mean_absolute_percentage_error"),
    "huber": MetricName(parameters="delta=2"),
    "pinball": MetricName("mean_pinball", "quantile=0.9"),
    "poisson_deviance": MetricName("mean_poisson_deviance"),
    "log_loss": MetricName("cross_entropy", "clip=1e-15"),
    "brier": MetricName(),
    "mean": MetricName(),
    "auc": MetricName("roc_auc auroc"),
    "average_precision": MetricName(),
    "precision": MetricName("ppv"),
    "recall": MetricName("sensitivity"),
    "specificity": MetricName(),
    "npv": MetricName(),
    "f1": MetricName(),
    "balanced_accuracy": MetricName(),
    "mcc": MetricName("matthews_corrcoef"),
    "r2": MetricName(),
}
"""To add a metric, write its class beside the others of its kind, and put its `name` here."""


def parameter_examples() -> str:
    """Each metric that takes parameters, written with some."""
    return ", ".join(f"'{name}({it.parameters})'" for name, it in NAMES.items() if it.parameters)


def metric_help() -> str:
    """The help for ``--metric``."""
    *others, last = NAMES
    return f"{', '.join(others)} or {last}. Parameters go in brackets: {parameter_examples()}."
