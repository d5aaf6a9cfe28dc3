"""learn_translator and its result, in all three chapters, and the scripts that call it."""

import io
import json
from pathlib import Path

import numpy as np
import pytest

import ch_attention
import ch_rnn
import ch_transformer
from ch_transformer import train_transformer, translate
from ch_transformer.transformer import Transformer
from common.layers import GRU, AdditiveAttention, LayerNorm, MultiHeadAttention, NoPositions
from common.scripts.runs import Run
from common.translation.phrasebook import EXAMPLES, synthetic_pairs
from common.translation.translator import MAX_PIECES, Translator

AS_WRITTEN = [
    ("Write to us.", "Schreib an info@example.org."),
    ("It is cold.", "Es sind -5 °C."),
    ("Take tea.", "Nimm z.B. Tee."),
    ("He greets.", "Er sagt „Hallo“."),
    ("I gave some.", "20%를 줬어."),
    ("He left.", "He said ‘bye’."),
    ("Yes.", "はい、そうです。"),
    ("Wrap </s> it.", "<s> wrapped </s>"),
    ("Call US.", "Amerika"),
    ("Call us.", "uns"),
]
TINY = {"d_model": 8, "num_heads": 2, "d_ff": 8, "encoder_blocks": 1, "decoder_blocks": 2}
RECURRENT = {"wordvec_size": 4, "hidden_size": 4}
CHAPTERS = {ch_rnn: RECURRENT, ch_attention: RECURRENT, ch_transformer: TINY}
PAIRS = synthetic_pairs()[::4]

each_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda c: c.__name__)


def learn(pairs=EXAMPLES, chapter=ch_transformer, **options):
    defaults = {"epochs": 1, "rng": 0, "verbose": False, "beam": 1}
    sizes = {} if "init" in options else CHAPTERS[chapter]
    return chapter.learn_translator(pairs, **defaults | sizes | options)


def same_weights(a, b):
    return all(map(np.array_equal, a.model.params, b.model.params))


def write_pairs(name, pairs):
    Path(name).write_text("".join(f"{s}\t{t}\n" for s, t in pairs), "utf-8")
    return name


@pytest.fixture(scope="module")
def trained():
    settings = {"d_model": 16, "epochs": 80, "warmup": 5, "lr": 0.02, "optimizer": "muon"}
    return learn(AS_WRITTEN, keep_case=True, dropout=0.0, **settings)


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(Run, "save_figure", lambda *_: None)


def test_each_target_comes_back_as_written(trained):
    assert [(source, trained(source).text) for source, _ in AS_WRITTEN] == AS_WRITTEN
    report = trained.evaluate(AS_WRITTEN)
    assert (report.accuracy, report.bleu, report.chrf) == pytest.approx((1, 100, 100))
    assert "1.000 (10 of 10; 95% interval 0.722 to 1.000)" in str(report)


def test_a_line_is_translated_sentence_by_sentence(trained):
    both = trained("It is cold. Take tea", n_best=2)
    assert both.text == both.n_best[0].text == "Es sind -5 °C. Nimm z.B. Tee."
    first, second = trained("It is cold.", n_best=1), trained("Take tea.", n_best=1)
    assert both.n_best[0].score == pytest.approx(first.n_best[0].score + second.n_best[0].score)
    T, S = first.alignment.shape
    np.testing.assert_allclose(both.alignment[T:, S:], second.alignment, atol=1e-5)
    assert not both.alignment[:T, S:].any()
    assert trained("Yes. " * MAX_PIECES).attention is None  # it would grow with the square
    assert trained("Yes. Take tea.").text == "はい、そうです。Nimm z.B. Tee."


def test_a_model_that_read_paragraphs_gets_them_whole():
    text = "Go now. Come back."
    assert learn([(text, "a"), ("Stay.", "b")]).sentences(text) == [text]
    assert learn().sentences(text) == ["Go now", "Come back"]  # it never saw a full stop


def test_n_best_outputs_differ_and_fall_in_score(trained):
    result = trained("He left.", n_best=4)
    texts, scores = zip(*result.n_best)
    assert texts[0] == result.text == "He said ‘bye’." and len(set(texts)) == 4
    assert list(scores) == sorted(scores, reverse=True) and scores[0] < 0


