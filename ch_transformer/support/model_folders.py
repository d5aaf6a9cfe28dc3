"""A folder of Hugging Face's files, read into our `GPT` or `Llama` and written from it.

`gpt2_files.py` and `llama_files.py` each say which setting and which tensor is which of ours.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ch_transformer.gpt import GPT
from ch_transformer.llama import Llama
from ch_transformer.support import gpt2_files, llama_files
from ch_transformer.support.byte_codec import ByteCodec
from ch_transformer.support.json_files import Unsupported, blamed, read_json
from ch_transformer.support.safetensors import Safetensors, write_safetensors
from ch_transformer.support.tokenizer_files import TOKENIZER_FILES, codec_files, read_codec
from common.checkpoint import to_json
from common.core.arrays import Array
from common.fast.blocks import row_blocks
from common.language.codecs import TextCodec
from common.output.storage import atomic_write
from common.runs.sizes import Undrawn

MODELS = ("gpt2", "distilgpt2", "smollm2")  # in the catalogue of `common.datasets`
FILES = ("config.json", "model.safetensors", *TOKENIZER_FILES)
FAMILIES = {"gpt2": gpt2_files, "llama": llama_files}  # by model_type
HEAD = "lm_head.weight"


def read_folder(folder: Path) -> tuple[GPT, ByteCodec, dict[str, Any]]:
    """The model, its tokenizer, and the arguments that the model was built with."""
    _check_files(folder)
    config = read_json(folder / "config.json")
    with blamed(folder / "config.json"):
        kind = config.get("model_type") or "gpt2"
        if kind not in FAMILIES:
            raise Unsupported(f"model_type is {kind!r}, and only 'gpt2' and 'llama' can be run")
        if config.get("quantization_config"):
            raise Unsupported("it has a quantization_config, and only plain floats can be run")
        family = FAMILIES[kind]
        design = family.design_of(config)

    file = Safetensors(folder / "model.safetensors")
    try:  # a size in config.json must not take more memory than the file could fill
        if design["num_layers"] > len(file.shapes):
            raise OverflowError
        model = family.MODEL(**design, rng=Undrawn(most=file.path.stat().st_size / 2))
    except OverflowError:
        message = f"{file.path} is too small for the model that config.json describes"
        raise ValueError(message) from None
    codec = read_codec(folder, config)
    _read_weights(file, family, family.weights_of(model))
    return model, codec, design


def write_folder(
    model: GPT, codec: TextCodec, path_for: Callable[[str], Path], chat: Any = None
) -> None:
    """Write the files for `transformers`. Only a tokenizer over bytes has a form there."""
    family = llama_files if isinstance(model, Llama) else gpt2_files
    config = family.config_of(model)
    config |= {"bos_token_id": codec.start_id, "eos_token_id": codec.end_id}
    texts = {"config.json": to_json(config, indent=1)}
    if isinstance(codec, ByteCodec):
        texts |= codec_files(codec, model.context_size, chat or {})
    else:
        settings, lists = codec.stored()
        texts["codec.json"] = to_json({**lists, **settings.get("codec", settings)}, indent=1)
    for name, text in texts.items():
        with atomic_write(path_for(name)) as file:
            file.write(text.encode())
    tensors = {
        name if name == HEAD else family.PREFIX + name: np.hstack(parts)
        for name, parts in family.weights_of(model).items()
    }
    write_safetensors(path_for("model.safetensors"), tensors)


def _read_weights(file: Safetensors, family: Any, weights: dict[str, list[Array]]) -> None:
    """Fill `weights`: for each tensor, the arrays that stand side by side in it."""
    names = {name.removeprefix(family.PREFIX): name for name in file.shapes}
    if HEAD in names and HEAD not in weights:
        head = names.pop(HEAD)
        table = names.setdefault(family.TABLE, head)  # a tied matrix may have either name
        _check_tied(file, head, table, family.TABLE)
    for name in names.keys() - weights.keys():
        if not name.endswith(family.NO_WEIGHTS):
            raise ValueError(f"{file.path} holds {name}, which config.json's model does not have")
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
            f"{folder} lacks {' and '.join(missing)}; a model's folder holds config.json, "
            "model.safetensors, and either tokenizer.json or vocab.json with merges.txt "
            "(pytorch_model.bin is a pickle, which can run code, and is never read)"
        )


def _check_tied(file: Safetensors, head: str, table: str, table_name: str) -> None:
    """The model has one matrix for the embedding and the scores."""
    blocks = (slice(i, i + 1024) for i in range(0, file.shapes[table][0], 1024))
    if file.shapes[head] != file.shapes[table] or not all(
        np.array_equal(file.read(head, rows), file.read(table, rows)) for rows in blocks
    ):
        raise ValueError(
            f"{file.path} cannot be used: lm_head.weight differs from {table_name}, but "
            "config.json's model ties them"
        )
