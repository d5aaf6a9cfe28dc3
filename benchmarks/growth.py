"""Each job on synthetic data at a usual size, and again with one dimension ten times as large."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from benchmarks.harness import Row
from benchmarks.recurrent import zipf_ids
from benchmarks.vectors import random_vectors
from ch03_word2vec import learn_vectors
from ch_attention.bahdanau import BahdanauSeq2seq
from ch_rnn.rnnlm import Rnnlm
from ch_transformer.transformer import Transformer
from common.decoding import generate
from common.optimizer import Adam
from common.trainer import Trainer
from wmd import DocumentIndex, solve_transport

Run = Callable[[], Any]
TRANSFORMER = partial(
    Transformer, d_model=128, num_heads=4, d_ff=256, encoder_blocks=3, decoder_blocks=2
)


def rows(seed: int) -> list[Row]:
    """Two rows for each job. A job takes the seed, then the size that grows."""
    jobs: list[tuple[str, Callable[..., Run], int]] = [
        ("CBOW, {} sentences", word2vec, 20_000),
        ("WMD index and 20 searches, {} documents", search, 3000),
        ("Exact transport, {} words a side", transport, 50),
        ("Language model step, V {}", language_model, 5000),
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


@cache
def sentences(count: int, seed: int) -> list[list[str]]:
    """Lists of 5 to 20 made-up words, whose frequencies follow Zipf's law."""
    drawn = zipf_ids(seed, 20 * count).reshape(count, 20).tolist()
    lengths = np.random.default_rng(seed).integers(5, 21, count)
    return [[f"w{i}" for i in ids[:length]] for ids, length in zip(drawn, lengths)]


def word2vec(seed: int, count: int) -> Run:
    corpus = sentences(count, seed)
    return lambda: len(learn_vectors(corpus, "cbow", rng=seed))


def search(seed: int, count: int) -> Run:
    queries, docs = sentences(20, seed), sentences(count, seed)
    vectors = random_vectors(sorted({word for doc in queries + docs for word in doc}), seed)
    return lambda: len(DocumentIndex(docs, vectors, None).nearest_many(queries, 5))


def transport(seed: int, words: int) -> Run:
    rng = np.random.default_rng(seed)
    problem = *rng.dirichlet(np.ones(words), 2), rng.random((words, words))
    return lambda: solve_transport(*problem) and None


def language_model(seed: int, V: int) -> Run:
    batch = tuple(np.random.default_rng(seed).integers(V, size=(2, 20, 35)))
    return partial(Trainer(Rnnlm(V, 100, 100), Adam()).step, batch, 1.0)


def training(build: Any, seed: int, T: int) -> Run:
    batch = tuple(np.random.default_rng(seed).integers(4000, size=(2, 16, T)))
    return partial(Trainer(build(4000, rng=seed), Adam(1e-4)).step, batch, 1.0)


def writing(build: Any, seed: int, T: int) -> Run:
    model, xs = build(4000, rng=seed), np.random.default_rng(seed).integers(4000, size=(16, T))
    return lambda: len(generate(model, model.start(xs), xs[:, 0], T))
