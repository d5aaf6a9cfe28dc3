"""Every script answers --help, and every lesson runs offline with no arguments."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SCRIPTS = sorted(
    f"{path.parent.name}.{path.stem}"
    for pattern in ("ch*/*.py", "wmd/*.py")
    for path in ROOT.glob(pattern)
    if "run_script(main)" in path.read_text("utf-8")
)
NEED_A_FILE = ("translate", "predict", "generate_text", "export_pytorch")
LESSONS = [name for name in SCRIPTS if name.partition(".")[2] not in NEED_A_FILE]
GUARD = """if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
"""

# The least that a lesson's metrics.json must show.
CLAIMS = {
    "ch_rnn.train_seq2seq": {"test_accuracy": 0.8},
    "ch_attention.train_attention": {"test_accuracy": 0.9},
    "ch_transformer.train_transformer": {"test_accuracy": 0.9},
    "ch_transformer.show_heads": {"test_accuracy": 0.95},
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_help_has_an_example_and_the_script_has_the_guard(name, capsys):
    module = importlib.import_module(name)
    with pytest.raises(SystemExit) as stop:
        module.main(["--help"])
    assert stop.value.code == 0
    assert f"python {name.replace('.', '/')}.py" in capsys.readouterr().out
    assert GUARD in Path(module.__file__).read_text("utf-8")


@pytest.mark.parametrize("name", LESSONS)
def test_the_lesson_runs_and_names_what_it_saved(name, capsys):
    importlib.import_module(name).main([])
    out = capsys.readouterr().out
    assert len(out.splitlines()) > 3
    for figure in Path().glob("runs/*/*.png"):
        assert str(figure) in out and figure.read_bytes().startswith(b"\x89PNG")
    for metric, least in CLAIMS.get(name, {}).items():
        (metrics,) = Path().glob("runs/*/metrics.json")
        assert json.loads(metrics.read_text("utf-8"))[metric] >= least


def test_a_script_runs_as_a_file_from_any_folder_and_a_mistake_is_one_line():
    script = ROOT / "ch_transformer" / "translate.py"
    done = subprocess.run(
        [sys.executable, script, "none.npz", "hi"], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert done.stderr.startswith("error: none.npz") and len(done.stderr.splitlines()) == 1


def test_no_script_loads_matplotlib_before_it_draws():
    code = f"import sys, {', '.join(SCRIPTS)}; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
