"""Our weights under PyTorch's names and in its layouts. PyTorch itself is not needed."""

from typing import Any

import numpy as np

from ch_transformer.transformer import Transformer
from common.core.arrays import Array
from common.layers import Layer, MultiHeadAttention

ATTENTION_NAMES = {"self_attention": "self_attn", "source_attention": "multihead_attn"}


def pytorch_weights(model: Transformer) -> dict[str, Array]:
    """The `state_dict` of a module with these four parts:

    source_embedding, target_embedding:  nn.Embedding
    transformer:                         nn.Transformer
    output:                              nn.Linear
    """
    weights = {
        "source_embedding.weight": model.encoder.input.embed.params[0],
        "target_embedding.weight": model.decoder.input.embed.params[0],
        **_weight_and_bias("output", model.output),
    }
    for side in "encoder", "decoder":
        stack = model.sublayers[side]
        weights |= _weight_and_bias(f"transformer.{side}.norm", stack.norm)
        for i, block in enumerate(stack.blocks):
            at = f"transformer.{side}.layers.{i}"
            for number, (role, residual) in enumerate(block.sublayers.items(), 1):
                weights |= _weight_and_bias(f"{at}.norm{number}", residual.norm)
                if role in ATTENTION_NAMES:
                    weights |= _attention(f"{at}.{ATTENTION_NAMES[role]}", residual.f)
            weights |= _weight_and_bias(f"{at}.linear1", block.feed_forward.f.widen)
            weights |= _weight_and_bias(f"{at}.linear2", block.feed_forward.f.narrow)
    return {name: np.ascontiguousarray(weight) for name, weight in weights.items()}


def pytorch_arguments(model: Transformer) -> dict[str, Any]:
    """The arguments for an `nn.Transformer` of the same shape."""
    block = model.decoder.blocks[0]
    d_model, d_ff = block.feed_forward.f.widen.params[0].shape
    return {
        "d_model": d_model,
        "nhead": block.source_attention.f.num_heads,
        "num_encoder_layers": len(model.encoder.blocks),
        "num_decoder_layers": len(model.decoder.blocks),
        "dim_feedforward": d_ff,
        "dropout": block.feed_forward.dropout.dropout_ratio,
        "norm_first": block.feed_forward.norm_first,
        "batch_first": True,
    }


def _weight_and_bias(name: str, layer: Layer) -> dict[str, Array]:
    W, b = layer.params
    return {f"{name}.weight": W.T, f"{name}.bias": b}  # PyTorch computes x W^T + b


def _attention(name: str, layer: MultiHeadAttention) -> dict[str, Array]:
    projections = layer.query, layer.key, layer.value  # PyTorch stacks the three
    return {
        f"{name}.in_proj_weight": np.concatenate([p.params[0].T for p in projections]),
        f"{name}.in_proj_bias": np.concatenate([p.params[1] for p in projections]),
        **_weight_and_bias(f"{name}.out_proj", layer.output),
    }
