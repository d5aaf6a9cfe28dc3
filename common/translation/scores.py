"""BLEU and chrF for a whole test set, equal to sacreBLEU's."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from common.core.arrays import Array
from common.tokenizer import lacks_spaces

References = Sequence[str | Sequence[str]]  # for each hypothesis, one right translation or several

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
    hypotheses: Sequence[str],
    references: References,
    tokenize: str | None = None,
    lower: bool = False,
    effective_order: bool = False,
) -> Score:
    """BLEU (Papineni et al., 2002): how many of the translation's word n-grams are right.

        BLEU = 100 BP (p_1 p_2 p_3 p_4)^(1/4)
        p_n  = n-grams that some reference has too / n-grams in the hypotheses
        BP   = min(1, exp(1 - words in the references of nearest length / hypothesis words))

    tokenize:        "13a" for text as people write it, "none" for text that is already tokenised,
                     or "char". The default is "char" for scripts without spaces, and else "13a"
    effective_order: leave out a p_n for which all hypotheses are too short, rather than score 0
    """
    hypotheses, groups = _checked("BLEU", hypotheses, references)
    texts = [text.lower() if lower else text for text in chain(hypotheses, *groups)]
    N, sizes = len(hypotheses), [len(group) for group in groups]
    tokenize = tokenize or ("char" if lacks_spaces(texts[N:]) else "13a")
    if tokenize == "13a":
        sentences = _tokenize_13a(texts)
    elif tokenize in ("none", "char"):
        sentences = [(" ".join(text) if tokenize == "char" else text).split() for text in texts]
    else:
        raise ValueError(f'BLEU: tokenize must be "13a", "none" or "char", got {tokenize!r}')
    ids: dict[str, int] = {}
    symbols = [ids.setdefault(word, len(ids)) for word in chain.from_iterable(sentences)]
    lengths = np.array([len(sentence) for sentence in sentences])
    matches = _count_matches(np.array(symbols, np.int64), lengths, sizes, BLEU_ORDER).sum(axis=0)
    written = _count_ngrams(lengths[:N], BLEU_ORDER).sum(axis=0)
    distance = abs(lengths[N:] - np.repeat(lengths[:N], sizes))
    wanted = lengths[N:][_first_by(sizes, distance, lengths[N:])].sum()

    score = 0.0
    if matches.any() and (effective_order or written.all()):
        # One p_n of 0 would hide all the others, so such orders get 1/2, 1/4, ... of a match.
        smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0))
        p = smoothed[written > 0] / written[written > 0]
        brevity_penalty = min(1, math.exp(1 - wanted / written[0]))
        score = 100 * brevity_penalty * math.exp(np.log(p).mean())
    options = f"case:{'lc' if lower else 'mixed'}|eff:{'yes' if effective_order else 'no'}"
    return Score("BLEU", score, f"{_nrefs(sizes)}|{options}|tok:{tokenize}|smooth:exp")


def chrf(hypotheses: Sequence[str], references: References) -> Score:
    """chrF (Popović, 2015): the F-score of character n-grams, spaces left out.

        chrF = 100 (1 + beta^2) P R / (beta^2 P + R)
        P, R = precision and recall, each averaged over n = 1 .. 6

    It gives credit for a right stem with a wrong ending, so it suits Korean better than BLEU.
    Of several references, the one that gives a hypothesis its best score counts.
    """
    hypotheses, groups = _checked("chrF", hypotheses, references)
    sizes = [len(group) for group in groups]
    repeated = [text for text, group in zip(hypotheses, groups) for _ in group]
    texts = ["".join(text.split()) for text in chain(repeated, *groups)]
    symbols = np.fromiter(map(ord, "".join(texts)), np.int64)
    lengths = np.array([len(text) for text in texts])
    matches = _count_matches(symbols, lengths, [1] * len(repeated), CHRF_ORDER)
    written, wanted = np.split(_count_ngrams(lengths, CHRF_ORDER), 2)
    # As in sacreBLEU, a reference too short to have any n-gram does not judge that order.
    counts = np.stack([matches, written * (wanted > 0), wanted])  # (3, references, order)
    best = _first_by(sizes, -_f_score(*counts))
    score = float(_f_score(*counts[:, best].sum(axis=1)))
    options = f"case:mixed|eff:yes|nc:{CHRF_ORDER}|nw:0|space:no"
    return Score("chrF2", score, f"{_nrefs(sizes)}|{options}")


def _f_score(matches: Array, written: Array, wanted: Array) -> Array:
    """chrF from (..., order) counts."""
    orders = np.maximum((written > 0).sum(axis=-1), 1)
    P = (matches / np.maximum(written, 1)).sum(axis=-1) / orders
    R = (matches / np.maximum(wanted, 1)).sum(axis=-1) / orders
    return 100 * (1 + CHRF_BETA**2) * P * R / np.where(P > 0, CHRF_BETA**2 * P + R, 1)


def _checked(
    name: str, hypotheses: Sequence[str], references: References
) -> tuple[list[str], list[list[str]]]:
    """The hypotheses, and a list of references for each."""
    groups = [[group] if isinstance(group, str) else list(group) for group in references]
    bare_string = isinstance(hypotheses, str) or isinstance(references, str)
    if bare_string or not all(isinstance(text, str) for text in chain(hypotheses, *groups)):
        raise TypeError(f"{name} takes two lists of strings, with one sentence in each string")
    if len(hypotheses) != len(groups) or not groups or not all(groups):
        raise ValueError(
            f"{name}: {len(hypotheses)} hypotheses for {sum(map(bool, groups))} references; "
            "give each hypothesis one reference, or a list of them"
        )
    return list(hypotheses), groups


def _nrefs(sizes: list[int]) -> str:
    return f"nrefs:{sizes[0] if len(set(sizes)) == 1 else 'var'}"


def _first_by(sizes: list[int], *keys: Array) -> Array:
    """In each group of references, the one with the lowest keys. `sizes` are the groups'."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    return np.lexsort((*keys[::-1], group))[np.cumsum(sizes) - sizes]


