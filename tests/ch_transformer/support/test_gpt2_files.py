"""GPT-2's tokenizer and files, on a tiny GPT-2 that the tests write themselves."""

import json
import re
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ch_transformer import export_pytorch, generate_text, learn_gpt, show_gpt
from ch_transformer.gpt_writer import GPTWriter
from ch_transformer.support.byte_codec import END_OF_TEXT, SYMBOLS, ByteCodec, split_words
from ch_transformer.support.safetensors import Safetensors
from common.core.tree import walk
from common.scripts.runs import Run
from common.translation.subwords import Subwords
from tests.ch_transformer.tiny_gpt2 import TEXTS, write_tiny_gpt2

WEIGHTS = Path("tiny/model.safetensors")
TABLE = "transformer.wte.weight"


@pytest.fixture
def tiny(in_empty_folder):
    return write_tiny_gpt2()


def write_tensors(header, data):
    text = json.dumps(header).encode()
    WEIGHTS.write_bytes(len(text).to_bytes(8, "little") + text + data)


def change_header(change, more=b""):
    start, whole = Safetensors(WEIGHTS).start, WEIGHTS.read_bytes()
    header = json.loads(whole[8:start])
    write_tensors(change(header, len(whole) - start), whole[start:] + more)


def change_table(**entry):
    change_header(lambda header, _: {**header, TABLE: header[TABLE] | entry})


def change_config(name="config.json", **values):
    path = Path("tiny", name)
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | values), "utf-8")


def add_head(values):
    data = np.float32(values).tobytes()

    def with_head(header, end):
        entry = header[TABLE] | {"data_offsets": [end, end + len(data)]}
        return header | {"lm_head.weight": entry}

    change_header(with_head, data)


def as_one_file(**changes):
    """The tokenizer as transformers 5 saves it."""
    codec = GPTWriter.load("tiny").codec
    merges = [merge.split(" ") for merge in codec.subwords.merges]
    model = {"type": "BPE", "vocab": codec.vocabulary.index, "merges": merges}
    whole = {"model": model, "pre_tokenizer": {"type": "ByteLevel"}, **changes}
    Path("tiny/tokenizer.json").write_text(json.dumps(whole), "utf-8")
    Path("tiny/vocab.json").unlink()
    Path("tiny/merges.txt").unlink()


def test_words_are_cut_by_unicodes_letters_and_numbers():
    assert split_words("I'll pay ½x²_밥  now\n\n 1") == [
        *("I", "'ll", " pay", " ½", "x", "²", "_", "밥", " ", " now", "\n\n", " 1")
    ]
    assert [SYMBOLS[b] for b in b"\0\n A\xad"] == [*"ĀĊĠAŃ"] and len(set(SYMBOLS)) == 256


def test_any_text_comes_back_and_no_character_is_printed_in_halves(tiny):
    _, codec = tiny
    for text in *TEXTS, "".join(map(chr, range(0, 0xD000, 97))):
        pieces = list(codec.write_out("", codec.encode(text).tolist()))
        assert "".join(pieces) == text == codec.decode(codec.encode(text))
    assert codec.end_id in codec.encode(TEXTS[-1]) and codec.prompt_ids("") == [codec.start_id]


def test_the_folder_loads_with_or_without_prefix_and_mask(tiny):
    def as_openai_saved_it(header, end):
        mask = {"dtype": "F32", "shape": [1, 1], "data_offsets": [end, end + 4]}
        return {k.removeprefix("transformer."): v for k, v in header.items()} | {
            "h.0.attn.bias": mask
        }

    with_prefix = GPTWriter.load("tiny")
    change_header(as_openai_saved_it, bytes(4))
    for loaded in with_prefix, GPTWriter.load("tiny"):
        for ours, read in zip(tiny[0].params, loaded.model.params, strict=True):
            assert_array_equal(ours, read)


