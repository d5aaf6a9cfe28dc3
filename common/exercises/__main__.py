"""Every layer as an exercise: list them, write one as a file to fill in, and mark the answer.

Marking runs the code in the files, with your rights.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from common.exercises import EXERCISES, mark_file, mark_folder, write_exercise
from common.exercises.submissions import TIMEOUT_SECONDS
from common.output.printing import format_table
from common.output.storage import unused_path
from common.scripts.cli import positive_int, run_script, script_parser, whole_number

COMMAND = "python -m common.exercises"


def main(argv: Sequence[str] | None = None) -> None:
    example = f"{COMMAND} write LSTM --out my_lstm.py\n  {COMMAND} mark my_lstm.py"
    parser = script_parser(__doc__, example, saves=False, reads=False)
    parser.prog = COMMAND
    commands = parser.add_subparsers(dest="command")
    commands.add_parser("list", help="the exercises in teaching order (the default)")
    add = commands.add_parser("write", help="write a file with blanks to fill in").add_argument
    add("name", help="a layer from the list")
    add("--out", metavar="FILE", help="a new file (default: my_<name>.py)")
    add("--backward-only", action="store_true", help="give forward, and leave only backward blank")
    add = commands.add_parser("mark", help="mark a file, or a folder into a CSV").add_argument
    add("path", help="a file, or a folder of them")
    add("--out", metavar="FILE", help="a new CSV file, for a folder (default: marks.csv)")
    add("--seed", type=whole_number, default=argparse.SUPPRESS, help="for other shapes and values")
    add("--timeout", type=positive_int, default=TIMEOUT_SECONDS, help="seconds for each file")
    args = parser.parse_args(argv)

    if args.command == "write":
        path = write_exercise(args.name, args.out, args.backward_only)
        print(f"Wrote {path}. Fill in its blanks, then run: {COMMAND} mark {path}")
    elif args.command == "mark":
        if args.out or Path(args.path).is_dir():
            out = args.out or unused_path("marks.csv")
            reports = list(mark_folder(args.path, out, args.seed, args.timeout).values())
            print(f"{sum(map(bool, reports))} of {len(reports)} have full marks. Saved {out}")
        else:
            print(*(reports := [mark_file(args.path, args.seed, args.timeout)]))
        if not all(reports):
            sys.exit(1)
    else:
        rows = [
            (i, name, e.summary.replace("`", ""))
            for i, (name, e) in enumerate(EXERCISES.items(), 1)
        ]
        print(format_table(rows, ["", "exercise", "what the layer does"]))
        print(f"\nTo start: {COMMAND} write Affine --out my_affine.py")


if __name__ == "__main__":
    run_script(main)
