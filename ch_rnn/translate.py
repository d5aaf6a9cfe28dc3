"""Translate with a model from train_seq2seq.py: one line out for each line in."""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.peeky_seq2seq import PeekySeq2seq
from ch_rnn.seq2seq import Seq2seq
from common.scripts.cli import run_script
from common.translation.commands import translate_command


def main(argv: list[str] | None = None) -> None:
    """Run the command."""
    translate_command(__doc__, "ch_rnn/translate.py", argv, Seq2seq, PeekySeq2seq)


if __name__ == "__main__":
    run_script(main)
