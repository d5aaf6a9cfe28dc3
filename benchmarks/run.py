"""Time nlp-layers beside its peers: python -m benchmarks.run [topic ...]

Each side runs in its own process. A row first checks that the two sides' results agree,
and then they take turns. Run it while the machine does nothing else.
"""

import importlib
import os
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from benchmarks.harness import ROOT, Row, same
from benchmarks.report import HEADER, Measurement, cpu_name, others_are_running, write_table
from benchmarks.worker import Side
from common.output.printing import notice
from common.scripts.cli import run_script, script_parser

PAGE = ROOT / "docs" / "performance.md"
ROW_SECONDS = 4.0  # no new round starts after this, once there are two


def topics() -> list[str]:
    """The files in this folder that define `rows`."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return [file.stem for file in files if "\ndef rows(" in file.read_text("utf-8")]


def measure(index: int, row: Row, sides: list[Side]) -> Measurement:
    """Check that the sides agree, then time them in turns."""
    results, peaks = zip(*(side.ask("start", index) for side in sides))
    if row.peer and not (row.agree(*results) if row.agree else same(*results, row.tolerance)):
        ours, theirs = (repr(result)[:400] for result in results)
        raise RuntimeError(f"the sides disagree\n  ours: {ours}\n  peer: {theirs}")
    seconds: list[list[float]] = [[] for _ in sides]
    end, busy = time.perf_counter() + ROW_SECONDS, []
    for done in range(row.rounds):
        if done >= 2 and time.perf_counter() > end:
            break
        for side, times in zip(sides, seconds):
            times.append(side.ask("turn"))
        busy.append(others_are_running())
    return Measurement(row, seconds, list(peaks), disturbed=sum(busy) > len(busy) / 2)


def run_topic(module: str, seed: int, only: str, cpu_time: bool, page: Path | None) -> list[str]:
    """Print a topic's table, and write it to `page`. Returns the names of the rows that failed."""
    rows, topic = importlib.import_module(module).rows(seed), module.rpartition(".")[2]
    chosen = [(i, row) for i, row in enumerate(rows) if only.lower() in row.name.lower()]
    if not chosen:
        return []
    lines, failed = {}, []
    with tempfile.TemporaryDirectory() as folder, ExitStack() as on_exit:
        sides = [
            on_exit.enter_context(closing(Side(module, name, seed, cpu_time, Path(folder))))
            for name in ("ours", "peer")
        ]
        # The peer goes first: by then both processes have finished their imports.
        rates = dict(sorted(filter(None, [side.ask("product_rate") for side in sides[::-1]])))
        machine = _describe_machine(rates, seed, cpu_time)
        print(f"\n## {topic}\n\n{machine}\n\n{HEADER}", flush=True)
        for index, row in chosen:
            try:
                result = measure(index, row, sides if row.peer else sides[:1])
            except (ModuleNotFoundError, RuntimeError) as error:
                notice(f"FAILED {row.name}: {error}")
                failed.append(row.name)
            else:
                lines[row.name] = result.line(rates["NumPy"])
                print(lines[row.name], flush=True)
                if page:  # row by row, so that Ctrl-C loses nothing
                    names = [row.name for row in rows if row.name not in failed]
                    write_table(page, topic, names, lines, machine)
    return failed


def main(argv: list[str] | None = None) -> None:
    """Run the chosen topics."""
    example = "python -m benchmarks.run transformer --only epoch"
    parser = script_parser(__doc__, example, saves=False, reads=False)
    parser.add_argument("topics", nargs="*", help=f"of {', '.join(topics())} (default: all)")
    parser.add_argument("--only", default="", help="only rows with this in their name")
    parser.add_argument("--write", action="store_true", help="update docs/performance.md")
    parser.add_argument(
        "--cpu-time",
        action="store_true",
        help="time by the CPU clock: for one thread, busy machine",
    )
    args = parser.parse_args(argv)
    if unknown := set(args.topics) - set(topics()):
        raise ValueError(f"there is no topic {min(unknown)}; choose from {', '.join(topics())}")
    if "NLP_LAYERS_DATA" in os.environ:  # the sides work in other folders
        os.environ["NLP_LAYERS_DATA"] = os.path.abspath(os.environ["NLP_LAYERS_DATA"])

    settings = args.seed, args.only, args.cpu_time, PAGE if args.write else None
    failed = [n for t in args.topics or topics() for n in run_topic(f"benchmarks.{t}", *settings)]
    if failed:
        sys.exit(f"error: these rows failed: {'; '.join(failed)}")


def _describe_machine(rates: dict[str, float], seed: int, cpu_time: bool) -> str:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = os.environ.get("OMP_NUM_THREADS", cores)
    products = ", ".join(f"{name} {rate / 1e9:.0f}" for name, rate in rates.items())
    return (
        f"{cpu_name()}, {threads} of {cores} cores, {'CPU' if cpu_time else 'wall-clock'} time, "
        f"NumPy {np.__version__}, seed {seed}. Matrix products in GFLOP/s: {products}."
    )


if __name__ == "__main__":
    run_script(main)
