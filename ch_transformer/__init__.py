"""The Transformer: attention without recurrence (Vaswani et al., 2017)."""
