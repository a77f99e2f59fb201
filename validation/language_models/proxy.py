"""Coverage and width of intervals from a few labels and a judge."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import geinfer as gi
from geinfer.arrays import AnyArray
from validation.cells import REAL_DATA, generator_for, monte_carlo_error, table

RUNS, PAIRED_RUNS, GROUPED_RUNS, PAIRED_LABELS = 500, 400, 200, 50
ROWS, POPULATION = 2000, 200_000
SIZES = (50, 200)
OPTIONS: dict[str, Any] = {"n_resamples": 0, "independent": True}
Rng = np.random.Generator


def _binary(rate: float, kept: float, rng: Rng) -> pd.DataFrame:
    """The judge copies a share of the values, which is its correlation, and guesses the rest."""
    value, guess, copied = rng.random((3, POPULATION)) < np.array([[rate], [rate], [kept]])
    return pd.DataFrame({"value": value, "judge": np.where(copied, value, guess)}, dtype=float)


def _lenient(rng: Rng) -> pd.DataFrame:
    chance = rng.random(POPULATION)
    return pd.DataFrame({"value": chance < 0.3, "judge": chance < 0.24}, dtype=float)


def _normal(correlation: float, power: int, rng: Rng) -> pd.DataFrame:
    value, noise = rng.normal(size=(2, POPULATION))
    judge = correlation * value + np.sqrt(1 - correlation**2) * noise + 0.3
    return pd.DataFrame({"value": value, "judge": judge}) ** power


@cache
def _grades() -> pd.DataFrame:
    return pd.read_csv(REAL_DATA / "llmjudge.csv").rename(columns={"willia-umbrela1": "judge"})


def _real(role: str, cut: bool, rng: Rng) -> pd.DataFrame:
    """As `y_true`, the grades judge another model's."""
    names = {"human": role, "judge": "judge"} | ({} if role == "value" else {"Olz-gpt4o": "y_pred"})
    grades = _grades()[list(names)].rename(columns=names)
    return (grades >= 2 if cut else grades).astype(float).assign(query=_grades()["query"])


class Case(NamedTuple):
    """A population, what is estimated of it, and how its rows are drawn and labelled."""

    population: Callable[[Rng], pd.DataFrame]
    metric: str = "mean"
    design: str = "rows"
    sizes: tuple[int, ...] = SIZES
    runs: int = RUNS


_RELEVANT, _CLASSES = partial(_real, "value", True), partial(_real, "y_true", True)
CASES = {
    "Rate .3, useless judge": Case(partial(_binary, 0.3, 0), runs=2 * RUNS),
    "Rate .3, correlation .8": Case(partial(_binary, 0.3, 0.8), runs=2 * RUNS),
    "Rate .3, judge misses a fifth": Case(_lenient, runs=2 * RUNS),
    "Rate .02, useless judge": Case(partial(_binary, 0.02, 0)),
    "Rate .02, correlation .8": Case(partial(_binary, 0.02, 0.8), sizes=(50,)),
    "Rate .08, correlation .8": Case(partial(_binary, 0.08, 0.8), sizes=(50,)),
    "Normal, useless judge": Case(partial(_normal, 0, 1), sizes=(50,)),
    "Normal, correlation .8": Case(partial(_normal, 0.8, 1), sizes=(50,)),
    "Squared normal, correlation .8": Case(partial(_normal, 0.9, 2), sizes=(50,)),
    "LLMJudge, share relevant": Case(_RELEVANT),
    "LLMJudge, F1": Case(_CLASSES, "f1", sizes=(50,)),
    "LLMJudge, MCC": Case(_CLASSES, "mcc", sizes=(50,)),
    "LLMJudge, R2": Case(partial(_real, "y_true", False), "r2", sizes=(50,)),
    "LLMJudge, strata labelled unequally": Case(_RELEVANT, design="strata", sizes=(50,)),
    "LLMJudge, 25 queries as groups": Case(_RELEVANT, design="group", sizes=(50,)),
    "LLMJudge, groups of 5 labelled whole": Case(_RELEVANT, design="whole", sizes=(200,)),
}


