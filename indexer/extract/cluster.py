"""Runs extraction on a Ray cluster that is already up."""

import contextlib
import functools
import os
import socket
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from packlens.encoder.cache import cached_file
from packlens.encoder.features import Extraction
from packlens.errors import InvalidError, ModelError, PacklensError, import_extra
from packlens.indexer.extract.batch import GPU_BATCH, Attempt, Original, Workers, extract_batch
from packlens.indexer.sources.locations import without_login

if TYPE_CHECKING:
    from packlens.encoder.extractor import Extractor

_RETRIES = 8  # Of a batch whose worker or machine was lost.
_CPU_BATCH = 4  # Enough that a task's overhead is small beside its work.


@contextlib.contextmanager
def cluster_workers(extractor: "Extractor", address: str) -> Iterator[Workers]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    ray = import_extra("ray", "ray")
    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            _join(ray, address)
            stack.callback(ray.shutdown)
        resources = ray.cluster_resources()
        gpus = int(resources.get("GPU", 0))
        # Without max_calls, Ray ends a GPU worker after each task, and the next one loads the model again.
        task = ray.remote(max_retries=_RETRIES, max_calls=0, num_cpus=1, num_gpus=min(gpus, 1))(_extract_remotely)
        tuned = ray.put(extractor.tuned.read_bytes() if extractor.tuned else b"")
        try:
            yield Workers(
                # The weights travel inside a list, so that only a worker that lacks them fetches them.
                lambda originals: task.remote(extractor.extraction, extractor.fingerprint, [tuned], originals).future(),
                batch=GPU_BATCH if gpus else _CPU_BATCH,
                window=2 * (gpus or int(resources.get("CPU", 1))),
            )
        except ray.exceptions.RayError as error:
            cause = str(getattr(error, "cause", error)).strip().rpartition("\n")[2].rstrip(".")
            raise PacklensError(
                f"The Ray cluster failed: {cause}. Every node needs this release of packlens. A rerun resumes."
            ) from error


def _join(ray: Any, address: str) -> None:
    """Only ever join: given "local", Ray would start a cluster, whose head probes for a cloud's metadata."""
    try:
        if address != "auto":
            head = urlsplit(address if "://" in address else f"//{address}")
            if not (head.hostname and head.port):
                raise InvalidError("--ray takes the HOST:PORT of a running cluster's head, or auto.")
            # Ray itself tries a closed port for many minutes.
            socket.create_connection((head.hostname, head.port), timeout=10).close()
        ray.init(address, log_to_driver=False, logging_level="ERROR")
    except (OSError, ValueError, RuntimeError) as error:
        raise PacklensError(f"No Ray cluster can be joined at {without_login(address)}: {error}") from error


def _extract_remotely(
    extraction: Extraction, fingerprint: str, tuned: list[Any], originals: list[Original]
) -> list[Attempt]:
    if extraction.tuned:
        cached_file(extraction.tuned, lambda: import_extra("ray", "ray").get(tuned[0]))
    extractor = _worker_extractor(extraction)
    if extractor.fingerprint != fingerprint:
        raise ModelError(f"A worker has other weights for {extraction.backbone} than this machine.")
    return extract_batch(extractor, originals)


@functools.lru_cache(maxsize=1)
def _worker_extractor(extraction: Extraction) -> "Extractor":
    from packlens.encoder.extractor import Extractor

    return Extractor(extraction, cached_file(extraction.tuned, bytes) if extraction.tuned else None)
