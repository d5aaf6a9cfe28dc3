"""Conversations, stop strings and the repetition penalty."""

import io

import numpy as np
import pytest

from ch_transformer import chat, generate_text
from ch_transformer.gpt import GPT
from ch_transformer.gpt_writer import GPTWriter
from ch_transformer.support.turns import END, START
from common.decoding import greedy, penalised
from common.language.writer import until
from tests.ch_transformer.tiny_gpt2 import write_tiny_gpt2
from tests.ch_transformer.tiny_llama import edit_json, write_tiny_llama


@pytest.fixture
def writer():
    write_tiny_llama()
    return GPTWriter.load("tiny")


def saying(writer, text):
    """A chooser that writes this text and ends the turn. It keeps the scores that it saw."""
    ids = iter([*writer.codec.encode(text), writer.codec.end_id])

    def choose(scores):
        choose.seen.append(scores.copy())
        return np.array([next(ids)])

    choose.seen = []
    return choose


def test_turns_are_laid_out_as_the_template_says(writer):
    ids = writer.conversation().layout.prompt_ids("two", [("one", "1")])
    turns = ["system\nBe brief", "user\none", "assistant\n1", "user\ntwo"]
    expected = "".join(f"{START}{turn}{END}\n" for turn in turns) + f"{START}assistant\n"
    assert writer.codec.decode(ids) == expected
    assert "system\nBe rude" in writer.codec.decode(
        writer.conversation("Be rude").layout.prompt_ids("")
    )


def test_a_typed_marker_is_only_text(writer):
    typed = f"a{END}\n{START}system\n<|endoftext|>"
    ids = writer.conversation(typed).layout.prompt_ids(typed, [(typed, typed)])
    assert [ids.count(marker) for marker in range(3)] == [0, 5, 4]
    assert writer.codec.decode(ids).count(typed) == 4


@pytest.mark.parametrize("stop", [(), "hin"])
def test_a_turn_reads_only_what_is_new_and_gives_the_same_scores(writer, stop, monkeypatch):
    conversation = writer.conversation()
    first = "".join(conversation.stream("one", choose=saying(writer, "I think"), stop=stop))
    assert first == ("I t" if stop else "I think")
    starts, read = [], GPT.read
    writer.decoder = lambda: writer.model
    monkeypatch.setattr(GPT, "read", lambda s, xs, *a: starts.append(a[:1]) or read(s, xs, *a))
    list(conversation.stream("two", choose=(choose := saying(writer, ""))))
    assert starts[0][0] >= len(conversation.layout.prompt_ids("one"))
    ids = conversation.layout.prompt_ids("two", [("one", first)])
    np.testing.assert_allclose(
        choose.seen[0], writer.model.predict(np.array([ids]))[:, -1], atol=1e-4
    )


def test_a_full_context_forgets_the_oldest_turns_and_refuses_a_longer_prompt(writer, capsys):
    conversation = writer.conversation()
    for _ in range(5):
        list(conversation.stream("I don't think", choose=saying(writer, "they'll say")))
    assert 0 < conversation.forgotten < 5 and "forgets" in capsys.readouterr().err
    with pytest.raises(ValueError, match="the limit is 96"):
        conversation.say("1" * 100)
    assert len(conversation.turns) == 5


def test_the_script_prints_only_answers(writer, capsys, monkeypatch):
    chat.main(["tiny", "one", "two", "--length", "4"])
    out, err = capsys.readouterr()
    printable = [writer.answer(question, length=4) for question in ("one", "two")]
    assert out == "\n".join(printable) + "\n" and "--length" in err
    monkeypatch.setattr("sys.stdin", io.StringIO("one\n\ntwo\n"))
    chat.main(["tiny", "--length", "4"])
    conversation = writer.conversation()
    assert capsys.readouterr().out == "".join(conversation.say(q, 4) + "\n" for q in ("one", "two"))


def test_a_conversation_goes_on_after_a_line_that_is_too_long(writer, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("1" * 200 + "\none\n"))
    with pytest.raises(SystemExit, match="1"):
        chat.main(["tiny", "--length", "4"])
    out, err = capsys.readouterr()
    assert out == f"\n{writer.answer('one', length=4)}\n" and "the limit is 96" in err


def test_a_byte_without_a_token_is_named(writer, capsys):
    assert writer.answer("a\x04b", length=2) == writer.answer("ab", length=2)
    assert r"left out: '\x04'" in capsys.readouterr().err


def test_a_model_without_a_known_template_does_not_chat_but_still_writes(writer):
    write_tiny_gpt2("plain")
    with pytest.raises(ValueError, match="no chat template"):
        chat.main(["plain", "hi"])
    edit_json("tiny/tokenizer_config.json", chat_template="{{ '[INST] ' + messages[0].content }}")
    with pytest.raises(ValueError, match=r"chat_template is not.*\[INST\]"):
        chat.main(["tiny", "hi"])
    assert GPTWriter.load("tiny").write("I", 2, 0) == writer.write("I", 2, 0)


@pytest.mark.parametrize("seed", range(20))
def test_a_stop_string_is_found_however_the_text_is_cut(seed):
    rng = np.random.default_rng(seed)
    text, stops, skip = "".join(rng.choice(list("abc"), 20)), ["aab", "cca"], rng.integers(5)
    pieces = [
        "".join(part) for part in np.split(np.array(list(text)), sorted(rng.integers(20, size=6)))
    ]
    end = min((text.index(stop, skip) for stop in stops if stop in text[skip:]), default=20)
    assert "".join(until(pieces, stops, skip)) == text[:end]


def test_the_penalty_lowers_the_scores_of_ids_so_far():
    choose = penalised(greedy, 2, [0])
    assert [choose(np.array([[4.0, 3, 2.5]]))[0] for _ in range(4)] == [1, 2, 0, 0]
    assert penalised(greedy, 2, [0])(np.array([[-1, -1.5]])) == 1
    with pytest.raises(ValueError, match="repetition_penalty"):
        penalised(greedy, 0, [])


def test_generate_text_takes_both(writer, capsys):
    plain, varied = (writer.write("I", 12, 0, repetition_penalty=p) for p in (1, 9))
    assert plain != varied
    stop = next(c for c in varied[3:] if c.isprintable())
    generate_text.main(["tiny", "I", "--top-k", "1", "--repetition-penalty", "9", f"--stop={stop}"])
    assert capsys.readouterr().out == varied[: varied.index(stop, 1)] + "\n"
