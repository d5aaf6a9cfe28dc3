"""Fine-tuning on pairs: what is trained, what is stored, and what is refused."""

import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ch_transformer
from ch_transformer import chat, export_pytorch, learn_gpt, train_gpt
from ch_transformer.adapters import add_lora, merge_lora
from ch_transformer.fine_tune import fine_tune, main
from ch_transformer.gpt import GPT
from ch_transformer.gpt_writer import ADAPTED, GPTWriter
from ch_transformer.support import tuning_lesson
from ch_transformer.support.pairs import batch_of, examples_of
from common import check_gradients, compare_runs
from common.checkpoint import read_model
from common.core.copies import shared_copy
from common.optimizer import Adam
from common.resume import Checkpoints
from common.runs.records import Records
from common.tables import read_pairs
from common.trainer import Trainer
from tests.ch_transformer.tiny_gpt2 import write_tiny_gpt2
from tests.ch_transformer.tiny_llama import edit_json, tiny_llama, write_tiny_llama
from tests.common.files import write

PAIRS = [(f"{word} {n}", answer) for n in range(30) for word, answer in [("up", "y"), ("dn", "n")]]
QUICK = {"rng": 0, "verbose": False, "epochs": 1}
LEARNS = QUICK | {"epochs": 12, "adapt": "all", "lr": 0.02}
IDS = np.random.default_rng(0).integers(11, size=(4, 5))


@pytest.fixture(autouse=True)
def files():
    write_tiny_llama()
    write("prompt,answer\n" + "".join(f"{p},{a}\n" for p, a in PAIRS), "pairs.csv")


def script(*flags):
    main(["tiny", "--pairs", "pairs.csv", "--epochs", "2", *flags])


@pytest.mark.parametrize("where", ADAPTED.values())
@pytest.mark.parametrize("make", [tiny_llama, lambda: GPT(11, 8, 2, 2, 8, rng=0)])
@pytest.mark.sweep
def test_only_the_adapters_have_gradients_and_memory_and_they_merge(make, where, capsys):
    model = make()
    before, old = model.predict(IDS), [W.copy() for W in model.params]
    weights = model.params
    add_lora(model, 2, where, rng=0)
    assert_array_equal(model.predict(IDS), before)
    assert (report := check_gradients(model, IDS[:1, :3], IDS[1:2, :3])), report
    assert shared_copy(model).blocks[0].attention.key.W is model.blocks[0].attention.key.W

    optimizer = Adam(0.05)
    Trainer(model, optimizer, verbose=False, workers=2).fit(IDS, IDS[::-1], 3)
    assert all(2 in m.shape for m, _ in optimizer.memory) and capsys.readouterr().err == ""
    assert all(map(np.array_equal, weights, old))
    tuned = model.predict(IDS)
    assert abs(tuned - before).max() > 0.01
    merge_lora(model)
    assert_allclose(model.predict(IDS), tuned, atol=1e-5)
    assert [W.shape for W in model.params] == [W.shape for W in old]


def test_the_loss_is_on_the_answer_and_its_end():
    writer = GPTWriter.load("tiny")
    examples = examples_of(writer, [("a", "yes"), ("a longer one", "no<|im_end|>")], "training")
    xs, ts = batch_of(examples)
    assert [writer.codec.decode(row[row >= 0]) for row in ts] == [
        "yes<|im_end|>",
        "no<|im_end|><|im_end|>",
    ]
    assert (ts == writer.codec.end_id).sum() == 2
    assert writer.model.forward(xs, ts) == pytest.approx(
        writer.evaluate([e.pair for e in examples]).loss
    )
    assert (batch_of(examples, mask_prompt=False)[1][1] >= 0).all()


