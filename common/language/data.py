"""A language model's data: its settings, and the text as one long row of ids in three parts."""

import math
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, TypeAlias, cast

import numpy as np

from common.core.arrays import Array
from common.language.codecs import LayoutCodec, TextCodec, TokenCodec, unknown_charge
from common.language.passages import hold_out_text, passages
from common.output.printing import notice
from common.resume import Checkpoints
from common.runs.settings import TrainingSettings, fixed, setting
from common.runs.sizes import DEEPEST
from common.splits import can_hold_out, copy_key, fingerprints, has_copy, with_earlier
from common.tokenizer import choose_unit, tokenize
from common.tokenizer.units import UNITS
from common.vocabulary import UNK

_FILE_NAME = re.compile(r"(?i)(.{1,300}[/\\])?\S{1,300}\.(txt|csv|tsv|md|gz)")
Text: TypeAlias = str | Iterable[str]  # one string, or its lines

FEWEST_TOKENS_TO_PICK = 200  # a shorter validation text is too noisy to pick the best epoch
SHORT_TEXT, MANY_RARE = 50_000, 0.25  # characters; a share of the tokens
MOST_SEARCHED = 500_000  # characters of training text, for a passage of the test
MOST_UNKNOWN = 0.5  # of the tokens of a further training
MOST_TOKENS = 32_768  # in one step; each has a score for the whole vocabulary


