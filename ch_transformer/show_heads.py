"""What does "it" mean? Train a small encoder on a task that needs the link, and read its heads.

The animal didn't cross the street because it was too tired
The animal didn't cross the street because it was too wide
"""

import sys
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.blocks import BlockDesign
from ch_transformer.pronoun_resolver import (
    PRONOUN_AT,
    PronounResolver,
    sentence,
    synthetic_examples,
)
from common.core.arrays import as_rng
from common.optimizer import Adam
from common.output.plotting import new_figure, plot_heatmap
from common.output.printing import format_table
from common.schedules import linear_decay
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer
from common.vocabulary import Vocabulary

HEADS = 4
SHOWN = {adjective: sentence("animal", "street", adjective) for adjective in ("tired", "wide")}


def main(argv: list[str] | None = None) -> None:
    """Train, test on unseen sentences, and draw one map for each head."""
    example = "python ch_transformer/show_heads.py --seed 1"
    args = script_parser(__doc__, example, reads=False).parse_args(argv)
    run, rng = Run(args, "heads"), as_rng(args.seed)

    sentences, nouns = zip(*synthetic_examples())
    vocabulary = Vocabulary.build(sentences)
    xs, ts = np.array([vocabulary.encode(words) for words in sentences]), vocabulary.encode(nouns)
    unseen = (rng.random(len(xs)) < 0.1) | np.array([s in SHOWN.values() for s in sentences])

    design = BlockDesign(32, HEADS, 8, dropout=0.1, inner_dropout=0.2, norm_first=True, rng=rng)
    model = PronounResolver(len(vocabulary), design)
    trainer = Trainer(model, Adam(0.01, beta2=0.98, weight_decay=0.1), rng, verbose=False)
    trainer.fit(xs[~unseen], ts[~unseen], max_epoch=4, schedule=linear_decay(warmup=30))
    model.eval()
    accuracy = float((model.predict(xs[unseen]) == ts[unseen]).mean())
    print(f'Trained on {(~unseen).sum():,} synthetic sentences to name the noun behind "it".')
    print(f"It is right on {accuracy:.1%} of {unseen.sum()} others, which include these two:\n")

    answers = model.predict(np.array([vocabulary.encode(words) for words in SHOWN.values()]))
    for words, answer in zip(SHOWN.values(), vocabulary.decode(answers)):
        print(f"  {' '.join(words)}  ->  {answer}")

    weights = model.encoder.blocks[0].self_attention.f.weights  # (sentences, heads, query, key)
    figure, axes = new_figure(len(SHOWN), HEADS, size=(14, 7))
    rows = [[f"head {h + 1}"] for h in range(HEADS)]
    for n, (adjective, words) in enumerate(SHOWN.items()):
        for h, row in enumerate(rows):
            from_it, title = weights[n, h, PRONOUN_AT], f"too {adjective}: {row[0]}"
            row.append(f"{words[from_it.argmax()]} {from_it.max():.2f}")
            ax = axes[n, h]
            plot_heatmap(weights[n, h], words, words, title, "key", "query", ax=ax, limits=(0, 1))
            ax.axhspan(PRONOUN_AT - 0.5, PRONOUN_AT + 0.5, fill=False, color="red")
    print('\nThe word that "it" attends to most, and its weight:')
    print(format_table(rows, ["", *(f"... too {adjective}" for adjective in SHOWN)]))
    print('\nThe query of "it" is the same in both sentences, but the keys compete in one softmax:')
    print("a head rests on its noun unless an adjective for the other noun outbids it.")
    print('Only the row of "it" is trained, so the other rows of the maps mean little.')
    run.save_figure(figure, "heads")
    run.finish(trainer.history, test_accuracy=accuracy)


if __name__ == "__main__":
    run_script(main)