@pytest.mark.parametrize(("model", "cue"), [("tiny", None), ("tiny", "So:"), ("plain", None)])
@pytest.mark.sweep
def test_it_learns_and_exact_matches_are_what_decoding_gives(model, cue, capsys):
    write_tiny_llama("plain")
    edit_json("plain/tokenizer_config.json", chat_template=None)
    writer = fine_tune(model, PAIRS, cue=cue, **LEARNS)
    assert writer.report_before.accuracy == 0 and writer.report.accuracy == 1
    mixed = [("up 77", "y"), ("dn 77", "y"), ("dn 78", "n"), ("dn 78", "nn")]
    assert writer.evaluate(mixed).correct.tolist() == [writer.answer(p) == a for p, a in mixed]
    writer.save("run")
    export_pytorch.main(["run", "--out", "exported"])
    for folder in "run", "exported":
        capsys.readouterr()
        chat.main([folder, "up 77", "dn 77"])
        assert capsys.readouterr().out == "y\nn\n"


def test_gpt2_is_tuned_and_exported_too():
    write_tiny_gpt2("other")
    tuned = fine_tune("other", PAIRS, **LEARNS)
    assert tuned.report.loss < tuned.report_before.loss - 1
    tuned.save("run")
    export_pytorch.main(["run", "--out", "exported"])
    assert_allclose(
        GPTWriter.load("exported").model.predict(IDS), tuned.model.predict(IDS), atol=1e-4
    )


def test_a_run_holds_only_adapters_and_prints_before_and_after(capsys):
    script("--out", "run")
    out = capsys.readouterr().out
    assert "Before fine-tuning, on held-out" in out and out.count("Exact matches") == 2
    for file in "model.npz", "model.resume.npz":
        assert {name[-2:] for name in read_model(Path("run", file)).weights} == {".A", ".B"}
    assert {"test_accuracy", "initial_accuracy"} <= json.loads(
        Path("run/metrics.json").read_bytes()
    ).keys()
    same = ch_transformer.fine_tune("tiny", PAIRS, rng=0, verbose=False, epochs=2)
    assert all(map(np.array_equal, same.model.params, GPTWriter.load("run").model.params))
    script("--out", "other", "--rank", "2")
    assert [row["rank"] for row in compare_runs("run", "other").rows] == [8, 2]


@pytest.mark.parametrize("rank", ["2", "0"])
@pytest.mark.parametrize("on_text", [False, True])
@pytest.mark.sweep
def test_a_stopped_run_ends_as_an_unbroken_one(rank, on_text, monkeypatch):
    def run(*flags):
        if not on_text:
            return script("--rank", rank, *flags)
        sizes = ["--time-size", "8", "--epochs", "2", "--epoch-steps", "4", "--dropout", "0.1"]
        train_gpt.main(["--init", "tiny", "--train", "pairs.csv", "--rank", rank, *sizes, *flags])

    run("--out", "whole")
    add_step = Records.add_step

    def stopping(self, loss):
        if self.steps == 5:
            signal.raise_signal(signal.SIGINT)
        add_step(self, loss)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Records, "add_step", stopping)
        run("--out", "broken")
    run("--out", "broken", "--resume")
    whole, broken = (GPTWriter.load(name).model.params for name in ("whole", "broken"))
    assert all(map(np.array_equal, whole, broken)) and (len(whole) == 8) == (rank == "2")


def test_another_base_is_refused_and_a_moved_one_is_found():
    expected = fine_tune("tiny", PAIRS, **QUICK)
    expected.save("run")
    shutil.move("tiny", "away")
    with pytest.raises(ValueError, match="is not there; put it back, or at"):
        GPTWriter.load("run")
    write_tiny_llama(seed=1)
    with pytest.raises(ValueError, match="another base model"):
        GPTWriter.load("run")
    shutil.rmtree("tiny")
    shutil.move("away", "run/tiny")
    assert_array_equal(GPTWriter.load("run").model.predict(IDS), expected.model.predict(IDS))


@pytest.mark.thorough
def test_resuming_follows_a_moved_base_and_refuses_another():
    main(["--init", "tiny", "--pairs", "pairs.csv", "--epochs", "1", "--out", "run"])
    shutil.move("tiny", "run/tiny")
    script("--out", "run", "--resume")
    assert GPTWriter.load("run").history.epochs == 2
    for place in "tiny", "run/tiny":
        write_tiny_llama(place, seed=1)
    with pytest.raises(ValueError, match="another base model"):
        script("--out", "run", "--resume")
    with pytest.raises(ValueError, match="another base model"):
        fine_tune("tiny", PAIRS, checkpoints=Checkpoints("run", resume=True), **QUICK)


