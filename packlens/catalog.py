"""The facade: all that the command line and the site do, they do through `Catalog`.

Model libraries are imported by the methods that need them, so opening a catalog is quick.
"""

import contextlib
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from packlens.errors import CatalogError, InvalidError, ModelError
from packlens.indexer import swap
from packlens.indexer.feedback import Feedback
from packlens.indexer.ingest.editor import Editor, PhotoChange
from packlens.indexer.loaded_model import ModelLoader
from packlens.indexer.store import labelled, models, notes, overview
from packlens.indexer.store.database import Location, Store
from packlens.indexer.store.jobs import JobTable
from packlens.indexer.store.overview import Page, ProductDetail, Status, Undoable, WithdrawnProduct
from packlens.indexer.store.settings import Settings
from packlens.indexer.store.tallies import Tallies
from packlens.photos import PhotoSource
from packlens.records import Box, Filters, Product, Progress, quiet

if TYPE_CHECKING:
    from packlens.audit.findings import Audit
    from packlens.indexer.ingest.report import IndexReport
    from packlens.indexer.repair import CheckReport
    from packlens.indexer.sources import Folders
    from packlens.search.answer import SearchResult
    from packlens.search.evaluation.scores import Evaluation
    from packlens.search.evaluation.shelves import ShelfEvaluation
    from packlens.trainer.adoption import TrainReport
    from packlens.trainer.own_calibration import CalibrationReport
    from packlens.trainer.recipe import Recipe

FilePath = str | os.PathLike[str]


