"""HTTP requests. After a failure that may pass, a download starts again; any other is one line."""

import os
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPException
from typing import Any, TypeVar
from urllib.error import HTTPError
from urllib.request import urlopen

from common.datasets.catalog import HUGGING_FACE
from common.output.printing import notice

T = TypeVar("T")

TIMEOUT_SECONDS = 30.0  # of silence from the server
BUSY = (429, 500, 502, 503, 504)  # too many requests, or a server or its gateway in trouble
RETRIES = 5
LONGEST_WAIT = 120  # seconds


class _Passing(ValueError):
    """A failure that may be over after `wait` seconds, or after a wait of our choice."""

    wait: float | None = None


class Response:
    """The answer to a GET of `url`: its `size` in bytes, 0 if it is not stated, and its chunks."""

    def __init__(self, url: str) -> None:
        self.url = url
        with _explained(url):
            self._stream = urlopen(_mirrored(url), timeout=TIMEOUT_SECONDS)
        self.size = self._stream.length or 0

    def chunks(self, size: int) -> Iterator[bytes]:
        """Yield the content as it arrives, `size` bytes at a time."""
        with _explained(self.url), self._stream as stream:
            while chunk := stream.read(size):
                yield chunk
            if stream.length:  # bytes that were promised and never came
                raise ConnectionResetError


def with_retries(download: Callable[[], T]) -> T:
    """Call `download`, and again after a busy server or a cut connection."""
    for attempt in range(RETRIES):
        try:
            return download()
        except _Passing as error:
            wait = 2**attempt if error.wait is None else error.wait
            if wait > LONGEST_WAIT:
                raise
        notice(f"The server is busy, or the connection was cut; asking again in {wait:.0f} s.")
        time.sleep(wait)
    return download()


def _mirrored(url: str) -> str:
    """Hugging Face's own tools take the address of a mirror from HF_ENDPOINT."""
    mirror = os.environ.get("HF_ENDPOINT", "").rstrip("/")
    return url.replace(HUGGING_FACE, mirror, 1) if mirror else url


def _seconds(retry_after: str) -> float | None:
    """The header holds a number of seconds or a date."""
    if date := parsedate_tz(retry_after):
        return max(mktime_tz(date) - time.time(), 0)
    return int(retry_after) if retry_after.strip().isdecimal() else None


@contextmanager
def _explained(url: str) -> Iterator[None]:
    kind: type = ValueError
    wait = None
    try:
        yield
        return
    except HTTPError as error:
        error.close()
        later = "; try again later" if error.code in BUSY else ""
        cause = f"the server answered {error.code} {error.reason}{later}"
        if error.code in BUSY:
            kind, wait = _Passing, _seconds(error.headers.get("Retry-After", ""))
    except (HTTPException, ConnectionResetError):
        kind, cause = _Passing, "the connection was cut; try again"
    except OSError as error:
        reason = getattr(error, "reason", None) or error
        cause = f"{reason}; check the network"
        if isinstance(reason, ssl.SSLCertVerificationError):
            cause = (
                "Python cannot verify the server's certificate. On macOS, run Install "
                "Certificates.command in Python's folder under Applications; or set "
                "SSL_CERT_FILE to a file of trusted certificates"
            )
    failure: Any = kind(f"cannot download {_mirrored(url)}: {cause}")
    failure.wait = wait
    raise failure
