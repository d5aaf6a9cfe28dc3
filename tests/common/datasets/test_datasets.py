"""Downloads, from a server that the tests start on this machine."""

import gzip
import hashlib
import io
import re
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from common import datasets
from common.datasets import data_folder, downloads, fetch
from common.datasets.catalog import DATASETS, GITHUB
from common.datasets.downloads import RemoteFile, RemoteFolder
from tests.common.files import write

CONTENT = b"a few words\n" * 100
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if "missing" in self.path:
            return self.send_error(404)
        body = CONTENT
        if self.path.endswith("/real.zip"):
            with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
                archive.writestr("inside/file.txt", CONTENT)
            body = packed.getvalue()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:50] if "cut" in self.path else body)

    def log_message(self, *args):
        """Keep the server's log out of the notices under test."""


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def get(monkeypatch):
    """Fetch a data set that consists of one given file or folder."""

    def get(remote):
        monkeypatch.setattr(datasets.cache, "DATASETS", {"tiny": {"data": remote}})
        return fetch("tiny")["data"]

    return get


def assert_refused(get, remote, message):
    with pytest.raises(ValueError, match=message) as error:
        get(remote)
    assert "\n" not in str(error.value)
    assert not list((data_folder() / "set").iterdir())


def test_downloads_once(server, get, capsys):
    remote = RemoteFile("set/file.txt", f"{server.url}/file", SHA256)
    assert get(remote) == get(remote) == data_folder() / "set/file.txt"
    assert get(remote).read_bytes() == CONTENT
    assert server.requests == ["/file"]
    assert capsys.readouterr().err.count("Downloading") == 1


@pytest.mark.parametrize(
    ("name", "sha256", "message"),
    [
        ("file", "0" * 64, "wrong SHA-256"),
        ("cut", SHA256, "connection was cut"),
        ("cut", None, "connection was cut"),
        ("missing", SHA256, "answered 404"),
    ],
)
def test_a_bad_download_leaves_nothing(server, get, name, sha256, message):
    assert_refused(get, RemoteFile("set/file.txt", f"{server.url}/{name}", sha256), message)


@pytest.mark.parametrize("listening", [False, True])
def test_no_network_or_no_answer(get, monkeypatch, listening):
    monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.05)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/file"
        assert_refused(get, RemoteFile("set/file.txt", url, SHA256), "check the network")


def test_a_file_without_a_checksum_says_so(server, get, capsys):
    assert get(RemoteFile("file.txt", f"{server.url}/file", None)).read_bytes() == CONTENT
    assert "no checksum" in capsys.readouterr().err


def test_a_file_inside_a_zip(server, get):
    fake, real = (
        RemoteFile("set/file.txt", f"{server.url}/{name}.zip", SHA256, zipped=True)
        for name in ("fake", "real")
    )
    assert_refused(get, fake, "not a zip archive")
    assert get(real).read_bytes() == CONTENT


def test_a_folder_arrives_whole_or_not_at_all(server, get):
    names = ["a/1.txt", "b/2.txt"]
    sha256 = hashlib.sha256(f"{SHA256}  a/1.txt\n{SHA256}  b/2.txt\n".encode()).hexdigest()
    assert_refused(get, RemoteFolder("set/all", server.url, sha256, [*names, "cut"]), "was cut")
    assert_refused(get, RemoteFolder("set/all", server.url, "0" * 64, names), "wrong SHA-256")
    remote = RemoteFolder("set/all", server.url, sha256, names)
    assert (get(remote) / "b/2.txt").read_bytes() == CONTENT
    (get(remote) / "b/2.txt").unlink()
    with pytest.raises(ValueError, match="delete it"):
        get(remote)


def test_a_gzipped_copy_is_taken_and_a_changed_one_refused(server, get):
    remote = RemoteFile("file.txt", f"{server.url}/file", SHA256)
    path = write("", data_folder() / "file.txt.gz")
    path.write_bytes(gzip.compress(CONTENT))
    assert get(remote) == path
    path.write_bytes(gzip.compress(b"other words"))
    with pytest.raises(ValueError, match="file.txt.gz has the wrong SHA-256"):
        get(remote)
    assert not server.requests


def test_a_stand_in_is_announced_and_the_official_file_preferred(server, get, monkeypatch, capsys):
    monkeypatch.setattr(datasets.cache, "STAND_INS", {"file.txt": ("sample.txt", "a sample")})
    remote = RemoteFile("file.txt", f"{server.url}/file", SHA256)
    sample = write("a few", data_folder() / "sample.txt")
    assert get(remote) == sample
    assert "sample.txt is a sample" in capsys.readouterr().err
    official = write(CONTENT.decode(), data_folder() / "file.txt")
    assert get(remote) == official


def test_an_unusable_data_folder_is_found_before_downloading(server, get):
    write("a file in the way", data_folder())
    with pytest.raises(ValueError, match="set NLP_LAYERS_DATA"):
        get(RemoteFile("set/file.txt", f"{server.url}/file", SHA256))
    assert not server.requests


def test_the_default_folder_is_in_the_users_cache(monkeypatch):
    monkeypatch.delenv("NLP_LAYERS_DATA")
    for variable in ("XDG_CACHE_HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(variable, "cache")
    assert data_folder() == Path("cache/nlp-layers")


def test_the_catalog_pins_every_file():
    remotes = [remote for files in DATASETS.values() for remote in files.values()]
    assert len({remote.path for remote in remotes}) == len(remotes)
    assert [r.path for r in remotes if not r.sha256] == ["sentiment/nsmc/ratings_train.txt"]
    for remote in remotes:
        assert re.match(rf"{GITHUB}/[^/]+/[^/]+/([0-9a-f]{{40}}|r2\.\d+)/", remote.url)
    with pytest.raises(ValueError, match="'pbt'; choose from ptb"):
        fetch("pbt")
