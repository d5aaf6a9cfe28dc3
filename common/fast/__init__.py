"""Shortcuts: the course's numbers, sooner. Nothing here is needed to understand a model.

A shortcut never runs on your model itself. It runs on a copy that shares the weights, and only
after a few rows have given the same result both ways. So an edit to a layer always takes effect.

    guard.py      that test
    training.py   what the `Trainer` asks for at each step; scoring.py, the same for scoring
    copy.py       the copy, and the list of layers that have a shortcut
    split.py      a batch in parts, one for each core; cores.py, the threads
    optimizer.py  the optimizer's rule on blocks of numbers
    loops.py      the layers over time; steps.py, their cells; packing.py, a batch without padding
    attention.py, llama.py, losses.py, rowwise.py   the other layers' shortcuts
"""

from common.fast import attention, llama, loops, losses, rowwise

__all__ = ["attention", "llama", "loops", "losses", "rowwise"]  # an import lists its shortcuts
