"""NLP_LAYERS_LLAMA=smollm2, or a folder, adds the tests on the real weights."""

import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ch_transformer import export_pytorch, fine_tune
from ch_transformer.gpt_writer import GPTWriter
from ch_transformer.support.llama_files import weights_of
from ch_transformer.support.model_folders import MODELS
from common.core.gradients import remove_duplicate
from common.core.sharing import distinct
from common.datasets import fetch
from tests.ch_transformer.tiny_gpt2 import TEXTS
from tests.ch_transformer.tiny_llama import write_tiny_llama

pytestmark = pytest.mark.peers
REAL = os.environ.get("NLP_LAYERS_LLAMA")


@pytest.fixture(scope="module", params=["tiny", *filter(None, [REAL])])
def folder(request, tmp_path_factory):
    if request.param == "tiny":
        write_tiny_llama(folder := tmp_path_factory.mktemp("llama") / "tiny")
        return folder
    return fetch(REAL)["config.json"].parent if REAL in MODELS else Path(REAL)


def both(folder, transformers):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype="float32")
    return GPTWriter.load(folder), model, transformers.AutoTokenizer.from_pretrained(folder)


def test_the_ids_are_those_of_tokenizers(folder):
    theirs = pytest.importorskip("tokenizers").Tokenizer.from_file(str(folder / "tokenizer.json"))
    ours, rng = GPTWriter.load(folder).codec, np.random.default_rng(0)
    parts = [*"".join(TEXTS), *"0123 \n\x04\x06\U00050000", "'ll", "  ", "<|im_end|>", "٣"]
    for text in "a  12\n\n 3", *TEXTS, *("".join(rng.choice(parts, 12)) for _ in range(1000)):
        assert ours.encode(text).tolist() == theirs.encode(text).ids, text


@pytest.mark.parametrize("penalty", [1.0, 1.3])
def test_scores_and_a_greedy_conversation_are_the_same(folder, penalty, torch, transformers):
    ours, theirs, tokenizer = both(folder, transformers)
    conversation, turns = ours.conversation(), []
    for question in "Why is the sky blue?", "And at night?":
        turns.append({"role": "user", "content": question})
        prompt = tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, return_tensors="pt"
        )
        ids = prompt["input_ids"]
        assert conversation.layout.prompt_ids(question, conversation.turns) == ids[0].tolist()
        assert_allclose(ours.model.predict(ids.numpy()), theirs(ids).logits.detach(), atol=1e-3)
        (written,) = theirs.generate(ids, max_new_tokens=6, repetition_penalty=penalty)
        answer = tokenizer.decode(written[ids.shape[1] :], skip_special_tokens=True)
        assert conversation.say(question, 6, repetition_penalty=penalty) == answer
        turns.append({"role": "assistant", "content": answer})


@pytest.mark.parametrize("tied", [True, False])
def test_all_gradients_are_the_same(tied, torch, transformers):
    write_tiny_llama(tied=tied)
    ours, theirs, _ = both("tiny", transformers)
    model, ids = ours.model, ours.codec.encode(TEXTS[0])[:18].reshape(2, 9)
    loss = theirs(torch.tensor(ids), labels=torch.tensor(ids)).loss
    loss.backward()
    assert model.forward(ids[:, :-1], ids[:, 1:]) == pytest.approx(loss.item(), abs=1e-5)
    model.backward()
    for W, dW in zip(distinct(model.params), remove_duplicate(model.params, model.grads)[1]):
        W[...] = np.asarray(dW)  # so that the gradients go through the weights' renaming
    grads = weights_of(model)
    for name, param in theirs.named_parameters():
        assert_allclose(grads[name.removeprefix("model.")][0], param.grad, atol=1e-5, err_msg=name)


def test_what_transformers_saves_again_is_read(folder, transformers):
    ours, theirs, tokenizer = both(folder, transformers)
    for part in theirs, tokenizer:
        part.save_pretrained("again")
    assert GPTWriter.load("again").answer("Who are you?", length=6) == ours.answer(
        "Who are you?", length=6
    )


def test_transformers_runs_an_exported_fine_tuning(torch, transformers):
    write_tiny_llama()
    tuned = fine_tune("tiny", [("up 12", "y")], adapt="all", lr=0.02, rng=0, verbose=False)
    tuned.save("run")
    export_pytorch.main(["run", "--out", "exported"])
    _, theirs, tokenizer = both("exported", transformers)
    turns = [{"role": "user", "content": "up 12"}]
    ids = tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_tensors="pt")[
        "input_ids"
    ]
    assert_allclose(tuned.model.predict(ids.numpy()), theirs(ids).logits.detach(), atol=1e-3)
    (written,) = theirs.generate(ids, max_new_tokens=9)
    assert tokenizer.decode(written[ids.shape[1] :], skip_special_tokens=True) == tuned.answer(
        "up 12", length=9
    )