@pytest.mark.parametrize("kind, data", [("F16", "003c00c1"), ("BF16", "803f20c0")])
def test_half_precision_is_read(kind, data):
    WEIGHTS.parent.mkdir()
    write_tensors({"x": {"dtype": kind, "shape": [2], "data_offsets": [0, 4]}}, bytes.fromhex(data))
    assert Safetensors(WEIGHTS).read("x").tolist() == [1, -2.5]
    assert Safetensors(WEIGHTS).read("x", slice(1, 9)).tolist() == [-2.5]


@pytest.mark.parametrize(
    "damage, cause",
    [
        (lambda: WEIGHTS.write_bytes(WEIGHTS.read_bytes()[:-9]), "cut short"),
        (lambda: WEIGHTS.write_bytes(WEIGHTS.read_bytes()[:50]), "not a safetensors file"),
        (lambda: WEIGHTS.write_bytes(b""), "not a safetensors file"),
        (lambda: WEIGHTS.write_bytes(b"<!DOCTYPE html><html>"), "not a safetensors file"),
        (lambda: WEIGHTS.write_bytes(WEIGHTS.read_bytes()[:-4] + b"\xff" * 4), "NaN"),
        (lambda: WEIGHTS.rename("tiny/pytorch_model.bin"), "lacks model.safetensors.*pickle"),
        (lambda: write_tensors([], b""), "not a safetensors file"),
        (lambda: change_table(shape=[10**12, 8]), "do not fit its shape"),
        (lambda: change_table(shape=[-1, 8]), "header is damaged"),
        (lambda: change_table(data_offsets=[0, 10**12]), "do not fit its shape"),
        (lambda: change_table(dtype="I32"), "is I32"),
        (lambda: change_config(n_embd=10**6), "too small"),
        (lambda: change_config(n_layer=1), "holds h.1"),
        (lambda: change_config(n_positions=16), r"wpe.weight is \(32, 8\)"),
        (lambda: change_config(n_head="2"), "n_head is '2'"),
        (lambda: change_config(model_type="bert"), "model_type is 'bert'"),
        (lambda: change_config(activation_function="relu"), "cannot be used: activation_function"),
        (lambda: change_config(eos_token_id=[1, 2]), r"eos_token_id is \[1, 2\]"),
        (lambda: change_config("tokenizer_config.json", add_prefix_space=True), "add_prefix_space"),
        (lambda: add_head(Safetensors(WEIGHTS).read(TABLE) + 1), "lm_head.weight differs"),
        (lambda: WEIGHTS.rename("tiny/model-00001-of-00002.safetensors"), "several shards"),
        (lambda: as_one_file(model={"vocab": {"▁": 0}}), "▁ for a space, as KoGPT2"),
        (lambda: as_one_file(normalizer={"type": "NFKC"}), "has a normalizer"),
        (lambda: as_one_file(added_tokens=[{"lstrip": True}]), "lstrip is True"),
        (lambda: as_one_file(model=3), "tokenizer.json is damaged"),
        (lambda: Path("tiny/config.json").write_bytes(b"\xff"), "config.json is damaged"),
        (lambda: Path("tiny/vocab.json").write_bytes(b"[1]"), "vocab.json is damaged"),
        (lambda: Path("tiny/merges.txt").write_bytes(b"q q"), "merges.txt is damaged.*'qq'"),
        (lambda: Path("tiny/merges.txt").write_bytes(b""), "merges.txt is damaged.*no merge"),
    ],
)
def test_a_damaged_or_foreign_file_gets_one_line(tiny, damage, cause):
    damage()
    with pytest.raises(ValueError, match=cause) as error:
        GPTWriter.load("tiny")
    assert "\n" not in str(error.value)


def test_a_name_is_downloaded_and_a_mistyped_one_is_explained(tiny, monkeypatch):
    monkeypatch.setattr("ch_transformer.gpt_writer.fetch", lambda _: {"config.json": WEIGHTS})
    assert GPTWriter.load("distilgpt2").model.context_size == 32
    with pytest.raises(ValueError, match="no model at gpt3; name a run, gpt2"):
        GPTWriter.load("gpt3")


