"""Tensors: what rank and shape mean, from one number to a batch of videos.

The rank is the number of axes, and the shape is the length of each. A recurrent layer takes
rank 3: sentences, words, and the numbers that stand for one word.
"""

import sys
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from common.core.arrays import Array
from common.layers import TimeRNN
from common.output.plotting import new_figure, plot_heatmap
from common.output.printing import format_table
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.vocabulary import Vocabulary

SENTENCES = [["hi", "John"], ["hi", "James"], ["hi", "Brian"]]


def examples(sentences: Array, rng: np.random.Generator) -> list[tuple[str, Array, str]]:
    """(what it holds, the tensor, what its axes count). Each is a stack of smaller tensors."""
    grey = rng.random((3, 5, 5))
    colour = np.stack([grey, grey, grey], axis=-1)
    videos = np.stack([colour] * 5, axis=1)
    return [
        ("one number (a scalar)", np.asarray(sentences[0, 0, 0]), ""),
        ("one word (a vector)", sentences[0, 0], "vocabulary"),
        ("one sentence (a matrix)", sentences[0], "words, vocabulary"),
        ("three sentences", sentences, "sentences, words, vocabulary"),
        ("three grey images", grey, "images, rows, columns"),
        ("three colour images", colour, "images, rows, columns, colours"),
        ("three videos", videos, "videos, frames, rows, columns, colours"),
    ]


def main(argv: list[str] | None = None) -> None:
    """Print the tensors' shapes, and take the sentences through a recurrent layer."""
    args = script_parser(__doc__, "python ch_rnn/show_tensors.py", reads=False).parse_args(argv)
    rng = np.random.default_rng(args.seed)
    with Run(args, __file__) as run:
        vocab = Vocabulary.build(SENTENCES)
        ids = np.array([vocab.encode(sentence) for sentence in SENTENCES])  # (N, T)
        xs = np.eye(len(vocab), dtype=np.float32)[ids]  # (N, T, V): each id becomes a one-hot row

        rows = [(what, x.ndim, x.shape, axes) for what, x, axes in examples(xs, rng)]
        print(format_table(rows, ["tensor", "rank", "shape", "axes"]))
        print(f"\nThe sentences, one-hot over {', '.join(vocab)}:")
        print(format_table((" ".join(words), *x.astype(int)) for words, x in zip(SENTENCES, xs)))

        rnn = TimeRNN.create(len(vocab), 3, rng)
        hs = rnn.forward(xs)
        print(f"\nTimeRNN turns {xs.shape} into {hs.shape}, with the same weights at each word.")
        print("h = tanh(x Wx + h_prev Wh + b), so the three states agree until the names differ:")
        rows_of_states = [(" ".join(words), *h.round(2)) for words, h in zip(SENTENCES, hs)]
        print(format_table(rows_of_states, ["sentence", "h after word 1", "h after word 2"]))

        figure, axes = new_figure(1, len(xs), size=(9.6, 2.8))
        figure.suptitle(f"A tensor of shape {xs.shape}: sentences, words, vocabulary")
        for n, ax in enumerate(axes):
            labels = f"xs[{n}]", "vocabulary", "word"
            plot_heatmap(xs[n].astype(int), SENTENCES[n], vocab.words, *labels, ax, annotate=True)
        run.save_figure(figure, "tensors")
        run.finish(shapes={what: shape for what, _, shape, _ in rows})


if __name__ == "__main__":
    run_script(main)
