"""A language model with its codec: text in, text or scores out."""

import math
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from common import decoding
from common.checkpoint import ModelCard
from common.core.arrays import Array, Rng
from common.core.tree import evaluating
from common.evaluation import eval_perplexity
from common.language.codecs import TextCodec, unknown_charge
from common.language.data import Text, TextData, as_text
from common.output.printing import listing, notice
from common.resume import Checkpoints
from common.runs.result import Result
from common.vocabulary import UNK


class Writer(Result):
    """What the two training functions return. A subclass adds `kinds` and `from_saved`.

    scores:  what the training function measured on the test text
    """

    kinds: ClassVar[tuple[str]]
    opens: ClassVar[str] = "a model.npz, or the run folder that holds it"
    cue = ""

    def __init__(self, model: Any, codec: TextCodec, design: dict[str, Any]) -> None:
        super().__init__(model, design)
        self.codec, self.settings = codec, {"unit": codec.unit}
        self.scores: dict[str, float] = {}

    def write(
        self,
        prompt: str = "",
        length: int = 100,
        temperature: float = 1.0,
        top_k: int | None = None,
        rng: Rng = None,
        top_p: float | None = None,
        stop: str | Sequence[str] = (),
        repetition_penalty: float = 1.0,
    ) -> str:
        """The prompt and `length` more tokens. `decoding.sampler` explains how each is drawn.

        stop:                the text ends just before the first of these strings that is written
        repetition_penalty:  above 1, it makes the tokens so far less likely; try 1.2
        """
        choose = decoding.sampler(temperature, top_k, rng, top_p)
        return "".join(self.stream(prompt, length, choose, stop, repetition_penalty))

    def stream(
        self,
        prompt: str = "",
        length: int = 100,
        choose: decoding.Chooser = decoding.greedy,
        stop: str | Sequence[str] = (),
        repetition_penalty: float = 1.0,
    ) -> Iterator[str]:
        """Yield the prompt, and then the text of each token as soon as it is chosen."""
        check_request(prompt, length)
        codec = self.codec
        self.mention_unseen(prompt.rstrip(" "))
        *context, last = codec.prompt_ids(prompt)
        choose = decoding.penalised(choose, repetition_penalty, [*context, last])
        model = self.model_after(len(context) + 1)
        with evaluating(model):
            state = model.start(np.array([context], np.intp))
        steps = decoding.stream(model, state, [last], length, codec.end_id, choose, codec.never_ids)
        texts = codec.write_out(prompt, (int(i) for _, (i,), _ in steps if i != codec.end_id))
        return until(texts, stop, skip=len(prompt))

    def model_after(self, prompt_length: int) -> Any:
        """The model that writes on after a prompt of so many tokens."""
        return self.model

    def sample(self, rng: Rng = 0) -> str:
        """A few lines that the model writes after its `cue`, to show how well it has learnt."""
        length = 160 if self.codec.unit == "characters" else 32
        return self.write(self.cue, length, top_k=40, rng=rng).strip("\n")

    def perplexity(self, text: Text, workers: int | None = None) -> float:
        """exp(mean of -log P(token | the tokens before it)), over every token of `text`."""
        ids = self.codec.encode(text := as_text(text))
        if not len(ids):
            raise ValueError("the text to score is empty")
        self.mention_unseen(text)
        return self.perplexity_of_ids(ids, workers) * unknown_charge(self.codec, text, ids)

    def log_probabilities(self, sentences: Iterable[str]) -> list[float]:
        """The natural log of the probability of each sentence, as a whole line with its end."""
        if isinstance(sentences, str):
            raise TypeError("sentences must be a list of strings; for one, give [sentence]")
        lines = [as_text([sentence], "sentences") for sentence in sentences]
        self.mention_unseen("".join(lines))

        def log_probability(line: str) -> float:
            if not len(ids := self.codec.encode(line)):
                return 0.0
            perplexity = self.perplexity_of_ids(ids) * unknown_charge(self.codec, line, ids)
            return -len(ids) * math.log(perplexity)

        return list(map(log_probability, lines))

    def perplexity_of_ids(self, ids: Array, workers: int | None = None) -> float:
        """exp(mean loss) on ids. A long text is read as several streams side by side."""
        most_streams, time_size = self.window()
        streams = min(max(len(ids) // 2000, 1), most_streams)
        ids = np.append(self.codec.start_id, ids)
        return eval_perplexity(self.model, ids, streams, time_size, workers)

    def window(self) -> tuple[int, int]:
        """The most streams, and the steps, that scoring gives the model at once."""
        return 10, 35

    def perplexity_on(self, data: TextData, role: str, workers: int | None = None) -> float:
        """`perplexity` for one part of a training's data."""
        return self.perplexity_of_ids(data.ids[role], workers) * data.charges.get(role, 1)

    def measure_start(self, data: TextData, checkpoints: Checkpoints | None) -> None:
        """Score the weights that further training starts from. A resumed run is past that."""
        if len(data.test) and not (checkpoints and checkpoints.resume):
            self.scores["initial_perplexity"] = self.perplexity_on(data, "test")

    def measure_end(self, data: TextData, workers: int | None) -> None:
        """Score the test text. The history keeps those scores, and is saved with the model."""
        if len(data.test):
            self.scores |= data.scores(self.perplexity_on(data, "test", workers))
            is_worse = self.scores["test_perplexity"] > self.scores["baseline_perplexity"]
            if is_worse and not data.picks_epoch:
                notice("So short a text is learnt by heart, which does badly on new text.")
        if data.repeats:
            self.scores["test_overlap"] = data.repeats
        if len(data.ids.get("novel", ())):
            without = self.perplexity_on(data, "novel", workers)
            self.scores["test_perplexity_without_overlap"] = without
        tests = {name: x for name, x in self.scores.items() if name.startswith("test_")}
        self.history.test = {name.removeprefix("test_"): x for name, x in tests.items()}

    def to_card(self) -> ModelCard:
        settings, lists = self.codec.stored()
        return ModelCard(self.kinds[0], {"model": self.design, **settings}, lists)

    def mention_unseen(self, text: str) -> None:
        """Say which parts of a text the vocabulary lacks."""
        if unseen := self.codec.unseen(text):
            shown = (word if word.isprintable() else repr(word) for word in unseen)
            fate = f"read as {UNK}" if self.codec.vocabulary.unknown else "left out"
            notice(f"Not in the model's vocabulary, so {fate}: {listing(shown, between=' ')}")


def check_request(prompt: str, length: int) -> None:
    """Refuse what nothing could be written for."""
    if not isinstance(prompt, str):
        raise TypeError(f"prompt must be one string, got {type(prompt).__name__}")
    if not isinstance(length, Integral) or length < 0:
        raise ValueError(f"length must be a whole number of 0 or more, got {length!r}")


def until(texts: Iterable[str], stop: str | Sequence[str], skip: int = 0) -> Iterator[str]:
    """`texts` as far as the first `stop` string that comes after `skip` characters.

    A stop string may span several texts, so an end that could begin one is held back.
    """
    stops = [stop] if isinstance(stop, str) else list(stop)
    if not all(isinstance(text, str) and text for text in stops):
        raise ValueError(f"each stop must be a string that is not empty, got {stop!r}")
    held = ""
    for text in texts:
        skipped, held, skip = text[:skip], held + text[skip:], max(skip - len(text), 0)
        if found := [held.index(s) for s in stops if s in held]:
            yield skipped + held[: min(found)]
            return
        could_begin = (i for i in range(len(held)) if any(s.startswith(held[i:]) for s in stops))
        safe = next(could_begin, len(held))
        yield skipped + held[:safe]
        held = held[safe:]
    if held:
        yield held
