"""The one place that knows the files of earlier releases.

`read_model` passes each header through `upgraded`, so all other code sees today's format.
The weights and their names are the same in every version.

    version 1, release 0.1.0    no list of layers. Only model.resume.npz has notes, and those mix
                                the flags with the settings
    version 2, release 0.2.0    a few settings have other names, or were recorded wrongly. No
                                fingerprints of the training texts
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from common.splits import copy_key, split_by_key
from common.tokenizer import tokenize

Header = dict[str, Any]

LABELLERS = ("tagger", "classifier")
# Release 0.1.0 kept no list of a run's files. Its training scripts drew these.
UNLISTED_FILES = [
    f"{name}.png"
    for name in ("loss", "validation", "alignment", "learning", "tags", "perplexity", "word_map")
]
# These had no flag, and one value for each kind of model.
_UNRECORDED: dict[str, Header] = {
    **dict.fromkeys(LABELLERS, {"optimizer": "adam", "warmup": 20, "hold": 0.0, "max_grad": 1.0}),
    "language-model": {"warmup": 20, "hold": 0.4, "max_grad": 0.25},
    "gpt": {"warmup": 10, "hold": 0.1, "max_grad": 1.0},
}
_ROLES = ("text", "label", "source", "target")
_RENAMED_FLAGS = {"layers": "num_layers", "tokenizer": "unit"}
_NO_SETTINGS = (
    *("script", "seed", "encoding", "preset", "models", "vectors"),
    *("data", "train", "valid", "test", "text", "pairs", "source", "target"),
    *("text_column", "label_column", "source_column", "target_column"),
)


def upgraded(header: Header, state_notes: Callable[[], Header]) -> Header:
    """The header of any version in today's form.

    state_notes: reads the notes of the model.resume.npz beside the file; {} if there is none
    """
    header = {"notes": {}, "layers": {}, "options": {}, **header}
    if header["version"] < 2:
        _from_version_1(header, state_notes)
    if header["version"] < 3:
        _from_version_2(header)
    return header


def _from_version_1(header: Header, state_notes: Callable[[], Header]) -> None:
    kind, card, notes = header["kind"], header["settings"], header["notes"]
    if kind == "language-model":
        card["model"]["dropout"] = card["model"].pop("dropout_ratio")
    if kind.startswith("word2vec"):
        card["unit"] = _unit_of(header["vocabularies"]["words"])
    if "source" in card:
        card["by_sentence"] = False

    if not notes:  # model.npz
        notes |= {k: v for k, v in state_notes().items() if k in ("flags", "settings", "history")}
        notes.setdefault("flags", {})  # only a script wrote such a file
        return
    flags = {_RENAMED_FLAGS.get(name, name): x for name, x in notes.get("settings", {}).items()}
    if "script" in flags:
        flags["script"] = "train_" + flags["script"].removeprefix("train_")
    if isinstance(flags.get("model"), list):
        flags["models"] = flags.pop("model")
    notes["flags"] = flags
    notes["settings"] = {k: v for k, v in flags.items() if k not in _NO_SETTINGS}
    if scores := notes.get("history", {}).get("scores"):  # it stored the best, but no direction
        notes["history"]["higher_is_better"] = notes["position"]["best_score"] > min(scores)
    if kind in LABELLERS:
        notes["settings"] |= {"near_copies": False, "balance": False}


def _from_version_2(header: Header) -> None:
    kind, card, notes = header["kind"], header["settings"], header["notes"]
    settings = notes["settings"] = _UNRECORDED.get(kind, {}) | notes.get("settings", {})
    if kind in LABELLERS:
        settings |= card["reader"] | card["model"]
        settings |= {name: card[name] for name in ("features", "unit")}
        settings["class_names"] = card.get("class_names")
        notes["split"] = f"{kind}-2" if settings.pop("near_copies", True) else "labeller-1"
        if kind == "tagger":
            del settings["class_names"]
            settings.pop("balance", None)
    elif "source" in card:
        _translator_from_version_2(header)
    elif kind.startswith("word2vec"):
        card["model"] = card.pop("model_class", card["model"])
        card["keep_case"] = any(word != word.lower() for word in header["vocabularies"]["words"])
        notes["settings"] = card
    elif kind in ("SimpleCBOW", "SimpleSkipGram"):
        notes.pop("data", None)  # a hash of the settings, since the text never changes
    elif kind in ("language-model", "gpt"):
        notes["split"] = "ids"
        if "unit" in card:
            settings |= {"unit": card["unit"], "tokenized": True}
    flags = notes.get("flags", {})
    if columns := {role: flags[f"{role}_column"] for role in _ROLES if flags.get(f"{role}_column")}:
        notes["columns"] = columns


def _translator_from_version_2(header: Header) -> None:
    kind, card, notes = header["kind"], header["settings"], header["notes"]
    settings, design = notes["settings"], card["model"]
    settings.pop("replaces", None)
    settings["max_grad"] = 1.0
    if kind == "Transformer":
        settings["hold"] = 0.0
        settings |= {"norm": design.get("norm"), "norm_first": design.get("norm_first", False)}
    elif kind in ("Seq2seq", "PeekySeq2seq"):
        plain = "reversed" if card["source"]["reverse"] else "plain"
        settings["model"] = plain if kind == "Seq2seq" else "peeky"
    elif kind in ("AttentionSeq2seq", "BahdanauSeq2seq"):
        settings["cell"] = design.get("cell", "lstm")
        if not isinstance(design.get("attention"), dict):  # which names a class of one's own
            additive = "additive" if design.get("attention", True) else "none"
            settings["attention"] = additive if kind == "BahdanauSeq2seq" else "dot"

    for side in "source", "target":  # the units were recorded as given, not as chosen
        unit = "words" if card[side]["unit"] == "spaces" else card[side]["unit"]
        merges = header["vocabularies"][f"{side}_merges"]
        unit = "subwords" if merges and unit == "words" else unit
        settings[f"{side}_unit"] = settings.get(f"{side}_unit") or unit
    if settings["source_unit"] == settings["target_unit"]:
        settings["unit"] = settings.get("unit") or settings["source_unit"]
    first = not card["target"].get("spell") and not notes.get("flags", {}).get("init")
    notes["split"] = "translator-1" if first else "translator-2"


def _unit_of(words: list[str]) -> str:
    """Version 1 does not record word2vec's unit, but the words show it."""
    if all(len(word) == 1 for word in words):
        return "characters"
    return "words" if all(len(tokenize(word)) == 1 for word in words) else "spaces"


