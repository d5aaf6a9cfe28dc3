"""Model files: exact, checked before use, and never half written."""

import errno
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import common
from common.checkpoint import ModelCard, read_model, save_model
from common.layers import Affine, Dropout, Embedding, Layer, ReLU, Tanh
from common.output.storage import atomic_write
from tests.common.toy_models import classifier, same_weights, tied_language_model


def test_weights_and_words_come_back_exactly():
    saved, loaded = (Layer(W=np.float32(values)) for values in ([70000, 1e-8, -0.0], [0, 0, 0]))
    card = ModelCard("toy", {"size": 3}, {"words": ["난", "new york", "a\0", ""]})
    save_model("모델 1", saved, card)
    held, file = loaded.params[0], read_model("모델 1", "toy")
    file.load_into(loaded)
    assert held.tobytes() == saved.params[0].tobytes()
    assert file.card == card


def test_a_tied_weight_is_stored_once_under_its_name():
    saved, loaded = tied_language_model(0), tied_language_model(1)
    saved.save_params()
    loaded.load_params()
    assert same_weights(saved, loaded)
    names = "embed.W lstm.Wx lstm.Wh lstm.b output.b"
    assert list(read_model("Chain.npz").weights) == names.split()
    assert json.loads(np.load("Chain.npz")["header"].tobytes())["version"] == 1


def test_a_file_of_format_version_1_opens():
    file = read_model(Path(__file__).with_name("model-format-1.npz"), "tiny")
    layer = Affine.create(2, 2)
    file.load_into(layer)
    assert layer.forward([1, 1]).tolist() == [4.5, 5.5]
    assert file.card == ModelCard("tiny", {"width": 2}, {"words": ["you", "너"]})


@pytest.mark.parametrize(
    "weights, message",
    [
        ({"b": np.ones(2), "W": np.ones((1, 4))}, r"W is \(1, 4\) in the file and \(7, 4\)"),
        ({"b": np.ones(2)}, "W is missing in the file"),
        ({"b": np.ones(2), "W": np.ones((7, 4)), "U": np.ones(1)}, "missing in the model"),
        ({"b": np.ones(2), "W": np.full((7, 4), "x")}, "W is not floats"),
    ],
)
def test_weights_that_do_not_fit_leave_the_model_untouched(weights, message):
    model = Layer(b=np.zeros(2), W=np.zeros((7, 4)))
    save_model("model.npz", model, weights=weights)
    with pytest.raises(ValueError, match=message):
        read_model(".").load_into(model)
    assert not any(W.any() for W in model.params)


def test_a_cut_or_altered_file_is_refused_or_still_exact():
    layer, file = Embedding.create(3, 2, rng=0), Path("model.npz")
    save_model(file, layer)
    whole = file.read_bytes()
    for at in range(0, len(whole), 3):
        file.write_bytes(whole[:at])
        with pytest.raises(ValueError, match="model.npz is cut short"):
            read_model(file)
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        loaded = Embedding.create(3, 2, rng=1)
        try:
            read_model(file).load_into(loaded)
        except ValueError as error:
            assert str(error).startswith("model.npz") and "\n" not in str(error)
        else:
            assert same_weights(loaded, layer)


def header(value):
    return {"header": np.frombuffer(json.dumps(value).encode(), np.uint8)}


@pytest.mark.parametrize(
    "entries, message",
    [
        ({"W": np.ones(3)}, "not a model saved by nlp-layers"),
        (header([1, 2]), "not a model saved by nlp-layers"),
        (header({"format": "other", "version": 1}), "not a model saved by nlp-layers"),
        (header({"format": "nlp-layers", "version": 4}), "version 4.*upgrade"),
        ({"header": np.array([{}], object)}, "not a model file"),
    ],
)
def test_foreign_and_newer_files_get_one_line(entries, message):
    np.savez("model.npz", **entries)
    with pytest.raises(ValueError, match=message):
        read_model("model.npz")


def test_a_model_of_another_kind_is_named():
    save_model("model.npz", classifier(), ModelCard("tagger"))
    with pytest.raises(ValueError, match="kind tagger, but this needs seq2seq or transformer"):
        read_model("model.npz", ["seq2seq", "transformer"])


