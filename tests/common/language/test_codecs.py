import numpy as np
import pytest

from common.language.codecs import EOS, TokenCodec, stored_codec
from common.language.data import TextSettings, learn_codec
from common.translation.codec import END_ID, PAD_ID, START_ID, UNK_ID
from common.vocabulary import UNK

PARTS = [*"ab \t\n\n\\▁_.,밥", "  ", " tea", "<unk>", "<eos>", "</s>"]


def random_text(rng, parts):
    return "".join(rng.choice(PARTS, parts))


@pytest.mark.parametrize("unit", ["words", "subwords", "characters", "spaces"])
def test_any_layout_comes_back_and_no_text_is_a_marker(unit):
    rng = np.random.default_rng(0)
    texts = [random_text(rng, 12) for _ in range(60)]
    codec = learn_codec("\n".join(texts), TextSettings(unit=unit, min_count=1, subwords=30))
    codec = stored_codec(*codec.stored())
    for text in texts:
        ids = codec.encode(text).tolist()
        assert not set(ids) & {PAD_ID, START_ID, END_ID}
        if UNK_ID in ids:  # as a whole word, a marker's name cannot be in the vocabulary
            assert unit == "words" and "<" in text
        else:
            assert codec.decode(ids) == "".join(codec.write_out("", ids)) == text


@pytest.mark.parametrize("unit", ["words", "subwords", "characters"])
@pytest.mark.parametrize("prompt", ["one", "one ", "one two\n", "one two\n\t"])
def test_a_prompt_may_end_in_a_space_or_a_line_break(unit, prompt):
    text = "one two\n\tthree\n"
    codec = learn_codec(text * 3, TextSettings(unit=unit))
    start, *read = codec.prompt_ids(prompt)
    ids = codec.encode(text).tolist()
    assert codec.decode([start]) == "\n" and read == ids[: len(read)]
    assert "".join(codec.write_out(prompt, ids[len(read) :])) == text


def test_a_tokenised_corpus_keeps_its_markers_and_drops_its_spacing():
    text = " the <unk> fell \n\n the N rose \n"
    codec = learn_codec(text, TextSettings(unit="spaces", tokenized=True, min_count=1))
    tokens = codec.vocabulary.decode(codec.encode(text))
    assert tokens == ["the", UNK, "fell", EOS, "the", "N", "rose", EOS]
    assert len(codec.vocabulary) == 6 and codec.unseen("The N zebra") == ["zebra"]


def test_format_1_reads_characters_line_by_line():
    codec = TokenCodec([EOS, UNK, *"Hi밥"], "characters")
    assert list(codec.tokens("Hi\n\n밥\n")) == ["H", "i", EOS, "밥", EOS]
