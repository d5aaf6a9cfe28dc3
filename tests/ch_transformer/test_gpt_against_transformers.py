"""NLP_LAYERS_GPT2=distilgpt2, or a folder, adds the tests on the real weights."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ch_transformer import export_pytorch, learn_gpt
from ch_transformer.gpt import GPT
from ch_transformer.gpt_writer import GPTWriter
from ch_transformer.support.gpt2_files import weights_of
from ch_transformer.support.model_folders import MODELS
from common.core.gradients import remove_duplicate
from common.core.sharing import distinct
from common.datasets import fetch
from tests.ch_transformer.tiny_gpt2 import TEXTS, write_tiny_gpt2

pytestmark = pytest.mark.peers
PAGE = Path(__file__).parents[2] / "docs" / "using.md"
REAL = os.environ.get("NLP_LAYERS_GPT2")


@pytest.fixture(scope="module", params=["tiny", *filter(None, [REAL])])
def folder(request, tmp_path_factory):
    if request.param == "tiny":
        write_tiny_gpt2(folder := tmp_path_factory.mktemp("gpt2") / "tiny")
        return folder
    return fetch(REAL)["config.json"].parent if REAL in MODELS else Path(REAL)


def test_the_ids_are_the_same_on_any_text(folder, transformers):
    ours, theirs = GPTWriter.load(folder).codec, transformers.AutoTokenizer.from_pretrained(folder)
    rng, parts = np.random.default_rng(0), [*"".join(TEXTS), "'ll", "'s", "  "]
    for text in *TEXTS, *("".join(rng.choice(parts, 12)) for _ in range(500)):
        assert ours.encode(text).tolist() == theirs.encode(text), text


def test_scores_and_greedy_text_are_the_same(folder, torch, transformers):
    ours, theirs = GPTWriter.load(folder), transformers.GPT2LMHeadModel.from_pretrained(folder)
    ids = ours.codec.encode(prompt := "I don't think")[None]
    assert_allclose(ours.model.predict(ids), theirs(torch.tensor(ids)).logits.detach(), atol=1e-3)
    (written,) = theirs.generate(torch.tensor(ids), max_new_tokens=20, do_sample=False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    assert ours.write(prompt, 20, top_k=1) == tokenizer.decode(written, skip_special_tokens=True)


def test_all_gradients_are_the_same_in_float64(torch, transformers):
    stored, codec = write_tiny_gpt2()
    model = GPT(len(codec.vocabulary), 8, 2, 2, 32, dtype=np.float64)
    for W, values in zip(model.params, stored.params):
        W[...] = values
    theirs = transformers.GPT2LMHeadModel.from_pretrained("tiny").double()
    ids = codec.encode(TEXTS[1])[:18].reshape(2, 9)
    scores = theirs(torch.tensor(ids[:, :-1])).logits
    loss = torch.nn.functional.cross_entropy(scores.transpose(1, 2), torch.tensor(ids[:, 1:]))
    loss.backward()
    assert model.forward(ids[:, :-1], ids[:, 1:]) == pytest.approx(loss.item(), abs=1e-10)
    model.backward()
    for W, dW in zip(distinct(model.params), remove_duplicate(model.params, model.grads)[1]):
        W[...] = np.asarray(dW)  # so that the gradients go through the weights' renaming
    ours = weights_of(model)
    for name, param in theirs.transformer.named_parameters():
        assert_allclose(np.hstack(ours[name]), param.grad, rtol=0, atol=1e-10, err_msg=name)


def test_what_transformers_saves_is_read(torch, transformers):
    stored, _ = write_tiny_gpt2()
    transformers.GPT2LMHeadModel.from_pretrained("tiny").bfloat16().save_pretrained("tiny")
    for W, read in zip(stored.params, GPTWriter.load("tiny").model.params):
        assert_allclose(read, W, rtol=0.01)


def test_a_fine_tuned_models_own_tokens_are_followed_and_exported(torch, transformers):
    write_tiny_gpt2()
    tokenizer = transformers.AutoTokenizer.from_pretrained("tiny")
    assert tokenizer.model_max_length == 32
    tokenizer.add_tokens(["<a>", "<a>b", "밥 x"])
    tokenizer.add_special_tokens({"pad_token": "[PAD]", "eos_token": "</s>"})
    model = transformers.GPT2LMHeadModel.from_pretrained("tiny")
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    model.generation_config.eos_token_id = tokenizer.eos_token_id
    for part in model, tokenizer:
        part.save_pretrained("tuned")
    GPTWriter.load("tuned").save("run")
    export_pytorch.main(["run", "--out", "exported"])

    text = "I <a>b<a> 밥 x[PAD] </s><|endoftext|> end"
    assert transformers.AutoTokenizer.from_pretrained("exported").encode(text) == tokenizer.encode(
        text
    )
    for folder in "tuned", "run", "exported":
        codec = GPTWriter.load(folder).codec
        assert codec.encode(text).tolist() == tokenizer.encode(text)
        assert codec.decode(codec.encode(text)) == text and codec.end_id == tokenizer.eos_token_id


@pytest.mark.skipif(REAL != "distilgpt2", reason="these are distilgpt2's answers")
def test_a_last_space_and_a_full_context_do_not_derail_distilgpt2():
    writer = GPTWriter.load("distilgpt2")
    assert (
        writer.write("My sister works at the ", 2, 0) == "My sister works at the local restaurant"
    )
    for count in 1010, 1023:
        prompt = writer.codec.decode(writer.codec.encode(PAGE.read_text("utf-8"))[:count])
        assert len(list(writer.stream(prompt, 20))) > 15


@pytest.mark.parametrize("init, block", [("tiny", -2), (None, -1)])
def test_the_manuals_programs_run_what_was_trained(init, block, torch, transformers, capsys):
    write_tiny_gpt2()
    text = ["Alice was beginning to get very tired"] * 20
    writer = learn_gpt(text, init=init, epochs=2, rng=0, verbose=False)
    writer.save("run")
    export_pytorch.main(["run", "--out", "exported"])
    capsys.readouterr()
    exec(re.findall(r"```py\n(.*?)```", PAGE.read_text("utf-8"), re.S)[block], {})
    assert capsys.readouterr().out == writer.write("Alice was", 20, top_k=1) + "\n"
