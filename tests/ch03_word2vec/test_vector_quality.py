"""The similarity and analogy tests, and the files that hold them."""

import math
import unicodedata

import numpy as np
import pytest

from ch03_word2vec.support.evaluation_files import read_questions, read_scored_pairs
from ch03_word2vec.support.quality import analogy_score, similarity_score, spearman
from common.vectors import WordVectors
from tests.common.files import write

ROYALS = WordVectors(
    ["man", "woman", "King", "queen", "king", "apple"],
    [[1, 0, 0], [0, 9, 0], [1, 0, 1], [0, 1, 1], [-0.3, 1, 0.7], [-1, -1, 0]],
)
PAIRS = [("tiger", "cat", 7.5), ("밥", "rice", 9.0), ("old", "new", 1.25)]
LINES = "tiger|cat|7.5\n밥|rice|9\nold|new|1.25\n"


def test_spearman_gives_ties_their_mean_rank():
    assert spearman([1, 2, 2, 30], [1, 2, 3, 4]) == pytest.approx(math.sqrt(0.9))
    assert spearman([3, 2, 1], [1, 10, 100]) == pytest.approx(-1)
    assert math.isnan(spearman([1], [1])) and math.isnan(spearman([], []))


def test_scores_ignore_case_and_count_what_they_cover():
    pairs = [("MAN", "king", 9), ("man", "woman", 5), ("man", "apple", 1), ("man", "yak", 3)]
    assert similarity_score(ROYALS, pairs) == (pytest.approx(1), 3, 4)
    # The second spelling of king is nearer than queen, but is no rival.
    questions = [["man", "king", "woman", last] for last in ("Queen", "apple", "yak")]
    assert analogy_score(ROYALS, questions) == (0.5, 2, 3)
    assert math.isnan(analogy_score(ROYALS, questions[2:]).value)


@pytest.mark.parametrize(
    "text",
    [
        *(LINES.replace("|", separator) for separator in ("\t", " ", "   ", ",", ";", ", ")),
        "\ufeff" + LINES.replace("|", "\t").replace("\n", "\r\n\r\n"),
        "# Word 1\tWord 2\n" + LINES.replace("|", "\t"),
        "Our ratings,,\nWord 1,Word 2,Human (mean)\n" + LINES.replace("|", ",") + ",,\n",
        LINES.replace("|", ";").replace(".", ","),
        '"' + LINES.strip().replace("|", '","').replace("\n", '"\n"') + '"',
        unicodedata.normalize("NFD", LINES.replace("|", " ")),
    ],
)
def test_rated_pairs_as_people_save_them(text):
    assert read_scored_pairs(write(text)) == PAIRS


@pytest.mark.parametrize(
    "header, row",
    [
        ("", "{x} {a} {b}"),
        ("", "{a},{b},N,{x}"),
        ("", "N,{a},{x},{b},SYNONYMS"),
        ("", "{i} pair{i} {a} {b} {x}"),
        (",word1,word2,similarity\n", "{i},{a},{b},{x}"),
        ("Word 1,Word 2,Human (mean),1,2\n", "{a},{b},{x},3,4"),
        ("word1 word2 POS SimLex999 SimAssoc333 SD(SimLex)\n", "{a} {b} A {x} 1 0.4"),
        ("Ratings\nsd;score;note;w1;w2\n", "0,5;{x};{a}s;{a};{b}"),
        ("단어1,단어2,점수,비고\n", "{a},{b},{x},"),
    ],
)
def test_rated_pairs_among_other_columns(header, row):
    rows = (row.format(i=i, a=a, b=b, x=x) for i, (a, b, x) in enumerate(PAIRS))
    assert read_scored_pairs(write(header + "\n".join(rows))) == PAIRS


def test_a_rating_column_can_be_chosen_and_is_printed(capsys):
    assert read_scored_pairs(write("a,b,1,7\nc,d,5,2\n"), rating_column=4)[0] == ("a", "b", 7)
    assert "words in columns 1 and 2, and a rating in column 4" in capsys.readouterr().err


@pytest.mark.parametrize("separator", [" ", "\t", ",", ";"])
def test_questions_by_section(separator):
    text = "a|b|c|d\n: two words\ne|f|g|h\n1|2|3|4\n".replace("|", separator)
    assert read_questions(write(text)) == {
        "questions": [list("abcd")],
        "two words": [list("efgh"), list("1234")],
    }


def test_commas_inside_a_word_do_not_make_a_table():
    assert read_scored_pairs(write("1,000,000 million 9\na b 1\nc d 2\n"))[0][0] == "1,000,000"


def test_a_heading_is_never_dropped_in_silence(capsys):
    assert len(read_scored_pairs(write("tiger cat 7.x\nold new 1\n"))) == 1
    assert "line 1: 'tiger cat 7.x' is taken as a heading" in capsys.readouterr().err


@pytest.mark.parametrize(
    "read, text, message",
    [
        (read_scored_pairs, "# only this\n\n", "is empty"),
        (read_scored_pairs, "a b 1\n\nc d nan\n", "line 3: expected just two words"),
        (read_scored_pairs, "a,b,1\nc,d,2\ne,f,2,5\n", "line 3: .* got 4 fields"),
        (read_scored_pairs, "a,b,1,7\nc,d,5,2\n", "columns 3, 4 could .*--rating-column"),
        (read_scored_pairs, "x,y,score_rank,human\na,b,4,7\nc,d,1,2\n", "columns 3, 4 could"),
        (read_questions, "a b c d\na b c\n", "line 2: expected four words"),
        (read_questions, ": capitals\n", "no questions"),
    ],
)
def test_a_bad_line_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(write(text))


@pytest.mark.peers
def test_the_scores_are_gensims():
    models = pytest.importorskip("gensim.models")
    rng, words = np.random.default_rng(0), [f"w{i}" for i in range(12)]
    vectors = WordVectors(words, rng.standard_normal((12, 5), np.float32))
    keyed = models.KeyedVectors(5)
    keyed.add_vectors(words, vectors.matrix)
    items = [rng.choice([*words, "yak"], 4, replace=False) for _ in range(300)]
    items = list({frozenset(item[:2]): item for item in items}.values())  # no tied cosines
    write("".join(f"{a}\t{b}\t{rng.integers(5)}\n" for a, b, *_ in items), "pairs.txt")
    write(": all\n" + "".join(" ".join(item) + "\n" for item in items), "questions.txt")

    ours = similarity_score(vectors, read_scored_pairs("pairs.txt")).value
    assert ours == pytest.approx(keyed.evaluate_word_pairs("pairs.txt")[1][0])
    ours = analogy_score(vectors, read_questions("questions.txt")["all"]).value
    assert 0 < ours == pytest.approx(keyed.evaluate_word_analogies("questions.txt")[0])
