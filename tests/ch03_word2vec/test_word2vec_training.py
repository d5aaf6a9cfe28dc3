"""From a text to blocks, and from blocks to vectors."""

import copy
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from ch03_word2vec import learn_vectors, synthetic
from ch03_word2vec.block_models import BlockCBOW
from ch03_word2vec.cbow import CBOW
from ch03_word2vec.skip_gram import SkipGram
from ch03_word2vec.support.batches import Blocks, context_batches, window_band
from ch03_word2vec.support.block_trainer import BlockTrainer, OneUpdateSGD
from ch03_word2vec.support.corpus import Corpus
from ch03_word2vec.support.quality import analogy_score, similarity_score
from ch03_word2vec.support.texts import LONGEST_LINE, file_lines
from ch03_word2vec.train_cbow import default_epochs
from common.batches import LazyEpoch
from common.tokenizer import tokenize
from common.vectors import WordVectors
from common.vocabulary import Vocabulary
from tests.common.files import write

MODELS = ["cbow", "skip-gram"]
QUESTIONS = [question for part in synthetic.questions().values() for question in part]


def test_rare_words_go_and_the_rest_are_numbered_as_in_any_vocabulary():
    sentences = [["b", "x", "a"], [], ["a", "c", "b", "a", "c"]]
    corpus = Corpus(iter(sentences), min_count=2)
    assert corpus.vocab.words == Vocabulary.build(sentences, 2).words == ["a", "b", "c"]
    assert corpus.vocab.counts.tolist() == [3, 2, 2] and corpus.size == 8
    assert corpus.ids.tolist() == [1, 0, 0, 2, 1, 0, 2]
    assert corpus.lines.tolist() == [0, 0, 2, 2, 2, 2, 2]


def test_subsampling_follows_its_formula():
    corpus = Corpus([["the"] * 9990 + ["yak"] * 10])
    assert corpus.keep_chances(0.00999) == pytest.approx([0.1 + 0.01, 1])
    assert corpus.keep_chances(0).tolist() == [1, 1]


def test_the_band_is_the_chance_of_being_inside_a_window_of_random_size():
    distance = abs(np.arange(7)[:, None] - np.arange(7))
    expected = np.mean([(distance > 0) & (distance <= size) for size in (1, 2, 3)], axis=0)
    np.testing.assert_allclose(window_band(7, 3), expected, rtol=1e-6)


def test_blocks_pair_only_words_of_one_line_and_in_time_all_of_them():
    lines = [[f"{line}.{i}" for i in range(size)] for line, size in enumerate([7, 1, 12, 3])]
    corpus, seen = Corpus(lines, 1), {}
    blocks, words = Blocks(corpus, window=2, B=5, K=3, sample=0), corpus.vocab.words
    for seed in range(20):
        for contexts, target, weights, _ in blocks(np.random.default_rng(seed)):
            for n, b, s in np.argwhere(weights):
                seen[words[target[n, b]], words[contexts[n, s]]] = weights[n, b, s]
    assert seen == {
        (a, b): {1: 1, 2: 0.5}[abs(i - j)]
        for line in lines
        for i, a in enumerate(line)
        for j, b in enumerate(line)
        if 0 < abs(i - j) <= 2
    }


def test_text_is_read_from_files_and_folders_as_people_save_it():
    write("\ufeffTea, please.  Tea now!\r\n밥은?\r\n", "내 글/a.txt")
    write("3.14 didn't", "b.txt")
    assert list(map(tokenize, file_lines(["내 글", "b.txt"]))) == [
        ["tea", ",", "please", ".", "tea", "now", "!"],
        ["밥은", "?"],
        ["3.14", "didn't"],
    ]


