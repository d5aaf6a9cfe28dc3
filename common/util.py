"""The textbook's helpers, under its names. For real text see `Vocabulary` and `WordVectors`."""

from collections.abc import Mapping
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from common.core.arrays import Array
from common.core.checks import check_ids, check_positive, check_rank, check_shape
from common.core.gradients import clip_grads
from common.evaluation import eval_perplexity, eval_seq2seq
from common.fast.blocks import row_blocks
from common.functions import as_floats, one_hot
from common.tokenizer import tokenize
from common.vectors import Ranking, WordVectors

__all__ = [
    "analogy",
    "clip_grads",
    "convert_one_hot",
    "cos_similarity",
    "create_co_matrix",
    "create_contexts_target",
    "eval_perplexity",
    "eval_seq2seq",
    "most_similar",
    "normalize",
    "ppmi",
    "preprocess",
]

MAX_ENTRIES = 2**29  # of a one-hot array or a co-occurrence matrix: 2 GB


def preprocess(text: str) -> tuple[Array, dict[str, int], dict[int, str]]:
    """Lower-case and tokenize a text, and number its words in the order of first appearance.

    Returns corpus (T,), word_to_id and id_to_word. "I say hello, I say." gives 0 1 2 3 0 1 4.
    """
    words = tokenize(text)
    if not words:
        raise ValueError(f"preprocess: the text {text[:20]!r} is empty: it has no words")
    id_to_word = dict(enumerate(dict.fromkeys(words)))
    word_to_id = {word: i for i, word in id_to_word.items()}
    return np.fromiter(map(word_to_id.__getitem__, words), int), word_to_id, id_to_word


def create_contexts_target(corpus: ArrayLike, window_size: int = 1) -> tuple[Array, Array]:
    """Each word that has `window_size` neighbours on both sides, and those neighbours.

    corpus: (T,) -> contexts: (N, 2 window_size), target: (N,), where N = T - 2 window_size
    """
    owner, corpus, width = "create_contexts_target", np.asarray(corpus), 2 * window_size + 1
    check_rank(owner, "corpus", corpus, "T")
    check_positive(owner, window_size=window_size)
    if width > len(corpus):
        raise ValueError(
            f"{owner}: window_size {window_size} needs {width} words, but there are {len(corpus)}"
        )
    windows = np.lib.stride_tricks.sliding_window_view(corpus, width)
    contexts = np.hstack([windows[:, :window_size], windows[:, window_size + 1 :]])
    return contexts, windows[:, window_size].copy()


def convert_one_hot(corpus: ArrayLike, vocab_size: int) -> Array:
    """(...) ids -> (..., V) int32 rows, with a 1 at the id and 0 elsewhere."""
    ids = check_ids("convert_one_hot", corpus, vocab_size)
    remedy = "keep the ids, which Embedding, CBOW and SkipGram take as they are"
    _check_size("convert_one_hot", ids.size, vocab_size, remedy)
    rows = one_hot(ids.ravel(), vocab_size, np.int32)
    return rows.reshape(*ids.shape, vocab_size)


def create_co_matrix(corpus: ArrayLike, vocab_size: int, window_size: int = 1) -> Array:
    """C[i, j] = how often word j stands within `window_size` places of word i.

    corpus: (T,) -> C: (V, V) int32
    """
    owner, V = "create_co_matrix", vocab_size
    check_positive(owner, window_size=window_size, words=np.size(corpus))
    ids = check_ids(owner, corpus, V).astype(np.intp, copy=False)
    check_rank(owner, "corpus", ids, "T")
    if window_size >= len(ids):
        raise ValueError(f"{owner}: window_size {window_size} is wider than {len(ids)} words")
    _check_size(owner, V, V, "keep only the frequent words, or use ch03_word2vec.learn_vectors")
    C = np.zeros(V * V, np.int32)  # flat, and with a 1 of its own type, np.add.at is fast
    for distance in range(1, window_size + 1):
        left, right = ids[:-distance], ids[distance:]
        np.add.at(C, left * V + right, np.int32(1))
        np.add.at(C, right * V + left, np.int32(1))
    return C.reshape(V, V)


