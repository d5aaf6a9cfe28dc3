"""A language model with its vocabulary: text in, text out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ch_rnn.rnnlm import LanguageModel
from common.checkpoint import read_model
from common.core.arrays import Rng
from common.decoding import generate, sampler
from common.output.notices import notice
from common.tokenizer import detokenize, get_tokenizer
from common.vocabulary import UNK, Vocabulary

KIND = "language-model"
EOS = "<eos>"  # ends every line


def split_line(line: str, unit: str) -> list[str]:
    """A line's tokens. "words" are lower-cased; "characters" and "spaces" keep their capitals."""
    return get_tokenizer(unit, lower=unit == "words")(line)


@dataclass
class TextModel:
    """A trained language model that writes. `unit` names its tokenizer, such as "words"."""

    model: LanguageModel
    vocab: Vocabulary
    unit: str

    @classmethod
    def load(cls, path: str | Path) -> "TextModel":
        """Read what `train_language_model.py` saved."""
        saved = read_model(path, KIND)
        model = LanguageModel(**saved.card.settings["model"], rng=0)
        saved.load_into(model)
        return cls(
            model, Vocabulary(saved.card.vocabularies["words"], UNK), saved.card.settings["unit"]
        )

    def write(
        self,
        prompt: str = "",
        length: int = 100,
        temperature: float = 1.0,
        top_k: int | None = None,
        rng: Rng = None,
    ) -> str:
        """The prompt and `length` more tokens, each drawn from softmax(scores / temperature)."""
        tokens = split_line(prompt, self.unit)
        # The Penn Treebank has "the" but not "The".
        tokens = [
            t.lower() if t not in self.vocab and t.lower() in self.vocab else t for t in tokens
        ]
        if unseen := [token for token in tokens if token not in self.vocab]:
            notice(f"Not in the model's vocabulary, so read as {UNK}: {' '.join(unseen)}")
        ids = self.vocab.encode([EOS, *tokens])  # the prompt starts a new line
        state = self.model.start(ids[np.newaxis, :-1])
        choose = sampler(temperature, top_k, rng)
        (sample,) = generate(
            self.model, state, ids[-1:], length, choose=choose, skip_ids=[self.vocab[UNK]]
        )
        lines: list[list[str]] = [[]]
        for token in tokens + self.vocab.decode(sample.ids):
            if token == EOS:
                lines.append([])
            else:
                lines[-1].append(token)
        join = {"words": detokenize, "characters": "".join, "spaces": " ".join}[self.unit]
        return "\n".join(join(line) for line in lines).rstrip("\n")