def _whole_queries(queries: list[AnyArray], count: int, rng: Rng) -> tuple[AnyArray, AnyArray]:
    """The rows of so many queries drawn with replacement, and which draw each row is of."""
    parts = [queries[each] for each in rng.integers(len(queries), size=count)]
    return np.concatenate(parts), np.repeat(np.arange(count), [len(part) for part in parts])


def _drawn(
    population: pd.DataFrame, design: str, labels: int, rng: Rng
) -> tuple[pd.DataFrame, AnyArray, dict[str, Any]]:
    """A test set, which of its rows are labelled, and the roles of its design."""
    rows: AnyArray = rng.integers(len(population), size=ROWS)
    roles: dict[str, Any] = {}
    if design == "group":
        queries = list(population.groupby("query").indices.values())
        rows, roles["group"] = _whole_queries(queries, len(queries), rng)
    if design == "whole":  # Neighbouring rows share a query, and so are alike.
        rows = (rows[: ROWS // 5, None] + np.arange(5)).ravel() % len(population)
        return population.iloc[rows], np.arange(ROWS) < labels, {"group": np.arange(ROWS) // 5}
    test = population.iloc[rows]
    order: AnyArray = rng.permutation(len(rows))
    if design == "strata":  # The strata are the judge's answers, and each gets half the labels.
        order = test.groupby("judge").cumcount().to_numpy() * 2
        roles = {"strata": "judge"}
    return test, order < labels, roles


def _coverage(name: str, labels: int) -> dict[str, float | None]:
    case, rng = CASES[name], generator_for(f"proxy {name} {labels}")
    population = case.population(rng)
    role = "value" if "value" in population else "y_true"
    estimate = partial(gi.estimate, metric=case.metric, n_resamples=0)
    truth, results, widths = estimate(population, independent=True).point, [], []
    for run in range(case.runs):
        test, labelled, roles = _drawn(population, case.design, labels, rng)
        roles["independent"] = "group" not in roles
        test = test.assign(**{role: test[role].where(labelled)})
        results.append(found := estimate(test, proxy="judge", **roles))
        if run < case.runs // 5 and found.interval and case.design != "strata":
            alone = estimate(test, missing="drop", **roles).interval
            widths.append([each.high - each.low for each in (found.interval, alone) if each])
    given = [each for each in results if each.interval]
    return {
        "recommended": sum(truth in (each.interval or ()) for each in given) / case.runs,
        "clt": sum(truth in (each.clt or ()) for each in given) / case.runs,
        "refused": 1 - len(given) / case.runs,
        "width": float(np.divide(*np.mean(widths, axis=0))) if widths else None,
    }


def _paired(labels: int) -> float:
    """Two equally good models, where the judge passes 5% of rows that only the first fails."""
    rng, alarms = generator_for(f"proxy paired {labels}"), 0
    for _ in range(PAIRED_RUNS):
        chance, labelled = rng.random(ROWS), np.arange(ROWS) < labels
        first, second = chance < 0.3, (chance > 0.1) & (chance < 0.4)
        models = {
            name: {"value": np.where(labelled, value, np.nan), "judge": judge * 1.0}
            for name, value, judge in (("a", first, first & (chance > 0.05)), ("b", second, second))
        }
        result = gi.compare(models, metric="mean", proxy="judge", higher_is_better=False, **OPTIONS)
        alarms += 0 not in (result.pair("a", "b").interval or (0,))
    return alarms / PAIRED_RUNS


def _real_pair(rng: Rng) -> pd.DataFrame:
    """Whether each of two models agrees with the assessors, and with a third as the judge."""
    relevant = _grades().drop(columns=["query", "passage"]) >= 2
    agrees = {
        f"{role} {name}": relevant[model] == relevant[grader]
        for name, model in (("a", "Olz-gpt4o"), ("b", "h2oloo-fewself"))
        for role, grader in (("value", "human"), ("judge", "judge"))
    }
    return pd.DataFrame(agrees, dtype=float).assign(query=_grades()["query"])


def _flattered_pair(rng: Rng) -> pd.DataFrame:
    """The judge passes all of the first model's answers on a tenth of the queries."""
    query = np.arange(POPULATION) // 80
    chances = rng.random(POPULATION) + rng.normal(0, 0.1, (2, POPULATION)) + query % 7 / 20
    a, b = chances < 0.7
    both = {"value a": a, "value b": b, "judge a": a | (query % 10 == 0), "judge b": b}
    return pd.DataFrame(both, dtype=float).assign(query=query)


GROUPED_PAIRS = {
    f"{name}, {how}": (population, whole)
    for name, population in (("LLMJudge", _real_pair), ("A flattering judge", _flattered_pair))
    for how, whole in (("200 rows labelled", False), ("5 queries labelled whole", True))
}


def _grouped_pair(name: str) -> dict[str, float]:
    """Coverage of a difference on 25 queries, and its width beside that of the labels alone."""
    (make, whole), rng = GROUPED_PAIRS[name], generator_for(f"proxy pair {name}")
    population, covered, widths = make(rng), 0, []
    truth = (population["value a"] - population["value b"]).mean()
    queries = list(population.groupby("query").indices.values())
    compare = partial(gi.compare, metric="mean", group="group", n_resamples=0)
    for run in range(GROUPED_RUNS):
        rows, group = _whole_queries(queries, 25, rng)
        test = population.iloc[rows].reset_index(drop=True)
        labelled = group < 5 if whole else rng.permutation(len(test)) < 200
        models = {
            model: pd.DataFrame(
                {"value": test[f"value {model}"].where(labelled), "judge": test[f"judge {model}"]}
            ).assign(group=group)
            for model in "ab"
        }
        found = compare(models, proxy="judge").pair("a", "b").interval
        covered += truth in (found or ())
        if found and run < GROUPED_RUNS // 5:
            alone = compare({model: own[labelled] for model, own in models.items()})
            widths.append([each.high - each.low for each in (found, alone.pairs[0].interval)])
    return {"covered": covered / GROUPED_RUNS, "width": float(np.divide(*np.mean(widths, axis=0)))}


def cells() -> dict[str, Callable[[], Any]]:
    """Each case at each number of labels, and the paired test."""
    work: dict[str, Callable[[], Any]] = {
        f"proxy {name} {labels}": partial(_coverage, name, labels)
        for name, case in CASES.items()
        for labels in case.sizes
    }
    work |= {f"proxy pair {name}": partial(_grouped_pair, name) for name in GROUPED_PAIRS}
    return work | {"proxy paired": partial(_paired, PAIRED_LABELS)}


def section(results: Mapping[str, Any]) -> Iterator[str]:
    """The table of coverage, and the paired test's false alarms."""
    yield "## A few labels and a judge"
    yield (
        f"A test set has {ROWS:,} rows, or 25 whole queries. Over {RUNS} runs, a coverage "
        f"has a standard error of {monte_carlo_error(0.95, RUNS):.3f}. A run with no interval "
        "counts as a miss. The width is the mean of a fifth of the runs, over that of the "
        "recommended interval of the labelled rows alone. LLMJudge has 4,423 relevance grades by "
        "TREC's assessors; the judge is willia-umbrela1, and F1, MCC and R2 are of Olz-gpt4o."
    )
    rows = []
    for name, case in CASES.items():
        for labels in case.sizes:
            cell = results[f"proxy {name} {labels}"]
            shares = (f"{cell[key]:.3f}" for key in ("recommended", "clt", "refused"))
            width = f"{cell['width']:.2f}" if cell["width"] else ""
            rows.append((name, labels, case.runs, *shares, width))
    yield table(("Case", "Labels", "Runs", "Recommended", "CLT", "No interval", "Width"), rows)
    yield (
        "Of two equally good models, a judge flatters one by 5 points and is otherwise right. In "
        f"{PAIRED_RUNS} runs with {PAIRED_LABELS} labels, `compare` tells them apart in "
        f"{results['proxy paired']:.1%}."
    )
    yield (
        f"The next table is of the difference between two models on 25 queries, in {GROUPED_RUNS} "
        "runs. The flattering judge is simulated. It passes all of one model's answers on a tenth "
        "of the queries, and is otherwise right."
    )
    pairs = ((name, results[f"proxy pair {name}"]) for name in GROUPED_PAIRS)
    yield table(
        ("Case", "Coverage", "Width over that of the labels alone"),
        ((name, f"{cell['covered']:.3f}", f"{cell['width']:.2f}") for name, cell in pairs),
    )
