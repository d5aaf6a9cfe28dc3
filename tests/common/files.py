"""Write a test's input file, byte for byte."""

from pathlib import Path


def write(text, name="data.txt", encoding="utf-8"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path
