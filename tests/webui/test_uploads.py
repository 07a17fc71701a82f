import stat
import struct
import zipfile

import pytest

from packlens.errors import SourceError
from packlens.records import quiet
from packlens.webui.jobs.uploads import Upload


@pytest.fixture
def source_of(tmp_path):
    def received(content, name="shop.zip"):
        upload = Upload(tmp_path / "job", name)
        upload.folder.mkdir(parents=True)
        upload.file.write_bytes(content)
        return upload.source(quiet)

    return received


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["products.csv", "photos/a.jpg"], "products.csv"),
        (["export/products.csv", "export/a.jpg", "__MACOSX/._export"], "products.csv"),
        (["shop/Juice/a.jpg", "shop/Milk/b.jpg"], "shop"),
        (["README.txt", "export/products.csv", "export/a.jpg"], "products.csv"),
        (["tables/new/products.xlsx", "tables/new/~$products.xlsx", "photos/a.jpg"], "products.xlsx"),
        (["README.txt", "shop/Juice/a.jpg", "shop/Juice/a.xml"], "shop"),
        (["Juice/a.jpg", "Juice/b.jpg"], "unpacked"),
        (["s/a.jpg"], "unpacked"),
    ],
)
def test_a_zip_is_read_by_its_table_or_its_folders(source_of, zipped, names, expected):
    assert source_of(zipped(dict.fromkeys(names, b"x"))).name == expected


def test_names_survive_in_any_script_and_from_windows(source_of, zipped):
    folder = source_of(zipped({"果汁/橙.jpg": b"x", "Milk\\oat.jpg": b"y"}))
    assert ((folder / "果汁/橙.jpg").read_bytes(), (folder / "Milk/oat.jpg").read_bytes()) == (b"x", b"y")


@pytest.mark.parametrize(
    "name", ["../../outside.jpg", "a/../../../outside.jpg", "..\\..\\outside.jpg", "{}/outside.jpg"]
)
def test_a_zip_cannot_write_outside_its_folder(source_of, zipped, tmp_path, name):
    with pytest.raises(SourceError, match="outside its own folder"):
        source_of(zipped({name.format(tmp_path): b"x"}))
    assert not list(tmp_path.rglob("outside.jpg"))


def test_a_link_in_a_zip_becomes_a_plain_file(source_of, zipped, tmp_path):
    link = zipfile.ZipInfo("link.jpg")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    assert not (source_of(zipped({link: str(tmp_path)})) / "link.jpg").is_symlink()


def test_a_zip_cannot_expand_without_bound(source_of, zipped):
    with pytest.raises(SourceError, match="20 times its size"):
        source_of(zipped({"zeros.jpg": bytes(60_000_000)}))


def test_a_zip_that_understates_its_size_is_damaged(source_of, zipped, tmp_path):
    honest = zipped({"zeros.jpg": bytes(5_000_000)})
    with pytest.raises(SourceError, match="damaged"):
        source_of(honest.replace(struct.pack("<I", 5_000_000), struct.pack("<I", 10)))
    assert all(path.stat().st_size <= 10 for path in tmp_path.rglob("zeros.jpg"))


def test_other_compression_is_refused(source_of, zipped):
    with pytest.raises(SourceError, match="plain zip"):
        source_of(zipped({"a.jpg": b"x"}, zipfile.ZIP_BZIP2))


def test_two_tables_are_one_too_many(source_of, zipped):
    with pytest.raises(SourceError, match=r"several tables: a\.csv, b\.csv"):
        source_of(zipped({"a.csv": b"", "b.csv": b""}))