def test_a_text_on_one_line_comes_in_pieces_with_no_word_cut():
    words = [f"word{i}" for i in range(LONGEST_LINE // 4)]
    pieces = list(map(str.split, file_lines([write(" ".join(words))])))
    assert len(pieces) == 3 and [word for piece in pieces for word in piece] == words


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.sweep
def test_the_vectors_solve_the_synthetic_analogies(model):
    vectors = learn_vectors(synthetic.sentences(3000, 0), model, 0, dimensions=16, epochs=10)
    assert analogy_score(vectors, QUESTIONS).value > 0.9
    assert similarity_score(vectors, synthetic.scored_pairs()).value > 0.6
    assert vectors.similarity("king", "girl") < 0.6  # they share no trait


@pytest.mark.peers
@pytest.mark.parametrize("model", MODELS)
def test_gensim_keeps_the_same_words_and_learns_no_more(model):
    models = pytest.importorskip("gensim.models")
    sentences = synthetic.sentences(4000, 0)
    ours = learn_vectors(sentences, model, rng=0, epochs=5)
    keyed = models.Word2Vec(sentences, sg=int(model == "skip-gram"), workers=1).wv
    theirs = WordVectors(keyed.index_to_key, keyed.vectors)
    assert sorted(ours) == sorted(theirs)
    assert analogy_score(ours, QUESTIONS).value >= analogy_score(theirs, QUESTIONS).value - 0.03


@pytest.mark.parametrize("workers", [1, 3, 8])
def test_one_seed_and_one_count_of_workers_give_one_result(workers):
    learn = partial(learn_vectors, synthetic.sentences(40, 0), epochs=1, workers=workers)
    a, b, c = (learn(rng=seed).matrix for seed in (1, 1, 2))
    assert np.array_equal(a, b) and not np.array_equal(a, c)


@pytest.mark.parametrize("workers", [2, 3])
def test_workers_start_from_the_same_weights_and_all_their_gradients_count(workers):
    blocks = Blocks(Corpus(synthetic.sentences(40, 0)), window=2, B=4, K=3, sample=0)
    epoch = blocks(np.random.default_rng(0))
    one_step = LazyEpoch(epoch.plans[:workers], epoch.make)
    model, expected = (BlockCBOW(99, 5, rng=0, dtype=np.float64) for _ in range(2))
    trainer = BlockTrainer(model, OneUpdateSGD(0.5), 0, False, workers)
    trainer.train(lambda rng: one_step, 1)

    batches, parts = list(one_step), trainer.history.workers  # 1 without threadpoolctl
    for start in range(0, workers, parts):
        grads = []
        for batch in batches[start : start + parts]:
            expected.forward(*batch)
            expected.backward()
            grads.append(copy.deepcopy(expected.grads))
        for part in grads:
            OneUpdateSGD(0.5).update(expected.params, part)
    assert all(map(np.array_equal, model.params, expected.params))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"sample": 0},
        {"window": 40, "sample": 0},
        {"negatives": 100, "sample": 0},
        {"workers": 8, "sample": 0},
    ],
)
@pytest.mark.sweep
def test_training_stays_tame_when_one_word_is_half_of_the_text(model, settings):
    rng = np.random.default_rng(0)
    ids = rng.integers(1, 200, (60, 100)) * rng.integers(2, size=(60, 100))
    vectors = learn_vectors(ids.astype(str).tolist(), model, 0, dimensions=20, epochs=2, **settings)
    assert abs(vectors.matrix).max() < 10


def test_a_short_text_gets_more_epochs_but_not_without_end():
    assert [default_epochs(words) for words in (2, 200_000, 10**7)] == [30, 10, 5]
    assert learn_vectors([["a", "b"]] * 9, epochs=2).history.epochs == 2


@pytest.mark.parametrize(
    "sentences, settings, message",
    [
        ([], {}, "the text is empty"),
        ([["a", "b", "c"]], {}, "minimum count of 5 leaves 0 .*--min-count"),
        ([["a"] * 9], {}, "leaves 1 of"),
        ([["a", "b"]] * 9, {"window": 0}, "window must be a whole number from 1 .* got 0"),
        ([["a", "b"]] * 9, {"window": 18}, "window of 18 is wider than the text"),
        ([["a", "b"]] * 9, {"negatives": 10**6}, "negatives must be .* limit of 100, got 1000000"),
        ([["a", "b"]] * 9, {"sample": -1}, "sample must be a finite number of 0 or more"),
        ([["a", "b"]] * 9, {"model": "glove"}, "one of skip-gram, cbow, got 'glove'"),
        ([["a", "b"]] * 9, {"dimensions": 2.5}, "dimensions must be a whole number"),
        ([["a", "b"]] * 9, {"unit": "bytes"}, "unit must be one of"),
        ([["a", "b"]] * 9, {"workers": 0}, "workers must be"),
        ([["a"], ["b"]] * 9, {}, "no word has a neighbour"),
    ],
)
def test_what_cannot_be_learnt_is_refused_with_the_value(sentences, settings, message):
    with pytest.raises(ValueError, match=message):
        learn_vectors(sentences, **settings)


