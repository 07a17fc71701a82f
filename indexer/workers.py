"""Where catalog photos are decoded and extracted: this machine's cores, its GPU, or a Ray cluster."""

import contextlib
import functools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from packlens import photos
from packlens.encoder.cache import cached_file
from packlens.encoder.features import Extraction, Features
from packlens.errors import ModelError, PacklensError, PhotoError, import_extra
from packlens.records import Box

if TYPE_CHECKING:
    from packlens.encoder.extractor import Extractor

Item = TypeVar("Item")
Result = TypeVar("Result")

_LOOK_AHEAD = 2048  # Items that may wait behind unfinished work. They hold no photo.


@dataclass(frozen=True)
class Job:
    data: bytes
    crop: Box | None = None


@dataclass(frozen=True)
class Extracted:
    features: Features
    jpeg: bytes


Outcome = Extracted | PhotoError


@dataclass(frozen=True)
class Workers:
    """`submit` takes up to `batch` jobs at once; `window` batches keep every worker busy."""

    submit: Callable[[Sequence[Job]], "Future[list[Outcome]]"]
    batch: int
    window: int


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
    items: Iterable[tuple[Item, Job | None]], extractor: Callable[[], "Extractor"], ray: str | None = None
) -> Generator[tuple[Item, Outcome | None], None, None]:
    """Each item with its job's outcome, in order. No model is loaded until an item has a job."""
    with contextlib.ExitStack() as stack:
        workers = functools.cache(lambda: stack.enter_context(_start(extractor(), ray)))
        pending: deque[tuple[list[tuple[Item, bool]], Future[list[Outcome]] | None]] = deque()
        group: list[tuple[Item, bool]] = []
        jobs: list[Job] = []

        def finish_oldest() -> Iterator[tuple[Item, Outcome | None]]:
            members, future = pending.popleft()
            outcomes = iter(future.result() if future else ())
            return ((item, next(outcomes) if has_job else None) for item, has_job in members)

        for item, job in items:
            if job is None and not pending and not group:
                yield item, None
                continue
            group.append((item, job is not None))
            jobs += [job] if job else []
            if len(jobs) == workers().batch or len(group) == _LOOK_AHEAD:
                pending.append((group, workers().submit(jobs) if jobs else None))
                group, jobs = [], []
                if len(pending) >= workers().window:
                    yield from finish_oldest()
        pending.append((group, workers().submit(jobs) if jobs else None))
        while pending:
            yield from finish_oldest()


def extract_batch(extractor: "Extractor", jobs: Sequence[Job]) -> list[Outcome]:
    from packlens.encoder.backbone import has_cuda

    decoded: list[Any] = []
    for job in jobs:
        try:
            decoded.append(photos.decode(job.data, job.crop).pixels)
        except PacklensError as error:
            decoded.append(PhotoError(str(error)))
    good = [pixels for pixels in decoded if not isinstance(pixels, PhotoError)]
    found = iter(extractor.catalog_features(good, "cuda" if has_cuda() else None) if good else ())
    return [p if isinstance(p, PhotoError) else Extracted(next(found), photos.to_jpeg(p)) for p in decoded]


@contextlib.contextmanager
def _start(extractor: "Extractor", ray: str | None) -> Iterator[Workers]:
    from packlens.encoder.backbone import has_cuda

    if ray:
        with _cluster(extractor, ray) as workers:
            yield workers
        return
    threads = min(8, (os.cpu_count() or 1) + 1)
    pool = ThreadPoolExecutor(threads, thread_name_prefix="extract")
    try:
        yield Workers(lambda jobs: pool.submit(extract_batch, extractor, jobs), 32 if has_cuda() else 1, 2 * threads)
    finally:
        pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def _cluster(extractor: "Extractor", address: str) -> Iterator[Workers]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    ray = import_extra("ray", "ray")
    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            try:
                ray.init(address, log_to_driver=False, logging_level="ERROR")
            except (ConnectionError, ValueError) as error:
                raise PacklensError(f"No Ray cluster answers at {address}: {error}") from error
            stack.callback(ray.shutdown)
        resources = ray.cluster_resources()
        needs = {"num_gpus": 1} if resources.get("GPU") else {"num_cpus": 1}
        task = ray.remote(max_retries=8, **needs)(_extract_remotely)
        tuned = ray.put(extractor.tuned.read_bytes() if extractor.tuned else b"")
        yield Workers(
            # The weights travel inside a list, so that only a worker that lacks them fetches them.
            lambda jobs: task.remote(extractor.extraction, extractor.fingerprint, [tuned], jobs).future(),
            batch=32 if resources.get("GPU") else 4,
            window=2 * int(resources.get("GPU") or resources.get("CPU", 1)),
        )


def _extract_remotely(extraction: Extraction, fingerprint: str, tuned: list[Any], jobs: list[Job]) -> list[Outcome]:
    if extraction.tuned:
        cached_file(extraction.tuned, lambda: import_extra("ray", "ray").get(tuned[0]))
    extractor = _worker_extractor(extraction)
    if extractor.fingerprint != fingerprint:
        raise ModelError(f"A Ray worker has other weights for {extraction.backbone} than this machine.")
    return extract_batch(extractor, jobs)


@functools.lru_cache(maxsize=1)
def _worker_extractor(extraction: Extraction) -> "Extractor":
    from packlens.encoder.extractor import Extractor

    return Extractor(extraction, cached_file(extraction.tuned, bytes) if extraction.tuned else None)
