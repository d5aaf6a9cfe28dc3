"""Remarks for the user. They go to standard error, so piped results stay clean."""

import sys


def notice(text: str) -> None:
    """Print one remark on standard error."""
    sys.stdout.flush()  # keeps the order when both streams go to one file
    print(text, file=sys.stderr, flush=True)
