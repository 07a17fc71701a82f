import contextlib
import json
import shutil
import sqlite3
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory
from stockroom import counts, digest, dump, holdings, picture, write_table

from packlens import Catalog, migrations
from packlens.errors import CatalogError
from packlens.indexer.store import database
from packlens.indexer.store.database import DATABASE, Store
from packlens.webui.auth.credentials import Credentials
from packlens.webui.jobs.ledger import Ledger

NEXT_FORMAT = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "98", "LAST"

def upgrade():
    with op.batch_alter_table("products", recreate="always") as table:
        table.add_column(sa.Column("rating", sa.Text))
"""


def sql(folder, script):
    with contextlib.closing(sqlite3.connect(folder / DATABASE)) as connection:
        connection.executescript(script)
        return connection.execute("SELECT version_num FROM alembic_version").fetchone()[0]


@pytest.fixture
def frozen(tmp_path):
    """A catalog as the first release wrote it. Never make the dump anew: it stands for those that users hold."""
    folder = tmp_path / "frozen"
    folder.mkdir()
    sql(folder, "PRAGMA journal_mode = WAL;" + Path(__file__).with_name("format_1.sql").read_text())
    return folder


@pytest.fixture
def frozen_2(tmp_path):
    """A catalog as the second release wrote it, from tables in this test's folder."""
    folder = tmp_path / "frozen 2"
    folder.mkdir()
    text = Path(__file__).with_name("format_2.sql").read_text().replace("/shop/", f"{tmp_path}/")
    sql(folder, "PRAGMA journal_mode = WAL;" + text)
    return folder


@pytest.fixture(params=["sqlite", "postgres"])
def placed(request, tmp_path, monkeypatch):
    """Puts a frozen catalog on each database, still in its own format."""
    monkeypatch.setattr(database, "cache_folder", lambda: tmp_path)

    def place(folder):
        if request.param == "sqlite":
            return folder
        url = request.getfixturevalue("postgres")()
        with contextlib.closing(Store(folder)) as old, contextlib.closing(Store(url)) as copy:
            old.copy_to(copy)
        return url

    return place


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    def install(script=NEXT_FORMAT):
        scripts = shutil.copytree(
            migrations.SCRIPTS, tmp_path / "scripts", ignore=shutil.ignore_patterns("__pycache__")
        )
        (scripts / "versions" / "format_98.py").write_text(script.replace("LAST", migrations.FORMATS[-1]))
        monkeypatch.setattr(migrations, "SCRIPTS", scripts)
        monkeypatch.setattr(migrations, "FORMATS", (*migrations.FORMATS, "98"))

    return install


def test_the_list_of_formats_is_that_of_the_scripts():
    revisions = [script.revision for script in ScriptDirectory(str(migrations.SCRIPTS)).walk_revisions()]
    assert tuple(reversed(revisions)) == migrations.FORMATS


def test_barcodes_and_sources_of_format_1_keep_working(frozen, tmp_path):
    sql(frozen, "UPDATE products SET barcode = '96385074', gtin = '00000096385074' WHERE id = 'beer';")
    (table := tmp_path / "shop.csv").write_text("id,title,price,in_stock\nbeer,Lager,3,no")
    with Catalog.open(frozen) as catalog:
        assert catalog.search(text="0000096385074").barcode == "00000096385074"
        catalog.edit("beer", title="Kestrel")
        assert catalog.index(table, name="shop").unlisted == 2
        hit = catalog.search(text="96385074").results[0]
        assert (hit.title, hit.price, hit.in_stock) == ("Kestrel", 3, False)


def test_a_format_1_catalog_opens_and_searches(frozen):
    with Catalog.open(frozen) as catalog:
        assert list(holdings(catalog)) == ["juice", "beer", "water"]
        for name, [image] in holdings(catalog).items():
            assert catalog.search(catalog.image(image)).results[0].id == name
        [hit] = catalog.search(like="juice", attributes={"size": "small"}).results
        assert (hit.title, hit.price) == ("Kestrel Lager", Decimal("2.10"))


def test_changes_by_hand_in_format_1_outlast_the_next_import(frozen, placed, tmp_path):
    # What that release's `edit` and `add` wrote. A photo that was removed left no trace.
    sql(
        frozen,
        "UPDATE products SET title = 'Kestrel', category = '', price = '2.50' WHERE id = 'beer';"
        "UPDATE products SET source = 'added by hand' WHERE id = 'water';"
        "UPDATE links SET source = 'added by hand' WHERE photo = 3;"
        "INSERT INTO changes VALUES (4, 2, 'an edit');",
    )
    rows = [
        "id,title,category,price,stock,image",
        "juice,Orange,Juice,1.59,1,0.jpg",
        "beer,Kestrel Lager,Beer,2.10,1,2.jpg",
    ]
    table = write_table(tmp_path / "shop.csv", *rows, "beer,,,,,1.jpg", "water,Water,Water,0.80,1,4.jpg")
    with Catalog.open(placed(frozen)) as catalog:
        catalog.index(table, name="shop")
        juice, beer, water = map(catalog.product, ("juice", "beer", "water"))
        assert (juice.product.title, juice.price, juice.edited) == ("Orange", Decimal("1.59"), {})
        assert (beer.product.title, beer.price, beer.product.in_stock) == ("Kestrel", Decimal("2.50"), True)
        assert beer.edited == {"title": "Kestrel Lager", "category": "Beer", "price": "2.10", "photos": "2"}
        assert beer.removed_photos == (digest(1),)
        assert (water.product.title, water.edited) == ("Fjella Still", {"title": "Water"})
        assert counts(catalog.index(table, name="shop")) == {"unchanged": 3}


