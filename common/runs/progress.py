"""How a training run reports on itself, on standard error."""

import math
import shutil
import sys
import time

from common.output.printing import notice

REDRAW_SECONDS = 0.2  # on a terminal
FIRST_SECONDS, SILENCE_SECONDS = 2.0, 60.0  # in a pipe, the wait between two lines grows so
LONG_SECONDS = 30.0  # a run with this much still to go is worth advice on its speed
PIPED_LINES = 5


def format_duration(seconds: float) -> str:
    """42 -> "42.0 s", 200 -> "3 min 20 s"."""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"


class Progress:
    """One line that redraws itself on a terminal, and a few plain lines when piped."""

    def __init__(self, max_epoch: int, enabled: bool = True) -> None:
        self.max_epoch, self.enabled = max_epoch, enabled
        self.terminal = sys.stderr.isatty()
        self.started = self.shown = time.perf_counter()
        self.width, self.advice = 0, ""

    def due(self, ended_epoch: int | None = None) -> bool:
        """Whether to show a line after this step, or after this epoch, counted from 1."""
        if ended_epoch is not None:
            every = self.max_epoch if self.terminal else math.ceil(self.max_epoch / PIPED_LINES)
            return ended_epoch == self.max_epoch or ended_epoch % every == 0
        wait = min(FIRST_SECONDS + 3 * (self.shown - self.started), SILENCE_SECONDS)
        return time.perf_counter() - self.shown >= (REDRAW_SECONDS if self.terminal else wait)

    def show(self, done: float, steps: int, epoch_size: int, status: str) -> None:
        """Report `done` epochs (a fraction too), and the speed of the `steps` since the start."""
        self.shown = time.perf_counter()
        if not self.enabled:
            return
        elapsed = max(self.shown - self.started, 1e-9)
        left = (self.max_epoch - done) * epoch_size * elapsed / max(steps, 1)
        if self.advice and elapsed > FIRST_SECONDS and left > LONG_SECONDS:
            self.close()
            notice(self.advice)
            self.advice = ""
        clock = f"{format_duration(left)} left" if left else f"took {format_duration(elapsed)}"
        line = (
            f"epoch {math.ceil(done)}/{self.max_epoch} | {status} | "
            f"{steps / elapsed:,.1f} steps/s | {clock}"
        )
        if self.terminal:
            line = line.ljust(self.width)[: shutil.get_terminal_size().columns - 1]
            self.width = len(line)
            print("\r" + line, end="", file=sys.stderr, flush=True)
        else:
            notice(line)

    def close(self) -> None:
        """End the line on a terminal."""
        if self.width:
            notice("")
