"""A query set for a catalog that has none: some of its own photos, held out of a scratch copy."""

import contextlib
import itertools
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from packlens.errors import InvalidError
from packlens.indexer import swap
from packlens.indexer.loaded_model import ModelLoader
from packlens.indexer.sources.queries import LabelledPhoto
from packlens.indexer.store import changes, gallery, models, products
from packlens.indexer.store.database import Connection, Store
from packlens.indexer.store.models import Model
from packlens.records import PhotoLink, Progress
from packlens.search.evaluation.query_photos import QuerySet, StoredPhotos
from packlens.trainer.examples import Example, load_examples
from packlens.trainer.folds import fold_numbers
from packlens.trainer.train import train_like

_MAX_QUERIES = 1000


@dataclass(frozen=True)
class Split:
    """`by_product` queries show a product that kept other photos; the rest can be judged by category alone."""

    catalog_photos: int
    searched: int
    held_out: int
    queries: int
    by_product: int
    retrained: bool

    def __str__(self) -> str:
        used = self.searched + self.held_out
        sample = f"a sample of {used:,} of " if used < self.catalog_photos else ""
        sentences = [
            f"Held out {self.held_out:,} of {sample}the catalog's {self.catalog_photos:,} photos, with near-duplicates "
            f"kept together, and searched the other {self.searched:,} with {self.queries:,} of them."
        ]
        if rest := self.queries - self.by_product:
            sentences.append(f"{rest:,} queries left no photo of their product behind, and count by category only.")
        if self.retrained:
            sentences.append("The model was trained again without the held-out photos.")
        return " ".join(sentences)


@dataclass(frozen=True)
class Holdout:
    """The live model of `loader` stands in for `model`."""

    loader: ModelLoader
    model: Model
    queries: QuerySet
    split: Split


@contextlib.contextmanager
def hold_out(
    loader: ModelLoader, state: models.State, progress: Progress, parted_by: models.State | None = None
) -> Iterator[Holdout]:
    """A scratch catalog that has never seen a third of the photos, and those as queries. The real one is only read.

    Models get the same queries if they are `parted_by` the features of the same one.
    """
    with (
        loader.store.read() as source,
        tempfile.TemporaryDirectory(prefix="packlens-holdout-") as folder,
        contextlib.closing(Store(folder)) as scratch,
    ):
        loaded, beside = loader.load(source, state), loader.beside(scratch)
        model = loaded.record
        if model.extraction.tuned:
            raise InvalidError(
                f"The {state} model's backbone was fine-tuned on these photos, so none can be held out. Give QUERIES."
            )
        examples = load_examples(source, models.require(source, parted_by or state).fingerprint, seed=0)
        kept, held = _parted([example for example in examples if example.hash != gallery.BLANK])
        known_products, known_categories = {e.product for e in kept}, {e.category for e in kept} - {""}
        judged = [e for e in held if e.product in known_products or e.category in known_categories]
        if not judged:
            raise InvalidError(
                "No photo can be held out: that needs a product with two different photos, or a category with two "
                "products. Add photos, or give QUERIES."
            )
        queries = []
        for example in judged[:: -(-len(judged) // _MAX_QUERIES)]:
            ids = (example.product,) if example.product in known_products else ()
            category = products.by_id(source, example.product).product.category
            queries.append(LabelledPhoto(PhotoLink(example.hash), ids, category, name=f"A photo of {example.product}"))
        _fill(scratch, source, model, kept)
        if model.files:
            train_like(beside, loaded, models.training_record(source, model), model.extraction, progress)
        swap.swap_in(beside, "candidate", progress)
        total = gallery.count(source)
        by_product = sum(bool(query.product) for query in queries)
        split = Split(total, len(kept), len(held), len(queries), by_product, bool(model.files))
        own = StoredPhotos(lambda digest: gallery.image(source, digest))
        yield Holdout(beside, model, QuerySet(queries, own, skip_copies=True), split)


def _parted(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """The photos that stay, and those of the largest fold."""
    numbers = fold_numbers(examples)
    held = numbers == np.bincount(numbers[numbers >= 0], minlength=1).argmax()
    return list(itertools.compress(examples, ~held)), list(itertools.compress(examples, held))


def _fill(scratch: Store, source: Connection, model: Model, kept: Sequence[Example]) -> None:
    """Copy these photos and their products, under an untrained candidate model."""
    wanted = {(example.product, example.hash) for example in kept}
    with scratch.write() as sink:
        models.add_candidate(sink, model.extraction, model.fingerprint)
        for digest, features in gallery.features_of(
            source, {digest for _, digest in wanted}, model.fingerprint
        ).items():
            gallery.save_image(sink, digest, gallery.image(source, digest))
            gallery.save_features(sink, digest, model.fingerprint, features)
        for name, stored in products.by_ids(source, sorted({name for name, _ in wanted})).items():
            key = products.save(sink, stored.product, stored.source, None)
            links = gallery.links_of(source, [stored.key])[stored.key]
            gallery.set_links(sink, key, [link for link in links if (name, link.hash) in wanted])
            changes.log(sink, [key])
