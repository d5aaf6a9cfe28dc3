"""The peer of translate.py --beam 1: python -m benchmarks.torch_translate MODEL < sentences"""

import sys
from typing import Any

import numpy as np

from benchmarks.torch_attention import TorchBahdanau, TorchSeq2seq
from benchmarks.torch_transformer import TorchTransformer
from ch_attention.bahdanau import BahdanauSeq2seq
from ch_transformer.transformer import Transformer
from common.core.arrays import pad
from common.translation.codec import PAD_ID, START_ID
from common.translation.translator import BATCH_ROWS, SPARE_STEPS, Translator


def twin(model: Any) -> Any:
    """One of our translators as a PyTorch module with `loss` and, for these two, `greedy`."""
    twins = {Transformer: TorchTransformer, BahdanauSeq2seq: TorchBahdanau}
    return twins.get(type(model), TorchSeq2seq)(model)


def main() -> None:
    """Translate standard input. The benchmark's outputs all run to the length limit."""
    translator = Translator.load(sys.argv[1], Transformer, BahdanauSeq2seq)
    model, target = twin(translator.model).eval(), translator.target
    xs, lengths = pad([translator.source.encode(line) for line in sys.stdin], PAD_ID)
    steps = int(translator.growth * xs.shape[1]) + SPARE_STEPS
    for rows in np.array_split(np.arange(len(xs)), -(-len(xs) // BATCH_ROWS)):
        for ids in model.greedy(xs[rows], lengths[rows], START_ID, steps).numpy():
            print(target.text(target.vocabulary.decode(ids)))


if __name__ == "__main__":
    main()
