"""An import from end to end: fetch and read the source, bring it in, and record how that went."""

import contextlib
import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from packlens.encoder.features import DEFAULT_READER
from packlens.errors import CatalogError, PacklensError, SourceError, StaleError
from packlens.indexer import swap
from packlens.indexer.ingest.feed import Feed
from packlens.indexer.ingest.fetch import Fetcher
from packlens.indexer.ingest.importer import Import, ImportOptions
from packlens.indexer.ingest.naming import identify
from packlens.indexer.ingest.report import IndexReport
from packlens.indexer.loaded_model import ModelLoader
from packlens.indexer.reader_choice import choose_reader, remember_choice
from packlens.indexer.sources import Folders, read_source
from packlens.indexer.sources.locations import hashed, is_url
from packlens.indexer.store import changes, holdings, imports, journal, models, products
from packlens.indexer.store.database import Store
from packlens.indexer.store.imports import SourceStatus
from packlens.indexer.store.journal import LastImport
from packlens.records import Listing, Progress, timestamp


@dataclass(frozen=True)
class Request:
    """The arguments of `Catalog.index`, which explains them."""

    source: str
    columns: Mapping[str, str] | None = None
    folders: Folders | None = None
    encoding: str | None = None
    link: str | None = None
    currency: str | None = None
    name: str | None = None
    prune: bool = False
    confirmed: bool = False
    whole: bool = False
    dry_run: bool = False
    seen: str | None = None
    since: str | None = None
    backbone: str | None = None
    reader: str | None = None
    confine: Path | None = None
    ray: str | None = None


def index(loader: ModelLoader, request: Request, progress: Progress) -> IndexReport:
    if not is_url(request.source) and re.match(r"\s*[A-Za-z][\w+]+://", request.source):
        raise SourceError("A feed's URL begins with http:// or https://.")
    name, last = identify(loader.store, request.source, request.name)
    try:
        return _attempt(loader, request, name, last or SourceStatus(), progress)
    except PacklensError as error:
        # A source that is not known yet may be mistyped, and would be listed for good.
        if last and not isinstance(error, StaleError):
            cause = products.escaped(str(error).removeprefix(request.source).removeprefix(name).lstrip(",: "))
            with contextlib.suppress(CatalogError):
                _record(loader.store, request, name, dataclasses.replace(last, failed=timestamp(), error=cause))
        raise


def _attempt(loader: ModelLoader, request: Request, name: str, last: SourceStatus, progress: Progress) -> IndexReport:
    store, trusted = loader.store, request.confine is None
    feed = Feed(request.source, name, trusted=trusted) if is_url(request.source) else None
    link = last.link if request.link is None else request.link.strip()
    currency = last.currency if request.currency is None else request.currency.strip()

    def read(path: Path) -> Listing:
        return read_source(
            path,
            columns=request.columns,
            folders=request.folders,
            confine=request.confine,
            link=link,
            currency=currency,
            encoding=request.encoding or "",
            fetched=feed is not None,
            last=None if request.whole else last.ending,
            known=lambda: _ids(store),
        )

    listing = feed.listing(read) if feed else read(Path(request.source))
    with contextlib.nullcontext() if request.dry_run else store.writer():
        options = ImportOptions(
            run=_journal_entry(store, request, name, last),
            file=name if feed else request.source,
            prune=request.prune and (feed is None or feed.whole),
            confirmed=request.confirmed or request.seen is not None,
            dry_run=request.dry_run,
            ray=request.ray,
        )
        listing = dataclasses.replace(listing, notes=listing.notes + _prepare_model(loader, request, listing))
        report = Import(loader, feed.fetcher if feed else Fetcher(trusted), listing, options).run(progress)
        done = SourceStatus(timestamp(), link=link, currency=currency, feed=feed is not None, ending=listing.ending)
        _record(store, request, name, done)
    return report


def _journal_entry(store: Store, request: Request, name: str, last: SourceStatus) -> LastImport:
    """A run that goes on where one of the same file stopped is that run. Raises if anything else came between."""
    revision, earlier = str(changes.Revision()), None
    if store.exists():
        with store.read() as connection:
            revision, earlier = str(changes.revision(connection)), journal.last(connection)
    file = hashed(name + request.source)
    run = LastImport(name, timestamp(), revision, unfinished=file, link=last.link, currency=last.currency)
    if earlier and (earlier.unfinished, earlier.reached) == (file, revision):
        run = earlier
    if {request.seen, request.since} - {None, revision, run.began}:
        raise StaleError(
            "The catalog has changed since this import was prepared, so nothing was done. Preview it again."
        )
    return run


def _prepare_model(loader: ModelLoader, request: Request, listing: Listing) -> tuple[str, ...]:
    """Give a new catalog its model. Returns advice on the reader."""
    live = None
    if loader.store.exists():
        with loader.store.read() as connection:
            live = models.find(connection)
    present = request.reader or (live.extraction.reader if live else DEFAULT_READER)
    first = not (live or request.reader or request.dry_run)
    choice = choose_reader((entry.product for entry in listing.entries), present, may_change=first)
    if not request.dry_run:
        swap.ensure_live_model(loader, request.backbone, request.reader or choice.reader)
        remember_choice(loader.store, request.reader)
    return choice.notes


def _ids(store: Store) -> list[str]:
    if not store.exists():
        return []
    with store.read() as connection:
        return holdings.ids(connection)


def _record(store: Store, request: Request, name: str, status: SourceStatus) -> None:
    if not request.dry_run:
        with store.write() as connection:
            imports.save(connection, name, status)