def test_every_head_is_shown_over_the_whole_output(trained):
    result, maps = trained("Take tea.", beam_size=3), trained.attention_maps("Take tea.")
    T, S = len(result.pieces), len(result.source)
    assert result.attention.shape == (2, 2, T, S)
    shapes = [(2, S, S), *[(2, T + 1, T + 1), (2, T + 1, S)] * 2]
    assert [weights.shape for weights in maps.values()] == shapes
    on_source = np.array([weights for name, weights in maps.items() if "source" in name])
    np.testing.assert_allclose(on_source[:, :, :T], result.attention, atol=1e-5)


def test_a_repeated_source_has_several_references(trained):
    report = trained.evaluate([("He left.", "He said so long."), *AS_WRITTEN])
    assert len(report.sources) == len(AS_WRITTEN) and report.bleu == pytest.approx(100)


@pytest.mark.parametrize("workers", [3, 8])
def test_workers_change_no_translation(trained, workers, monkeypatch):
    monkeypatch.setattr("common.translation.translator.BATCH_ROWS", 4)
    texts = [source for source, _ in AS_WRITTEN] + ["", "Yes. He left."]
    alone, split = (trained.translate(texts, 2, workers=n) for n in (1, workers))
    assert [result.text for result in split] == [result.text for result in alone]


def test_a_line_over_the_limit_costs_only_itself(trained, monkeypatch, capsys):
    trained.save("run")
    lines = ["Yes."] * 50 + ["tea " * (MAX_PIECES + 1)] + ["Call us."] * 50
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\r".join(lines).encode())))
    with pytest.raises(ValueError, match="1 of 101 lines"):
        translate.main(["run", "--beam", "1"])
    out, err = capsys.readouterr()
    assert out.splitlines() == ["はい、そうです。"] * 50 + [""] + ["uns"] * 50
    assert err.startswith("line 51: ")


def test_the_command_gives_n_best_and_scores_new_pairs(trained, capsys):
    trained.save("run")
    translate.main(["run", "Call US.", "--n-best", "2"])
    best, first, _, second = capsys.readouterr().out.split("\t")
    assert best == "Amerika" and float(first) > float(second)
    translate.main(["run", "--test", write_pairs("new.tsv", AS_WRITTEN[:7])])
    assert "1.000 (7 of 7" in capsys.readouterr().out


@each_chapter
def test_a_result_saves_loads_and_trains_further(chapter):
    first = learn(PAIRS, chapter)
    first.save("run")
    loaded = type(first).load("run")
    assert same_weights(first, loaded) and loaded("I love music").text == first("I love music").text
    assert loaded.history.scores == first.history.scores and loaded.settings == first.settings

    further = learn(PAIRS[:9], chapter, init=first, lr=1e-4, dropout=0.2)
    assert same_weights(first, loaded) and not same_weights(first, further)
    np.testing.assert_allclose(further.model.params[0], first.model.params[0], atol=1e-3)
    assert further.target.vocabulary.words == first.target.vocabulary.words
    assert same_weights(further, learn(PAIRS[:9], chapter, init="run", lr=1e-4, dropout=0.2))


def test_training_further_tells_new_words_apart():
    first, new = learn(), [("look", "널"), ("cool", "난")]
    assert first.source.encode("look") == first.source.encode("cool")  # <unk>
    further = learn(new, init=first)
    assert [further.source.decode(further.source.encode(word)) for word, _ in new] == [
        "look",
        "cool",
    ]


def test_training_further_keeps_the_sizes_and_counts_what_it_cannot_spell(capsys):
    first = learn()
    with pytest.raises(ValueError, match="init has d_model 8"):
        learn(init=first, d_model=16)
    with pytest.raises(TypeError, match="init holds a Transformer"):
        learn(chapter=ch_rnn, init=first)
    learn([*EXAMPLES, ("I love you", "Ω")], init=first)
    assert "1 of 5 pairs have text outside the vocabulary" in capsys.readouterr().err


