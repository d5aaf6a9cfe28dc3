"""From wrong arrays to hints: one for each cause, which says where to look.

There are two kinds of evidence. `mistakes.py` looks at how an array differs from the right one.
An experiment changes one input, say to zeros, and sees whether the error goes away.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from common.core.arrays import Array
from common.gradcheck.call import close
from common.gradcheck.mistakes import (
    TOLERANCE,
    Mistake,
    is_square,
    listed,
    usual_mistake,
    wrong_part,
)

MOST_SOURCES = 16  # a whole model has too many weights to experiment on each

# What to do when the numbers show no more than where the error is.
IN_A_PART = "Check the line for that part: each factor, and the derivative of its activation."
IN_SOME = "The other gradients are right. Is a factor wrong or missing, or a term for a second use?"
IN_ALL = "Go back through forward from its last line. Check each derivative, and the value in it."


class Hint(NamedTuple):
    """One cause. `fault` goes on from the name of any of `arrays`; `others` may follow suit."""

    arrays: list[str]
    fault: str
    advice: str
    others: list[str]

    def sentence(self) -> str:
        """The hint with the names of its arrays."""
        subject = "each of " * (len(self.arrays) > 1) + listed(self.arrays)
        following = f"That may also explain {listed(self.others)}." if self.others else ""
        return " ".join(filter(None, [f"{subject} {self.fault}.", self.advice, following]))


@dataclass
class Diagnosis:
    """Arrays that are wrong, and the means to try again.

    wrong:      for each name, what was found and what is right. NaN stands for "not measured"
    any_right:  whether any other array is right
    retry:      whether the wrong arrays are right now, and not merely because all is zero
    sources:    the inputs and then the weights; `douts` are the arguments of backward. A name has
                all the arrays that hold its values, so that an experiment can overwrite them
    question:   about this very layer, for when the numbers leave the cause open
    blocks:     the names of the blocks of columns
    """

    wrong: dict[str, tuple[Array, Array]]
    any_right: bool
    retry: Callable[[], bool]
    sources: dict[str, list[Array]] = field(default_factory=dict)
    douts: dict[str, list[Array]] = field(default_factory=dict)
    question: str = ""
    blocks: Sequence[str] = ()
    tolerance: float = TOLERANCE

    def hints(self) -> list[Hint]:
        """Arrays with one mistake share a hint. Those that show none join the first."""
        groups = self._grouped(self._whole)
        advice = ""
        if not groups:
            groups = self._grouped(self._part)[:1]
            advice = self.question or IN_A_PART
        if not groups:
            groups = [(Mistake("has wrong values"), list(self.wrong))]
            advice = self.question or (IN_SOME if self.any_right else IN_ALL)

        finding = self._finding() if len(groups) == 1 else ""
        first, *more = [Hint(names, m.fault, m.advice or advice, []) for m, names in groups]
        others = [name for name in self.wrong if not any(name in names for _, names in groups)]
        if others and self.question not in first.advice:
            first = first._replace(advice=f"{first.advice} {self.question}")
        return [first._replace(advice=finding or first.advice, others=others), *more]

    def _whole(self, found: Array, right: Array) -> Mistake | None:
        others = (other for _, other in self.wrong.values() if other is not right)
        if found.any() and any(close(found, other) for other in others):
            return Mistake("has the values of another array", "In which order must they come?")
        return usual_mistake(found, right, self.tolerance)

    def _part(self, found: Array, right: Array) -> Mistake | None:
        return wrong_part(found, right, self.tolerance, self.blocks)

    def _grouped(self, find: Callable[..., Mistake | None]) -> list[tuple[Mistake, list[str]]]:
        """Each mistake that `find` sees with its arrays, the commonest first."""
        groups: dict[Mistake, list[str]] = {}
        for name, pair in self.wrong.items():
            if mistake := find(*pair):
                groups.setdefault(mistake, []).append(name)
        return sorted(groups.items(), key=lambda group: -len(group[1]))

    def _finding(self) -> str:
        """What the first experiment that removes the error shows."""
        for arrays, values, finding in self._experiments():
            given = arrays[0].copy()
            try:
                for array in arrays:
                    array[...] = values
                if self.retry():
                    return finding
            except (ArithmeticError, ValueError):  # the layer cannot take these values
                pass
            finally:
                for array in arrays:
                    array[...] = given
        return ""

    def _experiments(self) -> Iterator[tuple[list[Array], Any, str]]:
        """Arrays, new values for them, and what it means if the error is then gone."""
        sources = self.sources if len(self.sources) <= MOST_SOURCES else {}
        for name, (W, *copies) in sources.items():
            if W.ndim == 2 and is_square(W):
                finding = f"A transpose is missing or extra where {name} is used."
                yield [W, *copies], (W + W.T) / 2, finding
        for name, arrays in self.douts.items():
            if len(self.douts) > 1:
                yield arrays, 0, self._right_without(name)
            elif arrays[0].ndim == 0:
                yield arrays, 1, f"The error disappears when {name} is 1, so {name} is left out."
        _, *others = sources or [""]  # everything depends on the first input
        for name in others:
            yield sources[name], 0, self._right_without(name)
        for name in others:
            finding = f"The error disappears when {name} is all ones"
            yield sources[name], 1, f"{finding}, so a factor {name} is missing or extra."

    def _right_without(self, name: str) -> str:
        finding = (
            f"The error disappears when {name} is zero, so check each line that {name} affects."
        )
        return f"{finding} {self.question}".strip()


def dout_names(layer: Any) -> list[str]:
    """The names that `backward` gives to its arguments."""
    return list(inspect.signature(layer.backward).parameters)
