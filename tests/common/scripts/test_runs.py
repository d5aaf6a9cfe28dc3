"""What scripts share: flags, one-line errors, standard input and the run folder."""

import errno
import io
import json
import sys
import tempfile
import unicodedata
from pathlib import Path

import pytest

from common.checkpoint import ModelCard
from common.optimizer import Adam
from common.scripts.cli import input_batches, input_lines, run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer
from tests.common.toy_models import classifier, same_weights, three_classes


def script(*argv):
    parser = script_parser("A toy.", "python toy.py --epochs 2", trains=True)
    parser.add_argument("--lr", type=float, default=0.01, help="learning rate")
    args = parser.parse_args(argv)
    run = Run(args, "toy")
    trainer = Trainer(classifier(args.seed), Adam(args.lr), args.seed)
    trainer.fit(*three_classes(), args.epochs or 1, checkpoints=run.checkpoints(ModelCard("toy")))
    run.finish(trainer.history, test_accuracy=0.5)
    return trainer.model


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


def test_standard_input_is_read_like_a_file(monkeypatch):
    def pipe(data):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))

    pipe(unicodedata.normalize("NFD", "난\r\n\r\nb").encode("utf-8-sig"))
    assert list(input_batches([])) == [["난", ""], ["b"]]
    pipe("난\n".encode("cp949"))
    with pytest.raises(ValueError, match="--encoding"):
        list(input_lines([]))
    pipe("난\n".encode("cp949"))
    assert list(input_lines([], "cp949")) == ["난"]
    with pytest.raises(ValueError, match="--encoding klingon is unknown"):
        pipe(b"a")
        list(input_lines([], "klingon"))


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
