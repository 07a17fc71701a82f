"""Prometheus metrics. They count requests and imports, and say nothing of what was searched for."""

import contextlib
import time
from collections.abc import Iterator
from datetime import datetime

from apiflask import APIFlask
from flask import Response, g, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client import generate_latest as exposition
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from packlens.catalog import Catalog
from packlens.errors import CatalogError
from packlens.webui.lanes import Lane

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 5, 10)


class _Imports(Collector):
    """Read from the catalog at each scrape, since imports run in other processes."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def collect(self) -> Iterator[GaugeMetricFamily]:
        failed = GaugeMetricFamily("packlens_import_failed", "1 if a source's last import failed.", labels=["source"])
        succeeded = GaugeMetricFamily(
            "packlens_import_success_timestamp_seconds", "When a source was last imported.", labels=["source"]
        )
        with contextlib.suppress(CatalogError):  # The health check tells of that.
            status = self._catalog.status()
            for source, last in status.imports.items():
                failed.add_metric([source], bool(last.failed))
                succeeded.add_metric(
                    [source], datetime.fromisoformat(last.succeeded).timestamp() if last.succeeded else 0
                )
            yield GaugeMetricFamily("packlens_withdrawn_products", "Products out of the shop.", status.withdrawn)
        yield from (failed, succeeded)


class Metrics:
    def __init__(self, catalog: Catalog, lanes: list[Lane]) -> None:
        self._registry = registry = CollectorRegistry()
        registry.register(_Imports(catalog))
        ProcessCollector(registry=registry)
        self.verdicts = Counter("packlens_searches", "Searches answered.", ["verdict"], registry=registry)
        self._requests = Counter("packlens_requests", "HTTP requests.", ["endpoint", "status"], registry=registry)
        self._seconds = Histogram(
            "packlens_request_seconds", "Time to answer.", ["endpoint"], buckets=_SECONDS, registry=registry
        )
        taken = Gauge("packlens_lane_taken", "Searches that run or wait.", ["lane"], registry=registry)
        places = Gauge("packlens_lane_places", "Searches that may run or wait.", ["lane"], registry=registry)
        for lane in lanes:
            taken.labels(lane.name).set_function(lane.load)
            places.labels(lane.name).set(lane.places)

    def watch(self, app: APIFlask) -> None:
        app.before_request(self._start)
        app.after_request(self._count)

    def response(self) -> Response:
        return Response(exposition(self._registry), content_type=CONTENT_TYPE_LATEST)

    def _start(self) -> None:
        g.started = time.perf_counter()

    def _count(self, response: Response) -> Response:
        endpoint = request.endpoint or "unknown"
        self._requests.labels(endpoint, response.status_code).inc()
        self._seconds.labels(endpoint).observe(time.perf_counter() - g.started)
        return response
