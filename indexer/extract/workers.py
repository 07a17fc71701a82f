"""Where catalog photos are decoded and extracted: this machine's cores, its GPU, or a Ray cluster."""

import contextlib
import functools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from packlens.indexer.extract.batch import GPU_BATCH, Attempt, Original, Workers, extract_batch

if TYPE_CHECKING:
    from packlens.encoder.extractor import Extractor

Item = TypeVar("Item")
Result = TypeVar("Result")

_LOOK_AHEAD = 2048  # Items that may wait behind unfinished work. They hold no photo.


def in_order(submit: Callable[[Item], "Future[Result]"], items: Iterable[Item], window: int) -> Iterator[Result]:
    """Results in the items' order, with at most `window` of them under way."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) >= window:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def extract_all(
    items: Iterable[tuple[Item, Original | None]], extractor: Callable[[], "Extractor"], ray: str | None = None
) -> Generator[tuple[Item, Attempt | None], None, None]:
    """Each item with what came of its original, in order. No model is loaded until an item has an original."""
    with contextlib.ExitStack() as stack:
        workers = functools.cache(lambda: stack.enter_context(_start(extractor(), ray)))
        pending: deque[tuple[list[tuple[Item, bool]], Future[list[Attempt]] | None]] = deque()
        group: list[tuple[Item, bool]] = []
        originals: list[Original] = []

        def finish_oldest() -> Iterator[tuple[Item, Attempt | None]]:
            members, future = pending.popleft()
            outcomes = iter(future.result() if future else ())
            return ((item, next(outcomes) if is_new else None) for item, is_new in members)

        for item, original in items:
            if original is None and not pending and not group:
                yield item, None
                continue
            group.append((item, original is not None))
            originals += [original] if original else []
            if len(originals) == workers().batch or len(group) == _LOOK_AHEAD:
                pending.append((group, workers().submit(originals) if originals else None))
                group, originals = [], []
                if len(pending) >= workers().window:
                    yield from finish_oldest()
        pending.append((group, workers().submit(originals) if originals else None))
        while pending:
            yield from finish_oldest()


@contextlib.contextmanager
def _start(extractor: "Extractor", ray: str | None) -> Iterator[Workers]:
    from packlens.encoder.towers.backbone import has_cuda

    if ray:
        from packlens.indexer.extract.cluster import cluster_workers

        with cluster_workers(extractor, ray) as workers:
            yield workers
        return
    with local_threads() as (pool, window):
        yield Workers(
            lambda batch: pool.submit(extract_batch, extractor, batch), GPU_BATCH if has_cuda() else 1, window
        )


@contextlib.contextmanager
def local_threads() -> Iterator[tuple[ThreadPoolExecutor, int]]:
    """This machine's threads, and how many tasks keep them busy."""
    threads = min(8, (os.cpu_count() or 1) + 1)
    pool = ThreadPoolExecutor(threads, thread_name_prefix="extract")
    try:
        yield pool, 2 * threads
    finally:
        pool.shutdown(cancel_futures=True)
