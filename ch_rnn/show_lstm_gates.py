"""Why the LSTM has gates: choosing "he" or "she" long after the name.

A synthetic story starts with John and may switch to Jane. A plain RNN and an LSTM read it and
choose the pronoun from their last state. A new pair is trained for each distance between the
switch and the end, and tested on stories that it has not seen.
"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.classifier import Classifier
from ch_rnn.reader import Reader
from ch_rnn.sentences import PRONOUNS, STORY_WORDS, SWITCH, stories
from common.core.arrays import Array
from common.layers.cell import split_gates
from common.optimizer import Adam
from common.output.plotting import new_figure, plot_curves, plot_heatmap
from common.output.printing import format_table
from common.scripts.cli import positive_int, run_script, script_parser
from common.scripts.runs import Run
from common.splits import split_by_key
from common.trainer import Trainer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

D, H, BATCH_SIZE = 8, 12, 32
GATES = ("forget", "input", "output")
SHOWN = 14  # words in the heat maps
MAX_DISTANCE = 2000


def train_and_test(
    cell: str, distance: int, steps: int, forget_bias: float, rng: np.random.Generator
) -> tuple[Classifier, float]:
    """A model trained on stories of this distance, and its accuracy on other such stories."""
    xs, ts = stories(distance, 2000, rng)
    train, test = split_by_key(map(bytes, xs), (0.75, 0.25), rng)
    model = Classifier(Reader(len(STORY_WORDS), D, H, cell, rng=rng), len(PRONOUNS), rng=rng)
    model.reader.embed.params[0] *= 10  # words as loud as the state, so they compete with it
    if cell == "lstm":  # start by keeping the memory and letting little in
        b_f, _, b_i, _ = split_gates(model.reader.rnn.params[2], 4)
        b_f[...], b_i[...] = forget_bias, -forget_bias
    trainer = Trainer(model, Adam(0.02), rng)
    for rows in rng.choice(train, (steps, BATCH_SIZE)):
        trainer.step((xs[rows], ts[rows]), max_grad=1.0)
    return model, float(np.mean(model.predict(xs[test]).argmax(axis=1) == ts[test]))


def show_gates(model: Classifier, story: Array) -> "Figure":
    """Print the gates at "Jane", and draw them for each unit over the story's first words."""
    answer = PRONOUNS[model.predict(story[None]).argmax()]
    lstm: Any = model.reader.rnn
    gates = {name: lstm.gates[name][0, :SHOWN] for name in GATES}  # each (words, H)
    words = [STORY_WORDS[i] for i in story[:SHOWN]]
    print(f"\n{' '.join(words)} ... ({len(story)} words)  ->  {answer}")
    print(f'\nA gate is a vector, with one value for each of the {H} units. At "Jane":\n')
    rows = [(name, *(f"{value:.2f}" for value in gate[SWITCH])) for name, gate in gates.items()]
    print(format_table(rows, ["unit", *map(str, range(H))]))

    figure, axes = new_figure(1, len(GATES), size=(13, 3.8))
    for ax, (name, gate) in zip(axes, gates.items()):
        plot_heatmap(gate.T, None, words, f"The {name} gate", "word", "unit", ax, limits=(0, 1))
    return figure


def main(argv: list[str] | None = None) -> None:
    """Compare the two cells at each distance, then look inside the LSTM."""
    example = "python ch_rnn/show_lstm_gates.py --forget-bias 0"
    parser = script_parser(__doc__, example, reads=False)
    add = parser.add_argument
    add(
        "--distances",
        type=positive_int,
        nargs="+",
        default=[2, 5, 10, 20, 40, 80],
        metavar="N",
        help="words after the switch",
    )
    add("--steps", type=positive_int, default=150, metavar="N", help="training steps for a model")
    add(
        "--forget-bias",
        type=float,
        default=4.0,
        metavar="X",
        help="at the start; the input gate's is -X",
    )
    args = parser.parse_args(argv)
    distances = sorted(set(args.distances))
    if distances[-1] > MAX_DISTANCE:
        parser.error(f"a distance is at most {MAX_DISTANCE}")
    rng, run = np.random.default_rng(args.seed), Run(args, "show_lstm_gates")

    accuracies: dict[str, list[float]] = {"RNN": [], "LSTM": []}
    for distance in distances:
        for name, scores in accuracies.items():
            model, score = train_and_test(name.lower(), distance, args.steps, args.forget_bias, rng)
            scores.append(score)
    print("Accuracy on unseen synthetic stories; guessing gives 0.5.\n")
    print(format_table(zip(distances, *accuracies.values()), ["distance", *accuracies]))
    print(f"\nThe LSTM starts with a forget bias of {args.forget_bias:g}. Its memory lasts only if")
    print("that gate starts open: compare --forget-bias 4 with --forget-bias 0.")
    curves = {name: (distances, scores) for name, scores in accuracies.items()}
    title = '"he" or "she", long after the name'
    run.save_figure(plot_curves(curves, title, "words after the name", "accuracy"), "accuracy")

    xs, ts = stories(distances[-1], 100, rng)
    run.save_figure(show_gates(model, xs[ts.argmax()]), "gates")  # the last LSTM, on a Jane story
    run.finish(distances=distances, accuracies=accuracies)


if __name__ == "__main__":
    run_script(main)
