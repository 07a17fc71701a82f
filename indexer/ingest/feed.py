"""A table or feed at a URL. It is not trusted, and its URL may hold secrets."""

import dataclasses
import gzip
import hashlib
import io
import re
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from packlens.errors import PhotoError, SourceError
from packlens.indexer.ingest.fetch import Fetcher
from packlens.indexer.sources import limits
from packlens.indexer.sources.locations import without_login
from packlens.records import Listing

_SECRET = re.compile(r"(?i)key|token|secret|pass|pwd|auth|sig|credential|expires|^x-(amz|goog)-")
_SELF_CLOSING = re.compile(rb"PK\x03\x04|[\xef\xbb\xbf\xff\xfe\s\0]*<")  # A workbook and XML show where they end.
_UNMEASURED = "The server did not say how long the feed is, so it may be cut off. No product was removed."


class Feed:
    """Its `name` has no login and no query. Images may be on public addresses or, if the URL is `trusted`, its host.

    After `listing`, `stamp` is for the next request, and `whole` says that the feed is known not to be cut off.
    """

    def __init__(self, url: str, *, trusted: bool) -> None:
        self._url, self.stamp, self.whole = url, "", False
        try:
            parts = urlsplit(without_login(url))
        except ValueError:
            raise SourceError("The feed's URL is not valid.") from None
        # Two feeds may differ only in their query, and one feed stays itself when its key is renewed.
        query = sorted(pair for pair in parse_qsl(parts.query, keep_blank_values=True) if not _SECRET.search(pair[0]))
        self.name = f"{parts.scheme}://{parts.netloc}{parts.path}" + (f"#{_digest(repr(query))}" if query else "")
        self._host = (parts.hostname or "") if trusted else ""
        self.fetcher = Fetcher(private_hosts=False, own_host=self._host)

    def listing(self, read: Callable[[Path], Listing], stamp: str, settings: str) -> Listing | None:
        """None where neither the feed, its URL nor the import's `settings` have changed since the `stamp`."""
        prefix = _digest(self._url + settings)
        patient = Fetcher(False, own_host=self._host, timeout=120, total=1800, max_bytes=limits.MAX_TABLE_BYTES)
        try:
            fetched = patient.fetch(self._url, stamp.removeprefix(prefix) if stamp.startswith(prefix) else "")
        except PhotoError as error:
            raise SourceError(f"{self.name}: {error}.") from None
        self.stamp = prefix + fetched.stamp
        if (data := fetched.data) is None:
            return None
        if packed := data.startswith(b"\x1f\x8b"):
            data = self._unpacked(data)
        self.whole = fetched.measured or packed or bool(_SELF_CLOSING.match(data))
        if not self.whole and not data.rstrip(b"\0").endswith((b"\n", b"\r")):
            raise SourceError(f"{self.name}: ends within a row, and may be cut off, so nothing was imported.")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "feed")
            try:
                path.write_bytes(data)
                listing = read(path)
            except (SourceError, OSError) as error:
                raise SourceError(str(error).replace(str(path), self.name)) from None
        problems = tuple(dataclasses.replace(problem, file=self.name) for problem in listing.problems)
        return dataclasses.replace(listing, problems=problems, notes=listing.notes + (_UNMEASURED,) * (not self.whole))

    def _unpacked(self, data: bytes) -> bytes:
        allowed = min(limits.MAX_TABLE_BYTES, limits.MAX_PACKING * max(len(data), 100_000))
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(allowed + 1)
        except (OSError, EOFError, zlib.error):
            raise SourceError(f"{self.name}: is damaged or cut off, so nothing was imported.") from None
        limits.enforce(self.name, len(data), allowed, "bytes once unpacked")
        return data


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
