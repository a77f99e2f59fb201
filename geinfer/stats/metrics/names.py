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
    "top_k_accuracy": MetricName(parameters="k=5"),
    "kappa": MetricName("cohen_kappa"),
    "fbeta": MetricName(parameters="beta=2"),
    "fpr": MetricName("false_positive_rate"),
    "fnr": MetricName("false_negative_rate"),
    "recall_at_specificity": MetricName("sensitivity_at_specificity", "specificity=0.9"),
    "gini": MetricName(),
    "ks": MetricName(),
    "calibration_slope": MetricName(),
    "calibration_in_the_large": MetricName(),
    "observed_over_expected": MetricName(),
    "c_index": MetricName("harrell_c concordance"),
    "uno_c": MetricName(),
    "cox_slope": MetricName(),
    "bias": MetricName(),
    "wape": MetricName(),
    "smape": MetricName(),
    "rmsle": MetricName("root_mean_squared_log_error"),
    "pass_at_k": MetricName(parameters="k=5"),
    "exact_match": MetricName(),
    "wer": MetricName("word_error_rate"),
    "cer": MetricName("character_error_rate"),
    "bleu": MetricName("sacrebleu"),
    "chrf": MetricName(),
}
"""To add a metric, write its class in a module of this folder, and put its `name` here."""


def parameter_examples() -> str:
    """Each metric that takes parameters, written with some."""
    return ", ".join(f"'{name}({it.parameters})'" for name, it in NAMES.items() if it.parameters)


def metric_help() -> str:
    """The help for ``--metric``."""
    *others, last = NAMES
    return f"{', '.join(others)} or {last}. Parameters go in brackets: {parameter_examples()}."
