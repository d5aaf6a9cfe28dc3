"""What scripts share: flags, one-line errors and the run folder."""

import errno
import io
import json
import os
import signal
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import pytest

import common
from common.checkpoint import ModelCard
from common.optimizer import Adam
from common.output import plotting
from common.scripts.cli import finite_number, positive_int, run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer
from tests.common.toy_models import classifier, same_weights, three_classes

RECIPE = {"batch_size": 32}


def script(*argv, before_saving=lambda run: None):
    parser = script_parser("A toy.", "python toy.py --epochs 2", trains=True)
    parser.add_argument("--lr", type=finite_number, default=0.01, help="learning rate")
    parser.add_argument("--batch-size", type=int)
    parser.add_argument("--epochs", type=positive_int)
    args = parser.parse_args(argv)
    with Run(args, "scripts/toy.py") as run:
        settings = {"batch_size": args.batch_size or RECIPE["batch_size"]}
        run.checkpoints.describe(ModelCard("toy"), settings)
        trainer = Trainer(classifier(args.seed), Adam(args.lr), args.seed)
        trainer.fit(*three_classes(), args.epochs or 1, **settings, checkpoints=run.checkpoints)
        before_saving(run)
        run.finish(trainer.history, test_accuracy=0.5)
    return trainer.model


def writing(*names):
    return lambda run: [run.path(name).write_text("ours") for name in names]


