"""A GPT with its vocabulary, ours or OpenAI's."""

import copy
import time
from pathlib import Path

import numpy as np

from ch_transformer.gpt import GPT
from ch_transformer.support.byte_codec import ByteCodec
from ch_transformer.support.gpt2_files import FILES, MODELS, read_gpt2
from common.checkpoint import SavedModel
from common.core.tree import evaluating
from common.datasets import fetch
from common.language.codecs import TextCodec, stored_codec
from common.language.data import TextData
from common.language.writer import Writer
from common.output.printing import notice
from common.runs.progress import format_duration
from common.runs.result import Edit
from common.runs.sizes import Undrawn
from common.splits import fingerprints


class GPTWriter(Writer):
    """A `GPT` that writes and scores text."""

    kinds = ("gpt",)
    opens = "a run, gpt2, distilgpt2, or a folder with Hugging Face's four files"

    @classmethod
    def load(cls, folder: str | Path, *classes: type, edit: Edit | None = None) -> "GPTWriter":
        """Open a saved run, a folder of GPT-2's files, or "gpt2" or "distilgpt2" by download."""
        path = Path(folder).parent if Path(folder).name in FILES else Path(folder)
        if path.is_file() or (path / "model.npz").exists():
            return super().load(path, *classes, edit=edit)
        if not any((path / name).exists() for name in FILES):
            if str(folder) not in MODELS:
                raise ValueError(f"there is no model at {folder}; name {cls.opens}")
            path = fetch(str(folder))["config.json"].parent
        if edit:
            raise ValueError("edit is for a saved run; assign GPT-2's layers after loading it")
        writer = cls(*read_gpt2(path))
        writer.trained_on = fingerprints([])  # its web pages count as no text of the user's
        return writer

    @classmethod
    def from_saved(cls, saved: SavedModel, *classes: type) -> "GPTWriter":
        settings, lists = saved.card.settings, saved.card.vocabularies
        codec: TextCodec
        if settings.get("bytes"):
            added, ends = lists.get("added", ()), settings.get("ends", ())
            codec = ByteCodec(lists["words"], lists["merges"], added, *ends)
        else:
            codec = stored_codec(settings, lists)
        return cls(GPT(**settings["model"], rng=Undrawn()), codec, settings["model"])

    def model_after(self, prompt_length: int) -> GPT:
        """In its last few positions GPT-2 predicts only the end of the text, so those are left."""
        model = self.model
        if isinstance(self.codec, ByteCodec):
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
        T = self.model.context_size
        return max(1, 1024 // T), T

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
