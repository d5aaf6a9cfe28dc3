"""BLEU and chrF for a whole test set, equal to sacreBLEU's with one reference a sentence."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from common.core.arrays import Array

BLEU_ORDER = 4  # words
CHRF_ORDER = 6  # characters
CHRF_BETA = 2  # recall counts this many times as much as precision

# The "13a" rules of WMT's mteval-v13a script, in order. Scores are comparable only under the same
# rules, so `common.tokenizer` cannot stand in.
_ENTITIES = {"&quot;": '"', "&amp;": "&", "&lt;": "<", "&gt;": ">"}
_RULES_13A = (
    (r"""([!"#$%&()*+/:;<=>?@\[\\\]^_`{|}~])""", r" \1 "),
    (r"([^0-9])([.,])", r"\1 \2 "),  # a point or comma stands alone, unless between digits
    (r"([.,])([^0-9])", r" \1 \2"),
    (r"([0-9])-", r"\1 - "),
)


@dataclass(frozen=True)
class Score:
    """A score from 0 to 100. It prints with its settings, without which it cannot be compared."""

    name: str
    score: float
    settings: str

    def __str__(self) -> str:
        return f"{self.name} {self.score:.2f} ({self.settings})"


def bleu(
    hypotheses: Sequence[str], references: Sequence[str], tokenize: str = "13a", lower: bool = False
) -> Score:
    """BLEU (Papineni et al., 2002): how many of the translation's word n-grams are right.

        BLEU = 100 BP (p_1 p_2 p_3 p_4)^(1/4)
        p_n  = matching n-grams / n-grams in the hypotheses
        BP   = min(1, exp(1 - reference words / hypothesis words))

    tokenize: "13a" for text as people write it, or "none" for text that is already tokenised
    """
    if tokenize not in ("13a", "none"):
        raise ValueError(f'BLEU: tokenize must be "13a" or "none", got {tokenize!r}')
    texts = [text.lower() if lower else text for text in _join("BLEU", hypotheses, references)]
    sentences = _tokenize_13a(texts) if tokenize == "13a" else [text.split() for text in texts]
    ids: dict[str, int] = {}
    symbols = [ids.setdefault(word, len(ids)) for word in chain.from_iterable(sentences)]
    lengths = np.array([len(sentence) for sentence in sentences])
    matches = _count_matches(np.array(symbols, np.int64), lengths, BLEU_ORDER)
    written, wanted = _count_ngrams(lengths, BLEU_ORDER).sum(axis=1)  # (order,) each

    score = 0.0
    if matches.any() and written.all():
        # One p_n of 0 would hide all the others, so such orders get 1/2, 1/4, ... of a match.
        smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0))
        brevity_penalty = min(1, math.exp(1 - wanted[0] / written[0]))
        score = 100 * brevity_penalty * math.exp(np.log(smoothed / written).mean())
    case = "lc" if lower else "mixed"
    return Score("BLEU", score, f"nrefs:1|case:{case}|eff:no|tok:{tokenize}|smooth:exp")


def chrf(hypotheses: Sequence[str], references: Sequence[str]) -> Score:
    """chrF (Popović, 2015): the F-score of character n-grams, spaces left out.

        chrF = 100 (1 + beta^2) P R / (beta^2 P + R)
        P, R = precision and recall, each averaged over n = 1 .. 6

    It gives credit for a right stem with a wrong ending, so it suits Korean better than BLEU.
    """
    texts = ["".join(text.split()) for text in _join("chrF", hypotheses, references)]
    symbols = np.fromiter(map(ord, "".join(texts)), np.int64)
    lengths = np.array([len(text) for text in texts])
    matches = _count_matches(symbols, lengths, CHRF_ORDER)
    written, wanted = _count_ngrams(lengths, CHRF_ORDER)  # (N, order) each
    # As in sacreBLEU, a reference too short to have any n-gram does not judge that order.
    written, wanted = (written * (wanted > 0)).sum(axis=0), wanted.sum(axis=0)

    score = 0.0
    if matches.any():
        used = written > 0
        P, R = (matches[used] / written[used]).mean(), (matches[used] / wanted[used]).mean()
        score = float(100 * (1 + CHRF_BETA**2) * P * R / (CHRF_BETA**2 * P + R))
    return Score("chrF2", score, f"nrefs:1|case:mixed|eff:yes|nc:{CHRF_ORDER}|nw:0|space:no")


def _join(name: str, hypotheses: Sequence[str], references: Sequence[str]) -> list[str]:
    """The N hypotheses and then the N references."""
    texts = [*hypotheses, *references]
    bare_string = isinstance(hypotheses, str) or isinstance(references, str)
    if bare_string or not all(isinstance(text, str) for text in texts):
        raise TypeError(f"{name} takes two lists of strings, with one sentence in each string")
    if len(hypotheses) != len(references) or not texts:
        raise ValueError(f"{name}: {len(hypotheses)} hypotheses for {len(references)} references")
    return texts


def _count_ngrams(lengths: Array, order: int) -> Array:
    """(2N,) lengths -> (2, N, order): a sentence of length L has L - n + 1 n-grams."""
    return np.maximum(lengths.reshape(2, -1, 1) - np.arange(order), 0)


def _count_matches(symbols: Array, lengths: Array, order: int) -> Array:
    """For n = 1 .. order, the sum over pairs and n-grams of min(count written, count wanted).

    symbols: the N hypotheses and then the N references, end to end; lengths: (2N,)

    Every n-gram gets a number, made from the number of its first n - 1 symbols and its last
    symbol. The 0-gram's number is that of its sentence pair, so only partners can match.
    """
    N, base = len(lengths) // 2, symbols.max(initial=0) + 1
    sentence = np.repeat(np.arange(2 * N), lengths)
    end, is_reference = np.cumsum(lengths)[sentence], sentence >= N
    start, gram = np.arange(len(symbols)), sentence % N
    matches = np.zeros(order, np.int64)
    for n in range(order):
        fits = start + n < end[start]
        start = start[fits]
        distinct, gram = np.unique(gram[fits] * base + symbols[start + n], return_inverse=True)
        wanted = np.bincount(gram[is_reference[start]], minlength=len(distinct))
        shared = np.minimum(np.bincount(gram) - wanted, wanted)
        matches[n] = shared.sum()
        matched = shared[gram] > 0  # only these can grow into a longer match
        start, gram = start[matched], gram[matched]
    return matches


def _tokenize_13a(texts: list[str]) -> list[list[str]]:
    # No rule looks past a space, so each distinct chunk between spaces is worked out once.
    cleaned = (text.rstrip().replace("<skipped>", "").replace("-\n", "") for text in texts)
    sentences = [text.split() for text in cleaned]
    tokens = {chunk: _split_13a(chunk) for chunk in set(chain.from_iterable(sentences))}
    return [[token for chunk in sentence for token in tokens[chunk]] for sentence in sentences]


def _split_13a(chunk: str) -> list[str]:
    if chunk.isalnum():
        return [chunk]
    for entity, character in _ENTITIES.items():
        chunk = chunk.replace(entity, character)
    for pattern, replacement in _RULES_13A:
        chunk = re.sub(pattern, replacement, f" {chunk} ")
    return chunk.split()