def files(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def test_each_run_gets_a_new_folder_and_lists_its_files(capsys):
    script("--lr", "0.1")
    script("--lr", "0.1")
    first, _ = sorted(Path("runs").iterdir())
    metrics = json.loads((first / "metrics.json").read_text("utf-8"))
    assert metrics["settings"]["lr"] == 0.1 and metrics["test_accuracy"] == 0.5
    assert {"train_seconds", "cpu_seconds"} <= set(metrics)
    assert str(first / "model.npz") in capsys.readouterr().out


def test_a_trained_model_is_replaced_only_on_request():
    script("--out", "내 결과")
    before = Path("내 결과/model.npz").read_bytes()
    with pytest.raises(ValueError, match="--overwrite"):
        script("--out", "내 결과", "--seed", "1")
    assert Path("내 결과/model.npz").read_bytes() == before
    script("--out", "내 결과", "--seed", "1", "--overwrite")
    assert Path("내 결과/model.npz").read_bytes() != before


def test_an_unusable_out_is_found_before_training(monkeypatch):
    def read_only(**options):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.delattr(Trainer, "fit")
    Path("file").touch()
    with pytest.raises(ValueError, match="is a file"):
        script("--out", "file")
    with pytest.raises(OSError):
        script("--out", "file/below")
    monkeypatch.setattr(tempfile, "TemporaryFile", read_only)
    with pytest.raises(ValueError, match="cannot write to locked .*--out"):
        script("--out", "locked")


def test_resume_finds_the_run_with_the_same_settings():
    with pytest.raises(ValueError, match="no stopped run"):
        script("--resume")
    script("--lr", "0.1")
    script("--lr", "0.2")
    with pytest.raises(ValueError, match=r"trained with lr 0\.\d, not 0\.3"):
        script("--lr", "0.3", "--resume")
    resumed = script("--lr", "0.1", "--epochs", "3", "--resume")
    assert len(list(Path("runs").iterdir())) == 2
    assert same_weights(resumed, script("--lr", "0.1", "--epochs", "3"))


def test_a_damaged_run_does_not_stop_another_from_resuming():
    script("--lr", "0.1")
    script("--lr", "0.2", "--out", "runs/toy-damaged")
    Path("runs/toy-damaged/model.resume.npz").write_bytes(b"PK")
    assert same_weights(script("--lr", "0.1", "--resume"), script("--lr", "0.1"))
    with pytest.raises(ValueError, match="cut short"):
        script("--lr", "0.2", "--resume", "--out", "runs/toy-damaged")


def test_help_shows_defaults_and_the_example_and_a_bad_flag_gets_one_line(capsys):
    with pytest.raises(SystemExit):
        script("--help")
    text = capsys.readouterr().out
    assert "(default: 0.01)" in text and "python toy.py --epochs 2" in text
    with pytest.raises(SystemExit) as stop:
        script("--epochs", "0")
    assert stop.value.code == 2 and len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.parametrize(
    "error, code",
    [
        (ValueError("window 0"), "error: window 0"),
        (FileNotFoundError(2, "No such file", "a.txt"), "error: a.txt: No such file"),
        (FloatingPointError("the loss became nan"), "error: the loss became nan"),
        (KeyboardInterrupt("saved model.npz"), 130),
    ],
)
def test_a_mistake_ends_without_a_traceback(error, code):
    def main():
        raise error

    with pytest.raises(SystemExit) as stop:
        run_script(main)
    assert stop.value.code == code


def test_hangul_does_not_crash_a_console_that_lacks_it(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252")
    console.isatty = lambda: True
    monkeypatch.setattr(sys, "stdout", console)
    run_script(lambda: print("난 ok"))
    assert console.buffer.getvalue().strip() == rb"\ub09c ok"


def test_overwriting_leaves_nothing_of_the_old_run_to_resume():
    script("--out", "m")
    Path("m/other.resume.npz").write_bytes(Path("m/model.resume.npz").read_bytes())
    with pytest.raises(ValueError, match="--resume"):
        script("--out", "m")
    script("--out", "m", "--overwrite", "--lr", "0.1")
    assert [file.name for file in Path("m").glob("*.resume.npz")] == ["model.resume.npz"]


def test_a_protected_file_needs_overwrite():
    Path("config.json").write_text("mine")
    with pytest.raises(ValueError, match="config.json exists"):
        Run(script_parser("", "").parse_args(["--out", "."]), "toy", protected=["config.json"])


def test_a_flag_is_never_guessed_from_its_beginning(capsys):
    with pytest.raises(SystemExit):
        script("--epo", "2")
    assert "unrecognized" in capsys.readouterr().err


def test_redirected_output_is_utf_8(monkeypatch):
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    run_script(lambda: print("난", end=""))
    assert sys.stdout.buffer.getvalue() == "난".encode()


def test_a_users_own_files_are_never_replaced_unasked():
    Path("out").mkdir()
    Path("out/metrics.json").write_text('{"files": ["notes.txt"]}')
    Path("out/notes.txt").write_text("mine")
    Path("out/loss.png").write_text("mine")
    before = files("out")
    with pytest.raises(ValueError, match="metrics.json exists"):
        script("--out", "out")
    assert files("out") == before

    Path("out/metrics.json").rename("metrics.json")
    script("--out", "out", before_saving=writing("loss.png"))
    assert (files("out")["loss.png"], files("out")["loss-2.png"]) == (b"mine", b"ours")
    Path("metrics.json").replace("out/metrics.json")
    script("--out", "out", "--overwrite")
    assert files("out")["notes.txt"] == files("out")["loss.png"] == b"mine"


@pytest.mark.parametrize("flag", ["--overwrite", "--resume"])
def test_a_stopped_run_leaves_no_mixture_with_the_one_before(flag):
    def stop(run):
        raise KeyboardInterrupt

    script("--out", "m", before_saving=writing("vectors.bin", "loss.png"))
    Path("m/data.csv").write_text("mine")
    with pytest.raises(KeyboardInterrupt):
        script("--out", "m", flag, "--epochs", "2", before_saving=stop)
    assert set(files("m")) == {"model.npz", "model.resume.npz", "data.csv"}


def test_a_mistake_costs_no_old_run_and_leaves_no_new_folder():
    script("--out", "m")
    before = files("m")
    for out in (["--out", "m", "--overwrite"], ["--out", "new"], []):
        with pytest.raises(ValueError, match="learning rate"):
            script(*out, "--lr", "-1")
    assert files("m") == before and not Path("new").exists() and not files("runs")


def test_a_second_run_in_one_folder_is_refused_at_its_start():
    def second(run):
        with pytest.raises(ValueError, match="another run is using m"):
            script("--out", "m", "--overwrite")

    script("--out", "m", before_saving=second)
    assert set(files("m")) == {"model.npz", "model.resume.npz", "metrics.json"}


def test_a_resumed_run_keeps_its_recipe_and_prefers_the_very_same_command(monkeypatch):
    unbroken = script("--epochs", "3", "--out", "unbroken")
    script()
    script("--batch-size", "4")
    monkeypatch.setitem(RECIPE, "batch_size", 8)
    for epochs in "23":
        resumed = script("--epochs", epochs, "--resume")
    assert same_weights(resumed, unbroken)


def test_figures_take_the_chosen_format_and_only_the_runs_own_are_shown(monkeypatch):
    shown, (_, own) = [], (plotting.new_figure(size=(1, 1))[0] for _ in range(2))
    monkeypatch.setattr(plotting, "show_figures", lambda *figures: shown.extend(figures))
    flags = "--out", "m", "--figure-format", "svg", "--show"
    script(*flags, before_saving=lambda run: run.save_figure(own, "loss"))
    assert b"<svg" in files("m")["loss.svg"] and shown == [own]


@pytest.mark.parametrize("value", ["inf", "nan", "fast"])
def test_a_number_must_be_finite(value, capsys):
    with pytest.raises(SystemExit):
        script("--lr", value)
    assert f"--lr: {value} is not a finite number" in capsys.readouterr().err


def test_in_a_notebook_the_kernels_arguments_are_not_ours(monkeypatch):
    parser = script_parser("", "")
    monkeypatch.setattr(sys, "argv", ["/lib/ipykernel_launcher.py", "-f", "kernel-1.json"])
    assert parser.parse_args().seed == parser.parse_intermixed_args().seed == 0
    monkeypatch.setattr(sys, "argv", ["toy.py", "--seed", "3"])  # as %run sets them
    assert parser.parse_args().seed == 3


def test_a_script_shows_no_false_warning_about_a_product():
    def main():
        warnings.warn("divide by zero encountered in matmul", RuntimeWarning, stacklevel=1)
        warnings.warn("divide by zero encountered in log", RuntimeWarning, stacklevel=1)

    with pytest.warns(RuntimeWarning) as shown:
        run_script(main)
    assert [str(warning.message)[-3:] for warning in shown] == ["log"]


PROGRAM = """
import sys
from common.optimizer import SGD
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer
from tests.common.toy_models import Recorder

class Waiting(Recorder):
    def backward(self):
        print("a step")
        sys.stdin.readline()

def main():
    with Run(script_parser("", "").parse_args(["--out", "m"]), "toy") as run:
        Trainer(Waiting(), SGD()).fit([0], [0], 3, checkpoints=run.checkpoints)
        run.finish()

run_script(main)
"""


@pytest.fixture
def training():
    """Another process, which waits in its first step until its standard input is closed."""
    environment = {**os.environ, "PYTHONPATH": str(Path(common.__file__).parents[1])}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "-c", PROGRAM], env=environment, **pipes) as process:
        assert process.stdout.readline().strip() == b"a step"
        yield process


