"""Train an encoder and a decoder, with one vector between them.

With no arguments it learns a small synthetic English-Korean grammar, and sets its translations
beside word-for-word ones. With --data addition it trains three models and draws their curves:

  plain     Seq2seq: the decoder starts from the encoder's last state
  reversed  the same, but the encoder reads the source backwards
  peeky     PeekySeq2seq: reversed, and the decoder is given that state at every step
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.peeky_seq2seq import PeekySeq2seq
from ch_rnn.seq2seq import Seq2seq
from ch_rnn.word_for_word import WordForWord
from common.core.arrays import Rng, as_rng
from common.core.tree import evaluating
from common.output.printing import format_table
from common.resume import Checkpoints
from common.runs.settings import choose_optimizer, fixed, kept
from common.runs.sizes import WIDEST, check_size
from common.schedules import linear_decay
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.time_layers import CELLS
from common.trainer import Trainer
from common.translation.commands import add_pair_flags, finish_run, read_data, recipe_name
from common.translation.corpora import TEXT_SETTINGS, split_pairs
from common.translation.data import PairData, PairSettings, recipe_for
from common.translation.pairs import Pair
from common.translation.phrasebook import EXAMPLES
from common.translation.report import METRICS
from common.translation.translation import readable
from common.translation.translator import Translator

MODELS = {"plain": Seq2seq, "reversed": Seq2seq, "peeky": PeekySeq2seq}
DEFAULT_MODELS = {"lesson": ["plain"], "addition": list(MODELS)}  # of the script; otherwise peeky


@dataclass(frozen=True)
class RecurrentSettings(PairSettings):
    """The sizes of any recurrent translator. `PairSettings` has the text and the training."""

    cell: Any = fixed("lstm", "the recurrent layer", CELLS)
    wordvec_size: int = fixed(32, "width of a token's vector", high=WIDEST)
    hidden_size: int = fixed(64, "width of a cell's state", high=WIDEST)


@dataclass(frozen=True)
class Settings(RecurrentSettings):
    """Those of this chapter's three models."""

    model: str = fixed("peeky", "see above", MODELS, flags=())  # the script's flag takes several
    teacher_forcing: float = kept(1.0, "share of true inputs to the decoder", high=1)


# fmt: off
SMALL = RecurrentSettings(  # with the sizes above
    dropout=0.1, smoothing=0.0,
    optimizer="adam", lr=0.01, warmup=20, hold=0.3, weight_decay=0.0, batch_size=32,
)
LARGE = RecurrentSettings(
    wordvec_size=128, hidden_size=256, dropout=0.25, smoothing=0.1,
    optimizer="muon", lr=0.007, warmup=50, hold=0.3, weight_decay=0.1, batch_size=128,
)
MEDIUM = replace(LARGE, hidden_size=128, dropout=0.3, batch_size=64)
# An answer that follows from the input by a rule leaves nothing to regularise.
EXACT = replace(SMALL, wordvec_size=16, dropout=0.0, optimizer="muon")
RECURRENT_RECIPES = {
    # For your own pairs: under 2,000, under 15,000, or more.
    "small": replace(SMALL, least_epochs=32, least_steps=300),
    "medium": replace(MEDIUM, least_epochs=3, least_steps=1400),
    "large": replace(LARGE, least_epochs=3, least_steps=1800),
    # For the named sets. TEXT_SETTINGS has each one's unit, subwords and metric.
    "lesson": replace(SMALL, **TEXT_SETTINGS["lesson"], optimizer="muon", lr=0.02, least_epochs=30),
    "addition": replace(
        EXACT, **TEXT_SETTINGS["addition"], hidden_size=128, batch_size=128, least_epochs=8
    ),
    "date": replace(EXACT, **TEXT_SETTINGS["date"], batch_size=64, least_epochs=1),
    "kor-eng": replace(MEDIUM, **TEXT_SETTINGS["kor-eng"], least_epochs=45),
    "fra-eng": replace(
        LARGE, **TEXT_SETTINGS["fra-eng"], dropout=0.1, batch_size=192, least_epochs=3
    ),
    "multi30k-de-en": replace(
        LARGE, **TEXT_SETTINGS["multi30k-de-en"], hidden_size=240, dropout=0.22, weight_decay=0.3,
        hold=0.1, least_epochs=10,
    ),
    "multi30k-en-de": replace(LARGE, **TEXT_SETTINGS["multi30k-en-de"], least_epochs=11),
}
# fmt: on
RECIPES = {name: Settings(**vars(recipe)) for name, recipe in RECURRENT_RECIPES.items()}
# Without attention the lesson takes longer, and is more easily learnt by heart.
RECIPES["lesson"] = replace(RECIPES["lesson"], least_epochs=45, weight_decay=0.2)


class Seq2seqTranslator(Translator):
    """A `Translator` whose `load` knows this chapter's models."""

    models = Seq2seq, PeekySeq2seq