def test_script_and_function_give_the_same_weights_and_count_overlap(capsys):
    train, valid = PAIRS[:40], PAIRS[40:45]
    test = [*PAIRS[45:50], *((source.upper() + "!", target) for source, target in train[:3])]
    files = {"pairs": train, "valid": valid, "test": test}
    flags = [f"--{name}={write_pairs(name, pairs)}" for name, pairs in files.items()]
    flags += [f"--{name.replace('_', '-')}={size}" for name, size in TINY.items()]
    train_transformer.main([*flags, "--epochs", "1", "--beam", "1", "--seed", "3", "--out", "run"])
    out = capsys.readouterr().out
    assert "column 1" in out and "First pair: I love music -> 난 음악을 사랑해" in out
    assert "40 pairs for training, 5 for validation, 8 for testing" in out
    assert "3 of these texts have a near copy in training. Without the overlap:" in out

    result = learn(np.array(train), valid=valid, test=zip(*zip(*test)), rng=3)
    assert same_weights(result, Translator.load("run", Transformer))
    metrics = json.loads(Path("run/metrics.json").read_text("utf-8"))
    assert metrics["test_chrf"] == result.report.chrf == result.history.test["chrf"]
    assert (metrics["test_count"], metrics["test_overlap"]) == (8, 3)
    assert metrics["test_chrf_without_overlap"] == result.report.novel.chrf


def test_only_the_missing_split_is_held_out(capsys):
    result = learn(PAIRS, valid=PAIRS[5:7], verbose=True)
    assert "2 of the validation pairs have a near copy" in capsys.readouterr().out
    assert len(result.report.sources) == round(len(PAIRS) / 10) and result.report.novel is None
    assert learn(PAIRS, valid=[], test=[]).report is None


def test_each_language_gets_its_own_unit(capsys):
    result = learn([("I like it.", "我喜欢它。"), ("I like tea.", "我喜欢茶。")], verbose=True)
    out = capsys.readouterr().out
    assert "Source unit: words" in out and "Target unit: subwords, since this script" in out
    assert "茶" in result.target.pieces("我喜欢茶。")


class MyNorm(LayerNorm):
    pass


class MyHeads(MultiHeadAttention):
    pass


class MyPositions(NoPositions):
    pass


class MyCell(GRU):
    pass


class MyAttention(AdditiveAttention):
    pass


def syllables(text):
    return list(text.replace(" ", ""))


@pytest.mark.parametrize(
    ("chapter", "own"),
    [
        (ch_transformer, {"norm": MyNorm}),
        (ch_transformer, {"attention": MyHeads}),
        (ch_transformer, {"positions": MyPositions}),
        (ch_transformer, {"target_unit": syllables}),
        (ch_rnn, {"cell": MyCell}),
        (ch_attention, {"attention": MyAttention}),
        (ch_attention, {"cell": MyCell}),
    ],
)
@pytest.mark.sweep
def test_own_code_trains_and_is_asked_for_on_loading(chapter, own):
    (code,), result = own.values(), learn(chapter=chapter, **own)
    result.save("run")
    with pytest.raises(ValueError, match=code.__name__):
        type(result).load("run")
    loaded = type(result).load("run", code)
    assert same_weights(loaded, result) and loaded("thank you").text == result("thank you").text
    assert learn(chapter=chapter, init="run", **own).history.epochs == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pairs": "a text"}, "pairs must be a list"),
        ({"pairs": ["ab", "cd"]}, "row 0 is 'ab'"),
        ({"valid": [("a", float("nan"))]}, r"valid\[0\] is missing"),
        ({"pairs": []}, "0 sentence pairs"),
        ({"colour": 1}, "no setting 'colour'"),
        ({"recipe": "klingon"}, "recipe must be one of"),
        ({"unit": "letters"}, "unit must be one of"),
        ({"subwords": -1}, "subwords must be"),
        ({"beam": 100_000}, "beam must be"),
        ({"encoder_blocks": 100_000}, "encoder_blocks must be .* the limit of 48"),
        ({"d_model": 4096, "encoder_blocks": 40}, "weights are over the limit"),
        ({"workers": 0}, "workers must be"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        learn(**options)
