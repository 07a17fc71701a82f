"""The import: settles each product as its photos arrive, and commits every second, so that a rerun resumes."""

import contextlib
import time
from dataclasses import dataclass

from packlens.errors import InvalidError
from packlens.indexer.descriptions import record_changes
from packlens.indexer.extract.batch import Extracted
from packlens.indexer.ingest import prune
from packlens.indexer.ingest.fetch import Fetcher
from packlens.indexer.ingest.intake import Arrival, Arrivals
from packlens.indexer.ingest.merge import Merger, Plan
from packlens.indexer.ingest.report import IndexReport, Ledger
from packlens.indexer.loaded_model import ModelLoader
from packlens.indexer.sources.coverage import PartialListing
from packlens.indexer.sources.locations import without_login
from packlens.indexer.store import gallery, models, products
from packlens.indexer.store.gallery import StoredLink
from packlens.records import Entry, Listing, Progress

_COMMIT_SECONDS = 1.0


@dataclass(frozen=True)
class ImportOptions:
    """`source` is the name that the catalog records; `file` is the one that messages show."""

    source: str
    file: str
    prune: bool = False
    confirmed: bool = False
    dry_run: bool = False
    ray: str | None = None


class Import:
    """One run. Unless it is a dry run, the caller holds the writer's lock and the catalog has a live model."""

    def __init__(self, loader: ModelLoader, fetcher: Fetcher, listing: Listing, options: ImportOptions) -> None:
        store = self._store = loader.store
        self._listing, self._options = listing, options
        self._source = products.source_name(options.source)
        self._model = None
        if store.exists():
            with store.read() as connection:
                self._model = loader.load(connection) if models.find(connection) else None
        coverage = listing.coverage if isinstance(listing, PartialListing) else None
        self._merger = Merger(self._source, coverage, options.prune)
        self._arrivals = Arrivals(store, fetcher, self._model, options.dry_run, options.ray)
        self._ledger = Ledger(self._source, options.file, listing, options.dry_run)
        self._new_photos: list[tuple[str, Extracted]] = []
        self._plans: list[Plan] = []

    def run(self, progress: Progress) -> IndexReport:
        unlisted, removals = self._pruning()
        self._bring_in(list(filter(self._is_valid, self._listing.entries)), progress)
        for plan in removals:
            self._ledger.prune(plan)
        self._plans += removals
        self._commit()
        if self._model:
            with self._store.read() as connection:
                self._ledger.find_shared_images(connection)
        if not self._options.dry_run:
            with self._store.write() as connection:
                gallery.sweep(connection)
        return self._ledger.report(unlisted - len(removals), self._arrivals.extracted)

    def _pruning(self) -> tuple[int, list[Plan]]:
        """How many products are no longer listed, and those to be pruned. It asks before anything is written."""
        if not self._model:
            return 0, []
        with self._store.read() as connection:
            unlisted = prune.unlisted(connection, self._source, self._listing)
            if not unlisted or not self._options.prune or self._ledger.may_have_failed(""):
                return len(unlisted), []
            removals = prune.removals(connection, self._source, unlisted)
            if not (self._options.confirmed or self._options.dry_run):
                prune.refuse_most(connection, removals, self._options.file)
        return len(unlisted), removals

    def _is_valid(self, entry: Entry) -> bool:
        try:
            products.validate(entry.product)
        except InvalidError as error:
            self._ledger.fail(entry.row, entry.product.id, str(error))
            return False
        return True

    def _bring_in(self, entries: list[Entry], progress: Progress) -> None:
        total, committed = sum(len(entry.photos) for entry in entries), time.monotonic()
        gathered: list[Arrival] = []
        with contextlib.closing(self._arrivals.of(entries)) as arrivals:
            for done, arrival in enumerate(arrivals, 1):
                if arrival.extracted:
                    self._new_photos.append((arrival.hash, arrival.extracted))
                    arrival.extracted = None
                gathered.append(arrival)
                if len(gathered) == len(arrival.entry.photos):
                    self._settle(gathered)
                    gathered = []
                if time.monotonic() - committed > _COMMIT_SECONDS:
                    self._commit()
                    committed = time.monotonic()
                progress("Indexing", done, total)

    def _settle(self, arrivals: list[Arrival]) -> None:
        entry, known = arrivals[0].entry, arrivals[0].known
        arrived, product_id = [], entry.product.id
        for arrival in arrivals:
            link = arrival.link
            if arrival.error:
                self._ledger.fail(link.row, product_id, f"{without_login(link.location)}: {arrival.error}")
            else:
                arrived.append(StoredLink(self._source, link.location, link.crop, arrival.stamp, arrival.hash))
        exported = {arrival.hash for arrival in arrivals if arrival.exported}
        try:
            plan = self._merger.plan(entry, arrived, known, exported, not self._ledger.may_have_failed(product_id))
        except InvalidError as error:
            self._ledger.fail(entry.row, product_id, str(error))
            return
        if plan.status != "failed":
            self._ledger.settle(entry.row, plan, exported=bool(exported))
            if not known or plan.status != "unchanged" or set(plan.links) != set(known.links):
                self._plans.append(plan)

    def _commit(self) -> None:
        if self._model and not self._options.dry_run and (self._new_photos or self._plans):
            with self._store.write() as connection:
                for digest, extracted in self._new_photos:
                    gallery.save_image(connection, digest, extracted.jpeg)
                    gallery.save_features(connection, digest, self._model.record.fingerprint, extracted.features)
                changed = []
                for plan in self._plans:
                    key = products.save(connection, plan.product, plan.source, plan.key)
                    gallery.set_links(connection, key, plan.links)
                    changed += [] if plan.status == "unchanged" else [key]
                record_changes(connection, self._model, changed)
        self._new_photos, self._plans = [], []
