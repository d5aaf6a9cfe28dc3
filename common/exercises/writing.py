"""Write an exercise: the layer's own docstring and constructor, and blanks for the two passes."""

import ast
import inspect
import textwrap
from collections.abc import Collection
from pathlib import Path

from common.exercises.cases import Exercise, parameters
from common.exercises.catalog import find_exercise
from common.exercises.loops import FORWARD
from common.exercises.marking import Marker, gradient_names
from common.exercises.source import cut, definition, needs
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
ADD = '''
    def add(self, name, layer):
        """Take in a part. Its own backward fills its share of `grads`."""
        self.params, self.grads = self.params + layer.params, self.grads + layer.grads
        return layer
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
    if exercise.inherits:
        members = [_constructor(exercise), *[FORWARD[exercise.name]] * bool(given)]
    else:
        members = _members(exercise, given)
    members += [
        _blank(exercise, method) for method in ("forward", "backward") if method not in given
    ]
    docstring = textwrap.indent(f'"""{_equations(exercise)}\n"""', "    ")
    code = "\n\n".join([f"class {exercise.name}(Layer):\n{docstring}", *members])

    parts = dict.fromkeys(["import numpy as np", *needs(exercise.layer.__module__, code)])
    imports = [part for part in parts if part.startswith(("import ", "from "))]
    head = _task(exercise, bool(given)) + "\n\n" + "\n".join(sorted(imports, key=_import_order))
    helpers = [part for part in parts if part not in imports]
    base = (BASE + ADD * ("self.add(" in code)).rstrip()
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
    classes = filter(None, [exercise.layer, getattr(exercise.layer, "cell_class", None)])
    return "\n\n".join(filter(None, [*(inspect.getdoc(cls) for cls in classes), exercise.note]))


def _unused(exercise: Exercise) -> list[str]:
    methods = ["forward"] if exercise.inherits else ["__init__", "forward"]
    names = (name for method in methods for name in parameters(exercise.layer, method))
    return [name for name in names if name not in exercise.marked]


def _members(exercise: Exercise, given: Collection[str]) -> list[str]:
    """The constants, the constructors, the given passes, and the methods that these call."""
    module = exercise.layer.__module__
    body = definition(module, exercise.name).body[1:]  # type: ignore[attr-defined]
    methods = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
    texts = {name: cut(module, node, _unused(exercise)) for name, node in methods.items()}
    kept = [name for name in ("__init__", "create", *given) if name in texts]
    for name in kept:  # the list grows as it is read
        kept += [other for other in texts if f"self.{other}(" in texts[name] and other not in kept]
    start = min(node.lineno for node in methods.values())
    constants = [cut(module, node) for node in body if node.lineno < start]
    return constants + [text for name, text in texts.items() if name in kept]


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
