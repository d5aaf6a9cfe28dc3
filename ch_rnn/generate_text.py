"""Write text with a model from train_language_model.py, one sampled token at a time."""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.text_model import TextModel
from common.language.commands import write_command
from common.scripts.cli import run_script


def main(argv: list[str] | None = None) -> None:
    """Print a continuation of each prompt."""
    example = 'python ch_rnn/generate_text.py runs/my-run "the meaning of life is" --top-k 20'
    write_command(TextModel, __doc__, example, argv)


if __name__ == "__main__":
    run_script(main)
