"""Translate with a model from train_attention.py: one line out for each line in."""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_attention.attention_seq2seq import AttentionSeq2seq
from ch_attention.bahdanau import BahdanauSeq2seq
from common.scripts.cli import run_script
from common.translation.commands import translate_command


def main(argv: list[str] | None = None) -> None:
    """Run the command."""
    translate_command(__doc__, "ch_attention/translate.py", argv, BahdanauSeq2seq, AttentionSeq2seq)


if __name__ == "__main__":
    run_script(main)
