"""A matplotlib figure that draws tokens as they were typed, in any script.

Only `common.output.plotting.new_figure` imports this file, so matplotlib loads when it is needed.
Nothing here touches matplotlib's global settings, which belong to the user's own plots.
"""

import io
import re
import sys
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from common.output.printing import notice, printable

_POWER = re.compile(r"\$\\mathdefault\{[-\d.]*(\\times\d+)?(\^\{-?[\d.]+\})?\}\$")  # on a log axis
_HANGUL = re.compile("[가-힣]")
BASE_FONT = "DejaVu Sans"  # comes with matplotlib
# Files of the usual Hangul fonts on Linux, Windows and macOS. They are tried first.
PREFERRED = ("nanumgothic", "notosanscjk-regular", "malgun", "applesdgothicneo", "applegothic")


class TokenFigure(Figure):
    """Settles the font of each text just before drawing, whoever added that text."""

    shown_in_cell: int | None = None  # the notebook cell in which `show_figures` showed it

    def draw(self, renderer: Any) -> None:
        """Draw the figure, with "$x$" as three characters and Hangul in a font that has it."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            for ax in self.axes:
                _settle_ticks(ax.xaxis)
                _settle_ticks(ax.yaxis)
            for text in self.findobj(Text):
                _settle(text)
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()

    def show_in_notebook(self) -> None:
        """Show the figure below the running cell, and not again if the cell ends in it."""
        self._ipython_display_()
        self.shown_in_cell = sys.modules["IPython"].get_ipython().execution_count

    def _ipython_display_(self) -> None:
        """What Jupyter calls for the value of a cell."""
        ipython = sys.modules["IPython"]
        if self.shown_in_cell != ipython.get_ipython().execution_count:
            ipython.display.display_png(self._repr_png_(), raw=True)


def _settle_ticks(axis: Any) -> None:
    """An axis writes its labels anew at each drawing, so it must be told of any change."""
    labels = [label.get_text() for label in axis.get_ticklabels()]
    if (legible := list(map(_legible, labels))) != labels:
        axis.set_ticks(axis.get_ticklocs(), legible)


def _settle(text: Text) -> None:
    string = _legible(text.get_text())
    text.set_text(string)
    if "$" in string and not _POWER.fullmatch(string):
        text.set_parse_math(False)
    if not string.isascii():
        fonts = {_font_for(char) for char in string if char.isprintable()}
        text.set_fontfamily([BASE_FONT, *sorted(fonts - {BASE_FONT})])


def _legible(text: str) -> str:
    """Without a font, 난 becomes nan: Unicode's name for it is HANGUL SYLLABLE NAN."""

    def spelt(syllable: re.Match[str]) -> str:
        has_font = _font_for(syllable[0]) != BASE_FONT
        return syllable[0] if has_font else unicodedata.name(syllable[0]).split()[-1].lower()

    return _HANGUL.sub(spelt, printable(text))


@cache
def _font_for(char: str) -> str:
    """The name of an installed font that has this character."""
    for path in _font_files():
        if ord(char) in _characters(path):
            return _register(path)
    _ask_for_a_font()
    return BASE_FONT


def _font_files() -> Iterator[str]:
    """The default font, then matplotlib's own list, and only then the system's."""
    yield font_manager.findfont(BASE_FONT)
    yield from _preferred_first(font.fname for font in font_manager.fontManager.ttflist)
    yield from _system_fonts()


@cache
def _system_fonts() -> list[str]:
    # This finds fonts installed after matplotlib made its list, but takes ten seconds on macOS.
    return _preferred_first(font_manager.findSystemFonts())


def _preferred_first(paths: Iterable[str]) -> list[str]:
    return sorted(set(paths), key=lambda path: (Path(path).stem.lower() not in PREFERRED, path))


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):
        return frozenset()
    usable = font.scalable and "lastresort" not in font.family_name.lower().replace(" ", "")
    return frozenset(font.get_charmap() if usable else ())


@cache
def _register(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return FT2Font(path).family_name


@cache  # so that it is said once
def _ask_for_a_font() -> None:
    notice(
        "No installed font has every character of this figure, so Hangul is spelt in Latin "
        "letters, and others show as boxes. Install Noto Sans CJK or, for Hangul, NanumGothic "
        "(apt install fonts-nanum)."
    )