def test_a_format_2_catalog_opens_whole_and_its_ids_and_sources_still_match(frozen_2, placed, tmp_path):
    oil, source = f"{tmp_path}/4.jpg", f"{tmp_path}/shop.csv"
    with Catalog.open(placed(frozen_2)) as catalog:
        assert holdings(catalog) == {"juice": [digest(0)], "beer": [], oil: [digest(4)], "salt": []}
        assert [photo.from_shopper for photo in catalog.product("beer", private=True).photos] == [False, True]
        assert catalog.search(picture(5)).results[0].id == "beer"
        assert catalog.product("juice").product.sale_end == datetime(2099, 1, 31, 23, 59, 59).astimezone()
        assert [(each.id, each.cause) for each in catalog.withdrawn()] == [("water", "draft")]
        assert catalog.feedback.counts() == {"learnt": 1, "waiting": 1}
        assert Credentials(catalog.settings).tokens()["till"].limit == "stock"
        assert [job.state for job in Ledger(catalog).all()] == ["cancelled"]
        table = write_table(
            tmp_path / "shop.csv",
            "id,title,price,sale_price,sale_end,published,image",
            "juice,Sunvale Orange,1.49,0.99,2099-01-31,yes,0.jpg",
            "juice,,,,,,1.jpg",
            "beer,Kestrel Lager,2.10,,,yes,2.jpg",
            "water,Fjella Still,0.80,0.50,2099-01-31 18:00,yes,3.jpg",
        )
        report = catalog.index(table, prune=True)
        assert (report.source, counts(report)) == (source, {"unchanged": 2, "added": 1})
        assert catalog.product("juice").edited == {"title": "Sunvale Orange", "photos": "2"}
        assert (catalog.product("water").product.title, holdings(catalog)["beer"]) == ("Still Water", [])
        Path(oil).write_bytes(picture(4))
        plain = write_table(tmp_path / "plain.csv", "title,image", f"Olive Oil,{oil}")
        assert counts(catalog.index(plain, name="plain", prune=True)) == {"unchanged": 1}


def test_jobs_and_settings_of_format_1_survive(frozen):
    job = {"id": "0" * 16, "task": {"kind": "import", "file": "shop.csv"}, "created": "1", "updated": "2"}
    job |= {"state": "done", "cancelling": False, "stage": "", "done": 3, "total": 3, "message": ""}
    values = {"job:" + job["id"]: job | {"result": {"added": 3}}, "tokens": {"till": {"hash": "0", "created": "then"}}}
    sql(frozen, "".join(f"INSERT INTO settings VALUES ('site:{k}', '{json.dumps(v)}');" for k, v in values.items()))
    with Catalog.open(frozen) as catalog:
        [kept] = Ledger(catalog).all()
        assert (kept.task.file, kept.state, kept.result) == ("shop.csv", "done", {"added": 3})
        assert Credentials(catalog.settings).tokens()["till"].created == "then"
        assert not [row for row in dump(catalog)["settings"] if "job" in row.name]


def test_a_reindex_gives_format_1_features_their_labels(frozen):
    with Catalog.open(frozen) as catalog:
        assert {row.label for row in dump(catalog)["features"]} == {None}
        catalog.reindex()
        assert {len(row.label) for row in dump(catalog)["features"]} == {2 * 512}
        assert catalog.search(catalog.image(holdings(catalog)["beer"][0])).results[0].id == "beer"


def test_a_newer_format_is_refused_untouched(frozen, tmp_path):
    backup = shutil.copytree(frozen, tmp_path / "backup")
    with Catalog.open(frozen) as running:
        sql(frozen, "UPDATE alembic_version SET version_num = '99'")
        with pytest.raises(CatalogError, match="newer release"):
            running.remove("juice")
    before = {file: file.read_bytes() for file in frozen.iterdir() if file.is_file()}
    with Catalog.open(backup) as other:
        for use in (
            Catalog.open,
            other.backup,
            other.restore,
            lambda at: Catalog(at).restore(backup, confirmed=True),
        ):
            with pytest.raises(CatalogError, match="format 99, from a newer release"):
                use(frozen)
    assert {file: file.read_bytes() for file in frozen.iterdir() if file.is_file()} == before


def test_a_migration_takes_a_backup_first_and_keeps_child_rows(frozen, next_release, monkeypatch):
    with Catalog.open(frozen) as catalog:
        before = dump(catalog)
    next_release()
    with Catalog.open(frozen) as catalog:
        assert (catalog._store.stored_format(), dump(catalog)) == ("98", before)
        catalog.remove("beer")
        assert len(dump(catalog)["descriptors"]) == 2
    monkeypatch.undo()
    with Catalog.open(frozen / f"backup-format-{migrations.FORMATS[-1]}") as backup:
        assert dump(backup) == before


def test_a_migration_that_fails_changes_nothing(frozen, next_release):
    next_release(NEXT_FORMAT + "    op.execute('DELETE FROM photos')\n    op.execute('nonsense')")
    with pytest.raises(CatalogError):
        Catalog.open(frozen)
    with contextlib.closing(sqlite3.connect(frozen / DATABASE)) as connection:
        text = "\n".join(connection.iterdump())
    assert sql(frozen, "") == "1" and "rating" not in text and text.count('INSERT INTO "photos"') == 3


def test_an_older_backup_is_restored_and_stays_in_its_format(frozen, next_release, tmp_path):
    next_release()
    with Catalog.open(tmp_path / "new") as catalog:
        catalog.restore(frozen)
        assert (catalog._store.stored_format(), catalog.status().products) == ("98", 3)
    assert sql(frozen, "") == "1"
