"""The manual's examples run, its links lead somewhere, and every public name has help."""

import importlib
import inspect
import re
from pathlib import Path

import pytest

from docs.redraw import FIGURES

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: (path, path.read_text("utf-8"))
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
PACKAGES = ("common", "ch03_word2vec", "wmd", "ch_rnn", "ch_attention", "ch_transformer")


@pytest.mark.parametrize("page", [name for name in PAGES if "```python\n" in PAGES[name][1]])
def test_examples_run(page):
    """A block fenced as `python` must run; one fenced as `py` needs files of the reader's."""
    namespace = {}
    for block in re.findall(r"```python\n(.*?)```", PAGES[page][1], re.S):
        exec(compile(block, page, "exec"), namespace)
    assert namespace.keys() - {"__builtins__"}


@pytest.mark.parametrize("page", PAGES)
def test_links_and_source_paths_exist(page):
    path, text = PAGES[page]
    links = re.findall(r"\]\((?!https?:)([\w./-]+)(?:#[\w-]+)?\)", text)
    sources = re.findall(rf"\b(?:{'|'.join(PACKAGES)}|benchmarks|tests)/[\w/]+\.py\b", text)
    assert [link for link in links if not (path.parent / link).exists()] == []
    assert [source for source in sources if not (ROOT / source).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_to_headings_exist(page):
    path, text = PAGES[page]
    for file, anchor in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", text):
        headings = re.findall(r"(?m)^#+ (.*)", PAGES[Path(file).name or path.name][1])
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_figure_is_used_and_can_be_redrawn():
    used = {name for _, text in PAGES.values() for name in re.findall(r"figures/(.+?)\.png", text)}
    assert used == {path.stem for path in ROOT.glob("docs/figures/*.png")}
    assert used == {name for names in FIGURES.values() for name in names}


def test_every_public_function_and_class_has_a_docstring():
    missing = []
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("[a-z]*.py")):
        module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
        missing += [
            f"{module.__name__}.{name}"
            for name, value in vars(module).items()
            if (inspect.isfunction(value) or inspect.isclass(value))
            and value.__module__ == module.__name__
            and not (name.startswith("_") or value.__doc__)
        ]
    assert missing == []
