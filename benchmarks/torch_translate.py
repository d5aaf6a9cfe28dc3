"""The peer of translate.py --beam 1: python -m benchmarks.torch_translate MODEL < sentences"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.torch_attention import TorchBahdanau, TorchSeq2seq
from benchmarks.torch_transformer import TorchTransformer
from ch_attention.bahdanau import BahdanauSeq2seq
from ch_transformer.transformer import Transformer
from common.core.arrays import pad
from common.translation.codec import PAD_ID, START_ID
from common.translation.translator import BATCH_SENTENCES, SPARE_STEPS, Translator


def twin(model: Any) -> Any:
    """One of our translators as a PyTorch module with `loss` and, for these two, `greedy`."""
    twins = {Transformer: TorchTransformer, BahdanauSeq2seq: TorchBahdanau}
    return twins.get(type(model), TorchSeq2seq)(model)


def greedy_search(translator: Translator) -> Callable[[list[str]], list[str]]:
    """PyTorch's `translator.translate`. The benchmark's outputs all run to the length limit."""
    model = twin(translator.model).eval()

    def translate(texts: list[str]) -> list[str]:
        xs, lengths = pad([translator.source.encode(text) for text in texts], PAD_ID)
        steps = int(translator.growth * xs.shape[1]) + SPARE_STEPS
        batches = np.array_split(np.arange(len(xs)), -(-len(xs) // BATCH_SENTENCES))
        outputs = (model.greedy(xs[rows], lengths[rows], START_ID, steps) for rows in batches)
        return [translator.target.decode(ids) for batch in outputs for ids in batch.numpy()]

    return translate


def main() -> None:
    """Translate standard input."""
    translator = Translator.load(sys.argv[1], Transformer, BahdanauSeq2seq)
    print(*greedy_search(translator)(sys.stdin.read().splitlines()), sep="\n")


if __name__ == "__main__":
    main()
