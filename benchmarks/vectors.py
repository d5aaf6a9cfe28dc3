"""Loading a file of synthetic word vectors. The peak memory includes making that file."""

import numpy as np

from benchmarks.harness import Job, Row, near
from common.vectors import WordVectors

D = 300


def random_vectors(words: list[str], seed: int) -> WordVectors:
    """A random vector for each word."""
    return WordVectors(words, np.random.default_rng(seed).standard_normal((len(words), D), "f"))


def loading_row(kind: str, V: int, seed: int) -> Row:
    """One format, "binary" or "text"."""
    binary = kind == "binary"
    name, words = "vectors.bin" if binary else "vectors.txt", [f"w{i}" for i in range(V)]

    def contents(vectors):
        return [vectors.words[::100], vectors.matrix[::100]]

    def our_load():
        random_vectors(words, seed).save(name)
        return Job(lambda: WordVectors.load(name), contents)

    def peer_load():
        from gensim.models import KeyedVectors

        random_vectors(words, seed).save(name)
        return Job(
            lambda: KeyedVectors.load_word2vec_format(name, binary=binary),
            lambda keyed: contents(WordVectors(keyed.index_to_key, keyed.vectors)),
        )

    return Row(f"Load {V:,} × {D} vectors, {kind}", our_load, peer_load, "gensim", tolerance=0)


def rows(seed: int) -> list[Row]:
    """A large binary file and a smaller text file."""
    return [
        loading_row("binary", near(100_000, seed), seed),
        loading_row("text", near(10_000, seed), seed),
    ]
