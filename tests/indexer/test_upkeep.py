import itertools
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from stockroom import best, dump, essence, holdings, picture

from packlens import Catalog, Product
from packlens.errors import CatalogError, ConfirmationError, InvalidError
from packlens.indexer.store import models, schema
from packlens.indexer.store.database import Store


def test_a_backup_during_writes_is_one_moment_of_the_catalog(stocked, location, opened, tmp_path):
    writer, before, names = opened(location), dump(stocked), itertools.count()
    backing_up = threading.current_thread()

    def write(connection, cursor, statement, *_):
        if threading.current_thread() is backing_up and statement.startswith("INSERT INTO p"):
            with ThreadPoolExecutor(1) as pool:
                pool.submit(writer.add, Product(f"new{next(names)}"), [picture(0)]).result()

    sa.event.listen(sa.Engine, "before_cursor_execute", write)
    try:
        stocked.backup(tmp_path / "copy")
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", write)
    assert stocked.status().products == 6
    assert dump(opened(tmp_path / "copy")) == before


def test_a_backup_never_overwrites_a_catalog(stocked, location, stocked_at, tmp_path):
    other = stocked_at(tmp_path / "other")
    other.remove("tea")
    with pytest.raises(InvalidError, match="already holds a catalog"):
        other.backup(location)
    assert "tea" in holdings(stocked)


def test_one_command_moves_a_catalog_to_postgres_and_one_moves_it_back(local, postgres, opened, cli, tmp_path):
    url = postgres()
    assert cli("backup", url, "--catalog", local.folder).returncode == 0
    shared = opened(url)
    assert dump(shared) == dump(local)
    shared.add(Product("oil", "Öl 油"), [picture(5)])
    assert cli("backup", tmp_path / "back", "--catalog", url).returncode == 0
    back = opened(tmp_path / "back")
    assert dump(back) == dump(shared)
    assert best(back, 5) == "oil" and back.folder != shared.folder


def test_a_restore_asks_first_and_a_running_searcher_follows_it(stocked, location, opened, stock):
    server, before = opened(location), essence(stocked)
    stocked.remove("jam")
    stocked.add(Product("oil"), [picture(5)])
    assert best(server, 5) == "oil"
    with pytest.raises(ConfirmationError):
        stocked.restore(stock / "catalog")
    assert "oil" in holdings(stocked)
    stocked.restore(stock / "catalog", confirmed=True)
    assert essence(stocked) == before and best(server, 3) == "jam"
    stocked.add(Product("salt"), [picture(6)])
    assert {hit.id for hit in server.search(picture(5)).results} == {"tea", "milk", "jam", "honey", "salt"}


@pytest.mark.parametrize("start", [0, 8192], ids=["header", "pages"])
def test_a_damaged_database_is_named_then_restored_under_a_running_searcher(start, local, opened, stock, cli):
    local.remove("jam")
    local.close()
    server = opened(local.folder)
    assert best(server, 2) == "milk"
    # From another process: closing the file here would drop the server's locks on it.
    damage = f"f = open({str(local._store.file)!r}, 'r+b'); f.seek({start}); f.write(b'x' * 50_000)"
    subprocess.run([sys.executable, "-c", damage], check=True)
    done = cli("check", "--catalog", local.folder)
    assert done.returncode == 1 and "is damaged" in done.stderr and "Traceback" not in done.stderr
    assert cli("restore", stock / "catalog", "--yes", "--catalog", local.folder).returncode == 0
    assert best(server, 3) == "jam"
    server.remove("tea")
    assert set(holdings(opened(local.folder))) == {"milk", "jam", "honey"}
    assert len(list(local.folder.glob("damaged-*.sqlite"))) == 1


def test_a_read_only_backup_is_searched_and_restored(local, stocked_at, tmp_path):
    backup = stocked_at(tmp_path / "read only?")
    backup.close()
    local.remove("jam")
    backup.folder.chmod(0o555)
    if os.access(backup.folder, os.W_OK):
        pytest.skip("this user may write anywhere")
    assert best(backup, 3) == "jam"
    local.restore(backup.folder, confirmed=True)
    assert dump(local)["products"] == dump(backup)["products"]


def test_only_a_sound_backup_is_restored(local, stocked_at, tmp_path):
    before, damaged = dump(local), stocked_at(tmp_path / "damaged")
    damaged.close()
    damaged._store.file.write_bytes(damaged._store.file.read_bytes()[:50_000])
    Store(tmp_path / "unfinished").migrate("1")
    (tmp_path / "link").symlink_to(local.folder)
    for name, message in {"damaged": "damaged", "unfinished": "did not finish", "missing": "no catalog"}.items():
        with pytest.raises(CatalogError, match=message):
            local.restore(tmp_path / name, confirmed=True)
    with pytest.raises(InvalidError, match="from itself"):
        local.restore(tmp_path / "link", confirmed=True)
    assert dump(local) == before and not (tmp_path / "missing").exists()


def test_check_makes_lost_features_and_descriptors_again(stocked):
    stocked.check()
    with stocked._store.write() as connection:
        connection.execute(schema.descriptors.delete())
        connection.execute(schema.features.delete().where(schema.features.c.hash == holdings(stocked)["jam"][0]))
    assert stocked.check().repairs[:2] == ("Extracted the features of 1 photos again.", "Described 4 products again.")
    assert (best(stocked, 3), stocked.check().repairs) == ("jam", ())


@pytest.mark.parametrize(
    ("harm", "message"),
    [(schema.images.delete(), "a photo of '.*' is missing"), (schema.files.update().values(data=b"x"), "checksum")],
)
def test_check_reports_what_only_a_backup_mends(stocked, harm, message):
    with stocked._store.write() as connection:
        models.save_file(connection, b"weights")
        connection.execute(harm)
    with pytest.raises(CatalogError, match=message):
        stocked.check()


def test_a_file_is_not_taken_for_a_catalog(local):
    with pytest.raises(CatalogError, match="A catalog is a folder"):
        Catalog.open(local._store.file)
