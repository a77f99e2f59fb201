"""Coverage of the text metrics, with WMT22 as the population, and of kappa and F-beta."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

import geinfer as gi
from geinfer.arrays import AnyArray
from validation.cells import REAL_DATA, generator_for, monte_carlo_error, table

RUNS, PAIRED_RUNS = 500, 400
SIZES = (30, 200)
TEXT_METRICS = ("bleu", "chrf", "wer", "cer", "exact_match")
PAIRED_METRICS = ("bleu", "wer")
CLASS_METRICS = ("kappa", "fbeta(beta=2)", "fbeta(beta=0.5)")
OPTIONS: dict[str, Any] = {"n_resamples": 0, "independent": True}


@cache
def _segments(name: str) -> AnyArray:
    lines = (REAL_DATA / "wmt22_en_de" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return np.array(lines, dtype=object)


def _population(metric: str) -> tuple[AnyArray, AnyArray]:
    if metric in TEXT_METRICS:
        return _segments("Online-B"), _segments("reference")
    relevant = pd.read_csv(REAL_DATA / "llmjudge.csv")[["willia-umbrela1", "human"]] >= 2
    predicted, labels = relevant.to_numpy(dtype=int).T
    return predicted, labels


def _coverage(metric: str, n: int) -> dict[str, float]:
    predicted, labels = _population(metric)
    truth = gi.estimate(predicted, labels, metric=metric, **OPTIONS).point
    results = [
        gi.estimate(predicted[rows], labels[rows], metric=metric, **OPTIONS)
        for rows in generator_for(f"{metric} {n}").integers(len(labels), size=(RUNS, n))
    ]
    both = [(each.interval, each.clt) for each in results if each.interval and each.clt]
    return {
        "recommended": sum(truth in (each.interval or ()) for each in results) / RUNS,
        "clt": sum(truth in (each.clt or ()) for each in results) / RUNS,
        "width": float(np.median([(a.high - a.low) / (b.high - b.low) for a, b in both])),
    }


def _paired(metric: str, n: int) -> dict[str, float]:
    first, second, references = map(_segments, ("Online-B", "JDExploreAcademy", "reference"))

    def pair(a: AnyArray, b: AnyArray, labels: AnyArray) -> gi.Pair:
        return gi.compare({"a": a, "b": b}, labels, metric=metric, **OPTIONS).pair("a", "b")

    truth, rng = pair(first, second, references).point, generator_for(f"paired {metric} {n}")
    covered = alarms = 0
    for rows in rng.integers(len(references), size=(PAIRED_RUNS, n)):
        a, b, labels, swap = first[rows], second[rows], references[rows], rng.random(n) < 0.5
        covered += truth in (pair(a, b, labels).interval or ())
        alarms += bool(pair(np.where(swap, a, b), np.where(swap, b, a), labels).significant)
    return {"covered": covered / PAIRED_RUNS, "alarms": alarms / PAIRED_RUNS}


def cells() -> dict[str, Callable[[], Any]]:
    """What to run."""
    studies = (
        ("text", _coverage, TEXT_METRICS + CLASS_METRICS),
        ("text pair", _paired, PAIRED_METRICS),
    )
    return {
        f"{name} {metric} {n}": partial(measure, metric, n)
        for name, measure, metrics in studies
        for metric in metrics
        for n in SIZES
    }


def section(results: Mapping[str, Any]) -> Iterator[str]:
    """The paragraphs and tables."""

    def rows(study: str, metrics: tuple[str, ...]) -> list[list[object]]:
        return [
            [f"`{metric}`", n, *(f"{x:.3f}" for x in results[f"{study} {metric} {n}"].values())]
            for metric in metrics
            for n in SIZES
        ]

    yield "## Text metrics, kappa and F-beta"
    yield f"""
The population is WMT22's 2,037 English-German segments, with Online-B's translations and reference
A. For kappa and F-beta it is LLMJudge's 4,423 grades, cut at 2, with one judge as the model. Each
of {RUNS} runs draws rows independently, with replacement. A run with no interval counts as a miss.
A coverage of 0.95 has a standard error of {monte_carlo_error(0.95, RUNS):.3f}.
"""
    headers = ["Metric", "Rows", "Recommended covers", "CLT covers", "Median width, over the CLT's"]
    yield table(headers, rows("text", TEXT_METRICS + CLASS_METRICS))
    yield f"""
The paired difference is Online-B minus JDExploreAcademy, in {PAIRED_RUNS} runs. For false alarms,
a coin swaps the two translations of each segment, so that the systems are equally good.
"""
    yield table(["Metric", "Rows", "Covers", "False alarms"], rows("text pair", PAIRED_METRICS))
