"""Subword vectors for Korean and Chinese, from a synthetic text to WMD."""

import numpy as np
import pytest

import wmd
from ch03_word2vec import learn_vectors, train_skip_gram
from ch03_word2vec.support import subwords
from ch03_word2vec.support.corpus import Corpus
from common.tokenizer import tokenize
from common.vectors import WordVectors, split_token
from tests.common.files import write

TOPICS = [("영화 드라마", "봤다 찍었다"), ("김치 국수", "먹었다 끓였다")]
PARTICLES = ["", "", "", "를", "도", "만"]


def korean(count):
    rng = np.random.default_rng(0)
    for nouns, verbs in (TOPICS[i] for i in rng.integers(2, size=count)):
        noun, verb = rng.choice(nouns.split()), rng.choice(verbs.split())
        yield f"{noun}{rng.choice(PARTICLES)} {verb}"


@pytest.fixture(autouse=True)
def merges_of_a_long_text(monkeypatch):
    monkeypatch.setattr(subwords, "CHARACTERS_A_MERGE", 1)
    monkeypatch.setattr("common.scripts.runs.Run.save_figure", lambda *_: None)


def test_with_no_flags_a_korean_word_is_near_other_words_and_serves_wmd(capsys):
    write("\n".join(korean(600)))
    train_skip_gram.main(["--text", "data.txt", "--epochs", "10", "--out", "out"])
    assert "Unit: subwords" in capsys.readouterr().out
    vectors = WordVectors.load("out")
    assert [word for word in vectors if word.startswith("영화")] == ["영화"]
    assert vectors.most_similar("영화")[0][0] == "드라마"
    with pytest.raises(KeyError, match=r"cut into 영화 \+ 를"):
        vectors["영화를"]
    index = wmd.DocumentIndex(["국수도 먹었다", "드라마도 찍었다"], vectors)
    assert index.nearest("영화만을 봤다")[0][0] == 1


def test_chinese_is_cut_with_no_flags(capsys):
    write("".join(f"{a}喜欢{b}\n" for a in "我你他" for b in "猫狗鱼") * 2)
    train_skip_gram.main(["--text", "data.txt", "--epochs", "1", "--out", "out"])
    assert "no spaces between words" in capsys.readouterr().out
    assert all(len(word) < 4 for word in WordVectors.load("out"))


def test_the_entries_alone_cut_the_text_as_training_did():
    sentences = [tokenize(f"{line} well-known TV도!") for line in korean(50)] + [[], ["뷁"]]
    corpus = Corpus(sentences, unit="subwords")
    cut = [
        [p for t in s for p in split_token(t, corpus.vocab) if p in corpus.vocab] for s in sentences
    ]
    assert corpus.vocab.decode(corpus.ids) == [piece for pieces in cut for piece in pieces]
    assert np.bincount(corpus.lines).tolist() == [len(pieces) for pieces in cut[:-2]]
    assert {"well-known", "tv", "도"} <= set(corpus.vocab)
    assert np.array_equal(Corpus(sentences, 5, "subwords", corpus.vocab.words).ids, corpus.ids)


def test_the_tokens_of_a_morpheme_analyser_stay_as_they_are():
    vectors = learn_vectors([["영화관", "에서", "보", "었", "다"]] * 9, rng=0, epochs=1)
    assert vectors.words == ["영화관", "에서", "보", "었", "다"]
    assert wmd.compare("영화관에서", ["보", "었"], vectors).a.words == ["영화관", "에서"]
