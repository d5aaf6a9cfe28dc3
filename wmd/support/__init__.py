"""What the distance and the scripts lean on: bags of words, costs, storage, flags, figures."""
