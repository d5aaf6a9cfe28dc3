"""A random chat model in SmolLM2's form, small enough to write in every test."""

import json
from collections import Counter
from pathlib import Path

import numpy as np

from ch_transformer.llama import Llama
from ch_transformer.support.byte_codec import END_OF_TEXT, SYMBOLS, ByteCodec, split_words
from ch_transformer.support.model_folders import write_folder
from ch_transformer.support.turns import END, START
from common.core.sharing import distinct
from common.translation.subwords import Subwords
from tests.ch_transformer.tiny_gpt2 import TEXTS

TEMPLATE = (
    "{% for message in messages %}{% if loop.first and messages[0]['role'] != 'system' %}"
    "{{ '<|im_start|>system\nBe brief<|im_end|>\n' }}{% endif %}"
    "{{'<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>' + '\n'}}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)


def tiny_llama(V=11, seed=0, context_size=8, **options):
    rng = np.random.default_rng(seed)
    model = Llama(V, 16, 4, 2, context_size, kv_heads=2, rng=rng, **options)
    for W in distinct(model.params):
        W += 0.2 * rng.standard_normal(W.shape)
    return model


def write_tiny_llama(folder="tiny", seed=0, **options):
    """Returns the model that it wrote. Like SmolLM2, its tokenizer lacks the byte 4."""
    texts = [*TEXTS, "system\nuser\nassistant\nBe brief 12 12"]
    words = ("".join(SYMBOLS[b] for b in w.encode()) for text in texts for w in split_words(text))
    merges = Subwords.from_counts(Counter(2 * list(words)), 140).merges
    pieces = dict.fromkeys(merge.replace(" ", "") for merge in merges)
    vocabulary = [END_OF_TEXT, START, END, *SYMBOLS[:4], *SYMBOLS[5:], *pieces]
    codec = ByteCodec(vocabulary, merges, [START, END], START, END, digits=True)
    model = tiny_llama(len(vocabulary), seed, 96, rotary_base=500.0, **options)
    Path(folder).mkdir(exist_ok=True)
    write_folder(model, codec, Path(folder).joinpath, {"chat_template": TEMPLATE})
    return model


def edit_json(path, **changes):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_bytes()) | changes))
