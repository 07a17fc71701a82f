"""Small, quick catalogs for the tests of the store and the import, and ways to compare them."""

import csv
import functools
import io

import numpy as np
import sqlalchemy as sa

from packlens import photos
from packlens.demo import BRANDS, draw_bottle, photograph
from packlens.encoder.features import Features
from packlens.indexer.store import gallery, models, schema

BACKBONE = "timm/resnet18.a1_in1k"
COUNTS = ("added", "changed", "unchanged", "removed", "failed", "extracted", "unlisted")
_BOTTLES = [(brand, brand.kinds[kind]) for kind in range(3) for brand in BRANDS]


@functools.cache
def picture(number, bottle=None):
    """A JPEG of a scene, which gets no synthetic views. Each number is another picture."""
    buffer = io.BytesIO()
    drawn = draw_bottle(*_BOTTLES[(number if bottle is None else bottle) % len(_BOTTLES)])
    photograph(drawn, number, 192).save(buffer, "JPEG")
    return buffer.getvalue()


def digest(number):
    return photos.content_hash(picture(number))


def write_table(path, *lines):
    """A table, and beside it each picture `N.jpg` that it names and that is not there yet."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    for cell in (cell for row in csv.reader(lines) for cell in row):
        if cell.endswith(".jpg") and cell[:-4].isdigit() and not (path.parent / cell).exists():
            (path.parent / cell).write_bytes(picture(int(cell[:-4])))
    return path


def counts(report):
    """The counts that are not zero."""
    return {name: getattr(report, name) for name in COUNTS if getattr(report, name)}


def holdings(catalog):
    """Each product's photos, by id."""
    ids = [listed.product.id for listed in catalog.products(limit=10_000).products]
    return {name: [photo.image for photo in catalog.product(name).photos] for name in ids}


def best(catalog, number, **filters):
    return catalog.search(picture(number), **filters).results[0].id


def dump(catalog):
    """Every row of every table, but for the times of imports."""
    with catalog._store.read() as connection:
        return {
            table.name: sorted(connection.execute(table.select()), key=repr)
            for table in schema.metadata.sorted_tables
            if table is not schema.sources
        }


def essence(catalog):
    """What searches depend on, without the keys and tokens that tell two equal catalogs apart."""
    product, photo = schema.products, schema.photos
    with catalog._store.read() as connection:
        model = models.require(connection, "live")
        vectors = sa.select(product.c.id, photo.c.hash, schema.descriptors.c.vector)
        vectors = vectors.select_from(product.join(photo).join(schema.descriptors))
        terms = sa.select(product.c.id, schema.terms.c.term, schema.terms.c.weight).join(schema.terms)
        return {
            "model": (model.fingerprint, sorted(model.files)),
            "products": sorted(connection.execute(sa.select(*product.c.values()[1:])), key=repr),
            "images": sorted(connection.execute(schema.images.select())),
            "descriptors": sorted(connection.execute(vectors.where(schema.descriptors.c.model == model.key))),
            "terms": sorted(connection.execute(terms.where(schema.terms.c.model == model.key))),
        }


def plant(catalog, contents, vectors):
    """Store features for some bytes, which then import as photos without the cost of extraction."""
    with catalog._store.write() as connection:
        fingerprint = models.require(connection, "live").fingerprint
        for data, vector in zip(contents, vectors, strict=True):
            found = Features(vector, (), (1, 1), np.empty((0, len(vector))))
            gallery.save_image(connection, photos.content_hash(data), data)
            gallery.save_features(connection, photos.content_hash(data), fingerprint, found)
