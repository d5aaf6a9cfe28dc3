"""How a question and its answer are laid out as one text, since a model only continues text.

    `Turns`, for a chat model             `Cue`, for any model

    <|im_start|>user                      Why is the sky blue?
    Why is the sky blue?<|im_end|>        Answer: Because ...<|endoftext|>
    <|im_start|>assistant
    Because ...<|im_end|>

What a user types is always encoded as plain text, so it can never end a turn or start one.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ch_transformer.support.byte_codec import ByteCodec
from common.language.codecs import TextCodec

START, END = "<|im_start|>", "<|im_end|>"
# A chat template is a small program. None is ever run: `Turns` does what this one would.
_BEFORE = "{% for message in messages %}"
_SYSTEM = (
    "{% if loop.first and messages[0]['role'] != 'system' %}"
    "{{ '<|im_start|>system\nSYSTEM<|im_end|>\n' }}{% endif %}"
)
_AFTER = (
    "{{'<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>' + '\n'}}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)
_ANY_SYSTEM = re.escape(_SYSTEM).replace("SYSTEM", r"([^'\\]*)")
_TEMPLATE = re.compile(f"{re.escape(_BEFORE)}(?:{_ANY_SYSTEM})?{re.escape(_AFTER)}")


class Turns:
    """ChatML. `system` is the text of the first turn, which says who the assistant is, or None."""

    remembers = True  # whether a prompt holds the earlier turns

    def __init__(self, codec: ByteCodec, system: str | None) -> None:
        self.codec, self.system = codec, system
        self.end_id = codec.vocabulary[END]

    def prompt_ids(self, question: str, earlier: Sequence[tuple[str, str]] = ()) -> list[int]:
        """All that the model reads before it answers."""
        ids = [] if self.system is None else self._turn("system", self.system)
        for asked, answered in earlier:
            ids += self._turn("user", asked) + self._turn("assistant", answered)
        return ids + self._turn("user", question) + self._opening("assistant\n")

    def answer_ids(self, answer: str) -> list[int]:
        """What it should then write, with the end."""
        return [*plain_ids(self.codec, answer), self.end_id]

    def _opening(self, text: str) -> list[int]:
        return [self.codec.vocabulary[START], *plain_ids(self.codec, text)]

    def _turn(self, role: str, text: str) -> list[int]:
        return [*self._opening(f"{role}\n{text}"), self.end_id, *plain_ids(self.codec, "\n")]


class Cue:
    """The question on a line, then the `cue`, such as "Answer:", and the answer."""

    remembers = False

    def __init__(self, codec: TextCodec, cue: str) -> None:
        self.codec, self.cue = codec, cue.strip()
        self.by_line = codec.end_id is None  # without a token for the end, a line break serves
        self.end_id = codec.start_id if codec.end_id is None else codec.end_id

    def prompt_ids(self, question: str, earlier: Sequence[tuple[str, str]] = ()) -> list[int]:
        """All that the model reads before it answers."""
        return [self.end_id] * self.by_line + plain_ids(self.codec, f"{question}\n{self.cue}")

    def answer_ids(self, answer: str) -> list[int]:
        """What it should then write, with the end."""
        if self.by_line and "\n" in answer:
            raise ValueError(
                f"the answer {answer[:40]!r} has a line break, which ends this model's answers"
            )
        before = len(plain_ids(self.codec, self.cue))  # the space may belong to the first token
        return [*plain_ids(self.codec, f"{self.cue} {answer}".lstrip())[before:], self.end_id]


def layout_for(codec: TextCodec, chat: Mapping[str, Any], system: str | None = None) -> Turns | Cue:
    """The layout that `chat` names. `system` replaces the template's own first turn."""
    if "answer_cue" in chat:
        if system is not None:
            raise ValueError("this model was tuned without a chat template, so it takes no system")
        return Cue(codec, str(chat["answer_cue"]))
    if "chat_template" not in chat:
        raise ValueError(
            "this model has no chat template, so it only continues text; use generate_text.py, "
            "or teach it to answer with fine_tune.py"
        )
    template = str(chat["chat_template"]).strip().replace("\\n", "\n")
    known = _TEMPLATE.fullmatch(template)
    if not (known and isinstance(codec, ByteCodec) and {START, END} <= set(codec.added)):
        raise ValueError(
            f"this model's chat_template is not SmolLM2's, with the tokens {START} and {END}, "
            f"and no other can be run: {template[:60]!r}"
        )
    return Turns(codec, known[1] if system is None else system)


def plain_ids(codec: TextCodec, text: str) -> list[int]:
    """The ids of a text in which a typed marker, such as <|im_end|>, is only its letters."""
    if isinstance(codec, ByteCodec):
        return codec.encode(text, markers=False).tolist()
    return codec.encode(text).tolist()
