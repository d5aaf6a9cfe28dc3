"""The folder in which one run of a script leaves its figures, model and metrics."""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from common.checkpoint import read_model, to_json
from common.output import plotting
from common.output.storage import atomic_write, unused_path
from common.resume import Checkpoints
from common.runs.history import History
from common.runs.settings import BaseSettings
from common.runs.upgrade import UNLISTED_FILES
from common.scripts.lock import FolderLock

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RUNS = Path("runs")
NOT_SETTINGS = ("out", "overwrite", "resume", "show", "figure_format")  # they change no result
MAY_CHANGE = ("epochs", "workers")  # on resuming; a model keeps the workers that it began with


class Run:
    """Own a folder from the start of a script to its end: `with Run(args, __file__) as run`.

    With --resume it finds the stopped run, and gives the flags left unset their stored values.

    init:         the model to start from: the stopped run's, the one of --init, or None
    checkpoints:  for the training function
    protected:    names of further files that the script writes, and only --overwrite replaces
    """

    def __init__(self, args: argparse.Namespace, script: str, protected: Sequence[str] = ()):
        name, out = Path(script).stem, Path(args.out) if args.out else None
        flags = {key: value for key, value in vars(args).items() if key not in NOT_SETTINGS}
        self.flags = json.loads(to_json({"script": name, **flags}))
        self.args, self.protected = args, protected
        self.paths: list[Path] = []
        self.figures: list[Figure] = []
        self.init = getattr(args, "init", None)
        if resume := getattr(args, "resume", False):
            self.folder, notes = self._stopped_run(out)
            self.init = next(self.folder.glob("model.npz"), None)
            stored = _stored_settings(notes)
            vars(args).update({key: stored.get(key) for key in flags if flags[key] is None})
            self.flags |= notes["flags"] | _given(self.flags)
        else:
            self.folder = out or _new_folder(name)
        self._claim_folder(resume)
        self.checkpoints = _RunCheckpoints(self, resume)

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *error: object) -> None:
        self.lock.release()
        with suppress(OSError):
            if not self.existed:
                self.folder.rmdir()  # succeeds only if the run wrote nothing

    @cached_property
    def columns(self) -> dict[str, Any]:
        """The `remembered` columns for the table readers: `init`'s, and then this run's."""
        stored = read_model(self.init, header_only=True).notes if self.init else {}
        return self.checkpoints.notes.setdefault("columns", stored.get("columns", {}))

    def keywords(self, settings: type[BaseSettings]) -> dict[str, Any]:
        """The flags as arguments for a training function: the common ones, and its `settings`."""
        return {
            "init": self.init,
            "rng": self.args.seed,
            "workers": self.args.workers,
            "checkpoints": self.checkpoints,
            **settings.given_in(self.args),
        }

    def path(self, name: str) -> Path:
        """The path for a file of this run, which `finish` will list.

        A file that no run wrote keeps its name, and ours gets a number, unless --overwrite says
        to replace it.
        """
        path = self.folder / name
        if path not in self.paths:
            path = path if self.args.overwrite or path in self.outdated else unused_path(path)
            self.paths.append(path)
        return path

    def save_figure(self, figure: "Figure", name: str) -> None:
        """Write `<name>.png`, or the format of --figure-format."""
        plotting.save_figure(figure, self.path(f"{name}.{self.args.figure_format}"))
        self.figures.append(figure)

    def finish(self, history: History | None = None, **metrics: Any) -> None:
        """Write `metrics.json`, with the times and scores in `history`, and print the paths."""
        if history:
            metrics = {
                "train_seconds": history.seconds,
                "cpu_seconds": history.cpu_seconds,
                "workers": history.workers,
                "validation": history.scores,
                **metrics,
            }
        path = self.path("metrics.json")
        files = [file.name for file in self.paths]
        report = {"settings": self.flags | self.checkpoints.settings, **metrics, "files": files}
        with atomic_write(path) as file:
            file.write(to_json(report, indent=2).encode() + b"\n")
        self.remove_outdated()
        self.lock.release()
        print("\nSaved:", *self.paths, sep="\n  ")
        if self.args.show and self.figures:
            plotting.show_figures(*self.figures)

    def remove_outdated(self) -> None:
        """Remove what is left of the former run, once this one has a whole model or has ended.

        So neither a mistake in the command nor a full disk costs anything.
        """
        while self.outdated:
            if (file := self.outdated.pop()) not in self.paths:
                file.unlink(missing_ok=True)

    def _claim_folder(self, resume: bool) -> None:
        folder = self.folder
        self.existed = bool(self.args.out) and folder.exists()
        if folder.exists() and not folder.is_dir():
            raise ValueError(f"--out {folder} is a file; name a folder")
        folder.mkdir(parents=True, exist_ok=True)
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise ValueError(
                f"cannot write to {folder} ({error.strerror}); choose another --out"
            ) from None
        self.lock = FolderLock(folder)
        try:
            self.outdated = self._former_files(resume)
        except ValueError:
            self.lock.release()
            raise

    def _former_files(self, resume: bool) -> list[Path]:
        """The files of an earlier run in the folder, if this run may remove them."""
        stopped = [file.name for file in self.folder.glob("*.resume.npz")]
        models = {"model.npz", *stopped, *(name.replace(".resume", "") for name in stopped)}
        names = {"metrics.json", *models, *self.protected, *_listed_files(self.folder)}
        files = sorted(file for file in self.folder.iterdir() if file.name in names)
        if resume:
            return [file for file in files if file.name not in models]
        trains = hasattr(self.args, "resume")
        if not trains and any(file.name in models for file in files):
            raise ValueError(
                f"{self.folder} holds a trained model, which only a training may replace; "
                "choose another --out"
            )
        if files and not self.args.overwrite:
            raise ValueError(
                f"{files[0]} exists; choose another --out, or add --overwrite to replace "
                + ", ".join(file.name for file in files)
                + (", or --resume to go on with its training" if stopped else "")
            )
        return files

    def _stopped_run(self, out: Path | None) -> tuple[Path, dict[str, Any]]:
        """The folder and the notes of the newest run that agrees with the flags."""
        files = list(out.glob("*.resume.npz") if out else RUNS.glob("*/*.resume.npz"))
        problem = f"there is no stopped run of this script in {out or RUNS}"
        agreeing: list[tuple[bool, int, Path, dict[str, Any]]] = []
        for file in sorted(files, key=lambda file: file.stat().st_mtime):
            try:
                notes = read_model(file, header_only=True).notes
            except ValueError as error:  # it may be another command's run
                problem = str(error)
                continue
            stored, given = _stored_settings(notes), _given(self.flags)
            if given["script"] != stored.get("script"):
                continue
            if key := _first_change(given, stored):
                problem = (
                    f"{file.parent} was trained with {key.replace('_', '-')} {stored[key]}, "
                    f"not {given[key]}; repeat the command as it was"
                )
                continue
            # The very same command comes before one that had further flags.
            same = not _first_change(self.flags, notes["flags"])
            agreeing.append((same, len(agreeing), file.parent, notes))
        if not agreeing:
            raise ValueError(f"cannot resume: {problem}")
        return max(agreeing)[2:]


