"""A GPT or a Llama with its vocabulary: one of ours, or a pretrained one."""

import copy
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ch_transformer.adapters import add_lora, merge_lora
from ch_transformer.gpt import GPT
from ch_transformer.llama import Llama
from ch_transformer.support.byte_codec import ByteCodec
from ch_transformer.support.conversation import Conversation
from ch_transformer.support.model_folders import FILES, MODELS, read_folder
from ch_transformer.support.origins import Origin, digest_of
from ch_transformer.support.pairs import AnswerReport, examples_of, score
from ch_transformer.support.tokenizer_files import read_chat
from common.checkpoint import ModelCard, SavedModel, read_model
from common.core.arrays import Array, Rng
from common.core.copies import copy_layer
from common.core.tree import evaluating
from common.datasets import fetch
from common.fast.scoring import for_scoring
from common.language.codecs import TextCodec, stored_codec
from common.language.data import TextData
from common.language.writer import Writer
from common.output.printing import notice
from common.resume import Checkpoints
from common.runs.progress import format_duration
from common.runs.result import Edit
from common.runs.settings import BaseSettings, setting
from common.runs.sizes import Undrawn
from common.splits import fingerprints
from common.translation.pairs import checked_pairs

LONGEST_WINDOW = 1024  # in scoring; attention's memory grows with its square
ADAPTED = {  # the attributes whose products get an adapter
    "attention": ("query", "value"),
    "all": ("query", "key", "value", "output", "gate", "up", "down", "widen", "narrow"),
}


@dataclass(frozen=True)
class LoRASettings(BaseSettings):
    """Which weights of a pretrained model are trained."""

    rank: int = setting(0, "of the LoRA adapters; 0 trains every weight instead", low=0, high=256)
    adapt: str = setting(
        "attention", "the queries and values, or all of a block's matrices", ADAPTED
    )


def build_model(model: str = "gpt", **design: Any) -> GPT:
    """A `GPT` or a `Llama`."""
    return {"gpt": GPT, "llama": Llama}[model](**design)


