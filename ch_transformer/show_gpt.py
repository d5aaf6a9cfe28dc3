"""Look inside a GPT as it reads a sentence: its tokens, its guesses, its heads and its samples.

Name gpt2 or distilgpt2 for the real thing. With no arguments, a tiny GPT first learns a
synthetic grammar.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.gpt_writer import GPTWriter
from ch_transformer.support.byte_codec import ByteCodec
from ch_transformer.train_gpt import learn_gpt
from common.core.arrays import Array
from common.functions import softmax
from common.language.grammar import agreement_text
from common.output.plotting import plot_heatmap
from common.output.printing import format_table
from common.scripts.cli import positive_int, run_script, script_parser, whole_number
from common.scripts.runs import Run

MOST_TOKENS = 100
SENTENCE = "The animal didn't cross the street because it"
LESSON_SENTENCE = "the dogs near the tree"
SCRIPTS = ["I like rice", "나는 밥을 좋아해", "🍚😋"]
SAMPLERS: dict[str, dict[str, Any]] = {
    "greedy": {"top_k": 1},
    "temperature 0.5": {"temperature": 0.5},
    "temperature 1": {},
    "temperature 1, top-p 0.8": {"top_p": 0.8},
    "temperature 2": {"temperature": 2},
    "temperature 2, top-k 5": {"temperature": 2, "top_k": 5},
}


def label(writer: GPTWriter, token_id: int) -> str:
    """A token as people can read it, with ▁ for a space, and a part of a character as bytes."""
    text = writer.codec.vocabulary.words[token_id]
    if isinstance(writer.codec, ByteCodec):
        text = writer.codec.bytes_of(token_id).decode("utf-8", "backslashreplace")
    return text.replace(" ", "▁") if text.isprintable() else repr(text)[1:-1]


def show_bytes(writer: GPTWriter) -> None:
    """Print what three kinds of writing cost in byte-level tokens."""
    rows = []
    for text in SCRIPTS:
        ids = writer.codec.encode(text)
        rows.append((text, len(text), len(ids), " ".join(label(writer, i) for i in ids)))
    print("Any text is bytes, so no token is unknown. But the merges were learnt on English:")
    print(format_table(rows, ["text", "characters", "tokens", "which"]), end="\n\n")


def show_guesses(writer: GPTWriter, ids: list[int], top: int) -> None:
    """Print the likeliest next tokens at every position, all from one forward pass."""
    probabilities = softmax(writer.model.predict(np.array([ids]))[0])  # (T, V)
    rows = []
    for position, (token_id, p) in enumerate(zip(ids, probabilities)):
        guesses = (f"{label(writer, i)} {p[i]:.2f}" for i in np.argsort(-p)[:top])
        rows.append((position, token_id, label(writer, token_id), *guesses))
    print(f"One pass over {len(ids)} tokens makes {len(ids)} predictions:")
    print(format_table(rows, ["position", "id", "token", "likeliest next"]))


def show_heads(run: Run, weights: Array, tokens: list[str]) -> None:
    """Draw where one token looks in each head of a block, and one head in full.

    weights: (blocks, heads, T, T)
    """
    args = run.args
    for name, count in zip(("block", "head", "position"), weights.shape):
        if (vars(args)[name] or 0) >= count:
            raise ValueError(f"--{name} counts from 0, and must be below {count}")
    t = len(tokens) - 1 if args.position is None else args.position
    # Many heads rest on the first token, or read the last two. Find one that looks elsewhere.
    reach = weights[:, :, t, 1 : max(t - 1, 1)].max(axis=-1, initial=0)  # (blocks, heads)
    if args.head is not None:
        reach = np.where(np.arange(reach.shape[1]) == args.head, reach, -1)
    block = reach.max(axis=1).argmax() if args.block is None else args.block
    head = reach[block].argmax()

    row = weights[block, head, t]
    print(
        f"\nIn block {block}, head {head}, {tokens[t]} looks most at {tokens[row.argmax()]} "
        f"({row.max():.2f}).\nThe most that any token gives to a later one is "
        f"{np.triu(weights, 1).max():g}: that is the causal mask."
    )
    title, limits = f"Where {tokens[t]} looks in block {block}", (0, 1)
    heads = [str(number) for number in range(weights.shape[1])]
    figure = plot_heatmap(weights[block, :, t], heads, tokens, title, "key", "head", limits=limits)
    run.save_figure(figure, "heads")
    title = f"Block {block}, head {head}"
    allowed = np.where(np.tri(len(tokens)), weights[block, head], np.nan)
    figure = plot_heatmap(allowed, tokens, tokens, title, "key", "query", limits=limits)
    figure.axes[0].set_facecolor("0.8")  # it shows where the mask hides a token
    run.save_figure(figure, "attention")


def show_samples(writer: GPTWriter, sentence: str, seed: int) -> None:
    """Print how the sentence goes on under each way of choosing a token."""
    rows = []
    for name, options in SAMPLERS.items():
        text = writer.write(sentence, 12, rng=seed, **options)
        rows.append((name, repr(text.removeprefix(sentence))))
    print("\nA high temperature flattens the odds. Top-k and top-p cut off the unlikely tokens:")
    print(format_table(rows, ["choice", "continuation"]))


def parse_args(argv: list[str] | None) -> argparse.Namespace:
    """Read the flags."""
    example = 'python ch_transformer/show_gpt.py gpt2 "The keys to the cabinet"'
    parser = script_parser(__doc__, example, reads=False)
    add = parser.add_argument
    add("model", nargs="?", help=GPTWriter.opens)
    add("sentence", nargs="?", help=f"of at most {MOST_TOKENS} tokens")
    add("--top", type=positive_int, default=5, metavar="K", help="guesses at each position")
    add("--position", type=whole_number, help="of the token that looks (default: the last)")
    add("--block", type=whole_number, help="to draw (default: one that looks far back)")
    add("--head", type=whole_number, help="to draw in full (default: one that looks far back)")
    return parser.parse_intermixed_args(argv)


def main(argv: list[str] | None = None) -> None:
    """Read one sentence, and show each stage."""
    args = parse_args(argv)
    with Run(args, __file__) as run:
        if args.model:
            writer = GPTWriter.load(args.model)
        else:
            print("A tiny GPT learns synthetic sentences. For the real one, name gpt2.\n")
            text = agreement_text(args.seed)["train"]
            writer = learn_gpt(text, recipe="lesson", rng=args.seed, verbose=False)
        sentence = args.sentence or (SENTENCE if args.model else LESSON_SENTENCE)
        ids = writer.codec.prompt_ids(sentence)
        if len(ids) > (most := min(MOST_TOKENS, writer.model.context_size)):
            raise ValueError(f"the sentence has {len(ids):,} tokens, and the limit is {most}")

        if isinstance(writer.codec, ByteCodec):
            show_bytes(writer)
        show_guesses(writer, ids, args.top)
        layers = (block.attention for block in writer.model.blocks)
        weights = np.array([layer.attention_weight[0] for layer in layers])
        tokens = [label(writer, i) for i in ids]
        show_heads(run, weights, tokens)
        show_samples(writer, sentence, args.seed)
        run.finish(tokens=tokens)


if __name__ == "__main__":
    run_script(main)
