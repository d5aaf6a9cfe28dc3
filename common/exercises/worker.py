"""The process in which one file runs and is marked.

It works in steps: a statement of the file, or the marking of one class. Before each it notes the
step's name. If that step then ends the process or runs out of time, `submissions.py` starts a new
process, which leaves it out.
"""

import __future__

import ast
import faulthandler
import json
import linecache
import os
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from common.exercises.answers import read_answers, statements
from common.exercises.marking import mark_class
from common.gradcheck.contract import describe_error

MODULE = "submission"
JOB, STEP, ALARM, RESULT = "job.json", "step.txt", "alarm.txt", "result.json"

Result = dict[str, str] | str  # the hint for each mark, or one reason why there is no mark


class Job(NamedTuple):
    """What the process is told."""

    path: str
    exercises: dict[str, bool]  # for each one's name: whether forward was given
    seed: int
    timeout: float
    left_out: dict[str, str]  # for each step that ended an earlier process: what happened


class Worker:
    """Runs a job. `folder` is where it talks with the process that started it."""

    def __init__(self, job: Job, folder: Path) -> None:
        self.job, self.folder = job, folder
        self.alarm = os.open(folder / ALARM, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        sys.modules[MODULE] = ModuleType(MODULE)
        self.scope = vars(sys.modules[MODULE])
        self.scope.update(__file__=job.path, display=print)
        self.classes: dict[str, Any] = {}  # those of the file's own, which no import may shadow

    def results(self) -> dict[str, Result]:
        """Run the file, and mark each exercise."""
        answers = read_answers(Path(self.job.path))
        results: dict[str, Result] = {
            name: f"The file defines no class {name}." for name in self.job.exercises
        }
        for cell, code in answers.cells.items():
            before = dict(self.classes)
            error = self.run_cell(cell, code, goes_on=answers.is_notebook)
            if error and not answers.is_notebook:
                return dict.fromkeys(results, f"The file does not run: {error}")
            for name in results:
                if self.classes.get(name) is not before.get(name):
                    results[name] = max(self.mark(name), results[name], key=_score)
                elif error and name not in self.classes and re.search(rf"class {name}\b", code):
                    results[name] = f"Its cell does not run: {error}"

        # A later cell may define a helper that an answer needs, or replace one. So an answer
        # is marked both after each cell that defines it and at the end. The best result counts.
        for name, first in results.items():
            again = len(answers.cells) > 1 or name not in self.classes
            if again and name in self.scope and (isinstance(first, str) or any(first.values())):
                results[name] = max(self.mark(name), first, key=_score)
        return results

    def run_cell(self, cell: str, code: str, goes_on: bool) -> str:
        """Run each statement. Returns the first error, and stops there unless it `goes_on`."""
        linecache.cache[cell] = len(code), None, code.splitlines(keepends=True), cell
        try:
            nodes = statements(cell, code)
        except SyntaxError as error:
            return f"{type(error).__name__}: {error}"
        first_error = ""
        for i, node in enumerate(nodes):
            failure = self.step(f"{cell}: {i}", partial(self.run_statement, cell, node))
            first_error = first_error or failure
            if failure and not goes_on:
                break
        return first_error

    def run_statement(self, cell: str, node: ast.stmt) -> str:
        """Run one statement, and keep the answer that it defines, if any."""
        flags = __future__.annotations.compiler_flag  # one statement would not pass it to the next
        exec(compile(ast.Module([node], []), cell, "exec", flags), self.scope)
        for name in self.job.exercises:
            if isinstance(cls := self.scope.get(name), type) and cls.__module__ == MODULE:
                self.classes[name] = cls
        return ""

    def mark(self, name: str) -> Result:
        """Mark one exercise."""
        cls = self.classes.get(name) or self.scope[name]
        backward_only = self.job.exercises[name]
        return self.step(name, lambda: mark_class(cls, name, backward_only, self.job.seed).hints)

    def step(self, name: str, action: Callable[[], Any]) -> Any:
        """The result of `action`, or a text that says why there is none."""
        if name in self.job.left_out:
            return self.job.left_out[name]
        (self.folder / STEP).write_text(json.dumps(name))
        # This writes to the alarm file and ends the process, even in the middle of NumPy's code.
        faulthandler.dump_traceback_later(self.job.timeout, file=self.alarm, exit=True)
        try:
            return action()
        except BaseException as error:  # sys.exit() too
            return describe_error(error)


def work(folder_name: str) -> None:
    """Do the job that is in this folder, and leave the result there."""
    folder = Path(folder_name)
    job = Job(*json.loads((folder / JOB).read_text()))
    sys.path.append(os.path.dirname(job.path))  # it may import the student's other files
    results = Worker(job, folder).results()
    faulthandler.cancel_dump_traceback_later()
    (folder / RESULT).write_text(json.dumps(results))
    os._exit(0)  # without waiting for any thread that the file started


def _score(result: Result) -> int:
    return 0 if isinstance(result, str) else list(result.values()).count("")
