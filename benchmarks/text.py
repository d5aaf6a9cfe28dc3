"""Reading, tokenising, vocabularies, subwords and translation scores, on synthetic text."""

import csv
import unicodedata
from functools import cache

import numpy as np

from benchmarks.harness import Job, Row, near
from common.conllu import read_conllu
from common.tables import read_labelled, read_pairs
from common.tokenizer import tokenize
from common.translation.scores import bleu, chrf
from common.translation.subwords import Subwords
from common.vocabulary import Vocabulary

SYLLABLES = [first + second for first in "bdghklmnprst" for second in "aeiou"] + [*"가나다은는을"]
DISTINCT_WORDS = 30_000
MERGES = 4000


@cache
def sentences(count: int, seed: int) -> list[list[str]]:
    """Lists of 5 to 20 made-up words, whose frequencies follow Zipf's law."""
    rng = np.random.default_rng(seed)
    sizes = np.sort(rng.integers(1, 6, DISTINCT_WORDS))  # frequent words are short
    spellings = rng.choice(SYLLABLES, (DISTINCT_WORDS, 5)).tolist()
    words = np.array(["".join(word[:size]) for word, size in zip(spellings, sizes)])
    weights = 1 / np.arange(1, DISTINCT_WORDS + 1)
    drawn = rng.choice(words, (count, 20), p=weights / weights.sum()).tolist()
    return [row[:length] for row, length in zip(drawn, rng.integers(5, 21, count))]


@cache
def texts(count: int, seed: int) -> list[str]:
    """`sentences` as people write them: a capital, a full stop, and a comma in the longer ones."""
    return [
        (" ".join(words[:12]) + ", " * (len(words) > 12) + " ".join(words[12:]) + ".").capitalize()
        for words in sentences(count, seed)
    ]


def token_rows(count: int, seed: int) -> list[Row]:
    """From text to ids."""

    def our_tokens():
        lines = texts(count, seed)
        return Job(  # gensim drops the punctuation
            lambda: [tokenize(line) for line in lines],
            lambda result: [" ".join(filter(str.isalpha, tokens)) for tokens in result],
        )

    def peer_tokens():
        from gensim import utils

        lines = texts(count, seed)
        return Job(
            lambda: [list(utils.tokenize(line, lower=True)) for line in lines],
            lambda result: [" ".join(tokens) for tokens in result],
        )

    def our_ids():
        corpus = sentences(count, seed)

        def run():
            vocab = Vocabulary.build(corpus)
            return vocab, [vocab.encode(tokens) for tokens in corpus]

        return Job(run, lambda result: [len(result[0]), result[0].decode(result[1][-1])])

    def peer_ids():
        from gensim.corpora import Dictionary

        corpus = sentences(count, seed)

        def run():
            vocab = Dictionary(corpus)
            return vocab, [vocab.doc2idx(tokens) for tokens in corpus]

        return Job(run, lambda result: [len(result[0]), [result[0][i] for i in result[1][-1]]])

    return [
        Row(f"Tokenise {count:,} sentences", our_tokens, peer_tokens, "gensim"),
        Row(f"Vocabulary and ids, {count:,} sentences", our_ids, peer_ids, "gensim"),
    ]


def subword_rows(count: int, seed: int) -> list[Row]:
    """None of the peers has byte-pair subwords."""

    def learn():
        corpus = sentences(count, seed)
        return lambda: Subwords.learn(corpus, MERGES).merges

    def split():
        corpus = sentences(count, seed)
        merges = Subwords.learn(corpus, MERGES).merges
        return lambda: list(map(Subwords(merges).split, corpus))  # with an empty cache each time

    return [
        Row(f"Learn {MERGES:,} subword merges, {count:,} sentences", learn, rounds=2),
        Row(f"Split {count:,} sentences into subwords", split, rounds=2),
    ]


def file_rows(count: int, seed: int) -> list[Row]:
    """The `csv` module is told the delimiter and the columns; our reader has to find them."""

    def save(delimiter, header, second):
        with open("table.txt", "w", encoding="utf-8", newline="") as file:
            table = [header, *zip(range(count), texts(count, seed), second)]
            csv.writer(file, delimiter=delimiter).writerows(table)

    def read_with_csv(delimiter):
        with open("table.txt", encoding="utf-8-sig", newline="") as file:
            lines = (unicodedata.normalize("NFC", line) for line in file)
            return [(a.strip(), b.strip()) for _, a, b in csv.reader(lines, delimiter=delimiter)][
                1:
            ]

    def labelled(read):
        save(",", ("id", "text", "label"), ["good", "bad"] * count)
        return read

    def pairs(read):
        save("\t", ("id", "source", "target"), texts(count, seed)[::-1])
        return read

    def conllu():
        with open("tagged.conllu", "w", encoding="utf-8") as file:
            for words in sentences(count // 4, seed):
                for i, word in enumerate(words, 1):
                    file.write(f"{i}\t{word}\t{word}\tNOUN\t_\t_\t0\troot\t_\t_\n")
                file.write("\n")
        return lambda: len(read_conllu("tagged.conllu"))

    return [
        Row(
            f"Read {count:,} labelled texts, quoted CSV",
            lambda: labelled(lambda: read_labelled("table.txt")),
            lambda: labelled(lambda: list(zip(*read_with_csv(",")))),
            "csv module",
        ),
        Row(
            f"Read {count:,} sentence pairs, tab-separated",
            lambda: pairs(lambda: read_pairs("table.txt")),
            lambda: pairs(lambda: read_with_csv("\t")),
            "csv module",
        ),
        Row(f"Read {count // 4:,} sentences of CoNLL-U", conllu),
    ]


def score_row(name: str, count: int, seed: int) -> Row:
    """BLEU or chrF of hypotheses that lack every fifth word."""

    def sides():
        references = texts(count, seed)
        kept = ([word for i, word in enumerate(text.split()) if i % 5 < 4] for text in references)
        return [" ".join(words) for words in kept], references

    def ours():
        hypotheses, references = sides()
        return lambda: {"BLEU": bleu, "chrF": chrf}[name](hypotheses, references).score

    def peer():
        import sacrebleu

        hypotheses, references = sides()
        metric = {"BLEU": sacrebleu.corpus_bleu, "chrF": sacrebleu.corpus_chrf}[name]
        return lambda: metric(hypotheses, [references]).score

    size = f"{count:,} sentences" if count > 1 else "one sentence"
    return Row(f"{name}, {size}", ours, peer, "sacreBLEU", tolerance=1e-9)


def rows(seed: int) -> list[Row]:
    """All the rows of this topic."""
    return [
        *token_rows(near(20_000, seed), seed),
        *subword_rows(near(20_000, seed), seed),
        *file_rows(near(50_000, seed), seed),
        *(score_row(name, n, seed) for name in ("BLEU", "chrF") for n in (1, near(1000, seed))),
    ]
