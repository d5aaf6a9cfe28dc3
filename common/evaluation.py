"""Scoring trained sequence models, with dropout off."""

import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from common.core.arrays import Array
from common.core.building import forward_takes
from common.core.checks import check_positive
from common.core.tree import evaluating, walk
from common.fast.cores import choose_workers, map_with_model
from common.fast.scoring import for_scoring
from common.resume import state_names

IGNORE = -1  # the target that the losses leave out


def eval_perplexity(
    model: Any, corpus: Array, batch_size: int = 10, time_size: int = 35, workers: int | None = None
) -> float:
    """perplexity = exp(mean of -log P(token | the tokens before it))

    corpus: (tokens,) ids, read as `batch_size` streams in windows of `time_size` steps
    workers: how many cores share out the streams; None chooses

    Every token after the first is scored exactly once. The streams start from a zero state,
    and the state that the model carried is put back, so training can go on undisturbed.
    """
    check_positive("eval_perplexity", batch_size=batch_size, time_size=time_size)
    corpus = np.asarray(corpus)
    if corpus.ndim != 1 or len(corpus) < 2:
        raise ValueError(f"perplexity needs a row of 2 or more ids, got shape {corpus.shape}")
    count = len(corpus) - 1
    filling = (0, -count % batch_size)
    xs = np.pad(corpus[:-1], filling).reshape(batch_size, -1)
    ts = np.pad(corpus[1:].astype(np.intp), filling, constant_values=IGNORE).reshape(xs.shape)
    work = sum(W.size for W in model.params) * xs[:, :time_size].size
    workers = min(choose_workers(workers, work), batch_size)
    streams = zip(np.array_split(xs, workers), np.array_split(ts, workers))
    stop = threading.Event()

    def few_rows(model: Any) -> list[Any]:
        return [_read(2, threading.Event(), model, (xs[:2, :8], ts[:2, :8]))]

    with evaluating(model):
        model = for_scoring(model, few_rows, loss=True)
        losses = map_with_model(partial(_read, time_size, stop), model, streams, workers)
    total = sum(map(sum, losses))
    return math.exp(min(total / count, 700))  # exp(710) is past the largest float


def eval_seq2seq(
    model: Any,
    question: Array,
    correct: Array,
    id_to_char: Mapping[int, str] | Sequence[str],
    verbose: bool = False,
    is_reverse: bool = False,
) -> int:
    """1 if `model.generate` gives exactly the right answer to one question, else 0.

    question: (1, S) ids, correct: (1, T) ids, the first of which is the start id
    is_reverse: the question is stored backwards, so `verbose` turns it round to print it
    """

    def spell(ids: Any) -> str:
        return "".join(id_to_char[i] for i in np.ravel(ids).tolist())

    start_id, *answer = np.ravel(correct).tolist()
    with evaluating(model):
        guess = model.generate(question, start_id, len(answer))
    right = np.ravel(guess).tolist() == answer
    if verbose:
        print("Q", spell(np.ravel(question)[::-1] if is_reverse else question))
        print("T", spell(answer))
        print("O" if right else "X", spell(guess), end="\n---\n")
    return int(right)


def _read(
    time_size: int, stop: threading.Event, model: Any, streams: tuple[Array, Array]
) -> list[float]:
    """The summed loss of each window of some streams. An error in one part stops them all."""
    # A model in the textbook's style turns its own dropout on again unless it is told not to.
    flag = {"train_flg": False} if forward_takes(model, "train_flg") else {}
    xs, ts = streams
    losses: list[Any] = []
    try:
        with _fresh_state(model):
            for start in range(0, xs.shape[1], time_size):
                x, t = xs[:, start : start + time_size], ts[:, start : start + time_size]
                count = np.count_nonzero(t != IGNORE)
                if count and not stop.is_set():
                    losses.append(count * float(model.forward(x, t, **flag)))
    except BaseException:
        stop.set()
        raise
    return losses


@contextmanager
def _fresh_state(model: Any) -> Iterator[None]:
    """Start every stateful layer from zeros inside a `with` block, then give its state back."""
    layers = [layer for _, layer in walk(model) if getattr(layer, "stateful", False)]
    carried = [{name: getattr(layer, name) for name in state_names(layer)} for layer in layers]
    try:
        for layer in layers:
            layer.reset_state()
        yield
    finally:
        for layer, state in zip(layers, carried):
            vars(layer).update(state)
