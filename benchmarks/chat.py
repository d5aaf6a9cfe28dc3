"""SmolLM2: writing beside `transformers`, and a LoRA step beside `peft`. Both run in float32."""

from functools import cache
from typing import Any

import numpy as np

from benchmarks.harness import Job, Row, command, near
from ch_transformer.gpt_writer import GPTWriter
from common.datasets import fetch
from common.evaluation import IGNORE
from common.optimizer import Adam
from common.text import read_text
from common.trainer import Trainer

QUESTION, LENGTH, RANK = "Explain how a printing press works.", 60, 8
BLOCK_WEIGHTS = 106_168_320  # in the matrices of the 30 blocks

PEER_SCRIPT = """
import sys
from benchmarks.chat import peer_answer
print(peer_answer(sys.argv[1]))
"""


def rows(seed: int) -> list[Row]:
    """A short prompt and a long one, through the class and the script; then two sizes of step."""
    play = read_text(fetch("shakespeare")["train"])[1000 * seed :][: near(3300, seed)]
    return [
        answer_row(f"{LENGTH} tokens after a short question", QUESTION),
        answer_row(f"{LENGTH} tokens after about 1,000", f"{play}\nRetell this at length."),
        script_row(),
        step_row(seed, 8, near(32, seed)),
        step_row(seed, 2, near(256, seed)),
        step_row(seed, 8, near(32, seed), trimmed=True),
    ]


@cache
def peer_model() -> Any:
    """`transformers`' model and tokenizer."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    folder = fetch("smollm2")["config.json"].parent
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    return model, AutoTokenizer.from_pretrained(folder)


def peer_answer(question: str) -> str:
    """The greedy answer of `transformers`."""
    model, tokenizer = peer_model()
    turns = [{"role": "user", "content": question}]
    prompt = tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_tensors="pt")
    (ids,) = model.generate(**prompt, max_new_tokens=LENGTH, do_sample=False)
    return tokenizer.decode(ids[prompt["input_ids"].shape[1] :], skip_special_tokens=True)


def answer_row(name: str, question: str) -> Row:
    """One greedy answer from a loaded model. The two texts must be the same."""

    def ours() -> Any:
        writer = GPTWriter.load("smollm2")
        return lambda: writer.answer(question, length=LENGTH)

    def peer() -> Any:
        peer_model()
        return lambda: peer_answer(question)

    return Row(name, ours, peer, "transformers", rounds=3)


def script_row() -> Row:
    """The same from the command line, with the start and the loading."""
    ours = "-m", "ch_transformer.chat", "smollm2", QUESTION, "--length", LENGTH
    return Row(
        f"chat.py, {LENGTH} tokens after a short question",
        lambda: lambda: command(*ours),
        lambda: lambda: command("-c", PEER_SCRIPT, QUESTION),
        "transformers",
        rounds=3,
    )


def step_row(seed: int, N: int, T: int, trimmed: bool = False) -> Row:
    """Adapters on the queries and values. The last quarter of each row is the answer.

    trimmed: the peer is told to make scores only for the answer, as we do. Its usual call is not
    """
    ids = np.random.default_rng(seed).integers(100, 20_000, (N, T + 1))
    answer = T // 4
    xs, ts = ids[:, :-1], np.where(np.arange(T) < T - answer, IGNORE, ids[:, 1:])

    def ours() -> Any:
        writer = GPTWriter.load("smollm2")
        writer.use_lora(RANK, "attention", seed)
        trainer = Trainer(writer.model, Adam(0.001), workers=None)
        return lambda: trainer.step((xs, ts), max_grad=1.0)

    def peer() -> Any:
        import torch
        from peft import LoraConfig, get_peft_model

        config = LoraConfig(r=RANK, lora_alpha=RANK, target_modules=["q_proj", "v_proj"])
        model = get_peft_model(peer_model.__wrapped__()[0], config)
        trained = [W for W in model.parameters() if W.requires_grad]
        optimizer = torch.optim.Adam(trained, 0.001)

        kept = answer if trimmed else T

        def run() -> Any:
            scores = model(torch.tensor(xs), logits_to_keep=kept, use_cache=False).logits
            targets = torch.tensor(ts[:, -kept:]).flatten()
            loss = torch.nn.functional.cross_entropy(
                scores.flatten(0, 1), targets, ignore_index=IGNORE
            )
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(trained, 1.0)
            optimizer.step()
            return loss

        return Job(run, float)

    flops = 4 * N * (T * BLOCK_WEIGHTS + answer * 49_152 * 576)
    name = f"A LoRA step, {N} x {T} tokens" + ", with the peer's logits_to_keep" * trimmed
    return Row(name, ours, peer, "peft", flops=flops, rounds=3)
