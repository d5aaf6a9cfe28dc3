"""GPT-2's tokenizer as Hugging Face saves it: tokenizer.json, or vocab.json with merges.txt.

Whatever would make `transformers` give other ids is either followed or refused.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ch_transformer.support.byte_codec import END_OF_TEXT, ByteCodec
from common.checkpoint import to_json
from common.translation.subwords import WORD_START

TOKENIZER_FILES = ("tokenizer.json", "vocab.json", "merges.txt", "tokenizer_config.json")
# The options that would change the ids, with the values that `ByteCodec` has.
OPTIONS = {"add_prefix_space": False, "add_bos_token": False, "add_eos_token": False}
CUTTING = {"type": "ByteLevel", "use_regex": True, "add_prefix_space": False}
MATCHING = {"lstrip": False, "rstrip": False, "single_word": False}


class Unsupported(ValueError):
    """A sound file that asks for something which the library does not have."""


@contextmanager
def blamed(path: Path) -> Iterator[None]:
    """Name this file in any error from the lines within."""
    try:
        yield
    except Unsupported as error:
        raise ValueError(f"{path} cannot be used: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not GPT-2's: {error}") from None


def read_json(path: Path) -> dict[str, Any]:
    """A file's settings. A missing file has none."""
    with blamed(path):
        found = json.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        if not isinstance(found, dict):
            raise ValueError("it holds no settings")
    return found


def require(found: Mapping[str, Any], ours: Mapping[str, Any]) -> None:
    """Refuse any option that is set to another value than ours."""
    for key, value in ours.items():
        if found.get(key) not in (None, value):
            raise Unsupported(f"{key} is {found[key]!r}, and only {value!r} can be run")


def read_codec(folder: Path, config: Mapping[str, Any]) -> ByteCodec:
    """The folder's tokenizer. `config` is its config.json."""
    settings = read_json(folder / "special_tokens_map.json")
    settings |= read_json(path := folder / "tokenizer_config.json")
    added = read_json(folder / "added_tokens.json")
    with blamed(path):
        require(settings, OPTIONS)
        roles = [settings.get(f"{role}_token") for role in ("bos", "eos", "unk", "pad", "sep")]
        special = {token["content"] if isinstance(token, dict) else token for token in roles}
        listed = settings.get("added_tokens_decoder", {})
        added |= _added([token | {"id": int(i)} for i, token in listed.items()])

    if (path := folder / "tokenizer.json").exists():
        whole = read_json(path)
        with blamed(path):
            ids, merges = _bytes_model(whole)
            added |= _added(whole.get("added_tokens", []))
            words = _words(ids | added, config["vocab_size"])
    else:
        ids = read_json(path := folder / "vocab.json")
        with blamed(path):
            words = _words(ids | added, config["vocab_size"])
        with blamed(path := folder / "merges.txt"):
            lines = path.read_text("utf-8-sig").split("\n")
        merges = [line for line in lines if line and not line.startswith("#version")]

    start, end = _start_and_end(folder, config, words)
    with blamed(path):
        return ByteCodec(words, merges, [*added, *(w for w in words if w in special)], start, end)


def codec_files(codec: ByteCodec, context_size: int) -> dict[str, str]:
    """The text of each file that `transformers` needs, by name."""
    ids, words = codec.vocabulary.index, codec.vocabulary.words
    roles = {"bos_token": words[codec.start_id], "eos_token": codec.end, "unk_token": codec.end}
    settings = {
        "tokenizer_class": "GPT2Tokenizer",
        "model_max_length": context_size,
        **{role: token for role, token in roles.items() if token in codec.added},
        "added_tokens_decoder": {str(ids[token]): {"content": token} for token in codec.added},
    }
    return {
        "vocab.json": to_json(ids),
        "merges.txt": "\n".join(["#version: 0.2", *codec.subwords.merges, ""]),
        "tokenizer_config.json": to_json(settings, indent=1),
    }


def _bytes_model(whole: Mapping[str, Any]) -> tuple[dict[str, int], list[str]]:
    """The vocabulary and the merges in a tokenizer.json."""
    model = whole["model"]
    _refuse_marked(model["vocab"])
    require(model, {"type": "BPE", "ignore_merges": False})
    require(whole["pre_tokenizer"] or {"type": "missing"}, CUTTING)
    if whole.get("normalizer"):
        raise Unsupported("it has a normalizer, and GPT-2's tokenizer has none")
    if len((whole.get("post_processor") or {}).get("single", ())) > 1:
        raise Unsupported("its post_processor adds tokens to every text")
    return model["vocab"], [m if isinstance(m, str) else " ".join(m) for m in model["merges"]]


def _refuse_marked(ids: Mapping[str, int]) -> None:
    if WORD_START in ids:
        raise Unsupported(
            f"its pieces are characters, with {WORD_START} for a space, as KoGPT2's are; "
            "only GPT-2's own kind of tokenizer, over bytes, can be run"
        )


def _added(tokens: list[dict[str, Any]]) -> dict[str, int]:
    for token in tokens:
        require(token, MATCHING)
    return {token["content"]: token["id"] for token in tokens}


def _words(ids: Mapping[str, int], V: int) -> list[str]:
    _refuse_marked(ids)
    if not ids or sorted(ids.values()) != list(range(len(ids))) or len(ids) > V:
        raise ValueError(f"it does not number at most {V:,} tokens from 0, as config.json says")
    # Some models have spare rows.
    return sorted(ids, key=ids.__getitem__) + [f"<|spare{i}|>" for i in range(len(ids), V)]


def _start_and_end(folder: Path, config: Mapping[str, Any], words: list[str]) -> list[str]:
    """A model with a small vocabulary often keeps GPT-2's id 50256, which there names nothing."""
    settings = {**config, **read_json(folder / "generation_config.json")}
    tokens = []
    for key in "bos_token_id", "eos_token_id":
        given = settings[key] if isinstance(settings.get(key), list) else [settings.get(key)]
        named = {words[i] for i in given if isinstance(i, int) and 0 <= i < len(words)}
        if len(named) > 1:
            raise ValueError(f"{folder} cannot be used: {key} is {given}, and only one can be run")
        tokens.append(named.pop() if named else END_OF_TEXT)
    return tokens
