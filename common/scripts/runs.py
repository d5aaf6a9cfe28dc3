"""The folder in which one run of a script leaves its figures, model and metrics."""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from common.checkpoint import ModelCard, read_model, to_json
from common.output import plotting
from common.output.storage import atomic_write
from common.resume import Checkpoints, History

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RUNS = Path("runs")
NOT_SETTINGS = ("out", "overwrite", "resume", "show")  # flags that leave the result as it is


class Run:
    """Make the folder, or find it again for --resume, and prove that it can be written.

    Create it after the settings in `args` are final and before training starts. `protected`
    names further files that only --overwrite may replace.
    """

    def __init__(self, args: argparse.Namespace, name: str, protected: Sequence[str] = ()) -> None:
        settings = {key: value for key, value in vars(args).items() if key not in NOT_SETTINGS}
        self.settings = json.loads(to_json({"script": name, **settings}))
        self.resume = getattr(args, "resume", False)
        self.show = getattr(args, "show", False)
        self.paths: list[Path] = []
        out = Path(args.out) if args.out else None
        if self.resume:
            self.folder = self._stopped_run(out, name)
        elif out:
            self.folder = _chosen_folder(out, getattr(args, "overwrite", False), protected)
        else:
            self.folder = _new_folder(name)
        try:
            tempfile.TemporaryFile(dir=self.folder).close()
        except OSError as error:
            raise ValueError(
                f"cannot write to {self.folder} ({error.strerror}); choose another --out"
            ) from None

    def path(self, name: str) -> Path:
        """The path for a file of this run. `finish` will list it."""
        if self.folder / name not in self.paths:
            self.paths.append(self.folder / name)
        return self.folder / name

    def checkpoints(self, card: ModelCard, name: str = "model") -> Checkpoints:
        """What `Trainer.train` needs to keep `<name>.npz` here and to resume."""
        self.path(f"{name}.npz")
        return Checkpoints(self.folder, card, self.resume, name, self.settings)

    def save_figure(self, figure: "Figure", name: str) -> None:
        """Write `<name>.png`."""
        plotting.save_figure(figure, self.path(f"{name}.png"))

    def finish(self, history: History | None = None, **metrics: Any) -> None:
        """Write `metrics.json`, with the times in a trainer's `history`, and print the paths."""
        if history:
            times = {"train_seconds": history.seconds, "cpu_seconds": history.cpu_seconds}
            metrics = {**times, **metrics}
        with atomic_write(self.path("metrics.json")) as file:
            file.write(to_json({"settings": self.settings, **metrics}, indent=2).encode() + b"\n")
        print("\nSaved:", *self.paths, sep="\n  ")
        if self.show:
            plotting.show_figures()

    def _stopped_run(self, out: Path | None, name: str) -> Path:
        """The newest run with these settings. Only the number of epochs may differ."""
        files = list(out.glob("*.resume.npz") if out else RUNS.glob(f"{name}-*/*.resume.npz"))
        problem = f"there is no stopped run in {out or RUNS}"
        for file in sorted(files, key=lambda file: file.stat().st_mtime, reverse=True):
            try:
                stored = read_model(file).notes.get("settings", {})
            except ValueError as error:  # it may be another command's run
                problem = str(error)
                continue
            stored["epochs"] = self.settings.get("epochs")
            changed = [k for k, v in self.settings.items() if not _same(stored.get(k), v)]
            if not changed:
                return file.parent
            key = changed[0]
            problem = (
                f"{file.parent} was trained with {key.replace('_', '-')} {stored.get(key)}, "
                f"not {self.settings[key]}; repeat the command as it was"
            )
        raise ValueError(f"cannot resume: {problem}")


def _same(a: Any, b: Any) -> bool:
    """Whether two settings are equal, as "data.csv" and "./data.csv" are."""
    texts = isinstance(a, str) and isinstance(b, str)
    return os.path.abspath(a) == os.path.abspath(b) if texts else a == b


def _chosen_folder(folder: Path, overwrite: bool, protected: Sequence[str]) -> Path:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"--out {folder} is a file; name a folder")
    kept = [file for name in ("*.npz", "vectors.bin", *protected) for file in folder.glob(name)]
    stopped = list(folder.glob("*.resume.npz"))
    if kept and not overwrite:
        raise ValueError(
            f"{min(kept)} exists; choose another --out, or add --overwrite to replace it"
            + (", or --resume to go on with its training" if stopped else "")
        )
    for file in stopped:  # or a later --resume could mix the old run's models into this one
        file.unlink()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _new_folder(name: str) -> Path:
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    attempts = count(1)
    while True:
        attempt = next(attempts)
        folder = RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            if not RUNS.is_dir():
                raise
        else:
            return folder
