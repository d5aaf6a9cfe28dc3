"""Pairs as Python callers give them."""

import numpy as np
import pytest

from common.translation.pairs import checked_pairs


def test_the_keys_of_a_row_are_not_taken_for_its_sentences():
    with pytest.raises(TypeError, match="row 0"):
        checked_pairs([{"en": "a dog", "de": "ein Hund"}], "pairs")


def test_columns_called_source_and_target_go_by_name_as_in_a_file():
    class Frame(dict):
        columns = property(list)

        def __getitem__(self, names):
            return Frame({name: self.get(name) for name in names})

        def to_numpy(self):
            return np.array(list(self.values())).T

    assert checked_pairs(Frame(target=["Hund"], source=["dog"]), "pairs") == [("dog", "Hund")]