@pytest.mark.parametrize(
    ("header", "row", "words"),
    [
        ("question,answer,topic", "What is {0} plus 0?,{0},sums of {0}", ""),
        ("label,text", "{0},What is {0} plus 0?", ""),
        ("instruction,context,response", "What is {0} plus 0?,{1},{0}", "'context' is not read"),
    ],
)
def test_the_prompts_and_answers_of_a_table(header, row, words, capsys):
    rows = [row.format(n, "some facts" * (n == 13)) for n in range(10, 16)]
    assert read_pairs(write("\n".join([header, *rows]), "a.csv"))[0] == ("What is 10 plus 0?", "10")
    assert words in capsys.readouterr().err


def test_adapters_never_replace_their_base():
    GPTWriter.load("tiny").save("base")
    with pytest.raises(ValueError, match="holds the base model"):
        main(["base", "--pairs", "pairs.csv", "--out", "base", "--overwrite"])
    tuned = fine_tune("base", PAIRS, **QUICK)
    for place in "base", "base/model.npz":
        with pytest.raises(ValueError, match="holds the base model"):
            tuned.save(place, overwrite=True)
    script("--out", "run")
    with pytest.raises(ValueError, match="holds the base model"):
        export_pytorch.main(["run", "--out", "tiny", "--overwrite"])
    with pytest.raises(ValueError, match="holds the base model"):
        GPTWriter.load("run").save("tiny")
    assert not GPTWriter.load("base").lora


def test_a_base_that_no_file_holds_is_saved_with_the_adapters_merged():
    own = learn_gpt([f"{p} {a}" for p, a in PAIRS], d_model=16, context_size=16, **QUICK)
    changed = GPTWriter.load("tiny")
    changed.model.norm.params[0][0] += 1
    for i, base in enumerate([own, changed]):
        before = [W.copy() for W in base.model.params]
        tuned = fine_tune(base, PAIRS, **QUICK)
        assert all(map(np.array_equal, before, base.model.params))
        loaded = GPTWriter.load(tuned.save(f"run{i}"))
        assert_allclose(loaded.model.predict(IDS), tuned.model.predict(IDS), atol=1e-4)
        assert tuned.lora and not loaded.lora


def test_a_tuned_model_trains_on_with_its_adapters_and_its_held_out_pairs():
    first = fine_tune("tiny", PAIRS, rank=2, **QUICK)
    first.save("first")
    second = fine_tune("first", PAIRS, **QUICK)
    assert second.lora["rank"] == 2 and second.report_before.loss == pytest.approx(
        first.report.loss
    )
    assert not fine_tune("first", PAIRS, rank=0, **QUICK).lora
    with pytest.raises(ValueError, match="rank 2 on attention, which cannot change"):
        fine_tune("first", PAIRS, rank=4, **QUICK)


def test_pairs_that_do_not_fit_are_counted(capsys):
    fine_tune("tiny", [("a", "b"), ("a", ""), ("1" * 200, "b")], **QUICK)
    assert "Left out 2 of 3 training pairs" in capsys.readouterr().err
    with pytest.raises(ValueError, match="every training pair has"):
        fine_tune("tiny", [("1" * 200, "b")], **QUICK)


@pytest.mark.thorough
def test_the_lesson_with_a_short_pretraining(capsys, monkeypatch):
    monkeypatch.setitem(tuning_lesson.SIZES, "epochs", 2)
    main(["--out", "lesson", "--epochs", "5"])
    variants = json.loads(Path("lesson/metrics.json").read_bytes())["variants"]
    assert variants["rank 16"]["loss"] < variants["rank 4"]["loss"] < variants["rank 1"]["loss"]
    assert "synthetic" in capsys.readouterr().out and Path("lesson/mask-and-rank.png").exists()
    assert GPTWriter.load("lesson").answer("bala asks where bala lives").isalpha()
