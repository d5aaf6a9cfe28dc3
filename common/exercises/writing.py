"""One exercise's text: the layer's own docstring and constructor, and blanks for the passes."""

import ast
import inspect
import re
import textwrap
from collections.abc import Collection
from itertools import chain, takewhile
from typing import NamedTuple

from common.core.tree import held_layers
from common.exercises.cases import Exercise, parameters
from common.exercises.catalog import EXERCISES
from common.exercises.marking import marks_of
from common.exercises.source import cut, definition, needs
from common.exercises.trial import backward_task, gradient_names, has_roles
from common.layers import Layer

# The library's layers are never imported by name, since that could hide an answer of that name.
LIBRARY = "from common import layers as library"


class Task(NamedTuple):
    """The parts from which `handouts.py` makes a file."""

    name: str
    equations: str
    marks: str  # what is marked, in words
    members: str  # the code inside the class
    imports: list[str]
    helpers: list[str]

    def class_with(self, docstring: str) -> str:
        """The code of the class."""
        docstring = f'"""{docstring}' + "\n" * ("\n" in docstring) + '"""'
        return f"class {self.name}(Layer):\n{textwrap.indent(docstring, '    ')}\n\n{self.members}"


def write_task(exercise: Exercise, given: Collection[str] = ()) -> Task:
    """The task, with `forward` and `backward` blank unless they are `given`."""
    cut_members = {} if exercise.inherits and not given else _members(exercise, given)
    members = list(cut_members) or [_constructor(exercise)] * exercise.inherits
    members += [_blank(exercise, name) for name in ("forward", "backward") if name not in given]
    code = "\n\n".join(members)

    needed = (needs(module, textwrap.dedent(text)) for text, module in cut_members.items())
    imports, helpers = [LIBRARY] * exercise.inherits, []  # such a layer may use an earlier one
    for part in dict.fromkeys(chain(*needed)):
        name = part.split()[-1]
        if not part.startswith(("import ", "from ")):
            helpers.append(part)
        elif name not in EXERCISES:
            imports.append(part)
        elif name != exercise.name:
            imports.append(LIBRARY)
            code = re.sub(rf"(?<=[ =]){name}(?=[.(,)]|$)", f"library.{name}", code, flags=re.M)
    return Task(
        exercise.name, _equations(exercise), _marks(exercise, given), code, imports, helpers
    )


def _marks(exercise: Exercise, given: Collection[str]) -> str:
    marks = marks_of(exercise, backward_only=bool(given))
    notes = [f"One mark each: {', '.join(marks)}."]
    if "leading axes" in marks:
        notes.append("The layer must take any leading axes, such as (N,) and (N, T).")
    if "large inputs" in marks:
        notes.append("Inputs near 1,000 must not overflow.")
    notes.append("Attributes that only let a user look inside the layer are not marked.")
    if unused := _unused(exercise):
        notes.append(f"Marking leaves these at their defaults: {', '.join(unused)}.")
    return " ".join(notes)


def _equations(exercise: Exercise) -> str:
    """The layer's docstring, then that of the cell which it runs."""
    cell = getattr(exercise.example(), "cell", None)
    classes = [exercise.layer] if cell is None else [exercise.layer, type(cell)]
    text = "\n\n".join(filter(None, [*(inspect.getdoc(cls) for cls in classes), exercise.note]))
    return re.sub(r" `\w+` explains the options\.", "", text)  # that class is not in the file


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
    task = "Return the output. Keep what backward needs, say in self.cache."
    if method == "backward":
        returned, written = gradient_names(exercise)
        if has_roles(exercise):
            returned = ["one gradient for each input that was given, summed over its roles"]
        task = backward_task(returned, written)
    docstring = textwrap.wrap(f'"""{task}"""', 92)
    blank = f'raise NotImplementedError("{method} is blank")'
    return _method(method, list(parameters(exercise.layer, method).values()), [*docstring, blank])


def _method(name: str, arguments: list[inspect.Parameter], lines: list[str]) -> str:
    plain = [str(p.replace(annotation=p.empty)) for p in arguments]
    return "\n        ".join([f"    def {name}({', '.join(['self', *plain])}):", *lines])
