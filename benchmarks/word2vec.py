"""Training word2vec on the Brown corpus and Penn Treebank, beside gensim with 2 workers.

Both sides build the vocabulary and train for 5 epochs, with their defaults. They agree when they
keep the same words, and our mean of WordSim-353 and SimLex-999 is at most 0.03 below gensim's.
One run's score on either set moves by about that much from seed to seed;
`benchmarks.word2vec_quality` compares them one by one, over several seeds.
"""

from functools import cache
from pathlib import Path
from statistics import mean

from benchmarks.harness import ROOT, Job, Row, command
from ch03_word2vec import learn_vectors
from ch03_word2vec.support.evaluation_files import read_scored_pairs
from ch03_word2vec.support.quality import similarity_score
from ch03_word2vec.support.texts import public_lines
from common.datasets import fetch
from common.vectors import WordVectors

NAMES = {"skip-gram": "Skip-gram", "cbow": "CBOW"}
PEER = "gensim, 2 workers"
ALLOWANCE = 0.03

# With `corpus_file` each worker reads its own part of the file: gensim's fastest way to stream.
GENSIM_SCRIPT = """
import sys
from gensim.models import Word2Vec
model = Word2Vec(corpus_file="text.txt", sg=int(sys.argv[1]), seed=int(sys.argv[2]), workers=2)
model.wv.save_word2vec_format("vectors.bin", binary=True)
"""


@cache
def text(corpora: tuple[str, ...] = ("brown", "ptb")) -> list[list[str]]:
    """The sentences of these corpora: by default 2.05 million words."""
    return [line.lower().split() for name in corpora for line in public_lines(name)]


def gensim_vectors(sentences: list[list[str]], model: str, seed: int) -> WordVectors:
    """gensim's counterpart of `learn_vectors`."""
    from gensim.models import Word2Vec

    learnt = Word2Vec(sentences, sg=int(model == "skip-gram"), seed=seed, workers=2).wv
    return WordVectors(learnt.index_to_key, learnt.vectors)


def outcome(vectors: WordVectors) -> list:
    """The two similarity scores, then the vocabulary."""
    tests = (read_scored_pairs(fetch(name)["data"]) for name in ("wordsim353", "simlex999"))
    return [[similarity_score(vectors, pairs).value for pairs in tests], sorted(vectors)]


def as_good(ours: list, theirs: list) -> bool:
    """Whether the words are the same, and our scores are not too far below the peer's."""
    return ours[1] == theirs[1] and mean(ours[0]) >= mean(theirs[0]) - ALLOWANCE


def training_rows(model: str, seed: int) -> list[Row]:
    """From token lists to vectors, and from a text file to a vector file."""

    def call(learn):
        sentences = text()
        return Job(lambda: learn(sentences, model, seed), outcome)

    def script(*arguments):
        Path("text.txt").write_text("".join(" ".join(words) + "\n" for words in text()), "utf-8")
        return Job(lambda: command(*arguments), lambda _: outcome(WordVectors.load("vectors.bin")))

    ours = ROOT / "ch03_word2vec" / f"train_{model.replace('-', '_')}.py"
    flags = f"--text text.txt --unit spaces --seed {seed} --out . --overwrite".split()
    shared = {"peer_name": PEER, "agree": as_good, "rounds": 3}
    return [
        Row(
            f"{NAMES[model]}, 2 million words, `learn_vectors`",
            lambda: call(learn_vectors),
            lambda: call(gensim_vectors),
            **shared,
        ),
        Row(
            f"{NAMES[model]}, 2 million words, as a script (only ours draws figures)",
            lambda: script(ours, *flags),
            lambda: script("-c", GENSIM_SCRIPT, int(model == "skip-gram"), seed),
            **shared,
        ),
    ]


def rows(seed: int) -> list[Row]:
    """All the rows of this topic."""
    return [row for model in NAMES for row in training_rows(model, seed)]
