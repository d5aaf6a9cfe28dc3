"""Rows that look like something else: a header, a cell too many, a folder of a split."""

import pytest

from ch03_word2vec.support.texts import file_lines
from common.tables import read_labelled, read_pairs
from tests.common.files import write

WORDS = [("house", "Haus"), ("dog", "Hund"), ("tree", "Baum"), ("milk", "Milch")]


@pytest.mark.parametrize("prefix", ["__label__", ""])
def test_commas_after_a_leading_label_are_text(prefix):
    texts = [f"Film {i} was long{', sadly' * bool(i % 10)}" for i in range(20)]
    lines = (f"{prefix}{i % 2} {text}\n" for i, text in enumerate(texts))
    assert read_labelled(write("".join(lines))) == (texts, ["0", "1"] * 10)


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("blank", [[], [()]])
@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize(
    "row", [("answer", "Antwort"), ("question", "Frage"), ("text", "Text"), ("answer", "réponse")]
)
def test_a_word_list_keeps_every_row(delimiter, blank, place, row):
    rows = [*WORDS[:place], *blank, row, *WORDS[place:]]
    text = "".join(delimiter.join(cells) + "\n" for cells in rows)
    assert read_pairs(write(text)) == list(filter(None, rows))


def test_one_familiar_word_after_a_blank_line_is_no_header():
    rows = [*WORDS[:2], (), ("label", "Etikett"), *WORDS[2:]]
    assert read_pairs(write("\n".join(map("\t".join, rows)))) == list(filter(None, rows))


def test_tatoebas_credits_are_passed_over_when_one_is_edited():
    credits = ["added by me", *(f"CC-BY 2.0 (France) Attribution: #{i}" for i in range(3))]
    assert (
        read_pairs(write("".join(f"{a}\t{b}\t{c}\n" for (a, b), c in zip(WORDS, credits)))) == WORDS
    )


def test_folders_of_a_split_are_no_classes():
    for name in "train/pos", "train/neg", "test/pos", "test/neg":
        write("A film.", f"imdb/{name}/1.txt")
    with pytest.raises(ValueError, match="one subfolder for each label, such as imdb.train"):
        read_labelled("imdb")
    assert read_labelled("imdb/train")[1] == ["neg", "pos"]


def test_word2vec_gets_a_tables_error_and_not_its_raw_lines():
    rows = "".join(f'"a fine film, number {i}",pos\n' for i in range(20))
    with pytest.raises(ValueError, match="line 22"):
        list(file_lines([write(f"text,label\n{rows}long, dull,neg\n", "f.csv")]))


def test_a_number_at_the_start_of_every_row_is_no_label():
    rows = [(f"{i} red apples", f"{i} rote Äpfel") for i in range(2, 9)]
    assert read_pairs(write("\n".join(map(", ".join, rows)))) == rows


@pytest.mark.parametrize("header", ["English,Swahili", "Survey, 2020\nBy A, B\n\nword,meaning"])
def test_a_word_list_may_have_a_header(header):
    assert read_pairs(write("\n".join([header, *map(",".join, WORDS)]))) == WORDS


def test_two_like_names_above_sentences_are_a_header():
    rows = [(f"I saw {a}s all day long.", f"Ich sah den ganzen Tag {b}.") for a, b in WORDS]
    assert read_pairs(write("\n".join(["review,comment", *map(",".join, rows)]))) == rows


def test_a_given_column_leaves_the_other_remembered_one():
    path = write("review,label,spoiler\na fine film,pos,no\na dull film,neg,yes\n")
    remembered = {"text": "review", "label": "spoiler"}
    assert read_labelled(path, text_column="review", remembered=remembered)[1] == ["no", "yes"]
