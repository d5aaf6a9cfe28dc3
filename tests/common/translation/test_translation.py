import argparse
import io

import numpy as np
import pytest

from ch_transformer.transformer import Transformer
from common.translation import corpora
from common.translation.codec import END_ID, START_ID, Codec
from common.translation.commands import add_pair_flags, read_data, translate_command
from common.translation.corpora import TEXT_SETTINGS, named_pairs, split_pairs
from common.translation.data import PairData, PairSettings
from common.translation.phrasebook import EXAMPLES
from common.translation.report import TranslationReport
from common.translation.translation import Translation
from common.translation.translator import MAX_PIECES, Translator

TEXTS = ['He said, "don\'t go" (twice)!', "난 널 사랑해.", "It costs 3.14, he said."]


def encoded(pairs):
    return PairData(split_pairs(pairs, [], []), PairSettings())


def named(name):
    return PairData(split_pairs(*named_pairs(name)), PairSettings(**TEXT_SETTINGS[name]))


def data_from(*flags):
    parser = argparse.ArgumentParser()
    add_pair_flags(parser)
    return read_data(parser.parse_args(flags, argparse.Namespace(encoding="utf-8-sig")))


@pytest.fixture
def translator():
    """An untrained model, also saved as model.npz."""
    data = named("lesson")
    sizes = {"d_model": 8, "num_heads": 2, "d_ff": 8, "encoder_blocks": 1, "decoder_blocks": 1}
    settings = {
        "vocab_size": len(data.source),
        "target_vocab_size": len(data.target),
        **sizes,
        "tied": False,
    }
    translator = data.translator(Transformer(**settings, rng=0))
    with pytest.raises(ValueError, match="needs the `design`"):
        translator.save("model.npz")
    translator.design = settings
    translator.save("model.npz")
    return translator


@pytest.mark.parametrize("options", [{}, {"subwords": 9}, {"unit": "characters"}])
@pytest.mark.parametrize("reverse", [False, True])
def test_text_survives_the_trip_through_ids(options, reverse):
    codec = Codec.learn(TEXTS, reverse=reverse, **options)
    for text in TEXTS:
        assert codec.text(codec.vocabulary.decode(codec.encode(text))) == text


def test_splits_share_no_source_whatever_its_case_or_spacing():
    pairs = [(form.format(i), f"t{i}") for i in range(80) for form in ("No {}!", "no {} !")]
    corpus = split_pairs(pairs)
    parts = [{target for _, target in split} for split in corpus.values()]
    assert all(parts) and sum(map(len, parts)) == 80
    assert sorted(sum(corpus.values(), [])) == sorted(pairs)


def test_a_handful_of_pairs_is_all_trained_on(capsys):
    data = PairData(split_pairs(EXAMPLES), PairSettings())
    assert data.train == EXAMPLES and data.validator(None) is None
    assert "nothing is scored" in capsys.readouterr().err


def test_a_table_and_parallel_files_give_the_same_corpus(tmp_path):
    rows = [f"{source}\t{target}\tCC-BY 2.0 (France) Attribution" for source, target in EXAMPLES]
    for name, lines in zip(["pairs", "en", "ko"], [rows, *zip(*EXAMPLES)]):
        (tmp_path / name).write_text("\n".join(lines), "utf-8")
    assert data_from("--pairs", "pairs")[0] == EXAMPLES
    assert data_from("--source", "en", "--target", "ko")[0] == EXAMPLES
    with pytest.raises(ValueError, match="go together"):
        data_from("--source", "en")
    with pytest.raises(ValueError, match="only one of"):
        data_from("--pairs", "pairs", "--data", "date")


def test_named_sets_are_parsed(tmp_path, monkeypatch):
    files = {
        "data": "16+75  _91  \n",
        **dict.fromkeys(["train.de", "valid.de", "test.de"], "geht &apos;s\n"),
    }
    files |= dict.fromkeys(["train.en", "valid.en", "test.en"], "a kid &apos;s toy .\n")
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    monkeypatch.setattr(corpora, "fetch", lambda name: {role: tmp_path / role for role in files})
    assert named("addition").train == [("16+75", "91")]

    data = named("multi30k-de-en")
    assert data.test == [("geht's", "a kid 's toy .")]
    pieces = data.target.pieces(data.test[0][1])
    assert data.target.text(pieces) == "a kid's toy."
    output = [Translation("a kid's toy.", pieces=pieces)]
    for reference in "a kid 's toy .", "A kid's toy.":  # as published, and as a user writes it
        assert TranslationReport(["x"], [[reference]], output, data.target).bleu == pytest.approx(
            100
        )


