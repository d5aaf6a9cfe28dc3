"""One run at a time in a folder."""

import sqlite3
from contextlib import suppress
from pathlib import Path


class FolderLock:
    """Keep other runs out of a folder until `release`, or until this process ends.

    SQLite's is the one file lock in the standard library that works on every system. The
    operating system holds it, so a killed run leaves an empty file at most, never a lock.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / ".lock"
        self.connection = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
        self.held = True
        try:
            self.connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            self.connection.close()
            raise ValueError(
                f"another run is using {folder} ({error}); wait for it, or choose another --out"
            ) from None

    def release(self) -> None:
        """Let the next run in."""
        if self.held:
            self.held = False
            self.connection.close()
            with suppress(OSError):
                self.path.unlink()