class Catalog:
    """Products, their photos and a model. Threads may share one; processes may share its location.

    `name` is the location as messages show it. `folder` holds the catalog or, for one in PostgreSQL, this
    machine's caches of it. `settings`, `jobs`, `tallies` and `feedback` are what the site stores.
    """

    def __init__(self, location: Location) -> None:
        """Unlike `open`, it accepts a damaged database, which `restore` can then replace."""
        self._store = store = Store(location)
        self._loader = ModelLoader(store)
        self._editor = Editor(self._loader)
        self.name, self.folder, self.is_folder = store.name, store.folder, store.file is not None
        self.settings, self.jobs, self.tallies = Settings(store), JobTable(store), Tallies(store)
        self.feedback = Feedback(store, self._editor, self._doubt)

    @classmethod
    def open(cls, location: Location) -> Self:
        """The catalog in a folder or at a PostgreSQL URL. A new one is empty, and only writing creates it."""
        catalog = cls(location)
        catalog._store.exists()
        return catalog

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def index(self, source: FilePath, *, progress: Progress = quiet, **options: Any) -> "IndexReport":
        """Add and update the products of a folder, a table, or a feed's URL. Rows that fail are in the report.

        `columns`, `folders` and `encoding` say how to read it. `link` is a template for products without a URL, and
        `currency` is for prices without one; both are remembered, and "" forgets them. `name` identifies the source
        across runs, which its path does by default. `prune` withdraws what it no longer lists, but more than a tenth
        of it only if `confirmed`. A table that seems cut off is refused unless it is said to be `whole`.

        A `dry_run` writes nothing. Its report's `revision`, given as `seen`, confirms what it showed and applies that
        only if the catalog is still the same; `since` makes the same check and confirms nothing. `backbone` and
        `reader` are for a new catalog, and `ray` is a cluster's address. For a source that is not trusted, `confine`
        is the only folder that it may read from, and private addresses are out of its reach.
        """
        from packlens.indexer.ingest.request import Request, index

        report = index(self._loader, Request(os.fspath(source), **options), progress)
        if not report.dry_run:  # So that the next process starts at once.
            self._refresh_indexes(save=True, words=bool(report.added or report.changed or report.removed))
        return report

    def undo(self, *, seen: str | None = None, progress: Progress = quiet) -> Undoable:
        """Take back the last import that changed anything, if its id is `seen`. Returns which it was."""
        from packlens.indexer.ingest.undo import undo

        self._require_model()
        with self._store.writer():
            return undo(self._loader, seen, progress)

    def train(
        self,
        recipe: "Recipe | None" = None,
        *,
        resume: bool = False,
        keep: bool = True,
        reset: bool = False,
        progress: Progress = quiet,
    ) -> "TrainReport":
        """Train and swap the new model in. It waits as the candidate without `keep`, or if it tests worse.

        Word vectors from a file and a calibration carry over, unless they are `reset`. `resume` continues a
        fine-tuning run of the same recipe from its checkpoint.
        """
        self.require_products()
        from packlens.trainer.adoption import adopt
        from packlens.trainer.recipe import Recipe
        from packlens.trainer.train import train_candidate

        recipe = recipe or Recipe()
        with self._store.writer():
            if resume or recipe.is_research:
                from packlens.trainer.experiment.research import train_candidate as train_research

                report = train_research(self._loader, recipe, resume, progress, reset=reset)
            else:
                report = train_candidate(self._loader, recipe, progress, reset=reset)
            if reset:
                with self._store.write(erasing=True) as connection:
                    labelled.replace(connection, ())
            return adopt(self._loader, report, self.feedback.tests(), keep, progress)

    def calibrate(
        self,
        queries: FilePath,
        *,
        columns: Mapping[str, str] | None = None,
        folders: "Folders | None" = None,
        progress: Progress = quiet,
    ) -> "CalibrationReport":
        """Fit the live model's ranking and verdict to labelled photos, given as for `evaluate`.

        The catalog keeps reduced copies of them, and fits every later model to those.
        """
        self.require_products()
        from packlens.indexer.ingest.fetch import Fetcher
        from packlens.indexer.sources import read_queries
        from packlens.search.evaluation.query_photos import QuerySet
        from packlens.trainer.own_calibration import calibrate

        given = QuerySet(read_queries(Path(queries), columns=columns, folders=folders), Fetcher())
        with self._store.writer():
            return calibrate(self._loader, given, progress)

    def reindex(
        self,
        *,
        backbone: str | None = None,
        reader: str | None = None,
        keep: bool = True,
        ray: str | None = None,
        progress: Progress = quiet,
    ) -> None:
        """Rebuild from the catalog's own photos beside the live model. A trained catalog is trained again."""
        from packlens.trainer.reindex import reindex

        self._require_model()
        with self._store.writer():
            reindex(self._loader, backbone, reader, keep, ray, progress)

    def use_model(self, state: models.State, *, progress: Progress = quiet) -> None:
        """Make the "candidate" live, or roll back to the "previous" model. Changes since then are kept."""
        self._require_model()
        with self._store.writer():
            swap.swap_in(self._loader, state, progress)

    def discard_candidate(self) -> None:
        self._require_model()
        with self._store.writer(), self._store.write() as connection:
            models.discard_candidate(connection)

    def search(
        self,
        photo: PhotoSource | None = None,
        *,
        text: str = "",
        like: str | None = None,
        crop: Box | None = None,
        top: int = 10,
        all: bool = False,
        explain: bool = False,
        match_from: float | None = None,
        **filters: Any,
    ) -> "SearchResult":
        """Search by a photo, by `text`, by both, or for products `like` the one with that id.

        `crop` is left, top, right and bottom in fractions of the upright photo. `all` also finds every product in
        the photo, as `regions`. `explain` gives each result its `evidence`. `match_from` is the confidence from which
        the verdict is `match`, in place of the shop's setting.

        The filters are `category`, `brand`, `min_price`, `max_price`, `currency`,
        `in_stock` and `attributes`, as in `Filters`.
        """
        from packlens.search import pipeline, snapshot
        from packlens.search.query import Query

        query = Query(photo, text.strip(), like, crop, top, _filters(filters), all, explain, match_from)
        with snapshot.opened(self._loader) as now:
            return pipeline.search(now, query)

    def evaluate(
        self,
        queries: FilePath | None = None,
        *,
        holdout: bool = False,
        kept: bool = False,
        report: FilePath | None = None,
        columns: Mapping[str, str] | None = None,
        folders: "Folders | None" = None,
        model: models.State | None = None,
        against: models.State | None = None,
        skip_copies: bool = False,
        confine: Path | None = None,
        progress: Progress = quiet,
    ) -> "Evaluation":
        """Measure the catalog on a folder or table of labelled photos that are not in it.

        With `holdout` the queries are some of its own photos, and the result's `split` says which. With `kept`
        they are the shoppers' photos that were accepted as test photos. `report` is a
        folder for index.html and its tables. `against` adds a `comparison` with a second model. The `model` is the
        live one, except that a holdout measures a waiting candidate against that.
        """
        if holdout + kept + (queries is not None) != 1:
            raise InvalidError("Evaluate either on query photos, on a holdout, or on the shoppers' kept test photos.")
        self.require_products()
        from packlens.indexer.ingest.fetch import Fetcher
        from packlens.indexer.sources import read_queries
        from packlens.search.evaluation.query_photos import QuerySet
        from packlens.trainer.measurement import measure

        given = QuerySet.kept(self.feedback.tests()) if kept else None
        if queries is not None:
            listed = read_queries(Path(queries), columns=columns, folders=folders, confine=confine)
            given = QuerySet(listed, Fetcher(confine is None), skip_copies)
        return measure(self._loader, model, against, given, None if report is None else Path(report), progress)

    def evaluate_shelves(
        self,
        boxes: FilePath,
        *,
        columns: Mapping[str, str] | None = None,
        model: models.State = "live",
        progress: Progress = quiet,
    ) -> "ShelfEvaluation":
        """Search each photo of a table of labelled boxes for all its products, and score the regions by the boxes."""
        self.require_products()
        from packlens.indexer.ingest.fetch import Fetcher
        from packlens.indexer.sources import read_queries
        from packlens.search import snapshot
        from packlens.search.evaluation.query_photos import QuerySet
        from packlens.search.evaluation.shelves import evaluate_shelves
        from packlens.trainer.measurement import caught_up

        given = QuerySet(read_queries(Path(boxes), columns=columns), Fetcher())
        with caught_up(self._loader, [model], progress), snapshot.opened(self._loader, model) as now:
            return evaluate_shelves(now, given, progress)

    def export_descriptors(self, archive: FilePath, *, model: models.State = "live", progress: Progress = quiet) -> int:
        """Write each public photo's descriptor, with its product's id, to a .npz file. Returns their number."""
        self.require_products()
        from packlens.indexer.descriptor_export import export_descriptors
        from packlens.trainer.measurement import caught_up

        with caught_up(self._loader, [model], progress), self._store.read() as connection:
            return export_descriptors(connection, models.require(connection, model), Path(archive))

    def audit(self, *, progress: Progress = quiet) -> "Audit":
        """Find photos, titles, categories and barcodes that will mislead a search. It changes nothing."""
        self.require_products()
        from packlens.audit.checks import audit
        from packlens.search import snapshot

        with snapshot.opened(self._loader) as now:
            return audit(now, progress)

    def require_products(self) -> None:
        """Raise the error that says a catalog is missing or empty, if it is."""
        self._require_model()
        if not self.products(limit=1).products:
            raise self._store.emptiness()

    def warm_up(self) -> None:
        """Load the live model and its index now, so that the first search does not wait for them."""
        from packlens.search import snapshot

        with contextlib.suppress(CatalogError), snapshot.opened(self._loader) as now:
            now.model.extractor.glance(np.zeros((256, 256, 3), np.uint8))
            self._refresh_indexes(save=False)
            with contextlib.suppress(ModelError):  # Searches do without it, or say why not.
                now.model.detector(np.zeros((8, 8, 3), np.uint8))

    def add(self, product: Product, photos: Sequence[PhotoSource] = (), *, private: bool = False) -> None:
        """`private` photos help to recognise the product, and shoppers never see them or their words."""
        if self._store.is_blank():
            with self._store.writer():
                swap.ensure_live_model(self._loader, None, None)
        self._editor.add(product, photos, private)

    def edit(
        self,
        product_id: str,
        *,
        add_photos: Sequence[PhotoSource] = (),
        private: bool = False,
        remove_photos: Collection[str] = (),
        make_private: Collection[str] = (),
        make_public: Collection[str] = (),
        hand_back: Collection[str] = (),
        **fields: Any,
    ) -> None:
        """Change a product's fields, as in `price=Decimal("2.50")`. Photos that it has are given by their hashes.

        `private` is for the added photos. Changes outlast imports until they are handed back: by the names in
        `product(id).edited`, or "all". A `price` without a `sale_price` ends a running sale.
        """
        self._require_model()
        change = PhotoChange(add_photos, private, remove_photos, make_private, make_public)
        self._editor.edit(product_id, fields, change, hand_back)

    def remove(self, product_id: str) -> None:
        """Delete a product, live or withdrawn. If a source lists it, imports leave it out until it is brought back."""
        self._require_model()
        self._editor.remove(product_id)

    def bring_back(self, product_id: str) -> bool:
        """Put a withdrawn product on sale, whatever its source says. False for a removed one, which needs an import."""
        self._require_model()
        return self._editor.bring_back(product_id)

    def withdrawn(
        self, ids: Sequence[str] | None = None, *, after: int = 0, limit: int | None = None
    ) -> list[WithdrawnProduct]:
        """The products that are out of the shop, latest first: all from the place `after`, or those with these ids."""
        if not self._store.exists():
            return []
        with self._store.read() as connection:
            return overview.withdrawn(connection, ids, after, limit)

    def status(self) -> Status:
        if not self._store.exists():
            return Status()
        with self._store.read() as connection:
            return overview.status(connection)

    def categories(self) -> list[str]:
        if not self._store.exists():
            return []
        with self._store.read() as connection:
            return overview.categories(connection)

    def currencies(self) -> list[str]:
        """Those of the prices, commonest first."""
        if not self._store.exists():
            return []
        with self._store.read() as connection:
            return overview.currencies(connection)

    def products(
        self,
        *,
        text: str = "",
        after: int = 0,
        limit: int = 50,
        variants: bool = True,
        private: bool = False,
        **filters: Any,
    ) -> Page:
        """A page of products: all in the order they were added, or those with all of these words, best first.

        The filters are those of `search`. Without `variants`, a group is listed once, by its first that passes them.
        """
        from packlens.search import browse
        from packlens.search.snapshot import Snapshot

        if not self._store.exists():
            return Page()
        with self._store.read() as connection:
            if not models.find(connection):
                return Page()
            now = Snapshot(connection, self._loader.load(connection), _filters(filters))
            return browse.page(now, text.strip(), after, limit, variants=variants, private=private)

    def product(self, product_id: str, *, private: bool = False) -> ProductDetail:
        """Here and in `products` and `image`, private photos are left out unless asked for."""
        with self._store.read() as connection:
            return overview.detail(connection, product_id, private)

    def image(self, digest: str, *, private: bool = False) -> bytes:
        """The catalog's JPEG copy of a photo, by its hash."""
        with self._store.read() as connection:
            return overview.image(connection, digest, private)

    def export(self, table: FilePath) -> int:
        """Write a CSV that imports again, with a folder of photos beside it. Returns the number of products."""
        from packlens.indexer.export import export

        return export(self._store, Path(table))

    def backup(self, destination: Location) -> None:
        """Copy the catalog, also while it is in use, to a new folder or an empty PostgreSQL database."""
        from packlens.indexer.store.access.backup import backup

        with contextlib.suppress(CatalogError):  # A catalog on a full disk can still be copied.
            self.feedback.expire()
        backup(self._store, destination)

    def restore(self, backup: Location, *, confirmed: bool = False) -> None:
        """Replace this catalog by a backup. One that holds anything is replaced only if `confirmed`."""
        from packlens.indexer.store.access.backup import restore

        restore(self._store, backup, confirmed=confirmed)

    def check(self, *, progress: Progress = quiet) -> "CheckReport":
        """Verify the database, and repair features, descriptors and the index from it."""
        from packlens.indexer.repair import check

        self._require_model()
        with self._store.writer():
            return check(self._loader, progress)

    def _doubt(self, jpeg: bytes, product_id: str, state: notes.State) -> str:
        from packlens.audit.feedback import doubt

        found = self.search(jpeg)
        with self._store.read() as connection:
            return doubt(connection, jpeg, product_id, state, found)

    def _refresh_indexes(self, *, save: bool, words: bool = True) -> None:
        with self._store.read() as connection:
            model = self._loader.load(connection)
            model.index.refresh(connection, save=save)
            if words:
                from packlens.search.text.index import searcher

                searcher(connection, model)

    def _require_model(self) -> None:
        """Raises for a missing or blank catalog, before anything is loaded or created."""
        with self._store.read() as connection:
            self._loader.load(connection)


def _filters(given: Mapping[str, Any]) -> Filters:
    return Filters(**{name: value for name, value in given.items() if value is not None})
