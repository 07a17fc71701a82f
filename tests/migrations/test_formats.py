import contextlib
import json
import shutil
import sqlite3
from decimal import Decimal
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory
from stockroom import dump, holdings

from packlens import Catalog, migrations
from packlens.errors import CatalogError
from packlens.indexer.store.database import DATABASE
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
        for name, [digest] in holdings(catalog).items():
            assert catalog.search(catalog.image(digest)).results[0].id == name
        [hit] = catalog.search(like="juice", attributes={"size": "small"}).results
        assert (hit.title, hit.price) == ("Kestrel Lager", Decimal("2.10"))


def test_jobs_and_settings_of_format_1_survive(frozen):
    job = {"id": "0" * 16, "task": {"kind": "import", "file": "shop.csv"}, "created": "1", "updated": "2"}
    job |= {"state": "done", "cancelling": False, "stage": "", "done": 3, "total": 3, "message": ""}
    values = {"job:" + job["id"]: job | {"result": {"added": 3}}, "tokens": {"till": {"hash": "0", "created": "then"}}}
    sql(frozen, "".join(f"INSERT INTO settings VALUES ('site:{k}', '{json.dumps(v)}');" for k, v in values.items()))
    with Catalog.open(frozen) as catalog:
        [kept] = Ledger(catalog).all()
        assert (kept.task.file, kept.state, kept.result) == ("shop.csv", "done", {"added": 3})
        assert Credentials(catalog.settings).tokens()["till"].created == "then"
        assert len(dump(catalog)["settings"]) == 1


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
