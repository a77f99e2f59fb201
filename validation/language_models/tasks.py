"""Coverage of pass@k and of the macro average on CRUXEval, and false alarms between recipes."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

import geinfer as gi
from geinfer.arrays import AnyArray
from validation.cells import REAL_DATA, generator_for, monte_carlo_error, table

RUNS = 400
QUESTIONS, KS = (30, 200), (1, 5)
TASK_SIZES = (15, 30, 60, 120)
MODELS = ["gpt-4-0613", "gpt-4o"]
SEEDS, ITEMS, SEED_SD = 5, 2000, 0.023
OPTIONS: dict[str, Any] = {"n_resamples": 0, "progress": False}


def _passes() -> AnyArray:
    samples = pd.read_csv(REAL_DATA / "cruxeval_samples.csv")
    passes: AnyArray = samples.pivot(index="task_id", columns="sample", values="passed").to_numpy()
    return passes


def _long(passes: AnyArray, counts: AnyArray | int) -> pd.DataFrame:
    """The first `counts` samples of each question."""
    kept = np.arange(passes.shape[1]) < np.broadcast_to(counts, len(passes))[:, None]
    return pd.DataFrame({"question": np.nonzero(kept)[0], "value": passes[kept]})


def _pass_at_k(k: int, n: int) -> dict[str, float]:
    passes, rng = _passes(), generator_for(f"pass@{k} {n}")

    def estimate(samples: pd.DataFrame) -> gi.GEEstimate:
        return gi.estimate(samples, metric=f"pass@{k}", group="question", **OPTIONS)

    truth = estimate(_long(passes, 10)).point
    drawn = (rng.permuted(passes[rng.integers(len(passes), size=n)], axis=1) for _ in range(RUNS))
    results = [estimate(_long(each, rng.integers(5, 11, n))) for each in drawn]
    return {
        "recommended": sum(truth in (each.interval or ()) for each in results) / RUNS,
        "clt": sum(truth in (each.clt or ()) for each in results) / RUNS,
    }


def _unequal_samples() -> float:
    passes, rng, alarms = _passes(), generator_for("unequal samples"), 0
    for _ in range(RUNS):
        drawn = rng.permuted(passes[rng.integers(len(passes), size=QUESTIONS[-1])], axis=1)
        models = {"a": _long(drawn[:, :3], 3), "b": _long(drawn[:, 3:], 7)}
        result = gi.compare(models, metric="pass@2", group="question", **OPTIONS)
        alarms += result.pairs[0].significant
    return alarms / RUNS


def _macro_average() -> dict[str, float]:
    scores = pd.read_csv(REAL_DATA / "cruxeval_37_models.csv", index_col="id")
    order = scores.drop(columns=MODELS).mean(axis=1).argsort().to_numpy()
    tasks, rng = np.split(order, len(TASK_SIZES)), generator_for("macro average")
    truth, names = scores[MODELS].mean(), np.repeat(np.arange(len(tasks)), TASK_SIZES)
    covered = np.zeros(2)
    for _ in range(RUNS):
        rows = np.concatenate([rng.choice(*each) for each in zip(tasks, TASK_SIZES, strict=True)])
        frame = scores[MODELS].iloc[rows].reset_index(drop=True).assign(task=names)
        result = gi.compare(frame, metric="mean", bounds=(0, 1), by="task", **OPTIONS)
        covered += [
            truth.iloc[0] in (result.estimates[MODELS[0]].interval or ()),
            truth.iloc[0] - truth.iloc[1] in (result.pair(*MODELS).interval or ()),
        ]
    return {"estimate": covered[0] / RUNS, "pair": covered[1] / RUNS}


def _identical_recipes() -> float:
    rng, alarms = generator_for("identical recipes"), 0
    seed, item = np.divmod(np.arange(SEEDS * ITEMS), ITEMS)
    for _ in range(RUNS):
        hardness, recipes = rng.normal(scale=0.8, size=ITEMS)[item], {}
        for name in "ab":
            skill = ndtri(rng.normal(0.7, SEED_SD, SEEDS))[seed]
            right = hardness + rng.normal(scale=0.6, size=len(item)) < skill
            recipes[name] = pd.DataFrame({"item": item, "seed": seed, "value": right * 1})
        result = gi.compare(recipes, metric="mean", group=["item", "seed"], **OPTIONS)
        alarms += result.pairs[0].significant
    return alarms / RUNS


def cells() -> dict[str, Callable[[], Any]]:
    """What to run."""
    return {f"tasks pass@{k} {n}": partial(_pass_at_k, k, n) for k in KS for n in QUESTIONS} | {
        "tasks unequal samples": _unequal_samples,
        "tasks macro average": _macro_average,
        "tasks identical recipes": _identical_recipes,
    }


def section(results: Mapping[str, Any]) -> Iterator[str]:
    """The paragraphs and tables."""
    yield "## Samples, tasks and seeds"
    yield f"""
Each figure is of {RUNS} runs, so a share of 0.95 or 0.05 has a standard error of
{monte_carlo_error(0.95, RUNS):.3f}. For pass@k the population is CRUXEval's 800 problems, with 10
samples of one model each. A run draws problems with replacement, and keeps 5 to 10 samples of each.
"""
    yield table(
        ["Metric", "Questions", "Recommended covers", "CLT covers"],
        [
            [f"`pass@{k}`", n, *(f"{x:.3f}" for x in results[f"tasks pass@{k} {n}"].values())]
            for k in KS
            for n in QUESTIONS
        ],
    )
    macro = results["tasks macro average"]
    yield f"""
With each problem's samples dealt at random to two models, 3 to one and 7 to the other, pass@2 on
{QUESTIONS[-1]} problems tells them apart in {results["tasks unequal samples"]:.3f} of runs.

For the macro average, the problems are cut into four tasks by how hard 35 other models find them,
and a run draws {", ".join(map(str, TASK_SIZES))} of them, hardest first. The interval of
{MODELS[0]} covers {macro["estimate"]:.3f}, and that of its difference from {MODELS[1]} covers
{macro["pair"]:.3f}.

Two identical recipes are simulated, each with {SEEDS} seeds whose accuracies have a standard
deviation of {SEED_SD}, on {ITEMS:,} shared items. With `group=["item", "seed"]` they are told apart
in {results["tasks identical recipes"]:.3f} of runs.
"""
