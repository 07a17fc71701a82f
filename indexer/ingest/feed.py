"""A table or feed at a URL. It is not trusted, and its URL may hold secrets."""

import dataclasses
import gzip
import io
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from packlens.errors import PhotoError, SourceError
from packlens.indexer.ingest.fetch import Fetcher
from packlens.indexer.sources import limits
from packlens.indexer.sources.locations import without_login
from packlens.records import Listing
from packlens.scratch import Scratch

_SELF_CLOSING = re.compile(rb"PK\x03\x04|[\xef\xbb\xbf\xff\xfe\s\0]*<")  # A workbook and XML show where they end.
_UNMEASURED = "The server did not say how long the feed is, so it may be cut off. No product was removed."


class Feed:
    """Messages call it `name`. Images may be on public addresses or, if the URL is `trusted`, its host.

    After `listing`, `whole` says that the download is known not to be cut off.
    """

    def __init__(self, url: str, name: str, *, trusted: bool) -> None:
        self._url, self.name, self.whole = url, name, False
        try:
            host = urlsplit(without_login(url)).hostname or ""
        except ValueError:
            raise SourceError("The feed's URL is not valid.") from None
        self._host = host if trusted else ""
        self.fetcher = Fetcher(private_hosts=False, own_host=self._host)

    def listing(self, read: Callable[[Path], Listing]) -> Listing:
        patient = Fetcher(False, own_host=self._host, timeout=120, total=1800, max_bytes=limits.MAX_TABLE_BYTES)
        try:
            fetched = patient.fetch(self._url)
        except PhotoError as error:
            raise SourceError(f"{self.name}: {error}.") from None
        data = fetched.data or b""
        if packed := data.startswith(b"\x1f\x8b"):
            data = self._unpacked(data)
        self.whole = fetched.measured or packed or bool(_SELF_CLOSING.match(data))
        with Scratch() as folder:
            path = folder / "feed"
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
