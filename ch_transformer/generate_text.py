"""Write text with a GPT of your own, or with the real GPT-2, one sampled token at a time."""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.gpt_writer import GPTWriter
from common.language.commands import write_command
from common.scripts.cli import run_script


def main(argv: list[str] | None = None) -> None:
    """Print a continuation of each prompt."""
    example = 'python ch_transformer/generate_text.py gpt2 "The meaning of life is" --top-p 0.9'
    write_command(GPTWriter, __doc__, example, argv)


if __name__ == "__main__":
    run_script(main)
