"""word2vec: from CBOW and skip-gram on seven words to negative sampling on a real corpus."""

from ch03_word2vec.training import learn_vectors

__all__ = ["learn_vectors"]
