"""Changes to single products. Photos are extracted first, so that the writer's lock is held only briefly."""

import contextlib
import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from PIL import Image

from packlens import photos
from packlens.errors import InvalidError, NotFoundError, PhotoError
from packlens.indexer.descriptions import record_changes
from packlens.indexer.extract.batch import Extracted, Original, extract_batch
from packlens.indexer.loaded_model import LoadedModel, ModelLoader
from packlens.indexer.store import gallery, models, products
from packlens.indexer.store.database import Connection
from packlens.indexer.store.gallery import StoredLink
from packlens.indexer.store.products import BY_HAND, StoredProduct
from packlens.records import Product


class Editor:
    def __init__(self, loader: ModelLoader) -> None:
        self._loader, self._store = loader, loader.store

    def add(self, product: Product, images: Sequence[photos.PhotoSource]) -> None:
        product = _checked(product)
        if not images:
            raise InvalidError("A product needs at least one photo.")
        with self._writing(images) as (connection, new):
            if products.by_ids(connection, [product.id]):
                raise InvalidError(f"The catalog already has a product with the id {product.id!r}.")
            key = products.save(connection, product, BY_HAND, None)
            gallery.set_links(connection, key, new)
            record_changes(connection, self._loader.load(connection), [key])

    def edit(
        self,
        product_id: str,
        fields: Mapping[str, Any],
        added: Sequence[photos.PhotoSource],
        removed: Sequence[str],
    ) -> None:
        if unknown := set(fields) - {field.name for field in dataclasses.fields(Product)[1:]}:
            raise InvalidError(f"A product has no field to edit called {', '.join(sorted(unknown))}.")
        with self._writing(added) as (connection, new), self._changing(connection, product_id) as (stored, links):
            if missing := set(removed) - {link.hash for link in links}:
                raise NotFoundError(f"The product {product_id!r} has no photo {', '.join(sorted(missing))}.")
            kept = list(dict.fromkeys([link for link in links if link.hash not in removed] + new))
            if not kept:
                raise InvalidError("A product needs at least one photo. Add another first, or remove the product.")
            products.save(
                connection, _checked(dataclasses.replace(stored.product, **fields)), stored.source, stored.key
            )
            gallery.set_links(connection, stored.key, kept)

    def remove(self, product_id: str) -> None:
        with self._writing([]) as (connection, _), self._changing(connection, product_id) as (stored, _):
            gallery.set_links(connection, stored.key, [])

    @contextlib.contextmanager
    def _changing(self, connection: Connection, product_id: str) -> Iterator[tuple[StoredProduct, list[StoredLink]]]:
        stored = products.by_id(connection, product_id)
        links = gallery.links_of(connection, [stored.key])[stored.key]
        yield stored, links
        record_changes(connection, self._loader.load(connection), [stored.key])
        gallery.sweep(connection, [link.hash for link in links])

    @contextlib.contextmanager
    def _writing(self, images: Sequence[photos.PhotoSource]) -> Iterator[tuple[Connection, list[StoredLink]]]:
        """A transaction under the writer's lock, in which these photos and their features are stored."""
        if isinstance(images, str | bytes | os.PathLike | Image.Image):
            raise InvalidError("Give the photos as a list, even if there is only one.")
        loaded = {photos.content_hash(data): (image, data) for image in images for data in [_as_bytes(image)]}
        while True:  # Again only if another writer swapped the model, or removed one of the photos, meanwhile.
            with self._store.read() as connection:
                model = self._loader.load(connection)
                new = _lacking(connection, loaded)
            extracted = {digest: _extracted(model, *loaded[digest]) for digest in new}
            with self._store.writer(), self._store.write() as connection:
                new, fingerprint = _lacking(connection, loaded), models.require(connection, "live").fingerprint
                if fingerprint == model.record.fingerprint and new <= extracted.keys():
                    for digest in new:
                        gallery.save_image(connection, digest, extracted[digest].jpeg)
                        gallery.save_features(connection, digest, fingerprint, extracted[digest].features)
                    yield connection, [StoredLink(BY_HAND, "", None, "", digest) for digest in loaded]
                    return


def _as_bytes(image: photos.PhotoSource) -> bytes:
    with photos.named_in_errors(image):
        data = photos.load(image)
        return data if isinstance(data, bytes) else photos.to_jpeg(photos.decode(data).pixels)


def _lacking(connection: Connection, digests: Iterable[str]) -> set[str]:
    fingerprint = models.require(connection, "live").fingerprint
    return {digest for digest in digests if not gallery.has_features(connection, digest, fingerprint)}


def _extracted(model: LoadedModel, image: photos.PhotoSource, data: bytes) -> Extracted:
    [attempt] = extract_batch(model.extractor, [Original(data)])
    with photos.named_in_errors(image):
        if isinstance(attempt, PhotoError):
            raise attempt
    return attempt


def _checked(product: Product) -> Product:
    try:
        product = dataclasses.replace(product, price=None if product.price is None else Decimal(str(product.price)))
        products.validate(product)
        product = dataclasses.replace(product, attributes={k: v for k, v in product.attributes.items() if v})
    except ArithmeticError as error:
        raise InvalidError(f"The price {product.price!r} is not a number.") from error
    except InvalidError as error:
        raise InvalidError(f"The product cannot be stored: {error}.") from error
    return product
