"""GPT-2 in Hugging Face's files: which setting and which tensor is which of ours."""

from typing import Any

from ch_transformer.gpt import GPT
from ch_transformer.support.json_files import number, require, whole_number
from common.core.arrays import Array
from common.layers import LayerNorm, LearntPositions, MultiHeadAttention

MODEL = GPT
PREFIX, TABLE = "transformer.", "wte.weight"
NO_WEIGHTS = (".attn.bias", ".attn.masked_bias")  # the causal mask
SIZES = {  # our names, and theirs
    "vocab_size": "vocab_size",
    "d_model": "n_embd",
    "num_heads": "n_head",
    "num_layers": "n_layer",
    "context_size": "n_positions",
}
# The options of config.json that would change the maths, with the values that `GPT` has.
ARCHITECTURE = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "layer_norm_epsilon": 1e-5,
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "add_cross_attention": False,
    "tie_word_embeddings": True,
}
SAME_GELU = ("gelu_pytorch_tanh", "gelu_fast", "gelu_accurate", "gelu_python_tanh")  # as gelu_new


def design_of(config: dict[str, Any]) -> dict[str, Any]:
    """The arguments for `GPT`."""
    if config.get("activation_function") in SAME_GELU:
        config = config | {"activation_function": "gelu_new"}
    require(config, ARCHITECTURE)
    design: dict[str, Any] = {ours: whole_number(config, key) for ours, key in SIZES.items()}
    d_ff = whole_number(config, "n_inner", 4 * design["d_model"])
    return design | {"d_ff": d_ff, "dropout": number(config, "resid_pdrop", 0.1)}


def config_of(model: GPT) -> dict[str, Any]:
    """The settings for config.json."""
    block = model.blocks[0]
    classes = type(model.norm), type(block.attention), type(model.position)
    if classes != (LayerNorm, MultiHeadAttention, LearntPositions):
        raise ValueError("only a GPT of GPT-2's own layers has a form in its files")
    sizes = *model.embed.params[0].shape, block.attention.num_heads, len(model.blocks)
    return {
        "architectures": ["GPT2LMHeadModel"],
        **ARCHITECTURE,
        **dict(zip(SIZES.values(), (*sizes, model.context_size))),
        "n_inner": block.feed_forward.widen.params[0].shape[1],
        "attn_pdrop": 0.0,
        "resid_pdrop": model.dropout.dropout_ratio,
        "embd_pdrop": model.dropout.dropout_ratio,
    }


def weights_of(model: GPT) -> dict[str, list[Array]]:
    """Each of GPT-2's tensors by name, as the weights of ours that stand side by side in it.

    Its matrices are (in, out), as ours are.
    """
    weights = {TABLE: model.embed.params, "wpe.weight": model.position.params}
    layers: dict[str, list[Any]] = {"ln_f": [model.norm]}
    for i, block in enumerate(model.blocks):
        attention, feed_forward = block.attention, block.feed_forward
        layers |= {
            f"h.{i}.ln_1": [block.norm1],
            f"h.{i}.attn.c_attn": [attention.query, attention.key, attention.value],
            f"h.{i}.attn.c_proj": [attention.output],
            f"h.{i}.ln_2": [block.norm2],
            f"h.{i}.mlp.c_fc": [feed_forward.widen],
            f"h.{i}.mlp.c_proj": [feed_forward.narrow],
        }
    for name, parts in layers.items():
        weights[f"{name}.weight"] = [layer.params[0] for layer in parts]
        weights[f"{name}.bias"] = [layer.params[1] for layer in parts]
    return weights
