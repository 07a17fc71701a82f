import shutil

import pytest
from stockroom import counts, digest, dump, holdings, picture, write_table

from packlens import Product
from packlens.errors import ConfirmationError, SourceError


def test_nothing_is_removed_without_prune(stocked, reimport, shop_rows):
    before, shorter = holdings(stocked), shop_rows[:2] + shop_rows[3:-1]
    assert counts(reimport(stocked, *shorter)) == {"unchanged": 3, "unlisted": 1}
    assert holdings(stocked) == before
    assert counts(reimport(stocked, *shorter, prune=True)) == {"unchanged": 2, "changed": 1, "removed": 1}
    assert holdings(stocked) == {"tea": [digest(0)], "milk": [digest(2)], "jam": [digest(3)]}
    assert len(dump(stocked)["images"]) == 3


def test_prune_touches_only_what_its_source_brought(stocked, reimport, shop_rows):
    reimport(stocked, "id,image", "oil,0.jpg", "honey,1.jpg", name="supplier")
    stocked.add(Product("salt"), [picture(2)])
    stocked.edit("tea", add_photos=[picture(3)])
    report = reimport(stocked, *shop_rows[:-1], prune=True)
    assert report.rows[-1].cause == "no longer in the source; stays with its other photos (supplier)"
    numbers = {"tea": [0, 1, 3], "milk": [2], "jam": [3], "honey": [1], "oil": [0], "salt": [2]}
    assert holdings(stocked) == {name: list(map(digest, each)) for name, each in numbers.items()}
    assert stocked.status().sources == {"shop": 3, "supplier": 2, "added by hand": 1}
    assert counts(reimport(stocked, "id,image", "oil,0.jpg", name="supplier", prune=True))["removed"] == 1


@pytest.mark.parametrize(
    ("row", "damaged"),
    [
        (2, "tea,,,,gone.jpg,"),
        (2, "tea,,,cheap,1.jpg,"),
        (2, "#REF!,,,,1.jpg,"),
        (3, "milk,Whole, Milk,Drinks,1.20,2.jpg,large"),
        (3, "milk,Whole Milk,Drinks,1.20,shop.csv,large"),
        (3, "4.00638E+12,Whole Milk,Drinks,1.20,2.jpg,large"),
    ],
)
def test_a_failed_row_removes_neither_its_product_nor_its_photo(local, reimport, shop_rows, row, damaged):
    before, shop_rows[row] = holdings(local), damaged
    assert [problem.row for problem in reimport(local, *shop_rows, prune=True).problems] == [row + 1]
    assert holdings(local) == before


def test_a_blank_image_cell_removes_no_photo(local, reimport, shop_rows):
    before, shop_rows[3] = holdings(local), "milk,Whole Milk,Drinks,1.20,,large"
    assert counts(reimport(local, *shop_rows, prune=True)) == {"unchanged": 4}
    assert holdings(local) == before


def test_a_missing_folder_of_photos_removes_nothing(local, tmp_path, shop_rows):
    before, table = holdings(local), tmp_path / "alone.csv"
    table.write_text("\n".join(shop_rows))
    assert counts(local.index(table, name="shop", prune=True)) == {"unchanged": 4, "failed": 5}
    (tmp_path / "unmounted").mkdir()
    for source in (tmp_path / "missing", tmp_path / "unmounted", write_table(table, shop_rows[0])):
        with pytest.raises(SourceError):
            local.index(source, name="shop", prune=True, confirmed=True)
    assert holdings(local) == before


def test_a_linked_subfolder_that_is_gone_removes_nothing(local, tmp_path):
    for folder, number in ((tmp_path / "photos" / "oils", 0), (tmp_path / "share", 1)):
        folder.mkdir(parents=True)
        (folder / "a.jpg").write_bytes(picture(number))
    (tmp_path / "photos" / "spices").symlink_to(tmp_path / "share")
    assert local.index(tmp_path / "photos").added == 2
    shutil.rmtree(tmp_path / "share")
    assert counts(local.index(tmp_path / "photos", prune=True)) == {"unchanged": 1, "failed": 1, "unlisted": 1}


def test_removing_most_of_the_catalog_asks_before_writing_anything(stocked, reimport):
    before, rows = dump(stocked), ("id,price,image", "milk,9,2.jpg")
    with pytest.raises(ConfirmationError, match="remove 3 of the catalog's 4 products"):
        reimport(stocked, *rows, prune=True)
    assert dump(stocked) == before
    assert reimport(stocked, *rows, prune=True, confirmed=True).removed == 3
    assert list(holdings(stocked)) == ["milk"]


def test_an_unattended_command_refuses_to_remove_most(local, cli, tmp_path):
    table = write_table(tmp_path / "shop.csv", "id,image", "milk,2.jpg")
    done = cli("index", table, "--source", "shop", "--prune", "--catalog", local.folder)
    assert done.returncode == 1 and "add --yes" in done.stderr
    assert local.status().products == 4