class _RunCheckpoints(Checkpoints):
    """Checkpoints that store the command, and count among the files of its run."""

    def __init__(self, run: Run, resume: bool) -> None:
        super().__init__(run.folder, resume=resume, overwrite=True)  # `Run` has checked that
        self.run, self.notes = run, {"flags": run.flags}

    def save(self, *state: Any) -> None:
        super().save(*state)
        if self.model_path not in self.run.paths:
            self.run.paths.append(self.model_path)
        own = self.model_path, self.resume_path
        self.run.outdated = [file for file in self.run.outdated if file not in own]
        if self.name == "model":
            self.run.remove_outdated()


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in flags.items() if value is not None}


def _stored_settings(notes: dict[str, Any]) -> dict[str, Any]:
    """The flags of a stored run, with the recipe's values for those that were unset."""
    flags = notes.get("flags", {})
    return flags | notes.get("settings", {}) | _given(flags)


def _first_change(flags: dict[str, Any], stored: dict[str, Any]) -> str | None:
    """The first flag that was stored with another value."""

    def plain(value: Any) -> Any:  # "data.csv" and "./data.csv" are one setting
        if isinstance(value, list):
            return list(map(plain, value))
        return os.path.abspath(value) if isinstance(value, str) else value

    shared = (key for key in flags if key in stored and key not in MAY_CHANGE)
    return next((key for key in shared if plain(flags[key]) != plain(stored[key])), None)


def _listed_files(folder: Path) -> list[str]:
    """The files that a finished run wrote here, as its metrics.json lists them."""
    try:
        metrics = json.loads((folder / "metrics.json").read_bytes())
        files = metrics.get("files", UNLISTED_FILES)
        return list(map(str, files)) if "script" in metrics["settings"] else []
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return []


def _new_folder(name: str) -> Path:
    RUNS.mkdir(exist_ok=True)
    while True:
        folder = unused_path(RUNS / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}")
        with suppress(FileExistsError):  # another run took the name first
            folder.mkdir()
            return folder
