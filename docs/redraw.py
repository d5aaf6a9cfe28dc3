"""Redraw the manual's figures by running the scripts that make them. "tour" runs the notebook."""

import importlib
import shutil
import tempfile
from pathlib import Path

from common.scripts.cli import run_script, script_parser

FOLDER = Path(__file__).parent / "figures"
TOUR = Path(__file__).parent / "tour.ipynb"

# A script with its flags: {a figure's name here: its name in the script's run folder}
FIGURES = {
    "ch03_word2vec.train_cbow": {"cbow-loss": "loss"},
    "ch03_word2vec.show_cbow_and_skip_gram": {"cbow-and-skip-gram": "predictions"},
    "ch03_word2vec.show_negative_sampling": {"negative-sampling": "questions"},
    "ch03_word2vec.show_analogy": {"analogy": "analogy"},
    "ch03_word2vec.train_skip_gram --data ptb": {"word-map": "word_map"},
    "wmd.compare_documents": {"wmd-flows": "flows", "wmd-costs": "costs"},
    "wmd.show_cost": {"wmd-time": "cost"},
    "wmd.classify_documents --data bbcsport": {"wmd-knn": "errors"},
    "ch_rnn.show_tensors": {"tensors": "tensors"},
    "ch_rnn.show_gradient_flow": {"gradient-flow": "gradient_flow"},
    "ch_rnn.show_lstm_gates": {"john-and-jane": "accuracy", "gates": "gates"},
    "ch_rnn.train_pos_tagger": {"google-tags": "tags"},
    "ch_rnn.train_sentiment": {"verdict": "verdict"},
    "ch_rnn.train_language_model": {"lstm-perplexity": "perplexity"},
    "ch_rnn.show_teacher_forcing": {"teacher-forcing": "teacher-forcing"},
    "ch_rnn.train_seq2seq --data addition --optimizer adam --lr 0.001 --epochs 25": {
        "addition": "validation"
    },
    "ch_attention.show_length_effect": {"length": "length"},
    "ch_attention.train_attention": {"love-alignment": "alignment"},
    "ch_attention.train_attention --data date": {"date-alignment": "alignment"},
    "ch_attention.train_attention --data multi30k-de-en": {"german-alignment": "alignment"},
    "ch_transformer.show_positional_encoding": {"positional-encoding": "positional-encoding"},
    "ch_transformer.show_self_attention": {
        "self-attention": "self-attention",
        "scaling": "scaling",
    },
    "ch_transformer.show_multi_head": {"multi-head": "multi-head"},
    "ch_transformer.show_blocks": {"next-word": "next-word"},
    "ch_transformer.show_heads": {"heads": "heads"},
    "ch_transformer.show_label_smoothing": {"smoothing": "smoothing"},
    "ch_transformer.show_parallelism": {"parallelism": "parallelism"},
    "ch_transformer.show_gpt distilgpt2": {"gpt-heads": "heads", "gpt-attention": "attention"},
    "ch_transformer.fine_tune": {"mask-and-rank": "mask-and-rank"},
}


def run_tour() -> None:
    """Run the notebook, and store its outputs in it. Progress lines and notices are left out."""
    import nbclient
    import nbformat

    notebook = nbformat.read(TOUR, 4)
    nbclient.NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    nbformat.write(notebook, TOUR)


def main(argv: list[str] | None = None) -> None:
    """Run each chosen script in a temporary folder, and keep its figures."""
    parser = script_parser(__doc__, "python -m docs.redraw heads", saves=False, reads=False)
    parser.add_argument("names", nargs="*", help="only these figures (default: the lessons')")
    parser.add_argument("--all", action="store_true", help="also those that need a download")
    args = parser.parse_args(argv)
    if unknown := set(args.names).difference(["tour"], *FIGURES.values()):
        raise ValueError(f"there is no figure {min(unknown)}; see the files in {FOLDER}")

    if "tour" in args.names:
        run_tour()
    for command, figures in FIGURES.items():
        script, *flags = command.split()
        if figures.keys() & args.names if args.names else args.all or not flags:
            with tempfile.TemporaryDirectory() as out:
                importlib.import_module(script).main([*flags, f"--seed={args.seed}", "--out", out])
                for name, saved_as in figures.items():
                    shutil.copyfile(Path(out, f"{saved_as}.png"), FOLDER / f"{name}.png")


if __name__ == "__main__":
    run_script(main)
