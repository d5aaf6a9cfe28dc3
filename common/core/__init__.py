"""What every layer stands on: arrays, input checks, gradients and the tree of layers."""
