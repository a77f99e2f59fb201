"""Text metrics against sacrebleu, jiwer and WMT22's published figures."""

import json
import sys

import jiwer
import numpy as np
import pandas as pd
import pytest
import sacrebleu
from sacrebleu.significance import PairedTest
from typer.testing import CliRunner

import geinfer as gi
from geinfer.cli.app import app

WORDS = np.array([f"{stem}{end}" for stem in ("Haus", "see", "ün", "to") for end in "abc,."])
PEERS = {
    "bleu": sacrebleu.BLEU(),
    "bleu(lowercase=True, tokenize='char')": sacrebleu.BLEU(lowercase=True, tokenize="char"),
    "chrf": sacrebleu.CHRF(),
    "chrf(word_order=2)": sacrebleu.CHRF(word_order=2),
}


def corpus(n, *noises):
    """References, and a version of them at each level of noise."""
    rng = np.random.default_rng(3)
    references = [rng.choice(WORDS, rng.integers(3, 14)) for _ in range(n)]

    def garbled(words, noise):
        words = np.where(rng.random(len(words)) < noise, rng.choice(WORDS, len(words)), words)
        return " ".join(words[rng.random(len(words)) >= noise / 4])

    return [[garbled(words, noise) for words in references] for noise in (0, *noises)]


def estimate(references, texts, metric, **options):
    return gi.estimate(y_true=references, y_pred=texts, metric=metric, n_resamples=0, **options)


@pytest.mark.parametrize("metric", PEERS)
@pytest.mark.parametrize(("n", "noise"), [(40, 0.3), (4, 0.8), (3, 0), (2, 4)])
def test_points_are_sacrebleus_even_where_it_smooths(metric, n, noise):
    references, texts = corpus(n, noise)
    result, peer = estimate(references, texts, metric), PEERS[metric]
    assert result.point == pytest.approx(peer.corpus_score(texts, [references]).score, abs=1e-10)
    assert result.metric == metric
    assert any(str(peer.get_signature()) in note for note in result.notes)


@pytest.mark.parametrize("metric", ["bleu", "chrf"])
def test_a_segment_may_have_several_references(metric, tmp_path):
    first, second, texts = corpus(30, 0.3, 0.3)
    second[0] = None
    lists = [[each for each in pair if each] for pair in zip(first, second, strict=True)]
    expected = PEERS[metric].corpus_score(texts, [first, second]).score
    assert estimate(lists, texts, metric).point == pytest.approx(expected)
    pd.DataFrame({"y_true": lists, "y_pred": texts}).to_parquet(path := tmp_path / "a.parquet")
    assert gi.estimate(path, metric=metric, n_resamples=0).point == pytest.approx(expected)
    found = gi.compare({"a": texts, "b": first}, lists, metric=metric, n_resamples=0)
    assert found.pair("a", "b").point == pytest.approx(expected - 100)


def test_exact_match_takes_any_reference_and_alters_nothing():
    references = [["4", "four"], "Paris", "007", "a", "", "NA"]
    assert estimate(references, ["four", "paris", "7", "a ", "", "NA"], "exact_match").point == 0.5
    with pytest.raises(gi.InputError, match="is not text in 2 rows"):
        estimate([[], ["a", 1], "b"], ["a", "a", "b"], "exact_match")


@pytest.mark.parametrize(("metric", "inserted"), [("wer", 2 / 3), ("cer", 4 / 5)])
def test_error_rates_are_jiwers_and_count_insertions_into_silence(metric, inserted):
    references, texts = corpus(40, 0.3)
    expected = getattr(jiwer, metric)(references, texts)
    assert estimate(references, texts, metric).point == pytest.approx(expected)
    silence = estimate(["a b c", "", " "], ["a b c", "x yz", ""], metric)
    assert silence.point == pytest.approx(inserted)
    with pytest.raises(gi.NotEstimableError, match="the references hold no"):
        estimate(["", ""], ["a", ""], metric)


@pytest.mark.parametrize(
    ("metric", "library"), [("wer", "jiwer"), ("chrf(word_order=9)", "sacrebleu")]
)
def test_a_missing_library_names_the_extra(metric, library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(gi.InputError, match=r"pip install 'geinfer\[text\]'"):
        estimate(["never", "counted"], ["not", "before"], metric)


def test_a_tokenizer_that_would_download_a_model_is_refused():
    with pytest.raises(gi.InputError, match="tokenize"):
        estimate(["a", "b"], ["a", "b"], "bleu(tokenize='flores200')")


@pytest.mark.parametrize("metric", ["bleu", "chrf"])
def test_the_tokens_of_a_reference_are_not_taken_for_references(metric):
    references, texts = corpus(20, 0.2)
    with pytest.raises(gi.InputError, match="lists of single words"):
        estimate([each.split() for each in references], texts, metric)


def test_answers_of_one_word_may_have_several_references():
    assert estimate([["cat", "kitten"], ["dog", "hound"]], ["cat", "hound"], "chrf").point == 100


def randomization_p(metric, references, first, second):
    systems = [("first", first), ("second", second)]
    peer = type(PEERS[metric])(references=[references])
    _, results = PairedTest(systems, {metric: peer}, None, test_type="ar", n_samples=3000)()
    return list(results.values())[1][1].p_value


@pytest.mark.parametrize("metric", ["bleu", "chrf"])
def test_the_paired_test_agrees_with_sacrebleus(metric):
    references, first, second = corpus(200, 0.27, 0.3)
    pair = gi.compare({"a": first, "b": second}, references, metric=metric, n_resamples=0).pairs[0]
    expected = randomization_p(metric, references, first, second)
    assert 0.01 < expected < 0.9
    assert pair.p_value == pytest.approx(expected, abs=0.03)


def test_wmt22_is_reproduced_from_its_plain_files(real_data):
    names = ("reference", "Online-B", "JDExploreAcademy")
    reference, *systems = files = [real_data / "wmt22_en_de" / f"{name}.txt" for name in names]
    found = gi.compare(systems, reference, metric="bleu", n_resamples=0, independent=True)
    assert [round(each.point, 4) for each in found.estimates.values()] == [38.3685, 37.7920]
    lines = [file.read_text(encoding="utf-8").splitlines() for file in files]
    assert found.pairs[0].p_value == pytest.approx(randomization_p("bleu", *lines), abs=0.015)
    arguments = ["estimate", str(systems[0]), str(reference), "--metric", "chrf", "--json"]
    assert round(json.loads(CliRunner().invoke(app, arguments).stdout)["point"], 4) == 64.6401
