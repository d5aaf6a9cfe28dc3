"""Writing files without harm: never half of one, and never over another unasked."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

RETRY_SECONDS = (0.02, 0.1, 0.3, 1.0)


@contextmanager
def atomic_write(path: str | Path) -> Iterator[BinaryIO]:
    """Open a binary file that replaces `path` only once the `with` block has ended well.

    The bytes go to a temporary name in the same folder, and a rename is all or nothing.
    """
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device is never replaced
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))  # a link stays a link
    temporary = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.part")
    try:
        with open(temporary, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # or a power cut could keep the rename and lose the bytes
        with suppress(OSError):  # a private file stays private
            shutil.copymode(target, temporary)
        _replace(temporary, target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)  # the user has never heard of the temporary name
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def unused_path(path: str | Path) -> Path:
    """The path itself or, where that exists, name-2.png, name-3.png and so on."""
    path = Path(path)
    paths = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(candidate for candidate in paths if not os.path.lexists(candidate))


def _replace(source: Path, target: Path) -> None:
    """Rename. Windows refuses for as long as a virus scanner has either file open."""
    for seconds in RETRY_SECONDS:
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(seconds)
    os.replace(source, target)