@dataclass(frozen=True)
class TextSettings(TrainingSettings):
    """How running text is cut up and read. `unit` may also be a tokenizer function."""

    unit: Any = fixed(None, "what a token is; by default it suits the text", UNITS)
    subwords: int = fixed(1000, "byte-pair merges for the unit subwords", low=0)
    min_count: int = fixed(2, "rarer words become <unk>")
    max_words: int = fixed(10_000, "words beyond the commonest so many become <unk>")
    tokenized: bool = fixed(False, "read the text as the Penn Treebank is read")
    time_size: int = setting(35, "tokens of each sequence in a step")
    num_layers: int = fixed(
        1, "depth of the model", high=DEEPEST, flags=("--num-layers", "--layers")
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tokenized and self.unit == "subwords":
            raise ValueError("a tokenized text has its tokens already; choose another unit")


def as_text(text: Text, name: str = "text") -> str:
    """One string. The items of a list, an array or a pandas column become its lines."""
    if isinstance(text, str):
        if _FILE_NAME.fullmatch(text) or ("\n" not in text and os.path.isfile(text)):
            raise _not_a_text(text, name)
        return text
    is_column = isinstance(text, Iterable) and getattr(text, "ndim", 1) == 1
    lines: list[Any] = list(text) if is_column else [text]
    for number, line in enumerate(lines):
        if not isinstance(line, str):
            raise TypeError(
                f"{name} must be a string or a list of lines, but item {number} is a "
                f"{type(line).__name__}"
            )
    if (
        name == "text"
        and lines
        and all(_FILE_NAME.fullmatch(x) and os.path.isfile(x) for x in lines)
    ):
        raise _not_a_text(lines[0], name)
    return "".join(line.removesuffix("\n") + "\n" for line in lines)


def _not_a_text(file_name: str, name: str) -> ValueError:
    return ValueError(
        f"{name} must be the text itself, but {file_name!r} is a file's name; "
        "common.text.read_text reads one"
    )


class TextData:
    """The ids to train on, to pick the best epoch by, and to score once at the end.

    init:   the model to train further. Without it, a codec is learnt from the training part
    units:  those to choose from, if `s` names none. `unit` is the choice

    `ids` has the parts that there are: "train", "valid", "test", and "novel", which is the test
    without the passages that it `repeats` from training. `charges` has the `unknown_charge` of each
    part that is scored.
    """

    def __init__(
        self,
        text: str,
        valid: Text | None,
        test: Text | None,
        s: TextSettings,
        init: Any = None,
        checkpoints: Checkpoints | None = None,
        units: Collection[str] = ("words", "characters"),
    ) -> None:
        if not text.strip():
            raise ValueError("the text to train on is empty")
        text = text.removesuffix("\n") + "\n"  # an editor may or may not end the last line
        given = {"train": text, "valid": valid, "test": test}
        texts = {role: as_text(x, role) for role, x in given.items() if x is not None}
        missing = [role for role in given if role not in texts]
        former = checkpoints and checkpoints.former_split()
        if not former and can_hold_out(init, missing):
            texts |= hold_out_text(text, missing, init)

        if init is None:
            self.unit, self.why = choose_unit([text], units, s.unit)
            may_change = self.unit == "words" and not (s.unit or s.tokenized or former)
            if may_change and _has_many_rare_words(texts["train"], s.min_count):
                self.unit, self.why = "subwords", "Unit: subwords, since the text is very short"
            self.codec = learn_codec(texts["train"], replace(s, unit=self.unit))
        else:
            self.unit, self.codec = s.unit or init.codec.unit, init.codec
            self.why = f"Unit: {getattr(self.unit, '__name__', self.unit)}, as the model's"
        self.vocab_size = len(self.codec.vocabulary)

        own = fingerprints(passages(texts["train"]))
        self.trained_on = with_earlier(own, init)
        self.repeats = self._set_repeats_apart(texts, own, init)
        self.ids = {role: self.codec.encode(part) for role, part in texts.items()}
        scored = texts.keys() - {"train"}
        self.charges = {r: unknown_charge(self.codec, texts[r], self.ids[r]) for r in scored}
        if former:
            self.ids |= former(self.ids["train"], missing, None)
        for role in "train", "valid", "test":
            if given[role] is not None and len(self.ids[role]) < 2:
                count = len(self.ids[role])
                raise ValueError(f"the {role} text has {count} tokens, and needs 2 or more")
        self.train, self.valid, self.test = (self.ids.get(r, self.ids["train"][:0]) for r in given)
        self.picks_epoch = len(self.valid) >= FEWEST_TOKENS_TO_PICK
        if init is not None and not (checkpoints and checkpoints.resume):
            self._check_known(texts["train"])

    def steps(self, batch_size: int, time_size: int) -> int:
        """The steps of one pass over the training text."""
        if batch_size * time_size > MOST_TOKENS:
            raise ValueError(
                f"batch_size {batch_size:,} x time_size {time_size:,} is over the limit of "
                f"{MOST_TOKENS:,} tokens in a step"
            )
        return math.ceil(len(self.train) / (batch_size * time_size))

    def unigram_log_probabilities(self) -> Array:
        """log P(token) from the counts alone, (V,). Adding one leaves no token impossible."""
        counts = np.bincount(self.train, minlength=self.vocab_size) + 1
        return np.log(counts / counts.sum())

    def scores(self, perplexity: float) -> dict[str, float]:
        """A model's test perplexity beside the baseline's, and in other units."""
        loss, baseline = math.log(perplexity), -self.unigram_log_probabilities()[self.test].mean()
        scores = {
            "test_perplexity": perplexity,
            "test_loss": loss,
            "baseline_perplexity": math.exp(baseline) * self.charges.get("test", 1),
        }
        if self._unknown_share(self.test) < 0.001:  # or many characters would not be predicted
            characters = max(1, len(self.codec.decode(self.test)))
            scores["test_bits_per_character"] = loss * len(self.test) / characters / math.log(2)
        return scores

    def __str__(self) -> str:
        sizes = (
            f"{self.why}\n"
            f"{len(self.train):,} tokens to train on, {len(self.valid):,} for validation and "
            f"{len(self.test):,} for the test; {self.vocab_size:,} in the vocabulary"
        )
        if (share := self._unknown_share(self.test)) < 0.001:
            return sizes
        return f"{sizes}\n{share:.1%} of the test tokens are rare or new, and are read as {UNK}."

    def _set_repeats_apart(self, texts: dict[str, str], own: Array, init: Any) -> int:
        """Count the test's passages that training has too, and put the others under "novel"."""
        parts = passages(texts.get("test", ""))
        filled = np.array([bool(part.strip()) for part in parts], bool)
        repeated = has_copy(parts, own, init) & filled
        if parts and len(texts["train"]) < MOST_SEARCHED:  # a repeat may break at other places
            whole = copy_key(texts["train"])
            repeated |= [len(key) >= 30 and key in whole for key in map(copy_key, parts)]
        if repeated.any() and repeated.sum() < filled.sum():
            texts["novel"] = "".join(compress(parts, ~repeated))
        elif repeated.any():
            notice("Every line of the test text is also trained on, so its score measures memory.")
        return int(repeated.sum())

    def _check_known(self, text: str) -> None:
        if (share := self._unknown_share(self.train)) > MOST_UNKNOWN:
            raise ValueError(
                f"{share:.0%} of the tokens, such as {self.codec.unseen(text[:10_000])[:3]}, are "
                "outside the vocabulary that init keeps; train a new model on this text"
            )

    def _unknown_share(self, ids: Array) -> float:
        vocabulary = self.codec.vocabulary
        return float(np.mean(ids == vocabulary[UNK])) if vocabulary.unknown and len(ids) else 0.0


def _has_many_rare_words(text: str, min_count: int) -> bool:
    """A model never writes <unk>, so with many of them it could not write even its own text."""
    counts = Counter(tokenize(text, lower=False) if len(text) < SHORT_TEXT else ())
    return sum(n for n in counts.values() if n < min_count) > MANY_RARE * counts.total()


def learn_codec(text: str, s: TextSettings) -> TextCodec:
    """The codec that the settings describe.

    Among whole words, the rare ones become <unk>: they stand in for the new words to come.
    Subwords and characters can spell any word.
    """
    if s.tokenized:
        return TokenCodec.learn(text, s.unit, s.min_count, s.max_words)
    if s.unit == "subwords":
        codec = LayoutCodec.learn([text], s.subwords, unit="words")
    elif s.unit == "characters":
        codec = LayoutCodec.learn([text], unit=s.unit)
    else:
        codec = LayoutCodec.learn([text], 0, s.min_count, s.max_words, unit=s.unit, spell=False)
    return cast(LayoutCodec, codec)
