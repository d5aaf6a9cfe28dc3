"""Several trainings side by side: one table, and one figure of their curves."""

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from common.checkpoint import read_model
from common.output.printing import format_table
from common.runs.history import History, draw_histories

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(NamedTuple):
    """It prints as its table. `rows` holds the same numbers, as `pandas.DataFrame` takes them."""

    rows: list[dict[str, Any]]
    figure: "Figure"

    def __repr__(self) -> str:
        return format_table((row.values() for row in self.rows), list(self.rows[0]))


class _Training(NamedTuple):
    name: str
    settings: dict[str, Any]
    history: History


def compare_runs(*runs: Any) -> Comparison:
    """Compare results of the training functions, trainers, or the folders of runs.

    Give them one by one, in a list, or in a dict {name: run}. The table has the settings that
    differ, the epochs and seconds, the best validation score, and the test scores.
    """
    given: Any = runs[0] if len(runs) == 1 and not _is_run(runs[0]) else runs
    if not hasattr(given, "__iter__") or not (given := _by_name(given)):
        raise ValueError("compare_runs needs results or run folders: compare_runs(first, second)")
    trainings = [_training(name, run) for name, run in given.items()]

    names = dict.fromkeys(name for training in trainings for name in training.settings)
    values = {k: {str(t.settings[k]) for t in trainings if k in t.settings} for k in names}
    differing = [k for k in names if len(values[k]) > 1]
    rows = [
        {"run": t.name, **{k: t.settings.get(k) for k in differing}, **_measures(t.history)}
        for t in trainings
    ]
    columns = dict.fromkeys(column for row in rows for column in row)
    figure = draw_histories({training.name: training.history for training in trainings})
    return Comparison([{c: row.get(c) for c in columns} for row in rows], figure)


def _is_run(run: Any) -> bool:
    return isinstance(run, str | os.PathLike) or hasattr(run, "history")


def _by_name(runs: Any) -> dict[str, Any]:
    if isinstance(runs, Mapping):
        return {str(name): run for name, run in runs.items()}
    runs = list(runs)
    names = [str(run) if isinstance(run, str | os.PathLike) else "run" for run in runs]
    numbered = [f"{x} {i}" if names.count(x) > 1 else x for i, x in enumerate(names, 1)]
    return dict(zip(numbered, runs))


def _training(name: str, run: Any) -> _Training:
    if not _is_run(run):
        raise TypeError(f"compare_runs: {name} is a {type(run).__name__}, not a result or a folder")
    own = hasattr(run, "history")
    settings, history = (getattr(run, "settings", {}), run.history) if own else _stored(run)
    return _Training(name, {key: _shown(value) for key, value in settings.items()}, history)


def _stored(folder: Any) -> tuple[dict[str, Any], History]:
    saved = read_model(folder, header_only=True)
    state, metrics = saved.path.with_suffix(".resume.npz"), saved.path.with_name("metrics.json")
    flags = saved.notes.get("flags", {})
    # Beside a model that `save` wrote, metrics.json belongs to an earlier one.
    scored = saved.path.name == "model.npz" and ("flags" in saved.notes or state.exists())
    settings, history = saved.notes.get("settings", {}), History.from_saved(saved)
    if "seed" in flags:
        settings["seed"] = flags["seed"]
    if scored and metrics.exists():
        scores = json.loads(metrics.read_bytes()).items()
        history.test |= {k[5:]: v for k, v in scores if k[:5] == "test_" and np.isscalar(v)}
    return settings, history


def _shown(setting: Any) -> Any:
    """A class by its name, and a float in full: a table would round 0.0002 to 0.000."""
    if isinstance(setting, dict):
        return setting.get("class", str(setting))
    return f"{setting:g}" if isinstance(setting, float) else getattr(setting, "__name__", setting)


def _measures(history: History) -> dict[str, Any]:
    measures: dict[str, Any] = {"epochs": history.epochs, "seconds": history.seconds}
    if history.scores:
        best = max if history.higher_is_better else min
        measures[f"best validation {history.metric}"] = best(history.scores)
    return measures | {f"test {metric}": score for metric, score in history.test.items()}
