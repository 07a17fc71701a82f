"""The import: settles each product as its photos arrive, and commits every second, so that a rerun resumes."""

import contextlib
import dataclasses
import functools
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from packlens.errors import ConfirmationError, InvalidError
from packlens.indexer.extract.batch import Extracted
from packlens.indexer.ingest.commit import commit
from packlens.indexer.ingest.fetch import Fetcher
from packlens.indexer.ingest.intake import Arrival, Arrivals
from packlens.indexer.ingest.merge import Merger, Plan
from packlens.indexer.ingest.relink import Relinker, dropped
from packlens.indexer.ingest.report import IndexReport, Ledger
from packlens.indexer.loaded_model import ModelLoader
from packlens.indexer.sources.locations import without_login
from packlens.indexer.store import changes, gallery, holdings, journal, models, products
from packlens.indexer.store.gallery import StoredLink
from packlens.indexer.store.journal import LastImport
from packlens.records import Entry, Listing, Progress

_COMMIT_SECONDS = 1.0
_USUAL_LOSS = 0.1  # Of a source's products. Shops seldom drop more at once, and a feed that stops short does.
_PLACEHOLDER = "other products' photos have become this same image, so it is taken for a placeholder. The old one stays"


@dataclass(frozen=True)
class ImportOptions:
    """`run` is what the journal records, with the source's name. `file` is the name that messages show."""

    run: LastImport
    file: str
    prune: bool = False
    confirmed: bool = False
    dry_run: bool = False
    ray: str | None = None


