"""What every layer must do, whatever its equation: the checks that need no right answer.

A check takes a `Call`. It returns "" if it holds, a hint if not, and None if it does not apply.
"""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common.gradcheck.call import Call, close
from common.gradcheck.check import check_gradients
from common.gradcheck.sandbox import as_tuple, is_float_array, random_douts
from common.gradcheck.sequences import decoding, padding
from common.output.printing import format_table

LIBRARY = Path(__file__).parents[1]


@dataclass(repr=False)
class LayerReport:
    """Named checks, each with a hint if it failed. It prints as a table, and is true when `ok`."""

    layer: str
    hints: dict[str, str]  # empty for a check that holds

    @property
    def failed(self) -> list[str]:
        """The names of the checks that do not hold."""
        return [check for check, hint in self.hints.items() if hint]

    @property
    def passed(self) -> int:
        """The number of checks that hold."""
        return len(self.hints) - len(self.failed)

    @property
    def ok(self) -> bool:
        """Whether every check holds."""
        return 0 < self.passed == len(self.hints)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        rows = [(check, "FAILS" if hint else "ok") for check, hint in self.hints.items()]
        lines = [format_table(rows, ["check", "verdict"])]
        for hint in dict.fromkeys(filter(None, self.hints.values())):  # one cause may fail many
            checks = [check for check in self.failed if self.hints[check] == hint]
            lines.append(f"{'all' if len(checks) == len(rows) else ', '.join(checks)}: {hint}")
        return "\n".join([*lines, f"{self.layer}: {self.passed} of {len(self.hints)} checks hold"])


def check_layer(layer: object, *inputs: object, **keywords: object) -> LayerReport:
    """Check a layer of your own on `layer.forward(*inputs, **keywords)`. It is left untouched.

    gradients:          as `check_gradients`
    precision:          float32 stays float32, and float64 stays float64
    untouched inputs:   neither pass writes into its arguments or the weights
    repeated backward:  `backward` twice gives the same answer twice
    padding:            changes nothing, if there is a `mask`, `lengths` or an `ignore_label`
    decoding:           a step at a time equals the full pass, for attention, positions and states
    """
    hints = {"gradients": "\n".join(check_gradients(layer, *inputs, **keywords).problems)}
    call = Call(layer, inputs, keywords)
    for check in (precision, untouched_inputs, repeated_backward, padding, decoding):
        if (hint := attempt(check, call)) is not None:
            hints[check.__name__.replace("_", " ")] = hint
    return LayerReport(type(layer).__name__, hints)


def attempt(check: Callable[..., str | None], *arguments: object) -> str | None:
    """Run a check. An error in the layer becomes its hint."""
    try:
        with np.errstate(all="ignore"):
            return check(*arguments)
    except (Exception, SystemExit) as error:
        return describe_error(error)


def describe_error(error: BaseException) -> str:
    """An error on one line, with the last place that it passed in the learner's code."""
    frames = traceback.extract_tb(error.__traceback__)
    others = (LIBRARY, Path(np.__file__).parent)
    own = [f for f in frames if not any(map(Path(f.filename).is_relative_to, others))]
    place = "".join(
        f"line {f.lineno}, in {f.name}: " for f in own[-1:] if "frozen" not in f.filename
    )
    return " ".join(f"{place}{type(error).__name__}: {error}".split())[:300]


def precision(call: Call) -> str:
    """Outputs and gradients have the precision of the weights and inputs."""
    for dtype in (np.float32, np.float64):
        result = call.run(dtype)
        for method, arrays in (("forward", result.outputs), ("backward", result.dinputs)):
            if wrong := [a.dtype for a in arrays if np.ndim(a) and a.dtype != dtype]:
                return (
                    f"{method} turns {dtype.__name__} into {wrong[0]}. Give new arrays the dtype "
                    "of the input; in NumPy 2 a scalar such as np.sqrt(2) is float64 too."
                )
    return ""


def untouched_inputs(call: Call) -> str:
    """The caller's arrays, which other layers may have cached, keep their values."""
    with call.sandbox() as box:
        named = box.named_inputs() | {f"params[{i}]": W for i, W in enumerate(box.params)}
        arrays = {name: (a, a.copy()) for name, a in named.items() if isinstance(a, np.ndarray)}
        returned = as_tuple(box.layer.forward(*box.args, **box.keywords))
        outputs = [out for out in map(np.asarray, returned) if is_float_array(out)]
        douts = random_douts(outputs, np.random.default_rng(0))
        for i, (out, dout) in enumerate(zip(outputs, douts)):
            arrays |= {f"output {i}": (out, out.copy()), f"its gradient {i}": (dout, dout.copy())}
        box.backward(douts, copies=False)
    changed = [name for name, (a, old) in arrays.items() if not np.array_equal(a, old, True)]
    return "".join(
        f"The layer writes into {name}, which belongs to the caller. Look for +=, *= or [...] =."
        for name in changed[:1]
    )


def repeated_backward(call: Call) -> str:
    """`backward` overwrites `grads` in place, and leaves its cache as it is."""
    with call.sandbox() as box:
        grads, passes = box.grads, []
        douts = random_douts(box.forward(), np.random.default_rng(0))
        for _ in range(2):
            gradients = [*box.backward(douts), *box.grads]
            passes.append([np.array(g, float) for g in gradients if g is not None])
        if any(old is not new for old, new in zip(grads, box.grads)):
            return "backward puts new arrays in grads, which no model sees. Write dW[...] = ..."
    if not all(map(close, *passes)):
        return "A second backward gives another answer. Does it add to grads, or change the cache?"
    return ""
