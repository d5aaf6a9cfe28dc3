"""Download a file or a folder, check its SHA-256, and keep it only if it is whole."""

import hashlib
import io
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from common.output.storage import atomic_write
from common.text import open_bytes

TIMEOUT_SECONDS = 30.0  # of silence from the server
CONNECTIONS = 8  # for a folder of many small files


@dataclass(frozen=True)
class RemoteFile:
    """A file that is kept at `path` under the data folder.

    sha256: of the file; None where none is recorded and only the URL's commit pins it
    zipped: `url` is a zip archive, which holds the file under the same name
    """

    path: str
    url: str
    sha256: str | None
    zipped: bool = False

    def find(self, root: Path) -> Path | None:
        """The checked copy under `root`, plain or gzipped, if there is one."""
        for path in (root / self.path, root / f"{self.path}.gz"):
            if path.exists():
                with open_bytes(path) as file:
                    _check_kept(path, _sha256(file.read()), self.sha256)
                return path
        return None

    def download(self, root: Path) -> Path:
        """Fetch the file into `root`."""
        path = root / self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        content = _get(self.url)
        if self.zipped:
            content = _unzip(self.url, content, path.name)
        _check_received(self.url, _sha256(content), self.sha256)
        with atomic_write(path) as file:
            file.write(content)
        return path


@dataclass(frozen=True)
class RemoteFolder:
    """Many files, `url/name` each, that are kept in the folder `path`.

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
        """Fetch the files into `root`. The folder appears only once they are all there."""
        from concurrent.futures import ThreadPoolExecutor  # slow to import, and rarely needed

        folder = root / self.path
        folder.parent.mkdir(parents=True, exist_ok=True)
        urls = [f"{self.url}/{name}" for name in self.names]
        with (
            tempfile.TemporaryDirectory(dir=folder.parent) as temporary,
            ThreadPoolExecutor(CONNECTIONS) as pool,
        ):
            partial = Path(temporary, folder.name)
            for name, content in zip(self.names, pool.map(_get, urls)):
                (partial / name).parent.mkdir(parents=True, exist_ok=True)
                (partial / name).write_bytes(content)
            _check_received(self.url, self._checksum(partial), self.sha256)
            partial.rename(folder)
        return folder

    def _checksum(self, folder: Path) -> str:
        present = (name for name in self.names if (folder / name).is_file())
        listing = "".join(f"{_sha256((folder / name).read_bytes())}  {name}\n" for name in present)
        return _sha256(listing.encode())


def _get(url: str) -> bytes:
    from http.client import HTTPException  # slow to import, and rarely needed
    from urllib.error import HTTPError
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            return response.read()
    except HTTPError as error:
        error.close()
        cause = f"the server answered {error.code} {error.reason}"
    except (HTTPException, ConnectionResetError):
        cause = "the connection was cut; try again"
    except OSError as error:
        cause = f"{getattr(error, 'reason', error)}; check the network"
    raise ValueError(f"cannot download {url}: {cause}")


def _unzip(url: str, content: bytes, name: str) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {PurePosixPath(member).name: member for member in archive.namelist()}
            return archive.read(members[name])
    except (zipfile.BadZipFile, KeyError):
        raise ValueError(f"{url} is not a zip archive that holds {name}") from None


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _check_received(url: str, actual: str, expected: str | None) -> None:
    if expected not in (None, actual):
        raise ValueError(f"{url} arrived with the wrong SHA-256 checksum, so it was not kept")


def _check_kept(path: Path, actual: str, expected: str | None) -> None:
    if expected not in (None, actual):
        raise ValueError(f"{path} has the wrong SHA-256 checksum; delete it to download it again")