@pytest.mark.parametrize("call, code", [("fsync", errno.ENOSPC), ("replace", errno.EACCES)])
def test_a_full_disk_or_a_refusal_leaves_the_old_model_and_nothing_else(call, code, monkeypatch):
    def fail(*arguments):
        raise OSError(code, os.strerror(code))

    save_model("model.npz", classifier(0))
    good = Path("model.npz").read_bytes()
    monkeypatch.setattr(os, call, fail)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with pytest.raises(OSError) as raised:
        save_model("model.npz", classifier(1))
    assert raised.value.filename == "model.npz"
    assert os.listdir() == ["model.npz"] and Path("model.npz").read_bytes() == good


def test_a_process_that_dies_while_saving_leaves_the_old_file():
    Path("model.npz").write_bytes(b"good")
    program = (
        "import os; from common.output.storage import atomic_write\n"
        "with atomic_write('model.npz') as file: file.write(b'half'); file.flush(); os._exit(9)"
    )
    environment = {**os.environ, "PYTHONPATH": str(Path(common.__file__).parents[1])}
    assert subprocess.run([sys.executable, "-c", program], env=environment).returncode == 9
    assert Path("model.npz").read_bytes() == b"good"


def test_ctrl_c_while_writing_leaves_no_file():
    with pytest.raises(KeyboardInterrupt), atomic_write("new") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert os.listdir() == []


def test_a_missing_folder_is_reported_under_the_users_path():
    with pytest.raises(FileNotFoundError) as raised, atomic_write("nowhere/file"):
        pass
    assert raised.value.filename == "nowhere/file"


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and named pipes")
def test_links_modes_and_pipes_survive_a_write():
    Path("real").touch(mode=0o600)
    Path("link").symlink_to("real")
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        for name in ("link", "pipe"):
            with atomic_write(name) as file:
                file.write(b"new")
        assert reader.read() == Path("real").read_bytes() == b"new"
    assert Path("link").is_symlink() and Path("pipe").is_fifo()
    assert Path("real").stat().st_mode & 0o777 == 0o600


def test_a_file_that_a_virus_scanner_holds_for_a_moment_is_still_replaced(monkeypatch):
    refusals, replace = [PermissionError(errno.EACCES, "in use")], os.replace

    def held(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr(os, "replace", held)
    save_model("model.npz", classifier())
    assert os.listdir() == ["model.npz"]


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_the_textbooks_pickle_is_named_and_never_opened(protocol, monkeypatch):
    Path("Rnnlm.pkl").write_bytes(pickle.dumps([np.ones(2, np.float16)], protocol))
    monkeypatch.delattr(pickle, "load")
    with pytest.raises(ValueError, match="Rnnlm.pkl is a Python pickle.*can run code"):
        classifier().load_params("Rnnlm.pkl")


class Mine(Tanh):
    pass


def stack(**layers):
    model = Layer()
    vars(model).update(affine=Affine.create(2, 2), **layers)
    return model


@pytest.mark.parametrize(
    "saved, loaded, message",
    [
        ({"f": Mine()}, {}, r"layer f is Mine \(your own\) in the file and missing in the model"),
        ({"f": Mine()}, {"f": Tanh()}, r"Mine \(your own\) in the file and Tanh in the model"),
        ({"f": Tanh()}, {"f": Mine()}, "Tanh in the file and Mine"),
        ({"f": Tanh()}, {"f": ReLU()}, "Tanh in the file and ReLU in the model"),
    ],
)
def test_another_class_than_the_user_chose_is_refused(saved, loaded, message):
    save_model("model.npz", stack(**saved))
    with pytest.raises(ValueError, match=message):
        read_model("model.npz").load_into(stack(**loaded))


def test_the_librarys_classes_may_be_renamed_and_rearranged():
    saved, loaded = stack(noise=Dropout(), gone=Tanh()), stack(noise=Dropout(), new=Tanh())
    save_model("model.npz", saved)
    file = read_model("model.npz")
    file.layers |= {"noise": "Thinning", "affine": "MatMul"}  # as another release may call them
    file.load_into(loaded)
    assert same_weights(saved, loaded)
