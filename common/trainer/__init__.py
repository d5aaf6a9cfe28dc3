"""The one training loop, and its helpers."""

from common.core.gradients import remove_duplicate
from common.trainer.loop import RnnlmTrainer, Trainer

__all__ = ["RnnlmTrainer", "Trainer", "remove_duplicate"]
