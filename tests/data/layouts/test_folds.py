"""Out-of-fold predictions, repeats of them, and columns that say train or test."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, RepeatedKFold, RepeatedStratifiedKFold, ShuffleSplit

import geinfer as gi

N = 200
RNG = np.random.default_rng(0)
Y = (RNG.random(N) < 0.4).astype(int)
GUESS = np.where(np.arange(N) % 5 == 0, 1 - Y, Y)
FOLD = RNG.permutation(N) % 5
PLAIN = pd.DataFrame({"y_true": Y, "y_pred": GUESS})
STD_ERROR = (0.2 * 0.8 / N) ** 0.5


def tuned(splitter, name):
    """As `collect_predictions` writes them."""
    words = np.array(["no", "yes"])
    return pd.concat(
        [
            pd.DataFrame(
                {
                    ".pred_class": words[GUESS[rows]],
                    ".pred_no": 0.8 - 0.6 * GUESS[rows],
                    ".pred_yes": 0.2 + 0.6 * GUESS[rows],
                    **name(i),
                    "outcome": words[Y[rows]],
                    ".row": rows + 1,
                    ".config": "pre0_mod0_post0",
                }
            )
            for i, (_, rows) in enumerate(splitter.split(Y))
        ],
        ignore_index=True,
    )


ONCE = tuned(KFold(5), lambda i: {"id": f"Fold{i + 1}"})
REPEATED = tuned(
    RepeatedKFold(n_splits=5, n_repeats=2, random_state=0),
    lambda i: {"id": f"Repeat{i // 5 + 1}", "id2": f"Fold{i % 5 + 1}"},
)
MONTE_CARLO = tuned(
    ShuffleSplit(25, test_size=20, random_state=0), lambda i: {"id": f"Resample{i + 1:02}"}
)
OUT_OF_FOLD = {
    "tidymodels": ONCE,
    "split": PLAIN.assign(split=FOLD),
    "kfold": PLAIN.assign(kfold=[f"fold_{k}" for k in FOLD]),
    "mlr3": pd.DataFrame({"row_ids": range(1, N + 1), "truth": Y, "response": GUESS}).assign(
        iteration=FOLD
    ),
}


@pytest.mark.parametrize("table", OUT_OF_FOLD.values(), ids=OUT_OF_FOLD)
def test_out_of_fold_predictions_are_no_fixed_model(table):
    alone = gi.estimate(table, metric="error")
    compared = gi.compare({"a": table, "b": table}, metric="error").estimates["a"]
    resampled = gi.estimate_resampled(table, metric="error", method="cv")
    for result in (alone, compared, resampled):
        assert (result.method, result.n_fits) == ("cv", 5)
        assert (result.point, result.std_error) == pytest.approx((0.2, STD_ERROR), rel=0.01)
        assert "fixed model" not in str(result)


def test_one_fold_or_a_feature_called_fold_is_a_fixed_model():
    one = gi.estimate(PLAIN.assign(fold=FOLD), metric="error", where={"fold": 0})
    proteins = gi.estimate(PLAIN.assign(fold=["barrel", "sandwich"] * 100), metric="error")
    assert one.method == proteins.method == "test_set"


def test_several_folds_are_no_holdout():
    with pytest.raises(gi.InputError, match="one split"):
        gi.estimate_resampled(PLAIN.assign(fold=FOLD), metric="error", method="holdout", n=1000)


@pytest.mark.parametrize("split", [None, "id", "id2"])
def test_repeated_tidymodels_folds(split):
    result = gi.estimate_resampled(REPEATED, metric="error", method="cv", split=split)
    assert (result.n, result.n_fits, result.n_train) == (N, 10, 160)
    assert (result.point, result.std_error) == pytest.approx((0.2, STD_ERROR))


def test_monte_carlo_tidymodels_splits():
    result = gi.estimate_resampled(MONTE_CARLO, metric="error", method="corrected_t")
    each = (MONTE_CARLO["outcome"] != MONTE_CARLO[".pred_class"]).groupby(MONTE_CARLO["id"]).mean()
    expected = each.mean(), each.std() * (1 / 25 + 20 / 180) ** 0.5
    assert (result.point, result.std_error) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("table", "method"), [(REPEATED, "cv"), (MONTE_CARLO, "corrected_t")])
def test_rows_tested_again_are_sent_to_their_method(command, table, method):
    table.to_csv("tuned.csv", index=False)
    code, _, error = command("estimate", "tuned.csv", "-m", "error")
    assert (code, f"--method {method})" in error) == (2, True)
    assert command("estimate", "tuned.csv", "-m", "error", "--method", method)[0] == 0


def rounds(y, numbering, repeats=10):
    splitter = RepeatedStratifiedKFold if y.dtype.kind == "i" else RepeatedKFold
    splits = splitter(n_splits=5, n_repeats=repeats, random_state=0).split(y, y)
    table = pd.concat(
        pd.DataFrame({"fold": i, "row": rows, "y_true": y[rows], "y_pred": GUESS[rows]})
        for i, (_, rows) in enumerate(splits)
    )
    if numbering == "in the data's order":
        table = table.assign(turn=table["fold"] // 5).sort_values(["turn", "row"])
    if numbering != "on":
        table["fold"] %= 5
    return table.reset_index(drop=True)


@pytest.mark.parametrize("y", [Y, Y + RNG.normal(size=N)], ids=["classes", "numbers"])
@pytest.mark.parametrize("numbering", ["on", "again", "in the data's order"])
def test_repeats_without_ids_are_refused(y, numbering):
    table = rounds(y, numbering)[["fold", "y_true", "y_pred"]]
    with pytest.raises(gi.InputError, match="needs a column id"):
        gi.estimate_resampled(table, metric="mae", method="cv", split="fold")
    with pytest.raises(gi.InputError, match="needs a column id"):
        gi.estimate(table, metric="mae")


@pytest.mark.parametrize("numbering", ["on", "again"])
def test_the_remedy_for_repeats_works(numbering):
    table = rounds(Y, numbering).rename(columns={"row": "id"})
    if numbering == "again":
        table["repeat"] = table.index // N
    result = gi.estimate_resampled(table, metric="error", method="cv")
    assert (result.n, result.std_error) == (N, pytest.approx(STD_ERROR))


@pytest.mark.parametrize(
    ("y", "fold"),
    [
        (np.arange(N) % 2, np.arange(N) % 10),
        (np.arange(N) % 2, np.arange(N) // 20),
        (np.arange(N) // 100, np.arange(N) % 10),
        (np.arange(N) // 100, np.arange(N) % 100 // 10),
        (Y, np.arange(N) // 20),
        (Y, np.arange(N) % 20),
    ],
)
def test_one_round_needs_no_ids(y, fold):
    table = pd.DataFrame({"fold": fold, "y_true": y, "y_pred": GUESS})
    assert gi.estimate_resampled(table, metric="error", method="cv").n == N


@pytest.mark.parametrize("other", ["train", "Validation"])
def test_training_rows_are_not_pooled_with_test_rows(command, other):
    table = PLAIN.assign(split=np.where(Y == GUESS, [other, "test"] * 100, "test"))
    for call in (gi.estimate, lambda t, **k: gi.compare({"a": t, "b": t}, **k)):
        with pytest.raises(gi.InputError, match="--where split=test"):
            call(table, metric="error")
    with pytest.raises(gi.InputError, match="--where split=test"):
        gi.estimate_resampled(table, metric="error", method="cv")
    held_out = gi.estimate(table, metric="error", where={"split": "test"})
    assert (held_out.method, held_out.point) == ("test_set", pytest.approx(40 / 120))
    table.to_csv("p.csv", index=False)
    for remedy in (("--where", "split=test"), ("--strata", "split")):
        assert command("estimate", "p.csv", "-m", "error", *remedy)[0] == 0


def test_folds_beside_a_column_of_train_and_test():
    table = pd.concat([PLAIN.assign(fold=FOLD, split=part) for part in ("train", "test")])
    table = table.reset_index(drop=True)
    result = gi.estimate_resampled(table, metric="error", method="cv", where={"split": "test"})
    assert (result.n, result.n_fits) == (N, 5)
