"""Score text with a model from train_language_model.py.

Each sentence gets one line: its log probability, a tab, and its perplexity.
"""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.text_model import TextModel
from common.language.commands import score_command
from common.scripts.cli import run_script


def main(argv: list[str] | None = None) -> None:
    """Print the scores of each sentence, or the perplexity of a file."""
    example = 'python ch_rnn/score_text.py runs/my-run "the dogs run" "the dogs runs"'
    score_command(TextModel, __doc__, example, argv)


if __name__ == "__main__":
    run_script(main)
