"""Download a file or a folder, check its SHA-256, and keep it only if it is whole."""

import hashlib
import io
import shutil
import sys
import time
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from common.output.printing import notice
from common.output.storage import atomic_write
from common.text import open_bytes

CHUNK = 1 << 20  # bytes
CONNECTIONS = 8  # for a folder of many small files
SECONDS_PER_LINE = 5.0  # of progress, where it cannot be redrawn in place


@dataclass(frozen=True)
class RemoteFile:
    """A file that is kept at `path` under the data folder.

    zipped: `url` is a zip archive, which holds the file under the same name
    """

    path: str
    url: str
    sha256: str
    zipped: bool = False

    def find(self, root: Path) -> Path | None:
        """The checked copy under `root`, plain or gzipped, if there is one."""
        for path in (root / self.path, root / f"{self.path}.gz"):
            if path.exists():
                _check_kept(path, _sha256(path), self.sha256)
                return path
        return None

    def download(self, root: Path) -> Path:
        """Fetch the file into `root`, a chunk at a time, so that its size costs no memory."""
        from common.datasets.network import with_retries  # slow to import, and rarely needed

        path = root / self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        return with_retries(lambda: self._save(path))

    def _save(self, path: Path) -> Path:
        from common.datasets.network import Response

        digest = hashlib.sha256()
        with atomic_write(path) as file:
            response = Response(self.url)
            size = f"{response.size / 1e6:,.1f} MB" if response.size else "a file"
            notice(f"Downloading {size} to {path}")
            chunks = _with_progress(response.chunks(CHUNK), response.size)
            for chunk in [_unzip(self.url, chunks, path.name)] if self.zipped else chunks:
                digest.update(chunk)
                file.write(chunk)
            _check_received(self.url, digest.hexdigest(), self.sha256)
        return path


@dataclass(frozen=True)
class RemoteFolder:
    """Many small files, `url/name` each, that are kept in the folder `path`.

    sha256: of the listing that `sha256sum` prints for `names`, so one checksum covers them all
    """

    path: str
    url: str
    sha256: str
    names: Sequence[str]

    def find(self, root: Path) -> Path | None:
        """The checked copy under `root`, if there is one."""
        folder = root / self.path
        if not folder.exists():
            return None
        _check_kept(folder, self._checksum(folder), self.sha256)
        return folder

    def download(self, root: Path) -> Path:
        """Fetch the files into `root`. The folder appears only once they are all there.

        Until then, those that arrived whole wait in `<folder>.part` for the next attempt.
        """
        from concurrent.futures import ThreadPoolExecutor  # slow to import, and rarely needed

        from common.datasets.network import Response, with_retries

        folder, partial = root / self.path, root / f"{self.path}.part"
        partial.mkdir(parents=True, exist_ok=True)

        def get(name: str) -> None:
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(partial / name) as file:
                file.writelines(Response(f"{self.url}/{name}").chunks(CHUNK))

        missing = [name for name in self.names if not (partial / name).exists()]
        notice(f"Downloading {len(missing)} files to {folder}")
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(lambda name: with_retries(lambda: get(name)), missing))
        checksum = self._checksum(partial)
        if checksum != self.sha256:
            shutil.rmtree(partial)
        _check_received(self.url, checksum, self.sha256)
        return partial.rename(folder)

    def _checksum(self, folder: Path) -> str:
        present = (name for name in self.names if (folder / name).is_file())
        listing = "".join(f"{_sha256(folder / name)}  {name}\n" for name in present)
        return hashlib.sha256(listing.encode()).hexdigest()


def _with_progress(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Pass the chunks on, and say on standard error how much has arrived."""
    terminal, received, said = sys.stderr.isatty(), 0, time.monotonic()
    for chunk in chunks:
        yield chunk
        received += len(chunk)
        line = f"  {received / 1e6:,.0f} MB" + (f" ({received / size:.0%})" if size else "")
        if terminal:
            print(line, end="\r", file=sys.stderr, flush=True)  # the next line covers it
        elif time.monotonic() - said >= SECONDS_PER_LINE or CHUNK < received == size:
            notice(line)
            said = time.monotonic()
    if terminal:
        notice("")


def _unzip(url: str, chunks: Iterable[bytes], name: str) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(b"".join(chunks))) as archive:
            members = {PurePosixPath(member).name: member for member in archive.namelist()}
            return archive.read(members[name])
    except (zipfile.BadZipFile, KeyError):
        raise ValueError(f"{url} is not a zip archive that holds {name}") from None


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with open_bytes(path) as file:
        while chunk := file.read(CHUNK):
            digest.update(chunk)
    return digest.hexdigest()


def _check_received(url: str, actual: str, expected: str) -> None:
    if actual != expected:
        raise ValueError(f"{url} arrived with the wrong SHA-256 checksum, so it was not kept")


def _check_kept(path: Path, actual: str, expected: str) -> None:
    if actual != expected:
        raise ValueError(f"{path} has the wrong SHA-256 checksum; delete it to download it again")
