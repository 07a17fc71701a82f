import re
import socket
import threading
import traceback
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sqlalchemy as sa
from stockroom import best, holdings, picture, plant, write_table

from packlens import Catalog, Product
from packlens.errors import BusyError, CatalogError
from packlens.indexer.ingest import importer
from packlens.indexer.store import database, schema


def test_a_second_writer_is_refused_during_an_import_while_searches_go_on(
    stocked, location, opened, reimport, monkeypatch
):
    monkeypatch.setattr(database, "WRITER_WAIT", 0.05)
    other, found = opened(location), []

    def meanwhile(*_):
        for catalog in (other, stocked):
            with ThreadPoolExecutor(1) as pool, pytest.raises(BusyError, match="Try again"):
                pool.submit(catalog.remove, "jam").result()
        found.append(best(other, 3))

    reimport(stocked, "id,image", "oil,0.jpg", progress=meanwhile)
    other.remove("jam")
    assert found == ["jam"] and set(holdings(stocked)) == {"tea", "milk", "honey", "oil"}


def test_short_writers_queue(stocked, location, opened):
    start = threading.Barrier(3)

    def add(letter):
        catalog = catalogs[letter]
        start.wait()
        for number in range(4):
            catalog.add(Product(f"{letter}{number}"), [picture(number)])

    catalogs = {letter: opened(location) for letter in "abc"}
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(add, catalogs))
    assert len(stocked.search(like="tea", top=99).results) == 3 + 12


def test_a_read_sees_one_moment(stocked):
    count = sa.select(sa.func.count()).select_from(schema.products)
    with stocked._store.read() as connection:
        connection.scalar(count)
        stocked.remove("jam")
        assert (connection.scalar(count), stocked.status().products) == (4, 3)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://shop:hunter2@{host}/db",
        "postgres://shop:hunter2@{host}/db",
        "postgresql+psycopg2://shop:hunter2@{host}/db",
        "postgresql://shop@{host}/db?password=hunter2&sslpassword=hunter2",
        "postgresql://shop:a@hunter2@{host}/db",
        "postgresql://shop:a@b/hunter2@{host}/db",
        "postgresql://shop:hunter2/db",
        "postgresql:/shop:hunter2@{host}/db",
        "mysql://shop:hunter2@{host}/db",
        "dbname=db password=hunter2",
    ],
)
def test_a_password_is_in_no_message(url, local, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = url.format(host=f"127.0.0.1:{closed.getsockname()[1]}")
        for use in (Catalog.open, local.backup, local.restore):
            with pytest.raises(CatalogError) as raised:
                use(url)
            assert "hunter2" not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    "statement",
    ["CREATE TABLE products (name text)", "CREATE TABLE alembic_version AS SELECT 'ae1027a6acf' AS version_num"],
)
def test_another_applications_database_is_left_alone(statement, postgres, local):
    import psycopg

    with psycopg.connect(url := postgres(), autocommit=True) as connection:
        connection.execute(statement)
        with pytest.raises(CatalogError, match="another application's tables"):
            local.backup(url)
        assert connection.execute("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'").fetchone() == (1,)


def test_no_statement_that_repeats_walks_a_whole_table(local, reimport, shop_rows, monkeypatch):
    """Or all of one model's rows, which is as many. Those that a run makes once may."""
    monkeypatch.setattr(importer, "_COMMIT_SECONDS", 0)
    seen = {}

    def note(connection, cursor, statement, values, context, many):
        if statement.startswith(("SELECT", "UPDATE", "DELETE")):
            seen.setdefault(statement, []).append(values)

    local.check()
    sa.event.listen(local._store._engine, "before_cursor_execute", note)
    reimport(local, *(row.replace(".00", ".10") for row in shop_rows[:-1]), "a,,,,5.jpg,", "b,,,,6.jpg,", prune=True)
    for name in "ab":
        local.edit(name, add_photos=[picture(0)], remove_photos=holdings(local)[name], attributes={"a": name})
        local.search(picture(0), attributes={"a": name})
        local.remove(name)
    sa.event.remove(local._store._engine, "before_cursor_execute", note)
    repeated = {statement: values[0] for statement, values in seen.items() if len(values) > 1}
    assert len(repeated) > 15
    walk = re.compile(r"SCAN (?!models|sqlite_|alembic)|AUTOMATIC|\(model=\?\)")
    with local._store.read() as connection:
        for statement, values in repeated.items():
            # The planner weighs a list by its length, so each is made as long as a batch.
            for text in (statement, statement.replace("IN (?", "IN (" + "0, 1, " * 250 + "?")):
                plan = " ".join(row[3] for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {text}", values))
                assert not walk.search(plan) or ("LIMIT" in text and "TEMP B-TREE" not in plan), (statement, plan)


def test_every_cascade_has_an_index():
    for table in schema.metadata.tables.values():
        leading = {next(iter(index.columns)) for index in (table.primary_key, *table.indexes) if len(index.columns)}
        assert {key.parent for key in table.foreign_keys} <= leading


def test_an_import_holds_rows_in_memory_but_not_photos(local, tmp_path):
    count, size = 400, 100_000
    contents = [number.to_bytes(size) for number in range(count)]
    plant(local, contents, np.ones((count, 512)))
    for number, data in enumerate(contents):
        (tmp_path / f"p{number}").write_bytes(data)
    table = write_table(tmp_path / "many.csv", "id,image", *(f"{number},p{number}" for number in range(count)))
    best(local, 0)
    tracemalloc.start()
    try:
        assert local.index(table).added == count
        assert tracemalloc.get_traced_memory()[1] < count * size / 3
    finally:
        tracemalloc.stop()
