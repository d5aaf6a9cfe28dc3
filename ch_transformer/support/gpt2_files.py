"""GPT-2 in Hugging Face's files, read into our `GPT` and written from it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ch_transformer.gpt import GPT
from ch_transformer.support.byte_codec import ByteCodec
from ch_transformer.support.gpt2_tokenizer_files import (
    TOKENIZER_FILES,
    blamed,
    codec_files,
    read_codec,
    read_json,
    require,
)
from ch_transformer.support.safetensors import Safetensors, write_safetensors
from common.checkpoint import to_json
from common.core.arrays import Array
from common.fast.blocks import row_blocks
from common.language.codecs import TextCodec
from common.layers import LayerNorm, LearntPositions, MultiHeadAttention
from common.output.storage import atomic_write
from common.runs.sizes import Undrawn

MODELS = ("gpt2", "distilgpt2")  # in the catalogue of `common.datasets`
FILES = ("config.json", "model.safetensors", *TOKENIZER_FILES)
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


def gpt2_weights(model: GPT) -> dict[str, list[Array]]:
    """Each of GPT-2's tensors by name, as the weights of ours that stand side by side in it.

    Its matrices are (in, out), as ours are.
    """
    weights = {"wte.weight": model.embed.params, "wpe.weight": model.position.params}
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


def read_gpt2(folder: Path) -> tuple[GPT, ByteCodec, dict[str, Any]]:
    """The model, its tokenizer, and the arguments that the model was built with."""
    _check_files(folder)
    config = read_json(folder / "config.json")
    with blamed(folder / "config.json"):
        design = _design(config)
    file = Safetensors(folder / "model.safetensors")
    names = {name.removeprefix("transformer."): name for name in file.shapes}
    # Before any memory is taken, the file must hold all that config.json promises.
    V, D, T = design["vocab_size"], design["d_model"], design["context_size"]
    promised = (V + T) * D + design["num_layers"] * (4 * D + 2 * design["d_ff"]) * D
    if promised > file.path.stat().st_size / 2 or design["num_layers"] > len(names):
        raise ValueError(f"{file.path} is too small for the model that config.json describes")
    codec = read_codec(folder, config)

    model = GPT(**design, rng=Undrawn())
    weights = gpt2_weights(model)
    if head := names.pop("lm_head.weight", None):
        table = names.setdefault("wte.weight", head)  # a tied matrix may be saved under either name
        _check_tied(file, head, table)
    for name in names.keys() - weights.keys():
        if not name.endswith((".attn.bias", ".attn.masked_bias")):  # those are the causal mask
            raise ValueError(f"{file.path} holds {name}, which config.json's GPT-2 does not have")
    for name, parts in weights.items():
        shape = (*parts[0].shape[:-1], parts[0].shape[-1] * len(parts))
        if (found := file.shapes.get(names.get(name, ""), "missing")) != shape:
            raise ValueError(
                f"{file.path} does not fit config.json: {name} is {found}, not {shape}"
            )
        # A few rows at a time, so that no second copy of a large tensor is ever in memory.
        for rows in row_blocks(parts[0]) if len(shape) == 2 else [slice(None)]:
            if not np.isfinite(values := file.read(names[name], rows)).all():
                raise ValueError(f"{file.path} is damaged: {name} holds NaN or infinity")
            for W, part in zip(parts, np.split(values, len(parts), axis=-1)):
                W[rows] = part
    return model, codec, design


def write_gpt2(model: GPT, codec: TextCodec, path_for: Callable[[str], Path]) -> None:
    """Write the files for `transformers`. Only GPT-2's own tokenizer has a form there."""
    block = model.blocks[0]
    classes = type(model.norm), type(block.attention), type(model.position)
    if classes != (LayerNorm, MultiHeadAttention, LearntPositions):
        raise ValueError("only a GPT of GPT-2's own layers has a form in its files")
    sizes = *model.embed.params[0].shape, block.attention.num_heads, len(model.blocks)
    config = {
        "architectures": ["GPT2LMHeadModel"],
        **ARCHITECTURE,
        **dict(zip(SIZES.values(), (*sizes, model.context_size))),
        "n_inner": block.feed_forward.widen.params[0].shape[1],
        "attn_pdrop": 0.0,
        "resid_pdrop": model.dropout.dropout_ratio,
        "embd_pdrop": model.dropout.dropout_ratio,
        "bos_token_id": codec.start_id,
        "eos_token_id": codec.end_id,
    }
    texts = {"config.json": to_json(config, indent=1)}
    if isinstance(codec, ByteCodec):
        texts |= codec_files(codec, model.context_size)
    else:
        settings, lists = codec.stored()
        texts["codec.json"] = to_json({**lists, **settings.get("codec", settings)}, indent=1)
    for name, text in texts.items():
        with atomic_write(path_for(name)) as file:
            file.write(text.encode())
    tensors = {f"transformer.{name}": parts for name, parts in gpt2_weights(model).items()}
    write_safetensors(path_for("model.safetensors"), {k: np.hstack(v) for k, v in tensors.items()})


def _check_files(folder: Path) -> None:
    present = {name for name in FILES if (folder / name).is_file()}
    if "model.safetensors" not in present and any(folder.glob("model-*-of-*.safetensors")):
        raise ValueError(
            f"{folder} has its weights in several shards, and only one file is read; save them "
            'again with save_pretrained(folder, max_shard_size="20GB")'
        )
    tokenizer = ["tokenizer.json"] if "tokenizer.json" in present else ["vocab.json", "merges.txt"]
    if missing := sorted({"config.json", "model.safetensors", *tokenizer} - present):
        raise ValueError(
            f"{folder} lacks {' and '.join(missing)}; a GPT-2 folder holds config.json, "
            "model.safetensors, and either tokenizer.json or vocab.json with merges.txt "
            "(pytorch_model.bin is a pickle, which can run code, and is never read)"
        )


def _check_tied(file: Safetensors, head: str, table: str) -> None:
    """Our GPT has one matrix for the embedding and the scores."""
    blocks = (slice(i, i + 1024) for i in range(0, file.shapes[table][0], 1024))
    if file.shapes[head] != file.shapes[table] or not all(
        np.array_equal(file.read(head, rows), file.read(table, rows)) for rows in blocks
    ):
        raise ValueError(
            f"{file.path} cannot be used: lm_head.weight differs from wte.weight, and only a "
            "model that ties them can be run"
        )


def _design(config: dict[str, Any]) -> dict[str, Any]:
    if config.get("activation_function") in SAME_GELU:
        config = config | {"activation_function": "gelu_new"}
    require(config, ARCHITECTURE)
    sizes = {key: config.get(key) for key in SIZES.values()}
    sizes["n_inner"] = config.get("n_inner") or sizes["n_embd"]
    for key, size in sizes.items():
        if type(size) is not int or size < 1:
            raise ValueError(f"{key} is {size!r}, and should be a whole number")
    dropout = config.get("resid_pdrop", 0.1)
    if not isinstance(dropout, int | float):
        raise ValueError(f"resid_pdrop is {dropout!r}, and should be a number")
    design = {ours: config[theirs] for ours, theirs in SIZES.items()}
    return design | {"d_ff": config.get("n_inner") or 4 * config["n_embd"], "dropout": dropout}
