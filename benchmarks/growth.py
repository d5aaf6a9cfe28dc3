"""Each job on synthetic data at a usual size, and again with one dimension ten times as large."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import Row
from benchmarks.text import sentences, texts
from ch03_word2vec import learn_vectors
from ch_attention.bahdanau import BahdanauSeq2seq
from ch_rnn.rnnlm import Rnnlm
from ch_transformer.transformer import Transformer
from common.decoding import generate
from common.optimizer import Adam
from common.tokenizer import tokenize
from common.trainer import Trainer
from common.translation.scores import bleu
from common.translation.subwords import Subwords
from common.vectors import WordVectors
from common.vocabulary import Vocabulary
from wmd import DocumentIndex, solve_transport

Run = Callable[[], Any]
TRANSFORMER = partial(
    Transformer, d_model=128, num_heads=4, d_ff=256, encoder_blocks=3, decoder_blocks=2
)


def rows(seed: int) -> list[Row]:
    """Two rows for each job. A job takes the seed, then the size that grows."""
    jobs: list[tuple[str, Callable[..., Run], int]] = [
        ("Tokens and vocabulary, {} sentences", vocabulary, 10_000),
        ("Learning 4,000 subword merges, {} sentences", subwords, 10_000),
        ("BLEU, {} sentences", score, 1000),
        ("CBOW, {} sentences", word2vec, 20_000),
        ("Loading {} vectors of width 300", load_vectors, 20_000),
        ("WMD index and 20 searches, {} documents", search, 3000),
        ("Exact transport, {} words a side", transport, 50),
        ("Language model step, V {}", partial(language_model, T=35), 5000),
        ("Language model step, {} tokens a row", lambda s, T: language_model(s, 5000, T), 35),
    ]
    for name, build in ("Attention LSTM", BahdanauSeq2seq), ("Transformer", TRANSFORMER):
        jobs += [
            (name + " step, 16 sentences of {} tokens", partial(training, build), 30),
            (name + " writing 16 sentences of {} tokens", partial(writing, build), 30),
        ]
    return [
        Row(name.format(f"{size:,}"), partial(job, seed, size), rounds=2)
        for name, job, usual in jobs
        for size in (usual, 10 * usual)
    ]


def vocabulary(seed: int, count: int) -> Run:
    lines = texts(count, seed)
    return lambda: len(Vocabulary.build(map(tokenize, lines)))


def subwords(seed: int, count: int) -> Run:
    corpus = sentences(count, seed)
    return lambda: len(Subwords.learn(corpus, 4000).merges)


def score(seed: int, count: int) -> Run:
    references = texts(count, seed)
    hypotheses = [text.partition(" ")[2] for text in references]
    return lambda: bleu(hypotheses, references).score


def word2vec(seed: int, count: int) -> Run:
    corpus = sentences(count, seed)
    return lambda: len(learn_vectors(corpus, "cbow", rng=seed))


def random_vectors(seed: int, words: list[str]) -> WordVectors:
    matrix = np.random.default_rng(seed).standard_normal((len(words), 300), np.float32)
    return WordVectors(words, matrix)


def load_vectors(seed: int, count: int) -> Run:
    random_vectors(seed, [f"w{i}" for i in range(count)]).save("vectors.bin")
    return lambda: len(WordVectors.load("vectors.bin"))


def search(seed: int, count: int) -> Run:
    queries, docs = sentences(20, seed), sentences(count, seed)
    vectors = random_vectors(seed, sorted({word for doc in queries + docs for word in doc}))
    return lambda: len(DocumentIndex(docs, vectors, None).nearest_many(queries, 5))


def transport(seed: int, words: int) -> Run:
    rng = np.random.default_rng(seed)
    problem = *rng.dirichlet(np.ones(words), 2), rng.random((words, words))
    return lambda: solve_transport(*problem) and None


def language_model(seed: int, V: int, T: int) -> Run:
    batch = tuple(np.random.default_rng(seed).integers(V, size=(2, 20, T)))
    return partial(Trainer(Rnnlm(V, 100, 100), Adam()).step, batch, 1.0)


def training(build: Any, seed: int, T: int) -> Run:
    batch = tuple(np.random.default_rng(seed).integers(4000, size=(2, 16, T)))
    return partial(Trainer(build(4000, rng=seed), Adam(1e-4)).step, batch, 1.0)


def writing(build: Any, seed: int, T: int) -> Run:
    model, xs = build(4000, rng=seed), np.random.default_rng(seed).integers(4000, size=(16, T))
    return lambda: len(generate(model, model.start(xs), xs[:, 0], T))
