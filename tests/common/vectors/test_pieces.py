"""How a vector file's entries cut a token."""

import unicodedata

import numpy as np
import pytest

from common.vectors import possible_pieces, split_token

ENTRIES = {"baker", "owned", "well-known", "well", "did", "n't", "kim", "chi", "3", "14", "tv"}
ENTRIES |= {"영", "영화", "영화관", "에서", "도", "東京", "に", "ภาษา", "ไทย"}


@pytest.mark.parametrize(
    "token, pieces",
    [
        ("Baker", "baker"),
        ("well-known", "well-known"),
        ("Baker’s", "baker 's"),
        ("baker-owned", "baker owned"),
        ("baker_owned/Yak", "baker owned Yak"),
        ("didn't", "did n't"),
        ("yak-owner", "yak-owner"),
        ("kimchi", "kimchi"),
        ("3.14", "3.14"),
        ("영화관에서도", "영화관 에서 도"),
        (unicodedata.normalize("NFD", "영화도"), "영화 도"),
        ("TV에서", "tv 에서"),
        ("새영화", "새 영화"),
        ("김치", "김치"),
        ("東京に", "東京 に"),
        ("ภาษาไทย", "ภาษา ไทย"),
    ],
)
def test_a_token_without_a_vector_falls_back_to_its_parts(token, pieces):
    assert split_token(token, ENTRIES) == pieces.split()


def test_the_possible_pieces_cut_a_token_as_the_whole_file_does():
    rng, parts = np.random.default_rng(0), [*sorted(ENTRIES), "-", "'s", "Baker", "새", "x"]
    for _ in range(300):
        token = "".join(rng.choice(parts, rng.integers(1, 6)))
        assert split_token(token, ENTRIES & possible_pieces([token])) == split_token(token, ENTRIES)


def test_a_word_that_was_cut_out_at_spaces_loses_its_punctuation():
    for token in ("baker.", '("Baker"),', "bakerʼs"):
        assert split_token(token, {"baker"})[0] == "baker"
        assert "baker" in possible_pieces([token])
