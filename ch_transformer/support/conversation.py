"""Talking with a model. Its key/value cache is kept, so that each turn reads only what is new."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ch_transformer.support.turns import layout_for
from common import decoding
from common.core.arrays import Rng
from common.decoding import Chooser, State
from common.language.writer import check_request, until
from common.output.printing import notice

if TYPE_CHECKING:
    from ch_transformer.gpt_writer import GPTWriter

LENGTH = 256  # the most tokens in an answer, by default


class Conversation:
    """`turns` holds each (question, answer) so far. `system` replaces the model's first turn."""

    def __init__(self, writer: "GPTWriter", system: str | None = None) -> None:
        self.writer = writer
        self.layout = layout_for(writer.codec, writer.chat, system)
        self.turns: list[tuple[str, str]] = []
        self.forgotten = 0  # the first turns, which no longer fit into the context
        self.states: list[State] = []  # after the last prompt, and after its answer
        self.was_cut = False  # whether the last answer ended only because of its length

    def say(
        self,
        question: str,
        length: int = LENGTH,
        temperature: float = 0.0,
        top_k: int | None = None,
        rng: Rng = None,
        top_p: float | None = None,
        stop: str | Sequence[str] = (),
        repetition_penalty: float = 1.0,
    ) -> str:
        """The model's answer. It is greedy, unless you give a temperature."""
        if temperature == 0 and (top_k or top_p):
            raise ValueError("top_k and top_p need a temperature above 0")
        choose = decoding.sampler(temperature, top_k, rng, top_p)
        return "".join(self.stream(question, length, choose, stop, repetition_penalty))

    def stream(
        self,
        question: str,
        length: int = LENGTH,
        choose: Chooser = decoding.greedy,
        stop: str | Sequence[str] = (),
        repetition_penalty: float = 1.0,
    ) -> Iterator[str]:
        """Yield the text of the answer as it is written."""
        self.was_cut = False
        check_request(question, length)
        self.writer.mention_unseen(question)
        ids = self._prompt_ids(question, length)
        length = min(length, self.writer.model.context_size + 1 - len(ids))
        choose = decoding.penalised(choose, repetition_penalty, ids)
        answer = ""
        for text in until(self.writer.codec.write_out("", self._write(ids, length, choose)), stop):
            if not answer and not self.layout.remembers:
                text = text.lstrip(" ")  # the space after a cue
            answer += text
            yield text
        self.turns.append((question, answer))

    def _prompt_ids(self, question: str, length: int) -> list[int]:
        """The turns so far and the question. The oldest turns give way to the answer."""
        context = self.writer.model.context_size
        if (count := len(self.layout.prompt_ids(question))) > context:
            raise ValueError(f"the prompt has {count:,} tokens, and the limit is {context:,}")
        room = max(count, context - min(length, context // 4))
        before = self.forgotten
        while len(ids := self.layout.prompt_ids(question, self.turns[self.forgotten :])) > room:
            self.forgotten += 1
        if self.forgotten > before:
            notice(f"The context is full, so the model forgets the first {self.forgotten} turns.")
        return ids

    def _write(self, ids: list[int], length: int, choose: Chooser) -> Iterator[int]:
        """The ids of the answer to the prompt `ids`."""
        *context, last = ids
        end_id, never = self.layout.end_id, self.writer.codec.never_ids
        model, state = self.writer.decoder(), self._state_before(context)
        self.states = []
        for _, (new,), after in decoding.stream(
            model, state, [last], length, end_id, choose, never
        ):
            self.states[1:] = [after]  # the first one stays
            if new == end_id:
                return
            yield int(new)
        self.was_cut = True

    def _state_before(self, context: list[int]) -> State:
        """A state that holds `context`, with as much of it in the cache as has been read before.

        An answer's text may be cut into other tokens than the model wrote, or end at a stop string.
        """
        state = self.writer.model.start(np.array([context], np.intp))
        for earlier in self.states:
            if earlier["ids"][0].tolist() == context[: earlier["cached"]]:
                state = earlier | {"ids": state["ids"]}
        return state
