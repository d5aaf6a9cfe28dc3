"""Writing a file so that a crash or a full disk never leaves half of it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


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
        os.replace(temporary, target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)  # the user has never heard of the temporary name
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()
