"""Read a file that was handed in: which exercises it answers, and its code."""

import ast
import json
import re
from pathlib import Path
from typing import NamedTuple

from common.exercises.catalog import EXERCISES
from common.exercises.handouts import BACKWARD_ONLY, SUFFIXES

_TITLE = re.compile(rf"Exercises?: (\w+(?:, \w+)*)( \({BACKWARD_ONLY}\))?")
_MAGIC = re.compile(r"(\s*)(?:[%!?]|[\w, ]+=\s*[%!]|[\w.]+\?+\s*$)")  # %time, x = !ls, np.sum?
_OTHER_LANGUAGE = re.compile(r"\s*%%(?!time|capture|prun|writefile)")  # such as %%bash
_MARKING = re.compile(r"mark_class\(.*\)\s*")


class Answers(NamedTuple):
    """A Python file, which is one cell, or a notebook."""

    cells: dict[str, str]  # the code of each, by a name for messages
    exercises: dict[str, bool]  # for each one's name: whether forward was given
    is_notebook: bool


def read_answers(path: Path) -> Answers:
    """The exercises are those in the file's titles or, if it has none, its classes."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"{path.name} is neither a .py file nor an .ipynb notebook")
    text = path.read_text("utf-8-sig", errors="replace")  # a comment may be in any encoding
    if "\0" in text:
        raise ValueError(f"{path.name} is not UTF-8 text; save it as that")
    cells = {path.name: text}
    if suffix == ".ipynb":
        text, cells = _notebook_cells(path.name, text)

    titles = _TITLE.findall(text)
    named = {name: bool(given) for names, given in titles for name in names.split(", ")}
    if not named.keys() & EXERCISES.keys():
        named = dict.fromkeys(re.findall(r"(?m)^class (\w+)", "\n".join(cells.values())), False)
    exercises = {name: given for name, given in named.items() if name in EXERCISES}
    return Answers(cells, exercises, suffix == ".ipynb")


def statements(name: str, code: str) -> list[ast.stmt]:
    """The statements of a cell. A line that only a notebook understands becomes `pass`."""
    lines = code.split("\n")
    while True:
        try:
            return ast.parse("\n".join(lines), name).body
        except SyntaxError as error:
            i = min(error.lineno or 1, len(lines)) - 1
            if not (magic := _MAGIC.match(lines[i])):
                raise
            lines[i] = f"{magic[1]}pass"


def _notebook_cells(name: str, text: str) -> tuple[str, dict[str, str]]:
    """All the text of a notebook without its outputs, and the cells that marking runs."""
    try:
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(text)["cells"]]
    except (ValueError, LookupError, TypeError):
        raise ValueError(f"{name} is not a notebook, or is damaged; download it again") from None
    code = {
        f"cell {i}": source
        for i, (kind, source) in enumerate(cells, 1)
        if kind == "code" and not (_OTHER_LANGUAGE.match(source) or _MARKING.fullmatch(source))
    }
    return "\n".join(source for _, source in cells), code
