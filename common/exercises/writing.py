"""Write an exercise: the layer's own docstring and constructor, and blanks for the two passes."""

import ast
import inspect
import re
import textwrap
from collections.abc import Collection
from itertools import chain, takewhile
from pathlib import Path

from common.core.tree import held_layers
from common.exercises.cases import Exercise, parameters
from common.exercises.catalog import find_exercise
from common.exercises.marking import Marker, gradient_names
from common.exercises.source import cut, definition, needs
from common.layers import Layer
from common.text import FilePath

BACKWARD_ONLY = "forward is given"  # in a file's first line, it takes away the marks for forward

# The part of `common.layers.Layer` that an exercise uses, so that the file can be read alone.
BASE = '''class Layer:
    """The weights are in the list `params`, and their gradients in `grads`, in the same order."""

    training = True

    def __init__(self, **weights):
        self.names, self.params = list(weights), list(weights.values())
        self.grads = [np.zeros_like(W) for W in self.params]
'''
INCLUDE = '''
    def include(self, *parts):
        """Add the parts' weights to `params`. Their own backward fills their share of `grads`."""
        for part in parts:
            self.params, self.grads = self.params + part.params, self.grads + part.grads
'''


def write_exercise(name: str, path: FilePath | None = None, backward_only: bool = False) -> Path:
    """Write the exercise to a new file, by default my_<name>.py, and return its path."""
    exercise = find_exercise(name)
    path = Path(path or f"my_{exercise.name.lower()}.py")
    text = exercise_text(exercise, given=["forward"] * backward_only)
    if path.exists():
        raise ValueError(f"{path} exists, and may hold your work; choose another --out")
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "x", encoding="utf-8") as file:
        file.write(text)
    return path


def exercise_text(exercise: Exercise, given: Collection[str] = ()) -> str:
    """The file, with `forward` and `backward` blank unless they are `given`."""
    cut_members = {} if exercise.inherits and not given else _members(exercise, given)
    members = list(cut_members) or [_constructor(exercise)] * exercise.inherits
    members += [
        _blank(exercise, method) for method in ("forward", "backward") if method not in given
    ]
    docstring = textwrap.indent(f'"""{_equations(exercise)}\n"""', "    ")
    code = "\n\n".join([f"class {exercise.name}(Layer):\n{docstring}", *members])

    needed = (needs(module, textwrap.dedent(text)) for text, module in cut_members.items())
    parts = dict.fromkeys(["import numpy as np", *chain(*needed)])
    imports = [part for part in parts if part.startswith(("import ", "from "))]
    head = _task(exercise, bool(given)) + "\n\n" + "\n".join(sorted(imports, key=_import_order))
    helpers = [part for part in parts if part not in imports]
    base = (BASE + INCLUDE * ("self.include(" in code)).rstrip()
    closing = ["# Given helpers.", *helpers] if helpers else []
    return "\n\n\n".join([head, base, code, *closing]) + "\n"


def _task(exercise: Exercise, backward_only: bool) -> str:
    marks = ", ".join(Marker(exercise, exercise.layer).checks(backward_only))
    notes = [
        f"Fill in {'backward' if backward_only else 'forward and backward'} below, in NumPy, and "
        "keep the class's name. To mark the file:\n",
        "    python -m common.exercises mark FILE\n",
        textwrap.fill(f"One mark each: {marks}.", 100),
        "Attributes that the class's docstring offers for reading are not marked.",
    ]
    if unused := _unused(exercise):
        notes.append(f"Marking leaves these at their defaults: {', '.join(unused)}.")
    title = f"Exercise: {exercise.name}" + f" ({BACKWARD_ONLY})" * backward_only
    return f'"""{title}\n\n' + "\n".join(notes) + '\n"""'


def _equations(exercise: Exercise) -> str:
    """The layer's docstring, then that of the cell which it runs."""
    cell = getattr(exercise.example(), "cell", None)
    classes = [exercise.layer] if cell is None else [exercise.layer, type(cell)]
    return "\n\n".join(filter(None, [*(inspect.getdoc(cls) for cls in classes), exercise.note]))


def _unused(exercise: Exercise) -> list[str]:
    methods = ["forward"] if exercise.inherits else ["__init__", "forward"]
    names = (name for method in methods for name in parameters(exercise.layer, method))
    return [name for name in names if name not in exercise.marked]


def _members(exercise: Exercise, given: Collection[str]) -> dict[str, str]:
    """The constants, the constructors, the given passes, and the methods that these call.

    Each comes with its module. What the layer inherits is cut from its base classes.
    """
    found: dict[str, tuple[str, str]] = {}
    constants = []
    for cls in reversed(list(takewhile(lambda cls: cls is not Layer, exercise.layer.__mro__))):
        for node in definition(cls.__module__, cls.__name__).body[1:]:  # type: ignore[attr-defined]
            text = cut(cls.__module__, node, _unused(exercise))
            name = node.name if isinstance(node, ast.FunctionDef) else text.split()[0]
            if name == "__init__" and name in found:  # the base's lines take the place of the call
                _, body = found[name][0].split("\n", 1)
                text = re.sub(r" *super\(\)\.__init__\(.*\)", body, text)
            found[name] = text, cls.__module__
            if not isinstance(node, ast.FunctionDef):
                constants.append(name)

    kept = ["__init__", *["create"] * (not exercise.inherits), *given]
    kept = [name for name in kept if name in found]
    for name in kept:  # the list grows as it is read
        for used, called in re.findall(r"self\.(\w+)(\(?)", found[name][0]):
            if used in found and used not in kept and (called or used in constants):
                kept.append(used)
    if parts := held_layers(exercise.example()):
        text, module = found["__init__"]
        listed = ", ".join(f"self.{name}" for name in parts)
        found["__init__"] = f"{text}\n        self.include({listed})", module
    return dict(member for name, member in found.items() if name in kept)


def _constructor(exercise: Exercise) -> str:
    """A constructor that only keeps its arguments, under the library's names for them."""
    marked = [
        p for p in parameters(exercise.layer, "__init__").values() if p.name in exercise.marked
    ]
    weights = ", ".join(f"{name}={name}" for name in exercise.weights)
    options = [f"self.{p.name} = {p.name}" for p in marked if p.name not in exercise.weights]
    return _method("__init__", marked, [f"super().__init__({weights})", *options])


def _blank(exercise: Exercise, method: str) -> str:
    returned, written = gradient_names(exercise)
    task = "Return the output. Keep what backward needs, say in self.cache."
    if method == "backward":
        task = f"Return {', '.join(returned) or 'None'}."
        task += f" Fill self.grads in place: {', '.join(written)}." * bool(written)
    docstring = textwrap.wrap(f'"""{task}"""', 92)
    blank = f'raise NotImplementedError("{method} is blank")'
    return _method(method, list(parameters(exercise.layer, method).values()), [*docstring, blank])


def _method(name: str, arguments: list[inspect.Parameter], lines: list[str]) -> str:
    plain = [str(p.replace(annotation=p.empty)) for p in arguments]
    return "\n        ".join([f"    def {name}({', '.join(['self', *plain])}):", *lines])


def _import_order(line: str) -> tuple[bool, str]:
    return line.startswith("from"), line