def learn_translator(
    pairs: Any,
    *,
    valid: Any = None,
    test: Any = None,
    recipe: str | None = None,
    init: Any = None,
    rng: Rng = None,
    workers: int | None = None,
    verbose: bool = True,
    checkpoints: Checkpoints | None = None,
    **changes: Any,
) -> Translator:
    """Learn from (source, target) pairs: a list, an array or a table of two columns.

    valid, test:  pairs that pick the best epoch, and to score. None holds them out of `pairs`
    recipe:       one of `RECIPES`; by default the one for this many pairs
    init:         a translator, or its folder, whose copy is trained further
    changes:      fields of `Settings`, such as model="plain". `cell` may be your own class
    """
    # 1. The settings and the data
    rng = as_rng(rng)
    init = Translator.start_from(init, changes, Seq2seq, PeekySeq2seq)
    parts = split_pairs(pairs, valid, test, init, checkpoints)
    s = recipe_for(RECIPES, recipe, parts, init).changed(changes, init)
    data = PairData(parts, s, init, reverse=s.model != "plain")
    s = data.settings  # now with the epochs and the units filled in

    # 2. The model
    if init:
        model, design = init.model_for(s, rng)
    else:
        design = {
            "vocab_size": len(data.source),
            "target_vocab_size": len(data.target),
            "wordvec_size": s.wordvec_size,
            "hidden_size": s.hidden_size,
            "cell": s.cell,
            "dropout": s.dropout,
            "smoothing": s.smoothing,
            "teacher_forcing": s.teacher_forcing,
        }
        check_size(MODELS[s.model], design)
        model = MODELS[s.model](**design, rng=rng)  # Seq2seq or PeekySeq2seq
    translator = data.translator(model, design, Seq2seqTranslator)
    translator.record(s, checkpoints, data.train, data.valid)
    if verbose:
        print(data, model, sep="\n", flush=True)

    # 3. The training
    optimizer = choose_optimizer(s.optimizer, model, s.lr, s.weight_decay)
    trainer = Trainer(model, optimizer, rng, verbose, workers)
    trainer.train(
        data.batches(s.batch_size),
        s.epochs,
        max_grad=s.max_grad,
        schedule=linear_decay(s.warmup, hold=s.hold),
        validate=data.validator(model, workers),
        higher_is_better=True,
        keep_best=data.picks_epoch,
        metric=METRICS[s.metric],
        checkpoints=checkpoints,
    )

    # 4. The test
    translator.history = trainer.history
    data.score(translator, workers, verbose)
    return translator


def explain(translate: Translator, pairs: list[Pair], test: list[Pair]) -> None:
    """Set the model beside word-for-word translation, and follow one sentence through it."""
    look_up = WordForWord(pairs)
    print("\nWord for word can change neither the order nor the number of words:")
    rows = [(text, look_up(text), translate(text).text, korean) for text, korean in EXAMPLES]
    print(format_table(rows, ["English", "word for word", "seq2seq", "Korean"]))
    theirs = sum(look_up(text) == korean for text, korean in test)
    ours = sum(translate(text).text == korean for text, korean in test)
    print(f"Of {len(test)} test sentences, word for word gets {theirs} right and seq2seq {ours}.")

    text = EXAMPLES[0][0]
    with evaluating(translate.model):
        (h,) = translate.model.encoder.forward(translate.source.encode(text)[None])
    first = " ".join(f"{value:.2f}" for value in h[:5])
    print(f'\nAll that the decoder knows of "{text}" is {len(h)} numbers: {first} ...')
    pieces = readable(translate(text).pieces)
    steps = (f"{fed} -> {said}" for fed, said in zip(["<s>", *pieces], [*pieces, "</s>"]))
    print("It is fed its own last word until it writes the end token:", " | ".join(steps))


def main(argv: list[str] | None = None) -> None:
    """Read the flags and the pairs, train each chosen model, and draw the result."""
    parser = script_parser(__doc__, "python ch_rnn/train_seq2seq.py --data addition", trains=True)
    parser.add_argument(
        "--model", dest="models", nargs="+", choices=MODELS, help="the last is saved as model.npz"
    )
    add_pair_flags(parser)
    RECIPES["lesson"].add_flags(parser)  # one for each setting; None unless it is given
    args = parser.parse_args(argv)

    with Run(args, __file__) as run:
        pairs, valid, test = read_data(args, run.columns)
        recipe, keywords = recipe_name(args), run.keywords(Settings)
        default = [None] if args.init else DEFAULT_MODELS.get(recipe or "", [None])
        names, translators = list(dict.fromkeys(args.models or default)), {}
        for name in names:
            print(f"\n{name}:\n" if len(names) > 1 else "", end="")
            checkpoints = run.checkpoints.named("model" if name == names[-1] else str(name))
            stopped = args.resume and checkpoints.model_path.exists()
            keywords["init"] = checkpoints.model_path if stopped else args.init
            keywords["checkpoints"] = checkpoints
            translator = learn_translator(
                pairs, valid=valid, test=test, recipe=recipe, model=name, **keywords
            )
            translators[translator.settings["model"]] = translator
            if recipe == "lesson" and test:
                explain(translator, pairs, test)

        scores = {
            name: {**(t.report.metrics if t.report else {}), "cpu_seconds": t.history.cpu_seconds}
            for name, t in translators.items()
        }
        finish_run(run, translators, pairs, models=scores)


if __name__ == "__main__":
    run_script(main)
