"""A language model's data: its settings, and the text as one long row of ids in three parts."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, cast

import numpy as np

from common.core.arrays import Array
from common.language.codecs import UNITS, LayoutCodec, TextCodec, TokenCodec
from common.runs.settings import TrainingSettings, fixed, setting
from common.runs.sizes import DEEPEST
from common.tokenizer import choose_unit
from common.vocabulary import UNK

Text: TypeAlias = str | Iterable[str]  # one string, or its lines

PIECE = 500  # tokens in a held-out piece, at most: long enough for context to count
TURNS = {"valid": 9, "test": 19}  # of every CYCLE pieces, these are held out
CYCLE = 20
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
        return text
    is_column = isinstance(text, Iterable) and getattr(text, "ndim", 1) == 1
    lines: list[Any] = list(text) if is_column else [text]
    for number, line in enumerate(lines):
        if not isinstance(line, str):
            raise TypeError(
                f"{name} must be a string or a list of lines, but item {number} is a "
                f"{type(line).__name__}"
            )
    return "".join(line.removesuffix("\n") + "\n" for line in lines)


class TextData:
    """The ids to train on, to pick the best epoch by, and to score once at the end.

    codec: that of the model to train further. Without it, one is learnt from `text`
    units: those to choose from, if `s` names none. `unit` is the choice

    A missing part takes 5% of the training text, in pieces from all over it: the end alone
    may be an index or a licence, and would pick the wrong epoch.
    """

    def __init__(
        self,
        text: str,
        valid: Text | None,
        test: Text | None,
        s: TextSettings,
        codec: TextCodec | None = None,
        units: Collection[str] = ("words", "characters"),
    ) -> None:
        if not text.strip():
            raise ValueError("the text to train on is empty")
        text = text.removesuffix("\n") + "\n"  # an editor may or may not end the last line
        if codec is None:
            self.unit, self.why = choose_unit([text], units, s.unit)
            codec = learn_codec(text, replace(s, unit=self.unit))
        else:
            self.unit = s.unit
            self.why = f"Unit: {getattr(self.unit, '__name__', self.unit)}, as the model's"
        self.codec, self.vocab_size = codec, len(codec.vocabulary)

        texts = {"train": text, "valid": valid, "test": test}
        ids = {role: codec.encode(as_text(t, role)) for role, t in texts.items() if t is not None}
        for role, part in ids.items():
            least = 2 * CYCLE if role == "train" and len(ids) < 3 else 2
            if len(part) < least:
                raise ValueError(
                    f"the {role} text has {len(part)} tokens, and needs {least} or more"
                )
        whole = ids["train"]
        turn = np.arange(len(whole)) // max(1, min(PIECE, len(whole) // CYCLE)) % CYCLE
        missing = {role: number for role, number in TURNS.items() if role not in ids}
        ids |= {role: whole[turn == number] for role, number in missing.items()}
        self.train = whole[~np.isin(turn, list(missing.values()))]
        self.valid, self.test = ids["valid"], ids["test"]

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
            "baseline_perplexity": math.exp(baseline),
        }
        if self._unknown_share() < 0.001:  # one <unk> is far easier to predict than a rare word
            characters = max(1, len(self.codec.decode(self.test)))
            scores["test_bits_per_character"] = loss * len(self.test) / characters / math.log(2)
        return scores

    def __str__(self) -> str:
        sizes = (
            f"{self.why}\n"
            f"{len(self.train):,} tokens to train on, {len(self.valid):,} for validation and "
            f"{len(self.test):,} for the test; {self.vocab_size:,} in the vocabulary"
        )
        if (share := self._unknown_share()) < 0.001:
            return sizes
        return f"{sizes}\n{share:.1%} of the test tokens are rare or new, and count as one, {UNK}."

    def _unknown_share(self) -> float:
        vocabulary = self.codec.vocabulary
        return float(np.mean(self.test == vocabulary[UNK])) if vocabulary.unknown else 0.0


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