def test_a_killed_run_leaves_no_lock(training):
    with pytest.raises(ValueError, match="another run"):
        script("--out", "m")
    training.kill()
    training.wait()
    script("--out", "m")
    assert set(files("m")) == {"model.npz", "model.resume.npz", "metrics.json"}


@pytest.mark.skipif(os.name != "posix", reason="Windows ends a process without a signal")
def test_sigterm_saves_as_ctrl_c_does(training):
    training.send_signal(signal.SIGTERM)
    assert b"--resume" in training.communicate()[0]
    assert training.returncode == 130 and set(files("m")) == {"model.npz", "model.resume.npz"}


def test_a_run_whose_reader_has_left_still_writes_its_files(training):
    training.stdout.close()
    training.stdin.close()
    assert training.wait() == 0 and "metrics.json" in files("m")


def test_overwriting_a_run_that_lists_no_files_takes_its_figures_too():
    script("--out", "old", before_saving=writing("learning.png", "photo.png"))
    Path("old/metrics.json").write_text('{"settings": {"script": "sentiment"}}')  # as 0.1.0 did
    script("--out", "old", "--overwrite")
    assert set(files("old")) == {"model.npz", "model.resume.npz", "metrics.json", "photo.png"}


def test_a_script_that_trains_nothing_never_removes_a_model():
    script("--out", "trained")
    before = files("trained")
    args = script_parser("A lesson.", "").parse_args(["--out", "trained", "--overwrite"])
    with pytest.raises(ValueError, match="trained holds a trained model"):
        Run(args, "show_something.py")
    assert files("trained") == before
