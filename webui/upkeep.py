"""What a server does between requests: it stores its counts of searches, and lets old feedback expire."""

import contextlib
import threading
import time
from collections import Counter
from datetime import UTC, datetime

from packlens.catalog import Catalog
from packlens.errors import CatalogError

_STORE_EVERY, _EXPIRE_EVERY = 60, 3600  # Seconds.


class Upkeep:
    """Counts are gathered in memory, so that a search never waits for the database's writer."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._counts: Counter[tuple[str, str]] = Counter()
        self._counting, self._closed = threading.Lock(), threading.Event()
        threading.Thread(target=self._run, name="upkeep", daemon=True).start()

    def count(self, verdict: str) -> None:
        with self._counting:
            self._counts[datetime.now(UTC).date().isoformat(), verdict] += 1

    def store_counts(self) -> None:
        with self._counting:
            counts, self._counts = self._counts, Counter()
        try:
            if counts:
                self._catalog.tallies.add(counts)
        except CatalogError:  # They wait for the next time.
            with self._counting:
                self._counts += counts

    def close(self) -> None:
        self._closed.set()
        self.store_counts()

    def _run(self) -> None:
        due = 0.0
        while not self._closed.wait(_STORE_EVERY):
            self.store_counts()
            if time.monotonic() >= due:
                with contextlib.suppress(CatalogError):
                    self._catalog.feedback.expire()
                    due = time.monotonic() + _EXPIRE_EVERY
