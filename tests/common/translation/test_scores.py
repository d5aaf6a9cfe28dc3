"""BLEU and chrF, against values worked out by hand and against sacreBLEU."""

import math
import random
from itertools import zip_longest

import pytest

from common.translation.scores import bleu, chrf


def test_bleu_by_hand():
    score = bleu(["the cat sat on the mat"], ["the cat sat on a red mat"]).score
    assert score == pytest.approx(
        100 * math.exp(1 - 7 / 6) * (5 / 6 * 3 / 5 * 2 / 4 * 1 / 3) ** 0.25
    )


def test_bleu_clips_repeats_and_smooths_orders_without_a_match():
    score = bleu(["the the the the"], ["the cat the mat"]).score
    assert score == pytest.approx(100 * (2 / 4 * 0.5 / 3 * 0.25 / 2 * 0.125 / 1) ** 0.25)


def test_chrf_by_hand():
    P, R = (2 / 2 + 1 / 1) / 2, (2 / 3 + 1 / 2) / 2
    assert chrf(["a b"], ["abc"]).score == pytest.approx(100 * 5 * P * R / (4 * P + R))


@pytest.mark.parametrize("metric", [bleu, chrf])
def test_extremes(metric):
    texts = ["a b c d e", "가 나 다 라"]
    assert metric(texts, texts).score == pytest.approx(100)
    assert metric(texts, texts[::-1]).score == 0  # another sentence's reference is no match
    assert metric(["", ""], texts).score == metric([""], [""]).score == 0


@pytest.mark.parametrize("metric", [bleu, chrf])
def test_any_of_several_references_is_right(metric):
    references = [["je suis très content", "je suis vraiment très heureuse"], "va t'en vite d'ici"]
    for first in references[0]:
        result = metric([first, references[1]], references)
        assert result.score == pytest.approx(100) and result.settings.startswith("nrefs:var")


@pytest.mark.parametrize("text", ["我喜欢这部电影。", "はい、そうです。", "ขอบคุณครับ"])
def test_a_script_without_spaces_is_scored_over_characters(text):
    assert str(bleu([text], [text])).startswith("BLEU 100.00 (nrefs:1|case:mixed|eff:no|tok:char")
    assert 0 < bleu([text[:-1]], [text]).score < 100


def test_the_effective_order_scores_short_sentences():
    texts = ["난 널 사랑해"]
    assert bleu(texts, texts).score == 0 and bleu(texts, texts, effective_order=True).score == 100


def test_settings_change_the_score_and_are_printed():
    texts = ["It costs 3.50, Tom."], ["it costs 3.50 , tom ."]
    assert (
        str(bleu(*texts, lower=True)) == "BLEU 100.00 (nrefs:1|case:lc|eff:no|tok:13a|smooth:exp)"
    )
    assert bleu(*texts, "none", lower=True).score < bleu(*texts).score < 100


@pytest.mark.parametrize("metric", [bleu, chrf])
def test_refusals(metric):
    with pytest.raises(ValueError, match="1 hypotheses for 2 references"):
        metric(["a"], ["a", "b"])
    with pytest.raises(ValueError, match="0 hypotheses"):
        metric([], [])
    for texts in (("ab", "ab"), (["a"], "a"), (["a"], [[["a"]]])):
        with pytest.raises(TypeError, match="lists of strings"):
            metric(*texts)
    with pytest.raises(ValueError, match="'intl'"):
        bleu(["a"], ["a"], "intl")


@pytest.mark.peers
def test_equal_to_sacrebleu():
    sacrebleu = pytest.importorskip("sacrebleu")
    rng = random.Random(0)
    parts = [*"aaAA한İ12..,,-'\"(/\\_~\n\xa0", *" " * 8, "&amp;", "&quot;", "lt;", "<skipped>"]

    def garble(text):
        return "".join(rng.choices([part, "", rng.choice(parts)], [8, 1, 1])[0] for part in text)

    for _ in range(400):
        drawn = [rng.choices(parts, k=rng.randint(0, 30)) for _ in range(rng.randint(1, 4))]
        hypotheses = [garble(text) for text in drawn]
        references = [[garble(text) for _ in range(rng.randint(1, 3))] for text in drawn]
        tokenize = rng.choice(["13a", "none", "char"])
        lower, effective = rng.choices([False, True], k=2)
        for ours, peer in (
            (
                bleu(hypotheses, references, tokenize, lower, effective),
                sacrebleu.BLEU(lower, tokenize=tokenize, effective_order=effective),
            ),
            (chrf(hypotheses, references), sacrebleu.CHRF()),
        ):
            expected = peer.corpus_score(hypotheses, list(zip_longest(*references))).score
            assert ours.score == pytest.approx(expected, abs=1e-9)
            assert str(peer.get_signature()).startswith(ours.settings)
