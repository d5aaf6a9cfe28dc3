"""What the scripts share: flags, one-line errors and run folders."""
