"""Catalogs on both databases. PostgreSQL needs $PACKLENS_TEST_POSTGRES, which `.ci/postgres` provides."""

import contextlib
import functools
import secrets

import pytest
from stockroom import BACKBONE, write_table

from packlens import Catalog
from packlens.encoder import extractor

SHOP = (
    "id,title,category,price,image,size",
    "tea,Green Tea,Drinks,4.50,0.jpg,small",
    "tea,,,,1.jpg,",
    "milk,Whole Milk,Drinks,1.20,2.jpg,large",
    "jam,Plum Jam,Spreads,3.00,3.jpg,",
    "honey,Wild Honey,Spreads,7.00,4.jpg,small",
)
_loaded = functools.cache(extractor.Extractor)


@pytest.fixture(autouse=True)
def networks_load_once(monkeypatch):
    monkeypatch.setattr(extractor, "Extractor", _loaded)


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """Where a catalog is yet to be made."""
    return tmp_path / "catalog" if request.param == "sqlite" else request.getfixturevalue("postgres")()


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """Opens catalogs as separate machines would: on PostgreSQL, each has an index cache of its own."""
    with contextlib.ExitStack() as stack:

        def open_catalog(location):
            with monkeypatch.context() as patch:
                patch.setenv("PACKLENS_CACHE", str(tmp_path / f"cache-{secrets.token_hex(4)}"))
                return stack.enter_context(Catalog.open(location))

        yield open_catalog


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    """A folder with shop.csv, its five pictures, and the catalog made of them."""
    folder = tmp_path_factory.mktemp("stock")
    with Catalog.open(folder / "catalog") as catalog:
        assert catalog.index(write_table(folder / "shop.csv", *SHOP), name="shop", backbone=BACKBONE).added == 4
    return folder


@pytest.fixture
def stocked_at(stock, opened):
    def fill(location):
        opened(stock / "catalog").backup(location)
        return opened(location)

    return fill


@pytest.fixture
def stocked(stocked_at, location):
    """The four products of `SHOP`, from the source "shop", on each database."""
    return stocked_at(location)


@pytest.fixture
def local(stocked_at, tmp_path):
    """The same in a folder alone."""
    return stocked_at(tmp_path / "catalog")


@pytest.fixture
def shop_rows():
    return list(SHOP)


@pytest.fixture
def reimport(tmp_path):
    """Imports lines as the next export of the source "shop"."""

    def run(catalog, *lines, name="shop", **options):
        return catalog.index(write_table(tmp_path / "shop.csv", *lines), name=name, **options)

    return run
