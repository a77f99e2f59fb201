import numpy as np
import pandas as pd
import pytest

import geinfer as gi
from tests.leakage.helpers import finding, pairs
from validation.leakage import contents


@pytest.fixture(scope="module")
def sentences():
    """Sentences of made-up words with Zipf's frequencies."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(4000)])
    chances = 1 / np.arange(1, 4001)
    return [" ".join(rng.choice(words, 20, p=chances / chances.sum())) for _ in range(800)]


def audit_of(train, test):
    return gi.audit(pd.DataFrame({"text": train}), pd.DataFrame({"text": test}))


def test_unrelated_texts_are_clean(sentences):
    assert audit_of(sentences[:600], sentences[600:]).status == "none_found"


@pytest.mark.parametrize(
    "alter",
    [
        lambda text: f"  {text.upper()}!",
        lambda text: text.replace(" ", ", ", 3),
        lambda text: f"well {text.rpartition(' ')[0]}",
    ],
    ids=["case", "punctuation", "a word added and one lost"],
)
def test_reworded_copies_are_found(sentences, alter):
    result = audit_of(sentences[:600], [alter(sentences[9]), *sentences[600:]])
    assert pairs(result) == [(0, 9)]
    assert finding(result, "text").status == "leak"


def test_a_test_item_inside_a_training_document_is_found(sentences):
    documents = [". ".join(sentences[start : start + 10]) for start in range(0, 600, 10)]
    assert pairs(audit_of(documents, [sentences[34], *sentences[600:]])) == [(0, 3)]


def test_a_passage_is_found_whatever_surrounds_it_and_its_columns_are_called(sentences):
    train = pd.DataFrame({"page": [" ".join(sentences[at : at + 3]) for at in range(0, 600, 3)]})
    test = pd.DataFrame({"question": sentences[600:700], "answer": sentences[700:]})
    test.loc[5, "answer"] = f"{sentences[705]} {sentences[31]} {sentences[705][::-1]}"
    assert pairs(gi.audit(train, test)) == [(5, 10)]
    assert gi.audit(train, test[6:])


def test_an_instruction_that_many_rows_share_is_no_leak(sentences):
    prompts = [f"{sentences[0]} {sentences[1]} {each}" for each in sentences[2:]]
    assert pairs(audit_of(prompts[:600], [prompts[7].upper(), *prompts[600:]])) == [(0, 7)]
    assert audit_of(prompts[:600], prompts[600:601])


def test_a_question_that_many_training_texts_quote_is_no_template(sentences):
    train = [f"{each} {sentences[700]}" for each in sentences[:50]] + sentences[50:600]
    assert audit_of(train, sentences[700:]).flagged["test_row"].tolist() == [0]


def test_a_default_text_beside_other_values_is_no_leak(sentences, rng):
    texts = [sentences[0] if row % 4 else each for row, each in enumerate(sentences)]
    rows = pd.DataFrame({"text": texts, "x": rng.normal(size=800), "z": rng.normal(size=800)})
    assert gi.audit(rows[:600], rows[600:]).flagged.empty


def test_text_without_spaces_is_compared_by_its_characters(rng):
    texts = ["".join(map(chr, row)) for row in rng.integers(0x4E00, 0x5200, (300, 40))]
    quoted = f"{texts[250]}\u3002{texts[3][:30]}\u304b\u3099"
    assert pairs(audit_of(texts[:200], [quoted, texts[4][:12] + texts[251], *texts[260:]])) == [
        (0, 3)
    ]


def test_unicode_forms_and_case_make_no_difference():
    import pyarrow as pa

    from geinfer.leakage.words import words_of

    same = ["Stra\xdfe caf\xe9 \ufb01n it's \u304c", "STRASSE, cafe\u0301 \uff26in its\u304b\u3099"]
    digests = words_of(pa.array([*same, "Strasse cafe fin its \u304c"])).digests
    assert digests[0] == digests[1] != digests[2]


def test_repeated_sequences_are_found_and_kept_together(rng):
    letters = ["".join(row) for row in rng.choice(list("ACGT"), (2000, 200))]
    rows = pd.DataFrame({"sequence": letters + letters[:200], "depth": rng.normal(size=2200)})
    assert pairs(gi.audit(rows[:1800], rows[1800:])) == [(200 + at, at) for at in range(200)]
    train, test = gi.split(rows)
    assert not test["sequence"].isin(train["sequence"]).any()


@pytest.mark.parametrize(
    "store",
    [
        lambda texts: pd.DataFrame({"cell": [text.encode() for text in texts]}),
        lambda texts: pd.DataFrame({"cell": [np.array(text.split(), object) for text in texts]}),
        lambda texts: pd.DataFrame({"cell": [{"q": text, "n": 1} for text in texts]}),
        lambda texts: pd.DataFrame({"cell": [list(text.encode()) for text in texts]}),
        lambda texts: pd.DataFrame({"n": np.ones(len(texts))}, pd.Index(texts, name="prompt")),
        lambda texts: pd.DataFrame(
            {"cell": [f"{t} \ud800" for t in texts] + [len(texts)]}, dtype=object
        ),
    ],
    ids=["bytes", "arrays", "structs", "token ids", "index", "mixed"],
)
def test_text_is_found_however_it_is_stored(sentences, store):
    result = gi.audit(store(sentences[:200]), store([sentences[9], *sentences[200:250]]))
    assert pairs(result) == [(0, 9)]


def test_long_names_of_categories_are_no_sequences(rng):
    links = [f"https://example.com/products/item_{at}" for at in rng.integers(2000, size=1300)]
    rows = pd.DataFrame({"link": links, "x": rng.normal(size=1300), "z": rng.normal(size=1300)})
    assert gi.audit(rows[:1000], rows[1000:]).flagged.empty
    sectors = rows[:19].assign(link=np.resize([f"{c}_and_construction_work" for c in "abcd"], 19))
    assert gi.audit(sectors[:14], sectors[14:]).flagged.empty


def test_splits_and_folds_see_shared_passages(sentences):
    from sklearn.dummy import DummyClassifier
    from sklearn.model_selection import KFold

    chats = [
        [{"content": sentences[at % 100]}, {"content": sentences[100 + at]}] for at in range(200)
    ]
    train, test = gi.split(pd.DataFrame({"messages": chats}))
    assert set(train.index % 100).isdisjoint(test.index % 100)
    with pytest.warns(gi.LeakageWarning, match="200 rows"):
        gi.estimate_learner(DummyClassifier(), chats, [0, 1] * 100, metric="error", cv=KFold(2))


def test_the_stated_power_falls_for_short_texts(sentences):
    short = [" ".join(each.split()[:6]) for each in sentences]
    stated = [audit_of(texts[:600], texts[600:]).sensitivity for texts in (sentences, short)]
    assert [each["texts inside other text"] for each in stated] == [1, 0]


def test_planted_gsm8k_questions_are_all_found(real_data):
    result = contents.gsm8k("answer in training, instruction in the test set", real_data)
    assert result["found"] == 100
    assert result["flagged"] <= 0.01 * result["of"]


def test_close_embeddings_are_found_whatever_their_length(rng, train, fresh):
    seen, unseen = rng.normal(size=(1000, 32)), rng.normal(size=(200, 32))
    unseen[:3] = 5 * seen[10:13] + rng.normal(0, 0.3, (3, 32))
    result = gi.audit(train, fresh, embeddings=(seen, unseen))
    assert pairs(result) == [(0, 10), (1, 11), (2, 12)]
    assert gi.audit(train, fresh, embeddings=(seen, unseen), min_cosine=0.99999).flagged.empty


def test_embeddings_of_different_lengths_are_refused(rng, train, fresh):
    with pytest.raises(gi.InputError, match="one model"):
        gi.audit(train, fresh, embeddings=(rng.normal(size=(1000, 8)), rng.normal(size=(200, 4))))
