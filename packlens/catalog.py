"""The facade: all that the command line and the site do, they do through `Catalog`.

Model libraries are imported by the methods that need them, so opening a catalog is quick.
"""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from packlens.errors import CatalogError, InvalidError
from packlens.indexer import browsing, gallery, models, rebuilding
from packlens.indexer.browsing import Page, ProductDetail, Status
from packlens.indexer.editing import Editor
from packlens.indexer.encoders import Encoders
from packlens.indexer.store import Location, Store
from packlens.photos import PhotoSource
from packlens.records import Box, Filters, Product, Progress, quiet

if TYPE_CHECKING:
    from packlens.indexer.report import IndexReport
    from packlens.indexer.sources import Folders
    from packlens.indexer.upkeep import CheckReport
    from packlens.search.evaluation import Evaluation
    from packlens.search.results import SearchResult
    from packlens.search.searcher import Searcher
    from packlens.trainer.recipe import Recipe
    from packlens.trainer.retraining import TrainReport

FilePath = str | os.PathLike[str]


class Catalog:
    """Products, their photos and a model. Threads may share one; processes may share its location."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.encoders = Encoders()
        self._editor = Editor(store, self.encoders)

    @classmethod
    def open(cls, location: Location) -> Self:
        """The catalog in a folder or at a PostgreSQL URL. A new one is empty, and only writing creates it."""
        store = Store(location)
        store.exists()
        return cls(store)

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def index(
        self,
        source: FilePath,
        *,
        columns: Mapping[str, str] | None = None,
        folders: "Folders | None" = None,
        name: str | None = None,
        prune: bool = False,
        confirmed: bool = False,
        dry_run: bool = False,
        backbone: str | None = None,
        reader: str | None = None,
        confine: Path | None = None,
        ray: str | None = None,
        progress: Progress = quiet,
    ) -> "IndexReport":
        """Add and update the products of a folder, table or feed. Rows that fail are in the report.

        `name` identifies the source across runs, and is its path by default. `prune` removes what it no longer
        lists, but most of the catalog only if `confirmed`. For a source that is not trusted, `confine` is the
        only folder that it may read from, and private addresses are out of its reach.
        """
        from packlens.indexer.fetch import Fetcher
        from packlens.indexer.pipeline import Import, ImportOptions
        from packlens.indexer.sources import read_source

        listing = read_source(Path(source), columns=columns, folders=folders, confine=confine)
        options = ImportOptions(name or str(Path(source).resolve()), str(source), prune, confirmed, dry_run, ray)
        with contextlib.nullcontext() if dry_run else self._rewriting():
            if not dry_run:
                rebuilding.ensure_live_model(self.store, self.encoders, backbone, reader)
            return Import(self.store, self.encoders, Fetcher(confine is None), listing, options).run(progress)

    def train(
        self, recipe: "Recipe | None" = None, *, resume: bool = False, keep: bool = True, progress: Progress = quiet
    ) -> "TrainReport":
        """Train and swap the new model in. With `keep=False` it waits as the candidate.

        `resume` continues a fine-tuning run of the same recipe from its checkpoint.
        """
        self.require_products()
        from packlens.trainer.recipe import Recipe
        from packlens.trainer.retraining import train_candidate

        with self._rewriting():
            report = train_candidate(self.store, self.encoders, recipe or Recipe(), resume, progress)
            rebuilding.finish_candidate(self.store, self.encoders, keep, progress)
        return report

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
        from packlens.trainer.reindexing import reindex

        self._live_model()
        with self._rewriting():
            reindex(self.store, self.encoders, backbone, reader, keep, ray, progress)

    def use_model(self, state: models.State, *, progress: Progress = quiet) -> None:
        """Make the "candidate" live, or roll back to the "previous" model. Changes since then are kept."""
        self._live_model()
        with self._rewriting():
            rebuilding.swap_in(self.store, self.encoders, state, progress)

    def discard_candidate(self) -> None:
        self._live_model()
        with self.store.writer(), self.store.write() as connection:
            models.discard_candidate(connection)

    def search(
        self,
        photo: PhotoSource | None = None,
        *,
        text: str = "",
        like: str | None = None,
        crop: Box | None = None,
        top: int = 10,
        **filters: Any,
    ) -> "SearchResult":
        """Search by a photo, by `text`, by both, or for products `like` the one with that id.

        `crop` is left, top, right and bottom in fractions of the upright photo. The filters are `category`,
        `brand`, `min_price`, `max_price` and `attributes`, a mapping.
        """
        given = {name: value for name, value in filters.items() if value is not None}
        return self.searcher.search(photo, text.strip(), like, crop, top, Filters(**given))

    def evaluate(
        self,
        queries: FilePath | None = None,
        *,
        holdout: bool = False,
        report: FilePath | None = None,
        columns: Mapping[str, str] | None = None,
        folders: "Folders | None" = None,
        model: models.State = "live",
        confine: Path | None = None,
        progress: Progress = quiet,
    ) -> "Evaluation":
        """Measure the catalog on a folder or table of labelled photos that are not in it.

        With `holdout` the queries are some of its own photos, and the result's `split` says which. `report` is a
        folder for index.html and its tables.
        """
        if holdout == (queries is not None):
            raise InvalidError("Evaluate either on query photos or on a holdout of the catalog's own.")
        self.require_products()
        from packlens.indexer.fetch import Fetcher
        from packlens.indexer.sources import read_queries
        from packlens.trainer.assessment import assess

        given = None
        if queries is not None:
            given = read_queries(Path(queries), columns=columns, folders=folders, confine=confine)
        folder = None if report is None else Path(report)
        return assess(self.store, self.encoders, model, given, Fetcher(confine is None), folder, progress)

    def require_products(self) -> None:
        """Raise the error that says a catalog is missing or empty, if it is."""
        self._live_model()
        if not self.products(limit=1).products:
            raise self.store.emptiness()

    def warm_up(self) -> None:
        """Load the live model and its index now, so that the first search does not wait for them."""
        with contextlib.suppress(CatalogError):
            self.searcher.warm_up()

    def add(self, product: Product, photos: Sequence[PhotoSource]) -> None:
        with self.store.writer():
            rebuilding.ensure_live_model(self.store, self.encoders, None, None)
            self._editor.add(product, photos)

    def edit(
        self,
        product_id: str,
        *,
        add_photos: Sequence[PhotoSource] = (),
        remove_photos: Sequence[str] = (),
        **fields: Any,
    ) -> None:
        """Change a product's fields, as in `price=Decimal("2.50")`. Photos to remove are given by their hashes."""
        self._live_model()
        with self.store.writer():
            self._editor.edit(product_id, fields, add_photos, remove_photos)

    def remove(self, product_id: str) -> None:
        self._live_model()
        with self.store.writer():
            self._editor.remove(product_id)

    def status(self) -> Status:
        if not self.store.exists():
            return Status()
        with self.store.read() as connection:
            return browsing.status(connection)

    def categories(self) -> list[str]:
        if not self.store.exists():
            return []
        with self.store.read() as connection:
            return browsing.categories(connection)

    def products(self, *, text: str = "", category: str = "", after: int = 0, limit: int = 50) -> Page:
        """A page of products: all, or those with this id or all of these words in their title, brand or labels."""
        if not self.store.exists():
            return Page()
        with self.store.read() as connection:
            return browsing.page(connection, text, category, after, limit)

    def product(self, product_id: str) -> ProductDetail:
        with self.store.read() as connection:
            return browsing.detail(connection, product_id)

    def image(self, digest: str) -> bytes:
        """The catalog's JPEG copy of a photo, by its hash."""
        with self.store.read() as connection:
            return gallery.image(connection, digest)

    def export(self, table: FilePath) -> int:
        """Write a CSV that imports again, with a folder of photos beside it. Returns the number of products."""
        from packlens.indexer import upkeep

        return upkeep.export(self.store, Path(table))

    def backup(self, destination: Location) -> None:
        """Copy the catalog, also while it is in use, to a new folder or an empty PostgreSQL database."""
        from packlens.indexer import upkeep

        upkeep.backup(self.store, destination)

    def restore(self, backup: Location, *, confirmed: bool = False) -> None:
        """Replace this catalog by a backup. One that holds anything is replaced only if `confirmed`."""
        from packlens.indexer import upkeep

        upkeep.restore(self.store, backup, confirmed=confirmed)

    def check(self, *, progress: Progress = quiet) -> "CheckReport":
        """Verify the database, and repair features, descriptors and the index from it."""
        from packlens.indexer import upkeep

        self._live_model()
        with self.store.writer():
            return upkeep.check(self.store, self.encoders, progress)

    @functools.cached_property
    def searcher(self) -> "Searcher":
        from packlens.search.searcher import Searcher

        return Searcher(self.store, self.encoders)

    def _live_model(self) -> models.Model:
        """Raises for a missing or blank catalog, before anything is loaded or created."""
        with self.store.read() as connection:
            model = models.find(connection)
        if model is None:
            raise self.store.emptiness()
        return model

    @contextlib.contextmanager
    def _rewriting(self) -> Iterator[None]:
        with self.store.writer():
            yield
            self.searcher.save_index()
