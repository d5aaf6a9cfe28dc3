"""Which unit suits a text: words, subwords or characters."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from common.tokenizer.words import Tokenizer, normalize

UNITS = ("words", "subwords", "characters", "spaces")
SAMPLE_TEXTS, SAMPLE_CHARACTERS = 2000, 100_000
ENOUGH = 0.25  # of a mixed text; words fail badly on such a part, and smaller units never do

HANGUL = "\uac00-\ud7a3\u3131-\u318e"
# Thai, Lao and Tibetan; Burmese; Khmer; Japanese kana; Chinese characters
UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\uff66-\uff9f"
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)


def choose_unit(
    texts: Iterable[str],
    usable: Collection[str] = ("words", "characters"),
    given: str | Tokenizer | None = None,
) -> tuple[Any, str]:
    """The best of the `usable` units for these texts, and a line that says why.

    given: the user's own choice, a name or a tokenizer function, which is returned as it is
    """
    if given is not None:
        return given, f"Unit: {getattr(given, '__name__', given)}, as asked"
    sample = _sample(texts)
    if _unspaced(sample):
        best, why = ["subwords", "characters"], "this script has no spaces between words"
    elif _share(HANGUL, sample) >= ENOUGH:
        best, why = ["subwords", "characters"], "Korean joins particles and endings to its words"
    elif len(sample.split()) < 1.1 * len(re.findall(r"(?m)^.*\S", sample)):
        best, why = ["characters", "subwords"], "the texts have no spaces to cut at"
    else:
        best, why = ["words"], "spaces separate the words"
    for unit in best:
        if unit in usable:
            return unit, f"Unit: {unit}, since {why}"
    unit = next(iter(usable))
    return unit, f"Unit: {unit}"


def lacks_spaces(texts: Iterable[str]) -> bool:
    """Whether the words run together, as in Chinese, Japanese and Thai."""
    return _unspaced(_sample(texts))


def _unspaced(text: str) -> bool:
    # A segmenter may already have put a space after every word.
    spaces = len(re.findall(f"[{UNSPACED}] (?=[{UNSPACED}])", text))
    return _share(UNSPACED, text) >= ENOUGH and spaces < len(re.findall(f"[{UNSPACED}]", text)) / 8


def _share(script: str, text: str) -> float:
    """How much of a text is in a script. A syllable says about as much as two Latin letters."""
    others, count = re.subn(f"[{script}]", "", text)
    return 2 * count / max(1, 2 * count + sum(map(str.isalpha, others)))


def _sample(texts: Iterable[str]) -> str:
    """Stretches from all over the texts, as one."""
    texts = [texts] if isinstance(texts, str) else list(texts)
    text = "\n".join(map(normalize, texts[:: 1 + len(texts) // SAMPLE_TEXTS]))
    step = 1000 * (1 + len(text) // SAMPLE_CHARACTERS)
    return "".join(text[start : start + 1000] for start in range(0, len(text), step))
