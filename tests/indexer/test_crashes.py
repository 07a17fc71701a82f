import os
import random
import shutil
import struct
import subprocess
import sys
import zlib

import pytest
from crashing import goes, in_child
from stockroom import best, digest, essence, holdings, picture, write_table

from packlens import Product
from packlens.encoder.features import DEFAULT_BACKBONE
from packlens.indexer.index.lookup import INDEX_FILE
from packlens.trainer.recipe import Recipe


@pytest.fixture
def table(tmp_path, shop_rows):
    """Changes one product, drops one and adds five."""
    rows = [row.replace("1.20", "1.30") for row in shop_rows[:-1]] + [f"p{n},P,New,1,{n}.jpg," for n in range(5, 10)]
    return write_table(tmp_path / "shop.csv", *rows)


@pytest.mark.parametrize(("method", "kills"), [("index", 3), ("train", 1), ("reindex", 2)])
def test_a_killed_run_loses_nothing_and_its_rerun_equals_an_uninterrupted_one(
    method, kills, stocked_at, table, tmp_path
):
    options = {
        "index": {"source": table, "name": "shop", "prune": True},
        "train": {"recipe": Recipe(steps=3)},
        "reindex": {"backbone": DEFAULT_BACKBONE},
    }[method]
    whole = stocked_at(tmp_path / "whole")
    before, held = essence(whole), holdings(whole)
    writes = in_child(whole.folder, method, **options)
    after, final = essence(whole), holdings(whole)
    # Points among the database's writes, and the last of all, which puts an index file in place.
    for point in (*random.Random(method).sample(range(1, writes - 1), kills), writes - 1):
        catalog = stocked_at(tmp_path / f"killed-{point}")
        in_child(catalog.folder, method, kill_at=point, **options)
        if point == writes - 1 and method == "index":
            assert list(catalog.folder.glob(".index*"))
        now = holdings(catalog)
        assert all(hashes in (held.get(name), final.get(name)) for name, hashes in now.items())
        assert held.keys() & final.keys() <= now.keys()
        assert method == "index" or essence(catalog) in (before, after)
        assert best(catalog, 2) == "milk"
        report = getattr(catalog, method)(**options)
        assert method != "index" or report.extracted == len(final.keys() - now.keys())
        assert essence(catalog) == after
        assert not list(catalog.folder.glob(".*")) and catalog.check().repairs == ()


def test_a_killed_writer_releases_a_postgres_catalog(postgres, stocked_at):
    catalog = stocked_at(url := postgres())
    in_child(url, "remove", "tea", kill_at=2)
    assert holdings(catalog)["tea"] == [digest(0), digest(1)]
    catalog.remove("tea")
    assert "tea" not in holdings(catalog)


@pytest.mark.parametrize("method", ["backup", "restore"])
def test_a_killed_copy_leaves_the_catalog_as_it_was(method, local, stocked_at, tmp_path):
    local.remove("jam")
    if method == "restore":
        stocked_at(tmp_path / "copy")
    before, options = essence(local), {"confirmed": True} if method == "restore" else {}
    in_child(local.folder, method, tmp_path / "copy", kill_at=17, **options)
    assert essence(local) == before and (tmp_path / "copy").exists() == (method == "restore")
    assert goes(lambda: list(tmp_path.glob(".*-packlens")))
    getattr(local, method)(tmp_path / "copy", **options)
    assert ("jam" in holdings(local)) == (method == "restore")


def test_a_killed_searcher_leaves_no_copy_of_the_shops_words(local, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    script = "catalog = Catalog.open(sys.argv[1]); catalog.search(text='tea'); print(flush=True); input()"
    command = [sys.executable, "-c", f"import sys; from packlens import Catalog; {script}", local.folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(temporary)}, **pipes) as searcher:
        searcher.stdout.readline()
        assert list(temporary.glob("*packlens*/*"))
        searcher.kill()
    assert goes(lambda: list(temporary.glob("*packlens*")))


def test_a_full_disk_stops_an_import_with_a_message_and_a_rerun_finishes_it(local, stocked_at, table, tmp_path):
    options = {"name": "shop", "prune": True}
    message = in_child(local.folder, "index", table, file_size=300_000, **options)
    assert "If the disk is full, free some space" in message
    assert 4 < local.status().products < 9 and best(local, 2) == "milk"
    local.index(table, **options)
    whole = stocked_at(tmp_path / "whole")
    whole.index(table, **options)
    assert essence(local) == essence(whole)


def test_a_backup_or_export_on_a_full_disk_leaves_no_half(local, tmp_path):
    local.status()
    assert "disk is full" in in_child(local.folder, "backup", tmp_path / "copy", file_size=40_000)
    assert "cannot be written" in in_child(local.folder, "export", tmp_path / "all.csv", file_size=2_000)
    assert not (tmp_path / "copy").exists() and not (tmp_path / "all.csv").exists()


def test_a_catalog_opens_and_searches_on_a_disk_that_is_full_already(local):
    local.close()
    assert "disk is full" in in_child(local.folder, "remove", "tea", file_size=2_000)
    assert isinstance(in_child(local.folder, "search", like="tea", file_size=2_000), int)
    assert not list(local.folder.glob("*index*"))


@pytest.mark.parametrize("suffix", [".faiss", ".npz"])
@pytest.mark.parametrize("harm", ["deleted", "emptied", "truncated", "flipped", "stale", "foreign"])
def test_a_harmed_index_file_changes_no_result(harm, suffix, local, opened, stock, tmp_path):
    file = (local.folder / INDEX_FILE).with_suffix(suffix)
    local.check()
    old = file.read_bytes()
    local.remove("jam")
    local.add(Product("oil"), [picture(0)])
    local.check()
    data, expected = file.read_bytes(), local.search(like="milk")
    middle = len(data) // 2
    file.write_bytes(
        {
            "truncated": data[:middle],
            "flipped": data[:middle] + bytes([data[middle] ^ 64]) + data[middle + 1 :],
            "stale": old,
            "foreign": picture(0),
        }.get(harm, b"")
    )
    if harm == "deleted":
        file.unlink()
    copy = opened(shutil.copytree(local.folder, tmp_path / "copy"))
    assert opened(local.folder).search(like="milk") == expected
    assert {hit.id for hit in expected.results} == {"tea", "honey", "oil"}
    assert copy.check().repairs == ("Rebuilt the index file, which was missing, damaged or out of step.",)
    assert copy.check().repairs == ()


def test_limits_refuse_under_a_memory_cap(local, tmp_path):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 20_000, 20_000, 8, 6, 0, 0, 0))
    (tmp_path / "vast.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(99))))
    for name, size in (("heavy.jpg", 1_900_000_000), ("heavy.csv", 2_000_000_001)):
        with (tmp_path / name).open("wb") as file:
            file.truncate(size)
    table = write_table(tmp_path / "shop.csv", "id,image", "a,vast.png", "b,heavy.jpg")
    wide = write_table(tmp_path / "wide.csv", "id,image" + ",x" * 2000, "a,0.jpg")
    for source, causes in (
        (table, ["row 2", "the limit is 260,000,000", "row 3", "larger than 200 MB"]),
        (tmp_path / "heavy.csv", ["more than 2,000,000,000 bytes"]),
        (wide, ["more than 2,000 columns"]),
    ):
        message = in_child(local.folder, "index", source, dry_run=True, memory=700_000_000)
        assert [cause for cause in causes if cause not in message] == []
