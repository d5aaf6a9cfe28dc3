"""Cut functions out of the library's source, with the helpers that they call.

What is cut loses its annotations and, where that changes no result, its input checks.
"""

import ast
import inspect
import re
import sys
from collections.abc import Collection, Iterator
from functools import cache
from types import FunctionType, ModuleType

# Checks that return nothing, or just what they were given.
_CHECK = re.compile(r"check_\w+\(|[\w, ]+ = check_(input|step)\(")
_FRACTION = re.compile(r'check_fraction\(self, "\w+", (\w+)\)')


@cache
def parsed(module: str) -> tuple[list[str], list[ast.stmt]]:
    """The lines of a module, and its statements."""
    source = inspect.getsource(sys.modules[module])
    return source.split("\n"), ast.parse(source).body


def definition(module: str, name: str) -> ast.stmt:
    """The statement that defines a name at the top of a module."""
    return next(node for node in parsed(module)[1] if name in _defined(node))


def cut(module: str, node: ast.stmt, unused: Collection[str] = ()) -> str:
    """The text of a statement. A branch `if option:` is left out if the option is `unused`."""
    lines = dict(enumerate(parsed(module)[0], 1))
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
    dropped: list[int] = []
    if isinstance(node, ast.FunctionDef) and node.returns:
        lines[node.lineno] = " " * node.col_offset + _plain_signature(node)
        dropped += range(node.lineno + 1, _end(node.returns))
        for part in node.body:
            branch = isinstance(part, ast.If) and ast.unparse(part.test) in unused
            telling = part is node.body[0] and "gradient" in (ast.get_docstring(node) or "")
            if branch or telling or _CHECK.match(lines[part.lineno].strip()):
                dropped += range(part.lineno, _end(part))
    text = "\n".join(lines[i] for i in range(first, _end(node)) if i not in dropped)
    return _FRACTION.sub(r"\1", text)


def needs(module: str, text: str) -> Iterator[str]:
    """The import or the definition of each global name in this code, and of those in them."""
    nodes = ast.walk(ast.parse(text))
    names = [node.id for node in nodes if isinstance(node, ast.Name)]
    for name in dict.fromkeys(n for n in names if n in vars(sys.modules[module])):
        value = vars(sys.modules[module])[name]
        if isinstance(value, ModuleType):
            yield f"import {value.__name__}" + (f" as {name}" if name != value.__name__ else "")
        elif isinstance(value, type):
            if not re.search(rf"class {name}\b|class \w+\({name}\)", text):  # itself, or its base
                yield f"from {value.__module__} import {name}"
        else:
            home = value.__module__ if isinstance(value, FunctionType) else module
            yield (helper := cut(home, definition(home, name)))
            if isinstance(value, FunctionType):
                yield from needs(home, helper.replace(f" {name}(", " _(", 1))


def _defined(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.Assign):
        return [
            n.id for target in node.targets for n in ast.walk(target) if isinstance(n, ast.Name)
        ]
    return [getattr(node, "name", "")]


def _plain_signature(node: ast.FunctionDef) -> str:
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return f"def {node.name}({ast.unparse(node.args)}):"


def _end(node: ast.stmt | ast.expr) -> int:
    return (node.end_lineno or node.lineno) + 1
