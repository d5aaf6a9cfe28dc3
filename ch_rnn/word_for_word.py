"""The baseline that seq2seq has to beat: look each word up, and keep the order."""

from collections import Counter
from collections.abc import Iterable
from itertools import product

from common.tokenizer import detokenize, tokenize


class WordForWord:
    """A dictionary learnt from sentence pairs.

        translation(s) = the t with the highest 2 pairs(s and t) / (pairs(s) + pairs(t))

    That is Dice's coefficient: 1 for two words that only ever occur together.
    """

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        sources: Counter[str] = Counter()
        targets: Counter[str] = Counter()
        together: Counter[tuple[str, str]] = Counter()
        for source, target in pairs:
            s_words = list(dict.fromkeys(tokenize(source)))
            t_words = list(dict.fromkeys(tokenize(target, lower=False)))
            sources.update(s_words)
            targets.update(t_words)
            together.update(product(s_words, t_words))
        dice = {(s, t): 2 * n / (sources[s] + targets[t]) for (s, t), n in together.items()}
        self.dictionary = dict(sorted(dice, key=dice.__getitem__))  # the best comes last and stays

    def __call__(self, text: str) -> str:
        """One word out for each word in. An unseen word is copied."""
        return detokenize([self.dictionary.get(word, word) for word in tokenize(text)])
