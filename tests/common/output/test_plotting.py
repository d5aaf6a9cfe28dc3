"""Figures and text tables."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import common
from common.output import figure as token_figure
from common.output import plotting
from common.output.plotting import new_figure, plot_curves, plot_heatmap, save_figure
from common.output.printing import format_table


def test_a_table_lines_up_with_hangul_and_numbers():
    rows = [["난 널", np.float32(1.5), np.int64(3)], ["abc", 12.0, None]]
    assert format_table(rows, ["word", "score", "n"]).splitlines() == [
        "word    score  n",
        "-----  ------  -",
        "난 널   1.500  3",
        "abc    12.000",
    ]
    assert format_table([]) == ""


def test_tokens_are_drawn_as_typed_and_global_settings_stay():
    before = dict(matplotlib.rcParams)
    figure, (left, right) = new_figure(1, 2)
    curves = {r"$\no$": ([1, 2], [1, 0.01]), "_x": ([1, 2], [2, 1])}
    assert plot_curves(curves, r"$\no$", "x", "y", log_y=True, ax=left) is figure
    plot_heatmap([[0, 1]], [r"$\no$"], ["a", r"$\no$"], "t", "x", "y", right, annotate=True)
    right.text(0, 0, r"$\no$")
    save_figure(figure, "tokens.png")  # as mathematics, any of these would raise an error
    assert [text.get_text() for text in left.get_legend().get_texts()] == list(curves)
    assert all(label.get_parse_math() for label in left.get_yticklabels())
    assert dict(matplotlib.rcParams) == before


def test_hangul_gets_a_font_that_has_it():
    if token_figure._font_for("난") == token_figure.BASE_FONT:
        pytest.skip("no Hangul font is installed")

    def drawn(word):
        figure, _ = new_figure(size=(1, 1))
        figure.suptitle(word)
        return figure._repr_png_()

    assert drawn("난") != drawn("널")  # two boxes would look alike


@pytest.mark.filterwarnings("error")
def test_without_a_font_hangul_is_spelt_out_and_one_notice_says_what_to_install(
    capsys, monkeypatch
):
    monkeypatch.setattr(token_figure, "_font_files", list)
    monkeypatch.setattr(token_figure, "_font_for", token_figure._font_for.__wrapped__)
    token_figure._ask_for_a_font.cache_clear()
    figure = plot_heatmap([[1]], ["사랑해"], ["love"], "난 널", "x", "y")
    save_figure(figure, "latin.png")
    ax = figure.axes[0]
    assert (ax.get_title(), ax.get_yticklabels()[0].get_text()) == ("nan neol", "saranghae")
    assert capsys.readouterr().err.count("Install") == 1


def test_a_long_axis_is_thinned_and_wrong_labels_are_refused():
    words = [f"w{i}" for i in range(300)]
    ax = plot_heatmap(np.eye(300), words, None, "t", "x", "y").axes[0]
    labels = {
        int(tick): text.get_text() for tick, text in zip(ax.get_yticks(), ax.get_yticklabels())
    }
    assert len(labels) <= plotting.MOST_LABELS and all(words[i] == labels[i] for i in labels)
    with pytest.raises(ValueError, match=r"\(2, 2\), not \(3, 2\)"):
        plot_heatmap(np.eye(2), "abc", "ab", "t", "x", "y")


def test_show_hands_our_own_figure_to_pyplot_once(monkeypatch, capsys):
    plotting.show_figures()
    assert "no display" in capsys.readouterr().err
    monkeypatch.setattr(plotting, "has_display", lambda: True)
    monkeypatch.setattr(pyplot, "show", lambda: None)
    new_figure()  # an earlier figure does not come again
    figure, _ = new_figure()
    plotting.show_figures(figure)
    assert [pyplot.figure(number) for number in pyplot.get_fignums()] == [figure]


def test_training_does_not_import_matplotlib():
    program = "import sys, common.scripts.runs, common.util; sys.exit('matplotlib' in sys.modules)"
    environment = {**os.environ, "PYTHONPATH": str(Path(common.__file__).parents[1])}
    assert subprocess.run([sys.executable, "-c", program], env=environment).returncode == 0


def test_the_system_is_not_scanned_while_a_listed_font_has_the_character(monkeypatch):
    monkeypatch.setattr(token_figure, "_system_fonts", lambda: pytest.fail("scanned"))
    monkeypatch.setattr(token_figure, "_font_for", token_figure._font_for.__wrapped__)
    save_figure(plot_curves({"a": ([-1, 1], [-1, 1])}, "é √", "x", "y"), "minus.png")
    assert token_figure._font_for("\N{MINUS SIGN}") == token_figure.BASE_FONT
    assert token_figure._font_for("\N{SCRIPT SMALL G}") != token_figure.BASE_FONT


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_vector_formats_carry_their_own_glyphs(suffix, start):
    font = token_figure._font_for("난")
    save_figure(plot_curves({"a": ([1], [1])}, "난 널 $x$", "x", "y"), f"figure.{suffix}")
    content = Path(f"figure.{suffix}").read_bytes()
    assert content.startswith(start) and font.replace(" ", "").encode() in content


def test_text_is_14_points_on_a_slide_unless_the_data_needs_more_room():
    for figure in (new_figure(2, 4)[0], new_figure(size=(15, 3))[0]):
        zoom = min((13.33, 7.5) / figure.get_size_inches())
        assert zoom * figure.axes[0].get_xticklabels()[0].get_size() > 13.8
    words = [f"w{i}" for i in range(40)]
    assert plot_heatmap(np.eye(40), words, words, "t", "x", "y").get_figheight() == 11


def test_a_notebook_shows_a_figure_once_in_a_cell(monkeypatch):
    shown, shell = [], SimpleNamespace(kernel=None, execution_count=1)
    figure, _ = new_figure(size=(1, 1))
    figure._repr_png_ = lambda: b"image"
    display = SimpleNamespace(display_png=lambda image, raw: shown.append(image))
    ipython = SimpleNamespace(get_ipython=lambda: shell, display=display)
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    plotting.show_figures(figure)
    figure._ipython_display_()  # as the value of the same cell
    assert shown == [b"image"]
    shell.execution_count += 1
    figure._ipython_display_()
    assert len(shown) == 2


def test_a_long_title_stays_inside_its_panel():
    figure, (left, _) = new_figure(1, 2)
    title = "A long title that says what the curve shows, and why it has this shape"
    save_figure(plot_curves({"a": ([1], [1])}, title, "x", "y", ax=left), "title.png")
    box = left.title.get_window_extent().transformed(figure.transFigure.inverted())
    assert left.get_title().split() == title.split() and 0 < box.x0 < box.x1 < 0.55 and box.y1 < 1


def test_control_characters_and_false_maths_stay_text():
    labels = ["a\x1b[31mb", r"\mathdefault $\bad{$"]
    save_figure(plot_heatmap(np.eye(2), labels, labels, "", "", ""), "labels.svg")
    assert ElementTree.parse("labels.svg").getroot().tag.endswith("svg")
    assert format_table([labels]).startswith(r"a\x1b[31mb")
