"""The import: fetch → extract what is new → commit, a second's work at a time, so that a rerun resumes."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING

import sqlalchemy as sa

from packlens import photos
from packlens.errors import ConfirmationError, InvalidError, PhotoError
from packlens.indexer import gallery, merging, models, products, schema
from packlens.indexer.describing import record_changes
from packlens.indexer.encoders import Encoders
from packlens.indexer.fetch import Fetcher
from packlens.indexer.gallery import StoredLink
from packlens.indexer.merging import Known, Plan
from packlens.indexer.report import IndexReport, RowReport, tally
from packlens.indexer.store import Store, batches
from packlens.indexer.workers import Extracted, Job, extract_all, in_order
from packlens.records import Entry, Listing, PhotoLink, Problem, Progress

if TYPE_CHECKING:
    from packlens.encoder.extractor import Extractor

_DOWNLOADS = 8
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


@dataclass
class _Slot:
    """One photo of one entry on its way through."""

    entry: Entry
    known: Known | None
    link: PhotoLink
    hash: str = ""
    stamp: str = ""
    error: str = ""
    exported: bool = False


class Import:
    """One run. Unless it is a dry run, the caller holds the writer's lock and the catalog has a live model."""

    def __init__(
        self, store: Store, encoders: Encoders, fetcher: Fetcher, listing: Listing, options: ImportOptions
    ) -> None:
        self._store, self._encoders, self._fetcher = store, encoders, fetcher
        self._listing, self._options = listing, options
        self._model = None
        if store.exists():
            with store.read() as connection:
                self._model = models.find(connection)
        self._problems = list(listing.problems)
        self._troubled = {problem.product for problem in listing.problems}
        self._rows: list[RowReport] = []
        self._users: dict[str, list[str]] = defaultdict(list)  # Product ids by image hash.
        self._undecodable: dict[str, str] = {}
        self._extracted = 0
        self._new_photos: list[tuple[str, Extracted]] = []
        self._plans: list[tuple[Plan, Known | None]] = []

    def run(self, progress: Progress) -> IndexReport:
        unlisted = self._unlisted()
        removals = self._removals(unlisted)
        entries = list(filter(self._is_valid, self._listing.entries))
        total, committed = sum(len(entry.photos) for entry in entries), time.monotonic()
        gathered: list[_Slot] = []
        with contextlib.closing(self._slots(entries)) as slots:
            for done, slot in enumerate(slots, 1):
                gathered.append(slot)
                if len(gathered) == len(slot.entry.photos):
                    self._settle(gathered)
                    gathered = []
                if time.monotonic() - committed > _COMMIT_SECONDS:
                    self._commit()
                    committed = time.monotonic()
                progress("Indexing", done, total)
        for plan, known in removals:
            self._plans.append((plan, known))
            self._rows.append(RowReport(None, plan.product.id, plan.status, "no longer in the source"))
        self._commit()
        if not self._options.dry_run:
            with self._store.write() as connection:
                gallery.sweep(connection)
        return self._report(len(unlisted) - len(removals))

    def _slots(self, entries: list[Entry]) -> Generator[_Slot, None, None]:
        """Every photo in order, hashed and, where it is new, extracted."""
        with ThreadPoolExecutor(_DOWNLOADS, thread_name_prefix="fetch") as pool:
            fetched = in_order(lambda item: pool.submit(self._fetch, *item), self._wanted(entries), 2 * _DOWNLOADS)
            for slot, outcome in extract_all(self._jobs(fetched), self._extractor, self._options.ray):
                if isinstance(outcome, Extracted):
                    self._new_photos.append((slot.hash, outcome))
                elif outcome:
                    self._undecodable[slot.hash] = str(outcome)
                slot.error = slot.error or self._undecodable.get(slot.hash, "")
                yield slot

    def _extractor(self) -> "Extractor":
        with self._store.read() as connection:
            return self._encoders.extractor(connection, models.require(connection, "live"))

    def _wanted(self, entries: list[Entry]) -> Iterator[tuple[_Slot, StoredLink | None]]:
        for chunk in batches(entries):
            known = self._known([entry.product.id for entry in chunk])
            for entry in chunk:
                held = known.get(entry.product.id)
                earlier = {(link.location, link.crop): link for link in (held.links if held else ())}
                yield from (
                    (_Slot(entry, held, link), earlier.get((link.location, link.crop))) for link in entry.photos
                )

    def _fetch(self, slot: _Slot, earlier: StoredLink | None) -> tuple[_Slot, bytes | None]:
        try:
            if not products.storable(slot.link.location):
                raise PhotoError("its name is not UTF-8")
            fetched = self._fetcher.fetch(slot.link.location, earlier.stamp if earlier else "")
        except PhotoError as error:
            slot.error = str(error)
            return slot, None
        slot.stamp = fetched.stamp
        slot.hash = (
            earlier.hash
            if earlier and fetched.data is None
            else photos.content_hash(fetched.data or b"", slot.link.crop)
        )
        return slot, fetched.data

    def _jobs(self, fetched: Iterator[tuple[_Slot, bytes | None]]) -> Iterator[tuple[_Slot, Job | None]]:
        under_way = set()
        for slot, data in fetched:
            if data is None or slot.hash in under_way or self._is_stored(slot, data):
                yield slot, None
                continue
            under_way.add(slot.hash)
            self._extracted += 1
            if self._options.dry_run:
                try:
                    photos.decode(data, slot.link.crop)
                except (PhotoError, InvalidError) as error:
                    self._undecodable[slot.hash] = str(error)
            yield slot, None if self._options.dry_run else Job(data, slot.link.crop)

    def _is_stored(self, slot: _Slot, data: bytes) -> bool:
        if not self._model:
            return False
        with self._store.read() as connection:
            # An export names the catalog's own copy after the original's hash.
            named = PurePath(slot.link.location).stem
            has_named = slot.known and any(link.hash == named for link in slot.known.links)
            if has_named and gallery.image(connection, named) == data:
                slot.hash, slot.exported = named, True
            return gallery.has_features(connection, slot.hash, self._model.fingerprint)

    def _settle(self, slots: list[_Slot]) -> None:
        entry, known, source = slots[0].entry, slots[0].known, self._options.source
        for slot in slots:
            if slot.error:
                self._fail(slot.link.row, entry, f"{slot.link.location}: {slot.error}")
        good = [slot for slot in slots if not slot.error]
        arrived = [StoredLink(source, slot.link.location, slot.link.crop, slot.stamp, slot.hash) for slot in good]
        whole = entry.product.id not in self._troubled
        try:
            plan = merging.plan(entry, source, arrived, known, whole=whole, prune=self._options.prune)
        except InvalidError as error:
            self._fail(entry.row, entry, str(error))
            return
        if plan.status == "failed":
            return
        # An export that comes back does not become a source of the photos, or the shop could never prune them.
        others = {link.hash for link in plan.links if link.source != source}
        exported = {slot.hash for slot in good if slot.exported} & others
        plan = Plan(plan.status, plan.product, [k for k in plan.links if k.source != source or k.hash not in exported])
        self._rows.append(RowReport(entry.row, entry.product.id, plan.status))
        for digest in {slot.hash for slot in good}:
            self._users[digest].append(entry.product.id)
        if not known or plan.status != "unchanged" or set(plan.links) != set(known.links):
            self._plans.append((plan, known))

    def _commit(self) -> None:
        if self._model and not self._options.dry_run and (self._new_photos or self._plans):
            with self._store.write() as connection:
                for digest, extracted in self._new_photos:
                    gallery.save_image(connection, digest, extracted.jpeg)
                    gallery.save_features(connection, digest, self._model.fingerprint, extracted.features)
                changed = []
                for plan, known in self._plans:
                    source, key = (known.stored.source, known.stored.key) if known else (self._options.source, None)
                    key = products.save(connection, plan.product, source, key)
                    gallery.set_links(connection, key, plan.links)
                    changed += [] if plan.status == "unchanged" else [key]
                record_changes(connection, self._encoders, changed)
        self._new_photos, self._plans = [], []

    def _known(self, ids: list[str]) -> dict[str, Known]:
        if not self._model:
            return {}
        with self._store.read() as connection:
            stored = products.by_ids(connection, ids)
            links = gallery.links_of(connection, [entry.key for entry in stored.values()])
        return {product_id: Known(entry, links[entry.key]) for product_id, entry in stored.items()}

    def _unlisted(self) -> list[str]:
        """The products that this source listed before and does not mention now."""
        if not self._model:
            return []
        query = (
            sa.select(schema.products.c.id)
            .select_from(schema.products.join(schema.photos).join(schema.links))
            .distinct()
        )
        with self._store.read() as connection:
            before = set(connection.scalars(query.where(schema.links.c.source == self._options.source)))
        return sorted(before - {entry.product.id for entry in self._listing.entries} - self._troubled)

    def _removals(self, unlisted: list[str]) -> list[tuple[Plan, Known]]:
        # A failed row with no readable id could be any of them.
        if not unlisted or not self._options.prune or "" in self._troubled:
            return []
        removals = []
        for known in self._known(unlisted).values():
            links = [link for link in known.links if link.source != self._options.source]
            removals.append((Plan("changed" if links else "removed", known.stored.product, links), known))
        count = sum(not plan.links for plan, _ in removals)
        with self._store.read() as connection:
            total = connection.execute(sa.select(sa.func.count()).select_from(schema.products)).scalar_one()
        if 2 * count > total and not (self._options.confirmed or self._options.dry_run):
            raise ConfirmationError(f"{self._options.file} would remove {count:,} of the catalog's {total:,} products.")
        return removals

    def _is_valid(self, entry: Entry) -> bool:
        try:
            products.validate(entry.product)
        except InvalidError as error:
            self._fail(entry.row, entry, str(error))
            return False
        return True

    def _fail(self, row: int | None, entry: Entry, cause: str) -> None:
        printable = (text.encode(errors="backslashreplace").decode() for text in (entry.product.id, cause))
        self._problems.append(Problem(self._options.file, row, *printable))
        self._troubled.add(entry.product.id)

    def _report(self, unlisted: int) -> IndexReport:
        if self._model:
            query = sa.select(schema.photos.c.hash, schema.products.c.id).join(schema.products)
            with self._store.read() as connection:
                for hashes in batches(list(self._users)):
                    for digest, product_id in connection.execute(query.where(schema.photos.c.hash.in_(hashes))):
                        self._users[digest].append(product_id)
        shared = {tuple(sorted(set(ids))) for ids in self._users.values() if len(set(ids)) > 1}
        problems = sorted(self._problems, key=lambda problem: problem.row or 0)
        rows = self._rows + [RowReport(problem.row, problem.product, "failed", problem.cause) for problem in problems]
        return IndexReport(
            source=self._options.source,
            kind=self._listing.kind,
            dry_run=self._options.dry_run,
            **tally(rows),
            unlisted=unlisted,
            extracted=self._extracted - len(self._undecodable),
            problems=tuple(problems),
            shared_images=tuple(sorted(shared)),
            rows=tuple(sorted(rows, key=lambda row: (row.row is None, row.row or 0))),
        )
