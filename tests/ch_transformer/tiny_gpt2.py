"""A random GPT-2 in Hugging Face's files, small enough to write in every test."""

from collections import Counter
from pathlib import Path

import numpy as np

from ch_transformer.gpt import GPT
from ch_transformer.support.byte_codec import END_OF_TEXT, SYMBOLS, ByteCodec, split_words
from ch_transformer.support.model_folders import write_folder
from common.translation.subwords import Subwords

TEXTS = [
    "I don't think they'll say IT'S 3.14 or ½, x² and Ⅳ.",
    "나는 밥을 먹었다 🍚👨‍👩‍👧 ét\u0065\u0301",
    "def f(x_1):\r\n\treturn  x_1   \n\n\n  end \xa0\u3000\x1c\x85 ",
    f"one{END_OF_TEXT} two",
]


def write_tiny_gpt2(folder="tiny"):
    """Returns the model and the codec that it wrote."""
    words = ("".join(SYMBOLS[b] for b in w.encode()) for text in TEXTS for w in split_words(text))
    merges = Subwords.from_counts(Counter(2 * list(words)), 60).merges
    pieces = dict.fromkeys(merge.replace(" ", "") for merge in merges)
    codec = ByteCodec([*SYMBOLS, *pieces, END_OF_TEXT], merges)
    rng = np.random.default_rng(0)
    model = GPT(len(codec.vocabulary), 8, 2, 2, 32, rng=rng)
    for W in model.params:
        W += 0.2 * rng.standard_normal(W.shape, np.float32)
    Path(folder).mkdir()
    write_folder(model, codec, Path(folder).joinpath)
    return model, codec
