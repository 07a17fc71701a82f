"""A photo's bytes from a disk or a web server, unless a stamp shows that they have not changed."""

import json
import re
import stat
import string
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urljoin, urlsplit

from urllib3 import BaseHTTPResponse, Retry, exceptions
from urllib3.util import parse_url

from packlens import photos
from packlens.errors import PhotoError
from packlens.indexer.ingest.connections import Connections, deadline
from packlens.indexer.sources.locations import is_url

__all__ = ["Fetched", "Fetcher", "is_url"]

ATTEMPTS = 3
MAX_REDIRECTS = 10
MAX_WAIT = 60.0
"""The longest Retry-After, in seconds, that is waited for."""
DEAD_AFTER = 5
"""Photos in a row that a host must fail to serve before it is given a rest. One bad link is not enough."""
REST = 120.0
"""Seconds between tries of a dead host."""

_BUSY = frozenset({408, 429, 500, 502, 503, 504})
_PLACEHOLDER = re.compile(
    r"(?i)(?<![a-z])(?:placeholder|unavailable|missing|(?:no|not)[-_]?(?:image|img|photo|picture|found|available)"
    r"|coming[-_]?soon)(?![a-z])[^/]*$|/(?:404|default)\.\w+$"
)
_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


@dataclass(frozen=True)
class Fetched:
    """A photo's bytes, or None where it is unchanged, and the stamp to pass next time.

    A download is `measured` if the server said where it ends, so that it cannot have been cut off unnoticed.
    """

    data: bytes | None
    stamp: str
    redirected: bool = field(default=False, compare=False)
    measured: bool = field(default=True, compare=False)


class _HostError(PhotoError):
    """The host failed rather than the photo. `wait` is its Retry-After, if it sent one."""

    def __init__(self, cause: str, *, retry: bool = True, wait: float | None = None) -> None:
        super().__init__(cause)
        self.retry = retry
        self.wait = wait


@dataclass
class _Host:
    failures: int = 0
    cause: str = ""
    resting_until: float = 0.0
    busy_until: float = 0.0


class Fetcher:
    """Fetches photos from any number of threads. Failures raise `PhotoError` with the cause alone.

    With `private_hosts=False` it connects to public addresses and `own_host` only. `timeout` bounds each
    silence of a server, `total` a whole download, and `backoff` is the first pause before a retry, all in seconds.
    """

    def __init__(
        self,
        private_hosts: bool = True,
        *,
        own_host: str = "",
        timeout: float = 20.0,
        total: float = 300.0,
        backoff: float = 0.5,
        max_bytes: int = photos.MAX_BYTES,
    ) -> None:
        self._connections = Connections(private_hosts, timeout)
        self._own = {own_host: Connections(True, timeout)} if own_host else {}
        self._total, self._max_bytes = total, max_bytes
        self._backoff = backoff
        self._hosts: dict[str | None, _Host] = {}
        self._lock = threading.Lock()

    def fetch(self, location: str, stamp: str = "") -> Fetched:
        """The photo at a path or URL. `stamp` is the one from its last fetch."""
        if not is_url(location):
            return _read_file(Path(location), stamp, self._max_bytes)
        try:
            host = self._admit(parse_url(location).netloc)
            return self._download(location, stamp, host)
        except ValueError:
            raise PhotoError("the URL is not valid") from None

    def _admit(self, name: str | None) -> _Host:
        """Refuse at once for a dead host, but let one photo through after each rest."""
        with self._lock:
            host = self._hosts.setdefault(name, _Host())
            if host.failures >= DEAD_AFTER:
                if time.monotonic() < host.resting_until:
                    raise PhotoError(f"not tried, because the host keeps failing: {host.cause}")
                host.resting_until = time.monotonic() + REST
            return host

    def _download(self, url: str, stamp: str, host: _Host) -> Fetched:
        attempt = 0
        while True:
            attempt += 1
            pause = host.busy_until - time.monotonic()
            if pause > MAX_WAIT:
                raise PhotoError(f"not tried, because the host asked to wait {pause:.0f} s more")
            time.sleep(max(pause, 0))
            try:
                fetched = self._attempt(url, stamp)
            except _HostError as error:
                with self._lock:
                    host.busy_until = max(host.busy_until, time.monotonic() + (error.wait or 0))
                    if attempt == ATTEMPTS or not error.retry:
                        host.failures += 1
                        host.cause, host.resting_until = str(error), time.monotonic() + REST
                        raise PhotoError(str(error)) from None
                if not error.wait:
                    time.sleep(self._backoff * 2 ** (attempt - 1))
            except PhotoError:
                host.failures = 0
                raise
            else:
                host.failures = 0
                return fetched

    def _attempt(self, url: str, stamp: str) -> Fetched:
        conditions = json.loads(stamp) if stamp.startswith("{") else {}
        try:
            with deadline(self._total):
                for hop in range(MAX_REDIRECTS + 1):
                    connections = self._own.get((parse_url(url).host or "").strip("[]"), self._connections)
                    with connections.get(url, conditions) as response:
                        if conditions and response.status == 304:
                            return Fetched(None, stamp)
                        if not (target := response.get_redirect_location()):
                            return _take(response, hop > 0, self._max_bytes)
                    url = _followed(url, target)
        except exceptions.LocationValueError:
            raise PhotoError("the URL is not valid") from None
        except exceptions.SSLError as error:
            raise _HostError(f"the secure connection failed: {error}", retry=False) from None
        except exceptions.NameResolutionError:
            raise _HostError("the host name is unknown") from None
        except (exceptions.NewConnectionError, exceptions.ProxyError):
            raise _HostError("the host cannot be reached") from None
        except (exceptions.TimeoutError, TimeoutError):
            raise _HostError("the download timed out", retry=False) from None
        except (exceptions.HTTPError, OSError):
            raise _HostError("the connection broke before the file was complete") from None
        raise PhotoError(f"the server redirects more than {MAX_REDIRECTS} times")


