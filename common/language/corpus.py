"""A language model's data: text as one long row of ids, in three parts."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from common.core.arrays import Array
from common.language.codecs import TextCodec, learn_codec
from common.tokenizer import choose_unit
from common.vocabulary import UNK

Text: TypeAlias = str | Iterable[str]  # one string, or its lines

PIECE = 500  # tokens in a held-out piece, at most: long enough for context to count
TURNS = {"valid": 9, "test": 19}  # of every CYCLE pieces, these are held out
CYCLE = 20
MOST_TOKENS = 32_768  # in one step; each has a score for the whole vocabulary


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


@dataclass
class Corpus:
    """The ids to train on, to pick the best epoch by, and to score once at the end."""

    codec: TextCodec
    train: Array
    valid: Array
    test: Array

    @classmethod
    def split(cls, codec: TextCodec, text: str, valid: Text | None, test: Text | None) -> "Corpus":
        """Encode the texts.

        A missing part takes 5% of the training text, in pieces from all over it: the end alone
        may be an index or a licence, and would pick the wrong epoch.
        """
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
        ids["train"] = whole[~np.isin(turn, list(missing.values()))]
        return cls(codec, **ids)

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
        counts = np.bincount(self.train, minlength=len(self.codec.vocabulary)) + 1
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
            f"{len(self.train):,} tokens to train on, {len(self.valid):,} for validation and "
            f"{len(self.test):,} for the test; {len(self.codec.vocabulary):,} in the vocabulary"
        )
        if (share := self._unknown_share()) < 0.001:
            return sizes
        return f"{sizes}\n{share:.1%} of the test tokens are rare or new, and count as one, {UNK}."

    def _unknown_share(self) -> float:
        vocabulary = self.codec.vocabulary
        return float(np.mean(self.test == vocabulary[UNK])) if vocabulary.unknown else 0.0


def make_corpus(
    text: str,
    valid: Text | None,
    test: Text | None,
    codec: TextCodec | None,
    settings: dict[str, Any],
    units: Collection[str],
    verbose: bool,
) -> Corpus:
    """A training function's data. Without a `codec`, one is learnt from `text`.

    units: those to choose from if the settings name none. The choice goes into the settings
    """
    if not text.strip():
        raise ValueError("the text to train on is empty")
    text = text.removesuffix("\n") + "\n"  # an editor may or may not end the last line
    if codec is None:
        settings["unit"], reason = choose_unit([text], units, settings["unit"])
        codec = learn_codec(text, settings)
    else:
        reason = f"Unit: {getattr(settings['unit'], '__name__', settings['unit'])}, as the model's"
    corpus = Corpus.split(codec, text, valid, test)
    if verbose:
        print(reason, corpus, sep="\n")
    return corpus
