"""Every method on simulated data: a cell for each method and setting, and one for its truths."""

from functools import partial

from validation.cells import generator_for
from validation.learners.problems import LARGE, SETTINGS
from validation.learners.runs import estimate

BOOTSTRAP_SAMPLES = 50
BOOTSTRAPS = ("oob", ".632", ".632+")
DEAR = ("nested_cv", "conservative_z", *BOOTSTRAPS)
"""These are run on the per-row metric alone."""
RUNS = {"auto": 200} | dict.fromkeys(("cv", "corrected_t", "holdout"), 150)
RUNS |= dict.fromkeys(DEAR, 100)
LARGE_RUNS, LARGE_METHODS = 120, ("auto", "cv")
_RUNS_FOR_A_MEAN = 100


def estimates(setting, method, runs):
    """By metric, for each run: the point, the interval's ends and the fits."""
    own, rows = {"repeats": BOOTSTRAP_SAMPLES} if method in BOOTSTRAPS else {}, {}
    for run in range(runs):
        X, y = setting.sample(run)
        for metric in setting.problem.metrics[: 1 if method in DEAR or setting in LARGE else 2]:
            found = estimate(setting.fit, X, y, metric=metric, method=method, seed=run, **own)
            rows.setdefault(metric, []).append([found.point, *found.interval, found.n_fits])
    return rows


def truths(setting, runs):
    """The risks of models fitted to all the rows, to shares of them, and to a bootstrap sample."""
    risks = {}
    for run in range(runs):
        (X, y), parts = setting.sample(run), {"1": slice(None)}
        if run < _RUNS_FOR_A_MEAN and setting not in LARGE:
            parts |= {str(share): slice(round(share * setting.n)) for share in (0.95, 0.9, 0.8)}
            parts["bag"] = generator_for("bag", run).integers(setting.n, size=setting.n)
        for name, rows in parts.items():
            risks.setdefault(name, []).append(setting.risks(setting.fit(X[rows], y[rows])))
    return risks


def cell_name(method, setting):
    """A cell's file can't hold a plus sign."""
    return f"{method.replace('+', ' plus')}: {setting.name}"


def cells():
    """The cells."""
    found = {}
    for settings, runs in ((SETTINGS, RUNS), (LARGE, dict.fromkeys(LARGE_METHODS, LARGE_RUNS))):
        found |= {f"truth: {each.name}": partial(truths, each, runs["auto"]) for each in settings}
        found |= {
            cell_name(method, each): partial(estimates, each, method, runs[method])
            for method in runs
            for each in settings
        }
    return found
