"""Bounds the searches that run and wait, so that an overloaded server says so instead of falling behind."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from flask_babel import _
from werkzeug.exceptions import ServiceUnavailable

T = TypeVar("T")

RETRY_AFTER = 2  # Seconds: about the time in which a full queue empties.


def busy() -> ServiceUnavailable:
    return ServiceUnavailable(_("The server is busy. Try again in a moment."), retry_after=RETRY_AFTER)


class Lane:
    """Runs work on a few threads of its own, which keeps the models' buffers and the heap to those few."""

    def __init__(self, name: str, workers: int, queue: int) -> None:
        self.name, self.places = name, workers + queue
        self._taken = 0
        self._counting = threading.Lock()
        self._threads = ThreadPoolExecutor(workers, thread_name_prefix=name)

    def run(self, work: Callable[[], T]) -> T:
        with self._counting:
            if self._taken >= self.places:
                raise busy()
            self._taken += 1
        try:
            return self._threads.submit(work).result()
        finally:
            with self._counting:
                self._taken -= 1

    def load(self) -> int:
        """The searches that run or wait."""
        return self._taken

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