def test_an_epoch_holds_every_pair_once_between_start_and_end():
    data, seen = named("lesson"), []
    for xs, ts, x_lengths, t_lengths in data.batches(16)(np.random.default_rng(0)):
        for x, t, S, T in zip(xs, ts, x_lengths, t_lengths):
            assert (t[0], t[T - 1]) == (START_ID, END_ID) and not x[S:].any() and not t[T:].any()
            seen.append((x[:S].tolist(), t[1 : T - 1].tolist()))
    expected = [
        (data.source.encode(s).tolist(), data.target.encode(t).tolist()) for s, t in data.train
    ]
    assert sorted(seen) == sorted(expected)


def test_overlong_pairs_are_counted_and_overlong_input_is_refused(translator, capsys):
    long = "you " * (MAX_PIECES + 1)
    assert encoded([*EXAMPLES, (long, "널")]).train == EXAMPLES
    assert "Left out 1 of 5 training pairs" in capsys.readouterr().err
    with pytest.raises(ValueError, match=f"limit is {MAX_PIECES}"):
        translator(long)


@pytest.mark.parametrize("beam", [1, 3])
def test_a_sentence_translates_the_same_alone_in_a_batch_and_after_loading(translator, beam):
    texts = ["she studies in the park", "thank you", "", "I love you", "How are you?"]
    together = Translator.load("model.npz", Transformer).translate(texts, beam)
    assert [result.text for result in together] == [translator(t, beam).text for t in texts]
    assert [bool(result.text) for result in together] == list(map(bool, texts))
    assert together[1].alignment.shape == (len(together[1].pieces), 2)


def test_the_command_prints_one_line_for_each_line(translator, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("sys.stdin", io.StringIO("I love kimchi\n\nI LOVE YOU\n"))
    (tmp_path / "map.png").write_text("mine")
    translate_command("", "x", ["model.npz", "--beam", "1", "--alignment", "map.png"], Transformer)
    out, err = capsys.readouterr()
    assert out.splitlines() == [translator("I love kimchi").text, "", translator("i love you").text]
    assert "line 1: the model never saw 'kimchi'" in err
    assert (tmp_path / "map.png").read_text() == "mine"
    assert (tmp_path / "map-3.png").read_bytes().startswith(b"\x89PNG")


def test_another_kind_of_model_is_refused(translator):
    with pytest.raises(ValueError, match="kind Transformer, but this needs Codec"):
        Translator.load("model.npz", Codec)
    translator.model.save_params("bare.npz")
    with pytest.raises(ValueError, match="no vocabulary"):
        Translator.load("bare.npz", Transformer)


def test_a_missing_full_stop_is_added_only_where_the_corpus_has_them():
    finished = encoded([("I go.", "가"), ("We go.", "가자"), ("Go?", "가?")])
    assert finished.source.pieces("i go") == finished.source.pieces("I go.") == ["▁i", "▁go", "▁."]
    assert finished.source.pieces("go?") == ["▁go", "▁?"]
    assert finished.source.pieces(" ") == []
    assert finished.target.decode(finished.target.encode("가")) == "가"
    mixed = encoded([("I go.", "가"), ("We go.", "가자"), ("go", "가")])
    assert mixed.source.pieces("go") == ["▁go"]


def test_long_sentences_get_smaller_batches_and_none_is_lost():
    pairs = [(f"s{i} " + "a " * (300 if i % 4 == 0 else 3), f"t{i}") for i in range(64)]
    data = encoded(pairs)
    batches = list(data.batches(16)(np.random.default_rng(0)))
    assert max(xs.size for xs, *_ in batches) < 16 * 64 + 301
    assert max(len(xs) for xs, *_ in batches) == 16
    assert sorted(x for xs, *_ in batches for x in xs[:, 0]) == sorted(data.xs[:, 0])


@pytest.mark.parametrize("double, split", [(1, True), (4, True), (9, False)])
def test_lines_are_split_unless_most_sources_hold_several_sentences(double, split):
    pairs = [("I go. We eat.", "가. 먹어.")] * double + [("I go.", "가.")] * (12 - double)
    assert encoded(pairs).by_sentence == split
