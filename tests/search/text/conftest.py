"""Catalogs of many titles and one photo, on a backbone without a text tower: only spelling counts."""

import functools
import shutil

import pytest
from stockroom import BACKBONE, digest, write_table

from packlens import Catalog
from packlens.encoder import extractor
from packlens.indexer.descriptions import record_changes
from packlens.indexer.store import products, schema

_loaded = functools.cache(extractor.Extractor)


@pytest.fixture(scope="package", autouse=True)
def networks_load_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(extractor, "Extractor", _loaded)
        yield
    _loaded.cache_clear()


@pytest.fixture(scope="package")
def seed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("words")
    with Catalog.open(folder / "catalog") as catalog:
        catalog.index(write_table(folder / "seed.csv", "id,title,image", "seed,Seed,0.jpg"), backbone=BACKBONE)
    return folder / "catalog"


@pytest.fixture(scope="package")
def stocked(seed, tmp_path_factory):
    """Makes a catalog of some products."""
    opened = []

    def make(*stock):
        opened.append(catalog := Catalog.open(shutil.copytree(seed, tmp_path_factory.mktemp("words") / "catalog")))
        with catalog._store.write() as connection:
            keys = [products.save(connection, product, "test", None) for product in stock]
            rows = [{"product": key, "hash": digest(0)} for key in keys]
            link = {"source": "test", "location": "0.jpg", "crop": None, "stamp": ""}
            added = connection.scalars(schema.photos.insert().returning(schema.photos.c.key), rows).all()
            connection.execute(schema.links.insert(), [link | {"photo": key} for key in added])
            record_changes(connection, catalog._loader.load(connection), keys)
        return catalog

    yield make
    for catalog in opened:
        catalog.close()
