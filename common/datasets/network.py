"""One HTTP request. A busy server is asked again, and any other failure ends in one line."""

import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import urlopen

from common.output.printing import notice

TIMEOUT_SECONDS = 30.0  # of silence from the server
BUSY = (429, 503)  # Too Many Requests, Service Unavailable
RETRIES = 5
LONGEST_WAIT = 120  # seconds


class Response:
    """The answer to a GET of `url`: its `size` in bytes, 0 if it is not stated, and its chunks."""

    def __init__(self, url: str) -> None:
        self.url = url
        with _explained(url):
            self._stream = _open(url)
        self.size = self._stream.length or 0

    def chunks(self, size: int) -> Iterator[bytes]:
        """Yield the content as it arrives, `size` bytes at a time."""
        with _explained(self.url), self._stream as stream:
            while chunk := stream.read(size):
                yield chunk
            if stream.length:  # bytes that were promised and never came
                raise ConnectionResetError


def _open(url: str) -> Any:
    for attempt in range(RETRIES):
        try:
            return urlopen(url, timeout=TIMEOUT_SECONDS)
        except HTTPError as error:
            wait = _seconds(error.headers.get("Retry-After", ""), default=2**attempt)
            if error.code not in BUSY or wait > LONGEST_WAIT:
                raise
            error.close()
        notice(f"The server is busy; asking again in {wait:.0f} s.")
        time.sleep(wait)
    return urlopen(url, timeout=TIMEOUT_SECONDS)


def _seconds(retry_after: str, default: float) -> float:
    """The header holds a number of seconds or a date."""
    if date := parsedate_tz(retry_after):
        return max(mktime_tz(date) - time.time(), 0)
    return int(retry_after) if retry_after.strip().isdecimal() else default


@contextmanager
def _explained(url: str) -> Iterator[None]:
    try:
        yield
        return
    except HTTPError as error:
        error.close()
        later = "; try again later" if error.code in BUSY else ""
        cause = f"the server answered {error.code} {error.reason}{later}"
    except (HTTPException, ConnectionResetError):
        cause = "the connection was cut; try again"
    except OSError as error:
        reason = getattr(error, "reason", None) or error
        cause = f"{reason}; check the network"
        if isinstance(reason, ssl.SSLCertVerificationError):
            cause = (
                "Python cannot verify the server's certificate. On macOS, run Install "
                "Certificates.command in Python's folder under Applications; or set "
                "SSL_CERT_FILE to a file of trusted certificates"
            )
    raise ValueError(f"cannot download {url}: {cause}")