@pytest.mark.parametrize(
    "sentences, settings, message",
    [
        ({"document": ["you say goodbye"]}, {}, "lists of tokens, got dict"),
        ("you say goodbye", {}, "strings or lists of tokens, got str"),
        (None, {}, "strings or lists of tokens, got NoneType"),
        ([["a", "b"], float("nan")], {}, r"sentences\[1\] is nan"),
        ([[1, 2]] * 9, {}, "lists of strings, but one holds 1"),
        ([["a", "b"]] * 9, {"size": 9}, "no setting 'size'.*dimensions"),
    ],
)
def test_arguments_of_the_wrong_kind_are_named(sentences, settings, message):
    with pytest.raises(TypeError, match=message):
        learn_vectors(sentences, **settings)


@pytest.mark.peers
def test_a_pandas_column_of_token_lists_or_arrays_is_as_a_list():
    pandas, sentences = pytest.importorskip("pandas"), synthetic.sentences(40, 0)
    expected = learn_vectors(sentences, rng=0, epochs=1)
    for rows in (sentences, list(map(np.array, sentences))):
        vectors = learn_vectors(pandas.Series(rows, index=range(99, 59, -1)), rng=0, epochs=1)
        assert np.array_equal(vectors.matrix, expected.matrix)
        assert vectors.words == expected.words and type(vectors.words[0]) is str


def test_training_goes_on_from_a_result_or_its_folder_and_leaves_it_unchanged():
    first = learn_vectors(synthetic.sentences(40, 0), BlockCBOW, 0, dimensions=4, epochs=1)
    first.save("run/")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        first.save("run")
    new = [["she", "is", "a", "yak"]] * 20
    a, b = (learn_vectors(new, init=init, rng=1, epochs=1) for init in (first, Path("run")))
    assert a.words == first.words and type(a.model) is BlockCBOW
    assert np.array_equal(a.matrix, b.matrix) and np.array_equal(
        first.model.word_vecs, first.matrix
    )
    assert [word for word in a if not np.array_equal(a[word], first[word])] == ["is", "she"]
    assert first.load("run").history == first.history
    with pytest.raises(ValueError, match="init has dimensions 4, which"):
        learn_vectors(new, init=first, dimensions=5)
    with pytest.raises(ValueError, match="no word of the text is in the vocabulary"):
        learn_vectors([["yak"]], init=first)
    with pytest.raises(ValueError, match="holds only vectors"):
        learn_vectors(new, init="run/vectors.bin")


def test_a_name_without_a_suffix_is_a_folder_that_init_takes(tmp_path):
    sentences = [["a", "b", "c"]] * 20
    vectors = learn_vectors(sentences, dimensions=4, epochs=1, rng=0)
    vectors.save(tmp_path / "run")
    assert learn_vectors(sentences, init=tmp_path / "run", epochs=1).words == vectors.words


@pytest.mark.parametrize("kind", [CBOW, SkipGram])
def test_the_plain_models_learn_a_corpus_and_go_on_from_their_folder(kind):
    sentences = synthetic.sentences(1000, 0)
    vectors = learn_vectors(sentences, kind, 0, dimensions=16, window=2, epochs=15, lr=0.03)
    assert type(vectors.model) is kind and vectors.most_similar("rules")[0][0] == "guards"
    vectors.save("run")
    further = learn_vectors(sentences, init="run", rng=0, epochs=1, lr=1e-9)
    assert type(further.model) is kind
    np.testing.assert_allclose(further.matrix, vectors.matrix, atol=1e-6)


@pytest.mark.parametrize("kind", [CBOW, BlockCBOW])
def test_a_subclass_is_what_trains_and_is_asked_for_when_it_loads(kind):
    class Frozen(kind):
        def backward(self, dout=1):
            super().backward(0)

    sentences, sizes = synthetic.sentences(200, 0), {"dimensions": 4, "rng": 0}
    short, long = (learn_vectors(sentences, Frozen, epochs=n, **sizes) for n in (1, 2))
    assert np.array_equal(short.matrix, long.matrix)
    short.save("run")
    assert type(learn_vectors(sentences, Frozen, init="run", epochs=1).model) is Frozen
    with pytest.raises(ValueError, match="built with Frozen"):
        type(short).load("run")


def test_a_window_has_the_neighbours_on_both_sides_and_every_word_is_a_target():
    corpus = Corpus([list("abcdefg")], min_count=1)
    ((contexts, target),) = context_batches(corpus, 2, sample=0)(np.random.default_rng(0))
    assert sorted(target) == list(range(7))
    assert ((contexts - target[:, None]) % 7 == [5, 6, 1, 2]).all()


def test_a_short_text_is_mentioned_in_python_too(capsys):
    learn_vectors(["the cat sat on the mat"] * 5 + ["a dog"], epochs=1)
    assert "short: 5 words get vectors" in capsys.readouterr().err
