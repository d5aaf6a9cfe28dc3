"""Train the plain CBOW and SkipGram, which use negative sampling, and look at what they learn.

They run exactly the code of cbow.py, skip_gram.py and negative_sampling.py, so edit those and run
this again. With no arguments the corpus is synthetic.
"""

import sys
from pathlib import Path
from typing import Any

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np

from ch03_word2vec import learn_vectors, synthetic
from ch03_word2vec.cbow import CBOW
from ch03_word2vec.skip_gram import SkipGram
from ch03_word2vec.support.commands import example_words
from ch03_word2vec.support.texts import TOKENISED, file_lines, public_lines
from common.functions import sigmoid
from common.output.plotting import new_figure, plot_curves
from common.output.printing import format_table
from common.scripts.cli import positive_int, run_script, script_parser
from common.scripts.runs import Run
from common.tokenizer import tokenize

LESSON = {"dimensions": 16, "window": 2, "sample": 0, "epochs": 3, "lr": 0.02}


def show_questions(model: CBOW, words: list[str], sentences: list[list[str]], run: Run) -> None:
    """Print and draw the yes-or-no questions that CBOW is asked about one window of the text."""
    number, w = {word: i for i, word in enumerate(words)}, model.window_size
    ids = np.array([number[word] for line in sentences[:1000] for word in line if word in number])
    middle = w + ids[w : w + 20].argmax()  # the rarest of the first words
    contexts = np.delete(ids.take(range(middle - w, middle + w + 1), mode="wrap"), w)
    target = ids[[middle]]

    W_in, W_out = model.params
    h = W_in[contexts].mean(axis=0)
    asked = [*target, *model.ns_loss.sampler.get_negative_sample(target)[0]]
    shown = [words[i] for i in contexts]
    question = f'Which word belongs in "{" ".join([*shown[:w], "_", *shown[w:]])}"?'
    print(f"\n{question}")
    print(
        f"A softmax would score all {len(words):,} words. Negative sampling scores {len(asked)}:\n"
    )
    labels = [1] + [0] * (len(asked) - 1)
    rows = [(words[i], label, float(sigmoid(h @ W_out[i]))) for i, label in zip(asked, labels)]
    print(format_table(rows, ["word", "right answer", "sigmoid(h . W_out[word])"]))

    figure, ax = new_figure()
    names = [f"{word} ({'true' if label else 'random'})" for word, label, _ in rows]
    bars = ax.barh(range(len(rows)), [y for *_, y in rows], tick_label=names)
    ax.bar_label(bars, fmt="%.2f", padding=3)
    ax.invert_yaxis()
    ax.set(title=question, xlabel='the probability of "yes"', xlim=(0, 1.1))
    run.save_figure(figure, "questions")


def main(argv: list[str] | None = None) -> None:
    """Train both models, and print and draw the results."""
    parser = script_parser(__doc__, "python ch03_word2vec/show_negative_sampling.py --data ptb")
    source = parser.add_mutually_exclusive_group().add_argument
    source("--text", nargs="+", metavar="FILE", help="your own text, cut into words")
    source("--data", choices=TOKENISED, help="a public corpus, downloaded once")
    parser.add_argument("--epochs", type=positive_int, help="passes over the text")
    args = parser.parse_args(argv)

    with Run(args, __file__) as run:
        settings: dict[str, Any] = {} if args.text or args.data else dict(LESSON)
        if args.epochs:
            settings["epochs"] = args.epochs
        if args.text:
            sentences = [tokenize(line) for line in file_lines(args.text, args.encoding)]
        elif args.data:
            sentences = [line.lower().split() for line in public_lines(args.data)]
        else:
            sentences = synthetic.sentences(5000, args.seed)
            print("A synthetic corpus, with sentences such as:", *sentences[0])

        real = bool(args.text or args.data)
        cbow = learn_vectors(sentences, CBOW, args.seed, verbose=real, **settings)
        skip_gram = learn_vectors(sentences, SkipGram, args.seed, verbose=real, **settings)
        show_questions(cbow.model, cbow.words, sentences, run)

        results = {"CBOW": cbow, "SkipGram": skip_gram}
        queries = example_words(cbow.words) if real else ["king", "rules", "palace", "young"]
        nearest = {
            word: [", ".join(dict(result.most_similar(word, 3))) for result in results.values()]
            for word in queries
        }
        print("\nThose few questions are enough to bring words of one kind together:\n")
        print(
            format_table([(word, *row) for word, row in nearest.items()], ["nearest to", *results])
        )

        figure, axes = new_figure(1, 2, size=(9, 3.6))
        for ax, (name, result) in zip(axes, results.items()):
            curve = result.history.loss_steps, result.history.losses
            plot_curves({"training": curve}, f"Loss of {name}", "step", "loss", ax=ax)
        print("\nSkipGram's loss is the larger, since it is a sum over a word's neighbours.")
        run.save_figure(figure, "loss")
        run.finish(nearest=nearest)


if __name__ == "__main__":
    run_script(main)
