"""Layers, optimizers, the trainer, and whatever two or more chapters need."""
