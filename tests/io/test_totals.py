"""A row that may be a total is never kept in silence, and a row that may be data is never lost."""

import numpy as np
import pandas as pd
import pytest

import geinfer as gi

ITEMS = "item,value\n" + "".join(f"i{row},{row % 5}\n" for row in range(30))


@pytest.mark.parametrize("aggfunc", ["sum", "mean"])
def test_the_margin_of_a_pivot_table_is_not_a_row(saved, aggfunc):
    rng = np.random.default_rng(0)
    long = pd.DataFrame({"item": [f"i{n % 30}" for n in range(60)], "value": rng.random(60)})
    table = long.pivot_table("value", "item", aggfunc=aggfunc, margins=True)
    found = gi.estimate(saved(table.to_csv()), metric="mean")
    assert (found.n, found.point) == (30, pytest.approx(table["value"].iloc[:-1].mean()))


@pytest.mark.parametrize(
    ("content", "rows", "totals"),
    [
        (ITEMS + "Total,61\n", 30, 1),
        (ITEMS + "All,2.3\n", 30, 1),
        (ITEMS + ",61\n", 30, 1),
        (ITEMS + "Total,61\nMean,2.1\n", 30, 2),
        ("id,error\na,0\nb,1\nc,0\nTotal,1\n", 3, 1),
        ("id,ok\na,1\nb,0\nc,1\nAccuracy,0.67\n", 3, 1),
        ("rating,value\ngood,3\npoor,1\naverage,2\n", 2, 1),
        ("y_true,y_pred\ngood,good\npoor,good\naverage,\n", 2, 1),
        ("k,value\n5,0.5\n10,0.6\nall,0.9\n", 2, 1),
        ("site,value\na,1\nb,2\nNorth Total,3\nc,4\nd,5\nSouth Total,9\ne,1\n", 5, 2),
        (ITEMS + "Total errors,60\n", 30, 1),
        ("c,f1\na,0.5\nb,0.7\nc,0.9\nmacro avg,0.7\nweighted avg,0.72\n", 3, 2),
        ("id,v\na,1\nb,2\nc,9\ncount,3\nmean,4\nmin,1\n25%,1.5\n50%,2\n75%,5.5\nmax,9\n", 3, 7),
        ("site,value\nTotal,7\na,1\nb,2\nc,4\n", 3, 1),
    ],
)
def test_a_row_with_two_readings_is_refused_and_both_remedies_work(
    read_text, content, rows, totals
):
    with pytest.raises(gi.InputError, match=r"may be data.*--totals skip.*--totals keep"):
        read_text(content)
    assert len(read_text(content, totals="skip")) == rows
    assert len(read_text(content, totals="keep")) == rows + totals


@pytest.mark.parametrize(
    "content",
    [
        "y_true,y_pred\ngood,good\npoor,good\naverage,average\n",
        "y_true\ngood\npoor\naverage\n",
        "id,rating,value\n1,good,0.1\n2,poor,0.9\n3,average,0.7\n",
        "text,rating,value\nfine,good,0.1\nawful,poor,0.9\nso so,average,0.7\n",
        "word,ok\nsome,1\nnone,0\nall,0\n",
    ],
)
def test_a_class_that_sounds_like_a_total_stays(read_text, content):
    assert len(read_text(content)) == 3


def test_the_flag_settles_it(command, saved):
    arguments = ("estimate", saved(ITEMS + "Total,61\n"), "--metric", "mean", "--json")
    assert command(*arguments)[0] == 2
    assert '"point": 2.0' in command(*arguments, "--totals", "skip")[1]
