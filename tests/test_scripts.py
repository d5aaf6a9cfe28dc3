"""Every script answers --help, and every lesson runs offline with no arguments."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SCRIPTS = sorted(
    f"{path.parent.name}.{path.stem}"
    for pattern in ("ch*/*.py", "wmd/*.py")
    for path in ROOT.glob(pattern)
    if "run_script(main)" in path.read_text("utf-8")
)
NEED_A_FILE = ("translate", "predict", "generate_text", "score_text", "export_pytorch", "chat")
# These take seconds, so only their own tests run and draw them, and check what they conclude.
RUN_ELSEWHERE = {
    "ch_rnn.train_seq2seq",
    "ch_rnn.train_language_model",
    "ch_attention.train_attention",
    "ch_attention.show_length_effect",
    *(name for name in SCRIPTS if name.startswith("ch_transformer.")),
}
FIGURES = {
    "ch03_word2vec.evaluate_vectors": "",
    "ch03_word2vec.query_vectors": "",
    "ch03_word2vec.show_analogy": "analogy two_sentences",
    "ch03_word2vec.show_cbow_and_skip_gram": "predictions",
    "ch03_word2vec.show_negative_sampling": "loss questions",
    "ch03_word2vec.train_cbow": "loss word_map",
    "ch03_word2vec.train_skip_gram": "loss word_map",
    "ch_rnn.show_gradient_flow": "gradient_flow shares_and_clipping",
    "ch_rnn.show_lstm_gates": "accuracy gates",
    "ch_rnn.show_teacher_forcing": "teacher-forcing",
    "ch_rnn.show_tensors": "tensors",
    "ch_rnn.train_pos_tagger": "confusion learning tags",
    "ch_rnn.train_sentiment": "confusion learning verdict",
    "wmd.classify_documents": "errors",
    "wmd.compare_documents": "costs flows",
    "wmd.search_documents": "",
    "wmd.show_cost": "cost",
}
LESSONS = [n for n in SCRIPTS if n.partition(".")[2] not in NEED_A_FILE and n not in RUN_ELSEWHERE]
GUARD = """if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
"""


@pytest.mark.parametrize("name", SCRIPTS)
def test_help_has_an_example_and_the_script_has_the_guard(name, capsys):
    module = importlib.import_module(name)
    with pytest.raises(SystemExit) as stop:
        module.main(["--help"])
    assert stop.value.code == 0
    assert f"python {name.replace('.', '/')}.py" in capsys.readouterr().out
    assert GUARD in Path(module.__file__).read_text("utf-8")


@pytest.mark.parametrize("name", LESSONS)
@pytest.mark.sweep
def test_the_lesson_runs_and_names_what_it_saved(name, capsys):
    importlib.import_module(name).main([])
    out = capsys.readouterr().out
    assert len(out.splitlines()) > 3
    figures = list(Path().glob("runs/*/*.png"))
    assert {figure.stem for figure in figures} == set(FIGURES[name].split())
    for figure in figures:
        assert str(figure) in out and figure.read_bytes().startswith(b"\x89PNG")


def test_a_script_runs_as_a_file_from_any_folder_and_a_mistake_is_one_line():
    script = ROOT / "ch_transformer" / "translate.py"
    done = subprocess.run(
        [sys.executable, script, "none.npz", "hi"], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert done.stderr.startswith("error: none.npz") and len(done.stderr.splitlines()) == 1


def test_no_script_loads_matplotlib_before_it_draws():
    code = f"import sys, {', '.join(SCRIPTS)}; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
