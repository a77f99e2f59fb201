"""Study comparisons and plans by simulation, and write docs/validation/comparison.md."""

from collections.abc import Callable
from functools import partial
from typing import Any

import geinfer as gi
from validation.cells import REAL_DATA, arguments, run_cells, table, write_page
from validation.comparison import many, pairs, power, real

_ALPACA = REAL_DATA / "alpacaeval2_win_prob.csv"


def _alpaca() -> dict[str, Any]:
    result = gi.compare(_ALPACA, metric="mean", higher_is_better=True)
    _, second, third, *_ = result.estimates
    pair = result.pair(second, third)
    return {"a": second, "b": third, "point": pair.point, "std_error": pair.std_error}


def _cells() -> dict[str, Callable[[], Any]]:
    cells: dict[str, Callable[[], Any]] = {}

    def add(section: str, name: str, function: Callable[..., Any], *given: Any) -> None:
        cells[f"{section}: {name}"] = partial(function, f"{section}: {name}", *given)

    for n, exact in ((20, False), (50, False), (200, False), (1000, False), (50, True)):
        cells[f"counts: n = {n}{', exact=True' * exact}"] = partial(pairs.zero_one, n, exact)
    for name, scenario in pairs.SCENARIOS.items():
        add("pairs", name, pairs.coverage, scenario)
    for name, plan in power.PLANS.items():
        add("power", name, power.reached, *plan)
    for name, plan in power.SMALL_PILOTS.items():
        add("pilots", name, power.from_small_pilots, *plan)
    cells |= real.cells()
    for method in ("corrected_t", "5x2cv"):
        add("learners", method, many.equal_learners, method)
    for kind in many.TRUTH:
        add("family", kind, many.false_differences, kind)
        add("winner", kind, many.winners_curse, kind)
    if _ALPACA.exists():
        cells["published: AlpacaEval"] = _alpaca
    return cells


def _page(results: dict[str, Any]) -> list[str]:
    def rows(section: str, cells: Callable[[str, Any], list[object]]) -> list[list[object]]:
        named = ((*name.split(": ", 1), found) for name, found in results.items())
        return [[name, *cells(name, found)] for part, name, found in named if part == section]

    return [
        "# Comparisons and plans",
        "Written by `python -m validation.comparison`, which resumes where it stopped and takes "
        "about half an hour. Everything goes through the public functions, at 95%. "
        "[The manual](../comparison.md) describes the methods.",
        "## False non-inferiority on real squared errors",
        "A table's model is set against least squares on half of its features, on the "
        "[coverage study's](coverage.md) populations; held-out tables had no part in choosing "
        "the method. *False* is how often a one-sided test at 5% puts the difference below its "
        "true value, in the worse direction. *Power* is how often "
        "the better model is found, and *Width* the median ratio to the paired t interval. There "
        f"are {real.NAMED_RUNS} runs of a single case, and {real.RUNS} of each table in a mean.",
        table(
            ["Case", "False", "Power", "Power of paired t", "Width"],
            rows(
                "real",
                lambda _, r: [
                    f"{r['false']:.3f}",
                    *(f"{r[name]:.2f}" for name in ("power", "plain power", "width")),
                ],
            ),
        ),
        "## Coverage of paired intervals",
        "For 0/1 losses the coverage is exact, by enumeration, over 352 truths "
        "with 0.25 to 8 disagreements expected and 50% to 100% of them one way.",
        table(
            ["0/1 losses", "Worst", "Mean", "Worst of ±1.96 standard errors"],
            rows(
                "counts",
                lambda _, r: [
                    f"{r['worst']:.3f}",
                    f"{r['mean']:.3f}",
                    f"{r['plain']:.3f}",
                ],
            ),
        ),
        f"The rest are from {pairs.RUNS:,} runs each, so a figure near 0.95 has a standard error "
        "of 0.007. "
        "Ratios are of the two models' error deviations. Scores for AUC are binormal. "
        "Groups have lognormal sizes with mean 20, and a latent correlation of 0.3 within them. "
        "The width is the median ratio to that of ±1.96 standard errors.",
        table(
            ["Case", "Coverage", "±1.96 standard errors", "Width"],
            rows(
                "pairs",
                lambda _, r: [
                    f"{r['covered']:.3f}",
                    f"{r['plain']:.3f}",
                    f"{r['width']:.2f}",
                ],
            ),
        ),
        "## False differences",
        f"Ten equal models on {many.ROWS} rows, {many.FAMILY_RUNS:,} runs: the share of runs in "
        "which any pair is declared different.",
        table(
            ["Losses", "`p_adjusted`", "`p_value`"],
            rows(
                "family",
                lambda _, r: [f"{r['adjusted']:.3f}", f"{r['plain']:.3f}"],
            ),
        ),
        f"Two equal learners, least squares on either half of ten features, on {many.ROWS} rows, "
        f"{many.LEARNER_RUNS} runs.",
        table(["Method", "Declared different"], rows("learners", lambda _, r: [f"{r:.3f}"])),
        "## The winner's curse",
        f"The best of 50 equal models on {many.ROWS} rows, {many.WINNER_RUNS} runs.",
        table(
            ["Losses", "Corrected covers", "Naive covers", "Truth", "Mean corrected", "Mean naive"],
            rows(
                "winner",
                lambda kind, r: [
                    f"{r['covered']:.3f}",
                    *(
                        f"{x:.3f}"
                        for x in (
                            r["naive covered"],
                            many.TRUTH[kind],
                            r["point"],
                            r["naive point"],
                        )
                    ),
                ],
            ),
        ),
        "## Planned power",
        f"Each plan asks for a power of 0.8 and is tried on {power.ASSUMED_RUNS:,} test sets "
        f"(standard error 0.006), or with a pilot or groups on {power.RUNS} (0.018). "
        "Pilots are large "
        "enough for their own error not to matter.",
        table(
            ["Goal", "Rows", "Planned", "Reached"],
            rows(
                "power",
                lambda _, r: [
                    f"{r['n']:,}",
                    f"{r['planned']:.3f}",
                    f"{r['reached']:.3f}",
                ],
            ),
        ),
        f"Each of {power.PILOTS} small pilots gives a plan for a power of 0.8, which is tried once "
        "(standard error 0.023). A pilot on the wrong side of the limit, or "
        "with no variation, gives no plan.",
        table(
            ["Goal and pilot", "Plans", "Median rows", "Reached"],
            rows(
                "pilots",
                lambda _, r: [
                    r["plans"],
                    f"{r['n']:,.0f}",
                    f"{r['reached']:.3f}",
                ],
            ),
        ),
        "## Published scores",
        "Per-item scores from [AlpacaEval 2](README.md), times 100.",
        table(
            ["Data", "Pair", "Difference", "Standard error"],
            rows(
                "published",
                lambda _, r: [
                    f"{r['a']} minus {r['b']}",
                    f"{100 * r['point']:.3f}",
                    f"{100 * r['std_error']:.3f}",
                ],
            ),
        ),
    ]


if __name__ == "__main__":
    flags = arguments(__doc__).parse_args()
    write_page(
        "comparison", *_page(run_cells("comparison", _cells(), only=flags.only, fresh=flags.fresh))
    )
