"""Sequence to sequence with attention: the textbook's dot product, and Bahdanau's model."""