# A stopped run goes on with the split that it began with, or it would train on its own test data.
# Each function takes the rows, the parts to hold out and the run's generator.


def _pairs(key: Callable[[str], str], pairs: list, roles: list[str], rng: Any) -> Header:
    keys = [key(source) for source, _ in pairs]
    if (sources := len(set(keys))) < 50:
        return {"train": pairs}
    most = {"valid": 1000, "test": 5000}
    return _dealt(pairs, keys, {role: min(0.1, most[role] / sources) for role in roles}, 0)


def _examples(key: Callable, by_class: bool, rows: list, roles: list[str], rng: Any) -> Header:
    classes = [example.labels[0] for example in rows] if by_class else None
    shares = dict.fromkeys(roles, min(0.1, 3000 / len(rows)))
    return _dealt(rows, map(key, rows), shares, rng, classes)


def _dealt(rows: list, keys: Any, shares: Header, rng: Any, classes: Any = None) -> Header:
    dealt = split_by_key(keys, (1 - sum(shares.values()), *shares.values()), rng, classes)
    return {role: [rows[i] for i in chosen] for role, chosen in zip(["train", *shares], dealt)}


def _ids(ids: Any, roles: list[str], rng: Any) -> Header:
    turn = np.arange(len(ids)) // max(1, min(500, len(ids) // 20)) % 20
    turns = {role: {"valid": 9, "test": 19}[role] for role in roles}
    held_out = {role: ids[turn == number] for role, number in turns.items()}
    return held_out | {"train": ids[~np.isin(turn, list(turns.values()))]}


FORMER_SPLITS: dict[str, Callable[..., Header]] = {
    "translator-1": partial(_pairs, lambda source: " ".join(tokenize(source)).removesuffix(" .")),
    "translator-2": partial(_pairs, copy_key),
    "labeller-1": partial(_examples, lambda example: " ".join(example.tokens).lower(), False),
    "tagger-2": partial(_examples, lambda example: copy_key(example.text), False),
    "classifier-2": partial(_examples, lambda example: copy_key(example.text), True),
    "ids": _ids,
}
