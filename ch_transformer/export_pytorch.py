"""Write a trained Transformer for PyTorch: weights.npz, and config.json with the vocabularies.

docs/pytorch.md has the short program that loads them.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.pytorch_layout import pytorch_arguments, pytorch_weights
from ch_transformer.transformer import Transformer
from common.checkpoint import to_json
from common.output.storage import atomic_write
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.translation.translator import Translator


def main(argv: list[str] | None = None) -> None:
    """Load, rename, write."""
    example = "python ch_transformer/export_pytorch.py runs/my-run --out exported"
    parser = script_parser(__doc__, example, reads=False)
    parser.add_argument("model", help="a model.npz, or the run folder that holds it")
    args = parser.parse_args(argv)
    translator = Translator.load(args.model, Transformer)

    config = {"transformer": pytorch_arguments(translator.model), "growth": translator.growth}
    for side, codec in ("source", translator.source), ("target", translator.target):
        config[side] = {"words": codec.vocabulary.words, "merges": codec.merges, **codec.options}
    weights: dict[str, Any] = pytorch_weights(translator.model)

    run = Run(args, "pytorch", protected=["config.json"])
    with atomic_write(run.path("weights.npz")) as file:
        np.savez(file, **weights)
    with atomic_write(run.path("config.json")) as file:
        file.write(to_json(config, indent=1).encode())
    print("Saved:", *run.paths, sep="\n  ")


if __name__ == "__main__":
    run_script(main)
