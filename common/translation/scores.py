"""BLEU and chrF for a whole test set, equal to sacreBLEU's."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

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
    matches, written = np.zeros((2, BLEU_ORDER), int)
    wanted, rest = 0, iter(sentences[N:])
    for words, size in zip(sentences, sizes):
        group = list(islice(rest, size))
        wanted += min(map(len, group), key=lambda length: (abs(length - len(words)), length))
        for n in range(1, BLEU_ORDER + 1):
            ours, allowed = _ngrams(words, n), Counter[tuple]()
            for reference in group:
                allowed |= _ngrams(reference, n)  # the highest count in any one reference
            matches[n - 1] += _shared(ours, allowed)
            written[n - 1] += ours.total()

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
    total = np.zeros((3, CHRF_ORDER), int)
    for hypothesis, group in zip(hypotheses, groups):
        total += max((_character_counts(hypothesis, text) for text in group), key=_f_score)
    score = _f_score(total)
    options = f"case:mixed|eff:yes|nc:{CHRF_ORDER}|nw:0|space:no"
    return Score("chrF2", score, f"{_nrefs(sizes)}|{options}")


def _ngrams(symbols: Sequence[str], n: int) -> Counter[tuple]:
    """How often each run of n words or characters occurs."""
    return Counter(zip(*(symbols[i:] for i in range(n))))


def _shared(a: Counter[tuple], b: Counter[tuple]) -> int:
    """The n-grams that both have, each as often as the one that has fewer."""
    return sum(min(a[gram], b[gram]) for gram in a.keys() & b.keys())


def _character_counts(hypothesis: str, reference: str) -> Array:
    """(3, order): the n-grams that are shared, in the hypothesis, and in the reference."""
    hypothesis, reference = "".join(hypothesis.split()), "".join(reference.split())
    counts = []
    for n in range(1, CHRF_ORDER + 1):
        ours, theirs = _ngrams(hypothesis, n), _ngrams(reference, n)
        # As in sacreBLEU, a reference too short to have any n-gram does not judge that order.
        counts.append((_shared(ours, theirs), ours.total() if theirs else 0, theirs.total()))
    return np.transpose(counts)


def _f_score(counts: Array) -> float:
    """chrF from `_character_counts`."""
    orders = [(shared, ours, theirs) for shared, ours, theirs in counts.T.tolist() if ours]
    P = sum(shared / ours for shared, ours, _ in orders) / max(len(orders), 1)
    R = sum(shared / theirs for shared, _, theirs in orders) / max(len(orders), 1)
    return 100 * (1 + CHRF_BETA**2) * P * R / (CHRF_BETA**2 * P + R) if P else 0.0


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
