"""What the LSTM and GPT share: both training functions, their results and their scripts."""

import io
import json
import math
from importlib import import_module
from itertools import zip_longest
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import ch_rnn
import ch_transformer
from ch_rnn.text_model import TextModel
from ch_transformer.gpt_writer import GPTWriter
from common.checkpoint import read_model
from common.functions import log_softmax
from common.language import commands
from common.language.grammar import BEST_PERPLEXITY
from common.scripts.runs import Run
from common.trainer import Trainer

LAYOUT = "ab\n\tcd\n\n" * 60
SMALL = {"batch_size": 4, "time_size": 8, "lr": 0.02, "dropout": 0.1}
LSTM = SimpleNamespace(
    chapter="ch_rnn",
    script="train_language_model",
    learn=ch_rnn.learn_language_model,
    result=TextModel,
    settings={**SMALL, "hidden_size": 12},
)
GPT = SimpleNamespace(
    chapter="ch_transformer",
    script="train_gpt",
    learn=ch_transformer.learn_gpt,
    result=GPTWriter,
    settings={**SMALL, "d_model": 16, "num_layers": 1, "context_size": 8},
)


@pytest.fixture(params=[LSTM, GPT], ids=["lstm", "gpt"], scope="module")
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def trained(kind):
    return learn(kind, epochs=8)


@pytest.fixture(autouse=True)
def own_file(in_empty_folder, monkeypatch, request):
    if "lesson" not in request.node.name:  # drawing takes longer than these trainings
        monkeypatch.setattr(commands, "draw_curves", lambda *_: None)
        monkeypatch.setattr(Run, "save_figure", lambda *_: None)
    Path("text.txt").write_bytes(LAYOUT.replace("\n", "\r\n").encode("utf-8-sig"))


def learn(kind, text=LAYOUT, **settings):
    return kind.learn(text, **{"rng": 0, "verbose": False, **kind.settings, **settings})


def script(kind, name, *arguments):
    import_module(f"{kind.chapter}.{name}").main(list(arguments))


def train(kind, flags, out="run"):
    sizes = (f"--{name.replace('_', '-')}={value}" for name, value in kind.settings.items())
    script(kind, kind.script, "--train", "text.txt", *sizes, *flags.split(), "--out", out)
    return json.loads(Path(out, "metrics.json").read_text("utf-8"))


def same_weights(a, b):
    a, b = read_model(a).weights, read_model(b).weights
    return all(np.array_equal(a[name], b[name]) for name in a)


def test_tabs_and_blank_lines_are_learnt_and_written_back(trained, capsys):
    for prompt in "ab", "ab\n", "ab\n\tcd\n\n":
        assert trained.write(prompt, 40 - len(prompt), top_k=1) == LAYOUT[:40]
    assert "vocabulary" not in capsys.readouterr().err
    assert trained.scores["test_perplexity"] < trained.scores["baseline_perplexity"] / 3


def test_the_script_gives_the_functions_weights_and_scores(kind, trained):
    metrics = train(kind, "--epochs 8")
    assert same_weights("run", trained.save("function"))
    assert metrics["test_perplexity"] == trained.scores["test_perplexity"]
    loaded = kind.result.load("run")
    assert loaded.history.scores == trained.history.scores == metrics["validation"]
    assert loaded.write(rng=1) == trained.write(rng=1) != trained.write(temperature=5, rng=1)


def test_scores_equal_the_models_own_probabilities(trained):
    ids = np.array(trained.codec.prompt_ids("ab\tc\n"))
    getattr(trained.model, "reset_state", lambda: None)()
    log_p = log_softmax(trained.model.predict(ids[None, :-1]))[0, np.arange(5), ids[1:]].sum()
    wrong, right = trained.log_probabilities(["ab\tc", "\tcd"])
    assert wrong == pytest.approx(log_p, rel=1e-4) and wrong < right
    assert trained.perplexity("ab\tc\n") == pytest.approx(math.exp(-log_p / 5), rel=1e-4)


def test_scripts_write_and_score_with_a_saved_model(kind, trained, capsys, monkeypatch):
    trained.save("run")
    script(kind, "generate_text", "run", "a", "ab\n", "--length", "3", "--top-p", "0.1")
    assert capsys.readouterr().out == "ab\n\t\n\nab\n\tcd\n"
    script(kind, "score_text", "run", "--test", "text.txt")
    assert capsys.readouterr().out == f"perplexity {trained.perplexity(LAYOUT):.3f}\n"
    monkeypatch.setattr("sys.stdin", io.StringIO("ab\n\nzb"))
    script(kind, "score_text", "run")
    out, err = capsys.readouterr()
    scores = [float(line.split("\t")[0]) for line in out.splitlines()]
    assert scores == pytest.approx(trained.log_probabilities(["ab", "", "zb"]), abs=1e-3)
    assert "<unk>: z" in err


