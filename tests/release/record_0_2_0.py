"""Make the files in v0_2_0/. Run it there, with a checkout of release 0.2.0 on PYTHONPATH.

Copy models.py into that checkout's tests/release/ first. The scripts' runs are stopped two thirds
of the way, as those of 0.1.0 are, and read the same synthetic data.
"""

import contextlib
import importlib
import io
import json
import shutil
import signal
from pathlib import Path

import numpy as np

import ch_attention
import ch_rnn
import ch_transformer
from common.tables import read_labelled
from common.trainer.bookkeeping import Bookkeeper
from tests.common.own_layers import DelayedRNN, GeneralAttention, PeepholeLSTM
from tests.release.models import ANSWERS, MODELS, OWN, loss_and_gradients, replace_layers

OLDER = Path("../v0_1_0")
DATA = ["tags.conllu", "moods.csv", "text.txt", "pairs.tsv"]
RECORD = json.loads((OLDER / "record.json").read_text("utf-8"))
RUNS = RECORD["runs"] | {
    "gpt": "ch_transformer.train_gpt --train text.txt --d-model 8 --layers 2 --context-size 16 "
    "--epochs 9 --workers 2"
}
RUNS["language-tied"] += " --workers 2"
TEXTS = ["I love you", "She doesn't like Seoul, at 5 p.m.", "traffic is not fine", "the dogs near"]


def output_of(script, *arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        importlib.import_module(script).main(list(arguments))
    return out.getvalue()


def train_and_stop(name):
    end_step = Bookkeeper.end_step

    def stopping(self, loss):
        if self.history.epochs == 2 * self.max_epoch // 3:
            signal.raise_signal(signal.SIGINT)
        end_step(self, loss)

    Bookkeeper.end_step = stopping
    with contextlib.suppress(KeyboardInterrupt):
        output_of(*RUNS[name].split(), "--out", name)
    Bookkeeper.end_step = end_step


def train_with_own_classes():
    text, (texts, labels) = Path("text.txt").read_text("utf-8"), read_labelled("moods.csv")
    pairs = [line.split("\t") for line in Path("pairs.tsv").read_text("utf-8").splitlines()]
    quiet = {"rng": 0, "verbose": False, "epochs": 20, "lr": 0.03}
    tiny = {"wordvec_size": 6, "hidden_size": 6, **quiet}
    blocks = {"d_model": 8, "num_heads": 2, "d_ff": 8, **quiet}
    one_each = {"encoder_blocks": 1, "decoder_blocks": 1, "warmup": 10, **blocks}
    general = {"attention": GeneralAttention, **tiny}
    results = {
        "own-classifier": ch_rnn.learn_classifier(texts, labels, cell=PeepholeLSTM, **tiny),
        "own-language": ch_rnn.learn_language_model(text, cell=DelayedRNN, **tiny),
        "own-gpt": ch_transformer.learn_gpt(text, context_size=16, **OWN, **blocks),
        "own-dot": ch_attention.learn_translator(pairs, replaces="dot", **general),
        "own-additive": ch_attention.learn_translator(pairs, cell=PeepholeLSTM, **general),
        "own-transformer": ch_transformer.learn_translator(pairs, **OWN, **one_each),
        "edited-transformer": ch_transformer.learn_translator(pairs, **one_each),
    }
    replace_layers(results["edited-transformer"].model)
    for name, result in results.items():
        result.save(name)


if __name__ == "__main__":
    for file in DATA:
        shutil.copy(OLDER / file, file)
    for name in RUNS:
        train_and_stop(name)
    train_with_own_classes()
    for file in DATA:
        Path(file).unlink()

    commands = [answer["command"] for answer in RECORD["answers"] if answer["command"][1] in RUNS]
    for k in "13":
        commands.append(["ch_transformer.generate_text", "gpt", *TEXTS, "--top-k", k])
    record = {
        "runs": RUNS,
        "answers": [{"command": command, "output": output_of(*command)} for command in commands],
        "own": {folder: answer(folder) for folder, answer in ANSWERS.items()},
    }
    Path("record.json").write_text(json.dumps(record, ensure_ascii=False, indent=1) + "\n", "utf-8")

    arrays = {f"{n}/{key}": x for n in MODELS for key, x in loss_and_gradients(n).items()}
    np.savez_compressed("gradients.npz", **arrays)
    for name in "Rnnlm", "SimpleRnnlm", "BetterRnnlm", "SimpleSkipGram":
        MODELS[name][0](rng=0).save_params()
