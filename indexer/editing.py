"""Changes to single products. Each is one transaction under the writer's lock."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from PIL import Image

from packlens import photos
from packlens.errors import InvalidError, NotFoundError, PhotoError
from packlens.indexer import gallery, models, products
from packlens.indexer.describing import record_changes
from packlens.indexer.encoders import Encoders
from packlens.indexer.gallery import StoredLink
from packlens.indexer.jobs import Job, extract_batch
from packlens.indexer.products import BY_HAND
from packlens.indexer.store import Store
from packlens.records import Product


class Editor:
    def __init__(self, store: Store, encoders: Encoders) -> None:
        self._store, self._encoders = store, encoders

    def add(self, product: Product, images: Sequence[photos.PhotoSource]) -> None:
        product = _checked(product)
        if not images:
            raise InvalidError("A product needs at least one photo.")
        with self._store.write() as connection:
            if products.by_ids(connection, [product.id]):
                raise InvalidError(f"The catalog already has a product with the id {product.id!r}.")
            key = products.save(connection, product, BY_HAND, None)
            gallery.set_links(connection, key, self._save_photos(connection, images))
            record_changes(connection, self._encoders, [key])

    def edit(
        self,
        product_id: str,
        fields: Mapping[str, Any],
        added: Sequence[photos.PhotoSource],
        removed: Sequence[str],
    ) -> None:
        if unknown := set(fields) - {field.name for field in dataclasses.fields(Product)[1:]}:
            raise InvalidError(f"A product has no field to edit called {', '.join(sorted(unknown))}.")
        with self._changing(product_id) as (connection, stored, links):
            if missing := set(removed) - {link.hash for link in links}:
                raise NotFoundError(f"The product {product_id!r} has no photo {', '.join(sorted(missing))}.")
            new = self._save_photos(connection, added)
            kept = list(dict.fromkeys([link for link in links if link.hash not in removed] + new))
            if not kept:
                raise InvalidError("A product needs at least one photo. Add another first, or remove the product.")
            products.save(
                connection, _checked(dataclasses.replace(stored.product, **fields)), stored.source, stored.key
            )
            gallery.set_links(connection, stored.key, kept)

    def remove(self, product_id: str) -> None:
        with self._changing(product_id) as (connection, stored, _):
            gallery.set_links(connection, stored.key, [])

    @contextlib.contextmanager
    def _changing(self, product_id: str) -> Iterator[tuple[sa.Connection, products.StoredProduct, list[StoredLink]]]:
        with self._store.write() as connection:
            stored = products.by_id(connection, product_id)
            links = gallery.links_of(connection, [stored.key])[stored.key]
            yield connection, stored, links
            record_changes(connection, self._encoders, [stored.key])
            gallery.sweep(connection, [link.hash for link in links])

    def _save_photos(self, connection: sa.Connection, images: Sequence[photos.PhotoSource]) -> list[StoredLink]:
        if isinstance(images, str | bytes | os.PathLike | Image.Image):
            raise InvalidError("Give the photos as a list, even if there is only one.")
        return list(dict.fromkeys(self._save_photo(connection, image) for image in images))

    def _save_photo(self, connection: sa.Connection, image: photos.PhotoSource) -> StoredLink:
        with photos.named_in_errors(image):
            data = photos.load(image)
            data = data if isinstance(data, bytes) else photos.to_jpeg(photos.decode(data).pixels)
            digest, model = photos.content_hash(data), models.require(connection, "live")
            if not gallery.has_features(connection, digest, model.fingerprint):
                [outcome] = extract_batch(self._encoders.extractor(connection, model), [Job(data)])
                if isinstance(outcome, PhotoError):
                    raise outcome
                gallery.save_image(connection, digest, outcome.jpeg)
                gallery.save_features(connection, digest, model.fingerprint, outcome.features)
        return StoredLink(BY_HAND, "", None, "", digest)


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
