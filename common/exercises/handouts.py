"""Put one or several exercises into a file to hand out: a Python file, or a notebook."""

import json
import shlex
import textwrap
from collections.abc import Collection, Sequence
from itertools import chain
from pathlib import Path

from common.exercises.cases import Exercise
from common.exercises.catalog import find_exercise
from common.exercises.writing import Task, write_task
from common.text import FilePath

SUFFIXES = (".py", ".ipynb")
BACKWARD_ONLY = "forward is given"  # in a title, it takes away the marks for forward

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
NOTEBOOK_HELP = """\
Run the cells from the top. The cell after each class marks it, and gives a hint for each slip.
After you change a class, run its cell again.

You may add cells of your own. Hand in the `.ipynb` file; in Colab, it is under File > Download."""
NO_INSTALL = """\
# In Colab, nlp-layers must be installed. Put its URL in the next line, and remove the #.
# %pip install -q 'nlp-layers @ git+URL'"""


def write_exercise(
    names: str | Sequence[str],
    path: FilePath | None = None,
    backward_only: bool = False,
    install: str | None = None,
) -> Path:
    """Write exercises to a new .py or .ipynb file, by default my_<name>.py, and return its path.

    install: what the notebook's first cell gives to pip, such as "git+https://..."
    """
    names = [names] if isinstance(names, str) else names
    exercises = list(dict.fromkeys(map(find_exercise, names)))
    stem = exercises[0].name.lower() if len(exercises) == 1 else "exercises"
    path = Path(path or f"my_{stem}.py")
    suffix, given = path.suffix.lower(), ["forward"] * backward_only
    if suffix not in SUFFIXES:
        raise ValueError(f"--out must end in .py or .ipynb, got {path}")
    if install and suffix != ".ipynb":
        raise ValueError("--install is for a notebook; give --out a name that ends in .ipynb")
    if path.exists():
        raise ValueError(f"{path} exists, and may hold your work; choose another --out")
    text = script(exercises, given) if suffix == ".py" else notebook(exercises, given, install)
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "x", encoding="utf-8") as file:
        file.write(text)
    return path


def script(exercises: Sequence[Exercise], given: Collection[str] = ()) -> str:
    """A Python file, with `forward` and `backward` blank unless they are `given`."""
    tasks = [write_task(exercise, given) for exercise in exercises]
    command = "To mark the file:\n\n    python -m common.exercises mark FILE"
    head = f'"""{title(exercises, given)}\n\n{_instruction(given)}\n{command}\n"""'
    classes = []
    for task in tasks:
        comment = textwrap.fill(task.marks, 100, initial_indent="# ", subsequent_indent="# ")
        classes.append(f"{comment}\n{task.class_with(task.equations)}")
    parts = [f"{head}\n\n{_imports(tasks)}", _base(tasks), *classes, *_helpers(tasks)]
    return "\n\n\n".join(parts) + "\n"


def notebook(
    exercises: Sequence[Exercise], given: Collection[str] = (), install: str | None = None
) -> str:
    """A notebook: for each exercise its equations, its class, and a cell that marks it."""
    tasks = [write_task(exercise, given) for exercise in exercises]
    imports = _imports(tasks, "from common.exercises import mark_class")
    cells = [
        ("markdown", f"# {title(exercises, given)}\n\n{_instruction(given)}\n\n{NOTEBOOK_HELP}"),
        ("code", f"%pip install -q {shlex.quote(install)}" if install else NO_INSTALL),
        ("code", "\n\n\n".join([imports, _base(tasks), *_helpers(tasks)])),
    ]
    for exercise, task in zip(exercises, tasks):
        cells += [
            ("markdown", f"## {title([exercise], given)}\n\n{task.equations}\n\n{task.marks}"),
            ("code", task.class_with(exercise.summary)),
            ("code", f"mark_class({exercise.name}{', backward_only=True' * bool(given)})"),
        ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    content = {
        "cells": [_cell(i, kind, text) for i, (kind, text) in enumerate(cells)],
        "metadata": {"kernelspec": kernel, "language_info": {"name": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def title(exercises: Sequence[Exercise], given: Collection[str]) -> str:
    """The line that tells marking what was set."""
    names = ", ".join(exercise.name for exercise in exercises)
    return f"Exercise{'s' * (len(exercises) > 1)}: {names}" + f" ({BACKWARD_ONLY})" * bool(given)


def _instruction(given: Collection[str]) -> str:
    blanks = "backward" if given else "forward and backward"
    return f"Fill in {blanks} below, in NumPy. Keep the title above, and each class's name."


def _cell(number: int, kind: str, text: str) -> dict:
    cell: dict = {"cell_type": kind, "id": f"cell-{number}", "metadata": {}}
    if kind == "code":
        cell |= {"execution_count": None, "outputs": []}
    return cell | {"source": text.splitlines(keepends=True)}


def _imports(tasks: list[Task], *more: str) -> str:
    lines = {"import numpy as np", *more, *chain(*(task.imports for task in tasks))}
    return "\n".join(sorted(lines, key=lambda line: (line.startswith("from"), line)))


def _base(tasks: list[Task]) -> str:
    has_parts = any("self.include(" in task.members for task in tasks)
    return (BASE + INCLUDE * has_parts).rstrip()


def _helpers(tasks: list[Task]) -> list[str]:
    helpers = dict.fromkeys(chain(*(task.helpers for task in tasks)))
    return ["# Given helpers.", *helpers] if helpers else []
