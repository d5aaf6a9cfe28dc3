"""Cut functions out of the library's source, with the helpers that they call.

What is cut loses its annotations and, where that changes no result, its input checks.
"""

import ast
import inspect
import re
import sys
from collections.abc import Collection, Iterator
from functools import cache
from types import ModuleType

LEFT_OUT = "past"  # the key/value cache: a class without that parameter decodes without one
PLUMBING = "common.core.copies"  # it has no maths to show, so it is imported

# Checks that return nothing, or just what they were given; and the weights' names in files.
_CHECK = re.compile(r"check_\w+\(|[\w, ]+ = check_(input|step|targets|source)\(|self\.names = ")
_ANNOTATED = re.compile(r"^(\s*\w+): [^=\n]+ =", re.M)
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
    for function in ast.walk(node):
        if not (isinstance(function, ast.FunctionDef) and function.returns):
            continue
        lines[function.lineno] = " " * function.col_offset + _plain_signature(function)
        dropped += range(function.lineno + 1, _end(function.returns))
        for part in function.body:
            test = ast.unparse(part.test) if isinstance(part, ast.If) else None
            branch = test in (*unused, f"{LEFT_OUT} is not None")
            telling = part is function.body[0] and "gradient" in (ast.get_docstring(function) or "")
            if branch or telling or _CHECK.match(lines[part.lineno].strip()):
                dropped += range(part.lineno, _end(part))
    text = "\n".join(lines[i] for i in range(first, _end(node)) if i not in dropped)
    if isinstance(node, ast.AnnAssign):
        text = _ANNOTATED.sub(r"\1 =", text)
    return _FRACTION.sub(r"\1", text)


def needs(module: str, text: str) -> Iterator[str]:
    """The import or the definition of each global name in this code, and of those in them.

    Other layers are imported, since a copy would give away their exercise.
    """
    tree, scope = ast.parse(text), vars(sys.modules[module])
    names = dict.fromkeys(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    known = {"Layer", *_defined(tree.body[0])}
    for name, value in [(n, scope[n]) for n in names if n in scope and n not in known]:
        home = getattr(value, "__module__", module)
        if isinstance(value, ModuleType):
            yield f"import {value.__name__}" + f" as {name}" * (name != value.__name__)
        elif hasattr(value, "backward") or home == PLUMBING or not home.startswith("common."):
            yield f"from {home} import {name}"
        else:
            yield (helper := cut(home, definition(home, name)))
            yield from needs(home, helper)


def _defined(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.Assign):
        return [
            n.id for target in node.targets for n in ast.walk(target) if isinstance(n, ast.Name)
        ]
    return [getattr(node, "name", "")]


def _plain_signature(node: ast.FunctionDef) -> str:
    if node.args.args and node.args.args[-1].arg == LEFT_OUT:
        del node.args.args[-1], node.args.defaults[-1]
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return f"def {node.name}({ast.unparse(node.args)}):"


def _end(node: ast.stmt | ast.expr) -> int:
    return (node.end_lineno or node.lineno) + 1
