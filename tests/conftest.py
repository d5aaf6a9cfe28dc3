"""Every test runs in a folder of its own, and draws without a window."""

import os
import sys

import pytest

os.environ["MPLBACKEND"] = "Agg"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The plain suite runs a sweep's first case, or those named. The others are `thorough`."""
    started = set()
    for item in items:
        if sweep := item.get_closest_marker("sweep"):
            is_plain = (
                item.callspec.id in sweep.args if sweep.args else item.function not in started
            )
            if not is_plain:
                item.add_marker("thorough")
            started.add(item.function)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NLP_LAYERS_DATA", str(tmp_path / "data-cache"))
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
