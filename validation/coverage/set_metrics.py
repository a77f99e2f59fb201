"""Set metrics on independent rows."""

import math
from functools import cache, partial

import numpy as np
from scipy.special import ndtri, softmax
from sklearn import metrics

from validation.coverage.scenario import Scenario, resampling, unbounded_limit, width_limit

POPULATION = 400_000
CLASS_SHARES = (0.4, 0.3, 0.2, 0.1)


def binormal(n, rng, *, auc, prevalence, sd=1.0):
    """Negatives score N(0, 1); positives have this `sd`, and the mean that gives the AUC."""
    labels = (rng.random(n) < prevalence).astype(int)
    noise = rng.normal(size=n)
    gap = ndtri(auc) * math.hypot(1, sd)
    return {"y_true": labels, "y_score": np.where(labels, gap + sd * noise, noise)}


def auc():
    def cell(n, area, prevalence, sd=1.0):
        return Scenario(
            f"AUC {area}, prevalence {prevalence}{', sd ratio 2' * (sd != 1)}, n = {n}",
            "auc",
            partial(binormal, n, auc=area, prevalence=prevalence, sd=sd),
            lambda: area,
            0.945 if sd == 1 else 0.92,
            width_limit=width_limit(n),
        )

    settings = [(area, prevalence) for area in (0.75, 0.95) for prevalence in (0.5, 0.1)]
    equal = [cell(n, *setting) for setting in settings for n in (20, 50, 200, 1000)]
    return equal + [cell(n, area, 0.1, sd=2.0) for area in (0.75, 0.95) for n in (50, 200)]


@cache
def scored(area, prevalence):
    return binormal(POPULATION, np.random.default_rng(0), auc=area, prevalence=prevalence)


@cache
def classified(area, prevalence):
    rows = scored(area, prevalence)
    called = rows["y_score"] > np.quantile(rows["y_score"], 1 - prevalence)
    return {"y_true": rows["y_true"], "y_pred": called.astype(int)}


@cache
def four_class_probabilities():
    rng = np.random.default_rng(0)
    labels = rng.choice(4, POPULATION, p=CLASS_SHARES)
    evidence = 1.8 * (rng.normal(size=(POPULATION, 4)) + 1.8 * np.eye(4)[labels])
    return {"y_true": labels, "y_prob": softmax(evidence + np.log(CLASS_SHARES), axis=1)}


@cache
def four_classes():
    rows = four_class_probabilities()
    return {"y_true": rows["y_true"], "y_pred": rows["y_prob"].argmax(axis=1)}


@cache
def regression(share):
    rng = np.random.default_rng(0)
    fitted = math.sqrt(share) * rng.normal(size=POPULATION)
    return {"y_true": fitted + math.sqrt(1 - share) * rng.normal(size=POPULATION), "y_pred": fitted}


def _by_class(draw):
    def by_class(rng):
        rows = draw(rng)
        return rows | {"y_prob": dict(enumerate(rows["y_prob"].T))}

    return by_class


def _cells(name, metric, population, peer, sizes, target=0.93):
    def cell(n):
        draw = resampling(population, n)
        return Scenario(
            f"{name}, n = {n}",
            metric,
            _by_class(draw) if population is four_class_probabilities else draw,
            lambda: float(peer(*population().values())),
            target,
            width_limit=(unbounded_limit if metric == "r2" else width_limit)(n),
        )

    return [cell(n) for n in sizes]


def others():
    cells = []
    for area, prevalence, sizes in ((0.8, 0.5, (50, 1000)), (0.95, 0.1, (50, 200, 1000))):
        model = f"AUC {area}, prevalence {prevalence}"
        classes, scores = partial(classified, area, prevalence), partial(scored, area, prevalence)
        cells += _cells(f"F1, {model}", "f1", classes, metrics.f1_score, (20, *sizes), 0.945)
        for name, metric, population, peer in (
            ("balanced accuracy", "balanced_accuracy", classes, metrics.balanced_accuracy_score),
            ("MCC", "mcc", classes, metrics.matthews_corrcoef),
            ("average precision", "average_precision", scores, metrics.average_precision_score),
        ):
            cells += _cells(f"{name}, {model}", metric, population, peer, sizes)
    cells += _cells("R2 0.5", "r2", partial(regression, 0.5), metrics.r2_score, (50, 200, 1000))
    cells += _cells("R2 0.9", "r2", partial(regression, 0.9), metrics.r2_score, (50,))
    for name, average, peer in (
        ("f1", "macro", metrics.f1_score),
        ("f1", "weighted", metrics.f1_score),
        ("precision", "macro", metrics.precision_score),
        ("recall", "macro", metrics.recall_score),
    ):
        scorer = partial(peer, average=average)
        sizes = (50, 200) if (name, average) == ("f1", "macro") else (50,)
        cells += _cells(
            f"{average} {name}, 4 classes", f"{name}_{average}", four_classes, scorer, sizes
        )
    macro_auc = partial(metrics.roc_auc_score, multi_class="ovr")
    return cells + _cells(
        "macro AUC, 4 classes", "auc_macro", four_class_probabilities, macro_auc, (50,)
    )
