"""Translate with a model from train_transformer.py: one line out for each line in."""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.transformer import Transformer
from common.scripts.cli import run_script
from common.translation.commands import translate_command


def main(argv: list[str] | None = None) -> None:
    """Run the command."""
    translate_command(__doc__, "ch_transformer/translate.py", argv, Transformer)


if __name__ == "__main__":
    run_script(main)
