"""What every layer stands on: arrays, gradients, the tree of layers, and input checks."""
