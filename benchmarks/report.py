"""Measurements as a Markdown table, and that table's place in docs/performance.md."""

import platform
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.harness import Row
from common.output.storage import atomic_write

HEADER = (
    "| Job | Ours | Peer | Ratio (range) | Peak MB, ours / peer | Products |\n"
    "|---|--:|---|--:|--:|--:|"
)


@dataclass
class Measurement:
    """The seconds of each turn and the peak bytes: ours first, then the peer's if there is one."""

    row: Row
    seconds: list[list[float]]
    peaks: list[float | None]
    disturbed: bool = False  # other programs were running, which can bend a ratio either way

    def line(self, product_rate: float) -> str:
        """One row of the table. "Products" is the share of our time that those alone need."""
        row, ours = self.row, median(self.seconds[0])
        peer = ratio = ""
        if row.peer:
            theirs = [seconds / row.peer_share for seconds in self.seconds[1]]
            ratios = [b / a for a, b in zip(self.seconds[0], theirs)]  # turn by turn
            peer = f"{row.peer_name} {format_seconds(median(theirs))}"
            if row.peer_share != 1:
                peer += f", scaled from {100 * row.peer_share:.2g}% of the job"
            spread = f"{_digits(min(ratios))}–{_digits(max(ratios))}"
            ratio = f"**{_digits(median(ratios))}×** ({spread if ratios[1:] else 'one round'})"
        ratio += " on a busy machine" if self.disturbed else ""
        peaks = " / ".join("?" if peak is None else f"{peak / 1e6:.0f}" for peak in self.peaks)
        products = f"{row.flops / product_rate / ours:.0%}" if row.flops else ""
        cells = row.name, format_seconds(ours), peer, ratio, peaks, products
        return f"| {' | '.join(cells)} |"


def format_seconds(seconds: float) -> str:
    """0.00123 -> "1.23 ms"."""
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{_digits(seconds * scale)} {unit}"


def cpu_name() -> str:
    """The processor's name, as exactly as the system tells it."""
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.processor() or platform.machine()


def others_are_running() -> bool:
    """Whether another program wants a core throughout the next 15 ms. Only Linux tells."""
    with suppress(OSError):
        for _ in range(3):
            if "procs_running 1\n" in Path("/proc/stat").read_text():  # that one is this process
                return False
            time.sleep(0.005)
        return True
    return False


def write_table(
    page: Path, topic: str, names: list[str], lines: dict[str, str], machine: str
) -> None:
    """Replace the topic's marked table in `page`, or add it at the end.

    `names` are all the topic's rows. One without an entry in `lines` keeps its present line.
    """
    text = page.read_text("utf-8") if page.exists() else "# Performance\n"
    start, end = f"<!-- table: {topic} -->", f"<!-- end: {topic} -->"
    if start not in text:
        text += f"\n## {topic}\n\n{start}\n{end}\n"
    before, rest = text.split(start, 1)
    if end not in rest:
        raise ValueError(f"{page} has {start} but no {end} after it")
    old, after = rest.split(end, 1)
    known = {line[2:].split(" | ")[0]: line for line in old.splitlines()} | lines
    table = "\n".join([HEADER, *(known[name] for name in names if name in known)])
    with atomic_write(page) as file:
        file.write(f"{before}{start}\n{table}\n\n{machine}\n{end}{after}".encode())


def _digits(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
