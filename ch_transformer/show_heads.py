"""What does "it" mean? Train a small encoder on a task that needs the link, and read its heads.

The animal didn't cross the street because it was too tired
The animal didn't cross the street because it was too wide
"""

import sys
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.support.pronoun_resolver import (
    PRONOUN_AT,
    PronounResolver,
    sentence,
    synthetic_examples,
)
from common.core.arrays import as_rng
from common.optimizer import Adam
from common.output.plotting import new_figure, plot_heatmap
from common.schedules import linear_decay
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.splits import format_accuracy
from common.trainer import Trainer
from common.vocabulary import Vocabulary

HEADS = 4
SHOWN = {adjective: sentence("animal", "street", adjective) for adjective in ("tired", "wide")}


def main(argv: list[str] | None = None) -> None:
    """Train, test on unseen sentences, and draw the attention of "it" in each head."""
    example = "python ch_transformer/show_heads.py --seed 1"
    args = script_parser(__doc__, example, reads=False).parse_args(argv)
    with Run(args, __file__) as run:
        rng = as_rng(args.seed)
        sentences, nouns = zip(*synthetic_examples())
        vocabulary = Vocabulary.build(sentences)
        xs, ts = np.array([vocabulary.encode(s) for s in sentences]), vocabulary.encode(nouns)
        unseen = (rng.random(len(xs)) < 0.1) | np.array([s in SHOWN.values() for s in sentences])

        model = PronounResolver(len(vocabulary), 32, HEADS, rng)
        trainer = Trainer(model, Adam(0.01, beta2=0.98, weight_decay=0.1), rng, verbose=False)
        trainer.fit(xs[~unseen], ts[~unseen], max_epoch=4, schedule=linear_decay(warmup=30))
        right = model.predict(xs[unseen]).argmax(axis=1) == ts[unseen]
        print(f'Trained on {(~unseen).sum():,} synthetic sentences to name the noun behind "it".')
        print(f"Accuracy on others: {format_accuracy(right.sum(), len(right))}. Among them:\n")

        scores = model.predict(np.array([vocabulary.encode(words) for words in SHOWN.values()]))
        answers = vocabulary.decode(scores.argmax(axis=1))
        for words, answer in zip(SHOWN.values(), answers):
            print(f"  {' '.join(words)}  ->  {answer}")

        # Only the output at "it" is trained, so only its row of each head's map means anything.
        attention = model.encoder.blocks[0].self_attention.f
        from_it = attention.attention_weight[:, :, PRONOUN_AT]  # (sentences, heads, words)
        figure, axes = new_figure(len(SHOWN), 1, size=(9.6, 5.4))
        for words, answer, A, ax in zip(SHOWN.values(), answers, from_it, axes):
            title = f'… too {words[-1]}: where "it" looks. The model answers "{answer}"'
            plot_heatmap(A, range(HEADS), words, title, "key", "head", ax, (0, 1), annotate=True)
            ax.set_xticks(range(len(words)), words, rotation=0, ha="center")
        run.save_figure(figure, "heads")

        nouns_at = [SHOWN["tired"].index(noun) for noun in ("animal", "street")]
        tired, wide = from_it[:, :, nouns_at]  # each (heads, nouns)
        head, noun = np.unravel_index(abs(tired - wide).argmax(), tired.shape)
        weights = float(tired[head, noun]), float(wide[head, noun])
        print(f'\nIn head {head}, "it" gives "{SHOWN["tired"][nouns_at[noun]]}" the weight')
        print(f'{weights[0]:.2f} if the last word is "tired", and {weights[1]:.2f} if "wide".')
        print('The query of "it" is the same in both sentences, and so is the key of that noun.')
        print("The weights differ because the last word competes with it in one softmax.")
        run.finish(trainer.history, test_accuracy=right.mean(), answers=answers, weights=weights)


if __name__ == "__main__":
    run_script(main)
