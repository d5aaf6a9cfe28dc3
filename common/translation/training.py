"""What the three `learn_translator` functions share: all but the model and its recipes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from common.batches import epochs_for
from common.checkpoint import layer_classes
from common.core.arrays import Rng
from common.decoding import check_beam
from common.resume import Checkpoints
from common.runs.settings import choose_recipe, merge_settings
from common.schedules import Schedule
from common.splits import copy_key
from common.trainer import Trainer
from common.translation.corpora import TEXT, TEXT_RECIPES, format_1_key, split_corpus
from common.translation.pairs import checked_pairs
from common.translation.report import METRICS
from common.translation.task import UNITS, Task
from common.translation.translator import Translator

OWNER = "learn_translator"
CHOICES = {"unit": UNITS, "source_unit": UNITS, "target_unit": UNITS, "metric": METRICS}
# A model that is trained further keeps every setting but these.
NOISE = ("dropout", "smoothing", "teacher_forcing")
TRAINING = (
    "optimizer",
    "lr",
    "warmup",
    "hold",
    "weight_decay",
    "batch_size",
    "epochs",
    "metric",
    "beam",
)
FURTHER_RATE = 1 / 3  # of the recipe's, so that less of what was learnt is lost


@dataclass(frozen=True)
class Recipes:
    """One chapter's settings.

    named:   a recipe for each named set
    by_size: for the user's pairs, rows of (fewest pairs, recipe, fewest steps, fewest epochs)
    choices: the names that a setting may take
    """

    named: Mapping[str, Mapping[str, Any]]
    by_size: Sequence[tuple[int, Mapping[str, Any], int, int]]
    choices: Mapping[str, Collection[str]] = field(default_factory=dict)

    def with_settings(self, defaults: Mapping[str, Any], **choices: Collection[str]) -> "Recipes":
        """The same recipes, each with the `defaults` of one kind of model."""
        named = {name: {**defaults, **recipe} for name, recipe in self.named.items()}
        by_size = [(n, {**defaults, **r}, steps, epochs) for n, r, steps, epochs in self.by_size]
        return Recipes(named, by_size, choices)


class Training:
    """One call of `learn_translator`: its settings, its data and the model to start from.

    data:        (pairs, valid, test). Each is a list of (source, target), an array or a table of
                 two columns. `valid` and `test` are held out of `pairs` if None, and unused if []
    init:        a translator, or the folder of one, whose copy is trained further
    recipe:      a named set's settings; by default, those that suit the number of pairs
    settings:    changes to the recipe
    checkpoints: where to save regularly, for resuming
    """

    def __init__(
        self,
        kind: type[Translator],
        recipes: Recipes,
        data: tuple[Any, Any, Any],
        init: Any,
        recipe: str | None,
        settings: Mapping[str, Any],
        checkpoints: Checkpoints | None,
    ) -> None:
        self.kind, self.checkpoints = kind, checkpoints
        own: Any = filter(callable, settings.values())  # the classes that a saved `init` may need
        self.init = None if init is None else Translator.start_from(init, *kind.models, *own)
        if self.init and not isinstance(self.init.model, kind.models):
            held = type(self.init.model).__name__
            raise TypeError(f"{OWNER}: init holds a {held}, which another chapter trains")
        pairs = checked_pairs(data[0], "pairs")
        valid, test = (
            None if given is None else checked_pairs(given, name)
            for name, given in zip(("valid", "test"), data[1:])
        )
        format_1 = checkpoints and checkpoints.resume and self.init and not self.init.target.spell
        corpus = split_corpus(pairs, valid, test, format_1_key if format_1 else copy_key)
        self.pairs = pairs
        self.settings = self._settings(recipes, recipe, settings, max(len(corpus.train), 1))
        self.corpus = replace(corpus, **{name: self.settings[name] for name in TEXT})

    def encode_pairs(self, reverse: bool = False) -> Task:
        """Learn the codecs, or take `init`'s, and turn the pairs into ids."""
        self.task = Task(self.corpus, reverse, self.init)
        return self.task

    def chosen(self, *names: str) -> dict[str, Any]:
        """Those of these settings that are set."""
        return {name: self.settings[name] for name in names if self.settings[name] is not None}

    def build(self, model_class: type, arguments: dict[str, Any], rng: Rng) -> Translator:
        """A translator with a new `model_class(**arguments)`, or with a copy of `init`'s model."""
        if self.init:
            noise = {name: arguments[name] for name in NOISE if name in arguments}
            model_class, arguments = type(self.init.model), self.init.arguments | noise
        model = model_class(**arguments, rng=rng)
        if self.init and layer_classes(model) != layer_classes(self.init.model):
            model = self.init.model  # a layer was replaced by hand
        elif self.init:
            for W, learnt in zip(model.params, self.init.model.params, strict=True):
                W[...] = learnt
        translator = self.task.translator(model, self.kind)
        translator.arguments, translator.settings = arguments, self.settings
        return translator

    def run(self, translator: Translator, trainer: Trainer, schedule: Schedule) -> Translator:
        """Train, keep the epoch that validates best, and score it on the test pairs."""
        task, model, workers = self.task, translator.model, trainer.shortcuts.workers
        if trainer.verbose:
            first = " -> ".join(self.pairs[0])  # it shows a header that was taken for a pair
            print(f"First pair: {first}\n{task}\n{model}", flush=True)
        if self.checkpoints:
            self.checkpoints.describe(translator.to_card(), self.settings, task.train, task.valid)
        trainer.train(
            task.batches(self.settings["batch_size"]),
            self.settings["epochs"],
            max_grad=1.0,
            schedule=schedule,
            validate=task.validator(model, workers),
            higher_is_better=True,
            checkpoints=self.checkpoints,
            metric=METRICS[self.settings["metric"]],
        )
        translator.history = trainer.history
        beam = self.settings["beam"]
        translator.report = report = task.report(model, beam, workers)
        if report:
            translator.history.test = {name: getattr(report, name) for name in METRICS}
        if report and trainer.verbose:
            print(f"\nTest sentences:\n{report.samples()}")
            print(f"\nTest scores on {len(report.sources):,} sources, beam size {beam}:\n{report}")
        elif trainer.verbose:
            print(f"\nTraining sentences:\n{translator.evaluate(task.train[:100], beam).samples()}")
        return translator

    def _settings(
        self, recipes: Recipes, name: str | None, given: Mapping[str, Any], pairs: int
    ) -> dict[str, Any]:
        """The named recipe or the one for this many pairs, then `init`'s settings, then `given`."""
        _, recipe, steps, epochs = [row for row in recipes.by_size if row[0] <= pairs][-1]
        if name is not None:
            recipe = {**choose_recipe(OWNER, recipes.named, name), **TEXT_RECIPES[name]}
        else:
            recipe = {**recipe, "epochs": None}
        recipe = {**TEXT, "beam": 5, **recipe}
        if self.init:
            recipe["lr"] *= FURTHER_RATE
            sizes = {k: v for k, v in self.init.arguments.items() if not isinstance(v, bool)}
            for key, value in (sizes | self.init.settings).items():
                if key in recipe and key not in TRAINING:
                    recipe[key] = value
                    if key not in NOISE and given.get(key) not in (None, value):
                        raise ValueError(f"{OWNER}: init has {key} {value}, which cannot change")
        settings = merge_settings(OWNER, recipe, given, {**CHOICES, **recipes.choices})
        check_beam(settings["beam"])
        if settings["epochs"] is None:
            settings["epochs"] = max(epochs, epochs_for(steps, pairs, settings["batch_size"]))
        return settings
