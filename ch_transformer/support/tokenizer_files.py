"""A tokenizer over bytes as Hugging Face saves it: tokenizer.json, or vocab.json with merges.txt.

Whatever would make `transformers` give other ids is either followed or refused.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ch_transformer.support.byte_codec import END_OF_TEXT, ByteCodec
from ch_transformer.support.json_files import Unsupported, blamed, read_json, require
from common.checkpoint import to_json
from common.translation.subwords import WORD_START

TOKENIZER_FILES = ("tokenizer.json", "vocab.json", "merges.txt", "tokenizer_config.json")
# The options that would change the ids, with the values that `ByteCodec` has.
OPTIONS = {"add_prefix_space": False, "add_bos_token": False, "add_eos_token": False}
CUTTING = {"type": "ByteLevel", "use_regex": True, "add_prefix_space": False}
DIGITS = {"type": "Digits", "individual_digits": True}
MATCHING = {"lstrip": False, "rstrip": False, "single_word": False}
CHAT_KEYS = ("chat_template", "answer_cue")  # the second is ours; see `turns.py`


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

    digits = False
    if (path := folder / "tokenizer.json").exists():
        whole = read_json(path)
        with blamed(path):
            ids, merges, digits = _bytes_model(whole)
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
        markers = [*added, *(word for word in words if word in special)]
        return ByteCodec(words, merges, markers, start, end, digits)


def read_chat(folder: Path) -> dict[str, Any]:
    """What the folder says about the form of a conversation. `turns.py` reads that."""
    settings = read_json(folder / "tokenizer_config.json")
    if (path := folder / "chat_template.jinja").exists():
        with blamed(path):
            settings["chat_template"] = path.read_text("utf-8-sig")
    return {key: settings[key] for key in CHAT_KEYS if settings.get(key) is not None}


def codec_files(codec: ByteCodec, context_size: int, chat: Mapping[str, Any]) -> dict[str, str]:
    """The text of each file that `transformers` needs, by name."""
    ids, words = codec.vocabulary.index, codec.vocabulary.words
    roles = {"bos_token": words[codec.start_id], "eos_token": codec.end, "unk_token": codec.end}
    settings = {
        # GPT-2's class would drop the rule for digits.
        "tokenizer_class": "PreTrainedTokenizerFast" if codec.digits else "GPT2Tokenizer",
        "model_max_length": context_size,
        **{role: token for role, token in roles.items() if token in codec.added},
        "added_tokens_decoder": {str(ids[token]): {"content": token} for token in codec.added},
        **chat,
    }
    files = {"tokenizer_config.json": to_json(settings, indent=1)}
    if codec.digits:  # only tokenizer.json can say so
        return files | {"tokenizer.json": to_json(_whole_tokenizer(codec))}
    merges = "\n".join(["#version: 0.2", *codec.subwords.merges, ""])
    return files | {"vocab.json": to_json(ids), "merges.txt": merges}


def _whole_tokenizer(codec: ByteCodec) -> dict[str, Any]:
    ids, by_bytes = codec.vocabulary.index, CUTTING | {"trim_offsets": True}
    flags = MATCHING | {"normalized": False, "special": True}
    return {
        "version": "1.0",
        "added_tokens": [{"id": ids[token], "content": token, **flags} for token in codec.added],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [DIGITS, by_bytes]},
        "decoder": by_bytes,
        "model": {"type": "BPE", "vocab": ids, "merges": codec.subwords.merges},
    }


def _bytes_model(whole: Mapping[str, Any]) -> tuple[dict[str, int], list[str], bool]:
    """The vocabulary and the merges in a tokenizer.json, and whether it cuts out each digit."""
    model = whole["model"]
    _refuse_marked(model["vocab"])
    require(model, {"type": "BPE", "ignore_merges": False, "byte_fallback": False})
    cutter = whole["pre_tokenizer"] or {"type": "missing"}
    *before, last = cutter.get("pretokenizers", [cutter])
    if before not in ([], [DIGITS]):
        raise Unsupported(f"its pre_tokenizer starts with {before}, and only {DIGITS} can be run")
    require(last, CUTTING)
    if whole.get("normalizer"):
        raise Unsupported("it has a normalizer, and GPT-2's tokenizer has none")
    if len((whole.get("post_processor") or {}).get("single", ())) > 1:
        raise Unsupported("its post_processor adds tokens to every text")
    merges = [merge if isinstance(merge, str) else " ".join(merge) for merge in model["merges"]]
    return model["vocab"], merges, bool(before)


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
