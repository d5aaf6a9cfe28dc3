"""(prompt, answer) pairs as ids for a language model, and its scores on them."""

from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ch_transformer.support.turns import layout_for
from common.batches import Batch, by_length
from common.core.arrays import Array, pad
from common.core.tree import all_weights, evaluating
from common.evaluation import IGNORE
from common.fast.cores import choose_workers, map_with_model
from common.fast.scoring import for_scoring
from common.functions import log_softmax
from common.output.printing import notice
from common.runs.report import Report
from common.splits import format_accuracy
from common.translation.pairs import Pair

if TYPE_CHECKING:
    from ch_transformer.gpt_writer import GPTWriter

LONGEST_PAIR = 1024  # tokens; attention's memory grows with their square
TOKENS_A_SCORING = 256


class Example(NamedTuple):
    """A pair and its ids. Those from `answer_at` on are the answer and its end."""

    pair: Pair
    ids: list[int]
    answer_at: int


def examples_of(
    writer: "GPTWriter", pairs: Sequence[Pair], role: str, longest: int = LONGEST_PAIR
) -> list[Example]:
    """The pairs in the writer's layout. Those that do not fit are counted in a notice."""
    layout = layout_for(writer.codec, writer.chat)
    longest = min(writer.model.context_size, longest)
    writer.mention_unseen("\n".join(map("\n".join, pairs)))
    examples = []
    for prompt, answer in pairs:
        before = layout.prompt_ids(prompt)
        ids = before + layout.answer_ids(answer)
        if prompt and answer and len(ids) - 1 <= longest:
            examples.append(Example((prompt, answer), ids, len(before)))
    fault = f"an empty side or more than {longest:,} tokens"
    if pairs and not examples:
        raise ValueError(f"every {role} pair has {fault}")
    if len(examples) < len(pairs):
        notice(
            f"Left out {len(pairs) - len(examples):,} of {len(pairs):,} {role} pairs, with {fault}."
        )
    return examples


def batch_of(examples: Sequence[Example], mask_prompt: bool = True) -> Batch:
    """(xs, ts), where ts is xs one step later, and `IGNORE` wherever no loss is taken.

        xs   Why   ?      Since   air
        ts   -     Since  air     <end>

    Padding needs no mask: it comes last, and no position attends to a later one.
    """
    xs, _ = pad([example.ids[:-1] for example in examples])
    ts, _ = pad([example.ids[1:] for example in examples], IGNORE)
    if mask_prompt:
        for row, example in zip(ts, examples):
            row[: example.answer_at - 1] = IGNORE
    return xs, ts


class AnswerReport(Report):
    """Scores on (prompt, answer) pairs.

    accuracy:  the share of exact matches, where greedy decoding writes the answer token for token
    loss:      the mean of -log P over the answers' tokens
    """

    def __init__(self, examples: Sequence[Example], correct: Array, losses: Array) -> None:
        """losses: each pair's sum."""
        self.examples, self.correct, self.losses = examples, correct, losses
        self.loss = float(losses.sum()) / sum(len(e.ids) - e.answer_at for e in examples)

    def scores(self) -> dict[str, float]:
        return {"accuracy": self.accuracy, "loss": self.loss}

    def summary(self) -> str:
        return f"Exact matches: {format_accuracy(self.right, self.count)}\nLoss: {self.loss:.3f}"

    def part(self, chosen: Array) -> "AnswerReport":
        examples = list(compress(self.examples, chosen))
        return AnswerReport(examples, self.correct[chosen], self.losses[chosen])


def score(model: Any, examples: Sequence[Example], workers: int | None = None) -> AnswerReport:
    """One pass over each whole pair, and no decoding.

    Greedy decoding writes an answer just if each of its tokens has the best score at its place.
    """
    correct, losses = np.zeros(len(examples), bool), np.zeros(len(examples))

    def score_rows(model: Any, rows: Array) -> None:
        xs, ts = batch_of([examples[i] for i in rows])
        counted = ts != IGNORE
        log_p = log_softmax(model.output.scores(model.read(xs)[counted]))  # (K, V)
        row_of, targets = counted.nonzero()[0], ts[counted]
        correct[rows] = np.bincount(row_of, log_p.argmax(axis=1) != targets) == 0
        losses[rows] = np.bincount(row_of, -log_p[np.arange(len(targets)), targets])

    lengths = [len(example.ids) for example in examples]
    groups = by_length(lengths, 64, TOKENS_A_SCORING)
    work = sum(W.size for W in all_weights(model)) * sum(lengths)
    first_ids = np.array([examples[0].ids[:-1][:8]])
    with evaluating(model):
        model = for_scoring(model, lambda model: [model.read(first_ids)])
        map_with_model(score_rows, model, groups, choose_workers(workers, work))
    return AnswerReport(examples, correct, losses)
