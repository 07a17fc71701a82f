"""Fixtures of real parts. Catalogs are built once per run, and each test that writes gets its own copy."""

import contextlib
import os
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa

from packlens import Catalog
from packlens.demo import BRANDS, draw_shop

os.environ["PACKLENS_READER_HUB"] = "file:///nowhere"  # No test downloads a reader.


@pytest.fixture(scope="session")
def data():
    """The folder of public photo sets, which $PACKLENS_DATA names."""
    folder = os.environ.get("PACKLENS_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("PACKLENS_DATA does not name the folder of real photos")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """Eleven drawn packshots, seven juices and four beers, with two query photos of each."""
    return draw_shop(tmp_path_factory.mktemp("shop"), BRANDS[:3])


@pytest.fixture(scope="session")
def untrained_folder(shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("untrained")
    with Catalog.open(folder) as catalog:
        assert not catalog.index(shop.products).failed
    return folder


@pytest.fixture(scope="session")
def trained_folder(untrained_folder, tmp_path_factory):
    folder = shutil.copytree(untrained_folder, tmp_path_factory.mktemp("trained") / "catalog")
    with Catalog.open(folder) as catalog:
        assert catalog.train().trained
    return folder


@pytest.fixture(scope="session")
def trained(trained_folder, tmp_path_factory):
    """The trained shop, shared by the tests that only read it."""
    with Catalog.open(shutil.copytree(trained_folder, tmp_path_factory.mktemp("shared") / "catalog")) as catalog:
        yield catalog


@pytest.fixture
def catalog(trained_folder, tmp_path):
    """A copy of the trained shop for one test to change."""
    with Catalog.open(shutil.copytree(trained_folder, tmp_path / "catalog")) as catalog:
        yield catalog


@pytest.fixture(scope="session")
def cli():
    """Runs the command line in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "packlens", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)

    return run


@pytest.fixture
def postgres():
    """Makes empty databases, and returns their URLs."""
    if not (server := os.environ.get("PACKLENS_TEST_POSTGRES")):
        pytest.skip("PACKLENS_TEST_POSTGRES does not name a server")
    import psycopg

    with psycopg.connect(server, autocommit=True) as connection, contextlib.ExitStack() as stack:

        def create():
            name = f"packlens_{secrets.token_hex(6)}"
            connection.execute(f"CREATE DATABASE {name}")
            stack.callback(connection.execute, f"DROP DATABASE {name} WITH (FORCE)")
            return sa.make_url(server).set(database=name).render_as_string(hide_password=False)

        yield create
