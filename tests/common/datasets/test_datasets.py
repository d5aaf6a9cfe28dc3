"""Downloads, from a server that the tests start on this machine."""

import gzip
import hashlib
import io
import re
import socket
import ssl
import threading
import time
import tracemalloc
import zipfile
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.error import URLError

import pytest

from common import datasets
from common.datasets import data_folder, downloads, fetch, network
from common.datasets.catalog import DATASETS, GITHUB, HUGGING_FACE
from common.datasets.downloads import RemoteFile, RemoteFolder
from tests.common.files import write

CONTENT = b"a few words\n" * 100
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if "missing" in self.path:
            return self.send_error(404)
        if waits := self.server.busy.get(self.path):
            self.send_response(self.server.status)
            self.send_header("Retry-After", waits.pop(0))
            return self.end_headers()
        body = self.server.content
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


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.content, server.busy, server.status = CONTENT, {}, 429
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
        ("cut", "0" * 64, "connection was cut"),
        ("missing", SHA256, "answered 404"),
    ],
)
def test_a_bad_download_leaves_nothing(server, get, name, sha256, message):
    assert_refused(get, RemoteFile("set/file.txt", f"{server.url}/{name}", sha256), message)


@pytest.mark.parametrize("listening", [False, True])
def test_no_network_or_no_answer(get, monkeypatch, listening):
    monkeypatch.setattr(network, "TIMEOUT_SECONDS", 0.05)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/file"
        assert_refused(get, RemoteFile("set/file.txt", url, SHA256), "check the network")


def test_a_bad_gateway_and_a_cut_connection_get_another_try(server, get):
    server.status, server.busy = 502, {"/file": [""]}
    assert get(RemoteFile("file.txt", f"{server.url}/file", SHA256)).read_bytes() == CONTENT
    assert_refused(get, RemoteFile("set/file.txt", f"{server.url}/cut", SHA256), "was cut")
    assert server.requests == ["/file"] * 2 + ["/cut"] * (network.RETRIES + 1)


def test_hugging_faces_files_come_from_its_mirror_at_a_fixed_revision(server, get, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", f"{server.url}/")
    get(RemoteFile("file.txt", DATASETS["distilgpt2"]["config.json"].url, SHA256))
    revision = "2290a62682d06624634c1f46a6ad5be0f47f38aa"
    assert server.requests == [f"/distilbert/distilgpt2/resolve/{revision}/config.json"]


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
    with pytest.raises(ValueError, match="was cut"):
        get(RemoteFolder("set/all", server.url, sha256, [*names, "cut"]))
    assert not (data_folder() / "set/all").exists()
    assert not (data_folder() / "set/all.part/cut").exists()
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
    for remote in remotes:
        assert re.fullmatch("[0-9a-f]{64}", remote.sha256)
        pinned = rf"{GITHUB}/[^/]+/[^/]+/([0-9a-f]{{40}}|r2\.\d+)/"
        assert re.match(HUGGING_FACE if "models/" in remote.path else pinned, remote.url)
    with pytest.raises(ValueError, match="'pbt'; choose from ptb"):
        fetch("pbt")


def test_a_large_file_is_streamed_with_its_size_first_and_progress(
    server, get, capsys, monkeypatch
):
    monkeypatch.setattr(downloads, "SECONDS_PER_LINE", 0)
    server.content = bytes(20_000_000)
    remote = RemoteFile("big", f"{server.url}/big", hashlib.sha256(server.content).hexdigest())
    tracemalloc.start()
    assert get(remote) == get(remote)  # the second call checks the kept file
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8_000_000
    first, *progress = capsys.readouterr().err.splitlines()
    assert first.startswith("Downloading 20.0 MB to ")
    assert len(progress) > 10 and progress[-1] == "  20 MB (100%)"


def test_a_busy_server_is_asked_again_when_it_says(server, get, monkeypatch):
    monkeypatch.setattr(network.time, "sleep", (waits := []).append)
    server.busy["/file"] = ["7", formatdate(time.time() + 100, usegmt=True), "soon"]
    assert get(RemoteFile("file.txt", f"{server.url}/file", SHA256)).read_bytes() == CONTENT
    assert waits[0] == 7 and 30 < waits[1] <= 100 and waits[2] == 4


@pytest.mark.parametrize("waits", [["3600"], ["0"] * 10])
def test_a_server_that_stays_busy_is_given_up(server, get, waits):
    server.busy["/file"] = waits
    assert_refused(get, RemoteFile("set/file.txt", f"{server.url}/file", SHA256), "429 .* later")


def test_a_second_attempt_asks_only_for_the_missing_files(server, get):
    names = [f"{i}.txt" for i in range(20)]
    sha256 = hashlib.sha256("".join(f"{SHA256}  {n}\n" for n in names).encode()).hexdigest()
    remote = RemoteFolder("set/all", server.url, sha256, names)
    server.busy = {"/3.txt": ["0"], "/19.txt": ["3600"]}
    with pytest.raises(ValueError, match="429"):
        get(remote)
    server.requests.clear()
    assert sorted(path.name for path in get(remote).iterdir()) == sorted(names)
    assert server.requests == ["/19.txt"]


def test_missing_certificates_get_their_remedy(server, get, monkeypatch):
    def unverified(url, timeout):
        raise URLError(ssl.SSLCertVerificationError("unable to get local issuer certificate"))

    monkeypatch.setattr(network, "urlopen", unverified)
    remote = RemoteFile("set/file.txt", f"{server.url}/file", SHA256)
    assert_refused(get, remote, "Install Certificates.command .* SSL_CERT_FILE")
