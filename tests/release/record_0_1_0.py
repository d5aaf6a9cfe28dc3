"""Make the files in v0_1_0/. Run it there, with a checkout of release 0.1.0 on PYTHONPATH.

Each run is stopped two thirds of the way, so its folder holds a usable model and an unfinished
training. All the data is synthetic.
"""

import contextlib
import importlib
import io
import json
import signal
from pathlib import Path

import numpy as np

from ch_rnn.sentences import AGREEMENT_SENTENCES, mood_sentences, tagged_sentences
from ch_transformer.transformer import Transformer
from common.checkpoint import save_model
from common.trainer import Trainer
from common.translation.phrasebook import synthetic_pairs
from common.translation.translator import Translator

TINY = "--wordvec-size 6 --hidden-size 6"
PAIRS = "--pairs pairs.tsv --epochs 30 --lr 0.03 --dropout 0"
BLOCKS = "--d-model 8 --num-heads 2 --d-ff 8 --encoder-blocks 1 --decoder-blocks 1 --warmup 10"
LANGUAGE = "ch_rnn.train_language_model --train text.txt --hidden-size 6 --epochs 12 --lr 0.05"
RUNS = {
    "tagger": f"ch_rnn.train_pos_tagger --train tags.conllu --epochs 24 --lr 0.05 {TINY}",
    "classifier": f"ch_rnn.train_sentiment --train moods.csv --epochs 24 --lr 0.05 {TINY}",
    "classifier-characters": "ch_rnn.train_sentiment --train moods.csv --epochs 45 --lr 0.05 "
    f"--cell gru --unit characters --pool last {TINY}",
    "language-tied": LANGUAGE,
    "language-untied": f"{LANGUAGE} --no-tied --unit characters --layers 2 --cell rnn",
    "seq2seq": f"ch_rnn.train_seq2seq {PAIRS} {TINY} --model plain",
    "peeky": f"ch_rnn.train_seq2seq {PAIRS} {TINY} --cell gru --unit characters",
    "dot": f"ch_attention.train_attention {PAIRS} {TINY} --attention dot",
    "additive": f"ch_attention.train_attention {PAIRS} {TINY} --subwords 40 --optimizer muon",
    "no-attention": f"ch_attention.train_attention {PAIRS} {TINY} --attention none",
    "transformer": f"ch_transformer.train_transformer {PAIRS} {BLOCKS} --subwords 40",
    "transformer-norm-after": f"ch_transformer.train_transformer {PAIRS} {BLOCKS} --norm after",
    "cbow": "ch03_word2vec.train_cbow --text text.txt --dimensions 4 --epochs 3",
    "skip-gram": "ch03_word2vec.train_skip_gram --text text.txt --dimensions 4 --epochs 3",
    "simple-cbow": "ch03_word2vec.train_cbow --epochs 30",
    "simple-skip-gram": "ch03_word2vec.train_skip_gram --epochs 30",
}
TEXTS = ["I love you", "She doesn't like Seoul, at 5 p.m.", "traffic is not fine", "the dogs near"]


def write_data():
    rng = np.random.default_rng(0)
    rows = (
        "".join(f"{i}\t{word}\t_\t{tag}\n" for i, (word, tag) in enumerate(zip(*example), 1))
        for example in tagged_sentences(rng, 80)
    )
    moods = (f"{' '.join(words)},{mood}" for words, (mood,) in mood_sentences(rng)[:120])
    files = {
        "tags.conllu": rows,
        "moods.csv": ["text,label", *moods],
        "text.txt": rng.choice(AGREEMENT_SENTENCES, 200),
        "pairs.tsv": (f"{english}.\t{korean}." for english, korean in synthetic_pairs()[::3]),
    }
    for name, lines in files.items():
        Path(name).write_text("\n".join(lines) + "\n", "utf-8")


def output_of(script, *arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        importlib.import_module(script).main(list(arguments))
    return out.getvalue()


def train_and_stop(name):
    step = Trainer.step

    def stopping(self, *args):
        epochs = int(RUNS[name].partition("--epochs ")[2].split()[0])
        if self.history.epochs == 2 * epochs // 3:
            signal.raise_signal(signal.SIGINT)
        return step(self, *args)

    Trainer.step = stopping
    with contextlib.suppress(KeyboardInterrupt):
        output_of(*RUNS[name].split(), "--out", name)
    Trainer.step = step


def uses(name):
    """The commands whose output is pinned."""
    package, _, script = RUNS.get(name, RUNS["transformer"]).split()[0].partition(".")
    if package == "ch03_word2vec":
        return []
    if script in ("train_pos_tagger", "train_sentiment"):
        return [["ch_rnn.predict", name, *TEXTS, "--top", "2"]]
    if script == "train_language_model":
        return [
            ["ch_rnn.generate_text", name, *TEXTS, "--length", "20", "--top-k", k] for k in "13"
        ]
    return [[f"{package}.translate", name, *TEXTS, "--beam", beam] for beam in "15"]


def save_untied_transformer():
    """No flag unties the Transformer, but a model from Python can be saved so."""
    translator = Translator.load("transformer", Transformer)
    sizes = {"vocab_size": len(translator.source), "target_vocab_size": len(translator.target)}
    blocks = {"d_model": 8, "num_heads": 2, "d_ff": 8, "encoder_blocks": 1, "decoder_blocks": 1}
    settings = {**sizes, **blocks, "tied": False}
    translator.model = Transformer(**settings, rng=0)
    Path("transformer-untied").mkdir()
    save_model("transformer-untied/model.npz", translator.model, translator.card(settings))


if __name__ == "__main__":
    write_data()
    for name in RUNS:
        train_and_stop(name)
    save_untied_transformer()
    Path("vectors").mkdir()
    output_of(*RUNS["cbow"].split(), "--out", "vectors")
    for path in Path("vectors").iterdir():
        path.rename("vectors.bin") if path.suffix == ".bin" else path.unlink()
    Path("vectors").rmdir()
    commands = [command for name in [*RUNS, "transformer-untied"] for command in uses(name)]
    commands.append(["ch03_word2vec.query_vectors", "vectors.bin", "dog", "dog dogs cat"])
    answers = [{"command": command, "output": output_of(*command)} for command in commands]
    record = json.dumps({"runs": RUNS, "answers": answers}, ensure_ascii=False, indent=1)
    Path("record.json").write_text(record + "\n", "utf-8")
