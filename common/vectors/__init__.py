"""Word vectors, and the files in which they travel."""

from common.vectors.word_vectors import Ranking, UnknownWord, WordVectors

__all__ = ["Ranking", "UnknownWord", "WordVectors"]