class GPTWriter(Writer):
    """A `GPT` or a `Llama` that writes and scores text, and answers if it was taught to.

    chat:    how a question is laid out, for `turns.py`; empty for a model that only continues text
    lora:    the `rank` and `adapt` of its adapters; empty if it has none
    origin:  where the weights other than the adapters were loaded from, if they were
    report, report_before:  `fine_tune`'s scores on the test pairs, and on some of them at its start
    """

    kinds = ("gpt",)
    opens = "a run, gpt2, distilgpt2, smollm2, or a folder saved by transformers"

    def __init__(self, model: Any, codec: TextCodec, design: dict[str, Any]) -> None:
        super().__init__(
            model, codec, {"model": "llama" if type(model) is Llama else "gpt"} | design
        )
        self.chat: dict[str, Any] = {}
        self.lora: dict[str, Any] = {}
        self.origin: Origin | None = None
        self.report: Any = None
        self.report_before: Any = None

    def conversation(self, system: str | None = None) -> Conversation:
        """A new conversation, whose `say` remembers the earlier turns."""
        return Conversation(self, system)

    def answer(self, question: str, **options: Any) -> str:
        """The answer to one question. `options` are those of `Conversation.say`."""
        return self.conversation().say(question, **options)

    def evaluate(self, pairs: Any, workers: int | None = None) -> AnswerReport:
        """The exact matches and the loss on (prompt, answer) pairs."""
        if not (checked := checked_pairs(pairs, "pairs")):
            raise ValueError("there are no pairs to score")
        return score(self.model, examples_of(self, checked, "test"), workers)

    @classmethod
    def load(cls, folder: str | Path, *classes: type, edit: Edit | None = None) -> "GPTWriter":
        """Open a saved run, a folder of Hugging Face's files, or one of `MODELS` by download."""
        path = Path(folder).parent if Path(folder).name in (*FILES, "model.npz") else Path(folder)
        source = str(path.resolve())
        if path.is_file() or (path / "model.npz").exists():
            writer = super().load(path, *classes, edit=edit)
        else:
            if not any((path / name).exists() for name in FILES):
                if (source := str(folder)) not in MODELS:
                    raise ValueError(f"there is no model at {folder}; name {cls.opens}")
                path = fetch(source)["config.json"].parent
            if edit:
                raise ValueError("edit is for a saved run; assign GPT-2's layers after loading it")
            writer = cls(*read_folder(path))
            writer.chat = read_chat(path)
            writer.trained_on = fingerprints([])  # its web pages count as no text of the user's
        if not (writer.lora or edit):
            writer.origin = Origin(source, digest_of(writer.model, writer.codec))
        return writer

    @classmethod
    def from_saved(cls, saved: SavedModel, *classes: type) -> "GPTWriter":
        settings, lists = saved.card.settings, saved.card.vocabularies
        if "lora" in settings:
            writer = cls._base_of(saved, *classes)
            writer.model, writer.design = writer.model_with(settings["model"])
            writer.use_lora(**settings["lora"], rng=0)
        else:
            codec: TextCodec
            if settings.get("bytes"):
                added, ends = lists.get("added", ()), settings.get("ends", ())
                codec = ByteCodec(lists["words"], lists["merges"], added, *ends)
                codec.digits = settings.get("digits", False)
            else:
                codec = stored_codec(settings, lists)
            writer = cls(build_model(**settings["model"], rng=Undrawn()), codec, settings["model"])
        writer.chat = settings.get("chat", {})
        return writer

    @classmethod
    def _base_of(cls, saved: SavedModel, *classes: type) -> "GPTWriter":
        origin = Origin(**saved.card.settings["base"])
        base = cls.load(place := origin.find(saved.path), *classes)
        if base.lora or not base.origin or base.origin.digest != origin.digest:
            raise ValueError(
                f"{saved.path} holds adapters for another base model than the one that is now at "
                f"{place}; put the one that they were trained on there"
            )
        return base

    def to_card(self) -> ModelCard:
        card = super().to_card()
        if self.lora and self.origin:
            settings = {"model": self.design, "lora": self.lora, "base": asdict(self.origin)}
            card = ModelCard(card.kind, settings)
        card.settings["chat"] = self.chat
        return card

    def save(self, folder: str | Path, overwrite: bool = False) -> Path:
        """Write `model.npz`. With LoRA it holds only the adapters, if the base model has a file."""
        if self.lora and not self.origin:
            return self.merged().save(folder, overwrite)
        if self.lora and self.origin:
            self.origin.check_kept(Path(folder))
        return super().save(folder, overwrite)

    def record(self, s: BaseSettings, checkpoints: Checkpoints | None, *data: Any) -> None:
        if checkpoints and self.lora:
            if not self.origin:
                raise ValueError(
                    "checkpoints hold only the adapters, so save the base model and load it first"
                )
            self.origin.check_kept(checkpoints.folder)
            if checkpoints.goes_on:
                stored = read_model(checkpoints.resume_path, header_only=True).card.settings
                if stored.get("base", {}).get("digest") != self.origin.digest:
                    raise ValueError(f"{checkpoints.resume_path} was tuned from another base model")
        super().record(s, checkpoints, *data)

    def build(self, design: dict[str, Any], rng: Rng) -> GPT:
        return build_model(**design, rng=rng)

    def use_lora(self, rank: int, adapt: str, rng: Rng = None) -> None:
        """From now on train only adapters: those that it has, or new ones. Rank 0 trains all."""
        wanted = {"rank": rank, "adapt": adapt}
        if rank == 0:
            self.model, self.lora, self.origin = self.merged().model, {}, None
        elif not self.lora:
            if self.origin and self.origin.digest != digest_of(self.model, self.codec):
                self.origin = None  # it was changed after loading, so no file holds this base
            add_lora(self.model, rank, ADAPTED[adapt], rng)
            self.lora = wanted
        elif wanted != self.lora:
            raise ValueError(
                "this model has adapters of rank {rank} on {adapt}, which cannot change".format(
                    **self.lora
                )
            )

    def merged(self) -> "GPTWriter":
        """The same model without adapters, which needs no base model. Their effect is added in."""
        if not self.lora:
            return self
        writer = copy.copy(self)
        writer.model, writer.lora, writer.origin = copy_layer(self.model), {}, None
        merge_lora(writer.model)
        return writer

    def decoder(self) -> GPT:
        """The model to write with: a faster copy, if that gives the same scores."""

        def few_steps(model: GPT) -> list[Array]:
            first, state = model.step(model.start(np.array([[2, 1]])), np.array([3]))
            return [first, model.step(state, np.array([4]))[0]]

        with evaluating(self.model):
            return for_scoring(self.model, few_steps)

    def model_after(self, prompt_length: int) -> GPT:
        """In its last few positions GPT-2 predicts only the end of the text, so those are left."""
        model = self.decoder()
        if isinstance(self.codec, ByteCodec) and not isinstance(model, Llama):
            model = copy.copy(model)
            model.context_size -= model.context_size // 64
        if prompt_length > model.context_size:
            notice(
                f"The prompt has {prompt_length:,} tokens, and the model reads only the last "
                f"{model.context_size:,}."
            )
        return model

    def window(self) -> tuple[int, int]:
        """Whole contexts, side by side and each from a blank start, as nanoGPT scores them."""
        T = min(self.model.context_size, LONGEST_WINDOW)
        return LONGEST_WINDOW // T, T

    def mention_share(
        self, data: TextData, shape: tuple[int, int], steps: int, epochs: int
    ) -> None:
        """Say so if these epochs of (N, T) batches read only a part of the text, and how long."""
        N, T = shape
        tokens = epochs * steps * N * T
        if tokens >= len(data.train):
            return
        xs = np.resize(data.train, shape)
        with evaluating(self.model):
            start = time.perf_counter()
            self.model.forward(xs, xs)
            a_token = (time.perf_counter() - start) / xs.size
        # A step costs about three forward passes.
        seconds = a_token * (3 * tokens + epochs * len(data.valid) + len(data.test))
        whole = 3 * a_token * len(data.train)
        notice(
            f"This training reads {100 * tokens / len(data.train):.2g}% of the text, "
            f"{tokens:,} of {len(data.train):,} tokens, in about {format_duration(seconds)}. "
            f"One epoch over all of it takes about {format_duration(whole)}, with "
            f"--epoch-steps {data.steps(N, T)}."
        )
