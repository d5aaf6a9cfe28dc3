"""Label smoothing limits confidence: "thank you" has two right translations, "so sorry" one."""

import sys
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.transformer import Transformer
from common.functions import loss_floor, one_hot, smooth, softmax
from common.optimizer import Adam
from common.output.plotting import new_figure, plot_curves
from common.output.printing import format_table
from common.schedules import linear_decay
from common.scripts.cli import finite_number, run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer
from common.vocabulary import START, Vocabulary

PAIRS = [
    ("thank you", "고마워"),
    ("thank you", "감사합니다"),
    ("so sorry", "미안해"),
    ("good night", "잘자"),
]
STEPS = 150


def main(argv: list[str] | None = None) -> None:
    """Train the same small Transformer without and with smoothing."""
    example = "python ch_transformer/show_label_smoothing.py --smoothing 0.3"
    parser = script_parser(__doc__, example, reads=False)
    parser.add_argument("--smoothing", type=finite_number, default=0.1, help="the share to spread")
    args = parser.parse_args(argv)
    if not 0 < args.smoothing < 1:
        raise ValueError(f"--smoothing must be above 0 and below 1, got {args.smoothing}")
    with Run(args, __file__) as run:
        english = Vocabulary.build(source.split() for source, _ in PAIRS)
        korean = Vocabulary.build([[target] for _, target in PAIRS], specials=[START])
        xs = np.array([english.encode(source.split()) for source, _ in PAIRS])
        ts = np.array([korean.encode([START, target]) for _, target in PAIRS])

        curves, floors, shares, confidence = {}, [], [], []
        for smoothing in 0.0, args.smoothing:
            options = {"target_vocab_size": len(korean), "smoothing": smoothing, "rng": args.seed}
            model = Transformer(len(english), 16, 2, 32, 1, 1, dropout=0.0, **options)
            trainer = Trainer(model, Adam(0.01, beta2=0.98), args.seed, verbose=False)
            trainer.fit(xs, ts, STEPS, len(xs), schedule=linear_decay(warmup=20))

            y = softmax(model.predict(xs, ts[:, :1]))[:, 0]
            t = smooth(one_hot(ts[:, 1], y.shape[1], y.dtype), smoothing)
            rows = [(f"target for {' -> '.join(PAIRS[i])}", *t[i].tolist()) for i in (0, 1, 2)]
            rows += [(f"model for {PAIRS[i][0]}", *y[i].tolist()) for i in (0, 2)]
            floors.append(loss_floor([source for source, _ in PAIRS], t))
            print(f"Smoothing {smoothing}\n{format_table(rows, ['', *korean.words])}")
            print(f"Loss {trainer.loss_list[-1]:.4f}; no model can go below {floors[-1]:.4f}.\n")
            curves[f"smoothing {smoothing}"] = trainer.curve()
            shares.append(" and ".join(f"{p:.2f}" for p in y[0, ts[:2, 1]]))
            confidence.append(float(y[2].max()))

        print(f"The two translations of 'thank you' get {shares[0]} without smoothing,")
        print(f"and {shares[1]} with it: the data shares them out, not the smoothing.")
        print(f"Confidence in {PAIRS[2][1]} goes from {confidence[0]:.2f} to {confidence[1]:.2f}.")
        print("A smoothed target gives a synonym no more than it gives any wrong word.")

        figure, ax = new_figure(size=(7, 4))
        plot_curves(curves, "Smoothing raises the floor", "step", "loss", ax=ax)
        for line, floor in zip(list(ax.lines), floors):
            ax.axhline(floor, color=line.get_color(), linestyle=":")
            ax.text(0.8 * STEPS, floor + 0.03, f"floor {floor:.3f}", color=line.get_color())
        run.save_figure(figure, "smoothing")
        run.finish(floors=floors, confidence=confidence)


if __name__ == "__main__":
    run_script(main)
