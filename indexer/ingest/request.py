"""An import from end to end: fetch and read the source, bring it in, and record how that went."""

import contextlib
import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from packlens.encoder.features import DEFAULT_READER
from packlens.errors import PacklensError, SourceError, StaleError
from packlens.indexer import swap
from packlens.indexer.ingest.feed import Feed
from packlens.indexer.ingest.fetch import Fetcher
from packlens.indexer.ingest.importer import Import, ImportOptions
from packlens.indexer.ingest.report import IndexReport
from packlens.indexer.loaded_model import ModelLoader
from packlens.indexer.reader_choice import choose_reader
from packlens.indexer.sources import Folders, read_source
from packlens.indexer.sources.locations import is_url
from packlens.indexer.store import changes, holdings, imports, models, products
from packlens.indexer.store.database import Store
from packlens.indexer.store.imports import SourceStatus
from packlens.records import Listing, Progress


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
    dry_run: bool = False
    seen: str | None = None
    backbone: str | None = None
    reader: str | None = None
    confine: Path | None = None
    ray: str | None = None


def index(loader: ModelLoader, request: Request, progress: Progress) -> IndexReport:
    store = loader.store
    feed = Feed(request.source, trusted=request.confine is None) if is_url(request.source) else None
    if not feed and re.match(r"\s*[A-Za-z][\w+]+://", request.source):
        raise SourceError("A feed's URL begins with http:// or https://.")
    name = products.source_name(request.name or (feed.name if feed else str(Path(request.source).resolve())))
    last = _last(store, name)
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
        )

    options = ImportOptions(name, request.source, request.prune, request.confirmed, request.dry_run, request.ray)
    done = SourceStatus(link=link, currency=currency, feed=feed is not None)
    if feed is None:
        report = _run(loader, request, Fetcher(request.confine is None), read(Path(request.source)), options, progress)
    else:
        settings = repr((sorted((request.columns or {}).items()), request.encoding, link, currency, request.prune))
        try:
            if (listing := feed.listing(read, "" if request.dry_run else last.stamp, settings)) is None:
                report = _not_modified(store, name)
            else:
                last = dataclasses.replace(last, stamp="")  # A run that stops halfway must be repeated.
                _record(store, request, name, last)
                options = dataclasses.replace(options, file=name, prune=request.prune and feed.whole)
                report = _run(loader, request, feed.fetcher, listing, options, progress)
        except PacklensError as error:
            if last.succeeded:  # Or a mistyped URL would be listed for good.
                _record(store, request, name, dataclasses.replace(last, failed=imports.now(), error=str(error)))
            raise
        done = dataclasses.replace(done, stamp="" if report.failed else feed.stamp)
    _record(store, request, name, dataclasses.replace(done, succeeded=imports.now()))
    return report


def _run(
    loader: ModelLoader,
    request: Request,
    fetcher: Fetcher,
    listing: Listing,
    options: ImportOptions,
    progress: Progress,
) -> IndexReport:
    store = loader.store
    with contextlib.nullcontext() if request.dry_run else store.writer():
        if request.seen is not None and store.exists():
            with store.read() as connection:
                if str(changes.revision(connection)) != request.seen:
                    raise StaleError("The catalog has changed since this preview, so nothing was done. Preview again.")
        live = None
        if store.exists():
            with store.read() as connection:
                live = models.find(connection)
        present = request.reader or (live.extraction.reader if live else DEFAULT_READER)
        first = not (live or request.reader or request.dry_run)
        choice = choose_reader((entry.product for entry in listing.entries), present, may_change=first)
        if not request.dry_run:
            swap.ensure_live_model(loader, request.backbone, request.reader or choice.reader)
        listing = dataclasses.replace(listing, notes=listing.notes + choice.notes)
        return Import(loader, fetcher, listing, options).run(progress)


def _not_modified(store: Store, name: str) -> IndexReport:
    with store.read() as connection:
        count, revision = len(holdings.listed_by(connection, name, live=True)), str(changes.revision(connection))
    return IndexReport(name, "feed", dry_run=False, unchanged=count, revision=revision, not_modified=True)


def _last(store: Store, name: str) -> SourceStatus:
    if not store.exists():
        return SourceStatus()
    with store.read() as connection:
        return imports.by_name(connection).get(name, SourceStatus())


def _record(store: Store, request: Request, name: str, status: SourceStatus) -> None:
    if store.exists() and not request.dry_run:
        with store.write() as connection:
            imports.save(connection, name, dataclasses.replace(status, error=products.escaped(status.error)))