def ppmi(C: ArrayLike, verbose: bool = False, eps: float = 1e-8) -> Array:
    """Positive pointwise mutual information: how much more often two words meet than by chance.

        M[i, j] = max(0, log2(C[i, j] total / (row_sum[i] column_sum[j]) + eps))

    C: (V, V) counts -> M: (V, V) float32. Words that never meet get 0.
    """
    C = np.asarray(C)
    check_rank("ppmi", "C", C, "VV")
    if not C.min(initial=0) >= 0:
        raise ValueError(f"ppmi: counts must be 0 or more, got {C.min()}")
    row_sums, column_sums = C.sum(axis=1, dtype=float), C.sum(axis=0, dtype=float)
    total, M = row_sums.sum(), np.zeros(C.shape, np.float32)
    for rows in row_blocks(C):
        # Most pairs never meet, and need no logarithm.
        i, j = np.divmod(np.flatnonzero(C[rows] > 0), C.shape[1])
        by_chance = row_sums[rows][i] * column_sums[j] / total
        M[rows][i, j] = np.maximum(0, np.log2(C[rows][i, j] / by_chance + eps))
    if verbose:
        print(f"PPMI: {np.count_nonzero(M):,} of {M.size:,} pairs are positive")
    return M


def cos_similarity(x: ArrayLike, y: ArrayLike, eps: float = 1e-8) -> float:
    """cos(x, y) = x . y / ((|x| + eps) (|y| + eps)), for x and y of shape (D,)."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    check_rank("cos_similarity", "x", x, "D")
    check_shape("cos_similarity", "y", y, x.shape)
    return float(x @ y / ((np.linalg.norm(x) + eps) * (np.linalg.norm(y) + eps)))


def normalize(x: Array) -> Array:
    """Scale a vector, or each row, to length 1 in place, and return x. Zeros stay zeros."""
    if not isinstance(x, np.ndarray) or x.dtype.kind != "f":
        raise TypeError("normalize works in place, so it needs an array of floats")
    lengths = np.linalg.norm(x, axis=-1, keepdims=True)
    return np.divide(x, lengths, out=x, where=lengths > 0)


def most_similar(
    query: str,
    word_to_id: Mapping[str, int],
    id_to_word: Mapping[int, str],
    word_matrix: Array,
    top: int = 5,
) -> None:
    """Print the `top` words with the highest cosine to `query`. word_matrix: (V, D)"""
    if _all_known([query], word_to_id):
        vectors = WordVectors([id_to_word[i] for i in range(len(id_to_word))], word_matrix)
        _print_ranking(f"[query] {query}", vectors.most_similar(query, top))


def analogy(
    a: str,
    b: str,
    c: str,
    word_to_id: Mapping[str, int],
    id_to_word: Mapping[int, str],
    word_matrix: Array,
    top: int = 5,
    answer: str | None = None,
) -> None:
    """Print the best endings of a : b = c : ?, as the textbook ranks them, without the inputs.

        score = word_matrix q / |q|,  q = b - a + c

    The rows keep their lengths, which favours long vectors; `WordVectors.analogy` uses the cosine.
    With an expected `answer`, also print its score.
    """
    if not _all_known([a, b, c] if answer is None else [a, b, c, answer], word_to_id):
        return
    check_positive("analogy", top=top)
    W, inputs = as_floats(word_matrix), [word_to_id[word] for word in (a, b, c)]
    a_vec, b_vec, c_vec = W[inputs]
    scores = W @ normalize(b_vec - a_vec + c_vec)
    best = (i for i in np.argsort(-scores).tolist() if i not in inputs and not np.isnan(scores[i]))
    ranking = [(id_to_word[i], float(scores[i])) for i in islice(best, top)]
    _print_ranking(f"[analogy] {a}:{b} = {c}:?", ranking)
    if answer is not None:
        print(f"==> {answer}: {scores[word_to_id[answer]]:.4f}")


def _all_known(words: list[str], word_to_id: Mapping[str, int]) -> bool:
    missing = [word for word in words if word not in word_to_id]
    for word in missing:
        print(f"{word} is not found")
    return not missing


def _print_ranking(title: str, ranking: Ranking) -> None:
    print(f"\n{title}", *(f" {word}: {score:.4f}" for word, score in ranking), sep="\n")


def _check_size(owner: str, rows: int, V: int, remedy: str) -> None:
    if int(rows) * int(V) > MAX_ENTRIES:
        raise ValueError(
            f"{owner}: {rows:,} x {V:,} numbers are over the limit of {MAX_ENTRIES:,}; {remedy}"
        )
