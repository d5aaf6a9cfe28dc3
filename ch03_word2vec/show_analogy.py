"""Show king - man + woman, and the control that says whether the arithmetic did the work.

On two three-word sentences the answer is "queen", but so it is for "woman" alone. On a richer,
synthetic corpus only the whole analogy finds it.
"""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np

from ch03_word2vec import synthetic
from ch03_word2vec.simple_skip_gram import SimpleSkipGram
from ch03_word2vec.support.word_map import plot_word_map
from common.optimizer import Adam
from common.output.printing import format_table
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer
from common.util import convert_one_hot, create_co_matrix
from common.vectors import WordVectors
from common.vocabulary import Vocabulary

SENTENCES = ["king brave man", "queen beautiful woman"]
ANALOGY = "king - man + woman"


def learn_two_sentences(seed: int) -> WordVectors:
    """Print the window-1 neighbour table, and train 2-D skip-gram vectors on its pairs."""
    vocab = Vocabulary.build(sentence.split() for sentence in SENTENCES)
    V, words = len(vocab), vocab.words
    # A matrix for each sentence, so that "man" and "queen" do not become neighbours.
    table = np.sum([create_co_matrix(vocab.encode(s.split()), V) for s in SENTENCES], axis=0)
    print(format_table([(w, *row) for w, row in zip(words, table)], ["neighbours", *words]))

    target, neighbour = np.nonzero(table)
    contexts, target = convert_one_hot(neighbour[:, None], V), convert_one_hot(target, V)
    model = SimpleSkipGram(V, hidden_size=2, rng=seed)
    Trainer(model, Adam(0.05), seed, verbose=False).fit(contexts, target, max_epoch=300)
    return WordVectors(words, model.word_vecs)


def compare(vectors: WordVectors) -> dict[str, str]:
    """Print the analogy beside its controls and say what they show. Returns the winners."""
    inputs = ("man", "king", "woman")
    rankings = {ANALOGY: vectors.analogy(*inputs, top=3)}
    for word in ("woman", "king"):  # the controls leave out the same words as the analogy
        nearest = vectors.most_similar(word, top=5)
        rankings[f"{word} alone"] = [pair for pair in nearest if pair[0] not in inputs][:3]
    rows = [(q, *(f"{word} {cos:.2f}" for word, cos in best)) for q, best in rankings.items()]
    print("\n" + format_table(rows, ["query", "nearest", "second", "third"]))

    winners = {query: ranking[0][0] for query, ranking in rankings.items()}
    finders = [query for query, word in winners.items() if word == "queen"]
    if ANALOGY not in finders:
        print('The analogy misses "queen".')
    elif finders == [ANALOGY]:
        print('Only the analogy finds "queen", so the arithmetic did the work.')
    else:
        print(f'"queen" also wins for {finders[1]}, so the analogy proves nothing here.')
    return winners


def show_both(seed: int, run: Run) -> None:
    """Try the analogy on both corpora, and draw their vectors."""
    print("1. Two sentences:", " / ".join(SENTENCES), end="\n\n")
    vectors = learn_two_sentences(seed)
    few = compare(vectors)
    groups = [sentence.split() for sentence in SENTENCES]
    title = "Two sentences: words with the same neighbours coincide"
    run.save_figure(plot_word_map(vectors, groups, title), "two_sentences")

    print("\n2. A synthetic corpus about twelve people, with sentences such as:\n")
    for sentence in synthetic.sentences(3, seed):
        print("  ", *sentence)
    vectors = synthetic.trained_vectors(seed)
    many = compare(vectors)
    groups = [["king", "man"], ["queen", "woman"]]
    title = "Synthetic corpus: the step from man to woman also leads from king to queen"
    run.save_figure(plot_word_map(vectors, groups, title, list(zip(*groups))), "analogy")
    run.finish(two_sentences=few, synthetic=many)


def main(argv: list[str] | None = None) -> None:
    """Run the lesson."""
    example = "python ch03_word2vec/show_analogy.py --seed 1"
    args = script_parser(__doc__, example, reads=False).parse_args(argv)
    with Run(args, __file__) as run:
        show_both(args.seed, run)


if __name__ == "__main__":
    run_script(main)
