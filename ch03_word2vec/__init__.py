"""word2vec: from CBOW and skip-gram on seven words to negative sampling on a real corpus."""

from common import lazy_exports

__all__ = ["learn_vectors"]
__getattr__ = lazy_exports(__name__, {"learn_vectors": "ch03_word2vec.train_cbow"})
