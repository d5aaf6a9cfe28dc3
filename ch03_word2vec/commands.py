"""The command line of the two training scripts, and their run on a real corpus."""

import argparse
from collections.abc import Iterator
from dataclasses import fields

import numpy as np

from ch03_word2vec.corpus import CORPORA, Corpus, public_sentences, read_sentences
from ch03_word2vec.training import Settings, check_learnable, train
from ch03_word2vec.word_map import plot_word_map
from common.checkpoint import ModelCard
from common.output.notices import notice
from common.output.printing import format_table
from common.scripts.cli import apply_recipe, positive_int, script_parser
from common.scripts.runs import Run
from common.tokenizer import get_tokenizer
from common.vectors import WordVectors

LESSON = {"dimensions": 5, "window": 1, "epochs": 1000, "lr": 0.001}
CORPUS_ONLY = ("min_count", "negatives", "sample", "tokenizer", "keep_case")
SHORT_TEXT = 200_000  # words


def parse_arguments(doc: str | None, script: str, argv: list[str] | None) -> argparse.Namespace:
    """Read the flags. Without --text or --data, what is unset takes the lesson's value."""
    parser = script_parser(doc, f"python ch03_word2vec/{script}.py --text book.txt", trains=True)
    source = parser.add_mutually_exclusive_group().add_argument
    source(
        "--text", nargs="+", metavar="FILE", help="files or folders; a sentence or paragraph a line"
    )
    source("--data", choices=CORPORA, help="a public corpus, downloaded once")
    add = parser.add_argument
    add("--dimensions", type=positive_int, help="numbers in a vector (default: 100; lesson 5)")
    add("--window", type=positive_int, help="neighbours on each side (default: 5; lesson 1)")
    add("--lr", type=float, help="learning rate (default: CBOW 0.2, skip-gram 0.08; lesson 0.001)")
    add = parser.add_argument_group("options for a real corpus").add_argument
    add("--min-count", type=positive_int, help="rarer words are left out (default: 5)")
    add("--negatives", type=positive_int, help="random words for each true one (default: 5)")
    add("--sample", type=float, help="thin out words above this share; 0: none (default: 0.001)")
    add(
        "--tokenizer", choices=("words", "spaces", "characters"), help="for --text (default: words)"
    )
    add("--keep-case", action="store_true", default=None, help="do not lower-case --text")

    args = parser.parse_args(argv)
    if args.data and (args.tokenizer or args.keep_case):
        parser.error("--tokenizer and --keep-case are for --text; --data is tokenised already")
    if not (args.text or args.data):
        for name in CORPUS_ONLY:
            if getattr(args, name) is not None:
                parser.error(f"--{name.replace('_', '-')} needs --text or --data")
        apply_recipe(args, LESSON)
    return args


def train_on_corpus(args: argparse.Namespace, script: str, model: str) -> None:
    """Train "cbow" or "skip-gram" with negative sampling, show some neighbours, save it all."""
    given = {field.name: getattr(args, field.name, None) for field in fields(Settings)}
    settings = Settings(model, **{name: x for name, x in given.items() if x is not None})
    corpus = Corpus(_sentences(args), settings.min_count)
    check_learnable(corpus, settings)
    settings.epochs, settings.lr = settings.epochs_for(corpus), settings.learning_rate()
    apply_recipe(args, vars(settings))
    run = Run(args, script)

    words = corpus.vocab.words
    print(
        f"{corpus.size:,} words. The {len(words):,} distinct ones with a count of "
        f"{settings.min_count} or more make up {len(corpus.ids) / corpus.size:.0%} of the text."
    )
    card = ModelCard(f"word2vec-{model}", vars(settings), {"words": words})
    trainer = train(corpus, settings, args.seed, True, run.checkpoints(card))
    vectors = WordVectors(words, trainer.model.word_vecs)
    vectors.save(run.path("vectors.bin"))

    groups = [[word, *dict(vectors.most_similar(word))] for word in _examples(words)]
    print("\n" + format_table([(g[0], ", ".join(g[1:])) for g in groups], ["word", "nearest"]))
    if corpus.size < SHORT_TEXT:
        fewer = ", and --min-count 2 keeps more words" if settings.min_count > 2 else ""
        notice(
            f"\nThis text is short, so only its frequent words get good vectors. More text helps "
            f"most (a million words or so; --text takes several files){fewer}."
        )
    run.save_figure(trainer.figure(), "loss")
    title = "Some words and their nearest neighbours"
    run.save_figure(plot_word_map(vectors, [group[:4] for group in groups], title), "word_map")
    speed = corpus.size * trainer.history.epochs / trainer.history.seconds
    run.finish(trainer.history, words=corpus.size, vocabulary=len(words), words_per_second=speed)


def _sentences(args: argparse.Namespace) -> Iterator[list[str]]:
    if args.data:
        return public_sentences(args.data)
    split = get_tokenizer(args.tokenizer or "words", lower=not args.keep_case)
    if args.tokenizer == "characters":  # a space can have no entry in a vector file
        return read_sentences(args.text, lambda line: split("".join(line.split())), args.encoding)
    return read_sentences(args.text, split, args.encoding)


def _examples(words: list[str], count: int = 8) -> list[str]:
    """Frequent words, though not the most frequent, which are words such as "the" and "of"."""
    plain = [word for word in words if word.isalpha()] or words
    first, last = min(100, len(plain) // 10), min(800, len(plain) // 2)
    return list(dict.fromkeys(plain[i] for i in np.linspace(first, last, count, dtype=int)))
