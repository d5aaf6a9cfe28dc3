"""Follow a sentence through one encoder block and one decoder block, up to the next word.

A tiny Transformer first learns six synthetic sentence pairs by heart, so that the numbers
mean something.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.blocks import AddNorm
from ch_transformer.support.worked_example import WORDS, show
from ch_transformer.transformer import Transformer
from common.core.arrays import Array
from common.functions import softmax
from common.layers import causal_mask
from common.optimizer import Adam
from common.output.plotting import new_figure, plot_heatmap
from common.schedules import linear_decay
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer
from common.vocabulary import END, START, Vocabulary

PAIRS = [
    ("I study at school", "나는 학교에서 공부해"),
    ("I study at home", "나는 집에서 공부해"),
    ("I work at school", "나는 학교에서 일해"),
    ("you work at home", "너는 집에서 일해"),
    ("you study at school", "너는 학교에서 공부해"),
    ("you work at school", "너는 학교에서 일해"),
]
MEANINGS = {
    START: "start",
    END: "end",
    "나는": "I",
    "너는": "you",
    "학교에서": "at school",
    "집에서": "at home",
    "공부해": "study",
    "일해": "work",
}
D, HEADS, D_FF, STEPS = 6, 2, 16, 300


def add_and_norm(part: AddNorm, x: Array, fx: Array, words: list[str]) -> Array:
    """LayerNorm(x + f(x)), printed in its two steps."""
    total = x + fx
    show("   Add: the residual sum x + f(x)", total, words=words)
    y = part.norm.forward(total)
    show("   Norm: each row to mean 0 and variance 1, then gamma and beta", y, words=words)
    return y


def feed_forward(number: int, part: AddNorm, x: Array, words: list[str]) -> Array:
    """The feed-forward network inside "Add & Norm"."""
    fx = part.f.forward(x)
    show(f"{number}. Feed-forward on each row alone, {D} -> {D_FF} -> {D}: f(x)", fx, words=words)
    return add_and_norm(part, x, fx, words)


def encode(model: Transformer, xs: Array) -> Array:
    """Source ids -> memory."""
    print("\n==== The encoder block ====")
    (block,) = model.encoder.blocks
    x = model.encoder.input.forward(xs)
    show("x = word vectors + positions: (N, S, D)", x)

    attention = block.self_attention.f
    fx = attention.forward(x)
    show("1. Self-attention: the weights of head 0", attention.attention_weight[:, 0], WORDS)
    show("   Its output f(x)", fx)
    x = add_and_norm(block.self_attention, x, fx, WORDS)
    x = feed_forward(2, block.feed_forward, x, WORDS)

    memory = model.encoder.norm.forward(x)
    show("The shape is kept, so more blocks could follow. A last LayerNorm gives memory", memory)
    return memory


def decode(model: Transformer, ts: Array, memory: Array, words: list[str]) -> Array:
    """The ids written so far, and memory -> one vector for each next word."""
    print("\n==== The decoder block ====")
    (block,), show_rows = model.decoder.blocks, partial(show, words=words)
    x = model.decoder.input.forward(ts)
    show_rows("x = vectors of the words so far + positions: (N, T, D)", x)

    attention = block.self_attention.f
    fx = attention.forward(x, mask=causal_mask(len(words)))
    show_rows("3. Masked self-attention: head 0", attention.attention_weight[:, 0], words)
    show_rows("   Its output f(x)", fx)
    x = add_and_norm(block.self_attention, x, fx, words)

    attention = block.source_attention.f
    fx = attention.forward(x, memory)
    title = "4. Attention with queries from x, keys and values from memory: head 0"
    show_rows(title, attention.attention_weight[:, 0], WORDS)
    show_rows("   Its output f(x)", fx)
    x = add_and_norm(block.source_attention, x, fx, words)
    return model.decoder.norm.forward(feed_forward(5, block.feed_forward, x, words))


def main(argv: list[str] | None = None) -> None:
    """Train, then run the model's parts one at a time."""
    example = "python ch_transformer/show_blocks.py --seed 1"
    args = script_parser(__doc__, example, reads=False).parse_args(argv)
    with Run(args, __file__) as run:
        english = Vocabulary.build(source.split() for source, _ in PAIRS)
        korean = Vocabulary.build((target.split() for _, target in PAIRS), specials=[START, END])
        xs = np.array([english.encode(source.split()) for source, _ in PAIRS])
        ts = np.array([korean.encode([START, *target.split(), END]) for _, target in PAIRS])

        options = {"target_vocab_size": len(korean), "smoothing": 0.0, "rng": args.seed}
        model = Transformer(len(english), D, HEADS, D_FF, 1, 1, dropout=0.0, **options)
        trainer = Trainer(model, Adam(0.01, beta2=0.98), args.seed, verbose=False)
        trainer.fit(xs, ts, STEPS, len(xs), max_grad=1.0, schedule=linear_decay(warmup=30))
        print(f"{model} has learnt {len(PAIRS)} synthetic pairs, such as", *PAIRS[0], sep="\n  ")

        xs, ts = xs[:1], ts[:1, :-1]
        words = korean.decode(ts[0])
        h = decode(model, ts, encode(model, xs), words)

        print("\n==== The output layer ====")
        show("h: the decoder's output, after its last LayerNorm", h, words=words)
        scores = model.output.scores(h)
        show("6. scores = h W + b: (N, T, V)", scores, korean.words, words)
        y = softmax(scores)
        show("7. Softmax: the probabilities of the word after each", y, korean.words, words)

        difference = abs(model.predict(xs, ts) - scores).max()
        written, least = korean.decode(y[0].argmax(axis=1)), y[0].max(axis=1).min()
        print(f"\nTransformer.predict gives the same scores, to within {difference:.0e}.")
        print("The likeliest next words:", *written, f"(lowest probability {least:.3f})")
        title, axes = (
            f'The probability of the next word, in translating "{PAIRS[0][0]}"',
            ("next word", "last word so far"),
        )
        rows, columns = ([f"{w}\n({MEANINGS[w]})" for w in ws] for ws in (words, korean.words))
        figure, ax = new_figure(size=(9.6, 4.2))
        plot_heatmap(y[0], rows, columns, title, *axes, ax, limits=(0, 1), annotate=True)
        ax.set_xticks(range(len(columns)), columns, rotation=0, ha="center")
        run.save_figure(figure, "next-word")
        run.finish(difference=difference, next_words=written)


if __name__ == "__main__":
    run_script(main)
