"""What surrounds a training: settings, records, the progress line, results and comparisons."""