def test_the_script_prints_the_prompt_and_writes_past_the_context(tiny, capsys):
    model, codec = tiny
    ids = codec.encode("밥을").tolist()
    while len(ids) < 32:
        ids.append(model.predict(np.array([ids]))[0, -1].argmax())
    generate_text.main(["tiny", "밥을", "--top-k", "1", "--length", "80"])
    out = capsys.readouterr().out
    assert out.startswith(codec.decode(ids)) and len(out) > len(codec.decode(ids)) + 20


def test_writing_ends_at_the_end_of_text_token(tiny):
    writer = GPTWriter.load("tiny")
    assert "".join(writer.stream("hi", 9, lambda _: np.array([writer.codec.end_id]))) == "hi"


def test_fine_tuning_lowers_the_held_out_loss_and_the_result_is_exported(tiny):
    writer = learn_gpt(TEXTS[:3] * 9, init="tiny", epochs=1, lr=0.01, rng=0, verbose=False)
    assert writer.scores["test_perplexity"] < writer.scores["initial_perplexity"]
    writer.save("run")
    export_pytorch.main(["run", "--out", "exported"])
    assert GPTWriter.load("exported").perplexity(TEXTS) == writer.perplexity(TEXTS)
    with pytest.raises(ValueError, match="exists"):
        export_pytorch.main(["run", "--out", "tiny"])


def test_the_tour_shows_bytes_and_names_a_head_that_is_not_there(tiny, capsys, monkeypatch):
    monkeypatch.setattr(Run, "save_figure", lambda *_: None)
    show_gpt.main(["tiny", "I don't", "--block", "1", "--head", "0"])
    out = capsys.readouterr().out
    assert "\\x" in out and "In block 1, head 0" in out
    with pytest.raises(ValueError, match="--head counts from 0, and must be below 2"):
        show_gpt.main(["tiny", "I don't", "--head", "2"])


def test_a_spare_token_that_no_merge_makes_is_no_damage():
    codec = ByteCodec([*SYMBOLS, "ab", "unused0", END_OF_TEXT], ["a b"])
    assert codec.pieces("abc") == ["ab", "c"]


def test_other_spellings_of_the_same_model_load(tiny):
    perplexity = GPTWriter.load("tiny").perplexity(TEXTS)
    as_one_file()
    add_head(tiny[0].embed.params[0])
    change_config(activation_function="gelu_pytorch_tanh", bos_token_id=50256, eos_token_id=7)
    loaded = GPTWriter.load("tiny")
    assert loaded.perplexity(TEXTS) == perplexity and loaded.codec.end_id == 7


def test_a_space_at_the_end_of_a_prompt_belongs_to_the_next_word(tiny):
    _, codec = tiny
    assert (
        codec.prompt_ids("I don't  ") == codec.prompt_ids("I don't ") == codec.prompt_ids("I don't")
    )
    ids = codec.encode(" think so").tolist()
    assert "".join(codec.write_out("I don't ", ids)) == "I don't think so"


def test_a_prompt_past_the_context_is_continued_with_a_notice(tiny, capsys):
    assert len(list(GPTWriter.load("tiny").stream("qz" * 20, 5, lambda _: np.array([97])))) == 6
    assert "has 40 tokens, and the model reads only the last 32" in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(20))
def test_a_long_word_is_cut_as_the_plain_method_cuts_it(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    word = "".join(rng.choice([*"aab"], 300))
    subwords = Subwords(rng.permutation(Subwords.from_counts({word: 2}, 30).merges).tolist())
    quick = subwords.merge(word)
    monkeypatch.setattr("common.translation.subwords.LONGEST_PIECE", 300)
    assert quick == subwords.merge(word) and len(quick) < 250


def test_fine_tuning_on_a_part_of_a_long_text_says_so(tiny, capsys):
    lines = [f"line {i}" for i in range(500)]
    learn_gpt(lines, init="tiny", epochs=1, epoch_steps=1, batch_size=2, verbose=False)
    assert re.search(r"reads 1.\d% of the text, 64 of .* in about", capsys.readouterr().err)


def test_two_streams_of_gpt2_leave_every_layer_in_its_mode(tiny):
    writer = GPTWriter.load("tiny")
    list(zip_longest(writer.stream("a", 2), writer.stream("b", 5)))
    assert all(layer.training for _, layer in walk(writer.model))
