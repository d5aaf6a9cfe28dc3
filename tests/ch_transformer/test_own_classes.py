"""A learner's classes in the Transformer, as arguments and by assignment."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ch_transformer.blocks import DecoderBlock
from common.core.tree import named_params
from common.gradcheck import check_gradients
from common.layers import (
    Affine,
    Layer,
    LayerNorm,
    LearntPositions,
    MultiHeadAttention,
    NoPositions,
    causal_mask,
)
from common.optimizer import SGD
from common.trainer import Trainer
from tests.ch_transformer.tiny import padded_batch, tiny_model
from tests.ch_transformer.variants import RotaryAttention, Scale, TurnedInput


def assert_steps_equal_the_full_pass(model):
    xs, ts, lengths, _ = padded_batch()
    expected, state = model.predict(xs, ts, lengths), model.start(xs, lengths)
    for t in range(ts.shape[1]):
        scores, state = model.step(state, ts[:, t])
        assert_allclose(scores, expected[:, t], atol=1e-12)


@pytest.mark.parametrize(
    "classes",
    [
        {"norm": Scale},
        {"attention": RotaryAttention, "positions": NoPositions},
        {"attention": TurnedInput},
        {"positions": LearntPositions},
    ],
)
def test_each_class_is_used_and_decodes(classes):
    model, batch = tiny_model(**classes), padded_batch()
    assert abs(model.forward(*batch) - tiny_model().forward(*batch)) > 1e-6
    assert_steps_equal_the_full_pass(model)


def test_gradients_with_all_three_classes():
    model = tiny_model(1, norm=Scale, attention=RotaryAttention, positions=LearntPositions)
    report = check_gradients(model, *padded_batch())
    assert report.ok, report


def test_without_positions_the_order_of_the_source_is_invisible():
    model, (xs, ts, *_) = tiny_model(positions=NoPositions), padded_batch()
    assert_allclose(model.predict(xs, ts), model.predict(xs[:, ::-1], ts))


def test_a_norm_assigned_deep_in_the_model_trains_under_the_old_name():
    model = tiny_model()
    model.encoder.blocks[1].feed_forward.norm = norm = Scale.create(4)
    weights = named_params(model)
    assert weights["encoder.block1.feed_forward.norm.gamma"] is norm.params[0]
    assert "encoder.block1.feed_forward.norm.beta" not in weights
    Trainer(model, SGD(0.1)).step(padded_batch())
    assert abs(norm.params[0] - 1).max() > 1e-4


def test_an_assigned_source_attention_with_its_own_forward_decodes():
    class Doubled(MultiHeadAttention):
        def forward(self, x, memory, mask):
            return 2 * super().forward(x, memory, mask=mask)

    model = tiny_model()
    model.decoder.blocks[0].source_attention.f = Doubled.create(4, 2, rng=0, dtype=np.float64)
    assert_steps_equal_the_full_pass(model)


def test_a_block_with_its_own_forward_decodes_with_it():
    class Doubled(DecoderBlock):
        def forward(self, *inputs):
            return 2 * super().forward(*inputs)

    model = tiny_model()
    model.decoder.blocks[0] = block = Doubled(4, 2, 3, rng=0, dtype=np.float64)
    assert named_params(model)["decoder.block0.self_attention.f.query.W"] is block.params[0]
    assert_steps_equal_the_full_pass(model)


@pytest.mark.parametrize(
    "classes, message",
    [
        ({"norm": LayerNorm.create(4)}, "norm must be a class"),
        ({"positions": "learnt"}, "positions must be a class"),
        ({"norm": Affine}, "norm: Affine needs a classmethod `create`"),
    ],
)
def test_a_bad_class_is_named(classes, message):
    with pytest.raises(TypeError, match=message):
        tiny_model(**classes)


def test_the_manuals_page_runs_on_a_few_pairs():
    text = (Path(__file__).parents[2] / "docs" / "variants.md").read_text("utf-8")
    text = text.replace("range(3000)", "range(20)").replace("epochs=8", "epochs=1")
    text = text.replace('comparison.figure.savefig("norms.png")', "")
    page, text = {}, text.partition("## A whole model")[0]
    for block in re.findall(r"```py(?:thon)?\n(.*?)```", text, re.S):
        exec(block, page)
    assert len(page["runs"]) == 5
    assert isinstance(page["translator"].model.encoder.norm, page["TanhNorm"])


class WithoutPast(MultiHeadAttention):
    def forward(self, query, key=None, mask=None):
        return super().forward(query, key, mask=mask)


class NearItsOwnPlace(Layer):
    """Attention to the source that needs each query's position, and keeps no weights."""

    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, query, memory, mask):
        distance = np.arange(query.shape[1])[:, None] - np.arange(memory.shape[1])
        return self.inner.forward(query, memory, mask=mask & (abs(distance) <= 1))

    def backward(self, dout):
        return self.inner.backward(dout)


@pytest.mark.parametrize("attention", [MultiHeadAttention, WithoutPast])
def test_an_edited_mask_holds_in_decoding(attention, monkeypatch):
    def window(T, start):
        return np.triu(causal_mask(T, start), start - 1)

    monkeypatch.setattr("ch_transformer.stacks.causal_mask", window)
    assert_steps_equal_the_full_pass(tiny_model(attention=attention))


def test_an_attention_to_the_source_sees_the_same_positions_in_decoding():
    model = tiny_model()
    part = model.decoder.blocks[0].source_attention
    part.f = NearItsOwnPlace(part.f)
    assert_steps_equal_the_full_pass(model)


def test_a_block_is_given_the_whole_memory_at_every_step(monkeypatch):
    def with_summary(self, x, memory, *others, forward=DecoderBlock.forward):
        return forward(self, x * (1 + memory.mean(axis=1, keepdims=True)), memory, *others)

    monkeypatch.setattr(DecoderBlock, "forward", with_summary)
    assert_steps_equal_the_full_pass(tiny_model())
