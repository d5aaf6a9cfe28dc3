"""How a recurrent model writes: it runs its usual `forward` on one token, and keeps the state.

`start` makes the first state, and `common.decoding` then calls `step` for each token.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from common import decoding
from common.base_model import BaseModel
from common.core.arrays import Array, Rng
from common.core.checks import check_one_input
from common.core.tree import evaluating
from common.decoding import State
from common.layers import Layer


class StepwiseLanguageModel(BaseModel):
    """A language model's state, and how it generates. A subclass defines the three names below."""

    lstm_layers: Any  # its recurrent layers, which are stateful
    read: Any  # a method: (xs, lengths) -> the last recurrent layer's states, (N, T, H)
    predict: Any  # a method: xs -> the scores, (N, T, V)

    def reset_state(self) -> None:
        """Forget what has been read."""
        for layer in self.lstm_layers:
            layer.reset_state()

    def get_state(self) -> State:
        """What has been read so far: state["0"]["h"] is the first layer's h, (N, H)."""
        state = {}
        for i, layer in enumerate(self.lstm_layers):
            state[str(i)] = dict(zip(layer.state_names, layer.get_state()))
        return state

    def set_state(self, state: State) -> None:
        """Go back to a state from `get_state`."""
        for layer, arrays in zip(self.lstm_layers, state.values()):
            layer.set_state(*arrays.values())

    def start(self, xs: Array, lengths: Array | None = None) -> State:
        """The state after the prompts xs (N, T). T may be 0."""
        self.reset_state()
        with evaluating(self):
            self.read(xs, lengths)
        return self.get_state()

    def step(self, state: State, ids: Array) -> tuple[Array, State]:
        """Read one more token, ids (N,). Returns the next one's scores (N, V) and the state."""
        self.set_state(state)
        scores = self.predict(np.reshape(ids, (-1, 1)))  # T = 1
        return scores[:, 0], self.get_state()

    def generate(
        self,
        start_id: int,
        skip_ids: Sequence[int] | None = None,
        sample_size: int = 100,
        rng: Rng = None,
    ) -> list[int]:
        """Sample on from the present state: `sample_size` ids, of which `start_id` is the first.

        After training on batches of several streams, call `reset_state` first.
        """
        (sample,) = decoding.generate(
            self,
            self.get_state(),
            start_ids=[start_id],
            max_length=sample_size - 1,
            choose=decoding.sampler(rng=rng),
            skip_ids=() if skip_ids is None else skip_ids,
        )
        return [start_id, *sample.ids]


class StepwiseDecoder(Layer):
    """How the decoders of `seq2seq.py` generate. A subclass defines the two names below."""

    lstm: Any  # its recurrent layer, which is stateful
    forward: Any  # a method: (xs, what the encoder gave, state) -> the scores, (N, T, V)

    def start(self, *source: Array | None) -> State:
        """The state before the first token. `source` is the encoder's h, or its hs and lengths."""
        return {"source": source, "lstm": None}

    def step(self, state: State, ids: Array) -> tuple[Array, State]:
        """Read one more token, ids (N,). Returns the next one's scores (N, V) and the state."""
        xs = np.reshape(ids, (-1, 1))  # T = 1
        source = state["source"]  # (h,), or (hs, lengths) with attention
        lstm_state = state["lstm"]
        scores = self.forward(xs, *source, state=lstm_state)
        return scores[:, 0], {"source": source, "lstm": self.lstm.get_state()}

    def generate(self, h: Array, start_id: int, sample_size: int) -> list[int]:
        """The `sample_size` greedy ids after `start_id`, for the encoding h of one input."""
        check_one_input(self, h)
        state = self.start(h)
        ids = np.array([start_id])
        written = []
        with evaluating(self):
            for _ in range(sample_size):
                scores, state = self.step(state, ids)
                ids = decoding.greedy(scores)  # the id with the highest score is the next input
                written.append(int(ids[0]))
        return written
