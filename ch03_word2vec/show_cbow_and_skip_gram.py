"""Follow one window of text through CBOW and through skip-gram, step by step, with the shapes.

Both have the same two matrices. They differ in which side of the window is the input.
"""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np

from ch03_word2vec.simple_cbow import SimpleCBOW
from ch03_word2vec.simple_skip_gram import SimpleSkipGram
from ch03_word2vec.support.lesson import TEXT, spell
from common.core.arrays import Array
from common.functions import softmax
from common.optimizer import Adam
from common.output.plotting import new_figure
from common.output.printing import format_table
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer
from common.util import convert_one_hot, create_contexts_target, preprocess

H = 3

Steps = dict[str, Array]


def cbow_steps(model: SimpleCBOW, contexts: Array, target: Array) -> Steps:
    """From the neighbours to the word. contexts: (C, V) one-hot, target: (V,) one-hot"""
    W_in, W_out = model.params[0], model.params[-1]
    rows = contexts @ W_in
    h = rows.mean(axis=0)
    scores = h @ W_out
    P = softmax(scores)
    return {
        "input: contexts": contexts,
        "rows = contexts W_in": rows,
        "h = mean of the rows": h,
        "scores = h W_out": scores,
        "P = softmax(scores)": P,
        "answer: target": target,
        "loss = -log P[target]": -np.log(target @ P),
    }


def skip_gram_steps(model: SimpleSkipGram, contexts: Array, target: Array) -> Steps:
    """From the word to its neighbours."""
    W_in, W_out = model.params
    h = target @ W_in
    scores = h @ W_out
    P = softmax(scores)
    losses = -np.log(contexts @ P)
    return {
        "input: target": target,
        "h = target W_in": h,
        "scores = h W_out": scores,
        "P = softmax(scores)": P,
        "answers: contexts": contexts,
        "losses = -log P[contexts]": losses,
        "loss = their sum": losses.sum(),
    }


def print_steps(steps: Steps) -> None:
    """A line for each row of each step."""
    lines = []
    for name, values in steps.items():
        for i, row in enumerate(np.atleast_2d(values).tolist()):
            numbers = " ".join(f"{x:6.2f}" if isinstance(x, float) else f"{x:6}" for x in row)
            lines.append(f"  {'' if i else name:27}{'' if i else str(values.shape):8}{numbers}")
    print(*lines, sep="\n")


def main(argv: list[str] | None = None) -> None:
    """Train both models on seven words, and send the first window through each."""
    example = "python ch03_word2vec/show_cbow_and_skip_gram.py --seed 1"
    args = script_parser(__doc__, example, reads=False).parse_args(argv)
    corpus, word_to_id, _ = preprocess(TEXT)
    words, V = list(word_to_id), len(word_to_id)
    contexts, target = create_contexts_target(corpus)
    x, t = convert_one_hot(contexts, V), convert_one_hot(target, V)

    with Run(args, __file__) as run:
        cbow, skip_gram = SimpleCBOW(V, H, rng=args.seed), SimpleSkipGram(V, H, rng=args.seed)
        for model in (cbow, skip_gram):
            Trainer(model, Adam(0.05), args.seed, verbose=False).fit(x, t, max_epoch=200)
        gap, middle = spell(words, contexts[0]), words[target[0]]
        print(f'Both models are trained on "{TEXT}"')
        print(f"V = {V} words, in the order: {' '.join(words)}")
        print(f"W_in is {(V, H)} and W_out {(H, V)}. A window has C = 2 neighbours.")
        walks = {
            f"CBOW: {gap}": cbow_steps(cbow, x[0], t[0]),
            f"Skip-gram: _ {middle} _": skip_gram_steps(skip_gram, x[0], t[0]),
        }
        figure, axes = new_figure(1, 2, size=(9, 3.6))
        likely = {}
        for (title, steps), ax in zip(walks.items(), axes):
            print(f"\n{title}")
            print_steps(steps)
            P = steps["P = softmax(scores)"]
            ax.bar(words, P)
            ax.set(title=title, xlabel="word", ylabel="probability", ylim=(0, 1.05))
            likely[title] = [word for word, p in zip(words, P) if p > 0.1]

        few, many = (len(found) for found in likely.values())
        table = [(title, ", ".join(found)) for title, found in likely.items()]
        print("\n" + format_table(table, ["model", "words with P above 0.1"]))
        print(f"\nCBOW has one answer for each window, and expects {few} word(s) here.")
        print(f'Skip-gram expects {many}: one distribution serves every neighbour of "{middle}".')
        run.save_figure(figure, "predictions")
        run.finish(likely=likely)


if __name__ == "__main__":
    run_script(main)
