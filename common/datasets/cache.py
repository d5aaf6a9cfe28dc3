"""Public data sets by name: downloaded once, checked against their SHA-256, and kept."""

import os
import sys
from pathlib import Path

from common.datasets.catalog import DATASETS
from common.datasets.downloads import RemoteFile, RemoteFolder


def fetch(name: str) -> dict[str, Path]:
    """The files of a public data set by role, downloaded first if they are not in `data_folder()`.

    fetch("ptb")       {"train": ..., "valid": ..., "test": ...}
    fetch("kor-eng")   {"data": ...}, for a set with no official split
    fetch("multi30k")  {"train.de": ..., "train.en": ..., "valid.de": ..., ...}
    fetch("gpt2")      {"model.safetensors": ..., "config.json": ..., ...}, all in one folder
    """
    if name not in DATASETS:
        raise ValueError(f"unknown data set {name!r}; choose from {', '.join(DATASETS)}")
    root = data_folder()
    return {
        role: remote.find(root) or _download(remote, root)
        for role, remote in DATASETS[name].items()
    }


def data_folder() -> Path:
    """$NLP_LAYERS_DATA if it is set, or else nlp-layers in the user's cache folder."""
    if chosen := os.environ.get("NLP_LAYERS_DATA"):
        return Path(chosen).expanduser()
    variable, default = {
        "win32": ("LOCALAPPDATA", "AppData/Local"),
        "darwin": ("XDG_CACHE_HOME", "Library/Caches"),
    }.get(sys.platform, ("XDG_CACHE_HOME", ".cache"))
    return Path(os.environ.get(variable) or Path.home() / default, "nlp-layers")


def _download(remote: RemoteFile | RemoteFolder, root: Path) -> Path:
    try:
        return remote.download(root)
    except OSError as error:
        raise ValueError(
            f"cannot save {root / remote.path}: {error.strerror}; "
            "set NLP_LAYERS_DATA to a folder that can hold it"
        ) from None
