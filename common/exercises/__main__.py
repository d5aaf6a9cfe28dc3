"""Every layer as an exercise: list them, write some as a file to fill in, and mark it.

Marking runs the code in the files, with your rights.
"""

import argparse
import sys
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from common.exercises import EXERCISES, mark_file, mark_folder, write_exercise
from common.exercises.submissions import NOT_MARKED, TIMEOUT_SECONDS
from common.gradcheck.contract import LayerReport
from common.output.printing import format_table
from common.output.storage import unused_path
from common.scripts.cli import positive_int, run_script, script_parser, whole_number

COMMAND = "python -m common.exercises"


def main(argv: Sequence[str] | None = None) -> None:
    example = f"{COMMAND} write Affine LSTM --out week3.ipynb\n  {COMMAND} mark week3.ipynb"
    parser = script_parser(__doc__, example, saves=False, reads=False)
    parser.prog = COMMAND
    commands = parser.add_subparsers(dest="command")
    commands.add_parser("list", help="the exercises in teaching order (the default)")
    add = commands.add_parser("write", help="write a file with blanks to fill in").add_argument
    add("names", nargs="+", metavar="name", help="one or more layers from the list")
    add("--out", metavar="FILE", help="a new .py file or .ipynb notebook (default: my_<name>.py)")
    add("--backward-only", action="store_true", help="give forward, and leave only backward blank")
    add("--install", metavar="URL", help="where the notebook gets nlp-layers, as git+https://...")
    add = commands.add_parser("mark", help="mark a file, or a folder into a CSV").add_argument
    add("path", help="a .py file, a notebook, or a folder of them")
    add("--out", metavar="FILE", help="a new CSV file, for a folder (default: marks.csv)")
    add("--task", metavar="FILE", help="the file that was handed out: mark just its exercises")
    add("--seed", type=whole_number, default=argparse.SUPPRESS, help="for other shapes and values")
    add("--timeout", type=positive_int, default=TIMEOUT_SECONDS, help="seconds for each step")
    args = parser.parse_args(argv)

    if args.command == "write":
        path = write_exercise(args.names, args.out, args.backward_only, args.install)
        print(f"Wrote {path}. Fill in its blanks, then run: {COMMAND} mark {path}")
    elif args.command == "mark":
        if not all(mark(args)):
            sys.exit(1)
    else:
        rows = [
            (i, name, e.summary.replace("`", ""))
            for i, (name, e) in enumerate(EXERCISES.items(), 1)
        ]
        print(format_table(rows, ["", "exercise", "what the layer does"]))
        print(f"\nTo start: {COMMAND} write Affine --out my_affine.py")


def mark(args: argparse.Namespace) -> list[LayerReport]:
    """Mark a file or a folder, and print the result."""
    options = args.seed, args.timeout, args.task
    if not (args.out or Path(args.path).is_dir()):
        reports = mark_file(args.path, *options)
        print(*reports, sep="\n\n")
        return reports
    out = args.out or unused_path("marks.csv")
    files = mark_folder(args.path, out, *options)
    unmarked = [name for name, reports in files.items() if reports[0].layer == NOT_MARKED]
    full = sum(map(all, files.values()))
    print(f"{full} of {len(files) - len(unmarked)} files have full marks. Saved {out}")
    if unmarked:
        print(f"{NOT_MARKED}: {', '.join(unmarked)}")
    return list(chain(*files.values()))


if __name__ == "__main__":
    run_script(main)
