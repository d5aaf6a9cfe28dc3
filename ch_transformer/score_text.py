"""Score text with a GPT of your own, or with the real GPT-2.

Each sentence gets one line: its log probability, a tab, and its perplexity.
"""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.gpt_writer import GPTWriter
from common.language.commands import score_command
from common.scripts.cli import run_script


def main(argv: list[str] | None = None) -> None:
    """Print the scores of each sentence, or the perplexity of a file."""
    example = 'python ch_transformer/score_text.py gpt2 "The dogs run." "The dogs runs."'
    score_command(GPTWriter, __doc__, example, argv)


if __name__ == "__main__":
    run_script(main)