def test_text_is_yielded_as_it_is_written(trained):
    pieces = trained.stream("ab", 10**12)
    assert [next(pieces) for _ in range(3)] == ["ab", "\n", "\t"]
    pieces.close()


def test_training_goes_on_from_a_result_which_stays_as_it_was(kind, trained):
    new, before = "dcba\n" * 100, trained.perplexity("dcba\n" * 9)
    further = learn(kind, new, init=trained, epochs=3)
    assert (
        further.perplexity("dcba\n" * 9) < before / 2 < trained.perplexity("dcba\n" * 9) == before
    )
    assert further.scores["test_perplexity"] < further.scores["initial_perplexity"]
    assert further.codec.vocabulary.words == trained.codec.vocabulary.words
    with pytest.raises(ValueError, match="init has num_layers 1, which"):
        learn(kind, new, init=trained, num_layers=2)


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.sweep
def test_a_run_stopped_mid_epoch_resumes_to_the_same_weights(kind, workers, monkeypatch):
    flags, step = f"--epochs 2 --workers {workers}", Trainer.step
    train(kind, flags, "whole")

    def cut_off(trainer, *arguments):
        if trainer.history.steps == 4:
            raise InterruptedError
        return step(trainer, *arguments)

    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr("common.resume.Checkpoints.due", lambda _: True)
        patch.setattr(Trainer, "step", cut_off)
        train(kind, flags)
    train(kind, f"{flags} --resume")
    assert same_weights("run", "whole")


@pytest.mark.parametrize(
    "text, settings, cause",
    [
        ("data/input.txt", {}, "is a file's name"),
        (LAYOUT, {"valid": ""}, "valid text has 0 tokens"),
        (" \n", {}, "text to train on is empty"),
        (LAYOUT, {"unit": "bytes"}, "unit must be one of"),
        (LAYOUT, {"num_layers": 100_000}, "num_layers must be .* the limit"),
        (LAYOUT, {"batch_size": 100_000}, "limit of 32,768 tokens in a step"),
        (LAYOUT, {"recipe": "huge"}, "recipe must be one of"),
    ],
)
def test_bad_input_names_its_cause(kind, text, settings, cause):
    with pytest.raises(ValueError, match=cause):
        learn(kind, text, **settings)


def test_bad_arguments_of_a_result_are_named(trained):
    for call, error, name in [
        (lambda: trained.write(["a"]), TypeError, "prompt"),
        (lambda: trained.write(length=-1), ValueError, "length"),
        (lambda: trained.write(temperature=math.inf), ValueError, "temperature"),
        (lambda: trained.log_probabilities("ab"), TypeError, "sentences"),
        (lambda: trained.perplexity(""), ValueError, "empty"),
    ]:
        with pytest.raises(error, match=name):
            call()


def test_bad_input_leaves_no_folder_and_a_model_of_the_other_kind_is_refused(kind, trained):
    Path("x").write_text("", "utf-8")
    with pytest.raises(ValueError, match="valid text has 0 tokens"):
        train(kind, "--valid x")
    assert not Path("run").exists()
    other = GPT if kind is LSTM else LSTM
    with pytest.raises(ValueError, match=f"kind {kind.result.kinds[0]}, but this needs"):
        script(other, "generate_text", str(trained.save("saved")))


@pytest.mark.thorough
def test_the_lesson_nears_the_grammars_perplexity_and_its_verbs_agree(kind):
    script(kind, kind.script, "--seed", "42", "--out", "run")
    metrics = json.loads(Path("run/metrics.json").read_text("utf-8"))
    assert BEST_PERPLEXITY < metrics["test_perplexity"] < 1.07 * BEST_PERPLEXITY
    assert metrics["grammatical"] > 0.8 and Path("run/perplexity.png").exists()


def test_two_streams_read_in_turn_leave_the_model_in_its_mode(trained):
    trained.model.training = True
    streams = [trained.stream("ab", length) for length in (2, 4)]
    assert len(list(zip_longest(*streams))) > 4 and trained.model.training
