"""What the routes of one application share."""

from collections.abc import Mapping
from typing import Any

from flask import current_app

from packlens.catalog import Catalog
from packlens.search.answer import SearchResult
from packlens.webui.auth.credentials import Credentials
from packlens.webui.jobs.runner import Jobs
from packlens.webui.lanes import Lane
from packlens.webui.metrics import Metrics
from packlens.webui.options import Options
from packlens.webui.settings import SiteSettings
from packlens.webui.upkeep import Upkeep


class Site:
    def __init__(self, catalog: Catalog, options: Options) -> None:
        self.catalog, self.options = catalog, options
        self.settings = SiteSettings(catalog.settings)
        self.credentials = Credentials(catalog.settings, options.one_off_password)
        self.photo_lane = Lane("photos", options.workers, options.queue)
        # The first query with words may wait half a minute for the text tower. Photos must not queue behind it.
        self.word_lane = Lane("words", options.workers, options.queue)
        # A shelf costs as much as dozens of single searches, so one runs at a time, and few wait.
        self.shelf_lane = Lane("shelves", 1, options.queue // 8)
        self.lanes = [self.photo_lane, self.word_lane, self.shelf_lane]
        self.metrics = Metrics(catalog, self.lanes)
        self.jobs = Jobs(catalog, options.location)
        self.upkeep = Upkeep(catalog)

    def search(self, photo: bytes | None, query: Mapping[str, Any], *, counted: bool = True) -> SearchResult:
        """`Catalog.search` for anyone: within the server's capacity, and by published attributes only.

        A search that only refines another is not `counted` for the manager.
        """
        if attributes := query.get("attributes"):
            self.settings.shopfront().require_published(attributes)
        lane = self.shelf_lane if query.get("all") else self.word_lane if query.get("text") else self.photo_lane
        result = lane.run(lambda: self.catalog.search(photo, **query))
        self.metrics.verdicts.labels("no photo" if photo is None else result.verdict).inc()
        if counted and photo is not None:
            self.upkeep.count(result.verdict or "none")
        elif counted and query.get("text"):
            self.upkeep.count("words none" if result.verdict == "none" else "words")
        return result

    def is_empty(self) -> bool:
        return not self.catalog.products(limit=1).products

    def close(self) -> None:
        for lane in self.lanes:
            lane.close()
        self.jobs.close()
        self.upkeep.close()


def site() -> Site:
    """The site that the current request belongs to."""
    return current_app.extensions["packlens"]
