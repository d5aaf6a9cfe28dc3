"""A saved model survives a mistake, a full disk and a second run."""

import errno
import sys
from pathlib import Path

import numpy as np
import pytest

from ch03_word2vec import learn_vectors
from ch_rnn import train_sentiment
from ch_transformer import export_pytorch, learn_translator
from common.layers import LearntPositions
from common.optimizer import Adam, Momentum
from common.resume import Checkpoints
from common.scripts import lock
from common.scripts.runs import Run
from common.trainer import Trainer
from common.vectors import WordVectors
from tests.common.files import write
from tests.common.toy_models import classifier, three_classes


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


@pytest.mark.parametrize("files_that_fit", [0, 1])
def test_overwrite_keeps_the_old_run_when_the_disk_is_full(files_that_fit, monkeypatch):
    monkeypatch.setattr(Run, "save_figure", lambda *_: None)
    train_sentiment.main(["--epochs", "1", "--out", "a"])
    before, savez, room = contents("a"), np.savez, [True] * files_that_fit

    def until_full(*arguments, **entries):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        return room.pop() and savez(*arguments, **entries)

    monkeypatch.setattr(np, "savez", until_full)
    with pytest.raises(OSError, match="No space"):
        train_sentiment.main(["--epochs", "1", "--seed", "1", "--out", "a", "--overwrite"])
    assert contents("a") == before


def test_checkpoints_refuse_a_saved_model_and_another_optimizer():
    Trainer(classifier(), Adam()).fit(*three_classes(), 1, checkpoints=Checkpoints("run"))
    before = contents("run")
    with pytest.raises(FileExistsError, match="overwrite=True, or resume=True"):
        Checkpoints("run")
    with pytest.raises(ValueError, match="trained with Adam, so Momentum cannot"):
        resumed = Checkpoints("run", resume=True)
        Trainer(classifier(), Momentum()).fit(*three_classes(), 2, checkpoints=resumed)
    assert contents("run") == before


def test_vectors_replace_no_file_and_every_name_that_is_written_opens():
    vectors = learn_vectors(["the cat sat on the mat"] * 10, epochs=1, dimensions=4, rng=0)
    mine = write("my notes", "mine.txt")
    with pytest.raises(FileExistsError):
        vectors.save("mine.txt")
    assert mine.read_text("utf-8") == "my notes"
    vectors.save("v.npz")
    assert np.array_equal(type(vectors).load("v.npz")["cat"], vectors["cat"])
    with pytest.raises(ValueError, match=".npz is for models"):
        WordVectors(["a"], [[1.0]]).save("w.npz")


def test_an_export_that_would_lose_weights_is_refused():
    options = {"positions": LearntPositions, "d_model": 8, "epochs": 1, "verbose": False}
    learn_translator([("a b", "c d")], **options).save("run")
    with pytest.raises(ValueError, match="positions=LearntPositions"):
        export_pytorch.main(["run", "--out", "exported"])
    assert not Path("exported").exists()


def test_only_a_lock_that_is_held_refuses(monkeypatch):
    first = lock.FolderLock(Path())
    with pytest.raises(ValueError, match="another run is using"):
        lock.FolderLock(Path())
    first.release()

    def no_locks(_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(lock, "_lock", no_locks)
    lock.FolderLock(Path()).release()
    assert contents(".") == {}


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be removed there")
def test_a_lock_on_a_file_that_was_just_removed_is_taken_again(monkeypatch):
    ending, real = lock.FolderLock(Path()), lock._lock
    monkeypatch.setattr(lock, "_lock", lambda descriptor: ending.release() or real(descriptor))
    second = lock.FolderLock(Path())
    with pytest.raises(ValueError, match="another run is using"):
        lock.FolderLock(Path())
    second.release()


def test_a_resumed_run_that_picks_no_epoch_keeps_its_further_training():
    def train(epochs, **options):
        saves, model = Checkpoints("run", resume=True), classifier()
        Trainer(model, Adam()).fit(
            *three_classes(), epochs, validate=lambda: 1.0, checkpoints=saves, **options
        )
        return model.params[0]

    first = train(1)
    assert not np.array_equal(train(3, keep_best=False), first)
