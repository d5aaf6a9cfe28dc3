"""Write a trained model for PyTorch, which the export itself does not need.

A translator becomes weights.npz and config.json for `nn.Transformer`. A GPT or a Llama becomes a
folder that `transformers` opens, with any adapters added in.
docs/using.md has the programs that load them.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.gpt_writer import GPTWriter
from ch_transformer.support.model_folders import FILES, write_folder
from ch_transformer.support.pytorch_layout import pytorch_arguments, pytorch_weights
from ch_transformer.transformer import Transformer
from common.checkpoint import read_model, to_json
from common.layers import LayerNorm, MultiHeadAttention, PositionalEncoding
from common.output.storage import atomic_write
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.translation.translator import Translator


def export_translator(translator: Translator, run: Run) -> None:
    """Write a `state_dict`, and the sizes and vocabularies that go with it."""
    stock = {"norm": LayerNorm, "attention": MultiHeadAttention, "positions": PositionalEncoding}
    for name, kind in stock.items():
        if (found := translator.design.get(name)) not in (None, kind):
            raise ValueError(
                f"this model has {name}={found.__name__}, and nn.Transformer's form has only "
                f"{kind.__name__}, so an export would give other scores"
            )
    config = {"transformer": pytorch_arguments(translator.model), "growth": translator.growth}
    for side, codec in ("source", translator.source), ("target", translator.target):
        config[side] = {"words": codec.vocabulary.words, "merges": codec.merges, **codec.options}
    weights: dict[str, Any] = pytorch_weights(translator.model)
    with atomic_write(run.path("weights.npz")) as file:
        np.savez(file, **weights)
    with atomic_write(run.path("config.json")) as file:
        file.write(to_json(config, indent=1).encode())


def main(argv: list[str] | None = None) -> None:
    """Load, rename, write."""
    example = "python ch_transformer/export_pytorch.py runs/my-run --out exported"
    parser = script_parser(__doc__, example, reads=False)
    parser.add_argument("model", help="a model.npz, or the run folder that holds it")
    args = parser.parse_args(argv)
    saved = read_model(args.model, ["Transformer", *GPTWriter.kinds], header_only=True)

    with Run(args, __file__, protected=["weights.npz", "codec.json", *FILES]) as run:
        if saved.card.kind in GPTWriter.kinds:
            writer = GPTWriter.load(args.model)
            if writer.lora and writer.origin:
                writer.origin.check_kept(run.folder)
            write_folder(writer.merged().model, writer.codec, run.path, writer.chat)
        else:
            export_translator(Translator.load(args.model, Transformer), run)
        run.finish()


if __name__ == "__main__":
    run_script(main)
