"""Why the LSTM has gates: choosing "he" or "she" long after the name.

A synthetic story starts with John and may switch to Jane. A plain RNN and an LSTM read it and
choose the pronoun from their last state. A new pair is trained for each distance between the
switch and the end, and tested on stories that it has not seen. Either model may start again
from new weights, up to three times, if its training loss does not fall.
"""

import sys
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.classifier import Classifier
from ch_rnn.reader import Reader
from ch_rnn.support.sentences import PRONOUNS, STORY_WORDS, SWITCH, stories
from common.core.arrays import Array
from common.functions import sigmoid
from common.layers.cell import split_gates
from common.optimizer import Adam
from common.output.plotting import new_figure, plot_curves
from common.output.printing import format_table
from common.scripts.cli import finite_number, positive_int, run_script, script_parser
from common.scripts.runs import Run
from common.splits import split_by_key
from common.trainer import Trainer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

D, H, BATCH_SIZE = 8, 12, 32
GATES = ("forget", "input", "output")
STARTS = 4
SHOWN = 9  # words whose gates are shown
LEARNT = 0.95  # the accuracy from which a model counts as having learnt the task
MAX_DISTANCE = 2000


def new_model(cell: str, forget_bias: float, rng: np.random.Generator) -> Classifier:
    """An untrained model that chooses the pronoun from its last state."""
    model = Classifier(Reader(len(STORY_WORDS), D, H, cell, rng=rng), len(PRONOUNS), rng=rng)
    model.reader.embed.params[0] *= 10  # words as loud as the state, so they compete with it
    if cell == "lstm":  # start by keeping the memory and letting little in
        _, _, b = model.reader.rnn.params
        b_f, _, b_i, _ = split_gates(b, 4)
        b_f[...], b_i[...] = forget_bias, -forget_bias
    return model


def learns(model: Classifier, xs: Array, ts: Array, steps: int, rng: np.random.Generator) -> bool:
    """Train until the loss is near 0. Returns whether that happened within `steps`."""
    trainer, losses = Trainer(model, Adam(0.02), rng), []
    for rows in rng.integers(len(xs), size=(steps, BATCH_SIZE)):
        losses.append(trainer.step((xs[rows], ts[rows]), max_grad=1.0))
        if max(losses[-10:]) < 0.02:
            return True
    return False


def train_and_test(
    cell: str, distance: int, steps: int, forget_bias: float, rng: np.random.Generator
) -> tuple[Classifier, float]:
    """A model trained on stories of this distance, and its accuracy on other such stories."""
    xs, ts = stories(distance, 2000, rng)
    train, test = split_by_key(map(bytes, xs), (0.75, 0.25), rng)
    for _ in range(STARTS):  # an unlucky draw of the first weights should not decide the lesson
        model = new_model(cell, forget_bias, rng)
        if learns(model, xs[train], ts[train], steps, rng):
            break
    return model, float(np.mean(model.predict(xs[test]).argmax(axis=1) == ts[test]))


def memory_over_time(model: Classifier, story: Array) -> Array:
    """The LSTM's memory c after each word of a story, (T, H), worked out from its gates."""
    model.predict(story[None])
    gates = model.reader.rnn.gates
    c, cs = np.zeros(H), []
    for f, g, i in zip(gates["forget"][0], gates["candidate"][0], gates["input"][0]):
        c = f * c + g * i
        cs.append(c)
    return np.array(cs)


