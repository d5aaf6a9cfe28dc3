"""Vector files, queries and counting, on synthetic vectors and text.

gensim has no co-occurrence matrix or PPMI, so those rows stand beside the loops that a reader of
the textbook would write, and beside the whole-matrix formula. The peak memory of a row that
loads a file includes making that file.
"""

from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.harness import ROOT, Job, Row, command, near
from ch03_word2vec.evaluation_files import read_questions
from ch03_word2vec.quality import analogy_score
from common.util import create_co_matrix, create_contexts_target, ppmi
from common.vectors import WordVectors

D, WINDOW = 300, 2
FORMATS = {"binary": "vectors.bin", "text": "vectors.txt", "gzipped binary": "vectors.bin.gz"}
GENSIM_QUERY = """
from gensim.models import KeyedVectors
vectors = KeyedVectors.load_word2vec_format("vectors.bin", binary=True)
for word, _ in vectors.most_similar("w7", topn=5):
    print(word, end=" ")
"""


@cache
def ours(V: int, seed: int, width: int = D) -> WordVectors:
    """V random vectors, named w0, w1, ..."""
    matrix = np.random.default_rng(seed).standard_normal((V, width), np.float32)
    return WordVectors([f"w{i}" for i in range(V)], matrix)


def theirs(vectors: WordVectors):
    """The same vectors in gensim."""
    from gensim.models import KeyedVectors

    keyed = KeyedVectors(vectors.matrix.shape[1])
    keyed.add_vectors(vectors.words, vectors.matrix)
    return keyed


def file_rows(kind: str, V: int, seed: int) -> list[Row]:
    """Loading and saving one format."""
    name, binary = FORMATS[kind], "binary" in kind

    def contents(vectors):
        return [vectors.words[::100], vectors.matrix[::100]]

    def our_load():
        ours(V, seed).save(name)
        return Job(lambda: WordVectors.load(name), contents)

    def peer_load():
        from gensim.models import KeyedVectors

        ours(V, seed).save(name)
        return Job(
            lambda: KeyedVectors.load_word2vec_format(name, binary=binary),
            lambda keyed: contents(WordVectors(keyed.index_to_key, keyed.vectors)),
        )

    def saving(save, **options):
        return Job(lambda: save(name, **options), lambda _: contents(WordVectors.load(name)))

    size = f"{V:,} × {D}, {kind}"
    return [
        Row(f"Load {size}", our_load, peer_load, "gensim", tolerance=0),
        Row(
            f"Save {size}",
            lambda: saving(ours(V, seed).save),
            lambda: saving(theirs(ours(V, seed)).save_word2vec_format, binary=binary),
            "gensim",
            tolerance=0,
        ),
    ]


def nearest_row(V: int, seed: int) -> Row:
    """One query, with the lengths of the vectors known from an earlier one."""

    def asking(vectors, **top):
        return lambda: vectors.most_similar("w7", **top)

    return Row(
        f"`most_similar`, {V:,} × {D}",
        lambda: asking(ours(V, seed), top=10),
        lambda: asking(theirs(ours(V, seed)), topn=10),
        "gensim",
    )


def script_row(V: int, seed: int) -> Row:
    """Start, load a file and answer one query."""

    def script(*arguments):
        ours(V, seed).save("vectors.bin")
        return Job(
            lambda: command(*arguments),
            lambda out: [word for word in out.split() if word[0] == "w" and word[-1] != ":"],
        )

    return Row(
        f"`query_vectors.py`, {V:,} × {D}",
        lambda: script(ROOT / "ch03_word2vec" / "query_vectors.py", "vectors.bin", "w7"),
        lambda: script("-c", GENSIM_QUERY),
        "gensim",
    )


def analogy_row(V: int, count: int, seed: int) -> Row:
    """Reading and answering a file of questions, half of which have the right answer."""

    def prepare():
        vectors, rng = ours(V, seed, 100), np.random.default_rng(seed)
        lines = [": synthetic"]
        for i in range(count):
            a, b, c, d = (f"w{row}" for row in rng.choice(V, 4, replace=False))
            lines.append(f"{a} {b} {c} {vectors.analogy(a, b, c)[0][0] if i % 2 else d}")
        Path("questions.txt").write_text("\n".join(lines))
        return vectors

    def our_test():
        vectors = prepare()
        return lambda: analogy_score(vectors, read_questions("questions.txt")["synthetic"]).value

    def peer_test():
        keyed = theirs(prepare())
        return lambda: keyed.evaluate_word_analogies("questions.txt")[0]

    name = f"Analogy test, {count:,} questions, {V:,} × 100"
    return Row(name, our_test, peer_test, "gensim", flops=2 * count * V * 100)


def counting_rows(T: int, V: int, seed: int) -> list[Row]:
    """The count-based methods, on ids that follow Zipf's law."""
    around = [step for step in range(-WINDOW, WINDOW + 1) if step]

    def on_corpus(function):
        p = 1 / np.arange(1, V + 1)
        corpus = np.random.default_rng(seed).choice(V, T, p=p / p.sum())
        return lambda: function(corpus)

    def on_counts(function):
        C = on_corpus(lambda corpus: create_co_matrix(corpus, V, WINDOW))()
        return lambda: function(C)

    def contexts_by_loop(corpus):
        ids = corpus.tolist()
        contexts = [[ids[t + step] for step in around] for t in range(WINDOW, T - WINDOW)]
        return np.array(contexts), corpus[WINDOW:-WINDOW]

    def counts_by_loop(corpus):
        C, ids = np.zeros((V, V), np.int32), corpus.tolist()
        for t, word in enumerate(ids):
            for step in around:
                if 0 <= t + step < T:
                    C[word, ids[t + step]] += 1
        return C

    def ppmi_at_once(C):
        C = C.astype(np.float32)
        sums = np.maximum(C.sum(axis=0), 1)
        return np.maximum(0, np.log2(C * (C.sum() / sums) / sums[:, None] + 1e-8))

    return [
        Row(
            f"Contexts and targets, {T:,} words",
            lambda: on_corpus(lambda corpus: create_contexts_target(corpus, WINDOW)),
            lambda: on_corpus(contexts_by_loop),
            "Python loop",
        ),
        Row(
            f"Co-occurrence matrix, {T:,} words, V = {V:,}",
            lambda: on_corpus(lambda corpus: create_co_matrix(corpus, V, WINDOW)),
            lambda: on_corpus(counts_by_loop),
            "Python loop",
        ),
        Row(f"PPMI, V = {V:,}", lambda: on_counts(ppmi), lambda: on_counts(ppmi_at_once), "NumPy"),
    ]


def rows(seed: int) -> list[Row]:
    """All the rows of this topic."""
    sizes = {"binary": 100_000, "text": 10_000, "gzipped binary": 20_000}
    return [
        *(row for kind, V in sizes.items() for row in file_rows(kind, near(V, seed), seed)),
        *(nearest_row(near(V, seed), seed) for V in (1000, 100_000)),
        script_row(near(100_000, seed), seed),
        analogy_row(near(20_000, seed), near(2000, seed), seed),
        *counting_rows(near(500_000, seed), near(4000, seed), seed),
    ]
