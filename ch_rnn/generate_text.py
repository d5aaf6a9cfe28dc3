"""Write text with a model from train_language_model.py, one sampled token at a time."""

import sys
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.text_model import TextModel
from common.scripts.cli import positive_int, run_script, script_parser


def main(argv: list[str] | None = None) -> None:
    """Print a continuation of each prompt."""
    example = 'python ch_rnn/generate_text.py runs/my-run "the meaning of life is" --top-k 20'
    parser = script_parser(__doc__, example, saves=False, reads=False)
    add = parser.add_argument
    add("model", help="a model.npz, or the run folder that holds it")
    add("prompts", nargs="*", default=[], help="texts to go on from (default: a new line)")
    add("--length", type=positive_int, default=100, metavar="N", help="tokens to add")
    add("--temperature", type=float, default=1.0, metavar="X", help="lower is safer and duller")
    add("--top-k", type=positive_int, metavar="K", help="draw among the K likeliest; 1 is greedy")
    args = parser.parse_intermixed_args(argv)

    writer, rng = TextModel.load(args.model), np.random.default_rng(args.seed)
    settings = args.length, args.temperature, args.top_k, rng
    print(*(writer.write(prompt, *settings) for prompt in args.prompts or [""]), sep="\n\n")


if __name__ == "__main__":
    run_script(main)
