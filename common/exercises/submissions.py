"""Mark files. Each runs in a process of its own, so a crash or a loop costs only its own marks.

That guards against accidents, not against malice: the code has the rights of whoever marks it.
"""

import csv
import json
import os
import re
import subprocess
import sys
import tempfile
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from common.exercises.catalog import EXERCISES
from common.exercises.marking import Marker, mark_class
from common.exercises.writing import BACKWARD_ONLY
from common.gradcheck.contract import LIBRARY, LayerReport, describe_error
from common.output.storage import atomic_write
from common.text import FilePath, text_files

TIMEOUT_SECONDS = 20
UNKNOWN = "No exercise"
COLUMNS = ["file", "exercise", "score", "out of", "failed", "first hint"]

_WORKER = "import sys; from common.exercises.submissions import work; work(*sys.argv[1:])"


def mark_file(path: FilePath, seed: int = 0, timeout: float = TIMEOUT_SECONDS) -> LayerReport:
    """Run the file and mark its class. What the file prints is not shown."""
    name, backward_only = _exercise_of(Path(path))
    if name is None:
        hint = "The file defines no class with the name of an exercise, such as LSTM."
        return LayerReport(UNKNOWN, {"class": hint})
    roots = [str(LIBRARY.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        result = Path(folder, "result.json")
        try:
            status = subprocess.run(
                [sys.executable, "-B", "-c", _WORKER, os.path.abspath(path), str(seed), result],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(roots)},
                timeout=timeout,
            ).returncode
            found = json.loads(result.read_bytes()) if result.exists() else None
            found = found or f"The file ended Python, with status {status}, before it was marked."
        except subprocess.TimeoutExpired:
            found = f"Stopped after {timeout:g} s. Is there a loop that never ends?"
    if isinstance(found, str):  # one cause fails every check
        found = dict.fromkeys(Marker(EXERCISES[name], object).checks(backward_only), found)
    return LayerReport(name + f" ({BACKWARD_ONLY})" * backward_only, found)


def mark_folder(
    folder: FilePath, out: FilePath, seed: int = 0, timeout: float = TIMEOUT_SECONDS
) -> dict[str, LayerReport]:
    """Mark each .py file in a folder and below it, and write one row for each to a new CSV file."""
    root = Path(folder)
    files = {path.relative_to(root).as_posix(): path for path in text_files(root)}
    files = {name: path for name, path in files.items() if path.suffix.lower() == ".py"}
    if not files:
        raise ValueError(f"{folder} is not a folder with .py files in it")
    if Path(out).exists():
        raise ValueError(f"{out} exists; choose another --out")
    reports = {}
    # Excel needs the byte order mark to show Hangul.
    with open(out, "x", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for name, path in files.items():
            report = reports[name] = mark_file(path, seed, timeout)
            score, hint = (report.passed, len(report.hints)), max(report.hints.values(), key=bool)
            cells = [name, report.layer, *score, "; ".join(report.failed), hint]
            # A spreadsheet would run a cell that starts with one of these signs as a formula.
            writer.writerow(re.sub(r"^(?=\s*[-+=@])", "'", str(cell)) for cell in cells)
            print("{}: {} of {}".format(name, *score), flush=True)
    return reports


def work(path: str, seed: str, result: str) -> None:
    """In the new process: load the file, mark it, and save the hints or the reason for none."""
    name, backward_only = _exercise_of(Path(path))
    found: str | dict[str, str] = f"The file defines no class {name}."
    module = sys.modules["submission"] = ModuleType("submission")
    module.__file__ = path
    sys.path.append(os.path.dirname(path))  # it may import the student's other files
    try:
        SourceFileLoader("submission", path).exec_module(module)
        if isinstance(cls := vars(module).get(str(name)), type):
            found = mark_class(cls, name, backward_only, int(seed)).hints
    except BaseException as error:  # sys.exit() too
        found = f"The file does not run: {describe_error(error)}"
    with atomic_write(result) as file:
        file.write(json.dumps(found).encode())
    os._exit(0)  # without waiting for any thread that the file started


def _exercise_of(path: Path) -> tuple[str | None, bool]:
    """The exercise in the file's title or else its last class, and whether forward was given."""
    text = path.read_bytes().replace(b"\0", b"").decode("ascii", "ignore")  # in any encoding
    names = re.findall(r"Exercise: (\w+)", text) + re.findall(r"(?m)^class (\w+)", text)[::-1]
    return next(filter(EXERCISES.__contains__, names), None), f"({BACKWARD_ONLY})" in text
