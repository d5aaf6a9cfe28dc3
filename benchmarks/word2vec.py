"""Training word2vec on the Brown corpus, beside gensim with its defaults and 2 workers.

Both sides build the vocabulary and train for 5 epochs. They agree when they keep the same words,
and our score is at most 0.03 below gensim's on both WordSim-353 and SimLex-999.
"""

from functools import cache
from pathlib import Path

from benchmarks.harness import ROOT, Job, Row, command
from ch03_word2vec import learn_vectors
from ch03_word2vec.corpus import public_sentences
from ch03_word2vec.quality import read_scored_pairs, similarity_score
from common.datasets import fetch
from common.vectors import WordVectors

TARGETS = {"skip-gram": (3, 4), "cbow": (1.2, 2)}  # must reach, aim
NAMES = {"skip-gram": "Skip-gram", "cbow": "CBOW"}
PEER = "gensim, 2 workers"
ALLOWANCE = 0.03

# With `corpus_file` each worker reads its own part of the file: gensim's fastest form.
GENSIM_SCRIPT = """
import sys
from gensim.models import Word2Vec
model = Word2Vec(corpus_file="brown.txt", sg=int(sys.argv[1]), seed=int(sys.argv[2]), workers=2)
model.wv.save_word2vec_format("vectors.bin", binary=True)
"""


@cache
def brown() -> list[list[str]]:
    """1.16 million words."""
    return list(public_sentences("brown"))


def write_brown() -> None:
    """The same text as a file, a sentence a line."""
    Path("brown.txt").write_text("".join(" ".join(words) + "\n" for words in brown()), "utf-8")


def outcome(vectors: WordVectors) -> list:
    """The two similarity scores, then the vocabulary."""
    tests = (read_scored_pairs(fetch(name)["data"]) for name in ("wordsim353", "simlex999"))
    return [[similarity_score(vectors, pairs).value for pairs in tests], sorted(vectors)]


def as_good(ours: list, theirs: list) -> bool:
    """Whether the words are the same, and no score of ours is too far below the peer's."""
    return ours[1] == theirs[1] and all(a >= b - ALLOWANCE for a, b in zip(ours[0], theirs[0]))


def training_rows(model: str, seed: int) -> list[Row]:
    """From token lists to vectors, and from a text file to a vector file."""
    sg = int(model == "skip-gram")

    def our_call():
        sentences = brown()
        return Job(lambda: learn_vectors(sentences, model, rng=seed), outcome)

    def peer_call():
        from gensim.models import Word2Vec

        sentences = brown()
        return Job(
            lambda: Word2Vec(sentences, sg=sg, seed=seed, workers=2).wv,
            lambda wv: outcome(WordVectors(wv.index_to_key, wv.vectors)),
        )

    def script(*arguments):
        write_brown()
        return Job(lambda: command(*arguments), lambda _: outcome(WordVectors.load("vectors.bin")))

    ours = ROOT / "ch03_word2vec" / f"train_{model.replace('-', '_')}.py"
    flags = f"--text brown.txt --tokenizer spaces --seed {seed} --out . --overwrite".split()
    target, aim = TARGETS[model]
    shared = {"peer_name": PEER, "target": target, "aim": aim, "agree": as_good, "rounds": 3}
    return [
        Row(f"{NAMES[model]} on Brown, `learn_vectors`", our_call, peer_call, **shared),
        Row(
            f"{NAMES[model]} on Brown, script with figures and checkpoint",
            lambda: script(ours, *flags),
            lambda: script("-c", GENSIM_SCRIPT, sg, seed),
            **shared,
        ),
    ]


def rows(seed: int) -> list[Row]:
    """All the rows of this topic."""
    return [row for model in TARGETS for row in training_rows(model, seed)]
