"""What every layer must do, whatever its equation: the checks that need no right answer.

A check takes a `Call`. It returns "" if it holds, a hint if not, and None if it does not apply.
"""

import linecache
import re
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common.core.arrays import Array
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


def describe_error(error: BaseException) -> str:
    """An error on one line, after its place."""
    text = ": ".join(filter(None, [place_of(error), type(error).__name__, str(error)]))
    return " ".join(text.split())[:400]


def attempt(
    check: Callable[..., str | None],
    *arguments: object,
    describe: Callable[[BaseException], str] = describe_error,
) -> str | None:
    """Run a check. An error in the layer becomes its hint."""
    try:
        with np.errstate(all="ignore"):
            return check(*arguments)
    except (Exception, SystemExit) as error:
        return describe(error)


def place_of(error: BaseException) -> str:
    """The learner's last line that ran, and the shapes of the arrays in it."""
    others = LIBRARY, Path(np.__file__).parent, Path(traceback.__file__).parent  # that is Python's
    place = ""
    for frame, number in traceback.walk_tb(error.__traceback__):
        file, function = frame.f_code.co_filename, frame.f_code.co_name
        if any(map(Path(file).is_relative_to, others)) or file.startswith("<frozen"):
            continue
        line = linecache.getline(file, number).strip()
        words = dict.fromkeys(re.findall(r"\w+", line))
        arrays = {w: x for w in words if isinstance(x := frame.f_locals.get(w), np.ndarray)}
        place = f"line {number}, in {function}"
        if line and not line.startswith("raise "):
            place += f", `{line}`" + f" with {shapes_of(arrays)}" * bool(arrays)
    return place


def shapes_of(arrays: dict[str, Array]) -> str:
    """Such as "x (2, 3), W (3, 4)"."""
    return ", ".join(f"{name} {x.shape}" for name, x in arrays.items())


def precision(call: Call) -> str:
    """Outputs and gradients have the precision of the weights and inputs."""
    advice = (
        "Give new arrays the dtype of the input; "
        "in NumPy 2 a scalar such as np.sqrt(2) is float64 too."
    )
    double = call.run(np.float64)
    try:
        single = call.run(np.float32)
    except TypeError as error:  # a layer of the library refuses to mix precisions
        return (
            f"An earlier line has made a float64 array, which fails at {place_of(error)}. {advice}"
        )
    for dtype, result in ((np.float32, single), (np.float64, double)):
        for method, arrays in (("forward", result.outputs), ("backward", result.dinputs)):
            if wrong := [a.dtype for a in arrays if np.ndim(a) and a.dtype != dtype]:
                return f"{method} turns {dtype.__name__} into {wrong[0]}. {advice}"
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
            return "backward replaces an array in grads, which a model holds. Use dW[...] = ..."
    if not all(map(close, *passes)):
        return "A second backward gives another answer. Does it add to grads, or change the cache?"
    return ""
