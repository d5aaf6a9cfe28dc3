"""Llama's design: its gradients, its decoding, its training, and its files."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ch_transformer import gpt, learn_gpt
from ch_transformer.gpt_writer import GPTWriter
from ch_transformer.llama import Llama
from ch_transformer.support.byte_codec import split_words
from common import check_gradients
from common.core.sharing import distinct
from common.layers import LayerNorm, LearntPositions
from tests.ch_transformer.tiny_llama import edit_json, tiny_llama, write_tiny_llama

IDS = np.random.default_rng(0).integers(11, size=(2, 7))
TEXT = "to be, or not to be\n" * 60
QUICK = {"d_model": 16, "num_layers": 1, "context_size": 16, "rng": 0, "verbose": False}
VARIANTS = [
    {},
    {"tied": False, "dropout": 0.2},
    {"gated": False, "norm": LayerNorm, "positions": LearntPositions, "rotary_base": None},
]


def naive_scores(model, ids):
    """The paper's equations, one position and one head at a time."""

    def norm(x, layer):
        return x / np.sqrt(np.mean(x * x) + 1e-5) * layer.params[0]

    def turned(v, t):
        z = (v[:2] + 1j * v[2:]) * np.exp(1j * t * np.array([1, 0.01]))
        return np.r_[z.real, z.imag]

    xs = list(model.embed.params[0][ids])
    for block in model.blocks:
        (Wq, Wk, Wv, Wo), (Wg, Wu, Wd) = block.attention.params, block.feed_forward.params
        hs = [norm(x, block.norm1) for x in xs]
        for t, h in enumerate(hs):
            heads = []
            for i in range(4):
                q = turned((h @ Wq).reshape(4, 4)[i], t)
                ks = [turned((g @ Wk).reshape(2, 4)[i // 2], s) for s, g in enumerate(hs[: t + 1])]
                e = np.exp([q @ k / 2 for k in ks])
                heads += list(e / e.sum() @ [(g @ Wv).reshape(2, 4)[i // 2] for g in hs[: t + 1]])
            x = xs[t] + np.array(heads) @ Wo
            g = norm(x, block.norm2)
            xs[t] = x + (g @ Wg / (1 + np.exp(-g @ Wg)) * (g @ Wu)) @ Wd
    return [model.embed.params[0] @ norm(x, model.norm) for x in xs]


def test_the_scores_are_those_of_the_equations():
    model = tiny_llama(dtype=np.float64)
    assert_allclose(model.predict(IDS)[0], naive_scores(model, IDS[0]), atol=1e-12)


@pytest.mark.parametrize("options", VARIANTS)
@pytest.mark.sweep
def test_gradients(options):
    assert (report := check_gradients(tiny_llama(**options), IDS[:, :3], IDS[:, 1:4])), report


@pytest.mark.parametrize("options", VARIANTS)
def test_a_prompt_in_pieces_and_then_steps_equal_the_full_pass(options, monkeypatch):
    monkeypatch.setattr(gpt, "AT_ONCE", 2)
    model = tiny_llama(dtype=np.float64, **options)
    model.eval()
    state, full = model.start(IDS[:, :4]), model.predict(IDS)
    for t in range(4, 7):
        scores, state = model.step(state, IDS[:, t])
        assert_allclose(scores, full[:, t], atol=1e-12)


@pytest.mark.parametrize(
    "changes", [{}, {"kv_heads": 1}, *({"without": x} for x in ("rmsnorm", "rotary", "swiglu"))]
)
@pytest.mark.sweep
def test_it_learns_and_is_saved_with_each_part_replaced(changes):
    writer = learn_gpt(TEXT, model="llama", least_steps=200, **QUICK, **changes)
    writer.save("run")
    loaded = GPTWriter.load("run")
    assert type(loaded.model) is Llama and loaded.settings == writer.settings
    assert loaded.write("to be, or", 10, 0) == "to be, or not to be"


def test_a_llama_has_about_the_weights_of_a_gpt():
    models = (learn_gpt(TEXT, model=m, epochs=1, **QUICK).model for m in ("gpt", "llama"))
    first, second = (
        sum(W.size for W in distinct(m.blocks[0].params) if W.ndim == 2) for m in models
    )
    assert second == pytest.approx(first, rel=0.03)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kv_heads": 1}, "for the model llama"),
        ({"rank": 2}, "needs init"),
        ({"model": "llama", "num_heads": 4, "kv_heads": 3}, "split evenly"),
        ({"model": "llama", "num_heads": 16}, "even"),
    ],
)
def test_settings_that_do_not_go_together(changes, message):
    with pytest.raises(ValueError, match=message):
        learn_gpt(TEXT, **QUICK, **changes)


@pytest.mark.parametrize("tied", [True, False])
def test_a_folder_and_a_run_keep_the_model_and_its_tokenizer(tied):
    model = write_tiny_llama(tied=tied)
    read = GPTWriter.load("tiny")
    read.save("run")
    for writer in read, GPTWriter.load("run"):
        assert_array_equal(writer.model.predict(IDS), model.predict(IDS))
        assert writer.codec.pieces("12") == ["1", "2"] and "chat_template" in writer.chat


def test_digits_are_cut_out_before_the_words():
    assert split_words("a  12\n\n ½x", digits=True) == ["a", "  ", "1", "2", "\n\n ", "½", "x"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"rope_scaling": {"rope_type": "llama3", "factor": 8}}, "rope_scaling is {'rope_type'"),
        ({"rope_scaling": {"type": "linear", "factor": 2}}, "rope_scaling"),
        ({"rope_parameters": {"rope_type": "yarn"}}, "yarn"),
        ({"model_type": "qwen2"}, "qwen2"),
        ({"hidden_act": "gelu"}, "hidden_act"),
        ({"attention_bias": True}, "attention_bias"),
        ({"head_dim": 8}, "head_dim"),
        ({"quantization_config": {"bits": 4}}, "quantization_config"),
        ({"tie_word_embeddings": False}, "lm_head.weight is missing"),
        ({"num_key_value_heads": 4}, "k_proj.weight is (8, 16), not (16, 16)"),
        ({"num_hidden_layers": 1}, "holds layers.1"),
        ({"hidden_size": 10**6}, "too small"),
    ],
)
def test_a_config_that_cannot_be_run_is_refused_by_name(changes, words):
    write_tiny_llama()
    edit_json("tiny/config.json", **changes)
    with pytest.raises(ValueError, match=re.escape(words)):
        GPTWriter.load("tiny")


@pytest.mark.parametrize(
    "first", [{"type": "Split"}, {"type": "Digits", "individual_digits": False}]
)
def test_another_tokenizer_is_refused_by_name(first):
    write_tiny_llama()
    cutter = json.loads(Path("tiny/tokenizer.json").read_bytes())["pre_tokenizer"]
    cutter["pretokenizers"][0] = first
    edit_json("tiny/tokenizer.json", pre_tokenizer=cutter)
    with pytest.raises(ValueError, match=f"pre_tokenizer starts with.*{first['type']}"):
        GPTWriter.load("tiny")
