"""One run at a time in a folder."""

import errno
import os
import sys
from contextlib import suppress
from pathlib import Path

HELD = (errno.EAGAIN, errno.EACCES)  # any other error means that this drive has no locks


class FolderLock:
    """Keep other runs out of a folder until `release`, or until this process ends.

    The operating system holds the lock, so a killed run leaves an empty file at most.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / ".lock"
        while True:
            self.file = self.path.open("ab")
            try:
                _lock(self.file.fileno())
            except OSError as error:
                if error.errno not in HELD:
                    return
                self.file.close()
                raise ValueError(
                    f"another run is using {folder}; wait for it, or choose another --out"
                ) from None
            # A run that ended just now has removed the file, and a lock on that keeps no one out.
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(self.file.fileno()), self.path.stat()):
                    return
            self.file.close()

    def release(self) -> None:
        """Let the next run in."""
        if self.file.closed:
            return
        if sys.platform == "win32":  # which removes no file that anyone has open
            self.file.close()
        with suppress(OSError):
            self.path.unlink()
        self.file.close()


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
