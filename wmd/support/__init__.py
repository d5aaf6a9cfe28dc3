"""What the distance and the scripts lean on: bags of words, costs, search, flags, figures."""
