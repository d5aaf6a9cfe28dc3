"""Training a GPT beside nanoGPT's recipe, and writing with GPT-2 beside `transformers`."""

import json
from pathlib import Path
from typing import Any

from benchmarks.harness import Row, command
from ch_transformer.gpt_writer import GPTWriter
from common.datasets import fetch

PROMPT, LENGTH = "The history of the printing press begins", 100
LOSS = 1.88  # on the last tenth of Tiny Shakespeare


def rows(seed: int) -> list[Row]:
    """Whole scripts by the clock, start-up and scoring included; then generation alone."""
    return [
        shakespeare_row(seed),
        generation_row("gpt2"),
        generation_row("distilgpt2"),
    ]


def shakespeare_row(seed: int) -> Row:
    """Two different models and recipes. Ours must reach the loss at which nanoGPT's ends."""

    def ours() -> float:
        flags = "--data", "shakespeare", "--recipe", "shakespeare-quick", "--seed", seed
        command("-m", "ch_transformer.train_gpt", *flags, "--out", "run", "--overwrite")
        return json.loads(Path("run/metrics.json").read_text("utf-8"))["test_loss"]

    def peer() -> float:
        return float(command("-m", "benchmarks.torch_gpt", seed))

    return Row(
        f"Tiny Shakespeare to a loss of {LOSS}, each by its own recipe",
        lambda: ours,
        lambda: peer,
        "PyTorch, nanoGPT's recipe",
        agree=lambda our_loss, their_loss: our_loss <= LOSS and abs(their_loss - LOSS) < 0.05,
        rounds=1,
    )


def generation_row(name: str) -> Row:
    """One greedy sequence from a loaded model. The two texts must be the same."""

    def ours() -> Any:
        writer = GPTWriter.load(name)
        return lambda: "".join(writer.stream(PROMPT, LENGTH))

    def peer() -> Any:
        from transformers import AutoModelForCausalLM, AutoTokenizer

        folder = fetch(name)["config.json"].parent
        model = AutoModelForCausalLM.from_pretrained(folder)
        tokenizer = AutoTokenizer.from_pretrained(folder)

        def run() -> Any:
            prompt = tokenizer(PROMPT, return_tensors="pt")
            (ids,) = model.generate(**prompt, max_new_tokens=LENGTH, do_sample=False)
            return tokenizer.decode(ids, skip_special_tokens=True)

        return run

    return Row(f"Writing {LENGTH} tokens with {name}", ours, peer, "transformers", rounds=3)
