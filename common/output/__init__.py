"""What reaches the user: figures, printed tables, notices, and files that are written whole."""