def _followed(url: str, location: str) -> str:
    # Python reads a header's bytes as Latin-1. Servers mean them as they are, which is mostly UTF-8.
    target = urljoin(url, quote(location.encode("latin-1"), safe=string.punctuation))
    if not is_url(target):
        raise PhotoError("the server redirects to something other than an http(s) URL")
    path = urlsplit(target).path
    if _PLACEHOLDER.search(path) and not _PLACEHOLDER.search(urlsplit(url).path):
        raise PhotoError(f"the server redirects to the placeholder {path[-80:]}")
    return target


def _take(response: BaseHTTPResponse, redirected: bool, max_bytes: int) -> Fetched:
    if response.status != 200:
        cause = f"the server answered HTTP {response.status} {response.reason or ''}".strip()
        if response.status not in _BUSY:
            raise PhotoError(cause)
        try:
            wait = Retry().get_retry_after(response)
        except exceptions.InvalidHeader:
            wait = None
        if wait and wait > MAX_WAIT:
            raise _HostError(f"{cause} and asked to wait {wait:.0f} s", retry=False, wait=wait)
        raise _HostError(cause, wait=wait)
    _check_size(response.length_remaining or 0, max_bytes)
    measured = response.length_remaining is not None or response.chunked
    data = bytearray()
    for chunk in response.stream(1 << 18):
        data += chunk
        _check_size(len(data), max_bytes)
    conditions = {ask: response.headers[name] for name, ask in _VALIDATORS.items() if name in response.headers}
    return Fetched(bytes(data), json.dumps(conditions) if conditions else "", redirected, measured)


def _read_file(path: Path, stamp: str, max_bytes: int) -> Fetched:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise PhotoError("this is a folder or a device, not a file")
        # The change time and inode give away a replacement that keeps the size and modification time.
        current = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
        if current == stamp:
            return Fetched(None, stamp)
        _check_size(status.st_size, max_bytes)
        return Fetched(path.read_bytes(), current)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise PhotoError("no such file") from None
    except OSError as error:
        raise PhotoError(f"the file cannot be read: {error.strerror}") from None


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise PhotoError(f"the file is larger than {max_bytes // 1_000_000} MB")