def _count_ngrams(lengths: Array, order: int) -> Array:
    """(N,) lengths -> (N, order): a sentence of length L has L - n + 1 n-grams."""
    return np.maximum(lengths[:, np.newaxis] - np.arange(order), 0)


def _count_matches(symbols: Array, lengths: Array, sizes: list[int], order: int) -> Array:
    """(N, order): the sum over n-grams of min(count written, highest count in one reference).

    symbols: the N hypotheses and then their references, end to end, with these `lengths`
    sizes:   (N,) how many references each hypothesis has

    Every n-gram gets a number, made from the number of its first n - 1 symbols and its last
    symbol. The 0-gram's number is that of its hypothesis, so only partners can match.
    """
    N, base = len(sizes), symbols.max(initial=0) + 1
    sentence = np.repeat(np.arange(len(lengths)), lengths)
    owner = np.concatenate([np.arange(N), np.repeat(np.arange(N), sizes)])[sentence]
    end = np.cumsum(lengths)[sentence]
    start, gram = np.arange(len(symbols)), owner
    matches = np.zeros((N, order), np.int64)
    for n in range(order):
        fits = start + n < end[start]
        start = start[fits]
        distinct, gram = np.unique(gram[fits] * base + symbols[start + n], return_inverse=True)
        is_written = sentence[start] < N
        written = np.bincount(gram[is_written], minlength=len(distinct))
        in_reference = (gram * len(lengths) + sentence[start])[~is_written]
        in_reference, counts = np.unique(in_reference, return_counts=True)
        wanted, owners = np.zeros((2, len(distinct)), np.int64)
        np.maximum.at(wanted, in_reference // len(lengths), counts)
        shared = np.minimum(written, wanted)
        owners[gram] = owner[start]
        matches[:, n] = np.bincount(owners, shared, N)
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
