"""A user's script that uses every public name. The tests run it, and CI checks it with mypy."""

import warnings
from pathlib import Path
from typing import assert_type

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.linear_model import Lasso, Ridge

import geinfer as gi

rng = np.random.default_rng(0)
data = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
data["y_true"] = data["a"] + rng.normal(size=200)
data.to_csv("data.csv", index=False)
ax = Figure().subplots()

# Reading, splitting and auditing.
train, test = gi.split(gi.read(Path("data.csv"), sep=","), test_size=0.5, y_true="y_true")
audit: gi.Audit = gi.audit({"train": train}, test, y_true="y_true", accept=["target"])
findings: tuple[gi.Finding, ...] = audit.findings
assert_type(audit.flagged, pd.DataFrame)
assert_type(audit.sensitivity["exact"], float)

# An estimate, and its forms.
scored = test.assign(y_pred=test["a"])
result = gi.estimate(scored, metric=gi.Huber(delta=2), train=train, confidence_level=0.9)
assert_type(result.point, float)
assert_type(result.interval, gi.Interval | None)
assert_type(result.leak_effect, gi.LeakEffect | None)
assert_type(result.to_frame(), pd.DataFrame)
forms: list[str] = [result.to_json(), result.to_markdown(), result.to_latex(), result.to_html()]
result.save("estimate.json")
assert_type(gi.load("estimate.json", gi.GEEstimate), gi.GEEstimate)


# Metrics of your own, and those that take parameters.
def miss(y_true: NDArray[np.float64], y_pred: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.greater(np.abs(y_true - y_pred), 1)


metrics: list[gi.Metric] = [
    gi.RowMetric(miss, needs="y_pred", higher_is_better=False),
    gi.SetMetric(lambda y, p: np.std(y - p), name="spread"),
    gi.SummedMetric(lambda y, p: (abs(y - p), abs(y)), lambda off, total: off / total),
    gi.Pinball(quantile=0.9),
]
for metric in metrics:
    gi.FixedModelEstimator(metric, n_resamples=200).estimate(scored)
for metric in (gi.LogLoss(clip=0.01), gi.Cost(false_positive=1, false_negative=5)):
    gi.estimate(y_true=[0, 1, 1], y_prob=[0.2, 0.9, 0.4], metric=metric)

# Logits and a cut-off, crossed units, a judge's grades, and a censored outcome.
event, risk = data["y_true"] > 0, 1 / (1 + np.exp(-data["a"]))
gi.estimate(y_true=event, y_logit=data["a"], metric="precision", threshold=0.3, prevalence=0.1)
runs = data.assign(item=np.arange(200) // 5, seed=np.arange(200) % 5)
gi.estimate(runs, value="a", metric="mean", id=["item", "seed"], group=["item", "seed"])
gi.estimate(value=data["y_true"].where(data["b"] > 0), proxy=data["a"], metric="mean")
days = rng.exponential(size=200)
gi.estimate(y_true=event, y_prob=risk, follow_up=days, horizon=1, metric="c_index", n_resamples=0)

# Learners.
X, y = data[["a", "b"]], data["y_true"]
assert_type(gi.estimate_learner(Ridge(), X, y, metric="mse", method="cv", folds=3), gi.GEEstimate)
for estimator in (
    gi.HoldoutEstimator("mse", test_size=0.3),
    gi.CVEstimator("mse", folds=3, seed=1),
    gi.CorrectedTEstimator("mse", repeats=2),
    gi.ConservativeZEstimator("mse", repeats=2, pairs=2),
    gi.NestedCVEstimator("mse", folds=3, repeats=1),
    gi.BootstrapEstimator("mse", variant="oob", repeats=5),
):
    assert_type(estimator.estimate(Ridge(), X, y, group=np.arange(200) // 2), gi.GEEstimate)
curve: gi.LearningCurve = gi.learning_curve(Ridge(), X, y, metric="mse", repeats=2)
assert_type(curve.plot(ax), Axes)
table = pd.DataFrame({"split": np.arange(200) % 5, "value": y**2})
gi.estimate_resampled(table, metric="mean", method="cv")
assert_type(gi.summarize_learner(Ridge(), X, y, metrics="mae", method="cv"), gi.RiskSummary)

# Comparisons and plans.
models = {"a": test["a"], "b": test["b"]}
comparison: gi.Comparison = gi.compare(models, test, metric="mae", by=test["b"] > 0, margin=0.1)
assert_type(comparison.pair("a", "b"), gi.Pair)
assert_type(comparison.best, gi.Best)
assert_type(comparison.pairs_frame(), pd.DataFrame)
assert_type(comparison.to_table("markdown"), str)
assert_type(comparison.plot(ax), Axes)
gi.compare_learners({"ridge": Ridge(), "lasso": Lasso()}, X, y, metric="mse", method="5x2cv")
plan: gi.SampleSize = gi.sample_size(width=0.1, pilot=result)

# Summaries and their plots.
summary: gi.RiskSummary = gi.summarize(scored, train=train, baseline="b", require=["mae < 2"])
verification: gi.Verification = gi.verify(summary)
classes = pd.DataFrame({"y_true": event, "y_prob": risk})
report = gi.summarize(classes, threshold=0.5, by=data["b"] > 0, require="fpr gap < 0.5")
for plot in (
    gi.plots.intervals,
    gi.plots.slices,
    gi.plots.calibration,
    gi.plots.roc,
    gi.plots.precision_recall,
    gi.plots.risks,
    gi.plots.net_benefit,
    gi.plots.loss_distribution,
    gi.plots.convergence,
):
    assert_type(plot(report, Figure().subplots()), Axes)

# Schemas.
for schema in (gi.schemas.regression, gi.schemas.regression_labels):
    schema.validate(scored)
for schema in (
    gi.schemas.binary,
    gi.schemas.binary_labels,
    gi.schemas.binary_predictions,
    gi.schemas.multiclass,
    gi.schemas.multiclass_labels,
    gi.schemas.multiclass_predictions,
    gi.schemas.probabilities,
    gi.schemas.probability_predictions,
):
    schema.validate(classes)
gi.schemas.regression_predictions.validate(scored[["y_pred"]])
gi.schemas.values.validate(table)
gi.schemas.out_of_fold.validate(table)
gi.schemas.summary.validate(summary.to_frame())

# Errors and warnings.
with warnings.catch_warnings(action="ignore", category=gi.LeakageWarning):
    leaky = gi.estimate(scored, metric="mae", train=pd.concat([train, test[:20]]))
assert_type(gi.plots.leak_effect(leaky, Figure().subplots()), Axes)
try:
    gi.estimate(test, metric="auc")
except gi.InputError as error:
    assert_type(error.problems, tuple[str, ...])
except (gi.NotEstimableError, gi.FitError, gi.LeakageError) as error:
    other: gi.GEInferError = error
