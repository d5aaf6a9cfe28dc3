"""Sentence pairs in three splits: the lesson's, a named public set, or the user's own."""

import argparse
import html
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from common.datasets import fetch
from common.output.notices import notice
from common.scripts.cli import whole_number
from common.splits import split_by_key
from common.tables import read_pairs, read_parallel
from common.text import read_lines
from common.tokenizer import tokenize
from common.translation.codec import attach_clitics
from common.translation.phrasebook import EXAMPLES, synthetic_pairs

Pair: TypeAlias = tuple[str, str]

NAMES = ("addition", "date", "kor-eng", "fra-eng", "multi30k-de-en", "multi30k-en-de")
FEWEST_TO_SPLIT = 50  # sources; below this, held-out sentences would say nothing
MOST_VALID, MOST_TEST = 1000, 5000  # sources; more would only slow the scoring down


@dataclass
class Corpus:
    """Pairs (source, target), and how they are best cut up and scored.

    unit:      "words" or "characters"
    subwords:  the number of byte-pair merges for each language; 0 keeps whole words
    metric:    what picks the best epoch: "bleu", "chrf" or "accuracy" (exact matches)
    tokenised: the targets come as published tokens, and are scored as they are
    """

    name: str
    train: list[Pair]
    valid: list[Pair]
    test: list[Pair]
    unit: str = "words"
    subwords: int = 0
    metric: str = "chrf"
    tokenised: bool = False


def add_corpus_flags(parser: argparse.ArgumentParser) -> None:
    """The flags that `load_corpus` reads."""
    add = parser.add_argument_group("data (default: synthetic English-Korean)").add_argument
    add("--data", choices=NAMES, metavar="NAME", help=f"a public set: {', '.join(NAMES)}")
    add("--pairs", metavar="FILE", help="your own table with one sentence pair a row")
    add("--source-column", metavar="C", help="its source column, by name or number")
    add("--target-column", metavar="C", help="its target column, by name or number")
    add("--source", metavar="FILE", help="your own sentences, one a line")
    add("--target", metavar="FILE", help="their translations, line by line")
    add("--unit", choices=("words", "characters"), help="(default: suits the data)")
    add("--subwords", type=whole_number, metavar="N", help="byte-pair merges; 0 for whole words")


def load_corpus(args: argparse.Namespace) -> Corpus:
    """The corpus that the flags name. Its `name` is "lesson", "own" or one of `NAMES`."""
    if bool(args.source) != bool(args.target):
        raise ValueError("--source and --target go together; for one table, use --pairs")
    if sum(map(bool, (args.data, args.pairs, args.source))) > 1:
        raise ValueError("give only one of --data, --pairs, and --source with --target")
    if (args.source_column or args.target_column) and not args.pairs:
        raise ValueError("--source-column and --target-column choose columns of --pairs FILE")
    if args.pairs:
        columns = args.source_column, args.target_column
        corpus = own_corpus(read_pairs(args.pairs, args.encoding, *columns))
    elif args.source:
        corpus = own_corpus(read_parallel(args.source, args.target, args.encoding))
    else:
        corpus = named_corpus(args.data) if args.data else lesson_corpus()
    chosen = {name: getattr(args, name) for name in ("unit", "subwords")}
    return replace(corpus, **{name: v for name, v in chosen.items() if v is not None})


def lesson_corpus() -> Corpus:
    """The synthetic English-Korean sentences. The set phrases are always trained on."""
    corpus = split_corpus("lesson", synthetic_pairs(), metric="accuracy")
    corpus.train += EXAMPLES * 4  # a set phrase has no look-alikes to learn from
    return corpus


def own_corpus(pairs: Sequence[Pair]) -> Corpus:
    """The user's pairs. More text supports more subwords, and a little needs none."""
    subwords = min(len(pairs) // 4, 8000) if len(pairs) >= 2000 else 0
    return split_corpus("own", pairs, subwords=subwords)


def named_corpus(name: str) -> Corpus:
    """One of `NAMES`, downloaded if need be. The Tatoeba sets translate from English."""
    if name.startswith("multi30k-"):
        files, (source, target) = fetch("multi30k"), name.split("-")[1:]
        train, valid, test = (
            [
                (attach_clitics(html.unescape(s)), html.unescape(t))
                for s, t in read_parallel(files[f"{split}.{source}"], files[f"{split}.{target}"])
            ]
            for split in ("train", "valid", "test")
        )
        return Corpus(name, train, valid, test, subwords=4000, metric="bleu", tokenised=True)
    path = fetch(name)["data"]
    if name in ("addition", "date"):  # lines such as "16+75  _91  "
        halves = (line.partition("_") for line in read_lines(path))
        pairs = [(question.strip(), answer.strip()) for question, _, answer in halves]
        return split_corpus(name, pairs, unit="characters", metric="accuracy")
    merges = 1000 if name == "kor-eng" else 4000
    return split_corpus(name, read_pairs(path, source_column=1, target_column=2), subwords=merges)


def split_corpus(name: str, pairs: Sequence[Pair], **options: Any) -> Corpus:
    """Hold out up to a tenth each for validation and testing. `options` go to `Corpus`.

    Sources that differ only in case, spacing or a full stop count as one, and stay on one side.
    The split has its own seed, so that every model is tested on the same sentences.
    """
    keys = [" ".join(tokenize(source)).removesuffix(" .") for source, _ in pairs]
    sources = len(set(keys))
    if sources < FEWEST_TO_SPLIT:
        notice(
            f"With {sources} different sources, all are used for training and nothing is scored; "
            f"a test set takes {FEWEST_TO_SPLIT} or more."
        )
        return Corpus(name, list(pairs), [], [], **options)
    valid, test = min(0.1, MOST_VALID / sources), min(0.1, MOST_TEST / sources)
    splits = split_by_key(keys, (1 - valid - test, valid, test), rng=0)
    train_pairs, valid_pairs, test_pairs = ([pairs[i] for i in rows] for rows in splits)
    return Corpus(name, train_pairs, valid_pairs, test_pairs, **options)
