"""Cells on real data: test sets drawn from a real model's predictions."""

from functools import cache, partial

import numpy as np
import pandas as pd
from sklearn import metrics

import geinfer as gi
from validation.cells import REAL_DATA, generator_for
from validation.coverage import tables
from validation.coverage.scenario import Scenario, resampling

USES = ("fresh", "checking", "tuning")
SIZES = (50, 200, 1000)
RUNS = 200
ORDINARY_RUNS = 20
ORDINARY_ROWS = 500
cell = partial(Scenario, runs=RUNS, bootstraps=False)


def of_table(name, metric, n):
    draw = resampling(partial(tables.columns, name), n)
    return cell(f"{name}, {metric}, n = {n}", metric, draw, partial(tables.risk, name, metric))


def losses():
    """Unbounded losses and R2, by the tables' use and the size of the test set."""
    return {
        (use, n): [of_table(name, metric, n) for name, metric in tables.losses(use)]
        for use in USES
        for n in SIZES
    }


def widened(name):
    """How often independent rows, with their features beside them, are taken for dependent."""
    frame = tables.published(name).drop(columns=tables.LISTING.target[name])
    # The prefix keeps a feature called weight or time from being read as that role.
    frame = frame.iloc[tables.halves(len(frame))[1]].add_prefix("x_").assign(**tables.columns(name))
    estimate = partial(gi.estimate, metric=tables.LISTING.metrics[name].split()[0], n_resamples=0)

    def differs(run):
        rows = frame.iloc[generator_for(name, run).permutation(len(frame))[:ORDINARY_ROWS]]
        return estimate(rows).interval != estimate(rows, independent=True).interval

    return float(np.mean([differs(run) for run in range(ORDINARY_RUNS)]))


@cache
def _cifar():
    rows = pd.read_csv(REAL_DATA / "cifar_predictions.csv").query("dataset == 'cifar100'")
    return {"y_true": rows["label"].to_numpy(), "y_pred": rows["pred"].to_numpy()}


@cache
def _passes():
    """By problem and model."""
    return pd.read_csv(REAL_DATA / "cruxeval_37_models.csv", index_col=0).to_numpy()


@cache
def _samples():
    """By problem and sample of one model."""
    rows = pd.read_csv(REAL_DATA / "cruxeval_samples.csv")
    return rows.pivot(index="task_id", columns="sample", values="passed").to_numpy(float)


def _problems_by_models(rng):
    problems, models = _passes().shape
    drawn = _passes()[rng.integers(problems, size=(100, 1)), rng.integers(models, size=10)]
    problem, model = np.indices(drawn.shape).reshape(2, -1)
    frame = pd.DataFrame({"value": drawn.ravel(), "problem": problem, "system": model})
    return {"predictions": frame, "group": ["problem", "system"], "bounds": (0, 1)}


def _undeclared_problems(rng):
    drawn = _samples()[rng.integers(len(_samples()), size=100)]
    frame = pd.DataFrame({"value": drawn.T.ravel(), "task": np.tile(np.arange(100), 10)})
    return {"predictions": frame, "bounds": (0, 1)}


def others():
    cells = [
        of_table(name, metric, 200)
        for metric in ("auc", "average_precision")
        for name in tables.LISTING.index
        if tables.is_binary(name)
    ]
    if not REAL_DATA.is_dir():
        return cells
    cells += [
        cell(
            f"CIFAR-100, macro F1, n = {n}",
            "f1_macro",
            resampling(_cifar, n),
            lambda: metrics.f1_score(*_cifar().values(), average="macro"),
            0.93,
            may_withhold=True,
        )
        for n in (500, 1000, 3000)
    ]
    return [
        *cells,
        cell(
            "CRUXEval, 100 problems by 10 models",
            "mean",
            _problems_by_models,
            lambda: _passes().mean(),
            0.93,
        ),
        cell(
            "CRUXEval, 100 problems by 10 samples, undeclared",
            "mean",
            _undeclared_problems,
            lambda: _samples().mean(),
            0.92,
        ),
    ]