def show_gates(model: Classifier, story: Array) -> "Figure":
    """Print the gates at "Jane", and draw the unit whose input gate singles that word out."""
    without_jane = story.copy()
    without_jane[SWITCH] = story[SWITCH + 1]
    c_without = memory_over_time(model, without_jane)
    c_with = memory_over_time(model, story)

    answer = PRONOUNS[model.predict(story[None]).argmax()]
    gates = {name: model.reader.rnn.gates[name][0, :SHOWN] for name in GATES}  # each (words, H)
    words = [STORY_WORDS[i] for i in story[:SHOWN]]
    print(f"\n{' '.join(words)} ... ({len(story)} words)  ->  {answer}")
    print(f'\nA gate is a vector, with one value for each of the {H} units. At "Jane":\n')
    rows = [(name, *(f"{value:.2f}" for value in gate[SWITCH])) for name, gate in gates.items()]
    print(format_table(rows, ["unit", *map(str, range(H))]))

    at_other_words = np.delete(gates["input"], SWITCH, axis=0).max(axis=0)
    unit = (gates["input"][SWITCH] - at_other_words).argmax()
    figure, (left, right) = new_figure(1, 2, size=(9.6, 4.2))
    figure.suptitle(f'How unit {unit} of the LSTM remembers "Jane"')
    places = range(len(words))
    curves = {f"{name} gate": (places, gates[name][:, unit]) for name in ("forget", "input")}
    plot_curves(curves, "Its gates, word by word", "word", "0 is shut, and 1 is open", ax=left)
    left.set_xticks(places, words, rotation=45, ha="right", rotation_mode="anchor")
    counts = np.arange(1, len(story) + 1)
    memories = {
        "with Jane": (counts, np.tanh(c_with[:, unit])),
        "without": (counts, np.tanh(c_without[:, unit])),
    }
    plot_curves(memories, "Its memory, to the end of the story", "words read", "tanh(c)", ax=right)
    return figure


def conclusion(distances: list[int], accuracies: dict[str, list[float]], forget_bias: float) -> str:
    """How far each cell remembered."""
    lines = []
    for name, scores in accuracies.items():
        learnt = [distance for distance, score in zip(distances, scores) if score >= LEARNT]
        reach = f"remembers the name over {learnt[-1]} words" if learnt else "never learns the task"
        lines.append(f"The {name} {reach}.")
    if accuracies["LSTM"][-1] < LEARNT:
        lines.append("For longer distances, raise --forget-bias or --steps.")
    lines.append(
        f"The LSTM's forget gate starts at sigmoid({forget_bias:g}) = {sigmoid(forget_bias):.3f}: "
        "the share of its memory that a step keeps."
    )
    return "\n".join(lines)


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
    add("--steps", type=positive_int, default=80, metavar="N", help="most steps after a start")
    add(
        "--forget-bias",
        type=finite_number,
        default=5.0,
        metavar="X",
        help="at the start; the input gate's is -X",
    )
    args = parser.parse_args(argv)
    distances = sorted(set(args.distances))
    if distances[-1] > MAX_DISTANCE:
        parser.error(f"a distance is at most {MAX_DISTANCE}")

    with Run(args, __file__) as run:
        print("Accuracy on unseen synthetic stories; guessing gives 0.5.\n", flush=True)
        accuracies: dict[str, list[float]] = {"RNN": [], "LSTM": []}
        farthest = None  # the LSTM that learnt the longest distance
        for distance, name in product(distances, accuracies):
            rng = np.random.default_rng([args.seed, distance])
            model, score = train_and_test(name.lower(), distance, args.steps, args.forget_bias, rng)
            accuracies[name].append(score)
            if name == "LSTM" and score >= LEARNT:
                farthest = model, distance
        print(format_table(zip(distances, *accuracies.values()), ["distance", *accuracies]))
        print("\n" + conclusion(distances, accuracies, args.forget_bias))
        curves = {name: (distances, scores) for name, scores in accuracies.items()}
        title = '"he" or "she", long after the name'
        run.save_figure(plot_curves(curves, title, "words after the name", "accuracy"), "accuracy")

        if farthest:  # the gates of a model that has not learnt would explain nothing
            model, distance = farthest
            xs, ts = stories(distance, 100, rng)
            run.save_figure(show_gates(model, xs[ts.argmax()]), "gates")  # a story with Jane
        run.finish(distances=distances, accuracies=accuracies)


if __name__ == "__main__":
    run_script(main)