class Import:
    """One run. Unless it is a dry run, the caller holds the writer's lock and the catalog has a live model."""

    def __init__(self, loader: ModelLoader, fetcher: Fetcher, listing: Listing, options: ImportOptions) -> None:
        store = self._store = loader.store
        self._listing, self._options, self._source = listing, options, options.run.source
        self._model, revision = None, changes.Revision()
        if store.exists():
            with store.read() as connection:
                self._model = loader.load(connection) if models.find(connection) else None
                revision = changes.revision(connection)
        folder = listing.folder and listing.folder.rstrip(os.sep) + os.sep
        self._relinker = Relinker(self._source, folder)
        self._merger = Merger(self._source, listing.coverage, options.prune, self._relinker)
        self._arrivals = Arrivals(store, fetcher, self._model, self._relinker.relative, options.dry_run, options.ray)
        self._ledger = Ledger(self._source, options.file, listing, options.dry_run, str(revision))
        self._new_photos: list[tuple[str, Extracted]] = []
        self._plans: list[Plan] = []
        self._is_export = False

    def run(self, progress: Progress) -> IndexReport:
        unlisted, removals = self._pruning()
        self._withdraw()
        self._bring_in(self._wanted(), progress)
        for plan in removals:
            self._ledger.prune(plan)
        self._plans += [plan for plan in removals if plan.writes]
        self._commit()
        if not self._options.dry_run:
            self._finish()
        if self._model:
            with self._store.read() as connection:
                self._ledger.find_shared_images(connection)
        return self._ledger.report(unlisted, self._arrivals.extracted)

    def _pruning(self) -> tuple[int, list[Plan]]:
        """How many products stay that are no longer listed, and those that go. It asks before anything is written."""
        listing, options = self._listing, self._options
        if not self._model or not listing.coverage.lists:
            return 0, []
        mentioned = {entry.product.id for entry in (*listing.entries, *listing.withdrawn)}
        mentioned |= {problem.product for problem in listing.problems}
        with self._store.read() as connection:
            unlisted = holdings.by_ids(connection, holdings.listed_by(connection, self._source) - mentioned)
            unlisted = {name: held for name, held in unlisted.items() if not held.kept_from}
            if not options.prune or self._ledger.may_have_failed(""):
                return sum(held.live for held in unlisted.values()), []
            removals = [self._merger.removal(unlisted[name]) for name in sorted(unlisted)]
            lacked = sum(held.live for held in unlisted.values())
            total = len(holdings.listed_by(connection, self._source, live=True))
        if lacked > max(1, _USUAL_LOSS * total) and not (options.confirmed or options.dry_run):
            raise ConfirmationError(
                f"{options.file} may be incomplete: it lacks {lacked:,} of its {total:,} products, "
                "which would be withdrawn."
            )
        return 0, removals

    def _withdraw(self) -> None:
        """This needs no `prune` and no confirmation, since all of a product comes back when it is live again."""
        drafts = {entry.product.id: entry for entry in self._listing.withdrawn}
        if self._model and drafts:
            with self._store.read() as connection:
                held = holdings.by_ids(connection, drafts)
            for name, holding in held.items():
                if (plan := self._merger.withdrawal(drafts[name], holding)) and plan.writes:
                    self._ledger.note(drafts[name].row, plan, "no longer live in the source")
                    self._plans.append(plan)

    def _wanted(self) -> list[Entry]:
        """The valid entries, but for those of products that were removed by hand."""
        removed = set[str]()
        if self._model:
            with self._store.read() as connection:
                removed = holdings.withdrawn_for(connection, "removed")
        entries = list(filter(self._is_valid, self._listing.entries))
        self._ledger.keep_out([entry for entry in entries if entry.product.id in removed])
        return [entry for entry in entries if entry.product.id not in removed]

    def _is_valid(self, entry: Entry) -> bool:
        try:
            products.validate(entry.product)
        except InvalidError as error:
            self._ledger.fail(entry.row, entry.product.id, str(error))
            return False
        return True

    def _bring_in(self, entries: list[Entry], progress: Progress) -> None:
        total, committed = sum(len(entry.photos) or 1 for entry in entries), time.monotonic()
        gathered: list[Arrival] = []
        # What only the whole run can tell: whether a download is a placeholder, and whether this is our own export.
        postponed: list[list[Arrival]] = []
        with contextlib.closing(self._arrivals.of(entries)) as arrivals:
            for done, arrival in enumerate(arrivals, 1):
                if arrival.extracted:
                    self._new_photos.append((arrival.hash, arrival.extracted))
                    arrival.extracted = None
                self._is_export |= arrival.exported
                gathered.append(arrival)
                if len(gathered) >= len(arrival.entry.photos):
                    foreign = arrival.link is None and arrival.held and arrival.held.source != self._source
                    if foreign or any(each.replaces for each in gathered):
                        postponed.append(gathered)
                    else:
                        self._settle(gathered)
                    gathered = []
                committed = self._commit_after(committed)
                progress("Indexing", done, total)
        _refuse_placeholders(arrival for gathered in postponed for arrival in gathered)
        for gathered in postponed:
            self._settle(gathered)
            committed = self._commit_after(committed)

    def _settle(self, arrivals: Sequence[Arrival]) -> None:
        entry, held = arrivals[0].entry, arrivals[0].held
        arrived, product_id = [], entry.product.id
        for arrival in arrivals:
            if (link := arrival.link) and arrival.error:
                self._ledger.fail(link.row, product_id, f"{without_login(link.location)}: {arrival.error}")
            elif link:
                location = self._relinker.relative(link.location)
                arrived.append(StoredLink(self._source, location, link.crop, arrival.stamp, arrival.hash))
        returned = {arrival.hash for arrival in arrivals if arrival.exported}
        exported = returned if returned or (self._is_export and not entry.photos) else None
        try:
            plan = self._merger.plan(entry, arrived, held, exported, not self._ledger.may_have_failed(product_id))
        except InvalidError as error:
            self._ledger.fail(entry.row, product_id, str(error))
            return
        if held is None and (group := entry.product.group) and group in self._group_sources:
            plan = Plan(None, dataclasses.replace(plan.after, source=self._group_sources[group]))
        if plan.after.links:
            self._ledger.settle(entry.row, plan, exported=exported is not None)
            if plan.writes:
                self._plans.append(plan)

    @functools.cached_property
    def _group_sources(self) -> dict[str, str]:
        """By which a new variant joins its siblings, also if this export first came under another name."""
        if not self._model:
            return {}
        groups = {entry.product.id: entry.product.group for entry in self._listing.entries if entry.product.group}
        with self._store.read() as connection:
            stored = products.by_ids(connection, groups)
        return {groups[name]: each.source for name, each in stored.items() if each.product.group == groups[name]}

    def _commit_after(self, last: float) -> float:
        if time.monotonic() - last <= _COMMIT_SECONDS:
            return last
        self._commit()
        return time.monotonic()

    def _commit(self) -> None:
        if self._model and not self._options.dry_run and (self._new_photos or self._plans):
            for plan in self._plans:
                if plan.status == "added":  # The text tower runs before the transaction, and remembers.
                    self._model.extractor.title(plan.after.product.name)
            with self._store.write() as connection:
                for digest, extracted in self._new_photos:
                    gallery.save_image(connection, digest, extracted.jpeg)
                    gallery.save_features(connection, digest, self._model.record.fingerprint, extracted.features)
                holdings.save(connection, [plan.after for plan in self._plans if plan.only_stamps])
                if news := [plan for plan in self._plans if not plan.only_stamps]:
                    commit(connection, self._model, [plan.after for plan in news])
                    reached = str(changes.revision(connection))
                    journal.set_last(connection, dataclasses.replace(self._options.run, reached=reached))
                    journal.add(connection, ((plan.before, plan.after) for plan in news))
        self._new_photos, self._plans = [], []

    def _finish(self) -> None:
        """Put away what only the finished catalog can tell: photos that were mix-ups, and what has waited too long."""
        with self._store.read() as connection:
            mixed_up = holdings.with_anothers_photo(connection)
            for name, held in holdings.by_ids(connection, mixed_up).items():
                wrong = [link for link in held.links if link.fate == "replaced" and link.hash in mixed_up[name]]
                links = [*(link for link in held.links if link not in wrong), *dropped(wrong)]
                self._plans.append(Plan(held, dataclasses.replace(held, links=links)))
        self._commit()
        with self._store.write(erasing=True) as connection:
            expired = holdings.by_ids(
                connection, holdings.withdrawn_for(connection, "unlisted", days=holdings.KEPT_DAYS)
            )
            holdings.save(connection, [held.deleted() for held in expired.values()])
            gallery.sweep(connection)
            if (last := journal.last(connection)) and last.began == self._options.run.began:
                journal.set_last(connection, dataclasses.replace(last, unfinished=""))


def _refuse_placeholders(arrivals: Iterable[Arrival]) -> None:
    """Different products' photos do not all turn into one image at their old URLs, unless their host has lost them."""
    by_hash = defaultdict(list)
    for arrival in arrivals:
        if arrival.replaces:
            by_hash[arrival.hash].append(arrival)
    for same in by_hash.values():
        owners = {each.entry.product.group or each.entry.product.id for each in same}
        if len({each.replaces for each in same}) > 1 and (len(owners) > 1 or all(each.redirected for each in same)):
            for arrival in same:
                arrival.error = _PLACEHOLDER
