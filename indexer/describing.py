"""Derives what search needs from stored features: each photo's descriptor and each product's terms."""

from collections import Counter
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from packlens.encoder.features import Features
from packlens.encoder.terms import terms as terms_of
from packlens.indexer import gallery, models, products, schema
from packlens.indexer.encoders import Encoders
from packlens.indexer.models import Model
from packlens.indexer.schema import descriptors, terms
from packlens.indexer.store import batches
from packlens.records import Product

_MAX_TERMS = 48  # Beyond these come misreadings and the neighbours' labels.
_CATEGORY_WEIGHT = 0.2  # A category's name is seldom on the label, but shoppers type it.


def record_changes(connection: sa.Connection, encoders: Encoders, product_keys: Collection[int]) -> None:
    """Call in the transaction that changed these products, so that searches see all of the change or none."""
    if product_keys:
        describe(connection, encoders, models.require(connection, "live"), product_keys)
        products.log_changes(connection, product_keys)


def describe(connection: sa.Connection, encoders: Encoders, model: Model, product_keys: Collection[int]) -> None:
    """Bring the descriptors and terms of these products up to date under one model."""
    for keys in batches(product_keys):
        stored, photos = products.by_keys(connection, keys), gallery.photos_of(connection, keys)
        known = sa.select(descriptors.c.photo).join(schema.photos).where(descriptors.c.model + 0 == model.key)
        described = set(connection.scalars(known.where(schema.photos.c.product.in_(keys))))
        new_descriptors, new_terms = [], []
        for key, entry in stored.items():
            found = gallery.features_of(connection, [photo.hash for photo in photos[key]], model.fingerprint)
            for photo in photos[key]:
                if photo.key not in described:
                    vector = encoders.describer(connection, model).describe(found[photo.hash]).descriptor
                    new_descriptors.append({"model": model.key, "photo": photo.key, "vector": gallery.to_blob(vector)})
            weights = _term_weights(entry.product, [found[photo.hash] for photo in photos[key]])
            new_terms += [{"model": model.key, "product": key, "term": t, "weight": w} for t, w in weights.items()]
        connection.execute(terms.delete().where(terms.c.model == model.key, terms.c.product.in_(keys)))
        for table, rows in ((descriptors, new_descriptors), (terms, new_terms)):
            if rows:
                connection.execute(table.insert(), rows)


def _term_weights(product: Product, photos: Sequence[Features]) -> dict[str, float]:
    """1 for the title's and the brand's terms; for a label's, the share of the photos that show it."""
    seen: Counter[str] = Counter()
    for photo in photos:
        seen.update(list(dict.fromkeys(term for word in photo.words for term in terms_of(word.text))))
    weights = {term: count / len(photos) for term, count in seen.most_common(_MAX_TERMS)}
    weights = dict.fromkeys(terms_of(product.category)[:_MAX_TERMS], _CATEGORY_WEIGHT) | weights
    return weights | dict.fromkeys(terms_of(f"{product.brand} {product.title}")[:_MAX_TERMS], 1.0)
