"""Mark files. Each runs in a process of its own, so a crash or a loop costs only its own marks.

That guards against accidents, not against malice: the code has the rights of whoever marks it.
"""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unicodedata
from pathlib import Path

from common.exercises.answers import read_answers
from common.exercises.catalog import EXERCISES
from common.exercises.handouts import BACKWARD_ONLY
from common.exercises.marking import marks_of
from common.exercises.worker import ALARM, JOB, RESULT, STEP, Job, Result
from common.gradcheck.contract import LIBRARY, LayerReport
from common.text import FilePath, text_files

TIMEOUT_SECONDS = 20
NOT_MARKED = "Not marked"
COLUMNS = ["file", "exercise", "score", "out of", "failed", "first hint"]

_WORKER = "import sys; from common.exercises.worker import work; work(sys.argv[1])"


def mark_file(
    path: FilePath, seed: int = 0, timeout: float = TIMEOUT_SECONDS, task: FilePath | None = None
) -> list[LayerReport]:
    """Run a .py file or a notebook, and mark each exercise. What it prints is not shown.

    task: the file that was handed out. Its exercises are marked, whatever this file says was set
    """
    answers = read_answers(Path(path))
    exercises = _exercises_of(Path(path))  # a helper without any is no answer to the task
    if task:
        exercises = _exercises_of(Path(task))
    job = Job(os.path.abspath(path), exercises, seed, timeout, left_out={})
    results = None
    while results is None:
        results = _run(job, "\n".join(answers.cells.values()))

    reports = []
    for name, backward_only in exercises.items():
        hints = results[name]
        if isinstance(hints, str):  # one cause fails every check
            hints = dict.fromkeys(marks_of(EXERCISES[name], backward_only), hints)
        reports.append(LayerReport(name + f" ({BACKWARD_ONLY})" * backward_only, hints))
    return reports


def mark_folder(
    folder: FilePath,
    out: FilePath,
    seed: int = 0,
    timeout: float = TIMEOUT_SECONDS,
    task: FilePath | None = None,
) -> dict[str, list[LayerReport]]:
    """Mark each file in a folder and below it. A new CSV file gets a row for each exercise."""
    root = Path(folder)
    paths = [path for path in text_files(root) if "__pycache__" not in path.parts]
    paths += [path for path in root.rglob("*") if path.is_symlink() and path.is_dir()]
    if not paths:
        raise ValueError(f"{folder} is not a folder with files in it")
    if Path(out).exists():
        raise ValueError(f"{out} exists; choose another --out")
    if task:
        _exercises_of(Path(task))  # a fault in it is the teacher's, and not every student's
    marked = {}
    # Excel needs the byte order mark to show Hangul.
    with open(out, "x", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for path in paths:
            name = unicodedata.normalize("NFC", path.relative_to(root).as_posix())
            try:
                marked[name] = mark_file(path, seed, timeout, task)
                summary = ", ".join(f"{r.layer} {r.passed} of {len(r.hints)}" for r in marked[name])
            except (ValueError, OSError) as error:
                marked[name] = [LayerReport(NOT_MARKED, {"file": str(error)})]
                summary = f"{NOT_MARKED.lower()}: {error}"
            writer.writerows(_row(name, report) for report in marked[name])
            print(f"{name}: {summary}", flush=True)
    return marked


def _exercises_of(path: Path) -> dict[str, bool]:
    exercises = read_answers(path).exercises
    if not exercises:
        raise ValueError(f"{path.name} defines no class with an exercise's name, such as LSTM")
    return exercises


def _run(job: Job, code: str) -> dict[str, Result] | None:
    """Do the job in a new process. If a step ends it, leave that step out and return None."""
    roots = [str(LIBRARY.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / JOB).write_text(json.dumps(job))
        _copy_named_files(Path(job.path).parent, code, folder / "files")
        status = subprocess.run(
            [sys.executable, "-B", "-c", _WORKER, folder],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=folder / "files",
            env=os.environ | {"PYTHONPATH": os.pathsep.join(roots), "MPLBACKEND": "Agg"},
        ).returncode
        if (folder / RESULT).exists():
            return json.loads((folder / RESULT).read_text())
        reason = f"It ended Python, with status {status}."
        if not (folder / STEP).exists():
            raise ValueError(f"{Path(job.path).name} could not be started. {reason}")
        if (folder / ALARM).stat().st_size:
            reason = f"Stopped after {job.timeout:g} s. Is there a loop that never ends?"
        job.left_out[json.loads((folder / STEP).read_text())] = reason
        return None


def _copy_named_files(source: Path, code: str, target: Path) -> None:
    """Copy the files and folders that the code names. It may then read them, but spoils none."""
    target.mkdir()
    for module in source.glob("*.py"):  # what a helper module names counts too
        if re.search(rf"(?m)^\s*(import|from) {re.escape(module.stem)}\b", code):
            code += module.read_text("utf-8", errors="replace")
    for path in source.iterdir():
        name = unicodedata.normalize("NFC", path.name)
        if re.search(rf"""['"](\./)?{re.escape(name)}['"/\\]""", code):
            (shutil.copytree if path.is_dir() else shutil.copyfile)(path, target / name)


def _row(file: str, report: LayerReport) -> list[str]:
    hint = max(report.hints.values(), key=bool)
    cells = [file, report.layer, report.passed, len(report.hints), "; ".join(report.failed), hint]
    # A spreadsheet would run a cell that starts with one of these signs as a formula.
    return [re.sub(r"^(?=\s*[-+=@])", "'", str(cell)) for cell in cells]
