"""Learning-rate schedules.

A schedule maps (step, progress) to a factor on the optimizer's rate. `step` counts from 0,
and `progress` is the share of the run that is done, from 0 up to 1.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

from common.core.checks import check_positive

Schedule: TypeAlias = Callable[[int, float], float]


def linear_decay(warmup: int = 0, final: float = 0.0, hold: float = 0.0) -> Schedule:
    """Rise for `warmup` steps, stay at 1 for the first share `hold`, then fall to `final`."""

    def factor(step: int, progress: float) -> float:
        rise = min(1.0, (step + 1) / max(warmup, 1))
        left = 1.0 if progress < hold else (1 - progress) / (1 - hold)
        return rise * (final + (1 - final) * left)

    return factor


def inverse_sqrt(warmup: int) -> Schedule:
    """Rise to 1 over `warmup` steps, then fall as 1 / sqrt(step) (Vaswani et al., 2017)."""
    check_positive("inverse_sqrt", warmup=warmup)

    def factor(step: int, progress: float) -> float:
        return min((step + 1) / warmup, math.sqrt(warmup / (step + 1)))

    return factor
