"""Word vectors, the files in which they travel, and how their entries cut a text."""

from common.vectors.pieces import possible_pieces, split_token
from common.vectors.word_vectors import Ranking, UnknownWord, WordVectors

__all__ = ["Ranking", "UnknownWord", "WordVectors", "possible_pieces", "split_token"]
