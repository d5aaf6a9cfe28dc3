"""Llama in Hugging Face's files: which setting and which tensor is which of ours."""

from typing import Any

from ch_transformer.llama import Llama
from ch_transformer.support.json_files import Unsupported, number, require, whole_number
from common.core.arrays import Array
from common.core.sharing import distinct
from common.layers import GroupedQueryAttention, NoPositions, RMSNorm, SwiGLU

MODEL = Llama
PREFIX, TABLE = "model.", "embed_tokens.weight"
NO_WEIGHTS = (".rotary_emb.inv_freq",)  # older files hold the angles' rates
SIZES = {  # our names, and theirs
    "vocab_size": "vocab_size",
    "d_model": "hidden_size",
    "num_heads": "num_attention_heads",
    "num_layers": "num_hidden_layers",
    "context_size": "max_position_embeddings",
    "d_ff": "intermediate_size",
}
# The options of config.json that would change the maths, with the values that `Llama` has.
ARCHITECTURE = {
    "model_type": "llama",
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_interleaved": False,
    "partial_rotary_factor": 1.0,
}
PLAIN_ROTARY = {"rope_type": "default", "type": "default", "partial_rotary_factor": 1.0}


def design_of(config: dict[str, Any]) -> dict[str, Any]:
    """The arguments for `Llama`. What the file leaves out has `transformers`' default."""
    require(config, ARCHITECTURE)
    rotary = {"rope_theta": config.get("rope_theta", 10000.0)}
    for key in "rope_scaling", "rope_parameters":  # its name before `transformers` 5, and since
        options = config.get(key) or {}
        if any(options.get(name, ours) != ours for name, ours in PLAIN_ROTARY.items()):
            raise Unsupported(f"{key} is {options}, and only rotary positions without scaling run")
        rotary |= options
    design: dict[str, Any] = {ours: whole_number(config, key) for ours, key in SIZES.items()}
    require(config, {"head_dim": design["d_model"] // design["num_heads"]})
    return design | {
        "kv_heads": whole_number(config, "num_key_value_heads", design["num_heads"]),
        "rotary_base": number(rotary, "rope_theta", 10000.0),
        "eps": number(config, "rms_norm_eps", 1e-6),
        "tied": bool(config.get("tie_word_embeddings")),
        "dropout": 0.0,
    }


def config_of(model: Any) -> dict[str, Any]:
    """The settings for config.json."""
    for block in model.blocks:
        parts = model.position, block.norm1, block.attention, block.feed_forward
        stock = tuple(map(type, parts)) == (NoPositions, RMSNorm, GroupedQueryAttention, SwiGLU)
        if not (stock and block.attention.rotate_key):
            raise ValueError("only a Llama of Llama's own layers has a form in its files")
    attention = block.attention
    sizes = *model.embed.params[0].shape, attention.num_heads, len(model.blocks)
    d_ff = block.feed_forward.up.params[0].shape[1]
    return {
        "architectures": ["LlamaForCausalLM"],
        **ARCHITECTURE,
        **dict(zip(SIZES.values(), (*sizes, model.context_size, d_ff))),
        "num_key_value_heads": attention.key.params[0].shape[1] // attention.d_k,
        "rope_theta": attention.rotate_key.base,
        "rms_norm_eps": model.norm.eps,
        "tie_word_embeddings": "lm_head.weight" not in weights_of(model),
    }


def weights_of(model: Any) -> dict[str, list[Array]]:
    """Each tensor by name, as a view of our weight. Its matrices are ours, transposed."""
    layers = {"norm": model.norm}
    for i, block in enumerate(model.blocks):
        layers |= {
            f"layers.{i}.input_layernorm": block.norm1,
            f"layers.{i}.self_attn.q_proj": block.attention.query,
            f"layers.{i}.self_attn.k_proj": block.attention.key,
            f"layers.{i}.self_attn.v_proj": block.attention.value,
            f"layers.{i}.self_attn.o_proj": block.attention.output,
            f"layers.{i}.post_attention_layernorm": block.norm2,
            f"layers.{i}.mlp.gate_proj": block.feed_forward.gate,
            f"layers.{i}.mlp.up_proj": block.feed_forward.up,
            f"layers.{i}.mlp.down_proj": block.feed_forward.down,
        }
    if len(distinct(model.embed.params + model.output.params)) > 1:
        layers["lm_head"] = model.output
    weights = {f"{name}.weight": [layer.params[0].T] for name, layer in layers.items()}
    return {TABLE: model.embed.params} | weights
